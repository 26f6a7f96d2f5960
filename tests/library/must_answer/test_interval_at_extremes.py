"""Ends where floating point runs out: overflow, rounding to 1, and poles."""

import math

import numpy as np
import pytest
from examples import BATS, POSITIVE, fit_rate, poisson
from oracle import DROP
from pytest import approx
from scipy import optimize, special, stats

import likelier as lk


def normal_peak(squares, n):
    return -n / 2 * (np.log(2 * np.pi * squares / n) + 1)


def fit_curve(y, mean, start):
    """Every parameter of the curve is positive."""
    start |= {"sigma": np.std(y)}
    return lk.mle(
        lambda sigma, **values: stats.norm.logpdf(y, mean(**values), sigma),
        start,
        bounds=dict.fromkeys(start, POSITIVE),
    )


@pytest.mark.parametrize("seed", [3, 5, 6])
def test_a_hill_slope_does_not_end_where_a_power_overflows(seed):
    dose = np.repeat([0, 10, 30, 100, 300, 1000, 3000.0], 2)

    def mean(base, rise, ec50, hill):
        return base + rise * dose**hill / (ec50**hill + dose**hill)

    y = np.random.default_rng(seed).normal(mean(10, 80, 150, 1.8), 9)
    fit = fit_curve(y, mean, {"base": 5, "rise": 100, "ec50": 100, "hill": 1})
    # An infinitely steep curve has a mean below one dose, at it, and above it.
    parts = [y[dose < 100], y[dose == 100], y[dose > 100]]
    step = normal_peak(sum(len(part) * part.var() for part in parts), len(y))
    assert fit.loglik - step < DROP
    assert fit.interval("hill")[1] == math.inf


@pytest.mark.parametrize(
    "link",
    [special.expit, special.ndtr, lambda x: 1 - np.exp(-np.exp(x))],
    ids=["logit", "probit", "cloglog"],
)
@pytest.mark.parametrize("seed", [0, 3])
def test_a_band_of_probabilities_that_round_to_0_and_1(link, seed):
    x, new = np.log(2) * np.arange(8), np.linspace(-4, 9, 7)
    y = np.random.default_rng(seed).binomial(10, special.ndtr(-3.5 + 1.5 * x))
    fit = lk.mle(
        lambda a, b: stats.binom.logpmf(y, 10, link(a + b * x)), {"a": 0, "b": 0}
    )
    exact = link(np.array(fit.interval(lambda a, b: a + b * new)))
    band = np.array(fit.interval(lambda a, b: link(a + b * new)))
    assert exact.max() == 1
    assert band == approx(exact, abs=1e-7, rel=0.01)
    assert 1 - band == approx(1 - exact, abs=1e-7, rel=0.01)


def test_a_survival_probability_that_all_but_underflows():
    days = 50 * np.random.default_rng(10).weibull(4, 20)
    fit = lk.mle(
        lambda shape, scale: stats.weibull_min.logpdf(days, shape, scale=scale),
        {"shape": 1, "scale": 30},
        bounds={"shape": POSITIVE, "scale": POSITIVE},
    )
    age = 2 * days.max()
    log_hazard = fit.interval(lambda shape, scale: shape * np.log(age / scale))
    ends = fit.interval(lambda shape, scale: np.exp(-((age / scale) ** shape)))
    assert np.log(ends) == approx(-np.exp(log_hazard)[::-1], rel=0.002)


def test_a_band_when_the_curve_may_be_a_straight_line():
    days = np.arange(1, 13.0)
    y = np.random.default_rng(3).normal(-100 * np.expm1(-0.06 * days), 4)

    def mean(top, k, day=days):
        return top * (1 - np.exp(-k * day))  # loses its digits as k nears 0

    fit = fit_curve(y, mean, {"top": 80, "k": 0.1})
    k = np.geomspace(1e-9, 1, 3000)[:, None]
    for day in (2, 12, 25):
        shapes = np.expm1(-k * days) / np.expm1(-k * day)
        for end in fit.interval(lambda top, k, day=day: mean(top, k, day)):
            best = normal_peak(((y - end * shapes) ** 2).sum(axis=1).min(), len(y))
            assert fit.loglik - best == approx(DROP, abs=0.005)


