"""Coarse profiles of the bounded parameters that the data barely determine.

With few data, a variance or a correlation often has one peak on a bound and another
inside. A bump among the probes leads to the other peak, and later the probes serve to
check the ends of intervals.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from likelier.errors import Array
from likelier.maximum.limits import Maximum
from likelier.maximum.profile import ROUGHLY, HigherPoint, Unverified

LOOSE = 0.3  # the SE of a log or logit; with less, a bound is out of the question
MAX_PROBED = 4  # parameters, the loosest first
DISTANCES = (0, 1.5, 3, 7)  # from home, in logs or logits; the last is all but a limit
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
        for value in profiles.home[i] + side * np.array(DISTANCES):
            if (value - top.z[i]) * maximum.limit[i] > 0:
                break
            try:
                point = profiles.moved(i, last, value, ROUGHLY)
            except HigherPoint as higher:
                point = higher.args[0]
            except Unverified:
                break
            if point.value > last.value + 3 * BUMP:
                bumps.append(point.z)
            if point.value < top.value - CONTENDER:
                break
            probes[i, value, idle], last = (i, point), point
    return maximum.knowing(probes=tuple(probes.values())), bumps
