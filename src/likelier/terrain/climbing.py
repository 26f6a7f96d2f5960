"""Going uphill to the nearest peak, from many starting points at once.

The method is Newton's. Far from a peak, each round tries a fan of steps and
keeps the best. SciPy's optimisers ask for one point at a time; this asks for
batches.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from likelier.errors import Array
from likelier.terrain.newton import Bowl, fit_bowl, stencil, stride
from likelier.terrain.surface import Surface, noise_in

LONGEST_STEP = 16.0  # in the surface's units
# Each step of the fan is Newton's step times the first number, with its parts
# then cut to the second number times its longest part.
_MULTIPLE, _CUT = np.array(
    [(1, 1), (2, 2), (4, 4), (16, 16), (0.5, 0.5), (0.1, 0.1)]
    + [(1, cut) for cut in (1 / 4, 1 / 16, 1 / 128)]
).T[:, :, None]

Kind = Literal["regular", "level", "rough", "unfinished", "runaway"]


@dataclass(frozen=True)
class Peak:
    """Where a climb ended.

    Attributes:
        axes: Columns one standard error long: the covariance is `axes @ axes.T`.
        curved: Whether those standard errors mean anything.
        kind: "regular" for a round summit; "level" if some direction is flat or
            nearly so; "rough" at a corner, or the edge of what is possible;
            "unfinished" if still rising; "runaway" if rising without limit.
        direct: Whether the way here met few saddles, at which it might have forked.
    """

    z: Array
    height: float
    noise: float
    axes: Array
    curved: bool
    kind: Kind
    direct: bool = True

    @property
    def errors(self) -> Array:
        """Each coordinate's standard error."""
        return np.linalg.norm(self.axes, axis=1)

    @property
    def is_top(self) -> bool:
        return self.kind not in ("unfinished", "runaway")

    @property
    def margin(self) -> float:
        """Differences in height smaller than this are not real."""
        return 1e-7 + 20 * self.noise


def climb(
    surface: Surface,
    starts: Array,
    axes: Array | None = None,
    tolerance: float = 1e-10,
    rounds: int = 150,
    longest_step: float = LONGEST_STEP,
) -> list[Peak]:
    """Climb until less than `tolerance` in height is left to gain."""
    party = _Party(surface, starts, axes, tolerance, longest_step)
    peaks: dict[int, Peak] = {}
    for rounds_left in reversed(range(rounds)):
        bowl, arrived = party.survey()
        stopped = arrived | party.is_stuck(bowl)
        done = stopped | (rounds_left == 0)
        if done.any():
            peaks |= party.report(done, bowl, arrived, stopped)
            if done.all():
                break
            for rows in party, bowl:
                _keep(rows, ~done)
        party.step(bowl)
    return [peaks[i] for i in range(len(starts))]


def _keep(holder: object, rows: Array) -> None:
    """Cut each of an object's arrays down to these rows."""
    for name, value in vars(holder).items():
        if isinstance(value, np.ndarray):
            setattr(holder, name, value[rows])


