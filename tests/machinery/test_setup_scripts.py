"""Scripts for awkward pages print what the page prints, and bring little else.

In each page `---` separates blocks, and `# spare` marks a line that the last
block does not need. Every block is run on the page and from its own script.
"""

import textwrap

import pytest

from literate.sandbox import capture, fresh_state
from literate.takeaway.prompt import for_prompt
from literate.takeaway.scripts import scripts_with_setup

IMPORTS = """\
import matplotlib.pyplot as plt
import numpy as np
from scipy import optimize, stats
"""

PAGES = {
    "rebinding": """
        x = 1  # spare
        y = 2
        z = 9  # spare
        print(x)  # spare
        ---
        x = y + 1
        x += 4
        ---
        print(x)
        """,
    "item and attribute assignment": """
        from types import SimpleNamespace
        a, box = np.zeros(3), SimpleNamespace(n=0)
        other = np.ones(len(a))  # spare
        ---
        a[1] = 5
        other[0] = 2  # spare
        box.n += 2
        ---
        print(a, box.n)
        """,
    "methods": """
        a = [3, 1, 2]
        d = {}
        ---
        a.sort()
        last = a.pop()
        d.setdefault("k", []).append(4)
        n = a.index(1)  # spare
        ---
        print(a.pop(), d)
        ---
        print(a, d)
        """,
    "aliases and views": """
        a = np.arange(6.0).reshape(3, 2)
        same = a
        half = a[:2]
        twin = a.copy()  # spare
        ---
        same += 1
        same -= 3
        half *= 2
        twin[0] = -1  # spare
        for row in a:
            row[0] -= 7
        np.fill_diagonal(a, 0.5)
        ---
        print(a)
        """,
    "a change seen through a container": """
        inner = [1]
        nest = [inner, [2]]
        ---
        inner.append(3)
        for n, row in enumerate(nest):
            row.append(n)
        ---
        print(nest)
        ---
        nest[0].append(8)
        ---
        print(inner)
        """,
    "late binding": """
        def loglik(rate):
            return helper(rate).sum()
        ---
        data = [1, 2]  # spare
        def helper(rate):
            return stats.poisson.logpmf(data, rate)
        print(loglik(1))  # spare
        ---
        data = [8, 9]
        ---
        print(optimize.minimize_scalar(lambda r: -loglik(r), bounds=(1, 20)).x.round(2))
        """,
    "a result that keeps an old function": """
        import functools
        data = [1, 2]
        def loglik(rate):
            return sum(data) * rate
        fit = functools.partial(loglik, 2)
        ---
        def loglik(rate):  # spare
            return 0
        data = [5]
        ---
        print(fit())
        """,
    "closures and defaults": """
        scale, y = 2, 1
        def make(y):
            def inner(x):
                return scale * x + y
            return inner
        def shifted(x, y=y):
            return x + y
        ---
        double, squares = make(5), [y * y for y in range(3)]
        ---
        print(double(1), shifted(1), squares)
        """,
    "functions that change arguments and globals": """
        values, log = np.ones(2), []
        def double(array):
            array *= 2
        def note():
            log.append(len(log))
        ---
        double(values)
        size = values.sum()  # spare
        [note() for _ in range(2)]
        ---
        print(values, log)
        """,
    "a function called by a library": """
        tried = []
        def cost(x):
            tried.append(x)
            return (x - 1) ** 2
        ---
        best = optimize.minimize_scalar(cost)
        ---
        print(len(tried) > 3)
        """,
    "generators": """
        rng = np.random.default_rng(1)
        other = np.random.default_rng(2)  # spare
        def simulate(n):
            return rng.normal(size=n)
        def flip(generator=rng):
            return generator.random()
        ---
        x = simulate(3)
        y = other.normal()  # spare
        print(x.mean())  # spare
        stats.norm.rvs(size=2, random_state=rng)
        rng.shuffle(x)
        ---
        print(f"{rng.normal():.2f} and {flip()}", round(x[0], 2))
        plt.plot(rng.normal(size=5), label=str(simulate(1)))
        plt.show()  # spare
        ---
        stats.bootstrap((x,), np.var, n_resamples=9, method="basic", rng=rng)
        ---
        print(rng.random(), x)
        """,
    "a generator made anew": """
        rng = np.random.default_rng(1)  # spare
        x = rng.normal()  # spare
        ---
        rng = np.random.default_rng(2)
        y = rng.normal(size=2)
        z = rng.normal(size=2)  # spare
        ---
        print(y)
        """,
    "spawned generators": """
        first, second = np.random.default_rng(1).spawn(2)
        ---
        print(first.random())
        ---
        print(first.random())
        """,
    "iterators": """
        steps = iter(range(9))
        ---
        print(next(steps))
        ---
        print(next(steps))
        """,
    "files": """
        import tempfile
        from pathlib import Path
        folder = Path(tempfile.mkdtemp())
        path = folder / "a.csv"
        with open(path, "w") as file:
            file.write("1,2\\n")
            print("3,4", file=file)
            print("written")  # spare
        ---
        (folder / "b.txt").write_text("b")
        with open("c.txt", "x") as file:
            file.write("c")
        ---
        print(np.loadtxt(path, delimiter=","), Path("c.txt").read_text())
        ---
        print((folder / "b.txt").read_text())
        """,
    "formulas and queries": """
        import pandas as pd
        from formulaic import model_matrix
        table = pd.DataFrame({"x": [1.0, 2.0, 4.0]})
        def halve(x):
            return x / 2
        least, most = 1, 3
        unused = 1  # spare
        ---
        formula = "~ np.log(x) + halve(x)"
        table = table.query("x > @least")
        ---
        print(model_matrix(formula, table))
        """,
    "tables": """
        import pandas as pd
        table = pd.DataFrame({"x": [1.0, None, 3.0]})
        ---
        table.info()  # spare
        table.dropna(inplace=True)
        table["y"] = table["x"] * 2
        table.loc[0, "y"] = 7
        table.plot.bar()  # spare
        plt.show()  # spare
        table.to_csv("t.csv")
        pd.set_option("display.precision", 1)
        ---
        print(pd.read_csv("t.csv") / 3)
        """,
    "print options": """
        x = np.array([1 / 3])
        np.set_printoptions(precision=2)
        ---
        print(x)
        """,
    "del": """
        d, x = {"a": 1, "b": 2}, 1
        ---
        del d["a"], x
        ---
        try:
            print(d, x)
        except NameError:
            print(d)
        """,
    "loops that compute, print and plot": """
        sizes, means = [2, 4, 6, 8], []
        colour = "C1"  # spare
        ---
        for n in sizes:
            if n == 4:
                print("é")  # spare
                continue
            if n > 6:
                break
            elif n < 0:
                print(n)  # spare
            means.append(n / 2)
            print(f"µ = {n}")  # spare
            plt.plot([0, n], color=colour)  # spare
        plt.show()  # spare
        ---
        print(means)
        """,
    "values carried round a loop": """
        a, b, step = 0, 1, 1
        ---
        while a < 20:
            last = a
            a = a + step
            step = b
            b = b * 2
        ---
        print(last)
        """,
    "panels": """
        rng = np.random.default_rng(1)
        samples = [np.ones(2), np.ones(3)]
        ---
        fig, axes = plt.subplots(1, 2)
        for ax, sample in zip(axes.flat, samples):
            ax.plot(sample + rng.normal())
            ax.set_title("a")
        plt.show()  # spare
        ---
        print(rng.normal(), samples)
        """,
    "a figure that a later block uses": """
        figure, (left, right) = plt.subplots(1, 2)
        left.plot([1, 2])
        for height in [1, 2]:
            right.axhline(height)
        plt.show()  # spare
        ---
        print([len(ax.lines) for ax in figure.axes])
        """,
    "branches": """
        x = y = 1
        ---
        if x > 5:
            y = 2
        elif x < 0:
            print("none")  # spare
        else:
            z = 3
        ---
        print(y, z)
        """,
    "try and with": """
        state = "start"
        ---
        try:
            print(int("x"))
            state = "parsed"
        except ValueError as error:
            print(error)  # spare
            message = str(error)
        with np.errstate(divide="ignore"):
            logged = np.log(0)
            print("done")  # spare
        ---
        print(state, message, logged)
        """,
    "helpers that print and plot": '''
        def report(x, note=""):
            print("mean", np.mean(x))
            plt.plot(x)
            plt.show()
            return np.mean(x), note
        ---
        report([5, 6])  # spare
        mean = report([1, 2], """two
        lines""")
        ---
        print(mean)
        ''',
    "a value from a plotting call": """
        counts, edges, bars = plt.hist([1, 2, 2], bins=2)
        plt.xlabel("x")  # spare
        plt.show()  # spare
        ---
        print(counts)
        plt.plot(edges)
        plt.show()
        """,
}


