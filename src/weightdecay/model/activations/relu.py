"""g(x) = max(x, 0), written x⁺. Its derivative is the step function θ(x).

For two fields of unit variance whose vectors are at the angle φ, both are positive on a wedge of opening π − φ, and

    ⟨u⁺ w⁺⟩ = (sin φ + (π − φ) cos φ) / 2π,        ⟨θ(u) θ(w)⟩ = (π − φ) / 2π,        ⟨δ(u) w⁺⟩ = sin φ / 2π.

The η² term is a sum of ⟨θ(x_i) θ(x_k) u_a⁺ u_b⁺⟩. That has a closed form if two of the four fields are the same.
Otherwise it takes one integral, which docs/methods.md derives, and whose integrand stays bounded for parallel vectors.
"""

from math import pi

import numpy as np

from ...compiled.elementary import asin, atan2
from ...compiled.jit import inline, kernel, subroutine
from ...compiled.lanes import WIDTH, Array, Lanes, load, maximum, minimum, splat, sqrt, store, total, where
from ..averages.fields import MEAN, MEAN_SQUARE, SCRATCH_TABLE, Fields, set_noise, weigh_pair
from ..averages.hermite import add_ramp
from . import Traits

TRAITS = Traits(kinked=True)
_TINY = 1e-140  # This variance stands in for zero. Its square is still a normal number.
_SHORTEST = 1e-12  # A student turns at a rate of one over its length, and a shorter one is treated as this long.
_JITTER = 2e-15  # This keeps a Cholesky factor accurate when its matrix is singular.
_NEARLY_PARALLEL = 0.999
_COSINE, _SINE, _OPENING = range(SCRATCH_TABLE, SCRATCH_TABLE + 3)  # These tables hold cos φ, sin φ and π − φ.

# The integrand has square-root singularities near t = 1, so the nodes are Gauss-Legendre in w, with t = 1 − w⁴.
_w, _weights = np.polynomial.legendre.leggauss(3 * WIDTH)
_w = (_w + 1) / 2
_ONE_MINUS_T2, _WEIGHTS = _w**4 * (2 - _w**4), 2 * _w**3 * _weights


@inline
def response(x: Lanes) -> tuple[Lanes, Lanes]:
    return maximum(x, 0.0), where(x > 0.0, 1.0, 0.0)


@inline
def expand(mean: Lanes, sigma: float, out: Array) -> None:
    probability, density = add_ramp(out, mean, sigma, sigma, 0.0)
    # The series converges slowly, so its last coefficient is made to carry all that is left of ⟨g²⟩.
    left = (mean * mean + sigma * sigma) * probability + sigma * mean * density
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
def _sine_and_opening(cosine: Lanes) -> tuple[Lanes, Lanes]:
    """Return sin φ and π − φ. They come from the same cosine, so that their errors cancel at φ = 0."""
    return sqrt((1.0 - cosine) * (1.0 + cosine)), pi / 2 + asin(cosine)


