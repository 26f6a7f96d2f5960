"""Finding the highest peak: climb once, then look around."""

from dataclasses import replace

import numpy as np

from likelier.errors import Array
from likelier.maximum.summit import Summit, summit_above
from likelier.model.scales import Scale
from likelier.terrain.ascent import ascend
from likelier.terrain.climbing import LONGEST_STEP, Peak, climb
from likelier.terrain.lookout import (
    bumps,
    down_the_ridges,
    is_kinked,
    is_needle,
    neighbours,
    scattered,
)
from likelier.terrain.surface import Surface


def find_summit(surface: Surface, scale: Scale, start: Array) -> Summit:
    """The odder the best peak so far, the more other starts are tried."""
    best, seeds = _looked_round(summit_above(surface, start))
    if best.is_simple and best.peak.direct and not len(seeds):
        return best
    others: list[Peak] = []
    broad, fruitless = best.peak, 0
    for attempt in range(8):
        found = _climb_afresh(surface, scale, start, best, seeds, attempt)
        found = [peak for peak in found if not is_needle(surface, peak, broad)]
        others += [best.peak, *found]
        if better := _improve(surface, best, found, broad):
            (best, seeds), fruitless = _looked_round(better), 0
            broad = broad if broad.kind == "regular" else best.peak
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
    return replace(best, others=_finished(best, others))


def _looked_round(summit: Summit) -> tuple[Summit, Array]:
    """The summit, marked if it is kinked; and places that may lead higher."""
    surface, peak = summit.surface, summit.peak
    if summit.usable and is_kinked(surface, peak):
        seeds = [bumps(surface, peak, finely=True), neighbours(surface, peak, 24)]
        return replace(summit, kinked=True), np.vstack(seeds)
    seeds = [bumps(surface, peak)]
    if summit.is_simple and len(peak.z) > 3:
        seeds += down_the_ridges(surface, peak)
    return summit, np.vstack(seeds)


def _within_reason(surface: Surface, known: Array) -> Surface:
    """Rule out values 30 times any known ones: they can stall an ODE solver."""
    sizes = 30 * np.maximum(abs(known).max(axis=0), surface.typical)
    low = np.where(surface.bounded, known.min(axis=0) - np.log(30), -sizes)
    high = np.where(surface.bounded, known.max(axis=0) + np.log(30), sizes)

    def heights(z: Array) -> Array:
        allowed, found = ((low < z) & (z < high)).all(axis=1), np.full(len(z), -np.inf)
        found[allowed] = surface.function(z[allowed])
        return found

    return replace(surface, function=heights)


def _climb_afresh(
    surface: Surface,
    scale: Scale,
    start: Array,
    best: Summit,
    seeds: Array,
    attempt: int,
) -> list[Peak]:
    """Climb from the seeds, and from the best of several crowds of other starts."""
    # Long steps cross valleys quickly, but can land on a plateau. So alternate.
    surface, longest = (surface, 0.25) if attempt % 2 else (best.surface, LONGEST_STEP)
    if best.peak.kind == "regular" and not best.limit.any():
        surface = _within_reason(surface, np.vstack([start, best.home, seeds]))
    rng, starts = np.random.default_rng(attempt), [seeds, start] if attempt else [seeds]
    plainly_at_limit = best.usable and best.peak.direct and best.limit.any()
    count = 2 if plainly_at_limit else 6
    for centre in start, best.home if best.peak.kind != "runaway" else start:
        crowds = scattered(surface, scale, centre, count * 24, rng).reshape(
            count, 24, -1
        )
        starts.append(crowds[range(count), surface(crowds).argmax(axis=1)])
    found = climb(surface, np.vstack(starts), rounds=10, longest_step=longest)
    hopeless = best.peak.height - 30 if best.usable else -np.inf
    going = [p.z for p in found if p.kind == "unfinished" and p.height > hopeless]
    if going:
        found += climb(surface, np.array(going), rounds=70, longest_step=longest)
    return found


def _improve(
    surface: Surface, best: Summit, found: list[Peak], broad: Peak
) -> Summit | None:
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
        if is_needle(surface, summit.peak, broad):
            continue
        is_higher = summit.peak.kind != "runaway" and summit.peak.height > bar
        if is_higher or (is_spike and summit.is_smooth):
            return summit
    return None


def _finished(best: Summit, others: list[Peak]) -> list[Peak]:
    """The other peaks that are high enough to matter, and are really peaks."""
    surface, peaks = best.surface, []
    close = [p for p in others if p.is_top and p.height > best.peak.height - 10]
    distinct = {(round(p.height, 3), p.kind, *np.round(p.z, 1)): p for p in close}
    for peak in sorted(distinct.values(), key=lambda peak: -peak.height)[:12]:
        if peak.kind == "rough" and not best.kinked:
            peak = ascend(surface, peak.z[None], leaps=20)
        if peak.kind == "regular" or (peak.is_top and not surface.fence_off(peak.z)):
            peaks.append(peak)
    return peaks
