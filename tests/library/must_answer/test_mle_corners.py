"""`mle` where the peak is a corner or a cliff. Answers are closed forms or scans."""

import math

import numpy as np
import pytest
from examples import POSITIVE, slow
from oracle import DROP, Oracle, crossings
from pytest import approx
from scipy import optimize, special, stats

import likelier as lk


@pytest.mark.parametrize("n", [11, *slow(101)])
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


@pytest.mark.parametrize("seed", range(4))
def test_an_even_number_of_values_gives_laplace_a_flat_top(seed):
    values = np.random.default_rng(seed).laplace(50, 1, 20)
    fit = lk.mle(
        lambda centre, scale: -abs(values - centre) / scale - np.log(2 * scale),
        {"centre": 0, "scale": 1},
        bounds={"scale": POSITIVE},
    )
    exact = crossings(
        lambda c: -20 * np.log(abs(values - c).mean()), 0, np.median(values), 100
    )
    assert fit.interval("centre") == approx(exact, abs=0.002)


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


@pytest.mark.parametrize("seed", [0, *slow(1, 2)])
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


@pytest.mark.parametrize("seed", [1, *slow(4, 7)])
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


def ordinal(scores, treated):
    def loglik(c1, c2, c3, b):
        if not c1 <= c2 <= c3:
            return -np.inf
        cuts = np.array([-np.inf, c1, c2, c3, np.inf])
        below, above = special.expit(cuts[[scores, scores + 1]] - b * treated)
        return np.log(above - below)

    return loglik


def fit_table(controls, treated):
    scores = np.repeat([0, 1, 2, 3] * 2, [*controls, *treated])
    loglik = ordinal(scores, np.arange(len(scores)) >= sum(controls))
    return loglik, lk.mle(loglik, {"c1": -1, "c2": 0, "c3": 1, "b": 0})


def test_an_ordinal_score_that_nobody_has():
    _, fit = fit_table([9, 7, 0, 4], [3, 6, 0, 11])
    assert fit.loglik == approx(-40.466743, abs=1e-5)
    assert fit.estimate["b"] == approx(1.564111, abs=0.003)
    assert fit.interval("b") == approx((0.364299, 2.852883), abs=0.003)


@pytest.mark.parametrize(
    ("controls", "treated"),
    [
        ([9, 5, 0, 6], [2, 9, 0, 9]),
        pytest.param([12, 0, 6, 2], [4, 0, 5, 11], marks=pytest.mark.slow),
        pytest.param([6, 11, 0, 3], [5, 3, 0, 12], marks=pytest.mark.slow),
        pytest.param([80, 70, 0, 50], [30, 60, 0, 110], marks=pytest.mark.slow),
        ([9, 7, 1, 4], [3, 6, 0, 11]),
    ],
    ids=["no 2", "no 1", "uneven", "large", "one 2"],
)
def test_an_empty_category_is_as_if_merged_with_its_neighbour(controls, treated):
    loglik, fit = fit_table(controls, treated)
    if controls[1] and controls[2]:
        oracle = Oracle(loglik, {"c1": -0.2, "c2": 1.2, "c3": 1.3, "b": 1.5})
        assert not fit.notes
    else:
        oracle = Oracle(
            lambda c1, c3, b: loglik(c1, c3 if controls[1] else c1, c3, b),
            {"c1": -0.2, "c3": 1.3, "b": 1.5},
        )
    assert fit.loglik == approx(oracle.loglik, abs=1e-5)
    for end in fit.interval("b"):
        assert oracle.distance_to_end("b", end) < 0.01


