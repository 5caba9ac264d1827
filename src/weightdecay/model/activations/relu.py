"""g(x) = max(x, 0).

Averages over three fields have closed forms, and the one over four has none. docs/methods.md derives
the integral used here, whose integrand stays bounded for repeated and parallel vectors.
"""

from math import pi

import numpy as np

from ...compiled.elementary import asin, atan2
from ...compiled.jit import inline, kernel, subroutine
from ...compiled.lanes import WIDTH, Array, Lanes, load, maximum, minimum, splat, sqrt, store, total, where
from ..fields import SPARE, SQUARE, WEIGHT, Fields, set_noise, weigh_pair
from ..hermite import add_ramp
from . import Traits

TRAITS = Traits(kinked=True)
_TINY = 1e-140  # a variance that stands in for zero, and whose square is still a normal number
_SHORTEST = 1e-7  # a shorter student has no direction that the integrator could resolve
_JITTER = 2e-15  # keeps a Cholesky factor backward stable when its matrix is singular
_NEARLY_PARALLEL = 0.999
_COSINE, _SINE, _OVERLAP = range(SPARE, SPARE + 3)  # tables of cos θ, sin θ and π - θ

# Gauss-Legendre in w, with t = 1 - w⁴: the integrand has square-root singularities near t = 1.
_w, _weights = np.polynomial.legendre.leggauss(3 * WIDTH)
_w = (_w + 1) / 2
_ONE_MINUS_T2, _WEIGHTS = _w**4 * (2 - _w**4), 2 * _w**3 * _weights


@inline
def response(x: Lanes) -> tuple[Lanes, Lanes]:
    return maximum(x, 0.0), where(x > 0.0, 1.0, 0.0)


@inline
def expand(mean: Lanes, sigma: float, out: Array) -> None:
    above, density = add_ramp(out, mean, sigma, sigma, 0.0)
    # The series is slow, so its last term carries all that is left of the mean square.
    left = (mean * mean + sigma * sigma) * above + sigma * mean * density
    for m in range(len(out) - 1):
        left -= load(out, m) * load(out, m)
    store(out, len(out) - 1, sqrt(maximum(left - 1e-12 * mean * mean, 0.0)))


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


