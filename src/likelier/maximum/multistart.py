"""Looking for the highest peak, and not just the nearest.

Having found one peak, we follow up any bumps that `scans` and `probes` show around it.
If those lead nowhere new, and there is no kink, we stop. Otherwise we maximise from
scattered starts until the best value has turned up several times (the multistart
method), and scan more finely from each new best peak.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from likelier.errors import Array
from likelier.maximum import scans
from likelier.maximum.branches import is_needle, is_twin
from likelier.maximum.limits import Maximum, examine
from likelier.maximum.probes import BUMP, CONTENDER, along_knee, knee_leads, probed
from likelier.maximum.profile import ACCURACY
from likelier.search.objective import VISIBLE, Objective
from likelier.search.optimise import MAX_RESTARTS, Optimum, maximise

CUT_OFF = 1.92  # the drop in log-likelihood at the ends of a 95% interval
MAX_STARTS = 40
BEST_OF = 5  # scattered points, of which only the highest is worth a start
REPEATS = 24  # divided by k, since a climb costs more with more parameters


def global_maximum(first: Maximum, start: Array) -> tuple[Maximum, Array | None]:
    """The best maximum, and any higher point that is not one."""
    peaks = Peaks(first.profiles.objective, first.top)
    if first.is_usable:
        first, bumps = probed(first)
        if not first.profiles.probes and scans.is_plain(first):
            return first, None
        peaks.climb_from([*bumps, *scans.leads(first)])
        if len(peaks.distinct) == 1 and scans.is_unkinked(first):
            return first, None

    for z in islice(_starts(peaks, start), MAX_STARTS):
        peaks.climb_from([z])
        if peaks.repeats() > max(REPEATS // len(z), 2):
            break
    if first.is_usable or peaks.best is not first.top:
        for _ in range(MAX_RESTARTS):
            before = peaks.best
            peaks.climb_from(knee_leads(peaks.objective, before))
            peaks.climb_from(scans.fine_leads(peaks.objective, before))
            if peaks.best is before:
                break
    return _chosen(first, start, peaks.distinct or [first.top])


class Peaks:
    """Where the climbs so far have ended.

    Attributes:
        distinct: The different maxima, best first, leaving out spikes and needles.
    """

    def __init__(self, objective: Objective, first: Optimum):
        self.objective, self._first = objective, first
        self._found = [first]
        self.distinct = [first] if first.status != "rising" else []

    @property
    def best(self) -> Optimum:
        return self.distinct[0] if self.distinct else self._first

    def climb_from(self, starts: Iterable[Array]) -> None:
        for z in starts:
            floor = self.best.value - CUT_OFF
            peak = maximise(
                self.objective, z, tolerance=ACCURACY / 10, worthwhile=floor
            )
            self._found.append(peak)
            if (
                peak.status != "rising"
                and self._is_new(peak)
                and not is_needle(self.objective, peak, self._first)
            ):
                self.distinct = sorted([*self.distinct, peak], key=lambda p: -p.value)

    def repeats(self) -> int:
        """How many climbs have had the best outcome."""
        if not self.distinct:
            return sum(each.status == "rising" for each in self._found)
        return sum(abs(each.value - self.best.value) < BUMP for each in self._found)

    def _is_new(self, peak: Optimum) -> bool:
        noise = max(peak.noise, self._first.noise * (self._first.status != "rising"))
        margin = ACCURACY + VISIBLE**2 * noise
        return all(
            abs(peak.value - other.value) > margin or is_twin(peak, other)
            for other in self.distinct
        )


def scattered(centre: Array, spread: Array, count: int) -> Array:
    """Points around a centre, some near and some far. They are the same every time."""
    rng = np.random.default_rng(0)
    distances = rng.lognormal(0, 0.7, (count, 1))
    return centre + spread * distances * rng.normal(size=(count, len(centre)))


def _starts(peaks: Peaks, start: Array) -> Iterator[Array]:
    """In turn: around the reader's start, around the best peak, and between the two."""
    objective, k, rng = peaks.objective, len(start), np.random.default_rng(0)
    spread = np.where(objective.bounded, 1.5, objective.reach(start) / 2)
    lots = scattered(start, spread, BEST_OF * MAX_STARTS).reshape(-1, BEST_OF, k)
    for turn, wide in enumerate(lots):
        best = peaks.best
        widths = objective.within(best.z, best.axes, 1 / 4)
        close = best.z + rng.uniform(1, 4) * rng.normal(size=(2, k)) @ widths.T
        mixed = np.where(np.arange(k) == turn, start, best.z)[None]
        for points in (wide, close, mixed) if turn < k else (wide, close):
            if (values := objective.f(points)).max() > -np.inf:
                yield points[values.argmax()]


def _chosen(
    first: Maximum, start: Array, peaks: list[Optimum]
) -> tuple[Maximum, Array | None]:
    """The highest peak; or the first, if all that is higher has no single maximum."""
    objective, maximum, higher = first.profiles.objective, first, None
    twins = [peaks[0], *(each for each in peaks if is_twin(each, peaks[0]))]
    distances = [np.linalg.norm((p.z - start) / objective.reach(start)) for p in twins]
    if (best := twins[np.argmin(distances)]) is not first.top:
        maximum = examine(
            objective, maximise(objective, best.z, best.axes), first.optional
        )
        if first.is_usable and not maximum.is_usable:
            maximum, higher = first, maximum.top.z
        else:
            maximum, _ = probed(maximum)

    def is_rival(peak: Optimum) -> bool:
        """Is it nearly as high, with a valley between? Kinks make many lesser ones."""
        furthest = CUT_OFF if peak.status == "corner" else CONTENDER
        is_near = ACCURACY < maximum.top.value - peak.value < furthest
        between = np.linspace(peak.z, maximum.top.z, 9)
        return is_near and objective.f(between).min() < peak.value - BUMP

    def needs_scatter(peak: Optimum) -> bool:
        """The probes can follow a peak on a bound, and a low corner cannot matter."""
        if peak.status == "flat":
            return not objective.bounded[peak.doubts(objective).argmax()]
        return peak.status == "regular" or peak.value > best.value - CONTENDER

    is_smooth = scans.is_unkinked(maximum)
    if maximum.is_usable and not is_smooth:
        more = tuple(along_knee(maximum.profiles))
        probes, knee = maximum.profiles.probes + more, more[0][0] if more else None
        maximum = maximum.knowing(probes=probes, knee=knee)
    is_smooth &= not any(p is not best and needs_scatter(p) for p in peaks)
    rivals = tuple(filter(is_rival, peaks))
    others = tuple(peak for peak in peaks if is_twin(peak, maximum.top))
    return maximum.knowing(rivals=rivals, twins=others, is_smooth=is_smooth), higher
