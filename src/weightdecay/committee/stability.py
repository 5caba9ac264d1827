"""Whether a quiet state is truly at rest. A plateau can be still to 13 digits, and yet end."""

from collections.abc import Callable

import numpy as np

_STEP = 1e-5  # of the central differences
_MARGIN = 1e-6  # of the Jacobian's size: an eigenvalue nearer zero than this might be positive


def distance_to_rest(
    drifts: Callable[[np.ndarray], np.ndarray], state: np.ndarray, P: int, outputs_move: bool
) -> float:
    """The length of a Newton step to the nearby fixed point, or infinity if that is not stable.

    `drifts` takes a stack of states. Entries above 1 count relative to their size.
    """
    K = len(state) - 1
    rows, columns = np.triu_indices(K, m=P)
    if outputs_move:
        rows, columns = np.append(rows, [K] * K), np.append(columns, range(K))
    count, in_Q = len(rows), (columns < K) & (rows < K)
    scale = np.maximum(np.abs(state[rows, columns]), 1.0)
    moves = np.zeros((count, *state.shape))
    moves[range(count), rows, columns] = _STEP * scale
    moves[in_Q, columns[in_Q], rows[in_Q]] = _STEP * scale[in_Q]
    values = drifts(np.concatenate([state + moves, state - moves, [state]]))[:, rows, columns]
    jacobian = (values[:count] - values[count:-1]).T / (2 * _STEP * scale)
    if not np.isfinite(jacobian).all() or np.linalg.eigvals(jacobian).real.max() >= -_MARGIN * np.abs(jacobian).max():
        return np.inf
    return float(np.linalg.norm(np.linalg.solve(jacobian, values[-1]) / scale))
