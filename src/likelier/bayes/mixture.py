"""A mixture of multivariate t distributions, which can take almost any shape.

It is fitted to weighted points by expectation-maximisation (EM), as in Cappé, Douc,
Guillin, Marin and Robert (2008).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln, softmax

from likelier.errors import Array

CACHE = 120_000  # numbers that stay in the processor's cache together
EM_STEPS = 4  # in each refinement; the next one carries on
IDLE = 2  # a component that claims no more points than this is dropped
SUPPORT = 10  # a component needs k + this many points for each of k parameters
APART = 0.6  # SDs by which each half of a divided component moves from its centre
SLIGHT_SKEW = 0.2  # below this, the direction of parting is left to chance
RIDGE = 1e-12  # added to variances, as a share, so that rounding leaves them positive


@dataclass(frozen=True)
class Mixture:
    """Each array has a row for each component. `axes` are Cholesky factors."""

    shares: Array
    centres: Array
    axes: Array
    df: Array

    @classmethod
    def single(cls, centre: Array, axes: Array, df: float) -> Self:
        return cls(np.ones(1), centre[None], axes[None], np.full(1, df))

    @classmethod
    def blend(cls, portions: list[tuple[float, Self]]) -> Self:
        shares = np.concatenate([amount * each.shares for amount, each in portions])
        return cls(
            shares / shares.sum(),
            np.vstack([each.centres for _, each in portions]),
            np.vstack([each.axes for _, each in portions]),
            np.concatenate([each.df for _, each in portions]),
        )

    def moments(self) -> tuple[Array, Array]:
        """The overall centre and covariance, as if the components were normal."""
        centre = self.shares @ self.centres
        apart = self.centres - centre
        within = np.tensordot(self.shares, self.axes @ self.axes.mT, 1)
        return centre, within + self.shares * apart.T @ apart

    def draw(self, size: int, rng: Generator) -> Array:
        which = rng.choice(len(self.shares), size, p=self.shares)
        df = self.df[which]
        return self.centres[which] + self._noise(which, df / rng.chisquare(df), rng)

    def step_from(self, z: Array, length: Array, rng: Generator) -> Array:
        """A preconditioned Crank-Nicolson step (Cotter and others 2013).

        It is shaped like the point's own component. A length of 0 stays put and 1
        crosses the component. Steps preserve the mixture, so they are accepted by the
        same rule as fresh draws from it.
        """
        squares = self._squared_distances(z)
        logs = self._log_components(squares)
        which = (logs + rng.gumbel(size=logs.shape)).argmax(axis=0)
        df, centres = self.df[which], self.centres[which]
        variance = (df + squares[which, range(len(z))]) / rng.chisquare(df + z.shape[1])
        drawn_in = centres + np.sqrt(1 - length**2)[:, None] * (z - centres)
        return drawn_in + self._noise(which, length**2 * variance, rng)

    def log_components(self, z: Array) -> Array:
        """ln(share × density), shaped (component, point)."""
        return self._log_components(self._squared_distances(z))

    def log_density(self, z: Array) -> Array:
        totals = []
        for piece in np.array_split(z, z.size * len(self.df) // CACHE + 1):
            logs = self.log_components(piece)
            top = logs.max(axis=0)
            totals.append(top + np.log(np.exp(logs - top).sum(axis=0)))
        return np.concatenate(totals)

    def refined(self, z: Array, counts: Array, most: int, rng: Generator) -> Mixture:
        """Fit to the points, each worth its count, with up to twice the components."""
        mixture = self._em_step(z, counts)._divided(z, counts, most, rng)
        for _ in range(EM_STEPS):
            mixture = mixture._em_step(z, counts)
        return mixture

    def _em_step(self, z: Array, counts: Array) -> Mixture:
        k, df, squares = z.shape[1], self.df[:, None], self._squared_distances(z)
        claims = softmax(self._log_components(squares), axis=0) * counts
        totals = claims.sum(axis=1)
        claims *= (df + k) / (df + squares)  # a t distribution discounts outliers
        centres = (claims @ z + self.centres) / (claims.sum(axis=1)[:, None] + 1)
        apart = z.T.copy() - centres[..., None]
        memory = k + 2  # the present shape counts as this many points, the fewest safe
        cov = (claims[:, None] * apart) @ apart.mT + memory * self.axes @ self.axes.mT
        axes = cholesky(cov / (totals + memory)[:, None, None])
        return Mixture((totals + 1) / (totals + 1).sum(), centres, axes, self.df)

    def _divided(self, z: Array, counts: Array, most: int, rng: Generator) -> Mixture:
        """Drop idle components, and halve the largest until there are `most`."""
        k = z.shape[1]
        claims = softmax(self.log_components(z), axis=0) * counts
        totals = claims.sum(axis=1)
        kept = np.argsort(-totals)[: max((totals > IDLE).sum(), 1)]
        most = min(most, int(counts.sum() / (k * (k + SUPPORT))))
        halved, shifts = kept[: max(most - len(kept), 0)], np.zeros(self.centres.shape)
        for i in halved:
            # The halves part the way that the points are skewed, if they are.
            standard = (z - self.centres[i]) @ np.linalg.inv(self.axes[i]).T
            skew = claims[i] * (standard**2).sum(axis=1) @ standard / (totals[i] + 1)
            way = skew + rng.normal(0, SLIGHT_SKEW, k)
            shifts[i] = APART * self.axes[i] @ way / np.linalg.norm(way)
        rows = np.append(kept, halved)
        centres = self.centres[rows] + np.vstack([shifts[kept], -shifts[halved]])
        shares = (totals[rows] + 1) / np.bincount(rows)[rows]
        return Mixture(shares / shares.sum(), centres, self.axes[rows], self.df[rows])

    def _noise(self, which: Array, variance: Array, rng: Generator) -> Array:
        noise = rng.standard_normal((len(which), self.centres.shape[1]))
        for i, axes in enumerate(self.axes):
            rows = np.flatnonzero(which == i)
            noise[rows] = noise[rows] @ axes.T
        return noise * np.sqrt(variance)[:, None]

    @cached_property
    def _standardisers(self) -> Array:
        """Matrices that take a point, with a 1 appended, to each component's units."""
        inverses = np.linalg.inv(self.axes)
        return np.dstack([inverses, -inverses @ self.centres[..., None]])

    def _squared_distances(self, z: Array) -> Array:
        standard = self._standardisers @ np.vstack([z.T, np.ones(len(z))])
        return np.einsum("ckn,ckn->cn", standard, standard)

    def _log_components(self, squares: Array) -> Array:
        k, df = self.centres.shape[1], self.df[:, None]
        volumes = np.log(self.axes.diagonal(0, 1, 2)).sum(axis=1)
        constant = (np.log(self.shares) - volumes)[:, None] - k / 2 * np.log(np.pi * df)
        constant += gammaln((df + k) / 2) - gammaln(df / 2)
        return constant - (df + k) / 2 * np.log(1 + squares / df)


def cholesky(cov: Array) -> Array:
    return np.linalg.cholesky(cov * (1 + RIDGE * np.eye(cov.shape[-1])))
