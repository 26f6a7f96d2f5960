"""Chapter 14's recipe, taken from the page, on small untidy files."""

import unicodedata
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from literate.parse import read_page
from literate.run import lay_out
from literate.sandbox import capture, fresh_state

PAGE = Path(__file__).parents[2] / "docs/chapters/14-your-own-data.md"
RECIPE = {
    block.code.title.removeprefix("Recipe: "): block.code.source
    for block in read_page(PAGE).blocks
    if block.code.title.startswith("Recipe: ")
}
TITLES = list(RECIPE)
TOOLS = TITLES[: TITLES.index("your file")]

TIDY = "region,mass,note\nNA,3750,a\nÎle,39.5,\nEU,,b\n"
REGIONS = ["NA", "Île", "EU"]


@pytest.fixture(scope="module")
def recipe():
    names = {}
    for title in TOOLS:
        exec(RECIPE[title], names)
    return names


@pytest.fixture
def read(recipe, tmp_path):
    """Read a file's regions and masses as a reader's script would."""

    def read(content, style=None, **layout):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = recipe["read_table"](path, ["region", "mass"], 3, **layout)
        masses = recipe["numbers"](table["mass"], 0, 5000, **(style or {}))
        return recipe["labels"](table["region"], REGIONS), masses

    return read


@pytest.fixture
def column(recipe):
    """Cells as they come from `read_table`, starting at row 2."""

    def column(*cells):
        rows = range(2, len(cells) + 2)
        return recipe["pd"].Series(cells, index=rows, name="x", dtype=str)

    return column


SEMICOLONS = "region;mass;note\nNA;3.750;a\nÎle;39,5;\nEU;;b\n"
EUROPEAN = {"decimal": ",", "thousands": "."}
TRAILING = "region,mass,note\nNA,3750,a,\nÎle,39.5,,\nEU,,b,\n"
TOTALLED = TIDY + "EU,3789.5,total\n"

READABLE = {
    "tidy": (TIDY, {}),
    "BOM": (TIDY.encode("utf-8-sig"), {}),
    "cp1252": (TIDY.encode("cp1252"), {"encoding": "cp1252"}),
    "UTF-16 with tabs": (
        TIDY.replace(",", "\t").encode("utf-16"),
        {"encoding": "utf-16", "sep": "\t"},
    ),
    "separate accents": (unicodedata.normalize("NFD", TIDY), {}),
    "CRLF": (TIDY.replace("\n", "\r\n"), {}),
    "CR": (TIDY.replace("\n", "\r"), {}),
    "no last newline": (TIDY.rstrip(), {}),
    "semicolons": (SEMICOLONS, {"sep": ";", "style": EUROPEAN}),
    "quoted thousands": (
        TIDY.replace("3750", '"3,750"'),
        {"style": {"thousands": ","}},
    ),
    "spaced thousands": (
        TIDY.replace("3750", "3\N{NARROW NO-BREAK SPACE}750"),
        {"style": {"thousands": " "}},
    ),
    "code": (TIDY.replace("EU,", "EU,-999"), {"style": {"missing": ["-999"]}}),
    "NA as label and code": (
        TIDY.replace("EU,", "EU,NA"),
        {"style": {"missing": ["NA"]}},
    ),
    "case and spaces": (
        ' Region ,MASS\xa0,note\nna , 3750,a\n ÎLE, "39.5",\n\xa0eu, ,b\n',
        {},
    ),
    "blank rows": (TIDY.replace("a\n", "a\n\n,,\n  \n") + ",,\n\n", {}),
    "title": ("\nSurvey, by weight, 1, 2\n\n" + TIDY, {"skiprows": 3}),
    "totals": (TOTALLED, {"leave_out": [5]}),
    "separator after records": (TRAILING, {"trailing": 1}),
    "separator after headings": (TIDY.replace("note", "note,"), {"trailing": -1}),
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
    "cp1252": (TIDY.encode("cp1252"), "can't decode byte 0xce"),
    "UTF-16": (TIDY.encode("utf-16"), "can't decode byte 0xff"),
    "semicolons": (SEMICOLONS, r"Row 1 .*'region;mass;note'.*check sep"),
    "title": ("Survey\n" + TIDY, r"Row 1 .*'survey'.*skiprows"),
    "duplicate heading": (TIDY.replace("note", "Mass "), "2 headings 'mass'"),
    "separator after records": (TRAILING, "Row 2 has 'NA', .*not 3 cells.*trailing"),
    "bare decimal comma": (
        TIDY.replace("39.5", "39,5"),
        "Row 3 has 'Île', '39', '5', '': not 3 cells",
    ),
    "cell left out": (TIDY.replace("3750,a", "12"), "Row 2 has 'NA', '12': not 3"),
    "value under no heading": (
        "region,mass,\nNA,3,750\nÎle,39.5,\nEU,,\n",
        "Row 2 has 'NA', '3', '750': a value beyond the last heading",
    ),
    "totals": (TOTALLED, r"4 records, not 3.*totals.*5: \['EU', '3789.5'"),
    "units": (TIDY.replace("note\n", "note\n,g,\n"), r"4 records.*2: \['', 'g'"),
    "lost row": (TIDY.replace("EU,,b\n", ""), "2 records, not 3"),
    "ditto marks swallow a row": (
        'region,mass,note\nNA,3750,"\nÎle,39.5,"\nEU,,b\n',
        "2 records, not 3",
    ),
    "unclosed quote": (TIDY.replace(",a", ',"a'), r"quotes in \[\(2, 'NA,3750,"),
    "text after a quote": (TIDY.replace(",b", ',"b" c'), r"quotes in \[\(4, 'EU"),
    "empty": ("", "no records"),
    "headings alone": ("region,mass\n", "no records"),
    "only blank rows": ("region,mass\n,\n", "0 records, not 3"),
    "unknown label": (TIDY.replace("EU", "E.U."), "Row 4 has 'E.U.': region is not"),
}


