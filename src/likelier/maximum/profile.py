"""The profile likelihood: the best that is possible with one quantity held."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from likelier.errors import Array, Values
from likelier.maximum.constraints import Constraint, drivers
from likelier.search.objective import NEGLIGIBLE, VISIBLE, Objective
from likelier.search.optimise import Optimum, maximise

ACCURACY = 1e-4  # of a profile's height, in log-likelihood
NEAR_MISS = 0.15  # in log-likelihood: what a branch can gain between two probes
ROUGHLY = -np.inf  # a cut-off that is far from every point
STRAYED = 3  # in reaches from the maximum; no nearer point has lost all its digits
HOMEWARD = (0.3, 0.5, 0.7, 0.85, 1)  # shares of the way back from a limit

type Probe = tuple[int, Optimum]  # a coordinate, and a point on its profile


class HigherPoint(Exception):
    """A profile rose above the maximum. The argument is the higher `Optimum`."""


class Unverified(Exception):
    """A point of a profile could not be found, or could not be confirmed."""


@dataclass(frozen=True)
class Profiles:
    """A maximum, with all that is known of the likelihood around it.

    Attributes:
        home: The maximum, with any coordinate that is at a limit (a bound, or infinity)
            moved back until the log-likelihood visibly falls.
        rivals: Lower peaks that are nearly as high, best first.
        twins: Other peaks of the same height.
        probes: Points along the profiles of poorly determined coordinates.
        is_smooth: Whether it has shown no kink, and no peak that the probes miss.
        knee: The coordinate that has kinks, if just one has.
    """

    objective: Objective
    top: Optimum
    home: Array
    rivals: tuple[Optimum, ...] = ()
    twins: tuple[Optimum, ...] = ()
    probes: tuple[Probe, ...] = ()
    is_smooth: bool = True
    knee: int | None = None

    def at(
        self, quantity: Values, z: Array, near: Optimum, cut_off: float | None = None
    ) -> Optimum:
        """Maximise from `z`, with the quantity held at the value that it has there.

        Args:
            near: A neighbouring point of the profile, whose axes are borrowed.
            cut_off: The height that is sought. Far from it, less accuracy will do.
                `ROUGHLY` asks for the least, and leaves a corner unpolished.
        """
        value = self.objective.at(z)
        while value == -np.inf and self.objective.overflows(z, near.z):
            # That is no real wall. Draw back the other coordinates, or else them all.
            others = (z - near.z) * ~drivers(quantity, near.z, z - near.z)
            z = z - others if abs(others).max() > NEGLIGIBLE else (z + near.z) / 2
            value = self.objective.at(z)
        held = Constraint(self.objective, quantity, z, near.axes)
        if not held.slope:
            raise Unverified
        if value == -np.inf:
            value = held.objective.at(z := held.possible_near(z))
        miss = 0 if cut_off is None else abs(value - cut_off)
        tolerance = min(max(miss / 50, ACCURACY / 5), VISIBLE * ACCURACY)
        like = self.top if held.is_parallel(near.z) else None
        floor = np.inf if cut_off == ROUGHLY else -np.inf
        climb = partial(maximise, held.objective, tolerance=tolerance, worthwhile=floor)
        best = climb(z, held.axes, near=like, value=value)
        if best.status == "rising" or self._is_among_noise(best):
            # A coordinate has strayed to where digits are lost. Come again from home.
            is_far = abs(z - self.home) > self.objective.reach(self.home) / 2
            z = held.onto(np.where(is_far, self.home, z)[None])[0]
            if np.isfinite(z).all():
                best = climb(z, held.axes)
        if best.status == "flat":
            # No slope pulls a coordinate back from a limit, so try it further in.
            nearer = self.homeward(best.z, best.is_flat_in(self.objective))
            if (values := held.objective.f(nearer)).max() > best.value + tolerance:
                best = climb(held.onto(nearer[values.argmax(), None])[0], best.axes)
        best = held.released(best)
        if self._is_higher(best):
            raise HigherPoint(best)
        if best.status == "rising" or np.isnan(best.z).any():
            raise Unverified
        return best

    def moved(
        self, i: int, point: Optimum, value: float, cut_off: float | None = None
    ) -> Optimum:
        """A coordinate's profile at this value, found from a neighbouring point."""
        across = Constraint(self.objective, coordinate(i), point.z, point.axes).across
        z = point.z + across * (value - point.z[i]) / across[i]
        return self.at(coordinate(i), z, point, cut_off)

    def homeward(self, z: Array, which: Array | slice = slice(None)) -> Array:
        """Points on the way from `z` to `home`, moving one coordinate at a time."""
        ways = np.diag(self.home - z)[which]
        return z + np.concatenate([ways * far for far in HOMEWARD])

    def _is_among_noise(self, point: Optimum) -> bool:
        """Where every digit is lost a formula looks smooth, so look on the way too."""
        way, noise = point.z - self.top.z, point.noise
        if self.objective.lengths(self.top.z, way) > STRAYED:
            noise += self.objective.noise_along(point.z - way / 8, way)
        return noise > max(ACCURACY, VISIBLE * self.top.noise)

    def _is_higher(self, point: Optimum) -> bool:
        """Is it above the maximum, by more than rounding error could explain?"""
        if not point.value > self.top.value + ACCURACY:
            return False
        gain = self.objective.at(point.z) - self.top.value  # that was only a forecast
        noise = self.objective.noise_along(point.z, self.top.z - point.z)
        return gain > ACCURACY + VISIBLE**2 * max(noise, point.noise, self.top.noise)


def coordinate(i: int, sign: float = 1) -> Values:
    """One coordinate as a quantity."""
    return lambda z: sign * z[:, i]
