"""Finding the nearest maximum of a function.

`maximise` is Newton's method with a line search (Nocedal and Wright 2006, chapter
3). Each step fits a quadratic model, the parabola of the book's chapter 2, and jumps to
its top. The model's table of curvatures is the *Hessian*. Measuring that takes about k²
evaluations, so in between we take cheaper quasi-Newton steps (their chapter 6).

At a corner there is no such model. We then keep to the corner's edge, where there is
one again, and if that fails too the Nelder-Mead simplex takes over.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from likelier.errors import Array
from likelier.search.corners import edge_near, nelder_mead
from likelier.search.derivatives import Differences, Quadratic
from likelier.search.objective import EPSILON, MAX_NOISE, NEGLIGIBLE, VISIBLE, Objective

TOLERANCE = 1e-9  # in log-likelihood; it leaves an estimate within 0.0001 SE
MAX_STEPS = 150  # rough starts need about 30
MAX_RESTARTS = 12  # of a search that has found something better, and goes on from there
MAX_SETBACKS = 2  # steps in a row may gain nothing; any more means a corner
STALLED = 1e-3  # a step that gains a smaller share of what it promised has failed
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
    best = _climb(objective, z, axes, tolerance, near, value)
    for _ in range(MAX_RESTARTS):
        if best.status != "corner" or best.value < worthwhile:
            return best
        after = _along_edge(objective, best, tolerance)
        enough = max(tolerance, NEGLIGIBLE / 10, VISIBLE * best.noise)
        if after.value - best.value < enough:
            return after
        best = _climb(objective, after.z, after.axes, tolerance)
    return replace(best, status="rising")


def _climb(
    objective: Objective,
    z: Array,
    axes: Array,
    tolerance: float,
    near: Optimum | None = None,
    value: float | None = None,
) -> Optimum:
    """Step until the Newton decrement, the gain that the model predicts, is tiny."""
    value, k = objective.at(z) if value is None else value, axes.shape[1]
    if not k or value == -np.inf:
        return Optimum(z, value, axes, "regular", np.zeros(k, bool), 0)
    trusted = k > COSTLY and near is not None and near.status == "regular"
    here = Differences(objective, z, value, axes, near.noise if near else 0, trusted)
    gain, setbacks, is_widened = np.inf, 0, near is not None
    for count in range(MAX_STEPS):
        # 1. Take cheap steps, if there is a Hessian to hand or a new one is costly.
        if not setbacks and (count or near or k > COSTLY):
            here, top = _quasi_newton(here, gain, tolerance)
            if near and top:
                return top

        # 2. Measure the noise, and then the Hessian.
        here = here.recalibrated(at_least=here.noise if gain < 1 else 0)
        if (model := here.measured_model(here.idle(tolerance))) is None:
            # That is a wall, or else the value has grown until it overflows.
            return _at(here, "corner" if EPSILON * here.value < MAX_NOISE else "rising")
        gain, enough = model.gain, max(tolerance, VISIBLE * here.noise)
        if here.capped.any() and (gain < NEAR_TOP or setbacks) and not is_widened:
            objective, is_widened = objective.widened(here.z, model.axes), True
            here = Differences(objective, here.z, here.value, model.axes, here.noise)
            continue

        # 3. Take Newton's step, or as much of it as leads uphill.
        fits = model.misfit < (4 if near else 1) and not model.convex.any()
        is_done = gain < enough and fits
        before, here = here, here.moved(model.axes, *_line_search(here, model, is_done))
        setbacks = setbacks + 1 if _has_stalled(before, here, gain, enough) else 0
        if _has_run_off(here):
            break
        is_lost = (abs(here.steps.T) <= EPSILON * abs(here.z)).all(axis=1).any()
        if is_done or is_lost or setbacks > MAX_SETBACKS:
            return _classified(here, ended=STALLED * gain < enough)
    return _at(here, "rising")


def _quasi_newton(
    here: Differences, gain: float, tolerance: float
) -> tuple[Differences, Optimum | None]:
    """Step on without a new Hessian, for as long as the `gain` shrinks quickly.

    Returns:
        The last place, and the top if that is so near that it can be forecast.
    """
    last, enough = None, max(tolerance, VISIBLE * here.noise)
    while not _has_run_off(here):
        model = here.updated_model(idle := here.idle(tolerance), last)
        is_far = len(idle) > COSTLY and model.gain > 1
        is_gaining = model.gain < gain * PROGRESS[0 if is_far else 1]
        if not (is_gaining and (is_far or model.misfit < 1)):
            break
        if model.gain * (model.misfit + UNSEEN) < enough:
            z, value = here.z + model.axes @ model.step, here.value + model.gain
            status: Status = "flat" if idle.any() else "regular"
            return here, Optimum(z, value, model.axes, status, ~idle, here.noise)
        step, value = _line_search(here, model)
        before, here = here, here.moved(model.axes, step, value)
        gain, last = model.gain, (model, step)
        if _has_stalled(before, here, gain, enough):
            break
    return here, None


def _has_stalled(
    before: Differences, after: Differences, promised: float, enough: float
) -> bool:
    least = max(enough, STALLED * min(promised, 1))
    return after.value - before.value < least or before.met_wall


def _has_run_off(here: Differences) -> bool:
    return bool((abs(here.z) > np.where(here.objective.bounded, *FARTHEST)).any())


def _at(here: Differences, status: Status) -> Optimum:
    """An optimum that has no curvature to be believed."""
    nowhere = np.zeros(len(here.slope), bool)
    return Optimum(here.z, here.value, here.axes, status, nowhere, here.noise)


def _line_search(
    here: Differences, model: Quadratic, is_last: bool = False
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
        if (highest := objective.at(z + axes @ step)) > here.value:
            break
        # Draw back most along the directions that strayed furthest.
        strayed = abs(step) * lengths
        step = step * np.fmin(BACK[0], BACK[1] * strayed.max() / strayed)
    else:
        return np.zeros_like(step), here.value
    # An exponential slope gains 26% more than a parabola. It often leads to where a
    # formula loses its digits, so hurry along it only while the noise is far off.
    clear_gain = here.noise / NEGLIGIBLE
    if highest - here.value > max(HURRY * step @ step / 2, clear_gain) or convex.any():
        for _ in range(3):
            further = (2 * step).clip(-most, most)
            if not (higher := objective.at(z + axes @ further)) > highest + clear_gain:
                break
            step, highest = further, higher
    return step, highest


def _classified(here: Differences, ended: bool) -> Optimum:
    """What kind of place the search has stopped at."""
    z, value = here.z, here.value
    curvature, is_kinked = here.checked_curvature()
    curved = np.isfinite(curvature)
    axes = here.axes / np.where(curved, np.sqrt(curvature), 1)
    # Rounding `z` itself is noise too, as on the way up a spike.
    grain = np.linalg.norm(np.linalg.lstsq(axes, EPSILON * z)[0])
    if max(here.noise, VISIBLE * grain * (not here.met_wall)) > MAX_NOISE:
        return _at(here, "rising")
    if here.met_wall or is_kinked or not ended:
        return _at(here, "corner")
    status: Status = "regular" if curved.all() else "flat"
    return Optimum(z, value, axes, status, curved, here.noise)


def _along_edge(objective: Objective, corner: Optimum, tolerance: float) -> Optimum:
    """The best point on a corner's edge."""
    z, along, across = edge_near(objective, corner.z, corner.axes)
    found = _climb(objective, z, along, tolerance)
    if found.value > corner.value - NEGLIGIBLE:
        axes = np.column_stack([found.axes, across])
        corner = replace(corner, z=found.z, value=found.value, axes=axes)
        if found.status != "corner":
            return corner
    # The edge is curved, or meets another.
    tolerance += VISIBLE * corner.noise
    z, value, axes = nelder_mead(objective, corner.z, corner.axes, tolerance)
    return replace(corner, z=z, value=value, axes=axes)
