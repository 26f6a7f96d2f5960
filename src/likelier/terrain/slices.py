"""What happens as each coordinate moves alone, from a hair's breadth to its limit."""

from dataclasses import dataclass

import numpy as np

from likelier.errors import Array
from likelier.terrain.climbing import Peak
from likelier.terrain.surface import Surface

# Distances at which to sample a slice, in the surface's units.
RUNGS = np.concatenate(
    [
        np.geomspace(1e-11, 0.05, 21),
        np.arange(0.1, 0.9, 0.15),
        1 - np.geomspace(0.1, 1e-14, 14),  # from far out, back to the edge of 0
        np.arange(1, 2, 0.15),
        np.arange(2, 64, 2),
        np.geomspace(64, 480, 6),
    ]
)


@dataclass(frozen=True)
class Slices:
    """The view from a peak. Arrays are shaped (coordinate, down or up).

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
            return slices(surface, peak)

    # Far beyond a level stretch, an impossible point is only overflow.
    far_out = (abs(points).sum(axis=-1, where=points != peak.z) > 30) & ~close
    overflow = far_out & (loss == np.inf)
    falls = (loss > peak.margin + 10 * surface.blur(points)) & ~overflow

    best = points.reshape(-1, len(peak.z))[loss.argmin()]
    is_higher = -loss.min() > 1e-8 + 4 * peak.noise + 10 * surface.blur(best)
    within = np.cumprod(loss < 0.2, axis=-1).sum(axis=-1)
    nearest = loss[..., 0].min(axis=1)
    return Slices(
        open=level & ~falls.any(axis=-1),
        width=np.take_along_axis(distances, np.maximum(within - 1, 0), axis=1),
        higher=best if is_higher else None,
        spike=bool(((nearest > 0.1) & (nearest < np.inf)).any()),
    )


def widths(surface: Surface, peak: Peak) -> Array:
    """A rough standard error for each coordinate, where curvature gives none."""
    width = slices(surface, peak).width.max(axis=1)
    unit = surface.unit(peak.z)
    return np.where(width < 1e-9 * unit, 0.01 * unit, np.minimum(2 * width, 4 * unit))
