"""An exception inside `loglik` reaches the reader, or marks a point impossible."""

import math
import traceback

import numpy as np
import pytest
from examples import (
    BATS,
    every_verb,
    fit_rate,
)
from pytest import approx
from scipy import stats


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
        lambda: math.log1p(-2),
        lambda: math.sqrt(-1),
        lambda: np.linalg.cholesky([[-1.0]]),
    ],
    ids=["division", "overflow", "log", "log1p", "sqrt", "cholesky"],
)
def test_a_numerical_error_away_from_the_start_marks_the_point_impossible(fail):
    fit = fit_rate(raising_above(16, fail))
    assert fit.estimate["rate"] == approx(15, abs=1e-3)
    assert fit.interval("rate")[1] == approx(16, abs=1e-3)
