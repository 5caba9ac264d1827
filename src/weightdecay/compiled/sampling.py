"""Random numbers on lanes. A stream is a (4, WIDTH) uint64 array: one xoshiro256++ state a lane.

The generators are Blackman and Vigna's xoshiro256++ and Steele, Lea and Flood's SplitMix64.
"""

from math import pi

import numpy as np

from . import singles
from .elementary import log, rough_log, rough_sin_cos
from .jit import inline, subroutine
from .lanes import Array, Bits, Lanes, as_lanes, every, fabs, load, minimum, splat, sqrt, store, where
from .singles import Singles, as_halves, as_singles, back, front, low_halves, value_of

_ONE_BITS = 0x3FF0000000000000
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIX = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@inline
def _next(stream: Array) -> Bits:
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
    """In [0, 1)."""
    return as_lanes((_next(stream) >> 12) | _ONE_BITS) - 1.0


@subroutine
def seed_item(stream: Array, key: Bits, index: int) -> None:
    """Start the stream of item number `index` in the collection that `key` names."""
    counter = key + np.uint64(4 * index) * _GOLDEN
    for word in range(4):
        counter += _GOLDEN
        z = (counter ^ (counter >> 30)) * _MIX[0]
        z = (z ^ (z >> 27)) * _MIX[1]
        store(stream, word, z ^ (z >> 31))


@inline
def _normal_pairs(word: Bits, other: Bits) -> tuple[Singles, Singles]:
    # Box and Muller's method, with the angle drawn in one quadrant and both signs at random.
    # One word serves a pair: 38 bits for the radius, which so reaches 7.3, 24 for the angle, and two signs.
    high, low = low_halves(word >> 32, other >> 32), low_halves(word, other)
    beyond = value_of(high ^ 0xFFFFFFFF) * 2.0**-32 + value_of(64 - (low >> 26)) * 2.0**-38
    radius = singles.sqrt(-1.0 * rough_log(beyond))
    sine, cosine = rough_sin_cos((value_of((low >> 2) & 0xFFFFFF) - (2**23 - 0.5)) * (pi * 2.0**-25))
    first, second = as_halves(radius * (cosine + sine)), as_halves(radius * (cosine - sine))
    return as_singles(first ^ (low << 31)), as_singles(second ^ ((low >> 1) << 31))


@subroutine
def fill_normal(stream: Array, out: Array, start: int, stop: int) -> None:
    """Standard normals into out[start:stop]. An odd count overwrites one more row."""
    for row in range(start, stop, 4):
        word, both = _next(stream), row + 2 < stop
        first, second = _normal_pairs(word, _next(stream) if both else word)
        store(out, row, front(first))
        store(out, row + 1, front(second))
        if both:
            store(out, row + 2, back(first))
            store(out, row + 3, back(second))


@subroutine
def fill_signs(stream: Array, out: Array, stop: int) -> None:
    """±1 into out[:stop]."""
    for start in range(0, stop, 64):
        bits = _next(stream)
        for row in range(start, min(start + 64, stop)):
            store(out, row, as_lanes((bits << 63) | _ONE_BITS))
            bits >>= 1


@subroutine
def chi(stream: Array, freedom: int, normal: Lanes) -> Lanes:
    """The length of a vector of `freedom` normals, by Marsaglia and Tsang's method, given one."""
    if freedom == 1:
        return fabs(normal)
    d = freedom / 2 - 1 / 3
    square = splat(-1.0)  # negative until a lane accepts
    while True:
        w = normal * (1 / np.sqrt(9 * d))
        cube = (1.0 + w) * (1.0 + w) * (1.0 + w)
        u = uniform(stream)
        # Taylor's bound on the exact test below. It almost always spares the logarithms.
        accepted = u * minimum(1.0 + w, 1.0) > 0.75 * d * (w * w) * (w * w)
        if not every(accepted):
            accepted = log(1.0 - u) < 0.5 * normal * normal + d * (1.0 - cube + log(cube))
        square = where(accepted & (cube > 0.0) & (square < 0.0), 2.0 * d * cube, square)
        if every(square >= 0.0):
            return sqrt(square)
        word = _next(stream)
        normal = front(_normal_pairs(word, word)[0])
