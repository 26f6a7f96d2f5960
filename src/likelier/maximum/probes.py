"""Coarse profiles of the parameters along which there may be several peaks.

With few data, a variance or a correlation often has one peak on a bound and another
inside, and a broken stick's knee has many. A high probe leads to another peak, and
later the probes serve to check the ends of intervals.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress, product

import numpy as np

from likelier.errors import Array
from likelier.maximum.kinks import kinked
from likelier.maximum.limits import Maximum
from likelier.maximum.profile import (
    NEAR_MISS,
    ROUGHLY,
    HigherPoint,
    Probe,
    Profiles,
    Unverified,
)
from likelier.search.objective import Objective
from likelier.search.optimise import Optimum

LOOSE = 0.3  # the SE of a log or logit; with less, a bound is out of the question
MAX_PROBED = 4  # parameters, the loosest first
DISTANCES = np.array([0, 1.5, 3, 7])  # in logs or logits; the last is all but a limit
KNEE_STEPS = np.cumsum(1.15 ** np.arange(30)) / 4  # in standard errors, ever longer
WIDEST = 0.13  # in reaches: the most that such a standard error is believed to be
EITHER_SIGN = (-2, 2)  # an idle correlation may need either, once its SDs leave 0
BUMP = 1e-3  # a smaller rise may be only a maximisation's error
CONTENDER = 5.0  # a point further than this below the best can alter no usual interval


def probed(maximum: Maximum) -> tuple[Maximum, list[Array]]:
    """The maximum with its probes, and the places where a profile has risen again."""
    profiles, top, probes, bumps = maximum.profiles, maximum.top, {}, []
    can_probe = profiles.objective.bounded & ~maximum.undetermined & (len(top.z) > 1)
    errors = top.errors * can_probe
    loosest = [i for i in np.argsort(-errors)[:MAX_PROBED] if errors[i] > LOOSE]
    idle_values = EITHER_SIGN if maximum.undetermined.any() else (0,)
    for i, side, idle in product(loosest, (-1, 1), idle_values):
        last = replace(top, z=np.where(maximum.undetermined, idle, top.z))
        values = profiles.home[i] + side * DISTANCES
        values = values[(values - top.z[i]) * maximum.limit[i] <= 0]
        for count, point in enumerate(_trace(profiles, i, last, values)):
            if point.value > last.value + 3 * BUMP:
                bumps.append(point.z)
            probes[i, values[count], idle], last = (i, point), point
    return maximum.knowing(probes=tuple(probes.values())), bumps


def along_knee(profiles: Profiles) -> Iterator[Probe]:
    """Probes of the one coordinate that has kinks. With that held, all is smooth."""
    objective, top = profiles.objective, profiles.top
    errors = np.maximum(top.errors, objective.axes_at(top.z).diagonal())
    if len(knees := np.flatnonzero(kinked(objective, top, np.diag(errors)))) == 1:
        i = int(knees[0])
        steps = KNEE_STEPS * min(errors[i], WIDEST * objective.reach(top.z)[i])
        steps = steps[steps * objective.bounded[i] < DISTANCES[-1]]
        for values in profiles.home[i] - steps, profiles.home[i] + steps:
            yield from ((i, point) for point in _trace(profiles, i, top, values))


def knee_leads(objective: Objective, top: Optimum) -> list[Array]:
    """The probes of a knee that are nearly at the top, or above their neighbours."""
    probes = along_knee(Profiles(objective, top, top.z))
    points = [point for _, point in sorted(probes, key=lambda p: p[1].z[p[0]])]
    values = np.array([-np.inf, *(point.value for point in points), -np.inf])
    neighbours = np.maximum(values[:-2], values[2:])
    to_beat = np.minimum(neighbours + BUMP, top.value - NEAR_MISS)
    return [point.z for point in compress(points, values[1:-1] > to_beat)]


def _trace(
    profiles: Profiles, i: int, point: Optimum, values: Array
) -> Iterator[Optimum]:
    """A coordinate's profile at each value in turn, until it has fallen far."""
    for value in values:
        try:
            point = profiles.moved(i, point, value, ROUGHLY)
        except HigherPoint as higher:
            point = higher.args[0]
        except Unverified:
            return
        if point.value < profiles.top.value - CONTENDER:
            return
        yield point
