"""Optimal schedules: many short searches, of which the best go on."""

import numpy as np

from ...spec.control import OPTIMA, Optimize
from ...spec.run import Result, Status
from ...spec.schedule import Schedule
from ..ode import integrator as ode
from ..simulation import replicas as monte_carlo
from .descent import Descent
from .gradient import FLOOR
from .guesses import escaping_guess, own_guess, wide_guesses
from .objective import Objective

_GUESSES = 5
_TIE, _BEHIND = 0.02, 1.0  # in ln ε_g
_SCOUTED_STARTS = 4  # enough to tell the basins apart


def _ranked(descents: list[Descent]) -> list[Descent]:
    return sorted(descents, key=lambda descent: descent.value)


def _search(run: Optimize) -> list[Descent]:
    """The searches that were taken furthest, from the best down."""
    starts = run.training_runs()
    scouting = Objective(starts[:_SCOUTED_STARTS])
    own = Descent(run, own_guess(run), scouting)
    own.calm_down()
    own.rough_rounds(4, 8, 16, 64)  # short at first, to rescale while the trajectory still changes fast
    descents = [own]
    if run.search == "wide" and run.eps_g_target:
        own.rough_rounds(100)
    if run.search == "wide" and not own.at_goal():
        others = [Descent(run, guess, scouting) for guess in wide_guesses(run, scouting, _GUESSES)]
        for descent in others:
            descent.rough_rounds(4, 8, 8)
        others = _ranked(others)[: OPTIMA - 2]
        if (guess := escaping_guess(run, starts[:_SCOUTED_STARTS])) is not None:
            others.append(Descent(run, guess, scouting))
            others[-1].rough_rounds(4, 8)
        for descent in others:
            descent.rough_rounds(16, 64)
        descents += others
    if len(starts) > _SCOUTED_STARTS:
        objective = Objective(starts)
        for descent in descents:
            descent.judge_by(objective)
            descent.calm_down()
            descent.rough_rounds(4)

    # A search that is far behind cannot win, and a mean over starts has fewer surprises.
    # One that ties with a better one is in the same basin.
    descents = _ranked(descents)
    values = [descent.value for descent in descents]
    for descent, before in zip(descents, [-np.inf, *values], strict=False):
        if before + _TIE < descent.value < values[0] + _BEHIND / len(starts) ** 0.5:
            descent.converge()
    return _ranked(descents)


def _simulated(run: Optimize, schedules: dict[str, Schedule]) -> Result:
    """The schedules and the scenario's own rates at finite N, from the same fresh starts."""
    replay = run.replay()
    with_them, without = (np.log(monte_carlo.solve(run.replay(**rates))["eps_g"] + FLOOR) for rates in (schedules, {}))
    recorded = np.searchsorted(replay.times(), run.times())
    log_gains = (without - with_them)[:, replay.times().index(run.alpha_end)]
    gain = np.exp(log_gains.mean())
    return {
        "eps_g_simulated": np.exp(with_them.mean(axis=0))[recorded],
        "eps_g_simulated_baseline": np.exp(without.mean(axis=0))[recorded],
        "gain": gain,
        "gain_error": gain * log_gains.std(ddof=1) / np.sqrt(len(log_gains)),
    }


def solve(run: Optimize) -> Result:
    best, *others = _search(run)
    edges = best.objective.edges
    schedules = {
        name: Schedule.steps(edges[:-1], values) for name, values in zip(run.controls, best.controls, strict=True)
    }
    result, baseline = ode.solve(run.replace(**schedules)), ode.solve(run)
    if run.N:
        result |= _simulated(run, schedules)
    if best.value == np.inf or np.isnan(result.get("eps_g_simulated", 0.0)).any():
        result["status"] = Status.DIVERGED
    elif not best.converged and result["status"] == Status.SUCCESS:
        result["status"] = Status.NOT_CONVERGED
    optima = np.full(OPTIMA, np.nan)
    optima[: 1 + len(others)] = np.sort([descent.errors[-1] for descent in (best, *others)])
    return {
        **result,
        **{f"{name}_baseline": values for name, values in baseline.items() if name not in ("T", "status")},
        **{f"{name}_opt": values for name, values in zip(run.controls, best.controls, strict=True)},
        "interval_start": edges[:-1],
        "interval_end": edges[1:],
        "eps_g_optima": optima,
        "iterations": best.iterations,
    }
