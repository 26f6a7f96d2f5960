"""`mcmc`: randomness, stopping, the proposal and the evidence."""

import numpy as np
import pytest
from examples import (
    BAT_PRIOR,
    BATS,
    arviz,
    poisson,
)
from pytest import approx
from scipy import stats

import likelier as lk
from likelier.bayes.mixture import Mixture
from likelier.bayes.weighted import Sample


def bat_draws(rng):
    return lk.mcmc(poisson(BATS), {"rate": BAT_PRIOR}, rng=rng).draws["rate"]


def test_the_same_rng_gives_the_same_draws():
    assert np.array_equal(bat_draws(1), bat_draws(np.random.default_rng(1)))
    assert not np.array_equal(bat_draws(1), bat_draws(2))


@pytest.mark.parametrize("rng", [1, None])
def test_global_random_state_is_untouched(rng):
    before = np.random.get_state()  # noqa: NPY002
    bat_draws(rng)
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


@pytest.mark.parametrize("k", [3, 10, pytest.param(20, marks=pytest.mark.slow)])
def test_it_reaches_its_targets_and_the_evidence(k):
    names, y = [f"x{i}" for i in range(k)], np.linspace(-2, 2, k)

    def loglik(**x):
        return sum(-((y[i] - x[name]) ** 2) / 2 for i, name in enumerate(names))

    posterior = lk.mcmc(loglik, dict.fromkeys(names, stats.norm()), ess=3000, rng=1)
    exact = np.sum(-(y**2) / 4 - np.log(2) / 2)
    assert posterior.log_evidence == approx(exact, abs=0.05)
    for name, mean in zip(names, y / 2, strict=True):
        assert posterior.ess[name] >= 3000 and posterior.rhat[name] <= 1.01
        assert posterior.ess[name] == approx(
            arviz().ess(posterior.draws[name]), rel=0.02
        )
        assert posterior.mean[name] == approx(mean, abs=4 * posterior.mcse[name])


def test_a_nearly_normal_posterior_wastes_few_draws():
    def loglik(**rates):
        return sum(stats.poisson.logpmf([200], rate) for rate in rates.values())

    priors = dict.fromkeys("abcdefgh", stats.expon(0, 200))
    draws = lk.mcmc(loglik, priors, ess=10_000, rng=1).draws["a"]
    assert arviz().ess(draws) > 0.75 * draws.size


@pytest.mark.parametrize(("possible", "efficiency"), [(0, 0), (2, 0.25), (8, 1)])
def test_impossible_proposals_count_against_a_mixture(possible, efficiency):
    log_weights = np.where(np.arange(8) < possible, -3.0, -np.inf)
    assert Sample(np.zeros((8, 1)), log_weights, log_weights).efficiency == efficiency


def test_a_mixture_draws_and_steps_in_proportion_to_its_density():
    parts = [stats.t(3, -2, 0.5), stats.t(9, 1, 2)]
    mixture = Mixture.blend(
        [
            (1, Mixture.single(np.array([-2.0]), np.array([[0.5]]), df=3)),
            (3, Mixture.single(np.array([1.0]), np.array([[2.0]]), df=9)),
        ]
    )
    rng = np.random.default_rng(0)
    z = mixture.draw(20_000, rng)
    density = np.average([part.pdf(z[:, 0]) for part in parts], 0, [1, 3])
    assert mixture.log_density(z) == approx(np.log(density))
    for _ in range(3):
        below = np.average([part.cdf(z[:, 0]) for part in parts], 0, [1, 3])
        assert stats.kstest(below, "uniform").pvalue > 0.001
        z = mixture.step_from(z, rng.random(len(z)), rng)
