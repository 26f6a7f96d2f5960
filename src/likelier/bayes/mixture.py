"""A mixture of multivariate t distributions: a cheap imitation of a posterior."""

from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln, softmax

from likelier.bayes.peaks import log_mass
from likelier.errors import Array
from likelier.terrain.climbing import Peak

CACHE = 120_000  # numbers that stay in the processor's cache together


@dataclass(frozen=True)
class Mixture:
    """Each array has a row for each part. `axes` are Cholesky factors."""

    shares: Array
    centres: Array
    axes: Array
    df: Array

    @classmethod
    def single(cls, centre: Array, cov: Array, df: float) -> "Mixture":
        return cls(np.ones(1), centre[None], _axes_of(cov[None]), np.full(1, df))

    @classmethod
    def at(cls, peaks: list[Peak], df: float) -> "Mixture":
        return cls(
            softmax([log_mass(peak) for peak in peaks]),
            np.array([peak.z for peak in peaks]),
            np.array([peak.axes for peak in peaks]),
            np.full(len(peaks), df),
        )

    @classmethod
    def blend(cls, portions: list[tuple[float, "Mixture"]]) -> "Mixture":
        shares = np.concatenate([amount * each.shares for amount, each in portions])
        return cls(
            shares / shares.sum(),
            np.vstack([each.centres for _, each in portions]),
            np.vstack([each.axes for _, each in portions]),
            np.concatenate([each.df for _, each in portions]),
        )

    def moments(self) -> tuple[Array, Array]:
        """The overall centre and covariance, as if the parts were normal."""
        middle = self.shares @ self.centres
        apart = self.centres - middle
        within = np.tensordot(self.shares, self.axes @ self.axes.mT, 1)
        return middle, within + self.shares * apart.T @ apart

    def draw(self, size: int, rng: Generator) -> Array:
        part = rng.choice(len(self.shares), size, p=self.shares)
        df = self.df[part]
        return self.centres[part] + self._noise(part, df / rng.chisquare(df), rng)

    def draw_near(self, z: Array, reach: Array, rng: Generator) -> Array:
        """A step from each point, shaped like the part that the point belongs to.

        A reach of 0 stays put and 1 crosses the part. Steps preserve the mixture
        itself, so they are accepted by the same rule as fresh draws.
        """
        squares = self._squared_distances(z)
        logs = self._log_parts(squares)
        part = (logs + rng.gumbel(size=logs.shape)).argmax(axis=0)
        df, centres = self.df[part], self.centres[part]
        variance = (df + squares[part, range(len(z))]) / rng.chisquare(df + z.shape[1])
        drawn_in = centres + np.sqrt(1 - reach**2)[:, None] * (z - centres)
        return drawn_in + self._noise(part, reach**2 * variance, rng)

    def _noise(self, part: Array, variance: Array, rng: Generator) -> Array:
        noise = rng.standard_normal((len(part), self.centres.shape[1]))
        for i, axes in enumerate(self.axes):
            rows = np.flatnonzero(part == i)
            noise[rows] = noise[rows] @ axes.T
        return noise * np.sqrt(variance)[:, None]

    def log_parts(self, z: Array) -> Array:
        """ln(share × density), shaped (part, point)."""
        return self._log_parts(self._squared_distances(z))

    def log_density(self, z: Array) -> Array:
        logs = []
        for piece in np.array_split(z, z.size * len(self.df) // CACHE + 1):
            parts = self.log_parts(piece)
            top = parts.max(axis=0)
            logs.append(top + np.log(np.exp(parts - top).sum(axis=0)))
        return np.concatenate(logs)

    @cached_property
    def _standardisers(self) -> Array:
        """Matrices that take a point, with a 1 appended, to each part's own units."""
        inverses = np.linalg.inv(self.axes)
        return np.dstack([inverses, -inverses @ self.centres[..., None]])

    def _squared_distances(self, z: Array) -> Array:
        standard = self._standardisers @ np.vstack([z.T, np.ones(len(z))])
        return np.einsum("pkn,pkn->pn", standard, standard)

    def _log_parts(self, squares: Array) -> Array:
        k, df = self.centres.shape[1], self.df[:, None]
        sizes = self.axes.diagonal(0, 1, 2).T
        constant = (np.log(self.shares) - np.log(sizes).sum(axis=0))[:, None]
        constant += gammaln((df + k) / 2) - gammaln(df / 2) - k / 2 * np.log(np.pi * df)
        return constant - (df + k) / 2 * np.log(1 + squares / df)

    def refined(
        self, z: Array, counts: Array, most: int, rounds: int, rng: Generator
    ) -> "Mixture":
        """Fit to the points, dropping idle parts and dividing busy ones."""
        # A part needs more than a couple of points.
        now = self.fitted(z, counts, 1).without_idle(2.5 / counts.sum())
        return now.split(z, counts, most, rng).fitted(z, counts, rounds)

    def without_idle(self, least: float) -> "Mixture":
        """Only the parts with at least this share; but one always remains."""
        busy = self.shares >= min(least, self.shares.max())
        return Mixture(*(column[busy] for column in astuple(self)))

    def fitted(self, z: Array, counts: Array, rounds: int) -> "Mixture":
        """Move towards points, each worth its count, by expectation-maximisation."""
        k, df = z.shape[1], self.df[:, None]
        memory = k + 2  # how many points the present shape is worth
        now, points = self, np.ascontiguousarray(z.T)
        for _ in range(rounds):
            squares = now._squared_distances(points.T)
            claims = softmax(now._log_parts(squares), axis=0) * counts
            totals = claims.sum(axis=1)
            claims *= (df + k) / (df + squares)  # a t distribution discounts outliers
            centres = (claims @ z + now.centres) / (claims.sum(axis=1)[:, None] + 1)
            cov = memory * now.axes @ now.axes.mT
            for i, centre in enumerate(centres):
                apart = points - centre[:, None]
                cov[i] += (claims[i] * apart) @ apart.T
            axes = _axes_of(cov / (totals + memory)[:, None, None])
            now = Mixture((totals + 1) / (totals + 1).sum(), centres, axes, now.df)
        return now

    def split(self, z: Array, counts: Array, most: int, rng: Generator) -> "Mixture":
        """Divide the largest parts in two, each the way that its points are skewed."""
        k = z.shape[1]
        most = min(most, int(counts.sum() / (10 * k + k * k)))  # points to fit a part
        chosen = np.argsort(-self.shares)[: max(most - len(self.shares), 0)]
        claims = softmax(self.log_parts(z), axis=0) * counts
        shares, centres = self.shares.copy(), self.centres.copy()
        for i in chosen:
            standard = (z - centres[i]) @ np.linalg.inv(self.axes[i]).T
            skew = claims[i] * (standard**2).sum(axis=1) @ standard
            way = skew / (claims[i].sum() + 1) + rng.normal(0, 0.2, k)
            # The halves move apart, each by a little over half an SD.
            centres[i] += 0.6 * self.axes[i] @ way / np.linalg.norm(way)
            shares[i] /= 2
        rows = np.append(np.arange(len(shares)), chosen)
        centres = np.vstack([centres, (2 * self.centres - centres)[chosen]])
        return Mixture(shares[rows], centres, self.axes[rows], self.df[rows])


def _axes_of(cov: Array) -> Array:
    """The slightly larger diagonal keeps rounding from breaking a thin ridge."""
    return np.linalg.cholesky(cov * (1 + 1e-12 * np.eye(cov.shape[-1])))
