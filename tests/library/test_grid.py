"""`grid` places itself, to 0.001 posterior SD."""

import numpy as np
import pytest
from examples import assert_marginal
from pytest import approx
from scipy import stats

import likelier as lk


@pytest.mark.parametrize(
    ("exact", "prior"),
    [
        (stats.norm(1234.5, 1e-4), stats.norm(0, 1000)),
        (stats.norm(3e-9, 1e-10), stats.uniform(0, 1)),
        (stats.expon(0, 1e-5), stats.expon(0, 10)),
        (stats.norm(60, 0.5), stats.norm(0, 1)),
        (stats.t(3, 5), stats.cauchy()),
        (stats.lognorm(1.5), stats.halfcauchy()),
        (stats.laplace(2, 0.3), stats.norm(0, 5)),
        (stats.pareto(6, scale=7.3), stats.halfcauchy(0, 20)),
    ],
    ids=["spike", "tiny", "bound", "tail", "heavy", "skewed", "corner", "hard edge"],
)
def test_one_parameter(exact, prior):
    posterior = lk.grid(lambda x: exact.logpdf(x) - prior.logpdf(x), {"x": prior})
    assert_marginal(posterior, "x", exact)
    assert posterior.log_evidence == approx(0, abs=0.001)


def test_two_unequal_peaks():
    peaks = [stats.Normal(mu=-8, sigma=2), stats.Normal(mu=15, sigma=0.2)]
    exact, prior = stats.Mixture(peaks, weights=[0.9, 0.1]), stats.norm(0, 20)
    posterior = lk.grid(lambda x: exact.logpdf(x) - prior.logpdf(x), {"x": prior})
    ends = stats.norm.ppf([0.025 / 0.9, 0.75], [-8, 15], [2, 0.2])
    assert posterior.mean["x"] == approx(-5.7, abs=0.007)
    assert posterior.interval("x") == approx(tuple(ends), abs=0.007)


@pytest.mark.parametrize("k", [2, 3])
def test_a_narrow_ridge(k):
    rng = np.random.default_rng(k)
    year = np.arange(2000.0, 2020)
    design = np.column_stack([year**0, year, year + rng.normal(0, 0.1, 20)])[:, :k]
    y = rng.normal(0.3 * (year - 2000))

    def loglik(a, b, c=0.0):
        return stats.norm.logpdf(y, a + b * year + c * design[:, -1])

    cov = np.linalg.inv(design.T @ design + np.eye(k) / 1000**2)
    priors = dict.fromkeys("abc"[:k], stats.norm(0, 1000))
    posterior = lk.grid(loglik if k == 3 else lambda a, b: loglik(a, b), priors)
    for name, mean, variance in zip(
        priors, cov @ design.T @ y, np.diag(cov), strict=True
    ):
        assert_marginal(posterior, name, stats.norm(mean, variance**0.5))


def test_a_banana():
    wide = stats.norm(0, 30)
    posterior = lk.grid(
        lambda x, y: stats.norm.logpdf(y, x**2, 0.3) - wide.logpdf(y),
        {"x": stats.norm(), "y": wide},
    )
    assert_marginal(posterior, "x", stats.norm())
    assert (posterior.mean["y"], posterior.sd["y"]) == approx(
        (1, 2.09**0.5), abs=0.0014
    )


def test_a_hard_edge_across_two_parameters():
    posterior = lk.grid(
        lambda a, b: np.where(a < b, 0, -np.inf), dict.fromkeys("ab", stats.uniform())
    )
    assert_marginal(posterior, "a", stats.beta(1, 2))
    assert_marginal(posterior, "b", stats.beta(2, 1))
