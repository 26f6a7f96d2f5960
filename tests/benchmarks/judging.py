"""Whether an answer is right, judged without the library."""

import arviz
import numpy as np
from contenders import CUTOFF, nutpie
from scipy import optimize


def posterior_reference(model):
    """Each parameter's mean, interval ends and SD, from long NUTS runs."""
    sample = nutpie(model)
    runs = [sample(seed) for seed in range(1000, 1008)]
    pooled = {n: np.concatenate([run[n].ravel() for run in runs]) for n in model.priors}
    return {n: [*summary(x), x.std()] for n, x in pooled.items()}


def summary(draws):
    return [draws.mean(), *np.quantile(draws, [0.025, 0.975])]


def matches(answer, reference):
    return all(
        np.all(np.abs(np.subtract(answer[n], values)) < sd * np.array([0.1, 0.3, 0.3]))
        for n, (*values, sd) in reference.items()
    )


def smallest_ess(draws):
    return min(float(arviz.ess(x, method="bulk")) for x in draws.values())


def are_profile_ends(intervals, model):
    """Whether the signed root of the deviance is within 0.01 of 1.96 at each end."""

    def lowest(fixed):
        free = [name for name in intervals if name not in fixed]

        def cost(values):
            with np.errstate(all="ignore"):
                terms = model.loglik(**dict(zip(free, values, strict=True)), **fixed)
            return np.nan_to_num(-2 * terms.sum(), nan=1e30, posinf=1e30)

        point = [np.mean(intervals[name]) for name in free]
        for _ in range(3 if free else 0):
            point = optimize.minimize(cost, point, method="Nelder-Mead", tol=1e-7).x
        return cost(point)

    best = lowest({})
    return all(
        abs(np.sqrt(abs(lowest({name: end}) - best)) - np.sqrt(CUTOFF)) < 0.01
        for name, ends in intervals.items()
        for end in ends
    )
