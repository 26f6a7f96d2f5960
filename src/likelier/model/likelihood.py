"""The one place that calls the reader's log-likelihood.

Calls with single numbers define what the function means. Most of the cost of a
`scipy.stats` call is fixed, though, so many points are passed at once, as
columns, for as long as that gives the same answers.
"""

import time
import warnings
from collections.abc import Callable, Mapping
from math import isfinite
from typing import Any, TypeVar

import numpy as np

from likelier.errors import Array, InferenceError, described, listed
from likelier.model.functions import Function, arguments, means_impossible, remembered
from likelier.model.progress import Progress
from likelier.model.scales import Scale

MAX_EVALUATIONS = 20_000_000  # in one call of a verb or a method
BATCH_TERMS = 60_000  # small enough to stay in the processor's cache
BATCH_SECONDS = 0.05  # also bounds arrays that the function builds out of sight

# Once it has freed one large block, the C allocator keeps its memory from batch
# to batch. Otherwise fetching that memory anew can cost as much as the arithmetic.
np.empty(4_100_000)

T = TypeVar("T")


class _BatchesDisagree(Exception):
    """A batch gave a value that a single call does not."""


class Likelihood:
    """`loglik` as a function of rows of parameter values.

    Impossible points, where the total is not a finite number, give `-inf`.
    """

    def __init__(self, loglik: Function, given: list[str], fixed: Mapping[str, Any]):
        self.all_names = arguments(loglik, given, "loglik")
        if unknown := [name for name in given if name not in self.all_names]:
            raise InferenceError(
                f"loglik has no parameter {listed(unknown)}. Check the spelling "
                "against the names in its `def` line."
            )
        self.names = [name for name in self.all_names if name not in fixed]
        self.fixed = {name: np.float64(value) for name, value in fixed.items()}
        self.n: int | None = None
        self.batch_size = 1
        self._loglik, self._remembered = loglik, remembered(loglik)
        self._shape: tuple[int, ...] | None = None
        self._has_batched = False
        self._may_batch = True
        self._landmark = np.empty(0), np.nan  # a point, and its value
        self._progress = Progress()

    def __getstate__(self) -> dict[str, Any]:
        # Pickle finds a function by its name, which the remembered copy lacks.
        return vars(self) | {"_remembered": self._loglik}

    def named(self, point: Array) -> dict[str, float]:
        values = dict(zip(self.names, point, strict=True)) | self.fixed
        return {name: float(values[name]) for name in self.all_names}

    def run(self, task: Callable[[], T]) -> T:
        """Do a job quietly, and again point by point if batches prove wrong."""
        self._progress = Progress()
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings():
                warnings.simplefilter("ignore")  # they are about our trial points
                self._check_data_unchanged()
                try:
                    return task()
                except _BatchesDisagree:
                    self.batch_size, self._may_batch = 1, False
                return task()
        finally:
            self._progress.close()

    def begin(self, start: Array) -> bool:
        """Make the first call, and say whether the data are possible there."""
        began = time.perf_counter()
        value = float(self._terms(start).sum())  # here any exception reaches the reader
        if isfinite(value):
            self._size_batches(time.perf_counter() - began)
            self._landmark = start, value
        return isfinite(value)

    def possible_among(self, points: Array, failed: Array) -> Array:
        """The best of `points`, in place of one that failed; or else a refusal."""
        values = self(points)
        if values.max(initial=-np.inf) == -np.inf:
            raise self.nothing_possible(np.vstack([failed, points[:40]]))
        self._landmark = points[values.argmax()], values.max()
        return points[values.argmax()]

    def probe(self, points: Array) -> bool:
        """Keep batches on only if these points give the same values both ways.

        Says whether any of the points is possible.
        """
        singly, seconds = [], np.inf
        for point in points:
            began = time.perf_counter()
            singly.append(self.single(point))
            seconds = min(seconds, time.perf_counter() - began)
        self._size_batches(seconds)
        batch = self._batch(points) if self.batch_size > 1 else None
        if batch is None or not all(map(_agree, batch, singly)):
            self.batch_size = 1
            if not _agree(self.single(points[0]), singly[0]):
                raise InferenceError(
                    "loglik gives different values for the same parameters. Draw any "
                    "random numbers once, outside the function, and do not change "
                    "the data inside it."
                )
        if max(singly) > -np.inf:
            # At a round number such as 0.5, different data can share a value.
            self._landmark = points[np.argmax(singly)], max(singly)
        return max(singly) > -np.inf

    def _size_batches(self, seconds: float) -> None:
        size = min(BATCH_TERMS / (self.n or 1), BATCH_SECONDS / (seconds + 1e-7))
        self.batch_size = int(size) if size >= 4 and self._may_batch else 1

    @property
    def is_positive(self) -> bool:
        """Is it above 0 even at a rough guess? A log-likelihood seldom is."""
        return self._landmark[1] > 0

    def single(self, point: Array) -> float:
        self._count(1)
        try:
            total = float(self._terms(point).sum())
        except Exception as error:
            if means_impossible(error):
                return -np.inf
            raise
        return total if total < np.inf else -np.inf

    def confirm(self, point: Array, value: float) -> None:
        """Check a value that an answer rests on against a single call."""
        if self.batch_size > 1 and not _agree(self.single(point), value):
            raise _BatchesDisagree

    def anchor(self, point: Array, value: float) -> None:
        """Confirm a value, and keep it as the landmark."""
        self.confirm(point, value)
        self._landmark = point, value

    def confirm_batch_at(self, point: Array) -> None:
        self.confirm(point, self(np.array([point, point]))[0])

    def __call__(self, points: Array) -> Array:
        size = self.batch_size
        if len(points) <= size:
            values = self._values(points)
        else:
            starts = range(0, len(points), size)
            values = np.concatenate(
                [self._values(points[i : i + size]) for i in starts]
            )
        if len(points) > 100:
            for row in values.argmax(), values.argmin():
                self.confirm(points[row], values[row])
        return values

    def on_free_scale(self, scale: Scale, z: Array) -> Array:
        return self(scale.natural(z))

    def _values(self, points: Array) -> Array:
        if len(points) > 1 and self.batch_size > 1:
            if (batch := self._batch(points)) is not None:
                return batch
            if not self._has_batched:
                self.batch_size = 1
        return np.array([self.single(point) for point in points])

    def _batch(self, points: Array) -> Array | None:
        """Totals for many points from one call, or None if that goes wrong.

        A landmark, a point of known value, rides along. If the rows affect one
        another, as through `np.any` or `.max()`, its value changes.
        """
        landmark, known = self._landmark
        count = len(points)
        size = count + (2 if count + 1 == self.n else 1)  # never a square table
        columns = np.empty((len(self.names), size, 1))
        rows = columns[:, :, 0].T
        rows[:count], rows[count:] = points, landmark
        try:
            named = dict(zip(self.names, columns, strict=True))
            terms = _as_floats(self._loglik(**named, **self.fixed))
        except Exception:
            return None  # single calls will show whether the error is real
        if terms.shape == (size, self.n or 1):
            totals = terms.sum(axis=1)
        elif terms.shape == (size,) and self.n is None:
            totals = terms
        else:
            return None
        if not _agree(float(totals[-1]), known):
            return None
        self._has_batched = True
        self._count(count)
        return np.where(totals < np.inf, totals, -np.inf)[:count]

    def _terms(self, point: Array) -> Array:
        values = dict(zip(self.names, point, strict=True))
        terms = _as_floats(self._loglik(**values, **self.fixed))
        if terms.shape == self._shape:
            return terms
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
        if np.isfinite(terms).all():  # a guard may return -inf in any shape
            if self._shape is not None and self._shape and terms.shape:
                raise InferenceError(
                    f"loglik returned {self.n} terms at first but {terms.size} at "
                    f"{described(self.named(point))}. Every observation must count "
                    "at all parameter values."
                )
            if self._shape is None:
                self._shape, self.n = terms.shape, len(terms) if terms.ndim else None
        return terms

    def _count(self, evaluations: int) -> None:
        self._progress.add(evaluations)
        if self._progress.count > MAX_EVALUATIONS:
            raise InferenceError(
                f"No answer within the limit of {MAX_EVALUATIONS:,} evaluations of "
                "loglik. Try a simpler model, or better starting values."
            )

    def _check_data_unchanged(self) -> None:
        point, value = self._landmark
        if np.isnan(value):
            return
        for loglik in (self._loglik, self._remembered):
            self._loglik = loglik
            try:
                if _agree(self.single(point), value):
                    return
            except (ValueError, NameError, LookupError, TypeError):
                continue  # the names that it reads now hold something else
        raise InferenceError(
            "loglik no longer gives the values that it gave when this result was "
            "made, so its data have been changed since. Fit it again."
        )

    def nothing_possible(self, points: Array) -> InferenceError:
        """Blame the observations that fail everywhere, or else the start."""
        first = self._terms(points[0])
        always = ~np.isfinite(first)
        for point in points[1:]:
            try:
                always &= ~np.isfinite(self._terms(point))
            except (ArithmeticError, ValueError):
                continue
        start = described(self.named(points[0]))
        elsewhere = ", and not finite anywhere else that was tried" * (len(points) > 1)
        if first.ndim and always.any() and (not always.all() or first.size == 1):
            bad = np.flatnonzero(always)
            more = f", and {len(bad) - 5} more" if len(bad) > 5 else ""
            return InferenceError(
                f"The term for the observation at index {listed(bad[:5].tolist())}"
                f"{more} (counting from 0) is {first[bad[0]]} at {start}{elsewhere}. "
                "Look there for a missing value, a missing-value code, or a value "
                "that the distribution cannot produce, such as a negative or "
                "fractional count. If the data are sound, the start or the priors are "
                "too far from any values at which it is possible."
            )
        return InferenceError(
            f"loglik is {first.sum()} at {start}{elsewhere}. The start, or the "
            "priors, must include values at which the data are possible. Check the "
            "data for missing values too. A parameter that SciPy needs to be a whole "
            "number cannot be searched: write that part with special.gammaln."
        )


def _as_floats(result: Any) -> Array:
    if isinstance(result, np.ma.MaskedArray):
        result = result.filled(np.nan)
    try:
        terms = np.asarray(result)
        if terms.dtype.kind in "fiuO" and result is not None:
            return terms.astype(float, copy=False)
    except (TypeError, ValueError):
        pass
    raise InferenceError(
        f"loglik must return numbers, one for each observation, not {result!r:.80}. "
        "Check its `return` line (np.concatenate joins several groups of terms), "
        "and the data for missing values."
    )


def _agree(first: float, second: float) -> bool:
    size = min(abs(first), abs(second))
    return first == second or abs(first - second) <= 1e-7 + 1e-10 * size
