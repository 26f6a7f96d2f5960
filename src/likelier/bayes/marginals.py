"""The posterior distribution of one number: its quantiles, and curves to plot."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, softmax

from likelier.bayes.target import MAX_TABLE, Target
from likelier.errors import Array, InferenceError
from likelier.model.quantities import Quantity
from likelier.results import rounded

UNDEFINED = 1e-6  # a quantity may fail over this share, which no quantile would show
# The shortest interval is sought on a logit: the share of the rest that is below it.
LOGITS = np.linspace(-12, 12, 481)  # first everywhere
SHIFTS = np.linspace(-0.8, 0.8, 1601)  # then as far around as a quartic can follow
COARSE = 50  # of those shifts apart, errors in the width are independent
PLOT_POINTS = 300
UNPLOTTED = 0.002  # the share of each tail that a plot need not show
LONGEST_TAIL = 8  # in interquartile ranges; more would squeeze the peak flat
MARGIN, WIDE_MARGIN = 0.1, 0.6  # in posterior widths; a lone panel has more room
FURTHEST = 4  # in the same widths: how far aside another curve may be shown
VISIBLE = 4  # a curve that is e^-4 below its peak has all but reached the axis


@dataclass(frozen=True)
class Distribution:
    """Values in increasing order, and the probability below each."""

    values: Array
    below: Array

    @classmethod
    def of(cls, values: Array, weights: Array) -> Self:
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        shares = weights[order] / weights.sum()
        if (lost := 1 - shares.sum()) > UNDEFINED:
            percent = rounded(100 * lost, min(100 * lost, 10))
            raise InferenceError(
                f"The quantity is not a number over {percent}% of the posterior. "
                "Look for the log or root of a negative value."
            )
        return cls(values[order], np.cumsum(shares) - shares / 2)

    def quantile(self, probability: Any) -> Any:
        return np.interp(probability, self.below, self.values)

    def shortest(
        self, level: float, support: tuple[float, float] | None
    ) -> tuple[float, float]:
        """The narrowest interval, found by sliding the share that lies below it."""

        def ends(logit: Any) -> Array:
            below = (1 - level) * expit(logit)
            return self.quantile([below, below + level])

        nearby = LOGITS[np.ptp(ends(LOGITS), axis=0).argmin()] + SHIFTS
        widths = np.ptp(ends(nearby), axis=0)
        # The width changes so little near its minimum that it must be smoothed, unless
        # the minimum is a corner that stands clear of the noise.
        best = np.polyval(np.polyfit(SHIFTS, widths, 4), SHIFTS).argmin()
        noise = np.median(abs(np.diff(widths[::COARSE], 4)))
        if widths[best] > widths.min() * (1 + 10 * UNDEFINED) + 2 * noise:
            best = widths.argmin()
        inner = ends(nearby[best])
        low, high = support or (-np.inf, np.inf)
        outer = (low, self.quantile(level)), (self.quantile(1 - level), high)
        on_bound = min(outer, key=np.ptp)
        is_shorter = np.ptp(on_bound) < np.ptp(inner) * (1 + UNDEFINED)
        low, high = on_bound if is_shorter else inner
        return low, high


def marginals(
    quantity: Quantity, columns: Array, x: Array, shares: Array
) -> Iterator[tuple[int, Distribution]]:
    """The distribution of some of a quantity's numbers, each with its position."""
    pieces = np.array_split(x, len(x) * np.size(quantity.example) // MAX_TABLE + 1)
    for some in np.array_split(columns, len(x) * len(columns) // MAX_TABLE + 1):
        table = np.vstack([quantity(piece)[:, some] for piece in pieces])
        for i, values in zip(some, table.T, strict=True):
            yield int(i), Distribution.of(values, shares)


def curves(posterior: Distribution, target: Target, name: str) -> tuple[Array, ...]:
    """Values of one parameter, with its prior, scaled likelihood and posterior."""
    prior, alone = target.priors[name], len(target.names) == 1

    def loglik(x: Array) -> Array:
        return target.loglik(target.scale.free(x[:, None]))

    low, lower, upper, high = posterior.quantile([UNPLOTTED, 0.25, 0.75, 1 - UNPLOTTED])
    low = max(low, lower - LONGEST_TAIL * (upper - lower))
    high = min(high, upper + LONGEST_TAIL * (upper - lower))
    # Show the posterior, and any other curve that peaks a little to one side of it.
    middle, width = (low + high) / 2, high - low
    ends = np.clip([low - FURTHEST * width, high + FURTHEST * width], *prior.support())
    x = np.linspace(ends[0], ends[1], PLOT_POINTS)
    shown = abs(x - middle) < width * (0.5 + (WIDE_MARGIN if alone else MARGIN))
    for logs in [prior.logpdf(x), loglik(x)] if alone else []:
        aside = logs.max() > np.interp(middle, x, logs) + VISIBLE / 2
        if aside and 0 < logs.argmax() < len(x) - 1:
            shown |= logs > logs.max() - VISIBLE

    edges = np.linspace(x[shown].min(), x[shown].max(), PLOT_POINTS + 1)
    x, step = (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]
    shares = np.diff(np.interp(edges, posterior.values, posterior.below))
    if alone:
        likelihood = softmax(logs := loglik(x))
        density = softmax(logs + prior.logpdf(x)) * shares.sum() / step
    else:
        # A kernel density estimate, whose bandwidth shrinks as the fifth root of n.
        bandwidth = (upper - lower) / 2 * len(posterior.values) ** (-1 / 5)
        density = gaussian_filter1d(shares / step, bandwidth / step)
        # Dividing by the prior magnifies noise, so keep to where the posterior is.
        likelihood = np.where((x > low) & (x < high), density / prior.pdf(x), np.nan)
    return x, prior.pdf(x), likelihood / np.nansum(likelihood) / step, density
