"""Scanning along lines through a peak, for signs that there is a higher one.

A line is cheap, since nothing is maximised along it. The signs are a *bump*, where the
likelihood rises again, and a *kink*, where its slope jumps, as a broken stick's does
whenever its knee passes an observation.
"""

import numpy as np

from likelier.errors import Array
from likelier.maximum.kinks import KINK, NEAR, along, kinked, tangents
from likelier.maximum.limits import Maximum, stepped
from likelier.maximum.probes import BUMP, CONTENDER
from likelier.maximum.profile import ROUGHLY, HigherPoint, Unverified, coordinate
from likelier.search.objective import Objective
from likelier.search.optimise import Optimum

FAR, FAR_POINTS = (3, 100), 9  # in standard errors, and points on each side
STEEP, FEW = 10, 8  # standard errors out, in a model with at most so many parameters
FINE = np.geomspace(1e-4, 1, 130)  # in reaches, on each side
SHALLOW = 25.0  # a likelihood that can fall no further is probably some kind of mixture
BUMPS = 3  # of a scan's bumps are followed up
STEPS = 40  # of a change point's highest steps are followed up


def is_plain(maximum: Maximum) -> bool:
    """Is the likelihood a cubic near its peak, and concave far from it?

    A few points show this for most regressions, and then no scan is needed.
    """
    objective, top = maximum.profiles.objective, maximum.top
    if top.status != "regular":
        return False
    distances = NEAR[-1] * np.array([-1, -0.5, 0.5, 1])
    near = along(objective, top, tangents(objective, top), distances)
    near = np.insert(near, 2, top.value, axis=1)
    if not abs(np.diff(near, 4)).max() < KINK:
        return False
    steps = _far_steps(maximum)[:: FAR_POINTS // 2]
    drops = top.value - _scan(objective, top, steps)[1]
    slopes = np.diff(drops, prepend=0) / np.diff(steps.T, prepend=0)[:, None]
    return not (np.diff(slopes) < 0).any()


def leads(maximum: Maximum) -> list[Array]:
    """Starts that a coarse scan suggests."""
    objective, top = maximum.profiles.objective, maximum.top
    errors, steps = _errors(maximum), _far_steps(maximum)
    points, values = _scan(objective, top, steps * (maximum.limit == 0))
    # Beyond a level stretch lies only rounding error.
    is_far = steps[1:] > np.minimum(errors, objective.reach(top.z))
    is_level = (abs(np.diff(values)) < BUMP) & is_far.T[:, None]
    values[..., 1:][is_level.cumsum(axis=-1) > 0] = np.nan
    found = [*_bumps(points, values)]

    # If an effect can be infinite at little cost, another may be best as a step.
    is_free = ~objective.bounded & (maximum.limit == 0)
    is_shallow = is_level.any(axis=-1) & (
        np.nanmin(values, axis=-1) > top.value - SHALLOW
    )
    if is_shallow[is_free].any() and len(top.z) <= FEW:
        for i, side in np.argwhere(~is_shallow & is_free[:, None]):
            z = top.z + (2 * side - 1) * STEEP * errors * (np.arange(len(errors)) == i)
            try:
                far = maximum.profiles.at(coordinate(i), z, top, ROUGHLY)
            except HigherPoint as higher:
                far = higher.args[0]
            except Unverified:
                continue
            if far.value > top.value - 2 * CONTENDER:
                found.append(far.z)
    return found


def fine_leads(objective: Objective, top: Optimum) -> Array:
    """The bumps of a fine scan, and the highest steps."""
    points, values = _scan(objective, top, np.outer(FINE, objective.reach(top.z)))
    is_stepped = stepped(objective, top)
    highest = np.unique(-values[is_stepped], return_index=True)[1][:STEPS]
    on_steps = points[is_stepped].reshape(-1, len(top.z))[highest]
    return np.vstack([_bumps(points, values), on_steps])


def is_unkinked(maximum: Maximum) -> bool:
    """Has the peak standard errors, and no kink along its profiles?

    A wall near it, inside the reader's bounds, counts as a kink: the bounds allow
    what cannot be, so there may be other peaks.
    """
    objective, top = maximum.profiles.objective, maximum.top
    steps = np.diag(_far_steps(maximum)[0] * objective.bounded * ~maximum.held)
    is_clear = (
        maximum.has_errors and np.isfinite(objective.either_side(top.z, steps)).all()
    )
    return bool(is_clear) and not kinked(objective, top, tangents(objective, top)).any()


def _errors(maximum: Maximum) -> Array:
    top = maximum.top
    errors = np.linalg.norm(top.axes[:, top.curved | (not maximum.has_errors)], axis=1)
    return np.where(maximum.held, 1, errors)


def _far_steps(maximum: Maximum) -> Array:
    """Distances from the peak, with a column for each coordinate."""
    objective, errors = maximum.profiles.objective, _errors(maximum)
    reach = objective.reach(maximum.top.z)
    furthest = np.minimum(FAR[1] * errors, np.where(objective.bounded, reach, np.inf))
    return np.geomspace(np.minimum(FAR[0] * errors, reach / 4), furthest, FAR_POINTS)


def _scan(objective: Objective, top: Optimum, steps: Array) -> tuple[Array, Array]:
    """Points along each coordinate, and their values, by coordinate, side and step."""
    lines = np.eye(len(top.z))[:, None] * [[-1], [1]]
    points = top.z + lines[:, :, None] * steps
    return points, objective.f(points.reshape(-1, len(top.z))).reshape(points.shape[:3])


def _bumps(points: Array, values: Array) -> Array:
    """The best few points of a scan at which the likelihood has risen again."""
    rises = np.diff(values, append=-np.inf)
    is_bump = (rises[..., :-1] > BUMP) & ~(rises[..., 1:] > BUMP)
    is_bump &= values[..., 1:] > np.nanmax(values) - 2 * SHALLOW
    return points[:, :, 1:][is_bump][np.argsort(-values[..., 1:][is_bump])[:BUMPS]]
