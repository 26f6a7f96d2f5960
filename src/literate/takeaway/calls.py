"""What a call into a library does to its receiver, its arguments and the world.

The page's own functions are followed statement by statement. A library's cannot
be, so they are judged by name. A name in no list gets the cautious reading: the
call runs any function and advances any stream that it can reach, its result may
be part of its receiver, and if that result is thrown away it changed the receiver.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import PurePath

from literate.takeaway.things import (
    Step,
    Thing,
    Value,
    container,
    elements,
    listed,
    of_kind,
    reachable,
    stream,
    union,
    view,
)


def named(patterns: str) -> Callable[[str], object]:
    """A test of whether a dotted path ends in one of the spaced `patterns`."""
    return re.compile(rf"(^|\.)({'|'.join(patterns.split())})$").search


PRINTS = named(r"print pprint pp print_\w+ info help display sys\.stdout\.\w+")
DRAWS = named(r"plot plot_\w+ hist boxplot scatter_matrix matplotlib\.pyplot\.\w+")
ENDS_FIGURE = named("show close")
READS_FIGURE = named(r"get_\w+ xlim ylim xticks yticks axis savefig")
MEASURES_FIGURE = named(r"hist hist2d get_[xy]\w+ xlim ylim")
SETS_OPTION = named(
    r"""set_printoptions seterr set_option reset_option filterwarnings simplefilter
    resetwarnings setlocale setrecursionlimit chdir style\.use matplotlib\.use rc
    rcdefaults (rcParams|environ|sys\.path)\.(update|append|insert|setdefault)"""
)
CHANGES_RECEIVER = named(
    r"""append appendleft extend insert add update remove discard clear sort reverse
    pop popleft popitem setdefault fill resize put __\w+__
    (set|add|new|remove|calc|encode|resolve|prune|reroot|retain|scale)_\w+"""
)
CHANGES_ARGUMENT = named(
    r"""shuffle fill_diagonal put put_along_axis place putmask copyto at heap\w+
    insort\w* setattr delattr setitem iadd"""
)
DRAWS_AT_RANDOM = named(r"rvs sample resample bootstrap \w+_test")
USES_GLOBAL_GENERATOR = named(r"random\.[a-z_]+")
MAKES_GENERATOR = named(
    r"default_rng Generator RandomState Random SeedSequence PCG64 qmc\.[A-Z]\w+"
)
MAKES_STREAM = named(
    r"""builtins\.(iter|map|filter|reversed) itertools\.[\w.]+ \w+_iter iter\w+
    nditer finditer spawn StringIO BytesIO csv\.\w+ defaultdict cache lru_cache"""
)
KEEPS_STREAMS = named(r"partial vectorize [A-Z]\w*")
COLLECTS = named("list tuple set frozenset sorted deque")
GIVES_VIEW = named(
    r"""as\w*array atleast_\dd reshape ravel squeeze transpose swapaxes moveaxis
    expand_dims broadcast_\w+ \w*split flip\w* diag diagonal real nan_to_num
    sliding_window_view dict vars builtins\.(max|min) random\.choice"""
)
GIVES_NEW = named(
    r"""numpy\.(?!vectorize)[\w.]+ math\.\w+ len range int float str bool round abs
    sum mean std var cumsum max min argmax argmin astype flatten tolist deepcopy
    (log)?(pdf|pmf|cdf|sf) ppf isf rvs sample interval dropna fillna isna notna isin
    between any all count unique median quantile clip fullmatch contains startswith
    replace strip lower casefold join format"""
)
OPENS = named("open")
LISTS_FILES = named("glob rglob iterdir listdir scandir walk")
READS_FILE = named(
    r"open read_\w+ load\w* genfromtxt fromfile exists is_?file stat getsize"
)
WRITES_FILE = named(
    r"""write write_\w+ touch unlink save\w* tofile os\.remove
    to_(csv|json|excel|pickle|parquet)"""
)
MOVES_FILES = named(r"mkdir makedirs rmdir shutil\.\w+ os\.(rename|replace)")
PATH_METHOD = named("(read|write)_(text|bytes) touch unlink exists is_file stat open")
ANY_FILE = ""


@dataclass
class Call:
    """One call. `path` is dotted for an import, and a bare name for a method."""

    path: str
    receiver: Value
    positional: list[Value]
    keywords: dict[str, Value]
    unpacked: Value  # whatever came from *args and **kwargs
    discarded: bool = False

    @property
    def arguments(self) -> Value:
        return union([*self.positional, *self.keywords.values(), self.unpacked])

    @property
    def inputs(self) -> Value:
        return self.receiver | self.arguments

    def to(self, path: str, receiver: Value) -> "Call":
        return replace(self, path=path, receiver=receiver)

    def argument(self, position: int, *names: str) -> Value:
        by_name = [self.keywords.get(name, set()) for name in names]
        return union([*self.positional[position : position + 1], *by_name])


class World:
    """The state that outlives a statement, and the step now acting on it."""

    def __init__(self, call_back: Callable[[Value], Value]) -> None:
        self.call_back = call_back
        self.step = Step()
        self.options = Thing()
        self.global_generator = Thing("stream")
        self.figure = Thing("figure")
        self.files: dict[str, Thing] = defaultdict(Thing)

    def read(self, value: Value) -> None:
        for thing in value:
            self.step.needs |= thing.changed_by

    def change(self, value: Value, now_holding: Value | None = None) -> None:
        for thing in value:
            if thing.kind == "imported":
                self.options.changed_by.add(self.step)
            elif thing.kind != "text":
                thing.changed_by.add(self.step)
                thing.parts = None
                thing.holds |= now_holding or set()
                if thing.items is not None:
                    thing.items |= now_holding or set()

    def use(self, value: Value, *, advancing: bool = True) -> Value:
        """Hand `value` to unknown code. Gives what the functions in it return."""
        reached = reachable(value)
        self.read(reached - of_kind(reached, "figure"))
        if advancing:
            self.change(of_kind(reached, "stream"))
        return self.call_back(reached)

    def call(self, call: Call) -> Value:
        """Apply the effects of a library call, and give its result."""
        result = Thing()
        printing = bool(PRINTS(call.path)) and not of_kind(
            call.keywords.get("file", set()), "stream"
        )
        made = {result} if KEEPS_STREAMS(call.path) else set()
        returned = self.use(call.inputs | made, advancing=not printing)
        wrote = self._touch_files(call)
        self._touch_global_generator(call)
        self.step.prints |= printing or self._is_verbose(call)
        if SETS_OPTION(call.path):
            self.change({self.options})
        elif DRAWS(call.path) or of_kind(call.inputs, "figure"):
            if figures := self._draw(call):
                return figures | {result} if not MEASURES_FIGURE(call.path) else set()
        elif not (printing or wrote):
            self._change_in_place(call)
        if OPENS(call.path):
            return {Thing("stream", changed_by=f.changed_by) for f in wrote or {result}}
        return self._result(call, result, returned)

    @staticmethod
    def _is_verbose(call: Call) -> bool:
        options = union(thing.holds for thing in call.keywords.get("options", ()))
        names = {thing.name for thing in call.arguments | options} | {*call.keywords}
        return bool(names & {"sys.stdout", "disp", "verbose"})

    def _draw(self, call: Call) -> Value:
        """The figures drawn on: none if the call only handles axes, as zip does."""
        if call.path.startswith("builtins.") or call.path.endswith("get_cmap"):
            return set()
        figures = of_kind(call.inputs, "figure") | {self.figure}
        if READS_FIGURE(call.path):
            self.read(figures)
        self.step.draws_on = self.figure
        if ENDS_FIGURE(call.path):
            self.step.shows |= call.path.endswith("show")
            self.figure = Thing("figure")
        else:
            self.change(figures)
        return figures

    def _change_in_place(self, call: Call) -> None:
        if CHANGES_ARGUMENT(call.path):
            changed = call.argument(0) | call.receiver
            self.change(changed, union(call.positional[1:]))
        elif call.discarded or CHANGES_RECEIVER(call.path):
            added = call.arguments
            if call.path in ("extend", "update"):
                added = added | elements(added)
            self.change(call.receiver, added)
        self.change(call.keywords.get("out", set()))
        for keyword in call.keywords:
            if keyword in ("inplace", "copy") or keyword.startswith("overwrite_"):
                self.change(call.receiver or call.argument(0))

    def _touch_global_generator(self, call: Call) -> None:
        seeded = self.global_generator.changed_by
        by_default = DRAWS_AT_RANDOM(call.path) and not of_kind(call.inputs, "stream")
        directly = USES_GLOBAL_GENERATOR(call.path) and not MAKES_GENERATOR(call.path)
        if directly or (seeded and by_default):
            self.use({self.global_generator})

    def _touch_files(self, call: Call) -> Value:
        """Read the files that the call reads, and give those that it writes."""
        on_path = bool(call.receiver and PATH_METHOD(call.path))
        path = call.argument(0, "file", "fname", "path", "path_or_buf")
        path = call.receiver if on_path else path
        if of_kind(call.receiver | path, "stream"):
            return set()  # an open file keeps its own account
        names = {
            PurePath(thing.name).name if thing.kind == "text" else ANY_FILE
            for thing in path
        }
        mentioned = {PurePath(t.name).name for t in of_kind(call.arguments, "text")}
        modes = {thing.name for thing in call.argument(0 if on_path else 1, "mode")}
        opens = OPENS(call.path) and set("".join(modes)) & set("wax+")
        renames = call.path == "rename" and of_kind(call.receiver, "text")
        moves = MOVES_FILES(call.path) or renames
        written = {ANY_FILE} if moves else set()
        if opens or WRITES_FILE(call.path):
            written = names
        if written or READS_FILE(call.path):
            mentioned |= names | {ANY_FILE}
            if ANY_FILE in names or moves:
                mentioned = set(self.files)
        elif PRINTS(call.path):
            mentioned = set()
        elif LISTS_FILES(call.path):
            mentioned = set(self.files)
        else:
            mentioned -= {ANY_FILE}
        self.read({self.files[name] for name in mentioned & set(self.files)})
        files = {self.files[name] for name in written}
        self.change(files)
        return files

    def _result(self, call: Call, result: Thing, returned: Value) -> Value:
        path, inputs = call.path, call.inputs
        streams = of_kind(inputs, "stream")
        if path in ("builtins.zip", "builtins.enumerate"):
            parts = [elements(value) for value in call.positional]
            parts = [set(), *parts[:1]] if path.endswith("enumerate") else parts
            row = container(union(parts) | elements(call.unpacked), parts or None)
            return stream(row, inputs)
        if path.endswith(".Path") and len(call.positional) == 1:
            return {Thing("text", t.name) if t.kind == "text" else t for t in inputs}
        if MAKES_GENERATOR(path):
            return stream(set(), streams)
        if MAKES_STREAM(path):
            contents = elements(inputs) | returned
            contents = {thing for thing in contents if not thing.function}
            made = stream(set(), set()) if path == "spawn" else view(contents)
            return stream(made, inputs)
        if COLLECTS(path):
            return container(elements(call.argument(0)))
        if path in ("copy", "copy.copy", "numpy.copy"):
            return {Thing(holds=union(thing.holds for thing in inputs))} | streams
        if path.endswith("deepcopy") and of_kind(reachable(inputs), "stream"):
            return stream(set(), set())
        if path == "builtins.getattr":
            return view(inputs)
        if path == "builtins.next":
            return elements(inputs)
        if GIVES_VIEW(path) or "copy" in call.keywords:
            return view(inputs - streams | elements(streams))
        if "out" in call.keywords:
            return call.keywords["out"]
        if path == "builtins.sum":
            result.holds |= listed(elements(inputs))
        if GIVES_NEW(path):
            return {result}
        result.holds |= inputs if KEEPS_STREAMS(path) else inputs - streams
        if "." in path:
            return {result}
        if generators := of_kind(call.receiver, "stream"):
            result.holds.clear()  # a draw keeps no tie to its generator
            return {result} | elements(generators) | returned
        return {result} | view(call.receiver) | returned
