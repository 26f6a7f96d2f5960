"""Vector parameters, bands and tables of a fit, against least squares."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from examples import POSITIVE, fit_proportion, refusal, within
from matplotlib.figure import Figure
from oracle import DROP
from pytest import approx
from scipy import stats

import likelier as lk

N, COLUMNS = 30, ["intercept", "altitude", "sex[T.male]"]
_rng = np.random.default_rng(0)
X = np.column_stack([np.ones(N), _rng.uniform(2, 9, N), np.arange(N) % 2])
Y = _rng.normal(X @ [4, -1, 2])
B = np.linalg.lstsq(X, Y)[0]
SIGMA = (Y - X @ B).std()
COV = SIGMA**2 * np.linalg.inv(X.T @ X)
SE = np.sqrt(COV.diagonal())


def loglik(b, sigma):
    return stats.norm.logpdf(Y, X @ b, sigma)


def fit_line(b=None, function=loglik, bounds=(), **options):
    start = {"b": dict.fromkeys(COLUMNS, 0) if b is None else b, "sigma": 1}
    return lk.mle(
        function, start, bounds={"sigma": POSITIVE, **dict(bounds)}, **options
    )


def exact_band(rows, level=0.95):
    se = np.sqrt(np.diag(rows @ COV @ rows.T))
    reach = se * math.sqrt(N * math.expm1(stats.chi2.ppf(level, 1) / N))
    return np.array([rows @ B - reach, rows @ B + reach])


@pytest.fixture(scope="module")
def fit():
    return fit_line()


@pytest.mark.parametrize(
    ("start", "labels"),
    [
        ([0, 0, 0], range(3)),
        (np.zeros(3, int), range(3)),
        (dict.fromkeys(COLUMNS, 0), COLUMNS),
        (pd.Series(0, [2024, 2022, 2023]), [2024, 2022, 2023]),
    ],
    ids=["list", "array", "dict", "series"],
)
def test_every_kind_of_start_and_its_labels(start, labels):
    fit = fit_line(start)
    assert fit.estimate["b"] == approx(B, abs=1e-4)
    assert fit.se["b"] == approx(SE, rel=1e-3)
    assert fit.cov[:3, :3] == approx(COV, abs=1e-4)
    assert (fit.k, fit.n, list(fit.estimate)) == (4, N, ["b", "sigma"])
    for i, label in enumerate(labels):
        assert f"b[{label}]" in str(fit)
        assert fit.estimate[f"b[{label}]"] == fit.estimate["b"][i]


def test_the_function_receives_a_plain_array_that_it_may_change():
    def strict(b, sigma):
        if not np.ndim(sigma):  # several points at once are only ever a trial
            assert (type(b), b.shape, b.dtype) == (np.ndarray, (3,), float)
        b[0] += 1
        return loglik(b, sigma)

    start = np.zeros(3)
    assert fit_line(start, strict).estimate["b"] == approx(B - [1, 0, 0], abs=1e-4)
    assert not start.any()


WAYS = {
    "indexed": lambda b: b[0] + b[1] * X[:, 1] + b[2] * X[:, 2],
    "by group": lambda b: (
        np.array([b[0], b[0] + b[2]])[np.arange(N) % 2] + b[1] * X[:, 1]
    ),
    "summed": lambda b: (X * b).sum(axis=1),
    "on the left": lambda b: b @ X.T,
    "sliced": lambda b: b[0] + X[:, 1:] @ b[1:],
    "data frame": lambda b: pd.DataFrame(X) @ b,
    "centred": lambda b: X @ (b - b.mean()) + X.sum(axis=1) * np.mean(b),
}


@pytest.mark.parametrize("way", WAYS)
def test_however_the_vector_is_used(way):
    fit = fit_line(
        [0, 0, 0], lambda b, sigma: stats.norm.logpdf(Y, WAYS[way](b), sigma)
    )
    assert np.array(fit.interval("b")) == approx(exact_band(np.eye(3)), abs=1e-3)


@pytest.mark.parametrize("size", [1, 3])
def test_as_many_elements_as_observations(size):
    counts = np.array([4, 9, 16])[:size]
    fit = lk.mle(
        lambda rate: stats.poisson.logpmf(counts, rate),
        {"rate": np.ones(size)},
        bounds={"rate": POSITIVE},
    )
    assert fit.estimate["rate"].shape == fit.interval("rate")[0].shape == (size,)
    assert fit.se["rate"] == approx(counts**0.5, rel=1e-3)


@pytest.mark.parametrize("i", range(3))
def test_an_elements_name_serves_in_interval_profile_and_plot(fit, i):
    name, ax = f"b[{COLUMNS[i]}]", Figure().subplots()
    assert fit.interval(name) == approx(exact_band(np.eye(3))[:, i], abs=1e-3)
    values, curve = fit.profile(name)
    drop = N / 2 * np.log1p(((values - B[i]) / SE[i]) ** 2 / N)
    assert fit.loglik - curve == approx(drop, abs=1e-4)
    assert fit.plot(name, ax=ax) is ax and ax.get_xlabel() == name


def test_a_vector_is_plotted_with_a_panel_for_each_element(fit):
    axes = Figure().subplots(3)
    fit.plot("b", ax=axes)
    assert [ax.get_xlabel() for ax in axes] == [f"b[{name}]" for name in COLUMNS]


def without_altitude():
    b0, b2 = np.linalg.lstsq(X[:, ::2], Y)[0]
    return [b0, 0, b2]


@pytest.mark.parametrize("name", ["b", "b[altitude]"])
def test_bounds_on_every_element_or_on_one(name):
    assert without_altitude()[0] < 0
    fit = fit_line(dict.fromkeys(COLUMNS, 1), bounds={name: POSITIVE})
    on_bounds = [0, 0, Y[1::2].mean().clip(0)]
    expected = on_bounds if name == "b" else without_altitude()
    assert fit.estimate["b"] == approx(expected, abs=1e-3)
    assert fit.estimate["b"][1] == 0 and math.isnan(fit.se["b"][1])
    assert any("b[altitude]" in note for note in fit.notes)


def test_a_fixed_element():
    fit = fit_line(fixed={"b[altitude]": 0})
    assert fit.estimate["b"] == approx(without_altitude(), abs=1e-3)
    assert (fit.k, lk.lrt(fit, fit_line()).df) == (3, 1)
    assert "b[altitude]" not in fit.table()["parameter"]
    with refusal(r"b\[altitude\]", "fixed"):
        fit.interval("b[altitude]")


def test_a_fixed_vector():
    fit = lk.mle(loglik, {"sigma": 1}, fixed={"b": B}, bounds={"sigma": POSITIVE})
    assert (fit.k, fit.estimate["sigma"]) == approx((1, SIGMA), abs=1e-4)
    assert fit.estimate["b"].tolist() == B.tolist()


def test_an_unknown_element_is_quoted(fit):
    for call in (
        lambda: fit.interval("b[height]"),
        lambda: fit.profile("b[height]"),
        lambda: fit_line(bounds={"b[height]": POSITIVE}),
        lambda: fit_line(fixed={"b[height]": 0}),
    ):
        with refusal(r"b\[height\]"):
            call()


@pytest.mark.parametrize(
    "start",
    [[], np.zeros((3, 1)), [0, math.nan, 0], [0, "0", 0], pd.Series(0, [*"aab"])],
    ids=["empty", "column", "nan", "text", "repeated label"],
)
def test_a_start_that_is_no_vector_of_numbers(start):
    with refusal(r"'b\b"):
        fit_line(start)


def test_a_repeated_column_is_named_by_its_elements():
    with refusal(r"b\[1\]", r"b\[3\]"):
        fit_line(np.zeros(4), lambda b, sigma: loglik([b[0], b[1] + b[3], b[2]], sigma))


def test_arrays_are_read_only_even_after_pickling(fit):
    twin = pickle.loads(pickle.dumps(fit))
    assert twin.interval("b[altitude]") == approx(fit.interval("b[altitude]"))
    assert twin.estimate["b[altitude]"] == fit.estimate["b"][1]
    for array in (fit.estimate["b"], fit.se["b"]):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


ROWS = np.column_stack([np.ones(5), np.linspace(0, 12, 5), np.ones(5)])


@pytest.mark.parametrize("level", [0.5, 0.95])
def test_a_band(fit, level):
    low, high = fit.interval(lambda b: ROWS @ b, level)
    assert np.array([low, high]) == approx(exact_band(ROWS, level), abs=1e-3)


def test_a_wald_band(fit):
    se = np.sqrt(np.diag(ROWS @ COV @ ROWS.T))
    band = fit.interval(lambda b: ROWS @ b, method="wald")
    assert np.array(band) == approx(
        np.array(stats.norm.interval(0.95, ROWS @ B, se)), abs=1e-3
    )


def test_a_band_through_a_falling_curve_as_a_pandas_column(fit):
    band = fit.interval(lambda b: np.exp(-pd.DataFrame(ROWS) @ b))
    assert -np.log(band)[::-1] == approx(exact_band(ROWS), abs=1e-3)


def test_a_band_with_a_point_that_cannot_move(fit):
    band = fit.interval(lambda b: b[1] * np.arange(3))
    assert np.array(band) == approx(exact_band(np.outer(range(3), [0, 1, 0])), abs=1e-3)


def test_a_band_costs_about_as_much_as_that_many_intervals():
    calls = 0

    def counted(b, sigma):
        nonlocal calls
        calls += np.size(sigma)
        return loglik(b, sigma)

    fit, rows = fit_line(function=counted), np.linspace(ROWS[0], ROWS[-1], 50)
    calls = 0
    fit.interval("b")
    each, calls = calls / 3, 0
    fit.interval(lambda b: rows @ b)
    assert 0 < calls < 2 * 50 * each


def test_a_table_of_values_is_no_band(fit):
    with refusal(r"\(3, 3\)|one-dimensional"):
        fit.interval(lambda b: np.outer(b, b))


def test_the_table(fit):
    table = pd.DataFrame(fit.table(level=0.8))
    assert list(table) == ["parameter", "estimate", "se", "low", "high"]
    assert list(table["parameter"]) == [*(f"b[{name}]" for name in COLUMNS), "sigma"]
    exact = np.array([B, SE, *exact_band(np.eye(3), 0.8)]).T
    assert table.iloc[:3, 1:].to_numpy() == approx(exact, abs=1e-3)
    with refusal("95"):
        fit.table(95)


def test_the_table_of_an_estimate_on_its_bound():
    (row,) = pd.DataFrame(fit_proportion(0, 20).table()).to_numpy().tolist()
    assert row == approx(
        ["p", 0, math.nan, 0, 1 - math.exp(-DROP / 20)], nan_ok=True, abs=1e-6
    )


def test_averaging_a_vector(fit):
    flat = fit_line(fixed={"b[sex[T.male]]": 1.5})
    comparison = lk.compare({"free": fit, "flat": flat})
    weight = comparison.weight["free"]
    assert 0.05 < weight < 0.95
    assert comparison.average("b") == approx(
        weight * B + (1 - weight) * flat.estimate["b"], abs=1e-3
    )


@pytest.mark.parametrize("order", [1, -1])
def test_an_element_keeps_its_own_bounds_beside_its_vectors(order):
    bounds = dict([("a[1]", (0, 6)), ("a", (0, None))][::order])
    fit = lk.mle(
        lambda a: stats.poisson.logpmf([3, 7], a), {"a": [1, 5]}, bounds=bounds
    )
    assert fit.estimate["a"] == approx([3, 6], abs=1e-3)


def test_a_large_regression_needs_few_evaluations():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.ones(1000), rng.normal(size=(1000, 19))])
    y = rng.poisson(np.exp(1 + X[:, 1] / 5))
    # That is half of what iminuit takes for the fit and its intervals.
    loglik = within(3500, lambda b: stats.poisson.logpmf(y, np.exp(X @ b)))
    table = lk.mle(loglik, {"b": np.zeros(20)}).table()
    assert np.subtract(table["high"], table["low"]) == approx(
        2 * 1.959964 * np.array(table["se"]), rel=1e-3
    )


def test_a_fixed_element_is_its_own_wald_interval():
    fit = lk.mle(
        lambda b: stats.norm.logpdf([3, 5], b), {"b": [0, 0]}, fixed={"b[0]": 1}
    )
    low, high = fit.interval("b", method="wald")
    assert [*low, *high] == approx([1, 5 - 1.959964, 1, 5 + 1.959964], abs=1e-4)
