"""A fixed decay at η = 0.2 delays the escape and raises the final error.

It does so (a) with noisy labels, and (b) with more student units than the teacher has.
"""

import xarray as xr
from matplotlib.figure import Figure

from ..style import ALPHA, EPS_G, line, panels


def draw(fig4_ode: xr.Dataset) -> Figure:
    scenarios = [fig4_ode.isel(point=n) for n in range(2)]
    titles = [rf"$K = {int(run.K)}$, $M = {int(run.M)}$, $\sigma^2 = {float(run.sigma2):g}$" for run in scenarios]
    figure, axes = panels(1, 2, titles)
    for panel, run in zip(axes, scenarios, strict=True):
        for n, gamma in enumerate(run.gamma.values):
            panel.plot(run.alpha, run.eps_g.sel(gamma=gamma), label=rf"$\gamma = {gamma:g}$", **line(n))
        plateau = float(run.eps_g.sel(alpha=slice(100, None)).max())
        panel.set(xlabel=ALPHA, ylabel=EPS_G, ylim=(-0.03 * plateau, 1.25 * plateau))
        panel.legend(loc="upper right")
    return figure
