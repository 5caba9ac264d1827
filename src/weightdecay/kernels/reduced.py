"""Eq. (3) for K = M erf units and an isotropic teacher, at a cost that does not depend on K.

With R_in = R δ_in + S (1 - δ_in) and Q_ik = Q δ_ik + C (1 - δ_ik), the units are of few kinds.
Four students and four teachers stand for all: the pair in hand, and two of the others.
Arguments may be complex, so that derivatives can be taken by a complex step.
"""

import numpy as np

from .jit import inline, kernel, subroutine
from .lanes import Array

Point = tuple[complex, complex, complex, complex]  # S, R - S, C, Q - C


@inline
def _overlap(point: Point, T: float, a: int, b: int) -> complex:
    """Units 0 to 3 are students, and 4 to 7 their teachers."""
    S, R_minus_S, C, Q_minus_C = point
    same = a % 4 == b % 4
    if a < 4 and b < 4:
        return C + same * Q_minus_C
    return S + same * R_minus_S if a < 4 or b < 4 else same * T + 0j


@inline
def _asin(z: complex) -> complex:
    return complex(np.arcsin(z.real), z.imag / np.sqrt(1 - z.real**2))


@inline
def _root(z: complex) -> complex:
    return complex(np.sqrt(z.real), 0.5 * z.imag / np.sqrt(z.real))


@subroutine
def _tilted(point: Point, T: float, k: int, tilt: float, a: int, b: int) -> complex:
    """The covariance of two fields under the weight (g'_0 g'_k) ** tilt."""
    Q, C = _overlap(point, T, 0, 0), _overlap(point, T, 0, k)
    a0, ak = _overlap(point, T, a, 0), _overlap(point, T, a, k)
    b0, bk = _overlap(point, T, b, 0), _overlap(point, T, b, k)
    change = (1 + Q) * (a0 * b0 + ak * bk) - C * (a0 * bk + ak * b0)
    return _overlap(point, T, a, b) - tilt * change / ((1 + Q) * (1 + Q) - C * C)


@subroutine
def _squared_error(point: Point, K: int, T: float, k: int, tilt: float) -> complex:
    """⟨Δ²⟩ under the weight (g'_0 g'_k) ** tilt."""
    result = 0j
    for a in range(8):
        for b in range(8):
            if a % 4 == 3 or (b % 4 == 3 and a % 4 != 2):
                continue
            count = (K - 2 if a % 4 == 2 or b % 4 == 2 else 1) * (K - 3 if b % 4 == 3 else 1)
            if count != 0:
                lengths = (1 + _tilted(point, T, k, tilt, a, a)) * (1 + _tilted(point, T, k, tilt, b, b))
                angle = _asin(_tilted(point, T, k, tilt, a, b) / _root(lengths))
                result += (count if (a < 4) == (b < 4) else -count) * angle
    return (2 / np.pi) * result


@subroutine
def _pull(point: Point, K: int, T: float, b: int) -> complex:
    """⟨δ_0 u_b⟩, for b among the first two students or teachers."""
    Q, result = _overlap(point, T, 0, 0), 0j
    for c in (0, 1, 2, 4, 5, 6):
        count = (K - 2 if c % 4 == 2 else 1) * (-1 if c < 4 else 1)
        with_c = _overlap(point, T, 0, c)
        lever = _overlap(point, T, c, b) - with_c * _overlap(point, T, 0, b) / (1 + Q)
        result += count * lever / _root((1 + Q) * (1 + _overlap(point, T, c, c)) - with_c * with_c)
    return (2 / np.pi) * result


@kernel
def reduced_drift(
    points: Array, K: int, T: float, eta: float, gamma: float, sigma2: float, batch: int, out: Array
) -> None:
    """points: (count, 4) complex, as `Point`. out: (count, 5), their drift and then ε_g."""
    for n in range(len(points)):
        point = points[n, 0], points[n, 1], points[n, 2], points[n, 3]
        Q = _overlap(point, T, 0, 0)
        for k in range(2):  # the diagonal entries, then the others
            C = _overlap(point, T, 0, k)
            noise = (sigma2 + _squared_error(point, K, T, k, 1.0)) * (2 / np.pi) / _root((1 + Q) * (1 + Q) - C * C)
            out[n, 1 - k] = eta * _pull(point, K, T, 4 + k) - gamma * _overlap(point, T, 0, 4 + k)
            out[n, 3 - k] = 2 * eta * _pull(point, K, T, k) + eta**2 / batch * noise - 2 * gamma * C
        out[n, 1] -= out[n, 0]
        out[n, 3] -= out[n, 2]
        out[n, 4] = 0.5 * _squared_error(point, K, T, 0, 0.0)
