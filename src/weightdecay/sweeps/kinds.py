"""The table of kinds: for each, its settings and the function that runs one point."""

import os
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from math import inf
from typing import NamedTuple

from ..provenance.fingerprint import fingerprint
from ..settings import costs
from ..settings.base import SettingsError
from ..settings.control import Optimize
from ..settings.dynamics import Ode
from ..settings.monte_carlo import MonteCarlo
from ..settings.nettalk import Nettalk
from ..settings.perceptron import Nonlinear, Perceptron, PerceptronMonteCarlo
from ..settings.run import Result, Run
from ..settings.stationary import Branch, CriticalDecay, FixedPoint, SmallEta

_ESTIMATE_MARGIN = 1.5  # an estimate of memory can be too high by this factor


class Kind(NamedTuple):
    """The settings of a kind of experiment, and where its solver is."""

    spec: type[Run]
    module: str  # by name, so that planning loads no solver
    function: str = "solve"
    file_check: str = ""  # a module with a function `check_files`


KINDS = {
    kind.spec.kind: kind
    for kind in [
        Kind(Ode, "solvers.ode.integrator"),
        Kind(MonteCarlo, "solvers.simulation.replicas"),
        Kind(Optimize, "solvers.control.search"),
        Kind(FixedPoint, "solvers.fixed_points.point"),
        Kind(CriticalDecay, "solvers.fixed_points.critical_decay"),
        Kind(Branch, "solvers.fixed_points.branch"),
        Kind(SmallEta, "solvers.fixed_points.small_eta"),
        Kind(Perceptron, "perceptron.theory"),
        Kind(PerceptronMonteCarlo, "perceptron.monte_carlo"),
        Kind(Nonlinear, "perceptron.nonlinear"),
        Kind(Nettalk, "nettalk.training", file_check="nettalk.pools"),
    ]
}


def _machine_bytes() -> float:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if sys.platform != "win32" else inf


def _out_of_memory(run: Run) -> SettingsError:
    return SettingsError(
        f"one point needs about {costs.working_bytes(run) / 1e9:.2g} GB of memory, which is more than there is here"
    )


@cache
def solver_of(kind: str) -> Callable[..., Result]:
    """Import and return the function that runs one point of this kind."""
    solve: Callable[..., Result] = getattr(import_module(f"..{KINDS[kind].module}", __package__), KINDS[kind].function)

    def solve_within_memory(run: Run, *replicas: range) -> Result:
        if costs.working_bytes(run) > _ESTIMATE_MARGIN * _machine_bytes():
            raise _out_of_memory(run)
        try:
            return solve(run, *replicas)
        except MemoryError:
            raise _out_of_memory(run) from None

    return solve_within_memory


def check_files(run: Run) -> None:
    """Refuse a run that its files cannot serve, without loading its solver."""
    if module := KINDS[run.kind].file_check:
        import_module(f"..{module}", __package__).check_files(run)


def code_of(kind: str) -> str:
    """Return a hash of all the code that the stored numbers of this kind depend on."""
    return fingerprint(KINDS[kind].module, KINDS[kind].spec.__module__.partition(".")[2], "sweeps.expand.references")
