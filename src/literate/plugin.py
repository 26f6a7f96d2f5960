"""The pytest plugin: one item for each block and each checked number.

Load it with `-p literate.plugin`. It collects every Markdown file, and the
docstrings of Python files under the `literate_docstrings` folders.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from literate.page import Block, Fault, Page
from literate.parse import read_docstrings, read_page

if TYPE_CHECKING:
    from literate.run import Run


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini(
        "literate_docstrings", "Folders whose docstrings are run", type="paths"
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> PageFile | None:
    folders = parent.config.getini("literate_docstrings")
    documented = file_path.suffix == ".py" and any(
        file_path.is_relative_to(folder) for folder in folders
    )
    if file_path.suffix == ".md" or documented:
        return PageFile.from_parent(parent, path=file_path)
    return None


class PageFile(pytest.File):
    """A Markdown page, or a module with a page for each docstring."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cleanup = ExitStack()
        self.running: tuple[Page, Run] | None = None

    def collect(self) -> Iterator[PageItem]:
        is_markdown = self.path.suffix == ".md"
        pages = [read_page(self.path)] if is_markdown else read_docstrings(self.path)
        for page in pages:
            if is_markdown or page.faults:
                name = "text" if is_markdown else f"text:{page.faults[0].line}"
                yield PageItem.from_parent(self, name=name, page=page, index=None)
            for index, step in enumerate(page.steps):
                if isinstance(step, Block):
                    name = f"block:{step.line}"
                else:
                    column = step.start - page.text.rfind("\n", 0, step.start)
                    name = f"number:{step.line}:{column}"
                yield PageItem.from_parent(self, name=name, page=page, index=index)

    def fault(self, page: Page, index: int) -> Fault | None:
        """Run a page as far as one step, carrying on from the last if possible."""
        # Imported late, so that tests of other things need not load Matplotlib.
        from literate.run import start

        if self.running is None or self.running[0] is not page:
            self.teardown()
            self.running = page, self.cleanup.enter_context(start(page))
        return self.running[1].result(index).fault

    def teardown(self) -> None:
        self.running = None
        self.cleanup.close()


class PageItem(pytest.Item):
    """One step of a page or, with no index, the rules for its text."""

    def __init__(self, *, page: Page, index: int | None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.page = page
        self.index = index

    def runtest(self) -> None:
        assert isinstance(self.parent, PageFile)
        faults = self.page.faults
        if self.index is not None:
            fault = self.parent.fault(self.page, self.index)
            faults = (fault,) if fault else ()
        if faults:
            root = self.config.invocation_params.dir
            pytest.fail(self.page.report(faults, root), pytrace=False)

    def repr_failure(self, excinfo: Any, style: Any = None) -> Any:
        if excinfo.errisinstance(pytest.fail.Exception):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        line = 1 if self.index is None else self.page.steps[self.index].line
        return self.path, line - 1, f"{self.path.name} {self.name}"
