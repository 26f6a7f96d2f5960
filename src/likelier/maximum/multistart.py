"""Looking for the highest peak, and not just the nearest.

Having found one peak, we scan along lines through it. If the likelihood is smooth
there and falls steadily, we stop. A bump or a kink suggests other peaks. We then
maximise from scattered starts until the best value has turned up several times (the
multistart method), and scan more finely from each new best peak.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from likelier.errors import Array
from likelier.maximum.branches import is_twin
from likelier.maximum.limits import Maximum, examine
from likelier.maximum.probes import BUMP, CONTENDER, probed
from likelier.maximum.profile import ACCURACY
from likelier.maximum.scans import fine_leads, is_plain, is_unkinked, leads
from likelier.search.derivatives import VISIBLE, Objective
from likelier.search.optimise import MAX_RESTARTS, Optimum, maximise

CUT_OFF = 1.92  # the drop in log-likelihood at the ends of a 95% interval
MAX_STARTS = 40
REPEATS = 24  # divided by k, since a climb costs more with more parameters
NEEDLE = 5  # a peak that is this many times narrower than the first is suspect


def global_maximum(first: Maximum, start: Array) -> tuple[Maximum, Array | None]:
    """The best maximum, and any higher point that is not one."""
    objective, found = first.profiles.objective, [first.top]

    def climb(starts: Iterable[Array]) -> Optimum:
        """Add the optimum from each start to `found`, and give the best so far."""
        for z in starts:
            floor = _distinct(objective, found)[0].value - CUT_OFF
            found.append(
                maximise(objective, z, tolerance=ACCURACY / 10, worthwhile=floor)
            )
        return _distinct(objective, found)[0]

    if first.is_usable:
        probes, bumps = probed(first)
        first = replace(first, profiles=replace(first.profiles, probes=probes))
        if not probes and is_plain(first):
            return first, None
        climb([*bumps, *leads(first)])
        if len(_distinct(objective, found)) == 1 and is_unkinked(first):
            return first, None
    for z in islice(_starts(objective, start, found), MAX_STARTS):
        best = climb([z])
        repeats = sum(
            abs(each.value - best.value) < BUMP
            or each.status == best.status == "rising"
            for each in found
        )
        if repeats > max(REPEATS // len(z), 2):
            break
    # With a usable or a new peak, scan finely until nothing higher appears.
    best = _distinct(objective, found)[0]
    if first.is_usable or best is not first.top:
        for _ in range(MAX_RESTARTS):
            before, best = best, climb(fine_leads(objective, best))
            if best is before:
                break
    return _chosen(first, start, _distinct(objective, found))


def scattered(centre: Array, spread: Array, count: int) -> Array:
    """Points around a centre, some near and some far. They are the same every time."""
    rng = np.random.default_rng(0)
    distances = rng.lognormal(0, 0.7, (count, 1))
    return centre + spread * distances * rng.normal(size=(count, len(centre)))


def _distinct(objective: Objective, found: list[Optimum]) -> list[Optimum]:
    """The different maxima, best first, leaving out spikes and needles."""
    kept: list[Optimum] = []
    for each in found:
        margin = ACCURACY + VISIBLE**2 * max(
            each.noise, found[0].noise * (found[0].status != "rising")
        )
        is_new = all(
            abs(each.value - other.value) > margin or is_twin(each, other)
            for other in kept
        )
        if (
            is_new
            and each.status != "rising"
            and not _is_needle(objective, each, found[0])
        ):
            kept.append(each)
    return sorted(kept, key=lambda each: -each.value) or found[:1]


def _is_on_bound(objective: Objective, peak: Optimum) -> bool:
    return peak.status == "flat" and objective.bounded[peak.doubts(objective).argmax()]


def _is_needle(objective: Objective, peak: Optimum, first: Optimum) -> bool:
    """Is it a spurious maximum, such as one part of a mixture on two close values?

    Such a peak is far narrower than the first, and not high enough to make up for it.
    """
    narrowing = (first.errors / peak.errors).max()
    is_low = peak.value - first.value < 2 * np.log(narrowing)
    has_shrunk = ((first.z - peak.z) * objective.bounded).max() > np.log(NEEDLE)
    return bool(
        first.status == "regular" and narrowing > NEEDLE and has_shrunk and is_low
    )


def _starts(
    objective: Objective, start: Array, found: list[Optimum]
) -> Iterator[Array]:
    """In turn: around the reader's start, around the best peak, and between the two."""
    k, rng = len(start), np.random.default_rng(0)
    spread = np.where(objective.bounded, 1.5, objective.reach(start) / 2)
    for turn, wide in enumerate(
        scattered(start, spread, 5 * MAX_STARTS).reshape(-1, 5, k)
    ):
        best = _distinct(objective, found)[0]
        widths = best.axes / np.maximum(
            1, 4 * objective.lengths(best.z, best.axes, logs_only=True)
        )
        close = best.z + rng.uniform(1, 4) * rng.normal(size=(2, k)) @ widths.T
        mixed = np.where(np.arange(k) == turn % k, start, best.z)[None]
        for points in [wide, close, mixed][: 3 if turn < k else 2]:
            values = objective.f(points)
            if values.max() > -np.inf:
                yield points[values.argmax()]


def _chosen(
    first: Maximum, start: Array, peaks: list[Optimum]
) -> tuple[Maximum, Array | None]:
    """The highest peak; or the first, if all that is higher has no single maximum."""
    objective = first.profiles.objective
    twins = [peaks[0], *(each for each in peaks if is_twin(each, peaks[0]))]
    best = min(
        twins,
        key=lambda each: np.linalg.norm((each.z - start) / objective.reach(start)),
    )
    maximum, higher = first, None
    if best is not first.top:
        maximum = examine(
            objective, maximise(objective, best.z, best.axes), first.optional
        )
    if not maximum.is_usable and first.is_usable:
        maximum, higher = first, maximum.top.z
    top = maximum.top.value
    rivals = tuple(
        peak
        for peak in peaks
        if top - (CUT_OFF if peak.status == "corner" else CONTENDER)
        < peak.value
        < top - ACCURACY
        and objective.f(np.linspace(peak.z, maximum.top.z, 9)).min() < peak.value - BUMP
    )
    probes = first.profiles.probes if maximum is first else probed(maximum)[0]
    is_smooth = is_unkinked(maximum) and all(
        peak is best or _is_on_bound(objective, peak) for peak in peaks
    )
    profiles = replace(
        maximum.profiles, rivals=rivals, probes=probes, is_smooth=is_smooth
    )
    return replace(maximum, profiles=profiles), higher
