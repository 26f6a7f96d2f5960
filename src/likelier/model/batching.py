"""Calling the reader's function at many points at once.

Calls with single numbers define what a function means. Most of the cost of a
`scipy.stats` call is fixed, though, so we pass each parameter as a column of
values, shaped (m, 1), whenever that gives the same answers.
"""

from collections.abc import Callable, Mapping
from math import isclose
from typing import Any

import numpy as np

from likelier.errors import Array
from likelier.model.functions import Function, nan_if_impossible
from likelier.model.parameters import Parameters

BATCH_TERMS = 30_000  # few enough to stay in the processor's cache
ROUNDING = 1e-10  # a batch may differ from single calls by this much
MAX_ROWS = 2_000  # bounds any wider arrays that the function builds out of sight
CHECKED_ROWS = 100  # from here on, two single calls are a cheap further check


class Column(np.ndarray):
    """An array with a row for each point, which refuses to mix its rows.

    It also takes over arithmetic with a pandas column, which cannot be a table.
    """

    __pandas_priority__ = 5000

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **how: Any) -> Any:
        if method != "__call__" and how.get("axis") not in (-1, 1):
            raise TypeError("The result would depend on the other rows.")
        if "out" in how:
            how["out"] = tuple(map(np.asarray, how["out"]))
        plain = [np.asarray(x) if hasattr(x, "ndim") else x for x in inputs]
        return getattr(ufunc, method)(*plain, **how).view(Column)


def in_one_call(
    function: Function,
    columns: Mapping[str, Array],
    common: Mapping[str, Any],
    width: int,
) -> Array | None:
    """`width` results for each row of the columns, or None if the call goes wrong."""
    rows = len(next(iter(columns.values())))
    try:
        batch = {name: column.view(Column) for name, column in columns.items()}
        table = np.asarray(function(**batch, **common), float)
    except Exception:
        return None  # single calls will show whether the error is real
    return table if table.shape == (rows, width) else None


def agree(first: Any, second: Any) -> bool:
    """Are these the same, but for the order in which they were rounded?"""
    return bool(np.allclose(first, second, ROUNDING, ROUNDING, equal_nan=True))


class Batched:
    """A function of named parameters, as a table with a row for each row of `x`.

    Attributes:
        landmark: A point that rides along in every batch. If the rows affect one
            another, its results change, and we fall back on single calls.
        size: The most rows in one call.
    """

    def __init__(
        self,
        function: Function,
        single: Callable[[Function, Array], Array],
        parameters: Parameters,
        taken: list[str],
        landmark: Array,
    ):
        self.function, self._single = function, single
        self._parameters, self._taken = parameters, taken
        self.landmark, self.known = landmark, single(function, landmark)
        self.width = self.known.size
        # An empty batch shows the shape of the result, and takes no memory even if
        # the function would pair each observation with every other.
        can_batch = self._batch(np.empty((0, len(landmark)))) is not None
        self.size = min(BATCH_TERMS // self.width, MAX_ROWS) if can_batch else 1

    def __call__(self, x: Array) -> Array:
        if len(x) > 2 and self.size > 2:
            spare = 2 if len(x) + 1 == self.width else 1  # a square hides a transpose
            table = self._batch(np.concatenate([x, *[self.landmark[None]] * spare]))
            if table is not None and self._is_sound(x, table):
                return table[: len(x)]
        table = np.empty((len(x), self.width))
        for i, point in enumerate(x):
            table[i] = self.at(point)
        return table

    def pieces(self, x: Array) -> list[Array]:
        """The rows of `x`, in lots whose tables are of a modest size."""
        size = self.size if self.size > 2 else min(BATCH_TERMS // self.width + 1, 100)
        return [x[i : i + size] for i in range(0, max(len(x), 1), size)]

    def at(self, point: Array) -> Array:
        """One call, with `nan` for arithmetic that fails at this point."""
        return nan_if_impossible(self._single, self.function, point)

    def _batch(self, x: Array) -> Array | None:
        parameters, columns, common = self._parameters, {}, {}
        for name in self._taken:
            if name in parameters.names:
                columns[name] = x[:, [parameters.names.index(name)]]
            elif parameters.fixed.keys() >= set(parameters.elements[name]):
                common[name] = parameters.named(self.landmark)[name]
            else:
                return None  # a vector is always passed as the reader gave it
        if not columns:
            return None
        return in_one_call(self.function, columns, common, self.width)

    def _is_sound(self, x: Array, table: Array) -> bool:
        found, known = table[-1].sum(), self.known.sum()
        if not isclose(found, known, rel_tol=ROUNDING, abs_tol=ROUNDING):
            return False
        if len(x) < CHECKED_ROWS:
            return True
        totals = np.nan_to_num(table[: len(x)].sum(axis=1), nan=-np.inf)
        rows = totals.argmin(), totals.argmax()
        return all(agree(table[i], self.at(x[i])) for i in rows)
