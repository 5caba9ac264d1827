"""The transposed derivative of the drift, from which Saad and Rattray's Eqs. (8) and (11) give `optimize` its gradient.

Let f be the drift, and μ the Lagrange multipliers of a state (their μ and ν together). Eq. (8) is
dμ/dα = −∂(μ·f)/∂state, and Eq. (11) is ∂(μ·f)/∂γ. This file computes both derivatives, for any of the rates, by going
through `equations.drift` backwards. A name that ends in `bar` is the derivative of μ·f by the quantity of that name.

The overlaps enter L and D only through the few entries of C, however many shells there are. So finite differences of
that one step serve any activation and any learning rule. Derivatives by hand are only a faster way, for plain SGD.
"""

import numpy as np

from ..compiled.hooks import call, reference
from ..compiled.jit import inline, kernel, subroutine
from ..compiled.lanes import Array, fill
from ..compiled.matrices import assign, assign_scaled, inner
from .averages.fields import Fields, gradient_noise, mean_gradient
from .equations import apply_learning_rule, prepare_fields, read_state, set_time
from .rules import RATE_NAMES
from .schedules import Schedules
from .system import System, SystemBar

METHOD = np.dtype(
    [
        ("terms_adjoint", "u8"),  # This hook is `terms_adjoint_by_hand` or `terms_adjoint_by_differences`.
        ("overlap_drift_adjoint", "u8"),  # These two are from `layout/white_inputs.py` or `layout/shells.py`.
        ("sum_shells_adjoint", "u8"),
        ("mean_gradient_adjoint", "u8"),  # These two are from `averages/adjoint.py`, or 0 for finite differences.
        ("gradient_noise_adjoint", "u8"),
        ("needs_weights_bar", "?"),  # The derivatives by the output weights or by dropout's variance are needed.
        ("kinked", "?"),
        ("one_sided", "?"),  # One-sided differences are half the work, where the averages are costly and approximate.
    ]
)
CENTRAL_STEP, _ONE_SIDED_STEP = 1e-5, 3e-7  # These are the relative steps of finite differences.
_ETA, _GAMMA, _ETA_V, _GAMMA_V = (RATE_NAMES.index(name) for name in ("eta", "gamma", "eta_v", "gamma_v"))


@inline
def drift_adjoint(
    system: System,
    bar: SystemBar,
    schedules: Schedules,
    segment: int,
    alpha: float,
    state: Array,
    mu: Array,
    out: Array,
) -> None:
    """Write ∂(μ·f)/∂state into `out`, for Eq. (8), and add ∂(μ·f)/∂rate to `bar.rates`, for Eq. (11)."""
    method = bar.method[0]
    set_time(system, schedules, segment, alpha)
    assign(bar.given_rates, system.rates)
    read_state(system, state)
    prepare_fields(system)
    mean_gradient(system.fields)
    if not method.gradient_noise_adjoint:  # That hook computes V on its way, and in time for all that needs it.
        gradient_noise(system.fields)
    apply_learning_rule(system)

    fill(bar.fields.C, 0.0)
    fill(bar.scalars, 0.0)
    call(method.overlap_drift_adjoint, system, bar, state, mu, out)
    assign(bar.terms.scalars, mu[system.first_scalar :])
    call(method.terms_adjoint, system, bar)
    call(method.sum_shells_adjoint, system, bar.fields.C, out)
    assign(out[system.first_scalar :], bar.scalars)


@kernel
def error_gradient(system: System, bar: SystemBar, state: Array, out: Array) -> None:
    """Write the multipliers at the end of the window, μ = ∂ε_g/∂state, which is Eq. (9).

    Without noise or dropout the student descends ε_g itself, so ∂ε_g/∂R = −G, ∂ε_g/∂Q = −G/2 and ∂ε_g/∂v = −F.
    """
    shared, C_bar = reference(system), bar.fields.C
    fields = shared.fields
    read_state(shared, state)
    prepare_fields(shared)
    assign(fields.variance, fields.clean_variance)
    fields.conditions[0].gain_variance = 0.0
    mean_gradient(fields)
    fill(C_bar, 0.0)
    for i in range(fields.K):
        for b in range(fields.P):
            C_bar[i, b] = -fields.G[i, b] * (0.5 if b < fields.K else 1.0)
    fill(out, 0.0)
    call(bar.method[0].sum_shells_adjoint, shared, C_bar, out)
    assign_scaled(out[system.first_scalar : system.first_scalar + len(fields.F)], -1.0, fields.F)


