"""Finding fences, running them under pytest, and keeping pages apart."""

import os
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

from literate.parse import parse
from literate.run import faults_of, run_page


def faults(text):
    page = parse(text)
    return [fault.message for fault in faults_of(page, run_page(page))]


def block(code, output=None):
    text = f"```python\n{code}\n```\n\n"
    return text if output is None else f"{text}```output\n{output}\n```\n\n"


@pytest.mark.parametrize(
    "text",
    [
        "```python \n1 / 0\n```",
        "``` python\n1 / 0\n```",
        "```{.python}\n1 / 0\n```",
        "````py hl_lines='1'\n1 / 0\n````",
        "- ```python\n  1 / 0\n  ```",
        "1. A step\n\n    > ```python\n    > 1 / 0\n    > ```",
    ],
)
def test_every_spelling_of_a_python_fence_runs(text):
    [message] = faults(text)
    assert "ZeroDivisionError" in message


def test_a_fence_inside_a_fence_is_only_text():
    assert faults("````markdown\n```python\n1 / 0\n```\n0.5<!--= x -->\n````") == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("```text\nopen", "never closed"),
        ("    ```text\nflush\n    ```", "indented less"),
        ("It costs $5.", "Unpaired $"),
        ("$$ x", "Unpaired $"),
        ("$5%$", r"write \%"),
        ("<!-- figure: Of nothing. -->", "does not follow"),
        (block("pass") + "Prose.\n\n```output\n```", "does not follow"),
        (block("print(1)", "1") + "```output\n1\n```", "only one output"),
        (block("print(True)", "1"), "Wrong output"),
        (block("print('a  b')", "a b"), "Wrong output"),
        (block("print(' 1')", "1"), "Wrong output"),
        (block("import sys\nprint('oh', file=sys.stderr)"), "oh"),
        (block("import logging\nlogging.getLogger('a').warning('oh')"), "oh"),
        (block("import warnings\ntry: warnings.warn('oh')\nexcept: pass"), "oh"),
    ],
)
def test_a_malformed_page_says_why(text, message):
    assert message in faults(text)[0]


def test_output_keeps_its_indentation_but_not_trailing_space():
    assert faults(block("print(' 1 \\n\\n 2', end='')", " 1\n\n 2")) == []


def test_a_page_leaves_nothing_behind():
    def state():
        return (
            Path.cwd(),
            dict(os.environ),
            plt.rcParams["lines.linewidth"],
            np.get_printoptions(),
            np.geterr(),
            list(warnings.filters),
            plt.get_fignums(),
        )

    before = state()
    imports = "import os, warnings, numpy as np, matplotlib.pyplot as plt\n"
    messy = """
assert os.listdir() == [] and "left" not in globals()
left = os.mkdir("a"), os.chdir("a"), plt.figure()
os.environ["LEFT"] = "1"
plt.rcParams["lines.linewidth"] = 9
np.set_printoptions(precision=1)
np.seterr(all="ignore")
warnings.simplefilter("ignore")
1 / 0"""
    for _ in range(2):
        [message] = faults(block(imports + messy))
        assert "ZeroDivisionError" in message
        assert state() == before


COUNTING = block("n = [1]") + block("n.append(2)") + block("print(n)", "[1, 2]")


def test_a_selected_block_runs_those_before_it(scratch_book):
    scratch_book.write("page.md", COUNTING)
    code, printed = scratch_book.pytest("-k", "block:9")
    assert code == 0
    assert "1 passed, 3 deselected" in printed


def test_blocks_run_once_each_in_whatever_order_they_are_asked_for(scratch_book):
    scratch_book.write("a.md", COUNTING)
    scratch_book.write("b.md", COUNTING)
    order = ["a.md::block:9", "a.md::block:5", "b.md::block:5", "a.md::block:1"]
    code, printed = scratch_book.pytest(*order)
    assert code == 0
    assert "4 passed" in printed


def test_each_docstring_runs_from_an_empty_namespace(scratch_book):
    scratch_book.write(
        "library/module.py",
        '''"""A module, whose 0.95 needs no check.

```python
x = 1
```
"""

def function():
    """Do nothing.

    Examples:
        ```python
        print(x)
        ```
    """
''',
    )
    code, printed = scratch_book.pytest("library")
    assert code == 1
    assert "1 failed, 1 passed" in printed
    assert "module.py:12: " in printed
    assert "NameError: name 'x'" in printed
