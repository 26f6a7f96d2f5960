"""Checking the end of an interval against other branches of the profile.

With the quantity held, the other parameters may still have several peaks, and a walk
follows only one. If another is higher at the end, the interval is too short.
"""

from dataclasses import replace

import numpy as np

from likelier.errors import Values
from likelier.maximum.constraints import Constraint, where_equal
from likelier.maximum.profile import ACCURACY, NEAR_MISS, Profiles
from likelier.search.objective import LOG_UNIT, VISIBLE
from likelier.search.optimise import Optimum, maximise

GAIN = VISIBLE * ACCURACY  # by which another branch must be higher
SKEW = 1.5  # a profile seldom reaches further than this, times a parabola's distance
PAIRS, SPREAD = 4, 2  # of scattered starts, and their distance in standard errors


def other_branch(profiles: Profiles, quantity: Values, end: Optimum) -> Optimum | None:
    """A higher point with the same value of the quantity, if one can be found."""
    return _from_probes(profiles, quantity, end) or _from_afar(profiles, quantity, end)


def is_twin(peak: Optimum, top: Optimum) -> bool:
    """Is this a separate peak of the same height, as when a mixture's labels swap?"""
    apart = (abs(peak.z - top.z) > top.errors / 2).any()
    level = abs(peak.value - top.value) < ACCURACY
    return bool(apart and level and peak.status == top.status == "regular")


def _from_probes(profiles: Profiles, quantity: Values, end: Optimum) -> Optimum | None:
    """Carry the probes to the quantity's value, and set the most promising free."""
    level, floor, leads = quantity(end.z[None])[0], end.value - NEAR_MISS, []
    for i, probe in profiles.probes:
        held = replace(probe, axes=probe.axes[:, :-1])  # the last axis would move i
        across = Constraint(profiles.objective, quantity, held.z, held.axes).across
        apart = abs(held.z[i] - end.z[i])
        # At two limits at once, the likelihood may be far wider than it seems.
        skew = SKEW * (2 if probe.status == "flat" and apart > LOG_UNIT else 1)
        far = held.z + across * skew * np.sqrt(2 * (held.value - end.value))
        own, furthest = quantity(np.array([held.z, far]))
        if (apart > 1 or not profiles.is_smooth) and own <= level < furthest:
            z = where_equal(quantity, level, held.z, far)
            if (found := profiles.at(quantity, z, held, floor)).value > floor:
                # If none is higher yet, the furthest is likeliest to be a new branch.
                promise = max(found.value, end.value + GAIN), apart
                leads.append((promise, found.z, probe))
    if not leads:
        return None
    _, z, probe = max(leads, key=lambda lead: lead[0])
    found = profiles.at(quantity, z, probe)
    return found if found.value > end.value + GAIN else None


def _from_afar(profiles: Profiles, quantity: Values, end: Optimum) -> Optimum | None:
    """Start again from home and other peaks; among kinks, from scattered points too."""
    objective, home = profiles.objective, profiles.home
    is_rough = not profiles.is_smooth or end.status == "corner"
    has_new_limit = end.curved.sum() < profiles.top.curved.sum()
    if not (is_rough or has_new_limit or profiles.rivals) or len(home) == 1:
        return None
    held = Constraint(objective, quantity, end.z, end.axes)
    axes = held.objective.axes_at(end.z, held.axes)
    at_limit = end.is_flat_in(objective) & objective.bounded
    starts = [home, np.where(at_limit, -home, home)] if at_limit.any() else [home]
    starts += [each.z for each in profiles.rivals]
    if is_rough:
        noise = np.random.default_rng(0).normal(size=(PAIRS, axes.shape[1]))
        scatter = SPREAD * np.vstack([noise, -noise]) @ axes.T
        starts += list(end.z + scatter)
    floor = end.value - NEAR_MISS
    for z in held.onto(np.array(starts)):
        found = maximise(held.objective, z, axes, tolerance=ACCURACY, worthwhile=floor)
        if found.status != "rising" and found.value > end.value + GAIN:
            found = held.released(found)
            # A branch counts unless it leads up a spike, or to a relabelled twin.
            peak = maximise(objective, found.z, found.axes, worthwhile=np.inf)
            if peak.status != "rising" and not is_twin(peak, profiles.top):
                found = profiles.at(quantity, found.z, found)
                if found.value > end.value + GAIN:  # and not just by rounding error
                    return found
    return None
