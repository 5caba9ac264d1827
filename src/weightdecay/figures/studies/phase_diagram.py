"""What becomes of the student across the (η, γ) plane, from a random start and from near the teacher.

It specializes, stays trapped in the symmetric phase, or diverges, which here means that a squared
length ends above 10 times the teacher's. In the hatched region, only one start ends specialized. The
lines are the critical decay from Eq. (3), the printed one, and the fixed decay of fastest escape.
In (g), γ = 0.007 escapes and γ = 0.009 does not; both are marked in (b).
"""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ...analysis.measures import spread_over_teachers
from ..style import ALPHA, EPS_G, ETA, GAMMA, PAGE, line, points

_SPECIALIZED = 0.02  # the spread of a student's overlaps; it is zero in the symmetric phase
_DIVERGED = 10.0  # with any decay at all, erf units stop growing in the end
_SHADES = {"specializes": "white", "depends on the start": "#B8D8EE", "trapped": "0.75", "diverges": "0.45"}
_HATCH = "/////"


def outcomes(runs: xr.Dataset) -> xr.DataArray:
    """An index into `_SHADES`, for all the starts together."""
    final = runs.isel(alpha=-1)
    each = xr.where(
        ~(final.Q.max(["student", "student2"]) < _DIVERGED),
        3,
        xr.where(spread_over_teachers(final.R) > _SPECIALIZED, 0, 2),
    )
    # Where no start specializes and some diverge, nothing is learnt either way.
    outcome: xr.DataArray = each.max("start").where((each == 0).all("start") | (each != 0).all("start"), 1)
    return outcome


def _plane(panel: Axes, runs: xr.Dataset, critical: xr.DataArray, printed: float) -> None:
    outcome = outcomes(runs).transpose("gamma", "eta")
    edges = [
        np.exp(np.interp(np.arange(-0.5, len(axis)), range(len(axis)), np.log(axis))) for axis in (runs.eta, runs.gamma)
    ]
    panel.pcolormesh(*edges, outcome, cmap=ListedColormap([*_SHADES.values()]), vmin=0, vmax=3, rasterized=True)
    panel.pcolor(*edges, outcome.where(outcome == 1), facecolor="none", hatch=_HATCH, edgecolor="0.3", linewidth=0)
    escapes = runs.escape_alpha.sel(start="random").where(outcome == 0)
    fastest = escapes.fillna(np.inf).idxmin("gamma")
    panel.plot(critical.eta, critical, label=r"$\gamma_\mathrm{max}$ from Eq. (3)", **line(0))
    panel.plot(runs.eta, printed * runs.eta, label=r"$\gamma_\mathrm{max}$ as printed", **line(1))
    panel.plot(
        runs.eta,
        fastest.where(fastest > runs.gamma[0]),
        label="fastest escape",
        **points(2, filled=True),
        markersize=2.5,
    )
    panel.set(xscale="log", yscale="log", xlim=edges[0][[0, -1]], ylim=edges[1][[0, -1]], xlabel=ETA, ylabel=GAMMA)
    panel.label_outer()


def draw(
    phases: xr.Dataset, phase_boundaries: xr.Dataset, phase_examples: xr.Dataset, fig2_formulas: xr.Dataset
) -> Figure:
    figure = Figure(figsize=(PAGE, 7), layout="constrained")
    top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=[2.2, 1]).flat
    grid, letters = (
        top.subplots(phases.sizes["sigma2"], phases.sizes["K"], squeeze=False),
        iter("abcdefghijklmnopqrstuvwxyz"),
    )
    for row, sigma2 in zip(grid, phases.sigma2.values, strict=True):
        for panel, K in zip(row, phases.K.values, strict=True):
            printed = float(fig2_formulas.gamma_tilde_max_printed.sel(K=K))
            _plane(panel, phases.sel(K=K, sigma2=sigma2), phase_boundaries.gamma_max.sel(K=K, sigma2=sigma2), printed)
            panel.set_title(rf"({next(letters)}) $K = {K}$, $\sigma^2 = {sigma2:g}$")
            if (K, sigma2) == (phase_examples.attrs["K"], phase_examples.attrs["sigma2"]):
                panel.plot([phase_examples.attrs["eta"]] * 2, phase_examples.gamma[-2:], "k+", markersize=4)

    examples, key = bottom.subplots(1, 2, width_ratios=[3, 2])
    for n, gamma in enumerate(phase_examples.gamma.values):
        examples.semilogx(
            phase_examples.alpha, phase_examples.eps_g.sel(gamma=gamma), label=rf"$\gamma = {gamma:g}$", **line(n)
        )
    title = r"({letter}) $K = {K}$, $\eta = {eta:g}$".format(letter=next(letters), **phase_examples.attrs)
    examples.set(title=title, xlabel=ALPHA, ylabel=EPS_G, ylim=(0, None))
    examples.legend(loc="lower left")
    regions = [
        Patch(facecolor=shade, edgecolor="0.3", hatch=_HATCH * ("start" in name), label=name)
        for name, shade in _SHADES.items()
    ]
    key.legend(handles=regions + grid[0, 0].get_legend_handles_labels()[0], loc="center", fontsize=9.5)
    key.set_axis_off()
    return figure
