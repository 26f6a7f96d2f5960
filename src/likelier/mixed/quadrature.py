"""Integrating over each group's effects, by adaptive Gauss-Hermite quadrature.

Find the peak of each group's integrand, then centre and scale a Gauss-Hermite rule
on it (Liu and Pierce 1994; Pinheiro and Bates 1995). All groups move at once.

Effects are in standard units, `u`, shaped (point, effect, node, group). A *point* is
one set of values of the model's parameters, and a *node* one trial value of `u`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from scipy.special import roots_hermitenorm

from likelier.errors import Array

# Takes the indices of some points and their `u`. Gives logs: (point, node, group).
Integrand = Callable[[Array, Array], Array]

ACCURACY = 1e-4  # of the total of the log integrals: no printed result can show it
AIM = ACCURACY / 3  # since an error is only estimated
HOPELESS = 0.01  # a larger error would make false peaks, so the point is impossible
ROUNDING = 1e-12  # as a share of a log integral, which no rule can improve on
EXACT = 1e-6  # a departure from a normal curve that is only rounding
MAX_STEPS = 30  # only at absurd values of the parameters are more needed
ABSURD = 3.0  # a misfit this large, after all those steps, means that there is no peak
FLATTEST = 0.1  # a lower curvature, or none, widens the search only about threefold
STEEPEST = 300  # a greater fall may be down an exponential, which no parabola matches
# For one effect and for two: the nodes along each axis, and the misfit, in SDs and log
# curvature, at which a rule is near enough. A coarse rule jumps unless it is nearer.
ORDERS = {1: [8, 18, 44, 90, 180], 2: [5, 10, 20, 44]}
CENTRED = {1: 0.7, 2: 0.1}
VALUES_AT_ONCE = 200_000  # over all points and groups, to bound the memory
CHAIN_LENGTH, TAILS = 20, 4  # steps and degrees of freedom, for drawing effects

# The fewest nodes that fix a quadratic, with the centre first.
STENCILS = {
    1: np.array([[0.0], [-1], [1]]),
    2: np.array([[0.0, 0], [-1, 0], [1, 0], [0, -1], [0, 1], [1, 1]]),
}


@dataclass(frozen=True)
class Peaks:
    """The normal curve that best matches each group's integrand.

    Attributes:
        centres: Shaped (point, effect, 1, group).
        axes: A square root of the covariance: (point, effect, effect, group).
        heights: The log integrand at each centre: (point, 1, group).
        misfit: How much the last step changed each point's worst group. It is 0 if
            every integrand is a normal curve.
    """

    centres: Array
    axes: Array
    heights: Array
    misfit: Array


def find_peaks(integrand: Integrand, start: Array) -> Peaks:
    """Newton's method, with differences one SD to each side of the present centre."""
    points, q, _, groups = start.shape
    centres, steps = start.copy(), np.zeros(start.shape)
    axes = np.tile(np.eye(q)[..., None], (points, 1, 1, groups))
    heights, misfit = np.full((points, 1, groups), -np.inf), np.empty(points)
    rows, nodes = np.arange(points), STENCILS[q]
    for _ in range(MAX_STEPS):
        trial = centres[rows] + steps[rows]
        values = integrand(rows, trial + nodes @ axes[rows])
        middle = values[:, :1]
        overshot = middle < heights[rows] - 1
        sides = values[:, 1 : 2 * q + 1].mean(axis=1, keepdims=True)
        blind = ~(middle - sides < STEEPEST) | (values[:, -1:] == -np.inf)
        step, root, change = _newton_step(values - middle, q)

        # Where a step overshot, go most of the way back. Where a side is far down or
        # impossible, look closer. Either way, take no new step this time.
        length = abs(steps[rows]).max(axis=1, keepdims=True)
        shorter = steps[rows] / np.maximum(3, np.sqrt(length))
        forward = np.where(blind[:, None], 0, _times(axes[rows], step))
        fitted = np.where(blind[:, None], axes[rows] / 4, _times(axes[rows], root))
        steps[rows] = np.where(overshot[:, None], shorter, forward)
        axes[rows] = np.where(overshot[:, None], axes[rows], _triangular(fitted))
        centres[rows] = np.where(overshot[:, None], centres[rows], trial)
        heights[rows] = np.where(overshot, heights[rows], middle)

        misfit[rows] = np.where(overshot | blind, np.inf, change).max(axis=(1, 2))
        is_possible = (heights[rows] > -np.inf).all(axis=(1, 2))
        rows = rows[(misfit[rows] > CENTRED[q]) & is_possible]
        if not len(rows):
            break
    return Peaks(centres + steps, axes, heights, misfit)


