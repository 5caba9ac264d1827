"""The table of kinds: for each, its settings and the function that runs one point."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from ..provenance.fingerprint import fingerprint
from ..spec.control import Optimize
from ..spec.dynamics import Ode
from ..spec.monte_carlo import MonteCarlo
from ..spec.nettalk import Nettalk
from ..spec.perceptron import Nonlinear, Perceptron, PerceptronMonteCarlo
from ..spec.run import Result, Run
from ..spec.stationary import Branch, CriticalDecay, FixedPoint, SmallEta


class Kind(NamedTuple):
    spec: type[Run]
    module: str  # by name, so that planning loads no solver
    function: str = "solve"


KINDS = {
    kind.spec.kind: kind
    for kind in [
        Kind(Ode, "committee.ode"),
        Kind(MonteCarlo, "committee.monte_carlo"),
        Kind(Optimize, "committee.control"),
        Kind(FixedPoint, "committee.fixed_points"),
        Kind(CriticalDecay, "committee.critical_decay"),
        Kind(Branch, "committee.branches"),
        Kind(SmallEta, "committee.small_eta"),
        Kind(Perceptron, "perceptron.theory"),
        Kind(PerceptronMonteCarlo, "perceptron.monte_carlo"),
        Kind(Nonlinear, "perceptron.nonlinear"),
        Kind(Nettalk, "nettalk.training"),
    ]
}


@cache
def solver_of(kind: str) -> Callable[[Any], Result]:
    solve: Callable[[Any], Result] = getattr(
        import_module(f"..{KINDS[kind].module}", __package__), KINDS[kind].function
    )
    return solve


def code_of(kind: str) -> str:
    """A hash of all the code that the stored numbers of a kind depend on."""
    return fingerprint(KINDS[kind].module, "sweeps.keep", "sweeps.references")
