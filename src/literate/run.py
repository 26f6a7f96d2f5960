"""Evaluate a page's blocks and checks, in order, as Sybil examples."""

import contextlib
import doctest
import numbers
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sybil import Document, Example, Region
from sybil.example import SybilFailure

from literate.files import REMEDY, FileWatch
from literate.page import Block, Check, Fault, Page, Slider
from literate.sandbox import Emitted, capture, fresh_state

_EXACT = doctest.DONT_ACCEPT_TRUE_FOR_1 | doctest.DONT_ACCEPT_BLANKLINE


@dataclass
class Result:
    """What one step did. `figures` holds whatever the run's `draw` returned."""

    printed: str = ""
    figures: list[str] = field(default_factory=list)
    frame_labels: list[str] = field(default_factory=list)
    raised: bool = False
    seconds: float = 0.0
    fault: Fault | None = None


def lay_out(figure: Figure) -> str:
    """Do enough of the drawing to meet its errors and warnings, and keep nothing."""
    figure.draw_without_rendering()
    return ""


def run_page(page: Page, draw: Callable[[Figure], str] = lay_out) -> list[Result]:
    """Run a whole page, and give one result for each of `page.steps`."""
    with start(page, draw) as run:
        return [run.result(index) for index in range(len(page.steps))]


def faults_of(page: Page, results: list[Result]) -> list[Fault]:
    """Everything that is wrong with a page that has been run."""
    faults = [*page.faults, *(result.fault for result in results if result.fault)]
    return sorted(faults, key=lambda fault: fault.line)


@contextlib.contextmanager
def start(page: Page, draw: Callable[[Figure], str] = lay_out) -> Iterator[Run]:
    """Begin a page in an empty namespace and an empty folder."""
    with fresh_state():
        yield Run(page, draw)


class Run:
    """One pass through a page, which goes only as far as it is asked to."""

    def __init__(self, page: Page, draw: Callable[[Figure], str]) -> None:
        self.path = str(page.path)
        self.draw = draw
        self.results: list[Result] = []
        code = "".join(block.code.source for block in page.blocks)
        self.files = FileWatch(Path.cwd(), code)
        document = Document(page.text, self.path)
        document.namespace["__name__"] = "__main__"
        for step in page.steps:
            document.add(Region(step.start, step.end, step, self._evaluate))
        self.examples = list(document.examples())

    def result(self, index: int) -> Result:
        """The result of a step, after running any earlier step not yet run."""
        for example in self.examples[len(self.results) : index + 1]:
            result = Result()
            self.results.append(result)
            began = time.process_time()
            try:
                example.evaluate()
            except SybilFailure as failure:
                result.fault = Fault(example.parsed.line, failure.result)
            result.seconds = time.process_time() - began
        return self.results[index]

    def _evaluate(self, example: Example) -> str:
        """Sybil's evaluator: say what is wrong with a step, or nothing."""
        step, result = example.parsed, self.results[-1]
        try:
            if isinstance(step, Block):
                problems = list(self._block(step, example.namespace, result))
            else:
                problems = list(self._check(step, example.namespace))
        except (Exception, SystemExit) as error:
            problems = [self._describe(error)]
            result.raised = True
        return "\n".join(problems)

    def _block(
        self, block: Block, namespace: dict[str, Any], result: Result
    ) -> Iterator[str]:
        # The padding makes tracebacks give the page's own line numbers.
        source = "\n" * block.line + block.code.source
        with capture(self.draw) as emitted, self.files.watching() as at_risk:
            exec(compile(source, self.path, "exec"), namespace)
        result.printed = _tidy(emitted.stdout.getvalue())
        result.figures = emitted.figures
        if at_risk:
            yield f"The block could replace a reader's {', '.join(at_risk)}. {REMEDY}"
        if complaints := emitted.stderr.getvalue():
            yield "The block warned:\n" + "\n".join(
                dict.fromkeys(complaints.splitlines())
            )
        if difference := output_difference(block, result.printed):
            yield difference
        if block.slider:
            result.frame_labels = self._frame_labels(block.slider, namespace)
        yield from _figure_problems(block, emitted, result.frame_labels)

    def _check(self, check: Check, namespace: dict[str, Any]) -> Iterator[str]:
        value = self._observe(check.expression, namespace)
        if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
            value = value.item()
        says = f"The page says {check.numeral.text}, but {check.expression} is"
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            yield f"{says} not a single number: {value!r}"
        elif not check.numeral.agrees_with(value):
            yield f"{says} {value}."

    def _frame_labels(self, slider: Slider, namespace: dict[str, Any]) -> list[str]:
        values = self._observe(f"[*({slider.expression})]", namespace)
        return [_label(value) for value in values]

    def _observe(self, expression: str, namespace: dict[str, Any]) -> Any:
        """Evaluate a comment. Readers never run it, so it must leave no trace."""
        before = _generator_states(namespace)
        with capture(self.draw) as emitted:
            value = eval(expression, dict(namespace))
        if noise := emitted.stdout.getvalue() + emitted.stderr.getvalue():
            raise ValueError(f"{expression} printed or warned: {noise}")
        if _generator_states(namespace) != before:
            raise ValueError(
                f"{expression} draws random numbers, which changes later blocks. "
                "Compute it in a block."
            )
        return value

    def _describe(self, error: BaseException) -> str:
        """A traceback that starts in the page."""
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != self.path:
            frames = frames.tb_next
        lines = traceback.format_exception(type(error), error, frames)
        if any(result.raised for result in self.results):
            lines.append("An earlier step raised too, which may be the cause.")
        return "".join(lines).rstrip()


def output_difference(block: Block, printed: str) -> str:
    """How `printed` differs from the block's output fence; empty if it does not."""
    expected = _tidy(block.output.source) if block.output else ""
    checker = doctest.OutputChecker()
    if checker.check_output(expected, printed, _EXACT):
        return ""
    problem = "Wrong output." if block.output else "The block needs an output fence."
    flags = _EXACT | (doctest.REPORT_NDIFF if block.output else 0)
    example = doctest.Example(block.code.source, expected)
    return f"{problem} {checker.output_difference(example, printed, flags).rstrip()}"


def _figure_problems(
    block: Block, emitted: Emitted, labels: list[str]
) -> Iterator[str]:
    shown = len(emitted.figures)
    if emitted.unshown:
        yield "A figure is drawn but never shown. End the block with plt.show()."
    elif block.slider:
        if shown != len(labels) or shown < 2:
            yield (
                f"The block shows {shown} frame(s) and the slider has {len(labels)} "
                "value(s). It needs one value for each of two or more frames."
            )
    elif shown != len(block.alts):
        yield (
            f"The block shows {shown} figure(s) and has {len(block.alts)} "
            "<!-- figure: Alt text. --> comment(s). It needs one for each."
        )


def _tidy(text: str) -> str:
    """Drop the white space that a reader cannot see and an editor would strip."""
    lines = text.rstrip().split("\n") if text.strip() else []
    return "".join(line.rstrip() + "\n" for line in lines)


def _label(value: object) -> str:
    if isinstance(value, numbers.Integral):
        return f"{value:,}" if abs(int(value)) >= 10_000 else str(value)
    return f"{value:g}" if isinstance(value, float | np.floating) else str(value)


def _generator_states(namespace: dict[str, Any]) -> list[str]:
    return [
        str(value.bit_generator.state)
        for value in namespace.values()
        if isinstance(value, np.random.Generator)
    ]
