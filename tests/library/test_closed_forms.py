"""Everything that a fit or a posterior reports, on problems with exact answers."""

import math

import numpy as np
import pytest
from examples import (
    BAT_PRIOR,
    BATS,
    WEIGHTS,
    assert_marginal,
    binomial,
    both_bayesian_verbs,
    fit_normal,
    fit_proportion,
    normal,
    poisson,
    rate_posterior,
)
from oracle import crossings
from pytest import approx
from scipy import optimize, stats

import likelier as lk


@pytest.mark.parametrize(("heads", "flips"), [(63, 100), (2, 5), (999, 1000)])
@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
def test_the_binomial_fit(heads, flips, level):
    fit, p = fit_proportion(heads, flips), heads / flips
    se = math.sqrt(p * (1 - p) / flips)
    drop = stats.chi2.ppf(level, 1) / 2
    exact = crossings(binomial(heads, flips), 1e-12, p, 1 - 1e-12, drop)
    assert (fit.estimate["p"], fit.se["p"]) == approx((p, se), abs=1e-4 * se)
    assert fit.interval("p", level) == approx(exact, abs=1e-4 * se)


def test_the_normal_fit():
    fit, mean, sd = fit_normal(WEIGHTS), WEIGHTS.mean(), WEIGHTS.std()
    assert fit.cov == approx(np.diag([sd**2 / 8, sd**2 / 16]), abs=1e-4)
    wald = stats.norm.interval(0.95, mean, sd / math.sqrt(8))
    assert fit.interval("mu", method="wald") == approx(wald, abs=1e-3)
    values, loglik = fit.profile("mu")
    exact = [normal(WEIGHTS)(mu, math.hypot(sd, mu - mean)).sum() for mu in values]
    assert loglik == approx(exact, abs=1e-4)
    low, high = fit.interval("mu")
    assert values[0] < low < high < values[-1]


def test_a_fixed_value_wins_over_a_start():
    fit = lk.mle(normal(WEIGHTS), {"mu": 0, "sigma": 1}, fixed={"sigma": 2})
    assert dict(fit.estimate) == approx({"mu": WEIGHTS.mean(), "sigma": 2}, abs=1e-4)
    assert dict(fit.se) == approx({"mu": 2 / math.sqrt(8)}, rel=1e-4)
    fit = lk.mle(poisson(BATS), fixed={"rate": 6})
    assert (fit.k, fit.n, fit.aic) == approx((0, 5, -2 * poisson(BATS)(6).sum()))


CONJUGATE = {
    "p": (
        binomial(3, 20),
        stats.beta(2, 8),
        stats.beta(5, 25),
        stats.betabinom.logpmf(3, 20, 2, 8),
    ),
    "rate": (
        poisson(BATS),
        BAT_PRIOR,
        rate_posterior(BATS),
        stats.nbinom.logpmf(45, 100 / 9, 1 / 5.5)
        + stats.multinomial.logpmf(BATS, 45, [0.2] * 5),
    ),
}


@both_bayesian_verbs
@pytest.mark.parametrize("name", CONJUGATE)
def test_a_conjugate_posterior(verb, name):
    loglik, prior, exact, log_evidence = CONJUGATE[name]
    posterior, sd = verb(loglik, {name: prior}), exact.std()
    sampled = hasattr(posterior, "draws")
    assert_marginal(posterior, name, exact)
    assert posterior.log_evidence == approx(log_evidence, abs=0.05 if sampled else 1e-3)
    mode = optimize.minimize_scalar(
        lambda x: -exact.logpdf(x), bounds=exact.interval(0.9), options={"xatol": 1e-9}
    ).x
    assert posterior.mode[name] == approx(mode, abs=0.001 * sd)
    tail = optimize.minimize_scalar(
        lambda q: exact.ppf(q + 0.95) - exact.ppf(q),
        bounds=(0, 0.05),
        options={"xatol": 1e-9},
    ).x
    assert posterior.interval(name, method="shortest") == approx(
        tuple(exact.ppf([tail, tail + 0.95])), abs=(0.4 if sampled else 0.001) * sd
    )
    draws = posterior.sample(1000, rng=2)[name]
    assert stats.kstest(draws, exact.cdf).statistic < 0.08


@both_bayesian_verbs
def test_events_and_derived_quantities(verb):
    def loglik(a, b):
        return stats.norm.logpdf([2, 1], [a, b])

    posterior = verb(loglik, {"a": stats.norm(), "b": stats.norm()})
    slack = 40 if hasattr(posterior, "draws") else 1
    gap = stats.norm(0.5, 1)
    assert posterior.probability(lambda a, b: a > b) == approx(
        gap.sf(0), abs=0.001 * slack
    )
    assert posterior.probability(lambda a: 0 < a < 1) == approx(
        math.erf(1) / 2, abs=0.001 * slack
    )
    assert posterior.probability(lambda a: a > 99) == approx(0, abs=1e-12)
    assert posterior.interval(lambda a, b: a - b, level=0.8) == approx(
        gap.interval(0.8), abs=0.001 * slack**1.4
    )


@pytest.mark.parametrize("n", [300, 5000, 200_000])
@pytest.mark.parametrize("rate", [0.01, 7])
def test_a_rate_from_many_counts(n, rate):
    y = np.random.default_rng(n).poisson(rate, n)
    total, mean = y.sum(), y.mean()
    fit = lk.mle(
        lambda m: stats.poisson.logpmf(y, m), {"m": 1}, bounds={"m": (0, None)}
    )
    se = mean / total**0.5
    ends = crossings(lambda m: total * np.log(m) - n * m, mean / 1000, mean, 20 * mean)
    found = fit.estimate["m"], fit.se["m"], *fit.interval("m")
    assert found == approx((mean, se, *ends), abs=1e-4 * se)
