"""Maximum likelihood: from the reader's arguments to a fit, or a refusal."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from likelier.errors import (
    Array,
    InferenceError,
    check_count,
    check_mapping,
    check_number,
)
from likelier.maximum.fit import Fit
from likelier.maximum.intervals import Intervals, on_free_scale
from likelier.maximum.limits import Maximum, examine
from likelier.maximum.multistart import global_maximum, scattered
from likelier.maximum.profile import ACCURACY
from likelier.maximum.verdicts import notes_on, refusal
from likelier.model.functions import Function, Marginal
from likelier.model.likelihood import Likelihood
from likelier.model.parameters import Parameters, check_inside
from likelier.model.scales import Scale
from likelier.results import read_only
from likelier.search.objective import Objective
from likelier.search.optimise import maximise
from likelier.search.slips import check_is_log_likelihood

MAX_PARAMETERS = 200
INTEGRAL_JUMPS = 3e-8  # an adaptive integral has rare jumps, which count as this noise


def mle(
    loglik: Function,
    start: Mapping[str, Any] | None = None,
    *,
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
    fixed: Mapping[str, Any] | None = None,
    n: int | None = None,
) -> Fit:
    """Find the parameter values that maximise a log-likelihood.

    ```python
    from scipy import stats

    import likelier as lk

    def loglik(rate):
        return stats.poisson.logpmf([8, 9, 11, 7, 10], rate)

    print(lk.mle(loglik, start={"rate": 8}, bounds={"rate": (0, None)}))
    ```

    ```output
    parameter  estimate   SE
    rate            9.0  1.3
    log-likelihood -10.66, k = 1, n = 5, AIC 23.33
    ```

    Args:
        loglik: Takes each parameter by name. Returns one log-likelihood term per
            observation, or their total.
        start: A rough value for each parameter to estimate: a number or, for a
            vector, a list, an array, or a dictionary or Series whose keys label the
            elements. There may be up to 200 numbers in all.
        bounds: `(low, high)` for any parameter or element, with `None` for no limit.
        fixed: Values to hold rather than estimate, by parameter or by element.
            These win over `start`.
        n: The sample size, if it is not the number of terms.

    Raises:
        InferenceError: The data or arguments are at fault, the likelihood has
            no maximum, or the data cannot tell some parameters apart.
    """
    parameters = Parameters(loglik, check_mapping("start", start, '{"rate": 8}'), fixed)
    if len(parameters.names) > MAX_PARAMETERS:
        raise InferenceError(
            f"There are {len(parameters.names)} parameters, past the limit of "
            f"{MAX_PARAMETERS}. If most are the effects of groups, use varying()."
        )
    n = None if n is None else check_count("n", n)
    bounds = check_mapping("bounds", bounds, '{"rate": (0, None)}')
    # Only a model from `varying` is a Marginal, and implies bounds.
    implied: Any = loglik.bounds if isinstance(loglik, Marginal) else {}
    scale = parameters.scale(bounds, implied)
    optional = np.isin(parameters.names, list(implied))
    x = _checked_start(parameters, scale)
    likelihood = Likelihood(loglik, parameters, x, _other_starts(scale, x))
    with likelihood.session() as function:
        if parameters.names:
            scale, maximum, higher = _search(function, scale, optional)
            x = scale.natural(maximum.top.z)
            function.check_accuracy(x)
            if not maximum.is_usable:
                raise refusal(parameters, scale, maximum)
            x = np.choose(maximum.limit.astype(int) + 1, [scale.low, x, scale.high])
            value, cov = maximum.height(), _covariance(scale, maximum)
            notes = notes_on(parameters, scale, maximum, x, higher)
            intervals = Intervals(likelihood, scale, maximum, higher)
        else:
            function.check_accuracy(x)
            value, cov = float(function(x[None])[0]), np.empty((0, 0))
            notes, intervals = (), None
    return Fit(
        estimate=parameters.result(x, with_fixed=True),
        se=parameters.result(np.sqrt(cov.diagonal())),
        cov=read_only(cov),
        loglik=value,
        n=n or likelihood.n,
        notes=notes,
        _likelihood=likelihood,
        _x=x,
        _intervals=intervals,
    )


def _checked_start(parameters: Parameters, scale: Scale) -> Array:
    for (name, value), low, high in zip(
        parameters.given.items(), scale.low, scale.high, strict=True
    ):
        what = f"The start of {name!r}"
        if np.isinf(check_number(what, value)):
            raise InferenceError(f"{what} is {value!r}, but must be finite.")
        check_inside(what, value, (low, high))
    return scale.inside(np.array([*parameters.given.values()], float))


def _other_starts(scale: Scale, x: Array) -> Array:
    """Points to try if the start is impossible. Overflow is the usual trouble."""
    z = scale.free(x)
    spread = np.where(scale.bounded, 2, abs(z) + (z == 0))
    shrunk = x * 0.11 ** np.arange(1, 13)[:, None]
    shrunk = np.where((shrunk > scale.low) & (shrunk < scale.high), shrunk, x * 1.001)
    with np.errstate(all="ignore"):
        around = scale.natural(scattered(z, spread, 300))
    return np.vstack([around, shrunk.clip(scale.low, scale.high)])


def _search(
    function: Likelihood, scale: Scale, optional: Array
) -> tuple[Scale, Maximum, Array | None]:
    """The best maximum, and the scale on which it was found."""
    objective, z, axes = _objective(function, scale, function.start)
    check_is_log_likelihood(objective, z)
    first = maximise(objective, z, axes, worthwhile=np.inf)
    if first.status != "regular":
        function.check_accuracy(scale.natural(first.z))  # a poor integral has corners
    if first.status == "corner":
        first = maximise(objective, first.z)
    # A multiplier that keeps growing or shrinking, as in a * exp(r * year), lies on a
    # ridge that only its logarithm makes straight.
    x = scale.natural(first.z)
    growth = np.nan_to_num(abs(np.log(x / function.start)), posinf=0) * ~scale.bounded
    if first.status != "regular" and growth.max() > np.log(2):
        logged = scale.keeping_sign(int(growth.argmax()), x)
        on_logs, again, axes = _objective(function, logged, x)
        second = maximise(on_logs, again, axes, worthwhile=np.inf)
        if second.status == "regular" and second.value > first.value - ACCURACY:
            scale, objective, z, first = logged, on_logs, again, second
    return scale, *global_maximum(examine(objective, first, optional), z)


def _objective(
    function: Likelihood, scale: Scale, x: Array
) -> tuple[Objective, Array, Array]:
    """The log-likelihood on the free scale, `x` on that scale, and axes there."""
    z, f = scale.free(scale.inside(x)), partial(on_free_scale, function, scale)
    roughness = INTEGRAL_JUMPS if isinstance(function.function, Marginal) else 0
    objective, axes = Objective.around(f, scale.bounded, z)
    return replace(objective, roughness=roughness), z, axes


def _covariance(scale: Scale, maximum: Maximum) -> Array:
    """The inverse of the observed information, carried to the reader's scale."""
    top = maximum.top
    stretch = np.exp(scale.log_stretch(top.z))
    stretch[maximum.held | (not maximum.has_errors)] = np.nan
    axes = stretch[:, None] * top.axes[:, top.curved]
    return axes @ axes.T + 0 * np.outer(stretch, stretch)
