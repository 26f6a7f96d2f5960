"""The small problems and the checks that several test files share."""

from contextlib import contextmanager
from functools import wraps

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import likelier as lk

BATS = [8, 9, 11, 7, 10]
BAT_PRIOR = stats.gamma(100 / 9, scale=0.9)  # mean 10, SD 3
FLAT = stats.uniform(0, 1)
POSITIVE = (0, None)
WEIGHTS = np.array([4.1, 5.3, 4.8, 6.2, 5.5, 3.9, 5.0, 5.9])


def poisson(counts):
    def loglik(rate):
        return stats.poisson.logpmf(counts, rate)

    return loglik


def binomial(successes, trials):
    def loglik(p):
        return stats.binom.logpmf([successes], trials, p)

    return loglik


def normal(values):
    def loglik(mu, sigma):
        return stats.norm.logpdf(values, mu, sigma)

    return loglik


def negative_binomial(counts):
    def loglik(mu, size):
        return stats.nbinom.logpmf(counts, size, size / (size + mu))

    return loglik


def fit_rate(loglik, **options):
    return lk.mle(loglik, {"rate": 8}, bounds={"rate": POSITIVE}, **options)


def fit_proportion(successes, trials):
    return lk.mle(binomial(successes, trials), {"p": 0.5}, bounds={"p": (0, 1)})


def fit_normal(values):
    return lk.mle(normal(values), {"mu": 0, "sigma": 1}, bounds={"sigma": POSITIVE})


def fit_negative_binomial(counts):
    bounds = {"mu": POSITIVE, "size": POSITIVE}
    return lk.mle(negative_binomial(counts), {"mu": 1, "size": 1}, bounds=bounds)


def rate_posterior(counts):
    """The exact posterior of a Poisson rate under `BAT_PRIOR`."""
    return stats.gamma(100 / 9 + np.sum(counts), scale=1 / (1 / 0.9 + len(counts)))


def seeded_mcmc(loglik, priors):
    return lk.mcmc(loglik, priors, rng=1)


both_bayesian_verbs = pytest.mark.parametrize(
    "verb", [lambda *problem: lk.grid(*problem), seeded_mcmc], ids=["grid", "mcmc"]
)

# Each takes a log-likelihood of `rate` and gives an estimate of it.
ESTIMATORS = {
    "mle": lambda loglik: fit_rate(loglik).estimate["rate"],
    "grid": lambda loglik: lk.grid(loglik, {"rate": BAT_PRIOR}).mean["rate"],
    "mcmc": lambda loglik: seeded_mcmc(loglik, {"rate": BAT_PRIOR}).mean["rate"],
}
every_verb = pytest.mark.parametrize("estimate", ESTIMATORS.values(), ids=ESTIMATORS)


def slow(*values):
    """Cases for `parametrize` that only the slow run tries."""
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


def refusal(*named):
    """Expect an `InferenceError` whose message matches each pattern, in any order."""
    pattern = "(?is)" + "".join(f"(?=.*(?:{part}))" for part in named)
    return pytest.raises(lk.InferenceError, match=pattern)


@contextmanager
def right_or_refused(*named):
    """Let the block end in an `InferenceError`, if it matches each pattern."""
    try:
        yield
    except lk.InferenceError:
        with refusal(*named):
            raise


def within(limit, loglik):
    """The same function, but the test fails if it is evaluated at too many points."""
    points = 0

    @wraps(loglik)
    def counted(**values):
        nonlocal points
        points += max(len(v) if np.ndim(v) == 2 else 1 for v in values.values())
        if points > limit:
            pytest.fail(f"loglik was evaluated at more than {limit:,} points")
        return loglik(**values)

    return counted


def assert_marginal(posterior, name, exact):
    """Compare with a SciPy distribution: to 0.001 SD, or to Monte Carlo error."""
    sd, ends = exact.std(), exact.interval(0.95)
    if not hasattr(posterior, "draws"):
        assert posterior.mean[name] == approx(exact.mean(), abs=0.001 * sd)
        assert posterior.sd[name] == approx(sd, rel=0.001)
        assert posterior.interval(name) == approx(ends, abs=0.001 * sd)
        return
    ess = posterior.ess[name]
    assert posterior.mcse[name] < 2 * sd / np.sqrt(ess)
    assert posterior.mean[name] == approx(exact.mean(), abs=4 * posterior.mcse[name])
    # The tails may mix more slowly than the bulk; allow them half its ESS.
    tail_error = np.sqrt(0.025 * 0.975 / (ess / 2))
    found = exact.cdf(posterior.interval(name))
    assert found == approx([0.025, 0.975], abs=4 * tail_error)


def arviz():
    """ArviZ, which is slow to import."""
    import arviz

    return arviz
