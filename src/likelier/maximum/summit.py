"""Deciding what kind of maximum a climb has reached."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from likelier.errors import Array
from likelier.terrain.ascent import ascend
from likelier.terrain.climbing import Peak
from likelier.terrain.dragging import Spring, coordinate, drag, response
from likelier.terrain.slices import slices
from likelier.terrain.surface import Surface


@dataclass(frozen=True)
class Summit:
    """A peak, with its irregular coordinates accounted for.

    Attributes:
        peak: Its axes leave out any coordinate that is at a limit.
        limit: For each coordinate, -1 or 1 if it is at its lower or upper limit.
        home: A nearby point with such coordinates drawn in to where they matter.
        idle: Which coordinates make no difference at all.
        ridge: Which can move freely, because others make up for them.
        others: Other high peaks that were met on the way.
        kinked: Whether there are corners or steps at the peak, or near it.
        higher_ground: A point that is higher still, but leads to no single peak.
    """

    surface: Surface
    peak: Peak
    limit: Array
    home: Array
    idle: Array
    ridge: Array
    others: list[Peak] = field(default_factory=list)
    kinked: bool = False
    higher_ground: Array | None = None

    @classmethod
    def plain(cls, surface: Surface, peak: Peak) -> "Summit":
        none = np.zeros(len(peak.z), bool)
        return cls(surface, peak, none.astype(int), peak.z, none, none)

    @property
    def usable(self) -> bool:
        return self.peak.is_top and not (self.idle | self.ridge).any()

    @property
    def is_smooth(self) -> bool:
        """Is it a single peak, with no corner and nothing at a limit?"""
        return self.usable and self.peak.kind != "rough" and not self.limit.any()

    @property
    def is_simple(self) -> bool:
        return self.peak.kind == "regular" and not (self.kinked or self.limit.any())

    def covariance(self) -> Array:
        """On the free scale; all NaN if the top is not round."""
        peak, k = self.peak, len(self.limit)
        if peak.curved:
            return peak.axes @ peak.axes.T
        cov = np.zeros((k, k))
        for i in np.flatnonzero(self.limit == 0).tolist():
            cov[i] = response(self.surface, peak, coordinate(i))[:k]
            if np.isnan(cov[i, i]):
                return cov * np.nan
        return (cov + cov.T) / 2

    def is_twin(self, other: Peak) -> bool:
        """A second peak of just the same height means that labels can be swapped."""
        peak = self.peak
        tolerance = 0.01 if other.kind == "rough" and not self.kinked else 1e-4
        if peak.kind == "rough" or abs(other.height - peak.height) > tolerance:
            return False
        return bool(np.linalg.norm(np.linalg.pinv(peak.axes) @ (other.z - peak.z)) > 1)

    def rivals(self, floor: float) -> list[Peak]:
        """Lower peaks above `floor`, which an interval must therefore include.

        If there are twins, only the peak in hand is profiled.
        """
        if any(map(self.is_twin, self.others)):
            return []
        top = self.peak.height - 1e-4
        lower = {round(p.height, 3): p for p in self.others if p.height < top}
        above = [other for other in lower.values() if other.height > floor]
        return sorted(above, key=lambda other: -other.height)

    def second_peak(self, drop: float) -> Peak | None:
        """The highest rival with a dip on the way to it, even along a ridge."""
        z, rivals = self.peak.z, self.rivals(self.peak.height - drop)
        for rival in [rival for rival in rivals if rival.kind != "rough"][:4]:
            way = (rival.z - z) / self.surface.unit(z) ** 2
            way /= way @ (rival.z - z)
            for share in 0.5, 0.2, 0.8, 0.95:
                spring = Spring(partial(np.inner, way), way @ z + share, 0.01)
                between = drag(
                    self.surface, spring, np.array([z, rival.z]), quickly=True
                )
                if between.height < rival.height - 1e-3:
                    return rival
        return None


def summit_above(surface: Surface, z: Array) -> Summit:
    """Climb from `z`, and account for whatever keeps the peak from being regular."""
    surface = surface.sized_at(z)
    for _ in range(10):
        peak = ascend(surface, z[None])
        if peak.kind == "regular" or not peak.is_top:
            return Summit.plain(surface, peak)
        view = slices(surface, peak)
        if view.higher is None or view.spike:
            break
        z = view.higher
    if view.spike or _rises_at_a_fence(surface, peak):
        return Summit.plain(surface, replace(peak, kind="runaway"))

    idle = view.open[:, 0] & view.open[:, 1]
    limit = view.open[:, 1].astype(int) - view.open[:, 0]
    inward = -limit * np.where(limit < 0, view.width[:, 1], view.width[:, 0])
    home = peak.z + inward
    if (held := idle | (limit != 0)).any():
        peak = _over_the_rest(surface, peak, held)

    ridge = np.zeros(len(z), bool)
    pushes = np.maximum(4 * view.width.min(axis=1), surface.unit(peak.z) / 2)
    for i, push in enumerate(pushes if len(z) > 1 and not idle.any() else []):
        if limit[i] or peak.kind != "regular":
            moves = [inward[i]] if limit[i] else [-push, push]
            ridge[i] = any(_is_made_up_for(surface, peak, home, i, m) for m in moves)
    return Summit(surface, peak, limit, home, idle, ridge)


def _rises_at_a_fence(surface: Surface, peak: Peak) -> bool:
    nearer = surface.drawn_in(peak.z)
    return bool(nearer and ascend(nearer, peak.z[None]).height < peak.height - 0.01)


def _is_made_up_for(
    surface: Surface, peak: Peak, home: Array, i: int, move: float
) -> bool:
    """The test for a flat direction: move one coordinate, and let the rest adjust."""
    start = peak.z.copy()
    start[i] = home[i]
    slack = min(abs(move), surface.unit(start)[i]) / 10
    spring = Spring(coordinate(i), peak.z[i] + move, slack)
    end = drag(surface, spring, start[None])
    return (
        abs(end.value - spring.goal) < slack and end.height > peak.height - peak.margin
    )


def _over_the_rest(surface: Surface, peak: Peak, held: Array) -> Peak:
    if held.all():
        return replace(peak, axes=np.zeros((len(held), 0)), curved=True, kind="regular")
    rest = ascend(surface.holding(held, peak.z), peak.z[None, ~held])
    z, axes = peak.z.copy(), np.zeros((len(held), len(rest.z)))
    z[~held], axes[~held] = rest.z, rest.axes
    return replace(rest, z=z, axes=axes, noise=max(peak.noise, rest.noise))
