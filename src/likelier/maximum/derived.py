"""The interval of a function of the parameters.

Each end is walked to, as a parameter's is. But a function can stop rising when the
parameters have further to go: it may turn back, pass through infinity, or round to 1.
So wherever a walk stops short of the cut-off, we go straight on, and look. We also
compare each end with the function's values where single parameters are extreme.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from likelier.errors import Array, Values
from likelier.maximum import open_ends
from likelier.maximum.branches import GAIN
from likelier.maximum.constraints import gradient, highest_between, value_at
from likelier.maximum.ends import End, Walk
from likelier.maximum.kinks import tangents
from likelier.maximum.profile import ACCURACY, Profiles, Unverified
from likelier.search.objective import VISIBLE
from likelier.search.optimise import Optimum

FADED = 1e-8  # as a share of the function: a smaller slope has too few digits to follow
AROUND = (0, 2, 4, 8)  # standard errors away, at which to look for a slope
SPOKES = (-1, -0.8, -0.5, 0.5, 0.8, 1)  # shares of the way to a parameter's Wald end
AIMS = 3  # each is taken from nearer the pole, and so is truer
ALL_BUT = 15  # a logit past this leaves too few digits to show a slope, as in 1 - p
NEARER = 0.9  # of the way to the highest value; any further and it may overflow


def interval(profiles: Profiles, quantity: Values, drop: float) -> tuple[float, float]:
    """Both ends. The lower is the upper end of the function's negative."""
    sides = [lambda z: -quantity(z), quantity]
    walks = [Walk(profiles, side, drop, FADED) for side in sides]
    ends = [walk.upper_end() for walk in walks]
    for i, other in (0, 1), (1, 0):
        if not ends[i].is_open or ends[i].value == ends[other].value == np.inf:
            continue
        behind = ends[i].point.z
        for beyond in _straight_on(profiles, sides[i], behind, drop):
            if value_at(sides[i], beyond.z) > ends[i].value:
                ends[i] = _resumed(walks[i], beyond, behind)
            # A ratio can pass through infinity and come back from the other side,
            # which is Fieller's problem.
            if value_at(sides[other], beyond.z) > ends[other].value:
                ends[other] = _resumed(walks[other], beyond, behind)
    low, high = (_at_limits(walks[i], _further(walks[i], ends[i])) for i in (0, 1))
    return 0 - low, high  # a plain minus could give -0.0


def _further(walk: Walk, end: End) -> End:
    """The end, unless the function goes further where some parameter is extreme."""
    objective, top = walk.objective, walk.top
    lines = tangents(objective, top) * np.sqrt(2 * walk.drop)
    z = top.z + np.kron(SPOKES, objective.within(top.z, lines, 1)).T
    z = z[walk.quantity(z) > end.value]
    if not len(z) or not (inside := objective.f(z) > walk.cut_off + GAIN).any():
        return end
    z = z[inside][walk.quantity(z[inside]).argmax()]
    return _resumed(walk, replace(top, z=z, value=objective.at(z)), top.z)


def _at_limits(walk: Walk, end: End) -> float:
    """The end, after taking to its limit any coordinate that is all but there."""
    z, limits = end.point.z, [end.value]
    for step in np.diag(z)[end.is_open & (abs(z) > ALL_BUT)]:
        start = z - step + ALL_BUT * np.sign(step)
        limit = open_ends.tends_to(walk.profiles, walk.quantity, start, step)
        is_rising = limit > value_at(walk.quantity, start)
        if is_rising and walk.objective.at(z + step) > walk.cut_off:
            limits.append(limit)
    return max(limits)


def _resumed(walk: Walk, beyond: Optimum, behind: Array) -> End:
    """The end, given a point past it. There may have been a pole on the way there."""
    _, limit = open_ends.limit(walk.profiles, walk.quantity, [beyond], behind)
    if np.inf in (limit, value_at(walk.quantity, beyond.z)):
        return End(np.inf, beyond, is_open=True)
    return walk.upper_end(beyond)


def _straight_on(
    profiles: Profiles, quantity: Values, z: Array, drop: float
) -> Iterator[Optimum]:
    """The furthest points inside the cut-off, in the way that the quantity rises."""
    for _ in range(AIMS):
        if not (way := _way_up(profiles, quantity, z)).any():
            return
        line = partial(np.inner, way / abs(way).max())
        walk = Walk(profiles, line, drop - VISIBLE * ACCURACY)
        yield (end := walk.upper_end()).point
        if end.is_open or not value_at(quantity, end.point.z) > value_at(quantity, z):
            return
        z = z + NEARER * (highest_between(quantity, z, end.point.z) - z)


def _way_up(profiles: Profiles, quantity: Values, z: Array) -> Array:
    """The quantity's slopes at `z`, or else at the nearest place where it differs."""
    objective, top, level = profiles.objective, profiles.top, value_at(quantity, z)
    units = objective.reach(top.z) * ACCURACY
    axes = objective.within(z, top.axes * top.curved, 1).T
    for far in AROUND:
        around = z + far * np.vstack([axes, -axes])
        changes = np.nan_to_num(abs(quantity(around) - level), posinf=0)
        there = around[changes.argmax()]
        slopes = gradient(quantity, there, np.diag(units))
        if abs(slopes).max() > ACCURACY * FADED * abs(value_at(quantity, there)):
            return slopes / units
    span = open_ends.spanned(profiles, quantity, z)
    if changes.max() > FADED * abs(level) + ACCURACY * span:
        raise Unverified  # it changes, but has no slope: a step
    return 0 * z
