"""Where each overlap and each scalar is in the flat array that holds a state of the equations."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from types import ModuleType
from typing import NamedTuple

import numpy as np

from ..compiled.lanes import padded


class FreeEntries(NamedTuple):
    """The entries of a state that can change, each once."""

    places: np.ndarray
    mirrors: np.ndarray  # Where the same number stands a second time this is that place, and otherwise the same one.


@dataclass(frozen=True)
class StateLayout:
    """The sizes that decide the layout. Use `shared`, so that the runs of a sweep work out the rest only once."""

    inputs: ModuleType  # This is `white_inputs` or `shells`.
    K: int
    P: int
    vectors: int
    moving: int  # the number of leading vectors that move
    shell_count: int
    scalar_rows: int
    moving_rows: tuple[int, ...]  # These rows of scalars can change.
    positive_rows: tuple[int, ...]  # These hold mean squares, which can be of any size but never change sign.

    @cached_property
    def _overlaps_and_room(self) -> tuple[np.ndarray, int]:
        return self.inputs.places_of_overlaps(self.moving, self.vectors, self.shell_count)

    @cached_property
    def overlaps(self) -> np.ndarray:
        """Return the place of each overlap in each shell, in the shape (at least `moving`, vectors, shells)."""
        return self._overlaps_and_room[0]

    @cached_property
    def offsets(self) -> np.ndarray:
        """Return those places for the first shell."""
        return np.ascontiguousarray(self.overlaps[..., 0])

    @cached_property
    def first_scalar(self) -> int:
        return self._overlaps_and_room[1]

    @cached_property
    def width(self) -> int:
        return padded(self.vectors)

    @cached_property
    def size(self) -> int:
        return self.first_scalar + self.scalar_rows * self.width

    @cached_property
    def scalars(self) -> np.ndarray:
        """Return the place of each scalar, in the shape (rows, P)."""
        return np.arange(self.first_scalar, self.size).reshape(self.scalar_rows, self.width)[:, : self.P]

    @cached_property
    def student_blocks(self) -> list[int]:
        """Return the first index of each block of K vectors that belongs to the students, theirs and the parts'."""
        return [0, *range(self.P, self.vectors, self.K)]

    def _owners(self, a: int) -> tuple[int, ...]:
        """Return the student to whom a vector belongs, or nothing for a teacher."""
        return (a,) if a < self.K else () if a < self.P else ((a - self.P) % self.K,)

    @cached_property
    def _free_pairs(self) -> list[tuple[int, int]]:
        """Return the pairs of vectors a ≤ b whose overlap can change. The teachers' own never do."""
        pairs = ((a, b) for a in range(self.moving) for b in range(a, self.vectors))
        return [(a, b) for a, b in pairs if self._owners(a) or self._owners(b)]

    @cached_property
    def free(self) -> FreeEntries:
        a, b = np.array(self._free_pairs).T
        has_mirror = b < self.moving
        scalars = self.scalars[list(self.moving_rows), : self.K].ravel()
        mirrored = self.overlaps[np.where(has_mirror, b, a), np.where(has_mirror, a, b)]
        return FreeEntries(np.append(self.overlaps[a, b], scalars), np.append(mirrored, scalars))

    @cached_property
    def labels(self) -> list[tuple[Hashable, tuple[int, ...]]]:
        """Return, for each free entry, what a renumbering of the students leaves alone and whose entry it is."""
        K, P = self.K, self.P
        # The students are of kind 0, each teacher is a negative kind of its own, and each of the parts' blocks follows.
        kinds = [*[0] * K, *range(-1, K - P - 1, -1), *(1 + n // K for n in range(self.vectors - P))]
        labels: list[tuple[Hashable, tuple[int, ...]]] = [
            ((kinds[a], kinds[b], shell), self._owners(a) + self._owners(b))
            for a, b in self._free_pairs
            for shell in range(self.shell_count)
        ]
        return labels + [(row, (i,)) for row in self.moving_rows for i in range(K)]

    @cached_property
    def is_positive(self) -> np.ndarray:
        """Return whether each free entry is one of the mean squares."""
        return np.isin(self.free.places, self.scalars[list(self.positive_rows)])

    def states(self, values: np.ndarray, like: np.ndarray) -> np.ndarray:
        """Return states whose free entries are the rows of `values`, and whose other entries are those of `like`."""
        states = like[None].repeat(len(values), axis=0)
        states[:, self.free.places] = states[:, self.free.mirrors] = values
        return states


@lru_cache(maxsize=16)
def shared(layout: StateLayout) -> StateLayout:
    """Return an earlier layout that equals this one, if there is one, with all that it has worked out."""
    return layout