def integrate(integrand: Integrand, start: Array, finest: bool = False) -> Array:
    """The log of each group's integral, for each point.

    Rules of more and more nodes are tried until their results converge. As a check
    on that, `finest` goes straight to a rule with more nodes than any of those.
    """
    peaks, q = find_peaks(integrand, start), start.shape[1]
    orders, is_normal = ORDERS[q], peaks.misfit < EXACT
    logs = peaks.heights[:, 0] + q * np.log(2 * np.pi) / 2  # Laplace's approximation
    if finest:
        orders = [3 * orders[0 if is_normal.all() else -1] // 2]
    # For each point: the weight left for finer rules, and how wrong the last may be.
    doubt = 1.0 * (peaks.misfit < ABSURD) * (finest | ~is_normal)
    error = np.where(peaks.misfit < ABSURD, 0, np.inf)
    last, last_change = logs.copy(), np.zeros(len(logs))
    for order in orders:
        if not len(rows := np.flatnonzero(doubt)):
            break
        new = _gauss_hermite(integrand, peaks, rows, order)
        # Fade from one rule into the next, since a jump would spoil a derivative.
        logs[rows] += doubt[rows, None] * (new - logs[rows])
        # The faster the changes are shrinking, the less error is left.
        change = abs(new - last[rows]).sum(axis=1)
        error[rows] = change * np.fmin(change / last_change[rows], 1)
        error[rows] -= ROUNDING * abs(new).sum(axis=1)
        doubt[rows] *= np.fmin(2 * error[rows] / AIM - 1, 1).clip(0)
        last[rows], last_change[rows] = new, change
    is_found = finest | (error < HOPELESS)
    volumes = sum(np.log(peaks.axes[:, i, i]) for i in range(q))
    return np.where(is_found[:, None], logs + volumes, -np.inf)


def draw(
    integrand: Integrand, start: Array, count: int, rng: np.random.Generator
) -> Array:
    """`count` draws of `u` for one point, each the end of an independence sampler."""
    peaks, (_, q, _, groups) = find_peaks(integrand, start), start.shape
    u, current = peaks.centres, np.full((1, count, groups), -np.inf)
    for _ in range(CHAIN_LENGTH):
        t = rng.standard_t(TAILS, (1, q, count, groups))
        proposals = peaks.centres + _times(peaks.axes, t)
        log_density = -(TAILS + 1) / 2 * np.log1p(t**2 / TAILS).sum(axis=1)
        offered = integrand(np.array([0]), proposals) - log_density
        accept = offered > current - rng.exponential(size=current.shape)
        u, current = np.where(accept, proposals, u), np.where(accept, offered, current)
    return u


def _gauss_hermite(
    integrand: Integrand, peaks: Peaks, rows: Array, order: int
) -> Array:
    """The log integrals at some points by one rule, with the axes as the units."""
    centres, axes, heights = peaks.centres[rows], peaks.axes[rows], peaks.heights[rows]
    nodes, log_weights = _rule(order, axes.shape[1])
    total, at_once = 0, VALUES_AT_ONCE // heights.size + 1
    for first in range(0, len(nodes), at_once):
        some = slice(first, first + at_once)
        values = integrand(rows, centres + nodes[some] @ axes)
        total += np.exp(values - heights + log_weights[some, None]).sum(axis=1)
    return np.log(total) + heights[:, 0]


def _newton_step(rises: Array, q: int) -> tuple[Array, Array, Array]:
    """The step to a quadratic's top, its axes, and how large a change those are."""
    below, above = rises[:, 1 : 2 * q : 2], rises[:, 2 : 2 * q + 1 : 2]
    slope, curvature = (above - below) / 2, -(above + below)
    cross = above.sum(axis=1, keepdims=True) - rises[:, -1:]  # 0 with one effect
    # The symmetric inverse root, by a closed form that is far quicker than eigh.
    mean = curvature.mean(axis=1, keepdims=True)
    gap = np.hypot(curvature[:, :1] - mean, cross)
    most, least = np.fmax(mean + gap, FLATTEST), np.fmax(mean - gap, FLATTEST)
    narrow, wide = 1 / np.sqrt(most), 1 / np.sqrt(least)
    tilt = (narrow - wide) / (2 * gap + ROUNDING)
    diagonal = (narrow + wide) / 2 + tilt * (curvature - mean)
    root = np.where(np.eye(q)[..., None], diagonal[:, None], (tilt * cross)[:, None])
    step = _times(root, _times(root, slope[:, :, None]))
    change = np.maximum(abs(step).max(axis=1), np.log(np.maximum(most, 1 / least)))
    return step, root, change


def _times(matrices: Array, columns: Array) -> Array:
    """The matrix product, for each point and group."""
    return np.einsum("pijg,pjkg->pikg", matrices, columns)


def _triangular(axes: Array) -> Array:
    """The same axes, turned into the Cholesky factor of their covariance.

    A rule's error depends on how it is turned, so that must not depend on the path
    of the search, which can jump.
    """
    if axes.shape[1] == 1:
        return axes
    (a, b), (c, d) = axes.transpose(1, 2, 0, 3)
    turned = np.array([[a * a + b * b, 0 * a], [a * c + b * d, a * d - b * c]])
    return (turned / np.sqrt(turned[0, 0])).transpose(2, 0, 1, 3)


@cache
def _rule(order: int, q: int) -> tuple[Array, Array]:
    """Gauss-Hermite nodes, with log weights for an integrand that is not divided."""
    nodes, weights = roots_hermitenorm(order)
    logs = np.log(weights) + nodes**2 / 2
    return np.array([*product(nodes, repeat=q)]), np.sum([*product(logs, repeat=q)], 1)
