"""The best decay for a teacher that wanders, and what decay does to forgetting when the teacher is replaced."""

import xarray as xr
from matplotlib.figure import Figure

from weightdecay.analysis.measures import lowest_along, mean_and_error
from weightdecay.jobs.drawing import draw_job
from weightdecay.plotting.labels import caption, settings_text
from weightdecay.plotting.style import EPS_G, GAMMA, line, panels, points


def draw(
    drift_theory: xr.Dataset,
    drift_simulated: xr.Dataset,
    forgetting_theory: xr.Dataset,
    forgetting_simulated: xr.Dataset,
) -> Figure:
    figure, (a, b, c) = panels(1, 3, [rf"$\eta = {drift_simulated.attrs['eta']:g}$", "", ""], height=2.9)
    settled = drift_theory.eps_g.isel(alpha=-1)
    for n, speed in enumerate(drift_simulated.teacher_drift.values):
        theory = settled.isel(start=0).sel(eta=drift_simulated.attrs["eta"], teacher_drift=speed, method="nearest")
        simulated = drift_simulated.eps_g.sel(teacher_drift=speed).mean("alpha")
        a.semilogx(theory.gamma, theory, label=f"$d = {speed:g}$", **line(n))
        a.errorbar(simulated.gamma, *mean_and_error(simulated), **points(n), markersize=3)
    a.set(xlabel=GAMMA, ylabel=f"settled {EPS_G}", ylim=(0, 1.45 * float(theory[0])))
    a.legend(loc="upper left", handlelength=1.8)

    best = lowest_along(settled, "gamma")
    b.loglog(best.teacher_drift, best.teacher_drift, color="0.7", linewidth=0.5)
    for n, eta in enumerate(best.eta.values):
        b.plot(best.teacher_drift, best.sel(eta=eta).isel(start=0), label=rf"$\eta = {eta:g}$", **line(n))
    b.set(xlabel="drift $d$", ylabel=f"best {GAMMA}")
    b.legend(loc="upper left", handlelength=1.8)

    since = {"alpha": forgetting_theory.alpha[1:] - forgetting_theory.alpha[0]}
    exact, sampled = (runs.eps_task.isel(alpha=slice(1, None)) for runs in (forgetting_theory, forgetting_simulated))
    for n, gamma in enumerate(exact.gamma.values):
        for task, label in enumerate((rf"$\gamma = {gamma:g}$", None)):
            c.loglog(since["alpha"], exact.sel(gamma=gamma).isel(task=task), label=label, **line(n))
            errors = mean_and_error(sampled.sel(gamma=gamma).isel(task=task)[..., ::2])
            c.errorbar(since["alpha"][::2], *errors, **points(n, filled=task == 0), markersize=2.5)
    c.set(
        xlabel=r"$\alpha$ since the switch",
        ylabel="error on the old and new task",
        ylim=(float(exact.min()) / 1.5, 0.6),
    )
    c.legend(loc="lower left", handlelength=1.8, fontsize=7.5)
    return caption(
        figure,
        f"""Lines are from the equations, and symbols from simulations, with one standard error. (a) The error at which
        the student settles behind a teacher that drifts at the rate d, at
        {settings_text(drift_simulated, "K", "M", "sigma2", "N")}. (b) The decay that minimises it; the grey line is γ =
        d. (c) The error on the old task (filled) and on the new one after a switch, at
        {settings_text(forgetting_simulated, "K", "M", "eta", "sigma2", "task_overlap", "N")}.""",
    )


if __name__ == "__main__":
    draw_job(draw, snakemake)
