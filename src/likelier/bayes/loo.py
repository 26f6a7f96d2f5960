"""Leave-one-out cross-validation from a single posterior.

Weighting each point by 1 / (one observation's likelihood) takes that observation out
again. For draws, Pareto-smoothed importance sampling (Vehtari, Gelman and Gabry 2017)
steadies the largest weights, and says when they are too large to be trusted. For the
nodes of a grid, the sum is exact so long as the weights stay clear of its rim.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp

from likelier.bayes.target import ACCURACY, MAX_TABLE, Target
from likelier.errors import Array

MAX_SHAPE = 0.7  # the Pareto shape k beyond which the estimate is unreliable
EVEN = 3  # weights that all lie below this many times their mean need no smoothing
WIDER = 3  # a posterior without one term seldom spreads further than this many times
RIM = 14  # nodes this far below the top, in log mass, are among a grid's outermost

# From one term at every point, its log predictive density; `nan` if it needs a refit.
type Estimator = Callable[[Array], float]


def by_reweighting(target: Target, z: Array, estimator: Estimator) -> Array:
    """Apply the estimator to each term's values at the points `z`."""
    distinct, which = np.unique(z, axis=0, return_inverse=True)
    x, width = target.trustworthy(distinct), target.likelihood.width
    densities = []
    for columns in np.array_split(np.arange(width), width * len(x) // MAX_TABLE + 1):
        terms = np.vstack([table[:, columns] for table in target.likelihood.tables(x)])
        densities += [estimator(each[which.ravel()]) for each in terms.T]
    return np.array(densities)


def sets_an_edge(target: Target, draws: Array) -> Array:
    """Which terms alone rule out a nearby region. No weights can restore it."""
    centre = draws.mean(axis=0)
    wider = target.trustworthy(centre + WIDER * (draws - centre))
    impossible = ~np.isfinite(np.vstack([*target.likelihood.tables(wider)]))
    return impossible[impossible.sum(axis=1) == 1].any(axis=0)


def over_nodes(log_shares: Array, terms: Array) -> float:
    log_weights = log_shares - terms
    top = log_weights.max()
    weights = np.exp(log_weights - top)
    on_rim = weights[log_shares < log_shares.max() - RIM].sum() / weights.sum()
    return float(-top - np.log(weights.sum())) if on_rim < ACCURACY else np.nan


def pareto_smoothed(efficiency: float, terms: Array) -> float:
    """`efficiency` is the draws' effective sample size, as a share of their number."""
    weights = np.exp(terms.min() - terms)
    if weights.max() < EVEN * weights.mean():
        return float(terms.min() - np.log(weights.mean()))
    from arviz_stats.base import array_stats  # slow to import, so only when needed

    try:
        log_weights, shape = array_stats.psislw(terms, r_eff=efficiency)
    except ValueError:  # the largest weights are all the same, so no tail can be fitted
        return np.nan
    limit = min(1 - 1 / np.log10(len(terms)), MAX_SHAPE)  # less, for a short sample
    return float(logsumexp(log_weights + terms)) if shape < limit else np.nan
