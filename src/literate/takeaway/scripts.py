"""The scripts behind "Copy with setup": a block, after the statements it needs."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from literate.page import splice
from literate.takeaway.needs import Tracer, pieces
from literate.takeaway.things import Step, Thing

SETUP_HEADING = "# Setup, from earlier on the page"
BLOCK_HEADING = "# The block"

_CLOSE = 'plt.close("all")'
# For a function that gives a needed value but also prints or shows a figure.
_UNPRINTED = "contextlib.redirect_stdout(io.StringIO())"
_UNSHOWN = 'mock.patch("matplotlib.pyplot.show", plt.close)'
_IMPORTS = {
    "import contextlib": _UNPRINTED,
    "import io": _UNPRINTED,
    "from unittest import mock": _UNSHOWN,
    "import matplotlib.pyplot as plt": "plt.close",
}


@dataclass(frozen=True)
class _Statement:
    """A top-level statement of a block, with the steps in it."""

    node: ast.stmt
    source: str  # of the whole block
    block: int
    steps: dict[ast.AST, Step]


def scripts_with_setup(sources: Sequence[str]) -> list[str]:
    """For each of a page's blocks, a script that runs it in an empty Python."""
    tracer = Tracer()
    earlier: list[_Statement] = []
    scripts = []
    for block, source in enumerate(sources):
        wanted = set(tracer.world.options.changed_by)
        tracer.world.figure = Thing("figure")  # No figure outlives its block.
        tracer.run(body := ast.parse(source).body)
        statements = [
            _Statement(node, source, block, tracer.steps_in([node])) for node in body
        ]
        wanted.update(*(statement.steps.values() for statement in statements))
        # A function is copied in order to be called, even if its block does not.
        functions = [node for node in body if isinstance(node, ast.FunctionDef)]
        wanted.update(*map(tracer.steps_behind, functions))
        setup = _setup(earlier, _with_needs(wanted))
        scripts.append(f"{setup}{BLOCK_HEADING}\n{source}" if setup else source)
        earlier += statements
    return scripts


def _with_needs(steps: set[Step]) -> set[Step]:
    found: set[Step] = set()
    while steps:
        found |= steps
        steps = {need for step in steps for need in step.needs} - found
    return found


def _setup(statements: list[_Statement], kept: set[Step]) -> str:
    statements = [s for s in statements if not kept.isdisjoint(s.steps.values())]
    chosen = [kept.intersection(statement.steps.values()) for statement in statements]
    figures = [{step.draws_on for step in steps} - {None} for steps in chosen]
    text, previous = "", None
    for place, (statement, steps) in enumerate(zip(statements, chosen, strict=True)):
        code = _pruned(statement, kept)
        guards = [_UNPRINTED] * any(step.prints for step in steps)
        guards += [_UNSHOWN] * any(step.shows for step in steps)
        if guards:
            code = _nested(code, f"with {', '.join(guards)}:")
        if figures[place] and not any(figures[place] & f for f in figures[place + 1 :]):
            code += f"\n{_CLOSE}"
        text += _gap(previous, statement) + code
        previous = statement
    if not text:
        return ""
    imports = [
        line
        for line, use in _IMPORTS.items()
        if use in text and line not in text.partition(use)[0].split("\n")
    ]
    return "\n".join([SETUP_HEADING, *imports, text]) + "\n\n\n"


def _gap(previous: _Statement | None, statement: _Statement) -> str:
    """The line breaks between two statements, much as the page has them."""
    if previous is None:
        return ""
    nodes = previous.node, statement.node
    if any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in nodes):
        return "\n\n\n"
    between = statement.source.split("\n")[nodes[0].end_lineno : nodes[1].lineno - 1]
    # Python's own prompt needs a blank line to end an indented body.
    apart = previous.block != statement.block or hasattr(nodes[0], "body")
    return "\n\n" if apart or "" in between else "\n"


def _nested(code: str, header: str) -> str:
    """`code` under `header`, without indenting the inside of a long string."""
    in_strings = {
        line
        for node in ast.walk(ast.parse(code))
        if isinstance(node, ast.Constant | ast.JoinedStr)
        for line in range(node.lineno, node.end_lineno or 0)
    }
    lines = enumerate(code.split("\n"))
    body = [
        f"    {line}" if line and n not in in_strings else line for n, line in lines
    ]
    return "\n".join([header, *body])


def _pruned(statement: _Statement, kept: set[Step]) -> str:
    """The statement as its author wrote it, less the steps that are not kept."""
    node, source = statement.node, statement.source
    if statement.steps[node] not in kept:
        return "\n".join(_remains(node, statement, kept))
    start, end = _span(node, source)
    if comment := re.match(r" *#.*", source[end:]):
        end += comment.end()
    return splice(source[:end], _cuts(node, statement, kept))[start:]


def _remains(node: ast.stmt, statement: _Statement, kept: set[Step]) -> list[str]:
    """What is left of a dropped call: the arguments whose effects are needed."""
    return [ast.unparse(p) for p in pieces(node) if statement.steps[p] in kept]


def _cuts(
    parent: ast.AST, statement: _Statement, kept: set[Step]
) -> Iterator[tuple[int, int, str]]:
    source = statement.source
    for clause in [*getattr(parent, "handlers", ()), *getattr(parent, "cases", ())]:
        yield from _cuts(clause, statement, kept)
    for field in ("body", "orelse", "finalbody"):
        body = [node for node in getattr(parent, field, ()) if node in statement.steps]
        dropped = [node for node in body if statement.steps[node] not in kept]
        emptied = dropped == body and not any(
            _remains(node, statement, kept) for node in body
        )
        for node in body:
            if node not in dropped:
                yield from _cuts(node, statement, kept)
                continue
            start, end = _span(node, source)
            indent = source[source.rfind("\n", 0, start) + 1 : start]
            rest = re.compile(r" *(#.*)?$", re.MULTILINE).match(source, end)
            remains = _remains(node, statement, kept)
            is_elif = source.startswith("elif", start) and isinstance(node, ast.If)
            if not rest or indent.strip():  # It shares its line.
                yield start, end, "; ".join(remains) or "pass"
            elif remains:
                yield start, rest.end(), f"\n{indent}".join(remains)
            elif emptied and node is body[-1] and not is_elif:
                yield start, rest.end(), "pass"
            else:
                yield start - len(indent) - 1, rest.end(), ""


def _span(node: ast.stmt, source: str) -> tuple[int, int]:
    """Where a statement stands in `source`. The parser counts columns in bytes."""
    lines = source.split("\n")

    def offset(line: int, column: int) -> int:
        before = sum(len(text) + 1 for text in lines[: line - 1])
        return before + len(lines[line - 1].encode()[:column].decode())

    decorators = getattr(node, "decorator_list", ())
    first = decorators[0].lineno if decorators else node.lineno
    assert node.end_lineno and node.end_col_offset
    return offset(first, node.col_offset), offset(node.end_lineno, node.end_col_offset)
