"""Computed points of one shape, stacked."""

from typing import NamedTuple

import numpy as np

from ..spec.run import Dimensions, Result


class Batch(NamedTuple):
    keys: list[str]
    dimensions: Dimensions
    arrays: dict[str, np.ndarray]  # the first axis runs over the points
    texts: dict[str, str]

    def take(self, rows: list[int]) -> "Batch":
        arrays = {name: array[rows] for name, array in self.arrays.items()}
        return self._replace(keys=[self.keys[row] for row in rows], arrays=arrays)

    def by_key(self) -> dict[str, Result]:
        return {key: {name: array[row] for name, array in self.arrays.items()} for row, key in enumerate(self.keys)}
