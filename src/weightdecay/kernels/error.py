"""The generalization error ε_g = ½⟨Δ²⟩, measured against the teacher without its noise."""

import numpy as np

from .activations import mixed_product, product
from .fields import Fields, set_state
from .jit import inline, kernel
from .lanes import WIDTH, Array, load, splat, total, where
from .model import Model

_LANES = np.arange(float(WIDTH))


@inline
def generalization_error(model: Model, clean: Fields, state: Array) -> float:
    """`clean` is workspace without hidden noise, and `state` is as wide as it."""
    set_state(clean, state)
    square = splat(0.0)
    for a in range(len(clean.C)):
        own = model.activation if a < model.K else model.teacher_activation
        other = model.teacher_activation if a < model.K else model.activation
        variance = splat(clean.variance[a])
        for b in range(0, len(clean.s), WIDTH):
            variances, covariances = load(clean.variance, b), load(clean.C, (a, b))
            average = product(own, variance, variances, covariances)
            if own != other:
                same_network = (load(_LANES, 0) + (b - model.K + 0.5)) * (a - model.K + 0.5) > 0.0
                average = where(same_network, average, mixed_product(own, other, variance, variances, covariances))
            square += clean.s[a] * load(clean.s, b) * average
    error: float = 0.5 * total(square)
    return 0.0 if error < 0.0 else error  # rounding can leave -1e-16 at perfect learning


@kernel
def generalization_errors(model: Model, clean: Fields, states: Array, errors: Array) -> None:
    """states: (count, K + 1, width). errors: (count,)."""
    for n in range(len(states)):
        errors[n] = generalization_error(model, clean, states[n])
