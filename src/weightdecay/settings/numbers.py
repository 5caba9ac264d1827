"""The types of numerical settings: numbers, vectors, matrices and grids.

Vectors and matrices are stored as tuples, so that settings cannot change and can be the keys of caches.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, SerializeAsAny

from .base import Settings, SettingsError
from .spacing import spaced, tidy_all

MAX_GRID = 1_000_000

Rows: TypeAlias = tuple[tuple[float, ...], ...]
"""A matrix, as a tuple of its rows."""


def _as_python_number(value: Any) -> Any:
    """Turn a NumPy number into a Python one, and refuse a boolean, which pydantic would take for 0 or 1."""
    if hasattr(value, "tolist"):  # It is a NumPy scalar, or an array without dimensions.
        value = value.tolist()
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {value}")
    return value


# Adding 0.0 turns -0.0 into 0.0, so that both name the same point of a sweep.
Number: TypeAlias = Annotated[
    float, Field(allow_inf_nan=False), BeforeValidator(_as_python_number), AfterValidator(lambda value: value + 0.0)
]
Integer: TypeAlias = Annotated[int, BeforeValidator(_as_python_number)]


def within(low: float, high: float = np.inf, *, strict: bool = False) -> AfterValidator:
    """Return a validator for low ≤ value ≤ high. With `strict`, the value must be above `low`."""

    def check(value: float) -> float:
        if value < low or (strict and value == low):
            raise ValueError(f"should be {'above' if strict else 'at least'} {low:g}, not {value}")
        if value > high:
            raise ValueError(f"{value:,} is past the limit of {high:,}")
        return value

    return AfterValidator(check)


NonNegative: TypeAlias = Annotated[Number, within(0)]
Positive: TypeAlias = Annotated[Number, within(0, strict=True)]
Seed: TypeAlias = Annotated[Integer, within(0, 2**63 - 1)]
Replicas: TypeAlias = Annotated[Integer, within(1, 1_000_000)]


def _is_nested_deeper(value: Any, levels: int) -> bool:
    """Return whether lists are nested more than `levels` deep, judging by the first element of each."""
    if not isinstance(value, list | tuple) or not value:
        return False
    return levels == 0 or _is_nested_deeper(value[0], levels - 1)


def finite_array(value: Any, ndim: int) -> np.ndarray:
    """Return `value` as an array of finite floats with `ndim` dimensions, or raise `ValueError` with the reason."""
    wanted = ["a number", "a list of numbers", "a matrix: a list of rows of equal length"][ndim]
    # NumPy would visit every element first, and a few aliases in a YAML file can stand for billions of them.
    if _is_nested_deeper(value, ndim):
        raise ValueError(f"should be {wanted}")
    try:
        array = np.array(value, dtype=float) + 0.0  # This turns -0.0 into 0.0.
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"should be {wanted}") from None
    if array.ndim != ndim or np.asarray(value).dtype == bool or value is None:
        raise ValueError(f"should be {wanted}")
    if array.size == 0:
        raise ValueError("is empty")
    if not np.isfinite(array).all():
        raise ValueError("should be finite, without NaN")
    return array


def is_increasing(values: Iterable[float]) -> bool:
    """Return whether each value is above the one before it."""
    return all(before < after for before, after in pairwise(values))


class Checked(tuple[Any, ...]):
    """A tuple that has passed validation. The points of a sweep share it, and need not each validate it again."""


def as_vector(value: Any) -> tuple[float, ...]:
    """Validate a list of numbers, and return it as a tuple."""
    return value if isinstance(value, Checked) else Checked(finite_array(value, 1).tolist())


def as_matrix(value: Any) -> Rows:
    """Validate a matrix, and return it as a tuple of rows."""
    if isinstance(value, Checked) and isinstance(value[0], tuple):
        return value
    return Checked(map(tuple, finite_array(value, 2).tolist()))


Vector: TypeAlias = SerializeAsAny[Annotated[tuple[float, ...], PlainValidator(as_vector)]]
Matrix: TypeAlias = SerializeAsAny[Annotated[Rows, PlainValidator(as_matrix)]]


class Range(Settings):
    """Evenly spaced values, with both ends included."""

    start: Number = Field(default=0.0, description="first value")
    stop: Number = Field(description="last value")
    num: Annotated[Integer, within(1, MAX_GRID)] = Field(description="number of values")
    log: bool = Field(default=False, description="space the logarithms evenly")

    def check(self) -> None:
        if self.log and min(self.start, self.stop) <= 0:
            raise SettingsError("a log range needs `start` and `stop` above 0")
        if self.num == 1 and self.start != self.stop:
            raise SettingsError("num: one value cannot include both `start` and `stop`")

    def values(self) -> tuple[float, ...]:
        """Return all the values of the range, each correctly rounded."""
        return spaced(self.start, self.stop, self.num, self.log)


def grid_values(grid: float | Range | tuple[float, ...]) -> tuple[float, ...]:
    """Return the values of a grid, in whichever form it was given."""
    if isinstance(grid, float):
        return (grid,)
    return grid.values() if isinstance(grid, Range) else grid


class _CheckedGrid(Checked):
    """A validated vector that is also known to be a valid grid."""


def _as_grid(value: Any) -> Range | tuple[float, ...]:
    """Validate a grid, which can be given as a range, as a list or as a single number."""
    if isinstance(value, _CheckedGrid):
        return value
    if isinstance(value, dict | Range):
        grid = value if isinstance(value, Range) else Range.of(value)
        _check_grid([grid.start, grid.stop] if grid.num > 1 else [grid.start])
        return grid
    is_one_number = np.isscalar(value) or getattr(value, "ndim", 1) == 0
    values = finite_array([value] if is_one_number else value, 1).tolist()
    if len(values) > MAX_GRID:
        raise ValueError(f"{len(values):,} values are past the limit of {MAX_GRID:,}")
    _check_grid(values)
    return _CheckedGrid(tidy_all(tuple(values)))


def _as_number_or_grid(value: Any) -> float | Range | tuple[float, ...]:
    """Validate a grid, but let a single number stay a number."""
    grid = _as_grid(value)
    return grid_values(grid)[0] if np.isscalar(value) else grid


def _check_grid(values: Sequence[float]) -> None:
    """Refuse values that are negative or do not increase."""
    if values[0] < 0:
        raise ValueError(f"should not be negative, as {values[0]:g} is")
    for before, after in pairwise(values):
        if after <= before:
            raise ValueError(f"should increase, but {after:g} follows {before:g}")


Grid: TypeAlias = SerializeAsAny[Annotated[Range | tuple[float, ...], PlainValidator(_as_grid)]]
"""Values that increase and are not negative, such as recording times. They are a list or a `Range`."""

NumberOrGrid: TypeAlias = SerializeAsAny[
    Annotated[float | Range | tuple[float, ...], PlainValidator(_as_number_or_grid)]
]
"""A `Grid`, which gives the result a dimension, or a single number, which does not."""
