"""`mle` where formulas lose their digits, ridges bend, or profiles have branches.

Expected values come from closed forms, or from SciPy on a formula that is stable.
"""

import math

import numpy as np
import pytest
from examples import POSITIVE, refusal
from oracle import DROP, Oracle, crossings
from pytest import approx
from scipy import optimize, special, stats

import likelier as lk


def clutches(seed, precision):
    rng = np.random.default_rng(seed)
    eggs = rng.integers(5, 16, 25)
    return rng.binomial(eggs, rng.beta(0.3 * precision, 0.7 * precision, 25)), eggs


@pytest.mark.parametrize("seed", range(3))
def test_a_beta_binomial_on_link_scales_has_no_false_peak(seed):
    hatched, eggs = clutches(seed, 4)

    def loglik(logit, log_precision):
        a, b = np.exp(log_precision) * special.expit([logit, -logit])
        return stats.betabinom.logpmf(hatched, eggs, a, b)

    fit = lk.mle(loglik, {"logit": 0, "log_precision": 0})
    oracle = Oracle(loglik, {"logit": -0.8, "log_precision": 1.4})
    assert fit.loglik == approx(oracle.loglik, abs=1e-5)
    assert dict(fit.se) == approx(oracle.se, rel=0.005)


@pytest.mark.parametrize("seed", [2, 3, 4])
def test_weak_overdispersion_leaves_the_precision_open_but_not_the_mean(seed):
    hatched, eggs = clutches(seed, 40)
    fit = lk.mle(
        lambda a, b: stats.betabinom.logpmf(hatched, eggs, a, b),
        {"a": 1, "b": 1},
        bounds={"a": POSITIVE, "b": POSITIVE},
    )
    binomial = stats.binom.logpmf(hatched, eggs, hatched.sum() / eggs.sum()).sum()
    assert fit.loglik - binomial < DROP
    assert fit.interval("a")[1] == fit.interval("b")[1] == math.inf
    precisions = np.geomspace(1, 1e6, 2000)[:, None]
    for mean in fit.interval(lambda a, b: a / (a + b)):
        a, b = mean * precisions, (1 - mean) * precisions
        best = stats.betabinom.logpmf(hatched, eggs, a, b).sum(axis=1).max()
        assert fit.loglik - best == approx(DROP, abs=0.002)


def test_the_mean_count_when_the_size_is_weakly_determined():
    y = np.random.default_rng(0).poisson(3, 15)

    def loglik(mu, log_size):
        size = np.exp(log_size)
        return stats.nbinom.logpmf(y, size, size / (size + mu))

    fit = lk.mle(loglik, {"mu": 1, "log_size": 0}, bounds={"mu": POSITIVE})
    log_sizes = np.linspace(-2, 14, 3000)[:, None]
    exact = crossings(lambda mu: loglik(mu, log_sizes).sum(axis=1).max(), 1, 3, 9)
    assert fit.interval("mu") == approx(exact, abs=0.001)
    assert fit.interval("log_size")[1] == math.inf


def test_noise_in_one_part_of_a_hurdle_model_leaves_the_other_alone():
    y = np.repeat([0, 1], [5, 7])

    def loglik(p, rate):
        positive = stats.poisson.logpmf(y, rate) - np.log(1 - np.exp(-rate))
        return np.where(y == 0, np.log(1 - p), np.log(p) + positive)

    fit = lk.mle(loglik, {"p": 0.5, "rate": 1}, bounds={"p": (0, 1), "rate": POSITIVE})
    exact = crossings(lambda p: stats.binom.logpmf(7, 12, p), 0.01, 7 / 12, 0.99)
    assert fit.interval("p") == approx(exact, abs=1e-4)


def curve_loglik(mean, x, truth, sd, seed):
    y = np.random.default_rng(seed).normal(mean(x, *truth), sd)
    return y, lambda a, b, c, sigma: stats.norm.logpdf(y, mean(x, a, b, c), sigma)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_standard_errors_on_a_sharply_bent_ridge(seed):
    x, truth = np.linspace(7.4, 12.3, 154), (-2523.5, 46.74, 0.932)

    def mean(x, a, b, c):
        return a * (b + x) ** (-1 / c)

    y, loglik = curve_loglik(mean, x, truth, 0.00186, seed)
    start = {"a": -2000, "b": 50, "c": 0.8, "sigma": 1}
    fit = lk.mle(loglik, start, bounds={"sigma": POSITIVE})
    # The residuals are so small that least squares gives the observed information.
    best, cov = optimize.curve_fit(
        mean, x, y, truth, xtol=1e-15, ftol=1e-15, maxfev=10**5
    )
    se = np.sqrt(cov.diagonal() * 151 / 154)
    assert [fit.se[name] for name in "abc"] == approx(se, rel=0.005)
    assert fit.estimate["b"] == approx(best[1], abs=0.005 * se[1])
    assert fit.cov[0, 1] == approx(cov[0, 1] * 151 / 154, rel=0.01)
    assert fit.interval(lambda b: b, method="wald") == approx(
        fit.interval("b", method="wald"), abs=0.01 * se[1]
    )
    assert not fit.notes


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_start_a_hundred_times_too_large(seed):
    x, truth = np.linspace(50, 125, 16), (5.6e-3, 6181, 345)

    def mean(x, a, b, c):
        return a * np.exp(b / (x + c))

    y, loglik = curve_loglik(mean, x, truth, 2.6, seed)
    start = {"a": 2, "b": 4e5, "c": 25_000, "sigma": 1}
    fit = lk.mle(loglik, start, bounds={"sigma": POSITIVE})
    best, _ = optimize.curve_fit(mean, x, y, truth, xtol=1e-15, ftol=1e-15)
    exact = loglik(*best, np.sqrt(np.mean((y - mean(x, *best)) ** 2))).sum()
    assert fit.loglik == approx(exact, abs=1e-5)


