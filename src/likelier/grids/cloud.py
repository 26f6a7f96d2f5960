"""Weighted points that stand for a posterior."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likelier.errors import Array
from likelier.model.scales import Scale


@dataclass(frozen=True)
class Cloud:
    """Points on the free scale, each with the log of its density and of its mass."""

    scale: Scale
    z: Array
    heights: Array
    log_mass: Array

    @classmethod
    def joined(cls, clouds: list["Cloud"]) -> "Cloud":
        columns = zip(*((c.z, c.heights, c.log_mass) for c in clouds), strict=True)
        return cls(clouds[0].scale, *map(np.concatenate, columns))

    @cached_property
    def x(self) -> Array:
        return self.scale.natural(self.z)

    @cached_property
    def log_total(self) -> float:
        top = self.log_mass.max()
        return float(top + np.log(np.exp(self.log_mass - top).sum()))

    @cached_property
    def mass(self) -> Array:
        """Each point's share of the whole."""
        return np.exp(self.log_mass - self.log_total)

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """Each parameter's mean and SD; `nan` where the tails are too heavy."""
        mean = self.mass @ self.x
        gaps = abs(self.x - mean)
        # A moment that rests on the faintest places is infinite, or as good as.
        faintest = 1e-16 if len(mean) == 1 else 1e-8  # one axis is cheap to follow
        faint = self.mass * (self.heights < self.heights.max() + np.log(faintest))
        confined = np.isfinite(self.scale.high - self.scale.low)
        has_mean, has_sd = (
            confined | (faint @ m < 0.02 * (self.mass @ m)) for m in (gaps, gaps**2)
        )
        sd = np.sqrt(self.mass @ gaps**2)
        return np.where(has_mean, mean, np.nan), np.where(has_sd, sd, np.nan)

    def sds_away(self) -> Array:
        """How many SDs each point is from the mean, in its most extreme parameter."""
        mean, sd = self.moments
        return np.fmax.reduce(abs(self.x - mean) / sd, axis=1, initial=0)
