"""Each takes a model, prepares untimed, and returns the timed function of a seed."""

import itertools
from functools import cache, partial

import numpy as np

import likelier as lk

ESS = 5000


def likelier_mcmc(model):
    return lambda seed: lk.mcmc(model.loglik, model.priors, ess=ESS, rng=seed).draws


def intervals(fit):
    table = fit.table()
    ends = zip(table["low"], table["high"], strict=True)
    return dict(zip(table["parameter"], ends, strict=True))


def likelier_mle(problem):
    return lambda seed: intervals(problem.fit())


def likelier_grid(model):
    def run(seed):
        posterior = lk.grid(model.loglik, model.priors)
        return {n: (posterior.mean[n], *posterior.interval(n)) for n in model.priors}

    return run


def log_posterior(model, points):
    columns = dict(zip(model.priors, np.atleast_2d(points).T, strict=True))
    with np.errstate(all="ignore"):
        total = model.loglik(**{n: x[:, None] for n, x in columns.items()}).sum(axis=1)
        total += sum(model.priors[n].logpdf(x) for n, x in columns.items())
    return np.where(np.isnan(total), -np.inf, total)


def emcee(model, move):
    """The 256 walkers start from the posterior, which is given to them for free."""
    import emcee

    walkers = np.column_stack([long_run(model)[name] for name in model.priors])
    walkers = np.random.default_rng(0).choice(
        np.unique(walkers, axis=0), 256, replace=False
    )

    def run(seed):
        sampler = emcee.EnsembleSampler(
            *walkers.shape,
            lambda points: log_posterior(model, points),
            moves=getattr(emcee.moves, move)(),
            vectorize=True,
        )
        state = np.random.RandomState(seed).get_state()
        sampler.run_mcmc(emcee.State(walkers, random_state=state), 400)
        return dict(zip(model.priors, sampler.get_chain().T, strict=True))

    return run


def pymc_model(model):
    import pymc as pm

    families = {
        "norm": pm.Normal,
        "halfnorm": lambda name, _, scale: pm.HalfNormal(name, scale),
        "uniform": pm.Uniform,
    }
    with pm.Model() as twin:
        priors = model.priors.items()
        model.observe(pm, **{n: families[p.dist.name](n, *p.args) for n, p in priors})
    return twin


@cache
def compiled(model):
    import nutpie

    # From its own random start, nutpie often misses the lifespans' posterior. It
    # refuses a start with a slope of exactly 0, so ours is moved a little.
    start = dict(zip(model.priors, np.add(model.start, 0.01), strict=True))
    return nutpie.compile_pymc_model(
        pymc_model(model), initial_points=start, jitter_rvs=set()
    )


def nutpie(model, low_rank=False):
    import nutpie

    program = compiled(model)

    def run(seed):
        try:
            trace = nutpie.sample(
                program,
                draws=3000,
                chains=2,
                cores=1,
                seed=seed,
                progress_bar=False,
                adaptation="low_rank" if low_rank else "diag",
            )
        except BaseException as error:
            # A Rust panic, as from a bad first gradient, is a run with no answer.
            if type(error).__name__ != "PanicException":
                raise
            raise RuntimeError(str(error)) from error
        return {name: trace.posterior[name].values for name in model.priors}

    return run


@cache
def long_run(model):
    """Each parameter's draws from eight chains of nutpie."""
    runs = [nutpie(model)(seed) for seed in range(1000, 1004)]
    return {n: np.concatenate([run[n].ravel() for run in runs]) for n in model.priors}


def iminuit(problem):
    from iminuit import Minuit

    def run(seed):
        minuit = Minuit(problem.deviance, problem.flat_start, name=problem.names)
        minuit.limits = problem.limits
        with np.errstate(all="ignore"):
            minuit.migrad().hesse().minos(cl=0.95)
        return {
            name: (minuit.values[name] + e.lower, minuit.values[name] + e.upper)
            for name, e in minuit.merrors.items()
        }

    return run


def fixed_grid(model):
    """One call for each point, 200 an axis, on a range given to it for free."""
    draws = likelier_mcmc(model)(0)
    axes = [np.linspace(draws[n].min(), draws[n].max(), 200) for n in model.priors]

    def run(seed):
        heights = [
            model.loglik(**dict(zip(model.priors, point, strict=True))).sum()
            for point in itertools.product(*axes)
        ]
        heights = np.reshape(heights, [200] * len(axes))
        for prior, x in zip(model.priors.values(), np.ix_(*axes), strict=True):
            heights += prior.logpdf(x)
        mass, answer = np.exp(heights - heights.max()), {}
        for i, (name, x) in enumerate(zip(model.priors, axes, strict=True)):
            weight = np.moveaxis(mass, i, 0).reshape(200, -1).sum(axis=1) / mass.sum()
            ends = np.interp([0.025, 0.975], weight.cumsum() - weight / 2, x)
            answer[name] = (weight @ x, *ends)
        return answer

    return run


SAMPLERS = {
    "Likelier": likelier_mcmc,
    "emcee KDEMove": partial(emcee, move="KDEMove"),
    "emcee DEMove": partial(emcee, move="DEMove"),
    "nutpie": nutpie,
    "nutpie low-rank": partial(nutpie, low_rank=True),
}
