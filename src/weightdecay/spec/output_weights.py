"""The weights of the second layer, as settings."""

from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from pydantic import Field, PlainValidator, SerializeAsAny

from .numbers import Number, as_vector, finite_array, within
from .settings import Settings

LARGEST = 1e6


class DrawnWeights(Settings):
    """Output weights of the size `size` × K^`K_power`."""

    size: Annotated[Number, within(-LARGEST, LARGEST)] = Field(default=1.0, description="the size at K = 1")
    K_power: Annotated[Number, within(-2, 1)] = Field(
        default=0.0, description="power of K that multiplies it, such as -0.5 or -1"
    )
    draw: Literal["equal", "signs", "normal"] = Field(
        default="equal", description="all `equal`, with random `signs`, or `normal`; `start_seed` seeds them"
    )

    def values(self, K: int, seed: int) -> np.ndarray:
        normals = np.random.default_rng([seed, 0, 1]).standard_normal(K)
        return (
            self.size * K**self.K_power * {"equal": np.ones(K), "signs": np.sign(normals), "normal": normals}[self.draw]
        )


def _as_weights(value: Any) -> float | tuple[float, ...]:
    weights = float(finite_array(value, 0)) if np.isscalar(value) else as_vector(value)
    if np.abs(weights).max() > LARGEST:
        raise ValueError(f"{np.abs(weights).max():g} is past the limit of {LARGEST:g}")
    return weights


def _as_start(value: Any) -> float | tuple[float, ...] | DrawnWeights | None:
    if value is None or isinstance(value, DrawnWeights):
        return value
    return DrawnWeights.of(value) if isinstance(value, dict) else _as_weights(value)


OutputWeights: TypeAlias = SerializeAsAny[Annotated[float | tuple[float, ...], PlainValidator(_as_weights)]]
StartWeights: TypeAlias = SerializeAsAny[
    Annotated[float | tuple[float, ...] | DrawnWeights | None, PlainValidator(_as_start)]
]
