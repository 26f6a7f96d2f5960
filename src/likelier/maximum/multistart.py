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
from likelier.maximum.limits import Maximum, examine, stepped
from likelier.maximum.probes import BUMP, CONTENDER, probed
from likelier.maximum.profile import (
    ACCURACY,
    HigherPoint,
    Unverified,
    coordinate,
)
from likelier.search.derivatives import VISIBLE, Objective
from likelier.search.optimise import MAX_RESTARTS, Optimum, maximise

NEAR = 0.4 * np.arange(-7, 8)  # in standard errors: where a kink could matter
FAR, FAR_POINTS = (3, 100), 9  # in standard errors, and points on each side
STEEP, FEW = 10, 8  # standard errors out, in a model with at most so many parameters
FINE = np.geomspace(1e-4, 1, 130)  # in reaches, on each side
SHALLOW = 25.0  # a likelihood that can fall no further is probably some kind of mixture
CUT_OFF = 1.92  # the drop in log-likelihood at the ends of a 95% interval
KINK = 0.02  # a smaller fifth difference cannot hide a peak that is 0.0001 higher
BUMPS = 3  # of a scan's bumps are followed up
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
        climb([*bumps, *_leads(first)])
        if len(_distinct(objective, found)) == 1 and _is_unkinked(first):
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
            before, best = best, climb(_fine_leads(objective, best))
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


def _leads(maximum: Maximum) -> Iterator[Array]:
    """Starts that a coarse scan suggests. A likelihood that is concave gives none."""
    objective, top = maximum.profiles.objective, maximum.top
    errors = np.linalg.norm(top.axes[:, top.curved | (not maximum.has_errors)], axis=1)
    reach, errors = objective.reach(top.z), np.where(maximum.held, 1, errors)
    furthest = np.minimum(FAR[1] * errors, np.where(objective.bounded, reach, np.inf))
    steps = np.geomspace(np.minimum(FAR[0] * errors, reach / 4), furthest, FAR_POINTS)
    points, values = _scan(objective, top, steps * (maximum.limit == 0))
    # Beyond a level stretch lies only rounding error.
    is_level = (abs(np.diff(values)) < BUMP) & (
        steps[1:] > np.minimum(errors, reach)
    ).T[:, None]
    values[..., 1:][is_level.cumsum(axis=-1) > 0] = np.nan
    yield from _bumps(points, values)

    # If an effect can be infinite at little cost, another may be best as a step.
    is_free = ~objective.bounded & (maximum.limit == 0)
    is_shallow = is_level.any(axis=-1) & (
        np.nanmin(values, axis=-1) > top.value - SHALLOW
    )
    if is_shallow[is_free].any() and len(top.z) <= FEW:
        for i, side in np.argwhere(~is_shallow & is_free[:, None]):
            z = top.z + (2 * side - 1) * STEEP * errors * (np.arange(len(errors)) == i)
            try:
                far = maximum.profiles.at(coordinate(i), z, top, cut_off=-np.inf)
            except HigherPoint as higher:
                far = higher.args[0]
            except Unverified:
                continue
            if far.value > top.value - 2 * CONTENDER:
                yield far.z


def _fine_leads(objective: Objective, top: Optimum) -> Array:
    """The bumps of a fine scan, points among the kinks, and the highest steps."""
    points, values = _scan(objective, top, np.outer(FINE, objective.reach(top.z)))
    is_stepped = stepped(objective, top)
    highest = np.unique(-values[is_stepped], return_index=True)[1][:MAX_STARTS]
    return np.vstack(
        [
            _bumps(points, values),
            _kinked_line(objective, top),
            points[is_stepped].reshape(-1, len(top.z))[highest],
        ]
    )


def _scan(objective: Objective, top: Optimum, steps: Array) -> tuple[Array, Array]:
    """Points along each coordinate, and their values, by coordinate, side and step."""
    lines = np.eye(len(top.z))[:, None] * [[-1], [1]]
    points = top.z + lines[:, :, None] * steps
    return points, objective.f(points.reshape(-1, len(top.z))).reshape(points.shape[:3])


def _bumps(points: Array, values: Array) -> Array:
    """The best few points of a scan at which the likelihood has risen again."""
    rises = np.diff(values, append=-np.inf)
    is_bump = (rises[..., :-1] > BUMP) & ~(rises[..., 1:] > BUMP)
    is_bump &= values[..., 1:] > np.nanmax(values) - 2 * SHALLOW
    return points[:, :, 1:][is_bump][np.argsort(-values[..., 1:][is_bump])[:BUMPS]]


def _is_unkinked(maximum: Maximum) -> bool:
    objective = maximum.profiles.objective
    return maximum.has_errors and not len(_kinked_line(objective, maximum.top))


def _kinked_line(objective: Objective, top: Optimum) -> Array:
    """Points along the profile with the worst kink; none if all are smooth.

    At a kink, high differences change sign from one point to the next.
    """
    axes = top.axes[:, top.curved | (top.status == "corner")]
    rows = axes[(top.doubts(objective) < 0.5) | (top.status == "corner")]
    lines = axes @ rows.T / np.linalg.norm(rows, axis=1)
    lines /= np.maximum(1, 10 * objective.lengths(top.z, lines, logs_only=True))
    z = top.z + lines.T[:, None] * NEAR[:, None]
    fifth = np.diff(objective.f(z.reshape(-1, len(top.z))).reshape(z.shape[:2]), 5)
    flips = fifth[:, 1:] * fifth[:, :-1] < 0
    zigzags = np.nan_to_num(abs(fifth[:, 1:-1]), posinf=0) * (
        flips[:, 1:] & flips[:, :-1]
    )
    if zigzags.max(initial=0) < KINK + VISIBLE**3 * top.noise:
        return top.z[None][:0]
    return top.z + 1.3 * (z[zigzags.sum(axis=1).argmax()] - top.z)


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
    is_smooth = _is_unkinked(maximum) and all(
        peak is best or _is_on_bound(objective, peak) for peak in peaks
    )
    profiles = replace(
        maximum.profiles, rivals=rivals, probes=probes, is_smooth=is_smooth
    )
    return replace(maximum, profiles=profiles), higher
