"""A mixture of multivariate t distributions: a cheap imitation of a posterior."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln, softmax

from likelier.climbing import Peak
from likelier.errors import Array
from likelier.peaks import log_mass


@dataclass(frozen=True)
class Mixture:
    """Each array has a row for each part. `axes` are Cholesky factors."""

    shares: Array
    centres: Array
    axes: Array
    df: Array

    @classmethod
    def at(cls, peaks: list[Peak], df: float) -> "Mixture":
        return cls(
            softmax([log_mass(peak) for peak in peaks]),
            np.array([peak.z for peak in peaks]),
            np.array([peak.axes for peak in peaks]),
            np.full(len(peaks), df),
        )

    def with_tails(self, peaks: "Mixture", outposts: list["Mixture"]) -> "Mixture":
        """Add heavy tails and outlying parts, so that no region is out of reach."""
        middle = self.shares @ self.centres
        apart = self.centres - middle
        cov = np.tensordot(self.shares, self.axes @ self.axes.mT, 1)
        cov += apart.T @ (self.shares[:, None] * apart)
        axes = 1.5 * np.linalg.cholesky(cov + 1e-12 * np.diag(cov.diagonal()))
        wide = Mixture(np.ones(1), middle[None], axes[None], np.full(1, 2))
        even = np.full(len(peaks.df), 1 / len(peaks.df))
        parts = [self, wide, replace(peaks, shares=even, df=0 * even + 2), *outposts]
        shares = [0.94, 0.04, 0.02] + [0.3 / len(outposts) for _ in outposts]
        total = np.concatenate(
            [s * p.shares for s, p in zip(shares, parts, strict=True)]
        )
        return Mixture(
            total / total.sum(),
            np.vstack([part.centres for part in parts]),
            np.vstack([part.axes for part in parts]),
            np.concatenate([part.df for part in parts]),
        )

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        part = rng.choice(len(self.shares), size, p=self.shares)
        df = self.df[part]
        z = rng.standard_normal((size, self.centres.shape[1]))
        z *= np.sqrt(df / rng.chisquare(df))[:, None]
        for i, (centre, axes) in enumerate(zip(self.centres, self.axes, strict=True)):
            rows = np.flatnonzero(part == i)
            z[rows] = centre + z[rows] @ axes.T
        return z

    def log_parts(self, z: Array) -> Array:
        """ln(share × density), shaped (part, point)."""
        return self._log_parts(self._squared_distances(z))

    def log_density(self, z: Array) -> Array:
        logs = np.empty(len(z))
        for first in range(0, len(z), 4000):  # in pieces, to bound the memory
            parts = self.log_parts(z[first : first + 4000])
            top = parts.max(axis=0)
            logs[first : first + 4000] = top + np.log(np.exp(parts - top).sum(axis=0))
        return logs

    def _squared_distances(self, z: Array) -> Array:
        squares = np.empty((len(self.df), len(z)))
        points = np.ascontiguousarray(z.T)
        for i, inverse in enumerate(np.linalg.inv(self.axes)):
            standard = inverse @ (points - self.centres[i, :, None])
            squares[i] = np.einsum("ij,ij->j", standard, standard)
        return squares

    def _log_parts(self, squares: Array) -> Array:
        k, df = self.centres.shape[1], self.df[:, None]
        sizes = self.axes.diagonal(0, 1, 2).T
        constant = (np.log(self.shares) - np.log(sizes).sum(axis=0))[:, None]
        constant += gammaln((df + k) / 2) - gammaln(df / 2) - k / 2 * np.log(np.pi * df)
        return constant - (df + k) / 2 * np.log(1 + squares / df)

    def fitted(self, z: Array, weights: Array, rounds: int) -> "Mixture":
        """Move towards weighted points, by expectation-maximisation."""
        k, df = z.shape[1], self.df[:, None]
        weights = weights * weights.sum() / (weights**2).sum()  # effective counts
        memory = k + 2  # how many points the present shape is worth
        now, points = self, np.ascontiguousarray(z.T)
        for _ in range(rounds):
            squares = now._squared_distances(points.T)
            claims = softmax(now._log_parts(squares), axis=0) * weights
            counts = claims.sum(axis=1)
            claims *= (df + k) / (df + squares)  # a t distribution discounts outliers
            centres = (claims @ z + now.centres) / (claims.sum(axis=1)[:, None] + 1)
            cov = memory * now.axes @ now.axes.mT
            for i, centre in enumerate(centres):
                apart = points - centre[:, None]
                cov[i] += (claims[i] * apart) @ apart.T
            cov *= (1 + 1e-12 * np.eye(k)) / (counts + memory)[:, None, None]
            shares = (counts + 1) / (counts + 1).sum()
            now = Mixture(shares, centres, np.linalg.cholesky(cov), now.df)
        return now

    def split(
        self, z: Array, weights: Array, most: int, rng: np.random.Generator
    ) -> "Mixture":
        """Divide the largest parts in two, each the way that its points are skewed."""
        k, worth = z.shape[1], weights.sum() ** 2 / (weights**2).sum()
        most = min(most, int(worth / (10 * k + k * k)))
        chosen = np.argsort(-self.shares)[: max(most - len(self.shares), 0)]
        claims = softmax(self.log_parts(z), axis=0) * weights
        shifts = np.zeros(self.centres.shape)
        for i in chosen:
            standard = (z - self.centres[i]) @ np.linalg.inv(self.axes[i]).T
            skew = (claims[i] * (standard**2).sum(axis=1)) @ standard
            way = skew / (claims[i].sum() + 1e-300) + 0.2 * rng.standard_normal(
                len(skew)
            )
            shifts[i] = 0.6 * self.axes[i] @ way / np.linalg.norm(way)
        shares = np.where(shifts.any(axis=1), self.shares / 2, self.shares)
        rows = np.concatenate([np.arange(len(shares)), chosen])
        centres = self.centres[rows] + np.vstack([shifts, -shifts[chosen]])
        return Mixture(shares[rows], centres, self.axes[rows], self.df[rows])
