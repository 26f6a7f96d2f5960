"""Chapter 14's recipe, taken from the page, on untidy files and small samples."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import likelier as lk
from literate.parse import read_page
from literate.run import lay_out
from literate.sandbox import capture, fresh_state

PAGE = Path(__file__).parents[2] / "docs/chapters/14-your-own-data.md"
TITLED = {block.code.title: block.code.source for block in read_page(PAGE).blocks}
RECIPE = {
    title.removeprefix("Recipe: "): source
    for title, source in TITLED.items()
    if title.startswith("Recipe: ")
}

TIDY = "region,mass,note\nNA,3750,a\nÎle,39.5,\nEU,,b\n"
REGIONS = ["NA", "Île", "EU"]


@pytest.fixture(scope="module")
def recipe():
    """The functions of the recipe and of its swap."""
    names = {"first": "a", "second": "b", "units": "g"}
    exec(TITLED["Swap: counts"], names)  # First, so that `estimator` is the recipe's.
    for title in ["imports", "reading the table", "numbers", "labels", "the model"]:
        exec(RECIPE[title], names)
    return names


@pytest.fixture
def read(recipe, tmp_path):
    """Read a file's regions and masses as a reader's script would."""

    def read(content, style=None, **layout):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = recipe["read_table"](path, ["region", "mass "], 3, **layout)
        masses = recipe["numbers"](table["mass "], 0, 5000, **(style or {}))
        return recipe["labels"](table["region"], REGIONS), masses

    return read


@pytest.fixture
def column(recipe):
    """Cells as they come from `read_table`, starting at row 2."""

    def column(*cells):
        rows = range(2, len(cells) + 2)
        return recipe["pd"].Series(cells, index=rows, name="x", dtype=str)

    return column


COMMA = {"decimal": ","}
SEMICOLONS = TIDY.replace(",", ";").replace(".", ",")
TOTALLED = TIDY + "EU,3789.5,total\n"

READABLE = {
    "tidy": (TIDY, {}),
    "BOM": (TIDY.encode("utf-8-sig"), {}),
    "cp1252": (TIDY.encode("cp1252"), {"encoding": "cp1252"}),
    "UTF-16 with tabs": (
        TIDY.replace(",", "\t").encode("utf-16"),
        {"encoding": "utf-16", "sep": "\t"},
    ),
    "CRLF": (TIDY.replace("\n", "\r\n"), {}),
    "CR": (TIDY.replace("\n", "\r"), {}),
    "no last newline": (TIDY.rstrip(), {}),
    "semicolons": (SEMICOLONS, {"sep": ";", "style": COMMA}),
    "code": (TIDY.replace("EU,", "EU,-999"), {"style": {"missing": ["-999"]}}),
    "NA as label and code": (
        TIDY.replace("EU,", "EU,NA"),
        {"style": {"missing": ["NA"]}},
    ),
    "spaces": (" region ,mass\xa0,note\nNA , 3750,a\n Île,39.5,\n\xa0EU, ,b\n", {}),
    "blank rows": (TIDY.replace("a\n", "a\n\n,,\n  \n") + ",,\n\n", {}),
    "title": ("\nSurvey, by weight, 1, 2\n\n" + TIDY, {"skiprows": 3}),
    "totals": (TOTALLED, {"skipfooter": 1}),
    "separator after every row": (TIDY.replace("\n", ",\n"), {}),
    "note on two lines": (TIDY.replace(",a", ',"a,\n""b"""'), {}),
    "R's row names": ('"",region,mass\n1,NA,3750\n2,Île,39.5\n3,EU,\n', {}),
}


@pytest.mark.parametrize(("content", "options"), READABLE.values(), ids=READABLE)
def test_an_untidy_file_gives_the_tidy_values(read, content, options):
    regions, masses = read(content, **options)
    assert regions.tolist() == REGIONS
    np.testing.assert_array_equal(masses, [3750, 39.5, np.nan])


