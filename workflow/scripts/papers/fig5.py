"""Saad and Rattray's Fig. 5: the best schedule of decay, with a spare unit."""

import xarray as xr
from matplotlib.figure import Figure

from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption, settings_text
from weightdecay.plotting.schedules import draw_gain, draw_steps, gain_text
from weightdecay.plotting.style import line, panels, zero_line


def draw(fig5_control: xr.Dataset) -> Figure:
    figure, (a, b) = panels(1, 2)
    draw_steps(a, fig5_control.gamma_opt, **line(0))
    a.set_ylabel(r"$\gamma_\mathrm{opt}$")
    zero_line(a)
    draw_gain(b, fig5_control)
    return caption(
        figure,
        f"""(a) The best schedule of decay at {settings_text(fig5_control)}. (b) {gain_text(fig5_control)}""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
