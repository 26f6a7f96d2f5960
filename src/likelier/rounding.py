"""Keeping a search out of places where rounding error has ruined the heights.

Formulas such as `gammaln(size + y) - gammaln(size)` and `1 - exp(-rate)` lose
their digits as a parameter heads for a limit. The heights level off, then turn
noisy, and then turn smooth again but quite wrong. So no single point can be
judged, only the path to it. Where noise begins along a path, a fence goes up,
and beyond it the height stays as it was at the fence.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from likelier.errors import Array

TOLERATED = 2e-6  # noise in a log-likelihood
# Whatever a cubic through these unevenly spaced heights leaves unexplained is noise.
_SHAKES = np.array([-1, -0.62, -0.17, 0.29, 0.71, 1.13]) * 1e-4
_CUBIC = np.vander(_SHAKES * 1e4, 4)
_UNEXPLAINED = np.eye(len(_SHAKES)) - _CUBIC @ np.linalg.pinv(_CUBIC)
# A coordinate may be a logarithm, with all its trouble below 60, or may not.
_DISTANCES = np.append(np.arange(1, 60, 1.5), 2.0 ** np.arange(6, 70))


@dataclass(frozen=True)
class Fence:
    """Coordinate `i` is noisy from `blurred`, and held from `edge` to its `limit`."""

    i: int
    blurred: float
    edge: float
    limit: float

    def is_past(self, mark: float, z: Array) -> Array:
        return (z[..., self.i] - mark) * (self.limit - z[..., self.i]) > 0


class Fenced:
    """Heights for rows of points, with each coordinate held within its fences.

    Attributes:
        origin: A point at which the heights can be believed.
    """

    def __init__(self, function: Callable[[Array], Array], origin: Array):
        self._function, self.origin = function, origin
        self._fences: list[Fence] = []

    def __call__(self, z: Array) -> Array:
        return self._function(self.held_back(z))

    def held_back(self, z: Array) -> Array:
        for fence in self._fences:
            z = z.copy()
            beyond = fence.is_past(fence.edge, z)
            z[..., fence.i] = np.where(beyond, fence.edge, z[..., fence.i])
        return z

    def blur(self, z: Array) -> Array | float:
        """The noise to expect at each point, which is not always there to measure."""
        near = [fence.is_past(fence.blurred, z) for fence in self._fences]
        return TOLERATED / 2 * np.any(near, axis=0) if near else 0

    def drawn_in(self, z: Array) -> "Fenced | None":
        """A copy in which the fences that `z` touches are nearer, if there are any."""
        nearer = Fenced(self, self.origin)
        for fence in self._fences:
            inward = np.copysign(fence.edge, fence.edge - fence.limit)
            if fence.is_past(fence.edge + inward / 100, z):
                nearer._fences.append(replace(fence, edge=fence.edge + inward / 10))
        return nearer if nearer._fences else None

    def fence_off(self, end: Array, only: int | None = None) -> bool:
        """Inspect the path to `end`, and say whether it needed a new fence.

        The path is from the origin, in all coordinates or in `only` one.
        """
        start, end = self.origin, self.held_back(end)
        if only is not None:
            start = np.where(np.arange(len(end)) == only, start, end)
        path = _path(start, end)
        if len(path) < 6:
            return False
        steps = np.gradient(path, axis=0)
        heights, noise = self._shaken(path, steps)
        usual = np.minimum.accumulate(np.maximum(noise, np.roll(noise, -1)))
        noisy = (noise < np.inf) & (heights > heights[0] - 1e4)
        noisy &= noise > TOLERATED + 1e-11 * abs(heights) + 100 * usual
        # A corner in the function can pass for noise, but not twice running.
        (onsets,) = np.nonzero(noisy[1:-1] & noisy[2:])
        if not len(onsets):
            return False
        sound, spoilt = onsets[0], onsets[0] + 2
        # To blame is the coordinate whose return to the start quietens it most.
        back = np.eye(len(end), dtype=bool)
        trials = np.where(back, start, path[spoilt]), steps[spoilt] * ~back
        shrunk = abs(path[spoilt]) < 1e-3 * abs(start)
        moved = (abs(path[spoilt] - start) > 4) | shrunk
        i = int(np.where(moved, self._shaken(*trials)[1], np.inf).argmin())
        if not moved[i]:
            return False
        limit = 0 if shrunk[i] else np.copysign(np.inf, end[i] - start[i])
        self._fences.append(Fence(i, path[max(sound - 5, 0), i], path[sound, i], limit))
        return True

    def _shaken(self, z: Array, steps: Array) -> tuple[Array, Array]:
        """Heights, and their noise under small parts of these steps."""
        points = z[:, None] + _SHAKES[:, None] * steps[:, None]
        heights = self(points.reshape(-1, z.shape[1])).reshape(len(z), -1)
        noise = abs((heights - heights[:, :1]) @ _UNEXPLAINED).max(axis=1)
        return heights[:, 0], np.nan_to_num(noise, nan=np.inf, posinf=np.inf)


def _path(start: Array, end: Array) -> Array:
    """Points on the way, closest together where a formula may be breaking down."""
    # A coordinate that all but vanishes, like a rate with no bounds, does so by ratios.
    vanishing = (end / start > 0) & (end / start < 1e-3)
    change = np.where(vanishing, np.log(end / start), end - start)
    length = abs(change).max()
    shares = np.append(_DISTANCES[length > _DISTANCES] / length, 1)[:, None]
    return np.where(vanishing, start * np.exp(shares * change), start + shares * change)
