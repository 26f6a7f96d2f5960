"""The unnormalised posterior on the free scale, which `grid` and `mcmc` explore."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from likelier.bayes.extremes import Extremes, drawn_in
from likelier.bayes.peaks import find_peaks
from likelier.bayes.priors import Prior
from likelier.errors import Array, InferenceError, check_mapping
from likelier.model.functions import Function
from likelier.model.likelihood import Likelihood
from likelier.model.scales import Scale
from likelier.terrain.ascent import ascend
from likelier.terrain.opening import try_out


class Target:
    """Call `explore` first. The target then gives heights at points `z`.

    Attributes:
        surface: The same heights for climbing on, without the check for noise.
        peaks: Those that hold any real share of the posterior, highest first.
    """

    def __init__(self, loglik: Function, priors: Mapping[str, Any]):
        priors = check_mapping("priors", priors, '{"p": stats.beta(1, 1)}')
        self.likelihood = Likelihood(loglik, list(priors), {})
        self.names = self.likelihood.names
        if not self.names:
            raise InferenceError("priors is empty; give one for each parameter.")
        self.priors = {name: Prior(name, priors[name]) for name in self.names}
        self.scale = Scale([prior.support for prior in self.priors.values()])

    def explore(self, start: Array | None = None, thorough: bool = False) -> None:
        """Try `loglik` out, and find the peaks; if `thorough`, narrower ones too."""
        x = self._across_priors(64 * min(len(self.names), 3))
        typical = np.maximum(abs(x[0]), np.median(abs(x - x[0]), axis=0))
        start = x[0] if start is None else start
        alone, first = try_out(
            self.likelihood, self.scale, start, typical, lambda _: x[1:]
        )
        self._extremes = Extremes(alone, self.scale, first)
        self.surface = replace(alone, function=self._height, fences=None)
        cheap = self.likelihood.batch_size > 1 and (self.likelihood.n or 1) <= 1000
        if thorough and cheap and len(first) > 1:
            x = np.vstack([x, self._across_priors(4 * len(x))])
        z = np.vstack([first, self.scale.free(self.scale.inside(x))])
        z = self._scan(z, 24 if cheap else 4) if len(first) == 1 else z
        self.peaks = find_peaks(self.surface, z, self._extremes.ruined)

    def _across_priors(self, count: int) -> Array:
        """The priors' medians, then points that cover each prior evenly."""
        rng = np.random.default_rng(0)
        levels = [(rng.permutation(count) + 0.5) / count for _ in self.names]
        pairs = zip(self.priors.values(), levels, strict=True)
        x = np.column_stack([prior.quantile(np.append(0.5, u)) for prior, u in pairs])
        # Very vague priors have quantiles too near a bound for floating point.
        z = self.scale.free(x)
        lost = self.scale.bounded & (abs(z) > 200)
        return np.where(lost, self.scale.natural(np.sign(z) * 30), x)

    def _scan(self, z: Array, between: int) -> Array:
        """With one parameter, we can afford to look between the points and beyond."""
        z, rungs = np.unique(z), np.arange(1, 9)
        beyond = rungs if self.scale.bounded[0] else np.ptp(z) * 3**rungs / 60
        knots = np.concatenate([z[0] - beyond[::-1], z, z[-1] + beyond])
        steps = np.arange(0, len(knots) - 1, 1 / between)
        return np.interp(steps, np.arange(len(knots)), knots)[:, None]

    def __call__(self, z: Array) -> Array:
        """ln(likelihood × prior × Jacobian) at each row of `z`."""
        heights = self._height(z)
        if len(rows := self._extremes.ruined(z, heights)):
            heights[rows] = self._log_prior(z[rows]) + self._extremes(drawn_in(z[rows]))
        return heights

    def _height(self, z: Array) -> Array:
        heights = self._log_prior(z)
        allowed = np.isfinite(heights)
        heights[allowed] += self._extremes(z[allowed])
        return np.where(allowed, heights, -np.inf)

    def _log_prior(self, z: Array) -> Array:
        edge = z.clip(*self._extremes.edges)
        logs = self._log_each_prior(edge)
        if (z != edge).any():
            # So near a bound a prior is a power law, which is a straight line in z.
            slope = (logs - self._log_each_prior(edge - 9 * np.sign(z - edge))) / 9
            logs += slope * abs(z - edge)
        return logs.sum(axis=1)

    def _log_each_prior(self, z: Array) -> Array:
        x, logs = self.scale.natural(z), self.scale.log_stretch(z)
        for i, prior in enumerate(self.priors.values()):
            logs[:, i] += prior.logpdf(x[:, i])
        return logs

    def check_within_reach(self, z: Array, weights: Array) -> None:
        """Refuse a posterior that depends on what floating point cannot resolve."""
        if (i := self._extremes.unresolved(z, weights / weights.sum())) is not None:
            raise InferenceError(
                f"The posterior of {self.names[i]!r} is piled up closer to a limit "
                "than the computer can resolve. Use a prior with less weight there, "
                "and check that the model does not fit the data exactly."
            )

    def mode(self, draw: Callable[[int], Array]) -> Array:
        """The highest point of the density on the reader's own scale."""

        def density(z: Array) -> Array:
            return self(z) - self.scale.log_stretch(z).sum(axis=1)

        surface = replace(self.surface, function=density)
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