STOPPED = {
    "xlsx": (b"PK\x03\x04\x14\x00\xff", "workbook. Export it as CSV"),
    "xls": (b"\xd0\xcf\x11\xe0\xa1", "workbook. Export it as CSV"),
    "cp1252": (TIDY.encode("cp1252"), "byte 0xce.*check encoding"),
    "UTF-16": (TIDY.encode("utf-16"), "byte 0xff.*check encoding"),
    "semicolons": (SEMICOLONS, "check .*sep"),
    "tabs": (TIDY.replace(",", "\t"), "Need one 'region'.*check .*sep"),
    "title": ("Survey\n" + TIDY, "Expected 1 fields.*skiprows"),
    "padded title": ("Survey,,\n" + TIDY, "'Survey'.*skiprows"),
    "blank first row": ("\n" + TIDY, "skiprows"),
    "duplicate heading": (TIDY.replace("note", "mass"), "Need one 'mass '"),
    "bare decimal comma": (TIDY.replace("39.5", "39,5"), "line 3, saw 4.*stray comma"),
    "a decimal comma in every row": (
        "region,mass,note\nNA,37,5,\nÎle,39,5,\nEU,40,1,\n",
        "line 2, saw 4.*stray comma",
    ),
    "cell left out": (TIDY.replace("3750,a", "12"), "Row 2 has .*too few cells"),
    "value under no heading": (
        "region,mass,,\nNA,3,750,\nÎle,39.5,,\nEU,,,\n",
        "Row 2 has '750'.*no heading",
    ),
    "totals": (TOTALLED, "4 records, not 3.*total"),
    "units": (TIDY.replace("note\n", "note\n,g,\n"), "4 records, not 3"),
    "lost row": (TIDY.replace("EU,,b\n", ""), "2 records, not 3"),
    "ditto marks swallow a row": (
        'region,mass,note\nNA,3750,"\nÎle,39.5,"\nEU,,b\n',
        "2 records, not 3",
    ),
    "unclosed quote": (TIDY.replace(",a", ',"a'), "quote"),
    "empty": ("", "No columns"),
    "headings alone": ("region,mass\n", "0 records, not 3"),
    "unknown label": (TIDY.replace("EU", "eu"), "Row 4 has 'eu': unknown labels"),
    "blank label": (TIDY.replace("EU", ""), "Row 4 has '': unknown labels"),
}


@pytest.mark.parametrize(("content", "message"), STOPPED.values(), ids=STOPPED)
def test_a_doubtful_file_stops_with_its_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_rows_are_numbered_as_in_the_spreadsheet(read):
    content = 'Survey\n\nregion,mass,note\nNA,1,"a\nb"\n\nEU,2,\nEU,heavy,\n'
    with pytest.raises(ValueError, match="Row 7 has 'heavy': not a number"):
        read(content, skiprows=2)


@pytest.mark.parametrize(
    ("cell", "style", "value"),
    [
        ("3.750", {"sure": True}, 3.75),
        ("37.500", {}, 37.5),  # 37,500 would be out of range.
        ("0.375", {}, 0.375),
        ("999", {"sure": True}, 999),
        ("99", {}, 99),
        ("1,5E-03", COMMA, 0.0015),
        ("-999", {"missing": [-999]}, np.nan),
        ("99.0", {"missing": ["NA", "99"]}, np.nan),
        ("99,90", {**COMMA, "missing": [99.9]}, np.nan),
        ("99,9", {**COMMA, "missing": ["99,9"]}, np.nan),
        ("", {}, np.nan),
    ],
)
def test_a_number_is_read_as_declared(recipe, column, cell, style, value):
    values = recipe["numbers"](column(cell), -1000, 10_000, **style)
    np.testing.assert_array_equal(values, [value])


def test_a_code_outside_a_list_is_not_split_into_digits(recipe, column):
    with pytest.raises(TypeError, match="list"):
        recipe["numbers"](column("9"), 0, 100, missing="99")


