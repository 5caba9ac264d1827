"""All that the kernels know of an activation g, chosen by its number.

In the averages, u and w are Gaussian with variances a and b and covariance c.
"""

from . import erf, linear, relu
from .fields import Fields
from .jit import inline
from .lanes import Array, Bits, Lanes

ERF, LINEAR, RELU = range(3)
CODES = {"erf": ERF, "linear": LINEAR, "relu": RELU}
SCRATCH_ROWS = 8


@inline
def response(g: int, x: Lanes) -> tuple[Lanes, Lanes]:
    """g(x) and g'(x)."""
    if g == ERF:
        return erf.response(x)
    return linear.response(x) if g == LINEAR else relu.response(x)


@inline
def mean_slope(g: int, a: Lanes) -> Lanes:
    """⟨g'(u)⟩."""
    if g == ERF:
        return erf.mean_slope(a)
    return linear.mean_slope(a) if g == LINEAR else relu.mean_slope(a)


@inline
def product(g: int, a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """⟨g(u) g(w)⟩."""
    if g == ERF:
        return erf.product(a, b, c)
    return linear.product(a, b, c) if g == LINEAR else relu.product(a, b, c)


@inline
def mixed_product(g: int, h: int, a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """⟨g(u) h(w)⟩ for two different activations.

    Of any two, one is odd and the odd part of the other is linear, so Stein's lemma is enough.
    """
    return c * mean_slope(g, a) * mean_slope(h, b)


@inline
def slopes(g: int, a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    """⟨g'(u) g'(w)⟩ and ⟨g''(u) g(w)⟩."""
    if g == ERF:
        return erf.slopes(a, b, c)
    return linear.slopes(a, b, c) if g == LINEAR else relu.slopes(a, b, c)


@inline
def gradient_noise(g: int, fields: Fields, sigma2: float, i: Bits, k: Bits, scratch: Array) -> Lanes:
    """⟨g'(x_i) g'(x_k) (Δ² + σ²)⟩ for a pair of students a lane. scratch: (P, SCRATCH_ROWS, WIDTH)."""
    if g == ERF:
        return erf.gradient_noise(fields, sigma2, i, k, scratch)
    if g == LINEAR:
        return linear.gradient_noise(fields, sigma2, i, k, scratch)
    return relu.gradient_noise(fields, sigma2, i, k, scratch)
