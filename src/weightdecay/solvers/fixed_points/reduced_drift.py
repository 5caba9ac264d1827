"""Eq. (3) for K = M erf units and an isotropic teacher, at a cost that does not depend on K.

If all but a few students are alike, and likewise their teachers, then n students and n teachers
stand for all. The first n - 2 of each are in hand, and the last two are any two of the others.
A state is [Q, R] for those n. It is complex, so that derivatives can be taken by a complex step.
"""

import numpy as np

from ...compiled.jit import inline, kernel, subroutine
from ...compiled.lanes import Array


@inline
def _overlap(state: Array, T: float, a: int, b: int) -> complex:
    """Students come first, and then their teachers."""
    return state[min(a, b), max(a, b)] if min(a, b) < len(state) else (a == b) * T + 0j


@inline
def _asin(z: complex) -> complex:
    return complex(np.arcsin(z.real), z.imag / np.sqrt(1 - z.real**2))


@inline
def _root(z: complex) -> complex:
    return complex(np.sqrt(z.real), 0.5 * z.imag / np.sqrt(z.real))


@inline
def _determinant(state: Array, T: float, i: int, c: int) -> complex:
    return (1 + state[i, i]) * (1 + _overlap(state, T, c, c)) - state[i, c] * state[i, c]


@subroutine
def _tilted(state: Array, T: float, k: int, tilt: float, a: int, b: int) -> complex:
    """The covariance of two fields under the weight (g'_0 g'_k) ** tilt."""
    a0, ak, b0, bk = state[0, a], state[k, a], state[0, b], state[k, b]
    change = (1 + state[k, k]) * a0 * b0 + (1 + state[0, 0]) * ak * bk - state[0, k] * (a0 * bk + ak * b0)
    return _overlap(state, T, a, b) - tilt * change / _determinant(state, T, 0, k)


@subroutine
def _squared_error(state: Array, K: int, T: float, k: int, tilt: float) -> complex:
    """⟨Δ²⟩ under the weight (g'_0 g'_k) ** tilt."""
    n, result = len(state), 0j
    other, another = n - 2, n - 1
    for a in range(2 * n):
        for b in range(2 * n):
            if a % n == another or (b % n == another and a % n != other):
                continue
            count = (K - other if a % n == other or b % n == other else 1) * (K - another if b % n == another else 1)
            if count != 0:
                lengths = (1 + _tilted(state, T, k, tilt, a, a)) * (1 + _tilted(state, T, k, tilt, b, b))
                angle = _asin(_tilted(state, T, k, tilt, a, b) / _root(lengths))
                result += (count if (a < n) == (b < n) else -count) * angle
    return (2 / np.pi) * result


@subroutine
def _pull(state: Array, K: int, T: float, i: int, b: int) -> complex:
    """⟨δ_i u_b⟩, for units in hand."""
    n, result = len(state), 0j
    for c in range(2 * n):
        if c % n < n - 1:
            count = (K - n + 2 if c % n == n - 2 else 1) * (-1 if c < n else 1)
            lever = _overlap(state, T, c, b) - state[i, c] * state[i, b] / (1 + state[i, i])
            result += count * lever / _root(_determinant(state, T, i, c))
    return (2 / np.pi) * result


@kernel
def reduced_drift(
    states: Array, K: int, T: float, eta: float, gamma: float, sigma2: float, batch: int, out: Array
) -> None:
    """states: (count, n, 2n). out: (count, 2n), the drift of student 0's overlaps with the units in hand."""
    for index in range(len(states)):
        state, n = states[index], states.shape[1]
        for k in range(n - 2):
            noise = (sigma2 + _squared_error(state, K, T, k, 1.0)) / _root(_determinant(state, T, 0, k))
            pulls = _pull(state, K, T, 0, k) + _pull(state, K, T, k, 0)
            out[index, k] = eta * pulls + eta**2 / batch * (2 / np.pi) * noise - 2 * gamma * state[0, k]
            out[index, n + k] = eta * _pull(state, K, T, 0, n + k) - gamma * state[0, n + k]


@kernel
def reduced_error(state: Array, K: int, T: float) -> float:
    return 0.5 * _squared_error(state, K, T, 0, 0.0).real
