"""An estimate or an end at infinity, where formulas lose their digits."""

import math

import numpy as np
import pytest
from examples import (
    POSITIVE,
    fit_negative_binomial,
    right_or_refused,
)
from oracle import DROP, Oracle, crossings
from pytest import approx
from scipy import special, stats

import likelier as lk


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


def test_a_group_of_zeros_sends_its_log_rate_to_minus_infinity():
    counts, burnt = np.array([3, 5, 4, 0, 0, 0]), np.repeat([0, 1], 3)

    def loglik(b0, b1):
        return stats.poisson.logpmf(counts, np.exp(b0 + b1 * burnt))

    try:
        fit = lk.mle(loglik, {"b0": 0, "b1": 0})
    except lk.InferenceError as error:
        assert "b1" in str(error)
    else:
        assert fit.estimate["b1"] == -math.inf
        assert fit.estimate["b0"] == approx(math.log(4), abs=0.002)
        high = math.log(math.expm1(DROP / 12))
        assert fit.interval("b1") == approx((-math.inf, high), abs=0.003)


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


@pytest.mark.parametrize("seed", [1, 5, 6])
def test_a_size_with_no_bounds_goes_to_infinity_on_underdispersed_counts(seed):
    y = np.random.default_rng(seed).poisson(3, 15)
    fit = lk.mle(
        lambda mu, size: stats.nbinom.logpmf(y, size, size / (size + mu)),
        {"mu": 1, "size": 1},
    )
    assert fit.estimate["size"] == math.inf
    assert fit.loglik == approx(stats.poisson.logpmf(y, y.mean()).sum(), abs=1e-5)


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


def three_levels(counts):
    level = np.arange(15) // 5
    return lk.mle(
        lambda a, b, c: stats.poisson.logpmf(
            counts, np.exp(a + b * (level == 1) + c * (level == 2))
        ),
        {"a": 0, "b": 0, "c": 0},
    )


ZEROS, FEW, MANY = [0] * 5, [2, 5, 3, 1, 4], [7, 9, 4, 8, 6]


def test_a_reference_level_of_zeros():
    with right_or_refused("change the reference level"):
        fit = three_levels(ZEROS + FEW + MANY)
        assert fit.loglik == approx(-19.484796, abs=1e-5)
        assert fit.interval(lambda b, c: c - b) == approx(
            (0.229940, 1.454816), abs=1e-3
        )


def test_zeros_in_another_level_leave_the_contrast_alone():
    fit = three_levels(FEW + ZEROS + MANY)
    assert (fit.loglik, fit.estimate["b"]) == approx((-19.484796, -math.inf), abs=1e-5)
    assert fit.interval("c") == approx((0.229940, 1.454816), abs=1e-3)
    low, high = fit.interval(lambda a, c: a + c, method="wald")
    assert (high - low) / 2 == approx(math.sqrt(2 * DROP / sum(MANY)), rel=1e-3)


POISSON_LIKE = {
    "small": [6, 6, 9, 3, 8, 5, 6, 6, 7, 7, 3, 5, 3, 6, 6, 3, 6, 2, 2, 3],
    "sparse": [0, 1, 1, 0, 0, 0, 0, 0, 1, 0],
    "even": [10, 11] * 18,
    "large": np.add(
        np.repeat([100_000, 50_000], 6),
        [364, 96, -211, 77, 195, -94, -71, 384, 28, -326, 15, -34],
    ),
}


@pytest.mark.parametrize("counts", POISSON_LIKE)
def test_a_negative_binomial_regression_on_poisson_counts(counts):
    y = np.array(POISSON_LIKE[counts])
    x = np.arange(len(y)) >= len(y) / 2
    fit = lk.mle(
        lambda b0, b1, size: stats.nbinom.logpmf(
            y, size, size / (size + np.exp(b0 + b1 * x))
        ),
        {"b0": 0, "b1": 0, "size": 1},
        bounds={"size": POSITIVE},
    )
    first, second = y[~x].mean(), y[x].mean()
    peak = stats.poisson.logpmf(y, np.where(x, second, first)).sum()
    assert fit.estimate["size"] == math.inf
    assert fit.loglik == approx(peak, abs=1e-4)
    se = math.sqrt(1 / y[x].sum() + 1 / y[~x].sum())
    assert fit.se["b1"] == approx(se, rel=0.005)

    def profile(b1):
        """The best over a scan of sizes, each with the root of its score for b0."""
        sizes, ratio = first * np.geomspace(0.03, 1e4, 300)[:, None], np.exp(b1 * x)
        mu = ratio * y.sum() / ratio.sum()
        best = stats.poisson.logpmf(y, mu).sum()
        for _ in range(50):
            weights = sizes / (sizes + mu)
            mu = mu * ((weights * y).sum(1) / (weights * mu).sum(1))[:, None]
        return max(best, stats.nbinom.logpmf(y, sizes, weights).sum(axis=1).max())

    for level in (0.95, 0.9665, 0.976):
        drops = [peak - profile(end) for end in fit.interval("b1", level)]
        assert drops == approx([stats.chi2.ppf(level, 1) / 2] * 2, abs=0.005)


@pytest.mark.parametrize("last", [3, 4, 5])
def test_a_beta_binomial_on_binomial_counts(last):
    y = np.array([3, 4, 4, 5, 3, 4, 2, 6, 4, last])
    fit = lk.mle(
        lambda p, size: stats.betabinom.logpmf(y, 10, p * size, (1 - p) * size),
        {"p": 0.5, "size": 1},
        bounds={"p": (0, 1), "size": POSITIVE},
    )
    assert fit.estimate["size"] == math.inf
    assert fit.loglik == approx(
        stats.binom.logpmf(y, 10, y.mean() / 10).sum(), abs=1e-5
    )


