"""Removing rounding errors from the values of grids and sweeps.

A user who computes 0.1 + 0.2 means 0.3, and expects `result.sel(gamma=0.3)` to find that point. Likewise a grid from
`numpy.linspace` should be the same grid as the range with the same ends, so that the store holds its points only once.
"""

from decimal import Context, Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate, repeat

import numpy as np

_ROUNDING_ERROR = 2e-15  # A few floating-point operations leave at most this error, relative to their largest operand.


def _to_eleven_digits(value: float) -> float:
    """Return a number rounded to eleven significant digits."""
    return float(f"{value:.11g}")


def tidy(value: float) -> float:
    """Return the short decimal that lies within rounding error of a number, or else the number itself.

    For example, 0.1 + 0.2 becomes 0.3, and 1/3 stays as it is.
    """
    rounded = _to_eleven_digits(value)
    return rounded if abs(rounded - value) <= _ROUNDING_ERROR * abs(value) else value


def _as_fraction(value: float) -> Fraction:
    """Return the exact number that a float stands for: a simple fraction such as 1/3, or else its printed decimal."""
    simple = Fraction(value).limit_denominator(1000)
    return simple if float(simple) == value else Fraction(repr(value))


def _linear_range(start: float, stop: float, num: int) -> tuple[float, ...]:
    """Return evenly spaced values. They are computed in whole numbers, so only the last division rounds."""
    steps = max(num - 1, 1)
    first, last = _as_fraction(start), _as_fraction(stop)
    denominator = first.denominator * last.denominator
    low, high = int(first * denominator), int(last * denominator)
    return tuple((low * (steps - n) + high * n) / (denominator * steps) for n in range(num))


def _geometric_range(start: float, stop: float, num: int) -> tuple[float, ...]:
    """Return values with a constant ratio. They are computed with 40 digits, and then rounded."""
    steps = max(num - 1, 1)
    precise = Context(prec=40)
    first, last = Decimal(repr(start)), Decimal(repr(stop))
    ratio = precise.power(precise.divide(last, first), precise.divide(1, steps))
    values = accumulate(repeat(ratio, num - 1), precise.multiply, initial=first)
    return tuple(tidy(float(value)) for value in values)


@lru_cache(maxsize=64)
def spaced(start: float, stop: float, num: int, log: bool) -> tuple[float, ...]:
    """Return `num` values from `start` to `stop`, evenly spaced on a linear or a logarithmic scale.

    Each is correctly rounded, so two ranges that have a value in common agree on it to the last bit.
    """
    return _geometric_range(start, stop, num) if log else _linear_range(start, stop, num)


def _matching_range(values: list[float]) -> tuple[float, ...] | None:
    """Return the linear or geometric range that agrees with the values to within rounding error, if there is one."""
    start, stop, num = values[0], values[-1], len(values)
    largest = max(abs(start), abs(stop))
    if np.allclose(values, np.linspace(start, stop, num), rtol=0, atol=_ROUNDING_ERROR * largest):
        return spaced(start, stop, num, log=False)
    if min(values) > 0 and np.allclose(values, np.geomspace(start, stop, num), rtol=50 * _ROUNDING_ERROR, atol=0):
        return spaced(start, stop, num, log=True)
    return None


@lru_cache(maxsize=64)
def tidy_all(values: tuple[float, ...]) -> tuple[float, ...]:
    """Return a list of values without their rounding errors.

    Each becomes a short decimal if it can, as in `tidy`. Of those that cannot, one that is left over from a
    cancellation becomes 0, and those of an evenly spaced list become the values of the exact range. The list is
    returned unchanged if two different values would otherwise become equal.
    """
    tidied = [tidy(value) for value in values]
    long_decimals = [n for n, value in enumerate(tidied) if _to_eleven_digits(value) != value]

    if long_decimals and min(values) < 0:  # Only a list that starts below zero can reach it by cancellation.
        negligible = _ROUNDING_ERROR * max(map(abs, values))
        for n in long_decimals:
            if abs(tidied[n]) <= negligible:
                tidied[n] = 0.0

    if long_decimals and len(values) > 2 and (exact := _matching_range(tidied)):
        for n in long_decimals:
            tidied[n] = exact[n]

    return tuple(tidied) if len(set(tidied)) == len(set(values)) else values
