"""Integrating over each group's effects, by adaptive Gauss-Hermite quadrature.

Find the peak of each group's integrand, then centre and scale a Gauss-Hermite rule
on it (Liu and Pierce 1994; Pinheiro and Bates 1995). All groups move at once. Arrays
are shaped as in `integrand`: (point, effect, node, group).
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import roots_hermitenorm

from likelier.errors import Array
from likelier.mixed.integrand import FIRST, Integrand

# Finding the peaks. A misfit is a step in SDs, or a change in log curvature.
MAX_STEPS = 100  # down an exponential a step gains one unit, and raw years need dozens
EXACT = 1e-6  # a misfit that is only rounding, so that the integrand is normal
CENTRED = {1: 0.7, 2: 0.1}  # near enough, by effects: the coarser rule must be nearer
ABSURD = 3.0  # a misfit this large, after all those steps, means that there is no peak
FLATTEST = 0.1  # a lower curvature, or none, widens the search only about threefold
STEEPEST = 300  # a greater fall may be down an exponential, which no parabola matches
SLOW, DAMPED = 0.8, 0.3  # a misfit that shrinks less than this earns such a share
RETREAT = 4  # a failed step, or a stencil that sees nothing, shrinks by this factor
# The fewest nodes that fix a quadratic, with the centre first.
STENCILS = {
    1: np.array([[0.0], [-1], [1]]),
    2: np.array([[0.0, 0], [-1, 0], [1, 0], [0, -1], [0, 1], [1, 1]]),
}

# Integrating. The orders are the nodes along each axis, for one effect and for two. On
# simulated counts and proportions, these were the cheapest that never stopped too soon.
ORDERS = {1: [8, 18, 44, 90, 180], 2: [5, 9, 14, 24, 44]}
ROUGH, ROUGH_ORDERS = 1e-3, ORDERS | {1: [5, 10, 20, 44, 90, 180]}  # for less accuracy
MARGIN = 3  # an error is only estimated, so aim this many times lower
HOPELESS = 0.01  # a larger error would make false peaks, so the point is impossible
ROUNDING = 1e-12  # as a share of a log integral, which no rule can improve on
ELSEWHERE = 2  # SDs to each side, from where a search may find a second peak
VALUES_AT_ONCE = 200_000  # over all points and groups, to bound the memory

# Drawing effects.
CHAIN_LENGTH = 20  # most proposals are accepted, so the start is soon forgotten
TAILS = 4  # degrees of freedom of the proposal, whose tails must be the heavier


class Peaks(NamedTuple):
    """The normal curve that best matches each group's integrand.

    Attributes:
        centres: Shaped (point, effect, 1, group).
        axes: The Cholesky factor of the covariance: (point, effect, effect, group).
        heights: The log integrand at each centre: (point, 1, group).
        misfit: How much the last step changed each point's worst group.
    """

    centres: Array
    axes: Array
    heights: Array
    misfit: Array


def integrate(integrand: Integrand, start: Array, accuracy: float) -> Array:
    """The log of each group's integral, for each point.

    It begins with Laplace's approximation, which is exact for a normal curve, and
    tries rules of more and more nodes until their results converge.
    """
    peaks, q = find_peaks(integrand, start), start.shape[1]
    logs = peaks.heights[:, 0] + _log_volumes(peaks.axes) + q * np.log(2 * np.pi) / 2
    # For each point: the weight left for finer rules, and how wrong the last may be.
    doubt = 1.0 * (peaks.misfit > EXACT) * (peaks.misfit < ABSURD)
    error = np.where(peaks.misfit < ABSURD, 0, np.inf)
    last, last_change = logs.copy(), np.zeros(len(logs))
    for order in (ROUGH_ORDERS if accuracy > ROUGH else ORDERS)[q]:
        if not len(rows := np.flatnonzero(doubt)):
            break
        new = _gauss_hermite(integrand, peaks, rows, order)
        # Fade from one rule into the next, since a jump would spoil a derivative.
        logs[rows] += doubt[rows, None] * (new - logs[rows])
        # The faster the changes are shrinking, the less error is left.
        change = abs(new - last[rows]).sum(axis=1)
        error[rows] = change * np.fmin(change / last_change[rows], 1)
        error[rows] -= ROUNDING * abs(new).sum(axis=1)
        doubt[rows] *= np.fmin(2 * MARGIN * error[rows] / accuracy - 1, 1).clip(0)
        last[rows], last_change[rows] = new, change
    return np.where(error[:, None] < HOPELESS, logs, -np.inf)


def error(integrand: Integrand, accuracy: float) -> float:
    """How far `integrate` is, at one point, from a finer rule or from other starts."""
    origin, peaks = integrand.origin, find_peaks(integrand, integrand.origin)
    orders = ORDERS[origin.shape[1]]
    finest = orders[1] if peaks.misfit[0] < EXACT else orders[-1] + orders[-2]
    logs = [
        integrate(integrand, origin + u, accuracy) for u in (0, -ELSEWHERE, ELSEWHERE)
    ]
    rivals = [_gauss_hermite(integrand, peaks, FIRST, finest), np.max(logs, axis=0)]
    return float(abs(np.sum(rivals - logs[0], axis=(1, 2))).max())


def draw(integrand: Integrand, count: int, rng: np.random.Generator) -> Array:
    """`count` draws of `u` for one point, each the end of an independence sampler.

    This is the Metropolis-Hastings method with a fixed proposal (Tierney 1994).
    """
    _, q, _, groups = integrand.origin.shape
    peaks = find_peaks(integrand, integrand.origin)
    u, current = peaks.centres, np.full((1, count, groups), -np.inf)
    for _ in range(CHAIN_LENGTH):
        t = rng.standard_t(TAILS, (1, q, count, groups))
        proposals = peaks.centres + _times(peaks.axes, t)
        log_density = -(TAILS + 1) / 2 * np.log1p(t**2 / TAILS).sum(axis=1)
        offered = integrand(FIRST, proposals) - log_density
        accept = offered > current - rng.exponential(size=current.shape)
        u, current = np.where(accept, proposals, u), np.where(accept, offered, current)
    return u


def find_peaks(integrand: Integrand, start: Array) -> Peaks:
    """Newton's method, with differences one SD to each side of the present centre."""
    points, q, _, groups = start.shape
    centres, steps = start.copy(), np.zeros(start.shape)
    axes = np.tile(np.eye(q)[..., None], (points, 1, 1, groups))
    heights, misfit = np.full((points, 1, groups), -np.inf), np.empty(points)
    share, before = np.ones(heights.shape), np.full(heights.shape, np.inf)
    rows, nodes = np.arange(points), STENCILS[q]
    for _ in range(MAX_STEPS):
        trial = centres[rows] + steps[rows]
        values = integrand(rows, trial + nodes @ axes[rows])
        middle = values[:, :1]
        step, root, change = _newton_step(values - middle, q)

        # A very skewed group can circle its peak, and is then given part of each step.
        is_circling = (middle < heights[rows] + 1) & (change > SLOW * before[rows])
        share[rows] = np.where(is_circling & (change < ABSURD), DAMPED, share[rows])
        identity, part = np.eye(q)[..., None], share[rows, None]
        step, root = part * step, identity + part * (root - identity)

        # Where a side is far down or impossible, no parabola fits. Go to the best node
        # (a compass search), and look closer unless still on the side of a cliff.
        rise = values.max(axis=1, keepdims=True) - middle
        fall = middle - values[:, 1 : 2 * q + 1].mean(axis=1, keepdims=True)
        blind = ~(fall < STEEPEST) | (values[:, -1:] == -np.inf)
        best = nodes[values.argmax(axis=1)].swapaxes(1, 2)[:, :, None]
        forward = _times(axes[rows], np.where(blind[:, None], best, step))
        shrink = np.where((rise > STEEPEST) & (rise < fall), 1, RETREAT)[:, None]
        fitted = np.where(blind[:, None], axes[rows] / shrink, _times(axes[rows], root))

        # Where the last step overshot, go most of the way back instead.
        overshot = middle < heights[rows] - 1
        length = abs(steps[rows]).max(axis=1, keepdims=True)
        shorter = steps[rows] / np.maximum(RETREAT, np.sqrt(length))
        steps[rows] = np.where(overshot[:, None], shorter, forward)
        axes[rows] = np.where(overshot[:, None], axes[rows], fitted)
        centres[rows] = np.where(overshot[:, None], centres[rows], trial)
        heights[rows] = np.where(overshot, heights[rows], middle)

        before[rows] = np.where(overshot | blind, np.inf, change)
        misfit[rows] = before[rows].max(axis=(1, 2))
        is_possible = (heights[rows] > -np.inf).all(axis=(1, 2))
        rows = rows[(misfit[rows] > CENTRED[q]) & is_possible]
        if not len(rows):
            break
    return Peaks(centres + steps, axes, heights, misfit)


