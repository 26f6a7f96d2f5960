"""What every posterior can do, whether it came from a grid or from chains."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.random import Generator

from likelier.bayes import loo
from likelier.bayes.loo import Estimator
from likelier.bayes.marginals import Distribution, curves, marginals
from likelier.bayes.target import Target
from likelier.bayes.weighted import Sample
from likelier.errors import (
    Array,
    InferenceError,
    check_choice,
    check_count,
    check_level,
)
from likelier.model.functions import Function
from likelier.model.likelihood import Likelihood
from likelier.model.quantities import Quantity
from likelier.results import Tabular, read_only, rounded
from likelier.search.objective import Objective
from likelier.search.optimise import NEGLIGIBLE, maximise

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_SAMPLE = 10_000_000
LOO_DRAWS = 20_000  # from a weighted sample; they give a usual term to 0.005
EDGE_DRAWS = 200  # an edge that none of these comes near is too remote to matter


@dataclass(frozen=True, repr=False, eq=False)
class Posterior(Tabular):
    """A posterior distribution, as returned by `grid` and `mcmc`.

    Attributes:
        mean: Each parameter's posterior mean, by name; an array for a vector.
        sd: Each parameter's posterior standard deviation. `grid` gives `nan`
            for a mean or SD that the tails are too heavy to have.
    """

    mean: Mapping[str, Any]
    sd: Mapping[str, Any]
    _target: Target
    _sample: Sample
    _refit: Callable[[Target], Posterior]

    @classmethod
    def _of(cls, target: Target, sample: Sample, *more: Any) -> Self:
        target.check_computable(sample.z, sample.shares)
        mean, sd = sample.moments(target.scale)
        result = target.likelihood.parameters.result
        return cls(result(mean), result(sd), target, sample, *more)

    @cached_property
    def mode(self) -> Mapping[str, Any]:
        """The values at which the joint density is highest."""
        scale, sample = self._target.scale, self._sample
        with self._target.session() as target:

            def density(z: Array) -> Array:  # on the reader's scale, so no Jacobian
                return target(z) - scale.log_stretch(z).sum(axis=1)

            logs = sample.log_density - scale.log_stretch(sample.z).sum(axis=1)
            z = sample.z[logs.argmax()].clip(*target.edges)
            objective, axes = Objective.around(density, scale.bounded, z)
            peak = maximise(objective, z, axes)
            outward = np.sign(peak.z)
            # The mode is on a bound if the density never falls on the way there.
            further = density(peak.z + np.diag(outward)) > peak.value - NEGLIGIBLE
            on_bound = scale.bounded & further & (peak.status != "regular")
            x = scale.natural(np.where(on_bound, outward * np.inf, peak.z))
        return self._likelihood.parameters.result(x)

    @property
    def log_evidence(self) -> float:
        """The log of the likelihood averaged over the prior.

        The difference between two models' values is the log of the Bayes factor.
        """
        return self._sample.log_evidence

    def interval(
        self, of: str | Function, level: float = 0.95, method: str = "central"
    ) -> tuple[Any, Any]:
        """A credible interval, `(low, high)`.

        For a vector, or a function that returns an array, the lows and highs are
        arrays: a credible band.

        Args:
            of: A parameter's name, or a function of some of the parameters.
            level: The posterior probability inside the interval.
            method: `"central"` leaves the same probability on each side;
                `"shortest"` is the narrowest single interval.
        """
        check_level(level)
        check_choice("method", method, ["central", "shortest"])
        quantity = self._quantity(of)
        names = self._likelihood.parameters.select(of) if isinstance(of, str) else []
        supports = dict(enumerate(map(self._target.supports.get, names)))
        ends = np.empty((2, np.size(quantity.example)))
        for i, marginal in self._marginals(quantity):
            if method == "central":
                ends[:, i] = marginal.quantile([(1 - level) / 2, (1 + level) / 2])
            else:
                ends[:, i] = marginal.shortest(level, supports.get(i))
        low, high = ends if np.ndim(quantity.example) else ends[:, 0].tolist()
        return low, high

    def probability(self, event: Function) -> float:
        """The posterior probability that a statement about the parameters is true.

        Args:
            event: A function of some of the parameters that returns true or
                false, such as `lambda p: p > 0.5`.
        """
        quantity, (z, weights) = self._quantity(event), self._points
        happens = quantity.example
        if not np.ndim(happens):
            happens = quantity(self._target.scale.natural(z))[:, 0]
            if np.isin(happens, [0, 1]).all():
                return float(np.average(happens, weights=weights))
        raise InferenceError(
            "The event must be a function that returns true or false, such as "
            f"lambda p: p > 0.5, but it gave {quantity.example}."
        )

    def sample(
        self, size: int, rng: int | np.random.Generator | None = None
    ) -> dict[str, Array]:
        """Random draws from the joint posterior, as an array for each parameter.

        A vector's draws are shaped (size, element).

        Args:
            size: How many draws; at most 10,000,000.
            rng: A seed or a generator, for repeatable draws.
        """
        size = check_count("size", size, MAX_SAMPLE)
        x = self._sample_rows(size, np.random.default_rng(rng))
        draws = self._likelihood.parameters.result(x.T)
        return {name: each.copy() for name, each in draws.items()}

    def _sample_rows(self, size: int, rng: np.random.Generator) -> Array:
        return self._target.scale.natural(self._draw(size, rng))

    def table(self, level: float = 0.95) -> dict[str, list[Any]]:
        """Each parameter's mean, SD and central interval, for `pandas.DataFrame`.

        The columns are `parameter`, `mean`, `sd`, `low` and `high`.

        Args:
            level: The posterior probability inside each interval.
        """
        names = self._target.names
        lows, highs = zip(*(self.interval(name, level) for name in names), strict=True)
        return {
            "parameter": list(names),
            "mean": [self.mean[name] for name in names],
            "sd": [self.sd[name] for name in names],
            "low": list(lows),
            "high": list(highs),
        }

    def loo(self) -> Array:
        """Each term's log predictive density, given all the other terms.

        The sum is the leave-one-out score, elpd. It comes from reweighting a grid,
        or draws by Pareto-smoothed importance sampling, and wherever that is
        unreliable from refitting without the term. For a `varying` model, each
        term is a group.

        ```python
        from scipy import stats

        import likelier as lk


        def loglik(rate):
            return stats.poisson.logpmf([8, 9, 11, 7, 10], rate)


        posterior = lk.grid(loglik, {"rate": lk.gamma_prior(mean=10, sd=3)})
        print(posterior.loo().round(1))
        ```

        ```output
        [-2.1 -2.1 -2.4 -2.3 -2.2]
        ```
        """
        return self._loo

    def plot(self, name: str | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw the prior, the scaled likelihood and the posterior.

        With several parameters, each curve is averaged over the others.

        Args:
            name: The parameter to draw. By default each has its own panel.
            ax: Where to draw: one set of axes, or one for each panel.

        Returns:
            The axes, or an array of them if there are several panels.
        """
        from likelier import plots

        panels = {}
        with self._target.session() as target:
            for each in self._select(name):
                ((_, marginal),) = self._marginals(self._quantity(each))
                panels[each] = curves(marginal, target, each)
        return plots.densities(panels, ax)

    @property
    def _likelihood(self) -> Likelihood:
        return self._target.likelihood

    @cached_property
    def _loo(self) -> Array:
        if self._likelihood.n is None:
            raise InferenceError(
                "loglik returns a total, so no observation can be left out. Return a "
                "term for each observation, without .sum(), and fit it again."
            )
        with self._target.session() as target:
            densities = loo.by_reweighting(target, *self._for_loo())
            draws = self._draw(EDGE_DRAWS, np.random.default_rng(0))
            densities[loo.sets_an_edge(target, draws)] = np.nan
        for term in np.flatnonzero(np.isnan(densities)):
            rest = replace(self._target, likelihood=self._likelihood.without(term))
            densities[term] = self.log_evidence - self._refit(rest).log_evidence
        return read_only(densities)

    def _select(self, name: str | None) -> list[str]:
        names = self._likelihood.parameters.select(name)
        return [each for each in names if each in self._target.names]

    def _quantity(self, of: str | Function) -> Quantity:
        typical = self._sample.z[self._sample.log_density.argmax()]
        x = self._target.trustworthy(typical[None])[0]
        return Quantity(of, self._likelihood.parameters, x)

    def _table(self) -> tuple[list[list[str]], list[str]]:
        rows, notes = [["parameter", "mean", "SD", "2.5%", "97.5%"]], []
        for name, mean, sd, low, high in zip(*self.table().values(), strict=True):
            spread = np.fmax(np.fmin(sd, (high - low) / 2), sd / 100)
            cells = [rounded(value, spread) for value in (mean, sd, low, high)]
            # A long upper tail must not round a positive lower end away.
            is_positive = self._target.supports[name][0] >= 0
            if is_positive and low < spread / 10:
                cells[2] = rounded(low, low)
            rows.append([name, *cells])
            if np.isnan(sd):
                notes.append(
                    f"Note: {name} has tails too heavy for a standard deviation"
                    f"{' or a mean' if np.isnan(mean) else ''}. Use its interval."
                )
        return rows, notes

    # A weighted sample can supply the rest as it stands. Grids and chains do better.

    @property
    def _points(self) -> tuple[Array, Array]:
        """Places and their shares, close enough together to stand for the whole."""
        used = self._sample.shares > 0
        return self._sample.z[used], self._sample.shares[used]

    def _marginals(self, quantity: Quantity) -> Iterator[tuple[int, Distribution]]:
        """The distribution of each of a quantity's numbers, with its position."""
        z, shares = self._points
        columns = np.arange(np.size(quantity.example))
        return marginals(quantity, columns, self._target.scale.natural(z), shares)

    def _draw(self, size: int, rng: Generator) -> Array:
        z, shares = self._points
        return rng.choice(z, size, p=shares)

    def _for_loo(self) -> tuple[Array, Estimator]:
        """Points that are the same every time, and how to reweight them."""
        draws = self._draw(LOO_DRAWS, np.random.default_rng(0))
        return draws, partial(loo.pareto_smoothed, 1)
