"""The linear perceptron for N → ∞: Eqs. (14) and (16), averaged over the Marchenko-Pastur law."""

from typing import NamedTuple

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


class _Errors(NamedTuple):
    F: np.ndarray
    training_error: np.ndarray


def relaxation(rate: np.ndarray, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """exp(-rate × time), and its integral up to `time`. Right also at rate 0 and infinite time."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(rate > 0, np.exp(-rate * time), 1.0), np.where(rate > 0, -np.expm1(-rate * time) / rate, time)


def _converged(alpha: np.ndarray, decay: np.ndarray, sigma2: np.ndarray, u2: np.ndarray, w2: np.ndarray) -> _Errors:
    """The closed forms, arranged so that nothing cancels as λ → 0."""
    root = np.sqrt((decay + (alpha - 1)) ** 2 + 4 * decay)
    with np.errstate(invalid="ignore", divide="ignore"):
        spread = 2 / (root * (1 + alpha + decay + root))  # ⟨A/(λ + A)²⟩/α
        # ⟨λ/(λ + A)⟩ over the N directions of the weights, and over the p of the examples.
        unlearnt, unfitted = (
            np.where(shift > 0, 2 * decay / (root + shift), (root - shift) / (2 * size))
            for shift, size in ((decay + (alpha - 1), 1), (decay + (1 - alpha), alpha))
        )
        bias = np.where(root > 0, unlearnt * (unlearnt + decay) / root, 0.0)
        noise_left = np.where(root > 0, unfitted * (alpha * unfitted + decay) / root, 0.0)
        return _Errors(
            F=u2 * bias + np.where(sigma2 > 0, sigma2 * alpha * spread, 0.0) + np.where(decay == 0, w2 * unlearnt, 0.0),
            training_error=np.where(decay > 0, u2 * decay**2 * spread, 0.0) + sigma2 * noise_left,
        )


def _during_training(*columns: np.ndarray) -> _Errors:
    alpha, decay, sigma2, u2, w2, time = (column[:, None] for column in columns)

    def errors_of_mode(A: np.ndarray) -> _Errors:
        left, learnt = relaxation(A + decay, time)
        unlearnt = (left + decay * learnt) ** 2
        quiet = u2 * unlearnt + w2 * left**2
        return _Errors(F=quiet + sigma2 * A * learnt**2, training_error=A * quiet + sigma2 * unlearnt)

    A = (1 - np.sqrt(alpha)) ** 2 + 4 * np.sqrt(alpha) * np.sin(_ANGLES / 2) ** 2
    per_example = 2 / np.pi * np.sin(_ANGLES) ** 2 / A * _WEIGHTS
    seen = _Errors(*((errors * per_example).sum(axis=1, keepdims=True) for errors in errors_of_mode(A)))
    return _Errors(
        F=(alpha * seen.F + np.maximum(1 - alpha, 0) * errors_of_mode(np.zeros_like(alpha)).F)[:, 0],
        training_error=(seen.training_error + sigma2 * (1 - 1 / np.maximum(alpha, 1)))[:, 0],
    )


def _errors(**given: ArrayLike) -> _Errors:
    """From alpha, decay, sigma2, u2, w2 and time, in that order."""
    arrays = [np.asarray(value, float) for value in given.values()]
    for name, array in zip(given, arrays, strict=True):
        if not ((array >= 0) & (np.isfinite(array) | (name == "time"))).all():
            raise SettingsError(f"{name}: should be finite and at least 0")
    try:
        arrays = list(np.broadcast_arrays(*arrays))
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in zip(given, arrays, strict=True) if array.ndim)
        raise SettingsError(f"the shapes {shapes} do not broadcast; for every combination, use np.ix_") from None
    columns = [array.ravel() for array in arrays]
    errors = np.array(_converged(*columns[:-1]))
    training = np.flatnonzero(np.isfinite(columns[-1]))
    for first in range(0, len(training), _CHUNK):
        checkpoint()
        chunk = training[first : first + _CHUNK]
        errors[:, chunk] = _during_training(*(column[chunk] for column in columns))
    return _Errors(*(error.reshape(arrays[0].shape) for error in errors))


def generalization_error(
    alpha: ArrayLike,
    decay: ArrayLike = 0.0,
    sigma2: ArrayLike = 0.0,
    u2: ArrayLike = 1.0,
    *,
    time: ArrayLike = np.inf,
    w2: ArrayLike = 0.0,
) -> np.ndarray:
    """Krogh and Hertz's F for the linear perceptron with many inputs, with no factor ½.

    The arguments broadcast as NumPy's do, so two lists are paired. For every combination, pass them
    through `np.ix_`, or use `wd.run` with the kind `perceptron`. With noise and no decay, F is
    infinite at α = 1.

    Parameters
    ----------
    alpha
        examples per input, p/N
    decay
        weight decay λ
    sigma2
        variance σ² of the noise on the targets
    u2
        mean square u² of the teacher's weights
    time
        training time
    w2
        mean square of the random weights at the start
    """
    return _errors(alpha=alpha, decay=decay, sigma2=sigma2, u2=u2, w2=w2, time=time).F


def training_error(
    alpha: ArrayLike,
    decay: ArrayLike = 0.0,
    sigma2: ArrayLike = 0.0,
    u2: ArrayLike = 1.0,
    *,
    time: ArrayLike = np.inf,
    w2: ArrayLike = 0.0,
) -> np.ndarray:
    """The mean squared error on the noisy training set. The parameters are those of `generalization_error`."""
    return _errors(alpha=alpha, decay=decay, sigma2=sigma2, u2=u2, w2=w2, time=time).training_error


def grids(run: Perceptron) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """α, λ and the times."""
    times = np.array(grid_values(np.inf if run.time is None else run.time))
    return np.array(grid_values(run.alpha)), np.array(grid_values(run.decay)), times


def solve(run: Perceptron) -> Result:
    alpha, decay, time = np.ix_(*grids(run))
    errors = _errors(alpha=alpha, decay=decay, sigma2=run.sigma2, u2=run.u2, w2=run.w2, time=time)
    return {
        **{name: error.reshape(run.shapes()[name]) for name, error in errors._asdict().items()},
        "status": Status.SUCCESS,
    }
