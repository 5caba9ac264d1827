"""Switching between tasks. Every task's teacher units are present, and only the current task's have an output."""

from typing import Any

from ...compiled.jit import inline, kernel
from ...compiled.lanes import store
from ..learner import Learner
from ..system import System, SystemBar


@inline
def _is_current(rule: Any, n: int) -> bool:
    """Return whether teacher unit n belongs to the current task."""
    return bool(n // int(rule.units_per_task) == int(rule.task + 0.5))


@kernel
def before_averages(system: System) -> None:
    fields = system.fields
    for n in range(fields.P - fields.K):
        if not _is_current(system.rule[0], n):
            fields.s[fields.K + n] = 0.0


@kernel
def rates_adjoint(system: System, bar: SystemBar) -> None:
    """Add nothing, since the task cannot be a control. Defining this tells `optimize` that it needs no differences."""


@kernel
def before_example(learner: Learner) -> None:
    for n in range(learner.M):
        store(learner.gains, n, 1.0 if _is_current(learner.rule[0], n) else 0.0)
