"""A derived quantity: a parameter's name, or a function of some of the parameters."""

from typing import Any

import numpy as np

from likelier.errors import Array, InferenceError, listed
from likelier.model.batching import Batched
from likelier.model.functions import arguments
from likelier.model.parameters import Parameters

MAX_WIDTH = 10_000  # points in a band; a figure needs a hundred


class Quantity:
    """Gives a table of values: a row for each row of `x`, a column for each number.

    Attributes:
        example: Its value at `typical`: one number, or a one-dimensional array.
    """

    @np.errstate(all="ignore")
    def __init__(self, of: Any, parameters: Parameters, typical: Array):
        self._of, self._parameters = of, parameters
        if isinstance(of, str):
            self._columns = [*map(parameters.all_names.index, parameters.select(of))]
            values = self(typical[None])[0]
            self.example = values if of in parameters.vectors else values[0]
            return
        self._taken = arguments(of, parameters.elements, "The quantity")
        if not self._taken:
            raise InferenceError(
                f"The quantity must use some of {listed(parameters.elements)}."
            )
        self.example = self._value(typical)
        self._batched = Batched(self._value, typical, self.example)

    @np.errstate(all="ignore")
    def __call__(self, x: Array) -> Array:
        if isinstance(self._of, str):
            return self._parameters.complete(x)[:, self._columns]
        return np.concatenate([*self._batched.tables(x)])

    def _value(self, x: Array) -> Array:
        result = self._of(**self._parameters.named(x, self._taken))
        value = np.asarray(result)
        is_numeric = value.dtype.kind in "biuf"
        if x.ndim == 1 and not (
            is_numeric and value.ndim <= 1 and 0 < value.size <= MAX_WIDTH
        ):
            raise InferenceError(
                f"The quantity must be one number, or a one-dimensional array of up to "
                f"{MAX_WIDTH:,}, not {result!r:.60}."
            )
        return value
