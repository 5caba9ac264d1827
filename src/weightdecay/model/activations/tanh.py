"""g(x) = tanh(x).

The averages take it as a sum of five erfs, Σ_m HEIGHTS_m erf(x/√(2 SOFTNESSES_m)). Each is then a double or fourfold
sum of the formulas in `erf.py`, and holds at any variance.
"""

from math import pi

import numpy as np

from ...compiled.elementary import asin, expm1
from ...compiled.jit import inline
from ...compiled.lanes import Array, Bits, Lanes, copysign, fabs, load, splat, sqrt, store
from ..averages.fields import MEAN, MEAN_SQUARE, Fields
from . import APPROXIMATE, SATURATING, erf

TRAITS = SATURATING._replace(tolerance=APPROXIMATE, costly_noise=True)
# These were fitted to tanh by least squares from 0 to 12. The sum is within 1.5e-6 of it everywhere.
HEIGHTS = np.array([0.04641944149285, 0.29994104429913, 0.42738671997206, 0.20355298195665, 0.02269981227931])
SOFTNESSES = np.array([0.20018934856443, 0.39100818819670, 0.76069162825797, 1.49187067255621, 2.95548898471883])
_TERMS = len(HEIGHTS)
_SCALES = erf.SCALE + 1  # From this row on, the scratch array holds 1/√(SOFTNESSES_m + S_aa) for each m.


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
    mean_slopes = curvature = splat(0.0)
    for m in range(_TERMS):
        for n in range(_TERMS):
            x, y = 1 / SOFTNESSES[m], 1 / SOFTNESSES[n]
            term_slopes, term_curvature = erf.slopes(x * a, y * b, np.sqrt(x * y) * c)
            mean_slopes += HEIGHTS[m] * HEIGHTS[n] * np.sqrt(x * y) * term_slopes
            curvature += HEIGHTS[m] * HEIGHTS[n] * x * term_curvature
    return mean_slopes, curvature


@inline
def _arcsines(S: Lanes, scratch: Array, a: int, b: int) -> Lanes:
    """Return (π/2) ⟨g_a g_b⟩ for fields with the covariance S."""
    result = splat(0.0)
    for m in range(_TERMS):
        scaled, row = S * load(scratch, (a, _SCALES + m)), splat(0.0)
        for n in range(_TERMS):
            row += HEIGHTS[n] * asin(scaled * load(scratch, (b, _SCALES + n)))
        result += HEIGHTS[m] * row
    return result


@inline
def _mean_square(fields: Fields) -> Lanes:
    """Return ⟨Δ²⟩ under the Gaussian weight that `erf.condition` has prepared."""
    scratch, half_sum = fields.scratch, splat(0.0)
    for a in range(fields.P):
        own = load(scratch, (a, erf.S_DIAGONAL))
        for m in range(_TERMS):
            store(scratch, (a, _SCALES + m), 1.0 / sqrt(SOFTNESSES[m] + own))
        half_sum += 0.5 * load(scratch, (a, MEAN_SQUARE)) * _arcsines(own, scratch, a, a)
        for b in range(a):
            weights = load(scratch, (a, MEAN)) * load(scratch, (b, MEAN))
            half_sum += weights * _arcsines(erf.conditioned(fields.C, scratch, a, b), scratch, a, b)
    return fields.conditions[0].sigma2 + (4 / pi) * half_sum


@inline
def gradient_noise(fields: Fields, i: Bits, k: Bits) -> Lanes:
    result = splat(0.0)
    for m in range(_TERMS):
        for n in range(_TERMS):
            mean_slopes = erf.condition(fields, i, k, SOFTNESSES[m], SOFTNESSES[n])[0]
            result += HEIGHTS[m] * HEIGHTS[n] * mean_slopes * _mean_square(fields)
    return result
