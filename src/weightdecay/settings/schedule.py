"""Schedules, which let a rate such as η or γ change with the training time α."""

import math
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator, Field, PlainValidator, SerializeAsAny

from .base import Settings, SettingsError
from .numbers import Vector, finite_array, is_increasing

MAX_KNOTS = 100_000


class Schedule(Settings):
    """A rate as a function of α, given by its values at some times. After the last time, it stays constant."""

    alpha: Vector = Field(description="times at which the values are given; they start at 0 and increase")
    values: Vector = Field(description="the value at each of those times")
    shape: Literal["steps", "lines"] = Field(
        default="steps", description="`steps` holds each value until the next, and `lines` joins them by straight lines"
    )

    if TYPE_CHECKING:  # A setting accepts more types than the one in which it is stored.

        def __init__(self, **settings: Any) -> None: ...

    def check(self) -> None:
        if len(self.alpha) != len(self.values):
            raise SettingsError(f"values: needs one for each of the {len(self.alpha)} alpha, not {len(self.values)}")
        if self.alpha[0] != 0 or not is_increasing(self.alpha):
            raise SettingsError("alpha: should start at 0 and increase")
        if len(self.alpha) > MAX_KNOTS:
            raise SettingsError(f"alpha: {len(self.alpha):,} values are past the limit of {MAX_KNOTS:,}")

    @classmethod
    def steps(cls, alpha: ArrayLike, values: ArrayLike) -> Self:
        """Return a schedule in which `values[n]` holds from `alpha[n]` until `alpha[n + 1]`."""
        return cls(alpha=alpha, values=values, shape="steps")

    @classmethod
    def lines(cls, alpha: ArrayLike, values: ArrayLike) -> Self:
        """Return a schedule that joins the points (`alpha[n]`, `values[n]`) by straight lines."""
        return cls(alpha=alpha, values=values, shape="lines")

    def __call__(self, alpha: ArrayLike) -> np.ndarray:
        """Return the values at the times `alpha`. Exactly at a step, the new value holds."""
        alpha = np.asarray(alpha, float)
        if self.shape == "lines":
            return np.interp(alpha, self.alpha, self.values)
        return np.array(self.values)[np.searchsorted(self.alpha[1:], alpha, side="right")]


def _schedule_from_result(optimal: Any) -> Schedule:
    """Return the schedule in a variable such as `gamma_opt`, from the Dataset of an optimisation."""
    if optimal.dims != ("interval",):
        raise ValueError(f"select one point of the sweep first; this has the dimensions {optimal.dims}")
    starts = optimal.interval_start.values
    exists = np.isfinite(starts)  # In a sweep, a schedule with fewer intervals than the others is padded with NaN.
    return Schedule.steps(starts[exists], optimal.values[exists])


def _as_rate(value: Any) -> float | Schedule:
    """Validate a rate. It can be a number, a `Schedule` or its settings, or an optimal schedule from a result."""
    if isinstance(value, Schedule):
        return value
    if type(value) is float and math.isfinite(value):  # This is the usual case, which a large sweep needs to be quick.
        return value + 0.0  # Adding 0.0 turns -0.0 into 0.0.
    if isinstance(value, dict):
        return Schedule.of(value)
    if "interval_start" in getattr(value, "coords", ()):
        return _schedule_from_result(value)
    if isinstance(value, list):
        raise ValueError("should be a number or a schedule; to try several values, put them under `sweep`")
    try:
        return float(finite_array(value, 0))
    except ValueError as error:
        hint = "; write decimals with a point" if "," in str(value) else ""
        raise ValueError(f"{error}, not {value!r}{hint}") from None


def _not_negative(rate: float | Schedule) -> float | Schedule:
    """Refuse a rate that is ever below 0."""
    lowest = min(rate.values) if isinstance(rate, Schedule) else rate
    if lowest < 0:
        raise ValueError(f"should be at least 0, not {lowest}")
    return rate


def _below_one(rate: float | Schedule) -> float | Schedule:
    """Refuse a probability that ever comes closer to 1 than 0.99."""
    if peak(rate) > 0.99:
        raise ValueError(f"should be at most 0.99, not {peak(rate)}")
    return rate


def peak(rate: float | Schedule) -> float:
    """Return the largest absolute value that a rate takes."""
    return max(map(abs, rate.values)) if isinstance(rate, Schedule) else abs(rate)


Rate: TypeAlias = SerializeAsAny[Annotated[float | Schedule, PlainValidator(_as_rate)]]
NonNegativeRate: TypeAlias = Annotated[Rate, AfterValidator(_not_negative)]
Probability: TypeAlias = Annotated[NonNegativeRate, AfterValidator(_below_one)]
