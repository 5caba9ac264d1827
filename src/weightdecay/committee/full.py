"""The equations of any scenario with constant rates, with every overlap free."""

from collections.abc import Hashable
from itertools import chain
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from ..parallel import checkpoint
from ..spec.run import Result
from ..spec.stationary import Stationary
from .equations import Equations
from .flow import Flow, Modes, specialization

_STEP = 1e-5  # of the central differences
_NUDGE = 1e-3


class Full(Flow):
    precision = 1e-8

    def __init__(self, run: Stationary) -> None:
        self.run, self.K = run, run.K
        generic = run.in_time(start="random", start_scale=0.1, start_seed=0, Q0=None, R0=None)
        self.equations, self.teachers = Equations(generic), generic.overlaps().T
        self.start, self.T = self.equations.start, float(self.teachers.diagonal().mean())
        self.inverse_T = np.linalg.pinv(self.teachers, hermitian=True)

    def state(self, **start: Any) -> np.ndarray:
        """The scenario's own start, or that which these settings give."""
        return Equations(self.run.in_time(**start)).start

    def drift(self, x: np.ndarray) -> np.ndarray:
        return self.equations.drift(x)

    def derivative(self, x: np.ndarray, directions: np.ndarray) -> np.ndarray:
        steps = _STEP * np.maximum(np.abs(directions.T * x).max(axis=1, keepdims=True), min(self.T, 1.0))
        moves = steps * directions.T
        ahead, behind = np.split(self.equations.drift(np.vstack([x + moves, x - moves])), 2)
        return ((ahead - behind) / (2 * steps)).T

    def modes(self, x: np.ndarray) -> Modes:
        jacobian = self.jacobian(x)
        values, vectors = np.linalg.eig(jacobian)
        vectors = vectors.T / np.abs(vectors).max(axis=0)[:, None]
        moves = (
            self.equations.read(x + np.vstack([vectors.real, vectors.imag]))["R"] - self.read(x)["R"]
        ) @ self.inverse_T
        specializations = np.reshape([specialization(move) * self.T for move in moves], (2, -1)).max(axis=0)
        return Modes.of(values.real, [1] * len(x), specializations, self.precision * np.abs(jacobian).max())

    def read(self, x: np.ndarray) -> Result:
        return self.equations.read(x)

    def is_possible(self, x: np.ndarray) -> bool:
        read = self.read(x)
        overlaps = np.linalg.eigvalsh(np.block([[read["Q"], read["R"]], [read["R"].T, read["T"]]]))
        return bool(overlaps[0] > -1e-8 * overlaps[-1])

    def is_specialized(self, x: np.ndarray, by: float = 1e-6) -> bool:
        """With a single teacher, it is enough that the students weigh it differently."""
        A = self.read(x)["R"] @ self.inverse_T
        return bool((specialization(A) if A.shape[1] > 1 else np.ptp(A)) > by)

    def _alike(self, groups: np.ndarray) -> np.ndarray:
        """Columns that span the states in which the students of each group are alike."""
        orbits: dict[Hashable, int] = {}
        numbers = [
            orbits.setdefault((family, len(set(students)), *groups[list(students)]), len(orbits))
            for family, students in self.equations.labels
        ]
        return np.eye(len(orbits))[numbers]

    def symmetric(self) -> np.ndarray | None:
        K, M = self.K, len(self.teachers)
        mixture = np.full((K, M), 0.5 / max(K, M))
        R = mixture @ self.teachers
        x = self.state(R0=R, Q0=R @ mixture.T + self.T / K * (0.25 + 0.01 * np.eye(K)))
        # Output weights that are fixed and unequal set the students apart for good.
        within = self._alike(np.zeros(K))
        groups = self.read(within @ (x @ within / within.sum(axis=0)))["v"]
        point = self.settle(x, self._alike(groups))
        return point if point is not None and not self.is_specialized(point, by=0.2) else None

    def specialized(self) -> np.ndarray | None:
        # Spare students start a little way from the origin, where they would be alike for good.
        unmatched = len(self.teachers) != self.K
        distance = _NUDGE * self.T**0.5 * unmatched
        x = self.settle(self.state(start="near_teacher", start_scale=distance, start_seed=0, Q0=None, R0=None))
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
