"""A teacher that wanders, and forgets itself at the rate d. Its overlaps T stay as they are."""

import numpy as np

from ...compiled.jit import kernel
from ...compiled.lanes import add_to, load, store
from ..examples import draw_white
from ..learner import Learner, turn_frame
from ..system import D0, L0, System
from . import Part


@kernel
def edit(system: System, part: np.void) -> None:
    K, rate = system.fields.K, part["constants"][0]
    for n in range(len(system.T)):
        system.update[L0, K + n, K + n] -= rate
        for m in range(len(system.T)):
            system.update[D0, K + n, K + m] += 2 * rate * system.T[n, m]


@kernel
def before_example(learner: Learner, part: np.void) -> None:
    B, noise, lapse = learner.vectors, learner.example, part["constants"][0] / (learner.N * learner.batch)
    kept, fresh = np.exp(-lapse), np.sqrt(-np.expm1(-2 * lapse) / learner.N)
    for n in range(learner.M):
        for r in range(B.shape[1]):
            store(B, (n, r), kept * load(B, (n, r)))
    for m in range(learner.M):
        draw_white(learner, learner.stream, noise, False, 0)
        for n in range(learner.M):
            for r in range(B.shape[1] if learner.T_root[n, m] != 0.0 else 0):
                add_to(B, (n, r), fresh * learner.T_root[n, m] * load(noise, r))
        turn_frame(learner)


PART = Part(
    settings=("teacher_drift",),
    is_used=lambda scenario: scenario.teacher_drift > 0,
    constants=lambda scenario: (scenario.teacher_drift, 0.0),
    moves_teachers=True,
    relabels=True,
    edit=edit,
    before_example=before_example,
)
