"""The unnormalised posterior on the free scale, which `grid` and `mcmc` explore."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from likelier.ascent import ascend, widths
from likelier.climbing import Peak, climb
from likelier.errors import Array, InferenceError, check_mapping, listed
from likelier.functions import Function
from likelier.likelihood import Likelihood
from likelier.opening import try_out
from likelier.priors import Prior
from likelier.scales import FARTHEST, Scale
from likelier.search import bumps, find_summit
from likelier.surface import Surface

ROUGHLY = 1e-2  # a peak only places the grid or the proposals


class Target:
    def __init__(self, loglik: Function, priors: Mapping[str, Any]):
        priors = check_mapping("priors", priors, '{"p": stats.beta(1, 1)}')
        self.likelihood = Likelihood(loglik, list(priors), {})
        self.names = self.likelihood.names
        if not self.names:
            raise InferenceError("priors is empty; give one for each parameter.")
        self.priors = [Prior(name, priors[name]) for name in self.names]
        self.scale = Scale([prior.support for prior in self.priors])
        self.surface = Surface(self._free, self.scale.bounded, np.ones(len(priors)))
        self.peaks: list[Peak] = []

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
        """Heights, passing over far places where `loglik` is only rounding noise."""
        heights = self.surface(z)
        peak = self.peaks[0]
        # Formulas break down at sizes like e^30, whichever scale they are given on.
        huge = ((abs(z) > 20) & (abs(z) < 60) & (abs(z - peak.z) > 10)).any(axis=1)
        far = np.flatnonzero(huge & (heights > peak.height - 20))
        if len(far):
            sample = far[np.argsort(-heights[far])[:8]]
            if self.surface.noise(z[sample]).max() > 0.5:
                heights[far[self.surface.noise(z[far]) > 0.1]] = -np.inf
        return heights

    def explore(self, start: Array | None = None) -> None:
        """Find the peaks that hold any real share of the posterior, highest first."""
        x = self._across_priors()
        typical = np.maximum(abs(x[0]), np.median(abs(x - x[0]), axis=0))
        scale = self.scale
        alone, first = try_out(
            self.likelihood,
            scale,
            x[0] if start is None else start,
            typical,
            lambda _: x[1:],
        )
        surface = self.surface = replace(alone, function=self._free)
        z = np.vstack([first, scale.free(scale.inside(x))])
        if len(first) == 1:
            # With one parameter we can afford to look nearly everywhere.
            beyond = 5 * scale.bounded[0]
            z = np.sort(
                np.append(z, np.linspace(z.min() - beyond, z.max() + beyond, 400))
            )[:, None]
        heights = surface(z)
        best = np.argsort(-heights)[: (heights > -np.inf).sum()]
        if not len(best):
            raise InferenceError("The priors rule out every value that loglik allows.")
        found = [ascend(surface, z[best[:1]], tolerance=ROUGHLY, leaps=10)]

        # Whatever does not lead steadily up to that peak may lead to another.
        if len(first) == 1:
            tops = (np.diff(heights, prepend=np.inf) > 1e-4) & (
                np.diff(heights, append=np.inf) <= 0
            )
            seeds = z[tops & (heights < heights.max())]
        else:
            tried = best if len(first) <= 3 else np.append(best[:8], 0)
            seeds = self._astray(z[tried], found[0])
        seeds = np.vstack([seeds, bumps(surface, found[0])[:4]])
        for rounds in (3, 6, 100):
            if len(seeds):
                # Short steps at first keep a seed inside the basin of a narrow peak.
                longest = 1.0 if rounds < 100 and len(first) <= 3 else 16.0
                ends = climb(surface, seeds, None, ROUGHLY, rounds, longest)
                seeds = self._astray(np.array([end.z for end in ends]), found[0])
                found += ends if rounds == 100 else []
        self.peaks = self._distinct(found) or [
            replace(
                found[0],
                z=z[best[0]],
                height=heights[best[0]],
                axes=np.diag(z[best].std(axis=0) + 1e-3),
            )
        ]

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
        return np.where(
            self.scale.bounded & (abs(z) > 200), self.scale.natural(np.sign(z) * 30), x
        )

    def _astray(self, z: Array, peak: Peak) -> Array:
        """The points from which a straight path to the peak somewhere goes down."""
        paths = (
            z[:, None] + np.array([0, 0.02, 0.3, 0.7])[:, None] * (peak.z - z)[:, None]
        )
        heights = self.surface(paths)
        falls = np.diff(heights, append=peak.height) < -2 * ROUGHLY
        return z[falls.any(axis=1)]

    def _distinct(self, found: list[Peak]) -> list[Peak]:
        def is_new(peak: Peak) -> bool:
            return peak.kind != "runaway" and all(
                np.linalg.norm(np.linalg.solve(other.axes, peak.z - other.z)) > 1
                for other in peaks
            )

        peaks: list[Peak] = []
        for peak in sorted(found, key=lambda peak: -peak.height):
            if peak.height > -np.inf and len(peaks) < 24 and is_new(peak):
                if peak.kind != "regular":
                    peak = replace(peak, axes=np.diag(widths(self.surface, peak)))
                # Of the many axes for one covariance, these are unique.
                triangle = np.linalg.qr(peak.axes.T).R.T
                peaks.append(
                    replace(peak, axes=triangle * np.sign(triangle.diagonal()))
                )
        mass = [log_mass(peak) for peak in peaks]
        return [peak for peak, m in zip(peaks, mass, strict=True) if m > max(mass) - 16]

    def check_within_reach(self, z: Array, weights: Array) -> None:
        """Refuse a posterior that lies nearer a bound than floating point can tell."""
        bounded = self.scale.bounded
        if abs(z[:, bounded]).max(initial=0) < 15:
            return
        x = self.scale.natural(z)
        gap = np.minimum(x - self.scale.low, self.scale.high - x)
        lost = bounded & ((abs(z) > 0.8 * FARTHEST) | (gap < 1e-14 * abs(x)))
        piled = weights @ lost > 2e-4 * weights.sum()
        if piled.any():
            raise InferenceError(
                f"The posterior of {listed(np.array(self.names)[piled].tolist())} is "
                "piled up closer to a limit than the computer can resolve. Use a "
                "prior with less weight there (a shape parameter of 0.5 or more), "
                "and check that the model does not fit the data exactly."
            )

    def mode(self) -> Array:
        """The highest point of the density on the reader's own scale."""
        surface = replace(
            self.surface, function=lambda z: self.log_density(self.scale.natural(z))
        )
        peak = ascend(surface, np.array([peak.z for peak in self.peaks]))
        if peak.kind in ("rough", "level"):
            peak = find_summit(surface, self.scale, peak.z).peak
        self.likelihood.confirm_batch_at(self.scale.natural(peak.z))
        further = surface(peak.z + np.diag(np.sign(peak.z)))
        rising = (further > peak.height - peak.margin) | (peak.kind == "runaway")
        at_bound = self.scale.bounded & rising & (abs(peak.z - self.peaks[0].z) > 6)
        return self.scale.natural(np.where(at_bound, peak.z * np.inf, peak.z))


def log_mass(peak: Peak) -> float:
    """Roughly how much lies under a peak: its height times its width."""
    return peak.height + float(np.log(peak.axes.diagonal()).sum())
