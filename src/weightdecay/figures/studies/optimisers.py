"""AdamW, Adam with L2, and SGD, each at its best rate and decay, on fresh examples and on a fixed set."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from ...analysis.measures import best_decay, geometric_mean, mean_and_error
from ..labels import caption, settings_text
from ..style import EPS_G, ETA, line, panels, points

_NAMES = {"sgd": "SGD", "adam": "Adam, L2", "adamw": "AdamW"}


def best_epochs(errors: xr.DataArray, N: int) -> np.ndarray:
    """The best 1/γ in passes through the set, and its error, for each size of the set."""
    logs, spread = np.transpose([best_decay(curve.assign_coords(gamma=np.log(curve.gamma))) for curve in errors])
    epochs = N / errors.train_size.values / np.exp(logs)
    return np.array([epochs, epochs * spread])


def draw(optimiser_rates: xr.Dataset, optimiser_simulated: xr.Dataset, optimiser_epochs: xr.Dataset) -> Figure:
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

        runs = late.sel(point=late.optimizer == optimizer)
        mean, error = mean_and_error(runs)
        best = mean.argmin(["point", "gamma"])
        b.errorbar(sizes, mean.isel(best), error.isel(best), label=name, **points(n) | line(n))
        for faster, curves in enumerate(runs):
            c.errorbar(sizes, *best_epochs(curves, N), **points(n, filled=bool(faster)) | line(n))
            if optimizer == "sgd":
                c.axhline(1 / float(curves.eta * optimiser_epochs.attrs["sigma2"]), color="0.7", linewidth=0.5)
    for alpha, lowest in zip(fresh.alpha.values, fresh.min(["optimizer", "eta"]).values, strict=True):
        a.annotate(
            rf"$\alpha = {alpha:g}$", (0.04, lowest), (0, -10), ("axes fraction", "data"), "offset points", fontsize=8.5
        )
    a.set(xlabel=ETA, ylabel=EPS_G, ylim=(float(fresh.min()) / 2, 0.1))
    for panel, label in ((b, f"lowest {EPS_G}"), (c, r"best $1/\gamma$, in epochs")):
        panel.set(xlabel="$p / N$", ylabel=label, xscale="log", yscale="log", xmargin=0.08)
        panel.set_xticks(sizes, [f"{size:g}" for size in sizes.values])
        panel.xaxis.set_minor_formatter(NullFormatter())
    b.legend(loc="lower left", handlelength=2)
    return caption(
        figure,
        f"""Three optimisers at {settings_text(optimiser_rates, "K", "M", "sigma2")}. (a) The error at the best decay
        for each rate, as a geometric mean over {optimiser_rates.sizes["start_seed"]} starts. Symbols are simulations at
        {settings_text(optimiser_simulated, "N", "gamma")} and the earlier time. (b) Simulations on p examples at
        {settings_text(optimiser_epochs, "N")}, to α = {optimiser_epochs.alpha[-1]:,g}, at the best decay and the better
        of two rates. (c) The best 1/γ at the lower rate (open) and the higher (filled). Grey lines are Krogh and
        Hertz's 1/ησ² for SGD. Error bars are one standard error.""",
    )
