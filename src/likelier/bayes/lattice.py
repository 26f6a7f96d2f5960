"""A grid around one mode, which widens and refines itself until it is good enough.

Its nodes are evenly spaced in coordinates `u`. These are sheared to follow the
mode's own axes, and stretched by a sinh so that cells grow in the tails. Near the
mode one unit of `u` is one SD. Sums over the nodes are the trapezoidal rule, whose
error falls exponentially for a smooth density (Trefethen and Weideman 2014).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.ndimage import correlate1d, map_coordinates, maximum_filter

from likelier.bayes.modes import Mode
from likelier.bayes.weighted import Sample
from likelier.errors import Array
from likelier.model.scales import Scale

STRETCH = 3.0  # in SDs: where the cells begin to grow
FIRST_REACH = 6.0  # in u, which is 11 SDs
WIDENING = 1.5  # in u: what is added to a side that is still too near
NEGLIGIBLE = 18  # a node matters if it gives e^-18 of the top's mass, or of a variance
DEEPEST = 45  # tails that still matter at e^-45 of the top are too heavy for an SD
CLIFF = 5  # a cliff matters if its brink is within e^-5 of the top
CENTRAL = 8  # nodes within e^-8 of the top cover any usual interval
SLOPES = 500  # nodes that are enough to show whether a quantity ever turns back
GLANCING = 0.03  # an axis with a smaller share of a quantity's slope follows a contour
SELDOM = 0.01  # it will still serve if it does so at only this share of the nodes
TAIL = 40  # in squared SDs; beyond this, the further out a bump is, the more it costs
MAX_EMPHASIS = 1e6  # further still, only a tail too heavy for an SD would gain
NEARLY_AS_ROUGH = 1 / 8  # as the roughest axis; smoother ones wait, to save nodes
SIXTH_DIFFERENCE = (1, -6, 15, -20, 15, -6, 1)  # nearly 0 along a smooth curve
# Each of these is for one, two and three parameters.
FIRST_NODES = (129, 29, 21)  # along each axis
MARGIN = (16, 2, 1)  # nodes to evaluate beyond those that matter
MAX_NODES = (1_000_000, 600_000, 1_000_000)
SMOOTH = (0.001, 0.002, 0.008)  # mean sixth differences at which splines are accurate
# Multiples of these, less their whole parts, fill a line, square or cube evenly.
KRONECKER = ((), (0.618034,), (0.754878, 0.569840), (0.819173, 0.671044, 0.549700))


@dataclass(frozen=True)
class Lattice:
    """A grid of log densities.

    Attributes:
        corner: The value of `u` at the first node.
        spacing: The step in `u` along each axis.
        logs: The log density, per unit of `u`, at each node; `nan` if not evaluated.
        best: The same at the heaviest mode, beside which this one may matter little.
    """

    mode: Mode
    corner: Array
    spacing: Array
    logs: Array
    best: float

    @classmethod
    def around(
        cls,
        mode: Mode,
        log_density: Callable[[Array], Array],
        scale: Scale,
        best: float,
    ) -> Self | None:
        """Grow a grid: widen it while its sides matter, then refine it until smooth.

        Gives None if no grid of a reasonable size is good enough.
        """
        k, nodes = len(mode.z), FIRST_NODES[len(mode.z) - 1]
        corner = np.full(k, -FIRST_REACH)
        spacing = -2 * corner / (nodes - 1)
        grid = cls(mode, corner, spacing, np.full([nodes] * k, np.nan), best)
        from_centre = np.linalg.norm(np.indices([nodes] * k) - nodes // 2, axis=0)
        wanted = from_centre < nodes / 2
        while grid.logs.size < MAX_NODES[k - 1]:
            grid = grid._evaluated(wanted, log_density)
            emphasis, depth = grid._emphasis(scale), grid._depth
            matters = (depth < NEGLIGIBLE + np.log(emphasis)) & (depth < DEEPEST)
            if k > 1 and (depth[_beside(grid.logs == -np.inf)] < CLIFF).any():
                break  # only along one axis can we afford to close in on a cliff
            if (faces := _faces(matters)).any():
                margins = faces * np.ceil(WIDENING / grid.spacing[:, None]).astype(int)
                grid, matters = grid._widened(margins), np.pad(matters, margins)
            elif not (_beside(matters, MARGIN[k - 1]) & np.isnan(grid.logs)).any():
                if not (rough := grid._rough_axes(emphasis)).any():
                    return grid
                grid, matters = grid._refined(rough), _spaced_out(matters, rough, False)
            wanted = _beside(matters, MARGIN[k - 1]) & np.isnan(grid.logs)
        return None

    def z_at(self, index: Array) -> Array:
        """Points on the free scale, from rows of whole or fractional indices."""
        u = self.corner + index * self.spacing
        return self.mode.z + STRETCH * np.sinh(u / STRETCH) @ self.mode.axes.T

    def nodes(self) -> Sample:
        """The nodes that are possible, each weighted by the mass of its cell."""
        possible = self.logs > -np.inf
        index, logs = np.argwhere(possible), self.logs[possible]
        log_weights = logs + np.log(len(logs) * self.spacing.prod())
        return Sample(self.z_at(index), logs - self._log_jacobian(index), log_weights)

    def slopes(self, quantity: Callable[[Array], Array]) -> Array:
        """A quantity's change along each axis, shaped (axis, node, number)."""
        central = np.argwhere(self.logs > np.nanmax(self.logs) - CENTRAL)
        central = central[:: len(central) // SLOPES + 1]
        ahead = [quantity(self.z_at(central + step)) for step in np.eye(self.logs.ndim)]
        return np.array(ahead) - quantity(self.z_at(central))

    def between_nodes(self, count: int, axis: int | None) -> tuple[Array, Array]:
        """About `count` points, and weights that sum to 1.

        Nodes are enough for averages. Quantiles need finer steps, and a cubic
        spline supplies them: along one axis if that will do, or else along all, at
        the points of a Kronecker sequence.
        """
        k, root = self.logs.ndim, self._root / self._root.max()
        order = np.roll(np.arange(k), -1 - (axis or 0))  # that axis goes last
        used = (root > np.exp(-NEGLIGIBLE / 2)) & ~_beside(self.logs == -np.inf)
        root, used = root.transpose(order), used.transpose(order)
        # Heavier cells get more points, but not in proportion: tails matter too.
        counts = np.ceil(count * root[used] / root[used].sum()).astype(int)
        index = np.repeat(np.argwhere(used).astype(float), counts, axis=0)
        serial, sharing = np.arange(len(index)), np.repeat(counts, counts)
        if axis is None:
            index += _centred_fraction(np.outer(serial, KRONECKER[k]))
            fine = map_coordinates(root, index.T, mode="nearest")
        else:
            # Staggering the lines keeps their points from falling in rows.
            stagger = 0.5 + _centred_fraction(0.5 + index[:, :-1] @ KRONECKER[k - 1])
            along = _centred_fraction((serial + stagger) / sharing)
            index[:, -1] += along
            end_to_end = np.repeat(np.flatnonzero(used), counts) + along
            fine = map_coordinates(root.ravel(), end_to_end[None], mode="nearest")
        weights = fine**2 / sharing
        return self.z_at(index[:, order.argsort()]), weights / weights.sum()

    @property
    def _depth(self) -> Array:
        return max(self.best, np.nanmax(self.logs)) - self.logs

    @property
    def _root(self) -> Array:
        """The square root of the density, which is smoother than the density itself."""
        return np.fmax(np.exp(-self._depth / 2), 0)

    def _log_jacobian(self, index: Array) -> Array:
        u = self.corner + index * self.spacing
        return np.log(np.cosh(u / STRETCH) * self.mode.axes.diagonal()).sum(axis=1)

    def _evaluated(self, wanted: Array, log_density: Callable[[Array], Array]) -> Self:
        index, logs = np.argwhere(wanted), self.logs.copy()
        logs[wanted] = log_density(self.z_at(index)) + self._log_jacobian(index)
        return replace(self, logs=logs)

    def _emphasis(self, scale: Scale) -> Array:
        """1 + each node's squared distance in SDs: an SD can rest on a faint tail."""
        sample, emphasis = self.nodes(), np.ones(self.logs.shape)
        emphasis[self.logs > -np.inf] += sample.sds_away(scale) ** 2
        return emphasis

    def _rough_axes(self, emphasis: Array) -> Array:
        """The axes along which a spline could not yet be trusted."""
        k, root = self.logs.ndim, self._root
        stakes = root * root.max() ** 2 / (root**2).sum()
        stakes *= (emphasis / TAIL).clip(1, MAX_EMPHASIS)
        bumps = (correlate1d(root, SIXTH_DIFFERENCE, axis) for axis in range(k))
        roughness = np.array([(abs(each) * stakes).sum() for each in bumps])
        return roughness > max(SMOOTH[k - 1], roughness.max() * NEARLY_AS_ROUGH)

    def _widened(self, margins: Array) -> Self:
        logs = np.pad(self.logs, margins, constant_values=np.nan)
        return replace(
            self, corner=self.corner - margins[:, 0] * self.spacing, logs=logs
        )

    def _refined(self, axes: Array) -> Self:
        logs = _spaced_out(self.logs, axes, np.nan)
        return replace(self, spacing=self.spacing / (1 + axes), logs=logs)


def steepest_axes(slopes: Array) -> list[Any]:
    """The axis along which each number steadily rises or falls, or else None."""
    with np.errstate(all="ignore"):
        shares = np.nan_to_num(slopes / abs(slopes).sum(axis=0))
    overall = shares.mean(axis=1, keepdims=True)
    steady = (shares * overall < GLANCING).mean(axis=1) < SELDOM
    axes = abs(overall[:, 0]).argmax(axis=0).tolist()
    return [axis if steady[axis, i] else None for i, axis in enumerate(axes)]


def _spaced_out(table: Array, axes: Array, filler: float) -> Array:
    """The table with a new entry between each two, along the marked axes."""
    larger = np.full(table.shape + axes * (np.array(table.shape) - 1), filler)
    larger[tuple(slice(None, None, 1 + each) for each in axes)] = table
    return larger


def _faces(marked: Array) -> Array:
    """For each axis, whether its first and its last face have a marked node."""
    ends = [
        [marked.take(end, axis).any() for end in (0, -1)] for axis in range(marked.ndim)
    ]
    return np.array(ends)


def _beside(marked: Array, distance: int = 1) -> Array:
    """The marked nodes, and all within this many steps of them."""
    return maximum_filter(marked, 2 * distance + 1) if marked.any() else marked


def _centred_fraction(x: Array) -> Array:
    return x - np.floor(x) - 0.5  # several times quicker than x % 1
