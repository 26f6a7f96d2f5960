"""Weighted proposals, and the Metropolis-Hastings chains that move among them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp

from likelier.bayes.mixture import Mixture
from likelier.bayes.target import Target
from likelier.errors import Array

CHAINS = 4
BURN_IN = 10  # effective draws dropped from the start of each chain


@dataclass
class Pool:
    """Everything proposed from one frozen mixture."""

    target: Target
    proposal: Mixture
    z: Array
    log_weights: Array

    @classmethod
    def of(
        cls, target: Target, proposal: Mixture, size: float, rng: Generator
    ) -> "Pool":
        pool = cls(target, proposal, proposal.centres[:0], np.empty(0))
        pool.grow(size, rng)
        return pool

    def grow(self, size: float, rng: Generator) -> None:
        if (extra := CHAINS * int(np.ceil((size - len(self.z)) / CHAINS))) > 0:
            z = self.proposal.draw(extra, rng)
            log_weights = self.target(z) - self.proposal.log_density(z)
            self.z = np.vstack([self.z, z])
            self.log_weights = np.append(self.log_weights, log_weights)

    def weights(self) -> Array:
        return _weights(self.log_weights)

    def efficiency(self) -> float:
        """1 if the mixture is the posterior; near 0 if a few proposals dominate."""
        return _evenness(self.weights()) if self.log_weights.max() > -np.inf else 0

    def steps_per_draw(self) -> float:
        """Roughly how many steps a chain will take to earn one effective draw."""
        weights = np.sort(self.weights())
        lighter, heavier = np.cumsum(weights) / weights, np.arange(len(weights))[::-1]
        leaving = (lighter + heavier) / len(weights)  # the chance of a move from each
        return float(np.average(2 / leaving - 1, weights=weights))

    def moments(self) -> tuple[Array, Array]:
        """The posterior's mean and SD on the free scale."""
        shares = self.weights() / self.weights().sum()
        mean = shares @ self.z
        return mean, np.sqrt(shares @ (self.z - mean) ** 2)

    def log_evidence(self) -> tuple[float, float]:
        """The log of the mean weight, and its standard error."""
        size = len(self.z)
        error = np.sqrt(max(1 / self.efficiency() - 1, 0) / size)
        return float(logsumexp(self.log_weights) - np.log(size)), error

    def chains(self, rng: Generator) -> Array:
        """Which proposal each chain is at, shaped (chain, draw), after burn-in."""
        log_weights = self.log_weights.tolist()
        bids = (self.log_weights + rng.exponential(size=len(self.z))).tolist()
        visited = []
        for current in range(CHAINS):
            for proposed in range(current, len(bids), CHAINS):
                if bids[proposed] > log_weights[current]:
                    current = proposed
                visited.append(current)
        index = np.reshape(visited, (CHAINS, -1))
        return index[:, int(min(BURN_IN * self.steps_per_draw(), index.shape[1] / 2)) :]


def resample(log_weights: Array, size: int, evenness: float, rng: Generator) -> Array:
    """Pick rows by weight, having first flattened the weights to this evenness."""
    evenness *= np.isfinite(log_weights).mean()
    while _evenness(weights := _weights(log_weights)) < evenness:
        log_weights = 0.7 * log_weights
    spokes = (np.arange(size) + rng.random()) / size  # evenly spaced, for less noise
    return np.searchsorted(np.cumsum(weights), spokes * weights.sum())


def _weights(logs: Array) -> Array:
    """Relative to the largest, and never quite 0, so that they can always divide."""
    return np.fmax(np.exp(logs - logs.max()), 1e-100)


def _evenness(weights: Array) -> float:
    return float(weights.mean() ** 2 / (weights**2).mean())
