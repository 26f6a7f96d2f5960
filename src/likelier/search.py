"""Finding the highest peak: climb once, then look around."""

from dataclasses import replace

import numpy as np

from likelier.climbing import LONGEST_STEP, Peak, climb
from likelier.errors import Array
from likelier.lookout import bumps, is_kinked, is_needle, neighbours, scattered
from likelier.scales import Scale
from likelier.summit import Summit, summit_above
from likelier.surface import Surface


def find_summit(surface: Surface, scale: Scale, start: Array) -> Summit:
    """The odder the best peak so far, the more other starts are tried."""
    best, seeds = _looked_round(summit_above(surface, start))
    if best.is_simple and best.peak.direct and not len(seeds):
        return best
    others: list[Peak] = []
    fruitless = 0
    for attempt in range(8):
        # Long steps cross valleys quickly, but can land on a plateau. So alternate.
        ground, longest = (
            (surface, 0.25) if attempt % 2 else (best.surface, LONGEST_STEP)
        )
        seeds = np.vstack([seeds, _other_starts(ground, scale, start, best, attempt)])
        found = climb(ground, seeds, rounds=80, longest_step=longest)
        found = [peak for peak in found if not is_needle(surface, peak, best.peak)]
        others += [best.peak, *found]
        if better := _improve(surface, best, found):
            (best, seeds), fruitless = _looked_round(better), 0
        else:
            seeds, fruitless = seeds[:0], fruitless + 1
        if fruitless >= (4 if not best.usable else 1 if best.peak.direct else 2):
            break
    if not best.usable:
        # The reader's own peak is still an answer, if what lies higher is no peak.
        (near,) = climb(surface, start[None], longest_step=0.25)
        if near.kind == "regular":
            return replace(Summit.plain(surface, near), higher_ground=best.peak.z)
    surface.believe(best.home)
    close = [p for p in others if p.is_top and p.height > best.peak.height - 10]
    return replace(best, others=[peak for peak in close if _is_real(surface, peak)])


def _looked_round(summit: Summit) -> tuple[Summit, Array]:
    """The summit, marked if it is kinked; and places that may lead higher."""
    surface, peak = summit.surface, summit.peak
    if summit.usable and is_kinked(surface, peak):
        seeds = [bumps(surface, peak, finely=True), neighbours(surface, peak, 24)]
        return replace(summit, kinked=True), np.vstack(seeds)
    seeds = [bumps(surface, peak)]
    # With many parameters, a ratio that is only roughly known hints at other peaks.
    errors = np.sqrt((peak.axes[surface.bounded] ** 2).sum(axis=1))
    if summit.is_simple and len(peak.z) > 3 and errors.max(initial=0) > 0.35:
        seeds.append(neighbours(surface, peak, 24))
    return summit, np.vstack(seeds)


def _other_starts(
    surface: Surface, scale: Scale, start: Array, best: Summit, attempt: int
) -> Array:
    """The best of each of several crowds, around the start and the best peak."""
    rng = np.random.default_rng(attempt)
    starts = [start[None]] if attempt else []
    for centre in start, best.home if best.peak.kind != "runaway" else start:
        crowds = scattered(surface, scale, centre, 6 * 24, rng).reshape(6, 24, -1)
        starts.append(crowds[range(6), surface(crowds).argmax(axis=1)])
    return np.vstack(starts)


def _improve(surface: Surface, best: Summit, found: list[Peak]) -> Summit | None:
    """Finish the most promising climbs, and give the first that beats `best`."""
    bar = best.peak.height + 10 * best.peak.margin
    # A spike is not a peak, however high: any smooth peak beats it.
    is_spike = best.peak.kind == "runaway"
    found = sorted(found, key=lambda peak: -peak.height)
    chosen = [p for p in found if p.kind != "runaway" and p.height - p.margin > bar][:3]
    if is_spike:
        chosen += [p for p in found if p.kind == "regular"][:1]
        chosen += [p for p in found if p.kind in ("level", "unfinished")][:1]
    for peak in chosen:
        summit = summit_above(surface, peak.z)
        if is_needle(surface, summit.peak, best.peak):
            continue
        is_higher = summit.peak.kind != "runaway" and summit.peak.height > bar
        is_smooth = summit.usable and summit.peak.kind != "rough"
        if is_higher or (is_spike and is_smooth and not summit.limit.any()):
            return summit
    return None


def _is_real(surface: Surface, peak: Peak) -> bool:
    if peak.kind != "regular":
        surface.fence_off(peak.z)
    return bool((surface.held_back(peak.z) == peak.z).all())
