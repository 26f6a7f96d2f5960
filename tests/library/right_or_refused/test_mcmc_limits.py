"""Chains that cannot be trusted are refused, with their draws."""

import numpy as np
import pytest
from examples import assert_marginal, normal, refusal, seeded_mcmc, slow
from pytest import approx
from scipy import stats

import likelier as lk


def sample_or_refuse(loglik, priors, seed):
    """The posterior, or None after a refusal that carries its draws."""
    try:
        return lk.mcmc(loglik, priors, rng=seed)
    except lk.InferenceError as error:
        assert {name: np.ndim(error.draws[name]) for name in priors} == dict.fromkeys(
            priors, 2
        )
        return None


@pytest.mark.parametrize("seed", [0, *slow(1)])
def test_a_banana_is_right_or_refused(seed):
    def loglik(x, y):
        return stats.norm.logpdf(y, x**2, 0.3) - stats.norm.logpdf(y, 0, 30)

    priors = {"x": stats.norm(0, 1), "y": stats.norm(0, 30)}
    if posterior := sample_or_refuse(loglik, priors, seed):
        assert_marginal(posterior, "x", stats.norm(0, 1))
        assert posterior.mean["y"] == approx(1, abs=4 * posterior.mcse["y"])


@pytest.mark.parametrize("seed", [0, *slow(1)])
def test_a_funnel_is_right_or_refused(seed):
    wide = stats.cauchy(0, 10)

    def loglik(v, x, y):
        sd = np.exp(v / 2)
        return sum(stats.norm.logpdf(z, 0, sd) - wide.logpdf(z) for z in (x, y))

    priors = {"v": stats.norm(0, 3), "x": wide, "y": wide}
    if posterior := sample_or_refuse(loglik, priors, seed):
        assert_marginal(posterior, "v", stats.norm(0, 3))


@pytest.mark.slow
def test_a_thin_winding_ridge_is_refused():
    def loglik(x, y):
        return -(((y - np.sin(40 * x)) / 1e-7) ** 2)

    with refusal("ridge"):
        lk.mcmc(loglik, {"x": stats.norm(), "y": stats.norm()}, rng=1)


@pytest.mark.slow
def test_a_run_that_cannot_converge_ends_with_its_draws():
    def loglik(x, y):
        return stats.norm.logpdf(1, x * y, 1e-4)

    with refusal("did not converge") as caught:
        lk.mcmc(loglik, dict.fromkeys("xy", stats.norm(0, 10)), rng=1)
    draws = caught.value.draws
    assert draws["x"].ndim == 2 and draws["x"].shape == draws["y"].shape


@pytest.mark.parametrize("value", [0, *slow(4.2)])
def test_data_with_no_spread_are_refused(value):
    with refusal("piled up|did not converge"):
        seeded_mcmc(
            normal([value] * 3), {"mu": stats.norm(0, 10), "sigma": stats.expon()}
        )
