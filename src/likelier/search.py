"""Finding the highest peak, and deciding what kind of maximum it is."""

from dataclasses import dataclass, field, replace

import numpy as np

from likelier.ascent import ascend, slices
from likelier.climbing import LONGEST_STEP, Peak, climb
from likelier.dragging import Spring, drag
from likelier.errors import Array
from likelier.lookout import bumps, is_kinked, is_needle, neighbours, scattered
from likelier.scales import Scale
from likelier.surface import Surface


@dataclass(frozen=True)
class Summit:
    """The highest peak, with its irregular coordinates accounted for.

    Attributes:
        peak: Its axes leave out any coordinate that is at a limit.
        limit: For each coordinate, -1 or 1 if it is at its lower or upper limit.
        home: A nearby point with such coordinates drawn in to where they matter.
        idle: Which coordinates make no difference at all.
        ridge: Which can move freely, because others make up for them.
        others: Other high peaks that were met on the way.
        kinked: Whether there are corners or steps at the peak, or near it.
    """

    peak: Peak
    limit: Array
    home: Array
    idle: Array
    ridge: Array
    others: list[Peak] = field(default_factory=list)
    kinked: bool = False

    @property
    def usable(self) -> bool:
        sound = self.peak.kind not in ("runaway", "unfinished")
        return sound and not (self.idle | self.ridge).any()

    @property
    def is_simple(self) -> bool:
        return self.peak.kind == "regular" and not (self.kinked or self.limit.any())

    def rivals(self, floor: float) -> list[Peak]:
        """Lower peaks above `floor`, which an interval must therefore include.

        A second peak of just the same height means that the labels can be swapped.
        Then only the peak in hand is profiled.
        """
        peak, top = self.peak, self.peak.height - 1e-4
        lower = {}
        for other in self.others:
            if other.kind in ("runaway", "unfinished") or other.height < floor:
                continue
            if other.height < top:
                lower[round(other.height, 3)] = other
            elif peak.kind == "regular" and _errors_apart(peak, other) > 1:
                return []
        return sorted(lower.values(), key=lambda other: -other.height)


def _errors_apart(peak: Peak, other: Peak) -> float:
    return float(np.linalg.norm(np.linalg.pinv(peak.axes) @ (other.z - peak.z)))


def find_summit(surface: Surface, scale: Scale, start: Array) -> Summit:
    """Climb from `start`, then look around, harder if anything seems odd."""
    best = settle(surface, ascend(surface, start[None]))
    others: list[Peak] = []
    fruitless = 0
    for attempt in range(8):
        if not fruitless:
            best = replace(best, kinked=best.usable and is_kinked(surface, best.peak))
            seeds = bumps(surface, best.peak, 48 if best.kinked else 16)[
                : 32 if best.kinked else 8
            ]
        if attempt == 0 and best.is_simple and best.peak.direct and not len(seeds):
            return best
        seeds = np.vstack([seeds, _other_starts(surface, scale, start, best, attempt)])
        # Long steps cross valleys quickly, but can land on a plateau.
        longest = 0.25 if attempt % 2 else LONGEST_STEP
        found = climb(surface, seeds, rounds=80, longest_step=longest)
        found = [peak for peak in found if not is_needle(peak, best.peak)]
        others, seeds = [*others, best.peak, *found], seeds[:0]
        better = _improve(surface, best, found)
        best, fruitless = (better, 0) if better else (best, fruitless + 1)
        if fruitless >= (
            1 if best.usable and best.peak.direct else 2 if best.usable else 4
        ):
            break
    if surface.fences and best.usable:
        surface.fences.origin = best.home
    close = [peak for peak in others if peak.height > best.peak.height - 10]
    return replace(best, others=[peak for peak in close if _is_real(surface, peak)])


def _other_starts(
    surface: Surface, scale: Scale, start: Array, best: Summit, attempt: int
) -> Array:
    """The best of each of several crowds, around the start and the best peak."""
    rng = np.random.default_rng(attempt)
    starts = [start[None]] if attempt else []
    for centre in start, best.home if best.peak.kind != "runaway" else start:
        crowds = scattered(surface, scale, centre, 6 * 24, rng).reshape(6, 24, -1)
        heights = surface(crowds)
        starts.append(crowds[range(6), heights.argmax(axis=1)])
    if best.kinked:
        starts.append(neighbours(surface, best.peak, 24))
    return np.vstack(starts)


