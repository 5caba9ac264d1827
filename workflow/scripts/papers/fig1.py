"""Saad and Rattray's Fig. 1: the plateau and its end, at two decays."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption, escape_text, settings_text
from weightdecay.plotting.style import ALPHA, EPS_G, line, panels


def _overlaps(panel: Axes, matrix: xr.DataArray, symbol: str, indices: str, top: float) -> None:
    """Draw the diagonal and the other entries of Q or R against α."""
    own = np.eye(matrix.shape[1], dtype=bool)
    others = np.triu(~own) if symbol == "Q" else ~own
    first, second = indices[0], indices[1]
    for n, (entries, label) in enumerate([(own, f"{first}{first}"), (others, rf"{first} \neq {second}")]):
        panel.plot(matrix.alpha, matrix.values[:, entries], linewidth=1.0, **line(n))[0].set_label(
            f"${symbol}_{{{label}}}$"
        )
    panel.set(ylabel=f"${symbol}_{{{indices}}}$", ylim=(0, top))
    panel.legend(loc="upper left" if symbol == "R" else "lower left", ncols=1 if symbol == "R" else 2)


def draw(fig1_ode: xr.Dataset) -> Figure:
    low, high = fig1_ode.isel(gamma=0), fig1_ode.isel(gamma=-1)
    figure, (a, b, c, d) = panels(2, 2, [rf"$\gamma = {float(run.gamma):g}$" for run in (low, high, low, low)])
    top = 1.1 * float(fig1_ode.Q.max())
    _overlaps(a, low.Q, "Q", "ik", top)
    _overlaps(b, high.Q, "Q", "ik", top)
    # Number each teacher after the student that ends up with it, as the paper does.
    _overlaps(c, low.R.isel(teacher=low.R[-1].values.argmax(axis=1)), "R", "in", 1.1 * float(low.R.max()))
    d.plot(low.alpha, low.eps_g, **line(0))
    d.set(ylabel=EPS_G, ylim=(0, 1.5 * float(low.eps_g.sel(alpha=slice(50, None)).max())))
    for panel in (a, b, c, d):
        panel.set_xlabel(ALPHA)
    return caption(
        figure,
        f"""On-line learning at {settings_text(fig1_ode)}. At γ = {low.gamma:g} the symmetric plateau
        {escape_text(low.escape_alpha)}: (a) the students' overlaps with each other, (c) with the
        teachers, and (d) the error. (b) At γ = {high.gamma:g} it {escape_text(high.escape_alpha)}.""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
