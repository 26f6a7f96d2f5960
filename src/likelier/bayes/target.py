"""Likelihood × prior on the free scale: what `grid` and `mcmc` both explore."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import numpy as np

from likelier.bayes.priors import split, support
from likelier.errors import Array, InferenceError, check_mapping, check_number
from likelier.model.functions import Function, Marginal
from likelier.model.likelihood import Likelihood
from likelier.model.parameters import Parameters
from likelier.model.scales import Scale
from likelier.search.objective import Objective
from likelier.search.slips import check_is_log_likelihood

STARTS = 64  # for each of up to three parameters; a twentieth of a prior gets several
ACCURACY = 1e-3  # of `grid`, in posterior SDs; so also a probability that would show
NEAREST = 1e-80  # to a bound of 0; its cube is still a float
NEAREST_SHARE = 1e-13  # of any other bound; that leaves three digits of the gap
PLATEAU = 20.0  # by a size of e^20, a likelihood that has a limit has reached it
RUINED = 33.0  # and by e^33, a difference of log-gamma functions has no digits left
REMOTE = 100  # rounding error can outweigh a prior, unless that has fallen by e^100
LEVEL = 0.1  # a log-likelihood that changes less over a factor of e^2 has levelled off
HAIR = 0.001  # in z: a step so short that only rounding error can bend a line of them
AT_EDGE = ACCURACY / 5  # less of the posterior than this at an edge cannot matter
MAX_TABLE = 20_000_000  # numbers in memory at once


@dataclass(frozen=True)
class Target:
    """Gives ln(likelihood × prior × Jacobian) at rows of `z`. Use it in a `session`.

    The Jacobian corrects a density for the stretching of a log or logit scale.

    Vague priors reach places where floating point fails. A rate may be nearer to 0
    than any float, or a size so large that a formula loses every digit. By then a
    likelihood has levelled off, so it is held at its last trustworthy value.

    Attributes:
        starts: The start, and then points that cover the priors.
        edges: The lowest and highest `z` that can be told from a bound.
        plateaus: Directions in which the likelihood levels off and turns to noise.
    """

    likelihood: Likelihood
    priors: dict[str, Any]
    supports: dict[str, tuple[float, float]]
    scale: Scale
    starts: Array
    edges: Array
    plateaus: tuple[Array, ...] = ()

    @classmethod
    def of(
        cls, loglik: Function, parameters: Parameters, start: Mapping[str, Any]
    ) -> Self:
        priors = dict(parameters.given)
        supports = {name: support(name, prior) for name, prior in priors.items()}
        bounds: dict[str, Any] = loglik.bounds if isinstance(loglik, Marginal) else {}
        _check_within_bounds(priors, bounds)
        scale = parameters.scale(supports, bounds)
        ends = np.array([scale.low, scale.high])
        with np.errstate(all="ignore"):
            gaps = np.maximum(NEAREST_SHARE * abs(ends), NEAREST) * [[1], [-1]]
            # There and back again, so that rounding moves an edge no further.
            edges = scale.free(scale.natural(scale.free(ends + gaps)))
            edges = np.where(np.isinf(ends), ends, edges)
            x = _latin_hypercube(priors, scale)
        start = parameters.by_element("start", start)
        x[0] = scale.inside(_start(x[0], start, supports))
        likelihood = Likelihood(loglik, parameters, x[0], x[1:])
        x[0] = likelihood.start
        target = cls(likelihood, priors, supports, scale, scale.free(x), edges)
        with target.session() as target:
            z = target.starts[0]
            objective, _ = Objective.around(target.loglik, scale.bounded, z)
            check_is_log_likelihood(objective, z)
            return replace(target, plateaus=target._find_plateaus())

    @property
    def names(self) -> list[str]:
        return self.likelihood.parameters.names

    @contextmanager
    def session(self) -> Iterator[Self]:
        with self.likelihood.session() as likelihood:
            yield replace(self, likelihood=likelihood)

    def __call__(self, z: Array) -> Array:
        if not len(z):
            return np.empty(0)
        logs = self.log_prior(z)
        allowed = np.isfinite(logs)
        logs[allowed] += self.loglik(z[allowed])
        return np.where(allowed, logs, -np.inf)

    def loglik(self, z: Array) -> Array:
        return self.likelihood(self.trustworthy(z))

    def trustworthy(self, z: Array) -> Array:
        """The values at which to call the likelihood for each row of `z`."""
        for direction in self.plateaus:
            beyond = (z * direction)[:, direction != 0].min(axis=1) - PLATEAU
            z = z - np.outer(np.maximum(beyond, 0), direction)
        return self.scale.natural(z.clip(*self.edges))

    def log_prior(self, z: Array) -> Array:
        def each(z: Array) -> Array:
            columns = zip(self.priors.values(), self.scale.natural(z).T, strict=True)
            logs = np.transpose([prior.logpdf(x) for prior, x in columns])
            return logs + self.scale.log_stretch(z)

        edge = z.clip(*self.edges)
        logs = each(edge)
        if (beyond := z - edge).any():
            # So near a bound a prior is a power law, which is a straight line in z.
            inward = PLATEAU / 2 * np.sign(beyond)
            logs += np.where(beyond, (logs - each(edge - inward)) * beyond / inward, 0)
        return logs.sum(axis=1)

    def check_computable(self, z: Array, shares: Array) -> None:
        """Refuse a posterior that lies where the likelihood cannot be computed."""
        self.likelihood.check_accuracy(self.trustworthy(shares[None] @ z)[0])
        lost = (z < self.edges[0] + 1) | (z > self.edges[1] - 1)
        for i in np.flatnonzero(shares @ lost > AT_EDGE):
            pair = np.tile(z[(shares * lost[:, i]).argmax()].clip(*self.edges), (2, 1))
            pair[1, i] -= 3 * np.sign(pair[1, i])  # has it levelled off by the edge?
            if not np.ptp(self.loglik(pair)) < ACCURACY:
                raise InferenceError(
                    f"The posterior of {self.names[i]!r} is piled up closer to a limit "
                    "than the computer can resolve. Use a prior with less weight "
                    "there, and check that the model does not fit the data exactly."
                )

    def _find_plateaus(self) -> tuple[Array, ...]:
        """Try each parameter alone, both ways, and each pair growing together."""
        z, alone = self.starts[0], np.eye(len(self.names))
        ways = np.array([*alone, *-alone, *map(sum, combinations(alone, 2))])

        def along(distance: float) -> Array:
            return np.where(ways, distance * ways, z)

        reached = self.log_prior(along(PLATEAU)) - self.log_prior(z[None]) > -REMOTE
        ways = ways[reached]
        change = self.loglik(along(PLATEAU)) - self.loglik(along(PLATEAU - 2))
        ways = ways[abs(change) < LEVEL]
        if not len(ways):
            return ()
        nearby = [self.loglik(along(RUINED + step * HAIR)) for step in range(6)]
        return tuple(ways[np.ptp(np.diff(nearby, 3, axis=0), axis=0) > ACCURACY])


def parameters_of(loglik: Function, priors: Any, fixed: Any) -> Parameters:
    priors = check_mapping("priors", priors, '{"p": stats.beta(1, 1)}')
    parameters = Parameters(loglik, {n: split(p) for n, p in priors.items()}, fixed)
    if not parameters.names:
        raise InferenceError("priors is empty; give one for each parameter.")
    return parameters


def _latin_hypercube(priors: Mapping[str, Any], scale: Scale) -> Array:
    """The medians, then an even cover of each prior (McKay, Beckman, Conover 1979)."""
    k, rng = len(priors), np.random.default_rng(0)
    levels = np.linspace(0, 1, 2 * STARTS * min(k, 3) + 1)[1::2]
    # SciPy's newer distributions call the quantile function `icdf`.
    quantiles = [getattr(prior, "ppf", None) or prior.icdf for prior in priors.values()]
    x = np.transpose([each([0.5, *rng.permutation(levels)]) for each in quantiles])
    # A very vague prior has quantiles that floating point puts on its bound.
    z = scale.free(x.clip(scale.low, scale.high))
    lost = scale.bounded & (abs(z) > -np.log(NEAREST))
    return np.where(lost, scale.natural(np.sign(z) * PLATEAU), x)


def _start(
    medians: Array, start: Mapping[str, Any], supports: Mapping[str, Any]
) -> Array:
    x = medians.copy()
    for i, (name, (low, high)) in enumerate(supports.items()):
        x[i] = check_number(f"The start of {name!r}", start.get(name, x[i]))
        if not (low <= x[i] <= high and np.isfinite(x[i])):
            raise InferenceError(
                f"The start of {name!r} is {x[i]:g}, outside its prior's range "
                f"{low, high}."
            )
    return x


def _check_within_bounds(priors: Mapping[str, Any], bounds: Mapping[str, Any]) -> None:
    for name in [name for name in bounds if name in priors]:
        low, high = bounds[name]
        ends = [-np.inf if low is None else low, np.inf if high is None else high]
        if (outside := 1 - np.ptp(priors[name].cdf(ends))) > ACCURACY:
            example = "halfnorm(0, 1)" if low == 0 else "uniform(-1, 2)"
            raise InferenceError(
                f"The prior for {name!r} puts {outside:.1%} of its weight on "
                f"impossible values. Use one that stays between {ends[0]:g} and "
                f"{ends[1]:g}, such as stats.{example}."
            )
