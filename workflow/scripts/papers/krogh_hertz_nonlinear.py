"""Section 5 of Krogh and Hertz, put to the test on small committees."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from weightdecay.analysis.measures import best_decay
from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption, settings_text
from weightdecay.plotting.style import line, panels, points


def draw(nonlinear_rank: xr.Dataset, nonlinear_decay: xr.Dataset) -> Figure:
    figure, (a, b) = panels(1, 2)
    rank, weights = nonlinear_rank["rank"], nonlinear_rank.attrs["K"] * nonlinear_rank.attrs["N"]
    p, mean = np.arange(int(rank.p[-1]) + 1), rank.mean("replica")
    a.plot(p, np.minimum(p, weights), label=rf"$\min(p, W)$, $W = {weights}$", **line(0))
    spread = [mean - rank.min("replica"), rank.max("replica") - mean]
    a.errorbar(rank.p, mean, spread, label="trained networks", **points(1))
    a.set(xlabel="examples $p$", ylabel=r"rank of $\mathcal{A}$", xmargin=0.03)
    a.legend(loc="lower right")

    b.axhline(1, label="Eq. (17)", **line(0))
    for n, K in enumerate(nonlinear_decay.K.values, start=1):
        best = [best_decay(nonlinear_decay.F.sel(K=K, sigma2=sigma2)) for sigma2 in nonlinear_decay.sigma2]
        b.errorbar(nonlinear_decay.sigma2, *np.transpose(best), label=f"$K = {K}$", **points(n))
    b.set(
        xlabel=r"$\sigma^2$", ylabel=r"best $\lambda$, over $\sigma^2 / u^2$", xscale="log", xmargin=0.08, ylim=(0, 2)
    )
    b.legend(loc="upper left", ncols=3, handlelength=1.5)
    return caption(
        figure,
        f"""(a) The rank of the matrix of Eq. (20) after training at {settings_text(nonlinear_rank)}, with its range
        over replicas. (b) The decay with the lowest error at
        {settings_text(nonlinear_decay, "M", "N", "p")}, in units of the σ²/u² that the paper predicts for
        small noise. Its error bars are a bootstrap's standard error.""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
