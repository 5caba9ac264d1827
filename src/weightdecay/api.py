"""The functions that users call. Each builds the settings of one kind of experiment, and runs its solver."""

import logging
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import xarray as xr
from numpy.typing import ArrayLike

from .datasets.build import dataset_of, to_xarray
from .parallel import serial_blas
from .settings.control import Optimize
from .settings.costs import checked_seconds
from .settings.dynamics import Ode
from .settings.monte_carlo import MonteCarlo
from .settings.run import Run
from .settings.scenario import Scenario
from .settings.stationary import Branch, CriticalDecay, FixedPoint, Reason, SmallEta
from .signatures import runs
from .sweeps.kinds import solver_of
from .sweeps.run.in_memory import entries_for, run_experiment


def _solve(point: Run) -> xr.Dataset:
    """Solve one point in this process, and return the Dataset that the workflow would write for it."""
    point.check_size()
    checked_seconds(point)
    solve = solver_of(point.kind)
    with serial_blas():
        return dataset_of(point, solve(point))


@runs(Ode)
def integrate(scenario: Scenario, alpha: ArrayLike | Mapping[str, Any], **settings: Any) -> xr.Dataset:
    """Integrate Saad and Rattray's Eq. (3), and return the overlaps and the error at the increasing times `alpha`.

    A run that diverges says so in `status`, and is NaN from there on.
    """
    return _solve(Ode(**scenario.given() | settings, alpha=alpha))


@runs(MonteCarlo)
def simulate(
    scenario: Scenario,
    alpha: ArrayLike | Mapping[str, Any],
    N: int = 1000,
    replicas: int = 64,
    seed: int = 0,
    method: str = "overlaps",
    **settings: Any,
) -> xr.Dataset:
    """Train networks with N inputs in independent runs, on all cores, and return each run's overlaps and error.

    `method="overlaps"` is exact for fresh Gaussian inputs, at a cost per update that does not
    depend on N. `method="weights"` is literal SGD, which also takes `inputs="binary"` and a fixed
    set of `train_size` examples. A replica's result depends on the seed and on its index alone.
    """
    return _solve(
        MonteCarlo(**scenario.given() | settings, alpha=alpha, N=N, replicas=replicas, seed=seed, method=method)
    )


@runs(Optimize)
def optimize(
    scenario: Scenario,
    alpha_end: float,
    intervals: int = 30,
    controls: Sequence[str] = ("gamma",),
    bounds: Mapping[str, tuple[float, float]] | None = None,
    **settings: Any,
) -> xr.Dataset:
    """Find the steps of any rates, such as γ(α) and η(α), that minimise ε_g at `alpha_end`, within `bounds`.

    The search starts from guesses across the bounds, or with `search="local"` from the scenario's own
    rates alone. `eps_g_optima` has the final errors of the optima found, and `eps_g_baseline` and so on
    the trajectory at the scenario's own rates. `scenario.replace(gamma=result.gamma_opt)` replays it.

    With `N`, it minimises the mean of ln ε_g over starts drawn at that N. It then simulates from fresh
    ones, with the schedule and without, and returns the `gain` and its `gain_error`. The gain is
    infinite if some of the simulations diverge without the schedule, and none with it.
    """
    settings |= {"alpha_end": alpha_end, "intervals": intervals, "controls": controls, "bounds": bounds or {}}
    return _solve(Optimize(**scenario.given() | settings))


@runs(FixedPoint)
def fixed_point(scenario: Scenario, phase: str = "symmetric") -> xr.Dataset:
    """Find a fixed point of a scenario with constant rates, and its stability against every perturbation.

    `phase` chooses the point. "symmetric" is the plateau, "specialized" is the point that is reached from the
    teacher, and "nearest" is the one closest to the scenario's own start, whether it is stable or not. If the point
    does not exist, `status` says so and the values are NaN.
    """
    return _solve(FixedPoint(**scenario.given(), phase=phase))


@runs(CriticalDecay)
def critical_decay(scenario: Scenario) -> float:
    """Return the largest γ at which students that start next to the symmetric plateau still specialize.

    If there is no such decay, the result is NaN, and a warning in the log says why. A sweep of the kind
    `critical_decay` gives that as the variable `reason`.
    """
    result = _solve(CriticalDecay(**scenario.given()))
    if reason := Reason(int(result["reason"])):
        logging.getLogger("weightdecay").warning("The critical decay is NaN, because %s.", reason.explanation())
    return float(result["gamma_max"])


@runs(Branch)
def branch(scenario: Scenario, along: str, stop: float, phase: str = "symmetric", max_steps: int = 500) -> xr.Dataset:
    """Follow a fixed point as the numeric setting `along` goes from the scenario's own value towards `stop`.

    `phase` picks the first point, as in `fixed_point`. The branch passes through folds, and ends where it
    leaves that range. `value` is the setting at each `step`, and `fold` and `stability_change` mark the
    bifurcations. Steps that were not needed are NaN.
    """
    return _solve(Branch(**scenario.given(), along=along, stop=stop, phase=phase, max_steps=max_steps))


@runs(SmallEta)
def small_eta(K: int, eta: float = 1.0, gamma: float = 0.0) -> xr.Dataset:
    """Evaluate Saad and Rattray's formulas for small η, both as printed and as they follow from Eq. (3)."""
    return _solve(SmallEta(K=K, eta=eta, gamma=gamma))


def run(
    experiment: Mapping[str, Any] | str,
    uses: Mapping[str, Mapping[str, Any] | xr.Dataset] | None = None,
    *,
    config: str | PathLike[str] | None = None,
    store: str | PathLike[str] | None = None,
    threads: int | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Run an experiment with all the points of its sweep, and return them as one Dataset.

    Parameters
    ----------
    experiment
        Its settings, written as in config.yaml, or the name of one in `config`.
    uses
        By name, the experiments that it refers to with `{"from": name}`: their settings, or finished results.
        These take the place of any of that name in `config`.
    config
        A config file, whose experiments can be run or referred to.
    store
        A folder of computed points to take from and add to. The workflow's is `results/store`.
    threads
        How many cores to use; all if not given.
    progress
        Whether to show a progress bar.
    """
    entries = entries_for(experiment, uses or {}, config)
    name = experiment if isinstance(experiment, str) else ""
    return to_xarray(
        *run_experiment(entries, name, threads, progress, None if store is None else Path(store).expanduser())
    )