def _newton_step(rises: Array, q: int) -> tuple[Array, Array, Array]:
    """The step to a quadratic's top, its axes, and how large a change those are."""
    below, above = rises[:, 1 : 2 * q : 2], rises[:, 2 : 2 * q + 1 : 2]
    slope, curvature = (above - below) / 2, np.fmax(-(above + below), FLATTEST)
    root = np.tile(np.eye(q)[..., None], (len(rises), 1, 1, rises.shape[2]))
    if q == 2:
        # Tilt the first axis so that the second effect stays at its best.
        cross, most = above.sum(axis=1) - rises[:, -1], np.sqrt(curvature.prod(axis=1))
        root[:, 1, 0] = tilt = -cross.clip(-most, most) / curvature[:, 1]
        # Too large a cross term shows only that no quadratic fits, so widen nothing.
        least = np.where(abs(cross) > most * (1 + EXACT), curvature[:, 0], FLATTEST)
        curvature[:, 0] = np.fmax(curvature[:, 0] - tilt**2 * curvature[:, 1], least)
    root /= np.sqrt(curvature)[:, None]
    step = _times(root.swapaxes(1, 2), slope[:, :, None])
    change = np.maximum(abs(step[:, :, 0]), abs(np.log(curvature)))
    change = np.maximum(change, abs(root[:, 1:, 0]).sum(axis=1, keepdims=True))
    return _times(root, step), root, change.max(axis=1, keepdims=True)


