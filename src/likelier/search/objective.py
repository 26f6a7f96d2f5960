"""A function to be maximised, with its own scale and noise.

Every derivative is taken along *axes*: the columns of a matrix, chosen so that
one unit along any of them lowers the function by about 1/2. Near a peak a unit is
thus one standard error, whatever the units and origins of the reader's data.

A *reach* is a long move for one coordinate: at least 5 on a log or a logit, and
otherwise about the coordinate's own size. It limits a step where nothing else does.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from likelier.errors import Array, Values

EPSILON = np.finfo(float).eps
NEGLIGIBLE = 1e-6  # a change in log-likelihood that no printed result can show
MAX_NOISE = 0.01  # with more rounding error than this, a value is not believed
LOG_UNIT = 5.0  # a long way on a log or logit scale: a factor of 150
VISIBLE = 10  # a difference counts if it is this many times the noise
SMALL_MOVE = 0.1  # in reaches: over this, even a log or a logit is nearly straight
PARABOLIC = 0.2  # a curvature that changes less over a standard error sets a true scale
ROUGH = 5  # the factor by which a first guess at an axis may be out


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
        is_parabola = (abs(long / short / 4**2 - 1) < PARABOLIC) & (short > NEGLIGIBLE)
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
            directions = np.diag(np.where(self.bounded, 1, self.reach(z)) * SMALL_MOVE)
        value, axes = self.at(z), directions.copy()
        wanted = max(1, abs(value) / 1000)  # far from a peak, 1 is lost in the total
        longest = np.where(is_limited, self.reach(z), np.inf)[:, None]
        # Grow or shrink each axis tenfold, until it passes the wanted change.
        factor, active = np.zeros(axes.shape[1]), np.ones(axes.shape[1], bool)
        for _ in range(16):
            changes = abs(self.either_side(z, axes[:, active]) - value)
            change = np.where(np.isinf(changes), changes[::-1], changes).max(axis=0)
            now = np.where(change > wanted, 0.1, 10)
            done = (now * factor[active] == 1) | (
                abs(np.log(change / wanted)) < np.log(ROUGH)
            )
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

    def noise_along(self, z: Array, way: Array) -> float:
        """The same, in the direction of a long move."""
        return self.noise_at(z, way[:, None] / 100)

    def least_noise(self, value: float) -> float:
        return max(EPSILON * (abs(value) + 1), self.roughness)
