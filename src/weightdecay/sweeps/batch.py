"""The results of several points of one shape, stacked along a first axis."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..settings.run import Dimensions, Result


class Batch(NamedTuple):
    """The results of some points. `texts` are the attributes that they add to the file, such as library versions."""

    points: list[int]  # their indices in the experiment
    dimensions: Dimensions
    arrays: dict[str, np.ndarray]  # the first axis runs over the points
    texts: dict[str, str]

    def results(self) -> Iterator[tuple[int, Result]]:
        """Yield the index and the arrays of each point."""
        for row, point in enumerate(self.points):
            yield point, {name: array[row] for name, array in self.arrays.items()}


def stacked(batches: Iterable[Batch]) -> list[Batch]:
    """Join the batches that have the same shapes and texts, and return the joined ones."""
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