def _gauss_hermite(
    integrand: Integrand, peaks: Peaks, rows: Array, order: int
) -> Array:
    """The log integrals at some points, by one rule."""
    centres, axes, heights, _ = (each[rows] for each in peaks)
    nodes, log_weights = _rule(order, axes.shape[1])
    total, at_once = 0, VALUES_AT_ONCE // heights.size + 1
    for first in range(0, len(nodes), at_once):
        some = slice(first, first + at_once)
        values = integrand(rows, centres + nodes[some] @ axes)
        total += np.exp(values - heights + log_weights[some, None]).sum(axis=1)
    return np.log(total) + heights[:, 0] + _log_volumes(axes)


@cache
def _rule(order: int, q: int) -> tuple[Array, Array]:
    """Gauss-Hermite nodes, with log weights for an integrand that is not divided."""
    nodes, weights = roots_hermitenorm(order)
    logs = np.log(weights) + nodes**2 / 2
    return np.array([*product(nodes, repeat=q)]), np.sum([*product(logs, repeat=q)], 1)


def _log_volumes(axes: Array) -> Array:
    return np.log(axes.diagonal(axis1=1, axis2=2)).sum(axis=-1)


def _times(matrices: Array, columns: Array) -> Array:
    """The matrix product, for each point and group."""
    return np.einsum("pijg,pjkg->pikg", matrices, columns)
