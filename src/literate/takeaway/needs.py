"""Work out which earlier statements each statement of a page needs.

This follows names, and runs nothing. A top-level statement is needed whole or not at
all, and in doubt it is needed. The test that runs every script is the guarantee.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from literate.takeaway import effects
from literate.takeaway.effects import altered, bound, mentioned, roots


@dataclass(eq=False)
class Value:
    """An object that a name may stand for."""

    statements: set[ast.stmt]  # Those that made it and changed it.
    kind: str = ""  # "import", "stream" or "figure".
    functions: set[ast.AST] = field(default_factory=set)  # Using it may run these.


class Tracer:
    """Reads a page's blocks in order."""

    def __init__(self) -> None:
        self.names: dict[str, set[Value]] = defaultdict(lambda: {Value(set())})
        self.needs: dict[ast.stmt, set[ast.stmt]] = defaultdict(set)
        self.calls: dict[ast.stmt, list[ast.Call]] = defaultdict(list)
        self.idle: set[ast.AST] = set()  # Steps that only print or draw.
        self.settings: set[ast.stmt] = set()
        self.wanted: set[ast.stmt] = set()

    def block(self, tree: ast.Module) -> set[ast.stmt]:
        """Read one more block, and give every statement that it needs."""
        self.wanted = {*self.settings}
        for top in tree.body:
            for step, surely in _steps(top):
                self._step(step, top, surely)
            if effects.SETTING.search(ast.unparse(top)):
                self.settings.add(top)
        # A function is copied in order to be called, even if its block does not.
        self.wanted |= _statements(self._reach(bound(tree)))
        while new := set().union(*(self.needs[s] for s in self.wanted)) - self.wanted:
            self.wanted |= new
        return self.wanted

    def _step(self, step: ast.AST, top: ast.stmt, surely: bool) -> None:
        # A function's body is read when the function is used.
        now = step.args if isinstance(step, ast.FunctionDef) else step
        used = self._reach(mentioned(now))
        self.wanted |= _statements(used)
        functions = {function for value in used for function in value.functions}
        outside = [mentioned(f).intersection(altered(f)) for f in functions]
        changed = self._values(set(altered(now)).union(*outside))
        # To use a generator is to move it on, and to use a figure is to add to it.
        changed |= {value for value in used if value.kind in ("stream", "figure")}
        calls = effects.calls_in(now, *functions)
        # What a page tries is there for the error that it may raise.
        tried = isinstance(top, ast.Try) and step in top.body
        call = step.value if isinstance(step, ast.Expr) else None
        if isinstance(call, ast.Call) and not tried:
            is_output = any(effects.PRINTS(c) or effects.DRAWS(c) for c in calls)
            if is_output and not changed:
                self.idle.add(step)
                return
            # A call whose result is thrown away is there for its effect.
            if not (is_output or self._draws(call) or effects.CHANGES(call)):
                changed |= self._values(roots(call).union(*map(roots, call.args[:1])))
        self.needs[top] |= _statements(used)
        self.calls[top] += calls
        for value in changed:
            if value.kind != "import":
                value.statements.add(top)
        values = self._made(step, top)
        for name in bound(step):
            self.names[name] = values if surely else values | self.names[name]

    def _made(self, step: ast.AST, top: ast.stmt) -> set[Value]:
        """What the names that `step` assigns then stand for."""
        if isinstance(step, ast.Import | ast.ImportFrom):
            return {Value({top}, "import")}
        if isinstance(step, ast.FunctionDef):
            return {Value({top}, functions={step})}
        source = getattr(step, "value", None) or step
        kind = "stream" if effects.MAKES_STREAM(source) else ""
        # A result, such as a fit, may keep a function that was passed but not called.
        called = map(roots, effects.calls_in(source))
        passed = self._values(mentioned(source).difference(*called))
        functions = {function for value in passed for function in value.functions}
        functions |= {node for node in ast.walk(source) if isinstance(node, ast.Lambda)}
        new = Value({top}, "figure" if self._draws(source) else kind, functions)
        return {new, *self._values(_aliased(source))}

    def _draws(self, node: ast.AST) -> bool:
        kinds = {value.kind for value in self._values(roots(node))}
        return effects.DRAWS(node) or "figure" in kinds

    def _reach(self, names: set[str]) -> set[Value]:
        """The values of `names`, and those that their functions look up."""
        values = self._values(names)
        more = names.union(*(mentioned(f) for v in values for f in v.functions))
        return values if more == names else self._reach(more)

    def _values(self, names: set[str]) -> set[Value]:
        return {value for name in names for value in self.names[name]}


def _steps(node: ast.AST, surely: bool = True) -> Iterator[tuple[ast.AST, bool]]:
    """A statement's simple parts, in order, and whether each is sure to run."""
    match node:
        case ast.For(target, source) | ast.withitem(source, ast.expr() as target):
            yield ast.Assign([target], source), surely
            for part in getattr(node, "body", []) + getattr(node, "orelse", []):
                yield from _steps(part, surely)
        case ast.If() | ast.While() | ast.Try() | ast.ExceptHandler() | ast.With():
            for part in ast.iter_child_nodes(node):
                yield from _steps(part, surely and isinstance(node, ast.With))
        case _:
            yield node, surely


def _statements(values: set[Value]) -> set[ast.stmt]:
    return {statement for value in values for statement in value.statements}


def _aliased(node: ast.AST) -> set[str]:
    """The names whose objects `node` gives, or gives part of, without copying."""
    match node:
        case ast.Name(name):
            return {name}
        case ast.Subscript(part) | ast.Attribute(part):
            return _aliased(part)
        case (
            ast.Tuple(parts)
            | ast.List(parts)
            | ast.Call(ast.Name("zip" | "enumerate"), parts)
        ):
            return set().union(*map(_aliased, parts))
    return set()
