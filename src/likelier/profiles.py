"""Profile likelihood: how far a quantity can go before the height drops too much.

A quantity is a function of rows of points on the free scale. Each function here
finds an upper end; the lower end is the upper end of the negated quantity.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from likelier.ascent import Dragged, drag, widths
from likelier.climbing import Peak, stride
from likelier.errors import Array, InferenceError
from likelier.search import Summit
from likelier.surface import Surface, derivatives, stencil

Quantity = Callable[[Array], Array]


def solve_ends(
    surface: Surface,
    peak: Peak,
    quantities: Callable[[Array], Array],
    count: int,
    drop: float,
) -> Array:
    """The quick way, for a regular peak: all ends at once, by Newton's method.

    At an end the height is `drop` below the top, and the surface slopes only
    along the quantity's own gradient (Lagrange's condition). `quantities` maps
    points shaped (count, m, k) to values shaped (count, m). The result has a
    row for each end, with NaN where the method failed.
    """
    k = len(peak.z)
    leg = float(stride(peak.noise))
    offsets, all_offsets = (
        np.vstack([np.zeros(k), stencil(k, crossed)[0] @ peak.axes.T * leg])
        for crossed in (False, True)
    )

    def slopes(values: Array) -> tuple[Array, Array]:
        gradient, hessian = derivatives(values[:, 1:] - values[:, :1], k)
        return gradient / leg, hessian / leg**2

    at_peak = quantities(np.tile(peak.z + offsets, (count, 1, 1)))
    normal = slopes(at_peak)[0]
    size = np.sqrt((normal**2).sum(axis=1, keepdims=True))
    radius = np.sqrt(2 * drop)
    z = peak.z + radius * np.nan_to_num(normal / size) @ peak.axes.T
    ends = np.full((count, k), np.nan)
    going = np.flatnonzero(size[:, 0] > 0)
    for round_ in range(14):
        if not len(going):
            break
        points = z[:, None] + offsets
        heights, values = surface(points[going]), quantities(points)[going]
        gradient, hessian = slopes(heights)
        normal, curl = slopes((values - at_peak[going, :1]) / size[going])
        pull = -(gradient * normal).sum(axis=1) / (normal**2).sum(axis=1)
        hessian += pull[:, None, None] * curl
        # The root of the drop is nearly linear in the distance; the drop is not.
        root = np.sqrt(2 * (peak.height - heights[:, :1]))
        system = np.zeros((len(going), k + 1, k + 1))
        system[:, :k, :k], system[:, :k, k], system[:, k, :k] = (
            hessian,
            normal,
            gradient,
        )
        wanted = np.hstack([-gradient, root * (root - radius)])
        sound = np.isfinite(wanted.sum(axis=1)) & (abs(np.linalg.det(system)) > 1e-100)
        system[~sound] = np.eye(k + 1)
        step = np.linalg.solve(system, wanted[:, :, None])[:, :k, 0]
        length = np.sqrt((step**2).sum(axis=1))
        z[going] += (
            np.nan_to_num(step / np.maximum(length / 1.5, 1)[:, None]) @ peak.axes.T
        )
        done = sound & (length < 2e-3 * radius)
        if done.any():
            valid = (pull > 0) & (values[:, 0] > at_peak[going, 0])
            valid[done] &= _is_crest(hessian[done], normal[done])
            ends[going[done & valid]] = z[going[done & valid]]
        going = going[sound & ~done & (length < 100)]
        # Along the peak's own axes, cross terms matter only if it is far from round.
        if round_ > 1 or not length.max() < 0.25 * radius:
            offsets = all_offsets
    return ends


def _is_crest(hessian: Array, normal: Array) -> Array:
    """Does the surface curve down in every direction that holds the quantity still?"""
    along = (
        normal[:, :, None] * normal[:, None] / (normal**2).sum(axis=1)[:, None, None]
    )
    across = np.eye(normal.shape[1]) - along
    return np.linalg.eigvalsh(across @ hessian @ across - along)[:, -1] < 0


class Walk:
    """The sure way: follow a quantity's profile outwards, a step at a time."""

    def __init__(
        self,
        surface: Surface,
        summit: Summit,
        quantity: Quantity,
        start: Array | None = None,
    ):
        self.surface, self.summit, self.quantity = surface, summit, quantity
        self.last = self._point(summit.home if start is None else start)

    def to(self, goal: float, slack: float) -> Dragged:
        z, home = self.last.z, self.summit.home
        # A coordinate that has slid to its limit feels no slope to bring it back.
        slid = self.surface.bounded | (self.summit.limit != 0)
        slid &= abs(z - home) > 4
        starts = np.array([z, np.where(slid, home, z)] if slid.any() else [z])
        axes = None if slid.any() else self.last.axes
        return drag(self.surface, self.quantity, starts, goal, slack, axes)

    def end(self, floor: float, longest_step: float = np.inf) -> Dragged:
        """Where the profile falls to `floor`; its value is `inf` if it never does."""
        centre = self.quantity(self.summit.home[None])[0]
        end = self._follow(floor, longest_step)
        if end.value < np.inf and (nearer := self.surface.drawn_in(end.z)):
            # An end that moves with a fence is only where rounding error begins.
            slack = 0.003 * (abs(end.value - centre) or 1)
            again = drag(nearer, self.quantity, end.z[None], end.value, slack)
            if again.value < end.value - slack or again.height < floor - 0.05:
                return replace(end, value=np.inf)
        return end

    def _follow(self, floor: float, longest_step: float) -> Dragged:
        step = first_step = min(self._set_out(floor), longest_step / 4)
        level, stuck, change = 0, 0, 0.0
        for count in range(200):
            step, last = min(step, longest_step), self.last
            reached = self.to(last.value + step, step / 10)
            if reached.height < floor:
                crossing = self._cross(floor, step, reached)
                if abs(crossing.height - floor) < 1e-4 + 10 * crossing.noise:
                    other = self._other_branch(crossing, step / 10, floor)
                    if other is None:
                        return crossing
                    self.last = other
                    continue
            elif reached.value > last.value:
                self.last = reached
            moved = (self.last.value - last.value) / step
            change, before = abs(self.last.height - last.height), change
            fallen = self.summit.peak.height - self.last.height > 0.01 or count > 50
            fading = change < 0.9 * before or (change < 1e-5 and fallen)
            far = step > 3 * first_step and count >= 4 and moved > 0.5
            flat = fading and change < 2e-3 * (last.height - floor)
            level = level + 1 if flat and far else 0
            stuck = stuck + 1 if moved < 1e-4 else 0
            if level >= 2:
                return replace(self.last, value=np.inf)
            if stuck >= 3:
                return self.last
            step = 2 * step if moved > 0.5 else step / 16
        raise InferenceError(
            "The profile could not be followed to its end: the data say very little "
            "about this quantity, or loglik is lost in rounding error there. Try a "
            "simpler model, or give the parameters bounds."
        )

    def _other_branch(self, end: Dragged, slack: float, floor: float) -> Dragged | None:
        """A higher point at this value, with the other parameters somewhere else."""
        summit, k = self.summit, len(end.z)
        if k == 1:
            return None
        home = self._point(summit.home)
        spread = widths(
            self.surface, replace(summit.peak, z=home.z, height=home.height)
        )
        nearby = home.z + 2 * spread * np.random.default_rng(0).standard_normal((3, k))
        starts = [home.z, *nearby, *(2 * home.z - nearby)]
        starts += [rival.z for rival in rivals(summit, floor)[:6]]
        goal = end.value + slack / 20
        found = drag(self.surface, self.quantity, np.array(starts), goal, slack / 10)
        higher = found.height > floor + 1e-3 + 20 * found.noise
        return found if higher and found.value > end.value else None

    def _point(self, z: Array) -> Dragged:
        height = float(self.surface(z))
        return Dragged(z, self.quantity(z[None])[0], height, self.summit.peak.noise)

    def _set_out(self, floor: float) -> float:
        """Start from the farthest known point above the floor; give a first step."""
        peak = self.summit.peak
        for _ in range(60):
            if self.last.height > floor and np.isfinite(self.last.value):
                break
            self.last = self._point((self.last.z + peak.z) / 2)
        for rival in rivals(self.summit, floor):
            self.last = max(self.last, self._point(rival.z), key=lambda at: at.value)
        z = self.last.z
        if peak.kind == "regular" and not self.summit.limit.any():
            moves = peak.axes.T
        else:
            moves = np.diag(
                widths(self.surface, replace(peak, z=z, height=self.last.height))
            )
        change = abs(
            self.quantity(z + np.vstack([moves, -moves]) / 4) - self.last.value
        )
        return 6 * np.max(change, where=np.isfinite(change), initial=0) or 1.0

    def _cross(self, floor: float, step: float, outside: Dragged) -> Dragged:
        top, inside = self.summit.peak.height, self.last.value
        tried = {inside: self.last, inside + step: outside}

        def excess(goal: float) -> float:
            if goal not in tried:
                tried[goal] = self.to(goal, step / 10)
            point = tried[goal]
            if point.height > floor and point.value > self.last.value:
                self.last = point
            miss = np.sqrt(max(top - point.height, 0)) - np.sqrt(top - floor)
            return 0 if abs(miss) < 1e-7 else min(miss, 100)

        brentq(excess, inside, inside + step, xtol=1e-7 * step, disp=False)
        return min(tried.values(), key=lambda point: abs(point.height - floor))


