"""g(x) = erf(x/√2) and its Gaussian averages. `activations` says what each function returns."""

from math import pi

from .elementary import asin, erf_and_gaussian
from .fields import Fields, pair_covariance
from .jit import inline
from .lanes import Array, Bits, Lanes, gather, load, splat, sqrt, store

SLOPE_AT_ZERO = (2 / pi) ** 0.5
ON_I, ON_K, WITH_I, WITH_K, SCALE = range(5)  # rows of the scratch array that `condition` fills


@inline
def response(x: Lanes) -> tuple[Lanes, Lanes]:
    value, gaussian = erf_and_gaussian(x)
    return value, SLOPE_AT_ZERO * gaussian


@inline
def mean_slope(a: Lanes) -> Lanes:
    return SLOPE_AT_ZERO / sqrt(1.0 + a)


@inline
def product(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    return (2 / pi) * asin(c / sqrt((1.0 + a) * (1.0 + b)))


@inline
def slopes(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    both = (2 / pi) / sqrt((1.0 + a) * (1.0 + b) - c * c)
    return both, both * c * (-1.0 / (1.0 + a))


@inline
def condition(C: Array, i: Bits, k: Bits, scratch: Array) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The weight g'(x_i) g'(x_k) is Gaussian, so it only changes the covariance of the fields, to

        S_ab = C_ab - ON_I[a] WITH_I[b] - ON_K[a] WITH_K[b].

    Fills those rows and SCALE[a] = 1/√(1 + S_aa). Returns ⟨g'_i g'_k⟩ and the entries ii, kk, ik
    of the inverse of (1 + the pair's covariance).
    """
    Cii, Ckk, Cik = pair_covariance(C, i, k)
    inverse = 1.0 / ((1.0 + Cii) * (1.0 + Ckk) - Cik * Cik)
    Mii, Mkk, Mik = (1.0 + Ckk) * inverse, (1.0 + Cii) * inverse, -1.0 * Cik * inverse
    for a in range(len(C)):
        with_i, with_k = gather(C, a, i), gather(C, a, k)
        on_i, on_k = Mii * with_i + Mik * with_k, Mik * with_i + Mkk * with_k
        store(scratch, (a, ON_I), on_i)
        store(scratch, (a, ON_K), on_k)
        store(scratch, (a, WITH_I), with_i)
        store(scratch, (a, WITH_K), with_k)
        store(scratch, (a, SCALE), 1.0 / sqrt(1.0 + C[a, a] - on_i * with_i - on_k * with_k))
    return (2 / pi) * sqrt(inverse), Mii, Mkk, Mik


@inline
def sine(C: Array, scratch: Array, a: int, b: int) -> Lanes:
    """S_ab / √((1 + S_aa)(1 + S_bb)), after `condition`."""
    S = C[a, b] - load(scratch, (a, ON_I)) * load(scratch, (b, WITH_I))
    S -= load(scratch, (a, ON_K)) * load(scratch, (b, WITH_K))
    return S * (load(scratch, (a, SCALE)) * load(scratch, (b, SCALE)))


@inline
def gradient_noise(fields: Fields, sigma2: float, i: Bits, k: Bits, scratch: Array) -> Lanes:
    C, s = fields.C, fields.s
    both = condition(C, i, k, scratch)[0]
    half = splat(0.0)
    for a in range(len(C)):
        row = 0.5 * s[a] * asin(sine(C, scratch, a, a))
        for b in range(a):
            row += s[b] * asin(sine(C, scratch, a, b))
        half += s[a] * row
    return both * (sigma2 + (4 / pi) * half)
