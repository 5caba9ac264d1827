"""The numbers that were meant, so that `sel` finds them and two spellings of a grid are one grid."""

from decimal import Context, Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate, repeat

import numpy as np

_ROUNDING = 2e-15  # what a few operations leave, relative to their largest operand


def _short(value: float) -> float:
    return float(f"{value:.11g}")


def tidy(value: float) -> float:
    """The short decimal that a number was meant to be: 0.1 + 0.2 becomes 0.3, and 1/3 stays."""
    short = _short(value)
    return short if abs(short - value) <= _ROUNDING * abs(value) else value


def _meant(value: float) -> Fraction:
    simple = Fraction(value).limit_denominator(1000)
    return simple if float(simple) == value else Fraction(repr(value))


@lru_cache(maxsize=64)
def spaced(start: float, stop: float, num: int, log: bool) -> tuple[float, ...]:
    """Correctly rounded, so that ranges agree to the bit wherever they meet."""
    steps = max(num - 1, 1)
    if log:
        exact, origin = Context(prec=40), Decimal(repr(start))
        ratio = exact.power(exact.divide(Decimal(repr(stop)), origin), exact.divide(1, steps))
        values = accumulate(repeat(ratio, num - 1), exact.multiply, initial=origin)
        return tuple(tidy(float(value)) for value in values)
    first, last = _meant(start), _meant(stop)
    scale = first.denominator * last.denominator
    low, high = int(first * scale), int(last * scale)
    return tuple((low * (steps - n) + high * n) / (scale * steps) for n in range(num))


def _as_range(values: list[float]) -> tuple[float, ...] | None:
    """The range that the values are, but for rounding."""
    start, stop, num = values[0], values[-1], len(values)
    if np.allclose(values, np.linspace(start, stop, num), 0, _ROUNDING * max(abs(start), abs(stop))):
        return spaced(start, stop, num, False)
    if min(values) > 0 and np.allclose(values, np.geomspace(start, stop, num), 50 * _ROUNDING, 0):
        return spaced(start, stop, num, True)
    return None


@lru_cache(maxsize=64)
def tidy_all(values: tuple[float, ...]) -> tuple[float, ...]:
    """As `tidy`. What NumPy spaced evenly also becomes the range that was meant, and a sum that cancels becomes 0."""
    tidied = [tidy(value) for value in values]
    unclear = [n for n, value in enumerate(tidied) if _short(value) != value]
    if unclear and min(values) < 0:
        largest = max(map(abs, values))
        tidied = [0.0 if abs(value) <= _ROUNDING * largest and _short(value) != value else value for value in tidied]
    if unclear and len(values) > 2 and (even := _as_range(tidied)):
        for n in unclear:
            tidied[n] = even[n]
    return tuple(tidied) if len(set(tidied)) == len(set(values)) else values
