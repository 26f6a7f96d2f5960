"""`mcmc`: randomness, stopping, distant modes and the evidence."""

import numpy as np
import pytest
from examples import BAT_PRIOR, BATS, arviz, poisson, refusal
from pytest import approx
from scipy import stats

import likelier as lk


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


@pytest.mark.parametrize("seed", range(5))
def test_a_mode_whose_basin_is_a_twentieth_of_the_prior(seed):
    def loglik(x, y, z):
        peaks = np.logaddexp(*(stats.norm.logpdf(x, at, 0.005) for at in (0.92, 0.975)))
        return peaks + stats.norm.logpdf(y, 0.5, 0.01) + stats.norm.logpdf(z, 0.3, 0.01)

    posterior = lk.mcmc(loglik, dict.fromkeys("xyz", stats.uniform()), rng=seed)
    assert posterior.probability(lambda x: x > 0.9475) == approx(0.5, abs=0.05)


@pytest.mark.slow
def test_a_run_that_cannot_converge_ends_with_its_draws():
    def loglik(x, y):
        return -(((y - np.sin(40 * x)) / 1e-7) ** 2)

    with refusal() as caught:
        lk.mcmc(loglik, {"x": stats.norm(), "y": stats.norm()}, rng=1)
    draws = caught.value.draws
    assert draws["x"].ndim == 2 and draws["x"].shape == draws["y"].shape