@pytest.mark.parametrize("seed", [1, 4, 7])
def test_a_profile_takes_the_best_branch_of_a_hockey_stick(seed):
    x = np.linspace(0, 10, 20)
    y = np.random.default_rng(seed).normal(2 + 0.8 * np.maximum(x - 5, 0), 0.7)
    fit = lk.mle(
        lambda a, b, knee, s: stats.norm.logpdf(y, a + b * np.maximum(x - knee, 0), s),
        {"a": 1, "b": 1, "knee": 3, "s": 1},
        bounds={"knee": (0, 10), "s": POSITIVE},
    )
    ramps = np.maximum(x - np.append(x[:-1], np.linspace(0, 9.5, 19_001))[:, None], 0)

    def profile(a):
        least = (
            ((y - a) ** 2).sum() - (ramps @ (y - a)) ** 2 / (ramps**2).sum(1)
        ).min()
        return -10 * (np.log(2 * np.pi * least / 20) + 1)

    assert fit.loglik == approx(profile(fit.estimate["a"]), abs=1e-5)
    exact = crossings(profile, -2, fit.estimate["a"], 6)
    assert fit.interval("a") == approx(exact, abs=0.002)


@pytest.mark.parametrize("seed", range(6))
def test_a_change_points_interval_spans_its_separate_stretches(seed):
    year = np.arange(1991, 2021)
    y = np.random.default_rng(seed).poisson(np.where(year < 2004, 6, 3.5))
    fit = lk.mle(
        lambda a, b, when: stats.poisson.logpmf(y, np.where(year < when, a, b)),
        {"a": 5, "b": 5, "when": 2000.5},
        bounds={"a": POSITIVE, "b": POSITIVE, "when": (1992, 2019)},
    )
    profile = np.array(
        [
            sum(
                stats.poisson.logpmf(part, part.mean()).sum()
                for part in np.split(y, [i])
            )
            for i in range(2, 29)
        ]
    )
    inside = year[2:-1][profile > profile.max() - DROP]
    assert fit.loglik == approx(profile.max(), abs=1e-5)
    assert fit.interval("when") == approx((inside[0] - 1, inside[-1]), abs=0.001)


def test_a_higher_point_met_along_a_profile_is_reported():
    rng = np.random.default_rng(21)
    x = rng.normal(size=40)
    y = rng.binomial(3, 0.35, 40) * (rng.random(40) < special.expit(0.5 + x))

    def loglik(a, b, c):
        psi, p = special.expit(a + b * x), special.expit(c)
        return np.log(psi * p**y * (1 - p) ** (3 - y) + (1 - psi) * (y == 0))

    # Occupancy as a step in x fits better than the regular peak, near (-0.5, 1.4).
    assert loglik(430, 2070, -1.065).sum() > loglik(-0.466, 1.445, -0.542).sum() + 2
    with refusal("higher peak|separation"):
        lk.mle(loglik, {"a": 0, "b": 0, "c": 0}).interval("c")


@pytest.mark.parametrize("seed", [1, 5, 6])
def test_a_size_with_no_bounds_goes_to_infinity_on_underdispersed_counts(seed):
    y = np.random.default_rng(seed).poisson(3, 15)
    fit = lk.mle(
        lambda mu, size: stats.nbinom.logpmf(y, size, size / (size + mu)),
        {"mu": 1, "size": 1},
    )
    assert fit.estimate["size"] == math.inf
    assert fit.loglik == approx(stats.poisson.logpmf(y, y.mean()).sum(), abs=1e-5)