class _Party:
    """Each array has a row for each climber that is still going."""

    def __init__(
        self,
        surface: Surface,
        starts: Array,
        axes: Array | None,
        tolerance: float,
        longest_step: float,
    ):
        count, k = starts.shape
        self.surface, self.tolerance, self.longest_step = (
            surface,
            tolerance,
            longest_step,
        )
        self.index, self.z = np.arange(count), starts
        unit = surface.unit(starts)[:, :, None]
        self.axes = unit * np.eye(k) if axes is None else np.tile(axes, (count, 1, 1))
        self.length = np.sqrt(((self.axes / unit) ** 2).sum(axis=1))
        self.height, self.noise = np.zeros(count), np.full(count, 1e-14)
        self.reach = np.full(count, longest_step)
        # Rounds running without a gain; and in all, beside a wall or on a saddle.
        self.idle, self.walls, self.saddles = np.zeros((3, count), int)
        self.trusting = True
        self.before_trusting: Array | None = None

    def _legs(self) -> Array:
        """The part of each axis to use for differences; less of a very long one."""
        step = stride(self.noise)[:, None]
        return np.minimum(step, np.minimum(20 * step, 0.25) / self.length)

    def survey(self) -> tuple[Bowl, Array]:
        """Measure the ground, and say which climbers are at a summit."""
        surface, share = self.surface, self._legs()
        legs = self.axes * share[:, None]
        offsets = stencil(self.z.shape[1])[0] @ legs.mT
        if self.before_trusting is not None:
            heights = surface(self.z[:, None] + offsets)
            if not (heights[:, 0] > self.height - 10 * self.noise).all():
                self.z, self.trusting = self.before_trusting, False
        if self.before_trusting is None or not self.trusting:
            shaken = surface.jittered(self.z)
            both = surface(np.hstack([shaken, self.z[:, None] + offsets[:, 1:]]))
            heights = both[:, shaken.shape[1] - 1 :]
            self.noise = noise_in(both[:, : shaken.shape[1]]) + surface.blur(self.z)
        bowl = fit_bowl(surface, self.z, legs, heights, self.noise)
        self.height, self.length = heights[:, 0], bowl.length
        self.axes = bowl.directions * bowl.length[:, None]
        self.walls += bowl.blocked
        self.saddles += bowl.bends[:, 0] < -16 * self.noise
        arrived = bowl.promise < self.tolerance + 10 * self.noise
        if arrived.any():
            # The legs must have been about the right length for what they found.
            misfit = abs(np.log(abs(bowl.bends) / np.sort(share) ** 2)).max(axis=1)
            arrived &= (misfit < 1.6) & ~bowl.blocked
        return bowl, arrived

    def _is_runaway(self) -> Array:
        too_far = (abs(self.z) > 0.9 * self.surface.farthest).any(axis=1)
        return too_far | (self.noise > 1e-2 + 1e-9 * abs(self.height))

    def is_stuck(self, bowl: Bowl) -> Array:
        stuck = (self.idle >= 3) | (self.height == -np.inf) | self._is_runaway()
        return stuck | (bowl.blocked & (self.walls > 8))

    def step(self, bowl: Bowl) -> None:
        longest = abs(bowl.step).max(axis=1)
        enough = self.tolerance + 10 * self.noise
        self.before_trusting = None
        near = (enough < bowl.promise) & (bowl.promise < 2) & (bowl.bends[:, 0] > 0)
        if self.trusting and (near & (longest < 0.25) & (self.walls == 0)).all():
            # So near a peak Newton's own step will do. The next survey checks it.
            self.before_trusting = self.z
            self.z = self.z + bowl.move()
            return
        # With little left to gain, a far leap could only win by rounding error.
        reach = np.where(
            bowl.promise < 1e-2, np.minimum(4 * longest, self.reach), self.reach
        )
        longest = np.minimum(longest, reach)
        limit = np.minimum(_CUT * longest[:, None, None], reach[:, None, None])
        fan = np.maximum(np.minimum(_MULTIPLE * bowl.step[:, None], limit), -limit)
        points = self.z[:, None] + fan @ bowl.directions.mT
        heights = self.surface(points)
        best = np.arange(len(fan)), heights.argmax(axis=1)
        gain = heights[best] - self.height
        self.z = np.where(gain[:, None] > 0, points[best], self.z)
        self.idle = np.where(gain > enough, 0, self.idle + 1)
        reach = np.where(gain > 0, 64 * abs(fan[best]).max(axis=1), longest / 32)
        self.reach = np.minimum(reach + 1e-14, self.longest_step)

    def report(
        self, done: Array, bowl: Bowl, arrived: Array, stopped: Array
    ) -> dict[int, Peak]:
        """Take a last short step, and judge what kind of place each climber is in."""
        short = abs(bowl.step).max(axis=1) < 0.01 + 10 * self.tolerance**0.5
        tops = self.z + bowl.move() * (arrived & short)[:, None]
        flat_enough = bowl.promise < 1e-6 + 10 * self.tolerance + 100 * self.noise
        resolved = short & (bowl.bends[:, 0] > 120 * self.noise)
        runaway, peaks = self._is_runaway(), {}
        for i, height, bend in zip(
            np.flatnonzero(done), *self._second_look(tops, done), strict=True
        ):
            least, most = bend.min(), bend.max()
            smooth = (
                flat_enough[i] and not bowl.blocked[i] and 0.5 < least <= most < np.inf
            )
            kind: Kind = "level" if smooth else "rough"
            if runaway[i] or not stopped[i]:
                kind = "runaway" if runaway[i] else "unfinished"
            curved = bool(kind == "level" and resolved[i] and 0.9 < least <= most < 1.2)
            kind = "regular" if curved and self.length[i, 0] < 30 else kind
            # Two lengths of leg let us extrapolate to a leg of no length.
            axes = self.axes[i] / (np.sqrt(1 - (bend[1] - 1) / 99) if curved else 1)
            found = tops[i], float(height), float(self.noise[i]), axes
            peaks[self.index[i]] = Peak(*found, curved, kind, self.saddles[i] <= 3)
        return peaks

    def _second_look(self, tops: Array, rows: Array) -> tuple[Array, Array]:
        """Heights, and the curvature over 3 and 10 legs as a share of that expected.

        The share is 1 on a round summit, small at a corner, and large on a ridge
        that bends away from a straight line. One length alone could give 1 by luck.
        """
        k, legs = tops.shape[1], self._legs()[rows, None] * np.array([[3], [10]])
        moves = (self.axes[rows].mT[:, None] * legs[..., None]).reshape(-1, 2 * k, k)
        offsets = np.hstack([0 * moves[:, :1], moves, -moves])
        heights = self.surface(tops[rows, None] + offsets)
        drops = (heights[:, :1] - heights[:, 1:]).reshape(-1, 2, 2, k).sum(axis=1)
        too_faint = legs**2 < 1e4 * self.noise[rows, None, None]
        return heights[:, 0], np.where(too_faint & (drops < 1e-3), 1, drops / legs**2)
