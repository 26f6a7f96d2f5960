"""Posteriors of mixed models, and each group's value, against exact conditionals."""

import numpy as np
import pytest
from examples import assert_marginal, refusal
from grouped import (
    SITE,
    X,
    Y,
    fit_intercepts,
    line,
    line_covariance,
    marginal_line,
    trapezoid,
)
from pytest import approx
from scipy import special, stats

import likelier as lk

DRAWS = 2000
MEMBERS = np.equal.outer(SITE, np.arange(8))
SPREADS = {"sigma": 1.5, "sd_b0": 1.2}


def assert_drawn_from(draws, cdf):
    assert stats.kstest(draws, cdf).pvalue > 1e-4


def test_draws_from_a_fit_are_conditional_on_its_estimates():
    by = np.array([*"hgfedcba"])[SITE]
    model, fit = lk.varying(line, "b0", by=by), fit_intercepts(by=by)
    b0, b1, sigma, sd = (fit.estimate[n] for n in ["b0", "b1", "sigma", "sd_b0"])
    draws = model.sample(fit, DRAWS, rng=1)
    assert draws["b0"].shape == (DRAWS, 8)
    assert draws["b1"].tolist() == [b1] * DRAWS
    for label, column in zip(model.groups, draws["b0"].T, strict=True):
        own = (Y - b1 * X)[by == label]
        precision = len(own) / sigma**2 + sd**-2
        mean = (own.sum() / sigma**2 + b0 / sd**2) / precision
        assert_drawn_from(column, stats.norm(mean, precision**-0.5).cdf)


def test_two_effects_are_drawn_together():
    spreads = {"sigma": 0.5, "sd_b0": 1.5, "sd_b1": 0.8, "corr_b0_b1": 0.6}
    model = lk.varying(line, ["b0", "b1"], by=SITE)
    draws = model.sample(lk.mle(model, fixed=spreads | {"b0": 3, "b1": 1}), DRAWS, 1)
    prior = np.linalg.inv(line_covariance(**spreads)[0])
    for site, rows in enumerate(MEMBERS.T):
        design = np.column_stack([X**0, X])[rows]
        cov = np.linalg.inv(prior + 4 * design.T @ design)
        mean = cov @ (prior @ [3, 1] + 4 * design.T @ Y[rows])
        pairs = np.column_stack([draws["b0"][:, site], draws["b1"][:, site]])
        z = np.linalg.solve(np.linalg.cholesky(cov), (pairs - mean).T)
        for standard in (*z, z.sum(axis=0) / 2**0.5):
            assert_drawn_from(standard, stats.norm.cdf)


def test_skewed_conditionals():
    counts = np.array([0, 1, 4, 900])
    model = lk.varying(
        lambda b: stats.poisson.logpmf(counts, np.exp(b)), "b", by=counts
    )
    draws = model.sample(lk.mle(model, fixed={"b": 1, "sd_b": 4}), DRAWS, rng=1)["b"]
    b = np.linspace(-25, 10, 35_001)
    for count, column in zip(counts, draws.T, strict=True):
        weights = special.softmax(count * b - np.exp(b) + stats.norm.logpdf(b, 1, 4))
        assert_drawn_from(np.interp(column, b, weights.cumsum()), stats.uniform.cdf)


def test_with_an_sd_of_zero_every_group_has_the_common_value():
    fit = fit_intercepts(fixed={"sd_b0": 0})
    draws = lk.varying(line, "b0", by=SITE).sample(fit, 5, rng=1)
    assert draws["b0"] == approx(np.full((5, 8), fit.estimate["b0"]))


def test_a_seed_repeats_the_draws():
    model, fit = lk.varying(line, "b0", by=SITE), fit_intercepts()
    first, again, other = (model.sample(fit, 3, rng=seed)["b0"] for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).all()


