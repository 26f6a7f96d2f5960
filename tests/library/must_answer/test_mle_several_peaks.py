"""`mle` takes the highest regular peak, and of equal peaks the nearest."""

import numpy as np
import pytest
from examples import POSITIVE, refusal
from oracle import Oracle
from pytest import approx
from scipy import special, stats

import likelier as lk


@pytest.mark.parametrize("seed", [16, 19])
def test_a_needle_on_two_close_values_is_not_the_mixtures_peak(seed):
    rng = np.random.default_rng(seed)
    y = np.where(rng.random(50) < 0.4, rng.normal(10, 1.5, 50), rng.normal(16, 2, 50))

    def loglik(w, m1, m2, s1, s2):
        return np.log(
            w * stats.norm.pdf(y, m1, s1) + (1 - w) * stats.norm.pdf(y, m2, s2)
        )

    start = {"w": 0.5, "m1": 8, "m2": 18, "s1": 2, "s2": 2}
    fit = lk.mle(loglik, start, bounds={"w": (0, 1), "s1": POSITIVE, "s2": POSITIVE})
    assert min(fit.estimate["s1"], fit.estimate["s2"]) > 0.2


@pytest.mark.parametrize("start", [-5, -5.64, 0, 5, 100])
def test_the_higher_of_two_peaks(start):
    def loglik(centre):
        return stats.cauchy.logpdf([-6, -5.6, 4.7, 5, 5.4], centre)

    fit = lk.mle(loglik, {"centre": start})
    assert fit.estimate["centre"] == approx(4.951819, abs=1e-4)
    assert fit.loglik == approx(-15.4873464, abs=1e-6)


_rng = np.random.default_rng(3)


LENGTHS = np.concatenate([_rng.normal(10, 1, 40), _rng.normal(15, 1.5, 60)])


def mixture(share, mu1, sd1, mu2, sd2):
    first, second = stats.norm.pdf(LENGTHS, mu1, sd1), stats.norm.pdf(LENGTHS, mu2, sd2)
    return np.log(share * first + (1 - share) * second)


@pytest.mark.parametrize(
    ("means", "truth"),
    [((9, 17), (0.4, 10, 1, 15, 1.5)), ((17, 9), (0.6, 15, 1.5, 10, 1))],
    ids=["small first", "large first"],
)
def test_a_mixture_keeps_its_labels_and_avoids_spikes(means, truth):
    start = {"share": 0.5, "mu1": means[0], "sd1": 2, "mu2": means[1], "sd2": 2}
    bounds = {"share": (0, 1), "sd1": POSITIVE, "sd2": POSITIVE}
    fit = lk.mle(mixture, start, bounds=bounds)
    oracle = Oracle(mixture, dict(zip(start, truth, strict=True)))
    assert fit.loglik == approx(oracle.loglik, abs=1e-5)
    for name, se in oracle.se.items():
        assert fit.estimate[name] == approx(oracle.estimate[name], abs=0.005 * se)
    se = oracle.se["mu1"]
    assert fit.interval("mu1") == approx(oracle.interval("mu1"), abs=0.01 * se)


def test_a_higher_point_met_along_a_profile_is_reported():
    rng = np.random.default_rng(21)
    x = rng.normal(size=40)
    y = rng.binomial(3, 0.35, 40) * (rng.random(40) < special.expit(0.5 + x))

    def loglik(a, b, c):
        psi, p = special.expit(a + b * x), special.expit(c)
        return np.log(psi * p**y * (1 - p) ** (3 - y) + (1 - psi) * (y == 0))

    # Occupancy as a step in x fits better than the regular peak, near (-0.5, 1.4).
    assert loglik(430, 2070, -1.065).sum() > loglik(-0.466, 1.445, -0.542).sum() + 2
    with refusal("higher peak|separation"):
        lk.mle(loglik, {"a": 0, "b": 0, "c": 0}).interval("c")


