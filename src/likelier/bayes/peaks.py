"""Finding every peak of a posterior, by looking all over the priors."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from likelier.errors import Array, InferenceError
from likelier.terrain.ascent import ascend
from likelier.terrain.climbing import LONGEST_STEP, Peak, climb
from likelier.terrain.lookout import bumps
from likelier.terrain.slices import widths
from likelier.terrain.surface import Surface

ROUGHLY = 1e-2  # a peak only places the grid or the proposals
MAX_PEAKS = 60
MOST_ROUGH_PEAKS = 24  # any more may be just places along one ridge


def find_peaks(
    surface: Surface, z: Array, ruined: Callable[[Array, Array], Array]
) -> list[Peak]:
    """The peaks that hold any real share of the posterior, highest first.

    The points `z` cover the priors; with one parameter they are a scan, in order.
    Given points and heights, `ruined` picks out those made by rounding error.
    """
    k, heights = z.shape[1], surface(z)
    best = np.argsort(-heights)[: (heights > -np.inf).sum()]
    if not len(best):
        raise InferenceError("The priors rule out every value that loglik allows.")
    if k == 1:
        rises = np.diff(heights, prepend=-np.inf, append=-np.inf) > 0
        tops = np.flatnonzero(rises[:-1] & ~rises[1:])
        if len(tops) == 1 and (peak := _read_off(z[:, 0], heights, tops[0])):
            return [peak]
    first = ascend(surface, z[best[:1]], tolerance=ROUGHLY, leaps=10)
    if k == 1:
        seeds = z[tops[tops != best[0]]]
    else:
        seeds = _astray(surface, z[best if k <= 3 else np.append(best[:8], 0)], first)
        seeds = np.vstack([seeds, bumps(surface, first)[:4]])

    def real(found: list[Peak]) -> list[Peak]:
        false = ruined(
            np.array([p.z for p in found]), np.array([p.height for p in found])
        )
        return _distinct(surface, [p for i, p in enumerate(found) if i not in false])

    peaks = real([first, *_rivals(surface, seeds, first)])
    for i in range(MAX_PEAKS if k > 1 else 0):
        if i < len(peaks) and (twins := _twins(surface, peaks[i])):
            peaks = real(peaks + twins)
    if not peaks and first.height > heights[best[0]] + 1e6:
        raise InferenceError(
            "The posterior rises without limit, because loglik grows faster than the "
            "priors fall. Is the sign right?"
        )
    spread = np.diag(z[best].std(axis=0) + 1e-3)
    return peaks or [replace(first, z=z[best[0]], height=heights.max(), axes=spread)]


def log_mass(peak: Peak) -> float:
    """Roughly how much lies under a peak: its height times its width."""
    return peak.height + float(np.log(peak.axes.diagonal()).sum())


def _read_off(z: Array, heights: Array, top: int) -> Peak | None:
    """A scan's only peak, if the scan shows it well enough to need no climbing."""
    density = np.exp(heights - heights[top])
    if (density > 0.1).sum() < 5 or density[[0, -1]].max() > 0.01:
        return None
    sd = np.trapezoid(density, z) / np.sqrt(2 * np.pi)
    return Peak(z[[top]], heights[top], 0, np.array([[sd]]), True, "regular")


def _astray(surface: Surface, z: Array, peak: Peak) -> Array:
    """The points from which a straight path to the peak somewhere goes down."""
    along = np.array([0, 0.02, 0.3, 0.7])[:, None]
    heights = surface(z[:, None] + along * (peak.z - z)[:, None])
    falls = np.diff(heights, append=peak.height) < -2 * ROUGHLY
    return z[falls.any(axis=1)]


def _rivals(surface: Surface, seeds: Array, peak: Peak) -> list[Peak]:
    """Climb in stages, dropping the seeds that turn out to lead to the known peak."""
    # Short steps at first keep a seed inside the basin of a narrow peak.
    longest = 1.0 if len(peak.z) <= 3 else LONGEST_STEP
    for rounds in (3, 6):
        if len(seeds):
            ends = climb(surface, seeds, None, ROUGHLY, rounds, longest)
            seeds = _astray(surface, np.array([end.z for end in ends]), peak)
    return climb(surface, seeds, None, ROUGHLY, 100) if len(seeds) else []


def _twins(surface: Surface, peak: Peak) -> list[Peak]:
    """Peaks reached by swapping two coordinates, as with the labels of a mixture."""
    i, j = np.triu_indices(len(peak.z), 1)
    swaps, rows = np.tile(peak.z, (len(i), 1)), np.arange(len(i))
    swaps[rows, i], swaps[rows, j] = peak.z[j], peak.z[i]
    heights = surface(swaps)
    likely = np.argsort(-heights)[: min((heights > peak.height - 50).sum(), 12)]
    seeds = _astray(surface, swaps[likely], peak) if len(likely) else swaps[:0]
    return _rivals(surface, seeds, peak)


def _distinct(surface: Surface, found: list[Peak]) -> list[Peak]:
    peaks = _apart(surface, found, MOST_ROUGH_PEAKS + 1)
    if len(peaks) <= MOST_ROUGH_PEAKS:
        return peaks
    tops = climb(surface, np.array([peak.z for peak in found]), None, 1e-8, 30)
    true = _apart(
        surface, [top for top in tops if top.kind == "regular"], MAX_PEAKS + 1
    )
    if len(true) > MAX_PEAKS:
        raise InferenceError(
            f"The posterior has more than {MAX_PEAKS} separate peaks, which is past "
            "the limit. Keep an angle or a period to one range with its prior, and put "
            "a mixture's parts in order, as in mu2 = mu1 + gap with a positive gap."
        )
    return true if len(true) > MOST_ROUGH_PEAKS else peaks[:MOST_ROUGH_PEAKS]


def _apart(surface: Surface, found: list[Peak], most: int) -> list[Peak]:
    """The highest peaks that are a standard error apart, and have any real mass."""
    peaks: list[Peak] = []
    for peak in sorted(found, key=lambda peak: -peak.height):
        usable = peak.height > -np.inf and peak.kind != "runaway"
        apart = (np.linalg.solve(other.axes, peak.z - other.z) for other in peaks)
        if usable and len(peaks) < most and all(d @ d > 1 for d in apart):
            regular = peak.kind == "regular"
            axes = peak.axes if regular else np.diag(widths(surface, peak))
            # Of the many axes for one covariance, these are unique.
            triangle = np.linalg.qr(axes.T).R.T
            peaks.append(replace(peak, axes=triangle * np.sign(triangle.diagonal())))
    return [peak for peak in peaks if log_mass(peak) > max(map(log_mass, peaks)) - 16]
