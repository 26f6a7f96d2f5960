"""The code of chapters 12 and 17, taken from the pages, on other people's data."""

import json
from pathlib import Path
from types import SimpleNamespace

import formulaic
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import linalg, optimize, sparse, special, stats

import likelier as lk
from literate.parse import read_page

ROOT = Path(__file__).parents[2]
IN_R = {
    fit["id"]: fit
    for name in ["reference-fits.json", "further-fits.json"]
    for fit in json.loads((ROOT / "tests/library" / name).read_text())["fits"]
}
SITES, SLOPES = "12-sites-and-individuals.md", "17-mixed-models-in-practice.md"
COUNTS = ["seal = ", "def loglik", "by_site = "]
RECIPE = ["def t_level", "def fit_slopes", "def reml", "def check"]
Z = np.linspace(-9, 9, 3601)


def run(page, markers, **names):
    """Run the first block that holds each marker, as far as its demonstration."""
    blocks = [b.code.source for b in read_page(ROOT / "docs/chapters" / page).blocks]
    given = dict(np=np, pd=pd, lk=lk, stats=stats, special=special, sparse=sparse)
    given |= dict(plt=plt, formulaic=formulaic, SimpleNamespace=SimpleNamespace)
    names = given | names
    for marker in markers:
        source = next(source for source in blocks if marker in source)
        exec(source.split("\nprint(")[0].split("\nusual, ")[0], names)
    return SimpleNamespace(**names)


def fit_counts(rows):
    library = SimpleNamespace(load=lambda _: rows, mle=lk.mle, varying=lk.varying)
    return run(SITES, COUNTS, lk=library)


def assert_recovers(fit, truths):
    for name, truth in truths.items():
        assert abs(fit.estimate[name] - truth) < 3 * fit.se[name], name


def test_one_added_line_gives_lme4s_table_from_shuffled_columns():
    rows = pd.DataFrame(lk.load("salamander_counts")).query("taxon == 'DM'")
    rows = rows.sample(frac=1, random_state=1)

    def loglik(b0, b1):
        return stats.poisson.logpmf(rows["count"], np.exp(b0 + b1 * rows["mined"]))

    by_site = lk.varying(loglik, "b0", by=rows["site"])
    table = pd.DataFrame(lk.mle(by_site, {"b0": 0, "b1": 0, "sd_b0": 1}).table())
    r = IN_R["salamander_site_intercepts"]
    expected = [[r["estimate"][n], r["se"][n], *r["profile"][n]] for n in r["se"]]
    np.testing.assert_allclose(table.iloc[:, 1:], expected, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sites", "visits", "typical"), [(23, 20, 20), (12, 3, 5000), (300, 2, 0.5)]
)
def test_counts_of_any_size_with_missed_visits(sites, visits, typical):
    rng = np.random.default_rng(sites)
    site = np.repeat(np.arange(sites), visits)
    log_mean = np.log(typical) - site % 2 + rng.normal(size=sites)[site]
    rows = pd.DataFrame({"site": site.astype(str), "mined": site % 2, "taxon": "DM"})
    rows["count"] = rng.poisson(np.exp(log_mean))
    rows["count"] = rows["count"].mask(rng.random(site.size) < 0.15)
    page = fit_counts(rows.sample(frac=1, random_state=1))
    fit = page.site_fit
    assert_recovers(fit, {"b0": np.log(typical), "b1": -1, "sd_b0": 1})
    if typical > 10:  # Each site's mean is then all but known.
        kinds = page.streams["mined"].value_counts()
        between = fit.estimate["sd_b0"] * np.sqrt((1 / kinds).sum())
        assert fit.se["b1"] == pytest.approx(between, rel=0.02)


def areas(terms, site):
    """Each site's log heights along Z, ready to add up by the trapezoid rule."""
    totals = pd.DataFrame(terms.T).groupby(site).sum().to_numpy()
    return totals + special.log_softmax(-(Z**2) / 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sites", "visits", "typical", "size"),
    [
        (4, 3, 5, 2),
        (12, 3, 5000, 5),
        (100, 2, 0.5, 1),
        (8, 40, 20, 3),
        (12, 4, 10, 1e9),
    ],
)
def test_negative_binomial_sites_agree_with_the_trapezoid_rule(
    paste, sites, visits, typical, size
):
    rng, site = np.random.default_rng(1), np.repeat(np.arange(sites), visits)
    means = typical * np.exp(rng.normal(size=sites)[site] - site % 2)
    given = {"count": rng.poisson(rng.gamma(size, means / size)), "mined": site % 2}
    page = paste(12, ["def negbin_loglik"], site=site, **given)
    best = page.both_fit.estimate
    b0, r = best["b0"] + best["sd_b0"] * Z, min(best["size"], 1e9)
    mu = np.exp(b0[:, None] + best["b1"] * page.mined)
    heights = areas(stats.nbinom.logpmf(page.count, r, r / (r + mu)), site)
    exact = special.logsumexp(heights, axis=1).sum()
    assert page.both_fit.loglik == pytest.approx(exact, abs=2e-4)
    drawn = page.both.sample(page.both_fit, 4000, rng=1)["b0"]
    pooled = special.softmax(heights, axis=1) @ b0
    assert drawn.mean(axis=0) == pytest.approx(pooled[page.both.groups], abs=0.06)


