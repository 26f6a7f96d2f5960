"""The reader's log-likelihood, checked once and then called at rows of values."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from likelier.errors import Array, InferenceError
from likelier.model.batching import Batched
from likelier.model.functions import (
    DATA_ADVICE,
    Marginal,
    nan_if_impossible,
    reads_pandas,
    remembered,
)
from likelier.model.parameters import Parameters
from likelier.model.progress import Progress
from likelier.model.terms import Terms, impossible_terms

# Words in the errors that NumPy and Python raise for arithmetic on text or a list.
SIGNS_OF_TEXT = ("not supported for the input types", "dtype('<U", "'str'", "sequence")
NUDGES = np.logspace(-3, -13, 11)  # shares of the way to another point
WITNESSES = 40  # an observation is blamed if it is impossible at this many more points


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
        self, loglik: Any, parameters: Parameters, start: Array, others: Array
    ):
        self.parameters, self._omitted, self._progress = parameters, None, Progress()
        terms = Terms(loglik, remembered(loglik), parameters)
        is_marginal = isinstance(loglik, Marginal)
        with quietly():
            if not _first_call(terms, start).ndim:
                terms = replace(terms, skips_nan=reads_pandas(loglik))
            self.start, landmark = _possible(terms, start, others)
            known = terms(landmark)
            loglik = replace(loglik, is_tried=True) if is_marginal else loglik
            terms = replace(terms, loglik=loglik, shape=known.shape)
            check: Any = "none" if is_marginal else "rows"
            self._batched = Batched(terms, landmark, known, check)
            if not self._batched.is_repeatable():
                raise InferenceError(
                    "loglik gives different values for the same parameters. Draw any "
                    "random numbers once, outside the function, and do not change "
                    "the data inside it."
                )
        self.width, self.batch_size = known.size, self._batched.size
        self.n = loglik.n if is_marginal else known.size if known.ndim else None
        for name in parameters.only_fixed:
            if name in parameters.vectors and len(parameters.elements[name]) == self.n:
                raise InferenceError(
                    f"fixed gives {name!r} a value for each observation.{DATA_ADVICE} "
                    "If it is a parameter, give it a start or a prior as well."
                )

    def __call__(self, x: Array) -> Array:
        totals = np.concatenate([table.sum(axis=1) for table in self.tables(x)])
        return np.where(totals < np.inf, totals, -np.inf)

    def tables(self, x: Array) -> Iterator[Array]:
        """The terms, with a row for each row of `x`, a modest table at a time."""
        for table in self._batched.tables(x):
            self._progress.add(len(table))
            yield table if self._omitted is None else np.delete(table, self._omitted, 1)

    @property
    def function(self) -> Any:
        """The reader's function; in a session, with the data that were fitted."""
        return self._batched.function.loglik

    def without(self, term: Any) -> Self:
        """The likelihood of all the observations but one."""
        twin = copy(self)
        twin._omitted = term
        return twin

    @contextmanager
    def session(self) -> Iterator[Self]:
        """A copy for one job, which is quiet, shows progress and keeps its data."""
        twin = copy(self)
        twin._batched, twin._progress = copy(self._batched), Progress()
        with quietly(), closing(twin._progress):
            if not twin._batched.is_repeatable():
                terms = twin._batched.function
                twin._batched.function = replace(terms, loglik=terms.remembered)
                if not twin._batched.is_repeatable():
                    raise InferenceError(
                        "loglik no longer gives the values that it gave when this "
                        "result was made, so its data have been changed since. Fit it "
                        "again."
                    )
            yield twin

    def check_accuracy(self, x: Array) -> None:
        """Refuse an answer at `x` if it rests on an integral that is poor there."""
        if isinstance(self.function, Marginal):
            self.function.check(**self.parameters.named(x))


@contextmanager
def quietly() -> Iterator[None]:
    """Hide warnings, which are about our trial points and not the reader's model."""
    # The filters belong to the whole process, so only one thread may borrow them.
    is_main = threading.current_thread() is threading.main_thread()
    hidden = warnings.catch_warnings(action="ignore") if is_main else nullcontext()
    with hidden, np.errstate(all="ignore"):
        yield


def _first_call(terms: Terms, start: Array) -> Array:
    """Here any exception reaches the reader."""
    try:
        return terms(start)
    except TypeError as error:
        if any(sign in str(error) for sign in SIGNS_OF_TEXT):
            raise InferenceError(
                f"loglik did arithmetic on text, or on a list ({error}). If the "
                "data are text, one cell such as 'n/a' may have made its whole "
                "column so: convert it with pd.to_numeric. Convert a list with "
                "np.array."
            ) from error
        raise


def _possible(terms: Terms, start: Array, others: Array) -> tuple[Array, Array]:
    """A possible start, and a landmark beside it that is no round number.

    At a round number such as 0.5, different data can share a likelihood.
    """

    def total(x: Array) -> float:
        value = nan_if_impossible(terms, x).sum()
        return value if value < np.inf else -np.inf

    if total(start) > -np.inf:
        for nudge, other in zip(NUDGES, others, strict=False):
            if total(near := start + nudge * (other - start)) > -np.inf:
                return start, near
        # Perhaps only whole numbers, or only this one, are possible.
        start = start + NUDGES[0] * (others[0] - start)
    if total(best := max(others, key=total)) == -np.inf:
        raise _nothing_possible(terms, start, others[:WITNESSES])
    return best, best


def _nothing_possible(terms: Terms, start: Array, others: Array) -> InferenceError:
    """Blame the observations that fail everywhere, or else the start."""
    if isinstance(terms.loglik, Marginal):
        terms.loglik.check(**terms.parameters.named(start))
    first = nan_if_impossible(terms, start)
    always = ~np.isfinite(first)
    for point in others:
        always = always & ~np.isfinite(nan_if_impossible(terms, point))
    where = terms.parameters.described(start)
    where += ", and not finite anywhere else that was tried"
    if first.ndim and always.any() and (not always.all() or first.size == 1):
        return impossible_terms(always, first, where)
    return InferenceError(
        f"loglik is {first.sum()} at {where}. The start, or the priors, must "
        "include values at which the data are possible. Check the data for missing "
        "values too, and return the terms rather than their total. A parameter "
        "that SciPy needs to be a whole number cannot be searched: write that "
        "part with special.gammaln."
    )
