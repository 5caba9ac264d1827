"""Switching between teachers. All their units are in the state, and only those of the current task count."""

import numpy as np

from ...compiled.jit import inline, kernel
from ...compiled.lanes import Array, store
from ..learner import Learner
from ..system import System
from . import Part


@inline
def _is_current(rates: Array, part: np.void, n: int) -> bool:
    return bool(n // int(part["constants"][0]) == int(rates[part["rate"]] + 0.5))


@kernel
def prepare(system: System, part: np.void) -> None:
    fields = system.fields
    for n in range(fields.P - fields.K):
        if not _is_current(system.rates, part, n):
            fields.s[fields.K + n] = 0.0


@kernel
def before_example(learner: Learner, part: np.void) -> None:
    for n in range(learner.M):
        store(learner.gains, n, 1.0 if _is_current(learner.rates, part, n) else 0.0)


PART = Part(
    settings=("tasks", "switch_at", "task_overlap"),
    is_used=lambda scenario: scenario.task_count > 1,
    rates=("task",),
    constants=lambda scenario: (scenario.teachers, 0.0),
    relabels=True,
    prepare=prepare,
    before_example=before_example,
    transposed=True,
)
