"""Section 5: the network f_w(ξ) = Σ_i erf(w_i·ξ/√(2N)), trained to convergence on a fixed set."""

import numpy as np
from scipy.optimize import leastsq
from scipy.special import erf

from ..kernels.activations import ERF
from ..kernels.error import generalization_errors
from ..kernels.fields import allocate_fields
from ..kernels.model import Model
from ..parallel import checkpoint
from ..spec.numbers import grid_values
from ..spec.perceptron import Nonlinear
from ..spec.run import Result, Status


def output(weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """weights: (K, N). inputs: (p, N), with the 1/√N."""
    return erf(inputs @ weights.T / np.sqrt(2)).sum(axis=1)


def jacobian(weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """∂f/∂w for each example, (p, W). The matrix of Eq. (20) is its Gram matrix."""
    slopes = np.sqrt(2 / np.pi) * np.exp(-((inputs @ weights.T) ** 2) / 2)
    return (slopes[:, :, None] * inputs[:, None, :]).reshape(len(inputs), -1)


def train(start: np.ndarray, inputs: np.ndarray, targets: np.ndarray, decay: float) -> tuple[np.ndarray, bool]:
    """A minimum of Eq. (1), by Levenberg and Marquardt's method, and whether it was reached."""
    penalty = np.sqrt(decay) * np.eye(start.size)

    def residuals(w: np.ndarray) -> np.ndarray:
        checkpoint()
        return np.append(output(w.reshape(start.shape), inputs) - targets, np.sqrt(decay) * w)

    def derivatives(w: np.ndarray) -> np.ndarray:
        return np.vstack([jacobian(w.reshape(start.shape), inputs), penalty])

    # Equal scales and a short first step keep the path close to that of gradient descent.
    found = leastsq(
        residuals, start.ravel(), Dfun=derivatives, full_output=True,
        ftol=1e-14, xtol=1e-11, factor=0.1, diag=np.ones(start.size),
    )  # fmt: skip
    return found[0].reshape(start.shape), found[-1] != 5  # MINPACK's code for too many steps


def _generalization(students: np.ndarray, teacher: np.ndarray) -> np.ndarray:
    """F = 2 ε_g for students of shape (count, K, N)."""
    (count, K, N), M = students.shape, len(teacher)
    fields = allocate_fields(K, teacher @ teacher.T / N, 0.0)
    states, errors = np.zeros((count, K + 1, len(fields.s))), np.empty(count)
    states[:, :K, :K], states[:, :K, K : K + M] = students @ students.mT / N, students @ teacher.T / N
    states[:, K, :K], states[:, K, K : K + M] = -1.0, 1.0
    generalization_errors(Model(K, M, ERF, ERF), fields, states, errors)
    return 2 * errors


def solve(run: Nonlinear, replicas: range | None = None) -> Result:
    """The results of some of the replicas, or of all."""
    replicas = range(run.replicas) if replicas is None else replicas
    K, M, N = run.K, run.M or run.K, run.N
    decays = np.array(grid_values(run.decay)) * (run.sigma2 / run.u2 if run.relative_decay else 1.0)
    result: Result = {name: np.zeros((len(replicas), len(decays))) for name in ("F", "training_error", "w2")}
    ranks, status = np.zeros(len(replicas)), Status.SUCCESS
    for row, replica in enumerate(replicas):
        for_teacher, for_start, for_inputs, for_noise = np.random.default_rng([run.seed, replica]).spawn(4)
        teacher = np.sqrt(run.u2) * for_teacher.standard_normal((M, N))
        start = 0.1 * for_start.standard_normal((K, N))
        if run.start == "teacher":
            start[:M] = teacher[:K]
        inputs = for_inputs.standard_normal((run.p, N)) / np.sqrt(N)
        noise = np.sqrt(run.sigma2) * for_noise.standard_normal(run.p)
        # A noise and its negative cancel the term of F that is odd in it, and would hide the best λ.
        signs = (1, -1) if run.sigma2 else (1,)
        for sign in signs:
            targets = output(teacher, inputs) + sign * noise
            students, converged = zip(*(train(start, inputs, targets, decay) for decay in decays), strict=True)
            status = status if all(converged) else Status.NOT_CONVERGED
            result["F"][row] += _generalization(np.array(students), teacher) / len(signs)
            result["w2"][row] += np.square(students).mean(axis=(1, 2)) / len(signs)
            residuals = [output(student, inputs) - targets for student in students]
            result["training_error"][row] += np.square(residuals).mean(axis=1) / len(signs)
        ranks[row] = np.linalg.matrix_rank(jacobian(students[0], inputs), rtol=1e-7)
        checkpoint(1 / len(replicas))
    return {
        **{name: values.reshape(len(replicas), *run.shapes()[name][1:]) for name, values in result.items()},
        "rank": ranks,
        "status": status,
    }
