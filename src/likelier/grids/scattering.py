"""An accurate cloud for a posterior whose cliffs or thin curves defeat a grid.

A mixture learns the posterior's shape. Points are laid over the mixture far more
evenly than chance would lay them (they are Sobol points), and each is weighted by
the posterior's density over the mixture's. More are added until the eighths of
the cloud agree with one another.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.special import stdtrit
from scipy.stats import qmc

from likelier.bayes.mixture import Mixture
from likelier.bayes.target import Target
from likelier.chains.pool import resample
from likelier.errors import Array, InferenceError
from likelier.grids.cloud import Cloud

BLOCK = 2**15
BLOCKS = (8, 16, 32, 64, 96, 128, 192, 256)  # when to compare the eighths
MAX_POINTS = BLOCKS[-1] * BLOCK
PARTS = [8] + [16] * 4 + [32] * 3 + [64] * 6 + [128] * 6  # of the mixture, by round
# In posterior SDs. It is an overestimate: a cloud is more even than its eighths.
STANDARD_ERROR = 5e-4
UNSETTLED = (
    f"The grid reached its limit: {MAX_POINTS:,} points would not settle it. The "
    "posterior may be an extremely thin ridge, or the model may fit the data exactly. "
    "Use firmer priors, or mcmc(), which asks for less accuracy."
)


def scatter(target: Target, cloud: Cloud) -> Cloud:
    """Improve on a rough cloud, round by round."""
    rng, k = np.random.default_rng(0), len(target.names)
    core, spent, good_rounds = Mixture.at(target.peaks, df=8), 0, 0
    for round_, parts in enumerate(PARTS):
        # Attend most to what was covered worst, but give no few points all the say.
        logs = 1.3 * np.log(_importance(cloud))
        z = cloud.z[resample(logs, 6000, 200 / (len(logs) + 200), rng)]
        for _ in range(3):
            # Every part will get as many points, so light ones are a waste.
            core = core.without_idle(0.5 / len(core.df))
            core = core.refined(z, np.ones(len(z)), parts - 1, 4, rng)
        blocks = _blocks(target, _widened(core, z), rng)
        cloud = next(blocks)
        efficiency = 1 / (BLOCK * (_importance(cloud) ** 2).sum())
        # Even a good fit may stop short of a ridge's end, but each round goes further.
        good_rounds += efficiency > 0.3 - 0.012 * round_
        if good_rounds > k and spent < MAX_POINTS:
            cloud, error = _grown(cloud, blocks)
            if error < STANDARD_ERROR:
                return cloud
            spent += len(cloud.z)
    raise InferenceError(UNSETTLED)


def _importance(cloud: Cloud) -> Array:
    """Each point's share in the answers. Intervals and SDs rest on the tails."""
    beyond = np.ones(len(cloud.z))  # the probability further out than each point
    for order in np.argsort(cloud.z.T):
        below = np.cumsum(cloud.mass[order])
        beyond[order] = np.minimum(beyond[order], np.minimum(below, 1 - below))
    in_ends = np.maximum(beyond, 0.01) ** -0.8 + np.maximum(beyond, 1e-7) ** -0.5
    sds = cloud.sds_away()
    # A faint streak can carry an SD, so it gets parts enough to be followed to its end.
    streak = cloud.mass * np.where(sds > 15, np.minimum(sds, 1e3) ** 3, 0)
    shares = cloud.mass * (in_ends + 3 * sds**2) + 5 * streak / (streak.sum() + 0.003)
    return shares / shares.sum()


def _widened(core: Mixture, z: Array) -> Mixture:
    """Equal shares for parts a little wider, and for one that reaches anywhere."""
    wider = replace(core, shares=np.ones(len(core.df)), axes=1.2 * core.axes)
    anywhere = Mixture.single(z.mean(axis=0), np.diag(z.var(axis=0)), df=1)
    return Mixture.blend([(1, wider), (1, anywhere)])


def _blocks(target: Target, mixture: Mixture, rng: Generator) -> Iterator[Cloud]:
    """One block after another, each with as many points on every part."""
    sobol = qmc.Sobol(len(target.names), rng=rng)
    each = BLOCK >> (len(mixture.df) - 1).bit_length()  # Sobol needs a power of 2
    while True:
        u = sobol.random(each) + 2.0**-31  # never exactly 0
        standard = {df: _multivariate_t(u, df) for df in set(mixture.df)}
        parts = zip(mixture.centres, mixture.axes, mixture.df, strict=True)
        z = np.vstack([centre + standard[df] @ axes.T for centre, axes, df in parts])
        heights = target(z)
        kept = heights > heights.max() - 46
        if not kept.any():
            raise InferenceError(UNSETTLED)
        z, heights = z[kept], heights[kept]
        log_mass = heights - mixture.log_density(z) - np.log(len(kept))
        yield Cloud(target.scale, z, heights, log_mass)


def _multivariate_t(u: Array, df: float) -> Array:
    """Each coordinate, given the ones before it, has a t distribution."""
    t = np.zeros(u.shape)
    for i in range(u.shape[1]):
        scale = np.sqrt((df + (t**2).sum(axis=1)) / (df + i))
        t[:, i] = scale * stdtrit(df + i, u[:, i])
    return t


def _grown(first: Cloud, more: Iterator[Cloud]) -> tuple[Cloud, float]:
    """Add blocks until the error is small, or is plainly not going to be."""
    levels = np.add.outer([-0.003, 0, 0.003], [0.025, 0.975])
    below, ends, above = np.quantile(
        first.x, levels, axis=0, weights=first.mass, method="inverted_cdf"
    )
    mean, sd = first.moments
    sds_per_share = (above - below) / 0.006 / np.where(sd > 0, sd, ends[1] - ends[0])

    def shifts(block: Cloud) -> Array:
        """How far its evidence, means, SDs and 95% ends are from the first block's."""
        x, mass = block.scale.natural(block.z), np.exp(block.log_mass - first.log_total)
        gaps, outside = (x - mean) / sd, np.array([x < ends[0], x > ends[1]])
        moments = mass @ gaps, mass @ (gaps**2 - 1) / 2
        tails = mass @ (outside - 0.025) * sds_per_share
        return np.nan_to_num(np.append(mass.sum() - 1, [*moments, *tails]))

    blocks, readings = [first], [shifts(first)]
    for count in BLOCKS:
        blocks += [next(more) for _ in range(count - len(blocks))]
        readings += map(shifts, blocks[len(readings) :])
        eighths = np.mean(np.split(np.array(readings), 8), axis=1)
        error = eighths.std(axis=0, ddof=1).max() / np.sqrt(8)
        at_limit = error * (count / BLOCKS[-1]) ** (2 / 3)
        if error < STANDARD_ERROR or at_limit > 1.3 * STANDARD_ERROR:
            break
    cloud = Cloud.joined(blocks)
    return replace(cloud, log_mass=cloud.log_mass - np.log(count)), error
