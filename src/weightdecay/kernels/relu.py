"""g(x) = max(x, 0) and its Gaussian averages. `activations` says what each function returns.

The four-field average has no closed form. docs/methods.md derives the integral used here, whose
integrand stays bounded for repeated and parallel vectors.
"""

from math import pi

import numpy as np

from .elementary import asin, atan2
from .fields import Fields, pair_covariance
from .jit import inline, subroutine
from .lanes import Array, Bits, Lanes, gather, load, maximum, minimum, splat, sqrt, store, where

_TINY = 1e-140  # a variance that stands in for zero, and whose square is still a normal number
_JITTER = 2e-15  # keeps a Cholesky factor backward stable when its matrix is singular

# Gauss-Legendre in w, with t = 1 - w⁴: the integrand has square-root singularities near t = 1.
_w, _weights = np.polynomial.legendre.leggauss(24)
_w = (_w + 1) / 2
_ONE_MINUS_T2, _WEIGHTS = _w**4 * (2 - _w**4), 2 * _w**3 * _weights


@inline
def response(x: Lanes) -> tuple[Lanes, Lanes]:
    return maximum(x, 0.0), where(x > 0.0, 1.0, 0.0)


@inline
def mean_slope(a: Lanes) -> Lanes:
    return splat(0.5)


@inline
def _length(variance: Lanes) -> Lanes:
    return sqrt(maximum(variance, _TINY))


@inline
def _clip(cosine: Lanes) -> Lanes:
    return minimum(maximum(cosine, -1.0), 1.0)


@subroutine
def _sine_and_overlap(cosine: Lanes) -> tuple[Lanes, Lanes]:
    """sin θ and π - θ. Both come from one cosine, so that their errors cancel at θ = 0."""
    return sqrt((1.0 - cosine) * (1.0 + cosine)), pi / 2 + asin(cosine)


@subroutine
def product(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    lengths = _length(a) * _length(b)
    sine, overlap = _sine_and_overlap(_clip(c / lengths))
    return (lengths * sine + c * overlap) * (0.5 / pi)


@subroutine
def slopes(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    sine, overlap = _sine_and_overlap(_clip(c / (_length(a) * _length(b))))
    return overlap * (0.5 / pi), sine * _length(b) / _length(a) * (0.5 / pi)


@subroutine
def _four_fields(r2: Lanes, r3: Lanes, r4: Lanes, r23: Lanes, r24: Lanes, r34: Lanes) -> Lanes:
    """⟨θ(u₁) θ(u₂) u₃⁺ u₄⁺⟩ for unit variances. r2, r3 and r4 are the correlations with u₁."""
    s23, o23 = _sine_and_overlap(r23)
    s24, o24 = _sine_and_overlap(r24)
    s34, o34 = _sine_and_overlap(r34)
    uncoupled = (r34 * (o23 + o24 + o34 - pi) + r23 * s24 + r24 * s23 + s34) / (8 * pi)
    coupling = splat(0.0)
    for node in range(len(_WEIGHTS)):
        # Given u₁ = 0, with its correlations scaled by t, the other three are the vectors
        # (a, 0, 0), (p, q, 0) and (x, y, z).
        slack = _ONE_MINUS_T2[node]
        c33, c44 = (1.0 - r3 * r3) + slack * r3 * r3, (1.0 - r4 * r4) + slack * r4 * r4
        a = sqrt((1.0 - r2 * r2) + slack * r2 * r2 + _JITTER)
        per_a = 1.0 / a
        p, x = ((r23 - r2 * r3) + slack * r2 * r3) * per_a, ((r24 - r2 * r4) + slack * r2 * r4) * per_a
        q = sqrt(maximum(c33 - p * p, 0.0) + _JITTER)
        room = maximum(c44 - x * x, 0.0) + _JITTER
        y = ((r34 - r3 * r4) + slack * r3 * r4 - p * x) / q
        y = minimum(maximum(y, -1.0 * sqrt(room)), sqrt(room))
        z = sqrt(maximum(room - y * y, _TINY))
        length3, length4, c34 = sqrt(p * p + q * q), sqrt(x * x + room), p * x + q * y
        cross = y * p - x * q
        # π minus the dihedral angle at each vector
        phi2, phi3 = atan2(z, -1.0 * y), atan2(z * length3, cross)
        phi4 = atan2(q * z * length4, -1.0 * (p * z * z + y * cross))
        coupling += _WEIGHTS[node] * (
            r2 * q * (z + y * phi2) * per_a
            + r3 * (x * phi2 + c34 * phi3 / length3 + length4 * phi4)
            + r4 * (p * phi2 + length3 * phi3 + c34 * phi4 / length4)
        )
    return uncoupled + coupling / (4 * pi**2)


@subroutine
def gradient_noise(fields: Fields, sigma2: float, i: Bits, k: Bits, scratch: Array) -> Lanes:
    C, s = fields.C, fields.s
    Cii, Ckk, Cik = pair_covariance(C, i, k)
    cosine = _clip(Cik / (_length(Cii) * _length(Ckk)))
    noise = sigma2 * _sine_and_overlap(cosine)[1] * (0.5 / pi)
    for a in range(len(C)):
        length = _length(splat(C[a, a]))
        with_i = _clip(gather(C, a, i) / (length * _length(Cii)))
        with_k = _clip(gather(C, a, k) / (length * _length(Ckk)))
        store(scratch, (a, 0), with_i)
        store(scratch, (a, 1), with_k)
        store(scratch, (a, 2), length)
        for b in range(a + 1):
            lengths = length * load(scratch, (b, 2))
            between = _clip(C[a, b] / lengths)
            average = _four_fields(cosine, with_i, load(scratch, (b, 0)), with_k, load(scratch, (b, 1)), between)
            noise += (1.0 if a == b else 2.0) * s[a] * s[b] * lengths * average
    return noise
