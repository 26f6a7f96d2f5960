"""Two slips that turn a log-likelihood into something else that is always positive."""

from dataclasses import replace

import numpy as np

from likelier.climbing import climb
from likelier.errors import Array, InferenceError
from likelier.search import bumps
from likelier.surface import Surface


def refuse_if_not_a_log_likelihood(surface: Surface, start: Array) -> None:
    distances = surface.unit(start)[:, None] * np.geomspace(0.1, 30, 12)
    heights = surface.along_axes(start, distances)[1]
    heights = heights[np.isfinite(heights)]
    if not len(heights) or heights.min() < 0:
        return

    def negated(z: Array) -> Array:
        values = surface.function(z)
        return np.where(np.isfinite(values), -values, -np.inf)

    flipped = replace(surface, function=negated)
    (valley,) = climb(flipped, start[None], rounds=40)
    bottom = -valley.height
    if 0 <= bottom < 1e-8 * heights.max() and valley.kind != "regular":
        raise InferenceError(
            "loglik is never negative and falls to 0 far from the data, as "
            "probabilities do. Return their logarithms: use logpmf or logpdf. If you "
            "did, is the sign right?"
        )
    one_valley = valley.kind == "regular" and not len(bumps(flipped, valley))
    if one_valley and 0 < bottom < heights.max() - 2:
        raise InferenceError(
            "loglik is positive, with a valley where its peak should be. Is the sign "
            "right? It must return the log-likelihood, not its negative."
        )
