"""The one error that the library raises, and checks of simple arguments."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Values = Callable[[Array], Array]  # from rows of points, to a value at each


class InferenceError(ValueError):
    """No trustworthy answer exists.

    The message names the parameter or observation, the likely cause and the
    next step.

    Attributes:
        draws: When `mcmc` gives up, its chains so far, by parameter name, each
            shaped (chain, draw), or (chain, draw, element). Otherwise `None`.
    """

    def __init__(self, message: str, draws: Mapping[str, Array] | None = None):
        super().__init__(message)
        self.draws = draws


def listed(names: Iterable[object]) -> str:
    """Quote names for a message: 'a', 'b' and 'c'."""
    *most, last = [repr(name) for name in names] or ["nothing"]
    return f"{', '.join(most)} and {last}" if most else last


def described(values: Mapping[str, float]) -> str:
    """Show a point for a message: a=1, b=2.5."""
    return ", ".join(f"{name}={value:.6g}" for name, value in values.items())


def check_choice(what: str, value: object, choices: Iterable[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InferenceError(f"{what} is {value!r}; the choices are {listed(choices)}.")


def check_level(level: float) -> None:
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InferenceError(
            f"level is {level!r}, but must lie between 0 and 1. "
            "For a 95% interval, use level=0.95."
        )


def check_count(what: str, value: Any, most: float = np.inf) -> int:
    if not (isinstance(value, Real) and float(value).is_integer() and float(value) > 0):
        raise InferenceError(f"{what} is {value!r}; give a whole number from 1 up.")
    if float(value) > most:
        raise InferenceError(f"{what} is {value!r}, past the limit of {most:,}.")
    return int(float(value))


def check_number(what: str, value: Any, advice: str = "") -> float:
    array = np.asarray(value)
    if array.ndim or array.dtype.kind not in "iuf" or np.isnan(array):
        raise InferenceError(
            f"{what} is {value!r:.60}, but must be a single number.{advice}"
        )
    return float(array)


def check_mapping(what: str, value: Any, example: str) -> dict[str, Any]:
    if value is not None and not hasattr(value, "keys"):
        raise InferenceError(
            f"{what} is {value!r}, but must be a dictionary, such as {example}."
        )
    return {} if value is None else dict(value)
