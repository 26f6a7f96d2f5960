"""Teaching the mixture the posterior's shape, and looking for what it misses."""

from collections.abc import Callable

import numpy as np
from scipy.special import log_expit

from likelier.errors import Array
from likelier.mixture import Mixture
from likelier.pool import Pool


def refit(
    core: Mixture, pool: Pool, lost: bool, round_: int, rng: np.random.Generator
) -> Mixture:
    """A better mixture, with up to twice as many parts. Later rounds try harder."""
    if lost:
        # The weights are too uneven to learn from, so let a crowd find the shape.
        crowd = _heavy_points(pool, 1, 0.03, 800, rng)
        z = _wander(pool.target, crowd, 20 * (round_ + 1), rng)
        weights = np.ones(len(z))
    else:
        weights = pool.weights()
        cap = np.sort(weights)[-int(len(weights) ** 0.5 / 4)]
        weights = np.minimum(weights, cap)
        # Light points say little, so a few of them can stand for the rest.
        light = weights.sum() / (3000 * 1.3**round_)
        kept = rng.random(len(weights)) * light < weights
        z, weights = pool.z[kept], np.maximum(weights[kept], light)
    return core.fitted(z, weights, 1).split(z, weights, 20, rng).fitted(z, weights, 8)


def scout(pool: Pool, steps: int, rng: np.random.Generator) -> Mixture:
    """Map the region that the pool's mixture proposes far too seldom."""
    heavy = pool.log_evidence()[0] + np.log(10)

    mean, sd = _moments(pool)

    def where_heavy(z: Array) -> Array:
        heights = pool.target(z)
        excess = heights - pool.proposal.log_density(z) - heavy
        # Far places weigh more in a mean or an SD, so they get more scouts.
        far = np.minimum((((z - mean) / sd) ** 2).mean(axis=1), 100)
        return heights + 2 * log_expit(excess) + np.log1p(far)

    z = _wander(
        where_heavy, _heavy_points(pool, 3, 0.005, 400, rng), steps, rng, len(mean) <= 4
    )
    weights, spread = np.ones(len(z)), z.std(axis=0) + 1e-100
    outpost = Mixture(
        np.ones(1), z.mean(axis=0)[None], np.diag(spread)[None], np.full(1, 8)
    )
    for _ in range(3):
        outpost = outpost.fitted(z, weights, 2).split(z, weights, 8, rng)
    return outpost.fitted(z, weights, 4)


def misses_much(
    pool: Pool, outpost: Mixture, wanted: int, rng: np.random.Generator
) -> bool:
    """Would the places that the chains could hardly visit change the answer?"""
    there = Pool.of(pool.target, outpost, 4000, rng)
    offered = pool.proposal.log_density(there.z) - outpost.log_density(there.z)
    heaviest_first = np.argsort(offered - there.log_weights)
    # The heaviest places that, all together, could expect three proposals in the run.
    visits = np.cumsum(np.exp(offered[heaviest_first])) * len(pool.z) / len(there.z)
    missed = heaviest_first[visits < 3]
    mass = np.exp(there.log_weights[missed] - pool.log_evidence()[0]) / len(there.z)
    mean, sd = _moments(pool)
    apart = (there.z[missed] - mean) / sd
    shift = max(mass.sum(), abs(mass @ apart).max(), (mass @ apart**2).max() / 4)
    return bool(shift > 0.5 / np.sqrt(wanted))


def _moments(pool: Pool) -> tuple[Array, Array]:
    weights = pool.weights() + 1e-300
    mean = np.average(pool.z, axis=0, weights=weights)
    return mean, np.average((pool.z - mean) ** 2, axis=0, weights=weights) ** 0.5


def _heavy_points(
    pool: Pool, power: float, variety: float, size: int, rng: np.random.Generator
) -> Array:
    """Resample by weight to a power, lowered until enough points have a chance."""
    while pool.efficiency(power) < variety and power > 1e-9:
        power *= 0.6
    weights = pool.weights(power) + 1e-300
    return rng.choice(pool.z, size, p=weights / weights.sum())


def _wander(
    log_density: Callable[[Array], Array],
    z: Array,
    steps: int,
    rng: np.random.Generator,
    follow_curves: bool = False,
) -> Array:
    """Move a crowd by Metropolis-like steps; return where it went later on.

    Steps are parts of the gaps between members, so they have the right size and
    direction. This only finds places to propose from, so it need not be exact.
    """
    heights, trail = log_density(z), []
    size = len(z)
    for step in range(steps):
        if follow_curves and step % 2:
            # Sorting along a random line gives neighbours, whose gaps follow a curve.
            # In many dimensions this would only bunch the crowd together.
            order = np.argsort(
                z / (z.std(axis=0) + 1e-100) @ rng.normal(size=z.shape[1])
            )
            z, heights = z[order], heights[order]
            partner = np.clip(
                np.arange(size) + rng.integers(-20, 21, size), 0, size - 1
            )
            gap = (z - z[partner]) * rng.normal(size=(size, 1))
        else:
            gap = z[rng.permutation(size)] - z[rng.permutation(size)]
            some = rng.random(z.shape) < rng.choice([1, 1, 0.3], (size, 1))
            gap *= some * 10 ** rng.uniform(-1.3, 0, (size, 1))
        tried = log_density(z + gap)
        moves = tried + rng.exponential(size=len(z)) > heights
        z, heights = z + gap * moves[:, None], np.where(moves, tried, heights)
        trail.append(z)
    return np.vstack(trail[: steps // 2 : -max(steps // 10, 1)])
