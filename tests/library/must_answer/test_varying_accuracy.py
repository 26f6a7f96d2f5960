"""A mixed model's likelihood, against a trapezoid rule and the multivariate normal."""

import math

import numpy as np
import pytest
from examples import POSITIVE, slow
from grouped import SITE, X, Y, fit_intercepts, line, marginal_line, trapezoid
from oracle import DROP, Oracle, crossings
from pytest import approx
from scipy import optimize, special, stats

import likelier as lk

# Each model gives its log-likelihood, labels, and a rough start. `b0` varies.


def totals_in_the_thousands(rng):
    by = np.arange(40) % 10
    y = rng.poisson(np.exp(rng.normal(7, 1, 10))[by])
    return lambda b0: stats.poisson.logpmf(y, np.exp(b0)), by, {"b0": 0}


def binary_with_a_large_sd(rng):
    by = np.arange(180) // 3
    sign = np.sign(rng.logistic(rng.normal(0.5, 5, 60)[by]))
    return lambda b0: special.log_expit(sign * b0), by, {"b0": 0}


def groups_of_one(rng):
    y = rng.poisson(np.exp(rng.normal(1, 1.2, 50)))
    return lambda b0: stats.poisson.logpmf(y, np.exp(b0)), np.arange(50), {"b0": 0}


def mostly_zeros_in_uneven_groups(rng):
    by = np.repeat(np.arange(20), rng.geometric(0.2, 20))
    y = rng.poisson(np.exp(rng.normal(-2, 2.5, 20))[by])
    return lambda b0: stats.poisson.logpmf(y, np.exp(b0)), by, {"b0": 0}


def growth_curves_with_their_own_midpoints(rng):
    by, age = np.divmod(np.arange(56), 7)
    y = rng.normal(200 * special.expit(age - rng.normal(3, 0.7, 8)[by]), 8)

    def loglik(top, b0, sigma):
        return stats.norm.logpdf(y, top * special.expit(age - b0), sigma)

    return loglik, by, {"top": 150, "b0": 2, "sigma": 20}


@pytest.mark.parametrize(
    "model",
    [
        totals_in_the_thousands,
        *slow(binary_with_a_large_sd),
        groups_of_one,
        mostly_zeros_in_uneven_groups,
        growth_curves_with_their_own_midpoints,
    ],
)
@pytest.mark.parametrize("seed", [0, *slow(1)])
def test_the_fit_is_the_maximum_of_the_exact_integral(model, seed):
    loglik, by, start = model(np.random.default_rng(seed))
    bounds = {name: POSITIVE for name in start if name == "sigma"}
    fit = lk.mle(lk.varying(loglik, "b0", by=by), start | {"sd_b0": 1}, bounds=bounds)

    def exact(**moved):
        return trapezoid(loglik, "b0", by, {**fit.estimate, **moved}).sum()

    assert (fit.loglik, fit.n) == (approx(exact(), abs=1e-4), len(by))
    for name, se in fit.se.items():
        up, down = (exact(**{name: fit.estimate[name] + s * se}) for s in (0.02, -0.02))
        assert (up - down) / 0.04 == approx(0, abs=0.01), name


@pytest.mark.parametrize("sd", [0, 1e-6, 0.3, 3])
def test_there_is_a_term_for_each_group(sd):
    values = {"b0": 2, "b1": 1, "sigma": 0.7, "sd_b0": sd}
    terms = lk.varying(line, "b0", by=SITE)(**values)
    assert terms == approx(trapezoid(line, "b0", SITE, values), abs=1e-5)


@pytest.mark.parametrize("corr", [-1, -0.6, 0, 0.95])
@pytest.mark.parametrize("sd", [0, 0.8, 50])
def test_two_correlated_effects(sd, corr):
    values = {"b0": 2, "b1": 1, "sigma": 0.7, "sd_b0": 1.5}
    values |= {"sd_b1": sd, "corr_b0_b1": corr}
    terms = lk.varying(line, ["b0", "b1"], by=SITE)(**values)
    assert terms.sum() == approx(marginal_line(**values), abs=1e-4)


@pytest.fixture(scope="module")
def counts_by_day():
    """Poisson counts whose intercept and slope on a raw predictor both vary."""
    rng, by = np.random.default_rng(3), np.arange(60) // 6
    day, (level, trend) = rng.integers(0, 30, 60), rng.normal(size=(2, 10))[:, by]
    y = rng.poisson(
        np.exp(0.8 + 1.4 * level + (0.06 - 0.035 * level) * day + trend / 4)
    )

    def loglik(b0, b1):
        return stats.poisson.logpmf(y, np.exp(b0 + b1 * day))

    return loglik, by


