"""Finishing a climb: corners, edges, and coordinates that go to their limits."""

from dataclasses import dataclass

import numpy as np

from likelier.climbing import Peak, climb
from likelier.errors import Array
from likelier.surface import Surface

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
            return slices(surface, peak)

    # Far beyond a level stretch, an impossible point is only overflow.
    far_out = (abs(points).sum(axis=-1, where=points != peak.z) > 30) & ~close
    falls = (loss > peak.margin + 10 * surface.blur(points)) & ~(
        far_out & (loss == np.inf)
    )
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
) -> Peak:
    """The best peak above `starts`, smooth or not, and not made by rounding error."""
    while True:
        peak = follow(surface, starts, axes, tolerance, leaps)
        if peak.kind == "regular":
            return peak
        if not surface.fence_off(peak.z):
            peak = round_off(surface, peak, tolerance)
            if not surface.fence_off(peak.z):
                return peak


def follow(
    surface: Surface, starts: Array, axes: Array | None, tolerance: float, leaps: int
) -> Peak:
    """Climb; and where that creeps along a curved ridge, leap ahead."""
    peak = highest(climb(surface, surface.held_back(starts), axes, tolerance, 60))
    for attempt in range(3):
        tiny = ~surface.bounded & (abs(peak.z) < 1e-3 * surface.typical)
        stalled = peak.kind == "rough" and tiny.any() and not attempt
        if not (leaps and (stalled or peak.kind == "unfinished")):
            break
        # Many ridges are straighter on a log scale.
        logged, there, back = surface.on_log_scale(peak.z)
        ahead = _leap_along(logged, there, tolerance, leaps // 3)
        peak = _leap_along(surface, back(ahead.z), tolerance, leaps // 3)
    return peak


def _leap_along(surface: Surface, z: Array, tolerance: float, leaps: int) -> Peak:
    (peak,) = climb(surface, z[None], None, tolerance, 30)
    for _ in range(leaps):
        if peak.kind != "unfinished":
            break
        starts = peak.z + np.array([0, 0.3, 1, 2.5])[:, None] * (peak.z - z)
        z, peak = peak.z, highest(climb(surface, starts, peak.axes, tolerance, 16))
    return peak


def round_off(surface: Surface, peak: Peak, tolerance: float) -> Peak:
    """Finish a climb that has stalled on a crease or an edge."""
    for _ in range(5):
        if peak.kind != "rough" or peak.height == -np.inf:
            break
        enough = min(100 * tolerance, 1e-4) + 10 * peak.noise
        z = scramble(surface, peak.z, np.diag(widths(surface, peak)), enough)
        after = follow(surface, z[None], None, tolerance, leaps=20)
        gain = after.height - peak.height
        if gain > 10 * after.noise:
            peak = after
        if not gain > 100 * enough:
            break
    return peak


def highest(peaks: list[Peak]) -> Peak:
    return max(peaks, key=lambda peak: peak.height)


def scramble(surface: Surface, z: Array, axes: Array, tolerance: float) -> Array:
    """Go uphill without derivatives, for corners and edges.

    A cloud of points moves to its best quarter and takes on that quarter's
    shape, so it learns to slide along a crease.
    """
    k = len(z)
    rng = np.random.default_rng(0)
    best, top = z, surface(z)
    for _ in range(300 * k):
        steps = rng.standard_normal((16 * (k + 1), k))
        points = z + steps @ axes.T
        heights = surface(points)
        elite = np.argsort(-heights)[: len(steps) // 4]
        elite = elite[heights[elite] > -np.inf]
        if len(elite) < 2:
            z, axes = best, axes / 2
            continue
        if heights[elite[0]] > top:
            best, top = points[elite[0]], heights[elite[0]]
        if np.ptp(heights[elite]) < tolerance + 1e-15 * abs(top):
            break
        z = points[elite].mean(axis=0)
        shape = steps[elite].T @ steps[elite] / len(elite)
        axes = axes @ np.linalg.cholesky(0.4 * np.eye(k) + 0.6 * shape)
    return best
