"""Telling the reader what is wrong with a maximum, or unusual about it."""

import numpy as np

from likelier.errors import Array, InferenceError, described, listed
from likelier.maximum.summit import Summit
from likelier.model.likelihood import Likelihood
from likelier.model.scales import Scale


def refusal(likelihood: Likelihood, scale: Scale, summit: Summit) -> InferenceError:
    peak, names = summit.peak, np.array(likelihood.names)
    where = described(likelihood.named(scale.natural(peak.z)))
    if summit.idle.any():
        hint = " A total of exactly 0 may be pandas skipping NaN: return the terms."
        return InferenceError(
            f"The data say nothing about {listed(names[summit.idle].tolist())}: near "
            f"{where}, changing it does not change the likelihood. Check that loglik "
            "uses it and that some observations bear on it. If so, the model has "
            "more parts than the data need, or the start is too far off."
            + (hint if peak.height == 0 else "")
        )
    if summit.ridge.any():
        return InferenceError(
            f"There is no single best value for {listed(names[summit.ridge].tolist())}"
            f": the likelihood is level along a ridge through {where}. Perhaps the "
            "data can determine only a combination of these parameters, such as their "
            "product. Or they run off to infinity together: a curve shows no sign of "
            "levelling off, counts show no extra variation, or there is separation (a "
            "predictor splits the outcomes perfectly). Fix one, simplify the model, or "
            "use priors. If those values look absurd, start nearer the answer."
        )
    if peak.kind == "unfinished" and peak.height < 0:
        return InferenceError(
            f"The search was still creeping uphill at {where} when it reached its "
            "limit. Start nearer the answer, or write the model with parameters "
            "that depend less on one another."
        )
    return InferenceError(
        f"The likelihood has no maximum: it is still rising at {where}. Is the sign "
        "right? loglik must return the log-likelihood, not its negative. If it is, "
        "give bounds to any parameter that has gone where it cannot be, look for a "
        "standard deviation that can shrink to 0 because the model fits some "
        "observations exactly, centre any predictor such as a calendar year, "
        "or try a start nearer the answer."
    )


def notes_on(
    likelihood: Likelihood, scale: Scale, summit: Summit, estimate: Array, cov: Array
) -> tuple[str, ...]:
    notes = []
    for name, value, limit in zip(
        likelihood.names, estimate, summit.limit, strict=True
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
    if not summit.peak.curved and np.isnan(cov).all():
        notes.append(
            "The maximum is at a corner, on a flat top or on the edge of what is "
            "possible, so there are no standard errors. Use profile intervals."
        )
    if rival := summit.second_peak(drop=1.92):
        notes.append(
            "There is another peak nearly as high, at "
            f"{described(likelihood.named(scale.natural(rival.z)))}. Profile "
            "intervals cover both; standard errors describe only the highest."
        )
    if summit.higher_ground is not None:
        notes.append(
            "This is the peak nearest the start. The likelihood is higher still at "
            f"{described(likelihood.named(scale.natural(summit.higher_ground)))}, but "
            "has no single peak there. Check that the model makes sense at those "
            "values: can a weight or a probability go below 0?"
        )
    return tuple(notes)