@pytest.mark.parametrize(
    "totals", [[93, 31, 0, 0, 0, 0, 520], [28, 0, 0, 0, 58, 82], [10, 0, 0, 0]]
)
def test_several_empty_levels_leave_the_others_their_standard_errors(totals):
    totals = np.array(totals)
    fit = lk.mle(
        lambda a, b: stats.poisson.logpmf(totals, np.exp(a + np.append(0, b))),
        {"a": 0, "b": np.zeros(len(totals) - 1)},
    )
    variances = 1 / np.where(totals, totals, np.nan)
    assert fit.se["a"] == approx(variances[0] ** 0.5, rel=1e-3)
    assert fit.se["b"] == approx(
        np.sqrt(variances[0] + variances[1:]), rel=1e-3, nan_ok=True
    )


def test_ratios_that_involve_an_empty_level():
    fit = three_levels(FEW + ZEROS + MANY)
    # Given their sum, two Poisson totals are a binomial with no successes.
    assert fit.interval(lambda b, c: np.exp(c - b)) == approx(
        (1 / math.expm1(DROP / sum(MANY)), math.inf), rel=1e-3
    )
    assert fit.interval(lambda b: 100 * (1 - np.exp(b))) == approx(
        (100 * (1 - math.expm1(DROP / sum(FEW))), 100), rel=1e-4
    )


@pytest.mark.parametrize("seed", [10, 26, 62])
def test_a_finite_log_size_with_no_upper_end(seed):
    rng = np.random.default_rng(seed)
    n, mean = rng.choice([10, 30, 100, 400]), 10 ** rng.uniform(0, 2.5)
    x = np.arange(n) % 2
    y = rng.poisson(mean * (1 + x / 2))
    fit = lk.mle(
        lambda a, b, log_size: stats.nbinom.logpmf(
            y, np.exp(log_size), 1 / (1 + np.exp(a + b * x - log_size))
        ),
        {"a": 0, "b": 0, "log_size": 1},
    )
    means = np.where(x, y[x == 1].mean(), y[x == 0].mean())
    assert 0 < fit.loglik - stats.poisson.logpmf(y, means).sum() < DROP
    assert fit.interval("log_size")[1] == math.inf


@pytest.mark.parametrize("mean", [20, 130, 450])
def test_an_unbounded_size_reaches_the_poisson_likelihood(mean):
    y = np.random.default_rng(0).binomial(5 * mean, 0.2, 400)
    assert y.var() < y.mean()
    fit = lk.mle(
        lambda a, size: stats.nbinom.logpmf(y, size, size / (size + np.exp(a))),
        {"a": 0, "size": 1},
    )
    assert fit.loglik == approx(stats.poisson.logpmf(y, y.mean()).sum(), abs=1e-4)


@pytest.mark.parametrize("total", [5, 10, 40])
def test_nothing_is_known_of_the_ratio_of_two_empty_levels(total):
    fit = lk.mle(
        lambda a, b: stats.poisson.logpmf(
            [total, 0, 0, 0], np.exp(a + np.append(0, b))
        ),
        {"a": 0, "b": np.zeros(3)},
    )
    assert fit.interval(lambda b: np.exp(b[0] - b[1])) == (0, math.inf)


def test_an_end_is_not_infinite_because_another_parameter_runs_off():
    age = np.array([3, 4, 4, 5, 6, 6, 8, 9, 9, 10, 11, 11, 13, 13, 13])
    cm = [45, 52, 50, 67, 68, 56, 64, 64, 58, 54, 58, 57, 56, 70, 57]
    fit = lk.mle(
        lambda limit, k, t0, sigma: stats.norm.logpdf(
            cm, -limit * np.expm1(-k * (age - t0)), sigma
        ),
        {"limit": 70, "k": 0.3, "t0": 0, "sigma": 5},
        bounds=dict.fromkeys(["limit", "k", "sigma"], POSITIVE),
    )
    # Growth may be a step at the youngest age, but can begin no later.
    assert fit.interval("t0")[1] == approx(age.min(), abs=0.001)


def test_absorption_too_quick_to_see_is_a_limit_and_not_a_ridge():
    hours = np.array([1, 2, 3, 4, 6, 8, 12])
    level = np.array([9.44, 5.92, 8.61, 7.08, 6.08, 5.35, 2.02])

    def loglik(ka, ke, top, sigma):
        curve = ka / (ka - ke) * (np.exp(-ke * hours) - np.exp(-ka * hours))
        return stats.norm.logpdf(level, top * curve, sigma)

    start = {"ka": 1, "ke": 0.1, "top": 15, "sigma": 1}
    fit = lk.mle(loglik, start, bounds=dict.fromkeys(start, POSITIVE))
    injected = Oracle(
        lambda ke, top, sigma: stats.norm.logpdf(
            level, top * np.exp(-ke * hours), sigma
        ),
        {"ke": 0.1, "top": 10, "sigma": 1},
    )
    assert fit.estimate["ka"] == math.inf
    assert fit.loglik == approx(injected.loglik, abs=1e-5)
    assert fit.estimate["top"] == approx(injected.estimate["top"], rel=1e-3)
    assert fit.se["ke"] == approx(injected.se["ke"], rel=0.005)
