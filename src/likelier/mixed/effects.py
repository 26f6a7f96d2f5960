"""Mixed models: parameters that vary among groups, and are integrated out."""

import inspect
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from likelier.errors import Array, InferenceError, check_count, described, listed
from likelier.mixed import quadrature
from likelier.mixed.conditional import Conditional, Values, check_terms, rows_of
from likelier.mixed.groups import ONE_GROUPING, Groups
from likelier.mixed.quadrature import Integrand
from likelier.model.batching import in_one_call
from likelier.model.functions import Function, Marginal, arguments
from likelier.model.likelihood import impossible_terms, quietly

FAR_OUT = 4.5  # SDs: effects beyond this have too little weight to change an integral
MAX_DRAWS = 50_000_000  # of one parameter, over all groups: 400 MB
DRAWS_AT_ONCE = 100_000  # over all groups, to bound the memory on the way


def varying(loglik: Function, names: str | Sequence[str], *, by: Any) -> "Varying":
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
            grouping. `mle`, `grid` and `mcmc` refuse the model if its integral is
            not right to 0.0001 at the answer.
    """
    return Varying(loglik, names, by)


class Varying(Marginal):
    """The log-likelihood that `varying` makes. It gives a term for each group.

    Attributes:
        groups: The sorted labels.
        n: The number of observations.
    """

    def __init__(self, loglik: Function, names: str | Sequence[str], by: Any):
        self.names = [names] if isinstance(names, str) else list(names)
        if isinstance(loglik, Marginal):
            raise InferenceError(f"loglik already has groups, but {ONE_GROUPING}")
        if not len(set(self.names)) == len(self.names) in (1, 2):
            raise InferenceError(
                f"names is {names!r}, but one parameter may vary, or two different "
                "ones. With three or more, use PyMC."
            )
        self.loglik, self._groups = loglik, Groups(by)
        self.groups, self.n = self._groups.labels, len(self._groups.index)
        self.bounds = {f"sd_{name}": (0, np.inf) for name in self.names}
        if len(self.names) == 2:
            self.bounds["corr_{}_{}".format(*self.names)] = (-1, 1)
        self.__signature__ = _signature(loglik, self.names, list(self.bounds))
        self._can_batch: bool | None = None  # learnt once; it changes only the speed

    def __call__(self, **values: Any) -> Array:
        self.__signature__.bind(**values)
        columns = _columns(values)
        if any(not len(column) for column in columns.values()):
            # An empty batch asks whether many points can be taken at once.
            empty = self._own(columns) | {n: np.empty((0, self.n)) for n in self.names}
            table = in_one_call(self.loglik, empty, self._given(values).common, self.n)
            return np.empty((0, 0 if table is None else len(self.groups)))
        with np.errstate(all="ignore"):
            logs = quadrature.integrate(*self._problem(values))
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
        if not (likelihood and self._has_same_groups(likelihood.function)):
            raise InferenceError(
                "result must be what mle, grid or mcmc returned for this varying model."
            )
        rng, parameters = np.random.default_rng(rng), likelihood.parameters
        x = result._sample_rows(size, rng)
        draws = {name: np.array(each) for name, each in parameters.result(x.T).items()}
        draws |= {name: np.empty((size, len(self.groups))) for name in self.names}
        # Equal rows, as from a fit, share the search for their peaks.
        points, which = np.unique(x, axis=0, return_inverse=True)
        at_once = DRAWS_AT_ONCE // len(self.groups) + 1
        with likelihood.session() as fitted:
            for i, values in enumerate(map(parameters.named, points)):
                integrand, start = fitted.function._problem(values)
                same = np.flatnonzero(which == i)
                for rows in np.array_split(same, -(-len(same) // at_once)):
                    u = quadrature.draw(integrand, start, len(rows), rng)
                    for name, effects in self._effects(values, u).items():
                        draws[name][rows] = effects
        return draws

    def check(self, **values: Any) -> None:
        with quietly():
            self._check_terms(values)
            self._check_range(values)
            integrand, start = self._problem(values)
            finest = quadrature.integrate(integrand, start, finest=True)
            # A second peak shows itself as an answer that depends on the start.
            logs = [quadrature.integrate(integrand, start + u) for u in (0, -2, 2)]
            errors = np.sum([finest, np.max(logs, axis=0)] - logs[0], axis=(1, 2))
        if not abs(errors).max() < quadrature.ACCURACY:
            raise InferenceError(
                f"The integral over {listed(self.names)} cannot be found to within "
                f"{quadrature.ACCURACY:g} at {_described(values)}. A group's "
                "likelihood may have a step, a corner or several peaks, or the SD may "
                "have run off to a huge value. Simplify the model, or use PyMC."
            )

    def _problem(self, values: Values) -> tuple[Integrand, Array]:
        """The integrand at these values, which may be columns, and `u` at 0."""
        columns = _columns(values)
        if self._can_batch is None:
            self._can_batch = self._check_terms(values | rows_of(columns, (0, 0)))
        given = self._given(values)

        def integrand(points: Array, u: Array) -> Array:
            """Each group's log-likelihood, plus the log density of its effects."""
            effects = self._effects(values | rows_of(columns, points), u)
            by_node = rows_of(self._own(columns), points.repeat(u.shape[2]))
            log_density = -((u**2).sum(axis=1) + u.shape[1] * np.log(2 * np.pi)) / 2
            return given.totals(effects, by_node).reshape(u[:, 0].shape) + log_density

        count = max(map(len, columns.values()), default=1)
        return integrand, np.zeros((count, len(self.names), 1, len(self.groups)))

    def _effects(self, values: Values, u: Array) -> Values:
        """From standard normals to each parameter's value: a row for each node."""

        def value(name: str) -> Array:
            return np.asarray(values[name]).reshape(-1, 1, 1)

        scores = [u[:, 0]]
        if len(self.names) == 2:
            corr = value("corr_{}_{}".format(*self.names))
            scores.append(corr * u[:, 0] + np.sqrt(1 - corr**2) * u[:, 1])
        return {
            name: (value(name) + value(f"sd_{name}") * z).reshape(-1, len(self.groups))
            for name, z in zip(self.names, scores, strict=True)
        }

    def _own(self, values: Values) -> Values:
        """The values that the reader's function takes."""
        return {name: v for name, v in values.items() if name not in self.bounds}

    def _given(self, values: Values) -> Conditional:
        differing = {*self.names, *self.bounds, *_columns(values)}
        common = {name: v for name, v in values.items() if name not in differing}
        return Conditional(self.loglik, self._groups, common, bool(self._can_batch))

    def _has_same_groups(self, other: Any) -> bool:
        is_like = isinstance(other, Varying) and other.names == self.names
        return is_like and np.array_equal(other._groups.index, self._groups.index)

    def _check_terms(self, values: Values) -> bool | None:
        sds = {name: values[f"sd_{name}"] for name in self.names}
        return check_terms(self.loglik, self._groups, self._own(values), sds)

    def _check_range(self, values: Values) -> None:
        ways = np.array([*product([0, -1, 1], repeat=len(self.names))])
        u = FAR_OUT * ways / np.maximum(np.linalg.norm(ways, axis=1, keepdims=True), 1)
        u = u.T[None, :, :, None].repeat(len(self.groups), axis=3)
        table = self._given(values).terms(self._effects(values, u), {})
        where = _described(values)
        if (always := ~np.isfinite(table).any(axis=0)).any():
            raise impossible_terms(np.flatnonzero(always), table[0], where)
        if np.isnan(table).any():
            raise InferenceError(
                f"The groups' effects carry {listed(self.names)} out of its range at "
                f"{where}: loglik is not a number there. Vary its logit or its log "
                "instead, and transform it inside loglik."
            )


