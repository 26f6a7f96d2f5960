"""Running a page's blocks as a reader who had pasted them would."""

from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import optimize

import likelier as lk
from literate.parse import read_page
from literate.sandbox import capture

DOCS = Path(__file__).parents[2] / "docs"


@cache
def sources(page):
    (path,) = DOCS.glob(f"*/{page}-*.md")
    return [block.code.source for block in read_page(path).blocks]


def run_blocks(page, markers, **names):
    """Run the page's imports, and then the first block that holds each marker.

    `names` stand in for what other blocks define, and for the tables in `lk.load`.
    """
    first, *_ = blocks = sources(page)
    given = {}
    exec(first[: first.index("import likelier")], given)
    given["lk"] = SimpleNamespace(**vars(lk) | {"load": names.get})
    given |= names
    with capture(draw=lambda figure: "") as emitted:
        for marker in markers:
            exec(next(source for source in blocks if marker in source), given)
    assert not emitted.stderr.getvalue()
    return SimpleNamespace(**given | {"output": emitted.stdout.getvalue()})


@pytest.fixture(scope="session")
def paste():
    return run_blocks


@pytest.fixture(scope="session")
def highest():
    """The maximum of a function by SciPy's simplex, from the best of some starts."""

    def highest(function, *starts):
        def cost(x):
            return np.nan_to_num(-function(x), nan=1e300, posinf=1e300)

        options = {"method": "Nelder-Mead", "tol": 1e-7, "options": {"maxfev": 3000}}
        with np.errstate(all="ignore"):
            return -min(optimize.minimize(cost, x, **options).fun for x in starts)

    return highest
