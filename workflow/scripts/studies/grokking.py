"""Grokking in the linear perceptron: the delay between fitting the examples and generalizing."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from weightdecay.analysis.measures import mean_and_error, settling_time
from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption, settings_text
from weightdecay.plotting.style import line, panels, points

LEVEL = 0.1  # of the teacher's u²: an error below it counts as learnt


def delay(errors: xr.Dataset) -> xr.DataArray:
    level = LEVEL * errors.attrs["u2"]
    return settling_time(errors.F, level) - settling_time(errors.training_error, level)


def draw(grokking_theory: xr.Dataset, grokking_simulated: xr.Dataset) -> Figure:
    theory, simulated = grokking_theory.isel(w2=-1, alpha=0), grokking_simulated.isel(w2=-1, alpha=0)
    sizes = grokking_theory.w2.values[[-1, 0]]
    titles = [rf"$\alpha = {theory.alpha:g}$, $w^2 = {theory.w2:g}$", *(f"$w^2 = {size:g}$" for size in sizes)]
    figure, (curves, *delays) = panels(1, 3, titles, height=2.8)
    for n, decay in enumerate(simulated.decay.values[1:]):
        exact, sampled = theory.sel(decay=decay, method="nearest"), simulated.sel(decay=decay).thin(time=10)
        for name, style in (("F", {"label": rf"$\lambda = {decay:g}$"}), ("training_error", {"linewidth": 0.6})):
            curves.loglog(exact.time, exact[name], **line(n), **style)
            curves.errorbar(sampled.time, *mean_and_error(sampled[name]), **points(n, name == "F"), markersize=2.5)
    curves.axhline(LEVEL * theory.attrs["u2"], color="0.7", linewidth=0.5, zorder=0)
    curves.set(xlabel="$t$", ylabel="$F$, and training error", ylim=(1e-4, 100 * float(theory.w2)))
    curves.legend(loc="upper right", handlelength=1.8)

    for panel, size in zip(delays, sizes, strict=True):
        predicted, measured = delay(grokking_theory.sel(w2=size)), delay(grokking_simulated.sel(w2=size))
        for n, alpha in enumerate(predicted.alpha.values):
            panel.loglog(predicted.decay, predicted.sel(alpha=alpha), **line(n))
            low, middle, high = (
                measured.sel(alpha=alpha).fillna(np.inf).quantile([0.25, 0.5, 0.75], "replica", method="nearest")
            )
            panel.errorbar(measured.decay, middle, [middle - low, high - middle], **points(n))
        panel.set(xlabel=r"$\lambda$", ylabel="delay", xmargin=0.05, ylim=(1, 1e7))
    keys = [
        Line2D([], [], label=rf"$\alpha = {alpha:g}$", **points(n) | line(n))
        for n, alpha in enumerate(predicted.alpha.values)
    ]
    delays[0].legend(handles=keys, loc="upper right")
    return caption(
        figure,
        f"""The linear perceptron, from random weights of mean square w². Lines are for infinitely many inputs, and
        symbols for {settings_text(grokking_simulated)}. (a) The training error (thin lines, open symbols) falls long
        before the generalization error F. Error bars are one standard error. (b, c) The time from when the one stays
        below {LEVEL} u² to when the other does, with the median and quartiles of {simulated.sizes["replica"]} teachers
        and starts. A line ends where F never gets that low.""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
