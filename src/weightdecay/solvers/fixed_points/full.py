"""The equations of any scenario with constant rates, with every overlap free."""

from collections.abc import Hashable
from itertools import chain
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from ...model.escape import dual_of
from ...parallel import checkpoint
from ...spec.run import Result
from ...spec.stationary import Stationary
from ..equations import Equations
from .flow import Flow, Modes, specialization

_GENERIC = {"start": "random", "start_scale": 0.1, "Q0": None, "R0": None}  # a start with no symmetry
_NUDGE = 1e-3
_INSIDE = 1e-7  # how far from a kink its rates are taken; they are then good to the root of this


class Full(Flow):
    precision = 1e-8

    def __init__(self, run: Stationary) -> None:
        self.run, self.K = run, run.K
        self.equations = Equations(run.in_time(**_GENERIC))
        self.start = self.equations.start
        self.teachers = self.read(self.start)["T"]
        self.T = float(self.teachers.diagonal().mean())
        self.dual = dual_of(self.teachers, run.output_weights()[1])

    def state(self, **start: Any) -> np.ndarray:
        """The scenario's own start, or that which these settings give."""
        return Equations(self.run.in_time(**start)).start

    def drift(self, x: np.ndarray) -> np.ndarray:
        return self.equations.drift(x)

    def jacobian(self, x: np.ndarray) -> np.ndarray:
        return self.equations.jacobian(x)

    def modes(self, x: np.ndarray) -> Modes:
        jacobian, kinked = self.jacobian(x), False
        if self._least_spread(x) < 1e-9:
            # Some vectors coincide. At a kink, differences across that edge of the possible states mean nothing.
            inside = self.jacobian(x + _INSIDE * (self.start - x))
            kinked = not np.abs(inside - jacobian).max() < 1e-4 * np.abs(inside).max()
            jacobian = inside if kinked else jacobian
        values, vectors = np.linalg.eig(jacobian)
        zero = _INSIDE**0.5 * np.abs(values).max() if kinked else self.precision * np.abs(jacobian).max()
        vectors = vectors.T / np.abs(vectors).max(axis=0)[:, None]
        moved = self.equations.read(x + np.vstack([vectors.real, vectors.imag]))["R"]
        moves = self._weights(moved - self.read(x)["R"], x)
        specializations = np.reshape([specialization(move) * self.T for move in moves], (2, -1)).max(axis=0)
        return Modes.of(values.real, [1] * len(x), specializations, zero)

    def read(self, x: np.ndarray) -> Result:
        return self.equations.read(x)

    def _least_spread(self, x: np.ndarray) -> float:
        """The lowest eigenvalue of the fields' covariance, over the highest."""
        read = self.read(x)
        values = np.linalg.eigvalsh(np.block([[read["Q"], read["R"]], [read["R"].T, read["T"]]]))
        return float(values[0] / values[-1])

    def is_possible(self, x: np.ndarray) -> bool:
        return self._least_spread(x) > -1e-8

    def _weights(self, R: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Of each teacher in each student. A unit with a negative output weight is turned round."""
        return np.where(self.read(x)["v"] < 0, -1.0, 1.0)[:, None] * R @ self.dual

    def is_specialized(self, x: np.ndarray, by: float = 1e-6) -> bool:
        """With a single teacher, it is enough that the students weigh it differently."""
        A = self._weights(self.read(x)["R"], x)
        return bool((max(specialization(A), specialization(np.abs(A))) if A.shape[1] > 1 else np.ptp(A)) > by)

    def _alike(self, groups: np.ndarray) -> np.ndarray:
        """Columns that span the states in which the students of each group are alike."""
        orbits: dict[Hashable, int] = {}
        numbers = [
            orbits.setdefault((family, len(set(students)), *groups[list(students)]), len(orbits))
            for family, students in self.equations.labels
        ]
        return np.eye(len(orbits))[numbers]

    def symmetric(self) -> np.ndarray | None:
        K, T = self.K, self.run.in_time(**_GENERIC).overlaps().T
        # Output weights that are fixed and unequal set the students apart for good.
        within = self._alike(np.zeros(K))
        v = self.read(within @ (self.start @ within / within.sum(axis=0)))["v"]
        signs = np.where(v < 0, -1.0, 1.0)[:, None]
        mixture = signs * np.full(len(T), 0.5 / max(K, len(T)))
        outside = T.diagonal().mean() / K * (0.25 * signs * signs.T + 0.01 * np.eye(K))
        point = self.settle(self.state(R0=mixture @ T, Q0=mixture @ T @ mixture.T + outside), self._alike(v))
        return point if point is not None and not self.is_specialized(point, by=0.2) else None

    def specialized(self) -> np.ndarray | None:
        # Spare students start a little way from the origin, where they would be alike for good.
        # An optimiser that divides by the gradient's size has no steps at the teacher itself.
        unmatched = len(self.teachers) != self.K
        nudged = unmatched or self.run.optimizer != "sgd"
        x = self.settle(self.state(start="near_teacher", start_scale=nudged * _NUDGE * self.T**0.5, Q0=None, R0=None))
        if x is not None and unmatched and (stable := self.attractor(x)) is not None and self.is_specialized(stable):
            return stable
        return x if x is not None and (self.K == 1 or self.is_specialized(x)) else None

    def nearest(self) -> np.ndarray | None:
        """The root, stable or not, that a descent of |drift| finds from the start.

        If real vectors do not have that one, the search begins again further along the trajectory.
        """
        start, everywhere, next_try = self.state(), np.eye(len(self.start)), 0.0
        unit = np.abs(self.jacobian(start)).max() or 1.0

        def jacobian(x: np.ndarray) -> np.ndarray:
            checkpoint()
            return np.nan_to_num(self.jacobian(x) / unit, posinf=0.0, neginf=0.0)

        for time, x in chain([(0.0, start)], self.path(start, everywhere)):
            if time >= next_try and np.isfinite(self.drift(x)).all():
                with np.errstate(invalid="ignore"):  # it divides by the gradient at an exact root
                    found = least_squares(lambda x: self.drift(x) / unit, x, jacobian, gtol=None, max_nfev=100).x
                if (root := self.polish(found, everywhere)) is not None:
                    return root
                next_try = max(3 * time, 1.0)
        return None

    def attractor(self, x: np.ndarray) -> np.ndarray | None:
        """The stable point at which learning ends, from next to the fixed point x."""
        for _ in range(2 * self.K + 2):
            modes = self.modes(x)
            if not modes.unstable():
                return x
            # A mixture of possible states is possible. Long implicit steps would hold it at the saddle.
            saddle, towards = x, self.start - x
            path = self.path(saddle + _NUDGE * towards, np.eye(len(x)), longest=0.5 / modes.rates[0])
            x = next((y for _, y in path if np.abs(y - saddle).max() > 30 * _NUDGE * np.abs(towards).max()), saddle)
            if (settled := self.settle(x)) is None:
                return None
            x = settled
        return None