def run(sources):
    """What each source prints and how many figures it shows, in one namespace."""
    namespace, results = {}, []
    with fresh_state():
        for source in sources:
            with capture(lambda figure: "") as emitted:
                exec(source, namespace)
            assert not emitted.unshown, source
            results.append((emitted.stdout.getvalue(), len(emitted.figures)))
    return results


@pytest.mark.parametrize("name", PAGES)
def test_each_script_does_what_its_block_does_on_the_page(name):
    blocks = [IMPORTS, *textwrap.dedent(PAGES[name]).lstrip().split("---\n")]
    scripts = scripts_with_setup(blocks)
    for block, script, expected in zip(blocks, scripts, run(blocks), strict=True):
        assert script.endswith(for_prompt(block))
        assert run([script]) == [expected], script
    assert "# spare" not in scripts[-1]


def test_a_script_reads_like_the_page():
    blocks = [
        IMPORTS + "\nrng = np.random.default_rng(1)  # seeded\n",
        "def half(n):\n    return n / 2\n\n\nprint(half(rng.random()))\n",
        "xs = []\nfor n in [1, 2]:\n    print(n)\n    xs.append(half(n))\n",
        "print(xs, rng.random())\n",
    ]
    assert scripts_with_setup(blocks)[-1] == textwrap.dedent("""\
        # Setup, from earlier on the page
        import contextlib, io
        import numpy as np

        rng = np.random.default_rng(1)  # seeded

        def half(n):
            return n / 2

        with contextlib.redirect_stdout(io.StringIO()):
            print(half(rng.random()))

        xs = []
        for n in [1, 2]:
            xs.append(half(n))


        # The block
        print(xs, rng.random())
        """)