@pytest.mark.parametrize(
    "counts",
    [
        [
            250,
            307,
            375,
            530,
            553,
            426,
            465,
            450,
            486,
            407,
            468,
            500,
            604,
            552,
            551,
            433,
        ],
        [
            250,
            346,
            456,
            500,
            428,
            519,
            535,
            481,
            528,
            533,
            531,
            513,
            539,
            471,
            478,
            463,
        ],
    ],
)
def test_a_quantity_goes_on_after_one_of_its_parameters_has_reached_a_limit(counts):
    size, growth = np.array(counts[:-1]), np.diff(np.log(counts))
    fit = fit_curve(
        growth,
        lambda r, K, theta: r * (1 - (size / K) ** theta),
        {"r": 0.3, "K": 400, "theta": 1},
    )
    assert fit.interval("theta")[0] == 0

    def excess(most_productive):
        theta = np.geomspace(1e-7, 30, 4000)[:, None]
        x = -np.expm1(theta * np.log(size / most_productive) - np.log1p(theta))
        squares = growth @ growth - (x @ growth) ** 2 / (x * x).sum(axis=1)
        return fit.loglik - normal_peak(squares.min(), len(size)) - DROP

    low, _ = fit.interval(lambda K, theta: K * (1 + theta) ** (-1 / theta))
    assert low == approx(optimize.brentq(excess, 100, 280), abs=0.05)


@pytest.mark.parametrize("bottom", [1.95, 1.958, 1.959])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_power_of_a_ratio_whose_denominator_may_only_just_be_zero(bottom, sign):
    fit = lk.mle(lambda a, b: stats.norm.logpdf([3, bottom], [a, b]), {"a": 1, "b": 1})
    assert fit.interval(lambda a, b: 10 ** (sign * a / b)) == (0, math.inf)


def test_an_ld50_whose_slope_may_only_just_be_zero():
    x = np.log10([1, 2, 4, 8, 16])
    fit = lk.mle(
        lambda a, b: stats.binom.logpmf([4, 3, 2, 6, 7], 10, special.expit(a + b * x)),
        {"a": 0, "b": 0},
    )
    assert -0.1 < fit.interval("b")[0] < 0
    assert fit.interval(lambda a, b: 10 ** (-a / b)) == (0, math.inf)


@pytest.mark.parametrize("power", [1, -1])
def test_a_function_with_no_slope_at_the_estimate(power):
    fit = fit_rate(poisson(BATS))
    best = fit.estimate["rate"] ** power
    furthest = max(abs(np.array([6.620047, 11.891662]) ** power - best))
    ends = fit.interval(lambda rate: (rate**power - best) ** 2)
    assert ends == approx((0, furthest**2), rel=1e-3, abs=1e-9)


def test_a_gentle_pole_is_infinite_too():
    fit = lk.mle(lambda b: stats.norm.logpdf(-1, b), {"b": -2})
    width = fit.interval(lambda b: 1 / np.sqrt(-2 * b))
    assert width == approx(((2 * 2.959964) ** -0.5, math.inf), rel=1e-4)


def test_a_multiple_of_a_parameter_that_goes_to_zero_along_a_bent_ridge():
    y = np.random.default_rng(200).negative_binomial(0.8, 0.8 / 3.8, 55)

    def loglik(mu, size):
        counts = stats.nbinom(size, size / (size + mu))
        return counts.logpmf(y[y > 0]) - counts.logsf(0)

    start = {"mu": 3, "size": 1}
    fit = lk.mle(loglik, start, bounds=dict.fromkeys(start, POSITIVE))
    low, high = fit.interval("mu")
    assert low == 0
    assert fit.interval(lambda mu: 100 * mu) == approx((0, 100 * high), rel=1e-4)


@pytest.mark.parametrize(("seen", "marked"), [([4, 10], [4, 10]), ([30, 9], [30, 10])])
def test_a_log_odds_ratio_is_infinite_when_a_share_may_be_1(seen, marked):
    fit = lk.mle(
        lambda p, q: stats.binom.logpmf(seen, marked, [p, 0.95 * q]),
        {"p": 0.5, "q": 0.5},
        bounds={"p": (0, 1), "q": (0, 1)},
    )
    ends = fit.interval(lambda p, q: np.log(p / (1 - p)) - np.log(q / (1 - q)))
    assert ends == (-math.inf, math.inf)


def test_a_quantity_that_is_low_at_two_separate_places():
    rng = np.random.default_rng(15)
    days = 300 * rng.weibull(rng.choice([0.7, 1.3, 3]), rng.choice([10, 30]))
    died, days = days < 150, np.minimum(days, 150)

    def loglik(k, scale):
        hazard = (days / scale) ** k
        return died * np.log(k * hazard / days) - hazard

    def share(k):
        return ((k - 1) / k) ** (1 / k)

    def excess(mode):
        k = 1 + np.geomspace(1e-3, 10, 2000)[:, None]
        return fit.loglik - loglik(k, mode / share(k)).sum(axis=1).max() - DROP

    start = {"k": 1, "scale": 100}
    fit = lk.mle(loglik, start, bounds=dict.fromkeys(start, POSITIVE))
    low, _ = fit.interval(lambda k, scale: scale * share(k))
    assert low == approx(optimize.brentq(excess, 10, 200), abs=0.05)
