"""The reader's log-likelihood, checked once and then called at rows of values."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from typing import Any, Self

import numpy as np

from likelier.errors import Array, InferenceError, listed
from likelier.model.batching import Batched, agree
from likelier.model.functions import (
    DATA_ADVICE,
    Function,
    Marginal,
    nan_if_impossible,
    reads_pandas,
    remembered,
)
from likelier.model.parameters import Parameters
from likelier.model.progress import Progress

# Words in the errors that NumPy and Python raise for arithmetic on text or a list.
SIGNS_OF_TEXT = ("not supported for the input types", "dtype('<U", "'str'", "sequence")


@contextmanager
def quietly() -> Iterator[None]:
    """Hide warnings, which are about our trial points and not the reader's model."""
    with ExitStack() as stack:
        stack.enter_context(np.errstate(all="ignore"))
        # The filters belong to the whole process, so only one thread may borrow them.
        if threading.current_thread() is threading.main_thread():
            stack.enter_context(warnings.catch_warnings(action="ignore"))
        yield


class Likelihood:
    """Gives the total of `loglik` at each row of `x`; `-inf` where it is impossible.

    Use it inside `session`.

    Attributes:
        start: The given start if the data are possible there, and otherwise the
            best of the `others`.
        n: The number of observations, or `None` if `loglik` returns a total.
        width: The number of terms; 1 for a total.
        batch_size: How many points go into one call of `loglik`.
    """

    def __init__(
        self, loglik: Function, parameters: Parameters, start: Array, others: Array
    ):
        self.parameters, self._loglik = parameters, loglik
        self._remembered = remembered(loglik)
        self._shape: tuple[int, ...] | None = None
        self._strict, self._omitted = False, None
        self._progress = Progress()
        with quietly():
            first = self._first_call(start)
            self._strict = not first.ndim and reads_pandas(loglik)
            self.start, landmark = self._possible(start, others)
            taken, landmark = list(parameters.elements), self._cheaper(landmark)
            self._table = Batched(loglik, self._terms, parameters, taken, landmark)
            if not self._gives_same_values():
                raise InferenceError(
                    "loglik gives different values for the same parameters. Draw any "
                    "random numbers once, outside the function, and do not change "
                    "the data inside it."
                )
        self._shape = self._table.known.shape
        self.width, self.batch_size = self._table.width, max(self._table.size, 1)
        self.n = self.width if self._shape else None
        for name in set(parameters.vectors) & set(parameters.only_fixed):
            if len(parameters.elements[name]) == self.n:
                raise InferenceError(
                    f"fixed gives {name!r} a value for each observation.{DATA_ADVICE} "
                    "If it is a parameter, give it a start or a prior as well."
                )
        if isinstance(loglik, Marginal):
            self.n = loglik.n

    @property
    def function(self) -> Any:
        """The reader's function; in a session, with the data that were fitted."""
        return self._table.function

    def __getstate__(self) -> dict[str, Any]:
        # Pickle finds a function by its name, which the remembered copy lacks.
        return vars(self) | {"_remembered": self._loglik}

    def __call__(self, x: Array) -> Array:
        totals = np.concatenate([table.sum(axis=1) for table in self.tables(x)])
        totals[~(totals < np.inf)] = -np.inf
        return totals

    def tables(self, x: Array) -> Iterator[Array]:
        """The terms, with a row for each row of `x`, a modest table at a time."""
        for piece in self._table.pieces(x):
            self._progress.add(len(piece))
            table = self._table(piece)
            yield table if self._omitted is None else np.delete(table, self._omitted, 1)

    def without(self, term: Any) -> Self:
        """The likelihood of all the observations but one."""
        twin = self._twin()
        twin._omitted = term
        return twin

    @contextmanager
    def session(self, is_first: bool = False) -> Iterator[Self]:
        """A copy for one job, which is quiet, shows progress and keeps its data."""
        twin = self._twin()
        if is_first:  # the reader has been waiting since the first call
            twin._progress = copy(self._progress)
        with quietly():
            if not twin._gives_same_values():
                twin._table.function = self._remembered
                if not twin._gives_same_values():
                    raise InferenceError(
                        "loglik no longer gives the values that it gave when this "
                        "result was made, so its data have been changed since. Fit it "
                        "again."
                    )
            try:
                yield twin
            finally:
                twin._progress.close()

    def check_accuracy(self, x: Array) -> None:
        """Refuse an answer at `x` if it rests on an integral that is poor there."""
        if isinstance(self.function, Marginal):
            self.function.check(**self.parameters.named(x))

    def _twin(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _table=copy(self._table), _progress=Progress())
        return twin

    def _gives_same_values(self) -> bool:
        with suppress(Exception):  # the names that it reads may hold anything by now
            return agree(self._table.at(self._table.landmark), self._table.known)
        return False

    def _first_call(self, start: Array) -> Array:
        """Here any exception reaches the reader."""
        try:
            return self._terms(self._loglik, start)
        except TypeError as error:
            if any(sign in str(error) for sign in SIGNS_OF_TEXT):
                raise InferenceError(
                    f"loglik did arithmetic on text, or on a list ({error}). If the "
                    "data are text, one cell such as 'n/a' may have made its whole "
                    "column so: convert it with pd.to_numeric. Convert a list with "
                    "np.array."
                ) from error
            raise

    def _possible(self, start: Array, others: Array) -> tuple[Array, Array]:
        """A possible start, and a landmark beside it that is no round number.

        At a round number such as 0.5, different data can share a likelihood.
        """
        if self._total(start) > -np.inf:
            for digits, other in enumerate(others[:11], start=3):
                if self._total(near := start + (other - start) / 10**digits) > -np.inf:
                    return start, near
            # Perhaps only whole numbers, or only this one, are possible.
            start = start + (others[0] - start) / 1000
        totals = [self._total(other) for other in others]
        if max(totals, default=-np.inf) == -np.inf:
            raise self._nothing_possible([start, *others[:40]])
        return others[np.argmax(totals)], others[np.argmax(totals)]

    def _cheaper(self, landmark: Array) -> Array:
        """With no spread among groups, a mixed model's integral costs little."""
        if not isinstance(self._loglik, Marginal):
            return landmark
        is_spread = np.isin(self.parameters.names, [*self._loglik.bounds])
        plain = np.where(is_spread, 0, landmark)
        return plain if self._total(plain) > -np.inf else landmark

    def _total(self, x: Array) -> float:
        total = float(self._trial(x).sum())
        return total if np.isfinite(total) else -np.inf

    def _trial(self, x: Array) -> Array:
        return nan_if_impossible(self._terms, self._loglik, x)

    def _terms(self, loglik: Function, x: Array) -> Array:
        if self._strict:
            # A pandas total skips NaN, so we must catch the step that makes one.
            with np.errstate(invalid="raise", over="raise"):
                return as_terms(loglik(**self.parameters.named(x)))
        terms = as_terms(loglik(**self.parameters.named(x)))
        if self._shape is None or terms.shape == self._shape:
            return terms
        if not terms.ndim or not np.isfinite(terms).all():
            # A guard may return a single number in place of the terms.
            return np.full(self._shape, terms.sum() / self.width)
        raise InferenceError(
            f"loglik returned {self.width} terms at first but {terms.size} at "
            f"{self.parameters.described(x)}. Every observation must count at all "
            "parameter values."
        )

    def _nothing_possible(self, points: list[Array]) -> InferenceError:
        """Blame the observations that fail everywhere, or else the start."""
        first = self._trial(points[0])
        always = ~np.isfinite(first)
        for point in points[1:]:
            always = always & ~np.isfinite(self._trial(point))
        where = self.parameters.described(points[0])
        where += ", and not finite anywhere else that was tried" * (len(points) > 1)
        if isinstance(self._loglik, Marginal):
            self._loglik.check(**self.parameters.named(points[0]))
        if first.ndim and always.any() and (not always.all() or first.size == 1):
            return impossible_terms(np.flatnonzero(always), first, where)
        return InferenceError(
            f"loglik is {first.sum()} at {where}. The start, or the priors, must "
            "include values at which the data are possible. Check the data for missing "
            "values too, and return the terms rather than their total. A parameter "
            "that SciPy needs to be a whole number cannot be searched: write that "
            "part with special.gammaln."
        )


