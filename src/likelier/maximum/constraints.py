"""Holding a quantity at one value, so that everything else can be maximised."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from likelier.errors import Array, Values
from likelier.search.objective import EPSILON, SMALL_MOVE, Objective
from likelier.search.optimise import Optimum

SLOPE_STEP = 1e-4  # in axes; a quantity is a short formula, with little noise
ZOOMS, LINE_POINTS = 12, 21  # these narrow a line to 1e-12 of its length
DRIFT = 0.1  # a coordinate with a smaller part in a step is only drifting
PARALLEL = 0.95  # the cosine of the angle between two surfaces that earn this name
ON_SURFACE = 1e-9  # in axes; any further off would show as noise in a Hessian


def value_at(quantity: Values, z: Array) -> float:
    return float(quantity(z[None])[0])


def gradient(quantity: Values, z: Array, axes: Array) -> Array:
    """The quantity's slope along each axis."""
    steps = SLOPE_STEP * axes.T
    up, down = quantity(np.concatenate([z + steps, z - steps])).reshape(2, -1)
    return np.where(np.isfinite(up - down), (up - down) / (2 * SLOPE_STEP), 0)


def drivers(quantity: Values, z: Array, step: Array) -> Array:
    """The coordinates whose parts of the step do most to change the quantity."""
    changes = np.nan_to_num(abs(quantity(z + np.diag(step)) - value_at(quantity, z)))
    return changes >= DRIFT * changes.max()


class Constraint:
    """The surface on which a quantity has the value that it has at `z`.

    This is variable elimination: one direction is given up to solving the
    constraint, and the others are free. For a parameter the surface is a plane, and
    there is nothing to solve.

    Attributes:
        slope: The quantity's steepest slope, per axis. If it is 0 there is no surface.
        across: The axis along which it has that slope.
        axes: The other axes.
        objective: The log-likelihood, after moving each point onto the surface.
    """

    def __init__(self, objective: Objective, quantity: Values, z: Array, axes: Array):
        self.quantity, self.level = quantity, value_at(quantity, z)
        slopes = gradient(quantity, z, axes)
        # A very long axis leads to a limit, where it can no longer move the quantity.
        excess = np.maximum(1, objective.lengths(z, axes, logs_only=True) / SMALL_MOVE)
        shares = slopes / excess**2
        self.slope = float(np.sqrt(shares @ slopes))
        self.across = axes @ shares / self.slope
        # Turn the axes so that only one of them changes the quantity, and drop that
        # one. The turn is a Householder reflection.
        self._direction = slopes / np.linalg.norm(slopes)
        i, mirror = abs(slopes).argmax(), self._direction.copy()
        mirror[i] += np.sign(mirror[i])
        turned = axes - np.outer(axes @ mirror, mirror) / abs(mirror[i])
        self.axes = np.delete(turned, i, axis=1)
        self._z, self._all_axes = z, axes
        self._f, self.objective = objective.f, replace(objective, f=self._values)

    def onto(self, z: Array) -> Array:
        """Move each row onto the surface, by the secant method; `nan` if that fails."""
        close = ON_SURFACE * self.slope + 4 * EPSILON * abs(self.level)
        excess = self.quantity(z) - self.level
        if (abs(excess) <= close).all():
            return z
        z, slope = z.copy(), np.ones(len(z))
        for _ in range(30):
            if not (off := abs(excess) > close).any():
                break
            move = -excess[off] / slope[off]
            z[off] += move[:, None] * self._normal
            now = self.quantity(z[off]) - self.level
            slope[off], excess[off] = (now - excess[off]) / move, now
        z[~(abs(excess) <= close)] = np.nan
        return z

    def is_parallel(self, z: Array) -> bool:
        """Does the surface through `z` lie the same way, so that its Hessian serves?"""
        there = gradient(self.quantity, z, self._all_axes)
        return bool(self._direction @ there > PARALLEL * np.linalg.norm(there))

    def possible_near(self, z: Array) -> Array:
        """For a `z` that is past a wall, the best of some points around it."""
        lengths = np.geomspace(10 * ON_SURFACE, 3, 100)[:, None]
        noise = np.random.default_rng(0).normal(size=(len(lengths), self.axes.shape[1]))
        points = np.vstack([z, z + lengths * noise @ self.axes.T])
        return points[self._values(points).argmax()]

    def released(self, optimum: Optimum) -> Optimum:
        """An optimum on the surface, with the axis across it given back."""
        excess = max(1, self.objective.lengths(self._z, self.across))
        return replace(
            optimum,
            z=self.onto(optimum.z[None])[0],
            axes=np.column_stack([optimum.axes, self.across / excess]),
            curved=np.append(optimum.curved, True),
        )

    @cached_property
    def _normal(self) -> Array:
        """The shortest move that adds 1 to the quantity.

        `across` follows the likelihood's ridge, and may miss a curved surface.
        """
        errors = np.linalg.norm(self._all_axes, axis=1)
        errors = np.minimum(errors, SMALL_MOVE * self.objective.reach(self._z))
        slopes = gradient(self.quantity, self._z, np.diag(errors))
        return errors * slopes / (slopes @ slopes)

    def _values(self, z: Array) -> Array:
        z = self.onto(z)
        if (found := np.isfinite(z).all(axis=1)).all():
            return self._f(z)
        values = np.full(len(z), -np.inf)
        values[found] = self._f(z[found])
        return values


def highest_between(quantity: Values, start: Array, end: Array) -> Array:
    """Where the quantity is highest on a line, by looking closer and closer."""
    for _ in range(ZOOMS):
        line = np.linspace(start, end, LINE_POINTS)
        values = np.nan_to_num(quantity(line), nan=-np.inf, posinf=-np.inf)
        i = int(values.argmax())
        start, end = line[[max(i - 1, 0), min(i + 1, LINE_POINTS - 1)]]
    return line[i]


def where_equal(quantity: Values, level: float, start: Array, end: Array) -> Array:
    """Where the quantity passes `level`, on a line from below it to above it."""
    for _ in range(ZOOMS):
        line = np.linspace(start, end, LINE_POINTS)
        i = int((quantity(line[1:]) >= level).argmax())
        start, end = line[i : i + 2]
    return end
