"""Going uphill to the nearest peak, from many starting points at once.

The method is Newton's, with two changes. Derivatives are measured along the
peak's own axes, in steps of a small part of a standard error, so units and
correlations do not matter. And each round tries a fan of steps and keeps the
best. SciPy's optimisers ask for one point at a time; this asks for batches.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from likelier.errors import Array
from likelier.surface import Surface, derivatives_from, noise_in, stencil

LONGEST_STEP = 16.0  # in the surface's units
# Each step of the fan is Newton's step times the first number, with its parts
# then cut to the second number times its longest part.
_MULTIPLE, _CUT = np.array(
    [(1, 1), (2, 2), (4, 4), (16, 16), (0.5, 0.5), (0.1, 0.1)]
    + [(1, cut) for cut in (1 / 4, 1 / 16, 1 / 128)]
).T[:, :, None]


@dataclass(frozen=True)
class Peak:
    """Where a climb ended.

    Attributes:
        axes: Columns one standard error long: the covariance is `axes @ axes.T`.
        curved: Whether those standard errors mean anything.
        kind: "regular" for a round summit; "level" if some direction is flat or
            nearly so; "rough" at a corner, or the edge of what is possible;
            "unfinished" if still rising; "runaway" if rising without limit.
        direct: Whether the way here was short, or curved only downwards.
    """

    z: Array
    height: float
    noise: float
    axes: Array
    curved: bool
    kind: Literal["regular", "level", "rough", "unfinished", "runaway"]
    direct: bool = True

    @property
    def margin(self) -> float:
        """Differences in height smaller than this are not real."""
        return 1e-7 + 20 * self.noise


def stride(noise: Array | float) -> Array:
    """The step for differences, in standard errors: short, but above the noise."""
    return np.maximum(np.maximum(2 * noise**0.25, 30 * noise**0.5), 1e-3)


class _Climbers:
    """Each array has a row for each climber that is still going."""

    def __init__(self, surface: Surface, starts: Array, axes: Array | None):
        count, k = starts.shape
        self.index = np.arange(count)
        self.z = starts.copy()
        unit = surface.unit(starts)[:, :, None]
        self.axes = unit * np.eye(k) if axes is None else np.tile(axes, (count, 1, 1))
        self.length = np.sqrt(((self.axes / unit) ** 2).sum(axis=1))
        self.noise = np.full(count, 1e-14)
        self.reach = np.full(count, LONGEST_STEP)
        self.idle = np.zeros(count, int)
        self.walls = np.zeros(count, int)
        self.saddles = np.zeros(count, int)

    def keep(self, rows: Array) -> None:
        for name, value in vars(self).items():
            setattr(self, name, value[rows])

    def legs(self) -> Array:
        """The part of each axis to use for differences; less of a very long one."""
        step = stride(self.noise)[:, None]
        return np.minimum(step, np.minimum(20 * step, 0.25) / self.length)


def climb(
    surface: Surface,
    starts: Array,
    axes: Array | None = None,
    tolerance: float = 1e-10,
    rounds: int = 150,
    longest_step: float = LONGEST_STEP,
) -> list[Peak]:
    """Climb until less than `tolerance` in height is left to gain."""
    now = _Climbers(surface, starts, axes)
    peaks: dict[int, Peak] = {}
    for round_ in range(rounds):
        legs = now.legs()
        now.reach = np.minimum(now.reach, longest_step)
        height, noise, blocked, gradient, hessian = _survey(surface, now, legs)

        # Newton's step along each of the new axes. Where the surface curves
        # upwards, as on a saddle, go at least one standard error.
        bends, turn = np.linalg.eigh(-hessian)
        floor = 4 * noise[:, None]
        width = np.maximum(abs(bends), floor) ** -0.5
        step = (gradient[:, None] @ turn)[:, 0] * width
        step = np.where(
            (bends < -4 * floor) & (abs(step) < 1), np.copysign(1, step), step
        )
        now.walls += blocked
        now.saddles += bends[:, 0] < -4 * floor[:, 0]
        promise = (step**2).sum(axis=1) / 2
        unit = surface.unit(now.z)[:, :, None]
        new_axes = (now.axes * legs[:, None]) @ turn * width[:, None]
        directions, length, turn = np.linalg.svd(new_axes / unit)
        length = np.maximum(length, 1e-150)
        step = (turn @ step[:, :, None])[:, :, 0] * length
        directions *= unit
        longest = abs(step).max(axis=1)

        now.axes, now.length, now.noise = directions * length[:, None], length, noise

        # With so little left to gain, a far leap could only win by rounding error.
        cautious = np.clip(2.5 * longest, 1e-14, now.reach)
        now.reach = np.where(promise < 1e-2, cautious, now.reach)

        enough = tolerance + 10 * noise
        as_expected = abs(np.log(abs(bends) / np.sort(legs) ** 2)).max(axis=1) < 1.6
        arrived = (promise < enough) & as_expected & ~blocked
        runaway = (noise > 1e-2 + 1e-9 * abs(height)) | (
            abs(now.z) > 0.9 * surface.farthest
        ).any(axis=1)
        stalled = (now.idle >= 3) | (blocked & (now.walls > 8))
        stopped = arrived | runaway | stalled | (height == -np.inf)
        done = stopped | (round_ == rounds - 1)
        if done.any():
            last = (directions @ step[:, :, None])[:, :, 0]
            short = longest < 0.01 + 10 * tolerance**0.5
            tops = now.z + last * (arrived & short)[:, None]
            smooth = ~blocked & (promise < 1e-6 + 10 * enough)
            resolved = (bends > 30 * floor).all(axis=1) & short
            heights, bend = _second_look(surface, tops[done], now, done)
            for i, top, ratio in zip(np.flatnonzero(done), heights, bend, strict=True):
                peaks[now.index[i]] = _judge(
                    tops[i], top, now.noise[i], now.axes[i], now.length[i], ratio,
                    runaway[i], stopped[i], smooth[i], resolved[i],
                )  # fmt: skip
                if now.saddles[i] > 3:
                    peaks[now.index[i]] = replace(peaks[now.index[i]], direct=False)
            if done.all():
                break
            now.keep(~done)
            height, step, directions = height[~done], step[~done], directions[~done]
            enough = enough[~done]
        _step_up(surface, now, height, step, directions, enough)
    return [peaks[i] for i in range(len(starts))]


def _survey(
    surface: Surface, now: _Climbers, legs: Array
) -> tuple[Array, Array, Array, Array, Array]:
    k = now.z.shape[1]
    steps = (now.axes * legs[:, None]).mT
    # Along a nearly level axis we can jitter harder, and so see coarser rounding.
    extra = 1e-3 * ((now.length > 100)[:, None] @ steps)[:, 0]
    around = now.z[:, None] + stencil(k)[0][1:] @ steps
    heights = surface(np.concatenate([surface.jittered(now.z, extra), around], axis=1))
    near, rises = heights[:, : -around.shape[1]], heights[:, -around.shape[1] :]
    rises = rises - near[:, :1]
    possible = abs(rises) < 1e200
    blocked = np.asarray(~possible.all(axis=1))
    if blocked.any():
        # An impossible neighbour counts as a steep drop, which shortens that leg.
        steep = 1e4 * stride(now.noise)[:, None] ** 2
        largest = np.where(possible, abs(rises), 0).max(axis=1, keepdims=True)
        rises = np.where(possible, rises, -steep - largest)
    noise = np.minimum(noise_in(near), 1e200) + surface.blur(now.z)
    return near[:, 0], noise, blocked, *derivatives_from(rises, k)


def _step_up(
    surface: Surface,
    now: _Climbers,
    height: Array,
    step: Array,
    directions: Array,
    enough: Array,
) -> None:
    reach = now.reach[:, None, None]
    longest = np.minimum(abs(step).max(axis=1)[:, None, None], reach)
    limit = np.minimum(_CUT * longest, reach)
    fan = np.maximum(np.minimum(_MULTIPLE * step[:, None], limit), -limit)
    points = now.z[:, None] + fan @ directions.mT
    heights = surface(points)
    best = np.arange(len(fan)), heights.argmax(axis=1)
    gain = heights[best] - height
    now.z = np.where(gain[:, None] > 0, points[best], now.z)
    now.idle = np.where(gain > enough, 0, now.idle + 1)
    moved = abs(fan[best]).max(axis=1)
    reach = np.where(gain > 0, 64 * moved, longest[:, 0, 0] / 32)
    now.reach = np.clip(reach, 1e-14, LONGEST_STEP)


def _second_look(
    surface: Surface, tops: Array, now: _Climbers, rows: Array
) -> tuple[Array, Array]:
    """Heights, and the curvature over ten times the leg as a share of that expected.

    The share is 1 on a round summit, small at a corner, and large on a ridge
    that bends away from a straight line.
    """
    legs = 10 * now.legs()[rows]
    moves = (now.axes[rows] * legs[:, None]).mT
    heights = surface(tops[:, None] + np.hstack([0 * moves[:, :1], moves, -moves]))
    drops = (heights[:, :1] - heights[:, 1:]).reshape(len(tops), 2, -1).sum(axis=1)
    too_faint = legs**2 < 1e4 * now.noise[rows, None]
    return heights[:, 0], np.where(too_faint & (drops < 1e-3), 1, drops / legs**2)


def _judge(
    z: Array,
    height: float,
    noise: float,
    axes: Array,
    length: Array,
    bend: Array,
    runaway: bool,
    stopped: bool,
    smooth: bool,
    resolved: bool,
) -> Peak:
    smooth = smooth and bend.min() > 0.5 and bend.max() < np.inf
    curved = bool(smooth and resolved and bend.max() < 1.2)
    if curved:
        # Two lengths of leg let us extrapolate to a leg of no length.
        axes = axes / np.sqrt(1 - (bend - 1) / 99)
    found = z, float(height), float(noise), axes
    if runaway or not stopped:
        return Peak(*found, False, "runaway" if runaway else "unfinished")
    if curved and length.max() < 30:
        return Peak(*found, True, "regular")
    return Peak(*found, curved, "level" if smooth else "rough")


def scramble(surface: Surface, z: Array, axes: Array, tolerance: float) -> Array:
    """Go uphill without derivatives, for corners and edges.

    A cloud of points moves to its best quarter and takes on that quarter's
    shape, so it learns to slide along a crease.
    """
    k = len(z)
    rng = np.random.default_rng(0)
    best, top = z, surface(z)
    for _ in range(300 * k):
        steps = rng.standard_normal((16 * (k + 1), k))
        points = z + steps @ axes.T
        heights = surface(points)
        elite = np.argsort(-heights)[: len(steps) // 4]
        elite = elite[heights[elite] > -np.inf]
        if len(elite) < 2:
            z, axes = best, axes / 2
            continue
        if heights[elite[0]] > top:
            best, top = points[elite[0]], heights[elite[0]]
        if np.ptp(heights[elite]) < tolerance + 1e-15 * abs(top):
            break
        z = points[elite].mean(axis=0)
        shape = steps[elite].T @ steps[elite] / len(elite)
        axes = axes @ np.linalg.cholesky(0.4 * np.eye(k) + 0.6 * shape)
    return best
