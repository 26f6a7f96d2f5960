"""A log-likelihood or log-posterior as a landscape, and ways to measure it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from likelier.errors import Array
from likelier.model.scales import FARTHEST
from likelier.terrain.rounding import Fenced

# Tiny moves change nothing but rounding errors. Whatever a straight line
# through the heights leaves unexplained is the noise.
_JITTER = np.array([-1, -0.43, 0.29, 0.71, 1.13, 0])
_LINE = np.vander(_JITTER, 2)
_UNEXPLAINED = np.eye(len(_JITTER)) - _LINE @ np.linalg.pinv(_LINE)


@dataclass(frozen=True)
class Surface:
    """Height as a function of points on the free scale.

    Attributes:
        function: Rows of points in, heights out; `-inf` where impossible.
        bounded: Which coordinates are logs or logits.
        typical: The rough size of each other coordinate.
        fences: What keeps the log-likelihood within it from rounding error.
        grain: A relative change in a coordinate that only stirs the rounding errors.
    """

    function: Callable[[Array], Array]
    bounded: Array
    typical: Array
    fences: Fenced | None = None
    grain: float = 1e-12

    def __call__(self, z: Array) -> Array:
        rows = z.reshape(-1, z.shape[-1])
        if abs(rows).max(initial=0) < FARTHEST:
            return self.function(rows).reshape(z.shape[:-1])
        heights = np.full(len(rows), -np.inf)
        within = (abs(rows) < self.farthest).all(axis=1)
        if within.any():
            heights[within] = self.function(rows[within])
        return heights.reshape(z.shape[:-1])

    @property
    def farthest(self) -> Array:
        return np.where(self.bounded, FARTHEST, 1e100)

    def unit(self, z: Array) -> Array:
        """What counts as a big step in each coordinate, whatever its units."""
        return np.where(self.bounded, 0.5, np.maximum(abs(z), self.typical))

    def near(self, z: Array) -> Array:
        """Two points that differ from `z`, and each other, in every coordinate."""
        shifts = np.sin(np.outer([1, 4], np.arange(1, len(z) + 1)))
        return z + 0.1 * self.unit(z) * shifts

    def holding(self, held: Array, z: Array) -> "Surface":
        """The surface over the other coordinates, with the held ones as in `z`."""

        def function(rows: Array) -> Array:
            points = np.tile(z, (len(rows), 1))
            points[:, ~held] = rows
            return self.function(points)

        return Surface(
            function, self.bounded[~held], self.typical[~held], None, self.grain
        )

    def on_log_scale(
        self, z: Array
    ) -> tuple["Surface", Array, Callable[[Array], Array]]:
        """The surface over the logs of the sizes; `z` on it; and the way back."""
        logged = ~self.bounded & (z != 0)

        def back(logs: Array) -> Array:
            return np.where(logged, np.sign(z) * np.exp(logs), logs)

        surface = Surface(
            lambda logs: self.function(back(logs)), self.bounded | logged, self.typical
        )
        return (
            replace(surface, grain=self.grain),
            np.where(logged, np.log(abs(z)), z),
            back,
        )

    def overflows_at(self, z: Array) -> bool:
        """Is the point impossible only because a number is too large or small?"""
        flags: list[object] = []
        with np.errstate(
            over="call", under="call", call=lambda *flag: flags.append(flag)
        ):
            return bool(self(z) == -np.inf and flags)

    def believe(self, z: Array) -> None:
        """Look for rounding error along paths from `z`, which is free of it."""
        if self.fences:
            self.fences.origin = z

    def fence_off(self, end: Array, only: int | None = None) -> bool:
        """Does rounding error lie on the way to `end`? If so, it no longer will."""
        return self.fences is not None and self.fences.fence_off(end, only)

    def blur(self, z: Array) -> Array | float:
        return self.fences.blur(z) if self.fences else 0

    def drawn_in(self, z: Array) -> "Surface | None":
        """The surface with nearer fences, to see if a result at `z` depends on them."""
        nearer = self.fences.drawn_in(z) if self.fences else None
        return replace(self, function=nearer, fences=nearer) if nearer else None

    def held_back(self, z: Array) -> Array:
        return z if self.fences is None else self.fences.held_back(z)

    def sized_at(self, z: Array) -> "Surface":
        """Enlarge the typical size of any coordinate too small to be felt."""
        typical, numb = self.typical.copy(), ~self.bounded
        for factor in 1000.0 ** np.arange(6):
            if not numb.any():
                break
            steps = np.diag(factor * self.typical)[numb]
            heights = self(np.vstack([z, z + steps, z - steps]))
            felt = (abs(heights[1:] - heights[0]) > 1e-3).reshape(2, -1).any(axis=0)
            found = np.flatnonzero(numb)[felt]
            typical[found] *= factor
            numb[found] = False
        return replace(self, typical=typical)

    def with_grain_at(self, z: Array) -> "Surface":
        """Allow for single-precision arithmetic, which ignores small changes."""
        steps = np.diag(self.unit(z))
        heights = self(np.vstack([z, z + 3e-10 * steps, z + 1e-5 * steps]))
        tiny, small = abs(heights[1:] - heights[0]).reshape(2, -1)
        coarse = (tiny == 0) & (small > 1e-8 * abs(heights[0]))
        return replace(self, grain=2e-6) if coarse.any() else self

    def jittered(self, z: Array) -> Array:
        """Points a hair's breadth from each point, ending with the point itself."""
        return z[..., None, :] * (1 + self.grain * _JITTER[:, None])

    def along_axes(self, z: Array, distances: Array) -> tuple[Array, Array]:
        """Points and heights as each coordinate moves alone, down then up.

        `distances` is shaped (coordinate, rung) and the heights are shaped
        (coordinate, direction, rung).
        """
        moves = distances[:, None, :, None] * np.array([-1, 1])[:, None, None]
        points = z + moves * np.eye(len(z))[:, None, None, :]
        return points, self(points)


def noise_in(heights: Array) -> Array:
    """The rounding error shown by each row of heights at jittered points."""
    centre = heights[..., -1:]
    scatter = abs((heights - centre) @ _UNEXPLAINED).max(axis=-1)
    # Beside an impossible region the scatter is NaN, which fmax passes over.
    least = 4e-16 * np.minimum(abs(centre[..., 0]) + 4, 1e200)
    return np.fmax(np.where(scatter < 1e200, scatter, 0), least)
