"""Priors: helpers that build them, and checks on those that the reader gives."""

from typing import Any

import numpy as np
from scipy import stats

from likelier.errors import InferenceError, check_number

DISCRETE = {"rv_discrete_frozen", "rv_discrete", "DiscreteDistribution"}
CONTINUOUS = {
    "rv_continuous_frozen",
    "rv_histogram",
    "ContinuousDistribution",
    "Mixture",
}


def gamma_prior(*, mean: float, sd: float) -> Any:
    """The gamma distribution with this mean and SD, for a positive parameter.

    ```python
    import likelier as lk

    prior = lk.gamma_prior(mean=10, sd=3)
    print(f"{prior.ppf(0.025):.1f} to {prior.ppf(0.975):.1f}")
    ```

    ```output
    5.0 to 16.7
    ```
    """
    mean, sd = check_number("mean", mean), check_number("sd", sd)
    if not (0 < mean < np.inf and 0 < sd < np.inf):
        raise InferenceError(
            f"A gamma prior needs a positive mean and sd, not mean={mean:g}, sd={sd:g}."
        )
    return stats.gamma((mean / sd) ** 2, scale=sd**2 / mean)


def beta_prior(*, mean: float, sd: float) -> Any:
    """The beta distribution with this mean and SD, for a probability.

    ```python
    import likelier as lk

    a, b = lk.beta_prior(mean=0.5, sd=0.1).args
    print(f"Beta({a:.0f}, {b:.0f})")
    ```

    ```output
    Beta(12, 12)
    ```
    """
    mean, sd = check_number("mean", mean), check_number("sd", sd)
    if not 0 < mean < 1:
        raise InferenceError(f"A beta prior's mean lies between 0 and 1, not {mean:g}.")
    widest = np.sqrt(mean * (1 - mean))
    if not 0 < sd < widest:
        raise InferenceError(
            f"A beta prior with mean {mean:g} needs an sd between 0 and "
            f"{widest:.3g}, not {sd:g}."
        )
    total = mean * (1 - mean) / sd**2 - 1
    return stats.beta(mean * total, (1 - mean) * total)


def split(prior: Any) -> Any:
    """A distribution with array arguments, as a list of plain ones."""
    if not hasattr(prior, "dist") or not hasattr(prior, "kwds"):
        return prior
    columns = np.broadcast_arrays(*prior.args, *prior.kwds.values())
    if not columns or columns[0].ndim != 1:
        return prior
    count = len(prior.args)
    return [
        prior.dist(*row[:count], **dict(zip(prior.kwds, row[count:], strict=True)))
        for row in zip(*columns, strict=True)
    ]


def support(name: str, prior: Any) -> tuple[float, float]:
    """The range of a prior, once it is known to be one continuous distribution."""
    kinds = {kind.__name__ for kind in type(prior).__mro__}
    if kinds & DISCRETE:
        raise InferenceError(
            f"The prior for {name!r} is discrete. Use a continuous distribution, "
            "such as stats.gamma(2, scale=10), or sum over the values in loglik."
        )
    if not kinds & CONTINUOUS:
        raise InferenceError(
            f"The prior for {name!r} is {prior!r:.60}. Use a continuous SciPy "
            "distribution with its parameters filled in, such as stats.norm(0, 10) "
            "or stats.beta(1, 1). To hold a parameter at one value, use fixed=."
        )
    if getattr(getattr(prior, "dist", None), "name", "") == "vonmises":
        raise InferenceError(
            f"The prior for {name!r} repeats for ever, so it has no finite area. "
            "Use stats.vonmises_line, which covers one turn of the circle."
        )
    low, high = prior.support()
    if np.ndim(low) or not low < high:
        raise InferenceError(
            f"The prior for {name!r} is not one valid distribution. Give it a positive "
            "scale, and give a vector a list of distributions. Note that stats.uniform "
            "takes the lower end and the width."
        )
    return float(low), float(high)
