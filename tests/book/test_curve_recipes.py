"""The code of chapters 9 and 10, taken from the pages, at any size and in any units."""

import numpy as np
import pytest
from scipy import optimize, special, stats

pytestmark = pytest.mark.slow

DROP = stats.chi2.ppf(0.95, 1) / 2
LINE = ["def fit_line", "def t_interval"]


@pytest.mark.parametrize(
    ("dose", "size", "ld50", "slope"),
    [
        (np.geomspace(1e-9, 1e-5, 8), 50, 1e-7, 2),
        (np.geomspace(1e4, 1e6, 4), 8, 1e5, 2),
        (np.geomspace(40, 80, 8), 10**6, 60, 30),
        (np.geomspace(1, 100, 2000), 1, 10, 3),
        (np.geomspace(1, 10, 6), 200, 100, 2),  # Hardly any die.
        (np.geomspace(1, 10, 6), 20, 3, -4),
    ],
)
def test_every_link_and_the_ld50(paste, highest, dose, size, ld50, slope):
    x, exposed = np.log10(dose / ld50), np.full(len(dose), size)
    killed = np.random.default_rng(1).binomial(exposed, special.expit(slope * x))
    blocks = ["def fit_curve", "def ld50_loglik", "inverse_links = ", "def cloglog"]
    given = {"dose": dose, "exposed": exposed, "killed": killed}
    page = paste("09", blocks, **given)

    def loglik(p):
        return stats.binom.logpmf(killed, exposed, p).sum()

    curves = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}
    for link, curve in curves.items():
        peak = highest(lambda b, f=curve.cdf: loglik(f(b[0] + b[1] * x)), [0, 0.1])
        assert page.fits[link].loglik == pytest.approx(peak, abs=1e-4)

    def profile(link, end):
        curve, gap = curves[link], np.log10(dose / end)
        return highest(lambda b: loglik(curve.cdf(curve.median() + b * gap)), [0.1])

    for link, ends in [
        ("logit", page.ld50_fit.interval("ld50")),
        ("cloglog", [page.low, page.high]),
    ]:
        drops = [page.fits[link].loglik - profile(link, end) for end in ends]
        assert drops == pytest.approx([DROP, DROP], abs=0.005)


@pytest.mark.parametrize(("groups", "size"), [(4, 30), (8, 20), (30, 10_000)])
def test_the_deviance_raises_few_false_alarms(paste, groups, size):
    p, exposed = np.linspace(0.25, 0.75, groups), np.full(groups, size)
    page = paste("09", ["def check_deviance"], exposed=exposed, fitted={})
    alarms = 0
    for killed in np.random.default_rng(1).binomial(exposed, p, (2000, groups)):
        page.check_deviance.__globals__["killed"] = killed
        alarms += page.check_deviance(p, k=0)[1] < 0.05
    assert 0.035 < alarms / 2000 < 0.075


@pytest.mark.parametrize(("groups", "size"), [(200, 1), (6, 5), (100, 50)])
def test_the_deviance_stops_at_small_or_many_groups(paste, groups, size):
    given = {"exposed": np.full(groups, size), "fitted": {"": np.full(groups, 0.5)}}
    with pytest.raises(ValueError, match="a few large groups"):
        paste("09", ["def check_deviance"], **given)


@pytest.mark.parametrize(
    ("n", "first", "span", "ceiling", "noise"),
    [
        (5, 0, 80, 70, 0.02),
        (5000, 0, 80, 70, 0.3),
        (12, 0, 1e-3, 1e-6, 0.05),
        (12, 0, 1e6, 1e9, 0.05),
        (20, 1990, 30, 100, 0.05),
    ],
)
def test_the_ceilings_interval_is_the_profile_t(paste, n, first, span, ceiling, noise):
    u = np.linspace(0, 1, n)
    y = np.random.default_rng(1).normal(special.expit(8 * (u - 0.5)), noise)
    pasture = {"growing_time": first + span * u, "pasture_yield": ceiling * y}
    blocks = ["def fit_growth", "growth_fit = ", "def t_level"]

    def squares(held=None):
        def misses(b):
            return y - (held or b[2]) * special.expit(b[0] * (u - b[1]))

        return optimize.least_squares(misses, [8, 0.5, 1]).cost

    for end in paste("09", blocks, pasture=pasture).mended:
        t = np.sqrt((n - 3) * (squares(end / ceiling) / squares() - 1))
        assert t == pytest.approx(stats.t.ppf(0.975, n - 3), rel=0.002)


@pytest.fixture(scope="module")
def line(paste):
    return paste(10, LINE, adelie_mass=np.arange(6.0), male=np.arange(6) > 2)


@pytest.mark.parametrize(
    ("n", "x0", "x_unit", "y0", "y_unit"),
    [
        (3, 0, 1, 0, 1),
        (4, 2000, 5, 1e-6, 1e-8),
        (100_000, 0, 1, 0, 1),
        (30, 1.7e9, 1e5, 20, 1),
        (30, 1e-9, 1e-10, 1e9, 1e7),
    ],
)
def test_a_slopes_interval_is_students(line, n, x0, x_unit, y0, y_unit):
    u, error = np.random.default_rng(1).normal(size=(2, n))
    x, y = x0 + x_unit * u, y0 + y_unit * (u + error)
    exact = stats.linregress(x, y)
    expected = stats.t.interval(0.95, n - 2, exact.slope, exact.stderr)
    found = line.t_interval(line.fit_line(x, y), "b1")
    assert found == pytest.approx(expected, abs=0.002 * exact.stderr)


@pytest.mark.parametrize(("kinds", "each"), [(2, 2), (30, 2), (3, 3000)])
def test_a_slope_within_species_is_least_squares(paste, line, kinds, each):
    rng, kind = np.random.default_rng(1), np.repeat(np.arange(kinds), each)
    x = rng.normal(45 + kind)
    y = 1000 * rng.normal(x - 3 * kind)
    given = vars(line) | {"birds": {"species": kind.astype(str)}}
    page = paste(10, ["def bill_mean", "a_start = "], **given, length=x, depth=y)
    X, df = np.column_stack([np.eye(kinds)[kind], x]), len(y) - kinds - 1
    b, (squares,), *_ = np.linalg.lstsq(X, y)
    se = np.sqrt(squares / df * np.linalg.inv(X.T @ X)[-1, -1])
    expected = stats.t.interval(0.95, df, b[-1], se)
    assert line.t_interval(page.bill_fit, "b1") == pytest.approx(expected, abs=se / 500)


@pytest.mark.parametrize(("n", "unit"), [(3000, 1000), (100, 1)])
def test_the_bands_for_a_mean_and_a_bird_are_students(paste, n, unit):
    rng = np.random.default_rng(1)
    x = rng.uniform(-30, 30, n)
    y = unit * rng.normal(4 + x / 40, 0.4)
    blocks = ['"sigma": stats.expon', "def centred_loglik", "mean_band = "]
    page = paste(10, blocks, mass=y, centred=x, lengths=np.array([170, 232]), rng=rng)
    new, fitted = page.lengths - 200, np.polyfit(x, y, 1)
    variance = np.sum((y - np.polyval(fitted, x)) ** 2) / (n - 2)
    leverage = (1 + (new - x.mean()) ** 2 / x.var()) / n
    for band, own in [(page.mean_band, 0), (page.bird_band, 1)]:
        se = np.sqrt(variance * (own + leverage))
        expected = stats.t.interval(0.95, n - 2, np.polyval(fitted, new), se)
        assert np.all(abs(band - expected) < 0.2 * se)
