"""g(x) = erf(x/√2), the activation of Saad and Rattray. Its averages are those of Saad and Solla (1995).

For fields u and w with the variances a and b and the covariance c,

    ⟨g(u) g(w)⟩   = (2/π) asin(c / √((1 + a)(1 + b))),
    ⟨g'(u) g'(w)⟩ = (2/π) / √((1 + a)(1 + b) − c²),
    ⟨g''(u) g(w)⟩ = −⟨g'(u) g'(w)⟩ c / (1 + a).

A factor g'_i g'_k is a Gaussian weight, so it only changes the covariance of the fields from C to

    S = C − C[:, (i, k)] (I + C[(i, k), (i, k)])⁻¹ C[(i, k), :],

and the η² term of Eq. (3) is

    ⟨g'_i g'_k Δ²⟩ = ⟨g'_i g'_k⟩ (σ² + (2/π) Σ_ab s_a s_b asin(S_ab / √((1 + S_aa)(1 + S_bb)))).
"""

from math import pi

import numpy as np

from ...compiled.elementary import asin, rough_erf_and_gaussian
from ...compiled.jit import inline
from ...compiled.lanes import WIDTH, Array, Bits, Lanes, add_to, gather, load, splat, sqrt, store, total
from ..averages.fields import FREE_ROW, MEAN, MEAN_BAR, MEAN_SQUARE, MEAN_SQUARE_BAR, Fields, FieldsBar, pair_covariance
from ..averages.hermite import BLUR, add_bump, normal_law
from . import SATURATING

TRAITS = SATURATING
SLOPE_AT_ZERO = (2 / pi) ** 0.5
# These are rows of the scratch array. `condition` fills the first six, and the adjoint uses the last three.
ON_I, ON_K, WITH_I, WITH_K, S_DIAGONAL, SCALE, _VIA_I, _VIA_K, _DIAGONAL_BAR = range(FREE_ROW, FREE_ROW + 9)

# Seven lanes hold Gauss-Legendre nodes θ from 0 to π/4 for `F_square`, and the last holds the constant term.
_nodes, _weights = np.polynomial.legendre.leggauss(WIDTH - 1)
_PRECISIONS, _NODE_WEIGHTS = np.append(np.cos(pi / 8 * (_nodes + 1)) ** -2, 0.0), np.append(-_weights / 2, 1.0)
_SMALL_VARIANCE = 3e-6


@inline
def response(x: Lanes) -> tuple[Lanes, Lanes]:
    value, gaussian = rough_erf_and_gaussian(x)
    return value, SLOPE_AT_ZERO * gaussian