@pytest.mark.parametrize(("content", "message"), STOPPED.values(), ids=STOPPED)
def test_a_doubtful_file_stops_with_its_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_rows_are_numbered_as_in_the_spreadsheet(read):
    content = 'Survey\n\nregion,mass,note\nNA,1,"a\nb"\n\nEU,2,\nEU,heavy,\n'
    with pytest.raises(ValueError, match="Row 7 has 'heavy': mass is not a number"):
        read(content, skiprows=2)


def test_every_row_passed_over_is_reported(read, capsys):
    read(TOTALLED + ",,\n", leave_out=[5])
    assert capsys.readouterr().out.splitlines() == [
        "Left out row 5: ['EU', '3789.5', 'total']",
        "Records: 3, blank rows: 1",
    ]


def test_leaving_out_a_row_that_is_not_there_stops(read):
    with pytest.raises(ValueError, match="Row 5 is no record"):
        read(TIDY, leave_out=[5])


@pytest.mark.parametrize(
    ("cell", "style", "value"),
    [
        ("3.750", EUROPEAN, 3750),
        ("3,750", {"thousands": ","}, 3750),
        ("1.234,5", EUROPEAN, 1234.5),
        ("3.750", {"sure": True}, 3.75),
        ("3,750", {"decimal": ",", "sure": True}, 3.75),
        ("37.500", {}, 37.5),  # 37,500 would be out of range.
        ("0.375", {}, 0.375),
        ("999", {"sure": True}, 999),
        ("99", {}, 99),
        ("-9", {}, -9),
        ("\N{MINUS SIGN}4.5", {}, -4.5),
        ("+.5", {}, 0.5),
        ("1,5E-03", {"decimal": ","}, 0.0015),
        ("-999", {"missing": ["-999"]}, np.nan),
        ("99.0", {"missing": ["NA", "99"]}, np.nan),
        ("0,00", {"decimal": ",", "missing": ["0"]}, np.nan),
        ("99,90", {**EUROPEAN, "missing": ["99,9"]}, np.nan),
        ("99.5", {"missing": ["99"]}, 99.5),
        ("", {}, np.nan),
    ],
)
def test_a_number_is_read_as_declared(recipe, column, cell, style, value):
    values = recipe["numbers"](column(cell), -1000, 10_000, **style)
    np.testing.assert_array_equal(values, [value])


@pytest.mark.parametrize(
    ("cell", "style", "cause"),
    [
        ("3.750", {}, "could be 1,000 times as large"),
        ("3.000", {}, "could be 1,000 times as large"),
        ("3,750", {"decimal": ","}, "could be 1,000 times as large"),
        ("3,750", EUROPEAN, "could be 1,000 times as large"),
        ("3,750", {}, "is not a number"),
        ("39,5", {"thousands": ","}, "is not a number"),
        ("0,375", {"thousands": ","}, "is not a number"),
        ("39.5", EUROPEAN, "is not a number"),
        ("39.5", {"decimal": ","}, "is not a number"),
        ("-9999", {}, "is outside -1000 to 10000"),
        ("-9999", {"sure": True}, "is outside"),
        ("1e999", {}, "is outside"),
        *[
            (code, {}, "looks like a code for missing")
            for code in ["-999", "-99", "-999.0", "999", "9999", "999.9"]
        ],
        *[
            (text, {}, "is not a number")
            for text in ["NA", "nan", "inf", "-", ".", "<5", "12 g", "3-4", "1_0", "5%"]
        ],
    ],
)
def test_a_doubtful_number_stops_at_its_row(recipe, column, cell, style, cause):
    with pytest.raises(ValueError, match="Row 3") as stopped:
        recipe["numbers"](column("12", cell), -1000, 10_000, **style)
    assert f"{cell!r}: x {cause}" in str(stopped.value)