def test_a_rate_with_no_bounds_stops_at_zero():
    def loglik(rate):
        return stats.poisson.logpmf(np.ones(6), rate) - np.log(1 - np.exp(-rate))

    fit = lk.mle(loglik, {"rate": 1})
    high = optimize.brentq(lambda rate: loglik(rate).sum() + DROP, 0.01, 5)
    assert fit.loglik == approx(0, abs=1e-5)
    assert fit.interval("rate") == approx((0, high), abs=1e-5)


@pytest.mark.parametrize(
    ("mean", "n", "seed"), [(300, 1000, 0), (1e4, 30, 1), (1e5, 30, 1)]
)
def test_large_poisson_counts_send_the_size_to_infinity(mean, n, seed):
    y = np.random.default_rng(seed).poisson(mean, n)
    assert y.var() < y.mean()
    fit = lk.mle(
        lambda mu, size: stats.nbinom.logpmf(y, size, size / (size + mu)),
        {"mu": mean, "size": 1},
        bounds={"mu": POSITIVE, "size": POSITIVE},
    )
    assert fit.estimate["size"] == math.inf
    assert fit.loglik == approx(stats.poisson.logpmf(y, y.mean()).sum(), abs=1e-4)
    assert fit.se["mu"] == approx(math.sqrt(y.mean() / n), rel=0.005)
    assert fit.interval(lambda mu, size: 1 + mu / size)[0] == approx(1, abs=1e-4)


@pytest.mark.parametrize("unit", [1, 100])
def test_overflow_is_not_the_end_of_an_interval(unit):
    dose = unit * np.array([0, 1, 2, 4, 8, 16.0])

    def loglik(ec50, hill):
        share = dose**hill / (ec50**hill + dose**hill)
        return stats.binom.logpmf([0, 0, 0, 4, 10, 10], 10, share)

    bounds = {"ec50": POSITIVE, "hill": POSITIVE}
    fit = lk.mle(loglik, {"ec50": 5 * unit, "hill": 1}, bounds=bounds)
    assert fit.interval("hill")[1] == math.inf


def test_weights_that_can_go_negative_still_give_the_peak_near_the_start():
    rng = np.random.default_rng(0)
    part = rng.choice(3, 300, p=[0.5, 0.3, 0.2])
    y = rng.normal(np.array([10, 16, 21])[part], np.array([1.2, 1.6, 2])[part])

    def loglik(p, q, m1, m2, m3, s1, s2, s3):
        parts = zip((p, q, 1 - p - q), (m1, m2, m3), (s1, s2, s3), strict=True)
        return np.log(
            sum(w * np.exp(-(((y - m) / s) ** 2) / 2) / s for w, m, s in parts)
        )

    start = {
        "p": 0.3,
        "q": 0.3,
        "m1": 10,
        "m2": 15,
        "m3": 20,
        "s1": 1,
        "s2": 1,
        "s3": 1,
    }
    bounds = {"p": (0, 1), "q": (0, 1)} | dict.fromkeys(["s1", "s2", "s3"], POSITIVE)
    fit = lk.mle(loglik, start, bounds=bounds)
    truth = dict(zip(start, [0.5, 0.3, 10, 16, 21, 1.2, 1.6, 2], strict=True))
    assert fit.loglik == approx(Oracle(loglik, truth).loglik, abs=1e-5)


@pytest.mark.parametrize(("first", "rate"), [(20, 0.1), (80, -0.25), (300, 0.003)])
@pytest.mark.parametrize("bounds", [None, {"a": POSITIVE}])
def test_exponential_growth_against_calendar_years(first, rate, bounds):
    year = np.arange(2001, 2011)
    y = np.random.default_rng(0).poisson(first * np.exp(rate * (year - 2001)))
    centred = Oracle(
        lambda a, r: stats.poisson.logpmf(y, a * np.exp(r * (year - 2005))),
        {"a": first, "r": rate},
    )
    fit = lk.mle(
        lambda a, r: stats.poisson.logpmf(y, a * np.exp(r * year)),
        {"a": 10, "r": 0},
        bounds=bounds,
    )
    se = centred.se["r"]
    assert fit.loglik == approx(centred.loglik, abs=1e-5)
    assert fit.se["r"] == approx(se, rel=0.005)
    assert fit.interval("r") == approx(centred.interval("r"), abs=0.01 * se)


def test_a_small_trend_can_change_sign_although_its_multiplier_cannot():
    year, y = np.arange(2001, 2011), [8, 10, 15, 12, 5, 9, 10, 9, 10, 10]
    centred = Oracle(
        lambda a, r: stats.poisson.logpmf(y, a * np.exp(r * (year - 2005))),
        {"a": 10, "r": -0.01},
    )
    fit = lk.mle(
        lambda a, r: stats.poisson.logpmf(y, a * np.exp(r * year)), {"a": 10, "r": 0}
    )
    se = centred.se["r"]
    assert fit.se["r"] == approx(se, rel=0.005)
    assert fit.interval("r") == approx(centred.interval("r"), abs=0.01 * se)
