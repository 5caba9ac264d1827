"""Whether a quiet state is truly at rest. A plateau can be still to 13 digits, and yet end."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

_STEP = 1e-5  # of the central differences
_MARGIN = 1e-6  # of the Jacobian's size: an eigenvalue nearer zero than this might be positive


@lru_cache(maxsize=4)
def _directions(K: int, P: int, width: int, outputs_move: bool) -> tuple[np.ndarray, np.ndarray]:
    """Where a flattened state's free entries are, and a unit move of each that keeps Q symmetric."""
    rows, columns = np.triu_indices(K, m=P)
    if outputs_move:
        rows, columns = np.append(rows, [K] * K), np.append(columns, range(K))
    moves, in_Q = np.zeros((len(rows), K + 1, width)), (columns < K) & (rows < K)
    moves[range(len(rows)), rows, columns] = moves[in_Q, columns[in_Q], rows[in_Q]] = 1.0
    return rows * width + columns, moves


def distance_to_rest(
    drifts: Callable[[np.ndarray], np.ndarray], state: np.ndarray, P: int, outputs_move: bool
) -> float:
    """The length of a Newton step to the nearby fixed point, or infinity if that is not stable.

    `drifts` takes a stack of states. Entries above 1 count relative to their size.
    """
    free, directions = _directions(len(state) - 1, P, state.shape[1], outputs_move)
    count, scale = len(free), np.maximum(np.abs(state.take(free)), 1.0)
    moves = directions * (_STEP * scale)[:, None, None]
    values = drifts(np.concatenate([state + moves, state - moves, state[None]])).reshape(2 * count + 1, -1)[:, free]
    jacobian = (values[:count] - values[count:-1]).T / (2 * _STEP * scale)
    if not np.isfinite(jacobian).all() or np.linalg.eigvals(jacobian).real.max() >= -_MARGIN * np.abs(jacobian).max():
        return np.inf
    return float(np.linalg.norm(np.linalg.solve(jacobian, values[-1]) / scale))
