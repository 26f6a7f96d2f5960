"""Ordinary models with raw predictors and wide priors, and what they cost."""

import numpy as np
import pandas as pd
import pytest
from examples import assert_marginal, both_bayesian_verbs, refusal, seeded_mcmc
from pytest import approx
from scipy import special, stats

import likelier as lk


def counted(loglik):
    calls = []

    def counting(b, sigma):
        calls.append(None)
        return loglik(b, sigma)

    return counting, calls


def regression(design, y):
    return lambda b, sigma: -(((y - design @ b) / sigma) ** 2) / 2 - np.log(sigma)


def assert_student(posterior, design, y):
    """Under flat priors on b and sigma, each coefficient has a t distribution."""
    best, (squares,), *_ = np.linalg.lstsq(design, y)
    df = len(y) - len(best) - 1
    scales = np.sqrt(squares / df * np.linalg.inv(design.T @ design).diagonal())
    for i, (centre, scale) in enumerate(zip(best, scales, strict=True)):
        assert_marginal(posterior, f"b[{i}]", stats.t(df, centre, scale))


def test_a_regression_with_an_interaction_in_raw_units():
    rng = np.random.default_rng(0)
    species, flipper = np.eye(3)[rng.integers(0, 3, 333)], rng.normal(200, 14, 333)
    design = np.column_stack(
        [species, species * flipper[:, None], rng.random(333) < 0.5]
    )
    y = rng.normal(35 * flipper - 3000, 300)
    priors = {"b": [stats.norm(0, 1e6)] * 7, "sigma": stats.uniform(0, 1e4)}
    assert_student(seeded_mcmc(regression(design, y), priors), design, y)


def test_a_poisson_regression_with_fourteen_coefficients():
    rng = np.random.default_rng(0)
    group = rng.integers(0, 14, 600)
    y = rng.poisson(np.exp(rng.normal(0, 1, 14))[group])
    # Each group's log rate is a log-gamma variable, whatever the coding of the design.
    coding = np.tril(rng.normal(1, 0.3, (14, 14))) * rng.lognormal(0, 2, 14)
    design = coding[group]
    posterior = seeded_mcmc(
        lambda b: y * (design @ b) - np.exp(design @ b),
        {"b": stats.norm(np.zeros(14), 1e4)},
    )
    log_rates = special.digamma(np.bincount(group, y)) - np.log(np.bincount(group))
    errors = posterior.mean["b"] - np.linalg.solve(coding, log_rates)
    assert abs(errors / posterior.mcse["b"]).max() < 4


@pytest.mark.parametrize("groups", [8, pytest.param(18, marks=pytest.mark.slow)])
def test_a_non_centred_hierarchy(groups):
    y = np.random.default_rng(0).normal(0, 2, groups)
    priors = {
        "mu": stats.norm(0, 5),
        "sd": stats.halfnorm(0, 3),
        "z": [stats.norm()] * groups,
    }
    posterior = seeded_mcmc(lambda mu, sd, z: -((y - mu - sd * z) ** 2) / 2, priors)
    sd = np.arange(0.01, 12, 0.02)
    mass = priors["sd"].pdf(sd) * [
        stats.multivariate_normal.pdf(y, cov=np.eye(groups) * (1 + s**2) + 25)
        for s in sd
    ]
    exact = np.average(sd, weights=mass)
    assert posterior.mean["sd"] == approx(exact, abs=4 * posterior.mcse["sd"])


def test_a_nearly_normal_posterior_costs_about_two_evaluations_a_draw():
    rng = np.random.default_rng(0)
    design = np.column_stack([np.ones(100), rng.normal(size=(100, 3))])
    loglik, calls = counted(regression(design, rng.normal(design @ [1, 2, 3, 4], 2)))
    priors = {"b": [stats.norm(0, 10)] * 4, "sigma": stats.halfnorm(0, 5)}
    runs = [lk.mcmc(loglik, priors, rng=seed) for seed in range(3)]
    assert len(calls) < 2.2 * sum(min(*run.ess["b"], run.ess["sigma"]) for run in runs)


