"""Training the networks of `committee` to a minimum of the cost of Eqs. (1) and (3),

    E(w) = ½ Σ_μ (f_w(ξ^μ) - target^μ)² + ½ λ |w|².

The method is Levenberg and Marquardt's, with a trust region. Each step s minimises the quadratic model

    E(w + s) ≈ E(w) - force·s + ½ sᵀ H s,    H = A + λ,

among the steps that are no longer than a radius. The force is the right side of Eq. (4), and A is the matrix of
Eq. (20). The radius grows while the model predicts E well, and shrinks when it does not.

Many networks are trained at once, along the first axis of every array. No network's result depends on the others.
"""

from typing import NamedTuple

import numpy as np

from .committee import jacobian, output
from .interruptible import interruptible

# The first radius is this fraction of |w|. Short first steps keep the path close to that of gradient descent.
_FIRST_RADIUS = 0.1
# A network has converged when a step would change its cost, or its weights, by less than these fractions.
_COST_TOLERANCE, _STEP_TOLERANCE = 1e-14, 1e-11
# An eigenvalue of H counts as zero if it is below this fraction of the largest.
_SINGULAR = 1e-14


class _Search(NamedTuple):
    """The networks that have not converged yet."""

    numbers: np.ndarray  # (networks,): their places among all those that `train` was given
    inputs: np.ndarray  # (networks, N, p)
    targets: np.ndarray  # (networks, p)
    decay: np.ndarray  # (networks,): λ
    weights: np.ndarray  # (networks, K, N)
    residuals: np.ndarray  # (networks, p): the outputs minus the targets
    radius: np.ndarray  # (networks,): the greatest length of the next step


def train(
    start: np.ndarray, inputs: np.ndarray, targets: np.ndarray, decay: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Train each network from the weights `start`. Return the final weights, and whether each reached a minimum."""
    count, W, p = len(start), start[0].size, targets.shape[1]
    radius = _FIRST_RADIUS * np.where(start.any(axis=(1, 2)), _norm(start), 1.0)
    search = _Search(np.arange(count), inputs, targets, decay, start, output(start, inputs) - targets, radius)
    weights, converged = start.copy(), np.zeros(count, bool)
    for _ in range(100 * (W + 1)):
        search, finished = interruptible(len(search.numbers) * W**2 * (p + 10 * W), _try_step, search)
        weights[search.numbers], converged[search.numbers] = search.weights, finished
        if finished.all():
            break
        if finished.any():
            search = _Search(*(array[~finished] for array in search))
    return weights, converged


def _norm(arrays: np.ndarray) -> np.ndarray:
    """Return the Euclidean norm of each network's entries."""
    return np.linalg.norm(arrays.reshape(len(arrays), -1), axis=1)


def _cost(residuals: np.ndarray, weights: np.ndarray, decay: np.ndarray) -> np.ndarray:
    """Return E of Eq. (1)."""
    return (_norm(residuals) ** 2 + decay * _norm(weights) ** 2) / 2


def _quadratic_model(search: _Search) -> tuple[np.ndarray, np.ndarray]:
    """Return H = A + λ, with A from Eq. (20), and the force -∂E/∂w of Eq. (4)."""
    J, decay = jacobian(search.weights, search.inputs), search.decay[:, None]
    H = J @ J.mT
    diagonal = np.einsum("nww->nw", H)  # This is a view, through which H is changed.
    diagonal += decay
    force = -(J @ search.residuals[..., None])[..., 0] - decay * search.weights.reshape(len(J), -1)
    return H, force


def _try_step(search: _Search) -> tuple[_Search, np.ndarray]:
    """Take one step for each network whose cost it lowers. Return the new state, and which networks have converged."""
    _, inputs, targets, decay, weights, residuals, radius = search
    H, force = _quadratic_model(search)
    # With fewer examples than weights, A is always singular: the minima without decay form the paper's valley.
    has_valley = targets.shape[1] < weights[0].size
    step = _damped_step(H, force, radius) if has_valley else _newton_step(H, force, radius)
    new_weights = weights + step.reshape(weights.shape)
    new_residuals = output(new_weights, inputs) - targets

    cost, length = _cost(residuals, weights, decay), _norm(step)
    predicted_gain = (step * (force - (H @ step[..., None])[..., 0] / 2)).sum(axis=1)
    gain = cost - _cost(new_residuals, new_weights, decay)
    converged = (predicted_gain <= _COST_TOLERANCE * cost) | (length <= _STEP_TOLERANCE * _norm(weights))
    # The last step is always accepted, since its gain is too small to be told from rounding.
    accepted = converged | (gain > 1e-4 * predicted_gain)
    poorly_predicted, well_predicted = gain <= predicted_gain / 4, gain >= 3 * predicted_gain / 4
    advanced = search._replace(
        weights=np.where(accepted[:, None, None], new_weights, weights),
        residuals=np.where(accepted[:, None], new_residuals, residuals),
        radius=np.select([poorly_predicted, well_predicted], [length / 2, 2 * length], radius),
    )
    return advanced, converged


def _newton_step(H: np.ndarray, force: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """Return s = H⁻¹ force, or the damped step where that is longer than the radius.

    Most steps are inside the radius, and solving for them takes a tenth of the time of diagonalising H.
    """
    regularizer = _SINGULAR * H.max(axis=(1, 2), keepdims=True, initial=1e-100) * np.eye(force.shape[1])
    step = np.linalg.solve(H + regularizer, force[..., None])[..., 0]
    too_long = _norm(step) > radius
    if too_long.any():
        step[too_long] = _damped_step(H[too_long], force[too_long], radius[too_long])
    return step


def _damped_step(H: np.ndarray, force: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """Return s = (H + μ)⁻¹ force, for the least damping μ ≥ 0 that keeps s within the radius.

    The step has no component along the directions in which H is singular.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(H)
    nonzero = eigenvalues > _SINGULAR * eigenvalues[:, -1:]
    eigenvalues, components = np.where(nonzero, eigenvalues, 1.0), nonzero * (force[:, None] @ eigenvectors)[:, 0]
    damping = np.zeros((len(H), 1))
    for _ in range(8):  # This is Newton's method for 1/|s| = 1/radius, whose left side is nearly linear in μ.
        step = components / (eigenvalues + damping)
        length, slope = _norm(step), (step**2 / (eigenvalues + damping)).sum(axis=1)
        excess = (length / radius - 1) * length**2
        damping[:, 0] += np.divide(excess, slope, out=np.zeros_like(slope), where=length > radius)
    return (eigenvectors @ (components / (eigenvalues + damping))[..., None])[..., 0]
