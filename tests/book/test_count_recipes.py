"""Chapter 11's code, taken from the page, on counts unlike the salamanders'."""

import numpy as np
import pytest
from scipy import special, stats

import likelier as lk

MODELS = [
    "seal = ",
    "def mean_count",
    "def print_ratio",
    "true_mu, true_size",
    "def negbin_logpmf",
    "def negbin_loglik",
]
CHECKS = ["posterior = lk.grid", "replicas = ", "def summarise"]
SURVEYS = {  # Sites, mean, size and the share of hopeless visits.
    "two sites": (2, 3, 1, 0),
    "many sites": (150, 3, 1, 0.3),
    "no zeros": (24, 5000, 2, 0),
    "Poisson": (24, 5000, 1e9, 0),
    "millions or none": (24, 1e6, 20, 0.5),
    "scarce": (24, 0.05, 1, 0),
    "nearly all hopeless": (24, 30, 3, 0.93),
    "clumped": (24, 100, 0.05, 0),
}


def survey(sites, mean, size, zero):
    rng, site = np.random.default_rng(1), np.repeat(np.arange(sites), 4)
    count = rng.poisson(rng.gamma(size, mean * 0.5 ** (site % 2) / size))
    count *= rng.random(len(site)) >= zero
    columns = [np.full(len(site), "DM"), count, site % 2, site]
    return np.rec.fromarrays(columns, names="taxon,count,mined,site")


def negbin(y, mu, size):
    ways = -special.betaln(size, y + 1) - np.log(size + y)
    return ways - size * np.log1p(mu / size) - y * np.log1p(size / mu)


@pytest.mark.slow
@pytest.mark.parametrize("design", SURVEYS.values(), ids=SURVEYS)
def test_all_four_models_reach_their_peaks(paste, highest, design):
    rows = survey(*design)
    page = paste(11, [*MODELS, "def inflate", "def fit_four"], salamander_counts=rows)
    y, logs = rows["count"], np.log([y.mean() for y in page.groups.values()])
    for name, fit in page.fits.items():

        def loglik(x, name=name):
            mu, zero = np.exp(x[rows["mined"]]), special.expit(x[3]) * ("ZI" in name)
            if name in ["Poisson", "ZIP"]:
                terms = y * np.log(mu) - mu - special.gammaln(y + 1)
            else:
                terms = negbin(y, mu, np.exp(min(x[2], 20)))
            zeros = np.logaddexp(np.log(zero), np.log1p(-zero) + terms)
            return np.where(y == 0, zeros, np.log1p(-zero) + terms).sum()

        peak = highest(loglik, [*logs, 0, -2], [*(logs + 1), 3, 1])
        assert fit.loglik == pytest.approx(peak, abs=0.002), name


@pytest.mark.slow
@pytest.mark.parametrize("design", SURVEYS.values(), ids=SURVEYS)
def test_the_posterior_and_its_check_agree_with_a_fine_grid(paste, design):
    page = paste(11, MODELS + CHECKS, salamander_counts=survey(*design))

    # Given the size, each group's likelihood depends on its own log mean alone.
    sizes = np.exp(np.linspace(-9, 13, 221))[:, None]
    log_weights, logs, likelihoods = stats.norm.logpdf(np.log(sizes / 3), 0, 2), [], []
    for y in page.groups.values():
        reach = min(30 * np.sqrt((y.var() + y.mean()) / len(y)) / y.mean(), 14)
        logs.append(np.log(y.mean()) + np.linspace(-reach, reach, 801))
        values, tally = np.unique(y, return_counts=True)
        terms = negbin(values, np.exp(logs[-1])[:, None], sizes[..., None]) @ tally
        log_weights += terms.max(axis=1, keepdims=True)
        likelihoods.append(np.exp(terms - terms.max(axis=1, keepdims=True)))
    b0, b1 = logs[0][:, None], logs[1] - logs[0][:, None]
    prior = stats.norm.pdf(b0, 0, 3) * stats.norm.pdf(b1, 0, 3)
    reference, mined = likelihoods[0] * special.softmax(log_weights), likelihoods[1]
    joint = prior * (reference.T @ mined)
    below = [
        joint[b1 < end].sum() / joint.sum() for end in page.posterior.interval("b1")
    ]
    assert below == pytest.approx([0.025, 0.975], abs=0.003)

    p0, p1 = (np.exp(negbin(0, np.exp(log), sizes)) for log in logs)
    either = prior * ((reference * p0).T @ mined + reference.T @ (mined * p1))
    zeros = page.predicted["Zeros"]
    expected = len(page.counts) / 2 * either.sum() / joint.sum()
    assert zeros.mean() == pytest.approx(expected, abs=0.01 + zeros.std() / 30)


