"""A grid around one peak, which widens and refines itself until it is good enough.

The grid is even in coordinates `u`. These are sheared to follow the peak's own
axes, and stretched so that cells grow in the tails. Near the peak one unit of
`u` is one standard deviation.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import map_coordinates

from likelier.climbing import Peak
from likelier.cloud import Cloud
from likelier.errors import Array
from likelier.scales import Scale

NEGLIGIBLE = 23  # log units below the top: one part in 1e10
STRETCH = 3.0
# Each of these is for one, two and three parameters.
FIRST_NODES = (129, 29, 21)
MAX_CELLS = (1_000_000, 600_000, 2_500_000)
SMOOTH_ENOUGH = (0.001, 0.002, 0.008)
# Multiples of these, less their whole parts, fill a line, square or cube evenly.
EVEN_STEPS = ([], [0.618034], [0.754878, 0.569840], [0.819173, 0.671044, 0.549700])


class TooRough(Exception):
    """No grid of a reasonable size can follow this posterior."""


class Patch:
    """One peak's grid.

    Attributes:
        nodes: The values of `u` along each axis.
        heights: The log of the density, per unit of `u`, at each node.
    """

    def __init__(self, log_density: Callable[[Array], Array], scale: Scale, peak: Peak):
        self.log_density, self.scale, self.peak = log_density, scale, peak
        self.k = len(peak.z)
        even = np.linspace(-6, 6, FIRST_NODES[self.k - 1])
        # Unequal spacings keep a diagonal cliff from lining up with the nodes.
        self.nodes = [even * 1.0732**axis for axis in range(self.k)]
        self.heights = np.full([len(even)] * self.k, -np.inf)
        self._known = np.zeros(self.heights.shape, bool)
        self._evaluate(~self._known)

    @property
    def spacing(self) -> Array:
        return np.array([nodes[1] - nodes[0] for nodes in self.nodes])

    def z_at(self, index: Sequence[Array]) -> tuple[Array, Array]:
        """Points on the free scale, and their `u`, for whole or fractional indices."""
        u = np.column_stack(index) * self.spacing + [nodes[0] for nodes in self.nodes]
        return self.peak.z + STRETCH * np.sinh(u / STRETCH) @ self.peak.axes.T, u

    def cells(self) -> Cloud:
        """The nodes that have a height, and the mass around each."""
        index = np.nonzero(self.heights > -np.inf)
        heights = self.heights[index]
        return Cloud(self.z_at(index)[0], heights, heights + np.log(self.spacing).sum())

    def settle(self, others: float) -> None:
        """Improve the grid. `others` is the height of the highest patch."""
        while True:
            top = max(self.heights.max(), others)
            live = self.heights > top - NEGLIGIBLE
            # Most of a box is empty corners, so look only beside what is alive.
            missing = _with_neighbours(_with_neighbours(live)) & ~self._known
            if missing.any():
                self._evaluate(missing)
            elif not (self._widen(live) or self._refine(top)):
                return

    def _evaluate(self, where: Array) -> None:
        z, u = self.z_at(np.nonzero(where))
        stretch = np.log(np.cosh(u / STRETCH) * self.peak.axes.diagonal()).sum(axis=1)
        self.heights[where] = self.log_density(z) + stretch
        self._known |= where

    def _widen(self, live: Array) -> bool:
        """Push out every face of the grid that still has something on it."""
        faces = np.array(
            [[live.take(end, axis).any() for end in (0, -1)] for axis in range(self.k)]
        )
        for axis in np.flatnonzero(faces.any(axis=1)).tolist():
            nodes, step = self.nodes[axis], self.spacing[axis]
            below, above = faces[axis] * round(1.5 / step)
            wider = nodes[0] + step * np.arange(-below, len(nodes) + above)
            self._regrid(axis, wider, slice(below, below + len(nodes)))
        return bool(faces.any())

    def _refine(self, top: float) -> bool:
        """Halve the cells along axes where a smooth curve could not be trusted."""
        root = np.exp((self.heights - top) / 2)
        whole = (root**2).sum() / np.exp(self.heights.max() - top)
        # Far places count for more, because an SD can rest on a faint, thin tail.
        cells, stakes = self.cells(), root / whole
        sds = cells.sds_away(self.scale.natural(cells.z))
        stakes[self.heights > -np.inf] *= np.clip(sds**2 / 5, 1, 1e6)
        wiggles = np.zeros(self.k)
        for axis in range(self.k):
            bumps = abs(np.diff(np.moveaxis(root, axis, 0), 6, axis=0))
            wiggles[axis] = (bumps * np.moveaxis(stakes, axis, 0)[3:-3]).sum()
        rough = wiggles > max(SMOOTH_ENOUGH[self.k - 1], wiggles.max() / 8)
        for axis in np.flatnonzero(rough).tolist():
            nodes = self.nodes[axis]
            finer = np.linspace(nodes[0], nodes[-1], 2 * len(nodes) - 1)
            self._regrid(axis, finer, slice(None, None, 2))
        return bool(rough.any())

    def _regrid(self, axis: int, nodes: Array, old: slice) -> None:
        shape = list(self.heights.shape)
        shape[axis] = len(nodes)
        if np.prod(shape) > MAX_CELLS[self.k - 1] or abs(nodes).max() > 200:
            raise TooRough
        heights, known = np.full(shape, -np.inf), np.zeros(shape, bool)
        place = (slice(None),) * axis + (old,)
        heights[place], known[place] = self.heights, self._known
        self.nodes[axis], self.heights, self._known = nodes, heights, known

    def spread_along(self, axis: int, count: int, top: float) -> tuple[Array, Array]:
        """Weighted points between the nodes, dense along one axis.

        Nodes are enough for averages. Quantiles need finer steps in the
        direction in which the quantity changes, and a spline supplies them.
        """
        root = np.exp((np.moveaxis(self.heights, axis, -1) - top) / 2)
        lines = np.argwhere(root.max(axis=-1) > 1e-4 * root.max())
        root = root[tuple(lines.T)].reshape(len(lines), -1).T
        owner, steps = _share_out(count, (root[:-1] * root[1:]).ravel())
        cell, line = np.divmod(owner, len(lines))
        # Staggering the lines keeps their points from falling in rows.
        stagger = (0.5 + lines @ EVEN_STEPS[self.k - 1]) % 1
        part = (np.arange(len(owner)) % steps + stagger[line]) / steps
        fine = np.zeros(())
        for coefficients in CubicSpline(np.arange(len(root)), root).c:
            fine = fine * part + coefficients.take(owner)
        index = [column[line] for column in lines.T]
        index.insert(axis, cell + part)
        return self.z_at(index)[0], fine**2 * self.spacing.prod() / steps

    def spread(self, count: int, top: float) -> tuple[Array, Array]:
        """The same in every direction at once, which takes many more points."""
        root = np.exp((self.heights - top) / 2)
        owner, steps = _share_out(count, self._clear_of_cliffs(root**2).ravel())
        within = np.outer(EVEN_STEPS[self.k], np.arange(len(owner))) % 1 - 0.5
        index = list(np.unravel_index(owner, root.shape) + within)
        fine = map_coordinates(root, index, mode="nearest")
        return self.z_at(index)[0], fine**2 * self.spacing.prod() / steps

    def _clear_of_cliffs(self, mass: Array) -> Array:
        return np.where(_with_neighbours(self.heights == -np.inf), 0, mass)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        mass = np.exp(self.heights - self.heights.max())
        # Scattering draws across a cell widens the posterior; this undoes it.
        for axis in range(self.k):
            mass = mass - np.diff(mass, 2, axis, prepend=0, append=0) / 24
        mass = self._clear_of_cliffs(np.maximum(mass, 0)).ravel()
        cells = rng.choice(len(mass), size, p=mass / mass.sum())
        index = np.unravel_index(cells, self.heights.shape)
        return self.z_at([i + rng.random(size) - 0.5 for i in index])[0]


def _with_neighbours(cells: Array) -> Array:
    """The marked cells, and all that touch them."""
    cells = cells.copy()
    for axis in range(cells.ndim):
        lines = np.moveaxis(cells, axis, 0)
        lines[1:] |= lines[:-1]
        lines[:-1] |= lines[1:]
    return cells


def _share_out(count: int, mass: Array) -> tuple[Array, Array]:
    """For each of about `count` points, its cell and how many points that cell has."""
    # Heavier cells get more, but not in proportion: intervals end in the tails.
    claims = np.where(mass > 1e-12 * mass.max(), mass**0.3, 0)
    counts = np.ceil(count * claims / claims.sum()).astype(int)
    return np.repeat(np.arange(len(mass)), counts), np.repeat(counts, counts)
