"""Hermite expansions, g(mean + σz) = Σ_m d_m he_m(z), where the he_m are orthonormal for a standard normal z.

Every smooth activation is expanded with a little Gaussian blur, of variance BLUR, taken out of it. `quadrature` puts
that back as independent noise on each field. Then no covariance is ever singular, and the averages stay smooth where
students coincide.

The named activations are all made of a Gaussian bump and its integrals, whose coefficients have closed forms.
"""

from math import pi

import numpy as np

from ...compiled.elementary import erf_and_gaussian
from ...compiled.jit import inline
from ...compiled.lanes import Array, Lanes, add_to, load, splat, where
from ...settings.tabulation import BLUR as BLUR

MOST_ORDERS = 384
ROOTS = np.sqrt(np.arange(MOST_ORDERS + 3.0))
_PER_ROOT = 1 / np.maximum(ROOTS, 1)


@inline
def normal_law(t: Lanes) -> tuple[Lanes, Lanes]:
    """Return the normal distribution function Φ(t) and its density φ(t)."""
    value, gaussian = erf_and_gaussian(t)
    # `exp` never returns less than 1e-304, and the polynomials of a far tail would blow that up.
    return 0.5 + 0.5 * value, where(gaussian > 1e-300, gaussian * (2 * pi) ** -0.5, 0.0)


@inline
def add_bump(
    out: Array, t: Lanes, density: Lanes, sigma: float, width: float, factors: tuple[float, float, float]
) -> None:
    """Add to `out` the coefficients of a Gaussian bump, of its integral and of its double integral, times `factors`.

    The bump is the one whose average over z is φ(t)/width, with t = mean/width and `density` = φ(t). Its coefficients
    are d_m = (−σ/width)^m he_m(t) φ(t)/width. Integrating once turns d_m into σ d_(m−1)/√m. That leaves d_0 of the
    integral open, and d_0 and d_1 of the double integral, and so the caller has to add those.
    """
    ratio = sigma / width
    current, previous, before_that = density * (1 / width), splat(0.0), splat(0.0)
    for m in range(len(out)):
        once = factors[1] * sigma * _PER_ROOT[m]
        twice = factors[2] * sigma * sigma * _PER_ROOT[m] * _PER_ROOT[max(m - 1, 0)]
        add_to(out, m, factors[0] * current + once * previous + twice * before_that)
        following = (-ratio * _PER_ROOT[m + 1] * t) * current - (ratio * ratio * ROOTS[m] * _PER_ROOT[m + 1]) * previous
        current, previous, before_that = following, current, previous


@inline
def add_ramp(out: Array, mean: Lanes, sigma: float, width: float, bump: float) -> tuple[Lanes, Lanes]:
    """Add to `out` the coefficients of a smoothed ramp, plus `bump` times those of its second derivative.

    The ramp is the double integral of the bump in `add_bump`. For width = σ it is max(x, 0) itself. Return Φ(t) and
    φ(t), with t = mean/width.
    """
    t = mean * (1 / width)
    probability, density = normal_law(t)
    add_to(out, 0, mean * probability + width * density)
    add_to(out, 1, sigma * probability)
    add_bump(out, t, density, sigma, width, (bump, 0.0, 1.0))
    return probability, density


@inline
def mean_product(first: Array, second: Array, count: int, correlation: float) -> Lanes:
    """Return the mean product of two expansions whose z have the correlation ρ. It is Σ_m d_m d'_m ρ^m (Mehler)."""
    even = odd = splat(0.0)
    for m in range(count - 2, -1, -2):
        even = even * (correlation * correlation) + load(first, m) * load(second, m)
        odd = odd * (correlation * correlation) + load(first, m + 1) * load(second, m + 1)
    return even + correlation * odd