@pytest.fixture(scope="module")
def regular(paste):
    """The page on counts that vary less than a Poisson's, so the size is infinite."""
    rows = survey(12, 1, 1, 0)
    rows["count"] = 20 + np.arange(48) % 3
    blocks = ["def plot_expected", "size_hat = ", "def count_ratio", "r_hat = "]
    return paste(11, MODELS + blocks, salamander_counts=rows, streams=np.arange(12))


def test_an_infinite_size_gives_the_poissons_checks(regular):
    assert regular.totals_fit.estimate["size"] == np.inf
    drawn = regular.negbin_logpmf(regular.possible, 21, regular.size_hat)
    assert drawn == pytest.approx(stats.poisson.logpmf(regular.possible, 21), abs=1e-3)
    totals = regular.mined_totals
    expected = stats.poisson.cdf(totals.max() - 1, totals.mean()) ** len(totals)
    assert regular.all_lower == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("x", "mean", "size"),
    [
        (np.arange(4) % 2, 500, 2),
        (np.arange(3000) % 2, 2, 0.5),
        (np.arange(8) % 2, 1, 2),
        (np.arange(1990, 2020), 1e6, 5),
        (np.linspace(0, 3000, 30), 100, 1e9),
    ],
)
def test_offsets_of_any_size_and_predictors_in_any_units(
    regular, highest, x, mean, size
):
    rng, u = np.random.default_rng(1), stats.zscore(x)
    effort = 10 ** rng.uniform(0, 3, len(x))
    typical = mean * effort / effort.mean()
    y = rng.poisson(rng.gamma(size, typical * np.exp(0.4 * u) / size))

    def loglik(b):
        mu = typical * np.exp(b[0] + b[1] * u)
        return negbin(y, mu, np.exp(min(b[2], 20))).sum()

    fit = regular.count_ratio(y, x, effort)
    assert fit.loglik == pytest.approx(highest(loglik, [0.1, 0.1, 0.1]), abs=0.002)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("each", "mean", "size"), [(3, 1000, 2), (3, 10, 5), (10, 2, 0.5), (50, 1e5, 1)]
)
def test_the_t_cut_off_holds_false_alarms_near_5_in_100(paste, each, mean, size):
    y = np.random.default_rng(1).negative_binomial(
        size, size / (size + mean), (4000, 2, each)
    )
    y, levels = y[y.any(axis=2).all(axis=1)], []
    given = {"counts": y[0].ravel(), "mined": np.repeat([0, 1], each)}
    given |= {"site": np.arange(2 * each), "streams": np.arange(2 * each)}
    given |= {"negbin_logpmf": negbin}
    given |= {"print_ratio": lambda fit, level: levels.append(level)}
    paste(11, ["def count_ratio"], **given)

    def peak(means):  # The best means are the averages, whatever the size.
        sizes = np.geomspace(size / 20, size * 1000, 60)
        return np.max([negbin(y, means, r).sum(axis=(1, 2)) for r in sizes], axis=0)

    d = 2 * (peak(y.mean(2, keepdims=True)) - peak(y.mean((1, 2), keepdims=True)))
    assert 0.025 < np.mean(stats.chi2.cdf(d, 1) > levels[0]) < 0.065


@pytest.mark.parametrize("y", [[3, 2.5, 9, 1], [3, np.nan, 9, 1], [3, -999, 9, 1]])
def test_what_is_no_count_stops(regular, y):
    with np.errstate(invalid="ignore"), pytest.raises(lk.InferenceError):
        regular.count_ratio(np.array(y), np.arange(4) % 2, effort=1)
