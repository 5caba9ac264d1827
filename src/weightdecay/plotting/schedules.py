"""Panels that show an optimal schedule and what it gains."""

from typing import Any

import xarray as xr
from matplotlib.axes import Axes

from .labels import escape_text
from .style import ALPHA, EPS_G, line


def draw_steps(panel: Axes, values: xr.DataArray, **style: Any) -> None:
    """Draw a schedule against α. `values` is `gamma_opt` or `eta_opt` at one point of a sweep."""
    values = values.dropna("interval")
    edges = [*values.interval_start.values, float(values.interval_end[-1])]
    panel.plot(edges, [*values.values, float(values[-1])], drawstyle="steps-post", **style)
    panel.set_xlabel(ALPHA)


def draw_gain(panel: Axes, control: xr.Dataset) -> None:
    """Draw the error with the optimal decay and without any."""
    panel.semilogy(control.alpha, control.eps_g, label=r"with $\gamma_\mathrm{opt}$", **line(0))
    panel.semilogy(control.alpha, control.eps_g_baseline, label="without decay", **line(1))
    panel.set(xlabel=ALPHA, ylabel=EPS_G)
    panel.legend(loc="lower left")


def gain_text(control: xr.Dataset) -> str:
    """Return two sentences that compare the run with the optimal decay and the run without."""
    return (
        f"With it the plateau {escape_text(control.escape_alpha)}, and the last error is {control.eps_g[-1]:.2g}."
        f" Without it the plateau {escape_text(control.escape_alpha_baseline)}, and the last error is"
        f" {control.eps_g_baseline[-1]:.2g}."
    )
