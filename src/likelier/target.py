"""The unnormalised posterior on the free scale, which `grid` and `mcmc` explore."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from likelier.ascent import ascend
from likelier.errors import Array, InferenceError, check_mapping
from likelier.functions import Function
from likelier.likelihood import Likelihood
from likelier.opening import try_out
from likelier.peaks import find_peaks
from likelier.priors import Prior
from likelier.scales import FARTHEST, Scale

HUGE = 20  # formulas break down at sizes like e^30, whichever scale they are given on


class Target:
    """Call `explore` first. The target then gives heights at points `z`.

    Attributes:
        surface: The heights exactly as the reader's formulas give them.
        peaks: Those that hold any real share of the posterior, highest first.
    """

    def __init__(self, loglik: Function, priors: Mapping[str, Any]):
        priors = check_mapping("priors", priors, '{"p": stats.beta(1, 1)}')
        self.likelihood = Likelihood(loglik, list(priors), {})
        self.names = self.likelihood.names
        if not self.names:
            raise InferenceError("priors is empty; give one for each parameter.")
        self.priors = [Prior(name, priors[name]) for name in self.names]
        self.scale = Scale([prior.support for prior in self.priors])

    def explore(self, start: Array | None = None) -> None:
        """Try `loglik` out, and find the peaks."""
        x = self._across_priors()
        typical = np.maximum(abs(x[0]), np.median(abs(x - x[0]), axis=0))
        start = x[0] if start is None else start
        self._alone, first = try_out(
            self.likelihood, self.scale, start, typical, lambda _: x[1:]
        )
        self.surface = replace(self._alone, function=self._free)
        z = np.vstack([first, self.scale.free(self.scale.inside(x))])
        self.peaks = find_peaks(self.surface, self._scan(z) if len(first) == 1 else z)

    def _across_priors(self) -> Array:
        """The priors' medians, then points that cover each prior evenly."""
        count = 64 * min(len(self.priors), 3)
        rng = np.random.default_rng(0)
        x = np.column_stack(
            [
                prior.quantile(np.append(0.5, (rng.permutation(count) + 0.5) / count))
                for prior in self.priors
            ]
        )
        # Very vague priors have quantiles too near a bound for floating point.
        z = self.scale.free(x)
        lost = self.scale.bounded & (abs(z) > 200)
        return np.where(lost, self.scale.natural(np.sign(z) * 30), x)

    def _scan(self, z: Array) -> Array:
        """With one parameter, we can afford to look between the points and beyond."""
        z, rungs = np.unique(z), np.arange(1, 17)
        beyond = rungs / 2 if self.scale.bounded[0] else np.ptp(z) * 1.7**rungs / 50
        knots = np.concatenate([z[0] - beyond[::-1], z, z[-1] + beyond])
        cheap = self.likelihood.batch_size > 1 and (self.likelihood.n or 1) <= 1000
        steps = np.arange(0, len(knots) - 1, 1 / 24 if cheap else 1 / 4)
        return np.interp(steps, np.arange(len(knots)), knots)[:, None]

    def log_density(self, x: Array) -> Array:
        """ln(likelihood × prior) on the reader's own scale."""
        total: Any = sum(prior.logpdf(x[:, i]) for i, prior in enumerate(self.priors))
        allowed = np.isfinite(total)
        heights = np.full(len(x), -np.inf)
        heights[allowed] = total[allowed] + self.likelihood(x[allowed])
        return heights

    def _free(self, z: Array) -> Array:
        stretch = self.scale.log_stretch(z).sum(axis=1)
        return self.log_density(self.scale.natural(z)) + stretch

    def __call__(self, z: Array) -> Array:
        """Heights, mended in the far places where floating point fails."""
        if abs(z).max(initial=0) < HUGE:
            return self.surface(z)
        held = np.clip(z, *self._reach)
        heights = self._without_noise(held)
        # Out of reach, the likelihood keeps its last value and only the prior changes.
        beyond = (held != z).any(axis=1) & (heights > -np.inf)
        if beyond.any():
            heights[beyond] += self._prior(z[beyond]) - self._prior(held[beyond])
        return heights

    def _without_noise(self, z: Array) -> Array:
        heights, peak = self.surface(z), self.peaks[0]
        bounded = self.scale.bounded
        huge = (abs(z) > HUGE) & (abs(z - peak.z) > 10) & (bounded | (abs(z) < 60))
        far = np.flatnonzero(huge.any(axis=1) & (heights > peak.height - 20))
        # Further out still, every digit is lost and the nonsense is smooth.
        probes = np.where(bounded, np.clip(z[far], -34, 34), z[far])
        highest = probes[np.argsort(-heights[far])[:8]]
        if len(far) and self.surface.noise(highest).max() > 0.5:
            heights[far[self.surface.noise(probes) > 0.1]] = -np.inf
        return heights

    @cached_property
    def _edges(self) -> Array:
        """The lowest and highest `z` that floating point can tell from a bound."""
        bounds = np.array([self.scale.low, self.scale.high])
        gaps = np.maximum(1e-13 * abs(bounds), 1e-80) * [[1], [-1]]
        return np.where(np.isinf(bounds), bounds, self.scale.free(bounds + gaps))

    @cached_property
    def _reach(self) -> Array:
        """The same, or less where `loglik` levels off and then turns to noise."""
        reach, home = self._edges.copy(), self.peaks[0].z
        sizes = np.outer([-1, 1], [HUGE - 2, HUGE, 28, 30, 32])
        moved = np.eye(len(home), dtype=bool)[:, None]
        points = np.where(moved, sizes[:, None, :, None], home)
        level = abs(np.diff(self._alone(points[:, :, :2]))[..., 0]) < 1e-3
        for side, i in np.argwhere(level):
            if self._alone.noise(points[side, i, 2:]).max() > 1e-3:
                reach[side, i] = sizes[side, 1]
        return reach

    def _prior(self, z: Array) -> Array:
        """The log prior. Past the edges it is a power law: a straight line in `z`."""
        edge = np.clip(z, *self._edges)
        last, before = map(self._each_prior, [edge, edge - 9 * np.sign(z - edge)])
        total = (last + (last - before) / 9 * abs(z - edge)).sum(axis=1)
        return np.where(total < np.inf, total, -np.inf)

    def _each_prior(self, z: Array) -> Array:
        x = self.scale.natural(z)
        logs = [prior.logpdf(x[:, i]) for i, prior in enumerate(self.priors)]
        return np.column_stack(logs) + self.scale.log_stretch(z)

    def check_within_reach(self, z: Array, weights: Array) -> None:
        """Refuse a posterior that depends on what floating point cannot resolve."""
        if abs(z[:, self.scale.bounded]).max(initial=0) < 15:
            return
        edge = np.clip(z, *self._edges)
        lost = (z != edge) | (self.scale.bounded & (abs(edge) > 0.85 * FARTHEST))
        for i in np.flatnonzero(weights @ lost > 2e-4 * weights.sum()):
            point = edge[(weights * lost[:, i]).argmax()]
            inward = point - 3 * np.sign(point) * (np.arange(len(point)) == i)
            level = np.ptp(self._alone(np.array([point, inward]))) < 1e-4
            if not (level and point[i] in self._edges[:, i]):
                raise InferenceError(
                    f"The posterior of {self.names[i]!r} is piled up closer to a limit "
                    "than the computer can resolve. Use a prior with less weight "
                    "there, and check that the model does not fit the data exactly."
                )

    def mode(self, draw: Callable[[int], Array]) -> Array:
        """The highest point of the density on the reader's own scale."""
        surface = replace(
            self.surface, function=lambda z: self.log_density(self.scale.natural(z))
        )
        peak = ascend(surface, np.array([peak.z for peak in self.peaks]))
        if peak.kind in ("rough", "level"):
            # There may be many ledges. Draws from the posterior land on them all.
            z = self.scale.free(draw(4000))
            peak = ascend(surface, np.vstack([peak.z, z[np.argsort(-surface(z))[:8]]]))
        self.likelihood.confirm_batch_at(self.scale.natural(peak.z))
        further = surface(peak.z + np.diag(np.sign(peak.z)))
        rising = (further > peak.height - peak.margin) | (peak.kind == "runaway")
        at_bound = self.scale.bounded & rising & (abs(peak.z - self.peaks[0].z) > 6)
        return self.scale.natural(np.where(at_bound, peak.z * np.inf, peak.z))
