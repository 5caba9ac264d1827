"""Hermite expansions: g(mean + σz) = Σ_m d_m he_m(z), with the he_m orthonormal for a standard normal z.

Every smooth activation is expanded with a little Gaussian blur taken out of it, and `quadrature` puts
that back as independent noise on each field. Then no covariance is ever singular, and the averages
stay smooth where students coincide.
"""

from math import pi

import numpy as np

from ..compiled.elementary import erf_and_gaussian
from ..compiled.jit import inline
from ..compiled.lanes import Array, Lanes, add_to, load, splat, where

BLUR = 1e-3  # a variance
MOST_ORDERS = 384
ROOTS = np.sqrt(np.arange(MOST_ORDERS + 3.0))
_PER_ROOT = 1 / np.maximum(ROOTS, 1)


@inline
def normal_law(t: Lanes) -> tuple[Lanes, Lanes]:
    """Φ(t) and φ(t)."""
    value, gaussian = erf_and_gaussian(t)
    # `exp` stops at 1e-304, which the polynomials of a far tail would blow up.
    return 0.5 + 0.5 * value, where(gaussian > 1e-300, gaussian * (2 * pi) ** -0.5, 0.0)


@inline
def add_bump(
    out: Array, t: Lanes, density: Lanes, sigma: float, width: float, shares: tuple[float, float, float]
) -> None:
    """Add the coefficients of a Gaussian bump, its integral and its double integral, each times its share.

    Averaged over z, the bump is `density`/`width` at the mean, which is t times `width` from its peak. The
    coefficients that the constants of integration decide are left out.
    """
    ratio = sigma / width
    slope, term, before, earlier = -ratio * t, density * (1 / width), splat(0.0), splat(0.0)
    for m in range(len(out)):
        once, twice = (
            shares[1] * sigma * _PER_ROOT[m],
            shares[2] * sigma * sigma * _PER_ROOT[m] * _PER_ROOT[max(m - 1, 0)],
        )
        add_to(out, m, shares[0] * term + once * before + twice * earlier)
        following = (_PER_ROOT[m + 1] * slope) * term - (ratio * ratio * ROOTS[m] * _PER_ROOT[m + 1]) * before
        term, before, earlier = following, term, before


@inline
def add_ramp(out: Array, mean: Lanes, sigma: float, width: float, bump: float) -> tuple[Lanes, Lanes]:
    """Add those of what z averages to max(x, 0) blurred by `width`, plus a share of its bend. Returns Φ and φ."""
    t = mean * (1 / width)
    above, density = normal_law(t)
    add_to(out, 0, mean * above + width * density)
    add_to(out, 1, sigma * above)
    add_bump(out, t, density, sigma, width, (bump, 0.0, 1.0))
    return above, density


@inline
def mean_product(first: Array, second: Array, count: int, correlation: float) -> Lanes:
    """The average of the product of two expansions, whose z have this correlation, by Mehler's formula."""
    even = odd = splat(0.0)
    for m in range(count - 2, -1, -2):
        even = even * (correlation * correlation) + load(first, m) * load(second, m)
        odd = odd * (correlation * correlation) + load(first, m + 1) * load(second, m + 1)
    return even + correlation * odd
