"""Keep one page's state from the next, and capture what its code emits."""

import contextlib
import io
import logging
import os
import random
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from unittest import mock

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from literate.figures import STYLE, fit_to_page


@contextlib.contextmanager
def fresh_state() -> Iterator[None]:
    """Enter an empty folder, and afterwards undo every global setting."""
    plt.switch_backend("agg")
    plt.close("all")
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        stack.enter_context(contextlib.chdir(folder))
        stack.enter_context(plt.style.context("default"))
        plt.rcParams.update(STYLE)
        stack.enter_context(np.printoptions())
        stack.enter_context(np.errstate())
        stack.enter_context(mock.patch.dict(os.environ))
        stack.enter_context(mock.patch.object(sys, "path", list(sys.path)))
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        stack.callback(_reset_pandas)
        stack.callback(plt.close, "all")
        yield


def _reset_pandas() -> None:
    if pandas := sys.modules.get("pandas"):
        with warnings.catch_warnings(action="ignore"):  # Some options are deprecated.
            pandas.reset_option("^display")


@dataclass
class Emitted:
    """What some code printed, complained of and showed."""

    stdout: io.StringIO = field(default_factory=io.StringIO)
    stderr: io.StringIO = field(default_factory=io.StringIO)
    figures: list[str] = field(default_factory=list)
    unshown: int = 0


@contextlib.contextmanager
def capture(draw: Callable[[Figure], str]) -> Iterator[Emitted]:
    """Capture output and warnings, and hand each figure shown to `draw`."""
    emitted = Emitted()

    def show(*, block: bool | None = None) -> None:
        for number in plt.get_fignums():
            figure = plt.figure(number)
            fit_to_page(figure)
            emitted.figures.append(draw(figure))
        plt.close("all")

    def complain(message: Warning | str, category: type[Warning], *_: object) -> None:
        print(f"{category.__name__}: {message}", file=emitted.stderr)

    log = logging.StreamHandler(emitted.stderr)
    log.setLevel(logging.WARNING)
    with (
        contextlib.redirect_stdout(emitted.stdout),
        contextlib.redirect_stderr(emitted.stderr),
        # Recorded, not raised: an `except` in the page must not hide a warning.
        warnings.catch_warnings(action="always"),
        mock.patch.object(warnings, "showwarning", complain),
        mock.patch.object(logging.root, "handlers", [log]),
        mock.patch.object(plt, "show", show),
        # The style lays figures out already, and changing engine would warn.
        mock.patch.object(Figure, "tight_layout", lambda *args, **kwargs: None),
    ):
        try:
            yield emitted
        finally:
            emitted.unshown = len(plt.get_fignums())
            plt.close("all")
