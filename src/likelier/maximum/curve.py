"""With one parameter, the quickest way to a peak is to draw the whole curve.

Points lie close together where the peak is thought to be, and ever further
apart beyond. If they show a single smooth hill, a polynomial through the close
ones gives the estimate, its standard error and its intervals. Any other shape
is left to `search`.
"""

from dataclasses import dataclass
from functools import cache
from math import acos

import numpy as np
from numpy.polynomial import chebyshev

from likelier.errors import Array
from likelier.terrain.climbing import Peak
from likelier.terrain.surface import Surface

SPAN = 3.5  # standard errors that the polynomial covers on each side
CLOSE, FAR = 25, 20  # points under the polynomial, and on each side of it

# A polynomial through Chebyshev's points does not wiggle between them.
_NODES = chebyshev.chebpts2(CLOSE)
_SIDES = np.pad(_NODES, FAR, "edge")
_OUTWARD = np.pad(np.zeros(CLOSE), FAR, "linear_ramp", end_values=1)
_DERIVATIVE = np.pad(chebyshev.chebder(np.eye(CLOSE)), [(0, 1), (0, 0)])
_ORDERS = np.arange(float(CLOSE))


@dataclass(frozen=True)
class Curve:
    """A Chebyshev series for the height, from `centre - span` to `centre + span`."""

    centre: float
    span: float
    series: Array
    peak: Peak

    @property
    def edges(self) -> list[tuple[Array, float]]:
        """The two ends of the series, each with its height."""
        return [
            (np.array([self.centre + u * self.span]), _at(u, self.series))
            for u in (-1, 1)
        ]

    def ends(self, drop: float) -> Array | None:
        """Where the height is `drop` below the peak, if the series reaches so far."""
        top = (float(self.peak.z[0]) - self.centre) / self.span
        reach = (2 * drop) ** 0.5 * float(self.peak.axes[0, 0]) / self.span
        floor = self.peak.height - drop
        low, high = (_solve(self.series, floor, top + way) for way in (-reach, reach))
        if not low < top < high:
            return None
        return np.array([[self.centre + self.span * u] for u in (low, high)])


def draw_curve(surface: Surface, start: float, costly: bool) -> Curve | None:
    """Zoom in on the only peak, or give None if the curve is not that simple."""
    is_log, unit = surface.bounded[0], max(abs(start), surface.typical[0])
    centre, span = start, 1.0 if is_log else unit / 2
    skip = 4 if costly else 1  # use every fourth point until the peak is found
    for _ in range(7):
        far = max(8, 2 * span) if is_log else max(100 * span, 2 * unit)
        z = (centre + span * _SIDES * (far / span) ** _OUTWARD)[::skip]
        heights = surface(z[:, None])
        top = int(heights.argmax())
        if not _is_one_hill(heights, top):
            return None
        around = slice(top - 1, top + 2)
        guess, se = _parabola(z[around].tolist(), heights[around].tolist())
        if abs(guess - centre) < span / 6 and 0.8 < SPAN * se / span < 1.25:
            close = heights[FAR // skip : -FAR // skip]
            if (curve := _polynomial(centre, span, close)) or skip == 1:
                return curve
            skip //= 2
        centre, span = guess, SPAN * se
    return None


def _is_one_hill(heights: Array, top: int) -> bool:
    if not 0 < top < len(heights) - 1:
        return False
    rises = heights[1:] - heights[:-1]
    rises[:top] *= -1
    steady = not (rises > 1e-4).any()  # NaN, between impossible points, is no rise
    # A tail that flattens out may hide a far peak.
    flattens = rises[0] > 1.02 * rises[1] - 1e-4 or rises[-1] > 1.02 * rises[-2] - 1e-4
    # Heights that are never negative may not be a log-likelihood at all.
    positive = heights[0] > 0 and heights[-1] > 0
    is_round = -np.inf < rises[top - 1] + rises[top] < 0
    return steady and is_round and not (flattens or positive)


def _parabola(z: list[float], heights: list[float]) -> tuple[float, float]:
    """The top of the parabola through three points, and its standard error."""
    up, down = ((heights[i + 1] - heights[i]) / (z[i + 1] - z[i]) for i in (0, 1))
    variance = (z[2] - z[0]) / 2 / (up - down)
    return (z[0] + z[1]) / 2 + up * variance, variance**0.5


def _polynomial(centre: float, span: float, heights: Array) -> Curve | None:
    series = _to_series(len(heights)) @ heights
    # A corner or rounding noise keeps the last terms from dying away.
    noise = float(abs(series[len(heights) - 4 :]).max())
    slope = _DERIVATIVE @ series
    top = _solve(slope, 0, 0)
    if not (noise < 1e-8 and abs(top) < 0.3):
        return None
    se = span / (-_at(top, _DERIVATIVE @ slope)) ** 0.5
    z, axes = np.array([centre + span * top]), np.array([[se]])
    peak = Peak(z, _at(top, series), noise, axes, True, "regular")
    return Curve(centre, span, series, peak)


@cache
def _to_series(count: int) -> Array:
    """The matrix that turns heights at so many nodes into a series of full length."""
    inverse = np.linalg.inv(chebyshev.chebvander(chebyshev.chebpts2(count), count - 1))
    return np.pad(inverse, [(0, CLOSE - count), (0, 0)])


def _solve(series: Array, level: float, u: float) -> float:
    """Where a series equals `level`, by Newton's method from `u`; or NaN."""
    both = np.array([series, _DERIVATIVE @ series])
    for _ in range(20):
        if not abs(u) < 1:
            break
        value, slope = both.dot(np.cos(_ORDERS * acos(u))).tolist()
        step = (level - value) / (slope or np.nan)
        u += step
        if abs(step) < 1e-5:
            return u
    return np.nan


def _at(u: float, series: Array) -> float:
    return float(np.cos(_ORDERS * acos(u)).dot(series))
