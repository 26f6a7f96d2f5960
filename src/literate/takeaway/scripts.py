"""The scripts behind "Copy with setup": a block, after the statements it needs."""

import ast
from collections.abc import Sequence

from literate.takeaway.effects import DRAWS, PRINTS, SHOWS
from literate.takeaway.needs import Tracer
from literate.takeaway.prompt import for_prompt, lines_in_strings

_SCRIPT = "# Setup, from earlier on the page\n{setup}\n\n# The block\n{block}"
# For a statement that is needed, but also prints, shows a figure or draws.
_UNPRINTED = "with contextlib.redirect_stdout(io.StringIO()):\n"
_UNSHOWN = 'with mock.patch("matplotlib.pyplot.show"):\n'
_CLOSE = 'plt.close("all")\n'
_IMPORTS = {
    _UNPRINTED: "import contextlib, io\n",
    _UNSHOWN: "from unittest import mock\n",
    _CLOSE: "import matplotlib.pyplot as plt\n",
}


def scripts_with_setup(sources: Sequence[str]) -> list[str]:
    """For each of a page's blocks, a script that runs it in an empty Python."""
    tracer = Tracer()
    earlier: dict[ast.stmt, str] = {}
    scripts = []
    for source in sources:
        tree = ast.parse(source)
        needed = tracer.block(tree)
        kept = [statement for statement in earlier if statement in needed]
        setup = "".join(earlier[statement] for statement in kept).lstrip()
        if any(DRAWS(call) for statement in kept for call in tracer.calls[statement]):
            setup += _CLOSE
        for use, line in _IMPORTS.items():
            if use in setup and line not in setup:
                setup = line + setup
        script = _SCRIPT.format(setup=setup, block=source) if setup else source
        scripts.append(for_prompt(script))
        earlier |= {s: _as_setup(s, source, tracer) for s in tree.body}
    return scripts


def _as_setup(statement: ast.stmt, source: str, tracer: Tracer) -> str:
    """A statement as its author wrote it, but with no output."""
    lines = dict(enumerate(source.split("\n"), start=1))
    rows = _rows(statement)
    gap = "" if lines.get(rows.start - 1) else "\n"
    for node in ast.walk(statement):
        for body in (b for _, b in ast.iter_fields(node) if isinstance(b, list)):
            idle = [step for step in body if step in tracer.idle]
            lines = {n: lines[n] for n in lines if not any(n in _rows(s) for s in idle)}
            if idle and idle == body:
                lines[body[0].lineno] = " " * body[0].col_offset + "pass"
    code = "".join(lines[n] + "\n" for n in rows if n in lines)
    for makes_output, guard in (PRINTS, _UNPRINTED), (SHOWS, _UNSHOWN):
        if any(map(makes_output, tracer.calls[statement])):
            code = guard + _indented(code)
    return gap + code


def _rows(statement: ast.stmt) -> range:
    first = [*getattr(statement, "decorator_list", ()), statement][0]
    return range(first.lineno, (statement.end_lineno or 0) + 1)


def _indented(code: str) -> str:
    """Indent `code`, but not the inside of a long string."""
    quoted = lines_in_strings(ast.parse(code))
    lines = enumerate(code.splitlines(keepends=True), start=1)
    return "".join(line if n in quoted else f"    {line}" for n, line in lines)
