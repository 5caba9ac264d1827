"""Momentum: the weights follow a running mean m of the gradient, which forgets at the rate μ = N(1 - β₁).

Adam corrects that mean for its start at zero, and SGD does not.
"""

import numpy as np

from ...compiled.jit import inline, kernel
from ...compiled.lanes import WIDTH, Array, Lanes, load, store
from ..learner import UPDATE, Learner
from ..system import D0, D1, L0, L1, SCALARS, System
from . import Part

_INSTANT = 1e-12  # of α: keeps the correction finite at α = 0


@kernel
def edit(system: System, part: np.void) -> None:
    K, update, first, row = system.fields.K, system.update, part["vector"], part["scalar"]
    rate, corrected = part["constants"][0], part["constants"][1]
    correction = -1.0 / np.expm1(-rate * (system.clock[0].alpha + _INSTANT)) if corrected else 1.0
    for i in range(K):
        for b in range(0, update.shape[2], WIDTH):
            for term in (L0, L1):
                store(update, (term, first + i, b), rate * load(update, (term, i, b)))
                store(update, (term, i, b), 0.0)
        update[L0, first + i, first + i] -= rate
        update[L0, i, first + i] = correction
        for k in range(K):
            for term in (D0, D1):
                update[term, first + i, first + k], update[term, i, k] = rate * rate * update[term, i, k], 0.0
        update[SCALARS, row, i] = rate * (update[SCALARS, 0, i] - system.scalars[row, i])
        update[SCALARS, 0, i] = correction * system.scalars[row, i]


@inline
def _followed(part: np.void, means: Array, index: tuple[int, int], gradient: Lanes) -> Lanes:
    mean = load(means, index)
    mean += part["held"][0] * (gradient - mean)
    store(means, index, mean)
    return mean


@kernel
def step(learner: Learner, part: np.void) -> None:
    share = part["held"][0] = part["constants"][0] / learner.N
    if part["constants"][1]:
        learner.factor[0] /= -np.expm1(learner.counters[UPDATE] * np.log1p(-share))
    for i in range(learner.K):
        store(learner.v_gradient, i, _followed(part, learner.scalars, (part["scalar"], i), load(learner.v_gradient, i)))


@inline
def step_weight(learner: Learner, part: np.void, i: int, r: int, gradient: Lanes, size: Lanes) -> tuple[Lanes, Lanes]:
    return _followed(part, learner.vectors, (part["vector"] + i, r), gradient), size


PART = Part(
    settings=("momentum_rate",),
    is_used=lambda scenario: bool(scenario.momentum_rate),
    constants=lambda scenario: (scenario.momentum_rate or 0.0, scenario.optimizer != "sgd"),
    vectors=1,
    output_scalars=1,
    edit=edit,
    step=step,
    step_weight=step_weight,
)
