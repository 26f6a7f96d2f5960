"""Metropolis-Hastings with proposals that do not depend on the current point.

Warm-up fits a mixture to the posterior. The mixture is then frozen, and every
proposal comes from it, so thousands can be evaluated in one batch. A proposal's
weight is its posterior density over its mixture density, and a chain moves with
probability (new weight) / (current weight).
"""

from dataclasses import dataclass

import numpy as np

from likelier.diagnostics import ess_and_rhat
from likelier.errors import Array, InferenceError, listed
from likelier.mixture import Mixture
from likelier.pool import Pool
from likelier.target import Target
from likelier.warmup import misses_much, refit, scout

# The efficiency that ends warm-up, round by round: ask less as time goes on.
GOOD_ENOUGH = (0.7, 0.55, 0.45, 0.35, 0.25, 0.15, 0.1, 0.07, 0.05, 0.03, 0.02, 0)


def max_draws(wanted: int) -> int:
    return max(500_000, 20 * wanted)


@dataclass(frozen=True)
class Run:
    pool: Pool
    draws: Array  # shaped (parameter, chain, draw), on the reader's scale
    ess: Array
    rhat: Array

    @classmethod
    def of(cls, pool: Pool, index: Array) -> "Run":
        draws = np.take(pool.target.scale.natural(pool.z).T.copy(), index, axis=1)
        return cls(pool, draws, *np.array([ess_and_rhat(each) for each in draws]).T)

    def failing(self, wanted: int) -> Array:
        return ~((self.ess >= wanted) & (self.rhat <= 1.01))


def run_chains(target: Target, wanted: int, rng: np.random.Generator) -> Run:
    k = len(target.names)
    at_peaks = core = Mixture.at(target.peaks, df=12 + 2 * k)
    outposts: list[Mixture] = []
    lowest, highest = 1.0, 0.0
    for round_, bar in enumerate(GOOD_ENOUGH):
        size = int(min((800 + 200 * k) * 1.6**round_, 30_000))
        pool = Pool.of(target, core.with_tails(at_peaks, outposts), size, rng)
        efficiency = pool.efficiency()
        lowest, highest = min(lowest, efficiency), max(highest, efficiency)
        run = _run_until(pool, wanted, bar, rng) if efficiency >= bar else None
        passed = run if run and not run.failing(wanted).any() else None
        if passed and lowest > 0.4 and pool.weights().mean() > 1 / 12:
            return passed
        if passed or (round_ >= 2 and highest > 0.05):
            # R-hat cannot notice a region that is never proposed, so go and look.
            outposts.append(scout(pool, max(16, 120 // k, 8 * round_ - 4), rng))
            if passed and not misses_much(pool, outposts[-1], wanted, rng):
                return passed
        if bar:
            core = refit(core, pool, highest < 0.05, round_, rng)
    assert run is not None  # the last round always runs its chains
    raise _refusal(run, wanted)


def _run_until(
    pool: Pool, wanted: int, bar: float, rng: np.random.Generator
) -> Run | None:
    """Lengthen the chains until they pass or reach the limit; None if they stick."""
    limit = max_draws(wanted)
    efficiency = pool.efficiency()
    needed = wanted * (2 - efficiency) / max(efficiency, 0.05)
    while True:
        pool.grow(np.clip(needed, len(pool.z), limit), rng)
        index = pool.chains(rng)
        # A first guess at the ESS, from how long the chains stay in each place.
        worth = index.size**2 / (np.bincount(index.ravel()) ** 2).sum()
        if worth > wanted or len(pool.z) >= limit:
            run = Run.of(pool, index)
            if len(pool.z) >= limit or not run.failing(wanted).any():
                return run
            worth = np.nan_to_num(run.ess, nan=1).min()
        if worth / len(pool.z) < bar / 3:
            return None
        needed = len(pool.z) * np.clip(1.2 * wanted / worth, 1.15, 3)


def _refusal(run: Run, wanted: int) -> InferenceError:
    names = np.array(run.pool.target.names)
    failing = run.failing(wanted)
    trouble = "part of the posterior is out of their reach"
    if failing.any():
        trouble = (
            f"for {listed(names[failing].tolist())}, the lowest ESS is "
            f"{run.ess.min():.0f} of {wanted} and the worst R-hat {run.rhat.max():.3f}"
        )
    return InferenceError(
        f"The chains did not converge within {max_draws(wanted):,} draws, the limit: "
        f"{trouble}. The posterior may be a funnel or a thin curved ridge. Write "
        "group effects as sd * z with z from Normal(0, 1), use firmer priors, or "
        "move to PyMC or Stan. The draws so far are in this error's .draws.",
        dict(zip(names.tolist(), run.draws, strict=True)),
    )