@kernel
def terms_adjoint_by_hand(system: System, bar: SystemBar) -> None:
    """Go back through L = ηG − γ, D = η²V and dv/dα = η_v F − γ_v v, and then through the averages."""
    fields, fields_bar, terms_bar, rule, K = system.fields, bar.fields, bar.terms, system.rule[0], system.fields.K
    v, dv_bar = system.scalars[0], terms_bar.scalars[0]
    assign_scaled(fields_bar.G, rule.eta, terms_bar.L1)
    assign_scaled(fields_bar.V, rule.eta**2, terms_bar.D1)
    assign_scaled(fields_bar.F, rule.eta_v, dv_bar)

    fill(fields_bar.variance, 0.0)
    fill(fields_bar.s, 0.0)
    fields_bar.gain_variance[0] = 0.0
    call(bar.method[0].gradient_noise_adjoint, fields, fields_bar, bar.method[0].needs_weights_bar)
    call(bar.method[0].mean_gradient_adjoint, fields, fields_bar)
    for i in range(K):
        fields_bar.C[i, i] += fields_bar.variance[i]
        bar.scalars[0, i] = -fields_bar.s[i] - rule.gamma_v * dv_bar[i]

    bar.rates[_ETA] += inner(fields.G, terms_bar.L1) + 2 * rule.eta * inner(fields.V, terms_bar.D1)
    for i in range(K):
        bar.rates[_GAMMA] -= terms_bar.L0[i, i]  # Eq. (11)
        bar.rates[_ETA_V] += dv_bar[i] * fields.F[i]
        bar.rates[_GAMMA_V] -= dv_bar[i] * v[i]
    for n in range(bar.part_hooks.shape[1]):
        call(bar.part_hooks[0, n], system, bar)


@kernel
def terms_adjoint_by_differences(system: System, bar: SystemBar) -> None:
    """Differentiate μ·f by each student's entries of C, by the scalars and by the wanted rates, one at a time."""
    fields, scalars, rates = system.fields, system.scalars, bar.given_rates
    C, kinked = fields.C, bar.method[0].kinked
    step, centre = _overlap_step(fields, kinked), np.nan
    if bar.method[0].one_sided:
        step, centre = _ONE_SIDED_STEP, _weighted_terms(system, bar)
    for i in range(fields.K):
        for b in range(i, fields.P):
            # Averages with a kink look the same at every scale, so their steps follow the vectors' lengths.
            size = max(np.sqrt(abs(C[i, i] * C[b, b])), 1e-14 if kinked else 1.0)
            bar.fields.C[i, b] += _derivative(system, bar, C[i], b, C[b], i, step * size, centre)

    step = CENTRAL_STEP if kinked else step
    for i in range(fields.K):
        for row in range(0 if fields.conditions[0].outputs_move else 1, len(scalars)):
            size = max(abs(scalars[row, i]), 1e-2 if row == 0 else 1e-7)
            bar.scalars[row, i] += _derivative(system, bar, scalars[row], i, scalars[row], i, step * size, centre)
    for rate in bar.wanted:
        bar.rates[rate] += _derivative(system, bar, rates, rate, rates, rate, step * max(abs(rates[rate]), 0.1), centre)


@inline
def _weighted_terms(system: System, bar: SystemBar) -> float:
    """Return the sum of the terms, each times its multiplier. To first order it changes as μ·f does."""
    terms, weights = system.terms, bar.terms
    of_L = inner(terms.L0, weights.L0) + inner(terms.L1, weights.L1)
    of_D = inner(terms.D0, weights.D0) + inner(terms.D1, weights.D1)
    return of_L + of_D + inner(terms.scalars, weights.scalars)


@subroutine
def _recomputed_weighted_terms(system: System, bar: SystemBar) -> float:
    """Return the same sum after a change to C, to the scalars or to the rates."""
    assign(system.rates, bar.given_rates)
    prepare_fields(system)
    mean_gradient(system.fields)
    gradient_noise(system.fields)
    apply_learning_rule(system)
    return _weighted_terms(system, bar)


@subroutine
def _derivative(
    system: System, bar: SystemBar, entries: Array, n: int, mirror: Array, m: int, step: float, centre: float
) -> float:
    """Return the derivative of that sum by entries[n]. mirror[m] is the same number, and is moved with it.

    The difference is one-sided if the sum's present value is given as `centre`, and central if that is NaN.
    """
    below = value = entries[n]
    entries[n] = mirror[m] = above = value + step
    at_above, at_below = _recomputed_weighted_terms(system, bar), centre
    if np.isnan(centre):
        entries[n] = mirror[m] = below = value - step
        at_below = _recomputed_weighted_terms(system, bar)
    entries[n] = mirror[m] = value
    return (at_above - at_below) / (above - below)


@inline
def _overlap_step(fields: Fields, kinked: bool) -> float:
    step = CENTRAL_STEP
    for i in range(fields.K if kinked else 0):
        for b in range(i + 1, fields.P):
            sine_square = 1 - fields.C[i, b] ** 2 / (fields.variance[i] * fields.variance[b])
            step = min(step, 0.02 * sine_square)
    return max(step, 1e-12)


@kernel
def overlap_step(system: System, state: Array, kinked: bool) -> float:
    """Return the relative step for central differences by the overlaps of a state.

    With a kinked activation the averages are not smooth where two vectors are parallel, so it stops short of that.
    """
    shared = reference(system)
    read_state(shared, state)
    prepare_fields(shared)
    return _overlap_step(shared.fields, kinked)
