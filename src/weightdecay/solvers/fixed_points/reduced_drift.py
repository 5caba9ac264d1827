"""Saad and Rattray's Eq. (3) for K = M erf units and an isotropic teacher, at a cost that does not depend on K.

    dR_in/dα = η φ_in − γ R_in,
    dQ_ik/dα = η ψ_ik + η² v_ik − 2γ Q_ik,                                                             (3)

with φ_in = ⟨δ_i y_n⟩, ψ_ik = ⟨δ_i x_k + δ_k x_i⟩ and v_ik = ⟨δ_i δ_k⟩. Here x and y are the fields of the students and
of the teachers, δ_i = g′(x_i) Δ, and g(x) = erf(x/√2). We write u_a for any field, C_ab for their covariance, and
s_a for −1 on a student and +1 on a teacher, so that the error on an example is Δ = Σ_a s_a g(u_a), plus noise.

Suppose that all but a few students are alike, and likewise their teachers. Then n students and n teachers can stand
for all K. The first n − 2 of each are *distinguished*, and stand for themselves. The last two are any two of the
remaining K − n + 2, which we call the *bulk*. A sum over units counts the bulk's terms as often as they occur.

A `state` is the n × 2n matrix [Q, R] of those units, so a field's index runs over the n students and then over the n
teachers. It is complex, so that a derivative can be taken by a tiny imaginary step, which has no rounding error.
"""

import numpy as np

from ...compiled.jit import inline, kernel, subroutine
from ...compiled.lanes import Array


@inline
def _arcsin(z: complex) -> complex:
    """Return arcsin z, to first order in the imaginary part of z."""
    return complex(np.arcsin(z.real), z.imag / np.sqrt(1 - z.real**2))


@inline
def _sqrt(z: complex) -> complex:
    """Return √z, to first order in the imaginary part of z."""
    return complex(np.sqrt(z.real), 0.5 * z.imag / np.sqrt(z.real))


@inline
def _covariance(state: Array, T: float, a: int, b: int) -> complex:
    """Return C_ab. The state does not hold the teachers' overlaps with each other, which are T δ_nm."""
    first, second = min(a, b), max(a, b)
    if first < len(state):
        return state[first, second]
    return complex(T if a == b else 0.0)


@inline
def _determinant(state: Array, T: float, i: int, c: int) -> complex:
    """Return Λ_ic = (1 + C_ii)(1 + C_cc) − C_ic², for a student i and any unit c."""
    return (1 + state[i, i]) * (1 + _covariance(state, T, c, c)) - state[i, c] * state[i, c]


@inline
def _sign(n: int, a: int) -> int:
    """Return s_a."""
    return -1 if a < n else 1


@inline
def _unit_count(n: int, K: int, a: int) -> int:
    """Return how many units the index a stands for in a sum. The bulk's first stands for the whole bulk."""
    unit, bulk = a % n, n - 2
    if unit < bulk:
        return 1
    return K - bulk if unit == bulk else 0


@inline
def _pair_count(n: int, K: int, a: int, b: int) -> int:
    """Return how many pairs of units the indices (a, b) stand for in a double sum."""
    bulk = n - 2
    if a % n != bulk or b % n < bulk:
        return _unit_count(n, K, a) * _unit_count(n, K, b)
    # Both are in the bulk, where they have either the same number or two different ones.
    return K - bulk if b % n == bulk else (K - bulk) * (K - bulk - 1)


@subroutine
def _weighted_covariance(state: Array, T: float, k: int, weighted: bool, a: int, b: int) -> complex:
    """Return C_ab, or if `weighted`, the covariance S_ab that the fields have under the weight g′(x_0) g′(x_k).

    That weight is a Gaussian, so with I the two indices (0, k),

        S = C − C[:, I] (1 + C[I, I])⁻¹ C[I, :].
    """
    if not weighted:
        return _covariance(state, T, a, b)
    a0, ak, b0, bk = state[0, a], state[k, a], state[0, b], state[k, b]
    reduction = (1 + state[k, k]) * a0 * b0 + (1 + state[0, 0]) * ak * bk - state[0, k] * (a0 * bk + ak * b0)
    return _covariance(state, T, a, b) - reduction / _determinant(state, T, 0, k)


@subroutine
def _mean_squared_error(state: Array, K: int, T: float, k: int, weighted: bool) -> complex:
    """Return ⟨Δ²⟩ without the noise, for fields whose covariance S is that of `_weighted_covariance`.

    It is (2/π) Σ_ab s_a s_b arcsin( S_ab / √((1 + S_aa)(1 + S_bb)) ).
    """
    n, total = len(state), 0j
    for a in range(2 * n):
        for b in range(2 * n):
            count = _pair_count(n, K, a, b)
            if count != 0:
                S_aa = _weighted_covariance(state, T, k, weighted, a, a)
                S_bb = _weighted_covariance(state, T, k, weighted, b, b)
                S_ab = _weighted_covariance(state, T, k, weighted, a, b)
                total += count * _sign(n, a) * _sign(n, b) * _arcsin(S_ab / _sqrt((1 + S_aa) * (1 + S_bb)))
    return (2 / np.pi) * total


@subroutine
def _delta_times_field(state: Array, K: int, T: float, i: int, b: int) -> complex:
    """Return ⟨δ_i u_b⟩ for distinguished units i and b.

    It is (2/π) Σ_c s_c (C_cb − C_ic C_ib / (1 + C_ii)) / √Λ_ic.
    """
    n, total = len(state), 0j
    for c in range(2 * n):
        count = _unit_count(n, K, c)
        if count != 0:
            numerator = _covariance(state, T, c, b) - state[i, c] * state[i, b] / (1 + state[i, i])
            total += count * _sign(n, c) * numerator / _sqrt(_determinant(state, T, i, c))
    return (2 / np.pi) * total


@subroutine
def _delta_times_delta(state: Array, K: int, T: float, sigma2: float, k: int) -> complex:
    """Return v_0k = ⟨δ_0 δ_k⟩ = (2/π) (σ² + ⟨Δ²⟩) / √Λ_0k, where ⟨Δ²⟩ is taken under the weight g′(x_0) g′(x_k)."""
    return (2 / np.pi) * (sigma2 + _mean_squared_error(state, K, T, k, True)) / _sqrt(_determinant(state, T, 0, k))


@kernel
def reduced_drift(
    states: Array, K: int, T: float, eta: float, gamma: float, sigma2: float, batch: int, out: Array
) -> None:
    """Write the drift of the first student's overlaps with the distinguished units, for each of several states.

        dQ_0k/dα = η ψ_0k + (η²/B) v_0k − 2γ Q_0k,        dR_0k/dα = η φ_0k − γ R_0k,                  (3)

    where B is the size of a batch. `states` has the shape (count, n, 2n), and `out` has the shape (count, 2n).
    """
    n = states.shape[1]
    for index in range(len(states)):
        state = states[index]
        for k in range(n - 2):
            Q, R = state[0, k], state[0, n + k]
            phi = _delta_times_field(state, K, T, 0, n + k)
            psi = _delta_times_field(state, K, T, 0, k) + _delta_times_field(state, K, T, k, 0)
            v = _delta_times_delta(state, K, T, sigma2, k)
            out[index, k] = eta * psi + eta**2 / batch * v - 2 * gamma * Q
            out[index, n + k] = eta * phi - gamma * R


@kernel
def reduced_error(state: Array, K: int, T: float) -> float:
    """Return ε_g = ½⟨Δ²⟩."""
    return 0.5 * _mean_squared_error(state, K, T, 0, False).real
