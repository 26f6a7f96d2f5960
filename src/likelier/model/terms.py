"""One call of the reader's log-likelihood, and what can be wrong with its result."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from likelier.errors import Array, InferenceError, listed
from likelier.model.functions import Function
from likelier.model.parameters import Parameters

MOST_SHOWN = 5  # faulty observations in a message


@dataclass(frozen=True)
class Terms:
    """Gives the terms of `loglik` at a point `x`, or whatever it makes of a table.

    Attributes:
        remembered: `loglik`, with the data that it had at first.
        shape: Of the terms, once it is known; `()` for a total.
        skips_nan: It is a total that pandas may have made, which leaves NaN out. So
            we must catch the step that makes one.
    """

    loglik: Function
    remembered: Function
    parameters: Parameters
    shape: tuple[int, ...] | None = None
    skips_nan: bool = False

    def __call__(self, x: Array) -> Array:
        values = self.parameters.named(x)
        if x.ndim == 2:
            return self.loglik(**values)
        if self.skips_nan:
            with np.errstate(invalid="raise", over="raise"):
                return as_terms(self.loglik(**values))
        terms = as_terms(self.loglik(**values))
        if terms.shape == self.shape or self.shape is None:
            return terms
        width = int(np.prod(self.shape))
        if not terms.ndim or not np.isfinite(terms).all():
            # A guard may return a single number in place of the terms.
            return np.full(self.shape, terms.sum() / width)
        raise InferenceError(
            f"loglik returned {width} terms at first but {terms.size} at "
            f"{self.parameters.described(x)}. Every observation must count at all "
            "parameter values."
        )

    def __getstate__(self) -> dict[str, Any]:
        # Pickle finds a function by its name, which the remembered copy lacks.
        return vars(self) | {"remembered": self.loglik}


def as_terms(result: Any) -> Array:
    """What `loglik` returned, as floats: a term for each observation, or a total."""
    if isinstance(result, np.ma.MaskedArray):
        result = result.filled(np.nan)
    try:
        terms = np.asarray(result)
        if terms.dtype.kind not in "fiuO" or result is None:
            raise TypeError
        terms = terms.astype(float, copy=False)
    except TypeError, ValueError:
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


def impossible_terms(is_bad: Any, terms: Array, where: str) -> InferenceError:
    bad = np.flatnonzero(is_bad).tolist()
    more = f", and {len(bad) - MOST_SHOWN} more" if len(bad) > MOST_SHOWN else ""
    return InferenceError(
        f"The term for the observation at index {listed(bad[:MOST_SHOWN])}{more} "
        f"(counting from 0) is {terms[bad[0]]} at {where}. Look there for a missing "
        "value, a missing-value code, or a value that the distribution cannot produce, "
        "such as a negative or fractional count. If the data are sound, the start or "
        "the priors are too far from any values at which it is possible."
    )
