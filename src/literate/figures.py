"""The style that the book's figures are drawn in."""

from typing import Any

from cycler import cycler
from matplotlib.figure import Figure

# Okabe and Ito's colour-blind-safe hues, brought to a middling lightness so
# that one palette stands out from both the light and the dark page.
PALETTE = ["#2b7fc7", "#d98200", "#12a079", "#c9679f", "#c8501e", "#4fa9d6", "#948a1c"]

# Text shrinks with its figure, and beyond this width a phone cannot read it.
MAX_INCHES = 6.4

STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.facecolor": "none",
    "axes.titlesize": "medium",
    "figure.constrained_layout.use": True,
    "figure.facecolor": "none",
    "figure.figsize": (5.8, 3.4),
    "figure.max_open_warning": 0,
    "figure.titlesize": "medium",
    "font.size": 12,
    "legend.fontsize": 11,
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "lines.markersize": 5,
    "svg.fonttype": "none",
    "svg.hashsalt": "literate",
    "xtick.labelsize": 11,
    "ytick.labelsize": 11,
}


def fit_to_page(figure: Figure) -> None:
    """Narrow a wide figure, so that its panels shrink and its text does not."""
    figure.set_figwidth(min(figure.get_figwidth(), MAX_INCHES))
