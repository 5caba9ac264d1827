"""The reduced equations of Saad and Rattray's Section III: K = M erf units and an isotropic teacher, at any K.

The ansatz

    R_in = R δ_in + S (1 − δ_in),        Q_ik = Q δ_ik + C (1 − δ_ik)

leaves four variables, which we take as x = (S, R − S, C, Q − C). `reduced_drift` evaluates Eq. (3) for them.

Stability has to be judged against all perturbations, and not only those that keep the ansatz. Such a state stays the
same when the students are renumbered together with their teachers. The full Jacobian therefore falls into four small
blocks, one for each irreducible representation of those permutations. docs/methods.md has a table of them.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...model.escape import specialization_of
from ...settings.run import Result
from ...settings.stationary import Stationary
from .flow import Flow, Modes
from .reduced_drift import reduced_drift, reduced_error

S, R_MINUS_S, C, Q_MINUS_C = range(4)  # the places in x
_COMPLEX_STEP = 1e-30
_UNITS = 4  # the ansatz needs two distinguished units, for Q and C, and the two that stand for the bulk


class Sector(NamedTuple):
    """A set of perturbations whose span the Jacobian maps into itself. They are given on n units, as [Q, R]."""

    basis: np.ndarray  # the perturbations, with the shape (count, n, 2n)
    to_coefficients: np.ndarray  # the (2n, count) matrix that takes the first row of a sum of them to its coefficients
    copies: int  # how often this block occurs in the full Jacobian


def _sector(changes_of_R: list[np.ndarray], changes_of_Q: list[np.ndarray], copies: int) -> Sector:
    """Return the sector that these n × n changes of R alone, and of Q alone, span."""
    n = len(changes_of_R[0])
    zero = np.zeros((n, n))
    basis = np.array([np.hstack([zero, R]) for R in changes_of_R] + [np.hstack([Q, zero]) for Q in changes_of_Q])
    is_distinguished = np.arange(2 * n) % n < n - 2  # only these entries of the drift are computed
    # Rounding makes the entries exact, and without that a state with R = S would not keep this symmetry.
    to_coefficients = np.linalg.pinv(basis[:, 0] * is_distinguished).round(12)
    return Sector(basis, to_coefficients, copies)


@cache
def _ansatz(n: int) -> Sector:
    """Return the sector in which all units change alike. Its coefficients are the four variables x."""
    everywhere, diagonal = np.ones((n, n)), np.eye(n)
    return _sector([everywhere, diagonal], [everywhere, diagonal], copies=1)


@cache
def _sectors(K: int) -> list[Sector]:
    """Return the sectors that K units have: all alike, one unit against another, a cycle of three, and two pairs."""
    n = min(K, 4) + 2
    unit = np.eye(n)
    contrast = unit[0] - unit[1]
    diagonal, rows = np.diag(contrast), np.outer(contrast, np.ones(n))
    if K == 2:  # with two units, the other changes of this kind are combinations of these
        return [_ansatz(n), _sector([diagonal, rows], [diagonal], copies=1)]
    cycle, pairs = np.outer(contrast, unit[1] - unit[2]), np.outer(contrast, unit[2] - unit[3])
    sectors = [
        _ansatz(n),
        _sector([diagonal, rows, rows.T], [diagonal, rows + rows.T], copies=K - 1),
        _sector([cycle - cycle.T], [], copies=(K - 1) * (K - 2) // 2),
        _sector([pairs + pairs.T], [pairs + pairs.T], copies=K * (K - 3) // 2),
    ]
    return [sector for sector in sectors if sector.copies]


def _state(x: np.ndarray, n: int) -> np.ndarray:
    """Return the complex matrix [Q, R] of n units that the four variables give."""
    return (x @ _ansatz(n).basis.reshape(4, -1)).reshape(n, 2 * n).astype(complex)


class ReducedFlow(Flow):
    """The flow of x = (S, R − S, C, Q − C), whose Jacobian is exact to rounding."""

    precision = 1e-14

    def __init__(self, run: Stationary) -> None:
        assert isinstance(run.eta, float)
        assert isinstance(run.gamma, float)
        self.K = run.K
        self.T = 1.0 if isinstance(run.T, str) else run.T[0][0]
        self.parameters = (run.K, self.T, run.eta, run.gamma, run.sigma2, run.batch)
        self.generic_state = self.T / run.K * np.array([0.5, 0.0, 0.5, 0.01])

    def _first_student_drifts(self, states: np.ndarray) -> np.ndarray:
        """Return the first row of d[Q, R]/dα for each of a stack of states."""
        count, _, columns = states.shape
        drifts = np.zeros((count, columns), complex)
        reduced_drift(states, *self.parameters, drifts)
        return drifts

    def _block(self, x: np.ndarray, sector: Sector) -> np.ndarray:
        """Return a sector's block of the Jacobian, by the complex step f′(x) b = Im f(x + ihb)/h."""
        stepped = _state(x, sector.basis.shape[1]) + 1j * _COMPLEX_STEP * sector.basis
        return (self._first_student_drifts(stepped).imag @ sector.to_coefficients).T / _COMPLEX_STEP

    def drift(self, x: np.ndarray) -> np.ndarray:
        (first_row,) = self._first_student_drifts(_state(x, _UNITS)[None])
        return first_row.real @ _ansatz(_UNITS).to_coefficients

    def jacobian(self, x: np.ndarray) -> np.ndarray:
        return self._block(x, _ansatz(_UNITS))

    def modes(self, x: np.ndarray) -> Modes:
        rates, multiplicities, specializations, largest_entry = [], [], [], 0.0
        for sector in _sectors(self.K):
            block = self._block(x, sector)
            largest_entry = max(largest_entry, np.abs(block).max())
            eigenvalues, eigenvectors = np.linalg.eig(block)
            for eigenvalue, perturbation in zip(
                eigenvalues, np.tensordot(eigenvectors.T, sector.basis, 1), strict=True
            ):
                change_of_R = perturbation[:, len(perturbation) :]
                rates.append(eigenvalue.real)
                multiplicities.append(sector.copies)
                specializations.append(max(specialization_of(change_of_R.real), specialization_of(change_of_R.imag)))
        return Modes.ranked(rates, multiplicities, specializations, self.precision * largest_entry)

    def observables(self, x: np.ndarray) -> Result:
        identity = np.eye(self.K)
        return {
            "eps_g": max(reduced_error(_state(x, _UNITS), self.K, self.T), 0.0),
            "Q": x[C] + x[Q_MINUS_C] * identity,
            "R": x[S] + x[R_MINUS_S] * identity,
            "T": self.T * identity,
            "v": np.ones(self.K),
        }

    def is_realizable(self, x: np.ndarray) -> bool:
        """Return whether Q − R Rᵀ/T is positive semi-definite, up to rounding.

        The matrices R and Q share their eigenvectors: the uniform vector, and every vector whose entries sum to 0.
        """
        contrast = x[R_MINUS_S], x[Q_MINUS_C]
        uniform = x[R_MINUS_S] + self.K * x[S], x[Q_MINUS_C] + self.K * x[C]
        return all(Q + 1e-9 * max(Q, self.T) > R**2 / self.T for R, Q in (contrast, uniform))

    def check_reach(self, x: np.ndarray) -> None:
        """Do nothing, since erf's averages are closed forms that hold at any variance."""

    def symmetric(self, guess: np.ndarray | None = None) -> np.ndarray | None:
        # Four equations are cheap to follow, so the guess is not used.
        # Students that coincide stay so. That point attracts unless the gradient noise beats the decay and makes
        # Q − C grow. Students that are apart can also come to rest where coinciding ones would run away.
        together = np.eye(4)[:, [S, C]]
        settled = self.settle(self.generic_state, together)
        coinciding = None if settled is None else self.newton(settled, together)
        if coinciding is not None and self.jacobian(coinciding)[Q_MINUS_C, Q_MINUS_C] <= 0:
            return coinciding
        return self.relax(self.generic_state, np.eye(4)[:, [S, C, Q_MINUS_C]])

    def specialized(self) -> np.ndarray | None:
        teacher = np.array([0.0, self.T, 0.0, self.T])
        x = self.relax(teacher)
        return x if x is not None and x[R_MINUS_S] > 1e-6 * self.T else None
