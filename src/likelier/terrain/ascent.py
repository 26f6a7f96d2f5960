"""Finishing a climb: along bent ridges, into corners, and clear of rounding error."""

import numpy as np

from likelier.errors import Array
from likelier.terrain.climbing import Peak, climb
from likelier.terrain.slices import widths
from likelier.terrain.surface import Surface


def ascend(
    surface: Surface, starts: Array, tolerance: float = 1e-10, leaps: int = 100
) -> Peak:
    """The best peak above `starts`, smooth or not, and not made by rounding error."""
    while True:
        peak = follow(surface, starts, None, tolerance, leaps)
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
