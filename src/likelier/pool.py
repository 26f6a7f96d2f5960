"""Weighted proposals, and the Metropolis-Hastings chains that move among them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from likelier.errors import Array
from likelier.mixture import Mixture
from likelier.target import Target

CHAINS = 4


@dataclass
class Pool:
    """Everything proposed from one frozen mixture."""

    target: Target
    proposal: Mixture
    z: Array
    log_weights: Array

    @classmethod
    def of(
        cls, target: Target, proposal: Mixture, size: int, rng: np.random.Generator
    ) -> "Pool":
        pool = cls(target, proposal, proposal.centres[:0], np.empty(0))
        pool.grow(size, rng)
        return pool

    def grow(self, size: float, rng: np.random.Generator) -> None:
        extra = CHAINS * int(np.ceil((size - len(self.z)) / CHAINS))
        z = self.proposal.draw(extra, rng)
        self.z = np.vstack([self.z, z])
        self.log_weights = np.append(self.log_weights, self.weigh(z))

    def weigh(self, z: Array) -> Array:
        return self.target(z) - self.proposal.log_density(z)

    def weights(self, power: float = 1) -> Array:
        return np.nan_to_num(
            np.exp(power * (self.log_weights - self.log_weights.max()))
        )

    def efficiency(self, power: float = 1) -> float:
        """1 if the mixture is the posterior; near 0 if a few proposals dominate."""
        weights = self.weights(power)
        return float(weights.sum() ** 2 / ((weights**2).sum() + 1e-300) / len(weights))

    def log_evidence(self) -> tuple[float, float]:
        """The log of the mean weight, and its standard error."""
        size = len(self.z)
        error = np.sqrt(max(1 / self.efficiency() - 1, 0) / size)
        return float(logsumexp(self.log_weights) - np.log(size)), error

    def chains(self, rng: np.random.Generator) -> Array:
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
        return index[:, 20 + index.shape[1] // 100 :]
