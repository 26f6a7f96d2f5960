"""The recipes of chapters 17 to 20, pasted in order with only "your data" edited."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

CHAPTERS = Path(__file__).parents[2] / "docs/chapters"

pytestmark = pytest.mark.filterwarnings("ignore:FigureCanvasAgg")


@pytest.fixture
def paste(tmp_path, monkeypatch):
    """Run a recipe on a CSV file of `rows`, with `edits` made to "your data"."""
    monkeypatch.chdir(tmp_path)

    def run(chapter, rows, edits):
        rows.to_csv("yours.csv", index=False)
        (path,) = CHAPTERS.glob(f"{chapter}-*.md")
        text, names = path.read_text(encoding="utf-8"), {}
        blocks = re.findall(r'```python title="Recipe: (.*?)"\n(.*?)```', text, re.S)
        for title, source in blocks:
            if title.startswith("your data"):
                source = re.sub(r"= .*# Or (.*)\.", r"= \1", source)
                for old, new in edits.items():
                    assert old in source
                    source = source.replace(old, new)
            exec(source, names)
        assert len(list(tmp_path.glob("*.pdf"))) == 1
        with pytest.raises(FileExistsError):
            exec(dict(blocks)["saving"], names)
        return names

    yield run
    plt.close("all")


def chicks(diets):
    """Twelve chicks weighed at four ages, and each one's own slope."""
    rng, ages = np.random.default_rng(1), np.array([2, 4, 6, 8])
    diet = np.resize(diets, 12)
    lines = rng.normal(50, 5, (12, 1)) + rng.normal(diet, 1)[:, None] * (ages - 5)
    mass = rng.normal(lines, 1)
    rows = {"chick": np.repeat(range(12), 4), "diet": np.repeat(diet, 4)}
    rows |= {"age": np.tile(ages, 12), "mass": mass.ravel()}
    own = pd.Series(np.polyfit(ages, mass.T, 1)[0]).groupby(diet)
    return pd.DataFrame(rows).sample(frac=1, random_state=1), own


CHICKS = {
    'raw["air"] =': "#",
    '"tree", "air", "control"': '"chick", "diet", 2',
    '"log_size"': '"mass"',
    '"day", "Day of the year", 200, 100': '"age", "Age", 5, 1',
    "+ I(t**2)": "",
}


@pytest.mark.slow
def test_slopes_for_treatments_coded_as_numbers_give_students_intervals(paste):
    rows, own = chicks([1, 2, 3])
    lines, _ = paste(17, rows, CHICKS)["ax"].get_legend_handles_labels()
    for line in lines:
        drawn = np.polyfit(*line.get_data(), 1)[0]
        assert drawn == pytest.approx(own.mean()[int(line.get_label())], abs=1e-3)
    saved = pd.read_csv("slopes.csv", index_col=0)
    margin = stats.t.ppf(0.975, 9) * np.sqrt(own.var().mean() * 2 / 4)
    for diet in [1, 3]:
        gap = own.mean()[diet] - own.mean()[2]
        found = saved.loc[f"b[t:diet[T.{diet}]]", ["low", "high"]].tolist()
        assert found == pytest.approx([gap - margin, gap + margin], abs=1e-3)


def test_slopes_with_no_treatment_give_students_interval(paste):
    rows, own = chicks([2])
    found = paste(17, rows, CHICKS)["table"].loc["b[t]", ["low", "high"]].tolist()
    exact = stats.ttest_1samp(own.get_group(2), 0).confidence_interval()
    assert found == pytest.approx(exact, abs=1e-3)


@pytest.mark.parametrize(
    ("column", "formula", "message"),
    [("diet", "diet + 5", "control must be"), ("chick", "chick // 3", "own label")],
)
def test_slopes_stop_at_doubtful_labels(paste, column, formula, message):
    rows, _ = chicks([1, 2, 3])
    with pytest.raises(ValueError, match=message):
        paste(17, rows.assign(**{column: rows.eval(formula)}), CHICKS)


@pytest.mark.slow
def test_loo_for_an_interaction_is_near_the_flat_priors(paste):
    # datasets::Puromycin. R's lm gives each row an exact predictive t density.
    treated = [76, 47, 97, 107, 123, 139, 159, 152, 191, 201, 207, 200]
    untreated = [67, 51, 84, 86, 98, 115, 131, 124, 144, 158, 160]
    dose = np.tile(np.repeat([0.02, 0.06, 0.11, 0.22, 0.56, 1.1], 2), 2)[:23]
    rows = {"rate": treated + untreated, "dose": dose, "state": [1] * 12 + [2] * 11}
    edits = {
        '"mass_kg"': '"rate"',
        '"sex", "flipper_length_mm", "bill_length_mm"': '"dose", "state"',
        "sex + flipper_length_mm + bill_length_mm": "np.log(dose) * C(state)",
        "sex + flipper_length_mm": "np.log(dose) + C(state)",
    }
    paste(18, pd.DataFrame(rows), edits)
    saved = pd.read_csv("ranking.csv")
    assert saved["LOO"].tolist() == pytest.approx([174.98, 184.21], abs=0.8)


def test_survival_with_several_censoring_codes_and_a_gap(paste, capsys):
    # Leukaemia remissions (MASS::gehan). The ratios are from R's optim on dweibull.
    drug = [6, 6, 6, 7, 10, 13, 16, 22, 23, 6, 9, 10, 11, 17, 19, 20, 25, 32, 32, 34]
    control = [1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23]
    rows = pd.DataFrame({"time": [*drug, 35, *control, 9]})
    rows["status"] = ["ill"] * 9 + ["well", "lost"] * 6 + ["ill"] * 22
    rows["arm"] = ["6-MP"] * 21 + ["control"] * 21 + [None]
    edits = {
        ', "litter"': "",
        'table["litter"]': "None",
        "tumour": "status",
        "treated": "arm",
        "event=1, censored=0": 'event="ill", censored=["well", "lost"]',
    }
    names = paste(19, rows, edits)
    ratios = pd.read_csv("ratios.csv").iloc[0][["time_ratio", "hazard_ratio"]]
    assert ratios.tolist() == pytest.approx([0.28158, 5.6456], rel=1e-3)
    # Thirty events: the drop is 15 ln(1 + t^2 / 28), with t = 2.0484 from tables.
    assert stats.chi2.ppf(names["level"], 1) / 2 == pytest.approx(2.0945, abs=1e-3)
    printed = capsys.readouterr().out
    assert "Rows left out: 1 of 43\n" in printed
    assert "6-MP: 9 events in 21, median 23\n" in printed
    assert "control: 21 events in 21, median 8\n" in printed


@pytest.mark.slow
def test_a_declining_series_with_gaps_is_forecast(paste):
    rng = np.random.default_rng(1)
    logs = 12 + rng.normal(-0.1, 0.05, 45).cumsum()
    counts = np.exp(rng.normal(logs, 0.05))
    rows = pd.DataFrame({"year": range(1970, 2015), "count": counts})
    paste(20, rows[:40].drop([3, 4, 20]), {"10": "5"})
    growth = pd.read_csv("trend.csv", index_col=0).loc["growth"]
    assert -0.13 < growth["low"] < -0.1 < growth["high"] < -0.07
    last = pd.read_csv("forecast.csv", index_col="year").loc[2014]
    assert last["low"] < np.exp(logs[-1]) < last["high"] < 2.2 * last["low"]
