"""What every posterior can do, whether it came from a grid or from chains."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from likelier.bayes.target import Target
from likelier.errors import (
    Array,
    InferenceError,
    check_choice,
    check_count,
    check_level,
)
from likelier.model.functions import Function, quantity
from likelier.results import Tabular, by_name, rounded

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_SAMPLE = 10_000_000

Values = Callable[[Array], Array]
Quantiles = Callable[[Any], Any]


@dataclass(frozen=True, repr=False, eq=False)
class Posterior(Tabular):
    """A posterior distribution, as returned by `grid` and `mcmc`.

    Attributes:
        mean: Each parameter's posterior mean, by name.
        sd: Each parameter's posterior standard deviation. `grid` gives `nan`
            for a mean or SD that the tails are too heavy to have.
    """

    mean: Mapping[str, float]
    sd: Mapping[str, float]
    _target: Target

    @cached_property
    def mode(self) -> Mapping[str, float]:
        """The values at which the joint density is highest."""
        draw = partial(self._draw, rng=np.random.default_rng(0))
        target = self._target
        return by_name(self.mean, target.likelihood.run(lambda: target.mode(draw)))

    @property
    def log_evidence(self) -> float:
        """The log of the likelihood averaged over the prior.

        The difference between two models' values is the log of the Bayes factor.
        """
        raise NotImplementedError

    def interval(
        self, of: str | Function, level: float = 0.95, method: str = "central"
    ) -> tuple[float, float]:
        """A credible interval, `(low, high)`.

        Args:
            of: A parameter's name, or a function of some of the parameters.
            level: The posterior probability inside the interval.
            method: `"central"` leaves the same probability on each side;
                `"shortest"` is the narrowest single interval.
        """
        check_level(level)
        check_choice("method", method, ["central", "shortest"])
        quantile = self._quantiles(of)
        if method == "central":
            low, high = quantile([(1 - level) / 2, (1 + level) / 2]).tolist()
            return low, high
        if isinstance(of, str):
            return _shortest(quantile, level, self._target.priors[of].support)
        return _shortest(quantile, level, (-np.inf, np.inf))

    def probability(self, event: Function) -> float:
        """The posterior probability that a statement about the parameters is true.

        Args:
            event: A function of some of the parameters that returns true or
                false, such as `lambda p: p > 0.5`.
        """
        happens, weights = self._weighted(event, finely=True)
        if not np.isin(happens, [0, 1]).all():
            raise InferenceError(
                "The event must be a function that returns true or false, such as "
                f"lambda p: p > 0.5, but it gave {happens[len(happens) // 2]}."
            )
        return float(np.average(happens, weights=weights))

    def sample(
        self, size: int, rng: int | np.random.Generator | None = None
    ) -> dict[str, Array]:
        """Random draws from the joint posterior, as an array for each parameter.

        Args:
            size: How many draws; at most 10,000,000.
            rng: A seed or a generator, for repeatable draws.
        """
        size = check_count("size", size, MAX_SAMPLE)
        x = self._draw(size, np.random.default_rng(rng))
        return dict(zip(self.mean, x.T.copy(), strict=True))

    def plot(self, name: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the prior, the scaled likelihood and the posterior.

        With several parameters, each curve is averaged over the others.

        Args:
            name: The parameter to draw. By default each has its own panel.
            ax: Where to draw: one set of axes, or one for each panel.

        Returns:
            The axes, or an array of them if there are several panels.
        """
        from likelier.plots import plot_posterior

        return plot_posterior(self, name, ax)

    def _points(self, values: Values, finely: bool) -> tuple[Array, Array]:
        """Rows of parameter values and weights, laid out to suit this quantity."""
        raise NotImplementedError

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        raise NotImplementedError

    def _weighted(
        self, of: str | Function, finely: bool = False
    ) -> tuple[Array, Array]:
        evaluate = quantity(of, self.mean)

        def values(x: Array) -> Array:
            return evaluate(dict(zip(self.mean, x.T, strict=True))).astype(float)

        with np.errstate(all="ignore"):
            x, weights = self._points(values, finely)
            result = values(x)
        defined = ~np.isnan(result)
        if (share := weights[~defined].sum() / weights.sum()) > 1e-6:
            percent = rounded(100 * share, min(100 * share, 10))
            raise InferenceError(
                f"The quantity is not a number over {percent}% of the "
                "posterior. Look for the log or root of a negative value."
            )
        return result[defined], weights[defined]

    def _quantiles(self, of: str | Function) -> Quantiles:
        values, weights = self._weighted(of)
        order = np.argsort(values)
        values, weights = values[order], weights[order] / weights.sum()
        below = np.cumsum(weights) - weights / 2
        return lambda probability: np.interp(probability, below, values)

    def _table(self) -> tuple[list[list[str]], list[str]]:
        rows, notes = [["parameter", "mean", "SD", "2.5%", "97.5%"]], []
        for name, mean in self.mean.items():
            sd, (low, high) = self.sd[name], self.interval(name)
            spread = np.fmax(np.fmin(sd, (high - low) / 2), sd / 100)
            rows.append([name, *(rounded(v, spread) for v in (mean, sd, low, high))])
            if np.isnan(sd):
                notes.append(
                    f"Note: {name} has tails too heavy for a standard deviation"
                    f"{' or a mean' if np.isnan(mean) else ''}. Use its interval."
                )
        return rows, notes


def _shortest(
    quantile: Quantiles, level: float, support: tuple[float, float]
) -> tuple[float, float]:
    def width(logit: Any) -> Array:
        below = (1 - level) * expit(logit)
        return quantile(below + level) - quantile(below)

    logits = np.linspace(-12, 12, 481)
    shifts = np.linspace(-0.8, 0.8, 1601)
    nearby = logits[width(logits).argmin()] + shifts
    widths = width(nearby)
    # The width changes so little near its minimum that it must be smoothed, unless
    # the minimum is a corner that stands clear of the noise.
    best = np.polyval(np.polyfit(shifts, widths, 4), shifts).argmin()
    noise = np.median(abs(np.diff(widths[::50], 4)))
    if widths[best] > widths.min() + 2 * noise + 1e-5 * widths.min():
        best = widths.argmin()
    below = (1 - level) * expit(nearby[best])
    low, high = quantile([below, below + level]).tolist()
    for ends in (support[0], quantile(level)), (quantile(1 - level), support[1]):
        if ends[1] - ends[0] < (high - low) * (1 + 1e-6):
            low, high = float(ends[0]), float(ends[1])
    return low, high
