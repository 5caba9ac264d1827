"""Linear maps of a state that act on whole units: swapping two, and magnifying the differences among several."""

from typing import NamedTuple

import numpy as np

from .motion import Motion


class Contrast(NamedTuple):
    """The difference between the means of two groups of students, or of teachers."""

    members: frozenset[int]
    weights: np.ndarray  # a unit vector over all P units

    @classmethod
    def of(cls, first: frozenset[int], second: frozenset[int], P: int) -> "Contrast":
        weights = np.zeros(P)
        weights[list(first)], weights[list(second)] = 1 / len(first), -1 / len(second)
        return cls(first | second, weights / np.linalg.norm(weights))

    def across(self, values: np.ndarray) -> np.ndarray:
        """Along a first axis of units. It is exactly zero for what is equal among the members."""
        return np.tensordot(self.weights[: len(values)], values - values[min(self.members)], 1)

    def stretch(self, values: np.ndarray, factor: float) -> None:
        values += np.multiply.outer((factor - 1) * self.weights[: len(values)], self.across(values))


class Units:
    """The units of one scenario's states and records."""

    def __init__(self, motion: Motion) -> None:
        self.motion, self.entries, fields = motion, motion.entries, motion.system.fields
        self.K, self.P, self.vectors = fields.K, fields.P, len(fields.C)
        self.tasks_overlap = motion.run.task_count > 1 and motion.run.task_overlap != 0
        self.blocks = [0, *range(self.P, self.vectors, self.K)]  # of students, and of the parts' vectors for them

    def scalars(self, state: np.ndarray) -> np.ndarray:
        """A view, with a row for each unit."""
        like = self.motion.system.scalars
        return state[-like.size :].reshape(like.shape).T[: self.P]

    def _stretch(self, overlaps: np.ndarray, blocks: list[int], contrast: Contrast, factor: float) -> None:
        """overlaps: (rows, vectors, ...). The teachers' own stay as they are."""
        K, P = self.K, self.P
        for first in blocks:
            rows, columns = overlaps[first : first + K], overlaps.swapaxes(0, 1)[first : first + K]
            for values in (
                (rows, columns) if min(contrast.members) < K else (rows.swapaxes(0, 1), columns.swapaxes(0, 1))
            ):
                if len(values) > min(contrast.members):
                    contrast.stretch(values[:P], factor)

    def magnify(self, state: np.ndarray, contrast: Contrast, factor: float) -> None:
        overlaps = state[self.entries]
        self._stretch(overlaps, self.blocks, contrast, factor)
        square = overlaps[:, : len(overlaps)]
        square[:] = (square + square.swapaxes(0, 1)) / 2
        state[self.entries] = overlaps
        contrast.stretch(self.scalars(state), factor)

    def magnify_records(self, records: np.ndarray, contrast: Contrast, factor: float) -> None:
        self._stretch(records.transpose(1, 2, 0)[: self.P, : self.P], [0], contrast, factor)
        contrast.stretch(records[:, self.P, : self.P].T, factor)

    def swapped(self, a: int, b: int) -> np.ndarray:
        """The order of the vectors after a swap. Students take the parts' vectors along, and teachers their kin."""
        K, M, order = self.K, self.motion.run.teachers, np.arange(self.vectors)
        firsts = np.array(self.blocks if a < K else [0])
        if a >= K and self.tasks_overlap:
            firsts, a, b = np.arange(K, self.P, M), (a - K) % M, (b - K) % M
        order[firsts + a], order[firsts + b] = firsts + b, firsts + a
        return order

    def symmetrise(self, state: np.ndarray, a: int, b: int) -> None:
        """The mean of a state and of its swap."""
        entries, order, scalars = self.entries, self.swapped(a, b), self.scalars(state)
        state[entries] = (state[entries] + state[entries[order[: len(entries)]][:, order]]) / 2
        scalars[:] = (scalars + scalars[order[: self.P]]) / 2
