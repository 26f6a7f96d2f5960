"""A grid around one peak, which widens and refines itself until it is good enough.

The grid is even in coordinates `u`. These are sheared to follow the peak's own
axes, and stretched so that cells grow in the tails. Near the peak one unit of
`u` is one standard deviation.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.interpolate import CubicSpline

from likelier.climbing import Peak
from likelier.errors import Array, InferenceError

MAX_CELLS = 4_500_000
NEGLIGIBLE = 23  # log units below the top: one part in 1e10
STRETCH = 3.0
CHUNK = 200_000


class Patch:
    """Attributes:
    nodes: The values of `u` along each axis.
    heights: The log of the density, per unit of `u`, at each node.
    """

    def __init__(self, log_density: Callable[[Array], Array], peak: Peak):
        k = len(peak.z)
        self.log_density, self.peak = log_density, peak
        self.nodes = [
            np.linspace(-8, 8, 129) if k == 1 else np.linspace(-6, 6, 145 // k + 1)
        ] * k
        self.heights = np.full([len(nodes) for nodes in self.nodes], np.nan)
        self._fill()

    @property
    def spacing(self) -> Array:
        return np.array([nodes[1] - nodes[0] for nodes in self.nodes])

    def z_at(self, index: Sequence[Array]) -> tuple[Array, Array]:
        """Points on the free scale, and their `u`, for whole or fractional indices."""
        u = np.column_stack(index) * self.spacing + [nodes[0] for nodes in self.nodes]
        return self.peak.z + STRETCH * np.sinh(u / STRETCH) @ self.peak.axes.T, u

    def cells(self, top: float) -> tuple[Array, Array]:
        """The points that matter, and the mass around each in units of e^top."""
        index = np.nonzero(self.heights > top - 2 * NEGLIGIBLE)
        return self.z_at(index)[0], np.exp(
            self.heights[index] - top
        ) * self.spacing.prod()

    def settle(self, others: float) -> None:
        """Improve the grid. `others` is the height of the highest patch."""
        before, calm = None, 0
        while True:
            while self._widen(max(self.heights.max(), others)):
                self._fill()
            top = max(self.heights.max(), others)
            rough = self._rough_axes(top)
            if not rough:
                return
            # At a cliff the grid is never smooth, but its answers stop changing.
            now = self._summary(top)
            calm = (
                calm + 1 if before is not None and abs(now - before).max() < 4e-4 else 0
            )
            if calm == 2:
                return
            before = now
            for axis in rough:
                nodes = self.nodes[axis]
                self._regrid(
                    axis,
                    np.linspace(nodes[0], nodes[-1], 2 * len(nodes) - 1),
                    slice(None, None, 2),
                )
            self._fill()

    def _fill(self) -> None:
        missing = np.flatnonzero(np.isnan(self.heights))
        log_size = np.log(self.peak.axes.diagonal()).sum()
        for first in range(0, len(missing), CHUNK):
            chunk = missing[first : first + CHUNK]
            z, u = self.z_at(np.unravel_index(chunk, self.heights.shape))
            stretch = np.log(np.cosh(u / STRETCH)).sum(axis=1) + log_size
            self.heights.flat[chunk] = self.log_density(z) + stretch

    def _regrid(self, axis: int, nodes: Array, old: slice) -> None:
        shape = list(self.heights.shape)
        shape[axis] = len(nodes)
        if np.prod(shape) > MAX_CELLS or abs(nodes).max() > 200:
            raise InferenceError(
                f"The grid reached its limit of {MAX_CELLS:,} cells without settling. "
                "The posterior may be a thin curved ridge, or end at a cliff where "
                "loglik becomes impossible. Use mcmc(), or write the model so that "
                "the priors' ranges hold only possible values."
            )
        heights = np.full(shape, np.nan)
        np.moveaxis(heights, axis, 0)[old] = np.moveaxis(self.heights, axis, 0)
        self.nodes[axis], self.heights = nodes, heights

    def _widen(self, top: float) -> bool:
        """Push out every face of the grid that still has something on it."""
        faces = [
            np.moveaxis(self.heights, axis, 0)[[0, -1]].reshape(2, -1).max(axis=1)
            for axis in range(len(self.nodes))
        ]
        live = np.array(faces) > top - NEGLIGIBLE
        for axis in np.flatnonzero(live.any(axis=1)):
            nodes, step = self.nodes[axis], self.spacing[axis]
            below, above = live[axis] * round(1.5 / step)
            wider = nodes[0] + step * np.arange(-below, len(nodes) + above)
            self._regrid(axis, wider, slice(below, below + len(nodes)))
        return bool(live.any())

    def _rough_axes(self, top: float) -> list[int]:
        """Axes along which a smooth curve through the nodes could not be trusted."""
        root = np.exp((self.heights - top) / 2)
        whole = (root**2).sum() / np.exp(self.heights.max() - top)
        wiggles = []
        for axis in range(root.ndim):
            lines = np.moveaxis(root, axis, 0)
            wiggles.append((abs(np.diff(lines, 6, axis=0)) * lines[3:-3]).sum() / whole)
        enough = 0.002 if root.ndim == 1 else 0.008
        return [i for i, w in enumerate(wiggles) if w > max(enough, max(wiggles) / 8)]

    def _summary(self, top: float) -> Array:
        """The log mass, and the mean and SD of each `u`, weighed by importance."""
        mass = np.exp(self.heights - self.heights.max())
        numbers = [np.log(mass.sum() * self.spacing.prod()) + self.heights.max()]
        for axis, u in enumerate(self.nodes):
            margin = np.moveaxis(mass, axis, 0).reshape(len(u), -1).sum(axis=1)
            mean = np.average(u, weights=margin)
            numbers += [mean, np.sqrt(np.average((u - mean) ** 2, weights=margin))]
        return np.array(numbers)

    def spread_along(self, axis: int, count: int, top: float) -> tuple[Array, Array]:
        """Weighted points between the nodes, dense along one axis.

        Nodes are enough for averages. Quantiles need finer steps in the
        direction in which the quantity changes, and a spline supplies them.
        """
        root = np.exp((np.moveaxis(self.heights, axis, -1) - top) / 2)
        others, length = root.shape[:-1], root.shape[-1]
        root = root.reshape(-1, length)
        lines = np.flatnonzero(root.max(axis=1) > 1e-5 * root.max())
        root = root[lines]
        factor = int(np.clip(4 * count / root.size, 2, 32))
        between = (np.arange((length - 1) * factor) + 0.5) / factor
        fine = abs(CubicSpline(np.arange(length), root, axis=1)(between))
        fine = (fine * (root[:, between.round().astype(int)] > 0)).ravel()

        # Spacing the points by the root of the density gives the tails their share.
        running = np.append(0, np.cumsum(fine))
        marks = (np.arange(count) + 0.5) / count * running[-1]
        place = np.interp(marks, running, np.arange(len(running), dtype=float))
        cell = place.astype(int)
        line = cell // len(between)
        index = list(np.unravel_index(lines[line], others)) if others else []
        index.insert(axis, (place - line * len(between)) / factor)
        share = running[-1] / count / factor * self.spacing.prod()
        return self.z_at(index)[0], fine[cell] * share

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        mass = np.exp(self.heights - self.heights.max())
        # Scattering draws across a cell widens the posterior; this undoes it.
        for axis in range(mass.ndim):
            mass = mass - np.diff(mass, 2, axis, prepend=0, append=0) / 24
        mass = np.where(self.heights > -np.inf, np.maximum(mass, 0), 0).ravel()
        cells = rng.choice(len(mass), size, p=mass / mass.sum())
        index = np.unravel_index(cells, self.heights.shape)
        return self.z_at([i + rng.random(size) - 0.5 for i in index])[0]
