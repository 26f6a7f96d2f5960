"""A derived quantity's interval is the one that it would have as a parameter."""

import math

import numpy as np
import pytest
from examples import BATS, POSITIVE, fit_proportion, fit_rate, poisson, refusal
from oracle import DROP, Oracle, crossings
from pytest import approx
from reference_models import (
    REFERENCE,
    beetle_logit,
    fitted,
    occupancy_psi_mined,
    pasture_logistic,
)
from scipy import optimize, special, stats

import likelier as lk


def ld50(b0, b1):
    return 10 ** (-b0 / b1)


def assert_matches_r(interval, model, parameter):
    reference = REFERENCE[model]
    tolerance = 0.01 * reference["se"][parameter]
    assert interval == approx(reference["profile"][parameter], abs=tolerance)


def assert_matches_oracle(interval, oracle, name):
    assert interval == approx(oracle.interval(name), abs=0.01 * oracle.se[name])


def test_ld50_from_intercept_and_slope():
    assert_matches_r(fitted("beetle_logit").interval(ld50), "beetle_logit_ld50", "ld50")


def test_intercept_from_ld50_and_slope():
    fit = fitted("beetle_logit_ld50")
    interval = fit.interval(lambda slope, ld50: -slope * math.log10(ld50))
    assert_matches_r(interval, "beetle_logit", "b0")


def test_wald_interval_is_the_delta_method():
    reference = REFERENCE["beetle_logit_ld50"]
    estimate, se = reference["estimate"]["ld50"], reference["se"]["ld50"]
    interval = fitted("beetle_logit").interval(ld50, method="wald")
    assert interval == approx(stats.norm.interval(0.95, estimate, se), abs=0.01 * se)


@pytest.mark.parametrize("dose", [45, 60, 80])
def test_predicted_probability(dose):
    x = np.log10(dose)
    oracle = Oracle(
        lambda log_odds, b1: beetle_logit(log_odds - b1 * x, b1),
        {"log_odds": -60.7 + 34.27 * x, "b1": 34.27},
    )
    ends = fitted("beetle_logit").interval(lambda b0, b1: special.expit(b0 + b1 * x))
    assert_matches_oracle(tuple(special.logit(ends)), oracle, "log_odds")


def test_inflection_time_of_a_growth_curve():
    oracle = Oracle(
        lambda b1, time, b3, sigma: pasture_logistic(b1, time * b3, b3, sigma),
        {"b1": 72, "time": 39, "b3": 0.067, "sigma": 1},
    )
    interval = fitted("pasture_logistic").interval(lambda b2, b3: b2 / b3)
    assert_matches_oracle(interval, oracle, "time")


def test_ratio_of_two_rates():
    def loglik(burnt, unburnt):
        return stats.poisson.logpmf([3, 12], [burnt, unburnt])

    start = {"burnt": 1, "unburnt": 1}
    fit = lk.mle(loglik, start, bounds=dict.fromkeys(start, POSITIVE))
    # Profiling out the total leaves the binomial split of the 15 animals.
    exact = crossings(lambda r: stats.binom.logpmf(3, 15, r / (1 + r)), 1e-6, 0.25, 99)
    assert fit.interval(lambda burnt, unburnt: burnt / unburnt) == approx(
        exact, abs=1e-3
    )


@pytest.mark.parametrize("successes", [19, 20], ids=["near", "on"])
def test_product_with_one_factor_near_or_on_its_bound(successes):
    def loglik(hatch, fledge):
        return stats.binom.logpmf([successes, 9], [20, 10], [hatch, fledge])

    def profile(product):
        hatch = np.linspace(product, 1, 20001)
        first = stats.binom.logpmf(successes, 20, hatch)
        return np.max(first + stats.binom.logpmf(9, 10, product / hatch))

    start = {"hatch": 0.5, "fledge": 0.5}
    fit = lk.mle(loglik, start, bounds=dict.fromkeys(start, (0, 1)))
    exact = crossings(profile, 0.1, 0.9 * successes / 20, 0.9999)
    assert fit.interval(lambda hatch, fledge: hatch * fledge) == approx(exact, abs=1e-3)


