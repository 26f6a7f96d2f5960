"""Metropolis-Hastings with proposals that do not depend on the current point.

Warm-up fits a mixture to the posterior. The mixture is then frozen, and every
proposal comes from it, so thousands can be evaluated in one batch. A proposal's
weight is its posterior density over its mixture density, and a chain moves with
probability (new weight) / (current weight).
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from likelier.bayes.target import Target
from likelier.chains.diagnostics import ess_and_rhat
from likelier.chains.pool import Pool
from likelier.chains.warmup import Warmup
from likelier.errors import Array, InferenceError, listed

# The efficiency that earns a run, round by round: ask less as time goes on.
GOOD_ENOUGH = (*np.geomspace(0.7, 0.02, 15), 0)
MAX_RHAT = 1.01


def max_draws(wanted: int) -> int:
    return max(500_000, 20 * wanted)


@dataclass(frozen=True)
class Run:
    pool: Pool
    draws: Array  # shaped (parameter, chain, draw), on the reader's scale
    ess: Array
    rhat: Array

    @classmethod
    def of(cls, pool: Pool, rng: Generator) -> "Run":
        proposals = pool.target.scale.natural(pool.z).T.copy()
        draws = np.take(proposals, pool.chains(rng), axis=1)
        return cls(pool, draws, *np.array([ess_and_rhat(each) for each in draws]).T)

    def failing(self, wanted: int) -> Array:
        return ~((self.ess >= wanted) & (self.rhat <= MAX_RHAT))


def run_chains(target: Target, wanted: int, rng: Generator) -> Run:
    """Improve the mixture until its chains converge and leave nothing out."""
    warmup = Warmup(target, rng)
    for bar, pool in zip(GOOD_ENOUGH, warmup.pools(), strict=False):
        if pool.efficiency() < bar:
            continue
        run = _run_until(pool, wanted, bar, rng)
        converged = not run.failing(wanted).any()
        if converged and not warmup.leaves_gaps(pool, run.ess.min()):
            return run
    raise _refusal(run, wanted)


def _run_until(pool: Pool, wanted: int, bar: float, rng: Generator) -> Run:
    """Lengthen the chains until they pass, stick or reach the limit."""
    limit, aim = max_draws(wanted), 1.15 * wanted  # an ESS is only an estimate
    size = aim * min(pool.steps_per_draw(), 40)  # one heavy weight can inflate it
    while True:
        pool.grow(min(size, limit), rng)
        run, size = Run.of(pool, rng), len(pool.z)
        ess = np.nan_to_num(run.ess, nan=1).min()
        stuck = ess / size < bar / 3  # far worse than the trial promised
        if not run.failing(wanted).any() or stuck or size >= limit:
            return run
        size *= np.clip(aim / ess, 1.15, 3)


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
        f"The chains did not converge within the limits of {len(GOOD_ENOUGH)} rounds "
        f"of warm-up and {max_draws(wanted):,} draws: {trouble}. The posterior may "
        "be a funnel or a thin curved ridge. Write group effects as sd * z with z "
        "from Normal(0, 1), use firmer priors, or move to PyMC or Stan. The draws "
        "so far are in this error's .draws.",
        dict(zip(names.tolist(), run.draws, strict=True)),
    )
