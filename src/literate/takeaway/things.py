"""What can be known about a page's objects from its source alone."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal


@dataclass(eq=False)
class Step:
    """A statement, header or argument that a script can keep or leave out."""

    needs: set[Step] = field(default_factory=set)
    prints: bool = False
    shows: bool = False
    draws_on: Thing | None = None


@dataclass(eq=False)
class Thing:
    """An object. A stream (generator, iterator, open file) changes when used."""

    kind: Literal["data", "stream", "figure", "imported", "text"] = "data"
    name: str = ""  # an import's dotted path, or a string's text
    holds: set[Thing] = field(default_factory=set)
    items: set[Thing] | None = None  # what iterating gives, where that is known
    parts: list[Value] | None = None  # what unpacking gives, where that is known
    function: Function | None = None
    changed_by: set[Step] = field(default_factory=set)


Value = set[Thing]  # every object that an expression might give


@dataclass(frozen=True)
class Binding:
    """What a name might mean, and the steps that might have set it."""

    steps: set[Step]
    value: Value


@dataclass(eq=False)
class Scope:
    parent: Scope | None = None
    kind: Literal["function", "class", "comprehension"] = "function"
    names: dict[str, Binding] = field(default_factory=dict)
    history: list[dict[str, Binding]] = field(default_factory=list)
    declared: dict[str, Scope] = field(default_factory=dict)  # global, nonlocal
    returned: Value = field(default_factory=set)
    yielded: Value | None = None

    def owner(self, name: str) -> Scope:
        """The scope in which `name` is looked up."""
        if name in self.declared:
            return self.declared[name]
        if name in self.names or self.parent is None:
            return self
        return self.parent.owner(name)


@dataclass(frozen=True)
class Function:
    """Code of the page's own that runs later than it is written."""

    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.GeneratorExp
    scope: Scope
    defaults: dict[str, Value]


def merged(*namespaces: dict[str, Binding]) -> dict[str, Binding]:
    """Names that may have their meaning in any of `namespaces`."""
    names: dict[str, Binding] = {}
    for namespace in namespaces:
        for name, new in namespace.items():
            old = names.setdefault(name, new)
            if old is not new:
                names[name] = Binding(old.steps | new.steps, old.value | new.value)
    return names


def union(values: Iterable[Value]) -> Value:
    return set().union(*values)


def of_kind(value: Value, kind: str) -> Value:
    return {thing for thing in value if thing.kind == kind}


def reachable(value: Value) -> Value:
    """`value` and all that it holds, however deep."""
    found: Value = set()
    while value:
        found |= value
        value = union(thing.holds for thing in value) - found
    return found


def elements(value: Value) -> Value:
    """What indexing or iterating gives. A part of an array is a view of it."""
    return union(
        reachable({thing}) if thing.items is None else thing.items for thing in value
    )


def container(contents: Value, parts: list[Value] | None = None) -> Value:
    items = set(contents)
    return {Thing(holds=items, items=items, parts=parts)}


def stream(items: Value, sources: Value) -> Value:
    return {Thing("stream", holds=items | sources, items=set(items))}


def view(value: Value) -> Value:
    """Something that may be `value` itself or any part of it."""
    return reachable(value) | {Thing(holds=set(value))}


def listed(value: Value) -> Value:
    """The items of the lists in `value`, which adding lists carries over."""
    return union(thing.items for thing in value if thing.items is not None)
