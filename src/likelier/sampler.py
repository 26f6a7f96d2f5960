"""Metropolis-Hastings with proposals that do not depend on the current point.

Warm-up fits a mixture to the posterior. The mixture is then frozen, and every
proposal comes from it, so thousands can be evaluated in one batch. A proposal's
weight is its posterior density over its mixture density, and a chain moves with
probability (new weight) / (current weight).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from likelier.diagnostics import ess, rhat
from likelier.errors import Array, InferenceError, listed
from likelier.mixture import Mixture
from likelier.target import Target

CHAINS = 4
# The efficiency that ends warm-up, round by round: ask less as time goes on.
GOOD_ENOUGH = (0.7, 0.5, 0.35, 0.25, 0.2, 0.15, 0.1, 0.07, 0.05, 0.03, 0.02, 0)


def max_draws(wanted: int) -> int:
    return max(500_000, 20 * wanted)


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


@dataclass(frozen=True)
class Run:
    pool: Pool
    index: Array
    draws: Array  # shaped (parameter, chain, draw), on the reader's scale
    ess: Array
    rhat: Array

    @classmethod
    def of(cls, pool: Pool, index: Array) -> "Run":
        draws = pool.target.scale.natural(pool.z).T[:, index]
        checks = np.array([(ess(each), rhat(each)) for each in draws])
        return cls(pool, index, draws, *checks.T)

    def failing(self, wanted: int) -> Array:
        return ~((self.ess >= wanted) & (self.rhat <= 1.01))


def run_chains(target: Target, wanted: int, rng: np.random.Generator) -> Run:
    k = len(target.names)
    at_peaks = core = Mixture.at(target.peaks, df=12 + 2 * k)
    awkward = False
    for round_, bar in enumerate(GOOD_ENOUGH):
        size = int(min((800 + 200 * k) * 1.6**round_, 30_000))
        pool = Pool.of(target, core.with_tails(at_peaks), size, rng)
        efficiency, crowd = pool.efficiency(), None
        awkward |= efficiency < 0.4
        if efficiency >= bar:
            run = _run_until(pool, wanted, rng, last_chance=not bar)
            if not run.failing(wanted).any():
                if not awkward:
                    return run
                crowd = _wander(
                    target, rng.choice(pool.z[run.index.ravel()], 600), 30, rng
                )
                if not _finds_more(pool, crowd[-1]):
                    return run
        if bar:
            core = _refit(core, pool, crowd, round_, rng)
    raise _refusal(run, wanted)


def _run_until(
    pool: Pool, wanted: int, rng: np.random.Generator, last_chance: bool
) -> Run:
    """Lengthen the chains until they pass, or until that looks hopeless."""
    limit = max_draws(wanted)
    efficiency = pool.efficiency()
    needed = wanted * (2 - efficiency) / max(efficiency, 0.05)
    while True:
        pool.grow(np.clip(needed, len(pool.z), limit), rng)
        index = pool.chains(rng)
        # A first guess at the ESS, from how long the chains stay in each place.
        worth = index.size**2 / (np.bincount(index.ravel()) ** 2).sum()
        hopeless = len(pool.z) >= limit or (
            not last_chance and len(pool.z) * wanted / worth > limit / 3
        )
        if worth > wanted or hopeless:
            run = Run.of(pool, index)
            if hopeless or not run.failing(wanted).any():
                return run
            worth = np.nan_to_num(run.ess, nan=1).min()
        needed = len(pool.z) * np.clip(1.12 * wanted / worth, 1.15, 3)


def _wander(
    target: Target, z: Array, steps: int, rng: np.random.Generator
) -> list[Array]:
    """Move a crowd by ordinary Metropolis steps, which need no mixture to be right.

    Each step is a fraction of the gap between two members, in some coordinates.
    """
    heights, trail = target(z), []
    for _ in range(steps):
        gap = z[rng.permutation(len(z))] - z[rng.permutation(len(z))]
        share = rng.choice([1, 1, 0.3], (len(z), 1))
        gap *= (rng.random(z.shape) < share) * 10 ** rng.uniform(-1.7, 0, (len(z), 1))
        tried = target(z + gap)
        moves = tried + rng.exponential(size=len(z)) > heights
        z, heights = z + gap * moves[:, None], np.where(moves, tried, heights)
        trail.append(z)
    return trail


def _finds_more(pool: Pool, crowd: Array) -> bool:
    """Has the crowd reached places that the mixture almost never proposes?"""
    too_heavy = logsumexp(pool.log_weights) - np.log(300)
    return bool(np.mean(pool.weigh(crowd) > too_heavy) > 0.004)


def _refit(
    core: Mixture,
    pool: Pool,
    crowd: list[Array] | None,
    round_: int,
    rng: np.random.Generator,
) -> Mixture:
    k, size = pool.z.shape[1], len(pool.z)
    if crowd is None and pool.efficiency() > 0.05:
        weights = pool.weights()
        z, weights = (
            pool.z[:30_000],
            np.minimum(weights, weights.mean() * size**0.5)[:30_000],
        )
    else:
        # The weights are too uneven to learn from, so let a crowd find the shape.
        power = next(
            (p for p in 0.6 ** np.arange(40) if pool.efficiency(p) > 0.03), 0.0
        )
        weights = pool.weights(power)
        if not weights.any():
            return Mixture(core.shares, core.centres, core.axes / 10, core.df)
        start = rng.choice(pool.z, 1000, p=weights / weights.sum())
        start = start if crowd is None else np.vstack([start, crowd[-1]])
        steps = 20 * (round_ + 1)
        z = np.vstack(
            _wander(pool.target, start, steps, rng)[: steps // 2 : -max(steps // 12, 1)]
        )
        weights = np.ones(len(z))
    worth = weights.sum() ** 2 / (weights**2).sum()
    most = int(min(worth / (10 * k + k * k), 20))
    return core.fitted(z, weights, 1).split(z, weights, most, rng).fitted(z, weights, 8)


def _refusal(run: Run, wanted: int) -> InferenceError:
    names = np.array(run.pool.target.names)
    failing = run.failing(wanted)
    trouble = "part of the posterior is out of their reach"
    if failing.any():
        trouble = (
            f"for {listed(names[failing].tolist())}, the lowest ESS is "
            f"{run.ess.min():.0f} of {wanted} and the highest R-hat {run.rhat.max():.3f}"
        )
    return InferenceError(
        f"The chains did not converge within the limit of {max_draws(wanted):,} draws: "
        f"{trouble}. The posterior may be a funnel or a thin curved ridge. Write "
        "group effects as sd * z with z from Normal(0, 1), use firmer priors, or "
        "move to PyMC or Stan. The draws so far are in this error's .draws.",
        dict(zip(names.tolist(), run.draws, strict=True)),
    )
