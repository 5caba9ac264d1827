"""Equations with constant rates, and the ways to bring them to rest."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import LSODA

from ...parallel import checkpoint
from ...spec.run import Result

_MOST_STEPS = 5000
RUNAWAY = 1e5  # an overlap, over the teacher's, that counts as diverged


def specialization(A: np.ndarray) -> float:
    """How differently two students weigh two teachers, for A = R T⁺. `escape_alpha` measures the same."""
    apart = A - A.mean(axis=0)
    return float(max(np.ptp(part, axis=1).max() for part in (apart.real, apart.imag)))


class Modes(NamedTuple):
    """The eigenvalues of a Jacobian, from the fastest growing down."""

    rates: np.ndarray  # their real parts
    counts: np.ndarray  # how many directions share each
    specializes: np.ndarray  # whether the mode moves different students towards different teachers
    zero: float  # a rate below this cannot be told from zero

    @classmethod
    def of(cls, rates: ArrayLike, counts: ArrayLike, specializations: ArrayLike, zero: float) -> Self:
        order = np.argsort(rates)[::-1]
        return cls(np.take(rates, order), np.take(counts, order), np.take(specializations, order) > 1e-5, zero)

    def largest(self, count: int) -> np.ndarray:
        """Each rate as often as it occurs, and NaN if there are too few."""
        return np.append(np.repeat(self.rates, np.minimum(self.counts, count)), [np.nan] * count)[:count]

    def unstable(self) -> int:
        return int(self.counts[self.rates > self.zero].sum())


class Flow(ABC):
    """dx/dα for a flat vector x of overlaps."""

    K: int
    T: float  # the teachers' mean squared length
    start: np.ndarray  # some state that real vectors have
    precision: float  # of the Jacobian, relative to its largest entry

    @abstractmethod
    def drift(self, x: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def jacobian(self, x: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def modes(self, x: np.ndarray) -> Modes:
        """Over every perturbation of the overlaps, also those that x cannot hold."""

    @abstractmethod
    def read(self, x: np.ndarray) -> Result:
        """ε_g, Q, R, T and v."""

    @abstractmethod
    def is_possible(self, x: np.ndarray) -> bool:
        """Whether real vectors have these overlaps. The equations also have roots where none do."""

    @abstractmethod
    def symmetric(self) -> np.ndarray | None:
        """The fixed point that attracts while the students are held alike."""

    @abstractmethod
    def specialized(self) -> np.ndarray | None:
        """The fixed point reached from the teacher, if the students are still specialized there."""

    def path(self, x: np.ndarray, within: np.ndarray, longest: float = np.inf) -> Iterator[tuple[float, np.ndarray]]:
        """Times and states along the flow, by implicit steps of at most `longest` in α.

        Time is in units of the fastest rate. The path ends early if the students run away.
        `within` has orthogonal columns, whose span the flow does not leave.
        """
        project = (within / (within**2).sum(axis=0)).T
        fastest = np.abs(project @ self.jacobian(x) @ within).max()
        if not 0 < fastest < np.inf or np.abs(self.drift(x)).max() <= 1e-16 * self.T * fastest:
            yield np.inf, x  # at rest already, whether it is stable or not
            return
        steps = LSODA(
            lambda _, y: project @ self.drift(within @ y) / fastest, 0.0, project @ x, np.inf,
            jac=lambda _, y: project @ self.jacobian(within @ y) @ within / fastest,
            rtol=1e-5, atol=1e-8 * min(self.T, 1.0) / self.K, first_step=1e-3, max_step=longest * fastest,
        )  # fmt: skip
        for _ in range(_MOST_STEPS):
            checkpoint()
            steps.step()
            if steps.status != "running" or not np.abs(steps.y).max() < 10 * RUNAWAY * max(self.T, 1):
                return
            yield steps.t, within @ steps.y

    def settle(self, x: np.ndarray, within: np.ndarray | None = None) -> np.ndarray | None:
        """The fixed point to which the flow leads, if there is one. It can be a saddle."""
        within = np.eye(len(x)) if within is None else within
        earlier, next_look = x, 1e3 * self.K**2
        for time, x in self.path(earlier, within):
            if time > next_look:
                if np.allclose(x, earlier, 1e-4, 1e-7 * min(self.T, 1.0) / self.K):
                    break
                earlier, next_look = x, 4 * time
        return self.polish(x, within) if np.abs(x).max() < RUNAWAY * max(self.T, 1) else None

    def polish(self, x: np.ndarray, within: np.ndarray) -> np.ndarray | None:
        """Newton's method. It does not move along a family of fixed points that a symmetry gives."""
        last = np.inf
        for _ in range(40):
            checkpoint()
            jacobian, drift = self.jacobian(x) @ within, self.drift(x)
            if not (np.isfinite(jacobian).all() and np.isfinite(drift).all()):
                return None
            size = max(np.abs(x).max(), 1e-3 * self.T)
            at_rest = np.abs(drift).max() <= 1e-11 * size * np.abs(jacobian).max()
            step = within @ np.linalg.lstsq(jacobian, drift, rcond=self.precision / 10)[0]
            if at_rest and not 1e-15 * size < np.abs(step).max() < 0.9 * last:  # only rounding is left
                break
            x, last = x - step, np.abs(step).max()
        return x if at_rest and self.is_possible(x) else None
