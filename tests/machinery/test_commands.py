"""The authors' commands."""

import pytest
from PIL import Image

from literate.__main__ import main

STALE = """```python
print("new")
```

```output
old
```

??? success

    ```python
    print(" a\\n\\n```")
    ```

    Prose.

> ```python
> silent = 1
> ```
>
> ```output
> old
> ```
"""

FRESH = """```python
print("new")
```

```output
new
```

??? success

    ```python
    print(" a\\n\\n```")
    ```

    ````output
     a

    ```
    ````

    Prose.

> ```python
> silent = 1
> ```
"""


def test_update_rewrites_inserts_and_removes_output(scratch_book):
    scratch_book.write("page.md", STALE)
    assert main(["update", "page.md"]) == 0
    assert scratch_book.read("page.md") == FRESH


def test_update_leaves_output_alone_after_an_exception(scratch_book):
    broken = "```python\n1 / 0\n```\n\n" + STALE
    scratch_book.write("page.md", broken)
    assert main(["update", "page.md"]) == 1
    assert scratch_book.read("page.md") == broken


def test_update_refuses_what_is_not_a_page(scratch_book, capsys):
    with pytest.raises(SystemExit):
        main(["update", "missing.md"])
    assert "missing.md is not a Markdown file" in capsys.readouterr().err


def test_figures_draws_and_measures_a_page(scratch_book, capsys):
    scratch_book.write(
        "page.md",
        "Three words here.\n\n```python\nimport matplotlib.pyplot as plt\n"
        "plt.plot([1, 2])\nplt.show()\n```\n\n<!-- figure: A line. -->\n",
    )
    assert main(["figures", "page.md", "--out", "out"]) == 0
    printed = capsys.readouterr().out
    assert "3 words of prose" in printed
    assert "1 figures" in printed
    assert "median 3 lines" in printed
    brightness = {}
    for path in (scratch_book.folder / "out").iterdir():
        with Image.open(path) as image:
            brightness[path.name] = image.convert("L").getpixel((0, 0)) > 128
    assert brightness == {
        "page-line0003-1.png": True,
        "page-sheet-light-1.png": True,
        "page-sheet-dark-1.png": False,
    }