def _signature(loglik: Function, names: list[str], new: list[str]) -> inspect.Signature:
    """The arguments of `loglik`, and then the new ones."""
    slots = dict(inspect.signature(loglik).parameters) if callable(loglik) else {}
    arguments(loglik, slots, "loglik")
    rest = [
        slots.pop(n) for n, slot in list(slots.items()) if slot.kind is slot.VAR_KEYWORD
    ]
    if not rest and (unknown := [name for name in names if name not in slots]):
        raise InferenceError(
            f"loglik has no parameter {listed(unknown)}, so it cannot vary. The "
            f"names in its `def` line are {listed(slots)}. An element of a vector "
            "must be made a parameter of its own."
        )
    if taken := [name for name in new if name in slots]:
        raise InferenceError(f"loglik already takes {listed(taken)}. Rename it.")
    kind = inspect.Parameter.KEYWORD_ONLY
    slots |= {name: inspect.Parameter(name, kind) for name in names + new}
    return inspect.Signature([s.replace(kind=kind) for s in slots.values()] + rest)


def _columns(values: Values) -> Values:
    """The values that have a row for each of many points."""
    return {name: np.asarray(v) for name, v in values.items() if np.ndim(v) == 2}


def _described(values: Values) -> str:
    return described({name: v for name, v in values.items() if not np.ndim(v)})
