"""Ends at which the profile never falls to the cut-off.

Either the quantity can rise no further, as at a bound or a pole, or the profile levels
off while the quantity goes on towards a limit.
"""

from math import hypot

import numpy as np

from likelier.errors import Array
from likelier.maximum.constraints import Values, gradient, highest_between, value_at
from likelier.maximum.profile import ACCURACY, Profiles, Unverified
from likelier.search.derivatives import NEGLIGIBLE, VISIBLE
from likelier.search.optimise import Optimum

STILL = 1e-9  # a quantity that gains a smaller share of itself may be at its highest
HUGE = 1e8  # times its range so far: a quantity that gets here is at a pole
LEVEL = 0.005  # a profile is level if a step uses this share of the drop that is left
LONG = 2  # in reaches: a level profile that has come so far will fall no more
DRIFT = 0.1  # a coordinate with a smaller part in a step is only drifting
DOUBLINGS = 2.0 ** np.arange(-4, 20)  # in reaches, on the way to a limit
CONVERGING = 0.9  # gains that shrink so much with each doubling have a finite sum
OVERFLOW = 10  # a log or logit that is smaller than this cannot be the cause of a nan


def limit(
    profiles: Profiles,
    quantity: Values,
    path: list[Optimum],
    z: Array,
    cut_off: float = -np.inf,
) -> tuple[Array, float | None]:
    """The next step `z`, shortened if it must be; and the end, if that is open."""
    last, reached = path[-1], value_at(quantity, path[-1].z)
    if not reached + STILL * abs(reached) < value_at(quantity, z) < np.inf:
        z, highest = _at_turn(profiles, quantity, cut_off, path, z)
        if highest is not None:
            return z, highest
    if not _has_levelled_off(profiles, quantity, cut_off, path, z):
        return z, None
    return z, _tends_to(quantity, last.z, z - last.z, profiles.objective.reach(last.z))


def _tends_to(quantity: Values, z: Array, step: Array, reach: Array) -> float:
    """The quantity's limit along a line, followed as far as floating point allows."""
    lengths = abs(step) / reach * _matters(quantity, z, step)
    step = step * (lengths > DRIFT * lengths.max()) / lengths.max()
    levels = quantity(z + np.outer(DOUBLINGS, step))
    levels = levels[np.logical_and.accumulate(np.isfinite(levels))]
    gains = np.diff(levels)
    if len(gains) < 2 or gains[-1] > CONVERGING * abs(gains[-2]):
        return np.inf
    return 0.0 if abs(levels[-1]) < ACCURACY * abs(levels[0]) else float(levels.max())


def is_slowing(path: list[Optimum]) -> bool:
    """Did the profile fall less in the last step than in the one before?"""
    falls = abs(np.diff([point.value for point in path[-3:]]))
    return len(falls) == 2 and falls[1] < falls[0] + VISIBLE * path[0].noise + ACCURACY


def _has_levelled_off(
    profiles: Profiles, quantity: Values, cut_off: float, path: list[Optimum], z: Array
) -> bool:
    """Has the profile converged, for a long way or until rounding takes over?"""
    objective, origin, last = profiles.objective, path[0], path[-1]
    if len(path) == 1:
        # Perhaps the quantity can rise only by following an estimate to its limit.
        if last is not profiles.top or (z - last.z) @ (last.z - profiles.home) <= 0:
            return False
        slopes = abs(gradient(quantity, last.z, last.axes))
        return bool(slopes[last.curved].sum() < slopes.sum() / 100)
    if abs(path[-2].value - last.value) > LEVEL * (last.value - cut_off):
        return False
    way = last.z - origin.z
    noise = objective.noise_at(last.z, way[:, None] / 100)
    if noise > VISIBLE * max(profiles.top.noise, NEGLIGIBLE / 1000):
        return True
    # Another coordinate may have run off, while the quantity is nearly at a stop.
    matters = _matters(quantity, origin.z, way)
    distance = objective.lengths(origin.z, way * matters)
    may_overflow = distance > LONG / 10 and abs(z * matters).max() > OVERFLOW
    is_blocked = (
        objective.at(z) == -np.inf or not gradient(quantity, z, last.axes).any()
    )
    return is_slowing(path) and bool(distance > LONG or (may_overflow and is_blocked))


def _matters(quantity: Values, z: Array, step: Array) -> Array:
    """The coordinates whose part of the step changes the quantity."""
    return quantity(z + np.diag(step)) != value_at(quantity, z)


def _at_turn(
    profiles: Profiles, quantity: Values, cut_off: float, path: list[Optimum], z: Array
) -> tuple[Array, float | None]:
    """A step has lowered the quantity. Give a shorter one, or its highest value."""
    objective, top, last = profiles.objective, profiles.top, path[-1]
    z = highest_between(quantity, last.z, z)
    level, reached, *earlier = quantity(np.array([z, last.z, path[0].z, profiles.home]))
    span = max(reached - min(earlier), hypot(*gradient(quantity, top.z, top.axes)))
    is_pole = level > reached + HUGE * span
    if not objective.at(z) > cut_off:
        return (last.z + z) / 2 if is_pole else z, None
    if is_pole:
        return z, np.inf
    if hypot(*gradient(quantity, z, last.axes)) > ACCURACY * span:
        return z, None
    steps = 2 * top.axes / np.maximum(objective.lengths(z, top.axes), 1)
    around = quantity(np.vstack([z + steps.T, z - steps.T]))
    if (around > level + ACCURACY * span).any():
        raise Unverified  # it has no slope, but is not at its highest: a step
    return z, level
