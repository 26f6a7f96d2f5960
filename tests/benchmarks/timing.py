"""CPU time, and the table cells that report it."""

import statistics
import sys
import time
from dataclasses import dataclass, field

import likelier as lk

RUNS = 3
TURNS = 7
ENOUGH = 1.0  # Seconds. A cell that has taken this long starts no further run.


def timed(run, *arguments):
    """The median time of as many repeats as fit in a twentieth of a second."""
    times = []
    while sum(times) < 0.05:
        began = time.process_time()
        answer = run(*arguments)
        times.append(time.process_time() - began)
    return statistics.median(times), answer


@dataclass
class Cost:
    """The milliseconds of each run, by whether its answer was right."""

    right: list = field(default_factory=list)
    wrong: list = field(default_factory=list)
    failures: int = 0

    def add(self, seconds, is_right):
        (self.right if is_right else self.wrong).append(1000 * seconds)
        return self

    @property
    def median(self):
        return statistics.median(self.right)

    def cell(self, baseline=None):
        if not self.right:
            return f"wrong, in {min(self.wrong):,.0f}" if self.wrong else "no answer"
        text = f"{self.median:,.1f}"
        if baseline and baseline.right:
            ratio = self.median / baseline.median
            text += f" ({ratio:.{1 if ratio >= 1 else 2}f}×)"
        if others := len(self.wrong) + self.failures:
            text += f", {len(self.right)} of {len(self.right) + others} right"
        return text


def measure(run, is_right, units=lambda answer: 1):
    """The cost of `run(seed)`, for each unit of work that its answer holds."""
    cost, spent = Cost(), 0
    for seed in range(RUNS):
        try:
            seconds, answer = timed(run, seed)
        except (lk.InferenceError, RuntimeError) as error:
            print(f"Seed {seed} gave no answer: {error}", file=sys.stderr)
            cost.failures += 1
            continue
        cost.add(seconds / units(answer), is_right(answer))
        spent += seconds
        if spent > ENOUGH and cost.right:
            break
    return cost


def measure_in_turn(runs, is_right):
    """The costs of runs that need no seed. Taking turns evens out a busy machine."""
    costs, verdicts = [Cost() for _ in runs], [is_right(run(0)) for run in runs]
    for _ in range(TURNS):
        for run, cost, verdict in zip(runs, costs, verdicts, strict=True):
            cost.add(timed(run, 0)[0], verdict)
    return costs


def beside(label, ours, *theirs):
    """A table's row: Likelier's cost, then each peer's with its ratio."""
    return [label, ours.cell(), *(cost.cell(ours) for cost in theirs)]
