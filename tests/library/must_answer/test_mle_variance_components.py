"""With few data, a variance can have one peak on its bound and another inside.

Each model is normal, with a covariance that is known but for its scale once a share
or two is given. So least squares over a fine scan of the shares is exact.
"""

import numpy as np
import pytest
from examples import POSITIVE
from oracle import DROP
from pytest import approx
from scipy import stats

import likelier as lk


def best_of(covariances, X, y):
    whiteners = np.linalg.inv(np.linalg.cholesky(covariances))
    X, y = whiteners @ X, whiteners @ y[:, None]
    variances = ((y - X @ np.linalg.pinv(X) @ y) ** 2).mean(axis=(1, 2))
    volumes = np.log(whiteners.diagonal(0, 1, 2)).sum(axis=1)
    return (volumes - y.shape[1] / 2 * np.log(2 * np.pi * np.e * variances)).max()


def normal(residuals, covariance):
    root = stats.Covariance.from_cholesky(np.linalg.cholesky(covariance))
    return stats.multivariate_normal.logpdf(residuals, cov=root)


def check_peak_and_slope(fit, covariances, x, y):
    ones = np.ones((len(y), 1))
    peak = best_of(covariances, np.column_stack([ones, x]), y)
    assert fit.loglik == approx(peak, abs=1e-3)
    drops = [peak - best_of(covariances, ones, y - b * x) for b in fit.interval("b")]
    assert drops == approx([DROP, DROP], abs=0.005)


@pytest.mark.parametrize("seed", [0, 2, 20, 32, 36, 39, 48, 49])
def test_pagels_lambda_on_ten_species(seed):
    rng = np.random.default_rng(seed)
    splits = rng.random(9) ** 0.5  # the times at which neighbouring tips parted
    tips = range(10)
    shared = np.array(
        [[splits[min(i, j) : max(i, j)].min(initial=1) for j in tips] for i in tips]
    )
    shared -= shared.min()

    def tree(lam):
        return lam * shared + (1 - lam) * np.diag(shared.diagonal())

    x, y = (np.linalg.cholesky(tree(0.7)) @ rng.normal(size=(10, 2))).T
    fit = lk.mle(
        lambda a, b, rate, lam: normal(y - a - b * x, rate * tree(lam)),
        {"a": y.mean(), "b": 0, "rate": y.var(), "lam": 0.5},
        bounds={"rate": POSITIVE, "lam": (0, 1)},
    )
    check_peak_and_slope(fit, [*map(tree, np.linspace(0, 1, 201))], x, y)


@pytest.mark.parametrize("seed", [17, 22, 25])
def test_five_unequal_groups(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.choice([1, 1, 2, 4, 12], 5) + np.array([0, 0, 0, 0, 2])
    group = np.repeat(np.arange(5), sizes)
    together, alone = group[:, None] == group, np.eye(len(group))
    x = rng.normal(size=5)[group]
    y = rng.normal(0, 0.8, 5)[group] + rng.normal(size=len(group))
    fit = lk.mle(
        lambda a, b, sd, sigma: normal(
            y - a - b * x, sd**2 * together + sigma**2 * alone
        ),
        {"a": 0, "b": 0, "sd": 1, "sigma": 1},
        bounds={"sd": POSITIVE, "sigma": POSITIVE},
    )
    shares = np.geomspace(1e-4, 1, 400)
    check_peak_and_slope(fit, [(1 - w) * together + w * alone for w in shares], x, y)


def test_the_share_of_variance_between_groups_may_be_zero():
    means, n, squares = np.array([-0.9, -0.3, 0.1, 0.4, 1.0]), 4, 15.0

    def loglik(mu, sd, sigma):
        between = stats.norm.logpdf(means, mu, np.sqrt(sd**2 + sigma**2 / n)).sum()
        return between - squares / (2 * sigma**2) - 5 * (n - 1) * np.log(sigma)

    start = {"mu": 1, "sd": 1, "sigma": 1}
    fit = lk.mle(loglik, start, bounds={"sd": POSITIVE, "sigma": POSITIVE})
    assert fit.loglik - lk.mle(loglik, start, fixed={"sd": 0}).loglik < DROP
    assert fit.interval(lambda sd, sigma: sd**2 / (sd**2 + sigma**2))[0] == 0


def two_effects(y, x, by):
    model = lk.varying(
        lambda a, b, sigma: stats.norm.logpdf(y, a + b * x, sigma), ["a", "b"], by=by
    )
    start = {"a": 0, "b": 0, "sigma": 1, "sd_a": 1, "sd_b": 0.1, "corr_a_b": 0}
    return lk.mle(model, start, bounds={"sigma": POSITIVE})


def test_groups_that_do_not_differ_have_no_correlation_to_estimate():
    by, x = np.divmod(np.arange(30), 6)
    y = 2 + 0.5 * x + np.tile([0.3, -0.8, 0.9, 0.1, -1.1, 0.6], 5)
    fit, line = two_effects(y, x, by), stats.linregress(x, y)
    assert (fit.estimate["sd_a"], fit.estimate["sd_b"]) == (0, 0)
    assert fit.estimate["b"] == approx(line.slope, abs=1e-4)
    assert fit.se["b"] == approx(line.stderr * np.sqrt(28 / 30), rel=1e-3)
    assert fit.interval("corr_a_b") == (-1, 1)
    assert any("means nothing" in note for note in fit.notes)


@pytest.mark.parametrize("seed", [37, 43])
def test_a_short_series_whose_process_may_be_one_lasting_shift(seed):
    lags = abs(np.subtract.outer(*[np.arange(25)] * 2))

    def covariance(c, process, error):
        return process**2 / (1 - c**2) * c**lags + error**2 * np.eye(25)

    noise = np.random.default_rng(seed).normal(size=25)
    y = 3 + np.linalg.cholesky(covariance(0.7, 0.3, 0.3)) @ noise
    fit = lk.mle(
        lambda mu, c, process, error: normal(y - mu, covariance(c, process, error)),
        {"mu": y.mean(), "c": 0.5, "process": 0.2, "error": 0.2},
        bounds={"c": (-1, 1), "process": POSITIVE, "error": POSITIVE},
    )
    # The longest interval comes where c goes to 1 just as the process SD goes to 0.
    shifts = [w + (1 - w) * np.eye(25) for w in np.linspace(0, 0.9, 300)]
    high = fit.interval("mu")[1]
    drop = fit.loglik - best_of(shifts, np.zeros((25, 1)), y - high)
    assert drop == approx(DROP, abs=0.005)


def test_an_autocorrelation_may_be_1_beyond_a_dip_in_its_profile():
    lags = abs(np.subtract.outer(*[np.arange(25)] * 2))

    def covariance(c, process, error):
        return process**2 / (1 - c**2) * c**lags + error**2 * np.eye(25)

    noise = np.random.default_rng([32, 7]).normal(size=25)
    y = 3 + np.linalg.cholesky(covariance(0.7, 0.3, 0.3)) @ noise
    fit = lk.mle(
        lambda mu, c, process, error: normal(y - mu, covariance(c, process, error)),
        {"mu": y.mean(), "c": 0.5, "process": 0.2, "error": 0.2},
        bounds={"c": (-1, 1), "process": POSITIVE, "error": POSITIVE},
    )
    # With no process noise, any autocorrelation fits as well as independence does.
    assert fit.loglik - best_of([np.eye(25)], np.ones((25, 1)), y) < DROP
    assert fit.interval("c") == approx((-1, 1), abs=1e-12)
