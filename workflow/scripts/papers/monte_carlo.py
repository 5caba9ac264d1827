"""Simulations against Eq. (3), for the scenarios of Figs. 1, 4, 5 and 6."""

import xarray as xr
from matplotlib.figure import Figure

from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption, settings_text
from weightdecay.plotting.style import ALPHA, EPS_G, line, panels, points


def draw(asymmetric_ode: xr.Dataset, asymmetric_monte_carlo: xr.Dataset) -> Figure:
    titles = [settings_text(asymmetric_ode, "K", "M", "sigma2", point=n) for n in range(5)]
    figure, (*axes, key) = panels(2, 3, [*titles, ""], height=2.2)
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
    cases = "; ".join(f"({letter}) {settings_text(asymmetric_ode, point=n)}" for n, letter in enumerate("abcde"))
    return caption(
        figure,
        f"""Simulations against Eq. (3), with one standard error. The two should agree from an asymmetry well above
        the fluctuations of a finite network. The settings are {cases}.""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
