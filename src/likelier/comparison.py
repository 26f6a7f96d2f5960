"""Comparing fitted models: the likelihood ratio test, AIC and cross-validation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc, softmax

from likelier.bayes.posterior import Posterior
from likelier.errors import Array, InferenceError, check_choice, check_mapping
from likelier.maximum.fit import Fit
from likelier.model.functions import Function
from likelier.model.quantities import Quantity
from likelier.results import ByName, Tabular, by_name

SLACK = 1e-4  # a fit may fall this short of its maximum, as a mixed model's may
NO_GAIN = 1e-9  # two regular maxima that are this close differ only by rounding
NO_GAIN_AT_BOUND = 1e-5  # a maximum at a limit is only approached, so is less exact
TIE_DIGITS = 5  # scores that agree to this many decimals keep the reader's order


@dataclass(frozen=True, repr=False)
class LikelihoodRatioTest(Tabular):
    """The result of `lrt`.

    Attributes:
        statistic: Twice the gain in log-likelihood.
        df: The number of extra parameters in the larger model.
        pvalue: The chance of a statistic at least this large if the simpler
            model were true, from the chi-squared approximation.
        n: The sample size of both fits, or `None` if either's is unknown.
    """

    statistic: float
    df: int
    pvalue: float
    n: int | None = None

    def _table(self) -> tuple[list[list[str]], list[str]]:
        values = [f"{self.statistic:.3f}", str(self.df), f"{self.pvalue:.3g}"]
        heading = ["test", "statistic", "df", "P-value"]
        return [heading, ["likelihood ratio", *values]], [_about_size(self.n)]


def lrt(simple: Fit, complex: Fit, *, boundary: bool = False) -> LikelihoodRatioTest:
    """Test a model against a larger one that has it as a special case.

    ```python
    from scipy import stats

    import likelier as lk

    def loglik(p):
        return stats.binom.logpmf(63, 100, p)

    fair = lk.mle(loglik, fixed={"p": 0.5}, n=100)
    free = lk.mle(loglik, start={"p": 0.5}, bounds={"p": (0, 1)}, n=100)
    print(lk.lrt(fair, free))
    ```

    ```output
    test              statistic  df  P-value
    likelihood ratio      6.838   1  0.00892
    n = 100
    ```

    Args:
        simple: The fit with fewer parameters.
        complex: The larger fit, to the same observations.
        boundary: Whether the simpler model puts one tested parameter on a bound,
            such as a variance at 0. The statistic is then compared with an equal
            mixture of chi-squared distributions on `df - 1` and `df`.
    """
    n = _common_size({"simple": simple, "complex": complex})
    df, gain = complex.k - simple.k, complex.loglik - simple.loglik
    if df <= 0:
        raise InferenceError(
            f"The second model must have more parameters, but k is {simple.k} for "
            f"the first and {complex.k} for the second. Either they are swapped, or "
            "they are not nested and should go to compare()."
        )
    if gain < -SLACK:
        raise InferenceError(
            f"The larger model's log-likelihood ({complex.loglik:.4f}) is below the "
            f"simpler one's ({simple.loglik:.4f}). The models are not nested, the "
            "data differ, or the larger fit has not converged to its highest peak: "
            "start it from the simpler model's estimates."
        )
    if gain < (NO_GAIN_AT_BOUND if boundary else NO_GAIN):
        return LikelihoodRatioTest(0.0, df, 1.0, n)
    pvalue = chdtrc(df, 2 * gain)
    if boundary:
        pvalue = (pvalue + (chdtrc(df - 1, 2 * gain) if df > 1 else 0)) / 2
    return LikelihoodRatioTest(2 * gain, df, float(pvalue), n)


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Tabular):
    """The result of `compare`. Each mapping is by model name.

    Attributes:
        score: AIC or AICc; for posteriors, -2 times the sum of `loo`. Lower is better.
        delta: Each score minus the lowest.
        weight: Akaike weights, which sum to 1 over the models compared. For
            posteriors the same formula gives pseudo-BMA weights. They ignore `se`,
            so they are not printed.
        se: For posteriors, the standard error of each `delta`; otherwise `nan`.
    """

    score: Mapping[str, float]
    delta: Mapping[str, float]
    weight: Mapping[str, float]
    se: Mapping[str, float]
    _fits: Mapping[str, Any]
    _criterion: str
    _n: int | None

    def average(self, of: str | Function) -> Any:
        """The weighted average of a parameter, or a function of some, over models.

        Every model must have the parameters used, whether estimated or fixed.
        """
        if self._criterion == "LOO":
            raise InferenceError(
                "Only fits can be averaged. For posteriors, pool draws from each."
            )
        total: Any = 0.0
        for name, fit in self._fits.items():
            try:
                value = Quantity(of, fit._parameters, fit._x).example
            except InferenceError as error:
                raise InferenceError(
                    f"Model {name!r} cannot join the average. {error} To count a "
                    "missing effect as 0, fit that model with it fixed at 0."
                ) from None
            if not np.isfinite(value).all():
                raise InferenceError(f"Model {name!r} gives {value}, so no average.")
            total += self.weight[name] * value
        return total if np.ndim(total) else float(total)

    def table(self) -> dict[str, list[Any]]:
        """The printed table, best model first, as columns for `pandas.DataFrame`."""
        rows = []
        for name in sorted(self.score, key=lambda n: round(self.score[n], TIE_DIGITS)):
            fit, score, delta = self._fits[name], self.score[name], self.delta[name]
            row = {"model": name, "k": len(fit._likelihood.parameters.names)}
            if self._criterion == "LOO":
                row |= {"LOO": score, "delta": delta, "SE": self.se[name]}
            else:
                row |= {"log-likelihood": fit.loglik, self._criterion: score}
                row |= {"delta": delta, "weight": self.weight[name]}
            rows.append(row)
        return {key: [row[key] for row in rows] for key in rows[0]}

    def _table(self) -> tuple[list[list[str]], list[str]]:
        usual = "z.1f" if self._criterion == "LOO" else "z.2f"
        formats = {"model": "", "k": "d", "weight": ".3f"}
        columns = [
            [key, *(format(value, formats.get(key, usual)) for value in values)]
            for key, values in self.table().items()
        ]
        return [*map(list, zip(*columns, strict=True))], [_about_size(self._n)]


def compare(
    fits: Mapping[str, Fit | Posterior], criterion: str | None = None
) -> Comparison:
    """Rank models of the same observations by AICc, AIC or cross-validation.

    ```python
    from scipy import stats

    import likelier as lk

    def loglik(p):
        return stats.binom.logpmf(63, 100, p)

    fair = lk.mle(loglik, fixed={"p": 0.5}, n=100)
    free = lk.mle(loglik, start={"p": 0.5}, bounds={"p": (0, 1)}, n=100)
    print(lk.compare({"fair": fair, "free": free}))
    ```

    ```output
    model  k  log-likelihood   AICc  delta  weight
    free   1           -2.50   7.03   0.00   0.917
    fair   0           -5.92  11.83   4.80   0.083
    n = 100
    ```

    Args:
        fits: Each model's fit, or each model's posterior, under a name of your choice.
        criterion: `"aicc"` (the default) or `"aic"` for fits. Posteriors are compared
            by `"loo"`, leave-one-out cross-validation.
    """
    models: ByName[Any] = ByName(check_mapping("fits", fits, '{"poisson": fit}'))
    if not models:
        raise InferenceError("There are no fits to compare.")
    is_bayesian = all(isinstance(model, Posterior) for model in models.values())
    labels = {"loo": "LOO"} if is_bayesian else {"aicc": "AICc", "aic": "AIC"}
    criterion = next(iter(labels)) if criterion is None else criterion
    check_choice("criterion", criterion, labels)
    if is_bayesian:
        terms = _pointwise_scores(models)
        n: int | None = terms.shape[1]
        score: Any = terms.sum(axis=1)
        differences = terms - terms[score.argmin()]
        se: Any = np.sqrt(terms.shape[1]) * differences.std(axis=1, ddof=1)
    else:
        n = _common_size(models)
        score = np.array([getattr(fit, criterion) for fit in models.values()])
        se = np.full(len(score), np.nan)
    delta = score - score.min()
    weight: Any = softmax(-delta / 2)
    score, delta, weight, se = (by_name(models, v) for v in (score, delta, weight, se))
    return Comparison(score, delta, weight, se, models, labels[criterion], n)


def _pointwise_scores(posteriors: Mapping[str, Posterior]) -> Array:
    """Each model's part of its score for each term (Vehtari, Gelman and Gabry 2017)."""
    sizes = {name: each._likelihood.width for name, each in posteriors.items()}
    if len(set(sizes.values())) > 1 or 1 in sizes.values():
        each = ", ".join(f"{n} for {name!r}" for name, n in sizes.items())
        raise InferenceError(
            f"The models must leave out the same units, two or more, but the numbers "
            f"of terms are {each}. Fit them to the same rows. A varying model has a "
            "term for each group, so add up the other model's terms by group too."
        )
    return -2 * np.array([posterior.loo() for posterior in posteriors.values()])


def _common_size(fits: Mapping[str, Fit]) -> int | None:
    for name, fit in fits.items():
        if not isinstance(fit, Fit):
            raise InferenceError(
                f"{name!r} must be a result of mle(), not a {type(fit).__name__}. "
                "compare() also takes posteriors, if every model is one."
            )
    sizes = {name: fit.n for name, fit in fits.items() if fit.n is not None}
    if len(set(sizes.values())) > 1:
        each = ", ".join(f"n = {n} for {name!r}" for name, n in sizes.items())
        raise InferenceError(
            f"The models were fitted to different numbers of observations ({each}). "
            "Drop rows with missing values once, then fit every model to the rest."
        )
    return max(sizes.values()) if len(sizes) == len(fits) else None


def _about_size(n: int | None) -> str:
    return f"n = {n}" if n else "n is unknown, so the data were not matched"
