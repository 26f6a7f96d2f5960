"""A derived quantity: a parameter's name, or a function of some of the parameters."""

from functools import partial

import numpy as np

from likelier.errors import Array, InferenceError, listed
from likelier.model.batching import Batched
from likelier.model.functions import Function, arguments
from likelier.model.parameters import Parameters

MAX_WIDTH = 10_000  # points in a band; a figure needs a hundred


class Quantity:
    """Gives a table of values: a row for each row of `x`, a column for each number.

    Attributes:
        example: Its value at `typical`: one number, or a one-dimensional array.
    """

    def __init__(self, of: str | Function, parameters: Parameters, typical: Array):
        self._parameters, self._batched = parameters, None
        if isinstance(of, str):
            self._columns = [*map(parameters.all_names.index, parameters.select(of))]
            values = self(typical[None])[0]
            self.example = values if of in parameters.vectors else values[0]
            return
        taken = arguments(of, parameters.elements, "The quantity")
        if not taken:
            raise InferenceError(
                f"The quantity must use some of {listed(parameters.elements)}."
            )
        single = partial(_value, parameters, taken)
        with np.errstate(all="ignore"):
            self._batched = Batched(of, single, parameters, taken, typical)
        self.example = self._batched.known

    def __call__(self, x: Array) -> Array:
        if self._batched is None:
            return self._parameters.complete(x)[:, self._columns]
        with np.errstate(all="ignore"):
            return np.concatenate([*map(self._batched, self._batched.pieces(x))])


def _value(parameters: Parameters, taken: list[str], of: Function, x: Array) -> Array:
    named = parameters.named(x)
    result = of(**{name: named[name] for name in taken})
    value = np.asarray(result)
    is_numeric = value.dtype.kind in "biuf"
    if not (is_numeric and value.ndim <= 1 and 0 < value.size <= MAX_WIDTH):
        raise InferenceError(
            f"The quantity must be one number, or a one-dimensional array of up to "
            f"{MAX_WIDTH:,}, not {result!r:.60}."
        )
    return value
