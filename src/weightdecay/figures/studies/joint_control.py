"""Optimising η(α) and γ(α) together, for the scenarios of Figs. 5 (left) and 6 (right).

(a, b) The joint schedules, with the best search in bold and the others faint. (c, d) The error
under each strategy. (e, f) The final error of every search: eight first guesses a strategy. γ(α)
alone runs at the best constant η.
"""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from ..schedules import draw_steps
from ..style import ALPHA, EPS_G, line, panels, points, zero_line


def strategies(best_constants: xr.Dataset, joint_schedules: xr.Dataset) -> dict[str, xr.Dataset]:
    return {
        r"constant $\eta$": best_constants.sel(controls='["eta"]'),
        r"constant $\eta$, $\gamma$": best_constants.sel(controls='["eta", "gamma"]'),
        r"$\eta(\alpha)$": joint_schedules.sel(controls='["eta"]'),
        r"$\gamma(\alpha)$": joint_schedules.sel(controls='["gamma"]'),
        r"$\eta(\alpha)$, $\gamma(\alpha)$": joint_schedules.sel(controls='["eta", "gamma"]'),
    }


def draw(best_constants: xr.Dataset, joint_schedules: xr.Dataset) -> Figure:
    scenarios = [joint_schedules.isel(point=n) for n in range(2)]
    titles = [rf"$K = {int(run.K)}$, $M = {int(run.M)}$, $\sigma^2 = {float(run.sigma2):g}$" for run in scenarios]
    figure, axes = panels(3, 2, [*titles, "", "", "", ""], height=2.25)
    for column in range(2):
        schedules, curves, finals = axes[column::2]
        searches = strategies(best_constants.isel(point=column), scenarios[column])
        for n, runs in enumerate(searches.values()):
            eps_g = runs.eps_g.dropna("alpha", how="all")
            final, style = eps_g.isel(alpha=-1), len(searches) - 1 - n
            best = int(np.nanargmin(final.values))
            curves.semilogy(eps_g.alpha, eps_g.isel(guess_seed=best), label=[*searches][n], **line(style))
            finals.semilogx(final, n + np.linspace(-0.3, 0.3, len(final)), **points(style), markersize=3)
        for search in range(runs.sizes["guess_seed"]):  # the last strategy is the joint one
            run, weight = runs.isel(guess_seed=search), {} if search == best else {"linewidth": 0.5, "alpha": 0.3}
            draw_steps(schedules, run.gamma_opt, label=r"$\gamma$" * (search == best), **line(0, **weight))
            draw_steps(schedules, run.eta_opt / 10, label=r"$\eta / 10$" * (search == best), **line(1, **weight))
        zero_line(schedules)
        schedules.set_ylabel(r"$\gamma$ and $\eta / 10$")
        curves.set(xlabel=ALPHA, ylabel=EPS_G)
        finals.set(xlabel=f"final {EPS_G}", xmargin=0.08)
        finals.set_yticks(range(len(searches)), searches)
    axes[1].legend(loc="upper right")
    axes[2].legend(loc="lower left")
    return figure
