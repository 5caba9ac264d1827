"""The covariance of the inputs, as shells: an eigenvalue λ on a share w of the directions."""

import os
from functools import lru_cache
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import BeforeValidator, Field, SerializerFunctionWrapHandler, model_serializer

from .examples import Examples, Standardize, read_examples
from .numbers import Integer, Number, Vector, within
from .settings import FilePath, Settings, SettingsError

MAX_SHELLS = 10_000


def _as_standardize(value: Any) -> Any:
    choices = {"false": False, "true": True, "overall": "overall"}  # `--config` gives every value as text
    if str(value).lower() not in choices:
        raise ValueError(f"should be true, false or overall, not {value!r}")
    return choices[str(value).lower()]


class Spectrum(Settings):
    values: Vector | None = Field(default=None, description="the eigenvalue λ of each shell")
    shares: Vector | None = Field(default=None, description="each one's share of the directions; equal if not given")
    exponent: Annotated[Number, within(0.05, 100)] | None = Field(
        default=None, description="for a power law: λ falls as its rank to this power, and has the mean 1"
    )
    decades: Annotated[Number, within(0, 12, strict=True)] = Field(
        default=3.0, description="of λ, that the power law spans"
    )
    data: FilePath | None = Field(default=None, description="path of a `.npy` array with one example in each row")
    standardize: Annotated[Standardize, BeforeValidator(_as_standardize)] = Field(
        default=False,
        description="centre the data; `true` scales each input to variance 1, and `overall` scales all by one factor",
    )
    shells: Annotated[Integer, within(1, MAX_SHELLS)] = Field(
        default=64, description="into which a power law or the data's spectrum is cut, evenly in ln λ"
    )

    @model_serializer(mode="wrap")
    def _as_label(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Leave out `standardize` unless it is set. A sweep's labels are this JSON, and must match in older results."""
        return {key: value for key, value in serialize(self).items() if key != "standardize" or value}

    def check(self) -> None:
        if sum(choice is not None for choice in (self.values, self.exponent, self.data)) != 1:
            raise SettingsError("takes one of `values`, `exponent` and `data`")
        if self.standardize and not self.data:
            raise SettingsError("standardize: applies only to `data`")
        if self.shares and len(self.shares) != len(self.values or ()):
            raise SettingsError(f"shares: needs one for each of the {len(self.values or ())} values")
        for key, numbers in (("values", self.values), ("shares", self.shares)):
            if numbers and not 0 < min(numbers) <= max(numbers) < 1e12:
                raise SettingsError(f"{key}: should all be above 0, and below 1e12")
        if len(self.values or ()) > MAX_SHELLS:
            raise SettingsError(f"values: past the limit of {MAX_SHELLS:,} shells")
        if self.shares and abs(sum(self.shares) - 1) > 0.011:
            raise SettingsError(f"shares: should add up to 1, not {sum(self.shares):g}")
        self.examples_if_there()

    def examples(self) -> Examples | None:
        """Return the user's examples, or None if the spectrum does not come from data."""
        return read_examples(self.data, self.standardize) if self.data else None

    def examples_if_there(self) -> Examples | None:
        """As `examples`, but None for a missing file too. A config can name one that only one of its targets needs."""
        return self.examples() if self.data and os.path.exists(self.data) else None

    def count(self) -> int:
        return len(self.values) if self.values else self.shells

    def given_shells(self) -> tuple[np.ndarray, np.ndarray]:
        """λ and w, from the largest λ down, unless they come from data."""
        return _shells(self)

    def mean(self) -> float:
        """Return the mean eigenvalue, leaving out any inputs of the data that are always zero."""
        if examples := self.examples():
            return float(examples.live_mean_squares.mean())
        return float(np.dot(*self.given_shells()))

    def least_field_variance(self) -> float:
        """Return the variance of the field of a weight vector of length 1, or a low guess at it for data.

        With data it depends on the direction of the weights, and only the solver knows that.
        """
        if not self.data:
            return self.mean()
        examples = self.examples_if_there()
        return 0.5 * float(examples.mean_squares.mean()) if examples else 0.0

    def estimated_top(self) -> float:
        if self.data:
            return examples.estimated_top if (examples := self.examples_if_there()) else 1.0
        return float(self.given_shells()[0][0])


@lru_cache(maxsize=64)
def _shells(spectrum: Spectrum) -> tuple[np.ndarray, np.ndarray]:
    if spectrum.exponent:
        # λ = rank^-exponent, for ranks up to 1. Even cuts in ln λ give both w and the mean λ a constant ratio.
        logs = np.linspace(0, -np.log(10) * spectrum.decades, spectrum.shells, endpoint=False)
        values, shares = np.exp(logs), np.exp((logs[-1] - logs) / spectrum.exponent)
        return values * shares.sum() / (values @ shares), shares / shares.sum()
    values = np.array(spectrum.values)
    shares, order = np.array(spectrum.shares or np.ones(len(values))), np.argsort(-values, kind="stable")
    return values[order], shares[order] / shares.sum()


def _as_spectrum(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return Spectrum(data=value)
    return Spectrum.of(value) if isinstance(value, dict) else value


AnySpectrum: TypeAlias = Annotated[Spectrum | None, BeforeValidator(_as_spectrum)]
