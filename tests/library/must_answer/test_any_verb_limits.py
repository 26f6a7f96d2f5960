"""Limits on size, memory, imports and output."""

import subprocess
import sys

import pytest
from examples import BAT_PRIOR, BATS, poisson, refusal
from scipy import stats

import likelier as lk


def bowl(**x):
    return -sum(value**2 for value in x.values())


def names(k, value):
    return dict.fromkeys((f"x{i}" for i in range(k)), value)


def test_too_many_parameters():
    with refusal("201", "200"):
        lk.mle(bowl, names(201, 1))
    with refusal("201", "200"):
        lk.mle(lambda a, b: -(a**2).sum() - b**2, {"a": [1] * 200, "b": 1})
    with refusal("30"):
        lk.mcmc(bowl, names(31, stats.norm()))


def test_too_many_draws():
    with refusal("200.?000"):
        lk.mcmc(poisson(BATS), {"rate": BAT_PRIOR}, ess=200_001)
    with refusal("10.?000.?000"):
        lk.grid(poisson(BATS), {"rate": BAT_PRIOR}).sample(10_000_001)


def run(script, **streams):
    streams = streams or {"capture_output": True}
    return subprocess.run([sys.executable, "-c", script], check=True, **streams)


def test_importing_leaves_matplotlib_out():
    script = "import sys, likelier; print('matplotlib' in sys.modules)"
    assert run(script).stdout.strip() == b"False"


LONG_CALL = """
import time, likelier as lk
delays = [0.25] * 20
def loglik(x):
    time.sleep(delays.pop() if delays else 0)
    return -float(x) ** 2
lk.mle(loglik, {"x": 1})
"""


@pytest.mark.slow
def test_a_long_call_shows_progress_only_on_a_terminal():
    pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
    captured = run(LONG_CALL)
    assert captured.stdout + captured.stderr == b""
    with (
        open((ends := pty.openpty())[0], "rb", buffering=0) as screen,
        open(ends[1], "wb", buffering=0) as terminal,
    ):
        termios.tcsetwinsize(terminal, (24, 80))
        run(LONG_CALL, stdout=terminal, stderr=terminal)
        terminal.write(b"\n")
        assert screen.read(4096).strip()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("n", [10**5, 10**6])
@pytest.mark.parametrize(
    "call",
    [
        "mle(loglik, {'mu': 1}).interval('mu')",
        "grid(loglik, {'mu': stats.norm()})",
        "mcmc(loglik, {'mu': stats.norm()}, ess=400, rng=1)",
    ],
    ids=["mle", "grid", "mcmc"],
)
def test_memory_with_many_observations(n, call):
    script = f"""
import numpy as np, likelier as lk
from scipy import stats
y = np.random.default_rng(0).normal(size={n})
def loglik(mu):
    return -0.5 * (y - mu) ** 2
lk.{call}
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    assert int(run(script).stdout) < 500_000  # kB


def test_the_limit_on_evaluations(monkeypatch):
    monkeypatch.setattr("likelier.model.progress.MAX_EVALUATIONS", 1000)
    assert lk.mle(bowl, names(2, 1)).loglik == pytest.approx(0, abs=1e-9)
    with refusal("1.?000 evaluations"):
        lk.mle(bowl, names(30, 1))