def impossible_terms(bad: Array, terms: Array, where: str) -> InferenceError:
    more = f", and {len(bad) - 5} more" if len(bad) > 5 else ""
    return InferenceError(
        f"The term for the observation at index {listed(bad[:5].tolist())}{more} "
        f"(counting from 0) is {terms[bad[0]]} at {where}. Look there for a missing "
        "value, a missing-value code, or a value that the distribution cannot produce, "
        "such as a negative or fractional count. If the data are sound, the start or "
        "the priors are too far from any values at which it is possible."
    )


def as_terms(result: Any) -> Array:
    """What `loglik` returned, as floats: a term for each observation, or a total."""
    if isinstance(result, np.ma.MaskedArray):
        result = result.filled(np.nan)
    try:
        terms = np.asarray(result)
        if terms.dtype.kind not in "fiuO" or result is None:
            raise TypeError
        terms = terms.astype(float, copy=False)
    except (TypeError, ValueError):
        raise InferenceError(
            f"loglik must return numbers, one for each observation, not "
            f"{result!r:.80}. Check its `return` line (np.concatenate joins several "
            "groups of terms), and the data for missing values."
        ) from None
    if terms.ndim > 1:
        raise InferenceError(
            f"loglik returned an array of shape {terms.shape}, not one term per "
            "observation. A column shaped (n, 1) combined with one shaped (n,) "
            "gives n × n terms: flatten the data with .ravel(). If the table "
            "of terms is what you meant, return its .ravel() or .sum(axis=-1)."
        )
    if terms.size == 0:
        raise InferenceError(
            "loglik returned no terms: there are no observations. "
            "Check the rows that you selected."
        )
    return terms
