"""The linear perceptron of Eq. (5), in the limit of many inputs N at a fixed number of examples per input, α = p/N.

In the basis in which the matrix A of Eq. (8) is diagonal, each mode r of the weights learns on its own, by Eq. (14).
The errors are therefore averages over the eigenvalues of A. For N → ∞ those follow the Marchenko-Pastur law: a fraction
max(1 - α, 0) of them are 0, and the rest have the density

    ρ(A) = √((A₊ - A)(A - A₋)) / (2π A),    between A₋ = (1 - √α)² and A₊ = (1 + √α)².

Below, ⟨…⟩ is the average over all N eigenvalues.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..parallel import checkpoint
from ..settings.base import SettingsError
from ..settings.numbers import grid_values
from ..settings.perceptron import Perceptron
from ..settings.run import Result, Status
from .interruptible import slices

_POINTS_AT_ONCE = 2000  # This limits the memory that the quadrature takes.


class _Errors(NamedTuple):
    """The generalization error of Eq. (11), and the mean squared error on the noisy training set."""

    F: np.ndarray
    training_error: np.ndarray


def _quadrature_rule() -> tuple[np.ndarray, np.ndarray]:
    """Return the nodes and weights for an integral over an angle θ from 0 to π.

    They are those of Gauss and Legendre, on intervals that halve in length towards θ = 0. That is the low end of the
    spectrum, where the density is singular for α near 1.
    """
    nodes, weights = np.polynomial.legendre.leggauss(12)
    edges = np.append(0.0, np.pi * 0.5 ** np.arange(44, -1, -1))[:, None]
    lengths = np.diff(edges, axis=0)
    return (edges[:-1] + lengths * (nodes + 1) / 2).ravel(), (lengths * weights / 2).ravel()


_ANGLES, _WEIGHTS = _quadrature_rule()


def relaxation(rate: np.ndarray, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the two factors that solve dx/dt = force - rate × x, as x(time) = memory × x(0) + response × force:

        memory = exp(-rate × time),    response = (1 - memory)/rate.

    The rate may be 0, and the time may be infinite.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        memory = np.where(rate > 0, np.exp(-rate * time), 1.0)
        response = np.where(rate > 0, -np.expm1(-rate * time) / rate, time)
    return memory, response


def _after_training(
    alpha: np.ndarray, decay: np.ndarray, sigma2: np.ndarray, u2: np.ndarray, w2: np.ndarray
) -> _Errors:
    """Return the errors at infinite time. The generalization error is the average of Eq. (16),

        F = u² ⟨λ²/(λ + A)²⟩ + σ² ⟨A/(λ + A)²⟩.

    With D = √((λ + α - 1)² + 4λ), the averages have the closed forms

        m = ⟨λ/(λ + A)⟩ = (D - λ - α + 1)/2,
        ⟨λ²/(λ + A)²⟩ = m (m + λ)/D,
        ⟨A/(λ + A)²⟩ = 2α / (D (1 + α + λ + D)).

    Without decay, the fraction m of the modes that no example reaches keep their first weights, which adds w2 × m.
    The training error needs m′ = (D - λ + α - 1)/(2α), which is m for the p × p matrix of the examples' overlaps. It is

        u² λ² ⟨A/(λ + A)²⟩/α + σ² m′ (α m′ + λ)/D.
    """
    D = np.sqrt((decay + (alpha - 1)) ** 2 + 4 * decay)

    def unlearnt_fraction(b: np.ndarray, c: np.ndarray | int) -> np.ndarray:
        """Return (D - b)/(2c), given that D² - b² = 4λc, in a form in which nothing cancels as λ → 0."""
        return np.where(b > 0, 2 * decay / (D + b), (D - b) / (2 * c))

    # At λ = 0 some of these are 0/0 or 0 × ∞, and `where` supplies their limits.
    with np.errstate(invalid="ignore", divide="ignore"):
        m = unlearnt_fraction(b=decay + (alpha - 1), c=1)
        m_prime = unlearnt_fraction(b=decay + (1 - alpha), c=alpha)
        bias = np.where(D > 0, m * (m + decay) / D, 0.0)
        variance_per_alpha = 2 / (D * (1 + alpha + decay + D))
        unfitted_noise = np.where(D > 0, m_prime * (alpha * m_prime + decay) / D, 0.0)
        from_noise = np.where(sigma2 > 0, sigma2 * alpha * variance_per_alpha, 0.0)
        from_start = np.where(decay == 0, w2 * m, 0.0)
        return _Errors(
            F=u2 * bias + from_noise + from_start,
            training_error=np.where(decay > 0, u2 * decay**2 * variance_per_alpha, 0.0) + sigma2 * unfitted_noise,
        )


def _during_training(*columns: np.ndarray) -> _Errors:
    """Return the errors at finite times, given one-dimensional arrays of α, λ, σ², u², w2 and the time.

    With `memory` and `response` from `relaxation` at the rate A_r + λ, the solution of Eq. (14) is

        v_r = (memory + λ response) u_r - memory w_r(0) - response N^(-1/2) Σ_μ η^μ ξ_r^μ.

    Its three terms are independent, and the sum over the noises η^μ has the variance σ² A_r, as in Eq. (16). The mean
    square of v_r is averaged over the spectrum by quadrature.
    """
    alpha, decay, sigma2, u2, w2, time = (column[:, None] for column in columns)

    def errors_of_mode(A: np.ndarray) -> _Errors:
        memory, response = relaxation(A + decay, time)
        unlearnt = (memory + decay * response) ** 2
        without_noise = u2 * unlearnt + w2 * memory**2
        return _Errors(F=without_noise + sigma2 * A * response**2, training_error=A * without_noise + sigma2 * unlearnt)

    # The substitution A = A₋ + 4√α sin²(θ/2) turns ρ(A) dA/α into (2/π) sin²θ dθ/A.
    A = (1 - np.sqrt(alpha)) ** 2 + 4 * np.sqrt(alpha) * np.sin(_ANGLES / 2) ** 2
    modes_per_example = 2 / np.pi * np.sin(_ANGLES) ** 2 / A * _WEIGHTS
    per_example = _Errors(*((errors * modes_per_example).sum(axis=1, keepdims=True) for errors in errors_of_mode(A)))
    # For α < 1, some modes lie outside the pattern subspace. For α > 1, some of the noise cannot be fitted at all.
    outside_patterns = np.maximum(1 - alpha, 0) * errors_of_mode(np.zeros_like(alpha)).F
    unfittable_noise = sigma2 * (1 - 1 / np.maximum(alpha, 1))
    return _Errors(
        F=(alpha * per_example.F + outside_patterns)[:, 0],
        training_error=(per_example.training_error + unfittable_noise)[:, 0],
    )


def _checked_and_broadcast(**given: ArrayLike) -> list[np.ndarray]:
    """Return the arguments as arrays of one shape, or raise a SettingsError that names the one at fault."""
    arrays = {name: np.asarray(value, float) for name, value in given.items()}
    for name, array in arrays.items():
        if not ((array >= 0) & (np.isfinite(array) | (name == "time"))).all():
            raise SettingsError(f"{name}: should be finite and at least 0")
    try:
        return list(np.broadcast_arrays(*arrays.values()))
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items() if array.ndim)
        raise SettingsError(f"the shapes {shapes} do not broadcast; for every combination, use np.ix_") from None


def _errors(
    alpha: ArrayLike, decay: ArrayLike, sigma2: ArrayLike, u2: ArrayLike, w2: ArrayLike, time: ArrayLike
) -> _Errors:
    """Return both errors: from the closed forms where the time is infinite, and by quadrature where it is finite."""
    arrays = _checked_and_broadcast(alpha=alpha, decay=decay, sigma2=sigma2, u2=u2, w2=w2, time=time)
    *settings, times = (array.ravel() for array in arrays)
    errors = np.array(_after_training(*settings))
    finite = np.flatnonzero(np.isfinite(times))
    for part in slices(len(finite), _POINTS_AT_ONCE):
        checkpoint()
        points = finite[part]
        errors[:, points] = _during_training(*(column[points] for column in (*settings, times)))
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
    """Return Krogh and Hertz's F, their Eq. (11), for the linear perceptron with many inputs. It has no factor ½.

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
    return _errors(alpha, decay, sigma2, u2, w2, time).F


def training_error(
    alpha: ArrayLike,
    decay: ArrayLike = 0.0,
    sigma2: ArrayLike = 0.0,
    u2: ArrayLike = 1.0,
    *,
    time: ArrayLike = np.inf,
    w2: ArrayLike = 0.0,
) -> np.ndarray:
    """Return the mean squared error on the noisy training set. The parameters are those of `generalization_error`."""
    return _errors(alpha, decay, sigma2, u2, w2, time).training_error


def grids(run: Perceptron) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the values of α, of λ and of the time that a run asks for. Without a time, it trains for ever."""
    times = np.array(grid_values(np.inf if run.time is None else run.time))
    return np.array(grid_values(run.alpha)), np.array(grid_values(run.decay)), times


def solve(run: Perceptron) -> Result:
    """Return both errors for every combination of the run's α, λ and time."""
    alpha, decay, time = np.ix_(*grids(run))
    errors = _errors(alpha, decay, run.sigma2, run.u2, run.w2, time)
    return {
        **{name: error.reshape(run.shapes()[name]) for name, error in errors._asdict().items()},
        "status": Status.SUCCESS,
    }
