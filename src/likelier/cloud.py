"""Weighted points, for a posterior whose cliffs or thin curves defeat a grid.

A mixture learns the posterior's shape. Points are laid over the mixture far more
evenly than chance would lay them (they are Sobol points), and each is weighted by
the posterior's density over the mixture's. Their number doubles until the eighths
of the cloud agree with one another.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp, softmax, stdtrit
from scipy.stats import qmc

from likelier.errors import Array, InferenceError
from likelier.mixture import Mixture
from likelier.target import Target

BLOCK = 2**15
MAX_POINTS = 256 * BLOCK
PARTS = (8, 16, 16, 16, 16, 32, 32, 64, 64, 64, 64, 64)  # of the mixture, by round
# In posterior SDs. It is an overestimate: a cloud is more even than its eighths.
STANDARD_ERROR = 5e-4


@dataclass(frozen=True)
class Cloud:
    """Points on the free scale, each with the log of its density and of its mass."""

    z: Array
    heights: Array
    log_mass: Array

    @classmethod
    def joined(cls, clouds: list["Cloud"]) -> "Cloud":
        columns = zip(*(vars(cloud).values() for cloud in clouds), strict=True)
        return cls(*map(np.concatenate, columns))

    def moments(self, x: Array) -> tuple[Array, Array]:
        """Means and SDs of values at the points; `nan` where tails are too heavy."""
        mass = softmax(self.log_mass)
        mean = mass @ x
        # A moment that rests on the faintest places is infinite, or as good as.
        faint = mass * (self.heights < self.heights.max() - np.log(1e8))
        gaps = abs(x - mean)
        has_mean, has_sd = (faint @ m < 0.02 * mass @ m for m in (gaps, gaps**2))
        sd = np.sqrt(mass @ gaps**2)
        return np.where(has_mean, mean, np.nan), np.where(has_sd, sd, np.nan)

    def sds_away(self, x: Array) -> Array:
        """How many SDs each point is from the mean, in its most extreme coordinate."""
        mean, sd = self.moments(x)
        return np.nan_to_num(abs(x - mean) / sd).max(axis=1)


def scatter(target: Target, cloud: Cloud) -> Cloud:
    """An accurate cloud, starting from a rough one."""
    rng, k = np.random.default_rng(0), len(target.names)
    core, spent = Mixture.at(target.peaks[:7], df=8), 0
    for round_, parts in enumerate(PARTS):
        z = _resampled(target, cloud, rng)
        core = _refitted(core, z, parts - 1, rng)
        mixture, sobol = _widened(core, z), qmc.Sobol(k, rng=rng)
        cloud = _block(target, mixture, sobol)
        efficiency = 1 / (BLOCK * (_importance(target, cloud) ** 2).sum())
        if round_ > k and efficiency > 0.3 - 0.025 * round_ and spent < MAX_POINTS:
            cloud, error = _doubled(target, mixture, sobol, cloud)
            if error < STANDARD_ERROR:
                return cloud
            spent += sobol.num_generated * parts
    raise InferenceError(
        f"The grid reached its limit of {MAX_POINTS:,} points without settling. The "
        "posterior may be an extremely thin ridge, or have very many peaks. Use "
        "firmer priors, or mcmc(), which asks for less accuracy."
    )


def _importance(target: Target, cloud: Cloud) -> Array:
    """Each point's share in the answers. Intervals and SDs rest on the tails."""
    x, mass = target.scale.natural(cloud.z), softmax(cloud.log_mass)
    beyond = np.ones(len(x))  # the probability further out than each point
    for order in np.argsort(x.T):
        below = np.cumsum(mass[order])
        beyond[order] = np.minimum(beyond[order], np.minimum(below, 1 - below))
    in_ends = np.maximum(beyond, 0.01) ** -0.8 + np.maximum(beyond, 1e-7) ** -0.5
    sds = cloud.sds_away(x)
    shares = mass * (in_ends + 3 * sds**2 + 0.3 * np.minimum(sds, 100) ** 3)
    return shares / shares.sum()


