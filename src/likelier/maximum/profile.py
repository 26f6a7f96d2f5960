"""The profile likelihood: the best that is possible with one quantity held."""

from dataclasses import dataclass, replace

import numpy as np

from likelier.errors import Array
from likelier.maximum.slices import Slice, Values, where_equal
from likelier.search.derivatives import VISIBLE, Objective
from likelier.search.optimise import Optimum, maximise

ACCURACY = 1e-4  # of a height, in log-likelihood, and of an end, in standard errors
SKEW = 1.5  # a profile seldom reaches further than this, times a parabola's distance
NEAR_MISS = 0.15  # in log-likelihood: what a branch can gain between two probes
RESTARTS = 8  # of a maximisation, where the profile may have another branch


class HigherPoint(Exception):
    """A profile rose above the maximum. The argument is the higher `Optimum`."""


class Unverified(Exception):
    """A point of a profile could not be found, or could not be confirmed."""


@dataclass(frozen=True)
class Profiles:
    """A maximum, with all that is known of the likelihood around it.

    Attributes:
        home: The maximum, with any coordinate that is at a limit drawn back to where
            it matters.
        others: Other high points: lower peaks, and the way home from each limit.
        probes: Poorly determined coordinates, each with a point on its profile.
        is_smooth: Whether it has shown no kink, and no peak that the probes miss.
    """

    objective: Objective
    top: Optimum
    home: Array
    others: tuple[Optimum, ...] = ()
    probes: tuple[tuple[int, Optimum], ...] = ()
    is_smooth: bool = True

    def at(
        self, quantity: Values, z: Array, near: Optimum, cut_off: float | None = None
    ) -> Optimum:
        """Maximise from `z`, with the quantity held at the value that it has there.

        Args:
            near: A neighbouring point of the profile, whose axes are borrowed.
            cut_off: The height that is sought. Far from it, less accuracy will do.
        """
        held, value = (
            Slice(self.objective, quantity, z, near.axes),
            self.objective.at(z),
        )
        if not held.slope:
            raise Unverified
        if value == -np.inf:
            value = held.objective.at(z := held.possible_near(z))
        miss = 0 if cut_off is None else abs(value - cut_off)
        tolerance = min(max(miss / 50, ACCURACY / 5), 10 * ACCURACY)
        best = maximise(
            held.objective,
            z,
            held.axes,
            tolerance=tolerance,
            near=self.top,
            value=value,
        )
        if best.status == "rising" or best.noise > max(
            ACCURACY, VISIBLE * self.top.noise
        ):
            # The start may have been among rounding errors, so come at it from home.
            is_far = abs(z - self.home) > self.objective.reach(self.home) / 2
            z = held.onto(np.where(is_far, self.home, z)[None])[0]
            best = maximise(held.objective, z, held.axes, tolerance=tolerance)
        if best.status == "flat":
            best = self._nearer_home(held, best, tolerance)
        best = held.released(best)
        if (gain := best.value - self.top.value) > ACCURACY:
            noise = self.objective.noise_at(
                best.z, (self.top.z - best.z)[:, None] / 100
            )
            if gain > VISIBLE**2 * max(noise, best.noise, self.top.noise):
                raise HigherPoint(best)
        if best.status == "rising" or np.isnan(best.z).any():
            raise Unverified
        return best

    def moved(self, i: int, point: Optimum, value: float) -> Optimum:
        """A coordinate's profile at this value, found from a neighbouring point."""
        across = Slice(self.objective, coordinate(i), point.z, point.axes).across
        z = point.z + across * (value - point.z[i]) / across[i]
        return self.at(coordinate(i), z, point)

    def other_branch(self, quantity: Values, point: Optimum) -> Optimum | None:
        """A higher point with the same value of the quantity, if one can be found."""
        return self._from_probes(quantity, point) or self._from_scatter(quantity, point)

    def _from_probes(self, quantity: Values, point: Optimum) -> Optimum | None:
        """Carry the probes to the quantity's value, and set the most promising free."""
        level, floor = quantity(point.z[None])[0], point.value - NEAR_MISS
        better, leads = point.value + VISIBLE * ACCURACY, []
        for i, probe in self.probes:
            held, apart = replace(probe, axes=probe.axes[:, :-1]), probe.z - point.z
            across = Slice(self.objective, quantity, held.z, held.axes).across
            far = held.z + across * SKEW * np.sqrt(2 * (held.value - point.value))
            if abs(apart[i]) > 1 and quantity(far[None])[0] > level:
                z = where_equal(quantity, level, held.z, far)
                if (found := self.at(quantity, z, held, floor)).value > floor:
                    promise = max(found.value, better), abs(apart[i])
                    leads.append((promise, found.z, probe))
        if not leads:
            return None
        found = self.at(quantity, *max(leads, key=lambda lead: lead[0])[1:])
        return found if found.value > better else None

    def _from_scatter(self, quantity: Values, point: Optimum) -> Optimum | None:
        is_rough = not self.is_smooth or point.status == "corner"
        has_new_limit = point.curved.sum() < self.top.curved.sum()
        if not (is_rough or has_new_limit) or len(point.z) == 1:
            return None
        held = Slice(self.objective, quantity, point.z, point.axes)
        axes = held.objective.axes_at(point.z, held.axes)
        at_limit = (point.doubts(self.objective) > 0.5) & self.objective.bounded
        starts = [self.home, np.where(at_limit, -self.home, self.home)]
        if is_rough:
            noise = np.random.default_rng(0).normal(size=(RESTARTS // 2, len(axes.T)))
            scatter = 2 * np.vstack([noise, -noise]) @ axes.T
            starts += [*(each.z for each in self.others), *(point.z + scatter)]
        for z in held.onto(np.array(starts)):
            found = maximise(
                held.objective,
                z,
                axes,
                tolerance=ACCURACY,
                worthwhile=point.value - 0.1,
            )
            if (
                found.status != "rising"
                and found.value > point.value + VISIBLE * ACCURACY
            ):
                found = held.released(found)
                # A branch counts unless it leads up a spike, or to a relabelled twin.
                peak = maximise(self.objective, found.z, found.axes, worthwhile=np.inf)
                if peak.status != "rising" and not is_twin(peak, self.top):
                    return self.at(quantity, found.z, found)
        return None

    def _nearer_home(self, held: Slice, best: Optimum, tolerance: float) -> Optimum:
        """No slope pulls a coordinate back from a limit, so try it further in."""
        ways = np.diag(self.home - best.z)[best.doubts(self.objective) > 0.5]
        nearer = best.z + np.concatenate(
            [ways * far for far in (0.3, 0.5, 0.7, 0.85, 1)]
        )
        values = held.objective.f(nearer)
        if not values.max() > best.value + tolerance:
            return best
        z = held.onto(nearer[values.argmax(), None])[0]
        return maximise(held.objective, z, best.axes, tolerance=tolerance)


def is_twin(peak: Optimum, top: Optimum) -> bool:
    """Is this a separate peak of the same height, as when a mixture's labels swap?"""
    apart = (abs(peak.z - top.z) > top.errors / 2).any()
    level = abs(peak.value - top.value) < ACCURACY
    return bool(apart and level and peak.status == top.status == "regular")


def coordinate(i: int, sign: float = 1) -> Values:
    """One coordinate as a quantity."""
    return lambda z: sign * z[:, i]