@pytest.mark.parametrize(
    ("cell", "style", "cause"),
    [
        ("3.750", {}, "thousands marks, or say sure"),
        ("3,750", COMMA, "thousands marks, or say sure"),
        ("3,750", {}, "not a number.*thousands"),
        ("3.750", COMMA, "not a number.*thousands"),
        ("3 750", {}, "not a number.*thousands"),
        ("1.234,5", COMMA, "not a number.*thousands"),
        ("39,5", {}, "not a number.*decimal"),
        ("-9999", {"sure": True}, "not a number from -1000 to 10000"),
        ("heavy", {"missing": ["NA"]}, "not a number"),
        *[
            (code, {}, "missing.*or say sure")
            for code in ["-999", "-99", "-999.0", "999", "9999", "999.9"]
        ],
        *[
            (text, {}, "not a number")
            for text in ["NA", "nan", "inf", "-", ".", "<5", "12 g", "3-4", "1_0", "5%"]
        ],
    ],
)
def test_a_doubtful_number_stops_at_its_row(recipe, column, cell, style, cause):
    with pytest.raises(ValueError, match=f"Row 3 has {cell!r}: .*{cause}"):
        recipe["numbers"](column("12", cell), -1000, 10_000, **style)


YOUR_FILE = """
measure, units, independent_unit = "y", "m", "plant"
factor, first, second = "plot", "NA", "wet"
table = read_table("plants.csv", ["plant", "plot", "y"], records={records})
table[measure] = numbers(table[measure], 0, 500, missing=["-999"])
table[factor] = labels(table[factor], [first, second], set_aside=["bog"])
"""


def rows_of(dry, wet):
    plots = ["NA"] * len(dry) + ["wet"] * len(wet)
    pairs = zip(plots, [*dry, *wet], strict=True)
    return [f"p{i},{plot},{y}" for i, (plot, y) in enumerate(pairs)]


def run_recipe(rows, model=RECIPE["the model"]):
    """Run every block on a file of plants, changing only what a reader would."""
    names = {}
    edits = {"your file": YOUR_FILE.format(records=len(rows)), "the model": model}
    with fresh_state(), capture(lay_out) as emitted:
        Path("plants.csv").write_text("\n".join(["plant,plot,y", *rows]))
        for source in (RECIPE | edits).values():
            exec(source, names)
    assert not emitted.stderr.getvalue()
    return names, emitted


SMALL = rows_of([10.1, 11.9, 11.0], [12.0, 13.9, 12.6])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*SMALL, "p0,wet,12"], "Row 8 has 'p0'.*repeated.*lk.varying in chapter 12"),
        ([*SMALL, "P0,NA,12"], "Row 8 has 'P0'.*repeated"),
        ([*SMALL, ",wet,12"], "Row 8 has '': no plant is named"),
        ([*SMALL, "q,fen,12"], "Row 8 has 'fen': unknown labels"),
        (SMALL[1:], "Groups of 2 and 3: each needs 3"),
        (rows_of([1, 2, 3], [4, 4, 4]), "all the same"),
    ],
)
def test_a_design_that_the_model_does_not_fit_stops(rows, message):
    with pytest.raises(ValueError, match=message):
        run_recipe(rows)


def test_the_whole_recipe_gives_the_interval_of_r():
    names, emitted = run_recipe([*SMALL, "q,wet,-999", "r,bog,50"])

    # t.test(c(12, 13.9, 12.6), c(10.1, 11.9, 11))
    assert (names["low"], names["high"]) == pytest.approx(
        (-0.2940799, 3.960747), abs=1e-6
    )
    assert "Rows left out: [8, 9]" in emitted.stdout.getvalue()
    assert "Of 8 records we analysed 3 (NA) and 3 (wet)" in names["paragraph"]
    assert "(wet minus NA, in m) was 1.83 " in names["paragraph"]
    assert "-0.29 to 3.96" in names["paragraph"]
    assert len(emitted.figures) == 2


def test_the_swap_carries_through_to_the_paragraph():
    rows = rows_of([0, 9, 3, 14, 4], [31, 2, 8, 15, 4])
    names, _ = run_recipe(rows, TITLED["Swap: counts"])
    assert "negative binomial" in names["paragraph"]
    assert "ratio of means (wet over NA) was 2.0" in names["paragraph"]
    assert "Welch" not in names["paragraph"]


@pytest.mark.parametrize("counts", [[0, 0, 0], [1, 2.5, 3], [1, -2, 3]])
def test_the_swap_stops_at_what_it_cannot_fit(recipe, counts):
    with pytest.raises(ValueError, match="Need whole counts"):
        recipe["negbin_ratio"](np.array([1, 5, 2]), np.array(counts))