def test_an_infinite_size_is_checked_by_poisson_counts(paste):
    fit = SimpleNamespace(estimate={"b0": 2, "b1": 0, "size": np.inf, "sd_b0": 0})
    given = {"belongs": np.eye(6), "streams": range(6), "mined": np.arange(6) % 2}
    rng = np.random.default_rng(1)
    counts = paste(12, ["def summarise"], both_fit=fit, rng=rng, **given).replicas
    assert [counts.mean(), counts.var()] == pytest.approx([np.e**2] * 2, rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(("mice", "b0", "sd"), [(6, 0, 1), (2000, 0, 1), (100, 0, 5)])
def test_any_number_of_mice(paste, highest, mice, b0, sd):
    rng = np.random.default_rng(1)
    caught = rng.binomial(1, special.expit(rng.normal(b0, sd, mice)), (6, mice))
    table = {f"occasion{i + 1}": row for i, row in enumerate(caught)}
    page = paste(12, ["def mouse_loglik"], deer_mice=table)
    tally = np.bincount(page.recaptures, minlength=4)

    def loglik(x):
        p = special.expit(x[0] + x[1] * Z[:, None])
        heights = areas(stats.binom.logpmf(range(4), 3, p), np.arange(4))
        return tally @ special.logsumexp(heights, axis=1)

    assert page.mouse_fit.loglik == pytest.approx(highest(loglik, [0.5, 1]), abs=2e-4)


@pytest.mark.slow
def test_the_tabulated_statistic_is_the_librarys():
    totals, mined = np.array([3, 14, 9, 1, 0, 4]), np.arange(6) >= 3
    by_site = lk.varying(
        lambda b0, b1: stats.poisson.logpmf(totals, np.exp(b0 + b1 * mined)),
        "b0",
        by=range(6),
    )
    start = {"b0": 1, "b1": 0, "sd_b0": 1}
    test = lk.lrt(lk.mle(by_site, start, fixed={"b1": 0}), lk.mle(by_site, start))
    quick = run(SITES, ["def statistic"]).statistic(*totals.reshape(2, 1, 3))
    assert quick[0] == pytest.approx(test.statistic, abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sites", "total", "sd", "least", "most"),
    [
        (6, 7, 1, 0.94, 0.965),
        (10, 7, 1, 0.94, 0.96),
        (6, 30, 0.5, 0.94, 0.965),
        (6, 1.5, 1, 0.95, 0.99),
        (6, 7, 0.2, 0.95, 0.995),
    ],
)
def test_the_t_cut_off_mends_coverage(sites, total, sd, least, most):
    page = run(SITES, ["def t_level", "def statistic"])
    rng = np.random.default_rng(1)
    totals = rng.poisson(total * np.exp(rng.normal(0, sd, (2, 6000, sites // 2))))
    needed = stats.chi2.cdf(page.statistic(*totals), 1)
    assert least < np.mean(needed < page.t_level(sites, sites - 2)) < most
    assert sd < 0.5 or np.mean(needed < 0.95) < 0.925


@pytest.fixture(scope="module")
def recipe():
    return run(SLOPES, [*RECIPE, "spruce = "])


def test_the_recipe_agrees_with_lmer(recipe):
    rows = recipe.spruce.sample(frac=1, random_state=1)
    m, r = (
        recipe.fit_slopes("log_size ~ t * ozone", rows, "t", "tree"),
        IN_R["spruce_slopes"],
    )
    in_r = ["b0", "b1", "b_ozone", "b_both", "sigma", "sd_b0", "sd_b1", "corr_b0_b1"]
    expected = [[r["estimate"][name], *r["profile"][name]] for name in in_r]
    table = pd.DataFrame(m.fit.table())
    np.testing.assert_allclose(table[["estimate", "low", "high"]], expected, atol=1e-3)
    restricted = recipe.reml(m).estimate
    found = [restricted[name] for name in ["sd_intercept", "sd_slope", "sigma"]]
    np.testing.assert_allclose(found, list(r["reml"].values()), atol=1e-4)


def growth(groups, rows, seed, unit=1.0, sd_slope=0.3):
    """Scattered dates, unequal records and text labels, in no order."""
    rng = np.random.default_rng(seed)
    who = rng.integers(groups, size=groups * rows)
    t, x = rng.uniform(-1, 2, who.size), who % 2
    z0, z1 = rng.normal(size=(2, groups))[:, who]
    y = 3 + t - 0.5 * x * t + z0 + sd_slope * (0.6 * z0 + 0.8 * z1) * t
    y = unit * rng.normal(y, 0.2)
    return pd.DataFrame({"y": y, "t": t, "x": x, "who": [f"n{i}" for i in who]})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("groups", "rows", "unit"), [(300, 3, 1), (12, 60, 1e4), (30, 6, 1e-3)]
)
def test_slopes_are_recovered_in_any_design_and_units(recipe, groups, rows, unit):
    m = recipe.fit_slopes("y ~ t * x", growth(groups, rows, 1, unit), "t", "who")
    truths = {"b[t]": 1, "b[t:x]": -0.5, "sd_slope": 0.3, "sigma": 0.2}
    assert_recovers(m.fit, {name: unit * value for name, value in truths.items()})


@pytest.mark.slow
def test_reml_is_the_likelihood_of_the_error_contrasts(recipe):
    m = recipe.fit_slopes("y ~ t * x", growth(10, 5, 2), "t", "who")
    contrasts, same = linalg.null_space(m.X.T), m.index[:, None] == m.index
    line = np.column_stack([np.ones_like(m.t), m.t])

    def cost(x):
        root = np.array([[x[1], 0], [x[2], x[3]]])
        V = same * (line @ root @ root.T @ line.T) + x[0] ** 2 * np.eye(len(line))
        cov = contrasts.T @ V @ contrasts
        return -stats.multivariate_normal.logpdf(m.y @ contrasts, cov=cov)

    x, found = optimize.minimize(cost, [0.2, 1, 0.1, 0.3]).x, recipe.reml(m).estimate
    assert found["sd_intercept"] == pytest.approx(abs(x[1]), rel=1e-3)
    assert found["sd_slope"] == pytest.approx(np.hypot(*x[2:]), rel=1e-3)


@pytest.mark.slow
def test_with_eight_trees_the_interval_is_students(recipe):
    few = recipe.spruce[recipe.spruce["tree"].isin([5, 6, 7, 8, 60, 61, 62, 63])]
    m = recipe.fit_slopes("log_size ~ t * ozone + I(t**2)", few, "t", "tree")
    slopes = np.polyfit(m.t[:5], m.y.reshape(8, 5).T, 1)[0]
    exact = stats.ttest_ind(slopes[:4], slopes[4:]).confidence_interval()
    found = m.fit.interval("b[t:ozone]", recipe.t_level(8, 6))
    np.testing.assert_allclose(found, exact, atol=1e-3)


@pytest.mark.slow
def test_the_bootstrap_simulates_the_fitted_covariance(recipe):
    m = recipe.fit_slopes("y ~ t * x", growth(12, 4, 3), "t", "who")
    rng = np.random.default_rng(1)
    simulated = run(SLOPES, ["def simulate"], null=m, rng=rng).experiments
    fitted = stats.multivariate_normal(simulated.mean(axis=0), np.cov(simulated.T))
    assert fitted.logpdf(m.y) == pytest.approx(m.fit.loglik, abs=0.6)


@pytest.mark.slow
def test_slopes_that_do_not_vary_still_give_a_table(recipe):
    m = recipe.fit_slopes("y ~ t * x", growth(8, 5, 1, sd_slope=0), "t", "who")
    table = pd.DataFrame(m.fit.table(recipe.t_level(8, 6)))
    table = table.set_index("parameter")
    assert table.loc["b[t:x]", "low"] < -0.5 < table.loc["b[t:x]", "high"]
    assert table.loc["sd_slope", "low"] == 0


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.assign(y=rows["y"].shift()), "null"),
        (lambda rows: rows.assign(t=rows["t"] + 2000), "within its range"),
        (lambda rows: rows.assign(who=rows.index), "never changes"),
        (lambda rows: rows.assign(x=1), "redundant"),
        (lambda rows: rows.assign(who=rows["who"].shift()), "missing"),
    ],
)
def test_doubtful_data_stop_the_recipe(recipe, spoil, message):
    with pytest.raises((ValueError, lk.InferenceError), match=message):
        recipe.fit_slopes("y ~ t * x", spoil(growth(10, 5, 1)), "t", "who")


@pytest.mark.slow
def test_each_broods_posterior_agrees_with_a_fine_grid():
    page = run(SLOPES, ["upland = "])
    priors = {"b0": stats.norm(1, 2), "sd_b0": stats.halfnorm()}
    posterior = lk.mcmc(page.by_brood, priors, rng=1)
    drawn = page.by_brood.sample(posterior, 1000, rng=2)["b0"]

    values = np.arange(-6, 6, 0.02)
    terms = pd.DataFrame(page.tick_loglik(values[:, None]).T)
    own = np.exp(terms.groupby(page.upland["brood"].to_numpy()).sum().to_numpy())
    b0, sd = np.mgrid[-2:3.5:0.1, 0.025:3.5:0.05].reshape(2, -1)
    given = stats.norm.pdf(values, b0[:, None], sd[:, None])
    areas = given @ own.T
    weights = areas.prod(axis=1) * priors["b0"].pdf(b0) * priors["sd_b0"].pdf(sd)
    mass = (weights[:, None] / areas).T @ given * own
    exact = mass @ values / mass.sum(axis=1)
    np.testing.assert_allclose(drawn.mean(axis=0), exact, atol=0.08)
