"""Saad and Rattray's Fig. 4: a fixed decay with noisy labels, and with spare units."""

import xarray as xr
from matplotlib.figure import Figure

from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption, settings_text
from weightdecay.plotting.style import ALPHA, EPS_G, line, panels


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
    return caption(
        figure,
        f"""The error under a fixed decay, at (a) {settings_text(fig4_ode, point=0)} and (b)
        {settings_text(fig4_ode, point=1)}.""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
