"""Finding the nearest maximum of a function.

`maximise` is Newton's method with a line search (Nocedal and Wright 2006, chapter
3). Each step fits a quadratic model, the parabola of the book's chapter 2, and jumps to
its top. The model's table of curvatures is the *Hessian*.

At a corner there is no such model. We then keep to the corner's edge, where there is
one again, and if that fails too the Nelder-Mead simplex takes over.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from likelier.errors import Array
from likelier.search.corners import edge_near, nelder_mead
from likelier.search.derivatives import (
    EPSILON,
    FAR_BELOW,
    MAX_NOISE,
    NEGLIGIBLE,
    VISIBLE,
    Differences,
    Objective,
    Quadratic,
)

TOLERANCE = 1e-9  # in log-likelihood; it leaves an estimate within 0.0001 SE
MAX_STEPS = 150  # rough starts need about 30
MAX_RESTARTS = 12  # of a search that has found something better, and goes on from there
MAX_SETBACKS = 2  # steps in a row may gain nothing; any more means a corner
FARTHEST = (690, 1e150)  # a log, or any other value, past which floats will overflow
COSTLY = 6  # with more axes than this, a Hessian costs more than three gradients
PROGRESS = (0.7, 0.2)  # an old Hessian must shrink the gain so much: far off, and near
UNSEEN = 0.02  # the misfit to allow for, when the curvatures alone show none
CAUTIOUS = 0.5  # in reaches: the longest step along a log
NEAR_TOP, TIMID = 0.05, 0.4  # with less than this to gain, only this share of that
BACK = (0.5, 0.2)  # what is kept of a failed step, and of its most reckless part
HURRY = 1.15  # times the predicted gain: the slope may be an exponential

type Status = Literal["regular", "flat", "corner", "rising"]


@dataclass(frozen=True)
class Optimum:
    """Where a search ended.

    Attributes:
        axes: At a regular peak, `axes @ axes.T` is the inverse of minus the Hessian.
        status: A "regular" peak has curvature along every axis, and a "flat" one
            lacks it along some. At a "corner" the slope jumps, or the function
            becomes impossible. "rising" means that no maximum was reached.
        curved: Which axes have a curvature that can be believed.
        noise: The SD of the function's rounding error here.
    """

    z: Array
    value: float
    axes: Array
    status: Status
    curved: Array
    noise: float

    @property
    def errors(self) -> Array:
        """Each coordinate's standard error; only a rough width unless regular."""
        return np.linalg.norm(self.axes, axis=1)

    def doubts(self, objective: Objective) -> Array:
        """Each coordinate's part, from 0 to 1, in the axes that have no curvature."""
        parts = abs(self.axes[:, ~self.curved]) / objective.reach(self.z)[:, None]
        return (parts / parts.max(axis=0, initial=0)).max(axis=1, initial=0)

    def is_flat_in(self, objective: Objective) -> Array:
        """The coordinates that have a main part in those axes."""
        return self.doubts(objective) > 0.5


def maximise(
    objective: Objective,
    z: Array,
    axes: Array | None = None,
    *,
    tolerance: float = TOLERANCE,
    near: Optimum | None = None,
    value: float | None = None,
    worthwhile: float = -np.inf,
) -> Optimum:
    """Go uphill from `z`, along `axes`, which may span fewer dimensions than it has.

    Args:
        near: The optimum that the axes came from, if only the value is wanted. The
            Hessian is then not measured for as long as they still fit.
        value: The value at `z`, if it is known.
        worthwhile: A corner that is lower than this is left unpolished.
    """
    axes = objective.axes_at(z) if axes is None else axes
    value = objective.at(z) if value is None else value
    best = _newton(objective, z, value, axes, tolerance, near)
    for _ in range(MAX_RESTARTS):
        if best.status != "corner" or best.value < worthwhile:
            return best
        after = _along_edge(objective, best, tolerance)
        enough = max(tolerance, NEGLIGIBLE / 10, VISIBLE * best.noise)
        if after.value - best.value < enough:
            return after
        best = _newton(objective, after.z, after.value, after.axes, tolerance)
    return replace(best, status="rising")


