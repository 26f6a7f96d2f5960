"""The one place that maps bounded parameters to a free scale and back.

A parameter with one bound is searched on a log scale and one with two on a
logit scale, so that no step can leave the range. Points on the free scale are
called `z`, and on the reader's own scale `x`.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, log_expit

from likelier.errors import Array

NUDGE = 0.01  # as a share of the value: a bound itself is infinitely far away in z


class Scale:
    """Maps `z` to `x` and back, along the last axis."""

    def __init__(self, bounds: Sequence[tuple[float, float]]):
        self.low, self.high = np.array(bounds, float).reshape(-1, 2).T
        self.bounded = np.isfinite(self.low) | np.isfinite(self.high)
        self._ranges = [(i, *pair) for i, pair in enumerate(bounds) if self.bounded[i]]

    def natural(self, z: Array) -> Array:
        x = z.copy()
        for i, low, high in self._ranges:
            x[..., i] = _natural(z[..., i], low, high)
        return x

    def free(self, x: Array) -> Array:
        z = x.copy()
        for i, low, high in self._ranges:
            if low < 0 < high:
                z[..., i] = np.log1p(-x[..., i] / low) - np.log1p(-x[..., i] / high)
            else:
                above = np.log(x[..., i] - low) if low > -np.inf else 0
                below = np.log(high - x[..., i]) if high < np.inf else 0
                z[..., i] = above - below
        return z

    def log_stretch(self, z: Array) -> Array:
        """ln(dx/dz) for each parameter: the log of the Jacobian."""
        stretch = np.zeros(z.shape)
        for i, low, high in self._ranges:
            free = z[..., i]
            if low < 0 < high:
                below, above = np.where(np.isinf([low, high]), 0, np.log([-low, high]))
                free = free + below - above
            if high - low == np.inf:
                stretch[..., i] = free if high == np.inf else -free
            else:
                slope = log_expit(free) + log_expit(-free)
                stretch[..., i] = np.log(high - low) + slope
        return stretch

    def keeping_sign(self, i: int, x: Array) -> Scale:
        """The same scale, but with one more parameter bounded at 0."""
        bounds = list(zip(self.low, self.high, strict=True))
        bounds[i] = (0, np.inf) if x[i] > 0 else (-np.inf, 0)
        return Scale(bounds)

    def inside(self, x: Array) -> Array:
        """Move any value that lies exactly on a bound a little way in."""
        nudge = NUDGE * np.minimum(self.high - self.low, np.where(x == 0, 1, abs(x)))
        return x + nudge * (x == self.low) - nudge * (x == self.high)


def _natural(z: Array, low: float, high: float) -> Array:
    """The inverse of a log or a logit. Floats are finest at 0, so work from there."""
    if high <= 0:
        return 0.0 - _natural(-z, -high, -low)
    if low >= 0:
        rise = np.exp(z) if high == np.inf else (high - low) * expit(z)
        return np.minimum(low + rise, high)
    # The same curve, shifted to take 0 to 0, so that wide bounds cost no digits.
    near, far = np.where(z > 0, high, low), np.where(z > 0, low, high)
    x = -np.expm1(-abs(z)) / (1 / near - np.exp(-abs(z)) / far)
    return np.where(np.isinf(z), near, x.clip(low, high))
