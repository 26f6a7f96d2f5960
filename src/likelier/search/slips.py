"""Catching a function that is not a log-likelihood at all."""

from dataclasses import replace

import numpy as np

from likelier.errors import Array, InferenceError
from likelier.search.objective import NEGLIGIBLE, Objective
from likelier.search.optimise import maximise


def check_is_log_likelihood(objective: Objective, z: Array) -> None:
    """Refuse a wrong sign or a missing logarithm. Both are positive everywhere."""
    if (value := objective.at(z)) <= 0:
        return
    steps = np.hstack([np.diag(objective.reach(z)) * far for far in (0.03, 0.3, 3, 30)])
    values = objective.either_side(z, steps)
    if (values[np.isfinite(values)] < 0).any():
        return

    def negated(points: Array) -> Array:
        values = objective.f(points)
        return np.where(np.isfinite(values), -values, -np.inf)

    valley = maximise(replace(objective, f=negated), z)
    if valley.status == "regular" and valley.value < -NEGLIGIBLE:
        raise InferenceError(
            "loglik is positive, with a valley where its peak should be. Is the sign "
            "right? Return the log-likelihood itself, not its negative."
        )
    if -NEGLIGIBLE * max(value, 1) < valley.value <= 0:
        raise InferenceError(
            "loglik is never negative and falls to 0 far from the data, as "
            "probabilities do. Return their logarithms: use logpmf or logpdf. If you "
            "did, is the sign right?"
        )
