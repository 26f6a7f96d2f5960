"""`mcmc` follows a curved posterior to its ends."""

import numpy as np
import pytest
from examples import arviz, slow
from pytest import approx
from scipy import special, stats

import likelier as lk


def assert_probability(happens, exact):
    """The share of draws is within four Monte Carlo errors of the exact one."""
    error = np.sqrt(exact * (1 - exact) / arviz().ess(1.0 * happens, method="mean"))
    assert happens.mean() == approx(exact, abs=4 * error)


@pytest.mark.parametrize("seed", [0, *slow(1)])
def test_a_growth_curve_whose_data_stop_short_of_its_ceiling(seed):
    rng = np.random.default_rng(0)
    age = rng.uniform(1, 5, 25)
    length = 80 * (1 - np.exp(-0.15 * (age + 0.5))) + rng.normal(0, 3, 25)
    priors = {
        "top": stats.uniform(0, 1000),
        "k": stats.uniform(0, 2),
        "t0": stats.norm(0, 5),
        "sd": stats.halfcauchy(0, 5),
    }

    def loglik(top, k, t0, sd):
        return stats.norm.logpdf(length, top * (1 - np.exp(-k * (age - t0))), sd)

    # The integral over `top` is a normal one; the rest is a sum on a fixed grid.
    k, t0, sd = np.ix_(
        np.geomspace(0.004, 2, 200), np.linspace(-4, 1, 100), np.linspace(1.5, 7, 30)
    )
    shape = 1 - np.exp(-k[..., None] * (age - t0[..., None]))
    size = (shape**2).sum(axis=-1)
    best, se = shape @ length / size, sd / np.sqrt(size)
    mass = np.exp((best**2 * size - length @ length) / (2 * sd**2)) / sd**25 * se
    mass *= k * priors["t0"].pdf(t0) * priors["sd"].pdf(sd)
    half, whole = ((mass * special.ndtr((x - best) / se)).sum() for x in (500, 1000))

    draws = lk.mcmc(loglik, priors, rng=seed).draws
    assert_probability(draws["top"] > 500, 1 - half / whole)


@pytest.mark.parametrize("seed", [0, *slow(1)])
def test_a_long_thin_banana_is_followed_to_both_tips(seed):
    wide = stats.norm(0, 1e4)

    def loglik(x, y):
        return stats.norm.logpdf(y, x**2) - wide.logpdf(y)

    posterior = lk.mcmc(loglik, {"x": stats.norm(0, 3), "y": wide}, rng=seed)
    assert posterior.mean["y"] == approx(9, abs=4 * posterior.mcse["y"])
    assert posterior.log_evidence == approx(0, abs=0.05)
    for side in (-1, 1):
        assert_probability(side * posterior.draws["x"] > 7.5, stats.norm.sf(2.5))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_centred_group_effects_are_followed_into_the_funnel(seed):
    y = np.array([28, 8, -3, 7, -1, 1, 18, 12])
    se = np.array([15, 10, 16, 11, 9, 11, 10, 18])
    wide = stats.norm(0, 100)
    priors = {"mu": stats.norm(0, 5), "tau": stats.halfcauchy(0, 5)}
    priors |= {f"school{i}": wide for i in range(8)}

    def loglik(mu, tau, **schools):
        effect = sum(np.eye(8)[i] * schools[f"school{i}"] for i in range(8))
        among = stats.norm.logpdf(effect, mu, tau) - wide.logpdf(effect)
        return stats.norm.logpdf(y, effect, se) + among

    tau = np.arange(0.05, 80, 0.1)
    mass = priors["tau"].pdf(tau) * [
        stats.multivariate_normal.pdf(y, cov=np.diag(se**2 + t**2) + 25) for t in tau
    ]
    draws = lk.mcmc(loglik, priors, rng=seed).draws
    assert_probability(draws["tau"] < 0.2, mass[tau < 0.2].sum() / mass.sum())
