"""Points on a profile: the best that the rest can do for one value of a quantity."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import polynomial

from likelier.errors import Array
from likelier.terrain.ascent import follow, round_off
from likelier.terrain.climbing import Peak
from likelier.terrain.surface import Surface

Quantity = Callable[[Array], Array]  # rows of points on the free scale in, values out


def coordinate(i: int, sign: float = 1) -> Quantity:
    return lambda z: sign * z[:, i]


@dataclass(frozen=True)
class Spring:
    """Pulls a quantity towards `goal`; it costs half a unit to stop `slack` short."""

    quantity: Quantity
    goal: float
    slack: float
    most_stretch: float = np.inf  # 0 for a spring that lets any larger value be

    def strain(self, z: Array) -> Array:
        stretch = np.minimum(
            (self.quantity(z) - self.goal) / self.slack, self.most_stretch
        )
        return np.where(np.isnan(stretch), np.inf, stretch**2 / 2)


@dataclass(frozen=True)
class Dragged:
    """A point, with the quantity's value and the surface's height there."""

    z: Array
    value: float
    height: float
    noise: float
    axes: Array | None = None
    is_rough: bool = False

    def as_peak(self) -> Peak:
        """For measuring the ground around it, which is assumed to have no shape."""
        return Peak(self.z, self.height, self.noise, np.empty((0, 0)), False, "rough")


def drag(
    surface: Surface,
    spring: Spring,
    starts: Array,
    axes: Array | None = None,
    quickly: bool = False,
    tolerance: float = 1e-8,
) -> Dragged:
    """Climb with a spring attached, letting everything else adjust.

    The quantity stops a little short. But no other point with that same value
    can be higher, so the result lies exactly on the profile, unless it is rough
    and was found `quickly`.
    """

    def heights(z: Array) -> Array:
        return surface.function(z) - spring.strain(surface.held_back(z))

    tethered = replace(surface, function=heights)
    while True:
        peak = follow(tethered, starts, axes, tolerance, leaps=20)
        peak = peak if quickly else round_off(tethered, peak, tolerance)
        # The spring makes even a ruined plateau look like a regular peak.
        if not surface.fence_off(peak.z):
            break
    at = surface.held_back(peak.z[None])
    value, strain = spring.quantity(at)[0], spring.strain(at)[0]
    height = peak.height + strain if strain < np.inf else -np.inf
    axes = peak.axes if peak.curved else None
    return Dragged(at[0], value, height, peak.noise, axes, peak.kind == "rough")


def response(surface: Surface, peak: Peak, quantity: Quantity) -> Array:
    """The covariance of a quantity with each coordinate, then with itself; or NaN.

    It is read from the top of the profile, which follows a ridge round its bends
    where differences along straight lines cannot.
    """
    centre = quantity(peak.z[None])[0]
    step = np.linalg.norm(quantity(peak.z + 1e-3 * peak.axes.T) - centre) * 100
    wanted = 0.006  # the drop in height one step from the peak
    quickly = peak.kind == "rough"
    for _ in range(8):
        if not 0 < step < np.inf:
            break
        points = [Dragged(peak.z, centre, peak.height, 0)]
        for goal in centre + step * np.array([1, -1, 2, -2]):
            start = points[max(len(points) - 2, 0)].z[None]
            spring = Spring(quantity, goal, step / 2)
            points.append(drag(surface, spring, start, quickly=quickly))
        drop = peak.height - (points[1].height + points[2].height) / 2
        if not wanted / 3 < drop < 3 * wanted:
            step *= np.clip((wanted / max(drop, 1e-9)) ** 0.5, 1e-3, 100)
            continue
        moves = np.array([(point.value - centre) / step for point in points])
        table = np.array([[*point.z, point.value, point.height] for point in points])
        _, slopes, bends, _, quartics = polynomial.polyfit(moves, table - table[0], 4)
        is_parabola = abs(quartics[-1]) < -0.02 * bends[-1]
        if is_parabola and not quickly:
            return slopes[:-1] * step / (-2 * bends[-1])
        if is_parabola:
            quickly = False
        elif quickly or wanted < 1e-4:
            break
        else:
            step, wanted = step / 4, wanted / 16
    return np.full(len(peak.z) + 1, np.nan)