def test_a_result_of_another_model_is_refused():
    pooled = lk.mle(line, fixed={"b0": 3, "b1": 1, "sigma": 1})
    for result in (pooled, fit_intercepts(by=SITE // 2), {"b0": 3}):
        with refusal("this varying model"):
            lk.varying(line, "b0", by=SITE).sample(result, 10)


each_verb = pytest.mark.parametrize(
    ("verb", "options"), [(lk.grid, {}), (lk.mcmc, {"rng": 1})], ids=["grid", "mcmc"]
)


@each_verb
def test_the_posterior_of_the_mean_when_the_spreads_are_known(verb, options):
    model, fixed = lk.varying(line, "b0", by=SITE), SPREADS | {"b1": 1}
    posterior = verb(model, {"b0": stats.norm(0, 3)}, fixed=fixed, **options)
    cov = line_covariance(**SPREADS)[1] + 9
    gain = np.linalg.solve(cov, np.full(30, 9))
    exact = stats.norm(gain @ (Y - X), np.sqrt(9 - 9 * gain.sum()))
    assert_marginal(posterior, "b0", exact)
    evidence = stats.multivariate_normal.logpdf(Y, X, cov)
    assert posterior.log_evidence == approx(evidence, abs=0.05 if options else 1e-3)


@each_verb
def test_the_posterior_of_an_sd_among_sparse_counts(verb, options):
    counts = np.random.default_rng(0).poisson(np.geomspace(0.05, 9, 8)[SITE])

    def loglik(b0):
        return stats.poisson.logpmf(counts, np.exp(b0))

    prior, sds = stats.halfnorm(scale=2), np.arange(0.025, 9, 0.05)
    logs = prior.logpdf(sds) + [
        trapezoid(loglik, "b0", SITE, {"b0": 0, "sd_b0": sd}, 801).sum() for sd in sds
    ]
    model = lk.varying(loglik, "b0", by=SITE)
    posterior = verb(model, {"sd_b0": prior}, fixed={"b0": 0}, **options)
    error = 4 * posterior.mcse["sd_b0"] if options else 1e-3 * posterior.sd["sd_b0"]
    assert posterior.mean["sd_b0"] == approx(special.softmax(logs) @ sds, abs=error)
    evidence = special.logsumexp(logs, b=0.05)
    assert posterior.log_evidence == approx(evidence, abs=0.05 if options else 1e-3)


@each_verb
def test_draws_from_a_posterior_carry_the_uncertainty_of_the_sd(verb, options):
    model, fixed = lk.varying(line, "b0", by=SITE), {"b0": 3, "b1": 1, "sigma": 1.5}
    prior, size = stats.halfnorm(scale=2), 600
    posterior = verb(model, {"sd_b0": prior}, fixed=fixed, **options)
    draws = model.sample(posterior, size, rng=1)
    sds = np.arange(0.01, 8, 0.02)
    logs = [marginal_line(**fixed, sd_b0=sd) for sd in sds] + prior.logpdf(sds)
    weights = special.softmax(logs)
    assert posterior.mean["sd_b0"] == approx(
        weights @ sds, abs=0.06 if options else 1e-3
    )
    assert_drawn_from(
        draws["sd_b0"], lambda x: np.interp(x, sds + 0.01, weights.cumsum())
    )

    def conditional(rows, sd):
        precision = rows.sum() / 1.5**2 + sd**-2
        total = (Y - X)[rows].sum() / 1.5**2 + 3 / sd**2
        return stats.norm(total / precision, precision**-0.5)

    for rows, column in zip(MEMBERS.T, draws["b0"].T, strict=True):
        overall = conditional(rows, sds).cdf(column[:, None]) @ weights
        assert_drawn_from(overall, stats.uniform.cdf)
    # Each row of effects belongs with the SD in that same row.
    given = [
        conditional(rows, draws["sd_b0"]).cdf(column)
        for rows, column in zip(MEMBERS.T, draws["b0"].T, strict=True)
    ]
    assert_drawn_from(np.ravel(given), stats.uniform.cdf)
