"""The equations of motion in the limit of many inputs: Saad and Rattray's Eq. (3), for any learning rule.

On an input ξ, student i has the field x_i = J_i·ξ and teacher n has y_n = B_n·ξ. Let Δ be the teacher's output minus
the student's, v_i the output weight of student i, which is 1 in the paper, and δ_i = v_i g'(x_i) Δ. Then Eq. (3) is

    dR_in/dα = η ⟨δ_i y_n⟩ − γ R_in,
    dQ_ik/dα = η ⟨δ_i x_k + δ_k x_i⟩ + η² ⟨δ_i δ_k⟩ − 2γ Q_ik.

The paper calls these three averages φ_in, ψ_ik and v_ik.

The fields u = (x, y) are Gaussian, with the covariance C = [[Q, R], [Rᵀ, T]]. By Stein's lemma ⟨δ_i u_b⟩ = (G C)_ib,
where G_ic = ⟨∂δ_i/∂u_c⟩. With V_ik = ⟨δ_i δ_k⟩, both lines are then one matrix equation, whose right-hand side we call
the *drift*:

    dC/dα = L C + C Lᵀ + D,        L = η G − γ,        D = η² V,

in which L and D are zero in the teachers' rows. A trained second layer adds dv_i/dα = η_v F_i − γ_v v_i, with
F_i = ⟨g(x_i) Δ⟩. The averages G, V and F are in `averages/fields.py`, and for erf units in `activations/erf.py`.

Two generalisations keep this form. Each part of the learning rule in `rules/` edits L and D, and may add vectors of its
own to C. And if the inputs' covariance has the eigenvalue λ on a share w of the directions, called a *shell*, then the
overlaps c within each shell obey the same equation, with

    L = L₀ + λ L₁,        D = w (D₀ + λ D₁),        C = Σ_shells λ c.

White inputs have one shell, with λ = w = 1.
"""

import numpy as np

from ..compiled.hooks import call, reference
from ..compiled.jit import inline, kernel
from ..compiled.lanes import Array, fill
from ..compiled.matrices import (
    add_to_diagonal,
    assign,
    assign_where,
    multiply,
    scale_rows,
    scale_rows_and_columns,
    subtract_scaled_where,
)
from .averages.fields import gradient_noise, mean_gradient, set_variances
from .rules import BEFORE_AVERAGES, EDIT_GRADIENT, EDIT_STEP, run_parts
from .schedules import Schedules, set_rates_inside
from .system import System


@inline
def drift(system: System, state: Array, out: Array) -> None:
    """Write d(state)/dα into `out`, at the time and the rates that `set_time` has set."""
    read_state(system, state)  # C and v
    drift_from_fields(system, state, out)


@inline
def drift_from_fields(system: System, state: Array, out: Array) -> None:
    """Do the same with the C and v that `system` holds already."""
    prepare_fields(system)
    mean_gradient(system.fields)  # G and F
    gradient_noise(system.fields)  # V
    apply_learning_rule(system)  # L and D
    write_drift(system, state, out)  # L C + C Lᵀ + D


@inline
def apply_learning_rule(system: System) -> None:
    """Turn the averages G, V and F into L, D and dv/dα, which `system.terms` then holds."""
    _start_from_gradient(system)
    run_parts(system, EDIT_GRADIENT)
    _descend(system)
    run_parts(system, EDIT_STEP)


@inline
def _start_from_gradient(system: System) -> None:
    """Set L₁ = G, D₁ = V and dv/dα = F, which is learning at the rate 1 without decay, and give each unit its rate.

    Each student has the rates η and η_v, which Adam may still rescale. Any other vector moves as L and D say.
    """
    fields, terms, rule = system.fields, system.terms, system.rule[0]
    fill(terms.L0, 0.0)
    fill(terms.D0, 0.0)
    assign(terms.L1, fields.G)
    assign(terms.D1, fields.V)
    assign(terms.scalars, fields.F)
    assign_where(system.eta, fields.is_student, rule.eta, 1.0)
    assign_where(system.eta_v, fields.is_student, rule.eta_v, 0.0)
    rule.fastest_scalar_rate = 0.0


@inline
def _descend(system: System) -> None:
    """Take the step of gradient descent with weight decay.

    L ← η L − γ,        D ← η² D,        dv/dα ← η_v dv/dα − γ_v v.
    """
    terms, rule, K, is_student = system.terms, system.rule[0], system.fields.K, system.fields.is_student
    scale_rows(terms.L0, system.eta)
    scale_rows(terms.L1, system.eta)
    add_to_diagonal(terms.L0, -rule.gamma, K)

    scale_rows_and_columns(terms.D0, system.eta)
    scale_rows_and_columns(terms.D1, system.eta)

    v, dv = system.scalars[0], terms.scalars[0]
    multiply(dv, system.eta_v, dv)
    subtract_scaled_where(dv, is_student, rule.gamma_v, v)


@inline
def set_time(system: System, schedules: Schedules, segment: int, alpha: float) -> None:
    """Set the time α, which lies in that segment of the schedules, and the rates at that time."""
    system.rule[0].alpha = alpha
    set_rates_inside(schedules, segment, alpha, system.rates)


@inline
def read_state(system: System, state: Array) -> None:
    """Fill C = Σ_shells λ c and `system.scalars` from a state."""
    call(system.sum_shells, system, state)
    assign(system.scalars, state[system.first_scalar :])


@inline
def prepare_fields(system: System) -> None:
    """Complete the description of the fields: their variances, and the weights s in Δ = Σ_a s_a g(u_a)."""
    fields = system.fields
    set_variances(fields)
    multiply(fields.s, fields.signs, system.scalars[0])
    run_parts(system, BEFORE_AVERAGES)


@inline
def write_drift(system: System, state: Array, out: Array) -> None:
    """Write dc/dα = L c + c Lᵀ + D for every shell into `out`, and after it the drift of the scalars.

    The matrix product is `overlap_drift` in `layout/white_inputs.py`, or in `layout/shells.py` for a spectrum.
    """
    call(system.overlap_drift, system, state, out)
    assign(out[system.first_scalar :], system.terms.scalars)


@kernel
def drifts_at(system: System, schedules: Schedules, segment: int, states: Array, out: Array) -> None:
    """Write the drift of each state, at the rates with which a segment starts and long after Adam has started."""
    shared = reference(system)
    for n in range(len(states)):
        set_time(shared, schedules, segment, schedules.edges[segment])
        shared.rule[0].alpha = np.inf
        drift(shared, states[n], out[n])
