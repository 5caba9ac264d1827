"""Elementary functions on lanes, accurate to a few units in the last place unless they are called rough.

The tables are Chebyshev fits, made with `mpmath.chebyfit`, of the function named above each.
"""

from math import factorial, pi
from math import log as scalar_log

from .jit import inline
from .lanes import Lanes, as_bits, as_lanes, copysign, every, fabs, floor, maximum, minimum, polynomial, sqrt, where
from .singles import Singles, as_halves, as_singles, value_of

# fmt: off
# (asin(x)/x - 1)/z, with z = x² up to 1/4
_ASIN = (
    0.1666666666666665, 0.07500000000020764, 0.044642857103423646, 0.03038194736709848,
    0.02237204763174451, 0.017355259955786323, 0.013929652902326633, 0.011875494382636922,
    0.0078029494773533175, 0.01603551434914882, -0.010749050339697808, 0.028169218060881414,
)
# the same, up to 1/16
_SMALL_ASIN = (
    0.166666666666673, 0.07499999999005477, 0.04464285968178028, 0.030381702050741578,
    0.022383132872399222, 0.017099725198098832, 0.016803131806011905,
)
# (atan(x)/x - 1)/z, with z = x² up to tan²(π/8)
_ATAN = (
    -0.3333333333333333, 0.1999999999999552, -0.14285714284666542, 0.11111111015256361,
    -0.09090904578123903, 0.07692183190826087, -0.06664511447381948, 0.0585814891280221,
    -0.0508544973794026, 0.03923165829558719, -0.01917688711906226,
)
# 2 atanh(x)/x, with z = x² up to (3 - 2√2)²
_LOG = (
    2.0, 0.6666666666666765, 0.3999999999930234, 0.2857142876064168,
    0.22222197056726048, 0.18183631680229329, 0.1531252814836419, 0.14809710360655276,
)
# erfc(x/√2) exp(x²/2), with z = (x - 4)/(x + 4) from -1 to 0.37
_ERFC = (
    0.18882128260393788, -0.34079544309691057, 0.2487585106785286, -0.14341481467552541,
    0.06172960821244661, -0.01698419096187733, 0.0010151241588560633, 0.001277627661857142,
    -0.00037436873228910363, -9.110954060843055e-05, 5.729877159349194e-05, 9.264158462004214e-06,
    -8.616993377466894e-06, -1.6765215853389297e-06, 1.3312062003805195e-06, 4.6634774237453516e-07,
    -1.3277319869052275e-07, -1.0429313759457273e-07, -1.8054280909506257e-08,
)
# the same, to 0.26
_ROUGH_ERFC = (
    0.1888212826657756, -0.3407954412279653, 0.24875849782321138, -0.1434149782477444,
    0.06172979309448309, -0.016980258176111016, 0.001021133272560443, 0.0012560575364693434,
    -0.0004604826264122723, -0.00021079047886208798, -1.5634740130833963e-05,
)
# exp(z), up to ±(ln 2)/2
_ROUGH_EXP = (
    0.999999999959537, 0.9999999999955063, 0.5000000107778473, 0.16666666786363338,
    0.04166621818245164, 0.008333283523514002, 0.001394858744045847, 0.00019907579430761835,
)
# fmt: on
_EXP = tuple(1 / factorial(n) for n in range(14))
_SIN = tuple((-1) ** n / factorial(2 * n + 1) for n in range(8))
_COS = tuple((-1) ** n / factorial(2 * n) for n in range(9))
_ROUGH_LOG, _ROUGH_SIN, _ROUGH_COS = _LOG[:4], _SIN[:4], _COS[:5]

_LN2 = scalar_log(2)
_LN2_HIGH, _LN2_LOW = 0.693147180369123816490, 1.90821492927058770002e-10  # n × HIGH is exact
_TWO_52 = 2.0**52  # the low bits of 2⁵² + n are the integer n
_TWO_52_BITS = 0x4330000000000000
_ROOT_HALF_BITS, _SINGLE_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD, 0x3F3504F3
_ONE_BITS, _SINGLE_ONE_BITS = 0x3FF0000000000000, 0x3F800000


