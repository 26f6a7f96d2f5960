"""Maximum likelihood: from the reader's arguments to a fit, or a refusal."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from likelier.errors import (
    Array,
    InferenceError,
    check_count,
    check_mapping,
    check_number,
    listed,
)
from likelier.maximum.curve import Curve, draw_curve
from likelier.maximum.fit import Fit
from likelier.maximum.search import find_summit
from likelier.maximum.summit import Summit
from likelier.maximum.verdicts import notes_on, refusal
from likelier.model.functions import Function
from likelier.model.likelihood import Likelihood
from likelier.model.scales import Scale
from likelier.profiling.intervals import Intervals
from likelier.results import ByName, by_name, read_only
from likelier.terrain.dragging import Spring, coordinate, drag
from likelier.terrain.lookout import scattered
from likelier.terrain.opening import surface_of, try_out
from likelier.terrain.surface import Surface

MAX_PARAMETERS = 50


def mle(
    loglik: Function,
    start: Mapping[str, float] | None = None,
    *,
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
    fixed: Mapping[str, float] | None = None,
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
        loglik: Takes each parameter by name, as a single number. Returns one
            log-likelihood term per observation, or their total.
        start: A rough value for each parameter to estimate. There may be up
            to 50 parameters.
        bounds: `(low, high)` for any parameter, with `None` for no limit.
        fixed: Values to hold rather than estimate. These win over `start`.
        n: The sample size, if it is not the number of terms.

    Raises:
        InferenceError: The data or arguments are at fault, the likelihood has
            no maximum, or the data cannot tell some parameters apart.
    """
    start = check_mapping("start", start, '{"rate": 8}')
    ranges = check_mapping("bounds", bounds, '{"rate": (0, None)}')
    fixed = check_mapping("fixed", fixed, '{"rate": 6}')
    n = None if n is None else check_count("n", n)
    values = start | fixed
    limits = {
        name: _range(name, ranges.get(name), value, name in fixed)
        for name, value in values.items()
    }
    likelihood = Likelihood(loglik, list(values), fixed)
    if unknown := [name for name in ranges if name not in values]:
        raise InferenceError(
            f"bounds names {listed(unknown)}, but the parameters are {listed(values)}."
        )
    if len(likelihood.names) > MAX_PARAMETERS:
        raise InferenceError(
            f"There are {len(likelihood.names)} parameters, past the limit of "
            f"{MAX_PARAMETERS}. Use a mixed-model package, PyMC or Stan."
        )
    if not likelihood.names:
        return likelihood.run(lambda: _evaluate(likelihood, n))
    scale = Scale([limits[name] for name in likelihood.names])
    x = np.array([values[name] for name in likelihood.names], float)
    return likelihood.run(lambda: _fit(likelihood, scale, scale.inside(x), n))


def _range(name: str, pair: Any, value: Any, is_fixed: bool) -> tuple[float, float]:
    pair = (None, None) if pair is None else pair
    if np.shape(pair) != (2,):
        raise InferenceError(
            f"The bounds of {name!r} are {pair!r}; give (low, high), such as (0, None)."
        )
    low, high = (
        default if end is None else check_number(f"A bound of {name!r}", end)
        for end, default in zip(pair, (-np.inf, np.inf), strict=True)
    )
    if low >= high:
        raise InferenceError(
            f"The bounds of {name!r} are {pair!r}, but low must be less than high. "
            "To hold a parameter at one value, use fixed=."
        )
    what = f"The {'fixed value' if is_fixed else 'start'} of {name!r}"
    if not low <= check_number(what, value) <= high:
        raise InferenceError(f"{what} is {value!r}, outside its bounds {pair!r}.")
    if not (is_fixed or np.isfinite(value)):
        raise InferenceError(f"{what} is {value!r}, but must be finite.")
    return low, high


def _other_starts(scale: Scale, x: Array, surface: Surface) -> Array:
    cloud = scattered(surface, scale, scale.free(x), 300, np.random.default_rng(0))
    # Overflow is the usual trouble, so try shrinking everything too.
    shrunk = scale.free(x * 0.11 ** np.arange(1, 13)[:, None])
    z = np.vstack([cloud, shrunk[np.isfinite(shrunk).all(axis=1)]])
    return scale.natural(z + 1e-6 * surface.unit(z))  # no round numbers


