"""Ordinary regressions, with any units and origins, from a start of zeros."""

import numpy as np
import pytest
from examples import POSITIVE
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from oracle import DROP, crossings
from pytest import approx
from scipy import special, stats

import likelier as lk

seeded = settings(
    derandomize=True,
    max_examples=15,
    deadline=None,
    database=None,
    phases=[Phase.generate],
)
seeds, sizes = st.integers(0, 999), st.integers(40, 200)
units = st.integers(-6, 6).map(lambda power: 10.0**power)
origins = st.sampled_from([0, 3, -30, 300, 3000])  # in SDs: calendar years are 300
predictors = st.lists(st.tuples(units, origins), min_size=1, max_size=3)


def designs(rng, n, predictors):
    """A well-scaled design, and the matrix that turns it into the raw one."""
    unit, origin = np.transpose(predictors)
    x = rng.normal(size=(n, len(unit))) + rng.normal(size=(n, 1)) / 2
    to_raw = np.diag([1, *unit])
    to_raw[0, 1:] = unit * origin
    return np.column_stack([np.ones(n), x]), to_raw


def on_raw_scale(to_raw, b, cov):
    back = np.linalg.inv(to_raw)
    return back @ b, np.sqrt(np.diag(back @ cov @ back.T))


@seeded
@given(seeds, sizes, predictors, units, origins)
def test_least_squares(seed, n, predictors, unit, origin):
    rng = np.random.default_rng(seed)
    neat, to_raw = designs(rng, n, predictors)
    X, y = (
        neat @ to_raw,
        unit * rng.normal(origin + neat @ rng.normal(size=len(to_raw))),
    )
    b = np.linalg.lstsq(neat, y)[0]
    sigma = (y - neat @ b).std()
    b, se = on_raw_scale(to_raw, b, sigma**2 * np.linalg.inv(neat.T @ neat))
    fit = lk.mle(
        lambda b, sigma: stats.norm.logpdf(y, X @ b, sigma),
        {"b": np.zeros(len(b)), "sigma": 1},
        bounds={"sigma": POSITIVE},
    )
    assert fit.loglik == approx(-n * stats.norm(0, sigma).entropy(), abs=1e-5)
    assert (fit.estimate["b"] - b) / se == approx(0, abs=0.005)
    assert fit.se["b"] / se == approx(1, rel=0.005)
    low, high = fit.interval("b")
    reach = np.sqrt(n * np.expm1(2 * DROP / n))
    assert np.concatenate([b - low, high - b]) / np.tile(se, 2) == approx(
        reach, abs=0.01
    )
    assert not fit.notes


@pytest.mark.parametrize("unit", [1e6, 1e8, 1e11])
@pytest.mark.parametrize(("levels", "size"), [(4, 2), (6, 3), (12, 10)])
def test_a_factor_with_a_response_in_billions(levels, size, unit):
    level = np.repeat(np.arange(levels), size)
    y = unit * np.random.default_rng(levels).normal(50 + level)
    fit = lk.mle(
        lambda a, b, sigma: stats.norm.logpdf(y, a + np.append(0, b)[level], sigma),
        {"a": 0, "b": np.zeros(levels - 1), "sigma": 1},
        bounds={"sigma": POSITIVE},
    )
    means = np.bincount(level, y) / size
    se = (y - means[level]).std() * np.sqrt(2 / size)
    assert fit.estimate["b"] == approx(means[1:] - means[0], abs=0.005 * se)
    assert fit.se["b"] == approx(se, rel=0.005)


# For a canonical link: the log-probability, the mean, the variance and a simulator.
FAMILIES = {
    "poisson": (stats.poisson, np.exp, lambda mean: mean),
    "logistic": (stats.bernoulli, special.expit, lambda mean: mean * (1 - mean)),
}


