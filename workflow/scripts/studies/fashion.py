"""SGD on the images of Fashion-MNIST, labelled by a random teacher, beside the equations for their spectrum."""

import xarray as xr
from matplotlib.figure import Figure

from weightdecay.analysis.measures import mean_and_error
from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption, settings_text
from weightdecay.plotting.style import ALPHA, EPS_G, GAMMA, line, panels, points


def draw(fashion_theory: xr.Dataset, fashion_simulated: xr.Dataset) -> Figure:
    theory, simulated = fashion_theory.eps_g, fashion_simulated.eps_g
    figure, (a, b) = panels(1, 2, height=2.8)
    for n, gamma in enumerate(theory.gamma.values[[0, len(theory.gamma) // 2, -1]]):
        exact, sampled = (errors.sel(gamma=gamma).isel(start_seed=0) for errors in (theory, simulated))
        a.loglog(exact.alpha, exact, label=rf"$\gamma = {gamma:g}$", **line(n))
        a.errorbar(sampled.alpha, *mean_and_error(sampled), **points(n))
    a.set(xlabel=ALPHA, ylabel=EPS_G, xmargin=0.04)
    a.legend(loc="lower left")

    for n, alpha in enumerate(theory.alpha.values[::-3][2::-1]):
        b.plot(theory.gamma, theory.sel(alpha=alpha).mean("start_seed"), label=rf"$\alpha = {alpha:g}$", **line(n))
        if alpha in simulated.alpha:
            b.errorbar(simulated.gamma, *mean_and_error(simulated.sel(alpha=alpha).mean("start_seed")), **points(n))
    b.set_xscale("symlog", linthresh=float(theory.gamma[1]), linscale=0.4)
    b.set(xlabel=GAMMA, ylabel=EPS_G, yscale="log", xmargin=0.04)
    b.legend(loc="lower right")
    return caption(
        figure,
        f"""Learning from the images of Fashion-MNIST (Xiao, Rasul and Vollgraf), labelled by a random teacher, at
        {settings_text(fashion_theory, "K", "M", "eta", "sigma2", "start_norm")}. Lines are the equations for the
        images' spectrum, and symbols are SGD on the images, with one standard error. (a) One teacher and start. (b) The
        mean of {theory.sizes["start_seed"]}.""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
