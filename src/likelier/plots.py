"""Pictures, drawn from arrays. Importing this module imports Matplotlib."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from likelier.errors import Array, InferenceError

ROW_HEIGHT, LEAST_HEIGHT = 0.6, 0.8  # of panels, as shares of a usual figure's height


def profiles(
    curves: Mapping[str, tuple[Array, Array]], label: str, cut_off: float, ax: Any
) -> Any:
    """A panel for each name's values and log-likelihoods, with the 95% cut-off."""

    def draw(name: str, ax: Axes) -> None:
        ax.plot(*curves[name], "C0", label=label)
        ax.axhline(cut_off, color="gray", linestyle=":", label="95% cut-off")
        ax.set(xlabel=_plain(name), ylabel="Log-likelihood")

    return _panels(draw, curves, ax)


def densities(curves: Mapping[str, tuple[Array, ...]], ax: Any) -> Any:
    """A panel for each name's values, prior, scaled likelihood and posterior."""

    def draw(name: str, ax: Axes) -> None:
        x, prior, likelihood, posterior = curves[name]
        ax.plot(x, prior, "C1--", label="Prior")
        ax.plot(x, likelihood, "C0-.", label="Scaled likelihood")
        ax.plot(x, posterior, "C2", label="Posterior")
        ax.set(xlabel=_plain(name), ylabel="Density")
        ax.set_ylim(bottom=0)

    return _panels(draw, curves, ax)


def traces(draws: Mapping[str, Array], ax: Any) -> Any:
    """A panel for each name's draws, which are shaped (chain, draw)."""

    def draw(name: str, ax: Axes) -> None:
        ax.plot(draws[name].T, linewidth=0.5, alpha=0.7)
        ax.set(xlabel="Draw", ylabel=_plain(name))

    return _panels(draw, draws, ax)


def _panels(draw: Callable[[str, Axes], None], names: Iterable[str], ax: Any) -> Any:
    names = list(names)
    if not names:
        raise InferenceError("Every parameter was fixed, so there is nothing to plot.")
    if ax is None and len(names) == 1:
        ax = plt.gca()
    elif ax is None:
        rows = (len(names) + 1) // 2
        width, height = plt.rcParams["figure.figsize"]
        size = width, height * max(LEAST_HEIGHT, ROW_HEIGHT * rows)
        figure = plt.figure(figsize=size, layout="constrained")
        ax = [figure.add_subplot(rows, 2, i + 1) for i in range(len(names))]
    panels = np.ravel(ax)
    if len(panels) < len(names):
        raise InferenceError(
            f"There are {len(names)} parameters but axes for {len(panels)}. Name one, "
            f"as in plot({names[0]!r}, ax=ax), or pass axes for each."
        )
    for each, panel in zip(names, panels, strict=False):
        draw(each, panel)
    handles, labels = panels[0].get_legend_handles_labels()
    if labels and len(names) == 1:
        panels[0].legend(frameon=False)
    elif labels:
        figure = panels[0].figure
        outside = "outside " if figure.get_constrained_layout() else ""
        figure.legend(
            handles, labels, loc=f"{outside}upper center", ncols=3, frameon=False
        )
    return panels[0] if len(names) == 1 else panels


def _plain(text: str) -> str:
    """Keep Matplotlib from reading a name as maths."""
    return text.replace("$", r"\$")
