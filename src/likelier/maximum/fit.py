"""The result of maximum likelihood."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from likelier.errors import Array, InferenceError, check_choice, check_level
from likelier.model.functions import Function, quantity
from likelier.profiling.intervals import Intervals, z_score
from likelier.results import Tabular, rounded

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Tabular):
    """A fitted model, as returned by `mle`.

    Attributes:
        estimate: Each parameter's value by name, fixed ones included.
        se: Each estimated parameter's standard error, from the curvature of the
            log-likelihood (the observed information); `nan` where none exists.
        cov: The covariance matrix of the estimates, in the order of `se`.
        loglik: The log-likelihood at its maximum.
        n: The sample size, or `None` if it is unknown.
        notes: Sentences that say what is unusual about the fit.
    """

    estimate: Mapping[str, float]
    se: Mapping[str, float]
    cov: Array
    loglik: float
    n: int | None
    notes: tuple[str, ...]
    _intervals: Intervals | None

    @property
    def k(self) -> int:
        """The number of estimated parameters."""
        return len(self.se)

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
    ) -> tuple[float, float]:
        """A confidence interval, `(low, high)`. An end may be a bound, or infinite.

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
        if method == "profile":
            if isinstance(of, str):
                return intervals.of_parameter(of, level)
            return intervals.of_function(of, level)
        se = self.se[of] if isinstance(of, str) else intervals.delta_se(of)
        if np.isnan(se):
            raise InferenceError(
                f"{repr(of) if isinstance(of, str) else 'This quantity'} has no "
                "standard error, so no Wald interval; the fit's notes say why. Use "
                'method="profile".'
            )
        centre, reach = self._value(of), z_score(level) * se
        return centre - reach, centre + reach

    def profile(self, name: str) -> tuple[Array, Array]:
        """The profile curve of one parameter, as two arrays: `values, loglik`.

        Each log-likelihood is the best that the other parameters can achieve at
        that value. The values reach past the 95% interval on both sides.
        """
        check_choice("The parameter", name, self.estimate)
        return self._intervals_for(name).profile(name)

    def plot(self, name: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw profile curves with the cut-off for a 95% interval.

        Args:
            name: The parameter to draw. By default each has its own panel.
            ax: Where to draw: one set of axes, or one for each panel.

        Returns:
            The axes, or an array of them if there are several panels.
        """
        from likelier.plots import plot_profiles

        return plot_profiles(self, name, ax)

    def _value(self, of: str | Function) -> float:
        columns = {name: np.array([value]) for name, value in self.estimate.items()}
        with np.errstate(all="ignore"):
            return float(quantity(of, columns)(columns)[0])

    def _intervals_for(self, of: str | Function) -> Intervals:
        if isinstance(of, str):
            check_choice("The parameter", of, self.estimate)
        if self._intervals is None or (isinstance(of, str) and of not in self.se):
            what = repr(of) if isinstance(of, str) else "Every parameter"
            raise InferenceError(
                f"{what} was fixed, not estimated, so it has no interval or profile."
            )
        return self._intervals

    def _table(self) -> tuple[list[list[str]], list[str]]:
        rows = [["parameter", "estimate", "SE"]]
        for name, value in self.estimate.items():
            se = self.se.get(name, np.nan)
            shown = "none" if np.isnan(se) else rounded(se, se)
            rows.append(
                [name, rounded(value, se), shown if name in self.se else "fixed"]
            )
        size = "" if self.n is None else f", n = {self.n}"
        summary = f"log-likelihood {self.loglik:z.2f}, k = {self.k}{size}"
        notes = [f"Note: {note}" for note in self.notes]
        return rows, [f"{summary}, AIC {self.aic:z.2f}", *notes]
