"""Reading the reader's functions: their parameters, and the data they use."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from types import CellType, CodeType, FunctionType
from typing import Any

import numpy as np

from likelier.errors import Array, InferenceError, check_choice, listed

Function = Callable[..., Any]
Columns = Mapping[str, Array]


def arguments(function: Function, offered: Iterable[str], what: str) -> list[str]:
    """The offered names that `function` takes, in its own order."""
    if not callable(function):
        raise InferenceError(
            f"{what} must be a function, not {function!r}. Pass the function's "
            "name alone, without calling it."
        )
    offered = list(offered)
    taken = []
    for name, slot in inspect.signature(function).parameters.items():
        if slot.kind is slot.VAR_KEYWORD:
            taken += [other for other in offered if other not in taken]
        elif slot.kind in (slot.POSITIONAL_ONLY, slot.VAR_POSITIONAL):
            raise InferenceError(f"{what} must take {name!r} by name, as a keyword.")
        elif name in offered:
            taken.append(name)
        elif slot.default is slot.empty:
            raise InferenceError(
                f"{what} takes {name!r}, but there are values only for "
                f"{listed(offered)}. Check the spelling, and that every parameter "
                "has a start, a fixed value or a prior."
            )
    return taken


def means_impossible(error: Exception) -> bool:
    """Is this just arithmetic failing at a trial point, rather than a bug?"""
    domain = (
        "math domain error",
        "expected a ",  # the same, from Python 3.14
        "array must not contain infs",  # SciPy's words for a bad covariance matrix
        "The input matrix must be symmetric positive",
    )
    return isinstance(error, ArithmeticError | np.linalg.LinAlgError) or (
        isinstance(error, ValueError) and str(error).startswith(domain)
    )


def quantity(of: str | Function, names: Iterable[str]) -> Callable[[Columns], Array]:
    """Turn a parameter's name, or a function of some, into a function of columns."""
    if isinstance(of, str):
        check_choice("The parameter", of, list(names))
        return lambda columns: columns[of]
    taken = arguments(of, names, "The quantity")
    if not taken:
        raise InferenceError(f"The quantity must use some of {listed(names)}.")

    def at_row(columns: Columns, row: int) -> Any:
        try:
            value = of(**{name: columns[name][row] for name in taken})
        except Exception as error:
            if means_impossible(error):
                return np.nan
            raise
        if np.ndim(value) or np.asarray(value).dtype.kind not in "biuf":
            raise InferenceError(f"The quantity must be one number, not {value!r}.")
        return value

    def evaluate(columns: Columns) -> Array:
        size = len(columns[taken[0]])
        # Whole columns are quicker, but only single values define the meaning.
        with suppress(Exception):
            values = np.asarray(of(**{name: columns[name].copy() for name in taken}))
            rows = [0, size // 2, int(values.argmin()), int(values.argmax())]
            singly = [at_row(columns, row) for row in rows]
            if values.shape == (size,) and np.allclose(
                values[rows], singly, rtol=1e-10, atol=0, equal_nan=True
            ):
                return values
        return np.array([at_row(columns, row) for row in range(size)])

    return evaluate


def remembered(function: Any, copies: dict[int, Any] | None = None) -> Any:
    """A copy of `function` in which every outside name keeps today's meaning.

    A loop that fits one data set after another rebinds the name that `loglik`
    reads. The copy lets an earlier fit still compute its intervals.
    """
    if not isinstance(function, FunctionType):
        return function
    copies = {} if copies is None else copies
    if id(function) in copies:
        return copies[id(function)]
    outside = function.__globals__
    names = {"__builtins__": outside.get("__builtins__", __builtins__)}
    cells = tuple(CellType() for _ in function.__closure__ or ())
    copy = FunctionType(function.__code__, names, None, function.__defaults__, cells)
    copy.__kwdefaults__ = function.__kwdefaults__
    copies[id(function)] = copy

    def kept(value: Any) -> Any:
        is_helper = getattr(value, "__globals__", None) is outside
        return remembered(value, copies) if is_helper else value

    used = _names_in(function.__code__) & outside.keys()
    names.update({name: kept(outside[name]) for name in used})
    for cell, original in zip(cells, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # a variable that has no value yet
            cell.cell_contents = kept(original.cell_contents)
    return copy


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(part) for part in code.co_consts if isinstance(part, CodeType))
    return set(code.co_names).union(*inner)