def _newton(
    objective: Objective,
    z: Array,
    value: float,
    axes: Array,
    tolerance: float,
    near: Optimum | None = None,
) -> Optimum:
    """Step until the Newton decrement, the gain that the model predicts, is tiny."""
    nowhere = np.zeros(axes.shape[1], bool)
    if not axes.size or value == -np.inf:
        return Optimum(z, value, axes, "regular", nowhere, 0)
    noise = near.noise if near else objective.noise_at(z, axes / 100)
    is_costly, is_widened = axes.shape[1] > COSTLY, near is not None
    has_hessian = is_costly or near is not None
    trusted = is_costly and near is not None and near.status == "regular"
    previous, setbacks, worst_noise = np.inf, 0, 0.0
    for _ in range(MAX_STEPS):
        # 1. Measure the slope and the curvature along each axis.
        here, trusted = Differences(objective, z, value, axes, noise, trusted), False
        enough, idle = max(tolerance, VISIBLE * here.noise), here.idle(tolerance)
        model = here.rescaled_model(idle)

        # 2. Keep the last Hessian while it serves (the chord method), or measure anew.
        is_far = is_costly and model.gain > 1
        is_gaining = model.gain < previous * PROGRESS[0 if is_far else 1]
        serves = has_hessian and is_gaining and (is_far or model.misfit < 1)
        if serves and near and model.gain * (model.misfit + UNSEEN) < enough:
            z, value = z + model.axes @ model.step, value + model.gain
            status: Status = "flat" if idle.any() else "regular"
            return Optimum(z, value, model.axes, status, ~idle, noise)
        if not serves or model.gain <= enough:
            if (measured := here.measured_model(idle)) is None:
                # That is a wall, or else the value has grown until it overflows.
                status = "corner" if EPSILON * value < MAX_NOISE else "rising"
                return Optimum(z, value, here.axes, status, nowhere, noise)
            model, has_hessian = measured, False
            if setbacks or model.gain < enough or 1 > model.gain > previous / 10:
                # Progress is slow, or over. Were the differences too short to show?
                seen = objective.noise_at(z, here.steps)
                noise = worst_noise = max(seen, worst_noise if model.gain < 1 else 0)
                if here.capped.any() and not is_widened:
                    objective, is_widened, axes = objective.widened(z), True, model.axes
                    continue
                if noise > 3 * here.noise and not idle.any():
                    axes = here.axes
                    continue

        # 3. Take the step, or as much of it as leads uphill.
        gain, axes = model.gain, model.axes
        done = (
            gain < enough
            and model.misfit < (4 if near else 1)
            and not model.convex.any()
        )
        z, higher = _line_search(here, model, max(noise, here.noise), done)
        stalled = higher - value < max(enough, min(gain, 1) / 1000) or here.met_wall
        value, previous, has_hessian = higher, gain, not stalled
        setbacks = setbacks + 1 if stalled else 0
        noise *= gain < FAR_BELOW  # after such a gain, the old noise is out of date
        if (abs(z) > np.where(objective.bounded, *FARTHEST)).any():
            break
        is_lost = (abs(here.steps) <= EPSILON * abs(z)[:, None]).all(axis=0).any()
        if done or is_lost or setbacks > MAX_SETBACKS:
            return _classified(objective, z, value, axes, noise, gain < 1000 * enough)
    return Optimum(z, value, axes, "rising", nowhere, noise)


def _line_search(
    here: Differences, model: Quadratic, noise: float, is_last: bool
) -> tuple[Array, float]:
    """Shorten the step until it gains, or lengthen it while it gains more."""
    objective, z, axes, convex = here.objective, here.z, model.axes, model.convex
    step = np.where(
        convex, np.copysign(np.maximum(abs(model.step), 1), model.step), model.step
    )
    # The model is trusted least on a log scale and where it is convex. Near the top,
    # a long step can gain little, and may land among rounding errors.
    lengths = objective.lengths(z, axes)
    on_logs = objective.lengths(z, axes, logs_only=True)
    most = np.minimum(CAUTIOUS / on_logs, np.where(convex, 1, 100) / lengths)
    most *= TIMID if model.gain < NEAR_TOP else 1
    step = step.clip(-most, most)
    for _ in range(1 if is_last else 12):
        best = z + axes @ step
        if (highest := objective.at(best)) > here.value:
            break
        # Draw back most along the directions that strayed furthest.
        strayed = abs(step) * lengths
        step = step * np.fmin(BACK[0], BACK[1] * strayed.max() / strayed)
    else:
        return z, here.value
    # An exponential slope gains 26% more than a parabola. It often leads to where a
    # formula loses its digits, so hurry along it only while the noise is far off.
    clear_gain = noise / NEGLIGIBLE
    if highest - here.value > max(HURRY * step @ step / 2, clear_gain) or convex.any():
        for factor in (2, 4, 8):
            further = z + axes @ (factor * step).clip(-most, most)
            if not (higher := objective.at(further)) > highest + clear_gain:
                break
            best, highest = further, higher
    return best, highest


def _classified(
    objective: Objective, z: Array, value: float, axes: Array, noise: float, ended: bool
) -> Optimum:
    """What kind of place the search has stopped at."""
    here = Differences(objective, z, value, axes, noise)
    curvature, is_kinked = here.checked_curvature()
    curved = np.isfinite(curvature)
    axes = here.axes / np.where(curved, np.sqrt(curvature), 1)
    # Rounding `z` itself is noise too, as on the way up a spike.
    grain = np.linalg.norm(np.linalg.lstsq(axes, EPSILON * z)[0])
    if max(here.noise, VISIBLE * grain * (not here.met_wall)) > MAX_NOISE:
        return Optimum(z, value, axes, "rising", curved & False, here.noise)
    if here.met_wall or is_kinked or not ended:
        return Optimum(z, value, axes, "corner", curved & False, here.noise)
    status: Status = "regular" if curved.all() else "flat"
    return Optimum(z, value, axes, status, curved, here.noise)


def _along_edge(objective: Objective, corner: Optimum, tolerance: float) -> Optimum:
    """The best point on a corner's edge."""
    z, along, across = edge_near(objective, corner.z, corner.axes)
    found = _newton(objective, z, objective.at(z), along, tolerance)
    if found.value > corner.value - NEGLIGIBLE:
        axes = np.column_stack([found.axes, across])
        corner = replace(corner, z=found.z, value=found.value, axes=axes)
        if found.status != "corner":
            return corner
    # The edge is curved, or meets another.
    tolerance += VISIBLE * corner.noise
    z, value, axes = nelder_mead(objective, corner.z, corner.axes, tolerance)
    return replace(corner, z=z, value=value, axes=axes)
