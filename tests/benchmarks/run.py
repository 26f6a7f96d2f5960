"""Time Likelier beside its peers, in CPU time on one thread, and print Markdown."""

# ruff: noqa: E402
import os

for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA"):  # Before NumPy is imported.
    os.environ[f"{pool}_NUM_THREADS"] = "1"

import argparse
import json
import math
import platform
import statistics
import sys
from importlib.metadata import version
from pathlib import Path

import judging
from contenders import CONTENDERS
from held_out import HELD_OUT
from models import TUNING
from other_timings import OTHER_JOBS, timed

import likelier as lk

MODELS = {model.__name__: model for model in TUNING + HELD_OUT}
PACKAGES = ["likelier", "numpy", "scipy", "emcee", "pymc", "nutpie", "iminuit", "arviz"]


class Saved:
    """Peers' results, kept in a file if one is given."""

    def __init__(self, path):
        self.path = path
        self.values = json.loads(path.read_text()) if path and path.exists() else {}

    def get(self, key, compute, *arguments):
        if key not in self.values:
            self.values[key] = compute(*arguments)
            if self.path:
                self.path.write_text(json.dumps(self.values, indent=1))
        return self.values[key]


def costs(job, prepare, model, reference, seeds):
    """Milliseconds for each right run; for `mcmc`, per 1,000 effective draws."""
    run, right = prepare(model), []
    for seed in range(seeds):
        try:
            seconds, answer = timed(run, seed)
        except (lk.InferenceError, RuntimeError) as error:
            print(f"{job}, seed {seed}: {error}", file=sys.stderr)
            continue
        if job == "mcmc":
            seconds *= 1000 / judging.smallest_ess(answer)
            answer = {name: judging.summary(x) for name, x in answer.items()}
        if (
            judging.are_profile_ends(answer, model)
            if job == "mle"
            else judging.matches(answer, reference)
        ):
            right.append(1000 * seconds)
    return right


def cell(right, runs, ours):
    parts = []
    if right:
        cost = statistics.median(right)
        parts.append(f"{cost:,.1f}" + (f" ({cost / ours:.1f}×)" if ours > 0 else ""))
    if len(right) < runs:
        parts.append(f"{len(right)} of {runs} right")
    return ", ".join(parts)


def side_by_side(job, options, saved):
    contenders = {
        who: prepare
        for who, prepare in CONTENDERS[job].items()
        if not (options.peers_only and who == "likelier")
    }
    unit = "ms per 1,000 effective draws" if job == "mcmc" else "ms"
    yield [f"`{job}`: {unit} (ratio to Likelier)", *contenders]
    for name in options.models:
        model, row, ours, reference = MODELS[name](), [name], math.nan, None
        if (job == "mle" and not model.has_mle) or (
            job == "grid" and len(model.priors) > 2
        ):
            continue
        if job != "mle":
            reference = saved.get(
                f"{name}/posterior", judging.posterior_reference, model
            )
        for who, prepare in contenders.items():
            arguments = job, prepare, model, reference, options.seeds
            if who == "likelier":
                right, runs = costs(*arguments), options.seeds
                ours = statistics.median(right) if right else math.nan
            else:
                right, runs = saved.get(
                    f"{name}/{job}/{who}", lambda a: (costs(*a), a[-1]), arguments
                )
            row.append(cell(right, runs, math.nan if who == "likelier" else ours))
        yield row


def print_table(rows):
    print()
    for i, row in enumerate(rows):
        print("|", " | ".join(row), "|", flush=True)
        if i == 0:
            print("|---" + "|--:" * (len(row) - 1) + "|")


def main():
    jobs = [*CONTENDERS, *OTHER_JOBS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=jobs)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--saved", type=Path, help="reuse and add to peers' timings")
    parser.add_argument("--peers-only", action="store_true")
    options = parser.parse_args()
    saved = Saved(options.saved)
    cpu = Path("/proc/cpuinfo").read_text().partition("model name")[2].split("\n")[0]
    print(cpu.strip("\t :"), platform.machine(), f"({os.cpu_count()} cores, one used).")
    versions = ", ".join(f"{name} `{version(name)}`" for name in PACKAGES)
    print(f"Python `{platform.python_version()}`, {versions}.")
    for job in options.jobs:
        if job in CONTENDERS:
            print_table(side_by_side(job, options, saved))
        else:
            print_table(OTHER_JOBS[job](options.seeds))


if __name__ == "__main__":
    main()
