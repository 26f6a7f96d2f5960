"""Adaptive importance sampling: a proposal that learns the posterior's shape.

Points are drawn from a mixture and weighted by posterior density over mixture
density. The mixture is refitted to the weighted points, and the round is repeated.
This is population Monte Carlo (Cappé, Douc, Guillin, Marin and Robert 2008).

So long as no region is missed, the shares and sizes here affect only how long an answer
takes, because the weights correct for whatever mixture is used.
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
from likelier.errors import Array

DF, MORE_DF = 15, 3  # and for each parameter: heavy tails waste more in more dimensions
DEFENSIVE = 0.015  # the share of proposals from one broad Cauchy distribution
BROAD = 1.5  # its scale, in SDs of the rest
ONE_LONG_TAIL = 0.05  # the share from components that are wide in one parameter
LONG, LONG_DF = 4, 20  # how many times as wide; that leaves no need of heavy tails
FOR_GAPS = 0.3  # the share for a region that the rest neglect
PILOT = 50  # points for each parameter, to correct a normal approximation
WIDER = 1.1  # than it: a skewed posterior is wider than its peak suggests
NEARLY_NORMAL = 0.5  # the efficiency of an approximation that earns this name
MAX_FITTED = 6000  # points that EM is given; more would only slow it
MIN_FITTED = 200  # effective points; degenerate weights worth fewer are tempered
DEGENERATE = 0.02  # below this efficiency, weights are too uneven to learn from


@dataclass(frozen=True)
class Proposal:
    """A mixture fitted to the posterior, and more for any gaps found in that one.

    Attributes:
        long_tailed: Which parameters get a component of their own. Near its bound a
            parameter often stops mattering, which gives it a long tail in `z`.
    """

    fitted: Mixture
    long_tailed: Array
    gaps: tuple[Mixture, ...] = ()

    @classmethod
    def at(cls, modes: list[Mode], long_tailed: Array) -> Self:
        return cls(at_modes(modes, DF + MORE_DF * len(long_tailed)), long_tailed)

    @cached_property
    def mixture(self) -> Mixture:
        """All of it, with defensive components (Hesterberg 1995) to cap weights."""
        centre, cov = self.fitted.moments()
        broad = Mixture.single(centre, BROAD * cholesky(cov), df=1)
        parts = [(1.0, self.fitted), (DEFENSIVE, broad)]
        for axis in np.eye(len(centre))[self.long_tailed]:
            axes = cholesky(cov * LONG ** np.diag(2 * axis))
            share = ONE_LONG_TAIL / self.long_tailed.sum()
            parts.append((share, Mixture.single(centre, axes, LONG_DF)))
        parts += [(FOR_GAPS / np.sqrt(len(self.gaps)), gap) for gap in self.gaps]
        return Mixture.blend(parts)

    def if_nearly_normal(self, target: Target, rng: Generator) -> Self | None:
        """Correct a lone mode's mean and covariance, if that is all that it needs."""
        k, centre, axes = len(target.names), self.fitted.centres[0], self.fitted.axes[0]
        # Noise whose own mean and covariance are exact makes a small pilot precise.
        noise = rng.standard_normal((PILOT * (k + 1), k))
        noise = np.linalg.qr(noise - noise.mean(axis=0)).Q * np.sqrt(len(noise))
        logs = target(z := centre + WIDER * noise @ axes.T)
        pilot = Sample(z, logs, logs + (noise**2).sum(axis=1) / 2)
        if len(self.fitted.shares) > 1 or pilot.efficiency < NEARLY_NORMAL:
            return None
        mean = pilot.shares @ z
        axes = cholesky(pilot.shares * (z - mean).T @ (z - mean))
        # Its tails need only be half as heavy.
        return replace(self, fitted=Mixture.single(mean, axes, 2 * self.fitted.df[0]))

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
    """A t distribution on each mode."""
    shares = softmax([mode.log_mass for mode in modes])
    parts = [Mixture.single(mode.z, mode.axes, df) for mode in modes]
    return Mixture.blend(list(zip(shares, parts, strict=True)))
