"""Finding the highest peak, and deciding what kind of maximum it is."""

from dataclasses import dataclass, field, replace

import numpy as np

from likelier.ascent import ascend, drag, slices, widths
from likelier.climbing import LONGEST_STEP, Peak, climb
from likelier.errors import Array
from likelier.scales import Scale
from likelier.surface import Surface


@dataclass(frozen=True)
class Summit:
    """The highest peak, with its irregular coordinates accounted for.

    Attributes:
        peak: Its axes leave out any coordinate that is at a limit.
        limit: For each coordinate, -1 or 1 if it is at its lower or upper limit.
        home: A nearby point with such coordinates drawn in to where they matter.
        idle: Which coordinates make no difference at all.
        ridge: Which can move freely, because others make up for them.
        others: Every other peak that was met on the way.
    """

    peak: Peak
    limit: Array
    home: Array
    idle: Array
    ridge: Array
    others: list[Peak] = field(default_factory=list)

    @property
    def usable(self) -> bool:
        sound = self.peak.kind not in ("runaway", "unfinished")
        return sound and not (self.idle | self.ridge).any()


def find_summit(surface: Surface, scale: Scale, start: Array) -> Summit:
    """Climb from `start`, then look around, harder if anything seems odd."""
    rng = np.random.default_rng(0)
    best = settle(surface, ascend(surface, start[None]))
    others: list[Peak] = []
    fruitless = 0
    for attempt in range(8):
        seeds = bumps(surface, best.peak)[:6]
        tidy = best.usable and best.peak.curved and attempt == 0 and not len(seeds)
        if tidy and not best.limit.any():
            break
        centres = [start, best.home if best.peak.kind != "runaway" else start]
        groups = 2 if tidy else 6
        for centre in centres:
            cloud = scattered(surface, scale, centre, 24 * groups, rng)
            heights = surface(cloud).reshape(groups, -1)
            chosen = heights.argmax(axis=1) + 24 * np.arange(groups)
            seeds = np.vstack([seeds, cloud[chosen[heights.max(axis=1) > -np.inf]]])
        # Long steps cross valleys quickly, but can land on a plateau.
        longest = 0.25 if attempt % 2 else LONGEST_STEP
        seeds = np.vstack([seeds, start])
        found = climb(surface, seeds, rounds=80, longest_step=longest)
        found = [peak for peak in found if not _is_near_spike(peak, best.peak)]
        others += [best.peak, *found]
        better = _improve(surface, best, found)
        fruitless = 0 if better else fruitless + 1
        best = better or best
        if fruitless >= (1 if best.usable and (tidy or not best.limit.any()) else 3):
            break
    if surface.fences and best.usable:
        surface.fences.origin = best.home
    close = [peak for peak in others if peak.height > best.peak.height - 10]
    return replace(best, others=[peak for peak in close if _is_real(surface, peak)])


def _is_real(surface: Surface, peak: Peak) -> bool:
    if peak.kind != "regular":
        surface.fence_off(peak.z)
    return bool((surface.held_back(peak.z) == peak.z).all())


def _is_near_spike(peak: Peak, best: Peak) -> bool:
    """Is it a needle, little higher than a broad peak, made of a few close values?"""
    if not (best.kind == "regular" and best.axes.shape == peak.axes.shape):
        return False
    narrower = np.max(
        np.linalg.norm(best.axes, axis=1) / np.linalg.norm(peak.axes, axis=1)
    )
    several = len(peak.z) > 2 and peak.curved
    return (
        several and narrower > 15 and peak.height - best.height < 2 * np.log(narrower)
    )


def _improve(surface: Surface, best: Summit, found: list[Peak]) -> Summit | None:
    # A spike is not a peak, however high: any regular peak beats it.
    is_spike = best.peak.kind == "runaway"
    bar = -np.inf if is_spike else best.peak.height + 10 * best.peak.margin
    higher = [p for p in found if p.kind != "runaway" and p.height - p.margin > bar]
    higher.sort(key=lambda peak: (is_spike and peak.kind != "regular", -peak.height))
    for peak in higher[: 1 if is_spike else 4]:
        summit = settle(surface, ascend(surface, peak.z[None]))
        real = summit.peak.curved if is_spike else summit.peak.kind != "runaway"
        if real and summit.peak.height > bar:
            return summit
    return None


