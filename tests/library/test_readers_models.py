"""Slips and awkward models that readers bring. Expected values are closed forms."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from examples import POSITIVE
from oracle import DROP
from pytest import approx
from scipy import optimize, special, stats

import likelier as lk

BATS = np.array([8, 9, 11, 7, 10])


def bat_loglik(rate):
    return stats.poisson.logpmf(BATS, rate)


def normal_interval(y):
    reach = y.std() * math.sqrt(math.expm1(2 * DROP / len(y)))
    return y.mean() - reach, y.mean() + reach


def test_a_whole_number_parameter_is_refused():
    with pytest.raises(lk.InferenceError, match="whole number"):
        lk.mle(lambda N: stats.hypergeom.logpmf(5, N, 30, 25), {"N": 100})


def test_a_zero_in_gamma_data_is_named_even_where_it_is_possible():
    with pytest.raises(lk.InferenceError, match="index 0"):
        lk.mle(
            lambda a, s: stats.gamma.logpdf([0, 1.2, 3, 2.2], a, scale=s),
            {"a": 1, "s": 1},
            bounds={"a": POSITIVE, "s": POSITIVE},
        )


def test_a_fit_keeps_its_data_when_a_loop_moves_on():
    def loglik(p):
        return stats.binom.logpmf(heads, 10, p)

    heads = 3
    first = lk.mle(loglik, {"p": 0.5}, bounds={"p": (0, 1)})
    heads = 7
    low, high = lk.mle(loglik, {"p": 0.5}, bounds={"p": (0, 1)}).interval("p")
    assert first.interval("p") == approx((1 - high, 1 - low), abs=1e-5)


def test_very_wide_bounds_cost_no_accuracy():
    y = BATS * 1e-3
    bounds = {"m": (-1e10, 1e10), "s": (1e-10, 1e10)}
    fit = lk.mle(
        lambda m, s: stats.norm.logpdf(y, m, s), {"m": 0, "s": 1}, bounds=bounds
    )
    assert fit.interval("m") == approx(normal_interval(y), abs=1e-6)


def test_the_wrong_sign_is_refused_by_regression_and_grid():
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    y = x + rng.normal(size=60) > 0
    with pytest.raises(lk.InferenceError, match="sign"):
        lk.mle(
            lambda a, b: -stats.bernoulli.logpmf(y, special.expit(a + b * x)),
            {"a": 0, "b": 0},
        )
    with pytest.raises(lk.InferenceError, match="sign"):
        lk.grid(lambda rate: -bat_loglik(rate), {"rate": stats.gamma(11)})


def test_probabilities_without_their_logs_are_refused():
    with pytest.raises(lk.InferenceError, match="logpmf"):
        lk.mle(lambda rate: stats.poisson.pmf(BATS, rate), {"rate": 8})


def test_a_fit_survives_pickling():
    fit = pickle.loads(pickle.dumps(lk.mle(bat_loglik, {"rate": 8})))
    assert fit.interval("rate") == approx((6.620047, 11.891662), abs=1e-4)


def test_single_precision_columns():
    y = pd.Series(np.random.default_rng(0).normal(2, 1, 60).astype("f4"))
    fit = lk.mle(lambda m: -((y - m) ** 2) / 2, {"m": 0})
    assert fit.se["m"] == approx(60**-0.5, rel=0.005)


def test_a_quantity_that_moves_in_steps():
    fit = lk.mle(bat_loglik, {"rate": 8})
    assert fit.interval(lambda rate: np.floor(rate)) == (6, 11)


@pytest.mark.parametrize("seed", [16, 19])
def test_a_needle_on_two_close_values_is_not_the_mixtures_peak(seed):
    rng = np.random.default_rng(seed)
    y = np.where(rng.random(50) < 0.4, rng.normal(10, 1.5, 50), rng.normal(16, 2, 50))

    def loglik(w, m1, m2, s1, s2):
        return np.log(
            w * stats.norm.pdf(y, m1, s1) + (1 - w) * stats.norm.pdf(y, m2, s2)
        )

    start = {"w": 0.5, "m1": 8, "m2": 18, "s1": 2, "s2": 2}
    fit = lk.mle(loglik, start, bounds={"w": (0, 1), "s1": POSITIVE, "s2": POSITIVE})
    assert min(fit.estimate["s1"], fit.estimate["s2"]) > 0.2


@pytest.mark.parametrize("n", [6, 10])
def test_rounding_beyond_a_level_stretch_is_not_a_peak(n):
    def loglik(rate):
        return stats.poisson.logpmf(np.ones(n), rate) - np.log(1 - np.exp(-rate))

    fit = lk.mle(loglik, {"rate": 1}, bounds={"rate": POSITIVE})
    high = optimize.brentq(lambda rate: loglik(rate).sum() + DROP, 0.01, 5)
    assert (fit.estimate["rate"], fit.loglik) == approx((0, 0), abs=1e-5)
    assert fit.interval("rate") == approx((0, high), abs=1e-5)


@pytest.mark.parametrize("seed", [3, 5, 6, 18, 25, 34])
def test_a_log_size_goes_to_infinity_on_underdispersed_counts(seed):
    y = np.random.default_rng(seed).poisson(3, 15)

    def loglik(mu, log_size):
        return stats.nbinom.logpmf(
            y, np.exp(log_size), special.expit(log_size - np.log(mu))
        )

    fit = lk.mle(loglik, {"mu": 1, "log_size": 0}, bounds={"mu": POSITIVE})
    assert fit.estimate["log_size"] == math.inf
    assert fit.loglik == approx(stats.poisson.logpmf(y, y.mean()).sum(), abs=1e-5)
    assert fit.se["mu"] == approx(math.sqrt(y.mean() / 15), rel=0.005)


@pytest.mark.parametrize("seed", range(4))
def test_a_very_narrow_peak_with_a_twentieth_of_the_prior_for_its_basin(seed):
    c, normal = np.random.default_rng(seed).uniform(5.9, 9.5, 2), stats.norm.logpdf

    def loglik(a, b):
        narrow = normal(a, c[0], 0.002) + normal(b, c[1], 0.002)
        return np.where((a > 5.4) & (b > 5.4), narrow, normal(a, -4) + normal(b, -4))

    posterior = lk.mcmc(loglik, dict.fromkeys("ab", stats.uniform(-10, 20)), rng=0)
    assert posterior.probability(lambda a: a > 2) == approx(0.5, abs=0.05)


def test_a_profile_follows_the_best_of_several_change_points():
    year = np.arange(1990, 2020)
    y = np.random.default_rng(2).poisson(np.where(year < 2004, 6, 2))
    fit = lk.mle(
        lambda a, b, when: stats.poisson.logpmf(y, np.where(year < when, a, b)),
        {"a": 3, "b": 3, "when": 2000},
        bounds={"a": POSITIVE, "b": POSITIVE, "when": (1990, 2020)},
    )
    rates, terms = np.linspace(0.5, 10, 9501), stats.poisson.logpmf
    profile = np.max(
        [
            terms(y[:i, None], rates).sum(axis=0) + terms(y[i:], y[i:].mean()).sum()
            for i in range(1, len(y))
        ],
        axis=0,
    )
    inside = rates[profile > profile.max() - DROP]
    assert fit.interval("a") == approx((inside[0], inside[-1]), abs=0.002)
