"""Checking that the end of a profile is its last, and not just one branch's.

With the quantity held at a value, the other parameters may have several peaks.
Following one of them outwards can miss another that reaches further.
"""

import numpy as np

from likelier.errors import Array
from likelier.maximum.summit import Summit
from likelier.terrain.ascent import ascend
from likelier.terrain.dragging import Dragged, Quantity, Spring, drag
from likelier.terrain.lookout import bumps, is_needle, neighbours


class HigherPeak(Exception):
    """A profile has led to a peak above the summit; the argument is its place."""


def other_branch(
    summit: Summit, quantity: Quantity, home: Dragged, end: Dragged, floor: float
) -> Dragged | None:
    """A point above the floor and past the end, if one can be found."""
    # Past a kink, or among several peaks in a row, the profile may rise again.
    rugged = summit.kinked or (len(end.z) == 1 and bool(summit.rivals(floor)))
    if len(end.z) == 1 and not rugged:
        return None
    starts = _starts(summit, home, end, floor, rugged)
    span = abs(end.value - home.value) or 1e-4 * abs(end.value) or 1e-4
    for slack in span / 100, span / 200, span / 400:
        spring = Spring(quantity, end.value + slack / 5, slack, 0 if rugged else np.inf)
        found = drag(summit.surface, spring, starts, quickly=True, tolerance=1e-5)
        if found.height < floor + 1e-3 + 20 * found.noise or is_spike(summit, found):
            return None
        if found.value > end.value + span / 2000:
            top = ascend(summit.surface, found.z[None])
            return None if summit.is_twin(top) else found
        starts = found.z[None]
    return None


def _starts(
    summit: Summit, home: Dragged, end: Dragged, floor: float, rugged: bool
) -> Array:
    surface = summit.surface
    peak = home.as_peak() if summit.limit.any() else summit.peak
    starts = [home.z, *(rival.z for rival in summit.rivals(floor)[:6])]
    starts.append(neighbours(surface, peak, 48 if rugged else 6))
    if rugged:
        starts += [bumps(surface, at, finely=True) for at in (peak, end.as_peak())]
    return np.vstack(starts)


def is_spike(summit: Summit, point: Dragged) -> bool:
    """Only a spike can be above the summit, unless the fit itself is wrong."""
    top = summit.peak
    if not point.height > top.height + 1e-3 + 20 * (top.noise + point.noise):
        return False
    peak = ascend(summit.surface, point.z[None], leaps=0)
    is_news = peak.kind == "regular" or (
        peak.kind == "level" and summit.higher_ground is None
    )
    if is_news and not is_needle(summit.surface, peak, top):
        raise HigherPeak(peak.z)
    return True
