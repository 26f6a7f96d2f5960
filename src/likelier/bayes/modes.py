"""Finding every mode of a posterior, by multistart from all over the priors.

Maximising from every start would be slow. The hill-valley test (Ursem 1999) sets
most of them aside: if the straight path from a start to a known mode never dips
below both its ends, the two are taken to be on the same hill. The rest take a few
Newton steps together and are tested again. Only those still left are maximised.
"""

from dataclasses import dataclass

import numpy as np

from likelier.bayes.target import PLATEAU, Target
from likelier.errors import Array, InferenceError
from likelier.search.objective import Objective
from likelier.search.optimise import NEGLIGIBLE, maximise

VALLEY = 0.01  # in log density; a shallower dip may be rounding error
FAINT = 16  # a mode with e^-16 of the best one's mass cannot change an answer
MAX_MODES = 60
UPHILL_STEPS = 3  # for all the starts at once, before they are tested again
UPHILL_ROUNDS = 4  # of such steps; any start that is left is then maximised alone
PROBE = 0.1  # in SDs: the step of a finite difference
LONGEST_STEP = 0.5  # in prior SDs; short steps keep a start in a narrow peak's basin
ALONG_STEP = np.array([0, 0.2, 1, 3])  # multiples of a step, of which the best is taken
FEW_PARAMETERS = 3  # with no more than this, every start is worth testing
PATIENCE = 3  # starts in a row that may find nothing new
# The first notices the side of a narrow peak. Round numbers would fall on repeats.
ALONG_PATH = np.array([0.0217, 0.2929, 0.7071])
NEARBY = 15  # SDs around the first mode, in which a thorough search looks closely
LOGS_BEYOND = np.arange(1, 9)  # data may put a peak this far outside a prior, as a log
RANGES_BEYOND = 3**LOGS_BEYOND / 60  # or else in ranges of the prior, from 0.05 to 100
SPARE_TERMS = 100_000  # spent on looking further; a few milliseconds' work
LEAST_COST = 16  # an evaluation takes as long as this many terms, however few it has
FEW_STARTS = 12  # to test, where each is costly
UNLIMITED = 1e6  # no real log density climbs this far above 0 and is still rising


@dataclass(frozen=True)
class Mode:
    """A normal approximation at a peak.

    Attributes:
        axes: The Cholesky factor of its covariance.
        is_doubtful: The place is flat, or the search from it reached no top.
    """

    z: Array
    log_density: float
    axes: Array
    is_doubtful: bool

    @property
    def log_mass(self) -> float:
        """Laplace's approximation, but for a constant."""
        return self.log_density + float(np.log(self.axes.diagonal()).sum())


def find_modes(target: Target, thorough: bool = False) -> list[Mode]:
    """The modes that hold any real share of the posterior, heaviest first."""
    likelihood, alone = target.likelihood, len(target.names) == 1
    cost = max(likelihood.width, LEAST_COST)
    spare = SPARE_TERMS // cost if likelihood.batch_size > 1 else 0
    z = _scan(target, spare) if alone else target.starts
    logs = target(z)
    if logs.max() == -np.inf:
        raise InferenceError("The priors rule out every value that loglik allows.")
    order = np.argsort(-logs, kind="stable")
    objective, _ = Objective.around(target, target.scale.bounded, z[order[0]])
    modes = [_mode_near(objective, z[order[0]])]
    if alone:
        rises = np.diff(logs, prepend=-np.inf, append=-np.inf) > 0
        starts = z[order[(rises[:-1] & ~rises[1:])[order]][1:]]
    else:
        starts = _promising_starts(target, order, modes[0], spare, thorough)

    failures = 0
    while len(starts) and failures < PATIENCE:
        mode, starts = _mode_near(objective, starts[0]), starts[1:]
        higher = mode.log_density > max(each.log_density for each in modes) + 1
        is_new = higher or _on_other_hills(target, mode.z[None], modes).size
        if not is_new or mode.log_mass < modes[0].log_mass - FAINT:
            failures += 1
            continue
        modes = sorted([*modes, mode], key=lambda each: -each.log_mass)
        modes = [each for each in modes if each.log_mass > modes[0].log_mass - FAINT]
        if len(modes) > MAX_MODES:
            raise InferenceError(
                f"The posterior has more than {MAX_MODES} separate peaks, which is "
                "past the limit. Keep an angle or a period to one range with its "
                "prior, and put a mixture's parts in order, as in mu2 = mu1 + gap "
                "with a positive gap. A very thin, winding ridge can look the same."
            )
        # A thin curved ridge has any number of such places, which are no new peaks.
        failures = failures + 1 if mode.is_doubtful else 0
        starts = np.vstack([_swapped(target, mode), starts])
        starts = starts if alone else _on_other_hills(target, starts, modes)
    return modes


