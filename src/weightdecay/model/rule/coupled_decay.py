"""Decay as an L2 penalty: -(γ/η) times each weight joins the gradient, and so passes through momentum and Adam.

That is what PyTorch's SGD and Adam do. Without this part the descent shrinks the weights directly, as AdamW does.
"""

import numpy as np

from ...compiled.jit import inline, kernel
from ...compiled.lanes import Array, Lanes, add_to, load
from ..learner import Learner
from ..system import L0, SCALARS, System
from . import Part
from .descent import ETA, ETA_V, GAMMA, GAMMA_V


@inline
def _take_decay(rates: Array, eta: int, gamma: int) -> float:
    """γ/η, with γ set to 0 for the descent. At η = 0 no gradient could carry it."""
    if not rates[eta] > 0.0:
        return 0.0
    decay, rates[gamma] = rates[gamma] / rates[eta], 0.0
    return float(decay)


@kernel
def edit(system: System, part: np.void) -> None:
    decay, decay_v = _take_decay(system.rates, ETA, GAMMA), _take_decay(system.rates, ETA_V, GAMMA_V)
    for i in range(system.fields.K):
        system.update[L0, i, i] -= decay
        system.update[SCALARS, 0, i] += decay_v * system.fields.s[i]


@kernel
def step(learner: Learner, part: np.void) -> None:
    part["held"][0], decay_v = _take_decay(learner.rates, ETA, GAMMA), _take_decay(learner.rates, ETA_V, GAMMA_V)
    for i in range(learner.K):
        add_to(learner.v_gradient, i, -decay_v * load(learner.scalars, (0, learner.M + i)))


@inline
def step_weight(learner: Learner, part: np.void, i: int, r: int, gradient: Lanes, size: Lanes) -> tuple[Lanes, Lanes]:
    return gradient - part["held"][0] * load(learner.vectors, (learner.M + i, r)), size


PART = Part(
    settings=("optimizer",),
    # For plain SGD the two kinds of decay are the same.
    is_used=lambda scenario: (
        scenario.optimizer == "adam" or (scenario.optimizer == "sgd" and bool(scenario.momentum_rate))
    ),
    edit=edit,
    step=step,
    step_weight=step_weight,
)
