"""Chapter 13's code, taken from the page, on surveys unlike the salamanders'."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import likelier as lk

OCCUPANCY = ["seal = ", "true_psi, true_p", "def history_chance", "def fit_constant"]
COVARIATES = ["conditions = ", "def covariate_loglik"]
MICE = ["mice = ", "def log_ways", "def equal_loglik"]
MICE_DIFFER = ["early_misses = ", "def learning_loglik", "learning_fit = "]
MICE_DIFFER += ["def history_logpmf", "varied_fit = "]
DROP = stats.chi2.ppf(0.95, 1) / 2


def survey(sites, visits, seed, slopes=(0, 0, 0)):
    """A row for each visit, shuffled. A fifth are absent and a tenth are blank."""
    rng = np.random.default_rng(seed)
    site = np.repeat(np.arange(sites), visits)
    mined, cover = site % 2, rng.normal(size=sites)[site]
    warmth = rng.normal(size=site.size)
    occupied = rng.random(sites)[site] < special.expit(0.5 + slopes[0] * cover)
    p = special.expit(special.logit(0.4) + slopes[1] * mined + slopes[2] * warmth)
    count = 3.0 * rng.binomial(1, p * occupied)
    count[rng.random(site.size) < 0.1] = np.nan
    rows = pd.DataFrame({"site": site.astype(str), "taxon": "DM", "mined": mined})
    rows["visit"] = np.tile(np.arange(visits), sites) + 1
    conditions = rows[["site", "visit"]].assign(cover=cover, water_temperature=warmth)
    return {
        "salamander_counts": rows.assign(count=count).sample(frac=0.8, random_state=1),
        "salamander_visits": conditions.sample(frac=1, random_state=2),
    }


def assert_recovers(fit, **truths):
    for name, truth in truths.items():
        assert abs(fit.estimate[name] - truth) < 3 * fit.se[name], name


@pytest.mark.slow
@pytest.mark.parametrize(("sites", "visits"), [(1500, 3), (40, 200)])
def test_missed_visits_bias_nothing(paste, sites, visits):
    page = paste(13, OCCUPANCY, **survey(sites, visits, seed=1))
    assert_recovers(page.fit_constant(page.found), psi=special.expit(0.5), p=0.4)
    assert page.fit_constant(page.found > 0).estimate["p"] < 0.33


def test_covariates_stay_with_their_sites_and_visits(paste):
    page = paste(
        13, OCCUPANCY + COVARIATES, **survey(400, 6, seed=2, slopes=(1, -1, 0.8))
    )
    assert_recovers(page.covariate_fit, a0=0.5, a_cover=1, b_mined=-1, b_warmth=0.8)


def test_a_visit_with_no_covariate_stops(paste):
    tables = survey(40, 4, seed=3)
    tables["salamander_visits"] = tables["salamander_visits"].iloc[10:]
    with pytest.raises((ValueError, lk.InferenceError), match=r"(?i)nan"):
        paste(13, OCCUPANCY + COVARIATES, **tables)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.fillna(-999), "missed visit as NaN"),
        (lambda rows: rows.assign(mined=rows["mined"] + 1), "mined as 0 or 1"),
        (lambda rows: pd.concat([rows, rows.dropna().head(1)]), "duplicate"),
    ],
)
def test_a_doubtful_survey_stops(paste, spoil, message):
    rows = survey(40, 4, seed=3)["salamander_counts"]
    with pytest.raises(ValueError, match=message):
        paste(13, OCCUPANCY, salamander_counts=spoil(rows))


@pytest.mark.slow
def test_the_salamanders_allow_no_effect_of_cover_and_also_a_cliff(paste):
    tables = {name: lk.load(name) for name in survey(2, 2, seed=1)}
    page = paste(13, OCCUPANCY + COVARIATES, **tables)
    for slope in [0, 100]:
        start = page.zeros | {"a0": 1.45 * slope}
        held = lk.mle(page.covariate_loglik, start, fixed={"a_cover": slope})
        assert page.covariate_fit.loglik - held.loglik < DROP


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sites", "visits", "psi", "p"),
    [
        (8, 3, 0.8, 0.6),
        (3000, 2, 0.5, 0.3),
        (20, 365, 0.6, 0.01),
        (200, 4, 0.8, 0.02),
        (40, 4, 1, 0.95),
        (200, 4, 0.03, 0.5),
    ],
)
def test_two_kinds_of_site_at_any_size(paste, highest, sites, visits, psi, p):
    rng, mined = np.random.default_rng(1), np.arange(sites) % 2
    found = rng.binomial(1, p * (rng.random((sites, 1)) < psi), (sites, visits))
    blocks = [*OCCUPANCY[1:], "constant_fit = ", "def both_loglik", "psi_fit = "]
    page = paste(13, blocks, found=found, mined=mined)
    y = found.sum(axis=1)

    def loglik(logits):  # A zero-inflated binomial, less its arrangements.
        psi, p = special.expit([logits[mined], logits[2 + mined]])
        return np.log(psi * p**y * (1 - p) ** (visits - y) + (1 - psi) * (y == 0)).sum()

    peak = highest(loglik, [1, 1, -1, -1], [5, 5, -4, -4])
    assert page.both_fit.loglik == pytest.approx(peak, abs=0.002)


def royle_nichols(paste, sites, visits, means, q, seed=1):
    rng, mined = np.random.default_rng(seed), np.arange(sites) % 2
    animals = rng.poisson(np.array(means)[mined])[:, None]
    found = np.minimum(rng.binomial(animals, q, (sites, visits)), 1.0)
    found[rng.random(found.shape) < 0.1] = np.nan
    blocks = ["def history_chance", "def abundance_loglik", "abundance_fit = "]
    return paste(13, blocks, found=found, mined=mined, p_fit=SimpleNamespace(aicc=0))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sites", "visits", "means", "q"),
    [
        (6, 4, (3, 1), 0.3),
        (1000, 4, (3, 1), 0.3),
        (60, 12, (3, 1), 0.1),
        (200, 6, (30, 10), 0.03),
        (200, 4, (3, 1), 0.01),
        (100, 4, (0.1, 0.1), 0.5),
    ],
)
def test_royle_nichols_ends_owe_nothing_to_its_sum(
    paste, highest, sites, visits, means, q
):
    page = royle_nichols(paste, sites, visits, means, q)
    columns = [(page.found == 1).sum(axis=1), (page.found == 0).sum(axis=1), page.mined]
    (finds, misses, mined), tally = np.unique(columns, axis=1, return_counts=True)
    j = np.arange(visits + 1)[:, None]

    def loglik(logs):  # Expanding each find as 1 - miss sums the Poisson exactly.
        mean, q = np.exp(logs[mined]), special.expit(logs[2])
        missed = np.exp(-mean * (1 - (1 - q) ** (misses + j)))
        return tally @ np.log(((-1) ** j * special.comb(finds, j) * missed).sum(axis=0))

    fit, (*logs, logit) = page.abundance_fit, [*np.log(means), special.logit(q)]
    assert fit.loglik == pytest.approx(highest(loglik, [*logs, logit]), abs=0.002)
    end = fit.interval("mean0")[1]
    shift = np.log(end / means[0])
    start = [logs[1] + shift, logit - shift]
    drop = fit.loglik - highest(lambda x: loglik(np.array([np.log(end), *x])), start)
    assert drop < DROP if end == 50 else drop == pytest.approx(DROP, abs=0.005)


@pytest.mark.slow
@pytest.mark.parametrize(
    "design", [(60, 4, (60, 1), 0.3), (40, 4, (200, 100), 0.3), (100, 1, (3, 1), 0.3)]
)
def test_royle_nichols_stops_if_every_visit_succeeds_or_there_is_one(paste, design):
    with pytest.raises((ValueError, lk.InferenceError), match=r"its bound|no single"):
        royle_nichols(paste, *design)


def trapped(histories):
    return {f"occasion{i + 1}": column for i, column in enumerate(histories.T)}


def test_m0_counts_a_large_population(paste):
    histories = np.random.default_rng(4).binomial(1, 0.1, (5000, 6))
    page = paste(13, MICE, deer_mice=trapped(histories[histories.any(axis=1)]))
    assert_recovers(page.equal_fit, N=5000, p=0.1)


@pytest.mark.parametrize("last", [[0] * 6, [1, np.nan, 0, 0, 0, 1], [2, 0, 0, 0, 0, 0]])
def test_an_impossible_capture_history_stops(paste, last):
    with pytest.raises(ValueError, match="Histories must be"):
        paste(13, MICE, deer_mice=trapped(np.array([[1, 0, 1, 0, 0, 1], last])))


def test_mh_is_the_beta_binomial(paste):
    page = paste(13, [*MICE, "def history_logpmf"], deer_mice=lk.load("deer_mice"))
    y = np.arange(7)
    by_count = special.comb(6, y) * np.exp(page.history_logpmf(y, 0.2, 3.5))
    np.testing.assert_allclose(by_count, stats.betabinom.pmf(y, 6, 0.7, 2.8))


def test_mh_falls_back_on_m0_when_the_mice_are_alike(paste):
    histories = np.random.default_rng(1).binomial(1, 0.3, (200, 6))
    histories = histories[histories.sum(axis=1) <= 3]  # Less varied than binomial.
    page = paste(
        13, MICE + MICE_DIFFER, deer_mice=trapped(histories[histories.any(axis=1)])
    )
    m0, mh = page.equal_fit, page.varied_fit
    assert mh.estimate["N"] == pytest.approx(m0.estimate["N"], abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mice", "occasions", "p", "size"),
    [
        (8, 6, 0.4, 5),
        (50_000, 6, 0.1, 10),
        (300, 40, 0.1, 3),
        (300, 3, 0.3, 5),
        (100, 6, 0.9, 10),
        (2000, 6, 0.05, 1e6),
    ],
)
def test_all_three_models_of_mice_at_any_size(paste, highest, mice, occasions, p, size):
    rng = np.random.default_rng(1)
    own = rng.beta(p * size, (1 - p) * size, (mice, 1))
    caught = (rng.random((mice, occasions)) < own).astype(int)
    caught = caught[caught.any(axis=1)]
    seen, y = len(caught), caught.sum(axis=1)
    blocks = MICE[1:] + MICE_DIFFER
    page = paste(
        13, blocks, histories=caught, captures=y, seen=seen, occasions=occasions
    )
    again = caught[caught.cumsum(axis=1) > caught]  # Chances after a first capture.
    tally = np.bincount(y, minlength=occasions + 1)[1:]

    def best_binomial(hits, tries):
        return (
            special.xlogy(hits, hits / tries) - special.entr(1 - hits / tries) * tries
        )

    def best_beta(N):
        def loglik(x):  # Each history's chance, as draws from Polya's urn.
            p, steps = special.expit(x[0]), np.arange(occasions) * np.exp(x[1])
            hit, miss, either = (
                np.append(0, np.log(share + steps).cumsum()) for share in [p, 1 - p, 1]
            )
            return np.append(N - seen, tally) @ (hit + miss[::-1] - either[-1])

        return highest(loglik, [special.logit(y.sum() / occasions / N), -1])

    def profile(name, N):
        ways = special.gammaln(N + 1) - special.gammaln(N - seen + 1)
        if name == "M0":
            return ways + best_binomial(y.sum(), occasions * N)
        if name == "Mb":
            return ways + best_binomial(seen, occasions * N - len(again))
        return ways + best_beta(N)

    for name, fit in page.mouse_fits.items():
        peak = profile(name, fit.estimate["N"])
        assert peak > profile(name, 1.02 * fit.estimate["N"]) - 1e-6
        for end in fit.interval("N"):
            drop = peak - profile(name, min(end, 1e6))
            is_open = end in [seen, np.inf]
            assert drop < DROP if is_open else drop == pytest.approx(DROP, abs=0.005)


def test_mice_that_were_never_recaught_cannot_be_counted(paste):
    with pytest.raises(lk.InferenceError, match="'N'"):
        paste(13, MICE, deer_mice=trapped(np.tile(np.eye(6, dtype=int), (10, 1))))
