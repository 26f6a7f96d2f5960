"""Reading the reader's functions: their parameters, and the data they use."""

import gc
import inspect
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from likelier.errors import Array, InferenceError, listed

type Function = Callable[..., Any]

MOST_OBJECTS = 1000  # to look through; a reader's table is never buried deeper
MOST_PARTS = 100  # of one object, so that a long list does not use those up
DATA_ADVICE = " Data are not arguments: loglik reads them from outside the function."
DOMAIN_ERRORS = (
    "math domain error",
    "expected a ",  # as in "expected a positive input", from math.log
    "expected argument value",  # from math.log1p
    "array must not contain infs",  # SciPy's words for a bad covariance matrix
    "The input matrix must be symmetric positive",
    "All components of the initial state",  # solve_ivp's, for one that overflowed
)


@dataclass(frozen=True, eq=False, repr=False)
class Marginal:
    """A log-likelihood that is an integral of another, and can tell a verb more.

    Attributes:
        loglik: The reader's own function.
        bounds: The ranges of the parameters that the integral brings.
        n: The number of observations, which is more than the number of terms.
        accuracy: The largest error in the total that may be let stand.
        is_tried: A verb's first calls have passed, and it will `check` the answer.
    """

    loglik: Function
    bounds: dict[str, tuple[float, float]]
    n: int
    accuracy: float
    is_tried: bool = field(default=False, kw_only=True)

    def check(self, **values: Any) -> None:
        """Refuse unless the integral is accurate at these values."""
        raise NotImplementedError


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
                f"has a start, a fixed value or a prior.{DATA_ADVICE}"
            )
    return taken


def nan_if_impossible(function: Function, x: Array) -> Array:
    """The result at `x`, or `nan` if it is just the arithmetic that fails there."""
    try:
        return function(x)
    except ArithmeticError, np.linalg.LinAlgError:
        pass
    except ValueError as error:
        if not str(error).startswith(DOMAIN_ERRORS):
            raise
    return np.array(np.nan)


def remembered(function: Any, copies: dict[int, Any] | None = None) -> Any:
    """A copy of `function` in which every outside name keeps today's meaning.

    A loop that fits one data set after another rebinds the name that `loglik`
    reads. The copy lets an earlier fit still compute its intervals.
    """
    copies = {} if copies is None else copies
    if isinstance(function, Marginal):
        return replace(function, loglik=remembered(function.loglik))
    if not isinstance(function, FunctionType):
        return function
    if id(function) in copies:
        return copies[id(function)]
    outside = function.__globals__
    names = {"__builtins__": outside.get("__builtins__", __builtins__)}
    cells = tuple(CellType() for _ in function.__closure__ or ())
    twin = FunctionType(function.__code__, names, None, function.__defaults__, cells)
    twin.__kwdefaults__ = function.__kwdefaults__
    copies[id(function)] = twin

    def kept(value: Any) -> Any:
        is_helper = getattr(value, "__globals__", None) is outside
        return remembered(value, copies) if is_helper else value

    used = _names_in(function.__code__) & outside.keys()
    names.update({name: kept(outside[name]) for name in used})
    for cell, original in zip(cells, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # a variable that has no value yet
            cell.cell_contents = kept(original.cell_contents)
    return twin


def reads_pandas(function: Function) -> bool:
    """Does the function use pandas, itself or through helpers and containers?"""
    queue: list[Any] = [function]
    seen = set()
    for value in islice(queue, MOST_OBJECTS):
        is_module = isinstance(value, ModuleType)
        home = value.__name__ if is_module else type(value).__module__
        if home.startswith("pandas"):
            return True
        if is_module or isinstance(value, type) or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, FunctionType):
            names = sorted(_names_in(value.__code__) & value.__globals__.keys())
            queue += [value.__globals__[name] for name in names]
            queue += [value.__closure__, value.__defaults__, value.__kwdefaults__]
        else:
            queue += gc.get_referents(value)[:MOST_PARTS]
    return False


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(part) for part in code.co_consts if isinstance(part, CodeType))
    return set(code.co_names).union(*inner)
