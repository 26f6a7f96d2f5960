"""The code of chapters 15 and 16, taken from the pages, on other people's data."""

import json
from functools import cache
from pathlib import Path

import formulaic
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import likelier as lk
from literate.parse import read_page

ROOT = Path(__file__).parents[2]
FITS = json.loads((ROOT / "tests/library/further-fits.json").read_text())["fits"]
R = {fit["id"]: fit for fit in FITS}
PENGUINS = pd.DataFrame(lk.load("penguins")).query("sex != ''")
RECIPE = [
    "data = raw[",
    "def design",
    "def t_level",
    "def glm",
    "def compare_with",
    "def contrasts",
    "effects = ",
]
FIGURES = ["fitted = ", "def check"]

pytestmark = pytest.mark.filterwarnings("ignore:FigureCanvasAgg")


@cache
def blocks(chapter):
    (path,) = (ROOT / "docs/chapters").glob(f"{chapter}-*.md")
    return [block.code.source for block in read_page(path).blocks]


def run(chapter, markers, names):
    for marker in markers:
        exec(next(source for source in blocks(chapter) if marker in source), names)
    plt.close("all")
    return names


def recipe(raw, family="normal"):
    """Run the recipe as a reader would, with only "your data" edited."""
    names = run(15, ["import formulaic"], {})
    names |= {"raw": raw, "unit": "pot", "response": "y", "axis_label": "Yield"}
    names |= {"group": "soil", "treatment": "dose", "control": "0", "family": family}
    return run(15, RECIPE, names)


def experiment(size, family="normal", seed=1):
    """Two soils by three doses, coded as numbers. Dose 20 adds 1 on sand alone."""
    rng = np.random.default_rng(seed)
    soil = np.repeat(["clay", "sand"], 3 * size)
    dose = np.tile([0, 5, 20], 2 * size)
    eta = 0.5 + 1.0 * ((soil == "sand") & (dose == 20))
    draw = {
        "normal": lambda: rng.normal(eta),
        "gamma": lambda: rng.gamma(3, np.exp(eta) / 3),
        "negbin": lambda: rng.poisson(rng.gamma(2, np.exp(eta) / 2)),
        "poisson": lambda: rng.poisson(np.exp(eta)),
        "bernoulli": lambda: rng.random(len(eta)) < special.expit(eta),
    }
    table = pd.DataFrame({"soil": soil, "dose": dose, "y": draw[family]()})
    return table.reset_index(names="pot").sample(frac=1, random_state=1)


@pytest.fixture(scope="module")
def page():
    return run(15, FIGURES, recipe(experiment(3)))


def assert_matches_r(fit, name):
    table = pd.DataFrame(fit.table())
    table.index = table["parameter"].str.replace(r"^b\[|\[T\.|\]", "", regex=True)
    table = table.rename({"Intercept": "(Intercept)"})
    assert fit.loglik == pytest.approx(R[name]["loglik_max"], abs=1e-4)
    for column, se in R[name]["se"].items():
        expected = [R[name]["estimate"][column], se, *R[name]["profile"][column]]
        found = table.loc[column, ["estimate", "se", "low", "high"]].tolist()
        assert found == pytest.approx(expected, abs=0.01 * se), column


def test_the_penguins_and_their_band_match_r(page):
    formula = "body_mass_g ~ species * sex + flipper_length_mm"
    model = page["glm"](formula, PENGUINS, "normal")
    assert_matches_r(model.fit, "penguin_interaction")
    model.level = 0.95  # R's profile has no small-sample correction.
    new = pd.DataFrame({"flipper_length_mm": [210, 220, 230]})
    band = page["means"](model, new.assign(species="Gentoo", sex="male"))
    for end, expected in R["penguin_interaction"]["band"].items():
        assert band[end].tolist() == pytest.approx(expected, abs=0.05)


def test_the_salamanders_match_r(page):
    visits = pd.DataFrame(lk.load("salamander_counts"))
    model = page["glm"]("count ~ taxon * mined", visits, "poisson")
    assert_matches_r(model.fit, "salamander_taxon_by_mined")


@pytest.mark.slow
@pytest.mark.parametrize(("size", "scale"), [(2, 1e-5), (3, 1e6), (200, 1)])
def test_normal_contrasts_are_t_intervals(size, scale):
    raw = experiment(size).assign(y=lambda table: scale * (50 + table["y"]))
    cells = raw.groupby(["soil", "dose"])["y"]
    reach = stats.t.ppf(0.975, 6 * size - 6) * np.sqrt(cells.var().mean() * 2 / size)
    effects = recipe(raw)["effects"]
    assert len(effects) == 4
    for row in effects.itertuples():
        gap = cells.mean()[row.soil, int(row.dose)] - cells.mean()[row.soil, 0]
        expected = [gap - reach, gap + reach]
        assert [row.low, row.high] == pytest.approx(expected, abs=0.002 * reach)


def test_the_test_is_anova(page):
    data = page["data"]
    model = page["glm"]("y ~ dose", data, "normal")
    anova = stats.f_oneway(*[y for _, y in data.groupby("dose")["y"]])
    expected = f"F(2, 15) = {anova.statistic:.2f}, P = {anova.pvalue:.2g}"
    assert page["compare_with"](model, "y ~ 1") == expected
    with pytest.raises(ValueError, match="special case"):
        page["compare_with"](model, "y ~ soil")


