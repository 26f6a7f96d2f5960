"""Searching for a region that a mixture proposes far too seldom.

No diagnostic of a sample can notice a region that it never touched. So particles set
out from its heaviest and outermost points, and wander by short Metropolis steps over
a density that is high only where the weights would be heavy.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.special import log_expit

from likelier.bayes.importance import Proposal
from likelier.bayes.mixture import Mixture
from likelier.bayes.target import Target
from likelier.bayes.weighted import TEMPERING, Sample, resample
from likelier.errors import Array

HEAVY = 10  # a point with this many times the mean weight will hold up a chain
PARTICLES = 400
MOVES = 5  # of each particle, before the mixture that guides them is refitted
ROUNDS, MORE_ROUNDS = 3, 2  # of moves, and for each gap found: one is a sign of more
SHORTEST_STEP = 0.1  # as a share of a component's width
FAVOUR = 3  # particles start where the weights, raised to this power, are heaviest
FEW_HEAVIEST = 0.005  # but spread over at least this share of the sample
GUIDE_COMPONENTS = 8  # as many as so few particles can place
GUIDE_DF = 5  # heavy tails let an outlying particle take long steps
VARIED = 0.3  # the least efficiency at which to resample particles; less leaves few
FARTHEST = 10  # in SDs; a place further out counts for no more
SEEN = 3  # a region that can expect this many proposals is missed one time in 20


def cover_gap(
    target: Target, proposal: Proposal, sample: Sample, rng: Generator
) -> tuple[Proposal, float]:
    """Add to the proposal that gave this sample, where it is most lacking.

    Returns:
        The new proposal, and the effect of the part of the gap that the sample was
        unlikely to visit: the most that it would change a probability, or a mean or
        an SD (in SDs).
    """
    gap = _find_gap(target, proposal, sample, rng)
    there = Sample.drawn(target, gap, MOVES * PARTICLES, rng)
    proposed = proposal.mixture.log_density(there.z)
    visits = len(sample) * np.exp(proposed - gap.log_density(there.z)) / len(there)
    heaviest_first = np.argsort(proposed - there.log_density)
    unseen = heaviest_first[np.cumsum(visits[heaviest_first]) < SEEN]
    mass = np.exp(there.log_weights[unseen] - sample.log_evidence) / len(there)
    apart = _standardiser(sample)(there.z[unseen])
    effect = max(mass.sum(), abs(mass @ apart).max(), (mass @ apart**2).max() / 4)
    return replace(proposal, gaps=(*proposal.gaps, gap)), effect


def _find_gap(
    target: Target, proposal: Proposal, sample: Sample, rng: Generator
) -> Mixture:
    heavy = sample.log_evidence + np.log(HEAVY)
    standardised = _standardiser(sample)

    def where_heavy(z: Array) -> Array:
        there = Sample.at(z, target, proposal.mixture)
        is_heavy = log_expit(there.log_weights - heavy)
        # Far places count for more in a mean or an SD.
        far = np.minimum((standardised(z) ** 2).mean(axis=1), FARTHEST**2)
        return there.log_density + 2 * is_heavy + np.log1p(far)

    heaviest = resample(FAVOUR * sample.log_weights, PARTICLES // 2, FEW_HEAVIEST, rng)
    typical = sample.z[np.unique(resample(sample.log_weights, len(sample), 0, rng))]
    z = np.vstack([sample.z[heaviest], typical[_outermost(typical, PARTICLES // 2)]])
    guide = replace(proposal.fitted, df=np.full_like(proposal.fitted.df, GUIDE_DF))
    rounds = ROUNDS + MORE_ROUNDS * len(proposal.gaps)
    return _resample_move(where_heavy, z, guide, rounds, rng)


def _resample_move(
    log_density: Callable[[Array], Array],
    z: Array,
    guide: Mixture,
    rounds: int,
    rng: Generator,
) -> Mixture:
    """Move the particles `z` (Gilks and Berzuini 2001), and give a mixture for them.

    The guide shapes the particles' Metropolis steps and is refitted to them in each
    round, so the two can feel their way along a curved ridge or down a funnel.
    """
    logs = log_density(z)
    for _ in range(rounds):
        weights, visited = logs - guide.log_density(z), []
        for _ in range(MOVES):
            tried = guide.step_from(z, SHORTEST_STEP ** rng.random(len(z)), rng)
            new_logs = log_density(tried)
            new_weights = new_logs - guide.log_density(tried)
            accept = new_weights + rng.exponential(size=len(z)) > weights
            z = np.where(accept[:, None], tried, z)
            logs, weights = np.where(accept, (new_logs, new_weights), (logs, weights))
            visited.append(z)
        points = np.vstack([visited[MOVES // 2], z])
        guide = guide.refined(points, np.ones(len(points)), GUIDE_COMPONENTS, rng)
        # Particles multiply where they are too few, but no direction is given up.
        kept, weights = _outermost(z, len(z) // 2), logs - guide.log_density(z)
        copied = resample(TEMPERING * weights, len(z) - len(kept), VARIED, rng)
        rows = np.append(kept, copied)
        z, logs = z[rows], logs[rows]
    return guide


def _standardiser(sample: Sample) -> Callable[[Array], Array]:
    mean = sample.shares @ sample.z
    sd = np.sqrt(sample.shares @ (sample.z - mean) ** 2)
    return lambda z: (z - mean) / sd


def _outermost(z: Array, count: int) -> Array:
    """The rows that hold each parameter's lowest and highest values."""
    order, few = z.argsort(axis=0), count // (2 * z.shape[1])
    return np.append(order[:few], order[-few:])
