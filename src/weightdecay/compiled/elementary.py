"""Elementary functions of vectors. They are accurate to a few units in the last place, unless they are called rough.

Each reduces its argument to a short interval, on which a polynomial approximates it. The tables hold the coefficients
of those polynomials, lowest order first, and the comment above a table says which function it approximates. They are
Chebyshev fits, made with `mpmath.chebyfit`. The two for erf are least-squares fits at 200 Chebyshev points instead,
weighted so that they minimise the relative error of erf itself.
"""

from math import factorial, pi
from math import log as scalar_log

from . import float32
from .float32 import Lanes32
from .jit import inline
from .lanes import Lanes, as_bits, as_lanes, copysign, every, fabs, floor, maximum, minimum, polynomial, sqrt, where

# fmt: off
# (asin(x)/x - 1)/z, with z = x² up to 1/4
_ASIN = (
    0.1666666666666665, 0.07500000000020764, 0.044642857103423646, 0.03038194736709848,
    0.02237204763174451, 0.017355259955786323, 0.013929652902326633, 0.011875494382636922,
    0.0078029494773533175, 0.01603551434914882, -0.010749050339697808, 0.028169218060881414,
)
# (asin(x)/x - 1)/z, with z = x² up to 1/16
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
# (1 - erfc(x/√2) exp(x²/2))/t, with t = x/(x + 4), for x up to 8.6
_ERF = (
    3.1915382432114616, -4.808461756788528, 4.213075540337538, -1.7438498652944658,
    -0.2103186268756149, 0.4181747063488367, 0.0487741791064927, -0.10795136223320397,
    -0.03623857140062813, 0.022870068115671847, 0.01964681720418707, 0.00015893925685677354,
    -0.004102991198120142, -0.008657201906731284, 0.0053983228835628545,
)
# (1 - erfc(x/√2) exp(x²/2))/t, with t = x/(x + 4), for x up to 6.8
_ROUGH_ERF = (
    3.19153824290878, -4.808461651854094, 4.213069735966345, -1.7437321897035132,
    -0.2114228313758998, 0.42320668579560644, 0.03952481611908916, -0.11271566589990126,
)
# (exp(r) - 1)/r, for |r| up to (ln 2)/2
_ROUGH_EXPM1 = (
    1.0, 0.5000000047117757, 0.16666666718997508, 0.04166635289677516,
    0.008333298483754886, 0.0013941108433972674, 0.0001989927395864936,
)
# fmt: on
# These are Taylor series: of (exp(r) - 1)/r in r, and of sin(x)/x and cos(x) in x².
_EXPM1 = tuple(1 / factorial(n + 1) for n in range(13))
_SIN = tuple((-1) ** n / factorial(2 * n + 1) for n in range(8))
_COS = tuple((-1) ** n / factorial(2 * n) for n in range(9))
_ROUGH_LOG, _ROUGH_SIN, _ROUGH_COS = _LOG[:4], _SIN[:4], _COS[:5]

_LN2 = scalar_log(2)
# These two add up to ln 2. The first has so few digits that its product with an exponent is exact.
_LN2_HIGH, _LN2_LOW = 0.693147180369123816490, 1.90821492927058770002e-10
_TAN_PI_8 = 0.41421356237309503
# A float keeps its exponent, plus 1023, above the 52 bits of its mantissa. In single precision those numbers are 127
# and 23. Adding 2⁵² to a small number rounds it to an integer, and leaves that integer in the low bits of the sum.
_TWO_52 = 2.0**52
# These are the bit patterns of 2⁵², 1 and √½, and of the last two in single precision.
_TWO_52_BITS, ONE_BITS, _ROOT_HALF_BITS = 0x4330000000000000, 0x3FF0000000000000, 0x3FE6A09E667F3BCD
_ONE_BITS32, _ROOT_HALF_BITS32 = 0x3F800000, 0x3F3504F3


@inline
def asin(x: Lanes) -> Lanes:
    """Return the arcsine. Arguments that rounding has put just outside [-1, 1] are taken as ±1.

    Beyond |x| = 1/2 it uses asin |x| = π/2 - 2 asin √((1 - |x|)/2). If all lanes are small, it takes a shorter way.
    """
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
    """Return the angle of the point (x, y) from the x axis, for y > 0.

    Reflections bring the angle below π/4. Beyond π/8 it then uses atan t = π/4 + atan((t - 1)/(t + 1)).
    """
    low, high = minimum(y, fabs(x)), maximum(y, fabs(x))
    turned = low > _TAN_PI_8 * high
    ratio = where(turned, low - high, low) / where(turned, low + high, high)
    z = ratio * ratio
    angle = where(turned, pi / 4, 0.0) + (ratio + ratio * z * polynomial(z, _ATAN))
    angle = where(y > fabs(x), pi / 2 - angle, angle)
    return where(x < 0.0, pi - angle, angle)


