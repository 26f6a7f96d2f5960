"""Intervals, events, draws and plots, which lie between the nodes of a grid."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from examples import BAT_PRIOR, BATS, FLAT, binomial, poisson
from pytest import approx
from scipy import stats

import likelier as lk


def test_the_shortest_interval_starts_on_the_bound():
    posterior = lk.grid(binomial(0, 20), {"p": FLAT})
    interval = posterior.interval("p", method="shortest")
    assert interval == approx((0, 0.132946), abs=0.001 * stats.beta(1, 21).std())


def test_shortest_intervals_that_end_at_a_cliff_or_a_step():
    priors, exact = {"top": stats.pareto(1)}, stats.pareto(6, scale=11)
    posterior = lk.grid(lambda top: stats.uniform.logpdf(BATS, 0, top), priors)
    low, high = posterior.interval("top", method="shortest")
    assert (low, high) == approx((11, exact.ppf(0.95)), abs=0.001 * exact.std())
    assert min(low, *posterior.sample(100_000, rng=1)["top"]) >= 11

    steps = stats.rv_histogram(([1, 5, 9, 3, 2], np.arange(6)))
    interval = lk.grid(lambda x: 0 * x, {"x": steps}).interval("x", 0.8, "shortest")
    assert interval == approx((1, 3 + 2 / 3), abs=0.001 * steps.std())


@pytest.mark.parametrize("k", [1, 2, pytest.param(3, marks=pytest.mark.slow)])
def test_events_and_quantities_that_cut_across_the_grid(k):
    priors = dict.fromkeys("abc"[:k], stats.norm())
    posterior = lk.grid(lambda **x: 0 * sum(x.values()), priors)
    corner = posterior.probability(lambda **x: np.min([*x.values()], axis=0) > 0.3)
    assert corner == approx(stats.norm.sf(0.3) ** k, abs=2e-4)
    squares = posterior.interval(lambda **x: sum(v**2 for v in x.values()))
    exact = stats.chi2(k)
    assert squares == approx(exact.interval(0.95), abs=0.001 * exact.std())


def test_draws_from_three_parameters_follow_the_posterior():
    priors = {"a": stats.norm(), "b": stats.gamma(3), "c": stats.beta(2, 5)}
    draws = lk.grid(lambda a, b, c: 0 * a, priors).sample(1_000_000, rng=1)
    for name, exact in priors.items():
        assert stats.kstest(draws[name], exact.cdf).pvalue > 0.001


def test_a_long_upper_tail_does_not_round_the_lower_end_away():
    exact = stats.lognorm(3)
    printed = str(lk.grid(lambda x: 0 * x, {"x": exact})).splitlines()[1].split()
    assert float(printed[3]) == approx(exact.ppf(0.025), rel=0.03)


def test_a_plot_shows_the_whole_of_a_prior_that_conflicts_with_the_data():
    ax = lk.grid(poisson([61, 74, 58, 80, 67]), {"rate": BAT_PRIOR}).plot()
    for line in ax.lines:
        heights = line.get_ydata()
        assert max(heights[0], heights[-1]) < 0.05 * heights.max()
    plt.close("all")
