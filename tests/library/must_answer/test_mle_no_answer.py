"""Likelihoods with no single maximum are refused, with the cause."""

import math

import numpy as np
import pytest
from examples import (
    BATS,
    POSITIVE,
    fit_normal,
    poisson,
    refusal,
    right_or_refused,
    slow,
    within,
)
from further_models import cormack_jolly_seber
from pytest import approx
from scipy import stats

import likelier as lk


def test_a_whole_number_parameter_is_refused():
    with pytest.raises(lk.InferenceError, match="whole number"):
        lk.mle(lambda N: stats.hypergeom.logpmf(5, N, 30, 25), {"N": 100})


def one_visit(psi, p):
    return stats.binom.logpmf([12], 40, psi * p)


PROPORTIONS = {"psi": (0, 1), "p": (0, 1)}


@pytest.mark.parametrize("start", [(0.5, 0.5), (0.9, 0.2), (0.6, 0.5)])
def test_a_product_cannot_be_taken_apart(start):
    with refusal(r"\bpsi\b", r"\bp\b"):
        lk.mle(one_visit, {"psi": start[0], "p": start[1]}, bounds=PROPORTIONS)


def test_fixing_one_factor_identifies_the_other():
    fit = lk.mle(one_visit, {"psi": 0.9}, bounds=PROPORTIONS, fixed={"p": 0.6})
    assert fit.estimate["psi"] == approx(0.5, abs=1e-5)


def test_a_second_visit_identifies_both():
    def loglik(psi, p):
        seen = np.repeat([0, 1, 2], [22, 12, 6])
        return np.log(psi * stats.binom.pmf(seen, 2, p) + (1 - psi) * (seen == 0))

    fit = lk.mle(loglik, {"psi": 0.8, "p": 0.3}, bounds=PROPORTIONS)
    assert dict(fit.estimate) == approx({"psi": 0.6, "p": 0.5}, abs=5e-4)


def test_a_sum_cannot_be_taken_apart():
    with refusal("first", "second"):
        lk.mle(
            lambda first, second: stats.norm.logpdf(BATS, first + 3 * second),
            {"first": 0, "second": 0},
        )


def test_a_parameter_that_is_never_used():
    with refusal("unused"):
        lk.mle(lambda rate, unused: poisson(BATS)(rate), {"rate": 8, "unused": 1})


def test_identical_values_have_no_maximum():
    with refusal("sigma"):
        fit_normal([4.2, 4.2, 4.2])


def test_nearly_identical_values_have_one():
    values = [4.2, 4.2, 4.2001]
    fit = fit_normal(values)
    assert fit.estimate["sigma"] == approx(np.std(values), rel=0.002)
    assert fit.se["mu"] == approx(np.std(values) / math.sqrt(3), rel=0.005)


@pytest.mark.parametrize("bounds", [None, {"rate": POSITIVE}])
@pytest.mark.parametrize("gather", [np.asarray, np.sum], ids=["terms", "total"])
def test_a_negative_log_likelihood_by_mistake(bounds, gather):
    with refusal(r"\bsign\b"):
        lk.mle(lambda rate: -gather(poisson(BATS)(rate)), {"rate": 8}, bounds=bounds)


def test_a_positive_log_likelihood_is_legal():
    values = [0.0101, 0.0099, 0.0103, 0.0098]
    exact = stats.norm.logpdf(values, np.mean(values), np.std(values)).sum()
    assert exact > 0
    assert fit_normal(values).loglik == approx(exact, abs=1e-5)


def test_the_dippers_last_survival_and_detection_are_refused_promptly():
    start = {"phi": [0.5] * 6, "p": [0.5] * 6}
    with refusal(r"phi\[5\]", r"\bp\[5\]") as caught:
        lk.mle(
            within(10_000, cormack_jolly_seber),
            start,
            bounds=dict.fromkeys(start, (0, 1)),
        )
    assert "'phi[4]'" not in str(caught.value)


@pytest.mark.parametrize("seed", [0, *slow(1, 2, 3)])
@pytest.mark.parametrize("family", ["normal", "poisson"])
def test_an_intercept_beside_a_column_for_every_level(family, seed):
    rng, level = np.random.default_rng(seed), np.arange(30) % 3
    y = rng.poisson(np.array([3, 8, 20])[level])

    def loglik(a, b, sigma):
        if family == "normal":
            return stats.norm.logpdf(y, a + b[level], sigma)
        return stats.poisson.logpmf(y, np.exp(a + b[level]))

    start, bounds = {"a": 0, "b": np.zeros(3), "sigma": 1}, {"sigma": POSITIVE}
    unused = {"sigma": 1} if family == "poisson" else {}
    with refusal("'a'", r"'b\[0\]'", r"'b\[2\]'", "ridge"):
        lk.mle(loglik, start, bounds=bounds, fixed=unused)
    legal = lk.mle(loglik, start, bounds=bounds, fixed=unused | {"b[0]": 0})
    link = np.log if family == "poisson" else float
    assert legal.estimate["a"] == approx(link(y[::3].mean()), abs=0.005 * legal.se["a"])


@pytest.mark.parametrize("seed", [26, 32, 35])
def test_a_knee_that_starts_beyond_the_data_is_no_regular_peak(seed):
    x = np.arange(10, 40, 2)
    y = np.random.default_rng(seed).poisson(np.exp(2.3 + 0.1 * np.maximum(x - 28, 0)))

    def loglik(a, b, knee):
        mean = a + b * np.maximum(x - knee, 0)
        return y * mean - np.exp(mean)

    with right_or_refused("ridge"):
        fit = lk.mle(loglik, {"a": 0, "b": 0, "knee": -5})
        assert fit.loglik >= loglik(2.3, 0.1, 28).sum()
