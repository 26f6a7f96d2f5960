"""What is integrated: each group's likelihood given its effects, times their density.

Effects are in standard units, `u`, shaped (point, effect, node, group). A *point* is
one set of values of the model's parameters, and a *node* one trial value of `u`.
"""

from functools import partial
from itertools import product
from typing import Any

import numpy as np

from likelier.errors import Array, InferenceError, listed
from likelier.mixed.groups import Groups
from likelier.model.batching import Batched, agree
from likelier.model.functions import Function
from likelier.model.terms import as_terms, impossible_terms

FAR_OUT = 4.5  # SDs: effects beyond this have too little weight to change an integral
FIRST = np.array([0])  # the index of the point, where there is only one


def spreads(names: list[str]) -> dict[str, tuple[float, float]]:
    """The parameters that the effects bring, and their bounds."""
    bounds = {f"sd_{name}": (0.0, np.inf) for name in names}
    return bounds | {f"corr_{names[0]}_{other}": (-1, 1) for other in names[1:]}


class Integrand:
    """Gives logs shaped (point, node, group), from some points' indices and their `u`.

    The `values` are one point, or many if some of them are columns.

    Attributes:
        origin: The `u` of no effects, for every point.
        batched: Calls `loglik` at rows of each group's value of each parameter that
            varies, followed by any other values that differ among the points.
    """

    def __init__(
        self, loglik: Function, groups: Groups, names: list[str], values: dict[str, Any]
    ):
        self.loglik, self.groups, self.names = loglik, groups, names
        new = spreads(names)
        own = {name: value for name, value in values.items() if name not in new}
        self._first = {n: v[0, 0] if np.ndim(v) == 2 else v for n, v in own.items()}
        known = self._without_effects()
        columns = [
            name for name in own if np.ndim(own[name]) == 2 and name not in names
        ]
        numbers = [values[name] for name in [*names, *new, *columns]]
        table = np.column_stack(np.broadcast_arrays(*map(np.ravel, numbers)))
        q, count = len(names), len(groups.labels)
        self._means, self._sds, self._corr, self._others = np.split(
            table, [q, 2 * q, 3 * q - 1], axis=1
        )
        self.origin = np.zeros((len(table), q, 1, count))
        places: dict[str, Any] = {n: q * count + i for i, n in enumerate(columns)}
        places |= {name: i * count + groups.index for i, name in enumerate(names)}
        landmark = self._rows(FIRST, self.origin[:1])[0]
        call = partial(_call, loglik, self._first, places)
        self.batched = Batched(call, landmark, known, check="landmark")

    def __call__(self, points: Array, u: Array) -> Array:
        tables = self.batched.tables(self._rows(points, u))
        totals = np.concatenate([self.groups.totals(table) for table in tables])
        totals = np.where(totals < np.inf, totals, -np.inf).reshape(u[:, 0].shape)
        return totals - ((u**2).sum(axis=1) + u.shape[1] * np.log(2 * np.pi)) / 2

    def effects(self, points: Array, u: Array) -> Array:
        """From standard normals to each group's value of each parameter that varies."""
        if len(self.names) == 2:
            corr, u = self._corr[points, None], u.copy()
            u[:, 1] = corr * u[:, 0] + np.sqrt(1 - corr**2) * u[:, 1]
        return self._means[points, :, None, None] + self._sds[points, :, None, None] * u

    def check_separate(self) -> None:
        """Refuse unless each term depends on its own group's effects alone.

        Any two groups' numbers differ in some binary digit. So if we move those with
        a 1 there, and then those with a 0, each moves without the other.
        """
        count = len(self.groups.labels)
        ones = np.arange(count) >> np.arange(count.bit_length())[:, None] & 1
        moves = np.vstack([0 * ones[0], ones, 1 - ones]) / np.pi  # no round number
        try:
            table = self._terms(self.origin[:1] + moves)
        except (TypeError, ValueError) as error:
            raise InferenceError(
                f"loglik must accept {listed(self.names)} as an array with a value for "
                f"each observation, but that gave: {error}. Use NumPy's functions, "
                "such as np.exp and np.where, in place of math.exp and if."
            ) from error
        for move, terms in zip(moves, table, strict=True):
            stayed = (move[self.groups.index] == 0) & np.isfinite(terms - table[0])
            if not agree(terms[stayed], table[0, stayed]):
                raise InferenceError(
                    "A term of loglik depends on another observation's value of "
                    f"{listed(self.names)}. Each must use only its own: look for a "
                    "mean, a sum or an index, or for data that are not in the order of "
                    "by."
                )

    def check_range(self, where: str) -> None:
        """Refuse unless the terms are numbers for all effects that have any weight."""
        ways = np.array([*product([0, -1, 1], repeat=len(self.names))]).T
        u = FAR_OUT * ways / np.maximum(np.linalg.norm(ways, axis=0), 1)
        table = self._terms(self.origin + u[:, :, None])
        if (always := ~np.isfinite(table).any(axis=0)).any():
            raise impossible_terms(always, table[0], where)
        if np.isnan(table).any():
            raise InferenceError(
                f"The groups' effects carry {listed(self.names)} out of its range at "
                f"{where}: loglik is not a number there. Vary its logit or its log "
                "instead, and transform it inside loglik."
            )

    def _rows(self, points: Array, u: Array) -> Array:
        effects = self.effects(points, u).swapaxes(1, 2)
        others = self._others[points].repeat(u.shape[2], axis=0)
        return np.hstack([effects.reshape(len(others), -1), others])

    def _terms(self, u: Array) -> Array:
        return np.vstack([*self.batched.tables(self._rows(FIRST, u))])

    def _without_effects(self) -> Array:
        """The terms of the reader's own model, of which there must be one a label."""
        if vectors := [name for name in self.names if np.ndim(self._first[name])]:
            raise InferenceError(
                f"{listed(vectors)} is a vector, but only a single number can vary. "
                "Make the element that varies a parameter of its own."
            )
        terms, n = as_terms(self.loglik(**self._first)), len(self.groups.index)
        if terms.shape == (n,) or not np.isfinite(terms).any():
            return np.resize(terms, n)
        if not terms.ndim:
            raise InferenceError(
                "loglik returned a total, which cannot be divided among groups. Return "
                "a term for each observation: leave out the sum."
            )
        raise InferenceError(
            f"by has {n} labels, but loglik returned {len(terms)} terms. Take the "
            "labels from the same rows as the data."
        )


def _call(
    loglik: Function, values: dict[str, Any], places: dict[str, Any], x: Array
) -> Array:
    """Call `loglik` with some of its values taken from their places in `x`.

    As a method it would make a reference cycle, which keeps large arrays alive.
    """
    values = values | {
        name: x.take(np.ravel(place) if x.ndim == 2 else place, axis=-1)
        for name, place in places.items()
    }
    return loglik(**values) if x.ndim == 2 else as_terms(loglik(**values))