def normal_studies(n_a, n_b, sd_a):
    """100,000 studies, one to a column, with a true difference of 1."""
    rng = np.random.default_rng(1)
    return rng.normal(0, sd_a, (n_a, 100_000)), rng.normal(1, 1, (n_b, 100_000))


def coverage(low, high):
    return np.mean((low < 1) & (high > 1))


@pytest.mark.slow
@pytest.mark.parametrize("sd_a", [1, 2, 10])
@pytest.mark.parametrize("n", [3, 10])
def test_equal_groups_are_covered_94_times_in_100(recipe, n, sd_a):
    _, low, high = recipe["estimator"](*normal_studies(n, n, sd_a))
    assert 0.94 <= coverage(low, high) < 0.97


@pytest.mark.slow
@pytest.mark.parametrize("sd_a", [0.25, 1, 4])
def test_3_against_30_is_covered_as_by_welchs_formula(recipe, sd_a):
    a, b = normal_studies(3, 30, sd_a)
    var_a, var_b = a.var(axis=0, ddof=1) / 3, b.var(axis=0, ddof=1) / 30
    df = (var_a + var_b) ** 2 / (var_a**2 / 2 + var_b**2 / 29)
    t = (b.mean(axis=0) - a.mean(axis=0) - 1) / np.sqrt(var_a + var_b)
    by_formula = np.mean(stats.t.sf(abs(t), df) > 0.025)
    _, low, high = recipe["estimator"](a, b)
    assert coverage(low, high) == pytest.approx(by_formula)
    assert by_formula > 0.92


def test_the_swap_widens_the_profile_as_students_t_would(recipe):
    a, b = np.array([0, 9, 3, 14, 4]), np.array([31, 2, 8, 15, 4, 0, 22])
    sizes = np.geomspace(0.05, 50, 300)[:, None, None]

    def best(y, means):
        terms = stats.nbinom.logpmf(y, sizes, sizes / (sizes + means[:, None]))
        return terms.sum(axis=2).max(axis=0)

    def profile(ratio):
        means = np.geomspace(1, 60, 300)
        return np.max(best(a, means) + best(b, ratio * means))

    estimate, *ends = recipe["negbin_ratio"](a, b)
    assert estimate == pytest.approx(b.mean() / a.mean(), rel=1e-4)

    # Twice the fall in a normal sample's profile, at the end of its t interval.
    end = stats.ttest_1samp(a, 0).confidence_interval().high
    cutoff = len(a) * np.log(np.mean((a - end) ** 2) / a.var())
    for ratio in ends:
        fall = 2 * (profile(estimate) - profile(ratio))
        assert fall == pytest.approx(cutoff, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n_a", "n_b", "mean", "size_a"),
    [(3, 3, 1000, 2), (3, 30, 1000, 1), (10, 10, 3, 0.5), (20, 20, 1e5, 0.5)],
)
def test_the_swap_covers_counts_of_any_size(
    recipe, monkeypatch, n_a, n_b, mean, size_a
):
    rng = np.random.default_rng(1)
    a = rng.negative_binomial(size_a, size_a / (size_a + mean), (1500, n_a))
    b = rng.negative_binomial(5, 5 / (5 + mean), (1500, n_b))
    a, b = a[a.any(axis=1)], b[a.any(axis=1)]
    levels = []

    def note_level(fit, name, level):
        levels.append(level)
        return 0, 0

    monkeypatch.setattr(lk.Fit, "interval", note_level)
    recipe["negbin_ratio"](a[0], b[0])

    def best(y, means):
        sizes = np.geomspace(0.03, 3000, 30)[:, None, None]
        terms = stats.nbinom.logpmf(y, sizes, sizes / (sizes + means[:, None]))
        return terms.sum(axis=2).max(axis=0)

    # Were the means equal, their best value would lie between the two averages.
    shared = np.linspace(a.mean(axis=1), b.mean(axis=1), 15)
    fits = np.array([[best(y, means) for means in shared] for y in [a, b]])
    d = 2 * (fits[0, 0] + fits[1, -1] - fits.sum(axis=0).max(axis=0))
    covered = np.mean(stats.chi2.cdf(d, 1) < levels[0])
    assert 0.94 < covered < 0.99
