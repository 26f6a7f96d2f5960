"""Bad data, shapes, names and exceptions, which every verb must treat alike."""

import math
import traceback

import numpy as np
import pandas as pd
import pytest
from examples import (
    BAT_PRIOR,
    BATS,
    POSITIVE,
    both_bayesian_verbs,
    every_verb,
    fit_rate,
    normal,
    poisson,
    refusal,
)
from pytest import approx
from scipy import stats

import likelier as lk


@every_verb
@pytest.mark.parametrize("bad", [math.nan, -999, 9.5])
def test_an_impossible_observation_is_named_by_its_index(estimate, bad):
    counts = BATS * 4
    counts[13] = bad
    with refusal(r"\b13\b"):
        estimate(poisson(counts))


@every_verb
def test_whole_counts_stored_as_floats_are_legal(estimate):
    assert estimate(poisson([8.0, 9.0, 19.0, 0.0])) == approx(9, abs=0.4)


@every_verb
def test_no_observations(estimate):
    with refusal():
        estimate(poisson([]))


@every_verb
def test_one_observation_is_legal(estimate):
    assert estimate(poisson([10])) == approx(10, abs=0.2)


def series_terms(counts):
    counts = pd.Series(counts, index=range(100, 100 + len(counts)))
    return lambda rate: counts * np.log(rate) - rate


@every_verb
@pytest.mark.parametrize("counts", [[8, 9, math.nan, 10], [math.nan] * 4])
def test_nan_in_a_series_is_never_skipped(estimate, counts):
    with refusal():
        estimate(series_terms(counts))


def test_a_complete_series_is_legal():
    fit = fit_rate(series_terms(BATS))
    assert (fit.estimate["rate"], fit.n) == (approx(9, abs=1e-4), 5)


def linear_trend(counts):
    def loglik(a, b):
        return stats.poisson.logpmf(counts, a + b * np.arange(6))

    return lk.mle(loglik, {"a": 1, "b": 0})


def test_nan_away_from_the_start_means_impossible():
    fit = linear_trend([3, 2, 0, 1, 0, 0])
    assert dict(fit.estimate) == approx({"a": 2, "b": -0.4}, abs=1e-4)
    assert fit.loglik == approx(-5.68860, abs=1e-5)
    assert math.isnan(fit.se["a"]) and math.isnan(fit.se["b"])
    assert fit.notes


def test_a_peak_short_of_the_impossible_region_has_standard_errors():
    counts = np.array([6, 5, 4, 3, 2, 1])
    design = np.vander(np.arange(6), 2, increasing=True)
    cov = np.linalg.inv(design.T / counts @ design)
    fit = linear_trend(counts)
    assert dict(fit.estimate) == approx({"a": 6, "b": -1}, abs=1e-3)
    assert [fit.se["a"], fit.se["b"]] == approx(np.diag(cov) ** 0.5, rel=0.005)


def broadcast_by_mistake(rate):
    return stats.poisson.logpmf(np.array(BATS)[:, None], rate * np.ones(5))


@every_verb
def test_a_column_against_a_row_is_refused_with_its_shape(estimate):
    with refusal(r"\(5, 5\)|5 ?(×|x|by) ?5", "sum|ravel"):
        estimate(broadcast_by_mistake)


@every_verb
@pytest.mark.parametrize("shape", [(6, 1), (1, 6), (2, 3)])
def test_any_table_of_terms_is_refused(estimate, shape):
    with refusal(r"{}\D+{}".format(*shape), "sum|ravel"):
        estimate(poisson(np.reshape([*BATS, 9], shape)))


@pytest.mark.parametrize(
    ("flatten", "n"), [(np.ravel, 6), (lambda t: t.sum(axis=1), 2), (np.sum, None)]
)
def test_a_table_summed_or_ravelled_is_legal(flatten, n):
    table = poisson(np.reshape([*BATS, 9], (2, 3)))
    fit = fit_rate(lambda rate: flatten(table(rate)))
    assert (fit.estimate["rate"], fit.n) == (approx(9, abs=1e-4), n)


@pytest.mark.parametrize(
    "arguments",
    [
        {"start": {"rate": 8, "lam": 8}},
        {"start": {"lam": 8}},
        {"start": {"rate": 8}, "bounds": {"lam": POSITIVE}},
        {"start": {"rate": 8}, "fixed": {"lam": 6}},
    ],
)
def test_mle_quotes_a_name_that_the_function_lacks(arguments):
    with refusal(r"\blam\b"):
        lk.mle(poisson(BATS), **arguments)