def test_a_copied_function_can_be_called():
    blocks = [
        "a, b = 1, 2\nx = 0  # spare\n",
        "def f():\n    return a\n",
        "def g(x):\n    return f() + b + x\n",
    ]
    script = scripts_with_setup(blocks)[-1]
    assert run([script, "print(g(4))"])[-1] == ("7\n", 0)
    assert "# spare" not in script


def test_a_block_that_needs_nothing_is_its_own_script():
    assert scripts_with_setup(["x = 1\n", "print(2)\n"]) == ["x = 1\n", "print(2)\n"]


def test_a_model_keeps_all_of_its_with_blocks():
    *_, script = scripts_with_setup(
        [
            "import pymc as pm\ny = [1, 2]\n",
            "with pm.Model() as model:\n"
            "    mu = pm.Normal('mu')\n"
            "    pm.Normal('y', mu, observed=y)\n",
            "with model:\n    pm.Deterministic('twice', 2 * mu)\n",
            "with pm.Model() as other:  # spare\n    pm.Normal('nu')\n",
            "with model:\n    trace = pm.sample()\n",
            "with model:\n    pm.compute_log_likelihood(trace)\n",
            "print(trace)\n",
        ]
    )
    for needed in ("y = [", "observed=y", "'twice'", "pm.sample()", "likelihood"):
        assert needed in script
    assert "# spare" not in script
