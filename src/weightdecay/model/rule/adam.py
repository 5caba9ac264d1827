"""Adam's scaling: each weight's step is divided by the root of a running mean of its squared gradient.

The mean forgets at the rate b = N(1 - β₂). For N → ∞ it is the same for all the weights of one student.
"""

import numpy as np

from ...compiled.hooks import call
from ...compiled.jit import inline, kernel
from ...compiled.lanes import Lanes, load, rough_inverse_root, store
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
def _tracked(mean: Lanes, gradient: Lanes, share: float) -> Lanes:
    return mean + share * (gradient * gradient - mean)


@kernel
def step(learner: Learner, part: np.void) -> None:
    vectors, gradient, sizes, scalars = learner.vectors, learner.gradient, learner.step_size, learner.scalars
    share, first, row = part["constants"][0] / learner.N, part["vector"], part["scalar"]
    correction = -1.0 / np.expm1(learner.counters[UPDATE] * np.log1p(-share))
    for i in range(learner.K):
        for r in range(vectors.shape[1]):
            mean = _tracked(load(vectors, (first + i, r)), load(gradient, (i, r)), share)
            store(vectors, (first + i, r), mean)
            store(sizes, (i, r), rough_inverse_root(correction * mean, _EPS))
        mean = _tracked(load(scalars, (row, i)), load(learner.v_gradient, i), share)
        store(scalars, (row, i), mean)
        store(learner.v_step_size, i, rough_inverse_root(correction * mean, _EPS))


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
)