def test_a_slopes_sd_that_starts_far_too_large(counts_by_day):
    loglik, by = counts_by_day
    values = {"b0": 0, "b1": 0, "sd_b1": 1}
    exact = trapezoid(loglik, "b1", by, values, 40_001)
    model = lk.varying(loglik, ["b0", "b1"], by=by)
    for corr in (-0.9, 0, 0.5):
        terms = model(**values, sd_b0=0, corr_b0_b1=corr)
        assert terms == approx(exact, abs=1e-4)


def test_the_integral_over_two_effects_has_no_jump_to_spoil_a_curvature(counts_by_day):
    loglik, by = counts_by_day
    model, t = lk.varying(loglik, ["b0", "b1"], by=by), np.linspace(-1, 1, 400)[:, None]
    values = {"b0": 0.8 + t / 2, "b1": 0.06 - t / 70, "sd_b0": 1.4 + t / 3}
    values |= {"sd_b1": 0.04 - t / 100, "corr_b0_b1": -0.9 + t / 20}
    assert abs(np.diff(model(**values).sum(axis=1), 5)).max() < 5e-6


def counts_by_year(origin):
    rng, (by, t) = np.random.default_rng(0), np.divmod(np.arange(150), 15)
    level, trend = rng.normal(size=(2, 10))[:, by]
    y = rng.poisson(np.exp(3 + level + (0.05 + 0.15 * trend) * (t - 7)))

    def loglik(b0, b1):
        return stats.poisson.logpmf(y, np.exp(b0 + b1 * (2001 + t - origin)))

    return lk.varying(loglik, ["b0", "b1"], by=by)


@pytest.mark.parametrize(("b0", "sd_b1"), [(0, 1), (40, 0.02), (2, 100)])
def test_far_from_the_answer_the_origin_of_the_years_changes_no_integral(b0, sd_b1):
    raw = counts_by_year(0)(b0=b0, b1=0, sd_b0=3, sd_b1=sd_b1, corr_b0_b1=0)
    sd = math.hypot(3, 2008 * sd_b1)
    spreads = {"sd_b0": sd, "sd_b1": sd_b1, "corr_b0_b1": 2008 * sd_b1 / sd}
    centred = counts_by_year(2008)(b0=b0, b1=0, **spreads)
    assert np.isfinite(raw).all() and raw == approx(centred, abs=1e-3)


@pytest.mark.slow
def test_slopes_that_vary_on_calendar_years():
    start = {"b0": 0, "b1": 0, "sd_b0": 1, "sd_b1": 1, "corr_b0_b1": 0}
    raw, centred = (lk.mle(counts_by_year(origin), start) for origin in (0, 2008))
    assert raw.loglik == approx(centred.loglik, abs=1e-4)
    for name in ("b1", "sd_b1"):
        assert raw.estimate[name] == approx(centred.estimate[name], abs=1e-4)
        assert raw.se[name] == approx(centred.se[name], rel=0.01)


def test_a_guard_on_one_point_spoils_no_other_in_its_batch():
    def loglik(b0, b1, sigma):
        return line(b0, b1, sigma) - np.where(np.any(np.asarray(b1) > 2), np.inf, 0)

    model, fixed = lk.varying(loglik, "b0", by=SITE), {"b0": 3, "sigma": 3, "sd_b0": 1}
    fit = lk.mle(model, {"b1": 0}, fixed=fixed)
    best = optimize.minimize_scalar(lambda b1: -marginal_line(b1=b1, **fixed))
    low, high = crossings(lambda b1: marginal_line(b1=b1, **fixed), -9, best.x, 9)
    assert best.x < 2 < high
    assert fit.interval("b1") == approx((low, 2), abs=1e-3)


def test_a_call_leaves_nothing_behind_for_the_next():
    loglik, by, _ = groups_of_one(np.random.default_rng(0))
    model = lk.varying(loglik, "b0", by=by)
    first = model(b0=1, sd_b0=1)
    model(b0=-9, sd_b0=20)
    assert model(b0=1, sd_b0=1).tolist() == first.tolist()


@pytest.fixture(scope="module")
def oracle():
    return Oracle(marginal_line, {"b0": 3, "b1": 1, "sigma": 0.5, "sd_b0": 1.5})


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_responses_in_any_units(oracle, unit):
    fit = fit_intercepts(
        lambda b0, b1, sigma: stats.norm.logpdf(Y * unit, b0 + b1 * X, sigma)
    )
    assert fit.loglik + len(Y) * math.log(unit) == approx(oracle.loglik, abs=1e-4)
    for name, se in oracle.se.items():
        assert fit.estimate[name] / unit == approx(oracle.estimate[name], abs=0.01 * se)
        assert fit.se[name] / unit == approx(se, rel=0.01)
    for end in fit.interval("sd_b0"):
        assert oracle.distance_to_end("sd_b0", end / unit) < 0.02


