"""g(x) = tanh(x). The averages take it as a sum of five erfs, and so hold at any variance."""

from math import pi

import numpy as np

from ...compiled.elementary import asin, expm1
from ...compiled.jit import inline
from ...compiled.lanes import Array, Bits, Lanes, copysign, fabs, load, splat, sqrt, store
from ..fields import SQUARE, WEIGHT, Fields
from . import APPROXIMATE, SATURATING, erf

TRAITS = SATURATING._replace(tolerance=APPROXIMATE, dear_noise=True)
# Σ HEIGHTS erf(x/√(2 SOFTNESSES)), fitted by least squares on (0, 12), is within 1.5e-6 of tanh.
HEIGHTS = np.array([0.04641944149285, 0.29994104429913, 0.42738671997206, 0.20355298195665, 0.02269981227931])
SOFTNESSES = np.array([0.20018934856443, 0.39100818819670, 0.76069162825797, 1.49187067255621, 2.95548898471883])
_TERMS = len(HEIGHTS)
_SCALES = erf.SCALE + 1  # rows of the scratch array, one for each term


@inline
def response(x: Lanes) -> tuple[Lanes, Lanes]:
    """Return g(x) and g'(x). With e = exp(-2|x|) - 1, |tanh x| = |e|/(2 + e), which keeps its digits near 0."""
    e = expm1(-2.0 * fabs(x))
    value = fabs(e) / (2.0 + e)
    return copysign(value, x), 1.0 - value * value


@inline
def expand(mean: Lanes, sigma: float, out: Array) -> None:
    for m in range(_TERMS):
        erf.add_step(out, mean, sigma, SOFTNESSES[m], HEIGHTS[m])


@inline
def product(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    result = splat(0.0)
    for m in range(_TERMS):
        for n in range(_TERMS):
            x, y = 1 / SOFTNESSES[m], 1 / SOFTNESSES[n]
            result += HEIGHTS[m] * HEIGHTS[n] * erf.product(x * a, y * b, np.sqrt(x * y) * c)
    return result


@inline
def slopes(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    both = bend = splat(0.0)
    for m in range(_TERMS):
        for n in range(_TERMS):
            x, y = 1 / SOFTNESSES[m], 1 / SOFTNESSES[n]
            one_both, one_bend = erf.slopes(x * a, y * b, np.sqrt(x * y) * c)
            both += HEIGHTS[m] * HEIGHTS[n] * np.sqrt(x * y) * one_both
            bend += HEIGHTS[m] * HEIGHTS[n] * x * one_bend
    return both, bend


@inline
def _arcsines(S: Lanes, scratch: Array, a: int, b: int) -> Lanes:
    result = splat(0.0)
    for m in range(_TERMS):
        scaled, row = S * load(scratch, (a, _SCALES + m)), splat(0.0)
        for n in range(_TERMS):
            row += HEIGHTS[n] * asin(scaled * load(scratch, (b, _SCALES + n)))
        result += HEIGHTS[m] * row
    return result


@inline
def _mean_square(fields: Fields) -> Lanes:
    """⟨Δ²⟩, after `erf.condition`."""
    scratch, half = fields.scratch, splat(0.0)
    for a in range(fields.P):
        own = load(scratch, (a, erf.OWN))
        for m in range(_TERMS):
            store(scratch, (a, _SCALES + m), 1.0 / sqrt(SOFTNESSES[m] + own))
        half += 0.5 * load(scratch, (a, SQUARE)) * _arcsines(own, scratch, a, a)
        for b in range(a):
            weights = load(scratch, (a, WEIGHT)) * load(scratch, (b, WEIGHT))
            half += weights * _arcsines(erf.conditioned(fields.C, scratch, a, b), scratch, a, b)
    return fields.now[0].sigma2 + (4 / pi) * half


@inline
def gradient_noise(fields: Fields, i: Bits, k: Bits) -> Lanes:
    result = splat(0.0)
    for m in range(_TERMS):
        for n in range(_TERMS):
            both = erf.condition(fields, i, k, SOFTNESSES[m], SOFTNESSES[n])[0]
            result += HEIGHTS[m] * HEIGHTS[n] * both * _mean_square(fields)
    return result
