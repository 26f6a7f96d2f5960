"""Finite differences, with steps set by a function's own scale and noise.

Every derivative is taken along *axes*: the columns of a matrix, chosen so that
one unit along any of them lowers the function by about 1/2. Near a peak a unit is
thus one standard error, whatever the units and origins of the reader's data.

A *reach* is a long move for one coordinate: at least 5 on a log or a logit, and
otherwise about the coordinate's own size. It limits a step where nothing else does.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from likelier.errors import Array

EPSILON = np.finfo(float).eps
NEGLIGIBLE = 1e-6  # a change in log-likelihood that no printed result can show
MAX_NOISE = 0.01  # with more rounding error than this, a value is not believed
FAR_BELOW = 1e6  # a fall so great comes of a start in the wrong units
LOG_UNIT = 5.0  # a long way on a log or logit scale: a factor of 150
VISIBLE = 10  # a difference counts if it is this many times the noise
LONGEST_STEP = 0.05  # in reaches, for a direction in which nothing is changing
CURVATURE_ERROR = 0.02  # between steps of two lengths; the shorter is 15 times better
KINKED = 1.5  # times as great, a short step's curvature means a kink
OVERLONG = 100  # an axis with more curvature than this gives poor differences
PAIRS_AT_ONCE = 500  # so that a Hessian takes memory of order k², and not k³

type Values = Callable[[Array], Array]  # from rows of z, to a value at each


@dataclass(frozen=True)
class Objective:
    """A function to be maximised, which takes rows of `z` and gives `-inf` or more.

    Attributes:
        bounded: Which coordinates are logs or logits.
        unit: A substantial change in each coordinate, when that is near 0.
        roughness: Noise to allow for even where none is seen.
    """

    f: Values
    bounded: Array
    unit: Array
    roughness: float = 0.0

    @classmethod
    def around(cls, f: Values, bounded: Array, z: Array) -> tuple[Self, Array]:
        """Learn the units, and rough axes, by trying `f` around a possible point."""
        first = cls(f, bounded, np.where(bounded, LOG_UNIT, abs(z) + (z == 0)))
        lengths = np.maximum(abs(z), (axes := first.axes_at(z)).diagonal())
        return replace(first, unit=np.where(bounded, LOG_UNIT, lengths)), axes

    def widened(self, z: Array, axes: Array) -> Self:
        """With units to suit a peak. An estimate near 0 says nothing of its scale."""
        axes, value = np.hstack([self.axes_at(z), axes]), self.at(z)
        long, short = (2 * value - self.either_side(z, axes / i).sum(0) for i in (1, 4))
        is_parabola = (abs(long / short / 16 - 1) < 0.2) & (short > NEGLIGIBLE)
        widths = abs(axes[:, is_parabola]).max(axis=1, initial=0) * ~self.bounded
        return replace(self, unit=np.maximum(self.unit, 5 * widths))

    def at(self, z: Array) -> float:
        return float(self.f(z[None])[0])

    def overflows(self, z: Array, usual: Array) -> bool:
        """Do more steps of the formula pass the range of floats than at `usual`?"""
        events: list[Any] = []
        with np.errstate(over="call", under="call", call=lambda *e: events.append(e)):
            self.at(usual)
            harmless = len(events)
            self.at(z)
        return len(events) > 2 * harmless

    def reach(self, z: Array) -> Array:
        """A substantial change in each coordinate, from `z`."""
        return np.maximum(self.unit, abs(z))

    def lengths(self, z: Array, axes: Array, logs_only: bool = False) -> Array:
        """The length of an axis, or of each, in reaches."""
        counted = self.bounded if logs_only else 1
        return abs(axes.T * (counted / self.reach(z))).max(axis=-1)

    def within(self, z: Array, axes: Array, reaches: float) -> Array:
        """An axis, or each, shortened so that no log moves by more than this."""
        return axes / np.maximum(1, self.lengths(z, axes, logs_only=True) / reaches)

    def either_side(self, z: Array, steps: Array) -> Array:
        """The values at `z` plus each column of `steps`, and then minus it."""
        return self.f(np.concatenate([z + steps.T, z - steps.T])).reshape(2, -1)

    def axes_at(self, z: Array, directions: Array | None = None) -> Array:
        """Rough axes: each direction, scaled until it changes the value by about 1."""
        is_limited = self.bounded | (directions is not None)
        if directions is None:
            directions = np.diag(np.where(self.bounded, 1, self.reach(z)) / 10)
        value, axes = self.at(z), directions.copy()
        wanted = max(1, abs(value) / 1000)  # far from a peak, 1 is lost in the total
        longest = np.where(is_limited, self.reach(z), np.inf)[:, None]
        # Grow or shrink each axis tenfold, until it passes the wanted change.
        factor, active = np.zeros(axes.shape[1]), np.ones(axes.shape[1], bool)
        for _ in range(16):
            changes = abs(self.either_side(z, axes[:, active]) - value)
            change = np.where(np.isinf(changes), changes[::-1], changes).max(axis=0)
            now = np.where(change > wanted, 0.1, 10)
            done = (now * factor[active] == 1) | (abs(np.log10(change / wanted)) < 0.7)
            done |= (abs(now * axes[:, active]) > longest).any(axis=0)
            axes[:, active] *= np.where(done & (change < 10 * wanted), 1, now)
            factor[active], active[active] = now, ~done
            if not active.any():
                break
        idle = active & (factor > 1)
        axes[:, idle] = directions[:, idle]
        return axes

    def noise_at(self, z: Array, steps: Array) -> float:
        """The SD of the rounding error, from high differences along a short line.

        This is the difference-table estimate of Moré and Wild (2011). The line
        starts beside `z`, so that a corner at `z` is not taken for noise. Nor is a
        step, which shows on one side only.
        """
        direction = steps @ np.cos(np.arange(steps.shape[1])) / 20

        def along(line: Array) -> float:
            differences = np.diff(self.f(z + np.arange(1, 8)[:, None] * line), 4)
            noise = np.sqrt(np.mean(differences**2) / 70)  # 70 is 8 choose 4
            return float(noise) if noise < np.inf else 0.0

        noise = along(direction)
        is_step = noise > MAX_NOISE and along(-direction) < NEGLIGIBLE
        return 0 if is_step else noise

    def least_noise(self, value: float) -> float:
        return max(EPSILON * (abs(value) + 1), self.roughness)


@dataclass(frozen=True)
class Quadratic:
    """A quadratic model of a function, with a curvature of 1 along each axis.

    Attributes:
        step: The Newton step to its top, in axes.
        convex: The axes along which the function really curves upwards.
        misfit: How wrong the last model's curvatures turned out to be, in logs.
    """

    axes: Array
    step: Array
    convex: Array
    misfit: float

    @property
    def gain(self) -> float:
        return float(self.step @ self.step / 2)


class Differences:
    """Central differences at `z`, along axes that are first shortened if far too long.

    If the axes are `trusted` to have a curvature of 1, forward differences will do.

    Attributes:
        h: The step, in axes, that balances rounding against truncation in a Hessian.
        slope: The first derivative along each axis.
        curvature: Minus the second derivative along each axis.
        capped: The axes that were shortened to keep their steps within reach.
        met_wall: Whether a step led to where the function is impossible.
    """

    def __init__(
        self,
        objective: Objective,
        z: Array,
        value: float,
        axes: Array,
        noise: float = 0,
        trusted: bool = False,
    ):
        self.objective, self.z, self.value = objective, z, value
        self.noise = max(noise, objective.least_noise(value))
        # Far below a peak, the curvature holds good over a great many axes.
        self.h = h = 2 * (self.noise * max(1, abs(value) / FAR_BELOW)) ** 0.25
        excess = objective.lengths(z, axes) * (h / LONGEST_STEP)
        self.capped, self.axes = excess > 0.99, axes / np.maximum(excess, 1)
        if trusted and not self.capped.any():
            ahead = objective.f(z + h * self.axes.T) - value
            self._rises = np.array([ahead, np.nan_to_num(-ahead - h**2)])
        else:
            self._rises = -self._drops(h * self.axes)
        self.met_wall = bool(self._rises.min() == -np.inf)
        for _ in range(8):
            self.curvature = self._rises.sum(axis=0) / -(h**2)
            if not (long := abs(self.curvature) > OVERLONG).any():
                break
            self.axes[:, long] /= np.sqrt(np.minimum(abs(self.curvature[long]), 1e3))
            self._rises[:, long] = -self._drops(h * self.axes[:, long])
            self.capped &= ~long
        self.steps = h * self.axes
        self.slope = (self._rises[0] - self._rises[1]) / (2 * h)

    def moved(self, axes: Array, step: Array, value: float) -> Differences:
        """The differences one step on. Rounding error shrinks with the total."""
        noise = self.noise * min((abs(value) + 1) / (abs(self.value) + 1), 1)
        z = self.z + axes @ step if step.any() else self.z
        return Differences(self.objective, z, value, axes, noise)

    def recalibrated(self, at_least: float) -> Differences:
        """The differences again, if the noise is not what these steps allowed for."""
        seen = self.objective.noise_at(self.z, self.steps)
        noise = max(seen, at_least, self.objective.least_noise(self.value))
        if 1 / 3 < noise / self.noise < 3:
            return self
        return Differences(self.objective, self.z, self.value, self.axes, noise)

    def idle(self, tolerance: float) -> Array:
        """The axes along which even the longest step changes nothing."""
        faint = max(3 * tolerance, NEGLIGIBLE / 3, VISIBLE**2 * self.noise)
        return self.capped & (abs(self._rises).max(axis=0) < faint)

    def updated_model(
        self, idle: Array, last: tuple[Quadratic, Array] | None
    ) -> Quadratic:
        """From the Hessian that made the axes, given the `last` model and step.

        The axes are rescaled to their new curvatures. The BFGS formula then turns them,
        to agree with how the slope changed over the step (Coope 1987).
        """
        logs = np.log(self.curvature[~idle])
        misfit = float(np.ptp(logs) + abs(logs.mean()) / 4) if len(logs) else 0
        stretch = np.sqrt(np.where(idle, 1, self.curvature))
        axes, slope = self.axes / stretch, np.where(idle, 0, self.slope) / stretch
        if last and np.array_equal(last[0].axes, self.axes):
            s, y = last[1] * stretch, last[0].step / stretch - slope
            if s @ y > 0:
                turn = np.outer(s, s / np.sqrt((s @ s) * (s @ y)) - y / (s @ y))
                axes, slope = axes + axes @ turn, slope + slope @ turn
        return Quadratic(axes, slope, idle & False, misfit)

    def measured_model(self, idle: Array) -> Quadratic | None:
        """From a new Hessian; or None, beside a wall.

        A convex direction is treated as concave, so that the step leads uphill. The
        axes are turned to the model's principal directions, which keeps a poorly
        determined direction apart from the rest.
        """
        if not np.isfinite(table := self._hessian()).all():
            return None
        curvature, directions = np.linalg.eigh(table)
        faint = VISIBLE * self.noise / self.h**2
        change = directions / np.sqrt(np.maximum(abs(curvature), faint))
        relative = self.axes @ change / self.objective.reach(self.z)[:, None]
        turn = np.linalg.svd(relative, full_matrices=False)[2].T
        return Quadratic(
            axes=self.axes @ change @ turn,
            step=np.where(idle, 0, self.slope) @ change @ turn,
            convex=(curvature < -VISIBLE * faint) @ turn**2 > 0.5,
            misfit=0 if self.capped.any() else float(abs(np.log(abs(curvature))).max()),
        )

    def _hessian(self) -> Array:
        """Minus the Hessian. Each cross term takes two more evaluations."""
        table = np.diag(self.curvature)
        rows, columns = np.nonzero(np.tri(len(table), k=-1))
        for first in range(0, len(rows), PAIRS_AT_ONCE):
            i, j = (each[first : first + PAIRS_AT_ONCE] for each in (rows, columns))
            both = (
                self._drops(self.steps[:, i] + self.steps[:, j]).sum(axis=0) / self.h**2
            )
            table[i, j] = table[j, i] = (both - table[i, i] - table[j, j]) / 2
        return table

    def checked_curvature(self) -> tuple[Array, bool]:
        """Curvatures, with `nan` for any in doubt, and whether there is a kink.

        Steps of two lengths must agree, and the function must fall on both sides.
        Richardson extrapolation then removes most of the remaining error.
        """
        checked, short = np.full_like(self.slope, np.nan), self.curvature
        for shrink in (1, 3, 9):
            left = np.isnan(checked)
            steps, h = self.steps[:, left] / shrink, self.h / shrink
            if shrink > 1:
                short = self._drops(steps).sum(axis=0) / h**2
            drops = self._drops(4 * steps)
            long, faint = drops.sum(axis=0) / (4 * h) ** 2, VISIBLE * self.noise / h**2
            is_sound = (drops > 0).all(axis=0) & (short > VISIBLE * faint)
            is_sound &= abs(long / short - 1) < CURVATURE_ERROR
            best = np.where(
                abs(long - short) < faint / 2, long, (16 * short - long) / 15
            )
            checked[left] = np.where(is_sound, best, np.nan)
            if shrink == 1:  # across a kink, a shorter step shows a greater curvature
                is_kinked = ((short > KINKED * abs(long) + faint) & ~self.capped).any()
            if is_sound.all():
                break
        return checked, bool(is_kinked)

    def _drops(self, steps: Array) -> Array:
        return self.value - self.objective.either_side(self.z, steps)
