"""The sure way to the end of a profile interval: outwards, a step at a time."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from likelier.errors import Array, InferenceError
from likelier.maximum.summit import Summit
from likelier.profiling.branches import is_spike, other_branch
from likelier.terrain.ascent import scramble
from likelier.terrain.dragging import Dragged, Quantity, Spring, drag
from likelier.terrain.slices import widths


class Walk:
    """Follows a quantity's profile upwards in value. `last` is how far it has got."""

    def __init__(self, summit: Summit, quantity: Quantity, start: Array | None = None):
        self.surface, self.summit, self.quantity = summit.surface, summit, quantity
        self.home = self._point(summit.home)
        self.last = self.home if start is None else self._point(start)

    def to(self, goal: float, slack: float, quickly: bool = False) -> Dragged:
        z, home = self.last.z, self.summit.home
        # A coordinate that has slid to its limit feels no slope to bring it back.
        slid = self.surface.bounded | (self.summit.limit != 0)
        slid &= abs(z - home) > 4
        starts = np.array([z, np.where(slid, home, z)] if slid.any() else [z])
        axes = None if slid.any() else self.last.axes
        spring = Spring(self.quantity, goal, slack)
        return drag(self.surface, spring, starts, axes, quickly)

    def end(self, floor: float, longest_step: float, guess: Array | None) -> Dragged:
        """Where the profile falls to `floor`; its value is `inf` if it never does.

        `guess` is an end on one branch of the profile, if any is known.
        """
        end = None if guess is None else self._point(guess)
        for _ in range(20):
            if end is None:
                step = min(self._set_out(floor), longest_step / 4)
                end = self._follow(floor, step, longest_step)
                if end.value == np.inf or self._moves_with_a_fence(end, floor, step):
                    return replace(end, value=np.inf)
            further = other_branch(self.summit, self.quantity, self.home, end, floor)
            if further is None:
                return end
            self.last, end = further, None
        raise _lost()

    def _follow(self, floor: float, step: float, longest_step: float) -> Dragged:
        """Double the step while all goes well, and shorten it when not."""
        first_step, stuck, spikes = step, 0, 0
        trail = [self.last.height]  # after each step that went well
        for _ in range(200):
            step, last = min(step, longest_step), self.last
            reached = self.to(last.value + step, step / 10, quickly=True)
            if is_spike(self.summit, reached):
                reached, spikes = last, spikes + 1
            if reached.height < floor and not reached.is_rough:
                reached = self._cross(floor, step, reached)
                if abs(reached.height - floor) < 1e-4 + 10 * reached.noise:
                    return reached
            if reached.height > floor and reached.value > self.last.value:
                self.last = reached
            if reached.is_rough and self.last.value < last.value + step / 2:
                self.last = self._squeeze(floor, last.value + step)
                if self.last.value < last.value + 0.99 * step:
                    return self.last

            moved = (self.last.value - last.value) / step
            stuck = stuck + 1 if moved < 1e-4 else 0
            if stuck >= 3 and spikes < 3:
                return self.last  # the quantity can go no further
            trail = [*trail, self.last.height] if moved > 0.5 else [self.last.height]
            level = step > 3 * first_step and self._has_levelled_off(trail, floor)
            if level or spikes >= 3 or step > 1e30 * first_step:
                return replace(self.last, value=np.inf)
            step = 2 * step if moved > 0.5 else step / 16
        raise _lost()

    def _has_levelled_off(self, trail: list[float], floor: float) -> bool:
        """Twice running, has a step cost next to nothing, and less than the last?"""
        if len(trail) < 6:
            return False
        changes = abs(np.diff(trail[-4:]))
        # At the very top, a step costs nothing only because it is still too short.
        has_fallen = self.summit.peak.height - trail[-1] > 0.01 or len(trail) > 50
        fading = (changes[1:] < 0.9 * changes[:-1]) | (
            (changes[1:] < 1e-5) & has_fallen
        )
        return bool((fading & (changes[1:] < 2e-3 * (trail[-1] - floor))).all())

    def _cross(self, floor: float, step: float, outside: Dragged) -> Dragged:
        """Find the floor between the last point and one a step further out."""
        top, inside = self.summit.peak.height, self.last.value
        tried = {inside: self.last, inside + step: outside}

        def excess(goal: float) -> float:
            if goal not in tried:
                tried[goal] = self.to(goal, step / 10, quickly=True)
            point = tried[goal]
            if floor < point.height < top and point.value > self.last.value:
                self.last = point
            miss = np.sqrt(max(top - point.height, 0)) - np.sqrt(top - floor)
            return 0 if abs(miss) < 1e-7 + point.noise else min(miss, 100)

        brentq(excess, inside, inside + step, xtol=1e-7 * step, disp=False)
        return min(tried.values(), key=lambda point: abs(point.height - floor))

    def _squeeze(self, floor: float, most: float) -> Dragged:
        """Raise the quantity, up to `most`, without slopes and above the floor."""
        last = self.last

        def progress(z: Array) -> Array:
            value = np.minimum(self.quantity(self.surface.held_back(z)), most)
            allowed = (self.surface.function(z) > floor) & np.isfinite(value)
            share = (value - last.value) / (most - last.value)
            return np.where(allowed, share, -np.inf)

        axes = np.diag(widths(self.surface, last.as_peak()))
        z = scramble(replace(self.surface, function=progress), last.z, axes, 1e-7)
        return last if self.surface.fence_off(z) else self._point(z)

    def _moves_with_a_fence(self, end: Dragged, floor: float, step: float) -> bool:
        """If so, the end is only where rounding error begins."""
        if not (nearer := self.surface.drawn_in(end.z)):
            return False
        slack = 0.003 * max(abs(end.value - self.home.value), step)
        again = drag(nearer, Spring(self.quantity, end.value, slack), end.z[None])
        return again.value < end.value - slack or again.height < floor - 0.05

    def _set_out(self, floor: float) -> float:
        """Start from the farthest known point above the floor; give a first step."""
        peak = self.summit.peak
        for _ in range(60):
            if self.last.height > floor and np.isfinite(self.last.value):
                break
            self.last = self._point((self.last.z + peak.z) / 2)
        known = [self._point(rival.z) for rival in self.summit.rivals(floor)]
        inside = [point for point in known if point.height > floor]
        self.last = max([self.last, *inside], key=lambda point: point.value)
        if peak.kind == "regular" and not self.summit.limit.any():
            errors = peak.axes.T
        else:
            errors = np.diag(widths(self.surface, self.last.as_peak()))
        moves, ends = np.vstack([errors, -errors]) / 4, (self.home, self.last)
        change = np.abs([self.quantity(at.z + moves) - at.value for at in ends])
        step = 6 * np.max(change, where=np.isfinite(change), initial=0) or 1.0
        return max(step, (self.last.value - self.home.value) / 10)

    def _point(self, z: Array) -> Dragged:
        z = self.surface.held_back(z)
        height = float(self.surface(z))
        return Dragged(z, self.quantity(z[None])[0], height, self.summit.peak.noise)


def _lost() -> InferenceError:
    return InferenceError(
        "The profile could not be followed to its end: the data say very little "
        "about this quantity, or loglik is lost in rounding error there. Try a "
        "simpler model, or give the parameters bounds."
    )