def _fit(likelihood: Likelihood, scale: Scale, start: Array, n: int | None) -> Fit:
    summit, curve = _maximise(likelihood, scale, start)
    if summit.peak.kind != "regular":
        scale, summit = _on_logs_if_better(likelihood, scale, summit)
    peak, x = summit.peak, scale.natural(summit.peak.z)
    if not curve:
        likelihood.confirm(x, peak.height)
    if not summit.usable:
        raise refusal(likelihood, scale, summit)

    height, stretch = peak.height, np.exp(scale.log_stretch(peak.z))
    if (at_limit := summit.limit != 0).any():
        x = np.where(at_limit, np.where(summit.limit < 0, scale.low, scale.high), x)
        stretch[at_limit] = np.nan
        # The search can only approach a bound. Go all the way if loglik allows it.
        if (
            np.isfinite(x).all()
            and abs((exact := likelihood.single(x)) - height) < 1e-4
        ):
            height = exact
    free_cov = summit.covariance()
    cov = free_cov * stretch * stretch[:, None]
    return Fit(
        estimate=ByName(likelihood.named(x)),
        se=by_name(likelihood.names, np.sqrt(free_cov.diagonal()) * stretch),
        cov=read_only(cov),
        loglik=height,
        n=n or likelihood.n,
        notes=notes_on(likelihood, scale, summit, x, cov),
        _intervals=Intervals(likelihood, scale, summit, curve),
    )


def _maximise(
    likelihood: Likelihood, scale: Scale, start: Array
) -> tuple[Summit, Curve | None]:
    typical = abs(start) + (start == 0)
    if len(start) == 1 and likelihood.begin(start):
        z = scale.free(start)
        surface = surface_of(likelihood, scale, z, typical)
        if curve := draw_curve(surface, float(z[0]), (likelihood.n or 1) > 250):
            for edge, height in curve.edges:
                likelihood.anchor(scale.natural(edge), height)
            return Summit.plain(surface, curve.peak), curve
    elsewhere = partial(_other_starts, scale, start)
    surface, z = try_out(likelihood, scale, start, typical, elsewhere)
    return find_summit(surface, scale, z), None


def _on_logs_if_better(
    likelihood: Likelihood, scale: Scale, summit: Summit
) -> tuple[Scale, Summit]:
    """A multiplier far from its start, as in a * exp(r * year), needs a log scale."""
    x, surface = scale.natural(summit.peak.z), summit.surface
    far = abs(np.log10(abs(x) / surface.typical)) > 2
    extreme = far & (x != 0) & ~scale.bounded & (summit.limit == 0)
    while extreme.any():
        low = np.where(extreme & (x > 0), 0, scale.low)
        high = np.where(extreme & (x < 0), 0, scale.high)
        logged = Scale(list(zip(low, high, strict=True)))
        z = logged.free(logged.inside(x))
        ground = surface_of(likelihood, logged, z, surface.typical)
        again = find_summit(ground, logged, z)
        if not (again.is_smooth and again.peak.height > summit.peak.height - 1e-5):
            break
        # A log scale would cut short the interval of a parameter that could be 0.
        chosen = np.flatnonzero(extreme).tolist()
        unsafe = [i for i in chosen if _could_vanish(again, i, np.sign(x[i]))]
        if not unsafe:
            return logged, again
        extreme[unsafe] = False
    return scale, summit


def _could_vanish(summit: Summit, i: int, sign: float) -> bool:
    peak = summit.peak
    error = float(peak.errors[i])
    spring = Spring(
        coordinate(i), peak.z[i] - sign * (5 + 4 * error), min(error, 1) / 10
    )
    return drag(summit.surface, spring, peak.z[None]).height > peak.height - 4


def _evaluate(likelihood: Likelihood, n: int | None) -> Fit:
    """With every parameter fixed, there is nothing to search."""
    nothing = np.empty(0)
    if not likelihood.begin(nothing):
        raise likelihood.nothing_possible(nothing[None])
    estimate, cov = ByName(likelihood.named(nothing)), read_only(np.empty((0, 0)))
    height = likelihood.single(nothing)
    return Fit(estimate, ByName(), cov, height, n or likelihood.n, (), None)
