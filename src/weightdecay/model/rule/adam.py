"""Adam's scaling: each weight's step is divided by the root of a running mean of its squared gradient.

The mean forgets at the rate b = N(1 - β₂). For N → ∞ it is the same for all the weights of one student.
"""

import numpy as np

from ...compiled.hooks import call
from ...compiled.jit import inline, kernel
from ...compiled.lanes import Array, Lanes, load, rough_inverse_root, store
from ..learner import UPDATE, Learner
from ..system import HIDDEN, OUTPUT, SCALARS, System
from . import Part

_EPS = 1e-8  # PyTorch's default
_INSTANT = 1e-12  # of α: with it, the correction for the start at zero has its limit at α = 0


@inline
def _track(system: System, part: np.void, layer: int, i: int, square: float) -> None:
    rate, row = part["constants"][0], part["scalar"] + layer
    mean = system.scalars[row, i]
    system.update[SCALARS, row, i] = rate * (square - mean)
    corrected = (mean + rate * _INSTANT * square) / -np.expm1(-rate * (system.clock[0].alpha + _INSTANT))
    system.step_size[layer, i] /= np.sqrt(max(corrected, 0.0)) + _EPS


@kernel
def edit(system: System, part: np.void) -> None:
    fields, mean_eigenvalue = system.fields, part["constants"][1]
    for i in range(fields.K):
        _track(system, part, HIDDEN, i, mean_eigenvalue * fields.V[i, i])
    if fields.now[0].outputs_move:  # there the mean gradient is as large as its noise
        squares = system.terms[SCALARS, 0]
        call(fields.hooks[0].output_noise, fields, squares)
        for i in range(fields.K):
            variance = (squares[i] - fields.F[i] ** 2) * fields.now[0].per_batch
            _track(system, part, OUTPUT, i, variance + system.update[SCALARS, 0, i] ** 2)
    system.clock[0].fastest = max(system.clock[0].fastest, part["constants"][0])


@inline
def _inverse_size(part: np.void, means: Array, index: tuple[int, int], gradient: Lanes) -> Lanes:
    """Move a running mean on. The correction for its start is left to the caller."""
    mean = load(means, index)
    mean += part["held"][0] * (gradient * gradient - mean)
    store(means, index, mean)
    return rough_inverse_root(mean, part["held"][1])


@kernel
def step(learner: Learner, part: np.void) -> None:
    share = part["constants"][0] / learner.N
    root = np.sqrt(-np.expm1(learner.counters[UPDATE] * np.log1p(-share)))
    part["held"][0], part["held"][1] = share, _EPS * root
    learner.factor[0] *= root
    for i in range(learner.K):
        size = _inverse_size(part, learner.scalars, (part["scalar"], i), load(learner.v_gradient, i))
        store(learner.v_step_size, i, size)


@inline
def step_weight(learner: Learner, part: np.void, i: int, r: int, gradient: Lanes, size: Lanes) -> tuple[Lanes, Lanes]:
    return gradient, size * _inverse_size(part, learner.vectors, (part["vector"] + i, r), gradient)


PART = Part(
    settings=("optimizer", "adam_rate"),
    is_used=lambda scenario: scenario.optimizer != "sgd",
    constants=lambda scenario: (scenario.adam_rate, scenario.mean_eigenvalue()),
    scalars=1,
    weightwise=1,
    output_scalars=1,
    needs_output_noise=True,
    edit=edit,
    step=step,
    step_weight=step_weight,
)
