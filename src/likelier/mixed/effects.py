"""Mixed models: parameters that vary among groups, and are integrated out."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from likelier.errors import Array, InferenceError, check_count, described, listed
from likelier.mixed import quadrature
from likelier.mixed.groups import ONE_GROUPING, Groups
from likelier.mixed.integrand import FIRST, Integrand, spreads
from likelier.model.functions import Function, Marginal, arguments

ACCURACY = 1e-4  # of the total of the log integrals: no printed result can show it
MAX_DRAWS = 50_000_000  # of one parameter, over all groups: 400 MB
DRAWS_AT_ONCE = 100_000  # over all groups, to bound the memory on the way


def varying(loglik: Function, names: str | Sequence[str], *, by: Any) -> Varying:
    """Let one or two parameters vary among groups, which makes a mixed model.

    Each named parameter varies normally around its own value, and is integrated
    out. The result is a new log-likelihood for `mle`, `grid` or `mcmc`. It also
    takes `sd_<name>` for each, and `corr_<first>_<second>` for two, whose bounds
    are implied.

    ```python
    import numpy as np
    from scipy import stats

    import likelier as lk

    ticks = lk.load("grouse_ticks")


    def loglik(b0):
        return stats.poisson.logpmf(ticks["ticks"], np.exp(b0))


    by_brood = lk.varying(loglik, "b0", by=ticks["brood"])
    print(lk.mle(by_brood, {"b0": 0, "sd_b0": 1}))
    ```

    ```output
    parameter  estimate    SE
    b0             0.52  0.16
    sd_b0          1.60  0.14
    log-likelihood -1037.11, k = 2, n = 403, AIC 2078.22
    ```

    Args:
        loglik: The model without groups. It must return a term for each
            observation. A varying parameter reaches it as an array, with a value
            for each observation.
        names: The parameter that varies, or a list of two.
        by: A group's label for each observation: numbers or text, in any order.

    Raises:
        InferenceError: A label is missing, or there are three names or a second
            grouping. `mle` and `grid` refuse the model if its integral is not right
            to 0.0001 at the answer, and `mcmc` if it is not right to 0.01.
    """
    varied = [names] if isinstance(names, str) else list(names)
    if isinstance(loglik, Marginal):
        raise InferenceError(f"loglik already has groups, but {ONE_GROUPING}")
    if not len(set(varied)) == len(varied) in (1, 2):
        raise InferenceError(
            f"names is {names!r}, but one parameter may vary, or two different "
            "ones. With three or more, use PyMC."
        )
    groups, signature = Groups(by), _signature(loglik, varied)
    n = len(groups.index)
    return Varying(loglik, spreads(varied), n, ACCURACY, varied, groups, signature)


@dataclass(frozen=True, eq=False, repr=False)
class Varying(Marginal):
    """The log-likelihood that `varying` makes. It gives a term for each group.

    Attributes:
        groups: The sorted labels.
        n: The number of observations.
    """

    _names: list[str]
    _groups: Groups
    __signature__: inspect.Signature

    @property
    def groups(self) -> Array:
        return self._groups.labels

    @np.errstate(all="ignore")
    def __call__(self, **values: Any) -> Array:
        self.__signature__.bind(**values)
        columns = [value for value in values.values() if np.ndim(value) == 2]
        if columns and not len(columns[0]):
            return np.empty((0, len(self.groups)))
        integrand = self._integrand(values)
        if columns and not integrand.batched.is_safe:
            raise TypeError("This loglik takes one point at a time.")
        if not self.is_tried:
            integrand.check_separate()
        logs = quadrature.integrate(integrand, integrand.origin, self.accuracy)
        return logs if columns else logs[0]

    def sample(
        self, result: Any, size: int, rng: int | np.random.Generator | None = None
    ) -> dict[str, Array]:
        """Draws of each parameter, with each group's own value where it varies.

        A varying parameter's draws are shaped (size, groups), in the order of
        `groups`. The rest are as from `Posterior.sample`.

        Args:
            result: A `Fit` of this model, for draws that are conditional on its
                estimates; or a `Posterior`, for draws with all its uncertainty.
            size: How many draws.
            rng: A seed or a generator, for repeatable draws.
        """
        size = check_count("size", size, MAX_DRAWS // len(self.groups))
        likelihood: Any = getattr(result, "_likelihood", None)
        if not (likelihood and self._is_like(likelihood.function)):
            raise InferenceError(
                "result must be what mle, grid or mcmc returned for this varying model."
            )
        rng, parameters = np.random.default_rng(rng), likelihood.parameters
        x = result._sample_rows(size, rng)
        draws = {name: np.array(each) for name, each in parameters.result(x.T).items()}
        effects = np.empty((len(self._names), size, len(self.groups)))
        # Equal rows, as from a fit, share the search for their peaks.
        points, which = np.unique(x, axis=0, return_inverse=True)
        at_once = DRAWS_AT_ONCE // len(self.groups) + 1
        with likelihood.session() as fitted:
            for i, point in enumerate(points):
                integrand = fitted.function._integrand(parameters.named(point))
                same = np.flatnonzero(which == i)
                for rows in np.array_split(same, -(-len(same) // at_once)):
                    u = quadrature.draw(integrand, len(rows), rng)
                    effects[:, rows] = integrand.effects(FIRST, u)[0]
        return draws | dict(zip(self._names, effects, strict=True))

    def check(self, **values: Any) -> None:
        integrand = self._integrand(values)
        where = described({name: v for name, v in values.items() if not np.ndim(v)})
        integrand.check_separate()
        integrand.check_range(where)
        if not quadrature.error(integrand, self.accuracy) < self.accuracy:
            raise InferenceError(
                f"The integral over {listed(self._names)} cannot be found to within "
                f"{self.accuracy:g} at {where}. A group's likelihood may have a step, "
                "a corner or several peaks, or the SD may have run off to a huge "
                "value. Centre any predictor such as a calendar year, simplify the "
                "model, or use PyMC."
            )

    def _integrand(self, values: dict[str, Any]) -> Integrand:
        return Integrand(self.loglik, self._groups, self._names, values)

    def _is_like(self, other: Any) -> bool:
        is_like = isinstance(other, Varying) and other._names == self._names
        return is_like and np.array_equal(other._groups.index, self._groups.index)


def _signature(loglik: Function, names: list[str]) -> inspect.Signature:
    """The arguments of `loglik`, and then the new ones."""
    slots = dict(inspect.signature(loglik).parameters) if callable(loglik) else {}
    accepted = arguments(loglik, [*slots, *names], "loglik")
    if unknown := [name for name in names if name not in accepted]:
        raise InferenceError(
            f"loglik has no parameter {listed(unknown)}, so it cannot vary. The "
            f"names in its `def` line are {listed(slots)}. An element of a vector "
            "must be made a parameter of its own."
        )
    if taken := [name for name in spreads(names) if name in slots]:
        raise InferenceError(f"loglik already takes {listed(taken)}. Rename it.")
    kind = inspect.Parameter.KEYWORD_ONLY
    slots |= {name: inspect.Parameter(name, kind) for name in [*names, *spreads(names)]}
    by_name = [slot.replace(kind=max(slot.kind, kind)) for slot in slots.values()]
    return inspect.Signature(sorted(by_name, key=lambda slot: slot.kind))  # ** is last