def bumps(surface: Surface, peak: Peak) -> Array:
    """Points along the coordinate axes where the surface rises again, best first."""
    k = len(peak.z)
    if peak.kind == "runaway":
        return np.empty((0, k))
    if peak.kind == "regular" and peak.axes.shape == (k, k):
        near = (np.linalg.inv(peak.axes) ** 2).sum(axis=0) ** -0.5
    else:
        near = widths(surface, peak)
    far = np.where(surface.bounded, 8, np.maximum(300 * near, 2 * surface.unit(peak.z)))
    near = np.minimum(1.5 * near, far / 16)
    for rungs in [32] if k == 1 else [4, 16]:
        distances = near[:, None] * (far / near)[:, None] ** (
            np.arange(rungs) / (rungs - 1)
        )
        points, heights = surface.along_axes(peak.z, distances)
        falls = -np.diff(heights, prepend=peak.height)
        slopes = falls / np.diff(distances, prepend=0)[:, None]
        # A slope that never eases off leaves no room for another hill.
        if (
            not (slopes[..., 1:] < 0.98 * slopes[..., :-1]).any()
            and not (falls < 0).any()
        ):
            return np.empty((0, k))
    rising = -falls > 1e-3 + 1e-6 * abs(heights)
    rising[..., :-1] &= ~rising[..., 1:]
    return points[rising][np.argsort(-heights[rising])]


def scattered(
    surface: Surface, scale: Scale, z: Array, count: int, rng: np.random.Generator
) -> Array:
    """Other starts that a person might try: some values larger, smaller or negated."""
    shape = count, len(z)
    spread = rng.choice([0.3, 1, 3], (count, 1)) * rng.standard_normal(shape)
    x = scale.natural(z)
    x = np.where(x == 0, surface.typical, x) * np.exp(1.5 * spread)
    multiplied = scale.free(x * rng.choice([1, 1, 1, 1, -1], shape))
    added = z + np.where(surface.bounded, 1.5, surface.unit(z) / 2) * spread
    use_added = ~np.isfinite(multiplied) | (rng.random(shape) < 0.5)
    return np.where(rng.random(shape) < 0.25, z, np.where(use_added, added, multiplied))


def settle(surface: Surface, peak: Peak) -> Summit:
    """Account for whatever keeps a peak from being regular."""
    none = np.zeros(len(peak.z), bool)
    if peak.kind in ("regular", "runaway", "unfinished"):
        return Summit(peak, none.astype(int), peak.z, none, none)
    view = slices(surface, peak)
    for _ in range(10):
        if view.higher is None or view.spike:
            break
        moved = ascend(surface, view.higher[None])
        if moved.kind in ("regular", "runaway", "unfinished"):
            return settle(surface, moved)
        peak, view = moved, slices(surface, moved)
    nearer = surface.drawn_in(peak.z)
    if view.spike or (
        nearer and ascend(nearer, peak.z[None]).height < peak.height - 0.01
    ):
        return settle(surface, replace(peak, kind="runaway"))

    idle = view.open[:, 0] & view.open[:, 1]
    limit = view.open[:, 1].astype(int) - view.open[:, 0]
    inward = -limit * np.where(limit < 0, view.width[:, 1], view.width[:, 0])
    home = peak.z + inward
    held = idle | (limit != 0)
    if held.any():
        peak = _over_the_rest(surface, peak, held)

    ridge = none.copy()
    if len(ridge) > 1 and not idle.any():
        pushes = np.maximum(4 * view.width.min(axis=1), surface.unit(peak.z) / 2)
        for i, push in enumerate(pushes):
            if limit[i]:
                ridge[i] = _is_made_up_for(surface, peak, home, i, inward[i])
            elif peak.kind != "regular":
                ridge[i] = any(
                    _is_made_up_for(surface, peak, home, i, move)
                    for move in (-push, push)
                )
    return Summit(peak, limit, home, idle, ridge)


def _is_made_up_for(
    surface: Surface, peak: Peak, home: Array, i: int, move: float
) -> bool:
    """The test for a flat direction: move one coordinate, and let the rest adjust."""
    start = peak.z.copy()
    start[i] = home[i]
    slack = min(abs(move), surface.unit(peak.z)[i]) / 10
    end = drag(surface, lambda z: z[:, i], start[None], peak.z[i] + move, slack)
    kept_up = abs(end.value - peak.z[i] - move) < slack
    return kept_up and end.height > peak.height - peak.margin


def _over_the_rest(surface: Surface, peak: Peak, held: Array) -> Peak:
    if held.all():
        return replace(peak, axes=np.zeros((len(held), 0)), curved=True, kind="regular")
    rest = ascend(surface.holding(held, peak.z), peak.z[None, ~held])
    z, axes = peak.z.copy(), np.zeros((len(held), len(rest.z)))
    z[~held], axes[~held] = rest.z, rest.axes
    return replace(rest, z=z, axes=axes, noise=max(peak.noise, rest.noise))
