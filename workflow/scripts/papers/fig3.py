"""Saad and Rattray's Fig. 3: the overlaps after specialization."""

import xarray as xr
from matplotlib.figure import Figure

from weightdecay.analysis.measures import mean_and_error, own_and_other
from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption, settings_text
from weightdecay.plotting.style import GAMMA, line, panels, points


def draw(fig3_formulas: xr.Dataset, fig3_ode: xr.Dataset, fig3_monte_carlo: xr.Dataset) -> Figure:
    figure, (a, b) = panels(1, 2, height=2.8)
    runs = fig3_ode.sel(gamma=slice(float(fig3_formulas.gamma[-1]))), fig3_monte_carlo
    ode, simulated = (own_and_other(run.R, run.Q).isel(alpha=-1) for run in runs)
    for panel, symbols in ((a, "RQ"), (b, "SC")):
        for n, symbol in enumerate(symbols):
            panel.plot(
                fig3_formulas.gamma, fig3_formulas[f"{symbol}_specialized"], label=f"${symbol}$, predicted", **line(n)
            )
            panel.plot(ode.gamma, ode[symbol], label=f"${symbol}$, ODE", **points(n, marker="s^"[n]))
            label = f"${symbol}$, $N = {fig3_monte_carlo.attrs['N']}$"
            panel.errorbar(
                simulated.gamma,
                *mean_and_error(simulated[symbol]),
                label=label,
                **points(n, filled=True, marker="s^"[n]),
            )
        panel.set(xlabel=GAMMA, ylabel=f"${symbols[0]}$ and ${symbols[1]}$", xmargin=0.03)
        handles = dict(zip(*panel.get_legend_handles_labels()[::-1], strict=True))
        labels = sorted(handles, key=lambda label: symbols.index(label[1]))
        panel.legend([handles[label] for label in labels], labels)
    return caption(
        figure,
        f"""The final overlaps against the decay. Lines are the paper's first-order prediction at
        {settings_text(fig3_formulas)}, with its signs reversed as Eq. (3) requires. Open symbols are from
        Eq. (3), at {settings_text(fig3_ode)}. Filled ones are from simulations at
        {settings_text(fig3_monte_carlo)}, with one standard error.""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
