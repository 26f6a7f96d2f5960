"""Bayes on a grid: one patch of grid around each peak of the posterior."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import log_softmax

from likelier.errors import Array, InferenceError
from likelier.functions import Function
from likelier.mixture import Mixture
from likelier.patches import Patch
from likelier.posterior import Posterior, Values
from likelier.results import by_name
from likelier.target import Target

MAX_PARAMETERS = 3


def grid(loglik: Function, priors: Mapping[str, Any]) -> Posterior:
    """The posterior of one to three parameters, on a grid that places itself.

    Means, SDs and interval ends are right to 0.001 posterior SD.

    ```python
    from scipy import stats

    import likelier as lk


    def loglik(p):
        return stats.binom.logpmf(65, 100, p)


    posterior = lk.grid(loglik, {"p": stats.beta(8, 8)})
    print(posterior)
    print(f"{posterior.probability(lambda p: p > 0.6):.3f}")
    ```

    ```output
    parameter   mean     SD   2.5%  97.5%
    p          0.629  0.045  0.540  0.715
    0.746
    ```

    Args:
        loglik: The same function that `mle` takes.
        priors: A continuous SciPy distribution for each parameter. Its support
            is that parameter's range.

    Raises:
        InferenceError: The data or priors are at fault, or the grid cannot
            reach that accuracy within 6,000,000 cells around a peak.
    """
    target = Target(loglik, priors)
    if len(target.names) > MAX_PARAMETERS:
        raise InferenceError(
            f"A grid can hold {MAX_PARAMETERS} parameters at most, and this model "
            f"has {len(target.names)}. Use mcmc(), which takes the same arguments."
        )
    return target.likelihood.run(lambda: _grid(target))


def _share(target: Target, owners: Mixture, i: int, z: Array) -> Array:
    """Patches overlap, so each takes its own share of every point."""
    if len(target.peaks) == 1:
        return target(z)
    return target(z) + log_softmax(owners.log_parts(z), axis=0)[i]


def _grid(target: Target) -> Posterior:
    target.explore()
    owners = Mixture.at(target.peaks, df=4)
    patches = [
        Patch(partial(_share, target, owners, i), peak)
        for i, peak in enumerate(target.peaks)
    ]
    patches = [p if p.peak.kind == "regular" else p.recentred() for p in patches]
    for patch in patches:
        patch.settle(max(other.heights.max() for other in patches))
    top = max(patch.heights.max() for patch in patches)
    places, masses = zip(*(patch.cells(top) for patch in patches), strict=True)
    z, mass = np.vstack(places), np.concatenate(masses)
    target.check_within_reach(z, mass)

    total, x = mass.sum(), target.scale.natural(z)
    mean = mass @ x / total
    # A moment that rests on the faintest cells is infinite, or as good as.
    faint = mass < 1e-8 * mass.max()
    first, second = mass[:, None] * abs(x - mean), mass[:, None] * (x - mean) ** 2
    has_mean, has_sd = (m[faint].sum(0) < 0.02 * m.sum(0) for m in (first, second))
    return GridPosterior(
        mean=by_name(target.names, np.where(has_mean, mean, np.nan)),
        sd=by_name(
            target.names, np.where(has_sd, np.sqrt(second.sum(0) / total), np.nan)
        ),
        _target=target,
        _patches=patches,
        _shares=np.array([part.sum() / total for part in masses]),
        _log_total=float(top + np.log(total)),
    )


@dataclass(frozen=True, repr=False, eq=False)
class GridPosterior(Posterior):
    _patches: list[Patch]
    _shares: Array
    _log_total: float

    @property
    def log_evidence(self) -> float:
        return self._log_total

    def _points(self, values: Values, finely: bool) -> tuple[Array, Array]:
        count = [2**17 if finely else 2**12, 2**18, 2**20][len(self.mean) - 1]
        parts = [
            patch.spread_along(self._steepest(patch, values), count, self._log_total)
            for patch, share in zip(self._patches, self._shares, strict=True)
            if share > 1e-12
        ]
        z, weights = map(np.concatenate, zip(*parts, strict=True))
        return self._target.scale.natural(z), weights

    def _steepest(self, patch: Patch, values: Values) -> int:
        """The axis of the patch along which the quantity changes most."""
        k = len(self.mean)
        if k == 1:
            return 0
        live = np.argwhere(patch.heights > patch.heights.max() - 8)
        index = live[np.random.default_rng(0).integers(len(live), size=2000)]
        here, *moved = (
            values(self._target.scale.natural(patch.z_at(list((index + move).T))[0]))
            for move in np.vstack([np.zeros(k), np.diag(0.25 / patch.spacing)])
        )
        changes = np.nan_to_num(abs(np.array(moved) - here))
        return int((changes / (changes.sum(axis=0) + 1e-300)).sum(axis=1).argmax())

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        counts = rng.multinomial(size, self._shares)

        def task() -> Array:
            parts = zip(self._patches, counts, strict=True)
            z = np.vstack([patch.draw(count, rng) for patch, count in parts])
            return self._target.scale.natural(rng.permutation(z))

        # Only beside a cliff does drawing call loglik again.
        cliffs = any(patch.has_cliff for patch in self._patches)
        return self._target.likelihood.run(task) if cliffs else task()