def _resampled(target: Target, cloud: Cloud, rng: np.random.Generator) -> Array:
    """Attend most to what was covered worst, but give no few points all the say."""
    logs = np.log(_importance(target, cloud))
    for power in np.geomspace(1.3, 0.001, 30):
        chances = softmax(power * logs)
        if 1 / (chances @ chances) > 200:
            break
    return rng.choice(cloud.z, 6000, p=chances)


def _refitted(core: Mixture, z: Array, parts: int, rng: np.random.Generator) -> Mixture:
    even = np.ones(len(z))
    while len(core.df) < parts:
        core = core.fitted(z, even, 3).split(z, even, parts, rng)
    return core.fitted(z, even, 8)


def _widened(core: Mixture, z: Array) -> Mixture:
    """Equal, wider parts, and one more with tails that reach everywhere."""
    return Mixture(
        np.full(len(core.df) + 1, 1 / (len(core.df) + 1)),
        np.vstack([core.centres, z.mean(axis=0)]),
        np.vstack([1.2 * core.axes, [np.diag(z.std(axis=0))]]),
        np.append(core.df, 1),
    )


def _block(target: Target, mixture: Mixture, sobol: qmc.Sobol) -> Cloud:
    """The next Sobol points, laid over each part of the mixture in turn."""
    u = sobol.random(BLOCK // len(mixture.df)) + 2.0**-31  # never exactly 0
    standard = {df: _multivariate_t(u, df) for df in set(mixture.df)}
    parts = zip(mixture.centres, mixture.axes, mixture.df, strict=True)
    z = np.vstack([centre + standard[df] @ axes.T for centre, axes, df in parts])
    heights = target(z)
    kept = heights > heights.max() - 46
    z, heights = z[kept], heights[kept]
    return Cloud(z, heights, heights - mixture.log_density(z) - np.log(BLOCK))


def _multivariate_t(u: Array, df: float) -> Array:
    """Each coordinate, given the ones before it, has a t distribution."""
    t = np.zeros(u.shape)
    for i in range(u.shape[1]):
        scale = np.sqrt((df + (t**2).sum(axis=1)) / (df + i))
        t[:, i] = scale * stdtrit(df + i, u[:, i])
    return t


def _doubled(
    target: Target, mixture: Mixture, sobol: qmc.Sobol, first: Cloud
) -> tuple[Cloud, float]:
    """Add blocks until the error is small, or is plainly not going to be."""
    blocks, gauge = [first], _Gauge(target, first)
    readings = [gauge(first)]
    for count in (8, 16, 32, 64, 96, 128, 192, 256):
        while len(blocks) < count:
            blocks.append(_block(target, mixture, sobol))
            readings.append(gauge(blocks[-1]))
        eighths = np.mean(np.split(np.array(readings), 8), axis=1)
        error = eighths.std(axis=0, ddof=1).max() / np.sqrt(8)
        at_limit = error * (count * BLOCK / MAX_POINTS) ** (2 / 3)
        if error < STANDARD_ERROR or at_limit > 1.3 * STANDARD_ERROR:
            break
    cloud = Cloud.joined(blocks)
    return replace(cloud, log_mass=cloud.log_mass - np.log(count)), error


class _Gauge:
    """How far a block's evidence, means, SDs and 95% ends are from a first block's."""

    def __init__(self, target: Target, first: Cloud):
        self.natural, self.total = target.scale.natural, logsumexp(first.log_mass)
        x, mass = self.natural(first.z), softmax(first.log_mass)
        self.mean, self.sd = first.moments(x)
        levels = np.add.outer([-0.003, 0, 0.003], [0.025, 0.975])
        below, self.ends, above = np.quantile(
            x, levels, 0, weights=mass, method="inverted_cdf"
        )
        unit = np.where(self.sd > 0, self.sd, self.ends[1] - self.ends[0])
        self.sds_per_share = (above - below) / 0.006 / unit

    def __call__(self, block: Cloud) -> Array:
        x, mass = self.natural(block.z), np.exp(block.log_mass - self.total)
        gaps = (x - self.mean) / self.sd
        outside = [x < self.ends[0], x > self.ends[1]]
        ends = (mass @ (np.array(outside) - 0.025)) * self.sds_per_share
        moments = mass @ gaps, mass @ (gaps**2 - 1) / 2
        return np.nan_to_num(np.append(mass.sum(), [*moments, *ends]))
