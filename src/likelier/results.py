"""What all results share: read-only contents and short, rounded tables."""

from collections.abc import Iterable, Sequence
from html import escape
from textwrap import fill
from typing import Any, NoReturn

import numpy as np

from likelier.errors import Array, listed

LINE_WIDTH = 72  # of a note, so that it fits a page of the book
PLAIN_PLACES = range(-7, 5)  # powers of ten of the last digit; beyond, zeros pile up


class ByName[V](dict[str, V]):
    """A dictionary that cannot be changed.

    A vector is one entry, but its elements can be looked up too, as in `"b[2]"`.
    """

    def __init__(self, entries: Any = (), elements: Any = ()):
        super().__init__(entries)
        self._elements = dict(elements)

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("Results cannot be changed. Make a copy with dict(...).")

    __setitem__ = __delitem__ = __ior__ = _refuse  # type: ignore[assignment]
    clear = pop = popitem = setdefault = update = _refuse  # type: ignore[assignment]

    def __missing__(self, name: str) -> V:
        if name in self._elements:
            return self._elements[name]
        raise KeyError(f"{name!r} is not here; the names are {listed(self)}")

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in self._elements

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default

    def __reduce__(self) -> tuple[Any, ...]:
        return ByName, (dict(self), self._elements)


def by_name(names: Iterable[str], values: Iterable[Any]) -> ByName[float]:
    return ByName(zip(names, map(float, values), strict=True))


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


def rounded(value: float, uncertainty: float) -> str:
    """Show `value` down to the second significant digit of its uncertainty."""
    if not (0 < uncertainty < np.inf and np.isfinite(value)):
        return f"{value:.6g}"
    last = int(f"{uncertainty:.1e}".split("e")[1]) - 1
    value = round(value, -last) + 0.0  # adding 0.0 turns -0.0 into 0.0
    if last in PLAIN_PLACES:
        return f"{value:.{max(-last, 0)}f}"
    first = int(np.log10(abs(value)) // 1) if value else last
    return f"{value:.{max(first - last, 0)}e}"


class Tabular:
    """Prints as an aligned table, and shows as an HTML one in Jupyter."""

    def _table(self) -> tuple[list[list[str]], Sequence[str]]:
        """The rows, heading first, and the sentences that go below them."""
        raise NotImplementedError

    def __repr__(self) -> str:
        rows, below = self._table()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        padded = ([row[0].ljust(widths[0]), *row[1:]] for row in rows)
        lines = ["  ".join(map(str.rjust, row, widths, strict=True)) for row in padded]
        return "\n".join(lines + [fill(sentence, LINE_WIDTH) for sentence in below])

    def _repr_html_(self) -> str:
        (heading, *rows), below = self._table()

        def cells(tag: str, texts: Sequence[str]) -> str:
            return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

        body = "".join(
            f"<tr>{cells('th', row[:1])}{cells('td', row[1:])}</tr>" for row in rows
        )
        return (
            f"<table><thead><tr>{cells('th', heading)}</tr></thead>"
            f"<tbody>{body}</tbody></table>{cells('p', below)}"
        )
