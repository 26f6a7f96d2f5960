"""What every verb does first: try the function out, and catch the usual slips."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from likelier.errors import Array, InferenceError
from likelier.model.likelihood import Likelihood
from likelier.model.scales import Scale
from likelier.terrain.climbing import climb
from likelier.terrain.lookout import bumps
from likelier.terrain.rounding import Fenced
from likelier.terrain.surface import Surface


def surface_of(
    likelihood: Likelihood, scale: Scale, z: Array, typical: Array
) -> Surface:
    fenced = Fenced(partial(likelihood.on_free_scale, scale), origin=z)
    return Surface(fenced, scale.bounded, typical, fenced)


def try_out(
    likelihood: Likelihood,
    scale: Scale,
    start: Array,
    typical: Array,
    elsewhere: Callable[[Surface], Array],
) -> tuple[Surface, Array]:
    """The log-likelihood as a surface, and a possible point on it.

    That point is `start` if the data are possible there, and otherwise the best
    of those from `elsewhere`.
    """
    z = scale.free(scale.inside(start))
    surface = surface_of(likelihood, scale, z, typical)
    if not likelihood.begin(start):
        z = scale.free(
            scale.inside(likelihood.possible_among(elsewhere(surface), start))
        )
        surface.believe(z)
    nearby = scale.natural(surface.near(z))
    if not likelihood.probe(nearby):
        # Perhaps only whole numbers, or only this round number, are possible.
        likelihood.possible_among(elsewhere(surface), nearby[0])
    if likelihood.batch_size == 1:  # batches are always in double precision
        surface = surface.with_grain_at(surface.near(z)[0])
    if likelihood.is_positive:
        _refuse_if_not_a_log_likelihood(surface, z)
    return surface, z


def _refuse_if_not_a_log_likelihood(surface: Surface, start: Array) -> None:
    """A wrong sign or a missing logarithm gives something that is always positive."""
    distances = surface.unit(start)[:, None] * np.geomspace(0.1, 30, 12)
    heights = surface.along_axes(start, distances)[1]
    heights = heights[np.isfinite(heights)]
    if not len(heights) or heights.min() < 0:
        return

    def negated(z: Array) -> Array:
        values = surface.function(z)
        return np.where(np.isfinite(values), -values, -np.inf)

    flipped = replace(surface, function=negated, fences=None)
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
