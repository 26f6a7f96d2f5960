"""Randomised quasi-Monte Carlo, for a posterior whose cliffs or curves defeat a grid.

The `Proposal` is the one that `mcmc` uses, but its points come from a scrambled Sobol
sequence. They lie far more evenly than random ones, so the error falls faster, and
it can still be measured (Owen 1995).
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.random import Generator
from scipy.special import stdtrit
from scipy.stats import qmc

from likelier.bayes.importance import Proposal
from likelier.bayes.marginals import Distribution
from likelier.bayes.mixture import Mixture
from likelier.bayes.modes import Mode
from likelier.bayes.target import ACCURACY, Target
from likelier.bayes.weighted import Sample
from likelier.errors import Array, InferenceError
from likelier.model.scales import Scale

BLOCK = 2**15  # Sobol points are most even in powers of 2
BLOCKS = (8, 16, 32, 64, 96, 128, 192, 256)  # when to measure the error
MAX_POINTS = BLOCKS[-1] * BLOCK
COMPONENTS = [16] * 5 + [32] * 3 + [64] * 6 + [128] * 6  # in each round of fitting
CAUTION = 1.3  # weights are raised to this power, so what was covered worst counts most
REFITS = 3  # in each round; beside a block of evaluations they cost little
GOOD_FIT = np.linspace(0.3, 0.07, len(COMPONENTS))  # efficiencies; we settle for less
INFLATION = 1.2  # of each component, so that weights fade smoothly towards its rim
GROUPS = 8  # of blocks, whose answers are compared
ENOUGH = ACCURACY / 2  # a standard error
HOPELESS = ACCURACY * 2 / 3  # a forecast this far above that will not come down to it
TAIL = 0.025  # of the intervals whose ends are checked
BESIDE = TAIL / 8  # the probability over which the density at an end is measured
STREAK = (15, 1000)  # SDs away; a faint streak out there can still carry an SD


def accurate_sample(target: Target, modes: list[Mode], trial: Sample) -> Sample:
    """Improve on a rough sample, round by round."""
    proposal, rng = Proposal.at(modes, []), np.random.default_rng(0)
    trial, spent, good_rounds = _with_tails_stressed(trial, target.scale), 0, 0
    for components, good_fit in zip(COMPONENTS, GOOD_FIT, strict=True):
        trial = replace(trial, log_weights=CAUTION * trial.log_weights)
        for _ in range(REFITS):  # leaving room for the defensive components
            proposal = proposal.refitted(trial, components - 1 - len(modes), rng)
        blocks = _sobol_blocks(target, proposal.mixture, rng)
        first = next(blocks)
        trial = _with_tails_stressed(first, target.scale)
        # Even a good fit may stop short of a ridge's end, but each round goes further.
        good_rounds += bool(trial.efficiency > good_fit)
        if good_rounds > len(target.names) and spent < MAX_POINTS:
            sample, error = _until_accurate(first, blocks, target.scale)
            if error < ENOUGH:
                return sample
            spent += len(sample)
    target.check_computable(first.z, first.shares)
    raise InferenceError(
        f"The grid reached its limit: {MAX_POINTS:,} points would not settle it. The "
        "posterior may be an extremely thin ridge, or the model may fit the data "
        "exactly. Use firmer priors, or mcmc(), which asks for less accuracy."
    )


def _with_tails_stressed(sample: Sample, scale: Scale) -> Sample:
    """Weight each point by its part in the answers: intervals and SDs rest on tails.

    This only steers the proposal, so its numbers are whatever was found to work.
    """
    beyond = np.ones(len(sample))  # the probability further out than each point
    for order in np.argsort(sample.z.T):
        below = np.cumsum(sample.shares[order])
        beyond[order] = np.minimum(beyond[order], np.minimum(below, 1 - below))
    in_ends = np.maximum(beyond, 0.01) ** -0.8 + np.maximum(beyond, 1e-7) ** -0.5
    sds = sample.sds_away(scale)
    streak = np.where(sds > STREAK[0], np.minimum(sds, STREAK[1]) ** 3, 0)
    stress = in_ends + 3 * sds**2 + 5 * streak / (sample.shares @ streak + 0.003)
    return replace(sample, log_weights=sample.log_weights + np.log(stress))


def _sobol_blocks(target: Target, mixture: Mixture, rng: Generator) -> Iterator[Sample]:
    """One block after another, with the same number of points on every component."""
    count, k = mixture.centres.shape
    shares = np.full(count, 1 / count)
    mixture = replace(mixture, shares=shares, axes=INFLATION * mixture.axes)
    sobol = qmc.Sobol(k, rng=rng)
    while True:
        u = sobol.random(BLOCK >> (count - 1).bit_length()) + 2.0**-31  # never 0
        standard = {df: _multivariate_t(u, df) for df in set(mixture.df)}
        components = zip(mixture.centres, mixture.axes, mixture.df, strict=True)
        z = np.vstack(
            [centre + standard[df] @ axes.T for centre, axes, df in components]
        )
        yield Sample.at(z, target, mixture)


def _multivariate_t(u: Array, df: float) -> Array:
    """Each coordinate, given the ones before it, has a t distribution."""
    t = np.zeros(u.shape)
    for i in range(u.shape[1]):
        spread = np.sqrt((df + (t**2).sum(axis=1)) / (df + i))
        t[:, i] = spread * stdtrit(df + i, u[:, i])
    return t


def _until_accurate(
    first: Sample, more: Iterator[Sample], scale: Scale
) -> tuple[Sample, float]:
    """Add blocks until groups of them agree, or plainly are not going to.

    The error is a standard error, in posterior SDs. It is an overestimate, since the
    whole is more even than its parts.
    """
    shifts, blocks = _shifts_from(first, scale), [first]
    readings: list[Array] = []
    for count in BLOCKS:
        blocks += islice(more, count - len(blocks))
        readings += map(shifts, blocks[len(readings) :])
        groups = np.mean(np.split(np.array(readings), GROUPS), axis=1)
        error = groups.std(axis=0, ddof=1).max() / np.sqrt(GROUPS)
        # At a cliff in three dimensions, the error falls as the 2/3 power of the size.
        at_best = error * (count / BLOCKS[-1]) ** (2 / 3)
        if error < ENOUGH or at_best > HOPELESS:
            break
    return Sample.joined(blocks), error


def _shifts_from(first: Sample, scale: Scale) -> Callable[[Sample], Array]:
    """Tells how far a block's evidence, means, SDs and ends are from the first's."""
    levels = np.add.outer([-BESIDE, 0, BESIDE], [TAIL, 1 - TAIL])
    marginals = [Distribution.of(x, first.shares) for x in first.natural(scale).T]
    below, ends, above = np.stack([each.quantile(levels) for each in marginals], -1)
    mean, sd = first.moments(scale)
    unit = np.where(sd > 0, sd, ends[1] - ends[0])
    sds_per_share = (above - below) / (2 * BESIDE) / unit

    def shifts(block: Sample) -> Array:
        x = block.natural(scale)
        mass = np.exp(block.log_weights - first.log_evidence) / len(block)
        apart, outside = (x - mean) / sd, np.array([x < ends[0], x > ends[1]])
        moments = mass @ apart, mass @ (apart**2 - 1) / 2
        tails = mass @ (outside - TAIL) * sds_per_share
        return np.nan_to_num(np.append(mass.sum(), [*moments, *tails]))

    return shifts
