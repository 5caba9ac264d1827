"""Training many networks f_w(ξ) = Σ_i erf(w_i·ξ/√2) at once, each to a minimum of Eq. (1).

The method is Levenberg and Marquardt's, with a trust region. Weights are (networks, K, N), and
inputs are (networks, N, p), with the 1/√N. No network's result depends on the others.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import erf

from .lapack import interruptible

_FIRST_RADIUS = 0.1  # of the weights' length; short first steps keep the path close to that of gradient descent
_COST_TOLERANCE, _STEP_TOLERANCE, _SINGULAR = 1e-14, 1e-11, 1e-14


def output(weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    return erf(weights @ inputs * 0.5**0.5).sum(axis=-2)


def jacobian(weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """∂f/∂w for each example, (networks, W, p). The matrix of Eq. (20) is its Gram matrix."""
    slopes = np.sqrt(2 / np.pi) * np.exp(-0.5 * (weights @ inputs) ** 2)
    return (slopes[:, :, None] * inputs[:, None]).reshape(len(inputs), -1, inputs.shape[-1])


class _Search(NamedTuple):
    """The networks that are still moving."""

    networks: np.ndarray
    inputs: np.ndarray
    targets: np.ndarray
    decay: np.ndarray
    weights: np.ndarray
    residuals: np.ndarray
    radius: np.ndarray


def _length(rows: np.ndarray) -> np.ndarray:
    return np.linalg.norm(rows.reshape(len(rows), -1), axis=1)


def _bounded_step(curvature: np.ndarray, downhill: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """The shortest step that minimises the quadratic model within the radius."""
    rates, modes = np.linalg.eigh(curvature)
    felt = rates > _SINGULAR * rates[:, -1:]
    rates, pull = np.where(felt, rates, 1.0), felt * (downhill[:, None] @ modes)[:, 0]
    damping = np.zeros((len(rates), 1))
    for _ in range(8):  # Newton's method on 1/length, which is nearly linear in the damping
        step = pull / (rates + damping)
        length, slope = _length(step), (step**2 / (rates + damping)).sum(axis=1)
        damping[:, 0] += np.divide(
            (length / radius - 1) * length**2, slope, np.zeros_like(slope), where=length > radius
        )
    return (modes @ (pull / (rates + damping))[..., None])[..., 0]


def _step(curvature: np.ndarray, downhill: np.ndarray, radius: np.ndarray, in_valley: bool) -> np.ndarray:
    if in_valley:
        return _bounded_step(curvature, downhill, radius)
    # Most steps are inside the radius, and a solve takes a tenth of the time of a decomposition.
    jitter = _SINGULAR * curvature.max(axis=(1, 2), keepdims=True, initial=1e-100) * np.eye(downhill.shape[1])
    step = np.linalg.solve(curvature + jitter, downhill[..., None])[..., 0]
    if (long := _length(step) > radius).any():
        step[long] = _bounded_step(curvature[long], downhill[long], radius[long])
    return step


def _advance(search: _Search) -> tuple[_Search, np.ndarray]:
    """Try one step for each network, and say which have come to rest."""
    _, inputs, targets, decay, weights, residuals, radius = search
    flat, slopes = weights.reshape(len(weights), -1), jacobian(weights, inputs)
    curvature = slopes @ slopes.mT
    np.einsum("nww->nw", curvature)[:] += decay[:, None]
    downhill = -(slopes @ residuals[..., None])[..., 0] - decay[:, None] * flat
    step = _step(curvature, downhill, radius, in_valley=targets.shape[1] < flat.shape[1])

    moved = weights + step.reshape(weights.shape)
    missed = output(moved, inputs) - targets
    cost, new_cost = (_length(r) ** 2 + decay * _length(w) ** 2 for r, w in ((residuals, weights), (missed, moved)))
    promised, gained = (step * (2 * downhill - (curvature @ step[..., None])[..., 0])).sum(axis=1), cost - new_cost
    length = _length(step)
    at_rest = (promised <= _COST_TOLERANCE * cost) | (length <= _STEP_TOLERANCE * _length(flat))
    radius = np.select([gained <= promised / 4, gained >= 3 * promised / 4], [length / 2, 2 * length], radius)
    taken = at_rest | (gained > 1e-4 * promised)  # the gain of the last step is below rounding
    weights, residuals = np.where(taken[:, None, None], moved, weights), np.where(taken[:, None], missed, residuals)
    return search._replace(weights=weights, residuals=residuals, radius=radius), at_rest


def train(
    start: np.ndarray, inputs: np.ndarray, targets: np.ndarray, decay: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The trained weights, and whether each network reached its minimum."""
    count, W, p = len(start), start[0].size, targets.shape[1]
    radius = _FIRST_RADIUS * np.where(start.any(axis=(1, 2)), _length(start), 1.0)
    search = _Search(np.arange(count), inputs, targets, decay, start, output(start, inputs) - targets, radius)
    weights, converged = start.copy(), np.zeros(count, bool)
    for _ in range(100 * (W + 1)):
        search, at_rest = interruptible(len(search.networks) * W**2 * (p + 10 * W), _advance, search)
        weights[search.networks], converged[search.networks] = search.weights, at_rest
        if at_rest.all():
            break
        if at_rest.any():
            search = _Search(*(array[~at_rest] for array in search))
    return weights, converged
