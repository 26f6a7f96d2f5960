"""Keeping a search out of places where rounding error has ruined the heights.

Formulas such as `gammaln(size + y) - gammaln(size)` and `1 - exp(-rate)` lose
their digits as a parameter heads for a limit. The heights level off, then turn
noisy, and then turn smooth again but quite wrong. So no single point can be
judged, only the path to it. Where noise begins along a path, a fence goes up,
and the heights beyond it are worked out from those before it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from likelier.errors import Array

TOLERATED = 2e-6  # noise in a log-likelihood
# Whatever a cubic through these unevenly spaced heights leaves unexplained is noise.
_SHAKES = np.array([-1, -0.62, -0.17, 0.29, 0.71, 1.13])
_CUBIC = np.vander(_SHAKES, 4)
_UNEXPLAINED = np.eye(len(_SHAKES)) - _CUBIC @ np.linalg.pinv(_CUBIC)
# A coordinate may be a logarithm, with all its trouble below 60, or may not.
_DISTANCES = np.append(np.arange(1, 60, 1.5), 2.0 ** np.arange(6, 70))


@dataclass(frozen=True)
class Fence:
    """Coordinate `i` cannot be trusted between `edge` and its `limit`.

    Attributes:
        converges: Whether the heights are closing in on a value as `i` moves
            alone. If not, the way there may be a ridge, so `i` is just held back.
    """

    i: int
    edge: float
    limit: float
    converges: bool = False

    def distance(self, z: Array) -> Array:
        """How far each point is from the limit, in units that put the edge at 1."""
        x = z[..., self.i]
        if self.limit != 0 and abs(self.edge) < 100:  # so the coordinate is a log
            return np.exp((self.edge - x) * np.sign(self.limit))
        ratio = x / self.edge if self.limit == 0 else self.edge / x
        return np.where(ratio > 0, ratio, np.inf)

    def at(self, distance: float) -> float:
        if self.limit != 0 and abs(self.edge) < 100:
            return self.edge - np.log(distance) * np.sign(self.limit)
        return self.edge * distance if self.limit == 0 else self.edge / distance

    def moved(self, z: Array, distance: float = 1) -> Array:
        """The points, with any that are nearer the limit brought back this far."""
        z = z.copy()
        z[..., self.i] = np.where(
            self.distance(z) < distance, self.at(distance), z[..., self.i]
        )
        return z


class Fenced:
    """Heights for rows of points, mended beyond any fences.

    Attributes:
        origin: A point at which the heights can be believed.
    """

    def __init__(self, function: Callable[[Array], Array], origin: Array):
        self._function, self.origin = function, origin
        self._fences: list[Fence] = []

    def __call__(self, z: Array) -> Array:
        if not self._fences:
            return self._function(z)
        inside = self._inside(z)
        heights = self._function(inside)
        remainder = np.zeros(len(z))
        for fence in self._fences:
            rows = np.flatnonzero(
                (fence.distance(z) < 1) & (inside[:, fence.i] == fence.edge)
            )
            if fence.converges and len(rows):
                # What is left to gain is in proportion to the distance from the limit.
                rise = heights[rows] - self._function(fence.moved(inside[rows], 4))
                rise = np.where(abs(rise) < 1, rise, 0)
                remainder[rows] += rise / 3 * (1 - fence.distance(z[rows]))
        return heights + remainder

    def _inside(self, z: Array) -> Array:
        for fence in self._fences:
            z = fence.moved(z)
        return z

    def held_back(self, z: Array) -> Array:
        """The points whose heights these points are really given."""
        for fence in self._fences:
            z = z if fence.converges else fence.moved(z)
        return z

    def blur(self, z: Array) -> Array | float:
        """The noise to expect at each point, which is not always there to measure."""
        near = [fence.distance(z) < 200 for fence in self._fences]
        return TOLERATED / 2 * np.any(near, axis=0) if near else 0

    def drawn_in(self, z: Array) -> "Fenced | None":
        """A copy in which the fences that hold `z` back are nearer, if any do."""
        nearer = Fenced(self, self.origin)
        for fence in self._fences:
            if not fence.converges and fence.distance(z) < 1.2:
                nearer._fences.append(replace(fence, edge=fence.at(4)))
        return nearer if nearer._fences else None

    def fence_off(self, end: Array, only: int | None = None) -> bool:
        """Inspect the path to `end`, and say whether it needed a new fence.

        The path is from the origin, in all coordinates or in `only` one.
        """
        start, end = self.origin, self._inside(end)
        if only is not None:
            start = np.where(np.arange(len(end)) == only, start, end)
        path = _path(start, end)
        if len(path) < 6 or len(self._fences) > 10 * len(end):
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
        sound, spoilt = path[onsets[0]], path[onsets[0] + 2]
        # To blame is the coordinate whose return to the start quietens it most.
        back = np.eye(len(end), dtype=bool)
        _, left = self._shaken(
            np.where(back, start, spoilt), steps[onsets[0] + 2] * ~back
        )
        shrunk = abs(spoilt) < 1e-3 * abs(start)
        moved = (abs(spoilt - start) > 4) | shrunk
        i = int(np.where(moved, left, np.inf).argmin())
        if moved[i]:
            limit = 0 if shrunk[i] else np.copysign(np.inf, end[i] - start[i])
            self._fences.append(self._tested(Fence(i, sound[i], limit), sound))
        return bool(moved[i])

    def _tested(self, fence: Fence, z: Array) -> Fence:
        heights = self(np.array([fence.moved(z, distance) for distance in (16, 4, 1)]))
        before, last = abs(np.diff(heights))
        return replace(
            fence, converges=before < 3 and last < before / 2 + 10 * TOLERATED
        )

    def _shaken(self, z: Array, steps: Array) -> tuple[Array, Array]:
        """Heights, and their noise under small parts of these steps."""
        points = z[:, None] + 1e-4 * _SHAKES[:, None] * steps[:, None]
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
