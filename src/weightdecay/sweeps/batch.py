"""Computed points of one shape, stacked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..spec.run import Dimensions, Result


class Batch(NamedTuple):
    points: list[int]  # their indices in the experiment
    dimensions: Dimensions
    arrays: dict[str, np.ndarray]  # the first axis runs over the points
    texts: dict[str, str]

    def results(self) -> Iterator[tuple[int, Result]]:
        for row, point in enumerate(self.points):
            yield point, {name: array[row] for name, array in self.arrays.items()}


def stacked(batches: Iterable[Batch]) -> list[Batch]:
    """As few batches as the shapes allow."""
    groups = defaultdict(list)
    for batch in batches:
        shapes = tuple((name, array.shape[1:]) for name, array in batch.arrays.items())
        groups[tuple(batch.dimensions.items()), shapes, tuple(batch.texts.items())].append(batch)
    return [
        group[0]._replace(
            points=[point for batch in group for point in batch.points],
            arrays={name: np.concatenate([batch.arrays[name] for batch in group]) for name in group[0].arrays},
        )
        if len(group) > 1
        else group[0]
        for group in groups.values()
    ]
