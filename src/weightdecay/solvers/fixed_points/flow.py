"""Equations of motion with constant rates, dx/dα = f(x), and the search for their fixed points, f(x) = 0.

A search first follows the flow until it hardly moves, which decides which fixed point is found. Newton's method then
makes that point accurate. The steps are implicit, because those damp the small perturbations that would carry an
explicit method away from a saddle, and the symmetric plateau is a saddle.
"""

import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import LSODA
from scipy.linalg import matrix_balance

from ...parallel import checkpoint
from ...settings.run import Result

_MAX_STEPS = 5000
_MAX_RESTARTS = 5
_MAX_NEWTON_STEPS = 40
_RUNAWAY = 1e5  # a variable that is this many times the teachers' squared length counts as diverged
_LEAST_SPECIALIZATION = 1e-5  # an eigenvector of size 1 that specializes the students by less does so only by rounding
_WARNING_FILTERS = threading.Lock()  # all threads share Python's filters, so only one may change them at a time


class BeyondReachError(Exception):
    """A student has grown past the variance up to which the quadrature can average its activation."""


class StillMovingError(Exception):
    """The flow has neither come to rest nor run away in the steps that a search may take."""


def projection_onto(subspace: np.ndarray) -> np.ndarray:
    """Return the matrix that takes a state to its coefficients in the orthogonal columns of `subspace`."""
    return (subspace / (subspace**2).sum(axis=0)).T


def fastest_rate(jacobian: np.ndarray) -> float:
    """Return about the largest rate in a Jacobian, or NaN if it is not finite.

    That is its largest entry after balancing, which rescales the variables. Without that, a variable that is small,
    such as one of Adam's mean squares, would give entries far above any true rate.
    """
    if not np.isfinite(jacobian).all():
        return np.nan
    with np.errstate(invalid="ignore"):  # SciPy also casts the scales to integers, which a large one overflows
        balanced, _ = matrix_balance(jacobian, permute=False)
    return float(np.abs(balanced).max())


def _take_step(solver: LSODA) -> None:
    """Take one step. If that fails, the solver's status says so, and its warning would tell a user nothing."""
    with _WARNING_FILTERS, warnings.catch_warnings(), np.errstate(invalid="ignore", over="ignore"):
        warnings.filterwarnings("ignore", message="lsoda")
        solver.step()


class Modes(NamedTuple):
    """The eigenmodes of the Jacobian at a fixed point, from the fastest growing down."""

    rates: np.ndarray  # the real parts of the eigenvalues
    multiplicities: np.ndarray  # the number of independent directions that have each rate
    specializes: np.ndarray  # whether each mode moves different students towards different teachers
    resolution: float  # a rate of a smaller size cannot be told from zero

    @classmethod
    def ranked(cls, rates: ArrayLike, multiplicities: ArrayLike, specializations: ArrayLike, resolution: float) -> Self:
        """Sort the modes. `specializations` says how far the eigenvector of each, at size 1, specializes students."""
        order = np.argsort(rates)[::-1]
        specializes = np.take(specializations, order) > _LEAST_SPECIALIZATION
        return cls(np.take(rates, order), np.take(multiplicities, order), specializes, resolution)

    def largest_rates(self, count: int) -> np.ndarray:
        """Return the `count` largest rates, each as often as it occurs, with NaN at the end if there are too few."""
        repeated = np.repeat(self.rates, np.minimum(self.multiplicities, count))
        return np.append(repeated, np.full(count, np.nan))[:count]

    def growing(self) -> np.ndarray:
        """Return whether each mode grows."""
        return self.rates > self.resolution

    def unstable_count(self) -> int:
        """Return the number of independent directions in which a perturbation grows."""
        return int(self.multiplicities[self.growing()].sum())


