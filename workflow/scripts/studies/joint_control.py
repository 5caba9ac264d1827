"""Optimising η(α) and γ(α) together, for the scenarios of Figs. 5 and 6."""

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption, settings_text
from weightdecay.plotting.schedules import draw_steps
from weightdecay.plotting.style import ALPHA, EPS_G, line, panels, points, zero_line

_ETA, _GAMMA, _BOTH = '["eta"]', '["gamma"]', '["eta", "gamma"]'
_ROUNDING = 3e-13  # the optimiser stops just below this


def _windows(panel: Axes, runs: xr.Dataset) -> None:
    """Draw the median over the starts, and their range, against the length of the window."""
    finals = runs.eps_g_optima.min("optimum").where(runs.status == 0)
    for n, controls in ((0, _BOTH), (2, _ETA)):
        for small, scale in zip((True, False), finals.start_scale.values, strict=True):
            low, middle, high = finals.sel(controls=controls, start_scale=scale).quantile([0, 0.5, 1], "start_seed")
            style = points(n, filled=small, linestyle=line(n)["linestyle"])
            panel.plot(finals.alpha_end, middle, label=f"$R$ up to {scale:g}" * (n == 0), **style)
            panel.fill_between(finals.alpha_end, low, high, color=style["color"], alpha=0.15, linewidth=0)
    panel.set(xlabel=f"{ALPHA} at the end of the window", ylabel=f"final {EPS_G}", yscale="log", xmargin=0.04)
    panel.set_ylim(bottom=max(panel.get_ylim()[0], _ROUNDING))


def draw(
    best_constants: xr.Dataset, joint_schedules: xr.Dataset, joint_windows: xr.Dataset, joint_noisy_windows: xr.Dataset
) -> Figure:
    titles = [settings_text(joint_schedules, "K", "M", "sigma2", point=n) for n in range(2)]
    figure, axes = panels(3, 2, [*titles, "", "", "", ""], height=2.25)
    for column, windows in enumerate((joint_windows, joint_noisy_windows)):
        schedules, curves, finals = axes[column::2]
        constant, scheduled = best_constants.isel(point=column), joint_schedules.isel(point=column)
        strategies = {
            r"$\eta(\alpha)$, $\gamma(\alpha)$": scheduled.sel(controls=_BOTH),
            r"$\gamma(\alpha)$": scheduled.sel(controls=_GAMMA),
            r"$\eta(\alpha)$": scheduled.sel(controls=_ETA),
            r"constant $\eta$, $\gamma$": constant.sel(controls=_BOTH),
            r"constant $\eta$": constant.sel(controls=_ETA),
        }
        for n, (label, run) in enumerate(strategies.items()):
            eps_g = run.eps_g.dropna("alpha")
            curves.semilogy(eps_g.alpha, eps_g, label=label, **line(n))
        curves.set(xlabel=ALPHA, ylabel=EPS_G)
        draw_steps(schedules, scheduled.gamma_opt.sel(controls=_BOTH), label=r"$\gamma$", **line(0))
        draw_steps(schedules, scheduled.eta_opt.sel(controls=_BOTH) / 10, label=r"$\eta / 10$", **line(1))
        zero_line(schedules)
        schedules.set_ylabel(r"$\gamma$ and $\eta / 10$")
        _windows(finals, windows)
    axes[1].legend(loc="upper right")
    axes[2].legend(loc="lower left")
    axes[5].legend(loc="upper right")
    axes[5].set_xscale("log")
    axes[5].xaxis.set(major_locator=LogLocator(subs=[1, 2, 5]), major_formatter="{x:g}", minor_locator=NullLocator())
    return caption(
        figure,
        f"""Optimising η(α) and γ(α) together, for {" (left) and ".join(titles)} (right). (a, b) The joint schedules.
        (c, d) The error under each strategy; γ(α) alone runs at the best constant η. (e, f) The best final error
        against the length of the window, with both controls (circles) and with η(α) alone (triangles): the median
        and the range over {joint_windows.sizes["start_seed"]} random starts, of each of two sizes.""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
