"""g(x) = x Φ(x), with Φ the normal distribution function.

That is max(x, 0) blurred by a standard normal, less φ(x), so its averages over two fields follow from ReLU's. With
A = 1 + a, B = 1 + b, area = √(AB − c²) and angle = π/2 + asin(c/√(AB)),

    ⟨g(u) g(w)⟩ = (c × angle + (ab × area² + c²) / (AB × area)) / 2π.

By Price's theorem the other two are its derivative by c, and twice its derivative by a. The η² term takes a quadrature.
"""

from math import pi

import numpy as np

from ...compiled.elementary import asin
from ...compiled.jit import inline
from ...compiled.lanes import Array, Lanes, sqrt
from ..averages.hermite import BLUR, add_ramp, normal_law
from . import APPROXIMATE, Traits

TRAITS = Traits(tolerance=APPROXIMATE / 5)


@inline
def response(x: Lanes) -> tuple[Lanes, Lanes]:
    probability, density = normal_law(x)
    return x * probability, probability + x * density


@inline
def expand(mean: Lanes, sigma: float, out: Array) -> None:
    add_ramp(out, mean, sigma, np.sqrt(1.0 + sigma * sigma - BLUR), -1.0)


@inline
def _area_and_angle(A: Lanes, B: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    return sqrt(A * B - c * c), pi / 2 + asin(c / sqrt(A * B))


@inline
def product(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    A, B = 1.0 + a, 1.0 + b
    area, angle = _area_and_angle(A, B, c)
    return (c * angle + (a * b * area * area + c * c) / (A * B * area)) * (0.5 / pi)


@inline
def slopes(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    A, B = 1.0 + a, 1.0 + b
    area, angle = _area_and_angle(A, B, c)
    common = (1.0 / A + 1.0 / B + 1.0 / (area * area)) / area
    return (angle + c * common) * (0.5 / pi), (area * (A + 2.0) / (A * A) - B * common) * (0.5 / pi)
