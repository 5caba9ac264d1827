"""Random numbers, drawn eight at a time.

A stream is an array of unsigned 64-bit integers with the shape (4, WIDTH). Each of its columns is the state of an
independent generator, Blackman and Vigna's xoshiro256++, and every draw advances it in place.
"""

from math import pi

import numpy as np

from . import float32
from .elementary import ONE_BITS, log, rough_log, rough_sin_cos
from .float32 import Lanes32, first_half, low_bits, second_half, to_float
from .jit import inline, subroutine
from .lanes import Array, Bits, Lanes, as_lanes, every, fabs, load, minimum, splat, sqrt, store, where

# These are the constants of Steele, Lea and Flood's generator SplitMix64.
_SPLITMIX_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_SPLITMIX_FACTORS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@inline
def _random_bits(stream: Array) -> Bits:
    """Return 64 random bits in each lane, by one step of xoshiro256++."""
    a, b, c, d = load(stream, 0), load(stream, 1), load(stream, 2), load(stream, 3)
    result = (((a + d) << 23) | ((a + d) >> 41)) + a
    c ^= a
    d ^= b
    store(stream, 0, a ^ d)
    store(stream, 1, b ^ c)
    store(stream, 2, c ^ (b << 17))
    store(stream, 3, (d << 45) | (d >> 19))
    return result


@inline
def uniform(stream: Array) -> Lanes:
    """Return numbers that are uniform in [0, 1)."""
    # A float with the exponent of 1 and a random mantissa is uniform in [1, 2).
    return as_lanes((_random_bits(stream) >> 12) | ONE_BITS) - 1.0


@subroutine
def seed_item(stream: Array, key: Bits, index: int) -> None:
    """Set a stream to a state that depends only on `key` and `index`, by four steps of SplitMix64.

    With one key for a training set, any of its examples can thus be drawn again without having been stored.
    """
    counter = key + np.uint64(4 * index) * _SPLITMIX_INCREMENT
    for word in range(4):
        counter += _SPLITMIX_INCREMENT
        z = (counter ^ (counter >> 30)) * _SPLITMIX_FACTORS[0]
        z = (z ^ (z >> 27)) * _SPLITMIX_FACTORS[1]
        store(stream, word, z ^ (z >> 31))


@inline
def _normal_pairs(bits: Bits, more_bits: Bits) -> tuple[Lanes32, Lanes32]:
    """Return sixteen pairs of independent standard normals in single precision, by Box and Muller's method.

    For u uniform in (0, 1] and θ uniform in (-π/4, π/4), and with both signs chosen at random, a pair is

        ±√(-ln u) (cos θ + sin θ),    ±√(-ln u) (cos θ - sin θ).

    That is a point at the radius √(-2 ln u) and the angle θ + π/4, reflected into a random quadrant. Each pair takes
    the 64 bits of one lane: the highest 38 for u, so that the radius reaches 7.3, then 24 for θ, and two for the signs.
    """
    high, low = low_bits(bits >> 32, more_bits >> 32), low_bits(bits, more_bits)
    u = to_float(high ^ 0xFFFFFFFF) * 2.0**-32 + to_float(64 - (low >> 26)) * 2.0**-38
    theta = (to_float((low >> 2) & 0xFFFFFF) - (2**23 - 0.5)) * (pi * 2.0**-25)
    scale = float32.sqrt(-1.0 * rough_log(u))
    sine, cosine = rough_sin_cos(theta)
    first = float32.as_bits(scale * (cosine + sine)) ^ (low << 31)  # The highest bit of a float is its sign.
    second = float32.as_bits(scale * (cosine - sine)) ^ ((low >> 1) << 31)
    return float32.as_lanes(first), float32.as_lanes(second)


@subroutine
def fill_normal(stream: Array, out: Array, start: int, stop: int) -> None:
    """Fill the rows `out[start:stop]`, of WIDTH entries each, with standard normals.

    Normals come in pairs, so if the number of rows is odd, the row `stop` must exist and is overwritten too.
    """
    for row in range(start, stop, 4):
        bits, needs_four_rows = _random_bits(stream), row + 2 < stop
        first, second = _normal_pairs(bits, _random_bits(stream) if needs_four_rows else bits)
        store(out, row, first_half(first))
        store(out, row + 1, first_half(second))
        if needs_four_rows:
            store(out, row + 2, second_half(first))
            store(out, row + 3, second_half(second))


@subroutine
def fill_signs(stream: Array, out: Array, stop: int) -> None:
    """Fill the rows `out[:stop]`, of WIDTH entries each, with +1 and -1 at random."""
    for start in range(0, stop, 64):
        bits = _random_bits(stream)
        for row in range(start, min(start + 64, stop)):
            store(out, row, as_lanes((bits << 63) | ONE_BITS))  # The lowest bit becomes the sign of 1.0.
            bits >>= 1


@subroutine
def chi(stream: Array, freedom: int, normal: Lanes) -> Lanes:
    """Return the length of a vector of `freedom` standard normals, which has the χ distribution.

    Half its square has a gamma distribution, which is drawn by Marsaglia and Tsang's rejection method. With
    d = freedom/2 - 1/3, a standard normal z and a uniform u, the method accepts χ² = 2 d v if

        ln u < z²/2 + d (1 - v + ln v),    where v = (1 + w)³ and w = z/√(9d).

    The caller supplies the first z as `normal`, since normals are cheaper to draw in bulk.
    """
    if freedom == 1:
        return fabs(normal)
    d = freedom / 2 - 1 / 3
    square = splat(-1.0)  # A lane stays negative until it has accepted a value.
    while True:
        w = normal * (1 / np.sqrt(9 * d))
        v = (1.0 + w) * (1.0 + w) * (1.0 + w)
        one_minus_u = uniform(stream)
        # This stricter test follows from Taylor's series. It nearly always passes, which saves the two logarithms.
        accepted = one_minus_u * minimum(1.0 + w, 1.0) > 0.75 * d * (w * w) * (w * w)
        if not every(accepted):
            accepted = log(1.0 - one_minus_u) < 0.5 * normal * normal + d * (1.0 - v + log(v))
        square = where(accepted & (v > 0.0) & (square < 0.0), 2.0 * d * v, square)
        if every(square >= 0.0):
            return sqrt(square)
        bits = _random_bits(stream)
        normal = first_half(_normal_pairs(bits, bits)[0])
