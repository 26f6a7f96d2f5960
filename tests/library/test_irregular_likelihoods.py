"""`mle` where the peak is a corner, a cliff or a bound. Answers are closed forms."""

import math

import numpy as np
import pytest
from examples import POSITIVE
from oracle import DROP, crossings
from pytest import approx
from scipy import optimize, stats

import likelier as lk


@pytest.mark.parametrize("n", [11, 101])
def test_laplace_peaks_at_the_median(n):
    values = np.random.default_rng(n).laplace(50, 3, n)

    def loglik(centre, scale):
        return stats.laplace.logpdf(values, centre, scale)

    def profile(centre):
        return loglik(centre, np.abs(values - centre).mean())

    fit = lk.mle(loglik, {"centre": 40, "scale": 1}, bounds={"scale": POSITIVE})
    median, se = np.median(values), 3 / math.sqrt(n)
    assert fit.loglik == approx(profile(median).sum(), abs=1e-5)
    assert fit.estimate["centre"] == approx(median, abs=0.005 * se)
    exact = crossings(profile, 0, median, 100)
    assert fit.interval("centre") == approx(exact, abs=0.01 * se)
    # A corner has no curvature, and differences across it give an SE near 0.
    assert math.isnan(fit.se["centre"]) or fit.se["centre"] > se / 3


@pytest.mark.parametrize("bounds", [None, {"limit": POSITIVE}])
def test_a_uniforms_upper_limit_is_the_largest_value(bounds):
    def loglik(limit):
        return stats.uniform.logpdf([2.1, 7.3, 4.4, 0.9, 6.0, 5.2], 0, limit)

    fit = lk.mle(loglik, {"limit": 20}, bounds=bounds)
    assert fit.estimate["limit"] == approx(7.3, abs=1e-6)
    assert fit.interval("limit") == approx((7.3, 7.3 * math.exp(DROP / 6)), abs=1e-5)
    assert math.isnan(fit.se["limit"])
    assert fit.notes


def test_a_shifted_exponential_starts_at_the_smallest_value():
    days = np.array([12.5, 14.1, 13.0, 19.7, 12.9, 16.2, 15.4, 13.6])

    def loglik(delay, scale):
        return stats.expon.logpdf(days, delay, scale)

    fit = lk.mle(loglik, {"delay": 0, "scale": 10}, bounds={"scale": POSITIVE})
    scale = days.mean() - 12.5
    assert fit.loglik == approx(-8 * (math.log(scale) + 1), abs=1e-5)
    earliest = days.mean() - scale * math.exp(DROP / 8)
    assert fit.interval("delay") == approx((earliest, 12.5), abs=1e-3)
    exact = crossings(lambda scale: loglik(12.5, scale), 0.1, scale, 50)
    assert fit.interval("scale") == approx(exact, abs=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_a_hockey_stick(seed):
    stock = np.arange(10.0, 310, 10)
    recruits = np.random.default_rng(seed).normal(4 * np.minimum(stock, 140), 40)

    def loglik(slope, knee, sigma):
        return stats.norm.logpdf(recruits, slope * np.minimum(stock, knee), sigma)

    def profile(knee):
        x = np.minimum(stock, knee)
        slope = x @ recruits / (x @ x)
        return loglik(slope, knee, np.sqrt(np.mean((recruits - slope * x) ** 2))).sum()

    # The profile is smooth between neighbouring stock sizes, so search each gap.
    gaps = [
        optimize.minimize_scalar(
            lambda knee: -profile(knee), bounds=(low, low + 10), options={"xatol": 1e-8}
        )
        for low in stock[:-1]
    ]
    best = min(gaps, key=lambda result: result.fun)
    start = {"slope": 1, "knee": 100, "sigma": 100}
    fit = lk.mle(loglik, start, bounds=dict.fromkeys(start, POSITIVE))
    assert fit.loglik == approx(-best.fun, abs=1e-5)
    assert fit.interval("knee") == approx(crossings(profile, 20, best.x, 290), abs=0.05)


@pytest.mark.parametrize("power", [1, 2], ids=["variance", "SD"])
@pytest.mark.parametrize("spread", [0.5, 1.2], ids=["at zero", "just above"])
def test_a_variance_component(power, spread):
    """Ten site means, each with a known sampling variance of 1."""
    means = 20 + spread * stats.zscore(np.random.default_rng(0).normal(size=10))

    def loglik(mu, between):
        return stats.norm.logpdf(means, mu, np.sqrt(1 + between**power))

    fit = lk.mle(loglik, {"mu": 10, "between": 1}, bounds={"between": POSITIVE})
    between = max(spread**2 - 1, 0) ** (1 / power)
    peak = loglik(20, between).sum()
    high = optimize.brentq(lambda b: loglik(20, b).sum() - peak + DROP, between, 99)
    assert fit.loglik == approx(peak, abs=1e-5)
    assert fit.estimate["between"] == approx(between, rel=0.005)
    assert fit.se["mu"] == approx(max(spread, 1) / math.sqrt(10), rel=0.005)
    assert fit.interval("between") == approx((0, high), abs=0.003)
    assert math.isnan(fit.se["between"]) == (between == 0)
    assert between or fit.notes


def test_no_excess_zeros_puts_the_inflation_on_its_bound():
    counts = np.array([0, 1, 1, 2, 2, 2, 3, 3, 1, 4, 2, 3])

    def loglik(rate, zero):
        return np.log(
            zero * (counts == 0) + (1 - zero) * stats.poisson.pmf(counts, rate)
        )

    fit = lk.mle(
        loglik, {"rate": 1, "zero": 0.5}, bounds={"rate": POSITIVE, "zero": (0, 1)}
    )
    assert dict(fit.estimate) == approx({"rate": 2, "zero": 0}, rel=1e-3)
    assert fit.se["rate"] == approx(math.sqrt(2 / 12), rel=0.005)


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
