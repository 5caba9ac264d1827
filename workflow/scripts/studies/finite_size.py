"""What a finite network does differently, and the schedules that help it."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from weightdecay.analysis.measures import mean_and_error
from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption, settings_text
from weightdecay.plotting.style import line, panels, points

_CONTROLS = {
    '["eta", "gamma"]': r"$\eta(\alpha)$, $\gamma(\alpha)$",
    '["gamma"]': r"$\gamma(\alpha)$",
    '["eta"]': r"$\eta(\alpha)$",
}
_ROUNDING = 1e-13  # smaller errors are not told apart


def log_gains(replays: xr.Dataset) -> list[xr.DataArray]:
    """Return ln(error without / error with the schedule), from points that alternate between the two."""
    errors = np.log(replays.eps_g.max("alpha") + _ROUNDING)  # each point has one time, and NaN at the others
    return [errors[n] - errors[n + 1] for n in range(0, replays.sizes["point"], 2)]


def draw(
    plateau_lengths: xr.Dataset, fixed_points: xr.Dataset, replays_finite_N: xr.Dataset,
    replays_other_starts: xr.Dataset, fig5_control: xr.Dataset, fig6_control: xr.Dataset,
    finite_schedules: xr.Dataset,
) -> Figure:  # fmt: skip
    figure, (a, b, c, d) = panels(2, 2, height=2.5)
    for n, gamma in enumerate(plateau_lengths.gamma.values):
        escapes = plateau_lengths.escape_alpha.isel(point=n)
        mean, error = mean_and_error(escapes)
        rate = float(fixed_points.escape_rate.sel(phase="symmetric", sigma2=0, gamma=gamma))
        predicted = np.log(escapes.N) / (2 * rate)
        a.errorbar(escapes.N, mean, error, label=rf"$\gamma = {gamma:g}$", **points(n))
        a.plot(escapes.N, predicted + (mean - predicted)[-3:].mean(), **line(n))
    a.set(xlabel="$N$", ylabel=r"$\alpha$ at escape", xscale="log", xmargin=0.05, ylim=(0, None))
    a.legend(loc="upper left", handlelength=1)

    gains = zip((fig5_control, fig6_control), log_gains(replays_finite_N), log_gains(replays_other_starts), strict=True)
    for n, (control, finite, elsewhere) in enumerate(gains):
        mean, error = mean_and_error(finite)
        spread = [np.exp(mean) - np.exp(mean - error), np.exp(mean + error) - np.exp(mean)]
        b.errorbar(finite.N, np.exp(mean), spread, label=f"Fig. {5 + n}", **points(n))
        b.axhline(float(control.eps_g_baseline[-1] / control.eps_g[-1]), **line(n))
        low, middle, high = np.exp(elsewhere.quantile([0, 0.5, 1], "start_seed"))
        c.plot(elsewhere.start_scale, middle, label=f"Fig. {5 + n}", **line(n))
        c.fill_between(elsewhere.start_scale, low, high, color=line(n)["color"], alpha=0.15, linewidth=0)
    for panel, label in ((b, "$N$"), (c, "size of $R$ at the start")):
        panel.axhline(1, color="0.7", linewidth=0.5, zorder=0)
        panel.set(xlabel=label, ylabel="error without decay / with it", xscale="log", yscale="log")
        panel.legend(loc="lower left", bbox_to_anchor=(0, 0.65 * (panel is b)), handlelength=1.5)
    b.set_xmargin(0.05)

    for n, (controls, label) in enumerate(_CONTROLS.items()):
        runs = finite_schedules.sel(controls=controls)
        gain = runs.gain.where(runs.status == 0)
        d.errorbar(runs.N, gain, runs.gain_error, label=label, **points(n, linestyle=line(n)["linestyle"]))
    d.axhline(1, color="0.7", linewidth=0.5, zorder=0)
    d.set(xlabel="$N$", ylabel="error without schedule / with it", xscale="log", yscale="log", xmargin=0.05)
    d.legend(loc="center left", bbox_to_anchor=(0, 0.41))
    return caption(
        figure,
        f"""What a finite network does differently. (a) From a start with no asymmetry, fluctuations of order 1/√N end
        the plateau. The lines have the slope 1/(2λ) in ln N, for the escape rate λ of Eq. (3); only their height is
        fitted. (b) The factor by which the schedules of Figs. 5 and 6 lower the final error at finite N, as a geometric
        mean with its standard error. The lines are the factors for N → ∞. (c) The same for N → ∞ from random starts of
        other sizes: the median and the range. Those schedules were made for R up to
        {float(fig5_control.R[0].max()):.0e}. (d) Schedules made for starts drawn at each N, and replayed by simulation
        from fresh ones, at {settings_text(finite_schedules, "K", "M", "eta", "alpha_end")}.""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
