"""The ends of a profile interval: where the profile has dropped to a cut-off.

We step outwards from the estimate, maximising afresh at each step, and close in on
the cut-off by the secant method, which extends the line through the last two points.
The square root of twice the drop is nearly a straight line (Bates and Watts 1988,
chapter 6), so two or three steps are usually enough. An end is verified by maximising
with the quantity held there, or a negligible step away.
"""

from dataclasses import dataclass, replace
from math import hypot

import numpy as np

from likelier.errors import Array, Values
from likelier.maximum import open_ends
from likelier.maximum.branches import known_past, other_branch
from likelier.maximum.constraints import drivers, gradient, value_at, where_equal
from likelier.maximum.profile import ACCURACY, Profiles, Unverified, coordinate
from likelier.search.objective import (
    LOG_UNIT,
    MAX_NOISE,
    NEGLIGIBLE,
    SMALL_MOVE,
    VISIBLE,
)
from likelier.search.optimise import MAX_RESTARTS, Optimum

SHORT = 0.3  # in reaches: a step that cannot land among rounding errors
ADJUSTED = (0.8, 1.25)  # how far one evaluation may shorten or lengthen a first step
GROWTH = (2, 1.5)  # of one step over the last, at most; and as a profile levels off
STEADY = 0.7  # of what a straight line would gain: with less, a path has bent away
FAIR = 1.75  # a first step that is out by a smaller factor is worth maximising at
SMALL_JUMP = 0.05  # a numerical solver's error can make a profile jump by this much
MAX_POINTS = 80  # a wall needs about 25, to halve the gap down to nothing
# In standard errors, the most that an end may be out. A first guess that is so near
# shows a parabola. Later ones must be nearer, since a long tail magnifies the error.
SOLVED = (4e-4, 2e-5)
SMALLEST = 1e-150  # a smaller slope has no square in floating point
UNCHECKED = 0.01  # in reaches: the longest last step that is not maximised at


@dataclass(frozen=True)
class End:
    """A value of the quantity, and the furthest point that was found on its profile.

    At an open end the profile never fell to the cut-off.
    """

    value: float
    point: Optimum
    is_open: bool = False