def _mode_near(objective: Objective, z: Array) -> Mode:
    peak = maximise(objective, z, tolerance=NEGLIGIBLE, worthwhile=np.inf)
    if peak.status == "rising" and peak.value > max(objective.at(z), 0) + UNLIMITED:
        raise InferenceError(
            "The posterior rises without limit, because loglik grows faster than the "
            "priors fall. Is the sign right?"
        )
    ran_off = (objective.bounded & (abs(peak.z - z) > PLATEAU / 2)).any()
    if peak.status == "rising" or (ran_off and peak.status != "regular"):
        # A spike, such as the neck of a funnel, is no guide to where the mass lies.
        return Mode(z, objective.at(z), objective.axes_at(z), is_doubtful=True)
    axes = peak.axes if peak.status == "regular" else objective.axes_at(peak.z)
    triangle = np.linalg.qr(axes.T).R.T
    axes = triangle * np.sign(triangle.diagonal())
    return Mode(peak.z, peak.value, axes, peak.status == "flat")


def _scan(target: Target, count: int) -> Array:
    """With one parameter, we can afford to look between the starts, and beyond."""
    z = np.unique(target.starts)
    beyond = LOGS_BEYOND if target.scale.bounded[0] else np.ptp(z) * RANGES_BEYOND
    knots = np.concatenate([z[0] - beyond[::-1], z, z[-1] + beyond])
    between = max(count // len(knots), 2)
    steps = np.arange((len(knots) - 1) * between + 1) / between
    return np.interp(steps, np.arange(len(knots)), knots)[:, None]


def _on_other_hills(target: Target, z: Array, modes: list[Mode]) -> Array:
    """The rows of `z` that a valley parts from every one of the modes."""
    logs = target(z)
    z, logs = z[logs > -np.inf], logs[logs > -np.inf]
    for mode in modes:
        paths = z + ALONG_PATH[:, None, None] * (mode.z - z)
        lowest = target(np.vstack(paths)).reshape(paths.shape[:2]).min(axis=0)
        apart = lowest < np.minimum(logs, mode.log_density) - VALLEY
        z, logs = z[apart], logs[apart]
    return z


def _promising_starts(
    target: Target, order: Array, mode: Mode, spare: int, thorough: bool
) -> Array:
    """Starts that may lead to another mode, given `spare` evaluations or so."""
    z, k = target.starts, len(mode.z)
    nearby = np.random.default_rng(0).uniform(-NEARBY, NEARBY, (spare * thorough, k))
    best = order[1:] if spare and k <= FEW_PARAMETERS else order[1:FEW_STARTS]
    tested = np.vstack([z[best], mode.z + nearby @ mode.axes.T, _swapped(target, mode)])
    # Far from any peak a path can rise all the way, so some starts skip the first test:
    # as many as we can afford, at about 2k³ evaluations each.
    untested = z[: 1 + spare // (2 * max(k, FEW_PARAMETERS) ** 3)]
    z = np.vstack([untested, _on_other_hills(target, tested, [mode])])
    for _ in range(UPHILL_ROUNDS):
        for _ in range(UPHILL_STEPS if len(z) else 0):
            z = _uphill(target, z, sd=np.linalg.norm(mode.axes, axis=1))
        z = _on_other_hills(target, z, [mode])
    return z


def _uphill(target: Target, z: Array, sd: Array) -> Array:
    """One Newton step from every row at once. The rows come back highest first."""
    k, probes = len(sd), np.diag(PROBE * sd)
    i, j = np.tril_indices(k)
    around = z + np.vstack([np.zeros(k), probes, probes[i] + probes[j]])[:, None]
    logs = target(np.vstack(around)).reshape(-1, len(z))
    here, ahead, both = np.split(logs, [1, k + 1])
    hessians = np.zeros((len(z), k, k))
    hessians[:, i, j] = (both - ahead[i] - ahead[j] + here).T
    hessians[~np.isfinite(hessians)] = 0
    slopes = (ahead - here).T - hessians.diagonal(0, 1, 2) / 2
    curvatures, turns = np.linalg.eigh(hessians)
    # Taking each curvature as a downward one makes every step lead uphill.
    lengths = np.nan_to_num((slopes[:, None] @ turns)[:, 0] / abs(curvatures))
    directions = turns.mT @ probes
    longest = LONGEST_STEP / abs(directions / target.starts.std(axis=0)).max(axis=2)
    steps = (lengths.clip(-longest, longest)[:, None] @ directions)[:, 0]
    tried = z + ALONG_STEP[:, None, None] * steps
    logs = target(np.vstack(tried)).reshape(-1, len(z))
    return tried[logs.argmax(axis=0), range(len(z))][np.argsort(-logs.max(axis=0))]


def _swapped(target: Target, mode: Mode) -> Array:
    """The best few points made by swapping two values, as with a mixture's labels."""
    i, j = np.triu_indices(len(mode.z), 1)
    swaps, rows = np.tile(mode.z, (len(i), 1)), np.arange(len(i))
    swaps[rows, i], swaps[rows, j] = mode.z[j], mode.z[i]
    return swaps[np.argsort(-target(swaps))[: len(mode.z)]]
