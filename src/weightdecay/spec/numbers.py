"""The types of numerical settings: numbers, matrices and grids."""

from itertools import pairwise
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, SerializeAsAny

from .settings import Settings, SettingsError
from .spacing import spaced, tidy_all

MAX_GRID = 1_000_000


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # a NumPy scalar, or a 0-d array
        value = value.tolist()
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {value}")
    return value


# Adding 0.0 turns -0.0 into 0.0, so that both name the same point of a sweep.
Number: TypeAlias = Annotated[
    float, Field(allow_inf_nan=False), BeforeValidator(_plain), AfterValidator(lambda value: value + 0.0)
]
Integer: TypeAlias = Annotated[int, BeforeValidator(_plain)]


def within(low: float, high: float = np.inf, *, strict: bool = False) -> AfterValidator:
    """Bounds for a number. `strict` leaves out the lower one itself."""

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


def finite_array(value: Any, ndim: int) -> np.ndarray:
    """`value` as floats with `ndim` dimensions, none of them empty."""
    wanted = ["a number", "a list of numbers", "a matrix: a list of rows of equal length"][ndim]
    inner = value
    for _ in range(ndim + 1):  # NumPy would go through every element of a deeper list, however many
        if not isinstance(inner, list | tuple) or not inner:
            break
        inner = inner[0]
    else:
        raise ValueError(f"should be {wanted}")
    try:
        array = np.array(value, dtype=float) + 0.0
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"should be {wanted}") from None
    if array.ndim != ndim or np.asarray(value).dtype == bool or value is None:
        raise ValueError(f"should be {wanted}")
    if array.size == 0:
        raise ValueError("is empty")
    if not np.isfinite(array).all():
        raise ValueError("should be finite, without NaN")
    return array


class Checked(tuple[Any, ...]):
    """A tuple that has passed validation, so that each point of a sweep need not repeat it."""


def as_vector(value: Any) -> tuple[float, ...]:
    return value if isinstance(value, Checked) else Checked(finite_array(value, 1).tolist())


def as_matrix(value: Any) -> tuple[tuple[float, ...], ...]:
    if isinstance(value, Checked) and isinstance(value[0], tuple):
        return value
    return Checked(map(tuple, finite_array(value, 2).tolist()))


Vector: TypeAlias = SerializeAsAny[Annotated[tuple[float, ...], PlainValidator(as_vector)]]
Matrix: TypeAlias = SerializeAsAny[Annotated[tuple[tuple[float, ...], ...], PlainValidator(as_matrix)]]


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
        return spaced(self.start, self.stop, self.num, self.log)


def grid_values(grid: float | Range | tuple[float, ...]) -> tuple[float, ...]:
    if isinstance(grid, float):
        return (grid,)
    return grid.values() if isinstance(grid, Range) else grid


class _CheckedGrid(Checked):
    pass


def _as_grid(value: Any) -> Range | tuple[float, ...]:
    if isinstance(value, _CheckedGrid):
        return value
    if isinstance(value, dict | Range):
        grid = value if isinstance(value, Range) else Range.of(value)
        ends = (grid.start, grid.stop)[: grid.num]
        _check_ascending(ends)
        return grid
    values = finite_array([value] if np.isscalar(value) or getattr(value, "ndim", 1) == 0 else value, 1).tolist()
    if len(values) > MAX_GRID:
        raise ValueError(f"{len(values):,} values are past the limit of {MAX_GRID:,}")
    _check_ascending(values)
    return _CheckedGrid(tidy_all(tuple(values)))


def _as_number_or_grid(value: Any) -> float | Range | tuple[float, ...]:
    grid = _as_grid(value)
    return grid_values(grid)[0] if np.isscalar(value) else grid


def _check_ascending(values: tuple[float, ...] | list[float]) -> None:
    if values[0] < 0:
        raise ValueError(f"should not be negative, as {values[0]:g} is")
    for before, after in pairwise(values):
        if after <= before:
            raise ValueError(f"should increase, but {after:g} follows {before:g}")


Grid: TypeAlias = SerializeAsAny[Annotated[Range | tuple[float, ...], PlainValidator(_as_grid)]]
"""Increasing values from zero up, as a list or a `Range`."""

NumberOrGrid: TypeAlias = SerializeAsAny[
    Annotated[float | Range | tuple[float, ...], PlainValidator(_as_number_or_grid)]
]
"""As `Grid`, but a single number gives the result no dimension."""
