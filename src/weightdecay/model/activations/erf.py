"""g(x) = erf(x/√2)."""

from math import pi

import numpy as np

from ...compiled.elementary import asin, rough_erf_and_gaussian
from ...compiled.jit import inline
from ...compiled.lanes import WIDTH, Array, Bits, Lanes, add_to, gather, load, splat, sqrt, store, total
from ..fields import FREE, SQUARE, SQUARE_BAR, WEIGHT, WEIGHT_BAR, Fields, FieldsBar, pair_covariance
from ..hermite import BLUR, add_bump, normal_law
from . import SATURATING

TRAITS = SATURATING
SLOPE_AT_ZERO = (2 / pi) ** 0.5
ON_I, ON_K, WITH_I, WITH_K, OWN, SCALE, _VIA_I, _VIA_K, _DIAGONAL = range(FREE, FREE + 9)  # rows of the scratch array


@inline
def response(x: Lanes) -> tuple[Lanes, Lanes]:
    value, gaussian = rough_erf_and_gaussian(x)
    return value, SLOPE_AT_ZERO * gaussian


@inline
def add_step(out: Array, mean: Lanes, sigma: float, softness: float, height: float) -> None:
    """Add the coefficients of height × erf(x/√(2 softness))."""
    width = np.sqrt(softness + sigma * sigma - BLUR)
    t = mean * (1 / width)
    above, density = normal_law(t)
    add_to(out, 0, height * (2.0 * above - 1.0))
    add_bump(out, t, density, sigma, width, (0.0, 2 * height, 0.0))


@inline
def expand(mean: Lanes, sigma: float, out: Array) -> None:
    add_step(out, mean, sigma, 1.0, 1.0)


