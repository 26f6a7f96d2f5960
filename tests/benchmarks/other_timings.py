"""Timings outside the side-by-side table. Each function yields a table's rows."""

import dataclasses
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

from contenders import CONTENDERS, likelier_grid, likelier_mcmc
from matplotlib.figure import Figure
from models import beetle, lizard, salamander

import likelier as lk


def timed(run, *arguments):
    """The median time of as many repeats as fit in a twentieth of a second."""
    times = []
    while sum(times) < 0.05:
        began = time.process_time()
        answer = run(*arguments)
        times.append(time.process_time() - began)
    return statistics.median(times), answer


def milliseconds(run, seeds):
    return f"{1000 * statistics.median(timed(run, s)[0] for s in range(seeds)):,.1f}"


def forms(seeds):
    yield ["Beetle function (ms)", *(f"`{job}`" for job in CONTENDERS)]
    model = beetle()
    for form, loglik in {
        "Terms": model.loglik,
        "A total": lambda b0, b1: model.loglik(b0, b1).sum(),
        "Cannot be batched": lambda b0, b1: model.loglik(b0, b1) if b0 < 1e99 else 0,
    }.items():
        variant = dataclasses.replace(model, loglik=loglik)
        runs = [job["likelier"](variant) for job in CONTENDERS.values()]
        yield [form, *(milliseconds(run, seeds) for run in runs)]


def calls(seeds):
    def fit(model):
        return lk.mle(model.loglik, model.starts, bounds=model.bounds)

    def ld50(b0, b1):
        return 10 ** (-b0 / b1)

    def axes():
        return Figure().subplots()

    one, two, three = lizard(), beetle(), salamander()
    fitted, gridded = fit(two), lk.grid(two.loglik, two.priors)
    sampled = lk.mcmc(one.loglik, one.priors, rng=0)
    yield ["Call", "ms"]
    for label, run in {
        "Profile interval of the LD50": lambda _: fitted.interval(ld50),
        "Grid interval of the LD50": lambda _: gridded.interval(ld50),
        "`compare`, two fits": lambda _: lk.compare({"a": fitted, "b": fitted}),
        "`sample(10_000)`, grid": lambda seed: gridded.sample(10_000, rng=seed),
        "`sample(10_000)`, MCMC": lambda seed: sampled.sample(10_000, rng=seed),
        "`mle` and `plot`, lizard": lambda _: fit(one).plot(ax=axes()),
        "`Posterior.plot`, lizard": lambda _: sampled.plot(ax=axes()),
        "`plot_trace`, lizard": lambda _: sampled.plot_trace(ax=axes()),
        "`grid`, salamander (three parameters)": likelier_grid(three),
        "`mcmc`, salamander": likelier_mcmc(three),
    }.items():
        yield [label, milliseconds(run, seeds)]


def in_new_process(script):
    """Its CPU seconds and what it printed."""

    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began, command = spent(), [sys.executable, "-c", script]
    output = subprocess.check_output(command, cwd=Path(__file__).parent, text=True)
    return spent() - began, output


LARGE = """
import time, numpy as np, likelier as lk
from scipy import stats
y = np.random.default_rng(0).exponential(2, {n})
def loglik(mean):
    return stats.expon.logpdf(y, scale=mean)
priors = dict(mean=stats.halfnorm(0, 10))
began = time.process_time()
lk.{verb}(loglik, {arguments}).interval("mean")
peak = open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
print(round(time.process_time() - began, 2), int(peak) // 1000)
"""


def large(seeds):
    yield ["Call", "Observations", "Seconds", "Peak MB"]
    verbs = {"mle": "dict(mean=1)", "grid": "priors", "mcmc": "priors, rng=0"}
    for verb, arguments in verbs.items():
        for n in (10**5, 10**6):
            script = LARGE.format(n=n, verb=verb, arguments=arguments)
            yield [f"`{verb}`", f"{n:,}", *in_new_process(script)[1].split()]


def startup(seeds):
    # The first run of each warms the bytecode and compile caches.
    scripts = [
        "from scipy import stats; import likelier as lk; lk.mcmc(lambda p: "
        "stats.binom.logpmf([63], 100, p), dict(p=stats.uniform()), rng=0)",
        "import pymc as pm\nwith pm.Model():\n"
        " pm.Binomial('y', 100, pm.Uniform('p'), observed=[63])\n"
        " pm.sample(chains=4, cores=1, progressbar=False, random_seed=0)",
    ]
    ours, theirs = (
        statistics.median([in_new_process(script)[0] for _ in range(seeds + 1)][1:])
        for script in scripts
    )
    yield ["New process to a posterior", "Likelier (s)", "PyMC (s)", "Ratio"]
    yield ["lizard", f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}"]


OTHER_JOBS = {job.__name__: job for job in (forms, calls, large, startup)}
