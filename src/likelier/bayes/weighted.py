"""A weighted sample: points, each with its posterior density over its chance of
being picked. Weighted averages of them are posterior averages.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.random import Generator

from likelier.bayes.mixture import Mixture
from likelier.bayes.target import Target
from likelier.errors import Array
from likelier.model.scales import Scale

FAINT = 1e-8  # a density this far below the top is as far as a tail is followed
UNFINISHED = 0.02  # if the faint places give this much of a moment, it is infinite
TEMPERING = 0.7  # the power that evens the weights out by one small step


@dataclass(frozen=True)
class Sample:
    """Weighted points on the free scale. The mean weight is the evidence."""

    z: Array
    log_density: Array
    log_weights: Array

    @classmethod
    def drawn(cls, target: Target, mixture: Mixture, size: int, rng: Generator) -> Self:
        return cls.at(mixture.draw(size, rng), target, mixture)

    @classmethod
    def at(cls, z: Array, target: Target, mixture: Mixture) -> Self:
        logs = target(z)
        return cls(z, logs, logs - mixture.log_density(z))

    @classmethod
    def joined(cls, samples: list[Self]) -> Self:
        parts = [(each.z, each.log_density, each.log_weights) for each in samples]
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def added(cls, parts: list[Self]) -> Self:
        """The same for samples of different parts, whose evidences add up."""
        whole, sizes = cls.joined(parts), [*map(len, parts)]
        log_shares = np.log(np.repeat(sizes, sizes) / len(whole))
        return cls(whole.z, whole.log_density, whole.log_weights - log_shares)

    def __len__(self) -> int:
        return len(self.z)

    @cached_property
    def shares(self) -> Array:
        return _shares(self.log_weights)

    @property
    def efficiency(self) -> float:
        """Kish's effective sample size, as a share of the actual size."""
        return _efficiency(self.shares) if self.log_weights.max() > -np.inf else 0

    @cached_property
    def steps_per_draw(self) -> float:
        """Roughly how many steps a chain will take to earn one effective draw."""
        shares = np.sort(self.shares) + np.finfo(float).tiny
        lighter, heavier = np.cumsum(shares) / shares, np.arange(len(shares))[::-1]
        leaving = (lighter + heavier) / len(shares)  # the chance of a move from each
        return float(shares @ (2 / leaving - 1)) if self.efficiency else np.inf

    @property
    def log_evidence(self) -> float:
        return float(self.log_weights.max() - np.log(self.shares.max() * len(self)))

    def natural(self, scale: Scale) -> Array:
        """The points on the reader's scale. Weightless ones might overflow there."""
        z = np.where(self.shares[:, None] > 0, self.z, self.z[self.shares.argmax()])
        return scale.natural(z)

    def moments(self, scale: Scale) -> tuple[Array, Array]:
        """Each parameter's mean and SD; `nan` where the tails are too heavy."""
        x, shares = self.natural(scale), self.shares
        mean = shares @ x
        apart = abs(x - mean)
        faintest = FAINT**2 if len(mean) == 1 else FAINT  # one axis is cheap to follow
        faint = shares * (self.log_density < self.log_density.max() + np.log(faintest))
        confined = np.isfinite(scale.high - scale.low)
        has_mean = confined | (faint @ apart < UNFINISHED * shares @ apart)
        has_sd = confined | (faint @ apart**2 < UNFINISHED * shares @ apart**2)
        sd = np.sqrt(shares @ apart**2)
        return np.where(has_mean, mean, np.nan), np.where(has_sd, sd, np.nan)

    def sds_away(self, scale: Scale) -> Array:
        """How many SDs each point is from the mean, in its most extreme parameter."""
        x = self.natural(scale)
        apart = abs(x - self.shares @ x)
        return np.fmax.reduce(apart / np.sqrt(self.shares @ apart**2), 1, initial=0)


def resample(log_weights: Array, size: int, efficiency: float, rng: Generator) -> Array:
    """Rows picked by systematic resampling (Kitagawa 1996).

    The weights are first tempered, if need be, until they have this efficiency.
    """
    efficiency *= np.isfinite(log_weights).mean()
    while _efficiency(shares := _shares(log_weights)) < efficiency:
        log_weights = TEMPERING * log_weights
    evenly_spaced = (np.arange(size) + rng.random()) / size
    return np.searchsorted(np.cumsum(shares)[:-1], evenly_spaced)


def _shares(log_weights: Array) -> Array:
    weights = np.exp(np.fmin(log_weights - log_weights.max(), 0))  # even, if all are 0
    return weights / weights.sum()


def _efficiency(shares: Array) -> float:
    return float(1 / (shares @ shares) / len(shares))
