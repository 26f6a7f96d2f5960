"""Inputs on which the usual optimisers go wrong in silence."""

import math

import numpy as np
import pytest
from examples import (
    BATS,
    POSITIVE,
    binomial,
    fit_negative_binomial,
    fit_normal,
    fit_proportion,
    fit_rate,
    poisson,
    refusal,
)
from oracle import Oracle
from pytest import approx
from scipy import special, stats

import likelier as lk


@pytest.mark.parametrize("bounds", [None, {"rate": POSITIVE}, {"rate": (0, math.inf)}])
def test_bats(bounds):
    fit = lk.mle(poisson(BATS), {"rate": 8}, bounds=bounds)
    tolerance = 1e-4 * 1.341641
    assert fit.estimate["rate"] == approx(9, abs=tolerance)
    assert fit.se["rate"] == approx(1.341641, abs=tolerance)
    assert fit.interval("rate") == approx((6.620047, 11.891662), abs=tolerance)
    assert not fit.notes


def test_one_of_twenty():
    fit = fit_proportion(1, 20)
    assert fit.interval("p") == approx((0.00292216, 0.2022258), abs=1e-4 * 0.0487)
    assert not fit.notes


@pytest.mark.parametrize(
    ("successes", "interval"), [(0, (0, 0.0915691)), (20, (0.9084309, 1))]
)
def test_none_or_all_of_twenty(successes, interval):
    fit = fit_proportion(successes, 20)
    assert fit.estimate["p"] == successes / 20
    assert math.isnan(fit.se["p"])
    assert fit.notes
    assert fit.interval("p") == approx(interval, abs=1e-6)
    test = lk.lrt(lk.mle(binomial(successes, 20), fixed={"p": 0.5}), fit)
    assert test.statistic == approx(27.725887, abs=1e-5)
    assert test.pvalue == approx(1.39780e-7, rel=1e-4)


def fit_large_counts(limit):
    loglik = poisson([61, 74, 58, 80, 67])
    return lk.mle(loglik, {"rate": 10}, bounds={"rate": (0, limit)})


def test_a_bound_short_of_the_peak():
    fit = fit_large_counts(50)
    assert fit.estimate["rate"] == 50
    assert math.isnan(fit.se["rate"])
    assert any("rate" in note and "bound" in note for note in fit.notes)


def test_a_bound_just_past_the_peak():
    fit = fit_large_counts(68.5)
    assert fit.estimate["rate"] == approx(68, abs=4e-4)
    assert fit.se["rate"] == approx(math.sqrt(68 / 5), rel=1e-4)
    assert fit.interval("rate")[1] == 68.5


def trend(a, b):
    counts = [12, 15, 11, 18, 21, 19, 26, 24, 31, 35]
    return stats.poisson.logpmf(counts, np.exp(a + b * np.arange(2015, 2025)))


def assert_is_the_trend(fit):
    se = 0.02476126
    assert fit.loglik == approx(-25.4132346, abs=1e-5)
    assert fit.estimate["b"] == approx(0.1187969, abs=0.005 * se)
    assert fit.se["b"] == approx(se, rel=0.005)
    assert fit.interval("b") == approx((0.0706715, 0.1678274), abs=0.01 * se)


def test_calendar_years_as_the_predictor():
    assert_is_the_trend(lk.mle(trend, {"a": 0, "b": 0}))


def test_a_start_where_nothing_is_finite():
    try:
        fit = lk.mle(trend, {"a": 1, "b": 1})
    except lk.InferenceError as error:
        with refusal(r"\ba\W+1", r"\bb\W+1"):
            raise error
    else:
        assert_is_the_trend(fit)


@pytest.mark.parametrize("bounds", [None, {"mean": POSITIVE}])
def test_a_parameter_in_the_millions(bounds):
    def loglik(mean):
        return stats.expon.logpdf([1.2e6, 3.4e6, 0.7e6, 5.1e6, 2.6e6], scale=mean)

    fit = lk.mle(loglik, {"mean": 1e6}, bounds=bounds)
    assert fit.estimate["mean"] == approx(2.6e6, abs=116)
    assert fit.se["mean"] == approx(1_162_755, abs=116)


@pytest.mark.parametrize("bounds", [None, {"rate": POSITIVE}, {"rate": (0, 1)}])
def test_a_parameter_in_the_billionths(bounds):
    def loglik(rate):
        return stats.poisson.logpmf([7], 2e9 * rate)

    fit = lk.mle(loglik, {"rate": 1e-8}, bounds=bounds)
    tolerance = 1e-4 * 1.322876e-9
    assert fit.estimate["rate"] == approx(3.5e-9, abs=tolerance)
    assert fit.se["rate"] == approx(1.322876e-9, abs=tolerance)
    assert fit.interval("rate") == approx((1.503892e-9, 6.768857e-9), abs=tolerance)


