"""The isotropic K = M problem in four numbers, (S, R - S, C, Q - C), at any K.

Such a state is unchanged when the students are renumbered together with their teachers. So the
full Jacobian falls into four small blocks, one for each class of perturbation under that symmetry.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...spec.run import Result
from ...spec.stationary import Stationary
from .flow import Flow, Modes, specialization
from .reduced_drift import reduced_drift, reduced_error

S, R_MINUS_S, C, Q_MINUS_C = range(4)
_STEP = 1e-30  # imaginary


class SymmetryClass(NamedTuple):
    moves: np.ndarray  # (count, n, 2n): perturbations of [Q, R] whose span the Jacobian maps into itself
    reader: np.ndarray  # (2n, count): from the first row of a sum of moves to its coefficients
    copies: int  # of this block in the full Jacobian


def _symmetry_class(of_R: list[np.ndarray], of_Q: list[np.ndarray], copies: int) -> SymmetryClass:
    n = len(of_R[0])
    moves = np.array([np.hstack([0 * R, R]) for R in of_R] + [np.hstack([Q, 0 * Q]) for Q in of_Q])
    in_hand = np.arange(2 * n) % n < n - 2
    # Without the rounding, a state with R = S would not keep it exactly.
    return SymmetryClass(moves, np.linalg.pinv(moves[:, 0] * in_hand).round(12), copies)


@cache
def _alike(n: int) -> SymmetryClass:
    return _symmetry_class([np.ones((n, n)), np.eye(n)], [np.ones((n, n)), np.eye(n)], copies=1)


@cache
def _classes(K: int) -> list[SymmetryClass]:
    """All units alike; one unit against another; a cycle of three units; and two pairs."""
    n = min(K, 4) + 2
    e = np.eye(n)
    own, with_all = np.diag(e[0] - e[1]), np.outer(e[0] - e[1], np.ones(n))
    if K == 2:
        return [_alike(n), _symmetry_class([own, with_all], [own], copies=1)]
    cycle, pairs = np.outer(e[0] - e[1], e[1] - e[2]), np.outer(e[0] - e[1], e[2] - e[3])
    classes = [
        _alike(n),
        _symmetry_class([own, with_all, with_all.T], [own, with_all + with_all.T], copies=K - 1),
        _symmetry_class([cycle - cycle.T], [], copies=(K - 1) * (K - 2) // 2),
        _symmetry_class([pairs + pairs.T], [pairs + pairs.T], copies=K * (K - 3) // 2),
    ]
    return [kind for kind in classes if kind.copies]


class Reduced(Flow):
    precision = 1e-14

    def __init__(self, run: Stationary) -> None:
        assert isinstance(run.eta, float)
        assert isinstance(run.gamma, float)
        self.K, self.T = run.K, 1.0 if isinstance(run.T, str) else run.T[0][0]
        self.parameters = (run.K, self.T, run.eta, run.gamma, run.sigma2, run.batch)
        self.start = self.T / run.K * np.array([0.5, 0.0, 0.5, 0.01])

    def _state(self, x: np.ndarray, n: int) -> np.ndarray:
        return (x @ _alike(n).moves.reshape(4, -1)).reshape(n, 2 * n).astype(complex)

    def _first_rows(self, states: np.ndarray) -> np.ndarray:
        out = np.zeros(states.shape[::2], complex)
        reduced_drift(states, *self.parameters, out)
        return out

    def _block(self, x: np.ndarray, kind: SymmetryClass) -> np.ndarray:
        moved = self._state(x, kind.moves.shape[1]) + 1j * _STEP * kind.moves
        return (self._first_rows(moved).imag @ kind.reader).T / _STEP

    def drift(self, x: np.ndarray) -> np.ndarray:
        return self._first_rows(self._state(x, 4)[None])[0].real @ _alike(4).reader

    def jacobian(self, x: np.ndarray) -> np.ndarray:
        return self._block(x, _alike(4))

    def modes(self, x: np.ndarray) -> Modes:
        rates, counts, moves, largest = [], [], [], 0.0
        for kind in _classes(self.K):
            block = self._block(x, kind)
            values, vectors = np.linalg.eig(block)
            rates += values.real.tolist()
            counts += [kind.copies] * len(values)
            moves += [np.hsplit(move, 2)[1] for move in np.tensordot(vectors.T, kind.moves, 1)]
            largest = max(largest, np.abs(block).max())
        return Modes.of(rates, counts, [specialization(move) for move in moves], self.precision * largest)

    def read(self, x: np.ndarray) -> Result:
        identity = np.eye(self.K)
        return {
            "eps_g": max(reduced_error(self._state(x, 4), self.K, self.T), 0.0),
            "Q": x[C] + x[Q_MINUS_C] * identity,
            "R": x[S] + x[R_MINUS_S] * identity,
            "T": self.T * identity,
            "v": np.ones(self.K),
        }

    def is_possible(self, x: np.ndarray) -> bool:
        own = x[[R_MINUS_S, Q_MINUS_C]]
        return all(-1e-9 * max(Q, self.T) < Q - R**2 / self.T for R, Q in (own, own + self.K * x[[S, C]]))

    def symmetric(self) -> np.ndarray | None:
        # Identical students stay identical. They part only if the gradient noise beats the decay,
        # and apart they can come to rest even where together they would run away.
        together = self.settle(self.start, np.eye(4)[:, [S, C]])
        if together is not None and self.jacobian(together)[Q_MINUS_C, Q_MINUS_C] <= 0:
            return together
        return self.settle(self.start, np.eye(4)[:, [S, C, Q_MINUS_C]])

    def specialized(self) -> np.ndarray | None:
        x = self.settle(np.array([0.0, self.T, 0.0, self.T]))
        return x if x is not None and x[R_MINUS_S] > 1e-6 * self.T else None
