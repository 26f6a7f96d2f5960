"""Run pages for the site, side by side, remembering those that passed."""

import hashlib
import itertools
import multiprocessing
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path
from unittest import mock

from literate.page import Block, Check, Page
from literate.run import Result, run_page
from literate.svg import to_svg

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)

# These last as long as `mkdocs serve` does. Nothing is kept on disk.
_passed: dict[tuple[Block | Check, ...], list[Result]] = {}
_library_digest = ""


def results_of(pages: Sequence[Page]) -> list[list[Result]]:
    """Each page's results, with figures as SVG. Only new code is run."""
    results = [_passed.get(page.steps, []) for page in pages]
    waiting = [i for i, page in enumerate(pages) if page.steps and not results[i]]
    # Long pages go first, so that no worker is left with one at the end.
    waiting.sort(key=lambda i: -len(pages[i].steps))
    if waiting:
        with mock.patch.dict(os.environ, _ONE_THREAD), _pool(len(waiting)) as pool:
            done = pool.map(_run, [pages[i] for i in waiting])
            for i, fresh in zip(waiting, done, strict=True):
                results[i] = fresh
                if not any(result.fault for result in fresh):
                    _passed[pages[i].steps] = fresh
    return results


def forget_if_changed(library: Iterable[Path]) -> None:
    """Drop every result if any file in the `library` folders is not as it was."""
    global _library_digest
    files = sorted(file for folder in library for file in folder.rglob("*"))
    digest = _digest(
        [
            (file, file.read_bytes())
            for file in files
            if file.is_file() and "__pycache__" not in file.parts
        ]
    )
    if digest != _library_digest:
        _passed.clear()
        _library_digest = digest


def _pool(jobs: int) -> Executor:
    # New processes, not forks, so that they import the library as it is now.
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(min(jobs, os.cpu_count() or 1, 8), context)


def _run(page: Page) -> list[Result]:
    # Docstrings share one HTML page, so a count alone would not be unique.
    name = _digest([block.code.source for block in page.blocks])[:6]
    count = itertools.count()
    return run_page(page, lambda figure: to_svg(figure, f"f{name}-{next(count)}"))


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