@pytest.mark.slow
@pytest.mark.parametrize("family", ["gamma", "negbin", "poisson", "bernoulli"])
def test_other_families_give_ratios_of_cell_means_or_odds(family):
    raw = experiment(40, family)
    means = raw.groupby(["soil", "dose"])["y"].mean()
    means = means / (1 - means) if family == "bernoulli" else means
    names = run(15, ["def check"], recipe(raw, family))
    for row in names["effects"].itertuples():
        ratio = means[row.soil, int(row.dose)] / means[row.soil, 0]
        assert row.low < row.estimate == pytest.approx(ratio, rel=1e-3)
        assert row.estimate < row.high


@pytest.mark.slow
@pytest.mark.parametrize("family", ["gamma", "negbin"])
def test_the_correction_tames_false_alarms_with_three_in_a_cell(page, family):
    rng = np.random.default_rng(1)
    y = rng.gamma(2, 10 / 2, size=(2000, 6, 3))
    y = y if family == "gamma" else rng.poisson(y)
    _, distribution, arguments = page["families"][family]
    log_p = distribution.logpdf if family == "gamma" else distribution.logpmf

    def best(mu):
        spreads = np.geomspace(0.5, 200, 30)
        return np.max([log_p(y, *arguments(mu, s)).sum((1, 2)) for s in spreads], 0)

    # The best means are the cells' own, or the pooled mean of two that are equal.
    apart = y.mean(axis=2, keepdims=True)
    pooled = apart.copy()
    pooled[:, :2] = apart[:, :2].mean(axis=1, keepdims=True)
    needed = stats.chi2.cdf(2 * (best(apart) - best(pooled)), 1)
    assert np.mean(needed > 0.95) > 0.09
    assert 0.035 < np.mean(needed > page["t_level"](18, 12)) < 0.07


def test_gaps_are_counted_and_dropped(capsys):
    raw = experiment(5)
    raw.loc[0, "y"], raw.loc[1, "soil"], raw.loc[2, "soil"] = np.nan, "", None
    assert recipe(raw)["model"].fit.n == 27
    assert "Rows left out: 3 of 30" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.assign(pot=t["pot"] // 2), "several rows"),
        (lambda t: t.query("soil != 'sand' or dose != 5"), "empty cell"),
        (lambda t: t.query("soil != 'clay' or dose != 0"), "empty cell"),
        (lambda t: t.drop_duplicates(["soil", "dose"]), "too few"),
        (lambda t: t.assign(y=t["y"].astype(str) + " g"), "parse"),
        (lambda t: t.assign(dose=t["dose"] + 1), "control"),
    ],
)
def test_doubtful_data_stop(spoil, message):
    with pytest.raises(ValueError, match=message):
        recipe(spoil(experiment(4)))


@pytest.mark.parametrize(
    ("family", "cell"),
    [("poisson", ("clay", 0)), ("negbin", ("sand", 20)), ("bernoulli", ("clay", 5))],
)
def test_a_cell_of_zeros_stops(family, cell):
    raw = experiment(20, family)
    raw["y"] *= (raw["soil"] != cell[0]) | (raw["dose"] != cell[1])
    with pytest.raises((ValueError, lk.InferenceError), match="only zeros"):
        recipe(raw, family)


def test_counts_with_no_extra_variation_are_sent_to_the_poisson():
    raw = experiment(6).assign(y=lambda table: 10 + table["pot"] % 2)
    with pytest.raises(ValueError, match="poisson"):
        recipe(raw, "negbin")


def test_new_rows_keep_the_centring_and_refuse_strangers(page):
    formula = "body_mass_g ~ sex + C(year) + center(flipper_length_mm)"
    model = page["glm"](formula, PENGUINS, "normal")
    new = PENGUINS.tail(2)
    assert page["rows"](model, new) == pytest.approx(model.X.tail(2).to_numpy())
    for stranger in [{"sex": "Male"}, {"year": 2010}]:
        with pytest.raises(formulaic.errors.DataMismatchWarning):
            page["rows"](model, new.assign(**stranger))
    with pytest.raises(ValueError, match="null"):
        page["rows"](model, new.assign(flipper_length_mm=np.nan))


def test_saving_replaces_nothing(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "means.pdf").write_text("mine")
    with pytest.raises(FileExistsError):
        run(15, ["savefig"], page)
    assert (tmp_path / "means.pdf").read_text() == "mine"


def test_ordinal_scores_match_polr(page):
    # MASS::polr(factor(score) ~ height + factor(year)) on the chapter's chicks.
    fit = run(15, ["chicks = ", "def ordinal"], dict(page))["scored"]
    assert fit.estimate["b[height]"] == pytest.approx(-2.7754, abs=1e-3)
    assert fit.loglik == pytest.approx(-55.8216, abs=1e-4)


def test_chapter_16_gives_t_intervals_for_six_animals():
    setup = ["import formulaic", "def simulate", "nests = ", "def slopes"]
    names = run(16, setup, {})
    six = names["nests"].head(6)
    line = stats.linregress(six["food"], six["egg"])
    reach = stats.t.ppf(0.975, 4) * line.stderr
    row = names["slopes"]("food", ["egg ~ food"], six).iloc[0]
    expected = [line.slope - reach, line.slope + reach]
    assert [row["low"], row["high"]] == pytest.approx(expected, abs=0.002 * reach)
    with pytest.raises(ValueError, match="gaps"):
        names["slopes"]("food", ["egg ~ food"], six.assign(fat=np.nan))
