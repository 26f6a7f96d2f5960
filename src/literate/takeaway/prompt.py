"""Lay code out so that it can be pasted at Python's own prompt.

Where a terminal cannot mark text as pasted, the prompt ends an indented body at the
first blank line, and at nothing else.
"""

import ast


def for_prompt(source: str) -> str:
    """The same code, with no blank line inside a body, and one after it."""
    tree = ast.parse(source)
    lines = dict(enumerate(source.rstrip("\n").split("\n"), start=1))
    quoted = lines_in_strings(tree)
    for statement in tree.body:
        if hasattr(statement, "body") or isinstance(statement, ast.Match):
            last = statement.end_lineno or statement.lineno
            for number in range(statement.lineno, last):
                if not lines[number].strip() and number not in quoted:
                    del lines[number]
            if lines.get(last + 1) != "":
                lines[last] += "\n"
    return "".join(line + "\n" for line in lines.values())


def lines_in_strings(tree: ast.AST) -> set[int]:
    """The numbers of the lines that start inside a string."""
    return {
        number + 1
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant | ast.JoinedStr)
        for number in range(node.lineno, node.end_lineno or 0)
    }