@inline
def product(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    return (2 / pi) * asin(c / sqrt((1.0 + a) * (1.0 + b)))


@inline
def slopes(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    mean_slopes = (2 / pi) / sqrt((1.0 + a) * (1.0 + b) - c * c)
    return mean_slopes, mean_slopes * c * (-1.0 / (1.0 + a))


@inline
def condition(fields: Fields, i: Bits, k: Bits, soft_i: float, soft_k: float) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Prepare the covariance S under the weight g'_i g'_k, for one pair of students in each lane.

    For `tanh`, student i can be the softer step erf(x/√(2 soft_i)), and likewise k. Let W be the inverse of
    diag(soft_i, soft_k) + C[(i, k), (i, k)]. For each unit a this fills (WITH_I, WITH_K) = C[a, (i, k)] and
    (ON_I, ON_K) = W C[(i, k), a], so that

        S_ab = C_ab − ON_I[a] WITH_I[b] − ON_K[a] WITH_K[b],

    and also S_DIAGONAL = S_aa and SCALE = 1/√(1 + S_aa). It returns ⟨g'_i g'_k⟩, W_ii, W_kk and W_ik.
    """
    C, variance, scratch = fields.C, fields.variance, fields.scratch
    Cii, Ckk, Cik = pair_covariance(fields, i, k)
    inverse = 1.0 / ((soft_i + Cii) * (soft_k + Ckk) - Cik * Cik)
    Wii, Wkk, Wik = (soft_k + Ckk) * inverse, (soft_i + Cii) * inverse, -1.0 * Cik * inverse
    for a in range(fields.P):
        with_i, with_k = gather(C, a, i), gather(C, a, k)
        on_i, on_k = Wii * with_i + Wik * with_k, Wik * with_i + Wkk * with_k
        store(scratch, (a, ON_I), on_i)
        store(scratch, (a, ON_K), on_k)
        store(scratch, (a, WITH_I), with_i)
        store(scratch, (a, WITH_K), with_k)
        own = variance[a] - on_i * with_i - on_k * with_k
        store(scratch, (a, S_DIAGONAL), own)
        store(scratch, (a, SCALE), 1.0 / sqrt(1.0 + own))
    return (2 / pi) * sqrt(inverse), Wii, Wkk, Wik


@inline
def conditioned(C: Array, scratch: Array, a: int, b: int) -> Lanes:
    """Return S_ab for a ≠ b, after `condition`."""
    S = C[a, b] - load(scratch, (a, ON_I)) * load(scratch, (b, WITH_I))
    return S - load(scratch, (a, ON_K)) * load(scratch, (b, WITH_K))


@inline
def _sine(S: Lanes, scratch: Array, a: int, b: int) -> Lanes:
    """Return S_ab / √((1 + S_aa)(1 + S_bb))."""
    return S * (load(scratch, (a, SCALE)) * load(scratch, (b, SCALE)))


@inline
def gradient_noise(fields: Fields, i: Bits, k: Bits) -> Lanes:
    """Return ⟨g'_i g'_k Δ²⟩, after `weigh_pairs`. The sum is symmetric in a and b, so only half is taken."""
    C, scratch = fields.C, fields.scratch
    mean_slopes = condition(fields, i, k, 1.0, 1.0)[0]
    half_sum = splat(0.0)
    for a in range(fields.P):
        half_sum += 0.5 * load(scratch, (a, MEAN_SQUARE)) * asin(_sine(load(scratch, (a, S_DIAGONAL)), scratch, a, a))
        row = splat(0.0)
        for b in range(a):
            row += load(scratch, (b, MEAN)) * asin(_sine(conditioned(C, scratch, a, b), scratch, a, b))
        half_sum += load(scratch, (a, MEAN)) * row
    return mean_slopes * (fields.conditions[0].sigma2 + (4 / pi) * half_sum)


@inline
def _bounded_overlap(fields: Fields, i: int, a: int) -> float:
    """Return C_ia, kept near what real vectors allow. Finite differences around a tiny student go far beyond that."""
    bound = 2 * np.sqrt(max(fields.variance[i] * fields.variance[a], 0.0))
    return float(min(max(fields.C[i, a], -bound), bound))


@inline
def F_square(fields: Fields, i: int) -> float:
    """Return ⟨g_i² Δ²⟩, after `weigh_pair`. Each lane takes one node of the integral in

        g(x)² = 1 − (4/π) ∫ exp(−x² / (2 cos²θ)) dθ,        from θ = 0 to π/4,

    whose integrand is again a Gaussian weight.
    """
    C, weights, scratch, Q = fields.C, fields.pair_weights, fields.scratch, max(fields.variance[i], 1e-280)
    # For a tiny student the two terms would cancel. There g is linear, so its field can be magnified in g_i².
    magnified = max(1.0, _SMALL_VARIANCE / Q)
    precision = magnified * load(_PRECISIONS, 0)
    shrinkage = precision / (1.0 + precision * Q)  # The weight turns C into S = C − shrinkage × C_i C_iᵀ.
    arcsines = splat(0.0)
    for a in range(fields.P):
        with_a = _bounded_overlap(fields, i, a)
        S = fields.variance[a] - shrinkage * with_a * with_a
        store(scratch, (a, SCALE), 1.0 / sqrt(1.0 + S))
        arcsines += weights[MEAN_SQUARE, a] * asin(_sine(S, scratch, a, a))
        for b in range(a):
            S = C[a, b] - shrinkage * with_a * _bounded_overlap(fields, i, b)
            arcsines += 2 * weights[MEAN, a] * weights[MEAN, b] * asin(_sine(S, scratch, a, b))
    mean_square = fields.conditions[0].sigma2 + (2 / pi) * arcsines
    return total(load(_NODE_WEIGHTS, 0) * mean_square / sqrt(1.0 + precision * Q)) / magnified


@inline
def add_step(out: Array, mean: Lanes, sigma: float, softness: float, height: float) -> None:
    """Add to `out` the Hermite coefficients of height × erf(x/√(2 softness)), which is an integrated bump."""
    width = np.sqrt(softness + sigma * sigma - BLUR)
    t = mean * (1 / width)
    probability, density = normal_law(t)
    add_to(out, 0, height * (2.0 * probability - 1.0))
    add_bump(out, t, density, sigma, width, (0.0, 2 * height, 0.0))


@inline
def expand(mean: Lanes, sigma: float, out: Array) -> None:
    add_step(out, mean, sigma, 1.0, 1.0)


@inline
def slopes_adjoint(a: Lanes, b: Lanes, c: Lanes, slopes_bar: Lanes, curvature_bar: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Return the derivatives of slopes_bar × ⟨g' g'⟩ + curvature_bar × ⟨g'' g⟩ by a, b and c."""
    mean_slopes, curvature = slopes(a, b, c)
    per_a = 1.0 / (1.0 + a)
    determinant_bar = (
        (slopes_bar * mean_slopes + curvature_bar * curvature) * mean_slopes * mean_slopes * (-(pi**2) / 8)
    )
    return (
        determinant_bar * (1.0 + b) - curvature_bar * curvature * per_a,
        determinant_bar * (1.0 + a),
        -2.0 * c * determinant_bar - curvature_bar * mean_slopes * per_a,
    )


@inline
def _arcsines_adjoint(fields: Fields, C_bar: Array, factor: Lanes) -> Lanes:
    """Differentiate factor × Σ_ab s_a s_b asin(sine_ab), and return half of the sum without the factor.

    With S_bar for the derivative by S, this adds the part that goes straight to C to `C_bar`, leaves
    Σ_b S_bar_ab ON_I[b] in the row _VIA_I and likewise for k, and fills MEAN_BAR and MEAN_SQUARE_BAR.
    """
    C, scratch = fields.C, fields.scratch
    half_sum = splat(0.0)
    for a in range(fields.P):
        on_i, on_k, weight = load(scratch, (a, ON_I)), load(scratch, (a, ON_K)), load(scratch, (a, MEAN))
        sine = _sine(load(scratch, (a, S_DIAGONAL)), scratch, a, a)
        angle, sine_bar = asin(sine), factor * load(scratch, (a, MEAN_SQUARE)) / sqrt(1.0 - sine * sine)
        store(scratch, (a, MEAN_SQUARE_BAR), factor * angle)
        half_sum += 0.5 * load(scratch, (a, MEAN_SQUARE)) * angle
        diagonal = sine_bar * (sine - 1.0)  # This becomes minus the derivative by ln(1 + S_aa).
        via_i = via_k = row = splat(0.0)
        for b in range(a):
            sine = _sine(conditioned(C, scratch, a, b), scratch, a, b)
            angle, sine_bar = asin(sine), factor * weight * load(scratch, (b, MEAN)) / sqrt(1.0 - sine * sine)
            S_bar = _sine(sine_bar, scratch, a, b)
            if b < fields.K:  # No control can change the teachers' overlaps.
                C_bar[a, b] += 2 * total(S_bar)
            row += load(scratch, (b, MEAN)) * angle
            via_i += S_bar * load(scratch, (b, ON_I))
            via_k += S_bar * load(scratch, (b, ON_K))
            diagonal += sine_bar * sine
            add_to(scratch, (b, MEAN_BAR), 2.0 * factor * weight * angle)
            add_to(scratch, (b, _VIA_I), S_bar * on_i)
            add_to(scratch, (b, _VIA_K), S_bar * on_k)
            add_to(scratch, (b, _DIAGONAL_BAR), sine_bar * sine)
        store(scratch, (a, MEAN_BAR), 2.0 * factor * row)
        store(scratch, (a, _VIA_I), via_i)
        store(scratch, (a, _VIA_K), via_k)
        store(scratch, (a, _DIAGONAL_BAR), diagonal)
        half_sum += weight * row
    return half_sum


@inline
def gradient_noise_adjoint(fields: Fields, bar: FieldsBar, first: int, weight: Lanes) -> Lanes:
    """Add the derivatives of weight × ⟨g'_i g'_k Δ²⟩ to `bar`, and return the average; see `averages/adjoint.py`."""
    K, pairs, scratch, C_bar = fields.K, fields.pairs, fields.scratch, bar.C
    mean_slopes, Wii, Wkk, Wik = condition(fields, load(pairs, (0, first)), load(pairs, (1, first)), 1.0, 1.0)
    noise = mean_slopes * (
        fields.conditions[0].sigma2 + (4 / pi) * _arcsines_adjoint(fields, C_bar, (2 / pi) * weight * mean_slopes)
    )

    # Besides its direct dependence on C, S depends on the rows C[i] and C[k], and on W.
    lanes = min(WIDTH, K * (K + 1) // 2 - first)
    ii_bar, kk_bar, ik_bar = -0.5 * weight * noise * Wii, -0.5 * weight * noise * Wkk, -1.0 * weight * noise * Wik
    for a in range(fields.P):
        on_i, on_k = load(scratch, (a, ON_I)), load(scratch, (a, ON_K))
        diagonal = _sine(load(scratch, (a, _DIAGONAL_BAR)), scratch, a, a)
        if a < K:
            C_bar[a, a] -= total(diagonal)
        via_i, via_k = load(scratch, (a, _VIA_I)) - diagonal * on_i, load(scratch, (a, _VIA_K)) - diagonal * on_k
        ii_bar += on_i * via_i
        kk_bar += on_k * via_k
        ik_bar += 2.0 * on_i * via_k
        store(scratch, (a, _VIA_I), via_i)
        store(scratch, (a, _VIA_K), via_k)
        for lane in range(lanes):
            C_bar[a, pairs[0, first + lane]] -= 2 * scratch[a, _VIA_I, lane]
            C_bar[a, pairs[1, first + lane]] -= 2 * scratch[a, _VIA_K, lane]
    store(scratch, (0, _VIA_I), ii_bar)
    store(scratch, (0, _VIA_K), kk_bar)
    store(scratch, (0, _DIAGONAL_BAR), ik_bar)
    for lane in range(lanes):
        i, k = pairs[0, first + lane], pairs[1, first + lane]
        C_bar[i, i] += scratch[0, _VIA_I, lane]
        C_bar[k, k] += scratch[0, _VIA_K, lane]
        C_bar[i, k] += scratch[0, _DIAGONAL_BAR, lane]
    return noise
