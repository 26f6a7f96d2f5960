"""Can a chain be trusted? R-hat and the effective sample size.

The definitions are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner
(2021), which Stan and ArviZ also use. They are written out here because `mcmc`
consults them on every run, and importing arviz-stats takes longer than most runs.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft
from scipy.special import ndtri

from likelier.errors import Array, InferenceError, check_choice

TAIL = 0.05  # the tail ESS is that of the 5% and 95% quantiles


def rhat(draws: ArrayLike) -> float:
    """Rank-normalised split R-hat: near 1 when the chains agree with each other.

    Constant draws, or draws with a `nan`, give `nan`, which is not convergence.

    ```python
    import numpy as np

    import likelier as lk

    draws = np.random.default_rng(1).normal(size=(4, 1000))
    print(f"{lk.rhat(draws):.2f}")
    draws[0] += 1
    print(f"{lk.rhat(draws):.1f}")
    ```

    ```output
    1.00
    1.1
    ```

    Args:
        draws: One parameter's draws, shaped (chain, draw), or a single chain.
    """
    return ess_and_rhat(draws)[1]


def ess(draws: ArrayLike, method: str = "bulk") -> float:
    """Effective sample size: how many independent draws these are worth.

    Constant draws, or draws with a `nan`, give `nan`.

    ```python
    import numpy as np

    import likelier as lk

    draws = np.random.default_rng(1).normal(size=(4, 1000))
    each_ten_times = np.repeat(draws, 10, axis=1)
    print(f"{each_ten_times.size} draws, worth {lk.ess(each_ten_times):.0e}")
    ```

    ```output
    40000 draws, worth 4e+03
    ```

    Args:
        draws: One parameter's draws, shaped (chain, draw), or a single chain.
        method: `"bulk"` speaks for the centre of the distribution, and `"tail"`
            for its 5% and 95% quantiles, whichever is the less well known.
    """
    check_choice("method", method, ["bulk", "tail"])
    halves = _halves(draws)
    if _unusable(halves):
        return np.nan
    if method == "bulk":
        return _effective_size(_normal_scores(halves))
    ends = np.quantile(np.asarray(draws, float), [TAIL, 1 - TAIL])
    below = [1.0 * (halves <= end) for end in ends]
    return np.nan if any(map(_unusable, below)) else min(map(_effective_size, below))


def ess_and_rhat(draws: ArrayLike) -> tuple[float, float]:
    halves = _halves(draws)
    if _unusable(halves):
        return np.nan, np.nan
    location = _normal_scores(halves)
    spread = _normal_scores(abs(halves - np.median(halves)))
    worst = np.fmax(_variance_ratio(location), _variance_ratio(spread))
    return _effective_size(location), float(np.sqrt(worst))


def mcse(draws: Array) -> float:
    """The Monte Carlo standard error of the mean."""
    return float(draws.std(ddof=1) / np.sqrt(_effective_size(_halves(draws))))


def _halves(draws: ArrayLike) -> Array:
    """Each chain cut in two, so that a drifting chain disagrees with itself."""
    try:
        chains = np.atleast_2d(np.asarray(draws, float))
    except TypeError, ValueError:
        raise InferenceError(
            "draws must be one parameter's draws, as chains of equal length."
        ) from None
    if chains.ndim > 2 or chains.shape[0] >= 20 > chains.shape[1]:
        raise InferenceError(
            f"draws has shape {chains.shape}, but must be one parameter's draws "
            "with a row for each chain. If the chains are columns, pass draws.T."
        )
    half = chains.shape[1] // 2
    if not np.isfinite(chains).all():
        return np.empty((0, 0))
    return np.vstack([chains[:, :half], chains[:, chains.shape[1] - half :]])


def _unusable(halves: Array) -> bool:
    return halves.shape[1] < 2 or not halves.size or halves.min() == halves.max()


def _normal_scores(chains: Array) -> Array:
    """Replace each draw by the normal quantile of its rank; ties share a rank."""
    _, which, ties = np.unique(chains, return_inverse=True, return_counts=True)
    ranks = np.cumsum(ties) - (ties - 1) / 2
    return ndtri((ranks - 3 / 8) / (chains.size + 1 / 4))[which].reshape(chains.shape)


def _variances(chains: Array) -> tuple[float, float]:
    """The variance within chains, and overall."""
    length = chains.shape[1]
    within = chains.var(axis=1, ddof=1).mean()
    return within, within * (length - 1) / length + chains.mean(axis=1).var(ddof=1)


def _variance_ratio(chains: Array) -> float:
    within, overall = _variances(chains)
    with np.errstate(all="ignore"):
        return overall / within


def _effective_size(chains: Array) -> float:
    length = chains.shape[1]
    padded = fft.next_fast_len(2 * length, real=True)
    waves = fft.rfft(chains - chains.mean(axis=1, keepdims=True), padded)
    power = (waves.real**2 + waves.imag**2).mean(axis=0)
    within, overall = _variances(chains)
    correlation = 1 - (within - fft.irfft(power, padded)[:length] / length) / overall
    correlation[0] = 1
    # Geyer's rule: add lags in pairs, while the pairs stay positive and falling.
    pairs = correlation[: max(length - 1, 2) // 2 * 2].reshape(-1, 2).sum(axis=1)
    count = np.append(pairs[:-1] <= 0, True).argmax()
    time = 2 * np.minimum.accumulate(pairs[:count]).sum() - 1
    time += max(correlation[2 * count], 0)
    return float(chains.size / max(time, 1 / np.log10(chains.size)))
