"""Profile intervals and curves for a fit, on the reader's own scale."""

from functools import partial

import numpy as np
from scipy.special import ndtri

from likelier.branches import HigherPeak
from likelier.curve import Curve
from likelier.dragging import Quantity, response
from likelier.errors import Array, InferenceError, described
from likelier.functions import Function, quantity
from likelier.likelihood import Likelihood
from likelier.newton import stride
from likelier.profiles import solve_ends, witness
from likelier.scales import Scale
from likelier.summit import Summit
from likelier.walk import Walk

SIGNS = np.array([-1.0, 1.0])


def z_score(level: float) -> float:
    return float(-ndtri((1 - level) / 2))


class Intervals:
    def __init__(
        self,
        likelihood: Likelihood,
        scale: Scale,
        summit: Summit,
        whole_curve: Curve | None,
    ):
        self.likelihood, self.scale = likelihood, scale
        self.surface, self.summit, self._whole_curve = (
            summit.surface,
            summit,
            whole_curve,
        )
        self._solved: dict[tuple[int, float], Array] = {}
        self._known: dict[tuple[int, float], tuple[float, float]] = {}

    def of_parameter(self, name: str, level: float) -> tuple[float, float]:
        key = self.likelihood.names.index(name), z_score(level) ** 2 / 2
        if self._whole_curve and (ends := self._whole_curve.ends(key[1])) is not None:
            low, high = self.scale.natural(ends)[:, 0].tolist()
            return low, high
        if key not in self._known:
            self._known[key] = self.likelihood.run(lambda: self._parameter(*key))
        return self._known[key]

    def of_function(self, of: Function, level: float) -> tuple[float, float]:
        values, drop = self._on_free_scale(of), z_score(level) ** 2 / 2

        def both(points: Array) -> Array:
            return SIGNS[:, None] * values(np.concatenate(points)).reshape(2, -1)

        def end(sign: float, z: Array) -> float:
            peak, solved = self.summit.peak, not np.isnan(z[0])
            known = sign * values((z if solved else peak.z)[None])[0]
            beyond = witness(
                self.surface, peak, lambda z: sign * values(z), drop, known
            )
            if beyond is not None:
                z = z * np.nan
            return self._end(values, sign, z, drop, None, beyond)

        def task() -> tuple[float, float]:
            low, high = map(end, SIGNS, self._solve(both, 2, drop))
            return low, high

        return self.likelihood.run(task)

    def delta_se(self, of: Function) -> float:
        """The standard error of a function of the parameters, to first order."""
        peak, values = self.summit.peak, self._on_free_scale(of)
        leg = stride(peak.noise)
        moves = leg * peak.axes.T
        with np.errstate(all="ignore"):
            ends = values(np.array([peak.z, self.summit.home]))
            if not (len(moves) and ends[0] == ends[1]):
                return np.nan
            if not peak.curved:
                task = partial(response, self.surface, peak, values)
                return float(self.likelihood.run(task)[-1] ** 0.5)
            slopes = (values(peak.z + moves) - values(peak.z - moves)) / (2 * leg)
        return float(np.linalg.norm(slopes))

    def curve(self, name: str) -> tuple[Array, Array]:
        i, peak = self.likelihood.names.index(name), self.summit.peak

        def value(z: Array) -> Array:
            return self.scale.natural(z)[:, i]

        centre = value(self.summit.home[None])[0]
        reaches = self._reaches(name, centre)

        def task() -> tuple[Array, Array]:
            points = (
                {} if self.summit.limit[i] else {value(peak.z[None])[0]: peak.height}
            )
            for reach in reaches[reaches != 0]:
                walk = Walk(self.summit, value)
                count = max(int(np.ceil(40 * abs(reach) / np.ptp(reaches))), 8)
                for goal in np.linspace(centre, centre + reach, count + 1)[1:]:
                    walk.last = walk.to(goal, abs(reach) / 200)
                    points[walk.last.value] = walk.last.height
            values, heights = np.array(sorted(points.items())).T
            return values, heights

        return self.likelihood.run(task)

    def _reaches(self, name: str, centre: float) -> Array:
        """How far a profile curve goes below and above its centre."""
        near, far = (
            abs(np.array(self.of_parameter(name, level)) - centre)
            for level in (0.95, 0.995)
        )
        # A long or endless side is cut short, so that the peak stays in view.
        reach = np.where(np.isfinite(far), np.minimum(far, 10 * near), 2 * near)
        other_side = max(reach[np.isfinite(reach)], default=abs(centre) or 1)
        return SIGNS * np.where(np.isfinite(reach), reach, 3 * other_side)

    def _on_free_scale(self, of: Function) -> Quantity:
        evaluate = quantity(of, self.likelihood.all_names)

        def values(z: Array) -> Array:
            fixed = self.likelihood.fixed.items()
            columns = {name: np.full(len(z), value) for name, value in fixed}
            columns |= zip(self.likelihood.names, self.scale.natural(z).T, strict=True)
            return evaluate(columns)

        with np.errstate(all="ignore"):
            at_top = values(self.summit.peak.z[None])
        if at_top.dtype == bool or not np.isfinite(at_top[0]):
            raise InferenceError(
                f"The quantity is {at_top[0]} at the estimates, so it has no "
                "interval. It must be a finite number there."
            )
        return values

    def _parameter(self, i: int, drop: float) -> tuple[float, float]:
        k = len(self.likelihood.names)
        if (i, drop) not in self._solved:
            # In a roomy batch, the other parameters come nearly free.
            room = self.likelihood.batch_size
            together = room >= k**3 or (room >= k**2 and self._solved)
            unsolved = [j for j in range(k) if (j, drop) not in self._solved]
            chosen = np.array(unsolved if together else [i])
            pick = np.kron(np.eye(k)[chosen], SIGNS[:, None])[:, :, None]
            ends = self._solve(lambda z: (z @ pick)[:, :, 0], len(pick), drop)
            for j, pair in zip(chosen.tolist(), ends.reshape(-1, 2, k), strict=True):
                self._solved[j, drop] = pair
        ends = np.zeros((2, k))
        for row, sign, z in zip(ends, SIGNS, self._solved[i, drop], strict=True):
            if self.summit.limit[i] == sign:
                row[i] = sign * np.inf
            else:
                row[i] = self._end(lambda z: z[:, i], sign, z, drop, i)
        low, high = self.scale.natural(ends)[:, i].tolist()
        return low, high

    def _solve(self, ends: Quantity, count: int, drop: float) -> Array:
        """Quick ends, with any parameter that is at a limit left there."""
        peak = self.summit.peak
        is_round = peak.kind == "regular" and peak.axes.size
        if is_round and not self.summit.rivals(peak.height - drop):
            return solve_ends(self.surface, peak, ends, count, drop)
        return np.full((count, len(peak.z)), np.nan)

    def _end(
        self,
        values: Quantity,
        sign: float,
        z: Array,
        drop: float,
        coordinate: int | None,
        start: Array | None = None,
    ) -> float:
        """Accept the quick solution `z` if a single call confirms it, or else walk."""
        peak = self.summit.peak
        floor, guess = peak.height - drop, None
        if not np.isnan(z[0]):
            height = self.likelihood.single(self.scale.natural(z))
            guess = z if abs(height - floor) < 1e-4 * drop + peak.margin else None
        if guess is not None and self.summit.is_simple and not self.summit.others:
            return float(values(z[None])[0])
        walk = Walk(self.summit, lambda z: sign * values(z), start)
        is_log = coordinate is not None and self.scale.bounded[coordinate]
        try:
            end = walk.end(floor, 4 if is_log else np.inf, guess)
        except HigherPeak as higher:
            where = self.likelihood.named(self.scale.natural(higher.args[0]))
            raise InferenceError(
                "The profile has led to a higher peak than the one fitted. Fit again, "
                f"with the start at {described(where)}. If those values are huge, the "
                "best fit lies at infinity, as under separation."
            ) from None
        self.likelihood.confirm_batch_at(self.scale.natural(end.z))
        if coordinate is not None and end.height > floor + 0.01:
            beyond = end.z.copy()
            beyond[coordinate] += 0.01 * sign * self.surface.unit(end.z)[coordinate]
            if abs(beyond[coordinate]) > abs(
                end.z[coordinate]
            ) and self.surface.overflows_at(beyond):
                return sign * np.inf
        return float(sign * end.value)
