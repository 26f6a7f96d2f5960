"""However the function is written, it means what it gives one point at a time."""

import math

import numpy as np
import pandas as pd
import pytest
from oracle import crossings
from pytest import approx
from scipy import stats

import likelier as lk

PRIORS = {"a": stats.norm(0, 3), "b": stats.norm(0, 3)}


def assigned(a, b, x):
    mean = np.zeros(len(x))
    for i in range(len(x)):
        mean[i] = np.max(a + b * x[i])
    return mean


def in_place(a, b, x):
    a += 1
    return a + b * x


MEANS = {
    "plain": lambda a, b, x: a + b * x,
    "if": lambda a, b, x: a + b * x if b > -50 else x,
    "math.log": lambda a, b, x: a + math.log(2 + math.tanh(b / 9)) * 20 * x,
    "sum": lambda a, b, x: sum(a + 0 * x) / len(x) + b * x,
    "max": lambda a, b, x: max(a, -50) + b * x,
    "inner mean": lambda a, b, x: (a + b * x).mean() + b * x,
    "cumsum": lambda a, b, x: a + np.cumsum(b + 0 * x, axis=0) / len(x),
    "reversed": lambda a, b, x: (a + b * x)[::-1],
    "assignment": assigned,
    "in place": in_place,
    "matrix": lambda a, b, x: np.column_stack([x**0, x]) @ np.array([a, b]),
    "pandas": lambda a, b, x: a + b * pd.Series(x),
    "any": lambda a, b, x: x * np.nan if np.any(b > 12) else a + b * x,
    "any, silent": lambda a, b, x: a + b * x + 50 * np.any(np.abs(b) > 6),
    "np.max": lambda a, b, x: (a + b * x) / np.maximum(1, np.max(np.abs(a)) / 6),
}


def both_ways(mean, n):
    x = np.linspace(-1, 1, n)
    y = np.random.default_rng(n).normal(1 + x, 0.5)

    def loglik(a, b):
        return -2 * (y - mean(a, b, x)) ** 2

    def one_at_a_time(a, b):
        if np.ndim(a) or np.ndim(b):
            raise TypeError("scalars only")
        return loglik(a, b)

    return loglik, one_at_a_time


@pytest.mark.parametrize("way", MEANS)
@pytest.mark.parametrize("n", [3, 5, 7, 8, 9, 64])
def test_mle(way, n):
    fit, exact = (lk.mle(f, {"a": 0, "b": 0}) for f in both_ways(MEANS[way], n))
    assert (fit.loglik, fit.n) == approx((exact.loglik, n), abs=1e-6)
    assert dict(fit.se) == approx(dict(exact.se), rel=1e-3)
    assert fit.interval("b") == approx(exact.interval("b"), abs=1e-3 * exact.se["b"])


@pytest.mark.parametrize(
    "way",
    [
        way if "any" in way else pytest.param(way, marks=pytest.mark.slow)
        for way in MEANS
    ],
)
def test_grid_and_mcmc(way):
    loglik, one_at_a_time = both_ways(MEANS[way], 32)
    exact = lk.grid(one_at_a_time, PRIORS)
    gridded, sampled = lk.grid(loglik, PRIORS), lk.mcmc(loglik, PRIORS, rng=1)
    assert gridded.log_evidence == approx(exact.log_evidence, abs=0.002)
    assert sampled.log_evidence == approx(exact.log_evidence, abs=0.05)
    for name, mean in exact.mean.items():
        assert gridded.mean[name] == approx(mean, abs=0.002 * exact.sd[name])
        assert sampled.mean[name] == approx(mean, abs=4 * sampled.mcse[name])


@pytest.mark.parametrize("way", MEANS)
@pytest.mark.parametrize("n", [5, 65, 66])
def test_mle_of_one_parameter(way, n):
    loglik, one_at_a_time = both_ways(MEANS[way], n)
    fit, exact = (
        lk.mle(lambda b, f=f: f(1 + b / 9, b), {"b": 0})
        for f in (loglik, one_at_a_time)
    )
    assert (fit.loglik, fit.n) == approx((exact.loglik, n), abs=1e-6)
    assert fit.interval("b") == approx(exact.interval("b"), abs=1e-4 * exact.se["b"])


def test_a_guard_that_acts_on_one_side_of_a_single_parameter():
    def loglik(a):
        return stats.poisson.logpmf([8, 12], a) - (7.5 - a) ** 3 * np.all(a < 7.5)

    fit = lk.mle(loglik, {"a": 8}, bounds={"a": (0, None)})
    assert fit.interval("a") == approx(crossings(loglik, 5, 10, 20), abs=1e-4)


@pytest.mark.parametrize("in_place", [False, True])
def test_a_loop_that_lists_its_terms(in_place):
    y, calls = np.random.default_rng(0).normal(np.arange(1, 13), 0.5), []

    def loglik(a, b):
        calls.append(None)
        mean, means = a + 0 * b, []
        for _ in y:
            if in_place:
                mean += b  # with columns, this would alter the earlier means too
            else:
                mean = mean + b
            means.append(mean)
        return [-2 * (each - mean) ** 2 for each, mean in zip(y, means, strict=True)]

    posterior = lk.grid(loglik, PRIORS)
    X = np.column_stack([np.ones(12), np.arange(1, 13)])
    exact = np.linalg.solve(4 * X.T @ X + np.eye(2) / 9, 4 * X.T @ y)
    assert [posterior.mean[name] for name in "ab"] == approx(exact, abs=1e-4)
    assert in_place or len(calls) < 1000
