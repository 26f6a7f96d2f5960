"""Teaching the mixture the posterior's shape, round by round.

The shares and sizes here were found by trial. They affect how long an answer
takes, since the chains correct for whatever mixture they are given.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from likelier.bayes.mixture import Mixture
from likelier.bayes.target import Target
from likelier.chains.pool import Pool, resample
from likelier.chains.scouts import HEAVY, SCOUTS, follow, missed, scout

LOST = 0.02  # below this efficiency, the weights are too uneven to learn from
MOST_PARTS = 20
LARGEST_TRIAL = 30_000
TAILS = 0.06  # the share of proposals kept for heavy tails; a bell needs half as many
MISFIT = 0.25  # the most that a bell's log density may be out, as a root mean square


class Warmup:
    """The proposal has a `core` for the bulk and `outposts` wherever scouts went."""

    def __init__(self, target: Target, rng: Generator):
        self.target, self.rng, self.k = target, rng, len(target.names)
        # Heavy tails waste more proposals in more dimensions.
        self.core = Mixture.at(target.peaks, df=12 + 2 * self.k)
        self.outposts: list[Mixture] = []
        self._rounds, self._best_efficiency = 0, 0.0
        self._scouted: Pool | None = None

    def pools(self) -> Iterator[Pool]:
        """Ever larger trials, each of a mixture that has learnt from the last."""
        size = 800.0 + 200 * self.k
        bell = _bell(self.target, self.core, self.rng)
        proposal = (
            self._insured(bell, TAILS / 2) if bell else self._insured(self.core, TAILS)
        )
        while True:
            pool = Pool.of(self.target, proposal, size, self.rng)
            self._rounds += 1
            self._best_efficiency = max(self._best_efficiency, pool.efficiency())
            yield pool
            self._learn_from(pool)
            proposal, size = (
                self._insured(self.core, TAILS),
                min(1.4 * size, LARGEST_TRIAL),
            )

    def leaves_gaps(self, pool: Pool, ess: float) -> bool:
        """Is anything missing that is worth half a Monte Carlo standard error?

        R-hat cannot notice a region that is never proposed, so scouts go and
        look, unless the first mixture fits a lone peak with no heavy proposals.
        """
        plain = self._rounds == 1 and len(self.target.peaks) == 1
        if plain and pool.weights().max() < HEAVY * pool.weights().mean():
            return False
        self._send_scouts(pool)
        return missed(pool, self.outposts[-1], self.rng) > 0.5 / np.sqrt(ess)

    def _insured(self, core: Mixture, tails: float) -> Mixture:
        """The core, with insurance. Each new outpost takes a little from the rest."""
        # Near its bound a parameter often stops mattering, which gives it a long tail.
        # So each has a part that is four times as wide in that parameter alone.
        middle, cov = core.moments()
        long_tails = [
            Mixture.single(middle, cov * (1 + 15 * np.diag(axis)), df=20)
            for axis in np.eye(self.k)[self.target.scale.bounded]
        ]
        return Mixture.blend(
            [(1 - tails, core), (tails, self._heavy_tails())]
            + [(0.08 / len(long_tails), each) for each in long_tails]
            + [(0.3 / len(self.outposts) ** 0.5, each) for each in self.outposts]
        )

    def _heavy_tails(self) -> Mixture:
        """One wide part over everything and one on each peak, to reach anywhere."""
        middle, cov = self.core.moments()
        wide = Mixture.single(middle, 1.5**2 * cov, df=2)
        peaks = [Mixture.at([peak], df=2) for peak in self.target.peaks]
        return Mixture.blend([(2 * len(peaks), wide), *((1, peak) for peak in peaks)])

    def _send_scouts(self, pool: Pool) -> None:
        if pool is not self._scouted:
            self._scouted, legs = pool, min(max(self._rounds, 3), 10)
            self.outposts.append(scout(pool, self.core, legs, self.rng))

    def _learn_from(self, pool: Pool) -> None:
        """Refit the core, with up to twice as many parts. Later rounds try harder."""
        rounds, rng = self._rounds, self.rng
        if self._best_efficiency < LOST:
            crowd = pool.z[resample(pool.log_weights, SCOUTS + 60 * self.k, 0.03, rng)]
            legs = min(2 + 2 * rounds, 16)
            self.core = follow(self.target, crowd, self.core, legs, rng)
            return
        if rounds > 3:  # refitting alone is proving slow
            self._send_scouts(pool)
        size = min(int(2000 * 1.3**rounds), len(pool.z))
        picked = resample(pool.log_weights, size, 0, rng)
        rows, copies = np.unique(picked, return_counts=True)
        counts = copies * size / (copies @ copies)  # copies add no information
        self.core = self.core.refined(pool.z[rows], counts, MOST_PARTS, 6, rng)


def _bell(target: Target, core: Mixture, rng: Generator) -> Mixture | None:
    """A close imitation of the posterior, if its log is nearly a parabola."""
    if len(core.df) > 1:
        return None
    (centre,), (axes,), (df,) = core.centres, core.axes, core.df
    i, j = np.triu_indices(len(centre) + 1)  # the parabola has a term for each pair
    pool = Pool.of(target, core, 100 + 6 * len(i), rng)  # ample points for each term
    if pool.efficiency() < 0.4 or not np.isfinite(pool.log_weights).all():
        return None
    # Weighted least squares, in the peak's own units.
    heights = pool.log_weights - pool.log_weights.max() + core.log_density(pool.z)
    u = np.vstack([np.ones(len(heights)), np.linalg.solve(axes, (pool.z - centre).T)])
    terms, shares = u[i] * u[j], pool.weights() / pool.weights().sum()
    form = np.zeros((len(u), len(u)))
    form[i, j] = np.linalg.solve(shares * terms @ terms.T, shares * terms @ heights)
    misfit = np.sqrt(shares @ (heights - form[i, j] @ terms) ** 2)
    slope, curvature = form[0, 1:], -(form + form.T)[1:, 1:]
    if misfit > MISFIT or np.linalg.eigvalsh(curvature).min() < 1 / 2**2:
        return None  # no parabola, or one that is twice as wide as the peak
    spread = axes @ np.linalg.inv(curvature)
    return Mixture.single(centre + spread @ slope, spread @ axes.T, 3 * df)
