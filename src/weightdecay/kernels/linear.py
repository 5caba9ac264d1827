"""g(x) = x and its Gaussian averages. `activations` says what each function returns."""

from .fields import Fields
from .jit import inline, subroutine
from .lanes import WIDTH, Array, Bits, Lanes, load, splat, total


@inline
def response(x: Lanes) -> tuple[Lanes, Lanes]:
    return x, splat(1.0)


@inline
def mean_slope(a: Lanes) -> Lanes:
    return splat(1.0)


@inline
def product(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    return c


@inline
def slopes(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    return splat(1.0), splat(0.0)


@subroutine
def gradient_noise(fields: Fields, sigma2: float, i: Bits, k: Bits, scratch: Array) -> Lanes:
    square = splat(0.0)
    for a in range(len(fields.C)):
        for b in range(0, len(fields.s), WIDTH):
            square += fields.s[a] * load(fields.C, (a, b)) * load(fields.s, b)
    return splat(sigma2 + total(square))
