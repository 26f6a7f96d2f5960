"""Ends at which the profile never falls to the cut-off.

Either the quantity can rise no further, as at a bound or a pole, or the profile levels
off while the quantity goes on towards a limit.
"""

from math import hypot

import numpy as np

from likelier.errors import Array, Values
from likelier.maximum.constraints import (
    DRIFT,
    drivers,
    gradient,
    highest_between,
    value_at,
)
from likelier.maximum.profile import ACCURACY, Profiles
from likelier.search.objective import NEGLIGIBLE, VISIBLE
from likelier.search.optimise import Optimum

STILL = 1e-9  # a quantity that gains a smaller share of itself may be at its highest
HUGE = 1e8  # times its range so far: a quantity that gets here is at a pole
APPROACH = (1, 1e-3, 1e-6, 1e-9, 0)  # near a gentler pole, it still gains at each
LEVEL = 0.02  # of the drop that is left: a level profile uses less to go as far again
LONG = 2  # in reaches: a level profile that has come so far will fall no more
BLOCKED = 0.2  # or only so far, if rounding or overflow stops it there
DOUBLINGS = 2.0 ** np.arange(-4, 20)  # in reaches, on the way to a limit
FIRST_NOISE = 1e-9  # once rounding error is well past this, it will only grow
CONVERGING = 0.9  # gains that shrink so much with each doubling have a finite sum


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
        z, highest = _at_turn(profiles, quantity, cut_off, last, z)
        if highest is not None:
            return z, highest
    if len(path) > 1:
        return z, _if_levelled_off(profiles, quantity, cut_off, path, z)
    # Perhaps the quantity can rise only by following an estimate to its limit.
    if last is profiles.top and (z - last.z) @ (last.z - profiles.home) > 0:
        slopes = abs(gradient(quantity, last.z, last.axes))
        if slopes[last.curved].sum() < DRIFT**2 * slopes.sum():
            return z, tends_to(profiles, quantity, last.z, z - last.z)
    return z, None


def is_slowing(path: list[Optimum]) -> bool:
    """Did the profile fall less in the last step than in the one before?"""
    falls = abs(np.diff([point.value for point in path[-3:]]))
    return len(falls) == 2 and falls[1] < falls[0] + VISIBLE * path[0].noise + ACCURACY


def _if_levelled_off(
    profiles: Profiles, quantity: Values, cut_off: float, path: list[Optimum], z: Array
) -> float | None:
    """The quantity's limit, if the profile has converged on the way to it."""
    objective, origin, before, last = profiles.objective, path[0], *path[-2:]
    fall, left = abs(before.value - last.value), last.value - cut_off
    if fall > VISIBLE * LEVEL * left:
        return None
    # Another coordinate may have run off, while the quantity is nearly at a stop.
    way = last.z - origin.z
    distance = objective.lengths(origin.z, way * drivers(quantity, last.z, z - last.z))
    noise = objective.noise_along(last.z, way)
    is_noisy = noise > VISIBLE * max(profiles.top.noise, FIRST_NOISE)
    overflows = objective.at(z) < cut_off and objective.overflows(z, origin.z)
    is_far = distance > (BLOCKED if is_noisy or overflows else LONG)
    if not (is_far and (is_noisy or is_slowing(path))):
        return None
    # The fall may have been slight only because the quantity barely moved.
    limit = tends_to(profiles, quantity, last.z, z - last.z)
    first, previous, reached = quantity(np.array([origin.z, before.z, last.z]))
    steps = min(limit - reached, reached - first) / (reached - previous)
    return None if steps * (fall - VISIBLE * noise) > LEVEL * left else limit


def tends_to(profiles: Profiles, quantity: Values, z: Array, step: Array) -> float:
    """The quantity's limit along a line, followed as far as floating point allows."""
    span = spanned(profiles, quantity, z)
    lengths = abs(step) / profiles.objective.reach(z) * drivers(quantity, z, step)
    step = step * (lengths > DRIFT * lengths.max()) / lengths.max()
    levels = quantity(z + np.outer(DOUBLINGS, step))
    levels = levels[np.logical_and.accumulate(np.isfinite(levels))]
    gains = np.diff(levels)
    # Once the gains have died away, all that can follow is rounding error.
    if (is_over := gains <= NEGLIGIBLE * span).any():
        levels = levels[: is_over.argmax() + 2]
    elif len(gains) < 2 or gains[-1] > CONVERGING * gains[-2]:
        return np.inf
    limit = float(levels.max())
    return 0.0 if abs(limit) < VISIBLE * NEGLIGIBLE * span else limit


def _at_turn(
    profiles: Profiles, quantity: Values, cut_off: float, last: Optimum, z: Array
) -> tuple[Array, float | None]:
    """A step has lowered the quantity. Give a shorter one, or its highest value."""
    z, span = highest_between(quantity, last.z, z), spanned(profiles, quantity, last.z)
    reached, *nearing, level = quantity(z + np.outer(APPROACH, last.z - z))
    first, second = np.diff(nearing)
    diverges = second > CONVERGING * first > ACCURACY * span
    is_pole = diverges or level > reached + HUGE * span
    if not profiles.objective.at(z) > cut_off:
        return (last.z + z) / 2 if is_pole else z, None
    if is_pole:
        return z, np.inf
    has_slope = hypot(*gradient(quantity, z, last.axes)) > ACCURACY * span
    return z, None if has_slope else level


def spanned(profiles: Profiles, quantity: Values, z: Array) -> float:
    """The quantity's range between `z` and the places beside the maximum."""
    top = profiles.top
    beside = top.z + profiles.objective.within(top.z, top.axes * top.curved, 1).T / 10
    return float(np.ptp(quantity(np.vstack([z, top.z, profiles.home, beside]))))
