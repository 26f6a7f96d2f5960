"""A grid around one peak, which widens and refines itself until it is good enough.

The grid is even in coordinates `u`. These are sheared to follow the peak's own
axes, and stretched so that cells grow in the tails. Near the peak one unit of
`u` is one standard deviation.
"""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import correlate1d, map_coordinates

from likelier.errors import Array
from likelier.grids.cloud import Cloud
from likelier.model.scales import Scale
from likelier.terrain.climbing import Peak

STRETCH = 3.0
SIXTH_DIFFERENCE = (1, -6, 15, -20, 15, -6, 1)  # nearly 0 along a smooth curve
# Each of these is for one, two and three parameters.
FIRST_NODES = (129, 29, 21)
MAX_CELLS = (1_000_000, 600_000, 2_500_000)
SMOOTH_ENOUGH = (0.001, 0.002, 0.008)
RIM = (1e-5, 2e-4, 5e-4)  # the most variance that may lie in negligible cells
# Multiples of these, less their whole parts, fill a line, square or cube evenly.
EVEN_STEPS = ((), (0.618034,), (0.754878, 0.569840), (0.819173, 0.671044, 0.549700))


class TooRough(Exception):
    """No grid of a reasonable size can follow this posterior."""


class Patch:
    """One peak's grid.

    Attributes:
        nodes: The values of `u` along each axis.
        heights: The log of the density, per unit of `u`, at each node.
        depth: Heights further than this below the top are negligible.
    """

    def __init__(self, log_density: Callable[[Array], Array], scale: Scale, peak: Peak):
        self.log_density, self.scale, self.peak = log_density, scale, peak
        self.k, self.depth = len(peak.z), 23  # one part in 1e10
        even = np.linspace(-6, 6, FIRST_NODES[self.k - 1])
        # Unequal spacings keep a diagonal cliff from lining up with the nodes.
        self.nodes = [even * 1.0732**axis for axis in range(self.k)]
        self.heights = np.full([len(even)] * self.k, -np.inf)
        self._known = np.zeros(self.heights.shape, bool)
        self._evaluate(~self._known)

    @property
    def spacing(self) -> Array:
        return np.array([nodes[1] - nodes[0] for nodes in self.nodes])

    def z_at(self, index: Array) -> Array:
        """Points on the free scale, from columns of whole or fractional indices."""
        bent = STRETCH * np.sinh(self._u_at(index) / STRETCH)
        return (self.peak.axes @ bent + self.peak.z[:, None]).T

    def _u_at(self, index: Array) -> Array:
        return index * self.spacing[:, None] + [nodes[:1] for nodes in self.nodes]

    def cells(self) -> Cloud:
        """The nodes that have a height, and the mass around each."""
        possible = self.heights > -np.inf
        index, heights = np.argwhere(possible).T, self.heights[possible]
        z, log_size = self.z_at(index), np.log(self.spacing).sum()
        return Cloud(self.scale, z, heights, heights + log_size)

    def settle(self, others: float) -> None:
        """Improve the grid. `others` is the height of the highest patch."""
        while True:
            top = max(self.heights.max(), others)
            live = self.heights > top - self.depth
            # Most of a box is empty corners, so look only beside what is alive.
            missing = _with_neighbours(_with_neighbours(live)) & ~self._known
            if missing.any():
                self._evaluate(missing)
            elif not (self._widen(live) or self._refine(top)):
                return

    def _evaluate(self, where: Array) -> None:
        index = np.argwhere(where).T
        volume = np.cosh(self._u_at(index) / STRETCH).T * self.peak.axes.diagonal()
        self.heights[where] = self.log_density(self.z_at(index)) + np.log(volume).sum(1)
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
        impossible = self._known & (self.heights == -np.inf)
        if self.k > 1 and root[_with_neighbours(impossible)].max(initial=0) > 0.1:
            raise TooRough  # only along one axis can we afford to close in on a cliff
        whole = (root**2).sum() / np.exp(self.heights.max() - top)
        # An SD can rest on a faint, thin tail. So go deeper while the rim matters,
        # and count far places for more.
        cloud = self.cells()
        sds, rim = cloud.sds_away(), cloud.heights < top - self.depth
        if np.exp(cloud.heights[rim] - top) @ sds[rim] ** 2 > RIM[self.k - 1] * whole:
            self.depth += 10 // self.k
            return True
        stakes = root / whole
        stakes[self.heights > -np.inf] *= np.clip(sds**2 / 40, 1, 1e6)
        bumps = (correlate1d(root, SIXTH_DIFFERENCE, axis) for axis in range(self.k))
        wiggles = np.array([(abs(each) * stakes).sum() for each in bumps])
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

    def steepest(self, quantity: Callable[[Array], Array]) -> int | None:
        """An axis along which a quantity steadily rises or falls, if there is one."""
        live = np.argwhere(self.heights > self.heights.max() - 8)
        steps = np.eye(self.k + 1, self.k, -1)[:, None]  # none, then along each axis
        index = np.concatenate(live[:: len(live) // 2000 + 1] + steps).T
        values = quantity(self.scale.natural(self.z_at(index))).reshape(self.k + 1, -1)
        changes = values[1:] - values[0]
        shares = np.nan_to_num(changes / abs(changes).sum(axis=0))
        overall = shares.mean(axis=1)
        axis = int(abs(overall).argmax())
        return axis if np.mean(shares[axis] * overall[axis] < 0.03) < 0.01 else None

    def spread(self, count: int, axis: int | None) -> tuple[Array, Array]:
        """About `count` points between the nodes, and weights that sum to 1.

        Nodes are enough for averages. Quantiles need finer steps, and a spline
        supplies them: along one axis if that will do, and otherwise along all.
        """
        turn = np.roll(np.arange(self.k), -1 - (axis or 0))  # that axis goes last
        root = np.exp((self.heights - self.heights.max()) / 2).transpose(turn)
        # Heavier cells get more points, but not in proportion: tails matter too.
        used = (root > 1e-6) & ~_with_neighbours(root == 0)
        claims = root[used] ** 0.8
        counts = np.ceil(count * claims / claims.sum()).astype(int)
        index = np.repeat(np.argwhere(used).T.astype(float), counts, axis=1)
        serial, steps = np.arange(counts.sum()), np.repeat(counts, counts)
        if axis is None:
            index += _fraction(np.outer(EVEN_STEPS[self.k], serial)) - 0.5
            fine = map_coordinates(root, index, mode="nearest")
        else:
            # Staggering the lines keeps their points from falling in rows.
            stagger = _fraction(0.5 + EVEN_STEPS[self.k - 1] @ index[:-1])
            along = _fraction((serial + stagger) / steps) - 0.5
            index[-1] += along
            end_to_end = np.repeat(np.flatnonzero(used), counts) + along
            fine = map_coordinates(root.ravel(), end_to_end[None], mode="nearest")
        weights = fine**2 / steps
        return self.z_at(index[turn.argsort()]), weights / weights.sum()

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        mass = np.exp(self.heights - self.heights.max())
        clear_of_cliffs = ~_with_neighbours(mass == 0)
        # Scattering draws between the nodes widens the posterior; this undoes it.
        for axis in range(self.k):
            mass = mass - np.diff(mass, 2, axis, prepend=0, append=0) / 12
        mass = np.maximum(mass, 0).ravel() * clear_of_cliffs.ravel()
        cells = rng.choice(len(mass), size, p=mass / mass.sum())
        index = np.unravel_index(cells, self.heights.shape)
        return self.z_at(index + rng.triangular(-1, 0, 1, (self.k, size)))


def _with_neighbours(cells: Array) -> Array:
    """The marked cells, and all that touch them."""
    cells = cells.copy()
    for axis in range(cells.ndim):
        lines = np.moveaxis(cells, axis, 0)
        lines[1:] |= lines[:-1]
        lines[:-1] |= lines[1:]
    return cells


def _fraction(x: Array) -> Array:
    return x - np.floor(x)  # several times quicker than x % 1
