"""A page as a Jupyter notebook, and that notebook as a script."""

import copy
import re
from collections.abc import Callable, Iterator

import jupytext
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from literate.page import Block, Fence, Page, splice
from literate.parse import FRONT_MATTER

_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_ADMONITION = re.compile(r'(!!!|\?\?\?\+?) +([\w-]+)[\w -]*(?:"(.*)")? *$')
_LOCAL_LINK = re.compile(r"\[([^\[\]]*)\]\((?![a-z]+:)([^()\s#]+\.md)?(#[^()\s]*)?\)")
_ATTRIBUTES = re.compile(r"^(#.*?) *\{[:# .][^{}]*\} *$", re.MULTILINE)
_HELD = re.compile("\0(\\d+)\0")

# From a link's file (empty for this page) to an address, if the site has one.
Locate = Callable[[str], str | None]


def to_notebook(page: Page, preface: str, locate: Locate) -> NotebookNode:
    """The page's prose and blocks as cells, after a `preface` in Markdown."""
    cells = [new_markdown_cell(preface), *_cells(page, locate)]
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    return new_notebook(cells=cells, metadata={"kernelspec": _KERNEL})


def to_script(notebook: NotebookNode) -> str:
    """Plain Python, with the prose in comments and `# %%` between the cells."""
    plain = copy.deepcopy(notebook)
    plain.metadata["jupytext"] = {
        "notebook_metadata_filter": "-all",
        "cell_metadata_filter": "-all",
        "comment_magics": False,
    }
    return jupytext.writes(plain, "py:percent")


def _cells(page: Page, locate: Locate) -> Iterator[NotebookNode]:
    def link(match: re.Match[str]) -> str:
        address = locate(match[2] or "")
        return f"[{match[1]}]({address}{match[3] or ''})" if address else match[1]

    # Code is set aside, so that nothing meant for the prose can touch it.
    held: list[Block | Fence] = [*page.blocks, *page.listings]
    edits = [(mark.start, mark.end, "") for mark in page.marks]
    for number, part in enumerate(held):
        prefix = part.code.prefix if isinstance(part, Block) else part.prefix
        edits.append((part.start, part.end, f"{prefix}\0{number}\0"))
    text = FRONT_MATTER.sub("", splice(page.text, edits))
    text = _ATTRIBUTES.sub(r"\1", _LOCAL_LINK.sub(link, text))
    for section, folded in _sections(text):
        cells = []
        for place, piece in enumerate(_HELD.split(section)):
            if place % 2 == 0:
                cells += [new_markdown_cell(_dedented(piece))] * bool(
                    piece.strip("> \n")
                )
            elif isinstance(part := held[int(piece)], Block):
                cells.append(new_code_cell(part.code.source.rstrip("\n")))
                if part.slider:
                    note = f"*One figure for each setting of: {part.slider.label}.*"
                    cells.append(new_markdown_cell(note))
            else:
                cells.append(
                    new_markdown_cell(f"````{part.language}\n{part.source}````")
                )
        for cell in cells:
            if folded:
                cell.metadata["jupyter"] = {"source_hidden": True}
            yield cell


def _dedented(prose: str) -> str:
    """What follows a block in a list item must not be taken for indented code."""
    prose = prose.rstrip("> \n").lstrip("\n")
    indent = len(prose) - len(prose.lstrip(" "))
    return re.sub(rf"(?m)^ {{0,{indent}}}", "", prose)


def _sections(text: str) -> Iterator[tuple[str, bool]]:
    """Split at headings and admonitions, which Jupyter lacks; say which are folded."""
    lines: list[str] = []
    inside: list[tuple[int, bool]] = []  # Each admonition's indentation and folding.

    def section() -> tuple[str, bool]:
        text = "\n".join(lines)
        lines.clear()
        return text, any(folded for _, folded in inside)

    for line in text.split("\n"):
        indent = len(line) - len(line.lstrip(" "))
        while line.strip() and inside and indent < inside[-1][0]:
            yield section()
            inside.pop()
        opening = _ADMONITION.match(line, indent)
        if opening or re.match("#+ ", line):
            yield section()
        if opening:
            inside.append((indent + 4, opening[1] == "???"))
            title = opening[2].capitalize() if opening[3] is None else opening[3]
            lines += [f"**{title}**"] if title else []
        else:
            lines.append(line[inside[-1][0] if inside else 0 :])
    yield section()
