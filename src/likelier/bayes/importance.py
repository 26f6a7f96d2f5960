"""Adaptive importance sampling: a proposal that learns the posterior's shape.

Points are drawn from a mixture and weighted by posterior density over mixture
density. The mixture is refitted to the weighted points, and the round is repeated.
This is population Monte Carlo (Cappé, Douc, Guillin, Marin and Robert 2008).

The shares and sizes here affect only how long an answer takes, because the weights
correct for whatever mixture is used.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from likelier.bayes.mixture import Mixture, cholesky
from likelier.bayes.modes import Mode
from likelier.bayes.target import Target
from likelier.bayes.weighted import Sample, resample

DEFENSIVE = 0.015  # the share of proposals from each of two very heavy-tailed parts
ONE_LONG_TAIL = 0.05  # the share from components that are wide in one parameter
LONG = 4  # how many times as wide
FOR_GAPS = 0.3  # the share for a region that the rest neglect
NEARLY_NORMAL = 0.5  # the efficiency of a normal approximation that earns this name
PILOT = 50  # points for each parameter, to correct such an approximation
WIDER = 1.1  # than it: a skewed posterior is wider than its peak suggests
MAX_FITTED = 6000  # points that EM is given; more would only slow it
MIN_FITTED = 200  # effective points; degenerate weights worth fewer are tempered
DEGENERATE = 0.02  # below this efficiency, weights are too uneven to learn from


@dataclass(frozen=True)
class Proposal:
    """A mixture fitted to the posterior, and more for any gaps found in that one.

    Attributes:
        long_tailed: Parameters that get a component of their own. Near its bound a
            parameter often stops mattering, which gives it a long tail in `z`.
    """

    modes: list[Mode]
    fitted: Mixture
    long_tailed: list[int]
    gaps: tuple[Mixture, ...] = ()

    @classmethod
    def at(cls, modes: list[Mode], long_tailed: list[int]) -> Self:
        # Heavy tails waste more proposals in more dimensions.
        return cls(modes, at_modes(modes, df=12 + 3 * len(modes[0].z)), long_tailed)

    @cached_property
    def mixture(self) -> Mixture:
        """All of it, with defensive components (Hesterberg 1995) to cap weights."""
        centre, cov = self.fitted.moments()
        long_tails = [
            Mixture.single(centre, cholesky(cov * LONG ** np.diag(2 * axis)), df=20)
            for axis in np.eye(len(centre))[self.long_tailed]
        ]
        return Mixture.blend(
            [
                (1, self.fitted),
                (DEFENSIVE, Mixture.single(centre, 1.5 * cholesky(cov), df=1)),
                (DEFENSIVE, at_modes(self.modes, df=2)),
                *((ONE_LONG_TAIL / len(long_tails), each) for each in long_tails),
                *((FOR_GAPS / len(self.gaps) ** 0.5, each) for each in self.gaps),
            ]
        )

    def if_nearly_normal(self, target: Target, rng: Generator) -> Self | None:
        """Correct a lone mode's mean and covariance, if that is all that it needs."""
        if len(self.modes) > 1:
            return None
        # Noise whose own mean and covariance are exact makes a small pilot precise.
        k, (mode,) = len(target.names), self.modes
        noise = rng.standard_normal((PILOT * (k + 1), k))
        noise = np.linalg.qr(noise - noise.mean(axis=0)).Q * np.sqrt(len(noise))
        z = mode.z + WIDER * noise @ mode.axes.T
        logs = target(z)
        pilot = Sample(z, logs, logs + (noise**2).sum(axis=1) / 2)
        if pilot.efficiency < NEARLY_NORMAL:
            return None
        mean = pilot.shares @ z
        axes = cholesky(pilot.shares * (z - mean).T @ (z - mean))
        return replace(self, fitted=Mixture.single(mean, axes, df=30 + 6 * k))

    def refitted(self, sample: Sample, most: int, rng: Generator) -> Self:
        """Fitted to a weighted sample, with at `most` that many components."""
        size = min(len(sample), MAX_FITTED)
        efficiency = min(MIN_FITTED / len(sample), DEGENERATE)
        picked = resample(sample.log_weights, size, efficiency, rng)
        rows, copies = np.unique(picked, return_counts=True)
        counts = copies * copies.sum() / (copies @ copies)  # copies add no information
        fitted = self.fitted.refined(sample.z[rows], counts, most, rng)
        return replace(self, fitted=fitted)


def at_modes(modes: list[Mode], df: float) -> Mixture:
    shares = softmax([mode.log_mass for mode in modes])
    components = [Mixture.single(mode.z, mode.axes, df) for mode in modes]
    return Mixture.blend(list(zip(shares, components, strict=True)))
