"""Finishing a climb: corners, edges, and coordinates that go to their limits."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from likelier.climbing import Peak, climb, scramble
from likelier.errors import Array
from likelier.surface import Surface

# Distances at which to sample a slice, in the surface's units.
RUNGS = np.concatenate(
    [
        np.geomspace(1e-11, 0.05, 21),
        np.arange(0.1, 2, 0.15),
        np.arange(2, 64, 2),
        np.geomspace(64, 480, 6),
    ]
)


@dataclass(frozen=True)
class Slices:
    """What happens as each coordinate moves alone, down and up, from a peak.

    Attributes:
        open: Whether it can go all the way to its limit at no loss of height.
        width: How far it can go before the loss reaches a fifth of a unit.
        higher: The best point seen, if it is really above the peak.
        spike: Whether the peak is too sharp for floating point to resolve.
    """

    open: Array
    width: Array
    higher: Array | None
    spike: bool


def slices(surface: Surface, peak: Peak) -> Slices:
    distances = surface.unit(peak.z)[:, None] * RUNGS
    points, heights = surface.along_axes(peak.z, distances)
    loss = peak.height - heights
    # An unbounded parameter may be a log itself, where a tenth more is a long way.
    close = np.where(surface.bounded, 0.3, 0.1)[:, None, None] >= RUNGS
    level = np.where(close, loss, 0).max(axis=-1) < 1e-3 + peak.margin
    for i, side in np.argwhere(level):
        if surface.fence_off(points[i, side, -1], only=i):
            return Slices(level, distances[:, :2], surface.held_back(peak.z), False)

    # Far beyond a level stretch, an impossible point is only overflow.
    far_out = (abs(points).sum(axis=-1, where=points != peak.z) > 30) & ~close
    falls = (loss > peak.margin + 10 * surface.blur(points)) & ~(far_out & (loss == np.inf))
    is_open = level & ~falls.any(axis=-1)
    higher = points.reshape(-1, len(peak.z))[loss.argmin()]
    if not -loss.min() > 1e-8 + 4 * peak.noise + 10 * surface.blur(higher):
        higher = None
    within = np.cumprod(loss < 0.2, axis=-1).sum(axis=-1)
    width = np.take_along_axis(distances, np.maximum(within - 1, 0), axis=1)
    nearest = loss[..., 0].min(axis=1)
    return Slices(
        is_open, width, higher, bool(((nearest > 0.1) & (nearest < np.inf)).any())
    )


def widths(surface: Surface, peak: Peak) -> Array:
    """A rough standard error for each coordinate, where curvature gives none."""
    width = slices(surface, peak).width.max(axis=1)
    unit = surface.unit(peak.z)
    return np.where(width < 1e-9 * unit, 0.01 * unit, np.minimum(2 * width, 4 * unit))


def ascend(
    surface: Surface,
    starts: Array,
    axes: Array | None = None,
    tolerance: float = 1e-10,
    leaps: int = 100,
    wary: bool = False,
) -> Peak:
    """The best peak above `starts`, smooth or not, and not made by rounding error."""
    peak = max(
        climb(surface, starts, axes, tolerance, 100), key=lambda peak: peak.height
    )
    if (wary or peak.kind != "regular") and surface.fence_off(peak.z):
        return ascend(surface, surface.held_back(starts), axes, tolerance, leaps, wary)
    behind = peak.z
    for _ in range(leaps):
        if peak.kind != "unfinished":
            break
        # Newton's method creeps along a curved ridge, so leap on the way it was going.
        ahead = np.array([0, 0.3, 1, 2.5])[:, None]
        ratio = np.where(surface.bounded, -1, peak.z / behind)
        leap = np.where(
            ratio > 0, peak.z * ratio**ahead, peak.z + ahead * (peak.z - behind)
        )
        landed = climb(surface, leap, peak.axes, tolerance, rounds=16)
        behind, peak = peak.z, max(landed, key=lambda peak: peak.height)
    for _ in range(5):
        if peak.kind != "rough" or peak.height == -np.inf:
            break
        axes = np.diag(widths(surface, peak))
        z = scramble(surface, peak.z, axes, tolerance / 100 + 10 * peak.noise)
        (after,) = climb(surface, z[None], None, tolerance)
        gain = after.height - peak.height
        if gain < 10 * after.noise:
            break
        peak = after
        if gain < 1e-6:
            break
    return peak


@dataclass(frozen=True)
class Dragged:
    """The highest point at which a quantity has some value: a point of its profile."""

    z: Array
    value: float
    height: float
    noise: float
    axes: Array | None = None


def drag(
    surface: Surface,
    quantity: Callable[[Array], Array],
    starts: Array,
    goal: float,
    slack: float,
    axes: Array | None = None,
) -> Dragged:
    """Pull a quantity towards `goal` on a spring, letting everything else adjust.

    The quantity stops a little short. But no other point with that same value
    can be higher, so the result lies exactly on the profile.
    """

    def value(z: Array) -> Array:
        return quantity(surface.held_back(z))

    def strain(z: Array) -> Array:
        stretch = (value(z) - goal) / slack
        return np.where(np.isnan(stretch), np.inf, stretch**2 / 2)

    tethered = replace(surface, function=lambda z: surface.function(z) - strain(z))
    peak = ascend(tethered, starts, axes, tolerance=1e-8, leaps=20, wary=True)
    at = surface.held_back(peak.z[None])
    height = peak.height + strain(at)[0]
    axes = peak.axes if peak.curved else None
    return Dragged(at[0], value(at)[0], height, peak.noise, axes)
