"""Maximum likelihood: from the reader's arguments to a fit, or a refusal."""

from collections.abc import Mapping
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from likelier.curve import draw_curve
from likelier.dragging import response
from likelier.errors import (
    Array,
    InferenceError,
    check_count,
    check_mapping,
    check_number,
    described,
    listed,
)
from likelier.fit import Fit
from likelier.functions import Function
from likelier.intervals import Intervals
from likelier.likelihood import Likelihood
from likelier.lookout import scattered
from likelier.opening import surface_of, try_out
from likelier.results import ByName, by_name, read_only
from likelier.scales import Scale
from likelier.search import Summit, find_summit, second_peak, settle
from likelier.surface import Surface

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
    for name, value in fixed.items():
        check_number(f"The fixed value of {name!r}", value)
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
    limits = {
        name: _range(name, ranges.get(name), value, name in fixed)
        for name, value in values.items()
    }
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


def _fit(likelihood: Likelihood, scale: Scale, x: Array, n: int | None) -> Fit:
    names = likelihood.names
    if not names:
        if not likelihood.begin(x):
            raise likelihood.nothing_possible(x[None])
        estimate, nothing = ByName(likelihood.named(x)), read_only(np.zeros((0, 0)))
        height = likelihood.single(x)
        return Fit(estimate, ByName(), nothing, height, n or likelihood.n, (), None)

    typical, curve = abs(x) + (x == 0), None
    if len(names) == 1 and likelihood.begin(x):
        surface = surface_of(likelihood, scale, x, typical)
        curve = draw_curve(surface, float(scale.free(x)[0]))
    if curve:
        likelihood.anchor(scale.natural(curve.shoulder[0]), curve.shoulder[1])
        summit = settle(surface, curve.peak)
    else:
        elsewhere = partial(_other_starts, scale, x)
        surface, start = try_out(likelihood, scale, x, typical, elsewhere)
        surface = surface.sized_at(start)
        summit = find_summit(surface, scale, start)
    peak, x = summit.peak, scale.natural(summit.peak.z)
    likelihood.confirm(x, peak.height)
    if not summit.usable:
        raise _refusal(likelihood, summit, x)

    at_limit = summit.limit != 0
    x = np.where(at_limit, np.where(summit.limit < 0, scale.low, scale.high), x)
    height = peak.height
    if at_limit.any() and np.isfinite(x).all():
        on_bound = likelihood.single(x)
        height = on_bound if abs(on_bound - height) < 1e-4 else height
    stretch = np.where(at_limit, np.nan, np.exp(scale.log_stretch(peak.z)))
    cov = _covariance(surface, summit) * stretch * stretch[:, None]
    return Fit(
        estimate=ByName(likelihood.named(x)),
        se=by_name(names, np.sqrt(cov.diagonal())),
        cov=read_only(cov),
        loglik=height,
        n=n or likelihood.n,
        notes=_notes(likelihood, scale, surface, summit, x, cov),
        _intervals=Intervals(likelihood, scale, surface, summit, curve),
    )


def _covariance(surface: Surface, summit: Summit) -> Array:
    """On the free scale; NaN if the top is not round."""
    peak, k = summit.peak, len(summit.limit)
    if peak.curved:
        return peak.axes @ peak.axes.T
    cov = np.zeros((k, k))
    for i in np.flatnonzero(summit.limit == 0):
        cov[i] = response(surface, peak, itemgetter((..., i)))[:k]
        if np.isnan(cov[i, i]):
            return cov * np.nan
    return (cov + cov.T) / 2


def _refusal(likelihood: Likelihood, summit: Summit, x: Array) -> InferenceError:
    peak = summit.peak
    names, where = np.array(likelihood.names), described(likelihood.named(x))
    if summit.idle.any():
        return InferenceError(
            f"The data say nothing about {listed(names[summit.idle].tolist())}: near "
            f"{where}, changing it does not change the likelihood. Check that loglik "
            "uses it and that some observations bear on it. If so, the model has "
            "more parts than the data need, or the start is too far off."
            + " A total of exactly 0 may be pandas skipping NaN: return the terms."
            * (peak.height == 0)
        )
    if summit.ridge.any():
        tangled = listed(names[summit.ridge].tolist())
        return InferenceError(
            f"There is no single best value for {tangled}: the likelihood is level "
            f"along a ridge through {where}. Either the data can determine only a "
            "combination of these parameters, such as their product, or they run "
            "off to infinity together, as under separation, when a predictor "
            "splits the outcomes perfectly. Fix one, simplify the model, or use "
            "priors."
        )
    if peak.kind == "unfinished" and peak.height < 0:
        return InferenceError(
            f"The search was still creeping uphill at {where} when it reached its "
            "limit. Start nearer the answer, or write the model with parameters "
            "that depend less on one another."
        )
    return InferenceError(
        f"The likelihood has no maximum: it is still rising at {where}. Is the sign "
        "right? loglik must return the log-likelihood, not its negative. If it is, "
        "look for a standard deviation that can shrink to 0 because the model fits "
        "some observations exactly, or try a start nearer the answer."
    )


def _notes(
    likelihood: Likelihood,
    scale: Scale,
    surface: Surface,
    summit: Summit,
    x: Array,
    cov: Array,
) -> tuple[str, ...]:
    notes = []
    for name, value, limit in zip(likelihood.names, x, summit.limit, strict=True):
        if limit and np.isfinite(value):
            notes.append(
                f"{name} is on its {'lower' if limit < 0 else 'upper'} bound, "
                f"{value:g}, so it has no standard error. Use its profile interval."
            )
        elif limit:
            notes.append(
                f"{name} has no finite estimate: the likelihood levels off as it "
                f"goes to {value:g}. Use its profile interval."
            )
    if not summit.peak.curved and np.isnan(cov).all():
        notes.append(
            "The maximum is at a corner, on a flat top or on the edge of what is "
            "possible, so there are no standard errors. Use profile intervals."
        )
    if rival := second_peak(surface, summit):
        notes.append(
            "There is another peak nearly as high, at "
            f"{described(likelihood.named(scale.natural(rival.z)))}. Profile "
            "intervals cover both; standard errors describe only the highest."
        )
    return tuple(notes)
