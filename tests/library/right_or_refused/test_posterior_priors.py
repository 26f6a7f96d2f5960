"""Priors that cannot be used are refused, with the remedy."""

import numpy as np
import pytest
from examples import BAT_PRIOR, BATS, FLAT, both_bayesian_verbs, poisson, refusal
from scipy import stats

import likelier as lk


@both_bayesian_verbs
@pytest.mark.parametrize(
    "prior",
    [
        lambda rate: 1.0,
        BAT_PRIOR.logpdf,
        10,
        (0, 20),
        stats.poisson(10),
        stats.Binomial(n=20, p=0.5),
        stats.gamma,
        stats.norm(10, -3),
    ],
    ids=[
        "function",
        "method",
        "number",
        "pair",
        "discrete",
        "new discrete",
        "not frozen",
        "negative SD",
    ],
)
def test_a_prior_that_is_not_one_continuous_distribution(verb, prior):
    with refusal("rate"):
        verb(poisson(BATS), {"rate": prior})


def test_four_parameters_on_a_grid():
    with refusal("mcmc"):
        lk.grid(lambda a, b, c, d: -(a + b + c + d), dict.fromkeys("abcd", FLAT))


@both_bayesian_verbs
def test_a_prior_under_which_the_data_are_impossible(verb):
    with refusal():
        verb(poisson(BATS), {"rate": stats.uniform(-10, 5)})


@both_bayesian_verbs
def test_a_likelihood_that_outgrows_its_prior(verb):
    with refusal("rises without limit"):
        verb(lambda rate: np.multiply(BATS, np.log(rate)) + rate, {"rate": BAT_PRIOR})