def test_an_sd_estimated_at_zero_in_normal_data():
    by = np.arange(24) // 4
    y = np.random.default_rng(0).normal(10, 2, (6, 4))
    y = (y - 0.8 * (y.mean(axis=1, keepdims=True) - 10)).ravel()
    model = lk.varying(lambda mu, sigma: stats.norm.logpdf(y, mu, sigma), "mu", by=by)
    fit = lk.mle(model, {"mu": 0, "sigma": 1, "sd_mu": 1}, bounds={"sigma": POSITIVE})

    def profile(sd):
        def cost(sigma):
            cov = sd**2 * np.equal.outer(by, by) + sigma**2 * np.eye(24)
            return -stats.multivariate_normal.logpdf(y - y.mean(), cov=cov)

        return -optimize.minimize_scalar(cost, bounds=(0.5, 5)).fun

    assert fit.estimate["sd_mu"] == 0 and math.isnan(fit.se["sd_mu"])
    assert any("sd_mu" in note for note in fit.notes)
    assert fit.loglik == approx(profile(0), abs=1e-5)
    assert fit.se["mu"] == approx(y.std() / math.sqrt(24), rel=0.005)
    high = optimize.brentq(lambda sd: profile(sd) - profile(0) + DROP, 0, 9)
    assert fit.interval("sd_mu") == approx((0, high), abs=0.003)


@pytest.mark.slow
def test_an_sd_estimated_at_zero_in_a_negative_binomial_regression():
    rows = lk.load("salamander_counts")
    sites, first = np.unique(rows["site"], return_index=True)
    y = np.array(
        [
            rows["count"][(rows["site"] == site) & (rows["taxon"] == taxon)].sum()
            for taxon in ("DF", "DM")
            for site in sites
        ]
    )
    is_dm, mined = np.repeat([0, 1], len(sites)), np.tile(rows["mined"][first], 2)
    design = np.column_stack([is_dm, mined, is_dm * mined])

    def loglik(b0, b, size):
        return stats.nbinom.logpmf(y, size, size / (size + np.exp(b0 + design @ b)))

    # With no effect of site, each of the four cells is fitted by its mean.
    cell = 2 * is_dm + mined
    mean = (np.bincount(cell, y) / np.bincount(cell))[cell]
    best = optimize.minimize_scalar(
        lambda k: -stats.nbinom.logpmf(y, k, k / (k + mean)).sum(), bounds=(0.1, 10)
    )
    start = {"b0": 2, "b": [0, 0, 0], "size": 1, "sd_b0": 0.5}
    model = lk.varying(loglik, "b0", by=np.tile(sites, 2))
    fit = lk.mle(model, start, bounds={"size": POSITIVE})
    assert fit.estimate["sd_b0"] == 0
    assert any("sd_b0" in note for note in fit.notes)
    assert fit.loglik == approx(-best.fun, abs=1e-4)


def test_a_fixed_sd():
    values = {"b1": 1, "sigma": 0.6, "sd_b0": 2}
    fit = fit_intercepts(fixed=values)
    best = optimize.minimize_scalar(lambda b0: -marginal_line(b0, **values))
    exact = crossings(lambda b0: marginal_line(b0, **values), -9, best.x, 9)
    assert (fit.k, fit.loglik) == approx((1, -best.fun), abs=1e-5)
    assert fit.interval("b0") == approx(exact, abs=1e-3)


def test_lrt_and_compare_against_the_model_without_groups(oracle):
    pooled = lk.mle(line, {"b0": 0, "b1": 0, "sigma": 1}, bounds={"sigma": POSITIVE})
    residuals = Y - np.polyval(np.polyfit(X, Y, 1), X)
    gain = oracle.loglik - stats.norm.logpdf(residuals, 0, residuals.std()).sum()
    mixed = fit_intercepts()
    for simple in (pooled, fit_intercepts(fixed={"sd_b0": 0})):
        test = lk.lrt(simple, mixed, boundary=True)
        assert (test.statistic, test.df, test.n) == approx((2 * gain, 1, 30), abs=2e-4)
        assert test.pvalue == approx(stats.chi2.sf(2 * gain, 1) / 2, rel=1e-3)
    penalty = 2 * 4 * 30 / 25 - 2 * 3 * 30 / 26
    comparison = lk.compare({"pooled": pooled, "mixed": mixed})
    assert comparison.delta["pooled"] == approx(2 * gain - penalty, abs=2e-4)


def test_groups_of_zeros_under_a_large_sd_take_few_calls():
    counts, by = np.repeat([0, 0, 0, 3, 0, 1], 3), np.arange(18) // 3
    exposure, calls = np.exp(np.random.default_rng(0).normal(size=18)), []

    def loglik(b0):
        calls.append(b0)
        return stats.poisson.logpmf(counts, exposure * np.exp(b0))

    for sd in np.linspace(4, 8, 9):
        calls.clear()
        found = lk.varying(loglik, "b0", by=by)(b0=-1.5, sd_b0=sd)
        assert len(calls) < 50
        exact = trapezoid(loglik, "b0", by, {"b0": -1.5, "sd_b0": sd}, 2001)
        assert found == approx(exact, abs=1e-3)
