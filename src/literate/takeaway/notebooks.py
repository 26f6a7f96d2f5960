"""A page as a Jupyter notebook, and that notebook as a script."""

import copy
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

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
_YOUR_ANSWER = "# Your answer"
_MOVE_SLIDER = re.compile(r"\b([Mm]ove)\s+the\s+slider\b")
_SLIDER_NOTE = (
    "*On [the web page]({page}) a slider steps through these figures. "
    "Here there is one for each setting, in order. {label}: {values}.*"
)

# From a link's file (empty for this page) to its address, if the site has it.
type Locate = Callable[[str], str | None]


def to_notebook(
    page: Page,
    preface: str,
    locate: Locate,
    frame_labels: Mapping[int, list[str]],
    *,
    solutions: bool = True,
) -> NotebookNode:
    """The page's prose and blocks as cells, after a `preface` in Markdown.

    `frame_labels` has each slider's values, under the index of its block.
    """
    text, held = _prose(page, locate)
    cells = [new_markdown_cell(preface)]
    for section in _sections(text):
        if section.solution and not solutions:
            if cells[-1].source != _YOUR_ANSWER:
                cells.append(new_code_cell(_YOUR_ANSWER))
            continue
        for cell, block in _cells(section.text, held):
            figure_code = "Code for this figure" if block and block.folded else ""
            cells.append(_folded(cell, section.folded_as or figure_code))
            if block and block.slider:
                note = _SLIDER_NOTE.format(
                    page=locate(""),
                    label=block.slider.label,
                    values="; ".join(frame_labels[block.index]),
                )
                cells.append(_folded(new_markdown_cell(note), section.folded_as))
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


def _prose(page: Page, locate: Locate) -> tuple[str, list[Block | Fence]]:
    """The page as a notebook's Markdown, and the code that its placeholders hold."""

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
    return _MOVE_SLIDER.sub(r"\1 through the figures above", text), held


def _cells(
    text: str, held: list[Block | Fence]
) -> Iterator[tuple[NotebookNode, Block | None]]:
    for place, piece in enumerate(_HELD.split(text)):
        if place % 2 == 0:
            if piece.strip("> \n"):
                yield new_markdown_cell(_dedented(piece)), None
        elif isinstance(part := held[int(piece)], Block):
            yield new_code_cell(part.code.source.rstrip("\n")), part
        else:
            yield new_markdown_cell(f"````{part.language}\n{part.source}````"), None


def _folded(cell: NotebookNode, title: str) -> NotebookNode:
    """Jupyter shows a folded cell's first line, so that must give nothing away."""
    if title:
        cell.metadata["jupyter"] = {"source_hidden": True}
        if cell.cell_type == "code":
            cell.source = f"# {title}\n{cell.source}"
        elif not cell.source.startswith(f"**{title}**"):
            cell.source = f"*{title}, continued*\n\n{cell.source}"
    return cell


def _dedented(prose: str) -> str:
    """What follows a block in a list item must not be taken for indented code."""
    prose = prose.rstrip("> \n").lstrip("\n")
    indent = len(prose) - len(prose.lstrip(" "))
    return re.sub(rf"(?m)^ {{0,{indent}}}", "", prose)


class _Section(NamedTuple):
    """A stretch of text, or with no text yet, the admonition that it stands in."""

    text: str = ""
    indent: int = 0
    folded_as: str = ""
    solution: bool = False


def _sections(text: str) -> Iterator[_Section]:
    """Split at headings and at admonitions, which Jupyter lacks."""
    lines: list[str] = []
    inside = [_Section()]

    def section() -> _Section:
        text = "\n".join(lines)
        lines.clear()
        return inside[-1]._replace(text=text)

    for line in text.split("\n"):
        indent = len(line) - len(line.lstrip(" "))
        while line.strip() and indent < inside[-1].indent:
            yield section()
            inside.pop()
        opening = _ADMONITION.match(line, indent)
        if opening or re.match("#+ ", line):
            yield section()
        if opening:
            marker, kind, title = opening.groups()
            title = kind.capitalize() if title is None else title
            folded_as = title if marker == "???" else inside[-1].folded_as
            solution = inside[-1].solution or (kind == "success" and marker != "!!!")
            inside.append(_Section("", indent + 4, folded_as, solution))
            lines += [f"**{title}**", ""] if title else []
        elif line.strip() or lines[-1:] != [""]:
            lines.append(line[inside[-1].indent :])
    yield section()
