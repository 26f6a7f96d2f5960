"""Bayes on a grid.

Each mode gets a grid of its own. Where cliffs or thin curved ridges keep a grid from
settling, importance sampling with Sobol points takes over.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax

from likelier.bayes import loo
from likelier.bayes.importance import at_modes
from likelier.bayes.lattice import Lattice
from likelier.bayes.marginals import Distribution, marginals
from likelier.bayes.modes import Mode, find_modes
from likelier.bayes.posterior import Posterior
from likelier.bayes.sobol import accurate_sample
from likelier.bayes.target import Target, parameters_of
from likelier.bayes.weighted import Sample
from likelier.errors import Array, InferenceError
from likelier.model.functions import Function
from likelier.model.quantities import Quantity

MAX_PARAMETERS = 3
# How many points a quantile needs, with one, two and three parameters.
ALONG_ONE_AXIS = (2_000, 60_000, 200_000)
ALONG_ALL_AXES = (130_000, 400_000, 1_500_000)
FOR_EVENTS = (130_000, 200_000, 200_000)  # and a probability, to get it to 0.0002
GLANCING = 0.03  # an axis with a smaller share of a quantity's slope follows a contour
SELDOM = 0.01  # it will still serve if it does so at only this share of the nodes


def grid(
    loglik: Function,
    priors: Mapping[str, Any],
    *,
    fixed: Mapping[str, Any] | None = None,
) -> Posterior:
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
            is that parameter's range. A vector takes a list or dictionary of
            them, or one distribution with arrays for its arguments.
        fixed: Values at which to hold parameters, which then need no prior.

    Raises:
        InferenceError: The data or priors are at fault, or the grid cannot
            reach that accuracy with 8,388,608 points.
    """
    parameters = parameters_of(loglik, priors, fixed)
    if len(parameters.names) > MAX_PARAMETERS:
        raise InferenceError(
            f"A grid can hold {MAX_PARAMETERS} parameters at most, and this model has "
            f"{len(parameters.names)}. Use mcmc(), which takes the same arguments."
        )
    return _posterior(Target.of(loglik, parameters, {}))


def _posterior(target: Target) -> Posterior:
    with target.session() as target:
        modes = find_modes(target, thorough=True)
        shares = [partial(_share_of_mode, target, modes, i) for i in range(len(modes))]
        lattices = [
            Lattice.around(mode, share, target.scale, modes[0].log_mass)
            for mode, share in zip(modes, shares, strict=True)
        ]
        nodes = [lattice.nodes() for lattice in lattices]
        z, logs, log_mass = map(np.concatenate, zip(*nodes, strict=True))
        sample = Sample(z, logs, log_mass + np.log(len(z)))
        if not all(lattice.settled for lattice in lattices):
            sample = accurate_sample(target, modes, sample)
            return Posterior._of(target, sample, _posterior)
        masses = softmax([logsumexp(log_mass) for _, _, log_mass in nodes])
        return GridPosterior._of(target, sample, _posterior, lattices, masses)


def _share_of_mode(target: Target, modes: list[Mode], i: int, z: Array) -> Array:
    """Grids overlap, so each takes its own share of the density at every point."""
    if len(modes) == 1:
        return target(z)
    return target(z) + log_softmax(at_modes(modes, df=4).log_components(z), axis=0)[i]


@dataclass(frozen=True, repr=False, eq=False)
class GridPosterior(Posterior):
    """The points are the nodes of grids, so quantiles need more between them."""

    _lattices: list[Lattice]
    _shares: Array

    @cached_property
    def _points(self) -> tuple[Array, Array]:
        return self._between_nodes(FOR_EVENTS, None)

    def _marginals(self, quantity: Quantity) -> Iterator[tuple[int, Distribution]]:
        axes = self._steepest(quantity)
        for axis in dict.fromkeys(axes):
            counts = ALONG_ALL_AXES if axis is None else ALONG_ONE_AXIS
            z, shares = self._between_nodes(counts, axis)
            x = self._target.scale.natural(z)
            columns = np.flatnonzero(np.equal(axes, axis))
            yield from marginals(quantity, columns, x, shares)

    def _steepest(self, quantity: Quantity) -> list[Any]:
        """The axis along which each number steadily rises or falls, or else None."""
        natural = self._target.scale.natural
        slopes = np.hstack(
            [each.slopes(lambda z: quantity(natural(z))) for each in self._lattices]
        )
        with np.errstate(all="ignore"):
            shares = np.nan_to_num(slopes / abs(slopes).sum(axis=0))
        overall = shares.mean(axis=1, keepdims=True)
        steady = (shares * overall < GLANCING).mean(axis=1) < SELDOM
        axes = abs(overall[:, 0]).argmax(axis=0).tolist()
        return [axis if steady[axis, i] else None for i, axis in enumerate(axes)]

    def _between_nodes(
        self, counts: tuple[int, ...], axis: int | None
    ) -> tuple[Array, Array]:
        count, places, shares = counts[len(self._target.names) - 1], [], []
        for lattice, share in zip(self._lattices, self._shares, strict=True):
            # A light mode gets more than its share, since an interval may end in it.
            z, within = lattice.between_nodes(int(count * share**0.3) + 1, axis)
            places.append(z)
            shares.append(share * within)
        return np.vstack(places), np.concatenate(shares)

    def _for_loo(self) -> tuple[Array, loo.Estimator]:
        logs = log_softmax(self._sample.log_weights)
        near = logs > logs.max() - 2 * loo.RIM
        return self._sample.z[near], partial(loo.over_nodes, logs[near])
