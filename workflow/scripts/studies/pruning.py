"""Does decay prune the spare units of a student that has more than its teacher?"""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from weightdecay.analysis.measures import mean_and_error
from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption, settings_text
from weightdecay.plotting.style import GAMMA, line, panels, points

_RANKS = ["strongest", "second", "third", "fourth"]


def strengths(runs: xr.Dataset) -> xr.DataArray:
    """Return |v_i| |J_i| as a mean over the recorded times, with the students sorted from the strongest."""
    strength = abs(runs.v) * np.sqrt(np.einsum("...ii->...i", runs.Q.values))
    return strength.copy(data=-np.sort(-strength)).mean("alpha")


def _case(run: xr.Dataset) -> str:
    layer = "fixed" if run.eta_v == 0 else "mixed signs" if "-" in str(run.v0.item()) else "trained"
    return f"$K = {int(run.K)}$, {layer}"


def draw(pruning_ode: xr.Dataset, pruning_monte_carlo: xr.Dataset, pruning_longer: xr.Dataset) -> Figure:
    case_of = np.array([_case(pruning_ode.isel(point=n)) for n in range(pruning_ode.sizes["point"])])
    cases, activations = [*dict.fromkeys(case_of)], pruning_ode.activation.values
    figure, axes = panels(len(activations), len(cases), cases * len(activations), 2.4, sharex=True, sharey="row")
    every = [strengths(runs) for runs in (pruning_ode, pruning_monte_carlo, pruning_longer)]
    for panel, (activation, case) in zip(axes, ((g, case) for g in activations for case in cases), strict=True):
        theory, simulated, longer = (runs.sel(activation=activation, point=case_of == case) for runs in every)
        for n in range(theory.sizes["student"]):
            panel.plot(theory.gamma, theory.isel(student=n), **line(n))
            panel.errorbar(simulated.gamma, *mean_and_error(simulated.isel(student=n)), **points(n))
            late, beside = longer.isel(student=n), longer.gamma + 0.04 * (n + 1.5) * float(theory.gamma.max())
            ends = late.min(["start_seed", "replica"]) - 0.005, late.max(["start_seed", "replica"]) + 0.005
            panel.vlines(beside, *ends, color=line(n)["color"], linewidth=2.5, alpha=0.7)
        panel.set(xlabel=GAMMA, ylabel=rf"$|v_i| \, \sqrt{{Q_{{ii}}}}$, {activation}", xmargin=0.06)
        panel.title.set_fontsize(9)
        panel.label_outer()
    keys = [Line2D([], [], label=rank, **points(n) | line(n)) for n, rank in enumerate(_RANKS)]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
    return caption(
        figure,
        f"""The strength of each student unit against the decay, at {settings_text(pruning_ode, "M", "eta", "sigma2")}.
        The second layer is fixed, or trained from positive weights or from mixed signs. Lines are from Eq. (3) at
        α = {pruning_ode.alpha[-1]:,g}, and symbols from simulations of the same start at
        {settings_text(pruning_monte_carlo, "N")}, with one standard error. The bars to their right span
        {pruning_longer.sizes["start_seed"]} other starts at α = {pruning_longer.alpha[-1]:,g} and
        {settings_text(pruning_longer, "N")}.""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
