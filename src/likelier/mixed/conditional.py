"""The reader's log-likelihood, given a value of each effect for each group."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from likelier.errors import Array, InferenceError, listed
from likelier.mixed.groups import Groups
from likelier.model.batching import BATCH_TERMS, agree, in_one_call
from likelier.model.functions import Function, nan_if_impossible
from likelier.model.likelihood import as_terms

Values = dict[str, Any]


@dataclass(frozen=True)
class Conditional:
    """Calls `loglik` once for each row of `effects`, which have a column a group.

    Attributes:
        common: The values that all the rows share.
        can_batch: Whether many rows may go into one call.
    """

    loglik: Function
    groups: Groups
    common: Values
    can_batch: bool = False

    def totals(self, effects: Values, columns: Values) -> Array:
        """Each group's total. `columns` are other values that differ by row."""
        totals = np.empty(next(iter(effects.values())).shape)
        at_once = BATCH_TERMS // len(self.groups.index) + 1
        for first in range(0, len(totals), at_once):
            rows = slice(first, first + at_once)
            terms = self.terms(rows_of(effects, rows), rows_of(columns, rows))
            totals[rows] = self.groups.totals(terms)
        totals[~(totals < np.inf)] = -np.inf
        return totals

    def terms(self, effects: Values, columns: Values) -> Array:
        index = self.groups.index
        spread = {name: each.take(index, axis=1) for name, each in effects.items()}
        if self.can_batch:
            table = in_one_call(self.loglik, columns | spread, self.common, len(index))
            if table is not None:
                return table
        table = np.empty(next(iter(spread.values())).shape)
        for i in range(len(table)):
            row = rows_of(columns, (i, 0)) | rows_of(spread, i)
            table[i] = nan_if_impossible(self._one_row, row)
        return table

    def _one_row(self, row: Values) -> Array:
        return as_terms(self.loglik(**self.common | row))


def rows_of(tables: Values, rows: Any) -> Values:
    return {name: table[rows] for name, table in tables.items()}


def check_terms(
    loglik: Function, groups: Groups, values: Values, sds: Values
) -> bool | None:
    """Refuse unless each label has a term, which depends on its own group alone.

    Says whether batches give the same terms, or None if the data are impossible here.
    """
    if vectors := [name for name in sds if np.ndim(values[name])]:
        raise InferenceError(
            f"{listed(vectors)} is a vector, but only a single number can vary. "
            "Make the element that varies a parameter of its own."
        )
    terms, count = as_terms(loglik(**values)), len(groups.labels)
    if not np.isfinite(terms).any():
        return None
    if not terms.ndim:
        raise InferenceError(
            "loglik returned a total, which cannot be divided among groups. Return a "
            "term for each observation: leave out the sum."
        )
    if len(terms) != len(groups.index):
        raise InferenceError(
            f"by has {len(groups.index)} labels, but loglik returned {len(terms)} "
            "terms. Take the labels from the same rows as the data."
        )
    # Any two groups differ in some binary digit, so one moves without the other.
    digits = np.arange(count) >> np.arange(count.bit_length())[:, None] & 1
    moves = np.vstack([digits, 1 - digits]) / np.pi
    effects = {name: values[name] + sd * moves for name, sd in sds.items()}
    singly = Conditional(loglik, groups, {n: values[n] for n in values.keys() - sds})
    try:
        table = singly.terms(effects, {})
    except (TypeError, ValueError) as error:
        raise InferenceError(
            f"loglik must accept {listed(sds)} as an array with a value for each "
            f"observation, but that gave: {error}. Use NumPy's functions, such as "
            "np.exp and np.where, in place of math.exp and if."
        ) from error
    if not agree(np.where(moves[:, groups.index] == 0, table, terms), terms):
        raise InferenceError(
            f"A term of loglik depends on another observation's value of {listed(sds)}"
            ". Each must use only its own: look for a mean, a sum or an index, or for "
            "data that are not in the order of by."
        )
    return agree(replace(singly, can_batch=True).terms(effects, {}), table)
