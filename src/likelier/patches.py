"""A grid around one peak, which widens and refines itself until it is good enough.

The grid is even in coordinates `u`. These are sheared to follow the peak's own
axes, and stretched so that cells grow in the tails. Near the peak one unit of
`u` is one standard deviation.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import maximum_filter

from likelier.climbing import Peak
from likelier.errors import Array, InferenceError

MAX_CELLS = 6_000_000
NEGLIGIBLE = 23  # log units below the top: one part in 1e10
STRETCH = 3.0
CHUNK = 200_000


class Patch:
    """One peak's grid.

    Attributes:
        nodes: The values of `u` along each axis.
        heights: The log of the density, per unit of `u`, around each node.
        has_cliff: Whether a part that matters borders on impossible values.
    """

    def __init__(self, log_density: Callable[[Array], Array], peak: Peak):
        k = len(peak.z)
        self.log_density, self.peak = log_density, peak
        even = np.linspace(-8, 8, 129) if k == 1 else np.linspace(-6, 6, 97 // k + 9)
        # Unequal spacings keep a diagonal cliff from lining up with the nodes.
        self.nodes = [even * 1.0732**axis for axis in range(k)]
        self._at_nodes = np.full([len(nodes) for nodes in self.nodes], np.nan)
        self.has_cliff = False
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

    def recentred(self) -> "Patch":
        """A patch that follows the bulk, for a peak whose own shape is no guide."""
        while self._widen(self.heights.max()):
            self._fill()
        index = np.nonzero(self.heights > self.heights.max() - 8)
        z, mass = self.z_at(index)[0], np.exp(self.heights[index] - self.heights.max())
        if (mass > 0.1).sum() < 3**self.heights.ndim:
            return self
        axes = np.linalg.cholesky(
            np.atleast_2d(np.cov(z.T, aweights=mass))
            + 0.001 * self.peak.axes @ self.peak.axes.T
        )
        centre = np.average(z, axis=0, weights=mass)
        return Patch(self.log_density, replace(self.peak, z=centre, axes=axes))

    def settle(self, others: float) -> None:
        """Improve the grid. `others` is the height of the highest patch."""
        before, change = np.array(np.inf), np.inf
        while True:
            while self._widen(max(self.heights.max(), others)):
                self._fill()
            top = max(self.heights.max(), others)
            rough = self._rough_axes(top)
            if not rough:
                return
            # Across a cliff the grid is never smooth, but its answers stop changing.
            # Along a single axis we can afford to shrink the cliff's cell to nothing.
            if self.heights.ndim > 1:
                self._average_across_cliffs(top)
                now = self._summary()
                sds = np.append(1, now[2::2].repeat(2))
                previous, change = change, (abs(now - before) / sds).max()
                before = now
                full = self.heights.size * 2 ** len(rough) > MAX_CELLS
                if change < (1.5e-3 if full else 3e-4 * (previous < 1.5e-3)):
                    return
            for axis in rough:
                nodes = self.nodes[axis]
                finer = np.linspace(nodes[0], nodes[-1], 2 * len(nodes) - 1)
                self._regrid(axis, finer, slice(None, None, 2))
            self._fill()

    def _heights_at(self, index: Sequence[Array]) -> Array:
        z, u = self.z_at(index)
        stretch = np.log(np.cosh(u / STRETCH) * self.peak.axes.diagonal()).sum(axis=1)
        return self.log_density(z) + stretch

    def _fill(self) -> None:
        self.heights = heights = self._at_nodes
        missing = np.flatnonzero(np.isnan(heights))
        for first in range(0, len(missing), CHUNK):
            chunk = missing[first : first + CHUNK]
            heights.flat[chunk] = self._heights_at(
                np.unravel_index(chunk, heights.shape)
            )

    def _average_across_cliffs(self, top: float) -> None:
        """A cell that a cliff cuts through gets the mean of many points inside it."""
        impossible, live = self.heights == -np.inf, self.heights > top - 14
        cut = np.argwhere(maximum_filter(impossible, 3) & maximum_filter(live, 3))
        self.has_cliff = bool(len(cut))
        if not self.has_cliff:
            return
        k, rng = self.heights.ndim, np.random.default_rng(0)
        pattern = np.outer(np.arange(21), [1, 13, 4][:k]) / 21  # an even lattice
        self.heights = self.heights.copy()
        for cells in np.array_split(cut, 1 + len(cut) * len(pattern) // CHUNK):
            within = (pattern + rng.random((len(cells), 1, k))) % 1 - 0.5
            heights = self._heights_at(list((cells[:, None] + within).reshape(-1, k).T))
            density = np.exp(heights - top).reshape(len(cells), -1).mean(axis=1)
            self.heights[tuple(cells.T)] = top + np.log(density)

    def _regrid(self, axis: int, nodes: Array, old: slice) -> None:
        shape = list(self._at_nodes.shape)
        shape[axis] = len(nodes)
        if np.prod(shape) > MAX_CELLS or abs(nodes).max() > 200:
            raise InferenceError(
                f"The grid reached its limit of {MAX_CELLS:,} cells without settling. "
                "The posterior may be a thin curved ridge, or end at a cliff where "
                "loglik becomes impossible. Use mcmc(), or write the model so that "
                "the priors' ranges hold only possible values."
            )
        heights = np.full(shape, np.nan)
        np.moveaxis(heights, axis, 0)[old] = np.moveaxis(self._at_nodes, axis, 0)
        self.nodes[axis], self._at_nodes = nodes, heights

    def _widen(self, top: float) -> bool:
        """Push out every face of the grid that still has something on it."""
        faces = [
            np.moveaxis(self.heights, axis, 0)[[0, -1]].reshape(2, -1).max(axis=1)
            for axis in range(len(self.nodes))
        ]
        live = np.array(faces) > top - NEGLIGIBLE
        for axis in np.flatnonzero(live.any(axis=1)).tolist():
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
        enough = (0.001, 0.002, 0.008)[root.ndim - 1]
        return [i for i, w in enumerate(wiggles) if w > max(enough, max(wiggles) / 8)]

    def _summary(self) -> Array:
        """The log mass, and the mean and SD of each `u`."""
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
        lines = np.argwhere(root.max(axis=-1) > 1e-4 * root.max())
        root = root[tuple(lines.T)].reshape(len(lines), -1)
        factor = max(count // root.size, 2)
        # Staggering the lines keeps their points from falling in rows.
        stagger = (0.5 + lines @ np.array([0.618034, 0.414214])[: lines.shape[1]]) % 1
        part = (np.arange(factor)[:, None, None] + stagger) / factor
        fine = np.zeros(())
        for coefficient in CubicSpline(np.arange(root.shape[1]), root.T).c:
            fine = fine * part + coefficient
        fine *= np.where(part < 0.5, root.T[:-1], root.T[1:]) > 0
        step, cell, line = np.nonzero(fine > 1e-7 * fine.max())
        index = list(lines[line].T)
        index.insert(axis, cell + part[step, 0, line])
        weights = fine[step, cell, line] ** 2 * self.spacing.prod() / factor
        return self.z_at(index)[0], weights

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        mass = np.exp(self.heights - self.heights.max())
        # Scattering draws across a cell widens the posterior; this undoes it.
        for axis in range(mass.ndim):
            mass = mass - np.diff(mass, 2, axis, prepend=0, append=0) / 24
        mass = np.where(self.heights > -np.inf, np.maximum(mass, 0), 0).ravel()
        cells = rng.choice(len(mass), size, p=mass / mass.sum())
        index = np.unravel_index(cells, self.heights.shape)
        z = self.z_at([i + rng.random(size) - 0.5 for i in index])[0]
        if self.has_cliff and (over := self.log_density(z) == -np.inf).any():
            z[over] = self.draw(int(over.sum()), rng)
        return z
