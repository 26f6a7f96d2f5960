"""The result of maximum likelihood."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from likelier.errors import Array, InferenceError, check_choice, check_level
from likelier.maximum.intervals import Intervals, z_score
from likelier.model.functions import Function
from likelier.model.likelihood import Likelihood
from likelier.model.parameters import Parameters
from likelier.model.quantities import Quantity
from likelier.results import Tabular, rounded

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Tabular):
    """A fitted model, as returned by `mle`.

    Attributes:
        estimate: Each parameter's value by name, fixed ones included. A vector
            gives an array, and a name such as `"b[2]"` gives one element.
        se: Each estimated parameter's standard error, from the curvature of the
            log-likelihood (the observed information); `nan` where none exists.
        cov: The covariance matrix of the estimates, in the order of `se`.
        loglik: The log-likelihood at its maximum.
        n: The sample size, or `None` if it is unknown.
        notes: Sentences that say what is unusual about the fit.
    """

    estimate: Mapping[str, Any]
    se: Mapping[str, Any]
    cov: Array
    loglik: float
    n: int | None
    notes: tuple[str, ...]
    _likelihood: Likelihood
    _x: Array
    _intervals: Intervals | None

    @property
    def k(self) -> int:
        """The number of estimated parameters, counting each element of a vector."""
        return len(self.cov)

    @property
    def aic(self) -> float:
        """Akaike's information criterion, `2 * k - 2 * loglik`."""
        return 2 * self.k - 2 * self.loglik

    @property
    def aicc(self) -> float:
        """AIC corrected for small samples. It needs `n` to exceed `k + 1`."""
        if self.n is None or self.n <= self.k + 1:
            known = "unknown" if self.n is None else self.n
            raise InferenceError(
                f"AICc needs a sample size n above k + 1 = {self.k + 1}, but n is "
                f"{known}. Return one term per observation from loglik, give the "
                'sample size as mle(..., n=...), or use AIC (criterion="aic").'
            )
        return self.aic + 2 * self.k * (self.k + 1) / (self.n - self.k - 1)

    def interval(
        self, of: str | Function, level: float = 0.95, method: str = "profile"
    ) -> tuple[Any, Any]:
        """A confidence interval, `(low, high)`. An end may be a bound, or infinite.

        For a vector, or a function that returns an array, `low` and `high` are
        arrays: a pointwise confidence band.

        ```python
        import numpy as np
        from scipy import stats

        import likelier as lk

        def loglik(rate):
            return stats.poisson.logpmf([8, 9, 11, 7, 10], rate)

        fit = lk.mle(loglik, start={"rate": 8}, bounds={"rate": (0, None)})
        print(np.round(fit.interval("rate"), 2))
        print(np.round(fit.interval(lambda rate: 7 * rate), 1))
        ```

        ```output
        [ 6.62 11.89]
        [46.3 83.2]
        ```

        Args:
            of: A parameter's name, or a function of some of the parameters.
            level: The confidence level, between 0 and 1.
            method: `"profile"` for the values that a likelihood ratio test would
                not reject. `"wald"` for the estimate plus or minus a multiple of
                its standard error, which can stray past a bound.
        """
        check_level(level)
        check_choice("method", method, ["profile", "wald"])
        intervals = self._intervals_for(of)
        example = Quantity(of, self._parameters, self._x).example
        if method == "profile":
            low, high = intervals.profile_ends(of, level)
        else:
            se = intervals.standard_errors(of, self.se)
            low, high = example + z_score(level) * se * [[-1], [1]]
        return (low, high) if np.ndim(example) else (float(low[0]), float(high[0]))

    def table(self, level: float = 0.95) -> dict[str, list[Any]]:
        """The estimates with their profile intervals, as columns for a data frame.

        The columns are `parameter`, `estimate`, `se`, `low` and `high`, with a row
        for each estimated number. Pass the result to `pandas.DataFrame`.
        """
        check_level(level)
        names = self._parameters.names
        ends = [self.interval(name, level) for name in names]
        return {
            "parameter": list(names),
            "estimate": [self.estimate[name] for name in names],
            "se": [self.se[name] for name in names],
            "low": [low for low, _ in ends],
            "high": [high for _, high in ends],
        }

    def profile(self, name: str) -> tuple[Array, Array]:
        """The profile curve of one parameter, as two arrays: `values, loglik`.

        Each log-likelihood is the best that the other parameters can achieve at
        that value. The values reach past the 95% interval on both sides.
        """
        check_choice("The parameter", name, self._parameters.all_names)
        return self._intervals_for(name).curve(name)

    def plot(self, name: str | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw profile curves with the cut-off for a 95% interval.

        Args:
            name: The parameter to draw. By default each has its own panel.
            ax: Where to draw: one set of axes, or one for each panel.

        Returns:
            The axes, or an array of them if there are several panels.
        """
        from likelier import plots

        if name is not None:
            self._intervals_for(name)
        names, fixed = self._parameters.select(name), self._parameters.fixed
        return plots.profiles(
            {each: self.profile(each) for each in names if each not in fixed},
            "Log-likelihood" if self.k == 1 else "Profile",
            self.loglik - z_score(0.95) ** 2 / 2,
            ax,
        )

    @property
    def _parameters(self) -> Parameters:
        return self._likelihood.parameters

    def _sample_rows(self, size: int, rng: np.random.Generator) -> Array:
        """Rows of estimates, as if the fit were a posterior with no uncertainty."""
        x = self._x
        if self._intervals and np.isinf(x).any():
            x = self._intervals.scale.natural(self._intervals.maximum.top.z)
        return np.tile(x, (size, 1))

    def _intervals_for(self, of: str | Function | None) -> Intervals:
        names = self._parameters.select(of if isinstance(of, str) else None)
        if self._intervals is None or self._parameters.fixed.keys() >= set(names):
            what = repr(of) if isinstance(of, str) else "Every parameter"
            raise InferenceError(
                f"{what} was fixed, not estimated, so it has no interval or profile."
            )
        return self._intervals

    def _table(self) -> tuple[list[list[str]], list[str]]:
        rows = [["parameter", "estimate", "SE"]]
        for name in self._parameters.all_names:
            is_fixed = name in self._parameters.fixed
            se = np.nan if is_fixed else self.se[name]
            shown = "fixed" if is_fixed else "none" if np.isnan(se) else rounded(se, se)
            rows.append([name, rounded(self.estimate[name], se), shown])
        size = "" if self.n is None else f", n = {self.n}"
        summary = f"log-likelihood {self.loglik:z.2f}, k = {self.k}{size}"
        notes = [f"Note: {note}" for note in self.notes]
        return rows, [f"{summary}, AIC {self.aic:z.2f}", *notes]
