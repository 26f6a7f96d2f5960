"""Which earlier steps each step of a page needs, found without running it.

The tracer walks the page as Python would, into the page's own functions and with
the names in force at each call, but it carries `Thing`s in place of real objects.
Where the path is unknown (a branch, a loop) it takes every path.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from literate.takeaway.calls import Call, World, named
from literate.takeaway.things import (
    Binding,
    Function,
    Scope,
    Step,
    Thing,
    Value,
    container,
    elements,
    listed,
    merged,
    of_kind,
    reachable,
    stream,
    union,
)

READS_ANY_NAME = named(r"builtins\.(eval|exec|globals|locals|vars|dir)")
WATCHES_ITS_BODY = named(r"suppress raises catch_warnings redirect_std\w+")


def pieces(statement: ast.AST) -> list[ast.expr]:
    """The parts of a bare call that can be kept without the call itself."""
    match statement:
        case ast.Expr(ast.Call(callee, positional, keywords)):
            parts = [callee.value] if isinstance(callee, ast.Attribute) else []
            for argument in [*positional, *(keyword.value for keyword in keywords)]:
                if isinstance(argument, ast.JoinedStr):
                    fields = argument.values
                    parts += [f.value for f in fields if type(f) is ast.FormattedValue]
                else:
                    parts.append(argument)
            plain = (ast.Name, ast.Constant, ast.Starred)
            return [part for part in parts if not isinstance(part, plain)]
    return []


class Tracer(ast.NodeVisitor):
    """`run` takes statements; `value` takes an expression and gives its objects."""

    def __init__(self) -> None:
        self.world = World(self._call_back)
        self.page = self.scope = Scope()
        self.steps: dict[ast.AST, Step] = defaultdict(Step)
        self._loops: list[Step] = []
        self._running: set[ast.AST] = set()
        self._called_back: Value | None = None
        self._expected_to_raise: set[ast.AST] = set()

    def run(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            if self.scope is not self.page:
                self.visit(statement)
                continue
            header, step = self.world.step, self.steps[statement]
            for node in [statement, *pieces(statement)]:
                self.steps[node].needs.add(header)
                step.needs.add(self.steps[node])
            with self._as_step(step):
                self.visit(statement)

    def steps_in(self, statements: Sequence[ast.stmt]) -> dict[ast.AST, Step]:
        nodes = (node for statement in statements for node in ast.walk(statement))
        return {node: self.steps[node] for node in nodes if node in self.steps}

    def steps_behind(self, function: ast.FunctionDef) -> set[Step]:
        """What a function would need if it were called now."""
        steps: set[Step] = set()
        waiting: list[ast.AST] = [function]
        for node in waiting:
            for name in _free_names(node) & self.page.names.keys():
                binding = self.page.names[name]
                steps |= binding.steps
                for thing in reachable(binding.value):
                    steps |= thing.changed_by
                    if thing.function and thing.function.node not in waiting:
                        waiting.append(thing.function.node)
        return steps

    def value(self, node: ast.expr | None) -> Value:
        if node is None:
            return set()
        with self._as_step(self.steps.get(node, self.world.step)):
            return self.visit(node)

    def generic_visit(self, node: ast.AST) -> Value:
        """An operator, a test or a format: it uses its operands, and is new."""
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                advancing = not isinstance(node, ast.FormattedValue)
                self.world.use(self.value(child), advancing=advancing)
        return {Thing()}

    @contextmanager
    def _as_step(self, step: Step) -> Iterator[None]:
        outer, self.world.step = self.world.step, step
        yield
        self.world.step = outer

    @contextmanager
    def _in_scope(self, scope: Scope) -> Iterator[Scope]:
        outer, self.scope = self.scope, scope
        yield scope
        self.scope = outer

    @contextmanager
    def _may_stop_anywhere(self) -> Iterator[None]:
        before, start = dict(self.scope.names), len(self.scope.history)
        yield
        self.scope.names = merged(before, *self.scope.history[start:])

    # Names

    def _look_up(self, name: str) -> Value:
        binding = self.scope.owner(name).names.get(name)
        if binding is None:
            return {Thing("imported", f"builtins.{name}")}
        self.world.step.needs |= binding.steps
        return binding.value

    def _bind(self, name: str, value: Value, *, surely: bool = True) -> None:
        scope = self.scope.declared.get(name, self.scope)
        new = {name: Binding({self.world.step}, value)}
        scope.history.append(new)
        if surely and scope is self.scope:
            scope.names.update(new)
        else:
            scope.names = merged(scope.names, new)

    def _assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self._bind(name, value)
            case ast.Starred(rest):
                self._assign(rest, container(value))
            case ast.Tuple(targets) | ast.List(targets):
                known = {t for t in value if len(t.parts or ()) == len(targets)}
                others = self._iterate(value - known)
                self.world.read(known)
                for place, part in enumerate(targets):
                    found = union(t.parts[place] for t in known if t.parts)
                    self._assign(part, found | others)
            case ast.Attribute(owner) | ast.Subscript(owner):
                index = self.value(getattr(target, "slice", None))
                self.world.use(index)
                self.world.change(self.value(owner), value)

    def _iterate(self, value: Value) -> Value:
        # Taking an item out of a list does not yet use the item.
        lists = {t for t in value if t.kind == "data" and t.items is not None}
        self.world.read(lists)
        self.world.use(value - lists)
        return elements(value)

    def visit_Name(self, node: ast.Name) -> Value:
        return self._look_up(node.id)

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            package = alias.name.partition(".")[0]
            name, path = (alias.asname, alias.name) if alias.asname else (package,) * 2
            # `import a.b` adds to what an earlier `import a.c` gave.
            earlier = self.scope.names.get(name, Binding(set(), set())).value
            if not alias.asname and any(thing.name == path for thing in earlier):
                self._look_up(name)
            self._bind(name, {Thing("imported", path)})

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        for alias in node.names:
            if alias.name == "*" or node.module == "__future__":
                self.world.change({self.world.options})
            path = f"{node.module}.{alias.name}"
            self._bind(alias.asname or alias.name, {Thing("imported", path)})

    def visit_Global(self, node: ast.Global) -> None:
        self.scope.declared.update(dict.fromkeys(node.names, self.page))

    def visit_Nonlocal(self, node: ast.Nonlocal) -> None:
        self.scope.declared.update({n: self.scope.owner(n) for n in node.names})

    def visit_Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        for target in node.targets:
            self._assign(target, value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        self.value(node.annotation)
        if node.value:
            self._assign(node.target, self.value(node.value))

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        old, operand = self.value(node.target), self.value(node.value)
        self.world.use(old | operand)
        self.world.change(old - of_kind(old, "imported"), listed(operand))
        self._assign(node.target, old - of_kind(old, "text") | {Thing()})

    def visit_NamedExpr(self, node: ast.NamedExpr) -> Value:
        value, scope = self.value(node.value), self.scope
        while scope.kind == "comprehension" and scope.parent:
            scope = scope.parent
        with self._in_scope(scope):
            self._bind(node.target.id, value, surely=False)
        return value

    def visit_Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            self.value(target)
            self._assign(target, set())

    # Control

    def visit_If(self, node: ast.If) -> None:
        self.world.use(self.value(node.test))
        before = dict(self.scope.names)
        self.run(node.body)
        after_body, self.scope.names = self.scope.names, before
        self.run(node.orelse)
        self.scope.names = merged(after_body, self.scope.names)

    def visit_For(self, node: ast.For | ast.While) -> None:
        source = self.value(node.iter) if isinstance(node, ast.For) else set()
        self._loops.append(self.world.step)
        for _ in range(2):  # the second turn sees what the first one left
            with self._may_stop_anywhere():
                if isinstance(node, ast.For):
                    self._assign(node.target, self._iterate(source))
                else:
                    self.world.use(self.value(node.test))
                self.run(node.body)
        self._loops.pop()
        with self._may_stop_anywhere():
            self.run(node.orelse)

    visit_While = visit_For

    def visit_Break(self, node: ast.Break | ast.Continue) -> None:
        self._loops[-1].needs.add(self.world.step)

    visit_Continue = visit_Break

    def visit_Try(self, node: ast.Try | ast.TryStar) -> None:
        if node.handlers:
            self._expected_to_raise.add(node.body[-1])
        with self._may_stop_anywhere():
            self.run(node.body)
        for handler in node.handlers:
            with self._may_stop_anywhere():
                self.value(handler.type)
                if handler.name:
                    self._bind(handler.name, {Thing()})
                self.run(handler.body)
        with self._may_stop_anywhere():
            self.run(node.orelse)
        self.run(node.finalbody)
        # Any step of the body might be the one that raises.
        for part, step in self.steps_in(node.body).items():
            if not _only_displays(part, step):
                self.world.step.needs.add(step)

    visit_TryStar = visit_Try

    def visit_With(self, node: ast.With) -> None:
        watched = False
        for item in node.items:
            context = self.value(item.context_expr)
            self.world.use(context)
            if item.optional_vars:
                self._assign(item.optional_vars, context)
            opener = getattr(item.context_expr, "func", item.context_expr)
            watched |= bool(WATCHES_ITS_BODY(ast.unparse(opener)))
        if watched:
            with self._may_stop_anywhere():
                self.run(node.body)
            self.world.step.needs.update(self.steps_in(node.body).values())
        else:
            self.run(node.body)

    def visit_Match(self, node: ast.Match) -> None:
        subject = self.value(node.subject)
        self.world.use(subject)
        for case in node.cases:
            with self._may_stop_anywhere():
                for part in ast.walk(case.pattern):
                    if isinstance(part, ast.Name):
                        self.value(part)
                    elif name := getattr(part, "name", getattr(part, "rest", None)):
                        self._bind(name, subject | elements(subject))
                self.world.use(self.value(case.guard))
                self.run(case.body)

    # Functions and classes

    def visit_Lambda(
        self, node: ast.Lambda | ast.FunctionDef | ast.AsyncFunctionDef
    ) -> Value:
        spec = node.args
        positional = [*spec.posonlyargs, *spec.args]
        pairs = [
            *zip(positional[::-1], spec.defaults[::-1], strict=False),
            *zip(spec.kwonlyargs, spec.kw_defaults, strict=True),
        ]
        defaults = {parameter.arg: self.value(default) for parameter, default in pairs}
        for parameter in ast.iter_child_nodes(spec):
            self.value(getattr(parameter, "annotation", None))
        self.value(getattr(node, "returns", None))
        in_class = self.scope.kind == "class"
        scope = self.scope.parent if in_class and self.scope.parent else self.scope
        return {Thing(function=Function(node, scope, defaults))}

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self._bind(node.name, self._decorate(self.visit_Lambda(node), node))

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        bases = union(self.value(base) for base in node.bases)
        with self._in_scope(Scope(self.scope, "class")) as scope:
            self.run(node.body)
        members = union(binding.value for binding in scope.names.values())
        self._bind(node.name, self._decorate({Thing(holds=bases | members)}, node))

    def _decorate(
        self, value: Value, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    ) -> Value:
        for decorator in reversed(node.decorator_list):
            value = self._call(
                self.value(decorator), Call("", set(), [value], {}, set())
            )
        return value

    def visit_Return(self, node: ast.Return) -> None:
        self.scope.returned |= self.value(node.value)

    def visit_Yield(self, node: ast.Yield | ast.YieldFrom) -> Value:
        value = self.value(node.value)
        if isinstance(node, ast.YieldFrom):
            value = self._iterate(value)
        self.scope.yielded = value | (self.scope.yielded or set())
        return set()

    visit_YieldFrom = visit_Yield

    def visit_Expr(self, node: ast.Expr) -> None:
        if isinstance(node.value, ast.Call):
            self.visit_Call(node.value, node not in self._expected_to_raise)
        else:
            self.value(node.value)

    def visit_Call(self, node: ast.Call, discarded: bool = False) -> Value:
        call = Call("", set(), [], {}, set(), discarded)
        if isinstance(node.func, ast.Attribute):
            owner = self.value(node.func.value)
            callee = _members(owner, node.func.attr)
            call.path, call.receiver = (
                node.func.attr,
                owner - of_kind(owner, "imported"),
            )
            if getattr(node.func.value, "attr", "") == "plot":  # as in df.plot.bar()
                call.path = "plot"
            if not owner:
                call.receiver = {Thing()}
        else:
            callee = self.value(node.func)
            call.path = getattr(node.func, "id", "")
        for argument in node.args:
            if isinstance(argument, ast.Starred) or call.unpacked:
                call.unpacked |= self.value(argument) | {Thing()}
            else:
                call.positional.append(self.value(argument))
        for keyword in node.keywords:
            if keyword.arg:
                call.keywords[keyword.arg] = self.value(keyword.value)
            else:
                call.unpacked |= self._iterate(self.value(keyword.value))
        return self._call(callee, call)

    def _call(self, callee: Value, call: Call) -> Value:
        result: Value = set()
        imported = of_kind(callee, "imported")
        for path in {thing.name for thing in imported}:
            result |= self.world.call(call.to(path, set()))
            if READS_ANY_NAME(path):
                names = list(self.page.names)
                self.world.use(union(self._look_up(name) for name in names))
        for thing in callee:
            if thing.function:
                result |= self._invoke(thing, call)
        objects = {thing for thing in callee - imported if not thing.function}
        if objects or call.receiver:
            result |= self.world.call(call.to(call.path, call.receiver | objects))
        return result

    def _invoke(self, thing: Thing, call: Call) -> Value:
        """Follow a call into one of the page's own functions."""
        assert thing.function
        node = thing.function.node
        if node in self._running:
            return call.arguments
        self._running.add(node)
        self.world.read({thing})
        with self._in_scope(Scope(thing.function.scope)) as scope:
            if isinstance(node, ast.GeneratorExp):
                self.visit_ListComp(node)
            else:
                self._bind_parameters(node.args, thing.function.defaults, call)
                if isinstance(node, ast.Lambda):
                    scope.returned = self.value(node.body)
                else:
                    self.run(node.body)
        self._running.remove(node)
        if scope.yielded is None:
            return scope.returned
        return stream(scope.yielded, {thing} | call.arguments)

    def _bind_parameters(
        self, spec: ast.arguments, defaults: dict[str, Value], call: Call
    ) -> None:
        names = [p.arg for p in [*spec.posonlyargs, *spec.args]]
        given = dict(zip(names, call.positional, strict=False)) | call.keywords
        for name in [*names, *(p.arg for p in spec.kwonlyargs)]:
            self._bind(name, given.get(name, defaults.get(name, set()) | call.unpacked))
        for rest in filter(None, [spec.vararg, spec.kwarg]):
            self._bind(rest.arg, container(call.arguments))

    def _call_back(self, reached: Value) -> Value:
        """Call each function in `reached` once, with anything else in it."""
        outermost = self._called_back is None
        called = self._called_back = self._called_back or set()
        functions = {thing for thing in reached if thing.function} - called
        called |= functions
        anything = {t for t in reached if t.kind == "data" and not t.function}
        call = Call("", set(), [], {}, anything)
        returned = union([self._invoke(function, call) for function in functions])
        if outermost:
            self._called_back = None
        return returned

    # Other expressions

    def visit_Constant(self, node: ast.Constant) -> Value:
        return {Thing("text", node.value)} if isinstance(node.value, str) else set()

    def visit_Attribute(self, node: ast.Attribute) -> Value:
        owner = self.value(node.value)
        objects = owner - of_kind(owner, "imported")
        if node.attr != "flat":
            self.world.read(of_kind(owner, "figure"))
        returned = self.world.use(objects)
        return _members(owner, node.attr) | objects | elements(objects) | returned

    def visit_Subscript(self, node: ast.Subscript) -> Value:
        items = self._iterate(owner := self.value(node.value))
        self.world.use(self.value(node.slice))
        if of_kind(owner, "imported"):  # as in np.r_[1, 2]
            return items - of_kind(items, "imported") | {Thing()}
        if isinstance(node.slice, ast.Slice):
            lists = {thing for thing in owner if thing.items is not None}
            return container(elements(lists)) | elements(owner - lists)
        return items

    def visit_BinOp(self, node: ast.BinOp) -> Value:
        operands = self.value(node.left) | self.value(node.right)
        self.world.use(operands)
        return {Thing(holds=listed(operands))}

    def visit_BoolOp(self, node: ast.BoolOp) -> Value:
        value = union([self.value(operand) for operand in node.values])
        self.world.use(value)
        return value

    def visit_IfExp(self, node: ast.IfExp) -> Value:
        self.world.use(self.value(node.test))
        return self.value(node.body) | self.value(node.orelse)

    def visit_Starred(self, node: ast.Starred) -> Value:
        return self._iterate(self.value(node.value))

    def visit_Tuple(self, node: ast.Tuple | ast.List | ast.Set) -> Value:
        parts = [self.value(item) for item in node.elts]
        starred = any(isinstance(item, ast.Starred) for item in node.elts)
        return container(union(parts), None if starred else parts)

    visit_List = visit_Set = visit_Tuple

    def visit_Dict(self, node: ast.Dict) -> Value:
        contents: Value = set()
        for key, item in zip(node.keys, node.values, strict=True):
            value = self.value(item)
            contents |= self.value(key) | value if key else self._iterate(value)
        return container(contents)

    def visit_ListComp(
        self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
    ) -> Value:
        with self._in_scope(Scope(self.scope, "comprehension")):
            for loop in node.generators:
                self._assign(loop.target, self._iterate(self.value(loop.iter)))
                for test in loop.ifs:
                    self.world.use(self.value(test))
            if isinstance(node, ast.DictComp):
                return container(self.value(node.key) | self.value(node.value))
            return container(self.value(node.elt))

    visit_SetComp = visit_DictComp = visit_ListComp

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> Value:
        # Its first iterable is fixed now; the rest runs whenever it is used.
        source = self.value(node.generators[0].iter)
        later = Thing(function=Function(node, self.scope, {}))
        return stream(elements(self.visit_ListComp(node)), {later} | source)


def _free_names(function: ast.AST) -> set[str]:
    nodes = list(ast.walk(function))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    local = {node.arg for node in nodes if isinstance(node, ast.arg)}
    local |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return {name.id for name in names} - local


def _only_displays(node: ast.AST, step: Step) -> bool:
    match node:
        case ast.Expr(ast.Call(ast.Name("print") | ast.Attribute())):
            return step.prints or bool(step.draws_on)
    return False


def _members(owner: Value, name: str) -> Value:
    modules = of_kind(owner, "imported")
    return {Thing("imported", f"{module.name}.{name}") for module in modules}