def witness(
    surface: Surface, summit: Summit, quantity: Quantity, drop: float, beyond: float
) -> Array | None:
    """A point inside the interval's region where the quantity exceeds `beyond`.

    Slopes cannot lead across a step in the quantity, or through infinity.
    """
    peak = summit.peak
    if not (peak.curved and peak.axes.size):
        return None
    ways = np.random.default_rng(0).standard_normal((400, peak.axes.shape[1]))
    reach = np.sqrt(2 * drop * np.linspace(0.1, 1.7, 400) / (ways**2).sum(axis=1))
    z = peak.z + reach[:, None] * ways @ peak.axes.T
    values = quantity(z)
    past = np.flatnonzero((values > beyond) & (values < np.inf))
    inside = past[surface(z[past]) > peak.height - drop + 1e-3]
    return z[inside[values[inside].argmax()]] if len(inside) else None


def rivals(summit: Summit, floor: float) -> list[Peak]:
    """Lower peaks above `floor`, which an interval must therefore include.

    A second peak of just the same height means that the labels can be swapped.
    Then only the peak in hand is profiled.
    """
    peak = summit.peak
    apart = [
        other
        for other in summit.others
        if other.kind in ("regular", "level", "rough") and other.height > floor
    ]
    tied = [other for other in apart if other.height > peak.height - 1e-4]
    if peak.kind == "regular" and any(
        np.linalg.norm(np.linalg.pinv(peak.axes) @ (other.z - peak.z)) > 1
        for other in tied
    ):
        return []
    lower = {
        round(other.height, 3): other
        for other in apart
        if other.height <= peak.height - 1e-4
    }
    return sorted(lower.values(), key=lambda other: -other.height)
