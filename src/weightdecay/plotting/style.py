"""The look of every figure: sized for a journal, and readable without colour."""

from string import ascii_lowercase
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLUMN, PAGE = 3.4, 7.0  # inches

RC: Any = {
    "font.family": "STIXGeneral",
    "mathtext.fontset": "stix",
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.linewidth": 0.6,
    "axes.xmargin": 0.0,
    "axes.formatter.use_mathtext": True,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "lines.markeredgewidth": 0.8,
    "errorbar.capsize": 1.5,
    "legend.fontsize": 8.5,
    "legend.title_fontsize": 8.5,
    "legend.frameon": False,
    "legend.handlelength": 2.4,
    "legend.labelspacing": 0.3,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.top": True,
    "ytick.right": True,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
}

ALPHA, EPS_G, GAMMA, ETA = r"$\alpha$", r"$\epsilon_g$", r"$\gamma$", r"$\eta$"

_COLOURS = ["#000000", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00"]  # Okabe and Ito's
_DASHES = ["-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2))]
_MARKERS = "os^vDP"


def line(n: int, **changes: Any) -> dict[str, Any]:
    """Return the style of a panel's nth curve. Its dashes tell it apart, and colour only helps."""
    return {"color": _COLOURS[n % 6], "linestyle": _DASHES[n % 6], **changes}


def points(n: int, filled: bool = False, **changes: Any) -> dict[str, Any]:
    """Return the style of the markers that go with `line(n)`."""
    colour = _COLOURS[n % 6]
    face = colour if filled else "white"
    return {"color": colour, "marker": _MARKERS[n % 6], "markerfacecolor": face, "linestyle": "none", **changes}


def panels(
    rows: int, columns: int, titles: list[str] | None = None, height: float = 2.5, **options: Any
) -> tuple[Figure, list[Axes]]:
    """Return a figure and its panels in reading order, which are lettered if there are several."""
    figure = Figure(figsize=(COLUMN if columns == 1 else PAGE, height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for letter, panel, title in zip(ascii_lowercase, axes, titles or [""] * len(axes), strict=False):
        if len(axes) > 1:
            panel.set_title(f"({letter}) {title}")
    return figure, axes


def zero_line(panel: Axes) -> None:
    """Draw a faint horizontal line at zero."""
    panel.axhline(0, color="0.7", linewidth=0.5, zorder=0)
