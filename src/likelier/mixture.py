"""A mixture of multivariate t distributions: a cheap imitation of a posterior."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, softmax

from likelier.climbing import Peak
from likelier.errors import Array
from likelier.target import log_mass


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

    def with_tails(self, peaks: "Mixture") -> "Mixture":
        """Add wide, heavy-tailed parts, so that no region or peak is out of reach."""
        middle = self.shares @ self.centres
        apart = self.centres - middle
        cov = np.tensordot(self.shares, self.axes @ self.axes.mT, 1)
        cov += apart.T @ (self.shares[:, None] * apart)
        overall = np.linalg.cholesky(cov + 1e-12 * np.diag(cov.diagonal()))
        count = len(peaks.shares)
        return Mixture(
            np.concatenate([0.94 * self.shares, [0.04], np.full(count, 0.02 / count)]),
            np.vstack([self.centres, middle, peaks.centres]),
            np.concatenate([self.axes, 1.5 * overall[None], peaks.axes]),
            np.concatenate([self.df, np.full(count + 1, 2)]),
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
        k, df = z.shape[1], self.df
        squares = np.empty((len(df), len(z)))
        for i, inverse in enumerate(np.linalg.inv(self.axes)):
            standard = (z - self.centres[i]) @ inverse.T
            squares[i] = np.einsum("ij,ij->i", standard, standard)
        constant = gammaln((df + k) / 2) - gammaln(df / 2) - k / 2 * np.log(np.pi * df)
        constant += np.log(self.shares) - np.log(self.axes.diagonal(0, 1, 2)).sum(1)
        return constant[:, None] - (df[:, None] + k) / 2 * np.log1p(
            squares / df[:, None]
        )

    def log_density(self, z: Array) -> Array:
        parts = self.log_parts(z)
        top = parts.max(axis=0)
        return top + np.log(np.exp(parts - top).sum(axis=0))

    def fitted(self, z: Array, weights: Array, rounds: int) -> "Mixture":
        """Move towards weighted points, by expectation-maximisation."""
        weights = weights * weights.sum() / (weights**2).sum()  # effective counts
        memory = z.shape[1] + 2  # how many points the present shape is worth
        now = self
        for _ in range(rounds):
            claims = softmax(now.log_parts(z), axis=0) * weights
            counts = claims.sum(axis=1)
            centres = (claims @ z + now.centres) / (counts[:, None] + 1)
            cov = memory * now.axes @ now.axes.mT
            for i, centre in enumerate(centres):
                apart = z - centre
                cov[i] += apart.T @ (claims[i, :, None] * apart)
            cov *= (1 + 1e-12 * np.eye(z.shape[1])) / (counts + memory)[:, None, None]
            shares = (counts + 1) / (counts + 1).sum()
            now = Mixture(shares, centres, np.linalg.cholesky(cov), now.df)
        return now

    def split(
        self, z: Array, weights: Array, most: int, rng: np.random.Generator
    ) -> "Mixture":
        """Divide the largest parts in two, each the way that its points are skewed."""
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