def test_a_binomial_of_two_billion_trials():
    # SciPy's log-probability here carries rounding noise of about 1e-5.
    fit = lk.mle(binomial(7, 2 * 10**9), {"p": 1e-8}, bounds={"p": (0, 1)})
    tolerance = 0.005 * 1.322876e-9
    assert fit.estimate["p"] == approx(3.5e-9, abs=tolerance)
    assert fit.se["p"] == approx(1.322876e-9, abs=tolerance)
    assert fit.interval("p") == approx((1.503892e-9, 6.768857e-9), abs=tolerance)


def test_underdispersed_counts_give_an_infinite_size():
    fit = fit_negative_binomial([4, 5, 5, 6, 5, 4, 6, 5])
    assert fit.estimate["size"] == math.inf
    assert fit.estimate["mu"] == approx(5, abs=0.004)
    assert any("size" in note for note in fit.notes)
    assert fit.loglik == approx(-14.28706, abs=1e-5)
    assert fit.interval("size") == approx((7.458279, math.inf), rel=1e-3)


def test_barely_overdispersed_counts_give_a_finite_size():
    counts = [1, 3, 4, 5, 5, 6, 7, 9]  # mean 5, variance 5.25

    def score(size):
        gain = special.digamma(np.add(counts, size)) - special.digamma(size)
        return gain.mean() - np.log1p(5 / size)

    size = fit_negative_binomial(counts).estimate["size"]
    assert score(0.9 * size) > 0 > score(1.1 * size)


def logistic(y):
    def loglik(b0, b1):
        return stats.bernoulli.logpmf(y, special.expit(b0 + b1 * np.arange(1, 7)))

    return loglik


def test_separation():
    try:
        fit = lk.mle(logistic([0, 0, 0, 1, 1, 1]), {"b0": 0, "b1": 0})
    except lk.InferenceError as error:
        assert "separat" in str(error).lower()
    else:
        assert fit.estimate["b1"] == math.inf
        assert fit.notes
        assert fit.interval("b1") == approx((0.735298, math.inf), abs=1e-3)


def test_one_overlap_is_not_separation():
    loglik = logistic([0, 0, 1, 0, 1, 1])
    fit, oracle = (
        lk.mle(loglik, {"b0": 0, "b1": 0}),
        Oracle(loglik, {"b0": -4, "b1": 1}),
    )
    se = oracle.se["b1"]
    assert fit.estimate["b1"] == approx(oracle.estimate["b1"], abs=0.005 * se)
    assert fit.interval("b1") == approx(oracle.interval("b1"), abs=0.01 * se)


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


@pytest.mark.parametrize("start", [-5, -5.64, 0, 5, 100])
def test_the_higher_of_two_peaks(start):
    def loglik(centre):
        return stats.cauchy.logpdf([-6, -5.6, 4.7, 5, 5.4], centre)

    fit = lk.mle(loglik, {"centre": start})
    assert fit.estimate["centre"] == approx(4.951819, abs=1e-4)
    assert fit.loglik == approx(-15.4873464, abs=1e-6)


_rng = np.random.default_rng(3)
LENGTHS = np.concatenate([_rng.normal(10, 1, 40), _rng.normal(15, 1.5, 60)])


def mixture(share, mu1, sd1, mu2, sd2):
    first, second = stats.norm.pdf(LENGTHS, mu1, sd1), stats.norm.pdf(LENGTHS, mu2, sd2)
    return np.log(share * first + (1 - share) * second)


@pytest.mark.parametrize(
    ("means", "truth"),
    [((9, 17), (0.4, 10, 1, 15, 1.5)), ((17, 9), (0.6, 15, 1.5, 10, 1))],
    ids=["small first", "large first"],
)
def test_a_mixture_keeps_its_labels_and_avoids_spikes(means, truth):
    start = {"share": 0.5, "mu1": means[0], "sd1": 2, "mu2": means[1], "sd2": 2}
    bounds = {"share": (0, 1), "sd1": POSITIVE, "sd2": POSITIVE}
    fit = lk.mle(mixture, start, bounds=bounds)
    oracle = Oracle(mixture, dict(zip(start, truth, strict=True)))
    assert fit.loglik == approx(oracle.loglik, abs=1e-5)
    for name, se in oracle.se.items():
        assert fit.estimate[name] == approx(oracle.estimate[name], abs=0.005 * se)
    se = oracle.se["mu1"]
    assert fit.interval("mu1") == approx(oracle.interval("mu1"), abs=0.01 * se)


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


def test_a_start_on_the_peak_is_legal():
    fit = fit_rate(poisson([7, 9]))
    assert (fit.estimate["rate"], fit.se["rate"]) == approx((8, 2), abs=2e-4)
