"""With momentum the weights follow a running mean m of the gradient, in place of the gradient itself.

At finite N, with β₁ = 1 − μ/N, update number t is

    m ← β₁ m + (1 − β₁) gradient,        gradient ← m.

For N → ∞ that is dm/dα = μ (gradient − m). Adam also divides m by 1 − β₁ᵗ, or by 1 − exp(−μα), to make up for its
start at zero. SGD does not.
"""

from typing import Any

import numpy as np

from ...compiled.jit import inline, kernel
from ...compiled.lanes import Array, Lanes, fill, load, store
from ...compiled.matrices import assign_scaled
from ..learner import Learner
from ..system import System

_INSTANT = 1e-12  # The correction is infinite at α = 0, so it is taken this much later.


@kernel
def edit_gradient(system: System) -> None:
    """Move the gradient from the students' rows of L and D to those of m, and let the students follow m."""
    terms, rule, K = system.terms, system.rule[0], system.fields.K
    mu, m = rule.momentum_rate, rule.momentum
    correction = -1.0 / np.expm1(-mu * (rule.alpha + _INSTANT)) if rule.corrects_momentum else 1.0
    for i in range(K):
        for L in (terms.L0, terms.L1):
            assign_scaled(L[m + i], mu, L[i])
            fill(L[i], 0.0)
        terms.L0[m + i, m + i] -= mu
        terms.L0[i, m + i] = correction
        for D in (terms.D0, terms.D1):
            for k in range(K):
                D[m + i, m + k] = mu * mu * D[i, k]
                D[i, k] = 0.0

        output_m = system.scalars[rule.output_momentum, i]
        terms.scalars[rule.output_momentum, i] = mu * (terms.scalars[0, i] - output_m)
        terms.scalars[0, i] = correction * output_m


@inline
def _update_mean(rule: Any, means: Array, index: tuple[int, int], gradient: Lanes) -> Lanes:
    """Update one m, and return it."""
    m = load(means, index)
    m += rule.one_minus_beta1 * (gradient - m)
    store(means, index, m)
    return m


@kernel
def before_step(learner: Learner) -> None:
    """Replace the output weights' gradient by its running mean. Under Adam, also divide every step by 1 − β₁ᵗ."""
    rule = learner.rule[0]
    rule.one_minus_beta1 = rule.momentum_rate / learner.N
    if rule.corrects_momentum:
        rule.step_factor /= -np.expm1(rule.update_number * np.log1p(-rule.one_minus_beta1))
    for i in range(learner.K):
        m = _update_mean(rule, learner.scalars, (rule.output_momentum, i), load(learner.v_gradient, i))
        store(learner.v_gradient, i, m)


@inline
def edit_weight_gradient(
    learner: Learner, rule: Any, i: int, r: int, gradient: Lanes, factor: Lanes
) -> tuple[Lanes, Lanes]:
    """Replace the hidden weights' gradient by its running mean."""
    return _update_mean(rule, learner.vectors, (rule.momentum + i, r), gradient), factor
