"""Bayes on a grid.

Each mode gets a grid of its own. Where cliffs or thin curved ridges keep a grid from
settling, importance sampling with Sobol points takes over.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

from likelier.bayes import loo
from likelier.bayes.importance import at_modes
from likelier.bayes.lattice import Lattice, steepest_axes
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
EVENNESS = 0.3  # a light mode gets this power of its share, since an end may be in it
SHARING_DF = 4  # heavy tails make the change from one mode's share to another's gradual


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
        modes, lattices = find_modes(target, thorough=True), []
        for i, mode in enumerate(modes):
            share = partial(_share, target, modes, i) if len(modes) > 1 else target
            lattice = Lattice.around(mode, share, target.scale, modes[0].log_mass)
            if lattice is None:
                return Posterior._of(target, accurate_sample(target, modes), _posterior)
            lattices.append(lattice)
        nodes = [lattice.nodes() for lattice in lattices]
        masses = softmax([each.log_evidence for each in nodes])
        sample = Sample.added(nodes)
        return GridPosterior._of(target, sample, _posterior, lattices, masses)


def _share(target: Target, modes: list[Mode], i: int, z: Array) -> Array:
    """Grids overlap, so each takes its own share of the density at every point."""
    return target(z) + log_softmax(at_modes(modes, SHARING_DF).log_components(z), 0)[i]


@dataclass(frozen=True, repr=False, eq=False)
class GridPosterior(Posterior):
    """The points are the nodes of grids, so quantiles need more between them."""

    _lattices: list[Lattice]
    _masses: Array

    @cached_property
    def _points(self) -> tuple[Array, Array]:
        return self._between_nodes(FOR_EVENTS, None)

    def _marginals(self, quantity: Quantity) -> Iterator[tuple[int, Distribution]]:
        natural = self._target.scale.natural
        slopes = [
            each.slopes(lambda z: quantity(natural(z))) for each in self._lattices
        ]
        axes = steepest_axes(np.hstack(slopes))
        for axis in dict.fromkeys(axes):
            counts = ALONG_ALL_AXES if axis is None else ALONG_ONE_AXIS
            z, shares = self._between_nodes(counts, axis)
            columns = np.flatnonzero(np.equal(axes, axis))
            yield from marginals(quantity, columns, natural(z), shares)

    def _between_nodes(self, counts: tuple[int, ...], axis: Any) -> tuple[Array, Array]:
        count, places, shares = counts[len(self._target.names) - 1], [], []
        for lattice, mass in zip(self._lattices, self._masses, strict=True):
            z, within = lattice.between_nodes(int(count * mass**EVENNESS) + 1, axis)
            places.append(z)
            shares.append(mass * within)
        return np.vstack(places), np.concatenate(shares)

    def _for_loo(self) -> tuple[Array, loo.Estimator]:
        logs = log_softmax(self._sample.log_weights)
        near = logs > logs.max() - 2 * loo.RIM
        return self._sample.z[near], partial(loo.over_nodes, logs[near])
