"""Calling the reader's function at many points at once.

Calls with single numbers define what a function means. Most of the cost of a
`scipy.stats` call is fixed, though, so we pass each parameter as a column of
values, shaped (m, 1), whenever that gives the same answers.
"""

from collections.abc import Iterator
from contextlib import suppress
from math import isclose
from typing import Any, Literal

import numpy as np

from likelier.errors import Array
from likelier.model.functions import nan_if_impossible

BATCH_TERMS = 30_000  # few enough to stay in the processor's cache
MAX_ROWS = 2_000  # bounds any wider arrays that the function builds out of sight
MIN_ROWS = 3  # fewer are as quick in single calls
LOOP_ROWS = 30  # the same for a loop over the terms, which is quick with single numbers
SLOW_ROWS = 100  # single calls in one table, so that the progress bar keeps moving
CHECKED_ROWS = 100  # from here on, two single calls are a cheap further check
ROUNDING = 1e-10  # a batch may differ from single calls by this much


class Column(np.ndarray):
    """An array with a row for each point, which refuses to mix its rows.

    It also takes over arithmetic with a pandas column, which cannot be a table.
    """

    __pandas_priority__ = 5000  # more than a DataFrame's

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **how: Any) -> Any:
        if method != "__call__" and how.get("axis") not in (-1, 1):
            raise TypeError("The result would depend on the other rows.")
        if "out" in how:
            how["out"] = tuple(map(np.asarray, how["out"]))
        plain = [np.asarray(x) if hasattr(x, "ndim") else x for x in inputs]
        return getattr(ufunc, method)(*plain, **how).view(Column)


class Batched:
    """Tabulates a function of one point, which may also take a table of points.

    Attributes:
        landmark: A point that rides along in every batch. If the rows affect one
            another, its results change, and we fall back on single calls.
        known: The results at the landmark.
        check: "rows" also repeats two rows of a large batch singly. "none" is for a
            function that checks its own batches, so that nothing need ride along.
        size: The most rows in one call; 1 if the function takes no table.
    """

    def __init__(
        self,
        function: Any,
        landmark: Array,
        known: Array,
        check: Literal["rows", "landmark", "none"] = "rows",
    ):
        self.function, self.landmark, self.known = function, landmark, known
        self.width, self.check = known.size, check
        # An empty batch shows the shape of the result, and takes no memory even if
        # the function would pair each observation with every other.
        shape = self._result(np.empty((0, len(landmark)))).shape
        self._is_loop = shape == (self.width, 0, 1)  # a list of columns
        can_batch = self._is_loop or shape == (0, self.width)
        self.size = min(BATCH_TERMS // self.width + 1, MAX_ROWS) if can_batch else 1

    def tables(self, x: Array) -> Iterator[Array]:
        """The results, with a row for each row of `x`, a modest table at a time."""
        step = max(self.size, min(BATCH_TERMS // self.width, SLOW_ROWS))
        fewest = LOOP_ROWS if self._is_loop else MIN_ROWS
        for first in range(0, len(x) or 1, step):
            rows = x[first : first + step]
            table = self._checked(rows) if self.size >= len(rows) >= fewest else None
            if table is None:
                table = np.empty((len(rows), self.width))
                for i, point in enumerate(rows):
                    table[i] = nan_if_impossible(self.function, point)
            yield table

    @property
    def is_safe(self) -> bool:
        """Can there be batches? An impossible landmark would hide a spoilt one."""
        return self.size >= MIN_ROWS and np.isfinite(self.known.sum())

    def is_repeatable(self) -> bool:
        with suppress(Exception):  # the names that it reads may hold anything by now
            return agree(self.function(self.landmark), self.known)
        return False

    def _result(self, x: Array) -> Array:
        try:
            return np.asarray(self.function(x.view(Column)), float)
        except Exception:
            return np.empty(0)  # single calls will show whether the error is real

    def _in_one_call(self, x: Array) -> Array | None:
        table = self._result(x)
        if table.shape == (self.width, len(x), 1):
            table = table[..., 0].T
        return table if table.shape == (len(x), self.width) else None

    def _checked(self, x: Array) -> Array | None:
        """The results of one call, unless they differ from those of single calls."""
        if self.check == "none":
            return self._in_one_call(x)
        spare = 2 if len(x) + 1 == self.width else 1  # a square hides a transpose
        table = self._in_one_call(np.concatenate([x, *[self.landmark[None]] * spare]))
        if table is None or not isclose(
            table[-1].sum(), self.known.sum(), rel_tol=ROUNDING, abs_tol=ROUNDING
        ):
            return None
        if self.check == "rows" and len(x) >= CHECKED_ROWS:
            totals = np.fmax(table[: len(x)].sum(axis=1), -np.inf)
            for i in (totals.argmin(), totals.argmax()):
                if not agree(table[i], nan_if_impossible(self.function, x[i])):
                    return None
        return table[: len(x)]


def agree(first: Any, second: Any) -> bool:
    """Are these the same, but for the order in which they were rounded?"""
    return bool(np.allclose(first, second, ROUNDING, ROUNDING, equal_nan=True))
