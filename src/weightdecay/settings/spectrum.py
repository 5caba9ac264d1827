"""The spectrum of the inputs' covariance.

The solvers see a spectrum as a list of shells. A shell is a group of directions in input space that have the same
eigenvalue λ, and its share w is the fraction of all N directions that it holds.
"""

import os
from functools import lru_cache
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import BeforeValidator, Field, SerializerFunctionWrapHandler, model_serializer

from .base import FilePath, Settings, SettingsError
from .examples import Examples, Standardize, read_examples
from .numbers import Integer, Number, Vector, within

MAX_SHELLS = 10_000


def _as_standardize(value: Any) -> Any:
    """Validate `standardize`. It is compared as text, because Snakemake's `--config` gives every value as text."""
    choices = {"false": False, "true": True, "overall": "overall"}
    if str(value).lower() not in choices:
        raise ValueError(f"should be true, false or overall, not {value!r}")
    return choices[str(value).lower()]


class Spectrum(Settings):
    """The eigenvalues of the inputs' covariance, given as a list, as a power law, or by a file of examples."""

    values: Vector | None = Field(default=None, description="the eigenvalue λ of each shell")
    shares: Vector | None = Field(default=None, description="each shell's share of the directions; equal if not given")
    exponent: Annotated[Number, within(0.05, 100)] | None = Field(
        default=None, description="for a power law: λ falls as its rank to this power, and has the mean 1"
    )
    decades: Annotated[Number, within(0, 12, strict=True)] = Field(
        default=3.0, description="how many decades of λ the power law spans"
    )
    data: FilePath | None = Field(default=None, description="path of a `.npy` array with one example in each row")
    standardize: Annotated[Standardize, BeforeValidator(_as_standardize)] = Field(
        default=False,
        description="centre the data; `true` scales each input to variance 1, and `overall` scales all by one factor",
    )
    shells: Annotated[Integer, within(1, MAX_SHELLS)] = Field(
        default=64, description="how many shells a power law or the data's spectrum is cut into, evenly in ln λ"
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
        self.examples_if_there()  # This refuses a file that does not hold usable examples.

    def examples(self) -> Examples | None:
        """Return the user's examples, or None if the spectrum does not come from data."""
        return read_examples(self.data, self.standardize) if self.data else None

    def examples_if_there(self) -> Examples | None:
        """Return the user's examples, or None if there are none or their file is missing.

        A missing file is no error yet, because a config can name one that only some of its targets need.
        """
        return self.examples() if self.data and os.path.exists(self.data) else None

    def count(self) -> int:
        """Return the number of shells."""
        return len(self.values) if self.values else self.shells

    def given_shells(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each shell's eigenvalue λ and share w, from the largest λ down. This does not apply to data."""
        return _given_shells(self)

    def mean(self) -> float:
        """Return the mean eigenvalue, leaving out any inputs of the data that are always zero."""
        if examples := self.examples():
            return float(examples.live_mean_squares.mean())
        return float(np.dot(*self.given_shells()))

    def least_field_variance(self) -> float:
        """Return the variance of the hidden field of a weight vector of length 1, or a low guess at it for data.

        With data, the variance depends on the direction of the weights, which only the solver knows.
        """
        if not self.data:
            return self.mean()
        examples = self.examples_if_there()
        return 0.5 * float(examples.mean_squares.mean()) if examples else 0.0


def _power_law_shells(exponent: float, decades: float, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the shells of the spectrum λ ∝ rank^(-exponent), scaled so that the mean eigenvalue is 1.

    The shells are equally wide in ln λ. The number of directions in such a shell is proportional to its rank, so

        w ∝ λ^(-1 / exponent).
    """
    log_values = np.linspace(0, -np.log(10) * decades, count, endpoint=False)
    values = np.exp(log_values)
    shares = np.exp((log_values[-1] - log_values) / exponent)
    return values * shares.sum() / (values @ shares), shares / shares.sum()


@lru_cache(maxsize=64)
def _given_shells(spectrum: Spectrum) -> tuple[np.ndarray, np.ndarray]:
    """Compute `Spectrum.given_shells` once for all the points of a sweep."""
    if spectrum.exponent:
        return _power_law_shells(spectrum.exponent, spectrum.decades, spectrum.shells)
    values = np.array(spectrum.values)
    shares = np.array(spectrum.shares or np.ones(len(values)))
    largest_first = np.argsort(-values, kind="stable")
    return values[largest_first], shares[largest_first] / shares.sum()


def _as_spectrum(value: Any) -> Any:
    """Validate a spectrum. A path on its own is short for `{data: path}`."""
    if isinstance(value, str | os.PathLike):
        return Spectrum(data=value)
    return Spectrum.of(value) if isinstance(value, dict) else value


AnySpectrum: TypeAlias = Annotated[Spectrum | None, BeforeValidator(_as_spectrum)]
