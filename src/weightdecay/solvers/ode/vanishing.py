"""Keeping a student that decay shrinks past the range of floating point, so that it can still grow back on time.

A student whose weights are all tiny evolves linearly, and affects nothing else. So it can be carried magnified, by a
factor that is taken out of the records, and out of the state as the student grows again.
"""

import numpy as np

from ...layout.ode_model import OdeModel

_FACTOR = 1e20
# These are squared sizes. The loop stops when a student leaves the outer range. Then every student that is outside the
# inner range is rescaled, so that students which nearly coincide are rescaled together.
_OUTER, _INNER = (1e-90, 1e-40), (1e-84, 1e-42)


class VanishingStudents:
    """The number of times that each student of a run has been magnified, and the `bounds` that the loop watches."""

    def __init__(self, model: OdeModel, bounds: np.ndarray) -> None:
        self.model, self.bounds, self.counts = model, bounds, np.zeros(model.layout.K)
        self.is_any_magnified = False
        bounds[0], bounds[1] = _OUTER[0], np.inf

    def rescale(self, state: np.ndarray) -> None:
        """Magnify the students that have become too small, and undo that once for those that have grown."""
        layout, K = self.model.layout, self.model.layout.K
        Q = state[layout.overlaps[range(K), range(K)]].sum(axis=1)
        sizes = np.maximum(Q, self.model.outputs_move * state[layout.scalars[0, :K]] ** 2)
        change = 1.0 * ((sizes > 0) & (sizes < _INNER[0])) - ((self.counts > 0) & (sizes > _INNER[1]))
        self.counts += change
        self.is_any_magnified = bool(self.counts.any())
        self.bounds[1] = np.where(self.counts > 0, _OUTER[1], np.inf)

        factors = np.ones(layout.vectors)
        for first in layout.student_blocks:
            factors[first : first + K] = _FACTOR**change
        state[layout.overlaps] *= np.outer(factors[: len(layout.overlaps)], factors)[..., None]
        # Mean squares stay as they are, since they are far below Adam's ε.
        rows = [row for row in layout.moving_rows if row not in layout.positive_rows]
        state[layout.scalars[rows, :K]] *= factors[:K]

    def restore(self, records: np.ndarray) -> None:
        """Give the students their true sizes in these records. Those may round to zero."""
        if self.is_any_magnified:
            K, P, factors = self.model.layout.K, self.model.layout.P, _FACTOR**-self.counts
            records[:, :K] *= factors[:, None]
            records[:, : P + self.model.outputs_move, :K] *= factors