@inline
def asin(x: Lanes) -> Lanes:
    """The arcsine, with arguments just outside [-1, 1] taken as ±1."""
    z = x * x
    if every(z <= 0.0625):
        return x + x * z * polynomial(z, _SMALL_ASIN)
    near = z <= 0.25
    if every(near):
        return x + x * z * polynomial(z, _ASIN)
    z = where(near, z, maximum(0.5 - 0.5 * fabs(x), 0.0))
    root = where(near, x, sqrt(z))
    angle = root + root * z * polynomial(z, _ASIN)
    return where(near, angle, copysign(pi / 2 - 2.0 * angle, x))


@inline
def atan2(y: Lanes, x: Lanes) -> Lanes:
    """The angle of the point (x, y), for y > 0."""
    low, high = minimum(y, fabs(x)), maximum(y, fabs(x))
    turned = low > 0.41421356237309503 * high
    ratio = where(turned, low - high, low) / where(turned, low + high, high)
    z = ratio * ratio
    angle = where(turned, pi / 4, 0.0) + (ratio + ratio * z * polynomial(z, _ATAN))
    angle = where(y > fabs(x), pi / 2 - angle, angle)
    return where(x < 0.0, pi - angle, angle)


@inline
def exp(x: Lanes) -> Lanes:
    """The exponential, for x up to 700. Arguments below -700 are taken as -700."""
    x = maximum(x, -700.0)
    n = floor(x * (1 / _LN2) + 0.5)
    return polynomial(x - n * _LN2_HIGH - n * _LN2_LOW, _EXP) * as_lanes(as_bits(n + (_TWO_52 + 1023)) << 52)


@inline
def _log_near_one(x: Lanes | Singles, series: tuple[float, ...]) -> Lanes | Singles:
    """For x between √½ and √2."""
    ratio = (x - 1.0) / (x + 1.0)
    return ratio * polynomial(ratio * ratio, series)


@inline
def log(x: Lanes) -> Lanes:
    """The logarithm of a positive, normal number."""
    exponent = (as_bits(x) + (_ONE_BITS - _ROOT_HALF_BITS)) >> 52
    mantissa = as_lanes(as_bits(x) + _ONE_BITS - (exponent << 52))
    return (as_lanes(exponent | _TWO_52_BITS) - (_TWO_52 + 1023)) * _LN2 + _log_near_one(mantissa, _LOG)


@inline
def rough_log(x: Singles) -> Singles:
    """The same in single precision."""
    exponent = (as_halves(x) + (_SINGLE_ONE_BITS - _SINGLE_ROOT_HALF_BITS)) >> 23
    mantissa = as_singles(as_halves(x) + _SINGLE_ONE_BITS - (exponent << 23))
    return (value_of(exponent) - 127.0) * _LN2 + _log_near_one(mantissa, _ROUGH_LOG)


@inline
def rough_sin_cos(x: Singles) -> tuple[Singles, Singles]:
    """As `sin_cos`, to 5e-7."""
    return x * polynomial(x * x, _ROUGH_SIN), polynomial(x * x, _ROUGH_COS)


@inline
def sin_cos(x: Lanes) -> tuple[Lanes, Lanes]:
    """The sine and cosine, for |x| up to π/4."""
    return x * polynomial(x * x, _SIN), polynomial(x * x, _COS)


@inline
def erf_and_gaussian(x: Lanes) -> tuple[Lanes, Lanes]:
    """erf(x/√2), to an absolute error of 1e-15, and exp(-x²/2)."""
    gaussian = exp(-0.5 * x * x)
    size = minimum(fabs(x), 8.6)
    return copysign(1.0 - gaussian * polynomial((size - 4.0) / (size + 4.0), _ERFC), x), gaussian


@inline
def rough_erf_and_gaussian(x: Lanes) -> tuple[Lanes, Lanes]:
    """The same, to an absolute error of 3e-10, which no simulation could detect."""
    size = minimum(fabs(x), 6.8)
    twos = size * size * (-0.5 / _LN2)
    shifted = twos + (_TWO_52 + 1023)  # which rounds it
    gaussian = polynomial((twos - (shifted - (_TWO_52 + 1023))) * _LN2, _ROUGH_EXP) * as_lanes(as_bits(shifted) << 52)
    return copysign(1.0 - gaussian * polynomial((size - 4.0) / (size + 4.0), _ROUGH_ERFC), x), gaussian
