"""Crowds of walkers that take local steps, to find what a mixture neglects.

They only suggest places to propose from, so they need not be exact samplers.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.special import log_expit

from likelier.bayes.mixture import Mixture
from likelier.chains.pool import Pool, resample
from likelier.errors import Array

SCOUTS = 400
STEPS = 5  # in each leg of a walk
HEAVY = 10  # a proposal with this many times the mean weight will hold up a chain
MOST_PARTS = 8


def follow(
    log_density: Callable[[Array], Array],
    z: Array,
    guide: Mixture,
    legs: int,
    rng: Generator,
) -> Mixture:
    """Walk a crowd over a density, and return a mixture that describes it.

    The guide shapes the steps and is refitted to the crowd after each leg, so
    the two can feel their way along a curved ridge or down a funnel.
    """
    heights = log_density(z)
    weights = heights - guide.log_density(z)
    for _ in range(legs):
        trail = []
        for _ in range(STEPS):
            tried = guide.draw_near(z, reach=10 ** rng.uniform(-1, 0, len(z)), rng=rng)
            found = log_density(tried)
            offered = found - guide.log_density(tried)
            moves = offered + rng.exponential(size=len(z)) > weights
            z = np.where(moves[:, None], tried, z)
            heights, weights = np.where(moves, (found, offered), (heights, weights))
            trail.append(z)
        points = np.vstack([trail[STEPS // 2], z])
        guide = guide.refined(points, np.ones(len(points)), MOST_PARTS, 3, rng)
        # Walkers multiply, cautiously, where the crowd is thinner than it should be.
        # Those at the edges are all kept, so that no direction is given up.
        weights = heights - guide.log_density(z)
        edges = _extremes(z, len(z) // 2)
        rows = np.append(edges, resample(0.7 * weights, len(z) - len(edges), 0.3, rng))
        z, heights, weights = z[rows], heights[rows], weights[rows]
    return guide


def scout(pool: Pool, guide: Mixture, legs: int, rng: Generator) -> Mixture:
    """Map the region that the pool's mixture proposes far too seldom."""
    heavy = pool.log_evidence()[0] + np.log(HEAVY)
    mean, sd = pool.moments()

    def where_heavy(z: Array) -> Array:
        heights = pool.target(z)
        excess = heights - pool.proposal.log_density(z) - heavy
        # Far places weigh more in a mean or an SD, so they get more scouts.
        far = np.minimum((((z - mean) / sd) ** 2).mean(axis=1), 100)
        return heights + 2 * log_expit(excess) + np.log1p(far)

    # Half set out from the heaviest proposals, and half from the posterior's edges.
    heaviest = pool.z[resample(3 * pool.log_weights, SCOUTS // 2, 0.005, rng)]
    plausible = pool.z[np.unique(resample(pool.log_weights, len(pool.z), 0, rng))]
    crowd = np.vstack([heaviest, plausible[_extremes(plausible, SCOUTS // 2)]])
    heavy_tailed = replace(guide, df=np.full_like(guide.df, 5))
    return follow(where_heavy, crowd, heavy_tailed, legs, rng)


def _extremes(z: Array, count: int) -> Array:
    """The rows that hold each parameter's lowest and highest values."""
    order, few = z.argsort(axis=0), count // (2 * z.shape[1])
    return np.append(order[:few], order[-few:])


def missed(pool: Pool, outpost: Mixture, rng: Generator) -> float:
    """How far, in SDs, the places that the chains hardly visit would move a result."""
    there = Pool.of(pool.target, outpost, 10 * SCOUTS, rng)
    offered = pool.proposal.log_density(there.z) - outpost.log_density(there.z)
    heaviest_first = np.argsort(offered - there.log_weights)
    # The heaviest places that, all together, could expect three proposals in the run.
    visits = np.cumsum(np.exp(offered[heaviest_first])) * len(pool.z) / len(there.z)
    unseen = heaviest_first[visits < 3]
    mass = np.exp(there.log_weights[unseen] - pool.log_evidence()[0]) / len(there.z)
    mean, sd = pool.moments()
    apart = (there.z[unseen] - mean) / sd
    # The change in a probability, in a mean, and in an SD.
    return max(mass.sum(), abs(mass @ apart).max(), (mass @ apart**2).max() / 4)