def second_peak(surface: Surface, summit: Summit) -> Peak | None:
    """The highest rival with a dip between it and the summit, even along a ridge."""
    peak = summit.peak
    smooth = [p for p in summit.rivals(peak.height - 1.92) if p.kind != "rough"]
    for rival in smooth[:4]:
        gap = (rival.z - peak.z) / surface.unit(peak.z) ** 2
        way = gap / (gap @ (rival.z - peak.z))
        for share in 0.5, 0.2, 0.8, 0.95:
            spring = Spring(way.__rmatmul__, way @ peak.z + share, 0.01)
            between = drag(surface, spring, np.array([peak.z, rival.z]), quickly=True)
            if between.height < rival.height - 1e-3:
                return rival
    return None


def _is_real(surface: Surface, peak: Peak) -> bool:
    if peak.kind != "regular":
        surface.fence_off(peak.z)
    return bool((surface.held_back(peak.z) == peak.z).all())


def _improve(surface: Surface, best: Summit, found: list[Peak]) -> Summit | None:
    # A spike is not a peak, however high: any regular peak beats it.
    is_spike = best.peak.kind == "runaway"
    bar = -np.inf if is_spike else best.peak.height + 10 * best.peak.margin
    higher = [p for p in found if p.kind != "runaway" and p.height - p.margin > bar]
    higher.sort(key=lambda peak: (is_spike and peak.kind != "regular", -peak.height))
    for peak in higher[: 1 if is_spike else 4]:
        summit = settle(surface, ascend(surface, peak.z[None]))
        real = summit.peak.curved if is_spike else summit.peak.kind != "runaway"
        if real and summit.peak.height > bar:
            return summit
    return None


def settle(surface: Surface, peak: Peak) -> Summit:
    """Account for whatever keeps a peak from being regular."""
    none = np.zeros(len(peak.z), bool)
    if peak.kind in ("regular", "runaway", "unfinished"):
        return Summit(peak, none.astype(int), peak.z, none, none)
    view = slices(surface, peak)
    for _ in range(10):
        if view.higher is None or view.spike:
            break
        moved = ascend(surface, view.higher[None])
        if moved.kind in ("regular", "runaway", "unfinished"):
            return settle(surface, moved)
        peak, view = moved, slices(surface, moved)
    nearer = surface.drawn_in(peak.z)
    if view.spike or (
        nearer and ascend(nearer, peak.z[None]).height < peak.height - 0.01
    ):
        return settle(surface, replace(peak, kind="runaway"))

    idle = view.open[:, 0] & view.open[:, 1]
    limit = view.open[:, 1].astype(int) - view.open[:, 0]
    inward = -limit * np.where(limit < 0, view.width[:, 1], view.width[:, 0])
    home = peak.z + inward
    held = idle | (limit != 0)
    if held.any():
        peak = _over_the_rest(surface, peak, held)

    ridge = none.copy()
    if len(ridge) > 1 and not idle.any():
        pushes = np.maximum(4 * view.width.min(axis=1), surface.unit(peak.z) / 2)
        for i, push in enumerate(pushes):
            if limit[i]:
                ridge[i] = _is_made_up_for(surface, peak, home, i, inward[i])
            elif peak.kind != "regular":
                ridge[i] = any(
                    _is_made_up_for(surface, peak, home, i, move)
                    for move in (-push, push)
                )
    return Summit(peak, limit, home, idle, ridge)


def _is_made_up_for(
    surface: Surface, peak: Peak, home: Array, i: int, move: float
) -> bool:
    """The test for a flat direction: move one coordinate, and let the rest adjust."""
    start = peak.z.copy()
    start[i] = home[i]
    slack = min(abs(move), surface.unit(peak.z)[i]) / 10
    end = drag(surface, Spring(lambda z: z[:, i], peak.z[i] + move, slack), start[None])
    kept_up = abs(end.value - peak.z[i] - move) < slack
    return kept_up and end.height > peak.height - peak.margin


def _over_the_rest(surface: Surface, peak: Peak, held: Array) -> Peak:
    if held.all():
        return replace(peak, axes=np.zeros((len(held), 0)), curved=True, kind="regular")
    rest = ascend(surface.holding(held, peak.z), peak.z[None, ~held])
    z, axes = peak.z.copy(), np.zeros((len(held), len(rest.z)))
    z[~held], axes[~held] = rest.z, rest.axes
    return replace(rest, z=z, axes=axes, noise=max(peak.noise, rest.noise))
