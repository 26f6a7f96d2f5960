"""Profile intervals and curves for a fit, on the reader's own scale."""

from functools import partial

import numpy as np
from scipy.special import ndtri

from likelier.errors import Array, InferenceError, described
from likelier.maximum.curve import Curve
from likelier.maximum.summit import Summit
from likelier.model.functions import Function, quantity
from likelier.model.likelihood import Likelihood
from likelier.model.scales import Scale
from likelier.profiling.branches import HigherPeak
from likelier.profiling.profiles import solve_ends, witness
from likelier.profiling.walk import Walk
from likelier.terrain.dragging import Dragged, Quantity, coordinate, response
from likelier.terrain.newton import stride

SIGNS = np.array([-1.0, 1.0])  # a lower end is an upper end of the negated quantity
Ends = tuple[float, float]


def z_score(level: float) -> float:
    return float(-ndtri((1 - level) / 2))


class Intervals:
    """Tries the one-parameter `curve`, then `solve_ends`, and lastly a `Walk`."""

    def __init__(
        self, likelihood: Likelihood, scale: Scale, summit: Summit, curve: Curve | None
    ):
        self.likelihood, self.scale = likelihood, scale
        self.summit, self.curve = summit, curve
        self._guesses: dict[tuple[int, float], list[Array | None]] = {}
        self._known: dict[tuple[int, float], Ends] = {}

    def of_parameter(self, name: str, level: float) -> Ends:
        i, drop = self.likelihood.names.index(name), z_score(level) ** 2 / 2
        if self.curve and (z := self.curve.ends(drop)) is not None:
            low, high = self.scale.natural(z)[:, 0].tolist()
            return low, high

        def task() -> Ends:
            z = np.zeros((2, len(self.likelihood.names)))
            z[:, i] = [
                sign * self._parameter_end(i, sign, guess, drop)
                for sign, guess in zip(SIGNS, self._guess(i, drop), strict=True)
            ]
            low, high = self.scale.natural(z)[:, i].tolist()
            return low, high

        if (i, drop) not in self._known:
            self._known[i, drop] = self.likelihood.run(task)
        return self._known[i, drop]

    def _guess(self, i: int, drop: float) -> list[Array | None]:
        if (i, drop) not in self._guesses:
            # In a roomy batch, the other parameters come nearly free.
            k = len(self.likelihood.names)
            chosen = range(k) if self.likelihood.batch_size >= k**3 else [i]
            ways = np.array([sign * np.eye(k)[j] for j in chosen for sign in SIGNS])
            ends = self._solve(partial(np.einsum, "ek,emk->em", ways), len(ways), drop)
            for row, j in enumerate(chosen):
                self._guesses[j, drop] = ends[2 * row : 2 * row + 2]
        return self._guesses[i, drop]

    def _parameter_end(
        self, i: int, sign: float, guess: Array | None, drop: float
    ) -> float:
        if self.summit.limit[i] == sign:
            return np.inf
        longest_step = 4 if self.scale.bounded[i] else np.inf
        end = self._end(coordinate(i, sign), drop, guess, longest_step=longest_step)
        if end.height > self.summit.peak.height - drop + 0.01 and sign * end.z[i] > 0:
            # It stopped at a wall, which may be only the edge of floating point.
            beyond = end.z * (1 + 0.01 * (np.arange(len(end.z)) == i))
            if self.summit.surface.overflows_at(beyond):
                return np.inf
        return end.value

    def of_function(self, of: Function, level: float) -> Ends:
        values, drop = self._on_free_scale(of), z_score(level) ** 2 / 2
        surface, peak = self.summit.surface, self.summit.peak

        def both(points: Array) -> Array:
            return SIGNS[:, None] * values(np.concatenate(points)).reshape(2, -1)

        def end(sign: float, guess: Array | None) -> float:
            def signed(z: Array) -> Array:
                return sign * values(z)

            known = signed(np.array([peak.z if guess is None else guess]))[0]
            beyond = witness(surface, peak, signed, drop, known)
            guess = guess if beyond is None else None
            return float(sign * self._end(signed, drop, guess, start=beyond).value)

        def task() -> Ends:
            low, high = map(end, SIGNS, self._solve(both, 2, drop))
            return low, high

        return self.likelihood.run(task)

    def _solve(self, ends: Quantity, count: int, drop: float) -> list[Array | None]:
        """Quick ends, with any parameter that is at a limit left there."""
        peak = self.summit.peak
        is_round = peak.kind == "regular" and peak.axes.size
        if is_round and not self.summit.rivals(peak.height - drop):
            return solve_ends(self.summit.surface, peak, ends, count, drop)
        return [None] * count

    def _end(
        self,
        values: Quantity,
        drop: float,
        guess: Array | None,
        start: Array | None = None,
        longest_step: float = np.inf,
    ) -> Dragged:
        """Accept a guess if a single call confirms it and all is plain; or walk."""
        summit, floor = self.summit, self.summit.peak.height - drop
        if guess is not None:
            height = self.likelihood.single(self.scale.natural(guess))
            if not abs(height - floor) < 1e-4 * drop + summit.peak.margin:
                guess = None
            elif summit.is_simple and not summit.others:
                return Dragged(guess, values(guess[None])[0], floor, 0)
        try:
            end = Walk(summit, values, start).end(floor, longest_step, guess)
        except HigherPeak as higher:
            where = self.likelihood.named(self.scale.natural(higher.args[0]))
            raise InferenceError(
                "The profile has led to a higher peak than the one fitted. Fit again, "
                f"with the start at {described(where)}. If those values are huge, the "
                "best fit lies at infinity, as under separation."
            ) from None
        self.likelihood.confirm_batch_at(self.scale.natural(end.z))
        return end

    def delta_se(self, of: Function) -> float:
        """The standard error of a function of the parameters, to first order."""
        peak, values = self.summit.peak, self._on_free_scale(of)
        leg = stride(peak.noise)
        moves = leg * peak.axes.T
        with np.errstate(all="ignore"):
            at_top, at_home = values(np.array([peak.z, self.summit.home]))
            if not (len(moves) and at_top == at_home):
                return np.nan  # it depends on a parameter that is at a limit
            if not peak.curved:
                task = partial(response, self.summit.surface, peak, values)
                return float(self.likelihood.run(task)[-1] ** 0.5)
            slopes = (values(peak.z + moves) - values(peak.z - moves)) / (2 * leg)
        return float(np.linalg.norm(slopes))

    def profile(self, name: str) -> tuple[Array, Array]:
        i, summit = self.likelihood.names.index(name), self.summit

        def value(z: Array) -> Array:
            return self.scale.natural(z)[:, i]

        top, centre = value(np.array([summit.peak.z, summit.home]))
        reaches = self._reaches(name, centre)

        def task() -> tuple[Array, Array]:
            points = {} if summit.limit[i] else {top: summit.peak.height}
            for reach in reaches[reaches != 0]:
                walk = Walk(summit, value)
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