class Flow(ABC):
    """The equations dx/dα = f(x), for a flat vector x of the overlaps and of whatever else can change.

    Some methods take a `subspace`, which the flow must not leave, such as that of the states whose students are
    alike. It is a matrix whose orthogonal columns span that subspace.
    """

    K: int
    T: float  # the mean squared length of the teachers
    generic_state: np.ndarray  # a state that real vectors have, with no more symmetry than x itself implies
    precision: float  # the error of the Jacobian, relative to its largest entry

    @abstractmethod
    def drift(self, x: np.ndarray) -> np.ndarray:
        """Return f(x)."""

    @abstractmethod
    def jacobian(self, x: np.ndarray) -> np.ndarray:
        """Return the matrix ∂f_a/∂x_b."""

    @abstractmethod
    def modes(self, x: np.ndarray) -> Modes:
        """Return the modes of all perturbations of the fixed point x, also of those that x could not represent."""

    @abstractmethod
    def observables(self, x: np.ndarray) -> Result:
        """Return `eps_g`, `Q`, `R`, `T` and `v` in the state x."""

    @abstractmethod
    def is_realizable(self, x: np.ndarray) -> bool:
        """Return whether real vectors have these overlaps. The equations also have roots at which none do."""

    @abstractmethod
    def check_reach(self, x: np.ndarray) -> None:
        """Raise a `BeyondReachError` if the Gaussian averages cannot be trusted in the state x."""

    @abstractmethod
    def symmetric(self, guess: np.ndarray | None = None) -> np.ndarray | None:
        """Return the fixed point that attracts while the students are held alike, or None if there is none.

        `guess` can be that point under nearly the same settings, which may save following the flow.
        """

    @abstractmethod
    def specialized(self) -> np.ndarray | None:
        """Return the fixed point that is reached from the teacher, or None if no specialized one is."""

    def runaway_size(self) -> float:
        """Return the size of a variable at which the students count as diverged."""
        return _RUNAWAY * max(self.T, 1.0)

    def path(self, x: np.ndarray, subspace: np.ndarray, duration: float = np.inf) -> Iterator[tuple[float, np.ndarray]]:
        """Follow the flow from x by implicit steps, and yield each time and state.

        The times are in units of the inverse of the fastest rate at x. The path ends if the students run away, or
        after `duration` in α. A finite duration is cut into 40 steps or more.
        """
        projection = projection_onto(subspace)
        fastest = fastest_rate(projection @ self.jacobian(x) @ subspace)
        if not 0 < fastest < np.inf or np.abs(self.drift(x)).max() <= 1e-16 * self.T * fastest:
            yield np.inf, x  # it is at rest already, whether that state is stable or not
            return

        def solver_from(time: float, coefficients: np.ndarray) -> LSODA:
            return LSODA(
                fun=lambda _, y: projection @ self.drift(subspace @ y) / fastest,
                jac=lambda _, y: projection @ self.jacobian(subspace @ y) @ subspace / fastest,
                t0=time,
                y0=coefficients,
                t_bound=duration * fastest,
                rtol=1e-5,
                atol=1e-8 * min(self.T, 1.0) / self.K,
                first_step=min(1e-3, duration * fastest - time),
                max_step=duration * fastest / 40,
            )

        solver, restarts = solver_from(0.0, projection @ x), 0
        for _ in range(_MAX_STEPS):
            checkpoint()
            _take_step(solver)
            if solver.status == "failed" and restarts < _MAX_RESTARTS:
                # On a slow, curved path the history of a multistep method can mislead it. A new one has none.
                solver, restarts = solver_from(solver.t, projection @ x), restarts + 1
                continue
            if solver.status == "failed" or not np.abs(solver.y).max() < 10 * self.runaway_size():
                return
            x = subspace @ solver.y
            self.check_reach(x)
            yield solver.t, x
            if solver.status == "finished":
                return

    def settle(self, start: np.ndarray, subspace: np.ndarray) -> np.ndarray | None:
        """Follow the flow until it hardly moves, or the steps run out. Return that state, or None if it runs away."""
        # The flow counts as settled once it has hardly moved while the time has grown fourfold.
        x, earlier, next_comparison = start, start, 1e3 * self.K**2
        for time, x in self.path(start, subspace):
            if time > next_comparison:
                if np.allclose(x, earlier, rtol=1e-4, atol=1e-7 * min(self.T, 1.0) / self.K):
                    break
                earlier, next_comparison = x, 4 * time
        return x if np.abs(x).max() < self.runaway_size() else None

    def _before_unrealizable(self, start: np.ndarray, subspace: np.ndarray) -> np.ndarray | None:
        """Return a new start if the path runs away through states that real vectors cannot have, and otherwise None.

        Students can coincide for a while and then part again. The errors of the steps then decide on which side of
        Q_ii = Q_ik they part, and only one side is real. The new start is on that side, where the path crossed over.
        """
        last_realizable = x = start
        for _, x in self.path(start, subspace):
            if self.is_realizable(x):
                last_realizable = x
        return None if last_realizable is x else 0.999 * last_realizable + 0.001 * start

    def relax(self, start: np.ndarray, subspace: np.ndarray | None = None) -> np.ndarray | None:
        """Return the fixed point to which the flow leads from `start`, or None if the students run away.

        The point can be a saddle. If the flow stays finite and no point is found, this raises a `StillMovingError`.
        """
        subspace = np.eye(len(start)) if subspace is None else subspace
        x = self.settle(start, subspace)
        if x is None and (second_start := self._before_unrealizable(start, subspace)) is not None:
            x = self.settle(second_start, subspace)
        if x is None:
            return None
        root = self.newton(x, subspace)
        if root is None:
            raise StillMovingError
        return root

    def _is_at_rest(self, x: np.ndarray, drift: np.ndarray, jacobian: np.ndarray) -> bool:
        """Return whether the drift is negligible, both beside the fastest rate and beside each equation's own terms.

        The second test notices a slow variable that is still on its way, such as an output weight under a weak
        decay, even when other variables are far larger and faster.
        """
        sizes = np.maximum(np.abs(x), 1e-3 * self.T)
        largest_term = np.abs(jacobian).max() * sizes.max()
        own_terms = np.abs(jacobian) @ sizes
        overall_limit = max(self.precision / 10, 1e-11) * largest_term
        own_limits = 1e-8 * own_terms + 1e-11 * own_terms.max()  # an equation's terms may all be tiny
        return bool((np.abs(drift) <= np.minimum(overall_limit, own_limits)).all())

    def newton(self, x: np.ndarray, subspace: np.ndarray) -> np.ndarray | None:
        """Return the realizable root that Newton's method finds from x, or None.

        A continuous symmetry gives a family of roots, along which the Jacobian is singular. Each step is therefore a
        least-squares solution, which does not move along that family.
        """
        last_length = np.inf
        for _ in range(_MAX_NEWTON_STEPS):
            checkpoint()
            if not np.abs(x).max() < self.runaway_size():
                return None
            jacobian, drift = self.jacobian(x), self.drift(x)
            if not (np.isfinite(jacobian).all() and np.isfinite(drift).all()):
                return None
            at_rest = self._is_at_rest(x, drift, jacobian)
            step = subspace @ np.linalg.lstsq(jacobian @ subspace, drift, rcond=self.precision / 10)[0]
            length = np.abs(step).max()
            still_converging = 1e-15 * max(np.abs(x).max(), 1e-3 * self.T) < length < 0.9 * last_length
            if at_rest and not still_converging:
                break
            x, last_length = x - step, length
        if not (at_rest and self.is_realizable(x)):
            return None
        self.check_reach(x)
        return x
