"""Simulations against Eq. (3), for the scenarios of Figs. 1, 4, 5 and 6.

Each starts from an asymmetry well above the fluctuations of a finite network, which is when the
two should agree. Panels (d) and (e) replay the optimal schedules of Figs. 5 and 6 from that start.
Error bars are one standard error of the mean.
"""

import xarray as xr
from matplotlib.figure import Figure

from ..style import ALPHA, EPS_G, line, panels, points

_TITLES = ["as Fig. 1", "as Fig. 4(a)", "as Fig. 4(b)", "as Fig. 5", "as Fig. 6"]


def draw(asymmetric_ode: xr.Dataset, asymmetric_monte_carlo: xr.Dataset) -> Figure:
    figure, (*axes, key) = panels(2, 3, [*_TITLES, ""], height=2.2)
    label = "$N = {N}$, {replicas} replicas".format_map(asymmetric_monte_carlo.attrs)
    for n, panel in enumerate(axes):
        theory = asymmetric_ode.eps_g.isel(point=n).dropna("alpha")
        simulated = asymmetric_monte_carlo.isel(point=n).dropna("alpha").isel(alpha=slice(6, None, 12))
        panel.plot(theory.alpha, theory, label="Eq. (3)", **line(0))
        panel.errorbar(
            simulated.alpha, simulated.eps_g_mean, simulated.eps_g_sem, label=label, **points(1), markersize=3
        )
        low, high = float(theory.min()), float(simulated.eps_g_mean.max())
        scale = {"yscale": "log", "ylim": (low / 2, 3 * high)} if high > 30 * low else {"ylim": (0, 1.2 * high)}
        panel.set(xlabel=ALPHA, ylabel=EPS_G, **scale)
    key.set_title("")
    key.set_axis_off()
    key.legend(*axes[0].get_legend_handles_labels(), loc="center")
    return figure
