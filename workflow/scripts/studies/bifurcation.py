"""The fixed points against the decay, and where the plateau and the specialized state coexist."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from weightdecay.analysis.points import Points
from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption, settings_text
from weightdecay.plotting.style import EPS_G, GAMMA, line, panels, points

_PHASES = ("symmetric", "specialized")


def _lead(R: xr.DataArray) -> xr.DataArray:
    """Return how far each overlap is above the mean of that student's overlaps."""
    return R - R.mean("teacher")


def _branch(panel: Axes, branch: xr.Dataset, values: xr.DataArray, n: int) -> None:
    marked = (branch.fold + branch.stability_change > 0).values
    stable = (branch.stable == 1).values
    for part, dashes, name in ((stable, "-", "stable"), (~stable, ":", "unstable")):
        label = f"{_PHASES[n]}, {name}"
        panel.plot(branch.value, values.where(part | marked), label=label, **line(n, linestyle=dashes))


def _coexistence(branches: xr.Dataset) -> tuple[float, float]:
    stable = branches.value.where(branches.stable == 1)
    plateau = branches.sel(phase="symmetric")
    return float(plateau.value.where(plateau.stability_change == 1).max()), float(stable.sel(phase="specialized").max())


def draw(bifurcation_branches: xr.Dataset, bifurcation_sweeps: xr.Dataset, bifurcation_ends: xr.Dataset) -> Figure:
    Ks, sweeps, ranges = bifurcation_branches.K.values, Points(bifurcation_sweeps), []
    titles = [f"$K = {K}$, $M = {bifurcation_branches.attrs['M']}$" for K in Ks]
    figure, axes = panels(2, len(Ks), titles + [""] * len(Ks), height=2.7)
    for column, K in enumerate(Ks):
        whole, close = axes[column :: len(Ks)]
        branches, (low, high) = bifurcation_branches.sel(K=K), _coexistence(bifurcation_branches.sel(K=K))
        ranges.append(f"{low:.3g} to {high:.3g} at K = {K}")
        for panel in (whole, close):
            panel.axvspan(low, high, color="0.9", linewidth=0)
        for n, phase in enumerate(_PHASES):
            branch = branches.sel(phase=phase)
            _branch(whole, branch, branch.eps_g, n)
            _branch(close, branch, _lead(branch.R).isel(student=0, teacher=0), n)
        handles = []
        for point in range(bifurcation_sweeps.sizes["point"]):
            settings, run = sweeps.settings(point), bifurcation_sweeps.isel(point=point, alpha=slice(1, None))
            if settings["K"] == K:
                gamma = settings["gamma"](run.alpha)
                up = bool(gamma[-1] > gamma[0])
                style = line(2 + up, linestyle="-", linewidth=3, alpha=0.45, zorder=1.5)
                leads = _lead(run.R).max(["student", "teacher"])
                handles += close.plot(gamma, leads, label=f"swept {'up' if up else 'down'}", **style)
        for start, n in (("near_teacher", 3), ("random", 2)):
            ends = _lead(bifurcation_ends.R.sel(K=K, start=start).isel(alpha=-1)).max(["student", "teacher"])
            label = "from the teacher" if start == "near_teacher" else "from a random start"
            handles += close.plot(ends.gamma, ends, label=label, **points(n))
        whole.set(xlabel=GAMMA, ylabel=EPS_G, ylim=(0, None))
        span = (low - 1.2 * (high - low), high + 0.5 * (high - low))
        top = _lead(branch.R).isel(student=0, teacher=0).where(branch.value > span[0]).max()
        close.set(
            xlabel=GAMMA, ylabel=r"$R_{11} - \overline{R_{1n}}$", xlim=span, ylim=np.array([-0.2, 1.1]) * float(top)
        )
        close.locator_params("x", nbins=4)
    figure.legend(handles=axes[0].get_legend_handles_labels()[0] + handles, loc="outside lower center", ncols=4)
    return caption(
        figure,
        f"""Branches of fixed points against the decay, at {settings_text(bifurcation_branches, "eta")}. The plateau and
        the specialized state are both stable in the shaded range of γ: {", and ".join(ranges)}. The lower panels
        show a student's lead with its own teacher there. Broad lines are trajectories under a γ that changes slowly,
        over α = {float(bifurcation_sweeps.alpha[-1]):.0e}. The downward one leaves the plateau late, since the
        asymmetry that faded must first grow back. Markers are the ends of runs at a fixed γ.""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
