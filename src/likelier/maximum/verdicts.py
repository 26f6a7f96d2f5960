"""Telling the reader what is wrong with a maximum, or unusual about it."""

import numpy as np

from likelier.errors import Array, InferenceError, listed
from likelier.maximum.limits import Maximum
from likelier.maximum.multistart import CUT_OFF
from likelier.model.parameters import Parameters
from likelier.model.scales import Scale
from likelier.search.objective import NEGLIGIBLE


def refusal(parameters: Parameters, scale: Scale, maximum: Maximum) -> InferenceError:
    top, names = maximum.top, np.array(parameters.names)
    where = parameters.described(scale.natural(top.z))
    idle = maximum.undetermined & _changes_nothing(maximum)
    if idle.any() and (idle == maximum.undetermined).all():
        hint = " A total of exactly 0 may be pandas skipping NaN: return the terms."
        return InferenceError(
            f"The data say nothing about {listed(names[idle].tolist())}: near "
            f"{where}, changing it does not change the likelihood. Check that loglik "
            "uses it and that some observations bear on it. If so, the model has "
            "more parts than the data need, or the start is too far off."
            + (hint if top.value == 0 else "")
        )
    if maximum.undetermined.any():
        loose = listed(names[maximum.undetermined].tolist())
        return InferenceError(
            f"There is no single best value for {loose}: the likelihood is level "
            f"along a ridge through {where}. Perhaps the data can determine only a "
            "combination of these parameters, such as their product. Or they run off "
            "to infinity together: a curve shows no sign of levelling off, counts show "
            "no extra variation, or there is separation (a predictor splits the "
            "outcomes perfectly). If a factor's reference level has only zeros, or "
            "only successes, change the reference level. Otherwise fix one, simplify "
            "the model, or use priors. If those values look absurd, start nearer the "
            "answer."
        )
    return InferenceError(
        f"The likelihood has no maximum that can be found: it is still rising at "
        f"{where}. Is the sign right? loglik must return the log-likelihood, not its "
        "negative. If it is, "
        "give bounds to any parameter that has gone where it cannot be, look for a "
        "standard deviation that can shrink to 0 because the model fits some "
        "observations exactly, centre any predictor such as a calendar year, "
        "or try a start nearer the answer."
    )


def notes_on(
    parameters: Parameters,
    scale: Scale,
    maximum: Maximum,
    estimate: Array,
    higher: Array | None,
) -> tuple[str, ...]:
    notes = []
    for name, value, limit in zip(
        parameters.names, estimate, maximum.limit, strict=True
    ):
        if limit and np.isfinite(value):
            notes.append(
                f"{name} is on its {'lower' if limit < 0 else 'upper'} bound, "
                f"{value:g}, so it has no standard error. Use its profile interval."
            )
        elif limit:
            notes.append(
                f"{name} has no finite estimate: the likelihood levels off as it "
                f"goes to {value:g}. Use its profile interval."
            )
    for name in np.array(parameters.names)[maximum.undetermined]:
        notes.append(
            f"{name} means nothing while an SD is 0: any value fits as well. The "
            "groups may need fewer effects, or none."
        )
    if not maximum.has_errors:
        notes.append(
            "The maximum is at a corner, on a flat top or on the edge of what is "
            "possible, so there are no standard errors. Use profile intervals."
        )
    rivals = maximum.profiles.rivals
    if rivals and rivals[0].value > maximum.top.value - CUT_OFF:
        notes.append(
            "There is another peak nearly as high, at "
            f"{parameters.described(scale.natural(rivals[0].z))}. Profile "
            "intervals cover both; standard errors describe only the highest."
        )
    for twin in maximum.profiles.twins[:1]:
        notes.append(
            "There is another peak just as high, at "
            f"{parameters.described(scale.natural(twin.z))}. Standard errors and "
            "intervals describe only the one nearest the start."
        )
    if higher is not None:
        notes.append(
            "This is the peak nearest the start. The likelihood is higher still at "
            f"{parameters.described(scale.natural(higher))}, but "
            "has no single peak there. Check that the model makes sense at those "
            "values: can a weight or a probability go below 0?"
        )
    return tuple(notes)


def _changes_nothing(maximum: Maximum) -> Array:
    """The coordinates that can be moved a long way alone, to either side."""
    objective, top = maximum.profiles.objective, maximum.top
    sides = objective.either_side(top.z, np.diag(objective.reach(top.z)) / 2)
    return abs(sides - top.value).max(axis=0) < NEGLIGIBLE