def test_a_smooth_grid_of_three_parameters_costs_tens_of_thousands():
    rng = np.random.default_rng(0)
    design = np.column_stack([np.ones(40), rng.normal(2000, 10, 40)])
    y = rng.normal(design @ [1, 2], 2)
    loglik, calls = counted(regression(design, y))
    posterior = lk.grid(
        loglik, {"b": [stats.norm(0, 1e6)] * 2, "sigma": stats.uniform(0, 100)}
    )
    assert len(calls) < 50_000
    assert_student(posterior, design, y)


GROUP = np.repeat(np.arange(10), 4)
MASS = np.random.default_rng(1).normal(np.linspace(-2, 2, 10)[GROUP])
BY_GROUP = lk.varying(lambda mu: -((MASS - mu) ** 2) / 2, "mu", by=GROUP)


@both_bayesian_verbs
def test_a_varying_model_and_leaving_out_its_groups(verb):
    priors = {"mu": stats.norm(0, 5), "sd_mu": stats.halfnorm(0, 3)}
    means = np.bincount(GROUP, MASS) / 4
    within = np.bincount(GROUP, (MASS - means[GROUP]) ** 2)

    def closed_form(mu, sd_mu):
        spread = np.sqrt(sd_mu**2 + 1 / 4)
        return stats.norm.logpdf(means, mu, spread) - within / 2 + np.log(np.pi / 2) / 2

    posterior, exact = verb(BY_GROUP, priors), lk.grid(closed_form, priors)
    error = 4 * posterior.mcse["sd_mu"] if verb is seeded_mcmc else 0.001
    assert posterior.mean["sd_mu"] == approx(exact.mean["sd_mu"], abs=error)
    assert posterior.loo() == approx(exact.loo(), abs=0.08)


@both_bayesian_verbs
def test_a_prior_that_allows_a_negative_sd_is_refused(verb):
    with refusal("'sd_mu'", "50.0%", "halfnorm"):
        verb(BY_GROUP, {"mu": stats.norm(0, 5), "sd_mu": stats.norm(0, 3)})


@pytest.mark.slow
def test_a_pandas_total_does_not_skip_impossible_terms():
    table = pd.DataFrame({"x": np.arange(8.0), "y": [1, 3, 2, 6, 5, 9, 8, 12]})
    x, y = table.to_numpy().T

    def total(a, b):
        mu = a + b * table.x
        return (table.y * np.log(mu) - mu - special.gammaln(table.y + 1)).sum()

    priors = dict.fromkeys("ab", stats.norm(0, 10))
    a, b = np.linspace(0, 7, 141)[:, None], np.linspace(-0.5, 3.5, 81)
    mass = np.nan_to_num(stats.poisson.pmf(y, a[..., None] + b[:, None] * x)).prod(-1)
    mass = (mass * priors["a"].pdf(a) * priors["b"].pdf(b)).sum(axis=0)
    exact = np.average(b, weights=mass)
    posterior = lk.mcmc(total, priors, ess=400, rng=1)
    assert posterior.mean["b"] == approx(exact, abs=4 * posterior.mcse["b"])


@pytest.mark.parametrize("seed", range(3))
def test_heavy_tailed_priors_that_reach_rounding_error(seed):
    rng = np.random.default_rng(2)
    y, prior = rng.binomial(10, rng.beta(8, 8, 15)), stats.halfcauchy(0, 10)
    # The same likelihood as a product of ratios, which loses no digits.
    b = np.geomspace(0.01, 1e8, 600)
    a = b[:, None]
    logs = sum(
        (y > i).sum() * np.log(a + i)
        + (10 - y > i).sum() * np.log(b + i)
        - len(y) * np.log(a + b + i)
        for i in range(10)
    )
    mass = np.exp(logs) * a * prior.pdf(a) * b * prior.pdf(b)
    posterior = lk.mcmc(
        lambda a, b: stats.betabinom.logpmf(y, 10, a, b),
        {"a": prior, "b": prior},
        rng=seed,
    )
    log_a, exact = np.log(posterior.draws["a"]), (mass * np.log(a)).sum() / mass.sum()
    assert log_a.mean() == approx(exact, abs=4 * log_a.std() / lk.ess(log_a) ** 0.5)