class Walk:
    """The search for the largest value of a quantity within `drop` of the maximum.

    A *point* is the profile at one value of the quantity, and a *path* is the points
    so far. For an ordinary end, read `_outwards`, `_up_slope` and `_close_in`.

    Attributes:
        faded: The walk stops where the quantity's slope is a smaller share of it.
    """

    def __init__(
        self, profiles: Profiles, quantity: Values, drop: float, faded: float = 0
    ):
        self.profiles, self.quantity, self.drop = profiles, quantity, drop
        self.objective, self.top, self.faded = profiles.objective, profiles.top, faded
        self.cut_off = self.top.value - drop

    def upper_end(self, origin: Optimum | None = None) -> End:
        """Walk out from the top, and again from any point that is past the end."""
        origin = origin or self.top
        origin = self._homeward(origin, value_at(self.quantity, origin.z)) or origin
        for _ in range(MAX_RESTARTS):
            end = self._outwards(origin)
            if np.isnan(end.value):
                break
            if (further := self._past(end)) is None:
                return end
            origin = further
        raise Unverified

    def _past(self, end: End) -> Optimum | None:
        """A point that shows the end to be too short."""
        if known := known_past(self.profiles, self.quantity, end.value, self.cut_off):
            return known
        if end.is_open:
            return self._homeward(end.point, end.value)
        to_beat = replace(end.point, value=max(end.point.value, self.cut_off))
        return other_branch(self.profiles, self.quantity, to_beat)

    def _outwards(self, origin: Optimum) -> End:
        """Follow one branch until it passes the cut-off, or proves to be open."""
        path, failed = [origin], -np.inf
        while len(path) < MAX_POINTS:
            last, reached = path[-1], value_at(self.quantity, path[-1].z)
            z = self._along_path(path) if len(path) > 1 else self._up_slope(last)
            z, limit = open_ends.limit(
                self.profiles, self.quantity, path, z, self.cut_off
            )
            # An end cannot be open until the walk is past any value that was outside.
            if limit is not None and reached > failed:
                return End(limit, last, is_open=True)
            if self.faded and self._has_faded(z, last.axes):
                return End(reached, last, is_open=True)
            z = self._short_of_noise(last.z, z, SHORT / 2 if len(path) > 1 else 1)
            point = self.profiles.at(self.quantity, z, last, self.cut_off)
            value = self._solution(last, point)
            if value is None and point.value < self.cut_off:
                failed = value_at(self.quantity, point.z)
                value, point = self._close_in(last, point)
            if value is not None:
                return End(value, point)
            path.append(point)
        raise Unverified

    def _up_slope(self, last: Optimum) -> Array:
        """A first guess at the end: Wald's, adjusted by evaluating the likelihood."""
        left = -self._excess(last.value)
        slopes = gradient(self.quantity, last.z, last.axes)
        step = left * last.axes @ np.nan_to_num(slopes / hypot(*slopes))
        step = self.objective.within(last.z, step, 1)
        for halvings in range(MAX_POINTS):
            # The share of the way to the cut-off that this step really goes.
            share = 1 + self._excess(self.objective.at(last.z + step)) / left
            is_short = self.objective.lengths(last.z, step) < SHORT
            # Only a wall outlasts five halvings, and the profile may go round it.
            if abs(np.log(share)) < np.log(FAIR) or (
                is_short and (share < 1 or halvings > 5)
            ):
                break
            step /= 2
        return last.z + step * np.clip(1 / max(share, NEGLIGIBLE), *ADJUSTED)

    def _along_path(self, path: list[Optimum]) -> Array:
        """A secant step, unless a fresh one up the slope would gain more."""
        before, last = path[-2:]
        first, second = self._excess(before.value), self._excess(last.value)
        steps = GROWTH[1 if open_ends.is_slowing(path) else 0]
        steps = min(second / (first - second), steps) if second > first else steps
        z = self._onward(before, last, steps)
        gained, gain = np.diff(self.quantity(np.array([before.z, last.z, z])))
        if gain > STEADY * steps * gained:
            return z
        fresh = self._up_slope(last)
        is_better = value_at(self.quantity, z) > value_at(self.quantity, fresh)
        return z if is_better and gain > ACCURACY * gained else fresh

    def _onward(self, before: Optimum, latest: Optimum, steps: float) -> Array:
        """Along the line through two points. What is near a limit goes no further."""
        z, errors = latest.z, np.linalg.norm(latest.axes[:, :-1], axis=1)
        has_limit = self.objective.bounded | (self.profiles.home != self.top.z)
        small = SMALL_MOVE * self.objective.reach(z)
        is_loose = errors > np.where(has_limit, small, abs(z))
        is_loose &= (abs(z) > LOG_UNIT) & (steps > 0)
        step = steps * (z - before.z)
        if is_loose.any():
            moves = np.array([0 * step, step * ~is_loose, step])
            here, part, whole = self.quantity(z + moves)
            step *= ~is_loose | (part - here < (whole - here) / 2)  # unless it must
        return z + step

    def _close_in(
        self, inside: Optimum, outside: Optimum
    ) -> tuple[float | None, Optimum]:
        """The end between two points; or None, and a point that is inside after all.

        This is Dekker's method: secant steps, with bisection whenever they stray.
        """
        before, latest = inside, outside
        for count in range(MAX_POINTS):
            first, second = self._excess(before.value), self._excess(latest.value)
            z = self._onward(before, latest, np.divide(second, first - second))
            low, guess, high = self.quantity(np.array([inside.z, z, outside.z]))
            slopes = gradient(self.quantity, inside.z, inside.axes)
            if high - low < NEGLIGIBLE / 10 * hypot(*slopes):
                break
            if not low < guess < high or first == np.inf or (count > 4 and count % 2):
                z = where_equal(self.quantity, (low + high) / 2, inside.z, outside.z)
            before = latest
            latest = self.profiles.at(self.quantity, z, inside, self.cut_off)
            if (value := self._solution(before, latest)) is not None:
                return value, latest
            if latest.value > self.cut_off:
                inside = latest
            else:
                outside = latest
        # The profile seems to jump. Perhaps the outer search only began too far away.
        z = inside.z + inside.axes @ slopes * 2 * (high - low) / (slopes @ slopes)
        again = self.profiles.at(self.quantity, z, inside)
        if again.value > self.cut_off:
            return None, again
        # It really does at a wall, or where some other parameter has run off and made
        # a curve infinitely steep.
        way, reach = inside.z - self.top.z, self.objective.reach(self.top.z)
        has_run_off = self.objective.bounded & (abs(way) > reach)
        is_own = drivers(self.quantity, inside.z, -way)
        is_steep = has_run_off.any() and not has_run_off[is_own].any()
        if is_steep or not SMALL_JUMP < inside.value - again.value < np.inf:
            return float(low), inside
        raise Unverified

    def _solution(self, before: Optimum, latest: Optimum) -> float | None:
        """The end, if one more secant step is too small to need a check of its own."""
        if latest.noise > MAX_NOISE:
            raise Unverified
        first, second = self._excess(before.value), self._excess(latest.value)
        rate = abs(np.divide(second, first))
        step = (latest.z - before.z) * (second / (first - second) if rate < 0.5 else 0)
        # A step shrinks the miss by about the previous miss, or at the rate so far.
        error = abs(second) * min(max(abs(first), rate), 1)
        allowed = SOLVED[0 if before is self.top else 1]
        is_small = self.objective.lengths(latest.z, step) < UNCHECKED
        if is_small and error < allowed + VISIBLE * latest.noise:
            return value_at(self.quantity, latest.z + step)
        return None

    def _excess(self, value: float) -> float:
        """How far past the cut-off a log-likelihood is, in standard errors."""
        fall = max(self.top.value - value, 0)
        return (2 * fall) ** 0.5 - (2 * self.drop) ** 0.5

    def _has_faded(self, z: Array, axes: Array) -> bool:
        least = self.faded * abs(value_at(self.quantity, z)) + SMALLEST
        return not hypot(*gradient(self.quantity, z, axes)) > least

    def _short_of_noise(self, z: Array, ahead: Array, safe: float) -> Array:
        """Halve a step to `safe` reaches, unless the formula has its digits there."""
        step, tolerable = ahead - z, VISIBLE * max(ACCURACY, self.top.noise)
        while (
            self.objective.lengths(z, step) > safe
            and self.objective.noise_along(z + step, step) > tolerable
        ):
            step /= 2
        return z + step

    def _homeward(self, point: Optimum, level: float) -> Optimum | None:
        """A point past this level, found by bringing a coordinate back from a limit."""
        apart = abs(point.z - self.profiles.home) / self.objective.reach(point.z)
        z = self.profiles.homeward(point.z, apart > SHORT)
        z = z[self.quantity(z) > level + open_ends.STILL * abs(level) + SMALLEST]
        if not len(z) or (values := self.objective.f(z)).max() < self.cut_off:
            return None
        # Take the one that gains most for what it costs.
        gains = (self.quantity(z) - level) * (values > self.cut_off)
        z = z[np.argmax(gains / (abs(point.value - values) + self.drop / 100))]
        found = self.profiles.at(coordinate(abs(z - point.z).argmax()), z, point)
        if value_at(self.quantity, found.z) > level:
            return found
        return self.profiles.at(self.quantity, z, point)  # the others must stay put
