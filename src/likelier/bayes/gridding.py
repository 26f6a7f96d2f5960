"""Bayes on a grid.

A posterior with one mode gets a grid that fits it. Where there are several modes, or
cliffs or thin curved ridges keep a grid from settling, importance sampling with Sobol
points takes over.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import log_softmax

from likelier.bayes import loo
from likelier.bayes.lattice import Lattice
from likelier.bayes.marginals import Distribution, marginals
from likelier.bayes.modes import find_modes
from likelier.bayes.posterior import Posterior
from likelier.bayes.sobol import accurate_sample
from likelier.bayes.target import Target, parameters_of
from likelier.errors import Array, InferenceError
from likelier.model.functions import Function
from likelier.model.quantities import Quantity

MAX_PARAMETERS = 3
# How many points a quantile needs, with one, two and three parameters.
ALONG_ONE_AXIS = (2_000, 60_000, 200_000)
ALONG_ALL_AXES = (130_000, 400_000, 1_500_000)
FOR_EVENTS = (130_000, 200_000, 200_000)  # and a probability, to get it to 0.0002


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
        if len(modes) == 1 and (lattice := Lattice.around(modes[0], target)):
            return GridPosterior._of(target, lattice.nodes(), _posterior, lattice)
        return Posterior._of(target, accurate_sample(target, modes), _posterior)


@dataclass(frozen=True, repr=False, eq=False)
class GridPosterior(Posterior):
    """The points are the nodes of a grid, so quantiles need more between them."""

    _lattice: Lattice

    @cached_property
    def _points(self) -> tuple[Array, Array]:
        return self._lattice.between_nodes(
            FOR_EVENTS[len(self._target.names) - 1], None
        )

    def _marginals(self, quantity: Quantity) -> Iterator[tuple[int, Distribution]]:
        natural, k = self._target.scale.natural, len(self._target.names)
        axes = self._lattice.steepest_axes(lambda z: quantity(natural(z)))
        for axis in dict.fromkeys(axes):
            counts = ALONG_ALL_AXES if axis is None else ALONG_ONE_AXIS
            z, shares = self._lattice.between_nodes(counts[k - 1], axis)
            columns = np.flatnonzero(np.equal(axes, axis))
            yield from marginals(quantity, columns, natural(z), shares)

    def _for_loo(self) -> tuple[Array, loo.Estimator]:
        logs = log_softmax(self._sample.log_weights)
        near = logs > logs.max() - 2 * loo.RIM
        return self._sample.z[near], partial(loo.over_nodes, logs[near])
