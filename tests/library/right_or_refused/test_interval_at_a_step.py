"""Intervals where the model or the quantity moves in steps."""

import numpy as np
import pytest
from examples import BATS, POSITIVE, poisson, right_or_refused, slow
from oracle import DROP
from pytest import approx
from scipy import stats

import likelier as lk


def test_a_quantity_that_moves_in_steps():
    fit = lk.mle(poisson(BATS), {"rate": 8})
    with right_or_refused("step"):
        assert fit.interval(lambda rate: np.floor(rate)) == (6, 11)


def test_a_profile_follows_the_best_of_several_change_points():
    year = np.arange(1990, 2020)
    y = np.random.default_rng(2).poisson(np.where(year < 2004, 6, 2))
    fit = lk.mle(
        lambda a, b, when: stats.poisson.logpmf(y, np.where(year < when, a, b)),
        {"a": 3, "b": 3, "when": 2000},
        bounds={"a": POSITIVE, "b": POSITIVE, "when": (1990, 2020)},
    )
    rates, terms = np.linspace(0.5, 10, 9501), stats.poisson.logpmf
    profile = np.max(
        [
            terms(y[:i, None], rates).sum(axis=0) + terms(y[i:], y[i:].mean()).sum()
            for i in range(1, len(y))
        ],
        axis=0,
    )
    assert fit.loglik == approx(profile.max(), abs=1e-5)
    inside = rates[profile > profile.max() - DROP]
    with right_or_refused("step"):
        assert fit.interval("a") == approx((inside[0], inside[-1]), abs=0.002)


@pytest.mark.parametrize("seed", [0, 1, *slow(2, 3, 4, 5, 15, 17)])
def test_a_change_points_interval_spans_its_separate_stretches(seed):
    year = np.arange(1991, 2021)
    y = np.random.default_rng(seed).poisson(np.where(year < 2004, 6, 3.5))
    fit = lk.mle(
        lambda a, b, when: stats.poisson.logpmf(y, np.where(year < when, a, b)),
        {"a": 5, "b": 5, "when": 2000.5},
        bounds={"a": POSITIVE, "b": POSITIVE, "when": (1992, 2019)},
    )
    profile = np.array(
        [
            sum(
                stats.poisson.logpmf(part, part.mean()).sum()
                for part in np.split(y, [i])
            )
            for i in range(2, 29)
        ]
    )
    inside = year[2:-1][profile > profile.max() - DROP]
    assert fit.loglik == approx(profile.max(), abs=1e-5)
    assert np.ceil(fit.estimate["when"]) == year[2 + profile.argmax()]
    with right_or_refused("step"):
        assert fit.interval("when") == approx((inside[0] - 1, inside[-1]), abs=0.001)
