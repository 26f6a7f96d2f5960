"""Checking the end of an interval against other branches of the profile.

With the quantity held, the other parameters may still have several peaks, and a walk
follows only one. If another is higher at the end, the interval is too short.
"""

from dataclasses import replace

import numpy as np

from likelier.errors import Values
from likelier.maximum.constraints import Constraint, value_at, where_equal
from likelier.maximum.profile import ACCURACY, NEAR_MISS, Profiles
from likelier.search.objective import LOG_UNIT, VISIBLE, Objective
from likelier.search.optimise import Optimum, maximise

GAIN = VISIBLE * ACCURACY  # by which another branch must be higher
SKEW = 1.5  # a profile seldom reaches further than this, times a parabola's distance
NEEDLE = 5  # a peak that is this many times narrower than another is suspect
PAIRS, SPREAD = 4, 2  # of scattered starts, and their distance in standard errors


def other_branch(profiles: Profiles, quantity: Values, end: Optimum) -> Optimum | None:
    """A higher point with the same value of the quantity, if one can be found."""
    return _from_probes(profiles, quantity, end) or _from_afar(profiles, quantity, end)


def known_past(
    profiles: Profiles, quantity: Values, end: float, cut_off: float
) -> Optimum | None:
    """The furthest rival peak or probe that is past an end, yet inside the cut-off."""
    objective, top = profiles.objective, profiles.top

    def is_past(point: Optimum) -> bool:
        is_inside = cut_off + GAIN < point.value < top.value
        return is_inside and value_at(quantity, point.z) > end

    def is_sound(i: int, probe: Optimum) -> bool:
        if i == profiles.knee:
            return True
        peak = _peak_above(profiles, probe)
        return peak is not None and not is_needle(objective, peak, top)

    past = [*filter(is_past, profiles.rivals)]
    past += [each for i, each in profiles.probes if is_past(each) and is_sound(i, each)]
    return max(past, key=lambda each: value_at(quantity, each.z), default=None)


def is_twin(peak: Optimum, top: Optimum) -> bool:
    """Is this a separate peak of the same height, as when a mixture's labels swap?"""
    apart = (abs(peak.z - top.z) > top.errors / 2).any()
    level = abs(peak.value - top.value) < ACCURACY
    return bool(apart and level and peak.status == top.status == "regular")


def is_needle(objective: Objective, peak: Optimum, top: Optimum) -> bool:
    """Is it a spurious maximum, such as one part of a mixture on two close values?

    That is far narrower than the top, and not high enough to make up for it.
    """
    narrowing = (top.errors / peak.errors).max()
    shrinking = np.exp((top.z - peak.z)[objective.bounded].max(initial=0))
    is_low = peak.value - top.value < 2 * np.log(narrowing)
    is_narrow = top.status == "regular" and min(narrowing, shrinking) > NEEDLE
    return bool(is_narrow and is_low)


def _peak_above(profiles: Profiles, point: Optimum) -> Optimum | None:
    """Where a branch leads; None if up a spike, or to a relabelled twin."""
    peak = maximise(profiles.objective, point.z, point.axes, worthwhile=np.inf)
    return None if peak.status == "rising" or is_twin(peak, profiles.top) else peak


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
        if (apart > 1 or i == profiles.knee) and own <= level < furthest:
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
            if _peak_above(profiles, found):
                found = profiles.at(quantity, found.z, found)
                if found.value > end.value + GAIN:  # and not just by rounding error
                    return found
    return None
