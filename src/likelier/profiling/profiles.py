"""Profile likelihood: how far a quantity can go before the height drops too much.

A quantity is a function of rows of points on the free scale. Only upper ends are
found: the lower end is the upper end of the negated quantity. This is the quick
way, for a regular peak. Where it fails, `walk` takes over.
"""

import numpy as np

from likelier.errors import Array
from likelier.terrain.climbing import Peak
from likelier.terrain.dragging import Quantity
from likelier.terrain.newton import derivatives, stencil, stride
from likelier.terrain.surface import Surface


def solve_ends(
    surface: Surface, peak: Peak, quantities: Quantity, count: int, drop: float
) -> list[Array | None]:
    """Find several ends at once, by Newton's method.

    At an end the height is `drop` below the top, and the surface slopes only
    along the quantity's own gradient (Lagrange's condition). `quantities` maps
    points shaped (count, m, k) to values shaped (count, m). The result has a
    point for each end, or None where the method failed.

    The work is done in units `u` of the peak's own axes, in which it is round.
    """
    k, leg = peak.axes.shape[1], float(stride(peak.noise))
    radius, floor = np.sqrt(2 * drop), peak.height - drop

    def measure(u: Array, rows: Array) -> tuple[Array, Array]:
        z = peak.z + u @ peak.axes.T
        return surface(z[rows]), (quantities(z)[rows] - at_peak[rows, :1]) / size[rows]

    offsets = leg * stencil(k, crossed=False)[0]
    at_peak = quantities(np.tile(peak.z + offsets @ peak.axes.T, (count, 1, 1)))
    normal = derivatives(at_peak, k, leg)[0]
    size = np.sqrt((normal**2).sum(axis=1, keepdims=True))
    going = np.flatnonzero(size[:, 0] > 0)
    guess = radius * normal / np.where(size > 0, size, np.inf)
    u, solved = guess.copy(), np.zeros(count, bool)
    for round_ in range(14):
        if not len(going):
            break
        heights, values = measure(u[:, None] + offsets, going)
        falls = peak.height - heights
        step, hessian, normal = _newton_step(falls, values, radius, leg, k)
        length = np.sqrt((step**2).sum(axis=1))
        u[going] += step / np.maximum(length / 1.5, 1)[:, None]
        done = length < 2e-3 * radius
        if done.any():
            is_end = _is_crest(hessian[done], normal[done]) & (values[done, 0] > 0)
            solved[going[done]] = is_end
        going = going[~done & (length < 100)]
        # Along the peak's own axes, cross terms matter only if it is far from round.
        if round_ > 1 or not length.max() < 0.25 * radius:
            offsets = leg * stencil(k)[0]

    # Far from the first guess, the others' best values may have a second branch.
    doubted = np.flatnonzero(solved & (((u - guess) ** 2).sum(axis=1) > drop / 4))
    if len(doubted) and k > 1:
        across = np.eye(k) - guess[:, :, None] * guess[:, None] / radius**2
        moves = np.hstack([far * across for far in (-4, -2, -1, 1, 2, 4)])
        heights, values = measure(np.hstack([u[:, None], u[:, None] + moves]), doubted)
        better = (heights > floor + 1e-3) & (values > values[:, :1] - 1e-6)
        solved[doubted] = ~better[:, 1:].any(axis=1)
    ends = zip(peak.z + u @ peak.axes.T, solved, strict=True)
    return [z if is_solved else None for z, is_solved in ends]


def _newton_step(
    falls: Array, values: Array, radius: float, leg: float, k: int
) -> tuple[Array, Array, Array]:
    """Steps towards the ends, or NaN; with the Lagrangian's Hessian, and the normal."""
    gradient, hessian = derivatives(-falls, k, leg)
    normal, curl = derivatives(values, k, leg)
    pull = -(gradient * normal).sum(axis=1) / (normal**2).sum(axis=1)
    hessian = hessian + pull[:, None, None] * curl
    system = np.zeros((len(falls), k + 1, k + 1))
    system[:, :k, :k], system[:, :k, k], system[:, k, :k] = hessian, normal, gradient
    # The root of the drop is nearly linear in the distance; the drop is not.
    root = np.sqrt(2 * falls[:, :1])
    wanted = np.hstack([-gradient, root * (root - radius)])
    unsound = ~((pull > 0) & (abs(np.linalg.det(system)) > 1e-100))
    system[unsound], wanted[unsound] = np.eye(k + 1), np.nan
    return np.linalg.solve(system, wanted[:, :, None])[:, :k, 0], hessian, normal


def _is_crest(hessian: Array, normal: Array) -> Array:
    """Does the surface curve down in every direction that holds the quantity still?"""
    along = normal[:, :, None] * normal[:, None]
    along /= (normal**2).sum(axis=1)[:, None, None]
    across = np.eye(normal.shape[1]) - along
    return np.linalg.eigvalsh(across @ hessian @ across - along)[:, -1] < 0


def witness(
    surface: Surface, peak: Peak, quantity: Quantity, drop: float, beyond: float
) -> Array | None:
    """A point inside the interval's region where the quantity exceeds `beyond`.

    Slopes cannot lead across a step in the quantity, or through infinity.
    """
    if not (peak.curved and peak.axes.size):
        return None
    ways = np.random.default_rng(0).standard_normal((400, peak.axes.shape[1]))
    reach = np.sqrt(2 * drop * np.linspace(0.1, 1.7, 400) / (ways**2).sum(axis=1))
    z = peak.z + reach[:, None] * ways @ peak.axes.T
    values = quantity(z)
    past = np.flatnonzero((values > beyond) & (values < np.inf))
    inside = past[surface(z[past]) > peak.height - drop + 1e-3]
    return z[inside[values[inside].argmax()]] if len(inside) else None
