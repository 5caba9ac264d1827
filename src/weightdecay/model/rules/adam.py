"""Adam divides each weight's step by the root of a running mean s of its squared gradient.

At finite N, with β₂ = 1 − b/N, update number t is

    s ← β₂ s + (1 − β₂) gradient²,        step ← step / (√ŝ + ε),        ŝ = s / (1 − β₂ᵗ).

For N → ∞ all the hidden weights of one student share one s, and

    ds/dα = b (⟨gradient²⟩ − s),        η_i = η / (√ŝ + ε),        ŝ = s / (1 − exp(−bα)).
"""

from typing import Any

import numpy as np

from ...compiled.hooks import call
from ...compiled.jit import inline, kernel, subroutine
from ...compiled.lanes import Array, Lanes, load, rough_inverse_root, store
from ..learner import Learner
from ..system import System

EPSILON = 1e-8  # This is PyTorch's default.
_INSTANT = 1e-12  # ŝ is 0/0 at α = 0, so it is taken this much later.

# These four concern a unit that an L2 penalty has pruned; see `_slow_down_pruned_units`.
_PRUNED_RATE = 2.0
_NEGLIGIBLE_OUTPUT, _NEGLIGIBLE_Q = 1e-7, 1e-4
_RESTING_WEIGHT = 1e-14


@inline
def _follow_mean_square(system: System, row: int, i: int, mean_square: float) -> float:
    """Set ds/dα for student i's s in that row of scalars, and return √ŝ + ε."""
    b, alpha, s = system.rule[0].adam_rate, system.rule[0].alpha, system.scalars[row, i]
    system.terms.scalars[row, i] = b * (mean_square - s)
    corrected = (s + b * _INSTANT * mean_square) / -np.expm1(-b * (alpha + _INSTANT))
    return float(np.sqrt(max(corrected, 0.0)) + EPSILON)


@kernel
def edit_gradient(system: System) -> None:
    """Give each student its own learning rates.

    A hidden weight's gradient is nearly all noise, so its mean square is V_ii times the mean variance of an input.
    An output weight's has a mean as large as its noise, and a batch reduces only the noise.
    """
    fields, rule = system.fields, system.rule[0]
    for i in range(fields.K):
        system.eta[i] /= _follow_mean_square(system, rule.mean_square, i, rule.mean_eigenvalue * fields.V[i, i])
    if fields.conditions[0].outputs_learn:
        call(fields.hooks[0].F_square, fields)
        for i in range(fields.K):
            noise = (fields.F_square[i] - fields.F[i] ** 2) * fields.conditions[0].per_batch
            mean = system.terms.scalars[0, i]
            system.eta_v[i] /= _follow_mean_square(system, rule.output_mean_square, i, noise + mean**2)
    rule.fastest_scalar_rate += rule.adam_rate
    if rule.l2 > 0.0 or rule.output_l2 > 0.0:
        _slow_down_pruned_units(system)


@inline
def _needed_rate(system: System, i: int) -> float:
    """Return the fastest rate at which it matters to follow student i. That is huge unless the unit is tiny."""
    Q = abs(system.fields.C[i, i])
    output = abs(system.scalars[0, i]) * np.sqrt(Q)
    # Adam's start is fast for every unit, since s is still building up.
    at_the_start = 100 / (system.rule[0].alpha + _INSTANT)
    return float(_PRUNED_RATE * (output / _NEGLIGIBLE_OUTPUT + Q / _NEGLIGIBLE_Q) + at_the_start)


@inline
def _slowing(system: System, i: int) -> float:
    """Return the factor, at most 1, that brings the decay of student i's hidden weights down to a modest rate."""
    return float(1 / max(system.eta[i] * system.rule[0].l2 / (_PRUNED_RATE + _needed_rate(system, i)), 1.0))


@inline
def _largest_output_rate(system: System, i: int) -> float:
    """Return the η_v at which student i's output weight relaxes at a modest rate.

    Besides the penalty, a second force pulls a tiny v to zero. The gradient noise that the unit shares with the others
    gives it overlaps with them, in proportion to v, and their effect on F is about η |Δ| / (γ/η) times v.
    """
    rule = system.rule[0]
    error = np.sqrt(abs(system.fields.V[i, i])) / (abs(system.scalars[0, i]) + 1e-150)
    stiffness = rule.output_l2 + (rule.eta * error / rule.l2 if rule.l2 > 0.0 else 0.0)
    return float(_PRUNED_RATE / stiffness + _needed_rate(system, i) / rule.output_l2)


@subroutine
def _slow_down_pruned_units(system: System) -> None:
    """Let a unit that no longer affects the output relax at a modest rate.

    As an output weight vanishes, so does the unit's s, and an L2 penalty then shrinks it at the rate γ/√s, up to γ/ε.
    The unit only follows its momentary equilibrium, but no explicit integrator could take a useful step. So its
    learning rates are lowered, and its noise is raised to match. That leaves the equilibrium where it is.
    """
    terms, rule, K = system.terms, system.rule[0], system.fields.K
    for i in range(K):
        for k in range(K):
            terms.D1[i, k] /= max(_slowing(system, i), _slowing(system, k))
    fastest = 0.0
    for i in range(K):
        system.eta[i] *= _slowing(system, i)
        if rule.output_l2 > 0.0:
            system.eta_v[i] = min(system.eta_v[i], _largest_output_rate(system, i))
            fastest = max(fastest, system.eta_v[i] * rule.output_l2)
            # In a real network a pruned unit jitters, and so returns at once when it is needed. Here it rests just
            # off zero, to the same effect. A weight that starts at exactly zero does not jitter either.
            if system.scalars[0, i] != 0.0:
                terms.scalars[0, i] += rule.output_l2 * _RESTING_WEIGHT
    rule.fastest_scalar_rate += fastest


@inline
def _update_mean_square(rule: Any, means: Array, index: tuple[int, int], gradient: Lanes) -> Lanes:
    """Update one s, and return 1/(√s + ε'). `before_step` supplies the correction that turns s into ŝ."""
    s = load(means, index)
    s += rule.one_minus_beta2 * (gradient * gradient - s)
    store(means, index, s)
    return rough_inverse_root(s, rule.adam_epsilon)


@kernel
def before_step(learner: Learner) -> None:
    """Scale the output weights' steps. With c = √(1 − β₂ᵗ), 1/(√ŝ + ε) is c/(√s + cε), and all weights share c."""
    rule = learner.rule[0]
    rule.one_minus_beta2 = rule.adam_rate / learner.N
    correction = np.sqrt(-np.expm1(rule.update_number * np.log1p(-rule.one_minus_beta2)))
    rule.adam_epsilon = correction * EPSILON
    rule.step_factor *= correction
    for i in range(learner.K):
        factor = _update_mean_square(rule, learner.scalars, (rule.output_mean_square, i), load(learner.v_gradient, i))
        store(learner.v_step_factor, i, factor)


@inline
def edit_weight_gradient(
    learner: Learner, rule: Any, i: int, r: int, gradient: Lanes, factor: Lanes
) -> tuple[Lanes, Lanes]:
    """Scale the step of the hidden weights."""
    return gradient, factor * _update_mean_square(rule, learner.vectors, (rule.mean_square + i, r), gradient)
