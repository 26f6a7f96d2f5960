"""Bayes by Markov chain Monte Carlo."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from likelier.bayes.posterior import Posterior, Values
from likelier.bayes.target import Target
from likelier.chains import diagnostics
from likelier.chains.pool import Pool
from likelier.chains.sampler import max_draws, run_chains
from likelier.errors import (
    Array,
    InferenceError,
    check_choice,
    check_count,
    check_mapping,
    check_number,
)
from likelier.model.functions import Function
from likelier.results import ByName, by_name, read_only

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_PARAMETERS = 30
MAX_ESS = 200_000


def mcmc(
    loglik: Function,
    priors: Mapping[str, Any],
    *,
    start: Mapping[str, float] | None = None,
    ess: int = 2000,
    rng: int | np.random.Generator | None = None,
) -> "SampledPosterior":
    """Draw from the posterior, with four chains that tune themselves.

    The chains run until every bulk ESS reaches `ess` and every R-hat is at most
    1.01. They suit up to about 20 parameters, and more than 30 are refused.

    ```python
    from scipy import stats

    import likelier as lk


    def loglik(rate):
        return stats.poisson.logpmf([8, 9, 11, 7, 10], rate)


    priors = {"rate": lk.gamma_prior(mean=10, sd=3)}
    posterior = lk.mcmc(loglik, priors, ess=20_000, rng=1)
    print(f"{posterior.mean['rate']:.1f}, R-hat {posterior.rhat['rate']:.2f}")
    ```

    ```output
    9.2, R-hat 1.00
    ```

    Args:
        loglik: The same function that `mle` takes.
        priors: A continuous SciPy distribution for each parameter. Its support
            is that parameter's range.
        start: Where to look for a peak, besides all over the priors. Parameters
            that are left out start at their prior's median.
        ess: The effective sample size to reach; at most 200,000.
        rng: A seed or a generator. The same seed gives the same draws.

    Raises:
        InferenceError: The data or priors are at fault, or the chains have not
            converged after 500,000 draws (or 20 times `ess`, if that is more).
            The error's `.draws` then holds the chains.
    """
    wanted = check_count("ess", ess, MAX_ESS)
    target = Target(loglik, priors)
    if len(target.names) > MAX_PARAMETERS:
        raise InferenceError(
            f"There are {len(target.names)} parameters, past the limit of "
            f"{MAX_PARAMETERS}. Integrate group effects out, or use PyMC or Stan."
        )
    first = _first_point(target, check_mapping("start", start, '{"rate": 8}'))
    seed = np.random.default_rng(rng).integers(2**63)

    def task() -> SampledPosterior:
        generator = np.random.default_rng(seed)
        target.explore(first)
        run = run_chains(target, wanted, generator)
        target.check_within_reach(run.pool.z, run.pool.weights())
        names, draws = target.names, read_only(np.ascontiguousarray(run.draws))
        return SampledPosterior(
            mean=by_name(names, draws.mean(axis=(1, 2))),
            sd=by_name(names, draws.std(axis=(1, 2), ddof=1)),
            _target=target,
            draws=ByName(zip(names, draws, strict=True)),
            rhat=by_name(names, run.rhat),
            ess=by_name(names, run.ess),
            _pool=run.pool,
            _seed=int(generator.integers(2**63)),
        )

    return target.likelihood.run(task)


def _first_point(target: Target, start: dict[str, float]) -> Array | None:
    if not start:
        return None
    for name, value in start.items():
        check_choice("A name in start", name, target.names)
        number = check_number(f"The start of {name!r}", value)
        low, high = target.priors[name].support
        if not (low <= number <= high and np.isfinite(number)):
            raise InferenceError(
                f"The start of {name!r} is {value!r}, outside its prior's range "
                f"{low, high}."
            )
    point = [start.get(name, p.quantile(0.5)) for name, p in target.priors.items()]
    return target.scale.inside(np.array(point, float))


@dataclass(frozen=True, repr=False, eq=False)
class SampledPosterior(Posterior):
    """A `Posterior` from `mcmc`, with its chains. Each mapping is by parameter.

    Attributes:
        draws: Arrays shaped (chain, draw), which ArviZ reads as they are.
        rhat: Rank-normalised split R-hat.
        ess: Bulk effective sample size.
    """

    draws: Mapping[str, Array]
    rhat: Mapping[str, float]
    ess: Mapping[str, float]
    _pool: Pool
    _seed: int

    @cached_property
    def mcse(self) -> Mapping[str, float]:
        """The Monte Carlo standard error of each posterior mean."""
        return by_name(self.draws, map(diagnostics.mcse, self.draws.values()))

    @cached_property
    def log_evidence(self) -> float:  # type: ignore[override]
        """The log of the likelihood averaged over the prior, to within 0.05."""

        def task() -> float:
            pool, rng = copy(self._pool), np.random.default_rng(self._seed)
            while (found := pool.log_evidence())[1] > 0.01:
                if len(pool.z) > max_draws(0):
                    raise InferenceError(
                        "The evidence cannot be estimated to within 0.05 for this "
                        "posterior. Use grid() if there are at most three parameters."
                    )
                pool.grow(2 * len(pool.z), rng)
            return found[0]

        return self._target.likelihood.run(task)

    def plot_trace(
        self, name: str | None = None, *, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw each chain's draws in order. The arguments are those of `plot`."""
        from likelier.plots import plot_traces

        return plot_traces(self.draws, name, ax)

    @cached_property
    def _rows(self) -> Array:
        return np.column_stack([chains.ravel() for chains in self.draws.values()])

    def _points(self, values: Values, finely: bool) -> tuple[Array, Array]:
        return self._rows, np.ones(len(self._rows))

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        return rng.choice(self._rows, size, replace=size > len(self._rows))

    def _table(self) -> tuple[list[list[str]], list[str]]:
        (heading, *rows), notes = super()._table()
        for row, name in zip(rows, self.draws, strict=True):
            row += [
                f"{self.ess[name] // 100 * 100 or self.ess[name]:.0f}",
                f"{self.rhat[name]:.2f}",
            ]
        return [[*heading, "ESS", "R-hat"], *rows], notes
