"""A teacher that wanders at random and forgets itself at the rate d, while its overlaps T stay as they are.

Over a time t, each teacher vector changes as

    B_n ← exp(−d·t) B_n + √(1 − exp(−2 d·t)) Z_n,

where the Z_n are fresh random vectors with the overlaps T. For N → ∞ the teachers' block of L is −d, and that of D is
2 d w T.
"""

import numpy as np

from ...compiled.jit import kernel
from ...compiled.matrices import add_scaled, assign_scaled
from ..coordinates import drop_new_direction
from ..examples import draw_normal_vector
from ..learner import Learner
from ..system import System


@kernel
def edit_step(system: System) -> None:
    terms, K, d = system.terms, system.fields.K, system.rule[0].teacher_drift
    for n in range(len(system.T)):
        terms.L0[K + n, K + n] -= d
        for m in range(len(system.T)):
            terms.D0[K + n, K + m] += 2 * d * system.T[n, m]


@kernel
def before_example(learner: Learner) -> None:
    B, forgotten = learner.vectors, learner.rule[0].teacher_drift / (learner.N * learner.batch)
    for n in range(learner.M):
        assign_scaled(B[n], np.exp(-forgotten), B[n])
    size = np.sqrt(-np.expm1(-2 * forgotten) / learner.N)
    for m in range(learner.M):
        draw_normal_vector(learner)
        for n in range(learner.M):
            if learner.T_root[n, m] != 0.0:
                add_scaled(B[n], size * learner.T_root[n, m], learner.example)
        drop_new_direction(learner)
