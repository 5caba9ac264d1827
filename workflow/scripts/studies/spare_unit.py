"""What a fixed decay gains where there is noise and a spare unit, over starts, in finite networks and in time."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption, settings_text
from weightdecay.plotting.style import ALPHA, EPS_G, line, panels, points


def draw(spare_unit_escapes: xr.Dataset, spare_unit_simulated: xr.Dataset, spare_unit_errors: xr.Dataset) -> Figure:
    figure, (a, b) = panels(1, 2, height=3.1)
    escapes, simulated = spare_unit_escapes.escape_alpha, spare_unit_simulated.escape_alpha.fillna(np.inf)
    for n in range(escapes.sizes["point"] // 2):  # the points alternate between no decay and some
        label = settings_text(spare_unit_escapes, "eta", "sigma2", "gamma", point=2 * n + 1)
        a.loglog(*escapes[2 * n : 2 * n + 2], label=label, **points(n), markersize=3)
        a.loglog(*simulated[2 * n : 2 * n + 2].median("replica"), **points(n, filled=True, marker="*"), markersize=9)
    a.plot([80, 3000], [80, 3000], color="0.7", linewidth=0.5, zorder=0)
    a.set(
        xlabel=r"$\alpha$ at escape, without decay",
        ylabel=r"$\alpha$ at escape, with decay",
        xmargin=0.05,
        ylim=(80, 2e4),
    )
    a.legend(loc="upper left", handlelength=1)

    for n, gamma in enumerate(spare_unit_errors.gamma.values):
        errors = spare_unit_errors.eps_g.sel(gamma=gamma)
        b.semilogx(errors.alpha, errors.median("start_seed"), label=rf"$\gamma = {gamma:g}$", **line(n))
        spread = errors.min("start_seed"), errors.max("start_seed")
        b.fill_between(errors.alpha, *spread, color=line(n)["color"], alpha=0.15, linewidth=0)
    b.set(xlabel=ALPHA, ylabel=EPS_G)
    b.legend(loc="upper right")
    return caption(
        figure,
        f"""(a) The time to escape with and without a fixed decay, at {settings_text(spare_unit_escapes, "K", "M")}.
        Each open symbol is one of {escapes.sizes["start_seed"]} starts of Eq. (3), and {int(escapes.isnull().sum())}
        runs that never escape are left out. Stars are the medians of simulations at
        {settings_text(spare_unit_simulated, "N")}.
        (b) The error at {settings_text(spare_unit_errors, "K", "M", "eta", "sigma2")}:
        the median and the range over {errors.sizes["start_seed"]} starts.""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