def fisher_scoring(family, X, y, offset=0):
    distribution, inverse_link, variance = FAMILIES[family]
    b = np.zeros(X.shape[1])
    for _ in range(30):
        mean = inverse_link(offset + X @ b)
        cov = np.linalg.inv(X.T * variance(mean) @ X)
        b += (cov @ X.T @ (y - mean)).clip(-1, 1)
    return b, cov, distribution.logpmf(y, mean).sum()


def assert_is_the_glm(family, neat, to_raw, y):
    distribution, inverse_link, _ = FAMILIES[family]
    X = neat @ to_raw
    fit = lk.mle(
        lambda b: distribution.logpmf(y, inverse_link(X @ b)),
        {"b": np.zeros(len(to_raw))},
    )
    b, cov, peak = fisher_scoring(family, neat, y)
    raw, se = on_raw_scale(to_raw, b, cov)
    assert fit.loglik == approx(peak, abs=1e-5)
    assert (fit.estimate["b"] - raw) / se == approx(0, abs=0.005)
    assert fit.se["b"] / se == approx(1, rel=0.005)
    assert not fit.notes

    def profile(slope):
        return fisher_scoring(family, neat[:, :-1], y, slope * neat[:, -1])[2]

    last = cov[-1, -1] ** 0.5
    exact = crossings(profile, b[-1] - 4 * last, b[-1], b[-1] + 4 * last)
    found = np.multiply(fit.interval(f"b[{len(b) - 1}]"), to_raw[-1, -1])
    assert found == approx(exact, abs=0.01 * last)
    return fit


@pytest.mark.parametrize("family", FAMILIES)
@seeded
@given(seeds, sizes, predictors)
def test_generalised_linear_models(family, seed, n, predictors):
    rng, (distribution, inverse_link, _) = np.random.default_rng(seed), FAMILIES[family]
    neat, to_raw = designs(rng, n, predictors)
    mean = inverse_link(neat @ rng.uniform(-0.6, 0.6, len(to_raw)))
    assert_is_the_glm(family, neat, to_raw, distribution.rvs(mean, random_state=rng))


@pytest.mark.parametrize("seed", range(1, 7))
def test_counts_against_area_in_square_metres(seed):
    rng = np.random.default_rng(seed)
    area, y = rng.lognormal(9, 1, 200), rng.poisson(3, 200)
    neat = np.column_stack([np.ones(200), area / 1e4])
    fit = assert_is_the_glm("poisson", neat, np.diag([1, 1e4]), y)
    if seed == 1:
        assert fit.se["b"] == approx([0.04978, 2.243e-6], rel=0.001)


@pytest.mark.parametrize(("origin", "day"), [(1_714_521_600, 86_400), (0, 1)])
def test_counts_against_seconds_since_1970(origin, day):
    time, y = origin + 7 * day * np.arange(8), [3, 5, 4, 8, 9, 13, 12, 19]
    fit = lk.mle(
        lambda a, b: stats.poisson.logpmf(y, np.exp(a + b * time)), {"a": 0, "b": 0}
    )
    assert fit.loglik == approx(-16.349783, abs=1e-5)
    assert fit.estimate["b"] * day == approx(0.0346418, abs=4e-5)


@pytest.mark.parametrize("b0", [-57.75780506756372, -60, -30])
def test_a_slope_far_from_its_start_when_the_intercept_is_fixed(b0):
    beetles, y = lk.load("flour_beetles"), [6, 7, 28, 35, 51, 51, 60, 59]
    x, exposed = np.log10(beetles["dose_mg_l"]), beetles["exposed"]

    def loglik(b0, b1):
        return stats.binom.logpmf(y, exposed, special.expit(b0 + b1 * x))

    slopes = -b0 / 1.77 + np.linspace(-2, 2, 40_001)
    best = slopes[loglik(b0, slopes[:, None]).sum(axis=1).argmax()]
    fit = lk.mle(loglik, {"b0": 0, "b1": 0}, fixed={"b0": b0})
    assert fit.estimate["b1"] == approx(best, abs=4e-4)
