"""What a piece of code reads and changes, judged from its names alone."""

import ast
import functools
import re
from collections.abc import Callable, Iterator


def named(patterns: str) -> Callable[[ast.AST], bool]:
    """A test for a call whose dotted name ends in one of the spaced `patterns`."""
    ending = re.compile(rf"(^|\.)({'|'.join(patterns.split())})$")
    return lambda node: (
        isinstance(node, ast.Call) and bool(ending.search(ast.unparse(node.func)))
    )


PRINTS = named(r"print print_\w+ info")
DRAWS = named(r"plt\.\w+ plot plot[_.]\w+ hist")
SHOWS = named(r"plt\.show")
# A stream is changed by any use, as a random generator is.
MAKES_STREAM = named(r"default_rng spawn iter open StringIO pm\.Model")
# Other calls are taken to change something only if their result is thrown away.
CHANGES = named(r"append extend insert add update pop setdefault sort open calc_\w+")
# Every later block runs under these.
SETTING = re.compile(r"\.(set_\w*options?|seterr|filterwarnings|rcParams|environ)\b")

_FILE_NAME = re.compile(r"[\w/-]+\.[a-z]{2,4}")


@functools.lru_cache(maxsize=10_000)
def mentioned(node: ast.AST) -> set[str]:
    """The names that `node` takes from outside itself. A file's name is one too."""
    match node:
        case ast.Name(name, ast.Load() | ast.Del()) | ast.AugAssign(ast.Name(name)):
            return {name}.union(*map(mentioned, ast.iter_child_nodes(node)))
        case ast.Constant(str(text)) if _FILE_NAME.fullmatch(text):
            return {text}
        case ast.Constant(str(text)):  # A model formula, or a pandas query.
            code = re.findall(r"@\w+|[\w.]+\(.*?\)", text)
            return set(re.findall(r"\w+", " ".join(code)))
    names = set().union(*map(mentioned, ast.iter_child_nodes(node)))
    if loops := getattr(node, "generators", None):
        targets = [bound(loop.target) for loop in loops]
        return names.difference(*targets) | mentioned(loops[0].iter)
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        local = map(bound, ast.iter_child_nodes(node))
        return names.difference(*local) | mentioned(node.args)
    return names


def bound(node: ast.AST) -> set[str]:
    """The names that `node` gives a new object, outside any scope of its own."""
    match node:
        case ast.Name(name, ast.Store()) | ast.arg(name):
            return {name}
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return {name}
        case ast.alias(name, short_name):
            return {short_name or name.partition(".")[0]}
        case ast.Lambda() | ast.comprehension() | ast.AugAssign():
            return set()
    return set().union(*map(bound, ast.iter_child_nodes(node)))


def calls_in(*nodes: ast.AST) -> list[ast.Call]:
    return [part for n in nodes for part in ast.walk(n) if isinstance(part, ast.Call)]


def roots(node: ast.AST) -> set[str]:
    """The names that an item, an attribute or a method's result comes from."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return mentioned(node)


def altered(node: ast.AST) -> Iterator[str]:
    """The names whose objects `node` plainly changes in place."""
    for part in ast.walk(node):
        match part:
            case ast.Subscript(ctx=use) | ast.Attribute(ctx=use):
                yield from () if isinstance(use, ast.Load) else roots(part)
            case ast.AugAssign(ast.Name(name)):
                yield name
            case ast.Call(ast.Name("open"), [path, *_]):
                yield from mentioned(path)
            case ast.Call(ast.Attribute(receiver)) if CHANGES(part):
                yield from roots(receiver) - {"np"}
