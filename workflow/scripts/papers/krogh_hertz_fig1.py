"""Krogh and Hertz's Fig. 1: the linear perceptron's error against the number of examples."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption, settings_text
from weightdecay.plotting.style import line, panels, points


def draw(perceptron_theory: xr.Dataset, perceptron_monte_carlo: xr.Dataset) -> Figure:
    figure, (panel,) = panels(1, 1, height=2.9)
    for n in range(perceptron_theory.sizes["point"]):
        theory, simulated = perceptron_theory.isel(point=n), perceptron_monte_carlo.isel(point=n)
        label = rf"$\lambda = {float(theory.decay):g}$, $\sigma^2 = {float(theory.sigma2):g}$"
        panel.plot(theory.alpha, theory.F, label=label, **line(n))
        # Where the theory diverges, a simulation's mean does not exist either.
        simulated = simulated.isel(alpha=np.isfinite(theory.F.sel(alpha=simulated.alpha, method="nearest").values))
        panel.errorbar(simulated.alpha, simulated.F_mean, simulated.F_sem, **points(n), markersize=3)
    panel.plot([], [], label=f"$N = {perceptron_monte_carlo.attrs['N']}$", **points(0), markersize=3)
    panel.set(xlabel=r"$\alpha = p / N$", ylabel="$F$", ylim=(-0.04, 2))
    panel.legend(loc="upper left", fontsize=7.5, handlelength=2, borderaxespad=0.3)
    return caption(
        figure,
        f"""The linear perceptron's error against the number of examples. Lines are for infinitely many inputs.
        Symbols are simulations at {settings_text(perceptron_monte_carlo)}, with one standard error.""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
