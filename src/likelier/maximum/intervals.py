"""A fit's intervals and profile curves, on the reader's own scale."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from math import hypot
from typing import Any

import numpy as np
from scipy.special import ndtri

from likelier.errors import Array, InferenceError, Values
from likelier.maximum.branches import other_branch
from likelier.maximum.constraints import gradient, value_at
from likelier.maximum.derived import interval
from likelier.maximum.ends import Walk
from likelier.maximum.limits import Maximum, stepped
from likelier.maximum.profile import HigherPoint, Profiles, Unverified, coordinate
from likelier.model.functions import Function
from likelier.model.likelihood import Likelihood
from likelier.model.quantities import Quantity
from likelier.model.scales import Scale

CURVE_POINTS = 20  # on each side of the estimate


def z_score(level: float) -> float:
    return float(-ndtri((1 - level) / 2))


def on_free_scale(likelihood: Likelihood, scale: Scale, z: Array) -> Array:
    return likelihood(scale.natural(z))


@dataclass(frozen=True)
class Intervals:
    likelihood: Likelihood
    scale: Scale
    maximum: Maximum
    higher: Array | None

    def profile_ends(self, of: str | Function, level: float) -> Array:
        """The lower ends and the upper ends, for each number in the quantity."""
        drop = z_score(level) ** 2 / 2
        with self._profiles() as profiles:
            if isinstance(of, str):
                names = self.likelihood.parameters.select(of)
                ends: Any = [self._of_element(profiles, name, drop) for name in names]
            else:
                ends = [interval(profiles, each, drop) for each in self._columns(of)]
        return np.array(ends).T

    def standard_errors(self, of: str | Function, known: Mapping[str, Any]) -> Array:
        """A parameter's standard errors, or a function's by the delta method."""
        if isinstance(of, str):
            parameters = self.likelihood.parameters
            names = parameters.select(of)
            se = np.array([0 if n in parameters.fixed else known[n] for n in names])
        else:
            se = np.array([self._delta_method(each) for each in self._columns(of)])
        if np.isnan(se).any():
            raise InferenceError(
                f"{repr(of) if isinstance(of, str) else 'This quantity'} has no "
                "standard error, so no Wald interval; the fit's notes say why. Use "
                'method="profile".'
            )
        return se

    def curve(self, name: str) -> tuple[Array, Array]:
        """Values of one element, and the profile at each."""
        i, top = self.likelihood.parameters.names.index(name), self.maximum.top
        with self._profiles() as profiles:
            centre = self.scale.natural(profiles.home)[i]
            points = {} if self.maximum.limit[i] else {centre: top.value}
            for far in self._view(profiles, name, centre):
                last, outward = top, coordinate(i, np.sign(far - centre))
                for value in np.linspace(centre, far, CURVE_POINTS + 1):
                    z = self.scale.free(self.scale.inside(np.full(len(top.z), value)))
                    last = profiles.moved(i, last, z[i])
                    last = other_branch(profiles, outward, last) or last
                    points[self.scale.natural(last.z)[i]] = last.value
        values, heights = np.array(sorted(points.items())).T
        return values[heights > -np.inf], heights[heights > -np.inf]

    def _delta_method(self, quantity: Values) -> float:
        top, home = self.maximum.top, self.maximum.profiles.home
        uses_limit = value_at(quantity, top.z) != value_at(quantity, home)
        if uses_limit or not self.maximum.has_errors:
            return np.nan
        return hypot(*gradient(quantity, top.z, top.axes[:, top.curved]))

    def _view(self, profiles: Profiles, name: str, centre: float) -> Array:
        """How far a curve goes. An endless side is cut short, to show the peak."""
        near, far = (
            abs(self._of_element(profiles, name, z_score(level) ** 2 / 2) - centre)
            for level in (0.95, 0.995)
        )
        reach = np.where(np.isfinite(far), np.minimum(far, 10 * near), 2 * near)
        other_side = max(reach[np.isfinite(reach)], default=abs(centre) or 1)
        return centre + np.where(np.isfinite(reach), reach, 3 * other_side) * [-1, 1]

    def _of_element(self, profiles: Profiles, name: str, drop: float) -> Array:
        parameters = self.likelihood.parameters
        if name in parameters.fixed:
            return np.full(2, parameters.fixed[name])
        i = parameters.names.index(name)
        walks = [Walk(profiles, coordinate(i, sign), drop) for sign in (-1, 1)]
        ends = np.array([walk.upper_end().value for walk in walks]) * [-1, 1]
        return self.scale.natural(np.outer(ends, np.ones(len(parameters.names))))[:, i]

    def _columns(self, of: Function) -> list[Values]:
        """Each number that the function returns, as a function of rows of `z`."""
        x = self.scale.natural(self.maximum.top.z)
        quantity = Quantity(of, self.likelihood.parameters, x)
        if quantity.example.dtype == bool or not np.isfinite(quantity.example).all():
            raise InferenceError(
                f"The quantity is {quantity.example} at the estimates, so it has no "
                "interval. It must be a finite number there."
            )

        def column(i: int, z: Array) -> Array:
            return quantity(self.scale.natural(z))[:, i]

        return [partial(column, i) for i in range(quantity.example.size)]

    @contextmanager
    def _profiles(self) -> Iterator[Profiles]:
        """The fit's profiles, with their failures put into the reader's terms."""
        profiles = self.maximum.profiles
        with self.likelihood.session() as function:
            f = partial(on_free_scale, function, self.scale)
            profiles = replace(profiles, objective=replace(profiles.objective, f=f))
            try:
                if self.higher is not None:
                    raise HigherPoint(replace(profiles.top, z=self.higher))
                if not self.maximum.has_errors:
                    is_stepped = stepped(profiles.objective, profiles.top)
                    if is_stepped[self.maximum.limit == 0].any():
                        raise Unverified
                yield profiles
            except HigherPoint as higher:
                x = self.scale.natural(higher.args[0].z)
                raise InferenceError(
                    "The profile has led to a higher peak than the one fitted. Fit "
                    f"again, with the start at {function.parameters.described(x)}. If "
                    "those values are huge, the best fit lies at infinity, as under "
                    "separation."
                ) from None
            except Unverified:
                raise InferenceError(
                    "The profile could not be followed to its end, so no interval can "
                    "be verified. If the model or the quantity has a step, make it a "
                    "steep, smooth curve, or fit each candidate value with fixed=. "
                    "Otherwise give bounds, simplify the model, or use priors."
                ) from None
