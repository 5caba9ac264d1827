"""The linear perceptron for N → ∞: Eqs. (14) and (16), averaged over the Marchenko-Pastur law."""

import numpy as np
from numpy.typing import ArrayLike

from ..parallel import checkpoint
from ..spec.numbers import grid_values
from ..spec.perceptron import Perceptron
from ..spec.run import Result, Status
from ..spec.settings import SettingsError

# Gauss-Legendre panels that halve towards the low end of the spectrum, which is singular near α = 1.
_nodes, _weights = np.polynomial.legendre.leggauss(12)
_edges = np.append(0.0, np.pi * 0.5 ** np.arange(44, -1, -1))[:, None]
_ANGLES = (_edges[:-1] + np.diff(_edges, axis=0) * (_nodes + 1) / 2).ravel()
_WEIGHTS = (np.diff(_edges, axis=0) * _weights / 2).ravel()
_CHUNK = 2000  # points whose quadrature nodes are in memory together


def relaxation(rate: np.ndarray, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """exp(-rate × time), and its integral up to `time`. Right also at rate 0 and infinite time."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(rate > 0, np.exp(-rate * time), 1.0), np.where(rate > 0, -np.expm1(-rate * time) / rate, time)


def _converged(alpha: np.ndarray, decay: np.ndarray, sigma2: np.ndarray, u2: np.ndarray, w2: np.ndarray) -> np.ndarray:
    """The closed form, arranged so that nothing cancels as λ → 0."""
    shift = decay + (alpha - 1)
    root = np.sqrt(shift**2 + 4 * decay)
    with np.errstate(invalid="ignore", divide="ignore"):
        unlearnt = np.where(shift > 0, 2 * decay / (root + shift), (root - shift) / 2)  # ⟨λ/(λ + A)⟩
        bias = np.where(root > 0, unlearnt * (unlearnt + decay) / root, 0.0)
        variance = np.where(sigma2 > 0, sigma2 * 2 * alpha / (root * (1 + alpha + decay + root)), 0.0)
    return u2 * bias + variance + np.where(decay == 0, w2 * unlearnt, 0.0)


def _during_training(*columns: np.ndarray) -> np.ndarray:
    alpha, decay, sigma2, u2, w2, time = (column[:, None] for column in columns)

    def error_of_mode(A: np.ndarray) -> np.ndarray:
        left, learnt = relaxation(A + decay, time)
        return u2 * (left + decay * learnt) ** 2 + sigma2 * A * learnt**2 + w2 * left**2

    A = (1 - np.sqrt(alpha)) ** 2 + 4 * np.sqrt(alpha) * np.sin(_ANGLES / 2) ** 2
    density = 2 * alpha / np.pi * np.sin(_ANGLES) ** 2 / A
    unseen = np.maximum(1 - alpha, 0) * error_of_mode(np.zeros_like(alpha))
    return (error_of_mode(A) * density * _WEIGHTS).sum(axis=1) + unseen[:, 0]


def generalization_error(
    alpha: ArrayLike,
    decay: ArrayLike = 0.0,
    sigma2: ArrayLike = 0.0,
    u2: ArrayLike = 1.0,
    *,
    time: ArrayLike = np.inf,
    w2: ArrayLike = 0.0,
) -> np.ndarray:
    """Krogh and Hertz's F, with no factor ½, at α = p/N examples per input. Arguments broadcast.

    `decay` is λ, `sigma2` the variance of the noise, and `u2` the mean square of the teacher's
    weights. Training runs for `time`, from random weights of mean square `w2`.
    With noise and no decay, F is infinite at α = 1.
    """
    given = {"alpha": alpha, "decay": decay, "sigma2": sigma2, "u2": u2, "w2": w2, "time": time}
    arrays = np.broadcast_arrays(*(np.asarray(value, float) for value in given.values()))
    for name, array in zip(given, arrays, strict=True):
        if not ((array >= 0) & (np.isfinite(array) | (name == "time"))).all():
            raise SettingsError(f"{name}: should be finite and at least 0")
    columns = [array.ravel() for array in arrays]
    error = _converged(*columns[:-1])
    training = np.flatnonzero(np.isfinite(columns[-1]))
    for first in range(0, len(training), _CHUNK):
        checkpoint()
        chunk = training[first : first + _CHUNK]
        error[chunk] = _during_training(*(column[chunk] for column in columns))
    return error.reshape(arrays[0].shape)


def grids(run: Perceptron) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """α, λ and the times."""
    times = np.array(grid_values(np.inf if run.time is None else run.time))
    return np.array(grid_values(run.alpha)), np.array(grid_values(run.decay)), times


def solve(run: Perceptron) -> Result:
    alpha, decay, time = np.ix_(*grids(run))
    error = generalization_error(alpha, decay, run.sigma2, run.u2, time=time, w2=run.w2)
    return {"F": error.reshape(run.shapes()["F"]), "status": Status.SUCCESS}