@pytest.mark.parametrize("arguments", [{"start": {"mu": 9}}, {"fixed": {"mu": 9}}, {}])
def test_mle_quotes_a_parameter_that_was_given_no_value(arguments):
    with refusal("sigma" if arguments else r"\bmu\b|sigma"):
        lk.mle(normal(BATS), **arguments)


@both_bayesian_verbs
def test_priors_and_parameters_must_match(verb):
    with refusal(r"\blam\b"):
        verb(poisson(BATS), {"rate": BAT_PRIOR, "lam": BAT_PRIOR})
    with refusal("sigma"):
        verb(normal(BATS), {"mu": BAT_PRIOR})


def test_a_start_outside_its_bounds_is_quoted():
    with refusal("rate", "-3"):
        lk.mle(poisson(BATS), {"rate": -3}, bounds={"rate": POSITIVE})
    with refusal("rate", "-3"):
        lk.mcmc(poisson(BATS), {"rate": BAT_PRIOR}, start={"rate": -3}, rng=1)


@pytest.mark.parametrize("start", [1e-6, 2, 20])
def test_a_start_near_or_on_a_bound_is_legal(start):
    fit = lk.mle(poisson(BATS), {"rate": start}, bounds={"rate": (0, 20)})
    assert fit.estimate["rate"] == approx(9, abs=1e-4)


@pytest.mark.parametrize("start", [math.nan, math.inf])
def test_a_start_that_is_not_finite(start):
    with refusal("rate"):
        lk.mle(poisson(BATS), {"rate": start})


def test_bounds_the_wrong_way_round():
    with refusal("rate"):
        lk.mle(poisson(BATS), {"rate": 8}, bounds={"rate": (20, 0)})


@pytest.fixture(scope="module", params=["mle", "grid", "mcmc"])
def result(request):
    if request.param == "mle":
        return fit_rate(poisson(BATS))
    options = {"rng": 1} if request.param == "mcmc" else {}
    return getattr(lk, request.param)(poisson(BATS), {"rate": BAT_PRIOR}, **options)


@pytest.mark.parametrize("level", [95, 0, 1, -0.5, math.nan])
def test_a_level_that_is_no_proportion_is_quoted(result, level):
    with refusal(str(level)):
        result.interval("rate", level=level)


def test_levels_near_0_and_1_are_legal(result):
    narrow, wide = (result.interval("rate", level=level) for level in (0.01, 0.99))
    assert wide[0] < narrow[0] < narrow[1] < wide[1]


def test_an_unknown_name_or_method_of_interval_is_quoted(result):
    with refusal(r"\blam\b"):
        result.interval("lam")
    with refusal("bootstrap"):
        result.interval("rate", method="bootstrap")


@every_verb
@pytest.mark.parametrize(
    "error", [KeyError, ValueError, ZeroDivisionError, np.linalg.LinAlgError]
)
def test_an_exception_at_the_start_shows_the_readers_line(estimate, error):
    def loglik(rate):
        raise error("the reader's own")

    with pytest.raises(error, match="the reader's own") as caught:
        estimate(loglik)
    assert type(caught.value) is error
    assert "loglik" in [frame.name for frame in traceback.extract_tb(caught.tb)]


def raising_above(limit, fail):
    def loglik(rate):
        if np.any(rate > limit):
            fail()
        return stats.poisson.logpmf([14, 15, 16], rate)

    return loglik


def throw(error):
    def fail():
        raise error("the reader's own")

    return fail


@every_verb
@pytest.mark.parametrize("error", [KeyError, TypeError, ValueError, KeyboardInterrupt])
def test_other_exceptions_reach_the_reader_from_any_point(estimate, error):
    with pytest.raises(error, match="the reader's own"):
        estimate(raising_above(12, throw(error)))


@every_verb
def test_one_ctrl_c_during_a_batch_is_not_swallowed(estimate):
    calls = 0

    def loglik(rate):
        nonlocal calls
        calls += 1
        if np.ndim(rate) or calls == 20:
            raise KeyboardInterrupt
        return stats.poisson.logpmf(BATS, rate)

    with pytest.raises(KeyboardInterrupt):
        estimate(loglik)


@pytest.mark.parametrize(
    "fail",
    [
        lambda: 1 / 0,
        lambda: math.exp(1000),
        lambda: math.log(-1),
        lambda: math.sqrt(-1),
        lambda: np.linalg.cholesky([[-1.0]]),
    ],
    ids=["division", "overflow", "log", "sqrt", "cholesky"],
)
def test_a_numerical_error_away_from_the_start_marks_the_point_impossible(fail):
    fit = fit_rate(raising_above(16, fail))
    assert fit.estimate["rate"] == approx(15, abs=1e-3)
    assert fit.interval("rate")[1] == approx(16, abs=1e-3)
