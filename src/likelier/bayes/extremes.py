"""A likelihood in the far places that vague priors reach, where floating point fails.

A rate can be nearer to 0 than any float, and formulas break down at sizes like
e^30, whichever scale they are given on. By then a likelihood has usually levelled
off, so it is held at its last trustworthy value.
"""

import numpy as np

from likelier.errors import Array
from likelier.model.scales import Scale
from likelier.terrain.rounding import Fenced
from likelier.terrain.surface import Surface, noise_in

FAR = 18  # on the free scale


class Extremes:
    """Gives the log-likelihood at rows of `z`, however far out.

    Attributes:
        edges: The lowest and highest `z` that floating point can tell from a bound.
    """

    def __init__(self, surface: Surface, scale: Scale, start: Array):
        bounds = np.array([scale.low, scale.high])
        gaps = np.maximum(1e-13 * abs(bounds), 1e-80) * [[1], [-1]]
        # There and back again, so that rounding does not move an edge any further.
        edges = scale.free(scale.natural(scale.free(bounds + gaps)))
        self.edges = np.where(np.isinf(bounds), bounds, edges)
        origin = np.where(scale.bounded & (abs(start) > 25), 0, start)
        self._surface, self._fenced = surface, Fenced(surface, origin)
        # Where ordinary values are as large as FAR, there is nothing to inspect.
        self._inspected = np.array([abs(origin) > FAR - 2] * 2)

    def __call__(self, z: Array) -> Array:
        if abs(z).max(initial=0) > FAR:
            visited = np.array([(z < -FAR).any(axis=0), (z > FAR).any(axis=0)])
            for side, i in np.argwhere(visited & ~self._inspected):
                self._inspect(side, i)
        return self._fenced(z.clip(*self.edges))

    def _inspect(self, side: int, i: int) -> None:
        """If one coordinate's curve has levelled off, fence off any noise beyond."""
        self._inspected[side, i] = True
        points = np.tile(self._fenced.origin, (3, 1))
        points[:, i] = (2 * side - 1) * np.array([FAR - 2, FAR, 60])
        if np.ptp(self._fenced(points[:2])) < 0.1:
            self._fenced.fence_off(points[2].clip(*self.edges), only=i)

    def ruined(self, z: Array, heights: Array) -> Array:
        """The rows that are mere noise all the same, as when two sizes grow at once."""
        far = np.flatnonzero(((abs(z) > 28) & (abs(z) < 700)).any(axis=1))
        highest = far[np.argsort(-heights[far])[:8]]
        if len(far) and self._is_noisy(z[highest]).any():
            return far[self._is_noisy(z[far])]
        return far[:0]

    def unresolved(self, z: Array, mass: Array) -> int | None:
        """A coordinate whose posterior depends on places that cannot be computed."""
        if abs(z).max() < FAR:
            return None
        edge = z.clip(*self.edges)
        lost = (z != edge) | (self._surface.bounded & (abs(edge) > 195))
        for i in np.flatnonzero(mass @ lost > 2e-4).tolist():
            # Beyond an edge is no loss if the likelihood has stopped changing.
            point = edge[(mass * lost[:, i]).argmax()]
            inward = point - 3 * np.sign(point) * (np.arange(len(point)) == i)
            level = np.ptp(self(np.array([point, inward]))) < 1e-4
            if not (level and point[i] in self.edges[:, i]):
                return i
        # Nor may the posterior be pressed up against the noise.
        draws = np.random.default_rng(0).choice(z, 200, p=mass)
        further = draws + 3 * np.sign(draws) * (abs(draws) > FAR)
        ruined = self.ruined(further, abs(further).max(axis=1))
        return int(abs(further[ruined[0]]).argmax()) if len(ruined) > 2 else None

    def _is_noisy(self, z: Array) -> Array:
        # Past e^34 every digit is lost and the nonsense is smooth, so look there.
        probes = self._surface.jittered(np.where(abs(z) < 700, z.clip(-34, 34), z))
        heights = self(probes.reshape(-1, z.shape[1])).reshape(len(z), -1)
        return noise_in(heights) > 0.1 + 1e-4 * abs(heights[:, 0])


def drawn_in(z: Array) -> Array:
    """Bring each row's far coordinates in together, so that sizes keep their ratio."""
    far = np.sign(z) * ((abs(z) > FAR) & (abs(z) < 700))
    return z - far * ((far * z).max(axis=1, keepdims=True) - 24)
