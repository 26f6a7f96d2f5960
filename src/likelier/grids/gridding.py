"""Bayes on a grid: a patch of grid around each peak, or failing that a cloud."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax, softmax

from likelier.bayes.mixture import Mixture
from likelier.bayes.posterior import Posterior, Values
from likelier.bayes.target import Target
from likelier.errors import Array, InferenceError
from likelier.grids.cloud import Cloud
from likelier.grids.patches import Patch, TooRough
from likelier.grids.scattering import scatter
from likelier.model.functions import Function
from likelier.results import by_name

MAX_PARAMETERS = 3
# How many points an interval needs, with one, two and three parameters.
ALONG_ONE_AXIS = (2_000, 160_000, 500_000)
IN_ALL_DIRECTIONS = (130_000, 500_000, 2_000_000)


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
            reach that accuracy with 8,388,608 points.
    """
    target = Target(loglik, priors)
    if len(target.names) > MAX_PARAMETERS:
        raise InferenceError(
            f"A grid can hold {MAX_PARAMETERS} parameters at most, and this model "
            f"has {len(target.names)}. Use mcmc(), which takes the same arguments."
        )
    return target.likelihood.run(lambda: _grid(target))


def _share(target: Target, i: int, z: Array) -> Array:
    """Patches overlap, so each takes its own share of every point."""
    if len(target.peaks) == 1:
        return target(z)
    return target(z) + log_softmax(Mixture.at(target.peaks, df=4).log_parts(z), 0)[i]


def _grid(target: Target) -> Posterior:
    target.explore(thorough=True)
    patches = [
        Patch(partial(_share, target, i), target.scale, peak)
        for i, peak in enumerate(target.peaks)
    ]
    try:
        for patch in patches:
            patch.settle(max(other.heights.max() for other in patches))
    except TooRough:
        cloud = scatter(target, Cloud.joined([patch.cells() for patch in patches]))
        return CloudPosterior.of(target, cloud)
    clouds = [patch.cells() for patch in patches]
    shares = softmax([cloud.log_total for cloud in clouds])
    return GridPosterior.of(target, Cloud.joined(clouds), patches, shares)


@dataclass(frozen=True, repr=False, eq=False)
class CloudPosterior(Posterior):
    """Everything is read from weighted points."""

    _cloud: Cloud

    @classmethod
    def of(cls, target: Target, cloud: Cloud, *more: Any) -> Self:
        target.check_within_reach(cloud.z, cloud.mass)
        mean, sd = (by_name(target.names, moment) for moment in cloud.moments)
        return cls(mean, sd, target, cloud, *more)

    @property
    def log_evidence(self) -> float:
        return self._cloud.log_total

    def _points(self, values: Values, finely: bool) -> tuple[Array, Array]:
        return self._cloud.x, self._cloud.mass

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        return rng.choice(self._cloud.x, size, p=self._cloud.mass)


@dataclass(frozen=True, repr=False, eq=False)
class GridPosterior(CloudPosterior):
    """The points are a grid's nodes, so more are needed between them."""

    _patches: list[Patch]
    _shares: Array

    def _points(self, values: Values, finely: bool) -> tuple[Array, Array]:
        k, places, weights = len(self.mean), [], []
        for patch, share in zip(self._patches, self._shares, strict=True):
            axis = None if finely else patch.steepest(values)
            count = (IN_ALL_DIRECTIONS if axis is None else ALONG_ONE_AXIS)[k - 1]
            count = 250_000 if finely else count
            z, parts = patch.spread(int(count * share**0.3) + 1, axis)
            places.append(z)
            weights.append(share * parts)
        return self._target.scale.natural(np.vstack(places)), np.concatenate(weights)

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        parts = zip(self._patches, rng.multinomial(size, self._shares), strict=True)
        z = np.vstack([patch.draw(count, rng) for patch, count in parts if count])
        return self._target.scale.natural(rng.permutation(z))
