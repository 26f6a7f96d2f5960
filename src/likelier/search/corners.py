"""Where Newton's method stalls: at a kink, or at the wall of an impossible region.

A broken stick has a kink wherever its knee passes an observation, and ordered
cut-points have a wall where two are equal. Such an edge is usually flat, and the
function is smooth along it. Keeping to it is the reduced gradient method.
"""

import numpy as np
from scipy.optimize import minimize

from likelier.errors import Array
from likelier.search.objective import Objective

GOLDEN = (np.sqrt(5) - 1) / 2
SECTIONS = 56  # shrink a bracket to 1e-12, which gives an edge's slopes to 1e-9
BASELINE = 1e-3  # in axes: the distance between the points that fix an edge
CLEARANCE = 1e-8  # in axes: room for the error in those slopes


def edge_near(
    objective: Objective, z: Array, axes: Array
) -> tuple[Array, Array, Array]:
    """A point on the nearest edge, axes along the edge, and one axis across it."""
    axes, value = objective.axes_at(z, axes), objective.at(z)
    sides = np.array([objective.either_side(z, axes / 10**i) for i in range(2, 6)])
    i = np.minimum(2 * value - sides.sum(axis=1), 1).sum(axis=0).argmax()
    across = axes[:, i] * (1 if sides[0, 0, i] > sides[0, 1, i] else -1)
    others = np.delete(axes, i, axis=1)
    crossings = _golden_section(
        objective, np.vstack([z, z + BASELINE * others.T]), across
    )
    along = others + np.outer(across, (crossings[1:] - crossings[0]) / BASELINE)
    return z + (crossings[0] + CLEARANCE) * across, along, across


def _golden_section(objective: Objective, z: Array, direction: Array) -> Array:
    """How far along `direction` the top is, from each row. A wall must lie behind."""

    def f(t: Array) -> Array:
        return objective.f(z + np.outer(t, direction))

    low, high = np.full((2, len(z)), [[-0.3], [0.3]])
    best = low + GOLDEN * (high - low)
    highest = f(best)
    for _ in range(SECTIONS):
        is_left = best - low > high - best
        trial = best + (1 - GOLDEN) * (np.where(is_left, low, high) - best)
        values = f(trial)
        wins = (values > highest) | ((values == highest) & ~is_left)
        loser, best = np.where(wins, [best, trial], [trial, best])
        low, high = np.where(loser < best, [loser, high], [low, loser])
        highest = np.maximum(values, highest)
    return best


def nelder_mead(
    objective: Objective, z: Array, axes: Array, tolerance: float
) -> tuple[Array, float, Array]:
    """The simplex method of Nelder and Mead (1965), which needs no derivatives.

    A simplex can collapse against an edge, so it is run from each side in turn.
    """
    axes = objective.axes_at(z, axes)
    k = axes.shape[1]
    for size in (0.1, -0.1):
        found = minimize(
            lambda u, z=z: -objective.at(z + axes @ u),
            np.zeros(k),
            method="Nelder-Mead",
            options={
                "initial_simplex": size * np.eye(k + 1, k, -1),
                "fatol": tolerance,
                "xatol": BASELINE,
                "adaptive": k > 2,
            },
        )
        z = z + axes @ found.x
    return z, float(-found.fun), axes
