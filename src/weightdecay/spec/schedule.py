"""Rates that change with α."""

import math
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator, Field, PlainValidator, SerializeAsAny

from .numbers import Vector, finite_array
from .settings import Settings, SettingsError

MAX_KNOTS = 100_000


class Schedule(Settings):
    """A function of α through the points (alpha, values). It keeps its last value for good."""

    alpha: Vector = Field(description="where the values are given: increasing, from 0")
    values: Vector = Field(description="one for each `alpha`")
    shape: Literal["steps", "lines"] = Field(
        default="steps", description="hold each value until the next, or join them"
    )

    if TYPE_CHECKING:  # a setting takes more types than it is stored as

        def __init__(self, **settings: Any) -> None: ...

    def check(self) -> None:
        if len(self.alpha) != len(self.values):
            raise SettingsError(f"values: needs one for each of the {len(self.alpha)} alpha, not {len(self.values)}")
        if self.alpha[0] != 0 or any(after <= before for before, after in pairwise(self.alpha)):
            raise SettingsError("alpha: should start at 0 and increase")
        if len(self.alpha) > MAX_KNOTS:
            raise SettingsError(f"alpha: {len(self.alpha):,} values are past the limit of {MAX_KNOTS:,}")

    @classmethod
    def steps(cls, alpha: ArrayLike, values: ArrayLike) -> Self:
        """`values[n]` holds from `alpha[n]` until `alpha[n + 1]`."""
        return cls(alpha=alpha, values=values, shape="steps")

    @classmethod
    def lines(cls, alpha: ArrayLike, values: ArrayLike) -> Self:
        """Straight lines between the points."""
        return cls(alpha=alpha, values=values, shape="lines")

    def __call__(self, alpha: ArrayLike) -> np.ndarray:
        """The values at `alpha`. At a step, the new value."""
        alpha = np.asarray(alpha, float)
        if self.shape == "lines":
            return np.interp(alpha, self.alpha, self.values)
        return np.array(self.values)[np.searchsorted(self.alpha[1:], alpha, side="right")]


def _as_rate(value: Any) -> float | Schedule:
    if isinstance(value, Schedule) or (type(value) is float and math.isfinite(value) and value):
        return value
    if isinstance(value, dict):
        return Schedule.of(value)
    if "interval_start" in getattr(value, "coords", ()):  # `gamma_opt` or `eta_opt` of a result
        if value.dims != ("interval",):
            raise ValueError(f"select one point of the sweep first; this has the dimensions {value.dims}")
        real = np.isfinite(value.interval_start.values)  # a sweep pads with NaN
        return Schedule.steps(value.interval_start.values[real], value.values[real])
    if isinstance(value, list):
        raise ValueError("should be a number or a schedule; to try several values, put them under `sweep`")
    try:
        return float(finite_array(value, 0))
    except ValueError as error:
        hint = "; write decimals with a point" if "," in str(value) else ""
        raise ValueError(f"{error}, not {value!r}{hint}") from None


def _not_negative(rate: float | Schedule) -> float | Schedule:
    lowest = min(rate.values) if isinstance(rate, Schedule) else rate
    if lowest < 0:
        raise ValueError(f"should be at least 0, not {lowest}")
    return rate


def _below_one(rate: float | Schedule) -> float | Schedule:
    if peak(rate) > 0.99:
        raise ValueError(f"should be at most 0.99, not {peak(rate)}")
    return rate


def peak(rate: float | Schedule) -> float:
    """The largest size that a rate takes."""
    return max(map(abs, rate.values)) if isinstance(rate, Schedule) else abs(rate)


Rate: TypeAlias = SerializeAsAny[Annotated[float | Schedule, PlainValidator(_as_rate)]]
NonNegativeRate: TypeAlias = Annotated[Rate, AfterValidator(_not_negative)]
Probability: TypeAlias = Annotated[NonNegativeRate, AfterValidator(_below_one)]
