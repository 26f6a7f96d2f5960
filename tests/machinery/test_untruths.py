"""Each untruth, planted in a true page, fails both pytest and the build."""

import re
import subprocess
import sys

import pytest
from mkdocs.exceptions import Abort

# Its figures have no axes, which take most of the time to draw.
TRUE_PAGE = r"""# Lizards

```python
import matplotlib.pyplot as plt
import numpy as np

p_hat = 63 / 100  # not 0.71
print(f"{p_hat:.2f}")
```

```output
0.63
```

The estimate is 0.63, or 63%<!--= p_hat --> of flips, and
$\hat p^2 = 0.397<!--= p_hat**2 -->$.

| Side | Share |
|---|---|
| Tails | 0.37<!--= 1 - p_hat --> |

```py
short = 1
```

~~~python
tilde = 1
~~~

```python title="fit.py"
titled = 1
```

!!! question

    ??? success

        ```python
        nested = 1
        ```

> ```python
> quoted = 1
> ```

```python
logged = np.log(p_hat)
plt.figtext(0, 0, p_hat)
plt.show()
```

<!-- figure: A label comes to 0.63. -->

```python
sizes = [1, 2]
for size in sizes:
    plt.figtext(0, 0, size)
    plt.show()
```

<!-- figure: A number grows. -->
<!-- slider: Size = sizes -->

Prose.

```text
shown, not run
```
"""

# name: (true text, untrue text, line, part of the message)
UNTRUTHS = {
    "wrong output": ("output\n0.63", "output\n0.63 ...", 3, "- 0.63 ...\n"),
    "missing output": ("short = 1", "print(1)", 22, "needs an output fence"),
    "output not printed": ('print(f"{p_hat:.2f}")', "", 3, "Wrong output"),
    "orphan output": ("```text", "```output", 66, "does not follow a Python"),
    "py fence": ("short = 1", "short = 1 / 0", 22, "line 23, in <module>"),
    "tilde fence": ("tilde = 1", "tilde = 1 / 0", 26, "ZeroDivisionError"),
    "titled fence": ("titled = 1", "titled = 1 / 0", 30, "ZeroDivisionError"),
    "nested fence": ("nested = 1", "nested = 1 / 0", 38, "ZeroDivisionError"),
    "quoted fence": ("quoted = 1", "quoted = 1 / 0", 42, "ZeroDivisionError"),
    "exit": ("short = 1", "raise SystemExit(0)", 22, "SystemExit"),
    "warning": ("np.log(p_hat)", "np.log(0)", 46, "RuntimeWarning"),
    "wrong number": ("63%", "64%", 15, "says 64%, but p_hat is 0.63"),
    "wrong number in a formula": ("0.397", "0.396", 16, "says 0.396"),
    "wrong number in a table": ("0.37<", "0.38<", 20, "says 0.38"),
    "name not yet defined": ("= p_hat -->", "= logged -->", 15, "NameError"),
    "unchecked in prose": ("is 0.63,", "is 0.6,", 15, "Unchecked number 0.6:"),
    "only in a code comment": ("is 0.63,", "is 0.71,", 15, "Unchecked number 0.71"),
    "unchecked in a table": ("<!--= 1 - p_hat -->", "", 20, "Unchecked number 0.37"),
    "unchecked in a formula": ("<!--= p_hat**2 -->", "", 16, "Unchecked number"),
    "unchecked in alt text": ("to 0.63", "to 0.65", 52, "Unchecked number 0.65"),
    "check cannot fail": ("= p_hat -->", "= 63 / 100 -->", 15, "could never fail"),
    "no alt text": ("<!-- figure: A label comes to 0.63. -->", "", 46, "0 <!-- figure"),
    "empty alt text": ("A label comes to 0.63.", "", 52, "Alt text"),
    "no figure": ("plt.figtext(0, 0, p_hat)", "", 46, "shows 0 figure"),
    "never shown": ("0, p_hat)\nplt.show()", "0, p_hat)", 46, "never shown"),
    "bad label": ("plt.figtext(0, 0, p_hat)", r"plt.suptitle(r'$\no$')", 46, "Unknown"),
    "slider values": ("= sizes -->", "= sizes[1:] -->", 54, "2 frame(s)"),
    "fold with no figure": (
        "titled = 1\n```",
        "t = 1\n```\n<!-- fold -->",
        33,
        "after",
    ),
    "stray fold": ("Prose.", "Prose. <!-- fold -->", 64, "does not follow"),
    "replaces a file": ("short = 1", "np.save('a', 1)", 22, "a reader's a.npy"),
    "bad TeX": (r"\hat p", r"\hta p", 16, "Bad TeX"),
    "unknown language": ("```text", "```pyhton", 66, "Unknown fence language"),
    "no language": ("```text", "```", 66, "Unknown fence language"),
}


def plant(name):
    true, untrue, _, _ = UNTRUTHS[name]
    assert TRUE_PAGE.count(true) == 1
    return TRUE_PAGE.replace(true, untrue)


def file_for(name):
    return name.replace(" ", "_") + ".md"


def test_the_true_page_passes_both(quick_book):
    quick_book.write("docs/index.md", TRUE_PAGE)
    code, printed = quick_book.pytest("docs")
    assert code == 0
    assert "12 passed" in printed  # Eight blocks, three numbers and the text.
    quick_book.build()
    assert quick_book.article().count("data-block=") == 8


def unreported(log):
    """The untruths that `log` does not describe, at their own page and line."""
    reports = re.split(r"(?=\b\w+\.md:\d+: )", log)
    return [
        name
        for name, (_, _, line, message) in UNTRUTHS.items()
        if not any(
            report.startswith(f"{file_for(name)}:{line}: ") and message in report
            for report in reports
        )
    ]


def test_each_untruth_fails_both(quick_book, caplog):
    """Each has a page of its own, in one book, since starting either tool is slow."""
    for name in UNTRUTHS:
        quick_book.write(f"docs/{file_for(name)}", plant(name))

    code, printed = quick_book.pytest("docs")
    assert code == pytest.ExitCode.TESTS_FAILED
    assert unreported(printed) == []

    with pytest.raises(Abort):
        quick_book.build()
    assert unreported(caplog.text) == []
    assert not list(quick_book.folder.glob("site/**/index.html"))


@pytest.mark.slow
@pytest.mark.parametrize("name", [None, "wrong output", "warning", "bad TeX"])
@pytest.mark.parametrize("command", ["pytest -p literate.plugin", "mkdocs build -s"])
def test_the_real_commands_agree(name, command, scratch_book):
    scratch_book.write("docs/index.md", plant(name) if name else TRUE_PAGE)
    place = f"index.md:{UNTRUTHS[name][2]}: " if name else ""
    done = subprocess.run(
        [sys.executable, "-m", *command.split()], capture_output=True, text=True
    )
    assert done.returncode == (1 if name else 0), done.stdout + done.stderr
    assert place in done.stdout + done.stderr
