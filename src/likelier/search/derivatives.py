"""Finite differences along a set of axes, and the quadratic models that they give."""

from dataclasses import dataclass

import numpy as np

from likelier.errors import Array
from likelier.search.objective import NEGLIGIBLE, VISIBLE, Objective

FAR_BELOW = 1e6  # a fall so great comes of a start in the wrong units
LONGEST_STEP = 0.05  # in reaches, for a direction in which nothing is changing
CURVATURE_ERROR = 0.02  # between steps of two lengths; the shorter is 15 times better
KINKED = 1.5  # times as great, a short step's curvature means a kink
OVERLONG = 100  # an axis with more curvature than this gives poor differences
PAIRS_AT_ONCE = 500  # so that a Hessian takes memory of order k², and not k³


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
        self._is_forward = trusted and not self.capped.any()
        if self._is_forward:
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
        """Central differences, with steps that allow for the noise seen here."""
        seen = self.objective.noise_at(self.z, self.steps)
        noise = max(seen, at_least, self.objective.least_noise(self.value))
        if 1 / 3 < noise / self.noise < 3 and not self._is_forward:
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
        to agree with how the slope changed over the step.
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
