"""Bayes on a grid: one patch of grid around each peak of the posterior."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress
from typing import Any

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax

from likelier.cloud import Cloud, scatter
from likelier.errors import Array, InferenceError
from likelier.functions import Function
from likelier.mixture import Mixture
from likelier.patches import Patch, TooRough
from likelier.posterior import Posterior, Values
from likelier.results import by_name
from likelier.target import Target

MAX_PARAMETERS = 3


def grid(loglik: Function, priors: Mapping[str, Any]) -> Posterior:
    """The posterior of one to three parameters, on a grid that places itself.

    Means, SDs and interval ends are right to 0.001 posterior SD.

    ```python
    from scipy import stats

    import likelier as lk


    def loglik(p):
        return stats.binom.logpmf(65, 100, p)


    posterior = lk.grid(loglik, {"p": stats.beta(8, 8)})
    print(posterior)
    print(f"{posterior.probability(lambda p: p > 0.6):.3f}")
    ```

    ```output
    parameter   mean     SD   2.5%  97.5%
    p          0.629  0.045  0.540  0.715
    0.746
    ```

    Args:
        loglik: The same function that `mle` takes.
        priors: A continuous SciPy distribution for each parameter. Its support
            is that parameter's range.

    Raises:
        InferenceError: The data or priors are at fault, or the grid cannot
            reach that accuracy within 6,000,000 cells around a peak.
    """
    target = Target(loglik, priors)
    if len(target.names) > MAX_PARAMETERS:
        raise InferenceError(
            f"A grid can hold {MAX_PARAMETERS} parameters at most, and this model "
            f"has {len(target.names)}. Use mcmc(), which takes the same arguments."
        )
    return target.likelihood.run(lambda: _grid(target))


def _share(target: Target, owners: Mixture, i: int, z: Array) -> Array:
    """Patches overlap, so each takes its own share of every point."""
    if len(target.peaks) == 1:
        return target(z)
    return target(z) + log_softmax(owners.log_parts(z), axis=0)[i]


def _grid(target: Target) -> Posterior:
    target.explore()
    owners = Mixture.at(target.peaks, df=4)
    patches = [
        Patch(partial(_share, target, owners, i), target.scale, peak)
        for i, peak in enumerate(target.peaks)
    ]
    settled = False
    with suppress(TooRough):
        for patch in patches:
            patch.settle(max(other.heights.max() for other in patches))
        settled = True
    cloud = Cloud.joined([patch.cells() for patch in patches])
    if not settled:
        cloud = scatter(target, cloud)
    x, mass = target.scale.natural(cloud.z), softmax(cloud.log_mass)
    target.check_within_reach(cloud.z, mass)
    mean, sd = (by_name(target.names, moment) for moment in cloud.moments(x))
    log_total = float(logsumexp(cloud.log_mass))
    if settled:
        return GridPosterior(mean, sd, target, log_total, patches)
    return CloudPosterior(mean, sd, target, log_total, x, mass)


@dataclass(frozen=True, repr=False, eq=False)
class _Integrated(Posterior):
    _log_total: float

    @property
    def log_evidence(self) -> float:
        return self._log_total


@dataclass(frozen=True, repr=False, eq=False)
class CloudPosterior(_Integrated):
    _x: Array
    _mass: Array

    def _points(self, values: Values, finely: bool) -> tuple[Array, Array]:
        return self._x, self._mass

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        return rng.choice(self._x, size, p=self._mass)


@dataclass(frozen=True, repr=False, eq=False)
class GridPosterior(_Integrated):
    _patches: list[Patch]

    @cached_property
    def _shares(self) -> Array:
        masses = [
            np.exp(p.heights - self._log_total).sum() * p.spacing.prod()
            for p in self._patches
        ]
        return np.array(masses) / sum(masses)

    def _points(self, values: Values, finely: bool) -> tuple[Array, Array]:
        k, parts = len(self.mean), []
        for patch in compress(self._patches, self._shares > 1e-12):
            if finely:
                parts.append(patch.spread(2**18, self._log_total))
            elif (axis := self._steepest(patch, values)) is None:
                parts.append(patch.spread(2 ** (15 + 2 * k), self._log_total))
            else:
                count = (2**12, 2**18, 2**19)[k - 1]
                parts.append(patch.spread_along(axis, count, self._log_total))
        z, weights = map(np.concatenate, zip(*parts, strict=True))
        return self._target.scale.natural(z), weights

    def _steepest(self, patch: Patch, values: Values) -> int | None:
        """An axis along which the quantity steadily rises or falls, if there is one."""
        live = np.argwhere(patch.heights > patch.heights.max() - 8)
        index = live[:: len(live) // 2000 + 1]
        here, *moved = (
            values(self._target.scale.natural(patch.z_at(list((index + move).T))[0]))
            for move in np.vstack([np.zeros(patch.k), np.eye(patch.k)])
        )
        changes = np.array(moved) - here
        shares = np.nan_to_num(changes / abs(changes).sum(axis=0))
        overall = shares.mean(axis=1)
        axis = int(abs(overall).argmax())
        return axis if np.mean(shares[axis] * overall[axis] < 0.03) < 0.01 else None

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        counts = rng.multinomial(size, self._shares)
        parts = zip(self._patches, counts, strict=True)
        z = np.vstack([patch.draw(count, rng) for patch, count in parts])
        return self._target.scale.natural(rng.permutation(z))