@inline
def _exp_in_parts(x: Lanes) -> tuple[Lanes, Lanes]:
    """Return the power of two that is nearest to exp(x), and the remainder by which exp(x) exceeds it.

    With x = n ln 2 + r, these are 2ⁿ and 2ⁿ (exp(r) - 1). Arguments below -700 are taken as -700.
    """
    x = maximum(x, -700.0)
    n = floor(x * (1 / _LN2) + 0.5)
    r = x - n * _LN2_HIGH - n * _LN2_LOW
    power = as_lanes(as_bits(n + (_TWO_52 + 1023)) << 52)
    return power, (power * r) * polynomial(r, _EXPM1)


@inline
def exp(x: Lanes) -> Lanes:
    """Return the exponential, for x up to 700. Arguments below -700 are taken as -700."""
    power, remainder = _exp_in_parts(x)
    return power + remainder


@inline
def expm1(x: Lanes) -> Lanes:
    """Return exp(x) - 1, for x up to 700, without the loss of digits that the subtraction would cause near 0."""
    power, remainder = _exp_in_parts(x)
    return (power - 1.0) + remainder


@inline
def _log_near_one(x: Lanes | Lanes32, series: tuple[float, ...]) -> Lanes | Lanes32:
    """Return ln x = 2 atanh((x - 1)/(x + 1)), for x between √½ and √2."""
    ratio = (x - 1.0) / (x + 1.0)
    return ratio * polynomial(ratio * ratio, series)


@inline
def log(x: Lanes) -> Lanes:
    """Return the natural logarithm of a positive number that is not subnormal.

    With x = 2ⁿ m and m between √½ and √2, it is n ln 2 + ln m. Both n and m are read from the bits of x.
    """
    exponent = (as_bits(x) + (ONE_BITS - _ROOT_HALF_BITS)) >> 52
    mantissa = as_lanes(as_bits(x) + ONE_BITS - (exponent << 52))
    return (as_lanes(exponent | _TWO_52_BITS) - (_TWO_52 + 1023)) * _LN2 + _log_near_one(mantissa, _LOG)


@inline
def rough_log(x: Lanes32) -> Lanes32:
    """Return the natural logarithm as `log` does, but in single precision."""
    exponent = (float32.as_bits(x) + (_ONE_BITS32 - _ROOT_HALF_BITS32)) >> 23
    mantissa = float32.as_lanes(float32.as_bits(x) + _ONE_BITS32 - (exponent << 23))
    return (float32.to_float(exponent) - 127.0) * _LN2 + _log_near_one(mantissa, _ROUGH_LOG)


@inline
def rough_sin_cos(x: Lanes32) -> tuple[Lanes32, Lanes32]:
    """Return the sine and the cosine in single precision, to an error of 5e-7, for |x| up to π/4."""
    return x * polynomial(x * x, _ROUGH_SIN), polynomial(x * x, _ROUGH_COS)


@inline
def sin_cos(x: Lanes) -> tuple[Lanes, Lanes]:
    """Return the sine and the cosine, for |x| up to π/4."""
    return x * polynomial(x * x, _SIN), polynomial(x * x, _COS)


@inline
def _erf_from_gaussian(size: Lanes, power: Lanes, remainder: Lanes, series: tuple[float, ...]) -> Lanes:
    """Return erf(size/√2) for size ≥ 0, given the Gaussian G = exp(-size²/2) as `power` + `remainder`.

        erf(size/√2) = (1 - G) + G t P(t),    t = size/(size + 4).

    Both terms are positive and vanish at 0, so the relative error stays small however small the argument is. That
    matters to a network that decay has shrunk, whose weights an absolute error would keep from shrinking further.
    """
    t = size / (size + 4.0)
    return (1.0 - power) + ((power + remainder) * (t * polynomial(t, series)) - remainder)


@inline
def erf_and_gaussian(x: Lanes) -> tuple[Lanes, Lanes]:
    """Return erf(x/√2) and exp(-x²/2)."""
    power, remainder = _exp_in_parts(-0.5 * x * x)
    return copysign(_erf_from_gaussian(minimum(fabs(x), 8.6), power, remainder, _ERF), x), power + remainder


@inline
def rough_erf_and_gaussian(x: Lanes) -> tuple[Lanes, Lanes]:
    """Return erf(x/√2) to a relative error of 3e-10, and exp(-x²/2) to an absolute error of 3e-10.

    This is faster than `erf_and_gaussian`, and no simulation could detect the difference.
    """
    size = minimum(fabs(x), 6.8)
    exponent = size * size * (-0.5 / _LN2)  # The Gaussian is 2 to this power.
    biased = exponent + (_TWO_52 + 1023)  # The addition rounds the exponent to an integer.
    r = (exponent - (biased - (_TWO_52 + 1023))) * _LN2
    power = as_lanes(as_bits(biased) << 52)
    remainder = (power * r) * polynomial(r, _ROUGH_EXPM1)
    return copysign(_erf_from_gaussian(size, power, remainder, _ROUGH_ERF), x), power + remainder
