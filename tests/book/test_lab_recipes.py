"""The labs' code, taken from the pages, on other plans and other trees."""

from types import SimpleNamespace

import dendropy
import numpy as np
import pytest
from scipy import special, stats

TREE = ["def find_tips", "def shared_history", "def covariances", "def tree_loglik"]


@pytest.fixture(scope="module")
def nets(paste):
    return paste("a", ["def analyse", "def max_loglik", "def pvalues", "def power"])


@pytest.mark.slow
@pytest.mark.parametrize(("n", "rate"), [(1, 1e6), (5000, 0.002), (3, 2)])
def test_a_means_interval_ends_at_the_cut_off(nets, n, rate):
    counts = np.random.default_rng(1).poisson(rate, n)
    for end in nets.analyse(counts).interval("rate"):
        drop = n * special.kl_div(counts.mean(), end)
        assert drop == pytest.approx(stats.chi2.ppf(0.95, 1) / 2, abs=0.002)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n", "before", "after"),
    [(1, 10, 10), (1, 10, 0.1), (500, 0.02, 0.02), (2, 10_000, 9800), (300, 1, 0.8)],
)
def test_power_agrees_with_a_sum_over_both_totals(nets, n, before, after):
    first, second = stats.poisson(n * before), stats.poisson(n * after)
    a = np.arange(first.ppf(1e-6), first.isf(1e-6))[:, None]
    b = np.arange(second.ppf(1e-6), second.isf(1e-6))
    d = 2 * (special.rel_entr(a, (a + b) / 2) + special.rel_entr(b, (a + b) / 2))
    exact = np.sum(first.pmf(a) * second.pmf(b) * (stats.chi2.sf(d, 1) < 0.05))
    found = nets.power(n, before, after, np.random.default_rng(1))
    assert found == pytest.approx(exact, abs=3 * np.sqrt(exact * (1 - exact) / 4000))
    assert before != after or exact < 0.06


def test_a_plan_for_a_handful_of_bats_stops(nets):
    with pytest.raises(ValueError, match="at least 10"):
        nets.power(5, 1, 0.5, np.random.default_rng(1))


@pytest.fixture(scope="module")
def lab(paste):
    return paste("b", [*TREE, "def fit_line"])


def grow_tree(n, unit, oldest_tip, rng):
    """Join lineages at random. Returns the tree and its tips' shared times."""
    lineages = [(f"s{i}", rng.uniform(0, oldest_tip), [i]) for i in range(n)]
    now, shared = oldest_tip, np.zeros((n, n))
    while len(lineages) > 1:
        now += rng.exponential(1 / len(lineages))
        pair = [lineages.pop(rng.integers(len(lineages))) for _ in range(2)]
        for _, age, tips in pair:
            shared[np.ix_(tips, tips)] += now - age
        text = ",".join(f"{name}:{unit * (now - age)}" for name, age, _ in pair)
        lineages.append((f"({text})", now, pair[0][2] + pair[1][2]))
    return dendropy.Tree.get(data=lineages[0][0] + ";", schema="newick"), shared


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n", "time_unit", "unit", "lam", "oldest_tip"),
    [(5, 1, 1, 1, 0), (8, 1e8, 1e-4, 0.5, 0.3), (250, 1e-4, 1e5, 0.7, 0.3)],
)
def test_the_slope_agrees_with_generalised_least_squares(
    paste, lab, n, time_unit, unit, lam, oldest_tip
):
    rng = np.random.default_rng(1)
    tree, shared = grow_tree(n, time_unit, oldest_tip, rng)

    def root(lam):
        return np.linalg.cholesky(lam * shared + (1 - lam) * np.diag(np.diag(shared)))

    x, error = (root(lam) @ rng.normal(size=(n, 2))).T
    y, order = unit * (5 + 0.5 * x + error), rng.permutation(n)
    fit = lab.fit_line(tree, [f"s{i}" for i in order], x[order], y[order])
    page = paste("b", ["def slope_interval"], phylogenetic=fit, ordinary=fit)
    whiteners = [np.linalg.inv(root(lam)) for lam in np.linspace(0, 1, 201)]

    def peak(y, *columns):
        X = np.column_stack([np.ones(n), *columns])
        squares = np.ravel([np.linalg.lstsq(W @ X, W @ y)[1] for W in whiteners])
        volumes = [np.log(np.diag(W)).sum() for W in whiteners]
        return np.max(volumes - n / 2 * np.log(2 * np.pi * np.e * squares / n))

    assert fit.loglik == pytest.approx(peak(y, x), abs=0.005)
    cutoff = n / 2 * np.log1p(stats.t.ppf(0.975, n - 3) ** 2 / (n - 3))
    for end in page.slope_interval(fit):
        assert fit.loglik - peak(y - end * x) == pytest.approx(cutoff, abs=0.005)


@pytest.mark.parametrize(
    ("last", "value", "message"),
    [("t", 1, "Not on the tree"), ("s0", 1, "one row"), ("s5", np.nan, "lack a value")],
)
def test_a_table_that_does_not_match_its_tree_stops(lab, last, value, message):
    tree, _ = grow_tree(6, 1, 0, np.random.default_rng(1))
    species = ["s0", "s1", "s2", "s3", "s4", last]
    with pytest.raises(ValueError, match=message):
        lab.fit_line(tree, species, range(6), [3, 1, 4, 1, 5, value])


@pytest.mark.parametrize(("n", "unit"), [(5, 1e-6), (200, 1e6)])
def test_a_surprise_is_the_miss_from_all_the_other_species(paste, n, unit):
    rng = np.random.default_rng(1)
    shared = grow_tree(n, 1, 0.3, rng)[1]
    y, cov = unit * np.linalg.cholesky(shared) @ rng.normal(size=n), unit**2 * shared
    fit = SimpleNamespace(estimate={"b0": 0, "b1": 0, "sigma2": unit**2, "lam": 1})
    given = {"phylogenetic": fit, "shared": shared, "lamellae": y, "body": 0}
    page = paste("b", ["def covariances", "def surprises"], **given)
    weights = np.linalg.solve(cov[1:, 1:], cov[0, 1:])
    miss = (y[0] - weights @ y[1:]) / np.sqrt(cov[0, 0] - weights @ cov[0, 1:])
    assert page.surprise[0] == pytest.approx(miss)
