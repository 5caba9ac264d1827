"""What becomes of the student across the (η, γ) plane, from a random start and from near the teacher."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption
from weightdecay.plotting.style import ALPHA, EPS_G, ETA, GAMMA, PAGE, line, points

_APART = 0.02  # a difference between students' overlaps; it is zero in the symmetric phase
_SHADES = {
    "specializes": "white",
    "depends on the start": "#B8D8EE",
    "trapped, students alike": "0.8",
    "trapped, students unequal": "0.55",
}
_HATCH = "/////"


def outcomes(runs: xr.Dataset) -> xr.DataArray:
    """Return what becomes of the student from all the starts together, as an index into `_SHADES`."""
    R = runs.R.isel(alpha=-1)
    apart = R - R.mean("student")
    specialized = apart.max("teacher") - apart.min("teacher") > _APART
    each = xr.where(specialized.any("student"), 0, xr.where(abs(apart).max(["student", "teacher"]) > _APART, 3, 2))
    outcome: xr.DataArray = each.sel(start="random").where((each == 0).all("start") | (each != 0).all("start"), 1)
    return outcome.where(R.notnull().any(["student", "teacher"]).all("start"))


def _plane(panel: Axes, runs: xr.Dataset, critical: xr.Dataset, printed: float) -> None:
    outcome = outcomes(runs).transpose("gamma", "eta")
    edges = [
        np.exp(np.interp(np.arange(-0.5, len(axis)), range(len(axis)), np.log(axis))) for axis in (runs.eta, runs.gamma)
    ]
    panel.pcolormesh(*edges, outcome, cmap=ListedColormap([*_SHADES.values()]), vmin=0, vmax=3, rasterized=True)
    panel.pcolor(*edges, outcome.where(outcome == 1), facecolor="none", hatch=_HATCH, edgecolor="0.3", linewidth=0)
    escapes = runs.escape_alpha.sel(start="random").where(outcome == 0)
    fastest = escapes.fillna(np.inf).idxmin("gamma")
    panel.plot(critical.eta, critical.gamma_max, label=r"$\gamma_\mathrm{max}$ from Eq. (3)", **line(0))
    panel.plot(critical.eta, critical.gamma_stable, label="symmetric point turns stable", **line(0, linestyle=":"))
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
            _plane(panel, phases.sel(K=K, sigma2=sigma2), phase_boundaries.sel(K=K, sigma2=sigma2), printed)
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
    return caption(
        figure,
        f"""What has become of the student by α = {float(phases.alpha[-1]):.0e}, from a random start and from near the
        teacher. In the hatched region, only one start ends specialized. Trapped students do not tell the teachers
        apart, though at large η their lengths can differ. Above the black line the symmetric point is stable. It is
        dotted where no smaller decay lets the students specialize. Triangles mark the fixed decay of fastest escape,
        and crosses the two larger decays of the last panel.""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
