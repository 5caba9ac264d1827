"""The best decay, and the best schedule of it, for inputs whose variances fall as a power of their rank."""

import json

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from weightdecay.analysis.measures import geometric_mean, lowest_along, mean_and_error
from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption, settings_text
from weightdecay.plotting.schedules import draw_steps
from weightdecay.plotting.style import GAMMA, line, panels, points


def draw(power_law_decays: xr.Dataset, power_law_schedules: xr.Dataset, power_law_simulated: xr.Dataset) -> Figure:
    exponents = [json.loads(spectrum)["exponent"] for spectrum in power_law_decays.spectrum.values]
    control = power_law_schedules.isel(point=0).dropna("alpha", how="all").isel(alpha=-1)
    end, norm = float(control.alpha_end), power_law_schedules.attrs["start_norm"]
    figure, (a, b, c) = panels(1, 3, ["", rf"to $\alpha = {end:g}$", rf"to $\alpha = {end:g}$"], height=2.9)
    errors = power_law_decays.eps_g.sel(start_norm=norm)
    best = lowest_along(geometric_mean(errors, "start_seed"), "gamma")
    for n, alpha in enumerate(best.alpha.values):
        a.semilogy(exponents, best.sel(alpha=alpha), label=rf"$\alpha = {alpha:g}$", **line(n))
    a.set(xlabel="exponent", ylabel=f"best fixed {GAMMA}", ylim=(float(errors.gamma[0]), 100 * float(best.max())))
    a.legend(loc="upper left", handlelength=1.8)

    for n, position in enumerate(range(0, len(exponents), 2)):
        schedule = control.gamma_opt.isel(spectrum=position, start_seed=0)
        draw_steps(b, schedule, label=f"exponent {exponents[position]:g}", **line(n))
    b.set_ylabel(f"best {GAMMA}")
    b.legend(loc="upper right", handlelength=1.8)

    free = control.eps_g_baseline
    for n, (label, lowest) in enumerate(
        {"schedule": control.eps_g, "fixed": errors.sel(alpha=end).min("gamma")}.items()
    ):
        gains = free / lowest
        c.plot(exponents, gains.isel(start_seed=0), label=label, **line(n))
        spread = gains.min("start_seed"), gains.max("start_seed")
        c.fill_between(exponents, *spread, color=line(n)["color"], alpha=0.15, linewidth=0)
    without, scheduled = power_law_simulated.eps_g.isel(alpha=-1)
    gain, error = mean_and_error(xr.DataArray(np.log(without / scheduled)))
    c.errorbar(exponents, np.exp(gain), np.exp(gain) * error, **points(0))
    c.set(xlabel="exponent", ylabel="error without decay / with it", xmargin=0.05)
    c.legend(loc="upper left", handlelength=1.8)
    return caption(
        figure,
        f"""Inputs with a power-law spectrum, at
        {settings_text(power_law_schedules, "K", "M", "eta", "sigma2", "start_norm")}. (a) The fixed decay with the
        lowest error at each time. (b) The best schedules. (c) What each gains: lines are for one start, and bands span
        {control.sizes["start_seed"]}. Symbols are simulations of the first start's schedule at
        {settings_text(power_law_simulated, "N")}, with one standard error.""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
