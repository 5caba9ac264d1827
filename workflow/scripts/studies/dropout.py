"""Weight decay against dropout, as constants and as schedules."""

from typing import Any

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption, settings_text
from weightdecay.plotting.schedules import draw_steps
from weightdecay.plotting.style import ALPHA, EPS_G, line, panels, points

_SCHEDULES = {
    '["dropout", "gamma"]': r"$\gamma(\alpha)$, $p(\alpha)$",
    '["gamma"]': r"$\gamma(\alpha)$",
    '["dropout"]': r"$p(\alpha)$",
    '["eta"]': r"$\eta(\alpha)$",
}


def error_ratios(runs: xr.Dataset) -> xr.DataArray:
    """Return the final error with the best controls, over that with neither decay nor dropout."""
    return (runs.eps_g / runs.eps_g_baseline).sel(alpha=runs.alpha_end).where(runs.status == 0)


def _band(panel: Axes, ratios: xr.DataArray, label: str, n: int) -> None:
    low, middle, high = ratios.quantile([0, 0.5, 1], "start_seed")
    panel.plot(ratios.alpha_end, middle, label=label, **line(n))
    panel.fill_between(ratios.alpha_end, low, high, color=line(n)["color"], alpha=0.15, linewidth=0)


def draw(dropout_example: xr.Dataset, dropout_constants: xr.Dataset, dropout_schedules: xr.Dataset) -> Figure:
    keys = ("K", "M", "eta", "sigma2")
    titles = [settings_text(dropout_schedules, *keys, point=n) for n in range(2)]
    figure, (a, b, *windows) = panels(2, 2, ["", "", *titles], height=2.6)
    together = dropout_example.sel(controls=next(iter(_SCHEDULES)))
    draw_steps(a, together.gamma_opt, label=r"$\gamma$", **line(1))
    draw_steps(a, together.dropout_opt, label="$p$", **line(2))
    a.set(ylabel=r"$\gamma$ and $p$", ymargin=0.05)
    a.legend(loc="upper center")

    marked: dict[str, Any] = {"markevery": (7, 14), "markersize": 3}
    b.plot(together.alpha, together.eps_g_baseline, **line(4))
    b.plot(together.alpha, together.eps_g_simulated_baseline, **points(4), **marked)
    for n, (controls, label) in enumerate(_SCHEDULES.items()):
        if controls in dropout_example.controls:
            run = dropout_example.sel(controls=controls)
            b.plot(run.alpha, run.eps_g, **line(n))
            b.plot(run.alpha, run.eps_g_simulated, **points(n), **marked)
        for point, panel in enumerate(windows):
            _band(panel, error_ratios(dropout_schedules).sel(controls=controls).isel(point=point), label, n)
    b.set(xlabel=ALPHA, ylabel=EPS_G, yscale="log")
    for point, panel in enumerate(windows):
        _band(panel, error_ratios(dropout_constants).min("controls").isel(point=point), r"constant $\gamma$, $p$", 4)
        panel.set(xlabel=f"{ALPHA} at the end of the window", ylabel="final error / that with neither", xscale="log")
        panel.set_ylim(0, 1.05)
    figure.legend(*windows[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return caption(
        figure,
        f"""Weight decay γ against dropout p. (a) The best schedules of the two together, at
        {settings_text(dropout_example, *keys)}. (b) The error under them, under each alone, and under neither (the
        line of the constants). Markers are geometric means of {dropout_example.attrs["replicas"]} simulations at
        N = {dropout_example.attrs["N"]}. (c, d) The best final error against the length of the window: the median and
        the range over {dropout_schedules.sizes["start_seed"]} drawn starts. A schedule of the learning rate alone is
        shown for comparison.""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
