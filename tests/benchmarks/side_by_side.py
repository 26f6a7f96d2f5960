"""Each verb beside its peers. Each table is a generator of rows."""

import judging
from contenders import SAMPLERS, fixed_grid, iminuit, likelier_grid, likelier_mle
from models import BOOK_MODELS
from simulated import SIMULATED
from timing import beside, measure, measure_in_turn
from untuned import UNTUNED

MODELS = {make.__name__.replace("_", " "): make() for make in BOOK_MODELS + SIMULATED}
PER_DRAW = "`mcmc`: ms per 1,000 effective draws (ratio to Likelier)"


def sampling_cost(run, reference):
    def is_right(draws):
        summaries = {name: judging.summary(x) for name, x in draws.items()}
        return judging.matches(summaries, reference)

    return measure(run, is_right, lambda draws: judging.smallest_ess(draws) / 1000)


def sampling():
    yield [PER_DRAW, *SAMPLERS]
    for name, model in MODELS.items():
        reference = judging.posterior_reference(model)
        runs = [prepare(model) for prepare in SAMPLERS.values()]
        yield beside(name, *(sampling_cost(run, reference) for run in runs))


def beside_iminuit(problems):
    yield ["`mle`: ms (ratio to Likelier)", "Likelier", "iminuit"]
    for name, problem in problems.items():
        is_right = judging.profile_judge(problem)
        runs = likelier_mle(problem), iminuit(problem)
        yield beside(name, *measure_in_turn(runs, is_right))


def small_fits():
    return beside_iminuit({n: m.problem for n, m in MODELS.items() if m.has_mle})


def untuned_fits():
    return beside_iminuit({name: make() for name, make in UNTUNED.items()})


def grids():
    def costs(model):
        reference = judging.posterior_reference(model)
        for run in likelier_grid(model), fixed_grid(model):
            yield measure(run, lambda answer: judging.matches(answer, reference))

    yield ["`grid`: ms (ratio to Likelier)", "Likelier", "fixed grid"]
    for name, model in MODELS.items():
        if len(model.priors) <= 2:
            yield beside(name, *costs(model))
