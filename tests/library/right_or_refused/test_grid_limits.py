"""Posteriors that do not exist, or that no grid can follow."""

import numpy as np
import pytest
from examples import FLAT, assert_marginal, normal, refusal
from pytest import approx
from scipy import stats

import likelier as lk


@pytest.mark.slow
def test_a_ridge_too_thin_to_follow_is_refused():
    with refusal("limit", "ridge", "mcmc"):
        lk.grid(lambda a, b: -1e14 * (a * b - 0.3) ** 2, {"a": FLAT, "b": FLAT})


def test_data_that_are_fitted_exactly_are_refused():
    with refusal("'sd'", "piled up"):
        lk.grid(lambda sd: stats.norm.logpdf([0, 0, 0], 0, sd), {"sd": stats.expon()})


@pytest.mark.slow
@pytest.mark.parametrize("value", [0, 4.2])
def test_a_funnel_with_no_end_is_refused(value):
    with refusal("fit the data exactly"):
        lk.grid(normal([value] * 3), {"mu": stats.norm(0, 10), "sigma": stats.expon()})


def test_a_posterior_that_rises_without_limit_is_refused():
    with refusal("without limit"):
        lk.grid(lambda a: a - 9, {"a": stats.cauchy()})
    legal = lk.grid(lambda a: a - 9, {"a": stats.norm()})
    assert_marginal(legal, "a", stats.norm(1))


def loglik_of_angle(angle):
    return 20 * np.cos(angle)


@pytest.mark.slow
def test_many_peaks_are_all_kept():
    # The repeats are so close together that they leave the prior's SD as it is.
    posterior = lk.grid(loglik_of_angle, {"angle": stats.norm(0, 30)})
    assert posterior.sd["angle"] == approx(30, abs=0.03)


def test_too_many_peaks_are_refused():
    with pytest.raises(lk.InferenceError, match="separate peaks"):
        lk.grid(loglik_of_angle, {"angle": stats.norm(0, 100)})
