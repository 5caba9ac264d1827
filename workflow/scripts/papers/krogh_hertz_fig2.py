"""Krogh and Hertz's Fig. 2: NETtalk, with and without decay."""

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from weightdecay.analysis.measures import mean_and_error
from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption
from weightdecay.plotting.style import points


def _curves(panel: Axes, sizes: xr.Dataset, error: str, markersize: float) -> None:
    """Draw the final and the lowest error against the number of training words, at each decay."""
    for n, decay in enumerate(sizes.decay.values):
        for when, dashes in (("final", "-"), ("lowest", ":")):
            values = mean_and_error(sizes[f"{when}_{error}"].sel(decay=decay), "seed")
            style = points(n, filled=when == "final", linestyle=dashes, markersize=markersize)
            panel.errorbar(
                sizes.words, *values, label=rf"$\lambda = {decay:.5f}$".replace("0.00000", "0") + f", {when}", **style
            )
    panel.set_xmargin(0.03)


def draw(nettalk_sizes: xr.Dataset, nettalk_decays: xr.Dataset) -> Figure:
    figure = Figure(figsize=(5.2, 4.4), layout="constrained")
    panel = figure.subplots()
    _curves(panel, nettalk_sizes, "squared_error", 4)
    for marker, decay in zip("x+", nettalk_decays.decay.values, strict=False):
        values = mean_and_error(nettalk_decays.final_squared_error.sel(decay=decay), "seed")
        style = points(2, marker=marker, markersize=5, capsize=0)
        panel.errorbar(nettalk_decays.words, *values, label=rf"$\lambda = {decay:.5f}$, final", **style)
    panel.set(xlabel="training words", ylabel="squared error per letter")
    inset = panel.inset_axes((0.52, 0.55, 0.45, 0.42))
    _curves(inset, nettalk_sizes, "error_rate", 2.5)
    inset.set_ylabel("error rate", fontsize=9)
    inset.tick_params(labelsize=8)
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return caption(
        figure,
        f"""NETtalk's test error against the number of training words. Full lines are after
        {nettalk_sizes.attrs["epochs"]} epochs, and dotted ones are the lowest seen on the way. The inset
        is the fraction of wrong phonemes. Crosses are the final errors at other decays. Error bars are
        one standard error over {nettalk_sizes.sizes["seed"]} seeds.""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