@pytest.mark.parametrize("seed", [0, 1, *slow(2, 3, 4, 5)])
def test_a_broken_stick_in_calendar_years(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(1980, 2020, 40)
    y = rng.normal(100 + 0.2 * (x - 1980) + 1.5 * np.maximum(x - 2002, 0), 3)

    def loglik(a, b, c, knee, sigma):
        return stats.norm.logpdf(y, a + b * x + c * np.maximum(x - knee, 0), sigma)

    start = {"a": 0, "b": 0, "c": 0, "knee": 1995, "sigma": 1}
    fit = lk.mle(loglik, start, bounds={"knee": (1985, 2015), "sigma": POSITIVE})
    # Given the knee this is least squares, with closed forms for every end.
    knees = np.append(np.linspace(1985, 2015, 15_001), x[abs(x - 2000) < 15])
    ramps = np.maximum(x - knees[:, None], 0)
    X = np.stack(np.broadcast_arrays(1, x - 2000, ramps), axis=-1)
    inverse = np.linalg.inv(X.mT @ X)
    b = (inverse @ (y @ X)[..., None])[..., 0]
    squares = ((y - (X @ b[..., None])[..., 0]) ** 2).sum(axis=1)
    peak = -40 * stats.norm(0, np.sqrt(squares.min() / 40)).entropy()
    assert fit.loglik == approx(peak, abs=1e-5)
    spare = squares.min() * math.exp(DROP / 20) - squares
    inside = spare > 0
    exact = knees[inside].min(), knees[inside].max()
    assert fit.interval("knee") == approx(exact, abs=0.01)
    for i, name in [(1, "b"), (2, "c")]:
        reach = np.sqrt(spare[inside] * inverse[inside, i, i])
        exact = (b[inside, i] - reach).min(), (b[inside, i] + reach).max()
        assert fit.interval(name) == approx(exact, abs=0.0025 * np.ptp(exact)), name


@pytest.mark.parametrize(
    "counts", [[4, 5, 3, 4, 2, 1, 0, 0], [6, 2, 3, 2, 2, 1, 0, 0], [3, 6, 4, 1, 0, 0]]
)
def test_an_interval_follows_the_wall_where_a_mean_reaches_zero(counts):
    t = np.arange(len(counts))
    fit = lk.mle(lambda a, b: stats.poisson.logpmf(counts, a + b * t), {"a": 1, "b": 0})
    last_means = np.linspace(0, 2, 2001)[:, None]
    for a in fit.interval("a"):
        means = a * (1 - t / t[-1]) + last_means * t / t[-1]
        best = stats.poisson.logpmf(counts, means).sum(axis=1).max()
        assert fit.loglik - best == approx(DROP, abs=0.002)


def noisy_stick(seed):
    """The fit, and least squares at each of many knees."""
    x = np.arange(1990, 2020.0)
    noise = 6 * np.random.default_rng(seed).normal(size=30)
    y = 50 + 0.2 * (x - 1990) - 2 * np.maximum(x - 2006, 0) + noise

    def loglik(level, before, after, knee, sigma):
        mean = level + np.where(x < knee, before, after) * (x - knee)
        return stats.norm.logpdf(y, mean, sigma)

    start = {"level": 50, "before": 0, "after": -1, "knee": 2005, "sigma": 5}
    fit = lk.mle(loglik, start, bounds={"knee": (1992, 2017), "sigma": POSITIVE})
    knees = np.linspace(1992, 2017, 5001)
    apart = x - knees[:, None]
    X = np.stack([apart**0, np.minimum(apart, 0), np.maximum(apart, 0)], axis=-1)
    inverse = np.linalg.inv(X.mT @ X)
    b = (inverse @ (y @ X)[..., None])[..., 0]
    squares = ((y - (X @ b[..., None])[..., 0]) ** 2).sum(axis=1)
    return fit, knees, b, inverse.diagonal(0, 1, 2), squares


@pytest.mark.parametrize("seed", [35, *slow(16, 19, 24)])
def test_intervals_take_in_a_knee_that_is_far_from_the_best(seed):
    fit, knees, b, variances, squares = noisy_stick(seed)
    spare = squares.min() * math.exp(DROP / 15) - squares
    inside = spare > 0
    assert fit.interval("knee") == approx(knees[inside][[0, -1]], abs=0.01)
    for i, name in [(1, "before"), (2, "after")]:
        reach = np.sqrt(spare[inside] * variances[inside, i])
        exact = (b[inside, i] - reach).min(), (b[inside, i] + reach).max()
        assert fit.interval(name) == approx(exact, abs=0.002 * np.ptp(exact)), name


@pytest.mark.slow
def test_a_profile_curve_takes_the_best_knee_at_every_point():
    fit, _, b, variances, squares = noisy_stick(19)
    values, heights = fit.profile("after")
    least = (squares + (values[:, None] - b[:, 2]) ** 2 / variances[:, 2]).min(axis=1)
    assert fit.loglik - heights == approx(15 * np.log(least / squares.min()), abs=0.01)
