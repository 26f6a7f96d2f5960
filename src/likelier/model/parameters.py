"""The reader's parameters: their names, shapes, bounds and fixed values.

The reader thinks in named numbers and vectors. The algorithms work on one flat
array, `x`, which holds each estimated *element*: a number such as `sigma`, or one
entry of a vector, such as `b[altitude]`.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from likelier.errors import (
    Array,
    InferenceError,
    check_choice,
    check_mapping,
    check_number,
    described,
    listed,
)
from likelier.model.functions import DATA_ADVICE, Function, arguments
from likelier.model.scales import Scale
from likelier.results import ByName, read_only


def elements_of(name: str, value: Any) -> dict[str, Any]:
    """Each element's name and value: one for a number, several for a vector."""
    if hasattr(value, "keys"):
        pairs = list(value.items())
    elif isinstance(value, list | tuple | range) or np.ndim(value):
        pairs = list(enumerate(value))
    else:
        return {name: value}
    elements = {f"{name}[{label}]": each for label, each in pairs}
    if not elements or len(elements) < len(pairs):
        raise InferenceError(
            f"The vector {name!r} needs one or more elements, each with its own label."
        )
    return elements


class Parameters:
    """Everything that `loglik` takes, in the order of its `def` line.

    Attributes:
        elements: For each parameter, the names of its elements.
        names: The elements that are estimated, in the order of `x`.
        given: The start or the prior of each of those.
        fixed: The value of each other element.
        vectors: The names of the parameters that are vectors.
    """

    def __init__(self, loglik: Function, given: Mapping[str, Any], fixed: Any = None):
        fixed = check_mapping("fixed", fixed, '{"rate": 6}')
        values = {name: elements_of(name, value) for name, value in given.items()}
        known = {element for each in values.values() for element in each}
        for name in fixed:
            if name not in values and name not in known:
                values[name] = elements_of(name, fixed[name])
        order = arguments(loglik, values, "loglik")
        if unknown := [name for name in values if name not in order]:
            raise InferenceError(
                f"loglik has no parameter {listed(unknown)}. Check the spelling "
                "against the names in its `def` line."
            )
        self.elements = {name: list(values[name]) for name in order}
        self.vectors = [name for name in order if self.elements[name] != [name]]
        self.only_fixed = [name for name in order if name not in given]
        flat = {key: each for name in order for key, each in values[name].items()}
        self.all_names = list(flat)
        self.fixed = {
            name: check_number(f"The fixed value of {name!r}", value, DATA_ADVICE)
            for name, value in self.by_element("fixed", fixed).items()
        }
        self.given = {key: each for key, each in flat.items() if key not in self.fixed}
        self.names = list(self.given)
        self._template = np.array([self.fixed.get(name, np.nan) for name in flat])
        self._free = np.flatnonzero(np.isnan(self._template))
        self._places: dict[str, Any] = {}
        for name, each in self.elements.items():
            i = self.all_names.index(each[0])
            self._places[name] = slice(i, i + len(each)) if name in self.vectors else i

    def select(self, name: str | None) -> list[str]:
        """The elements that a name stands for; all the estimated ones for `None`."""
        if name is None:
            return self.names
        choices = dict.fromkeys([*self.elements, *self.all_names])
        check_choice("The parameter", name, choices)
        return self.elements.get(name, [name])

    def by_element(self, what: str, values: Mapping[str, Any]) -> dict[str, Any]:
        """Spell out values given by name. One number serves for a whole vector."""
        found: dict[str, Any] = {}
        # An element's own value wins over its vector's.
        for name in sorted(values, key=lambda name: name not in self.elements):
            value = values[name]
            parts = elements_of(name, value)
            if name in parts:
                parts = dict.fromkeys(self.elements.get(name, [name]), value)
            elif name in self.elements and not hasattr(value, "keys"):
                if len(parts) != len(self.elements[name]):
                    raise InferenceError(
                        f"{what} gives {len(parts)} values for {name!r}, which has "
                        f"{len(self.elements[name])}."
                    )
                parts = dict(zip(self.elements[name], parts.values(), strict=True))
            if unknown := [part for part in parts if part not in self.all_names]:
                raise InferenceError(
                    f"{what} names {listed(unknown)}, but the parameters are "
                    f"{listed(self.all_names)}."
                )
            found |= parts
        return found

    def scale(self, *sets_of_bounds: Mapping[str, Any]) -> Scale:
        """The scale on which every estimated element stays within all its bounds."""
        ranges = dict.fromkeys(self.all_names, (-np.inf, np.inf))
        for name, pair in (item for each in sets_of_bounds for item in each.items()):
            low, high = _range(name, pair)
            for element in self.by_element("bounds", {name: None}):
                both = max(low, ranges[element][0]), min(high, ranges[element][1])
                ranges[element] = _range(element, both)
        for name, value in self.fixed.items():
            check_inside(f"The fixed value of {name!r}", value, ranges[name])
        return Scale([ranges[name] for name in self.names])

    def complete(self, x: Array) -> Array:
        """Add the fixed elements to `x`, or to each of its rows."""
        full = np.tile(self._template, (*x.shape[:-1], 1))
        full[..., self._free] = x
        return full

    def named(self, x: Array, taken: Iterable[str] = ()) -> dict[str, Any]:
        """The arguments, or those `taken`, for a call at the point `x`.

        For a table of points, each estimated number is a column. A vector is always
        passed as the reader gave it, so an estimated one raises a `ValueError`.
        """
        full = self._template.copy()
        if x.ndim == 1:
            full[self._free] = x
        values = {name: full[self._places[name]] for name in taken or self.elements}
        for name in values if x.ndim == 2 else ():
            if not self._is_fixed(name):
                values[name] = x[:, [self.names.index(name)]]
        return values

    def described(self, x: Array) -> str:
        return described(dict(zip(self.all_names, self.complete(x), strict=True)))

    def result(self, values: Iterable[Any], with_fixed: bool = False) -> ByName[Any]:
        """A value or an array for each estimated element, under the reader's names.

        A vector's elements make the last axis. Fixed parameters are left out, and
        a vector has `nan` for a fixed element, unless `with_fixed`.
        """
        full = self.complete(np.moveaxis(np.array([*values], float), 0, -1))
        if not with_fixed:
            full[..., ~np.isnan(self._template)] = np.nan
        names = [n for n in self.elements if with_fixed or not self._is_fixed(n)]
        elements = [element for name in names for element in self.elements[name]]
        return ByName(
            {name: _plain(full[..., self._places[name]]) for name in names},
            {key: _plain(full[..., self.all_names.index(key)]) for key in elements},
        )

    def _is_fixed(self, name: str) -> bool:
        return all(element in self.fixed for element in self.elements[name])


def check_inside(what: str, value: float, bounds: tuple[float, float]) -> None:
    if not bounds[0] <= value <= bounds[1]:
        shown = ", ".join(f"{end:g}" if np.isfinite(end) else "None" for end in bounds)
        raise InferenceError(f"{what} is {value:g}, outside its bounds ({shown}).")


def _range(name: str, pair: Any) -> tuple[float, float]:
    pair = (None, None) if pair is None else pair
    if not hasattr(pair, "__len__") or len(pair) != 2:
        raise InferenceError(
            f"The bounds of {name!r} are {pair!r}; give (low, high), such as (0, None)."
        )
    low, high = (
        default if end is None else check_number(f"A bound of {name!r}", end)
        for end, default in zip(pair, (-np.inf, np.inf), strict=True)
    )
    if low >= high:
        raise InferenceError(
            f"The bounds of {name!r} are {pair!r}, but low must be less than high. "
            "To hold a parameter at one value, use fixed=."
        )
    return low, high


def _plain(value: Any) -> Any:
    return read_only(np.array(value, float)) if np.ndim(value) else float(value)
