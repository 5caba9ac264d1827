"""Saad and Rattray's Fig. 6: the best schedule of decay, with noise."""

import xarray as xr
from matplotlib.figure import Figure

from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption, settings_text
from weightdecay.plotting.schedules import draw_gain, draw_steps, gain_text
from weightdecay.plotting.style import line, panels, zero_line


def draw(fig6_eta: xr.Dataset, fig6_control: xr.Dataset) -> Figure:
    figure, (a, b) = panels(1, 2)
    draw_steps(a, fig6_control.gamma_opt, label=r"$\gamma_\mathrm{opt}$", **line(0))
    draw_steps(a, fig6_eta.eta_opt / 10, label=r"$\tilde\eta = \eta_\mathrm{opt} / 10$", **line(1))
    a.set_ylabel(r"$\gamma_\mathrm{opt}$ and $\tilde\eta$")
    a.legend(loc="center left", bbox_to_anchor=(0.1, 0.62))
    zero_line(a)
    draw_gain(b, fig6_control)
    return caption(
        figure,
        f"""The best schedule of decay at {settings_text(fig6_control)}. (a) The learning rate is first optimised
        without decay, and then held while γ is optimised. (b) {gain_text(fig6_control)}""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
