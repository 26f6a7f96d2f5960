"""The book's data sets."""

import csv
from contextlib import suppress
from importlib.resources import files
from typing import Any

import numpy as np

from likelier.errors import Array, check_choice


def load(name: str) -> Any:
    """One of the book's data sets, as a NumPy structured array.

    A numeric column with gaps holds floats, with `nan` in the gaps. Missing text
    is `""`. `load("anole_tree")` gives a tree as Newick text.

    ```python
    import likelier as lk

    beetles = lk.load("flour_beetles")
    print(beetles.dtype.names)
    print(beetles["killed"])
    ```

    ```output
    ('dose_mg_l', 'exposed', 'killed')
    [ 6 13 18 28 52 53 61 60]
    ```

    Args:
        name: A name from the book's Data page, such as `"penguins"`.
    """
    folder = files("likelier") / "data"
    sets = {file.name.partition(".")[0]: file for file in folder.iterdir()}
    check_choice("The data set", name, sorted(sets))
    text = sets[name].read_text(encoding="utf-8")
    if not sets[name].name.endswith(".csv"):
        return text.strip()
    headings, *rows = csv.reader(text.splitlines())
    columns = [_typed(cells) for cells in zip(*rows, strict=True)]
    kinds = [(h, column.dtype) for h, column in zip(headings, columns, strict=True)]
    return np.array([*zip(*columns, strict=True)], kinds)


def _typed(cells: tuple[str, ...]) -> Array:
    for kind in (int, float):
        with suppress(ValueError):
            return np.array([kind(cell or "nan") for cell in cells])
    return np.array(cells)