def test_difference_of_two_occupancies_near_a_bound():
    def profile(gap):
        def cost(x):
            return -occupancy_psi_mined(x[0], x[0] - gap, x[1]).sum()

        bounds = [(max(gap, 0) + 0.01, min(1, 1 + gap)), (0.01, 0.99)]
        return -optimize.minimize(cost, [0.89, 0.6], bounds=bounds, tol=1e-12).fun

    fit = fitted("occupancy_psi_mined")
    interval = fit.interval(lambda psi_reference, psi_mined: psi_reference - psi_mined)
    assert interval == approx(crossings(profile, -0.1, 0.376733, 0.85), abs=0.0017)


@pytest.mark.parametrize(
    "transform",
    [np.log, math.log, lambda x: 1 / x, lambda x: np.exp(-x), lambda x: 1e9 * x],
    ids=["np.log", "math.log", "reciprocal", "exp", "units"],
)
def test_a_monotone_function_carries_the_ends_with_it(transform):
    interval = fit_rate(poisson(BATS)).interval(lambda rate: transform(rate))
    exact = sorted(transform(end) for end in (6.620047, 11.891662))
    assert interval == approx(exact, rel=2e-4)


@pytest.mark.parametrize("least", [8, 9.01, 9.2])
def test_a_function_with_its_least_value_inside_the_interval(least):
    interval = fit_rate(poisson(BATS)).interval(lambda rate: (rate - least) ** 2)
    assert interval == approx((0, (11.891662 - least) ** 2), abs=0.005)


def test_a_function_of_an_estimate_on_its_bound():
    interval = fit_proportion(0, 20).interval(lambda p: p / (1 - p))
    assert interval == approx((0, 0.0915691 / (1 - 0.0915691)), abs=1e-5)


def test_a_function_may_use_a_fixed_parameter():
    def loglik(rate, effort):
        return stats.poisson.logpmf(BATS, rate * effort)

    fit = fit_rate(loglik, fixed={"effort": 2})
    interval = fit.interval(lambda rate, effort: rate * effort)
    assert interval == approx((6.620047, 11.891662), abs=1e-3)


def test_level_applies_to_a_function():
    interval = fit_rate(poisson(BATS)).interval(lambda rate: 2 * rate, level=0.5)
    exact = crossings(poisson(BATS), 1, 9, 20, drop=stats.chi2.ppf(0.5, 1) / 2)
    assert interval == approx(2 * np.array(exact), abs=1e-3)


def test_a_function_of_an_unknown_name_is_refused():
    with refusal("slope"):
        fitted("beetle_logit").interval(lambda b0, slope: -b0 / slope)


def fit_two_means(top, bottom):
    return lk.mle(
        lambda a, b: stats.norm.logpdf([top, bottom], [a, b]), {"a": 1, "b": 1}
    )


@pytest.mark.parametrize("bottom", [2.1, 5])
def test_fiellers_interval_for_a_ratio(bottom):
    exact = np.roots([bottom**2 - 2 * DROP, -2 * 3 * bottom, 3**2 - 2 * DROP])
    interval = fit_two_means(3, bottom).interval(lambda a, b: a / b)
    assert interval == approx(sorted(exact), rel=1e-3)


@pytest.mark.parametrize(("top", "bottom"), [(3, 1), (1, 1), (-0.5, 1.8)])
def test_a_ratio_whose_denominator_may_be_zero_is_unbounded(top, bottom):
    # The values not rejected are two rays or the whole line. An interval spans them.
    fit = fit_two_means(top, bottom)
    assert fit.interval(lambda a, b: a / b) == (-math.inf, math.inf)
    assert fit.interval(lambda a, b: 10 ** (a / b)) == (0, math.inf)


