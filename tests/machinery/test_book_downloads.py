"""Each chapter's notebook runs in a real kernel, and its script in plain Python."""

import os
import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from literate.parse import read_page

pytestmark = pytest.mark.slow


def lines(text):
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def expected(block):
    return block.output.source if block.output else ""


def test_notebook(chapter, site, location, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    path = site / location(chapter) / f"{chapter.stem}.ipynb"
    notebook = nbformat.read(path, as_version=4)
    page = read_page(chapter)
    prose = "\n".join(c.source for c in notebook.cells if c.cell_type == "markdown")
    assert "pip install" in notebook.cells[0].source
    assert not any(syntax in prose for syntax in ("<!--", "!!! ", "??? ", ".md)"))
    for formula in page.formulas:
        assert "".join(formula.tex.split()) in "".join(prose.split())

    NotebookClient(notebook, timeout=600).execute(cwd=str(tmp_path))
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for block, cell in zip(page.blocks, cells, strict=True):
        assert cell.source == block.code.source.rstrip("\n")
        printed = "".join(o.text for o in cell.outputs if o.get("name") == "stdout")
        assert lines(printed) == lines(expected(block)), cell.source
        errors = "".join(o.text for o in cell.outputs if o.get("name") == "stderr")
        assert "Warning" not in errors, cell.source
        figures = sum("image/png" in output.get("data", {}) for output in cell.outputs)
        assert figures > 1 if block.slider else figures == len(block.alts), cell.source


def test_script(chapter, site, location, tmp_path):
    # With no screen, plt.show() must still dismiss each figure, as a reader would.
    unattended = (
        "import runpy, sys, matplotlib.pyplot as plt;"
        "plt.show = lambda: plt.close('all');"
        "runpy.run_path(sys.argv[1], run_name='__main__')"
    )
    done = subprocess.run(
        [
            sys.executable,
            "-c",
            unattended,
            site / location(chapter) / f"{chapter.stem}.py",
        ],
        cwd=tmp_path,
        env=os.environ | {"MPLBACKEND": "agg", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert (done.returncode, done.stderr) == (0, "")
    blocks = read_page(chapter).blocks
    assert lines(done.stdout) == lines("".join(map(expected, blocks)))
