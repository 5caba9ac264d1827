"""Does decay prune the spare units, when four students learn from two teachers?

Each curve is the final strength |v_i| |J_i| of one unit, from the strongest down: lines from the
ODE, and symbols from simulations, with one standard error. With erf units, the two spare ones all
but vanish at a small decay. With ReLU units none does: two share each teacher.
"""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from ...analysis.measures import mean_and_error
from ..style import GAMMA, line, panels, points

_RANKS = ["strongest", "second", "third", "weakest"]


def strengths(runs: xr.Dataset) -> xr.DataArray:
    """|v_i| |J_i| at the end, with the students sorted from the strongest."""
    final = runs.isel(alpha=-1)
    strength = np.abs(final.v) * np.sqrt(np.einsum("...ii->...i", final.Q.values))
    return xr.DataArray(strength).copy(data=np.sort(strength)[..., ::-1])


def draw(pruning_ode: xr.Dataset, pruning_monte_carlo: xr.Dataset) -> Figure:
    cases = [(activation, trained) for activation in ("erf", "relu") for trained in (False, True)]
    titles = [
        f"{'ReLU' if g == 'relu' else g}, second layer {'trained' if trained else 'fixed'}" for g, trained in cases
    ]
    figure, axes = panels(2, 2, titles, height=2.3, sharey=True)
    for panel, (activation, trained) in zip(axes, cases, strict=True):
        theory, simulated = (
            strengths(runs.sel(activation=activation, point=(runs.eta_v > 0) == trained))
            for runs in (pruning_ode, pruning_monte_carlo)
        )
        for n, rank in enumerate(_RANKS):
            panel.plot(theory.gamma, theory.isel(student=n), **line(n))
            panel.errorbar(simulated.gamma, *mean_and_error(simulated.isel(student=n)), **points(n))
            panel.plot([], [], label=rank, **points(n) | line(n))
        panel.set(xlabel=GAMMA, ylabel=r"$|v_i| \, \sqrt{Q_{ii}}$", xmargin=0.03, ylim=(0, 1.1))
        panel.label_outer()
    axes[2].legend(loc="upper right", ncols=2)
    return figure
