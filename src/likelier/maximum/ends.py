"""The ends of a profile interval: where the profile has dropped to a cut-off.

We step outwards from the estimate, maximising afresh at each step, and close in on
the cut-off by the secant method. The root of twice the drop is nearly a straight
line (Bates and Watts 1988, chapter 6), so two or three steps are usually enough.
An end is returned only when a maximisation with the quantity held there confirms it.
"""

from dataclasses import dataclass, replace
from math import hypot

import numpy as np

from likelier.errors import Array
from likelier.maximum.branches import other_branch
from likelier.maximum.profile import ACCURACY, Profiles, Unverified
from likelier.maximum.slices import Values, gradient, highest_between, where_equal
from likelier.search.derivatives import LOG_UNIT, VISIBLE
from likelier.search.optimise import MAX_NOISE, NEGLIGIBLE, Optimum

LEVEL = 0.005  # a profile is level if a step uses this share of the drop that is left
SHORT = 0.3  # in reaches: a step that cannot land among rounding errors
SMALL_JUMP = 0.05  # a numerical solver's error can make a profile jump by this much
MAX_POINTS = 80  # a wall needs about 25, to halve the gap down to nothing
MAX_BRANCHES = 8  # of one profile, each reaching further than the last
STILL = 1e-9  # a quantity that gains a smaller share of itself may be at its highest
HUGE = 1e8  # times its range so far: a quantity that gets here is at a pole
OVERFLOW = 10  # a log or logit that is smaller than this cannot be the cause of a nan


@dataclass(frozen=True)
class End:
    """A value of the quantity, and the furthest point that was found on its profile.

    At an open end the profile never fell to the cut-off.
    """

    value: float
    point: Optimum
    is_open: bool = False


def interval(profiles: Profiles, quantity: Values, drop: float) -> tuple[float, float]:
    """Both ends for a derived quantity. The lower is the upper end of its negative."""
    sides = [lambda z: -quantity(z), quantity]
    ends = [Walk(profiles, side, drop).upper_end() for side in sides]
    for i, other in (0, 1), (1, 0):
        if ends[i].is_open and not ends[other].is_open:
            # A ratio can pass through infinity and come back from the other side,
            # which is Fieller's problem. So go straight on, and look.
            beyond = _straight_on(profiles, sides[i], ends[i].point, drop)
            if sides[other](beyond.z[None])[0] > ends[other].value:
                ends[other] = Walk(profiles, sides[other], drop).upper_end(beyond)
    return 0 - ends[0].value, ends[1].value  # a plain minus could give -0.0


def _straight_on(
    profiles: Profiles, quantity: Values, point: Optimum, drop: float
) -> Optimum:
    """The furthest point inside the cut-off, in the way that the quantity rises."""
    units = profiles.objective.reach(profiles.top.z) * ACCURACY
    slopes = gradient(quantity, point.z, np.diag(units)) / units
    if not slopes.any():
        return point
    way = slopes / abs(slopes).max()
    return Walk(profiles, lambda z: z @ way, 0.999 * drop).upper_end().point


