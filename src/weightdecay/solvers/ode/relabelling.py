"""Linear maps of a state that act on whole units, for `symmetry`: swapping two, and magnifying their differences."""

from typing import NamedTuple

import numpy as np

from ...layout.ode_model import OdeModel


class Contrast(NamedTuple):
    """The difference between the means of two groups of students, or of two groups of teachers."""

    members: frozenset[int]
    weights: np.ndarray  # a unit vector over all P units

    @classmethod
    def between(cls, first: frozenset[int], second: frozenset[int], P: int) -> "Contrast":
        weights = np.zeros(P)
        weights[list(first)], weights[list(second)] = 1 / len(first), -1 / len(second)
        return cls(first | second, weights / np.linalg.norm(weights))

    def difference(self, values: np.ndarray) -> np.ndarray:
        """Return the contrast of values whose first axis is over units. It is exactly zero if the members agree."""
        return np.tensordot(self.weights[: len(values)], values - values[min(self.members)], 1)

    def magnify(self, values: np.ndarray, factor: float) -> None:
        """Multiply that difference by a factor, in place, and leave everything orthogonal to it as it is."""
        values += np.multiply.outer((factor - 1) * self.weights[: len(values)], self.difference(values))


class Units:
    """The units of one scenario's states and records."""

    def __init__(self, model: OdeModel) -> None:
        self.layout, self.units_per_task = model.layout, model.run.teachers
        self.tasks_overlap = model.run.task_count > 1 and model.run.task_overlap != 0

    def scalars(self, state: np.ndarray) -> np.ndarray:
        """Return a view of a state's scalars, with a row for each unit."""
        return state[self.layout.first_scalar :].reshape(-1, self.layout.width).T[: self.layout.P]

    def _magnify_overlaps(self, overlaps: np.ndarray, blocks: list[int], contrast: Contrast, factor: float) -> None:
        """Magnify a contrast in overlaps of the shape (rows, vectors, ...). Those among teachers stay the same."""
        K, P, lowest = self.layout.K, self.layout.P, min(contrast.members)
        for first in blocks:
            rows, columns = overlaps[first : first + K], overlaps.swapaxes(0, 1)[first : first + K]
            if lowest >= K:  # The contrast is among teachers, which lie along the other axis.
                rows, columns = rows.swapaxes(0, 1), columns.swapaxes(0, 1)
            for values in (rows, columns):
                if len(values) > lowest:
                    contrast.magnify(values[:P], factor)

    def magnify(self, state: np.ndarray, contrast: Contrast, factor: float) -> None:
        """Magnify a contrast in a state, for the parts' vectors and for the scalars too."""
        overlaps = state[self.layout.overlaps]
        self._magnify_overlaps(overlaps, self.layout.student_blocks, contrast, factor)
        square = overlaps[:, : len(overlaps)]
        square[:] = (square + square.swapaxes(0, 1)) / 2
        state[self.layout.overlaps] = overlaps
        contrast.magnify(self.scalars(state), factor)

    def magnify_records(self, records: np.ndarray, contrast: Contrast, factor: float) -> None:
        P = self.layout.P
        self._magnify_overlaps(records.transpose(1, 2, 0)[:P, :P], [0], contrast, factor)
        contrast.magnify(records[:, P, :P].T, factor)

    def order_after_swap(self, a: int, b: int) -> np.ndarray:
        """Return the order of the vectors after units a and b have been swapped.

        Students take the parts' vectors along. Teachers take along their counterparts in any overlapping tasks.
        """
        K, M, order = self.layout.K, self.units_per_task, np.arange(self.layout.vectors)
        firsts = np.array(self.layout.student_blocks if a < K else [0])
        if a >= K and self.tasks_overlap:
            firsts, a, b = np.arange(K, self.layout.P, M), (a - K) % M, (b - K) % M
        order[firsts + a], order[firsts + b] = firsts + b, firsts + a
        return order

    def symmetrise(self, state: np.ndarray, a: int, b: int) -> None:
        """Replace a state by the mean of itself and of the same with units a and b swapped."""
        places, order, scalars = self.layout.overlaps, self.order_after_swap(a, b), self.scalars(state)
        state[places] = (state[places] + state[places[order[: len(places)]][:, order]]) / 2
        scalars[:] = (scalars + scalars[order[: self.layout.P]]) / 2
