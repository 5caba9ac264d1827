"""The search for the schedule that minimises the final error, as in Section IV of Saad and Rattray.

The problem is not convex, so several short descents start from different guesses, and only the best go on.
`objective` says what is minimised (their Eq. 6), `descent` how (Eqs. 10 and 11), and `guesses` from where.
"""

import numpy as np

from ...averaging import mean_and_error
from ...settings.control import OPTIMA, Optimize
from ...settings.run import Result, Status
from ...settings.schedule import Schedule
from ..ode import integrator as ode
from ..simulation import replicas as monte_carlo
from .descent import Descent
from .gradient import FLOOR
from .guesses import longer_window_guess, scenario_guess, wide_guesses
from .objective import Objective

_WIDE_GUESSES = 5
_SCOUTING_STARTS = 4  # a mean over so many starts is enough to tell the basins apart
_SAME_BASIN = 0.02  # two descents whose objectives are this close count as having found the same optimum
_HOPELESS_LAG = 1.0  # a descent whose objective is this far above the best one's is given up


def _ranked(descents: list[Descent]) -> list[Descent]:
    return sorted(descents, key=lambda descent: descent.value)


def _descent_from_scenario(run: Optimize, objective: Objective) -> Descent:
    """Return a descent from the scenario's own rates, after about 100 iterations."""
    descent = Descent(run, scenario_guess(run), objective)
    descent.retreat_from_divergence()
    # The first rounds are short, so that the controls are rescaled often while the trajectory still changes fast.
    descent.rough_rounds(4, 8, 16, 64)
    if run.search == "wide" and run.eps_g_target:
        descent.rough_rounds(100)  # reaching the target here would save the whole wide search
    return descent


def _wide_descents(run: Optimize, starts: list[Optimize], objective: Objective) -> list[Descent]:
    """Return descents from the best two simple guesses and from a longer window's, after about 100 iterations."""
    descents = [Descent(run, guess, objective) for guess in wide_guesses(run, objective, _WIDE_GUESSES)]
    for descent in descents:
        descent.rough_rounds(4, 8, 8)
    descents = _ranked(descents)[: OPTIMA - 2]
    guess = longer_window_guess(starts)
    if guess is not None:
        descents.append(Descent(run, guess, objective))
        descents[-1].rough_rounds(4, 8)
    for descent in descents:
        descent.rough_rounds(16, 64)
    return descents


def _converge_the_promising(descents: list[Descent], start_count: int) -> None:
    """Take to convergence each descent that could still win, unless a better one is in the same basin."""
    descents = _ranked(descents)
    # A mean over many starts is smoother, so a descent that lags is less likely to catch up.
    cutoff = descents[0].value + _HOPELESS_LAG / start_count**0.5
    better_value = -np.inf
    for descent in descents:
        value = descent.value
        if better_value + _SAME_BASIN < value < cutoff:
            descent.converge()
        better_value = value


def _search(run: Optimize) -> list[Descent]:
    """Return the descents that were taken furthest, best first."""
    starts = run.training_runs()
    scouting_starts = starts[:_SCOUTING_STARTS]
    objective = Objective(scouting_starts)
    descents = [_descent_from_scenario(run, objective)]
    if run.search == "wide" and not descents[0].has_reached_target():
        descents += _wide_descents(run, scouting_starts, objective)
    if len(starts) > len(scouting_starts):
        objective = Objective(starts)
        for descent in descents:
            descent.use_objective(objective)
            descent.retreat_from_divergence()
            descent.rough_rounds(4)
    _converge_the_promising(descents, len(starts))
    return _ranked(descents)


def _first_failure(statuses: np.ndarray | list[Status]) -> Status:
    """Return the first status that is not SUCCESS, or SUCCESS if there is none."""
    return next((Status(int(status)) for status in statuses if status != Status.SUCCESS), Status.SUCCESS)


def _simulated_gain(run: Optimize, schedules: dict[str, Schedule]) -> tuple[Result, Status]:
    """Simulate the schedules and the scenario's own rates at finite N, from the same starts, and compare them.

        gain = exp ⟨ln ε_g(baseline) − ln ε_g(schedules)⟩,    with the mean over replicas, at `alpha_end`.

    No replica is left out of a mean, since that would bias it. A replica of the baseline that has diverged counts
    as infinitely bad, so the gain is infinite. Any other failure leaves the gain NaN, and the status says why.
    """
    replay = run.replay()
    scheduled, baseline = monte_carlo.solve(run.replay(**schedules)), monte_carlo.solve(replay)
    log_errors, log_errors_baseline = np.log(scheduled["eps_g"] + FLOOR), np.log(baseline["eps_g"] + FLOOR)
    end = replay.times().index(run.alpha_end)
    failed, failed_baseline = np.isnan(log_errors[:, end]), np.isnan(log_errors_baseline[:, end])

    log_gain, log_gain_error = mean_and_error(log_errors_baseline[:, end] - log_errors[:, end])
    gain, gain_error = np.exp(log_gain), np.exp(log_gain) * log_gain_error
    status, baseline_failures = _first_failure(scheduled["status"]), baseline["status"][failed_baseline]
    if Status.DIVERGED in baseline_failures and not failed.any():
        gain = gain_error = np.inf
    else:
        status = _first_failure([status, *baseline_failures])

    recorded = np.searchsorted(replay.times(), run.times())
    return {
        "eps_g_simulated": np.exp(log_errors.mean(axis=0))[recorded],
        "eps_g_simulated_baseline": np.exp(log_errors_baseline.mean(axis=0))[recorded],
        "gain": gain,
        "gain_error": gain_error,
        "failed_replicas": failed.sum(),
        "failed_replicas_baseline": failed_baseline.sum(),
    }, status


def _search_status(run: Optimize, best: Descent, schedules: dict[str, Schedule]) -> Status:
    """Return whether the best descent has converged, or why the run fails even under its schedule."""
    if best.value == np.inf:
        statuses = [ode.solve(start.replace(**schedules))["status"] for start in run.training_runs()]
        return _first_failure([*statuses, Status.DIVERGED])
    return Status.SUCCESS if best.converged else Status.NOT_CONVERGED


def solve(run: Optimize) -> Result:
    """Return the best schedule that was found, with the trajectories under it and under the scenario's own rates.

    `status` describes the schedule and the gain. A baseline that fails does not spoil the schedule, so it has a
    status of its own.
    """
    descents = _search(run)
    best, edges = descents[0], descents[0].objective.edges
    controls = dict(zip(run.controls, best.controls, strict=True))
    schedules = {name: Schedule.steps(edges[:-1], values) for name, values in controls.items()}
    trajectory, baseline = ode.solve(run.replace(**schedules)), ode.solve(run)
    simulated, simulated_status = _simulated_gain(run, schedules) if run.N else ({}, Status.SUCCESS)
    optima = np.full(OPTIMA, np.nan)
    optima[: len(descents)] = np.sort([descent.errors[-1] for descent in descents])
    return {
        **trajectory,
        **simulated,
        **{f"{name}_baseline": values for name, values in baseline.items() if name != "T"},
        **{f"{name}_opt": values for name, values in controls.items()},
        "interval_start": edges[:-1],
        "interval_end": edges[1:],
        "eps_g_optima": optima,
        "iterations": best.iterations,
        "status": _first_failure([trajectory["status"], simulated_status, _search_status(run, best, schedules)]),
    }
