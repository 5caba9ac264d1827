"""On-line learning from a fixed set of examples, drawn with replacement."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from weightdecay.analysis.measures import best_decay, mean_and_error
from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption, settings_text
from weightdecay.plotting.style import GAMMA, line, panels, points


def draw(recycled_sets: xr.Dataset) -> Figure:
    late, N, eta = recycled_sets.mean("alpha"), recycled_sets.attrs["N"], recycled_sets.attrs["eta"]
    noisy = late.isel(sigma2=late.sizes["sigma2"] // 2)
    figure, (a, b) = panels(1, 2, [rf"$\sigma^2 = {float(noisy.sigma2):g}$", ""], height=2.8)
    for n, size in enumerate(late.train_size.values[::2]):
        runs = noisy.sel(train_size=size)
        a.errorbar(runs.gamma, *mean_and_error(runs.eps_g), label=f"$p = {size / N:g}N$", **points(n, linestyle="-"))
        a.plot(runs.gamma, runs.eps_train.mean("replica"), **points(n, filled=True, linestyle=":", markersize=2.5))
    a.set_xscale("symlog", linthresh=float(late.gamma[1]), linscale=0.4)
    a.set(xlabel=GAMMA, ylabel=r"$\epsilon_g$ and training error", yscale="log", xmargin=0.03)
    a.set_xticks([0, 1e-3, 1e-2, 1e-1])
    a.legend(loc="lower right")

    sizes = late.train_size / N
    for n, sigma2 in enumerate(late.sigma2.values):
        curves = late.eps_g.sel(sigma2=sigma2).isel(gamma=slice(1, None))
        best = [best_decay(curve.assign_coords(gamma=np.log(curve.gamma))) for curve in curves]
        centre, error = np.transpose(best)
        b.errorbar(sizes, np.exp(centre), np.exp(centre) * error, label=rf"$\sigma^2 = {sigma2:g}$", **points(n))
        b.plot(sizes, eta * sigma2 / sizes, **line(n))
    b.set(xlabel="$p / N$", ylabel=f"best {GAMMA}", xscale="log", yscale="log", xmargin=0.05)
    b.set_xticks(sizes, [f"{size:g}" for size in sizes.values])
    b.xaxis.set_minor_formatter(NullFormatter())
    b.legend(loc="lower left", handlelength=1)
    return caption(
        figure,
        f"""On-line learning from a fixed set of p examples, at {settings_text(recycled_sets, "K", "M", "eta", "N")}.
        (a) The training error (dotted) and the generalization error (full), from α =
        {recycled_sets.alpha[0]:,g} to {recycled_sets.alpha[-1]:,g}. (b) The decay with the lowest
        generalization error, beside the γ = η σ² N / p that Krogh and Hertz's λ = σ²/u² predicts (lines).
        Error bars are one standard error, by a bootstrap in (b).""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
