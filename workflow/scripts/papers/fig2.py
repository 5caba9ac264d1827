"""Saad and Rattray's Fig. 2: how decay slows the escape from the plateau, for small η."""

import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption, settings_text
from weightdecay.plotting.style import line, panels, points


def draw(fig2_formulas: xr.Dataset, fig2_slopes: xr.Dataset, fig2_critical: xr.Dataset) -> Figure:
    figure, (a, b) = panels(1, 2)
    slopes = fig2_slopes.escape_rate.sel(phase="symmetric").differentiate("gamma").isel(gamma=0)
    critical = fig2_critical.gamma_max / fig2_critical.attrs["eta"]
    for panel, name, numerical in ((a, "lambda_gamma", slopes), (b, "gamma_tilde_max", critical)):
        formulas, numerical = fig2_formulas.sel(K=slice(100)), numerical.sel(K=slice(100))
        panel.plot(formulas.K, formulas[name], label="from Eq. (3)", **line(0))
        panel.plot(formulas.K, formulas[f"{name}_printed"], label="as printed", **line(1))
        panel.plot(numerical.K, numerical, label="Eq. (3), solved numerically", **points(0))
        panel.set(xlabel="$K$", xscale="log", xmargin=0.03)
        panel.set_xticks(numerical.K, map(str, numerical.K.values))
        panel.xaxis.set_minor_formatter(NullFormatter())
    a.set_ylabel(r"$\lambda_\gamma$")
    b.set(ylabel=r"$\tilde\gamma_\mathrm{max} = \gamma_\mathrm{max} / \eta$", yscale="log")
    b.legend(loc="lower left")
    return caption(
        figure,
        f"""(a) The slope of the escape eigenvalue in γ/η. (b) The decay at which it reaches zero. The printed
        formulas for small η are drawn beside those that follow from Eq. (3). The circles solve Eq. (3)
        numerically, at (a) {settings_text(fig2_slopes)} and (b) {settings_text(fig2_critical)}.""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
