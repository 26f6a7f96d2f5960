"""Randomised quasi-Monte Carlo, for a posterior whose shape defeats a grid.

The `Proposal` is the one that `mcmc` uses, but its points come from a scrambled Sobol
sequence. They lie far more evenly than random ones, so the error falls faster, and
it can still be measured (Owen 1995).
"""

from collections.abc import Iterator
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
GOOD_FIT = np.linspace(0.3, 0.07, len(COMPONENTS))  # efficiencies; we settle for less
CAUTION = 1.3  # weights are raised to this power, so what was covered worst counts most
REFITS = 3  # in each round; beside a block of evaluations they cost little
INFLATION = 1.5  # of each component, so that weights fade smoothly towards its rim
OUTWARD = 0.8  # at 1, every tenfold fall in a tail would get the same attention
RAREST = 1e-5  # a tail that holds less than this cannot move an interval
FARTHEST = 1000  # in SDs; beyond this only a tail too heavy to have an SD would count
GROUPS = 8  # of blocks, whose answers are compared
ENOUGH = ACCURACY / 2  # a standard error
HOPELESS = ACCURACY * 2 / 3  # a forecast this far above that will not come down to it
ENDS = (0.025, 0.975)  # of the intervals that are checked


def accurate_sample(target: Target, modes: list[Mode]) -> Sample:
    """Fit a proposal round by round, and once it fits well, draw from it at length."""
    proposal = Proposal.at(modes, long_tailed=np.zeros(len(target.names), bool))
    spent, good_rounds, rng = 0, 0, np.random.default_rng(0)
    for components, good_fit in zip(COMPONENTS, GOOD_FIT, strict=True):
        blocks = _sobol_blocks(target, proposal.mixture, rng)
        first = next(blocks)
        trial = _with_tails_stressed(first, target.scale)
        # Even a good fit may stop short of a ridge's end, but each round goes further.
        good_rounds += bool(trial.efficiency > good_fit)
        if good_rounds > len(target.names) and spent < MAX_POINTS:
            sample, error = _until_accurate(blocks, target.scale)
            if error < ENOUGH:
                return sample
            spent += len(sample)
        trial = replace(trial, log_weights=CAUTION * trial.log_weights)
        for _ in range(REFITS):  # leaving room for the defensive component
            proposal = proposal.refitted(trial, components - 1, rng)
    target.check_computable(first.z, first.shares)
    raise InferenceError(
        f"The grid reached its limit: {MAX_POINTS:,} points would not settle it. The "
        "posterior may be an extremely thin ridge, or the model may fit the data "
        "exactly. Use firmer priors, or mcmc(), which asks for less accuracy."
    )


def _with_tails_stressed(sample: Sample, scale: Scale) -> Sample:
    """Share the proposal's attention among the tails, the variance and the kurtosis.

    Intervals rest on the tails, and stressing those also draws the proposal along a
    ridge to its ends. A faint streak far out can carry an SD.
    """
    beyond = np.ones(len(sample))  # the probability further out than each point
    for order in np.argsort(sample.z.T):
        below = np.cumsum(sample.shares[order])
        beyond[order] = np.minimum(beyond[order], np.minimum(below, 1 - below))
    sds = np.minimum(sample.sds_away(scale), FARTHEST)
    parts = np.column_stack([np.maximum(beyond, RAREST) ** -OUTWARD, sds**2, sds**4])
    stress = np.nansum(parts / (sample.shares @ parts), axis=1)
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


def _until_accurate(more: Iterator[Sample], scale: Scale) -> tuple[Sample, float]:
    """Add blocks until groups of them agree, or plainly are not going to.

    The error is a standard error, in posterior SDs. It is an overestimate, since the
    whole is more even than its parts.
    """
    blocks: list[Sample] = []
    answers: list[Array] = []
    for count in BLOCKS:
        blocks += islice(more, count - len(blocks))
        answers += (_answers(block, scale) for block in blocks[len(answers) :])
        groups = np.mean(np.split(np.array(answers), GROUPS), axis=1)
        _, _, sd, low, high = groups.mean(axis=0)
        spreads = groups.std(axis=0, ddof=1)
        spreads[1:] /= np.where(sd > 0, sd, high - low)
        error = np.nanmax(spreads) / np.sqrt(GROUPS)
        # At a cliff in three dimensions, the error falls as the 2/3 power of the size.
        if error < ENOUGH or error * (count / BLOCKS[-1]) ** (2 / 3) > HOPELESS:
            break
    return Sample.joined(blocks), error


def _answers(block: Sample, scale: Scale) -> Array:
    """Five rows: the log evidence, and each parameter's mean, SD and interval ends."""
    columns = block.natural(scale).T
    ends = [Distribution.of(x, block.shares).quantile(ENDS) for x in columns]
    evidence = np.full(len(ends), block.log_evidence)
    return np.vstack([evidence, *block.moments(scale), np.transpose(ends)])