def test_one_mark_cannot_be_both_decimal_and_thousands(recipe, column):
    with pytest.raises(ValueError, match="decimal and thousands are both"):
        recipe["numbers"](column("3.750"), 0, 5000, thousands=".")


def test_a_code_that_is_not_text_stops(recipe, column):
    with pytest.raises(ValueError, match=r"quotation marks round each code in \[0\]"):
        recipe["numbers"](column("0"), 0, 5000, missing=[0])


def test_labels_may_be_numbers(recipe, column):
    assert recipe["labels"](column("2", "1"), [1, 2]).tolist() == [2, 1]


def test_case_is_kept_where_it_tells_labels_apart(recipe, column):
    genotypes = ["AA", "Aa", "aa"]
    assert recipe["labels"](column(*genotypes), genotypes).tolist() == genotypes
    with pytest.raises(ValueError, match="Row 2 has 'aA'"):
        recipe["labels"](column("aA"), genotypes)


def test_only_listed_codes_and_empty_labels_are_missing(recipe, column):
    found = recipe["labels"](column("Na", "NA", "", "k"), ["Na", "K"], missing=["NA"])
    assert found.fillna("gap").tolist() == ["Na", "gap", "gap", "K"]


YOUR_FILE = """
measure, unit, factor = "Length", "m", "Plot"
first, second = "NA", "wet"
table = read_table("plants.csv", [measure, factor], records=12)
table[measure] = numbers(table[measure], 0, 1, missing=["-999"])
table[factor] = labels(table[factor], [first, second])
"""


def run_recipe(rows, your_file=YOUR_FILE):
    """Run every block on a file of plants, with only "your file" changed."""
    names = {}
    with fresh_state(), capture(lay_out) as emitted:
        text = "\n".join(["plot,length", *rows])
        Path("plants.csv").write_text(text, encoding="utf-8")
        for source in (RECIPE | {"your file": your_file}).values():
            exec(source, names)
    return names, emitted


def test_a_group_with_no_spread_stops_the_recipe():
    with pytest.raises(ValueError, match="'wet' needs two different values"):
        run_recipe(["NA,0.1", "NA,0.2", "wet,0.3", "wet,-999"] * 3)


def test_a_third_group_is_not_pooled_with_the_first():
    three_labels = YOUR_FILE.replace("[first, second]", '[first, second, "bog"]')
    rows = ["NA,0.1", "NA,0.2", "wet,0.3", "wet,0.4", "bog,0.8", "bog,0.9"] * 2
    with pytest.raises(ValueError, match="Row 6 has 'bog': a third group"):
        run_recipe(rows, three_labels)


def test_the_whole_recipe_gives_the_closed_form_interval():
    dry, wet = [0.031, 0.035, 0.029, 0.038, 0.032], [0.021, 0.025, 0.019, 0.028, 0.022]
    rows = [*(f"NA,{x}" for x in dry), "wet,-999", "", *(f"Wet ,{x}" for x in wet)]
    names, emitted = run_recipe([*rows, ",0.5"])

    # Equal sizes and SDs: at a mean difference d, each mean moves by half the gap.
    reach = 2 * np.std(dry) * np.sqrt(np.expm1(stats.chi2.ppf(0.95, 1) / 10))
    low, high = -0.01 - reach, -0.01 + reach
    assert (names["low"], names["high"]) == pytest.approx((low, high), abs=1e-6)
    assert "missing values: rows [7, 14]" in emitted.stdout.getvalue()
    assert "may be too narrow" in emitted.stdout.getvalue()
    for phrase in [
        "Of 12 records we left out 2 with missing values",
        "leaving groups of 5 (NA) and 5 (wet).",
        "(wet minus NA) was -0.0100 m",
        f"{low:.4f} to {high:.4f}",
    ]:
        assert phrase in names["paragraph"]
    assert len(emitted.figures) == 3
    assert not emitted.stderr.getvalue()