def test_weights_that_can_go_negative_still_give_the_peak_near_the_start():
    rng = np.random.default_rng(0)
    part = rng.choice(3, 300, p=[0.5, 0.3, 0.2])
    y = rng.normal(np.array([10, 16, 21])[part], np.array([1.2, 1.6, 2])[part])

    def loglik(p, q, m1, m2, m3, s1, s2, s3):
        parts = zip((p, q, 1 - p - q), (m1, m2, m3), (s1, s2, s3), strict=True)
        return np.log(
            sum(w * np.exp(-(((y - m) / s) ** 2) / 2) / s for w, m, s in parts)
        )

    start = {
        "p": 0.3,
        "q": 0.3,
        "m1": 10,
        "m2": 15,
        "m3": 20,
        "s1": 1,
        "s2": 1,
        "s3": 1,
    }
    bounds = {"p": (0, 1), "q": (0, 1)} | dict.fromkeys(["s1", "s2", "s3"], POSITIVE)
    fit = lk.mle(loglik, start, bounds=bounds)
    truth = dict(zip(start, [0.5, 0.3, 10, 16, 21, 1.2, 1.6, 2], strict=True))
    assert fit.loglik == approx(Oracle(loglik, truth).loglik, abs=1e-5)
    assert "peak nearest the start" in fit.notes[-1]


@pytest.mark.parametrize(
    ("start", "peaks"), [(0, [3.034842, -3.248343]), (3, [3.034842]), (9, [9.318027])]
)
def test_of_a_bearings_equal_peaks_one_next_to_the_start(start, peaks):
    degrees = [152, 171, -168, 139, -150, 178, 163, -175, 121, -141, 169, -175]
    fit = lk.mle(
        lambda mu, kappa: stats.vonmises.logpdf(np.radians(degrees), kappa, mu),
        {"mu": start, "kappa": 1},
        bounds={"kappa": POSITIVE},
    )
    assert fit.estimate["mu"] in [approx(peak, abs=5e-4) for peak in peaks]
    low, high = fit.interval("mu")
    assert (low + high) / 2 == approx(fit.estimate["mu"], abs=1e-3) and high - low < 1


def test_an_interval_covers_a_rival_peak_on_a_bound():
    def loglik(p):
        return np.logaddexp(-(((p - 0.6) / 0.05) ** 2) / 2, -0.5 - 30 * p)

    fit = lk.mle(loglik, {"p": 0.5}, bounds={"p": (0, 1)})
    assert fit.interval("p") == approx((0, 0.6 + 0.05 * 1.959964), abs=1e-4)


@pytest.mark.parametrize("start", [0.1, 0.9])
def test_an_equal_peak_gets_a_note(start):
    fit = lk.mle(
        lambda p: stats.binom.logpmf(20, 100, 2 * p * (1 - p)),
        {"p": start},
        bounds={"p": (0, 1)},
    )
    peak = 0.5 + np.sign(start - 0.5) * np.sqrt(0.15)
    assert fit.estimate["p"] == approx(peak, abs=1e-5)
    [note] = fit.notes
    assert "just as high" in note and f"p={1 - peak:.3f}"[:-1] in note


@pytest.mark.parametrize("seed", [33, 42])
def test_a_spike_far_along_a_profile_does_not_lengthen_a_mixtures_intervals(seed):
    rng = np.random.default_rng([seed, 7])
    n = rng.choice([60, 200])
    y = np.where(rng.random(n) < 0.4, rng.normal(10, 1.5, n), rng.normal(16, 2, n))

    def loglik(w, m1, m2, s1, s2):
        first, second = (
            np.exp(-(((y - m) / s) ** 2) / 2) / s for m, s in [(m1, s1), (m2, s2)]
        )
        return np.log(w * first + (1 - w) * second)

    start = {"w": 0.5, "m1": 8, "m2": 18, "s1": 2, "s2": 2}
    fit = lk.mle(loglik, start, bounds={"w": (0, 1), "s1": POSITIVE, "s2": POSITIVE})
    oracle = Oracle(loglik, {"w": 0.4, "m1": 10, "m2": 16, "s1": 1.5, "s2": 2})
    for name in ("w", "m1"):
        for end in fit.interval(name):
            assert oracle.distance_to_end(name, end) < 0.01
