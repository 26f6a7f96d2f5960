"""What must not change an answer, and conjugate posteriors over wide ranges."""

import numpy as np
from examples import POSITIVE, WEIGHTS, assert_marginal, binomial, normal, poisson
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import likelier as lk

quick = settings(derandomize=True, max_examples=12, deadline=None, database=None)


def magnitudes(low, high):
    return st.floats(low, high).map(lambda power: 10**power)


@quick
@given(
    magnitudes(-9, 9),
    st.permutations(list(WEIGHTS)),
    st.permutations(["mu", "sigma"]),
    st.sampled_from([np.asarray, np.sum, list]),
)
def test_units_order_and_totals_change_no_fit(unit, weights, order, gather):
    fit = lk.mle(
        lambda mu, sigma: gather(normal(weights)(mu / unit, sigma / unit)),
        dict.fromkeys(order, unit),
        bounds={"sigma": POSITIVE},
    )
    mean, se = WEIGHTS.mean() * unit, WEIGHTS.std() / np.sqrt(8) * unit
    reach = se * np.sqrt(8 * np.expm1(stats.chi2.ppf(0.95, 1) / 8))
    assert (fit.estimate["mu"], fit.se["mu"]) == approx((mean, se), abs=0.005 * se)
    assert fit.interval("mu") == approx((mean - reach, mean + reach), abs=0.01 * se)


@quick
@given(magnitudes(-6, 6), st.permutations(["a", "b"]))
def test_units_and_order_change_no_posterior(unit, order):
    priors = {"a": stats.norm(0, unit), "b": stats.norm()}
    posterior = lk.grid(
        lambda a, b: stats.norm.logpdf(3, a / unit + b), {n: priors[n] for n in order}
    )
    assert_marginal(posterior, "a", stats.norm(unit, unit * np.sqrt(2 / 3)))


@quick
@given(magnitudes(-0.5, 3), magnitudes(-0.5, 3), magnitudes(0, 6), st.floats(0, 1))
def test_beta_posteriors(a, b, trials, share):
    trials, successes = int(trials), round(share * int(trials))
    posterior = lk.grid(binomial(successes, trials), {"p": stats.beta(a, b)})
    assert_marginal(posterior, "p", stats.beta(a + successes, b + trials - successes))


@quick
@given(
    magnitudes(-0.5, 2),
    magnitudes(-2, 3),
    st.lists(st.integers(0, 10_000), min_size=1, max_size=20),
)
def test_gamma_posteriors(shape, scale, counts):
    posterior = lk.grid(poisson(counts), {"rate": stats.gamma(shape, scale=scale)})
    exact = stats.gamma(shape + sum(counts), scale=1 / (1 / scale + len(counts)))
    assert_marginal(posterior, "rate", exact)
