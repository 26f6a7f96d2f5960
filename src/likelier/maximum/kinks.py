"""Finding kinks: places where the slope of the likelihood jumps.

A broken stick has one wherever its knee passes an observation, and there can be a
peak between each two. Along a line, a kink makes high differences change sign from one
point to the next.
"""

import numpy as np

from likelier.errors import Array
from likelier.search.objective import SMALL_MOVE, VISIBLE, Objective
from likelier.search.optimise import Optimum

NEAR = 0.4 * np.arange(-7, 8)  # in standard errors: where a kink could matter
KINK = 0.02  # a smaller high difference cannot hide a peak that is 0.0001 higher


def kinked(objective: Objective, top: Optimum, lines: Array) -> Array:
    """Which of these lines through the peak have a kink near it."""
    fifth = np.diff(along(objective, top, lines, NEAR), 5)
    flips = fifth[:, 1:] * fifth[:, :-1] < 0
    sizes = np.nan_to_num(abs(fifth[:, 1:-1]), posinf=0)
    zigzags = sizes * (flips[:, 1:] & flips[:, :-1])
    return zigzags.max(axis=1) > KINK + VISIBLE**3 * top.noise


def tangents(objective: Objective, top: Optimum) -> Array:
    """A column for each coordinate: one standard error along its profile."""
    axes = top.axes[:, top.curved | (top.status == "corner")]
    rows = axes[(~top.is_flat_in(objective)) | (top.status == "corner")]
    return axes @ rows.T / np.linalg.norm(rows, axis=1)


def along(objective: Objective, top: Optimum, lines: Array, distances: Array) -> Array:
    """The values at these distances along each line, with a row for each."""
    lines = objective.within(top.z, lines, SMALL_MOVE)
    z = top.z + lines.T[:, None] * distances[:, None]
    return objective.f(z.reshape(-1, len(top.z))).reshape(z.shape[:2])
