"""Slow, careful answers from SciPy alone, for a model whose truth is known."""

import numpy as np
from scipy import optimize, stats

DROP = stats.chi2.ppf(0.95, 1) / 2


def _minimise(cost, start):
    """Nelder-Mead, restarted until it stops gaining. `start` is in units of about 1."""
    best, lowest = np.asarray(start, float), cost(start)
    while best.size:
        simplex = best + np.vstack([np.zeros(best.size), 0.1 * np.eye(best.size)])
        options = {"initial_simplex": simplex, "xatol": 1e-5, "fatol": 1e-9}
        result = optimize.minimize(cost, best, method="Nelder-Mead", options=options)
        gain, best, lowest = lowest - result.fun, result.x, result.fun
        if not gain > 1e-8:
            break
    return best, lowest


def _hessian(cost, point, step):
    steps = step * np.eye(len(point))
    return np.array(
        [
            [
                cost(point + a + b)
                - cost(point + a - b)
                - cost(point - a + b)
                + cost(point - a - b)
                for b in steps
            ]
            for a in steps
        ]
    ) / (4 * step**2)


class Oracle:
    """The peak next to `truth`, in which no value may be 0."""

    def __init__(self, loglik, truth):
        self._loglik, self.names = loglik, list(truth)
        unit = np.array([*truth.values()], float)
        ratio, _ = _minimise(lambda r: self._cost(r * unit), np.ones(len(unit)))
        peak = ratio * unit
        rough = np.linalg.inv(_hessian(lambda r: self._cost(r * unit), ratio, 1e-4))
        # Repeat in coordinates where the peak is round, and differences accurate.
        axes = unit[:, None] * np.linalg.cholesky(rough)

        def cost(z):
            return self._cost(peak + axes @ z)

        z, lowest = _minimise(cost, np.zeros(len(unit)))
        self._peak = peak + axes @ z
        self._cov = axes @ np.linalg.inv(_hessian(cost, z, 0.003)) @ axes.T
        self.loglik = -lowest
        self.estimate = dict(zip(self.names, self._peak, strict=True))
        self.se = dict(zip(self.names, np.diag(self._cov) ** 0.5, strict=True))

    def _cost(self, values):
        with np.errstate(all="ignore"):
            total = np.sum(self._loglik(**dict(zip(self.names, values, strict=True))))
        return -total if np.isfinite(total) else 1e100

    def profile(self, name, value):
        i = self.names.index(name)
        order = [i, *(j for j in range(len(self.names)) if j != i)]
        axes = np.linalg.cholesky(self._cov[np.ix_(order, order)])[np.argsort(order)]
        centre = self._peak + axes[:, 0] * (value - self._peak[i]) / axes[i, 0]
        start = np.zeros(len(order) - 1)
        return -_minimise(lambda z: self._cost(centre + axes[:, 1:] @ z), start)[1]

    def distance_to_end(self, name, value):
        """About how many SEs `value` is from the 95% profile end on its side."""
        z = np.sqrt(2 * (self.loglik - self.profile(name, value)))
        distance = abs(value - self.estimate[name]) / self.se[name]
        return distance * abs(np.sqrt(2 * DROP) / z - 1)

    def interval(self, name):
        def excess(distance):
            value = self.estimate[name] + distance * self.se[name]
            return self.profile(name, value) - self.loglik + DROP

        ends = []
        for step in (-0.5, 0.5):
            outside = 2 * step
            while excess(outside) > 0:
                outside += step
            distance = optimize.brentq(excess, 0, outside, xtol=1e-5)
            ends.append(self.estimate[name] + distance * self.se[name])
        return tuple(ends)


def crossings(curve, low, peak, high, drop=DROP):
    """Where a one-parameter log-likelihood is `drop` below its value at `peak`."""

    def excess(x):
        return np.sum(curve(x)) - np.sum(curve(peak)) + drop

    return tuple(optimize.brentq(excess, peak, x, xtol=1e-300) for x in (low, high))
