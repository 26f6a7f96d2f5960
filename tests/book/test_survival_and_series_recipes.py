"""The code of chapters 19 and 20, from the pages, against R and on awkward data."""

import json
import re
from functools import cache
from pathlib import Path

import formulaic
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from literate.parse import read_page

ROOT = Path(__file__).parents[2]
FITS = json.loads((ROOT / "tests/library/further-fits.json").read_text())["fits"]
R = {fit["id"]: fit for fit in FITS}
BLOCKS = {
    19: [
        "import formulaic",
        "def follow_up",
        "rats = ",
        "def weibull_terms",
        "def fit_weibull",
        "dippers = ",
        "def cjs_terms",
        "def fit_cjs",
        "constant_fit = ",
    ],
    20: [
        "import likelier",
        "def yearly_logs",
        "gray_whales",
        "def kalman",
        "def walk_model",
        "walk_fit = ",
        "def lag_slope",
        "gompertz_fit = ",
    ],
}


@cache
def page(chapter):
    (path,) = (ROOT / "docs/chapters").glob(f"{chapter}-*.md")
    sources, names = [block.code.source for block in read_page(path).blocks], {}
    for marker in BLOCKS[chapter]:
        exec(next(source for source in sources if marker in source), names)
    return names


def weibull(table, formula, groups=None):
    names = page(19)
    time, event = names["follow_up"](
        table["time"], table["tumour"], event=1, censored=0
    )
    design = formulaic.model_matrix(formula, table, na_action="raise")
    return names["fit_weibull"](time, event, design, groups=groups)


def assert_agrees(fit, twin):
    table = fit.table()
    assert fit.loglik == pytest.approx(twin["loglik_max"], abs=1e-5)
    assert table["estimate"] == pytest.approx([*twin["estimate"].values()], abs=1e-4)
    assert table["se"] == pytest.approx([*twin["se"].values()], rel=0.01)
    for i, name in enumerate(twin["estimate"]):
        if name in twin["profile"]:
            ends = table["low"][i], table["high"][i]
            assert ends == pytest.approx(twin["profile"][name], abs=1e-4)


def test_the_weibull_recipe_agrees_with_survreg():
    assert_agrees(weibull(page(19)["rats"], "treated"), R["rat_weibull"])


@pytest.mark.parametrize("model", ["constant", "flood", "yearly"])
def test_the_dippers_agree_with_r(model):
    assert_agrees(page(19)["fits"][model], R[f"dipper_{model}"])


def test_the_whales_agree_with_r():
    assert_agrees(page(20)["walk_fit"], R["whale_growth"])


def test_the_redstarts_agree_with_r():
    fit, twin = page(20)["gompertz_fit"], R["redstart_gompertz"]
    assert fit.loglik == pytest.approx(twin["loglik_max"], abs=1e-5)
    assert dict(fit.estimate) == pytest.approx(twin["estimate"], abs=1e-3)
    assert dict(fit.se) == pytest.approx(twin["se"], rel=0.01)


def test_the_time_ratio_does_not_depend_on_units_or_row_order():
    rats = page(19)["rats"].sample(frac=1, random_state=1)
    fit = weibull(rats.assign(time=rats["time"] * 86_400), "C(treated)")
    assert fit.estimate["b"] == pytest.approx(
        [R["rat_weibull"]["estimate"]["b1"]], abs=1e-4
    )


@pytest.mark.parametrize(
    ("column", "formula", "message"),
    [
        ("tumour", "tumour + 1", "codes"),
        ("time", "time - 34", "above 0"),
        ("tumour", "tumour * (time < 70)", "five events"),
        ("tumour", "1 - treated", "no events"),
    ],
)
def test_the_weibull_recipe_stops(column, formula, message):
    rats = page(19)["rats"]
    with pytest.raises(ValueError, match=message):
        weibull(rats.assign(**{column: rats.eval(formula)}), "treated")


@pytest.mark.parametrize(("animals", "end"), [(8, np.inf), (16, 1.0)])
def test_the_t_cut_off_tames_false_alarms_with_few_events(animals, end):
    waits = np.random.default_rng(1).exponential(size=(4000, 2, animals))
    time, event = np.minimum(waits, end), waits <= end
    each, total = event.sum(axis=2), event.sum(axis=(1, 2))
    apart, pooled = [], []
    for shape in np.geomspace(0.4, 3.5, 40):  # Given it, the best rates are exact.
        exposure = np.sum(time**shape, axis=2)
        shared = total * np.log(shape) + shape * np.sum(event * np.log(time), (1, 2))
        apart.append(shared + special.xlogy(each, each / exposure).sum(axis=1))
        pooled.append(shared + total * np.log(total / exposure.sum(axis=1)))
    needed = stats.chi2.cdf(2 * (np.max(apart, 0) - np.max(pooled, 0)), 1)
    text = (ROOT / "docs/chapters/19-survival.md").read_text(encoding="utf-8")
    names = {"np": np, "stats": stats}
    exec(re.search(r"def t_level.*\n.*\n.*", text)[0], names)
    assert 0.035 < np.mean(needed > names["t_level"](total, total - 2)) < 0.065


def test_the_weibull_recipe_stops_at_few_groups():
    rats = page(19)["rats"]
    with pytest.raises(ValueError, match="20 groups"):
        weibull(rats, "treated", groups=rats["litter"] % 7)


def test_a_series_gets_its_gaps_back_and_starts_at_a_count():
    names = page(20)
    rows = pd.DataFrame(names["table"]).dropna().sample(frac=1, random_state=1)
    years, logs = names["yearly_logs"]([1950, *rows["year"]], [np.nan, *rows["count"]])
    np.testing.assert_array_equal(years, names["table"]["year"])
    np.testing.assert_array_equal(logs, np.log(names["table"]["count"]))


@pytest.mark.parametrize(
    ("years", "counts", "message"),
    [
        (range(6), [3, 2, 0, 1, 4, 2], "above 0"),
        ([1, 2, 2, 3, 4, 5], [3] * 6, "one count a year"),
        ([1, 2, np.nan, 3, 4, 5], [3] * 6, "one count a year"),
        (range(5), [3] * 5, "fewest"),
    ],
)
def test_a_series_is_refused(years, counts, message):
    with pytest.raises(ValueError, match=message):
        page(20)["yearly_logs"](years, counts)
