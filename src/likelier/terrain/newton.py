"""Measuring the slope and curvature under many points at once.

Differences are taken along the surface's own axes, in steps of a small part of a
standard error, so units and correlations do not matter.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from likelier.errors import Array
from likelier.terrain.surface import Surface


def stride(noise: Array | float) -> Array:
    """The step for differences, in standard errors: short, but above the noise."""
    return np.maximum(np.maximum(2 * noise**0.25, 30 * noise**0.5), 1e-3)


@cache
def stencil(k: int, crossed: bool = True) -> tuple[Array, Array, Array]:
    """Offsets for central differences in k dimensions, the centre first; and weights.

    Multiply the rises in height at the offsets by the second array for the
    gradient, and by the third for the flattened Hessian. Unless `crossed`, the
    Hessian has only its diagonal, which takes far fewer points.
    """
    eye = np.eye(k)
    i, j = np.triu_indices(k, 1 if crossed else k)
    forward = np.vstack([eye, eye[i] + eye[j]])
    slope = np.vstack([eye, np.zeros((len(i), k))]) / 2
    bend: Array = np.zeros((len(forward), k, k))
    bend[range(k), range(k), range(k)] = 1
    for rows, weight in [(k + np.arange(len(i)), 0.5), (i, -0.5), (j, -0.5)]:
        bend[rows, i, j] = bend[rows, j, i] = weight
    bend = bend.reshape(len(forward), -1)
    return (
        np.vstack([np.zeros(k), forward, -forward]),
        np.vstack([slope, -slope]),
        np.vstack([bend, bend]),
    )


def derivatives(heights: Array, k: int, leg: float = 1) -> tuple[Array, Array]:
    """Gradients and Hessians from rows of heights over a stencil."""
    rises = heights[:, 1:] - heights[:, :1]
    _, slope, bend = stencil(k, rises.shape[1] > 2 * k)
    return rises @ slope / leg, (rises @ bend / leg**2).reshape(-1, k, k)


@dataclass
class Bowl:
    """The quadratic that matches the surface at each of several points.

    Attributes:
        directions: Its axes, as columns one of the surface's units long.
        length: A standard error along each axis, in those units.
        step: Newton's step along each axis, in those units.
        promise: The gain in height that the step should bring.
        bends: The downward curvatures, least first, per leg of the stencil.
        blocked: Whether the stencil met an impossible point.
    """

    directions: Array
    length: Array
    step: Array
    promise: Array
    bends: Array
    blocked: Array

    def move(self) -> Array:
        """Newton's step, on the free scale."""
        return (self.directions @ self.step[:, :, None])[:, :, 0]


def fit_bowl(
    surface: Surface, z: Array, legs: Array, heights: Array, noise: Array
) -> Bowl:
    """`heights` are over a stencil whose legs are the columns of `legs`."""
    possible = abs(heights - heights[:, :1]) < 1e200
    blocked = np.asarray(~possible.all(axis=1))
    if blocked.any():
        # An impossible neighbour counts as a steep drop, which shortens that leg.
        rises = np.where(possible, heights - heights[:, :1], 0)
        steep = 1e4 * stride(noise) ** 2 + abs(rises).max(axis=1)
        heights = np.where(possible, rises, -steep[:, None])
    gradient, hessian = derivatives(heights, z.shape[1])
    bends, turn = np.linalg.eigh(-hessian)
    faintest = 4 * noise[:, None]
    width = np.maximum(abs(bends), faintest) ** -0.5
    slope = (gradient[:, None] @ turn)[:, 0]
    step = slope * width * (abs(slope) > noise[:, None])
    if (upwards := bends < -4 * faintest).any():
        # On a saddle or in a dip, go at least one standard error.
        step = np.where(upwards & (abs(step) < 1), np.copysign(1, step), step)
    promise = (step**2).sum(axis=1) / 2
    # Turn the axes to be at right angles, so that a step can be cut along each.
    unit = surface.unit(z)[:, :, None]
    directions, length, turn = np.linalg.svd(legs @ turn * width[:, None] / unit)
    length = np.maximum(length, 1e-150)
    step = (turn @ step[:, :, None])[:, :, 0] * length
    return Bowl(directions * unit, length, step, promise, bends, blocked)
