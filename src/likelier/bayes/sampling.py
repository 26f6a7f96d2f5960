"""Bayes by Markov chain Monte Carlo.

`mcmc` is an independence sampler (Tierney 1994): Metropolis-Hastings with proposals
that do not depend on the current point, so that thousands can be evaluated at once.

1. Find the modes, and put a t distribution on each. That mixture is the proposal.
2. Warm up: draw a trial sample and refit the mixture to it, until it fits well.
3. Freeze the mixture. Give each proposal a weight, its posterior density over its
   mixture density. Each chain moves with probability (new weight) / (current weight).
4. Lengthen the chains until R-hat and the ESS pass.
5. Unless the posterior is nearly normal, search for any region that the mixture
   neglects. If one matters, cover it and go back to 2.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator, default_rng

from likelier.bayes import diagnostics, loo
from likelier.bayes.gaps import HEAVY, cover_gap
from likelier.bayes.importance import Proposal
from likelier.bayes.mixture import Mixture
from likelier.bayes.modes import find_modes
from likelier.bayes.posterior import Posterior
from likelier.bayes.target import Target, parameters_of
from likelier.bayes.weighted import Sample
from likelier.errors import Array, InferenceError, check_count, check_mapping, listed
from likelier.model.functions import Function, Marginal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_PARAMETERS = 30
INTEGRAL_ACCURACY = 0.01  # in log density; it moves a mean by less than its MCSE
MAX_ESS = 200_000
MAX_DRAWS = 500_000
DRAWS_PER_ESS = 20  # allowed instead, if that comes to more
MAX_RHAT = 1.01
CHAINS = 4
ROUNDS = 16  # of warm-up
TRIAL, MORE_TRIAL = 400, 150  # points in the first round, and for each parameter
GROWTH = 1.4  # of the trial sample, from one round to the next
MAX_TRIAL = 30_000  # points in one round
COMPONENTS = 20  # at most; more would cost as much as a typical `loglik`
GOOD_ENOUGH = 2  # steps for each effective draw; no refitting would repay its cost
OVERRUN = 3  # a short sample can be out by this factor about how long a run will be
SLIGHT = 0.5  # in Monte Carlo standard errors: the effect of a gap that we can ignore
MARGIN = 1.1  # an ESS is only an estimate, so we aim this much higher
SHORT_RUN = 1000  # effective draws; a run shorter than this gets as good a warm-up
BURN_IN = 10  # effective draws dropped from the start of each chain
EVIDENCE_ERROR = 0.01  # a standard error, so a fifth of the 0.05 that is promised


def mcmc(
    loglik: Function,
    priors: Mapping[str, Any],
    *,
    start: Mapping[str, Any] | None = None,
    fixed: Mapping[str, Any] | None = None,
    ess: int = 2000,
    rng: int | np.random.Generator | None = None,
) -> SampledPosterior:
    """Draw from the posterior, with four chains that tune themselves.

    The chains run until every bulk ESS reaches `ess` and every R-hat is at most
    1.01. They suit up to about 20 parameters, and more than 30 are refused.

    ```python
    from scipy import stats

    import likelier as lk


    def loglik(rate):
        return stats.poisson.logpmf([8, 9, 11, 7, 10], rate)


    priors = {"rate": lk.gamma_prior(mean=10, sd=3)}
    posterior = lk.mcmc(loglik, priors, ess=50_000, rng=1)
    print(f"{posterior.mean['rate']:.1f}, R-hat {posterior.rhat['rate']:.2f}")
    ```

    ```output
    9.2, R-hat 1.00
    ```

    Args:
        loglik: The same function that `mle` takes.
        priors: A continuous SciPy distribution for each parameter. Its support
            is that parameter's range. A vector takes a list or dictionary of
            them, or one distribution with arrays for its arguments.
        start: Where to look for a peak, besides all over the priors. Parameters
            that are left out start at their prior's median.
        fixed: Values at which to hold parameters, which then need no prior.
        ess: The effective sample size to reach; at most 200,000.
        rng: A seed or a generator. The same seed gives the same draws.

    Raises:
        InferenceError: The data or priors are at fault, or the chains have not
            converged after 500,000 draws (or 20 times `ess`, if that is more).
            The error's `.draws` then holds the chains.
    """
    wanted = check_count("ess", ess, MAX_ESS)
    if isinstance(loglik, Marginal):
        loglik = replace(loglik, accuracy=INTEGRAL_ACCURACY)
    parameters = parameters_of(loglik, priors, fixed)
    if len(parameters.names) > MAX_PARAMETERS:
        raise InferenceError(
            f"There are {len(parameters.names)} parameters, past the limit of "
            f"{MAX_PARAMETERS}. Integrate group effects out with varying(), or use "
            "PyMC or Stan."
        )
    target = Target.of(loglik, parameters, check_mapping("start", start, '{"rate": 8}'))
    return _posterior(target, wanted, rng)


def _posterior(target: Target, wanted: int, rng: Any) -> SampledPosterior:
    with target.session() as target:
        mixture, sample, chains = _warm_up_and_run(target, wanted, default_rng(rng))
        target.check_computable(sample.z, sample.shares)
    result, draws = target.likelihood.parameters.result, chains.draws
    return SampledPosterior(
        mean=result(draws.mean(axis=(1, 2))),
        sd=result(draws.std(axis=(1, 2), ddof=1)),
        draws=result(draws),
        rhat=result(chains.rhat),
        ess=result(chains.ess),
        _target=target,
        _sample=sample,
        _refit=partial(_posterior, wanted=SHORT_RUN, rng=0),
        _mixture=mixture,
        _rows=chains.rows.ravel(),
    )


@dataclass(frozen=True)
class Chains:
    """Metropolis-Hastings chains that move among the points of a sample.

    Attributes:
        rows: The point that each chain is at, shaped (chain, draw).
        draws: The values there, shaped (parameter, chain, draw).
    """

    rows: Array
    draws: Array
    ess: Array
    rhat: Array

    @classmethod
    def through(cls, sample: Sample, target: Target, rng: Generator) -> Chains:
        log_weights = sample.log_weights.tolist()
        log_uniforms = np.log(rng.random(len(sample))).tolist()
        length, visited = len(sample) // CHAINS, []
        for first in range(0, CHAINS * length, length):
            current = first
            for proposed in range(first, first + length):
                log_ratio = log_weights[proposed] - log_weights[current]
                if log_uniforms[proposed] < log_ratio:
                    current = proposed
                visited.append(current)
        burn_in = int(min(BURN_IN * sample.steps_per_draw, length / 2))
        rows = np.reshape(visited, (CHAINS, length))[:, burn_in:]
        draws = np.take(target.scale.natural(sample.z).T, rows, axis=1)
        return cls(rows, draws, *np.transpose([*map(diagnostics.ess_and_rhat, draws)]))

    def failing(self, wanted: int) -> Array:
        return ~((self.ess >= wanted) & (self.rhat <= MAX_RHAT))


def _warm_up_and_run(
    target: Target, wanted: int, rng: Generator
) -> tuple[Mixture, Sample, Chains]:
    rough = Proposal.at(find_modes(target), long_tailed=target.scale.bounded)
    normal = rough.if_nearly_normal(target, rng)
    proposal, spent, needed = normal or rough, 0, max(wanted, SHORT_RUN)
    for round_ in range(ROUNDS):
        size = (TRIAL + MORE_TRIAL * len(target.names)) * GROWTH**round_
        mixture = proposal.mixture
        sample = Sample.drawn(target, mixture, int(min(size, MAX_TRIAL)), rng)
        spent += len(sample)
        # Warm-up ends once a run would be short, or a refit could not save what the
        # trials have cost so far.
        budget = GOOD_ENOUGH * needed + spent if round_ + 1 < ROUNDS else np.inf
        if needed * sample.steps_per_draw <= budget:
            sample, chains = _run(target, mixture, sample, wanted, budget, rng)
            spent, effect = spent + len(sample), 0.0
            if proposal is not normal or sample.shares.max() * len(sample) > HEAVY:
                proposal, effect = cover_gap(target, proposal, sample, rng)
            is_slight = effect < SLIGHT / np.sqrt(chains.ess.min())
            if is_slight and not chains.failing(wanted).any():
                return mixture, sample, chains
        proposal = proposal.refitted(sample, COMPONENTS, rng)
    target.check_computable(sample.z, sample.shares)
    raise _not_converged(target, chains, wanted)


def _run(
    target: Target,
    mixture: Mixture,
    sample: Sample,
    wanted: int,
    budget: float,
    rng: Generator,
) -> tuple[Sample, Chains]:
    """Lengthen the chains until they pass, or plainly would overrun the budget."""
    aim, limit = MARGIN * wanted, min(OVERRUN * budget, _max_draws(wanted))
    size = (aim + CHAINS * BURN_IN) * sample.steps_per_draw
    while True:
        if size < 2 * limit and (more := int(min(size, limit)) - len(sample)) > 0:
            sample = Sample.joined([sample, Sample.drawn(target, mixture, more, rng)])
        chains = Chains.through(sample, target, rng)
        shortfall = max(aim / np.nan_to_num(chains.ess, nan=1).min(), MARGIN)
        if not chains.failing(wanted).any() or len(sample) * shortfall > limit:
            return sample, chains
        size = len(sample) * min(shortfall, OVERRUN)


def _max_draws(wanted: int) -> int:
    return max(MAX_DRAWS, DRAWS_PER_ESS * wanted)


def _not_converged(target: Target, chains: Chains, wanted: int) -> InferenceError:
    trouble = "part of the posterior is out of their reach"
    if failing := np.array(target.names)[chains.failing(wanted)].tolist():
        trouble = (
            f"for {listed(failing)}, the lowest ESS is {chains.ess.min():.0f} of "
            f"{wanted} and the worst R-hat {chains.rhat.max():.3f}"
        )
    return InferenceError(
        f"The chains did not converge within the limits of {ROUNDS} rounds of warm-up "
        f"and {_max_draws(wanted):,} draws: {trouble}. The posterior may be a funnel "
        "or a thin curved ridge. Integrate group effects out with varying(), or write "
        "them as sd * z with z from Normal(0, 1); use firmer priors; or move to PyMC "
        "or Stan. The draws so far are in this error's .draws.",
        target.likelihood.parameters.result(chains.draws),
    )


@dataclass(frozen=True, repr=False, eq=False)
class SampledPosterior(Posterior):
    """A `Posterior` from `mcmc`, with its chains. Each mapping is by parameter.

    Attributes:
        draws: Arrays shaped (chain, draw), or (chain, draw, element) for a vector.
            For ArviZ, use `az.convert_to_dataset(posterior.draws)`.
        rhat: Rank-normalised split R-hat.
        ess: Bulk effective sample size.
    """

    draws: Mapping[str, Array]
    rhat: Mapping[str, Any]
    ess: Mapping[str, Any]
    _mixture: Mixture
    _rows: Array

    @cached_property
    def mcse(self) -> Mapping[str, Any]:
        """The Monte Carlo standard error of each posterior mean."""
        errors = (diagnostics.mcse(self.draws[name]) for name in self._target.names)
        return self._likelihood.parameters.result(errors)

    @cached_property
    def log_evidence(self) -> float:  # type: ignore[override]
        """The log of the likelihood averaged over the prior, to within 0.05."""
        sample, rng = self._sample, default_rng(self._rows)
        while (1 / sample.efficiency - 1) / len(sample) > EVIDENCE_ERROR**2:
            if len(sample) > MAX_DRAWS:
                raise InferenceError(
                    "The evidence cannot be estimated to within 0.05 for this "
                    "posterior. Use grid() if there are at most three parameters."
                )
            with self._target.session() as target:
                more = Sample.drawn(target, self._mixture, len(sample), rng)
            sample = Sample.joined([sample, more])
        return sample.log_evidence

    def plot_trace(self, name: str | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw each chain's draws in order. The arguments are those of `plot`."""
        from likelier import plots

        return plots.traces({each: self.draws[each] for each in self._select(name)}, ax)

    @property
    def _points(self) -> tuple[Array, Array]:
        return self._sample.z[self._rows], np.full(len(self._rows), 1 / len(self._rows))

    def _draw(self, size: int, rng: Generator) -> Array:
        return self._sample.z[rng.choice(self._rows, size, size > len(self._rows))]

    def _for_loo(self) -> tuple[Array, loo.Estimator]:
        ess = np.mean([self.ess[name] for name in self._target.names])
        efficiency = min(ess / len(self._rows), 1)
        return self._sample.z[self._rows], partial(loo.pareto_smoothed, efficiency)

    def _table(self) -> tuple[list[list[str]], list[str]]:
        (heading, *rows), notes = super()._table()
        for row, name in zip(rows, self._target.names, strict=True):
            ess = self.ess[name] // 100 * 100 or self.ess[name]
            row += [f"{ess:.0f}", f"{self.rhat[name]:.2f}"]
        return [[*heading, "ESS", "R-hat"], *rows], notes
