"""What a maximum means when it is not a regular peak.

Newton's method follows a parameter towards its bound, or towards infinity, until
nothing more is gained. If that parameter can go further on its own at no cost, and
its profile falls on the way back, it is at a limit: it joins the *active set*, and
the others keep their standard errors. If instead a profile is level, the data cannot
determine the parameter.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from likelier.errors import Array
from likelier.maximum.constraints import Constraint
from likelier.maximum.profile import (
    ACCURACY,
    HigherPoint,
    Profiles,
    Unverified,
    coordinate,
)
from likelier.search.objective import MAX_NOISE, NEGLIGIBLE, VISIBLE, Objective
from likelier.search.optimise import MAX_RESTARTS, Optimum, maximise

DOUBTFUL = 0.02  # a smaller part in a flat direction is only rounding
TRIAL = 0.15  # in reaches: far enough to show a fall, and short of most rounding error
VAGUE = 100  # in reaches: a standard error so long may come of a false curvature
RUINED = 30  # a log or logit past this leaves a formula few digits
FURTHEST = 4  # in reaches: from one limit to well past the other
APPROACH = 12  # points on the way to a limit; any closer and noise would swamp a gain
MATTERS = (0.05, 1.0)  # drops in log-likelihood at which a parameter is back in play


@dataclass(frozen=True)
class Maximum:
    """An optimum, with what became of each coordinate.

    Attributes:
        limit: -1 or 1 for a coordinate at its lower or upper limit, and otherwise 0.
        undetermined: The coordinates that have no single best value.
        optional: The coordinates that need none. A correlation of two effects means
            nothing when their SDs are 0.
    """

    profiles: Profiles
    limit: Array
    undetermined: Array
    optional: Array

    @property
    def top(self) -> Optimum:
        return self.profiles.top

    @property
    def is_usable(self) -> bool:
        return (
            self.top.status != "rising" and not (self.undetermined & ~self.held).any()
        )

    @property
    def held(self) -> Array:
        """The active set: coordinates at a limit, and any left idle by those."""
        idle = self.undetermined & self.optional & self.limit.any()
        return (self.limit != 0) | idle

    @property
    def has_errors(self) -> bool:
        """Is there curvature in every direction but those that are held?"""
        return (~self.top.curved).sum() == self.held.sum()

    def knowing(self, **more: Any) -> Self:
        """The same maximum, with more facts in its `profiles`."""
        return replace(self, profiles=replace(self.profiles, **more))

    def height(self) -> float:
        """The log-likelihood at the limits, which a search can only approach.

        On the way there the gains shrink geometrically, in steps of equal size or of
        equal ratio. Aitken's method sums the rest of them, and is believed where its
        answers agree best.
        """
        home, z = self.profiles.home, self.top.z
        if not self.limit.any():
            return self.top.value
        t = np.linspace(0, 1, APPROACH)[:, None]
        paths = home + t * (z - home), home * np.where(self.limit, z / home, 1) ** t
        values = np.array([*map(self.profiles.objective.f, paths)])
        gains = np.diff(values)
        totals = values[:, 2:] - np.nan_to_num(gains[:, 1:] ** 2 / np.diff(gains))
        runs = sliding_window_view(totals, 3, axis=1).reshape(-1, 3)
        runs = runs[abs(runs - self.top.value).max(axis=1) < MAX_NOISE]
        return float(min(runs, key=np.ptp, default=[self.top.value])[-1])


def stepped(objective: Objective, top: Optimum) -> Array:
    """The coordinates that act only in steps, as a change point does.

    A median's flat top is level too, but only at the top, so we look beside it as well.
    """
    if top.status == "regular":
        return np.zeros(len(top.z), bool)
    reach = objective.reach(top.z)

    def is_level(z: Array) -> Array:
        nudges = np.diag(reach * NEGLIGIBLE)
        values = np.array([objective.either_side(z, i * nudges) for i in range(9)])
        return (values == values[0]).all(axis=0).any(axis=0)

    return is_level(top.z) & is_level(top.z + reach / 2)


def examine(objective: Objective, optimum: Optimum, optional: Array) -> Maximum:
    """Find the limits of an optimum, first moving to any higher point that turns up."""
    is_wide = (optimum.errors > objective.reach(optimum.z)).any()
    if optimum.status != "regular" or is_wide:
        objective = objective.widened(optimum.z, optimum.axes)
    for _ in range(MAX_RESTARTS):
        try:
            return _examined(Profiles(objective, optimum, optimum.z), optional)
        except HigherPoint as higher:
            optimum = maximise(objective, higher.args[0].z)
    optimum = replace(optimum, status="rising")
    return _examined(Profiles(objective, optimum, optimum.z), optional)


def _examined(profiles: Profiles, optional: Array) -> Maximum:
    top, objective = profiles.top, profiles.objective
    errors = top.errors / objective.reach(top.z)
    is_vague = top.status == "regular" and errors.max() > VAGUE
    if is_vague and _has_level_profile(profiles, int(errors.argmax())):
        # Just beside a bent ridge there is a faint curvature, which means nothing.
        top = replace(top, status="flat", curved=objective.lengths(top.z, top.axes) < 1)
        profiles = replace(profiles, top=top)
    limit, unknown = np.zeros(len(top.z)), np.zeros(len(top.z), bool)
    if top.status in ("regular", "rising"):
        return Maximum(profiles, limit, unknown, optional)
    doubts = top.doubts(objective) + (top.status == "corner")
    home = top.z.copy()
    for i in np.flatnonzero(doubts > DOUBTFUL).tolist():
        open_sides = [sign for sign in (-1, 1) if _goes_alone(profiles, i, sign)]
        unknown[i] = len(open_sides) == 2
        for sign in open_sides:
            if (z := _way_home(profiles, i, -sign)) is not None:
                unknown[i] = _is_level_to(profiles, i, z)
                limit[i], home[i] = 0 if unknown[i] else sign, z[i]
                break
    maximum = Maximum(profiles, limit, unknown, optional)
    if limit.any() and maximum.is_usable:
        top = _holding(objective, top, maximum.held)
    maximum = maximum.knowing(top=top, home=np.where(limit, home, top.z))
    return replace(maximum, undetermined=unknown | _on_ridge(maximum, profiles))


def _on_ridge(maximum: Maximum, profiles: Profiles) -> Array:
    """The coordinates that have no curvature because they can move together.

    The `profiles` are those of the top before any coordinate was held.
    """
    top, objective = maximum.top, profiles.objective
    is_open = (maximum.limit == 0) & ~maximum.undetermined
    if maximum.has_errors or top.status == "rising":
        return is_open & False
    if top.status == "corner":
        # A steep ridge to infinity can look like one, so try what has run furthest.
        i = (abs(top.z) / objective.unit * is_open).argmax()
        return is_open & _has_level_profile(profiles, int(i))
    doubts = top.doubts(objective) * is_open
    # Several coordinates in one flat direction are a ridge, level or just bent.
    if (doubts > 10 * DOUBTFUL).sum() > (~top.curved).sum():
        return doubts > DOUBTFUL
    # One may be on its way to a limit, with the others barely making up for it.
    i = int(doubts.argmax())
    step = np.copysign(2 * objective.unit, top.z) * (np.arange(len(top.z)) == i)
    onward, back = top.value - objective.either_side(top.z, step[:, None])[:, 0]
    if onward < MATTERS[0] < back and _is_level_to(profiles, i, top.z + step):
        raise HigherPoint(replace(top, z=top.z + step))
    return (doubts > DOUBTFUL) & _has_level_profile(profiles, i)


def _holding(objective: Objective, top: Optimum, active: Array) -> Optimum:
    """Maximise again with the active set held, to measure the rest on their own."""
    rest = maximise(objective, top.z, objective.axes_at(top.z)[:, ~active])
    return replace(
        rest,
        axes=np.hstack([rest.axes, np.diag(top.errors)[:, active]]),
        curved=np.append(rest.curved, ~active[active]),
        noise=max(rest.noise, top.noise),
        status="flat" if rest.status == "regular" else rest.status,
    )


def _goes_alone(profiles: Profiles, i: int, sign: float) -> bool:
    """Does the likelihood hold up as one coordinate goes on, until rounding begins?"""
    objective, top = profiles.objective, profiles.top
    step = sign * TRIAL * objective.reach(top.z) * (np.arange(len(top.z)) == i)
    for far in (1, 2, 4, 8, 16):
        z = top.z + far * step
        value, noise = objective.at(z), objective.noise_at(z, step[:, None] / 10)
        if far == 1:  # so soon, any more than this is a change point's steps
            noise = min(noise, MAX_NOISE / VISIBLE)
        if value < top.value - ACCURACY / 10 - VISIBLE * max(noise, top.noise):
            overflows = value == -np.inf and objective.overflows(z, top.z)
            return far > 1 and (abs(z[i]) > RUINED or overflows)
        if far == 1 and value > top.value + VISIBLE * ACCURACY + VISIBLE**2 * noise:
            raise HigherPoint(replace(top, z=z))
        if noise > max(NEGLIGIBLE, VISIBLE * top.noise):
            break
    return True


def _way_home(profiles: Profiles, i: int, sign: float) -> Array | None:
    """A point at which this coordinate alone has clearly lowered the likelihood."""
    objective, top = profiles.objective, profiles.top
    step = sign * objective.reach(top.z) * (np.arange(len(top.z)) == i)
    near, far, distance = 0.0, np.inf, TRIAL
    # All the way to its other limit, a coordinate may matter only a little.
    most = top.value - objective.at(top.z + FURTHEST * step)
    enough = np.clip(most / 2, VISIBLE * ACCURACY, MATTERS[0])
    for _ in range(50):
        drop = top.value - objective.at(z := top.z + distance * step)
        if drop < -ACCURACY - VISIBLE**2 * top.noise:
            raise HigherPoint(replace(top, z=z))
        if enough < drop < MATTERS[1]:
            return z
        near, far = (distance, far) if drop < MATTERS[1] else (near, distance)
        if (distance := min(1.5 * distance, (near + far) / 2)) > FURTHEST:
            return None
    return top.z + far * step


def _has_level_profile(profiles: Profiles, i: int) -> bool:
    """Is this coordinate's profile level, on either side?"""
    objective, top = profiles.objective, profiles.top
    across = Constraint(objective, coordinate(i), top.z, top.axes).across
    step = across / objective.lengths(top.z, across) * TRIAL / 2
    return any(_is_level_to(profiles, i, top.z + sign * step) for sign in (1, -1))


def _is_level_to(profiles: Profiles, i: int, z: Array) -> bool:
    """Can the other coordinates make up for this one's being where it is in `z`?"""
    try:
        there = profiles.at(coordinate(i), z, profiles.top)
    except Unverified:
        return True  # so that the fit is refused
    return there.value > profiles.top.value - VISIBLE * (NEGLIGIBLE + there.noise)
