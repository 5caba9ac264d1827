"""The settings for the output weights v, which form the second layer of a network."""

from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from pydantic import Field, PlainValidator, SerializeAsAny

from .base import Settings
from .numbers import Number, as_vector, finite_array, within

MAX_WEIGHT = 1e6


class DrawnWeights(Settings):
    """A rule for the student's first output weights that serves any K. Their size is `size` × K^`K_power`."""

    size: Annotated[Number, within(-MAX_WEIGHT, MAX_WEIGHT)] = Field(default=1.0, description="the size at K = 1")
    K_power: Annotated[Number, within(-2, 1)] = Field(
        default=0.0, description="power of K that multiplies it, such as -0.5 or -1"
    )
    draw: Literal["equal", "signs", "normal"] = Field(
        default="equal", description="all `equal`, with random `signs`, or `normal`; `start_seed` seeds them"
    )

    def values(self, K: int, seed: int) -> np.ndarray:
        """Return the K output weights. Their random numbers are independent of those of the hidden weights."""
        normals = np.random.default_rng([seed, 0, 1]).standard_normal(K)
        patterns = {"equal": np.ones(K), "signs": np.sign(normals), "normal": normals}
        return self.size * K**self.K_power * patterns[self.draw]


def one_number_if_equal(weights: float | tuple[float, ...] | DrawnWeights) -> float | tuple[float, ...] | DrawnWeights:
    """Return a list of equal weights as the single number that means the same, and anything else as it is."""
    return weights[0] if isinstance(weights, tuple) and len(set(weights)) == 1 else weights


def _as_weights(value: Any) -> float | tuple[float, ...]:
    """Validate output weights, which are one number for all the units or a list with one for each."""
    weights = float(finite_array(value, 0)) if np.isscalar(value) else as_vector(value)
    if np.abs(weights).max() > MAX_WEIGHT:
        raise ValueError(f"{np.abs(weights).max():g} is past the limit of {MAX_WEIGHT:g}")
    return weights


def _as_start_weights(value: Any) -> float | tuple[float, ...] | DrawnWeights | None:
    """Validate the student's first output weights, which can also be drawn, or be left out."""
    if value is None or isinstance(value, DrawnWeights):
        return value
    return DrawnWeights.of(value) if isinstance(value, dict) else _as_weights(value)


OutputWeights: TypeAlias = SerializeAsAny[Annotated[float | tuple[float, ...], PlainValidator(_as_weights)]]
StartWeights: TypeAlias = SerializeAsAny[
    Annotated[float | tuple[float, ...] | DrawnWeights | None, PlainValidator(_as_start_weights)]
]
