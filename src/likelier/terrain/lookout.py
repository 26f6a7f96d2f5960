"""Where else to start a climb, so that a higher peak is not missed."""

import numpy as np

from likelier.errors import Array
from likelier.model.scales import Scale
from likelier.terrain.climbing import Peak
from likelier.terrain.dragging import Spring, coordinate, drag
from likelier.terrain.slices import widths
from likelier.terrain.surface import Surface


def bumps(surface: Surface, peak: Peak, finely: bool = False) -> Array:
    """Points along the coordinate axes where the surface rises again, best first.

    A high ledge or plateau counts too: it may rise once the other coordinates adjust.
    """
    k = len(peak.z)
    if peak.kind == "runaway":
        return np.empty((0, k))
    if peak.kind == "regular" and peak.axes.shape == (k, k):
        near = (np.linalg.inv(peak.axes) ** 2).sum(axis=0) ** -0.5
    else:
        near = widths(surface, peak)
    far = np.maximum((30_000 if k == 1 else 300) * near, 2 * surface.unit(peak.z))
    far = np.where(surface.bounded, 8, far)
    near = np.minimum(1.5 * near, far / 16)
    for count in [128] if k == 1 else [64] if finely else [4, 16]:
        shares = np.arange(count) / (count - 1)
        distances = near[:, None] * (far / near)[:, None] ** shares
        points, heights = surface.along_axes(peak.z, distances)
        falls = -np.diff(heights, prepend=peak.height)
        slopes = falls / np.diff(distances, prepend=0)[:, None]
        # A slope that never eases off leaves no room for another hill.
        if not ((slopes[..., 1:] < 0.98 * slopes[..., :-1]).any() or (falls < 0).any()):
            return np.empty((0, k))
    rising = -falls > 1e-3 + 2e-3 * abs(peak.height - heights)
    rising |= (falls == 0) & (heights > peak.height - 6)
    rising[..., :-1] &= ~rising[..., 1:]
    rising[..., -1] |= heights[..., -1] > peak.height - 6
    return points[rising][np.argsort(-heights[rising])[: 32 if finely else 8]]


def neighbours(surface: Surface, peak: Peak, count: int) -> Array:
    """Points a few standard errors from a peak, in opposite pairs."""
    axes = peak.axes if peak.curved else np.diag(widths(surface, peak))
    ways = np.random.default_rng(0).standard_normal((count // 2, axes.shape[1]))
    ways[3::3] *= 3
    ways[4::3] *= 9
    return peak.z + 2 * np.vstack([ways, -ways]) @ axes.T


def down_the_ridges(surface: Surface, peak: Peak) -> list[Array]:
    """Points on the profiles of roughly known ratios, which often pass other peaks."""
    errors = peak.errors * surface.bounded
    points = []
    for i in [i for i in np.argsort(-errors)[:3] if errors[i] > 0.35]:
        for goal in peak.z[i] + errors[i] * np.array([-3, -1.5, 1.5, 3]):
            spring = Spring(coordinate(i), goal, errors[i] / 10)
            points.append(drag(surface, spring, peak.z[None], None, True, 1e-3).z)
    return points


def scattered(
    surface: Surface, scale: Scale, z: Array, count: int, rng: np.random.Generator
) -> Array:
    """Other starts that a person might try: some values larger, smaller or negated."""
    shape = count, len(z)
    spread = rng.choice([0.3, 1, 3], (count, 1)) * rng.standard_normal(shape)
    x = scale.natural(z)
    x = np.where(x == 0, surface.typical, x) * np.exp(1.5 * spread)
    multiplied = scale.free(x * rng.choice([1, 1, 1, 1, -1], shape))
    added = z + np.where(surface.bounded, 1.5, surface.unit(z) / 2) * spread
    use_added = ~np.isfinite(multiplied) | (rng.random(shape) < 0.5)
    return np.where(rng.random(shape) < 0.25, z, np.where(use_added, added, multiplied))


def is_kinked(surface: Surface, peak: Peak) -> bool:
    """Are there corners or steps near the peak? Each may hide another peak.

    With twice as many points along a line, sixth differences fall 64-fold on a
    smooth curve, but only twofold at a corner.
    """
    if peak.kind == "rough" or not peak.axes.size:
        return peak.kind == "rough"
    if peak.curved:
        # Every coordinate moves by its own standard error, along any ridge.
        errors = peak.errors
        way = np.copysign(errors, peak.axes @ peak.axes[errors.argmax()])
    else:
        way = widths(surface, peak)
    for count in 17, 257:
        heights = surface(peak.z + np.linspace(-2.5, 2.5, count)[:, None] * way)
        fine, coarse = _sixth_difference(heights), _sixth_difference(heights[::2])
        noise = peak.noise + surface.grain * abs(peak.height) / 10
        if fine < 1e-5 + 300 * noise or coarse > 10 * fine:
            return False
    return True


def _sixth_difference(heights: Array) -> float:
    sizes = abs(np.convolve(heights, [1, -6, 15, -20, 15, -6, 1], "valid"))
    return sizes.max(where=sizes < np.inf, initial=0)


def is_needle(surface: Surface, peak: Peak, broad: Peak) -> bool:
    """Is it a mixture's part that has shrunk onto a few close values?

    Such a peak is far narrower than the broad one, but only a little higher.
    """
    if not (len(peak.z) > 2 and broad.curved and broad.axes.shape == peak.axes.shape):
        return False
    sizes = np.where(surface.bounded, np.exp(peak.z - broad.z), abs(peak.z / broad.z))
    narrower = float(np.max(broad.errors / peak.errors))
    has_shrunk = sizes.min() < 1 / 5 and narrower > 8
    return has_shrunk and peak.height - broad.height < 3 * np.log(narrower)