@inline
def product(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    lengths = _length(a) * _length(b)
    sine, opening = _sine_and_opening(_clip(c / lengths))
    return (lengths * sine + c * opening) * (0.5 / pi)


@inline
def slopes(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    sine, opening = _sine_and_opening(_clip(c / (_length(a) * _length(b))))
    return opening * (0.5 / pi), sine * _length(b) / maximum(_length(a), _SHORTEST) * (0.5 / pi)


@inline
def _angle(tables: Array, a: int, b: int) -> tuple[float, float, float]:
    """Return cos φ, sin φ and π − φ for the units a and b."""
    return tables[_COSINE, a, b], tables[_SINE, a, b], tables[_OPENING, a, b]


@inline
def _angles(tables: Array, a: int, b: int) -> tuple[Lanes, Lanes, Lanes]:
    """Return the same for unit a and the eight units from b on."""
    return load(tables, (_COSINE, a, b)), load(tables, (_SINE, a, b)), load(tables, (_OPENING, a, b))


@inline
def _three_fields(angle23: Lanes, angle24: Lanes, angle34: Lanes) -> Lanes:
    """Return ⟨θ(u₂) u₃⁺ u₄⁺⟩ for unit variances, from the angles between the three fields."""
    (r23, s23, o23), (r24, s24, o24), (r34, s34, o34) = angle23, angle24, angle34
    return (r34 * (o23 + o24 + o34 - pi) + r23 * s24 + r24 * s23 + s34) * (0.25 / pi)


@inline
def _two_gates(tables: Array, i: int, k: int, a: int) -> Lanes:
    """Return ⟨θ(x_i) θ(x_k) (u_a⁺)²⟩ for unit variances and the units from a on, if i and k are not parallel."""
    (r, s, o), (ri, si, oi), (rk, sk, ok) = _angle(tables, i, k), _angles(tables, i, a), _angles(tables, k, a)
    return (o + oi + ok - pi + ri * si + rk * sk + (2.0 * ri * rk - r * (ri * ri + rk * rk)) * (1 / s)) * (0.25 / pi)


@subroutine
def four_fields(tables: Array, i: int, k: int, a: int, b: int) -> float:
    """Return ⟨θ(u₁) θ(u₂) u₃⁺ u₄⁺⟩ for the fields i, k, a and b, with unit variances.

    The correlations r₂, r₃ and r₄ of u₁ are scaled by t. At t = 0 the average is half a three-field one, and Price's
    theorem gives its derivative by t, which is integrated up to t = 1 with one node in each lane.
    """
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
        # Each φ here is π minus the dihedral angle at one of the three vectors.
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
    """Fill the tables of cos φ, sin φ and π − φ for all pairs of units."""
    for a in range(fields.P):
        for b in range(0, len(fields.s), WIDTH):
            lengths = _length(splat(fields.variance[a])) * _length(load(fields.variance, b))
            cosine = where(load(fields.identity, (a, b)) > 0.0, 1.0, _clip(load(fields.C, (a, b)) / lengths))
            sine, opening = _sine_and_opening(cosine)
            store(fields.tables, (_COSINE, a, b), cosine)
            store(fields.tables, (_SINE, a, b), sine)
            store(fields.tables, (_OPENING, a, b), opening)


@inline
def _row(fields: Fields, gate: int, a: int, mirror: int) -> float:
    """Return Σ_b s_a s_b ⟨θ(x_gate) u_a⁺ u_b⁺⟩.

    If `mirror` is not a, each term also stands for the term (b, a), and counts twice unless b is a or `mirror`.
    """
    tables, weights, result = fields.tables, fields.pair_weights, splat(0.0)
    for b in range(0, len(fields.s), WIDTH):
        factor = weights[MEAN, a] * load(weights, (MEAN, b))
        if mirror != a:
            factor *= 2.0 - load(fields.identity, (mirror, b))
        factor = where(load(fields.identity, (a, b)) > 0.0, weights[MEAN_SQUARE, a], factor)
        result += factor * _three_fields(_angle(tables, gate, a), _angles(tables, gate, b), _angles(tables, a, b))
    return total(result)


@inline
def _mean_square(fields: Fields, i: int, k: int) -> float:
    """Return ⟨θ(x_i) θ(x_k) Δ²⟩ without the noise. Call `_weigh_pair_with_lengths` first."""
    tables, weights, result = fields.tables, fields.pair_weights, 0.0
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
            result += total(outside * load(weights, (MEAN_SQUARE, a)) * _two_gates(tables, i, k, a))
    for a in range(fields.P):
        for b in range(a if closed else a + 1):
            factor = weights[MEAN_SQUARE, a] if a == b else 2 * weights[MEAN, a] * weights[MEAN, b]
            if factor != 0.0 and not (closed and (a in (i, k) or b in (i, k))):
                result += factor * four_fields(tables, i, k, a, b)
    return result


@inline
def _weigh_pair_with_lengths(fields: Fields, i: int, k: int) -> None:
    """Do as `weigh_pair`, and multiply each weight by the length of its vector, since g(cx) = c g(x)."""
    weights = fields.pair_weights
    weigh_pair(fields, i, k)
    for b in range(0, len(fields.s), WIDTH):
        length = _length(load(fields.variance, b))
        store(weights, (MEAN, b), load(weights, (MEAN, b)) * length)
        store(weights, (MEAN_SQUARE, b), load(weights, (MEAN_SQUARE, b)) * length * length)


@kernel
def fill_noise(fields: Fields) -> None:
    """Fill V."""
    _fill_angles(fields)
    for i in range(fields.K):
        for k in range(i + 1):
            _weigh_pair_with_lengths(fields, i, k)
            both_active = fields.tables[_OPENING, i, k] * (0.5 / pi)
            set_noise(fields, i, k, fields.conditions[0].sigma2 * both_active + _mean_square(fields, i, k))


@kernel
def fill_F_square(fields: Fields) -> None:
    """Fill F_square. For unit variances, Stein's lemma reduces each of its terms to averages over three fields:

    ⟨(x⁺)² u⁺ w⁺⟩ = ⟨θ(x) u⁺ w⁺⟩ + C_xu ⟨θ(u) x⁺ w⁺⟩ + C_xw ⟨θ(w) x⁺ u⁺⟩.
    """
    tables, weights, conditions = fields.tables, fields.pair_weights, fields.conditions[0]
    _fill_angles(fields)
    for i in range(fields.K):
        _weigh_pair_with_lengths(fields, i, i)
        terms = splat(0.0)
        for a in range(fields.P):
            for b in range(0, len(fields.s), WIDTH):
                xu, xw, uw = _angle(tables, i, a), _angles(tables, i, b), _angles(tables, a, b)
                moment = _three_fields(xu, xw, uw)
                moment += xu[0] * _three_fields(xu, uw, xw) + xw[0] * _three_fields(xw, uw, xu)
                product_of_weights = weights[MEAN, a] * load(weights, (MEAN, b))
                terms += moment * where(
                    load(fields.identity, (a, b)) > 0.0, weights[MEAN_SQUARE, a], product_of_weights
                )
        mean_square = fields.variance[i] * (0.5 * conditions.sigma2 + total(terms))
        fields.F_square[i] = (1.0 + conditions.gain_variance) * mean_square