@pytest.mark.parametrize("bottom", [1.95, 1.958, 1.959])
def test_a_denominator_that_may_only_just_be_zero(bottom):
    assert fit_two_means(3, bottom).interval(lambda a, b: a / b) == (
        -math.inf,
        math.inf,
    )


@pytest.mark.parametrize("seed", range(8))
def test_ld50_in_a_small_assay(seed):
    x = np.linspace(-2, 0, 20)
    sign = np.sign(np.random.default_rng(seed).logistic(2 + 2 * x))
    fit = lk.mle(
        lambda b0, b1: special.log_expit(sign * (b0 + b1 * x)), {"b0": 0, "b1": 0}
    )

    def profile(centre):
        def cost(slope):
            return -special.log_expit(sign * slope * (x - centre)).sum()

        return -optimize.minimize_scalar(cost).fun

    # As the centre goes off to either side, the curve becomes level.
    if profile(1e6) > fit.loglik - DROP:
        assert fit.interval(ld50) == (0, math.inf)
    else:
        centre = math.log10(ld50(**fit.estimate))
        exact = crossings(profile, -1e3, centre, 1e3)
        assert np.log10(fit.interval(ld50)) == approx(exact, rel=2e-3, abs=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_a_power_laws_prediction_is_far_surer_than_its_parameters(seed):
    rng = np.random.default_rng(seed)
    mass = 10 ** rng.uniform(1, 4, 12)
    y = 0.02 * mass**0.75 * rng.normal(1, 0.15, 12)

    def fit(unit):
        return lk.mle(
            lambda a, b, sigma: stats.norm.logpdf(y, a * (mass / unit) ** b, sigma),
            {"a": 1, "b": 1, "sigma": 1},
        )

    assert fit(1).interval(lambda a, b: a * 3000**b) == approx(
        fit(3000).interval("a"), rel=1e-3
    )


@pytest.mark.parametrize("seen", [(0, 3), (1, 5), (4, 12), (7, 11)])
@pytest.mark.parametrize(
    "quantity", [lambda p, q: q, lambda p, q: q - p, lambda p, q: p * q]
)
def test_an_interval_follows_its_quantity_through_a_steep_transformation(
    seen, quantity
):
    fit = lk.mle(
        lambda p, q: stats.binom.logpmf(seen, 12, [p, q]),
        {"p": 0.5, "q": 0.5},
        bounds={"p": (0, 1), "q": (0, 1)},
    )
    steep = fit.interval(lambda p, q: np.exp(100 * quantity(p, q)))
    assert np.log(steep) / 100 == approx(fit.interval(quantity), abs=1e-3)


def test_a_life_expectancy_has_no_upper_end_if_survival_may_be_certain():
    # Ten of 20 marked birds are seen a year later, and so are 11 of 20 known to live.
    fit = lk.mle(
        lambda phi, p: stats.binom.logpmf([10, 11], 20, [phi * p, p]),
        {"phi": 0.5, "p": 0.5},
        bounds={"phi": (0, 1), "p": (0, 1)},
    )
    low, high = fit.interval("phi")
    assert high == 1
    assert fit.interval(lambda phi: -1 / np.log(phi)) == approx(
        (-1 / math.log(low), math.inf), rel=1e-3
    )


def test_a_difference_goes_on_once_both_its_parts_can_reach_their_bound():
    seen, marked = [40, 7], [40, 8]
    fit = lk.mle(
        lambda p, q: stats.binom.logpmf(seen, marked, [p, 0.9 * q]),
        {"p": 0.5, "q": 0.5},
        bounds={"p": (0, 1), "q": (0, 1)},
    )
    # At the lower end q is 1, and p takes up the rest of the drop.
    left = DROP - fit.loglik + stats.binom.logpmf(7, 8, 0.9)
    low = fit.interval(lambda p, q: p - q)[0]
    assert low == approx(math.exp(-left / 40) - 1, abs=1e-4)


@pytest.mark.parametrize("marked", [12, 25, 100, 400])
def test_a_life_expectancy_has_a_finite_lower_end_when_all_survive(marked):
    fit = lk.mle(
        lambda p, q: stats.binom.logpmf([marked, 9], [marked, 20], [p, q]),
        {"p": 0.9999, "q": 0.5},
        bounds={"p": (0, 1), "q": (0, 1)},
    )
    assert fit.interval(lambda p: -1 / np.log(p)) == approx(
        (marked / DROP, math.inf), rel=1e-3
    )


@pytest.mark.parametrize("sizes", [(5, 12), (12, 5), (40, 12)])
def test_the_difference_between_none_and_all(sizes):
    fit = lk.mle(
        lambda p, q: stats.binom.logpmf([0, sizes[1]], sizes, [p, q]),
        {"p": 0.5, "q": 0.5},
        bounds={"p": (0, 1), "q": (0, 1)},
    )
    p = np.linspace(0, -math.expm1(-DROP / sizes[0]), 10_001)
    q = np.exp(-(DROP + sizes[0] * np.log1p(-p)) / sizes[1])
    assert fit.interval(lambda p, q: q - p) == approx(((q - p).min(), 1), abs=1e-4)


def test_a_difference_of_shares_from_logits_when_one_is_infinite():
    X = np.column_stack([np.ones(4), np.eye(4)[:, 1:]])
    fit = lk.mle(
        lambda b: stats.binom.logpmf([3, 1, 6, 3], 6, special.expit(X @ b)),
        {"b": np.zeros(4)},
    )

    def profile(gap):
        p = np.linspace(0, 1 - gap, 20_001)
        return np.max(stats.binom.logpmf(3, 6, p) + stats.binom.logpmf(6, 6, p + gap))

    interval = fit.interval(lambda b: np.diff(special.expit(X @ b)[[0, 2]])[0])
    assert interval == approx(crossings(profile, 0, 0.5, 0.99), abs=1e-3)


@pytest.mark.parametrize("seed", [18, 36])
def test_a_predicted_length_when_growth_may_be_a_straight_line(seed):
    rng = np.random.default_rng([seed, 2])
    n = rng.choice([15, 40, 150])
    age = rng.integers(1, rng.integers(6, 15), n)
    limit, k = 10 ** rng.uniform(1, 3), rng.uniform(0.15, 0.5)
    y = rng.normal(
        limit * (1 - np.exp(-k * (age + 0.5))), limit * rng.uniform(0.03, 0.1)
    )

    def length(limit, k, t0, age=4):
        return limit * (1 - np.exp(-k * (age - t0)))  # loses its digits as k nears 0

    fit = lk.mle(
        lambda limit, k, t0, s: stats.norm.logpdf(y, length(limit, k, t0, age), s),
        {"limit": y.max(), "k": 0.3, "t0": 0, "s": y.std()},
        bounds=dict.fromkeys(["limit", "k", "s"], POSITIVE),
    )
    # Given k and the length at 4, the curve is a regression through the origin.
    x = -np.expm1(-np.geomspace(1e-8, 3, 3000)[:, None] * (age - 4))
    for end in fit.interval(length):
        squares = ((y - end) ** 2).sum() - (x @ (y - end)) ** 2 / (x**2).sum(axis=1)
        best = -n * stats.norm(0, np.sqrt(squares.min() / n)).entropy()
        assert fit.loglik - best == approx(DROP, abs=0.005)


def test_a_difference_goes_on_when_one_part_must_leave_its_bound():
    # The first rate is best at 1, and the second can get there at little cost.
    fit = lk.mle(
        lambda p, q: stats.binom.logpmf([12, 15], [12, 20], [p, 0.8 * q]),
        {"p": 0.5, "q": 0.5},
        bounds={"p": (0, 1), "q": (0, 1)},
    )
    left = DROP - fit.loglik + stats.binom.logpmf(15, 20, 0.8)
    low = fit.interval(lambda p, q: p - q)[0]
    assert low == approx(math.exp(-left / 12) - 1, abs=1e-4)