@inline
def product(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    return (2 / pi) * asin(c / sqrt((1.0 + a) * (1.0 + b)))


@inline
def slopes(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    both = (2 / pi) / sqrt((1.0 + a) * (1.0 + b) - c * c)
    return both, both * c * (-1.0 / (1.0 + a))


@inline
def condition(fields: Fields, i: Bits, k: Bits, soft_i: float, soft_k: float) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """For g_i = erf(x/√(2 soft_i)), the weight g'_i g'_k is Gaussian. It only changes the covariance of the fields, to

        S_ab = C_ab - ON_I[a] WITH_I[b] - ON_K[a] WITH_K[b].

    Fills those rows and OWN[a] = S_aa. Returns ⟨g'_i g'_k⟩ and the entries ii, kk, ik of the
    inverse of (the softnesses + the pair's covariance).
    """
    C, variance, scratch = fields.C, fields.variance, fields.scratch
    Cii, Ckk, Cik = pair_covariance(fields, i, k)
    inverse = 1.0 / ((soft_i + Cii) * (soft_k + Ckk) - Cik * Cik)
    Mii, Mkk, Mik = (soft_k + Ckk) * inverse, (soft_i + Cii) * inverse, -1.0 * Cik * inverse
    for a in range(fields.P):
        with_i, with_k = gather(C, a, i), gather(C, a, k)
        on_i, on_k = Mii * with_i + Mik * with_k, Mik * with_i + Mkk * with_k
        store(scratch, (a, ON_I), on_i)
        store(scratch, (a, ON_K), on_k)
        store(scratch, (a, WITH_I), with_i)
        store(scratch, (a, WITH_K), with_k)
        own = variance[a] - on_i * with_i - on_k * with_k
        store(scratch, (a, OWN), own)
        store(scratch, (a, SCALE), 1.0 / sqrt(1.0 + own))
    return (2 / pi) * sqrt(inverse), Mii, Mkk, Mik


@inline
def conditioned(C: Array, scratch: Array, a: int, b: int) -> Lanes:
    """S_ab for a ≠ b, after `condition`."""
    S = C[a, b] - load(scratch, (a, ON_I)) * load(scratch, (b, WITH_I))
    return S - load(scratch, (a, ON_K)) * load(scratch, (b, WITH_K))


@inline
def _sine(S: Lanes, scratch: Array, a: int, b: int) -> Lanes:
    return S * (load(scratch, (a, SCALE)) * load(scratch, (b, SCALE)))


@inline
def gradient_noise(fields: Fields, i: Bits, k: Bits) -> Lanes:
    C, scratch = fields.C, fields.scratch
    both = condition(fields, i, k, 1.0, 1.0)[0]
    half = splat(0.0)
    for a in range(fields.P):
        half += 0.5 * load(scratch, (a, SQUARE)) * asin(_sine(load(scratch, (a, OWN)), scratch, a, a))
        row = splat(0.0)
        for b in range(a):
            row += load(scratch, (b, WEIGHT)) * asin(_sine(conditioned(C, scratch, a, b), scratch, a, b))
        half += load(scratch, (a, WEIGHT)) * row
    return both * (fields.now[0].sigma2 + (4 / pi) * half)


@inline
def slopes_back(a: Lanes, b: Lanes, c: Lanes, both_bar: Lanes, bend_bar: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    both, bend = slopes(a, b, c)
    per_a = 1.0 / (1.0 + a)
    determinant_bar = (both_bar * both + bend_bar * bend) * both * both * (-(pi**2) / 8)
    return (
        determinant_bar * (1.0 + b) - bend_bar * bend * per_a,
        determinant_bar * (1.0 + a),
        -2.0 * c * determinant_bar - bend_bar * both * per_a,
    )


@inline
def _arcsines_back(fields: Fields, C_bar: Array, factor: Lanes) -> Lanes:
    """Take the multipliers of factor × Σ s_a s_b asin(sine_ab) back to C and to the rows of `condition`."""
    C, scratch = fields.C, fields.scratch
    half = splat(0.0)
    for a in range(fields.P):
        on_i, on_k, weight = load(scratch, (a, ON_I)), load(scratch, (a, ON_K)), load(scratch, (a, WEIGHT))
        sine = _sine(load(scratch, (a, OWN)), scratch, a, a)
        angle, sine_bar = asin(sine), factor * load(scratch, (a, SQUARE)) / sqrt(1.0 - sine * sine)
        store(scratch, (a, SQUARE_BAR), factor * angle)
        half += 0.5 * load(scratch, (a, SQUARE)) * angle
        diagonal = sine_bar * (sine - 1.0)  # minus the derivative by ln(1 + S_aa)
        via_i = via_k = row = splat(0.0)
        for b in range(a):
            sine = _sine(conditioned(C, scratch, a, b), scratch, a, b)
            angle, sine_bar = asin(sine), factor * weight * load(scratch, (b, WEIGHT)) / sqrt(1.0 - sine * sine)
            S_bar = _sine(sine_bar, scratch, a, b)
            if b < fields.K:  # no control can change T
                C_bar[a, b] += 2 * total(S_bar)
            row += load(scratch, (b, WEIGHT)) * angle
            via_i += S_bar * load(scratch, (b, ON_I))
            via_k += S_bar * load(scratch, (b, ON_K))
            diagonal += sine_bar * sine
            add_to(scratch, (b, WEIGHT_BAR), 2.0 * factor * weight * angle)
            add_to(scratch, (b, _VIA_I), S_bar * on_i)
            add_to(scratch, (b, _VIA_K), S_bar * on_k)
            add_to(scratch, (b, _DIAGONAL), sine_bar * sine)
        store(scratch, (a, WEIGHT_BAR), 2.0 * factor * row)
        store(scratch, (a, _VIA_I), via_i)
        store(scratch, (a, _VIA_K), via_k)
        store(scratch, (a, _DIAGONAL), diagonal)
        half += weight * row
    return half


@inline
def gradient_noise_back(fields: Fields, bar: FieldsBar, first: int, weight: Lanes) -> Lanes:
    K, pairs, scratch, C_bar = fields.K, fields.pairs, fields.scratch, bar.C
    both, Mii, Mkk, Mik = condition(fields, load(pairs, (0, first)), load(pairs, (1, first)), 1.0, 1.0)
    noise = both * (fields.now[0].sigma2 + (4 / pi) * _arcsines_back(fields, C_bar, (2 / pi) * weight * both))

    # S depends on C directly, and through the rows and the 2 × 2 block of the pair.
    lanes = min(WIDTH, K * (K + 1) // 2 - first)
    ii_bar, kk_bar, ik_bar = -0.5 * weight * noise * Mii, -0.5 * weight * noise * Mkk, -1.0 * weight * noise * Mik
    for a in range(fields.P):
        on_i, on_k = load(scratch, (a, ON_I)), load(scratch, (a, ON_K))
        diagonal = _sine(load(scratch, (a, _DIAGONAL)), scratch, a, a)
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
    store(scratch, (0, _DIAGONAL), ik_bar)
    for lane in range(lanes):
        i, k = pairs[0, first + lane], pairs[1, first + lane]
        C_bar[i, i] += scratch[0, _VIA_I, lane]
        C_bar[k, k] += scratch[0, _VIA_K, lane]
        C_bar[i, k] += scratch[0, _DIAGONAL, lane]
    return noise