@inline
def product(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    lengths = _length(a) * _length(b)
    sine, overlap = _sine_and_overlap(_clip(c / lengths))
    return (lengths * sine + c * overlap) * (0.5 / pi)


@inline
def slopes(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    sine, overlap = _sine_and_overlap(_clip(c / (_length(a) * _length(b))))
    return overlap * (0.5 / pi), sine * _length(b) / maximum(_length(a), _SHORTEST) * (0.5 / pi)


@inline
def _angle(tables: Array, a: int, b: int) -> tuple[float, float, float]:
    return tables[_COSINE, a, b], tables[_SINE, a, b], tables[_OVERLAP, a, b]


@inline
def _angles(tables: Array, a: int, b: int) -> tuple[Lanes, Lanes, Lanes]:
    return load(tables, (_COSINE, a, b)), load(tables, (_SINE, a, b)), load(tables, (_OVERLAP, a, b))


@inline
def _three_fields(angle23: Lanes, angle24: Lanes, angle34: Lanes) -> Lanes:
    """⟨θ(u₂) u₃⁺ u₄⁺⟩ for unit variances, on numbers or on lanes."""
    (r23, s23, o23), (r24, s24, o24), (r34, s34, o34) = angle23, angle24, angle34
    return (r34 * (o23 + o24 + o34 - pi) + r23 * s24 + r24 * s23 + s34) * (0.25 / pi)


@inline
def _two_gates(tables: Array, i: int, k: int, a: int) -> Lanes:
    """⟨θ(x_i) θ(x_k) u_a⁺²⟩ for unit variances, from column a on. The students must not be parallel."""
    (r, s, o), (ri, si, oi), (rk, sk, ok) = _angle(tables, i, k), _angles(tables, i, a), _angles(tables, k, a)
    return (o + oi + ok - pi + ri * si + rk * sk + (2.0 * ri * rk - r * (ri * ri + rk * rk)) * (1 / s)) * (0.25 / pi)


@subroutine
def four_fields(tables: Array, i: int, k: int, a: int, b: int) -> float:
    """⟨θ(u₁) θ(u₂) u₃⁺ u₄⁺⟩ for the fields i, k, a and b, with unit variances. Each lane takes a node."""
    r2, r3, r4 = tables[_COSINE, i, k], tables[_COSINE, i, a], tables[_COSINE, i, b]
    r23, r24, r34 = tables[_COSINE, k, a], tables[_COSINE, k, b], tables[_COSINE, a, b]
    coupling = splat(0.0)
    for node in range(0, len(_WEIGHTS), WIDTH):
        # Given u₁ = 0, with its correlations scaled by t, the other three are the vectors
        # (length2, 0, 0), (p, q, 0) and (x, y, z).
        slack = load(_ONE_MINUS_T2, node)
        c33, c44 = (1.0 - r3 * r3) + slack * r3 * r3, (1.0 - r4 * r4) + slack * r4 * r4
        per_length2 = 1.0 / sqrt((1.0 - r2 * r2) + slack * r2 * r2 + _JITTER)
        p, x = ((r23 - r2 * r3) + slack * r2 * r3) * per_length2, ((r24 - r2 * r4) + slack * r2 * r4) * per_length2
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
        coupling += load(_WEIGHTS, node) * (
            r2 * q * (z + y * phi2) * per_length2
            + r3 * (x * phi2 + c34 * phi3 / length3 + length4 * phi4)
            + r4 * (p * phi2 + length3 * phi3 + c34 * phi4 / length4)
        )
    uncoupled = 0.5 * _three_fields(_angle(tables, k, a), _angle(tables, k, b), _angle(tables, a, b))
    return uncoupled + total(coupling) / (4 * pi**2)


@inline
def _fill_angles(fields: Fields) -> None:
    for a in range(fields.P):
        for b in range(0, len(fields.s), WIDTH):
            lengths = _length(splat(fields.variance[a])) * _length(load(fields.variance, b))
            cosine = where(load(fields.identity, (a, b)) > 0.0, 1.0, _clip(load(fields.C, (a, b)) / lengths))
            sine, overlap = _sine_and_overlap(cosine)
            store(fields.tables, (_COSINE, a, b), cosine)
            store(fields.tables, (_SINE, a, b), sine)
            store(fields.tables, (_OVERLAP, a, b), overlap)


@inline
def _row(fields: Fields, gate: int, a: int, mirror: int) -> float:
    """The terms (a, b) of ⟨θ(x_gate) Δ²⟩, over all b. Those with b ≠ `mirror` count twice if `mirror` ≠ a."""
    tables, weights, result = fields.tables, fields.weights, splat(0.0)
    for b in range(0, len(fields.s), WIDTH):
        factor = weights[WEIGHT, a] * load(weights, (WEIGHT, b))
        if mirror != a:
            factor *= 2.0 - load(fields.identity, (mirror, b))
        factor = where(load(fields.identity, (a, b)) > 0.0, weights[SQUARE, a], factor)
        result += factor * _three_fields(_angle(tables, gate, a), _angles(tables, gate, b), _angles(tables, a, b))
    return total(result)


@inline
def _mean_square(fields: Fields, i: int, k: int) -> float:
    """⟨θ(x_i) θ(x_k) Δ²⟩ without the noise, for weights that include the lengths."""
    tables, weights, result = fields.tables, fields.weights, 0.0
    if i == k:
        for a in range(fields.P):
            result += _row(fields, i, a, a)
        return result
    # For nearly parallel students the integral's errors cancel only if it is used for every term.
    closed = abs(tables[_COSINE, i, k]) < _NEARLY_PARALLEL
    if closed:
        result = _row(fields, k, i, k) + _row(fields, i, k, i)
        for a in range(0, len(fields.s), WIDTH):
            outside = 1.0 - load(fields.identity, (i, a)) - load(fields.identity, (k, a))
            result += total(outside * load(weights, (SQUARE, a)) * _two_gates(tables, i, k, a))
    for a in range(fields.P):
        for b in range(a if closed else a + 1):
            factor = weights[SQUARE, a] if a == b else 2 * weights[WEIGHT, a] * weights[WEIGHT, b]
            if factor != 0.0 and not (closed and (a in (i, k) or b in (i, k))):
                result += factor * four_fields(tables, i, k, a, b)
    return result


@kernel
def fill_noise(fields: Fields) -> None:
    weights = fields.weights
    _fill_angles(fields)
    for i in range(fields.K):
        for k in range(i + 1):
            weigh_pair(fields, i, k)
            for b in range(0, len(fields.s), WIDTH):
                length = _length(load(fields.variance, b))
                store(weights, (WEIGHT, b), load(weights, (WEIGHT, b)) * length)
                store(weights, (SQUARE, b), load(weights, (SQUARE, b)) * length * length)
            both = fields.tables[_OVERLAP, i, k] * (0.5 / pi)
            set_noise(fields, i, k, fields.now[0].sigma2 * both + _mean_square(fields, i, k))
