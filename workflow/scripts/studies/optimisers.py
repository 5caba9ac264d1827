"""AdamW, Adam with L2, and SGD, each at its best rate and decay, on fresh examples and on a fixed set."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from weightdecay.analysis.measures import best_decay, geometric_mean, mean_and_error
from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption, settings_text
from weightdecay.plotting.style import EPS_G, ETA, line, panels, points

_NAMES = {"sgd": "SGD", "adam": "Adam, L2", "adamw": "AdamW"}


def best_epochs(errors: xr.DataArray, N: int) -> np.ndarray:
    """Return the best 1/γ in passes through the set, and its error, for each size of the set."""
    logs, spread = np.transpose([best_decay(curve.assign_coords(gamma=np.log(curve.gamma))) for curve in errors])
    epochs = N / errors.train_size.values / np.exp(logs)
    return np.array([epochs, epochs * spread])


def at_best_decay(optimizer: str, *results: xr.Dataset) -> xr.DataArray:
    """Return each replica's late error at the best decay, by the rate and the size of the set."""
    best = []
    for result in results:
        late = result.eps_g.sel(point=result.optimizer == optimizer).mean("alpha").swap_dims(point="eta")
        best.append(late.isel(late.mean("replica").argmin(["gamma"])).drop_vars("gamma"))
    return xr.concat(best, "eta").sortby("eta")


def draw(
    optimiser_rates: xr.Dataset,
    optimiser_simulated: xr.Dataset,
    optimiser_epochs: xr.Dataset,
    optimiser_epochs_slower: xr.Dataset,
) -> Figure:
    figure, (a, b, c) = panels(1, 3, ["fresh examples", "a fixed set", "a fixed set"], height=3.0)
    fresh = geometric_mean(optimiser_rates.eps_g, "start_seed").min("gamma")
    late, N = optimiser_epochs.eps_g.mean("alpha"), optimiser_epochs.attrs["N"]
    sizes = late.train_size / N
    for n, (optimizer, name) in enumerate(_NAMES.items()):
        a.loglog(fresh.eta, fresh.sel(optimizer=optimizer), **line(n))
        logs, error = mean_and_error(
            xr.DataArray(np.log(optimiser_simulated.eps_g.sel(optimizer=optimizer).isel(alpha=0)))
        )
        a.errorbar(logs.eta, np.exp(logs), np.exp(logs) * error, **points(n), markersize=3)

        tuned = at_best_decay(optimizer, optimiser_epochs_slower, optimiser_epochs)
        for size, errors in zip(sizes.values, tuned.transpose("train_size", ...), strict=True):
            mean, error = mean_and_error(errors)
            b.errorbar(mean.eta, mean, error, label=name * bool(size == sizes[0]), **points(n) | line(n), markersize=3)
            if optimizer == "sgd":
                b.annotate(f"${size:g}N$", (mean.eta[-1], mean[-1]), (4, -3), textcoords="offset points", fontsize=8.5)
        for faster, curves in enumerate(late.sel(point=late.optimizer == optimizer)):
            c.errorbar(sizes, *best_epochs(curves, N), **points(n, filled=bool(faster)) | line(n))
            if optimizer == "sgd":
                c.axhline(1 / float(curves.eta * optimiser_epochs.attrs["sigma2"]), color="0.7", linewidth=0.5)
    for alpha, lowest in zip(fresh.alpha.values, fresh.min(["optimizer", "eta"]).values, strict=True):
        a.annotate(
            rf"$\alpha = {alpha:g}$", (0.04, lowest), (0, -10), ("axes fraction", "data"), "offset points", fontsize=8.5
        )
    a.set(xlabel=ETA, ylabel=EPS_G, ylim=(float(fresh.min()) / 2, 0.1))
    b.set(xlabel=ETA, ylabel=EPS_G, xscale="log", yscale="log", xmargin=0.04)
    b.set_xlim(right=4 * float(late.eta.max()))
    b.set_ylim(bottom=b.get_ylim()[0] / 2)
    b.legend(loc="lower left", handlelength=2)
    c.set(xlabel="$p / N$", ylabel=r"best $1/\gamma$, in epochs", xscale="log", yscale="log", xmargin=0.08)
    c.set_xticks(sizes, [f"{size:g}" for size in sizes.values])
    c.xaxis.set_minor_formatter(NullFormatter())
    return caption(
        figure,
        f"""Three optimisers at {settings_text(optimiser_rates, "K", "M", "sigma2")}. (a) The error at the best decay
        for each rate, as a geometric mean over {optimiser_rates.sizes["start_seed"]} starts. Symbols are simulations at
        {settings_text(optimiser_simulated, "N", "gamma")} and the earlier time. (b) Simulations on p examples at
        {settings_text(optimiser_epochs, "N")}, to α = {optimiser_epochs.alpha[-1]:,g}, at the best decay for each
        rate. (c) The best 1/γ at the highest rate of (b) (filled) and the next (open). Grey lines are Krogh
        and Hertz's 1/ησ² for SGD. Error bars are one standard error.""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