class Walk:
    """The search for the largest value of a quantity within `drop` of the maximum.

    A *point* is the profile at one value of the quantity. For an ordinary end, read
    `_outwards`, `_next` and `_close_in`.
    """

    def __init__(self, profiles: Profiles, quantity: Values, drop: float):
        self.profiles, self.quantity, self.drop = profiles, quantity, drop
        self.objective, self.top = profiles.objective, profiles.top
        self.cut_off = self.top.value - drop
        self.bend = 12.0  # of the root of the drop; assume the worst until it is seen

    def upper_end(self, origin: Optimum | None = None) -> End:
        origin = origin or self._furthest_known()
        for _ in range(MAX_BRANCHES):
            end = self._outwards(origin)
            if np.isnan(end.value):
                break
            if end.is_open:
                better = self._back_from_limit(end)
            else:
                to_beat = replace(end.point, value=max(end.point.value, self.cut_off))
                better = other_branch(self.profiles, self.quantity, to_beat)
            if better is None:
                return end
            origin = better
        raise Unverified

    def _furthest_known(self) -> Optimum:
        known = [self.top, *self.profiles.rivals]
        if self._quantity_at(self.profiles.home) != self._quantity_at(self.top.z):
            known += self.profiles.ways_home
        inside = [point for point in known if point.value > self.cut_off]
        return max(inside, key=lambda point: self._quantity_at(point.z))

    def _outwards(self, origin: Optimum) -> End:
        """Follow one branch until it passes the cut-off, or levels off."""
        path = [origin]
        first = self.quantity(np.array([origin.z, self.profiles.home])).min()
        while len(path) < MAX_POINTS:
            last, reached = path[-1], self._quantity_at(path[-1].z)
            z = self._next(path, reached)
            if not reached + STILL * abs(reached) < self._quantity_at(z) < np.inf:
                z, highest = self._at_turn(last, z, reached - first)
                if highest is not None:
                    return End(highest, last, is_open=True)
            if self._has_levelled_off(path, z):
                return End(self._limit(last.z, z - last.z), last, is_open=True)
            z = self._short_of_noise(last.z, z) if self.bend > 1 else z
            point = self.profiles.at(self.quantity, z, last, self.cut_off)
            if point.value < self.cut_off or self._is_solved(last, point):
                value, point = self._close_in(last, point)
                if value is not None:
                    return End(value, point)
            path.append(point)
        raise Unverified

    def _next(self, path: list[Optimum], reached: float) -> Array:
        """A guess at the end: along the path, or else up the quantity's slope."""
        last, now = path[-1], self._excess(path[-1])
        if len(path) > 1:
            before = self._excess(path[-2])
            steps = 1.5 if len(path) > 2 and self._is_slowing(path) else 2
            steps = min(now / (before - now), steps) if now > before else steps
            # The path can stall because a loose coordinate is held. Use the slope then.
            least = reached + ACCURACY * (reached - self._quantity_at(path[-2].z))
            if self._quantity_at(z := self._onward(path[-2], last, steps)) > least:
                return z
        slopes = gradient(self.quantity, last.z, last.axes)
        step = last.axes @ np.nan_to_num(slopes / hypot(*slopes)) * -now
        on_logs = float(self.objective.lengths(last.z, step, logs_only=True))
        others = self.profiles.ways_home + self.profiles.rivals
        is_plain = self.profiles.is_smooth and not others
        if is_plain and last.status == "regular" and on_logs < SHORT:
            # One evaluation shows the skew, and usually saves a second maximisation.
            fall = max(last.value - self.objective.at(last.z + step), NEGLIGIBLE)
            skew = np.sqrt((last.value - self.cut_off) / fall)
            if skew > 0.5:
                self.bend = min(max(4 * abs(skew - 1), 0.05), 3)
                return last.z + step * min(max(skew, 0.8), 1.25)
        # Halve a long step until the likelihood falls about as a parabola would.
        step /= max(1, on_logs)
        for halvings in range(MAX_POINTS):
            fall = last.value - self.objective.at(last.z + step)
            is_short = self.objective.lengths(last.z, step) < SHORT
            is_gentle = fall < 3 * self.drop or (is_short and halvings > 5)
            if is_gentle and (is_short or fall > -now / 2):
                break
            step /= 2
        return last.z + step

    def _onward(self, before: Optimum, latest: Optimum, steps: float) -> Array:
        """Along the line through two points. What is near a limit goes no further."""
        z, errors = latest.z, np.linalg.norm(latest.axes[:, :-1], axis=1)
        has_limit = self.objective.bounded | (self.profiles.home != self.top.z)
        is_loose = errors > np.where(has_limit, self.objective.reach(z) / 10, abs(z))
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
        """The end between two points; or None, and a point that is inside after all."""
        before, latest = inside, outside
        for count in range(MAX_POINTS):
            first, second = self._excess(before), self._excess(latest)
            steps = np.divide(second, first - second)
            if self._is_solved(before, latest):
                steps = steps if abs(second) < abs(first) else 0
                return self._quantity_at(
                    latest.z + steps * (latest.z - before.z)
                ), latest
            z = self._onward(before, latest, steps)
            low, guess, high = self.quantity(np.array([inside.z, z, outside.z]))
            slopes = gradient(self.quantity, inside.z, inside.axes)
            if high - low < NEGLIGIBLE / 10 * hypot(*slopes):
                break
            if not low < guess < high or first == np.inf or (count > 4 and count % 2):
                z = where_equal(self.quantity, (low + high) / 2, inside.z, outside.z)
            before = latest
            latest = self.profiles.at(self.quantity, z, inside, self.cut_off)
            if latest.value > self.cut_off:
                inside = latest
            else:
                outside = latest
        # The profile seems to jump. Perhaps the outer search only began too far away.
        z = inside.z + inside.axes @ slopes * 2 * (high - low) / (slopes @ slopes)
        again = self.profiles.at(self.quantity, z, inside)
        if again.value > self.cut_off:
            return None, again
        if again.value == -np.inf or inside.value - again.value < SMALL_JUMP:
            return float(low), inside
        raise Unverified

    def _is_solved(self, before: Optimum, latest: Optimum) -> bool:
        if latest.noise > MAX_NOISE:
            raise Unverified
        # The error after one more secant step is about the product of the last two.
        first, second = abs(self._excess(before)), abs(self._excess(latest))
        allowed = ACCURACY * self.drop**0.5 / max(self.bend * min(first, 1), 0.05)
        return second < allowed + VISIBLE * latest.noise

    def _excess(self, point: Optimum) -> float:
        """How far past the cut-off a point is, in standard errors."""
        fall = max(self.top.value - point.value, 0)
        return (2 * fall) ** 0.5 - (2 * self.drop) ** 0.5

    def _quantity_at(self, z: Array) -> float:
        return float(self.quantity(z[None])[0])

    # The rest is for open ends.

    def _back_from_limit(self, end: End) -> Optimum | None:
        """A point beyond an open end, found by bringing one coordinate home."""
        z = self.profiles.homeward(end.point.z)
        z = z[self.quantity(z) > end.value + STILL * abs(end.value)]
        if not len(z) or (values := self.objective.f(z)).max() < self.cut_off:
            return None
        return self.profiles.at(self.quantity, z[values > self.cut_off][-1], end.point)

    def _has_levelled_off(self, path: list[Optimum], ahead: Array) -> bool:
        """Has the profile converged, for a long way or until rounding takes over?"""
        origin, last = path[0], path[-1]
        if len(path) == 1:
            # Perhaps the quantity can rise only by following an estimate to its limit.
            outwards = (ahead - last.z) @ (last.z - self.profiles.home)
            if last is not self.top or outwards <= 0:
                return False
            slopes = abs(gradient(self.quantity, last.z, last.axes))
            return bool(slopes[last.curved].sum() < slopes.sum() / 100)
        if abs(path[-2].value - last.value) > LEVEL * (last.value - self.cut_off):
            return False
        way = last.z - origin.z
        noise = self.objective.noise_at(last.z, way[:, None] / 100)
        if noise > VISIBLE * max(self.top.noise, NEGLIGIBLE / 1000):
            return True
        if len(path) < 3 or not self._is_slowing(path):
            return False
        distance = float(self.objective.lengths(origin.z, way))
        may_overflow = distance > 0.2 and float(abs(ahead).max()) > OVERFLOW
        is_rounded = not gradient(self.quantity, ahead, last.axes).any()
        is_blocked = is_rounded or self.objective.at(ahead) == -np.inf
        return distance > 2 or (may_overflow and is_blocked)

    def _short_of_noise(self, z: Array, ahead: Array) -> Array:
        """Halve a long step until it ends where the formula still has its digits."""
        step, tolerable = ahead - z, VISIBLE * max(ACCURACY, self.top.noise)
        while (
            self.objective.lengths(z, step) > SHORT / 2
            and self.objective.noise_at(z + step, step[:, None] / 100) > tolerable
        ):
            step /= 2
        return z + step

    def _is_slowing(self, path: list[Optimum]) -> bool:
        earlier, later = abs(np.diff([point.value for point in path[-3:]]))
        return later < earlier + VISIBLE * self.top.noise + ACCURACY

    def _limit(self, z: Array, step: Array) -> float:
        """What the quantity tends to, far along a line."""
        levels = self.quantity(z + np.outer([0, 1, 3], step))
        first, second = np.diff(levels)
        if not -np.inf < second < first:
            return np.inf
        return 0.0 if abs(levels[-1]) < abs(levels[0]) / 10 else float(levels.max())

    def _at_turn(
        self, last: Optimum, z: Array, gained: float
    ) -> tuple[Array, float | None]:
        """A step lowered the quantity. Give a shorter one, or its highest value."""
        z, top = highest_between(self.quantity, last.z, z), self.top
        level = self._quantity_at(z)
        span = max(gained, hypot(*gradient(self.quantity, top.z, top.axes)))
        is_pole = level > self._quantity_at(last.z) + HUGE * span
        if not self.objective.at(z) > self.cut_off:
            return (last.z + z) / 2 if is_pole else z, None
        if is_pole:
            return z, np.inf
        if hypot(*gradient(self.quantity, z, last.axes)) > ACCURACY * span:
            return z, None
        steps = 2 * top.axes / np.maximum(self.objective.lengths(z, top.axes), 1)
        around = self.quantity(np.vstack([z + steps.T, z - steps.T]))
        if (around > level + ACCURACY * span).any():
            raise Unverified  # it has no slope, but is not at its highest: a step
        return z, level
