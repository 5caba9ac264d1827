"""Simulations of the linear perceptron with N inputs, on training sets that are drawn at random.

The learning equation is linear, so it is solved exactly. One diagonalisation serves every decay λ and every time.
"""

import numpy as np

from ..parallel import checkpoint, thread_map
from ..settings.perceptron import PerceptronMonteCarlo
from ..settings.run import Result, Status
from .interruptible import interruptible, slices
from .theory import grids, relaxation

_WEIGHTS_AT_ONCE = 2_000_000  # This limits the memory that the weights for many decays and times take.
_SINGULAR = 1e-14  # An eigenvalue counts as zero if it is below this fraction of the largest.


class GradientFlow:
    """The exact solution of the learning equation on one training set.

    Let X be `inputs`, the (p, N) matrix of the inputs divided by √N. Then Eqs. (8) and (13) read

        A = Xᵀ X,    dw/dt = b - (A + λ) w,    where b = Xᵀ targets is the force at w = 0.

    A mode is an eigenvector of A whose eigenvalue is above 0. The modes span the paper's pattern subspace.
    """

    def __init__(self, inputs: np.ndarray, targets: np.ndarray, start: np.ndarray) -> None:
        self.inputs, self.start = inputs, start
        # With fewer examples than inputs, X Xᵀ is smaller than A, and has the same eigenvalues apart from zeros.
        self.few_examples = len(inputs) < inputs.shape[1]
        wide = inputs if self.few_examples else inputs.T
        eigenvalues, eigenvectors = interruptible(10 * len(wide) * inputs.size, lambda: np.linalg.eigh(wide @ wide.T))
        zeros = np.searchsorted(eigenvalues, _SINGULAR * eigenvalues.max(initial=0.0), side="right")
        self.A, self.eigenvectors = eigenvalues[zeros:], eigenvectors[:, zeros:]
        self.b, self.start_in_modes = self._to_modes(targets @ inputs), self._to_modes(start)
        self.least_squared_error = np.square(targets - inputs @ self._from_modes(self.b / self.A)).sum()

    def _to_modes(self, weights: np.ndarray) -> np.ndarray:
        """Return the components of a weight vector along the modes. An eigenvector e of X Xᵀ gives the mode Xᵀe/√A."""
        if self.few_examples:
            return self.inputs @ weights @ self.eigenvectors / np.sqrt(self.A)
        return weights @ self.eigenvectors

    def _from_modes(self, components: np.ndarray) -> np.ndarray:
        """Return the weight vectors in the pattern subspace that have these components along the modes."""
        if self.few_examples:
            return components / np.sqrt(self.A) @ self.eigenvectors.T @ self.inputs
        return components @ self.eigenvectors.T

    def weights(self, decay: np.ndarray, time: np.ndarray) -> np.ndarray:
        """Return a row of weights for each pair (decay[n], time[n]).

        Along mode r they are w_r = memory w_r(0) + response b_r, with the factors of `relaxation` at the rate A_r + λ.
        Outside the pattern subspace they only decay, as exp(-λt).
        """
        memory, response = relaxation(self.A + decay[:, None], time[:, None])
        memory_outside, _ = relaxation(decay[:, None], time[:, None])
        # The whole start is first decayed as if it lay outside, and then its components along the modes are corrected.
        components = response * self.b + (memory - memory_outside) * self.start_in_modes
        return memory_outside * self.start + self._from_modes(components)

    def training_error(self, decay: np.ndarray, time: np.ndarray) -> np.ndarray:
        """Return the mean squared error of those weights on the training set, or 0 if the set is empty.

        The summed error exceeds that of the least-squares solution by Σ_r (b_r - A_r w_r)²/A_r.
        """
        memory, response = relaxation(self.A + decay[:, None], time[:, None])
        # This is b - A w, in a form in which nothing cancels as the error goes to 0.
        force = (memory + decay[:, None] * response) * self.b - memory * self.A * self.start_in_modes
        return ((force**2 / self.A).sum(axis=1) + self.least_squared_error) / max(len(self.inputs), 1)


def _draw(run: PerceptronMonteCarlo, replica: int, p: int) -> tuple[np.ndarray, ...]:
    """Return one replica's teacher u, its first weights, p inputs divided by √N, and the noises η of Eq. (12).

    A larger set begins with the examples of a smaller one, so the result at one α does not depend on the others.
    """
    for_weights, for_inputs, for_noise = np.random.default_rng([run.seed, replica]).spawn(3)
    teacher, start = np.sqrt([[run.u2], [run.w2]]) * for_weights.standard_normal((2, run.N))
    inputs, c = for_inputs.normal(scale=run.N**-0.5, size=(p, run.N)), run.input_correlation
    if c:  # This recursion gives the inputs the covariance ⟨ξ_i ξ_j⟩ = c^|i - j|.
        for i in range(1, run.N):
            inputs[:, i] = c * inputs[:, i - 1] + np.sqrt(1 - c**2) * inputs[:, i]
    return teacher, start, inputs, np.sqrt(run.sigma2) * for_noise.standard_normal(p)


def _generalization_error(v: np.ndarray, covariance: np.ndarray | None) -> np.ndarray:
    """Return F = N⁻¹ Σ_ij v_i v_j ⟨ξ_i ξ_j⟩ of Eq. (11) for each row of v. A covariance of None is the identity."""
    return (v * (v if covariance is None else v @ covariance)).mean(axis=1)


def solve(run: PerceptronMonteCarlo, replicas: range | None = None) -> Result:
    """Return both errors for a range of the run's replicas, or for all of them."""
    replicas = range(run.replicas) if replicas is None else replicas
    N, c = run.N, run.input_correlation
    alphas, decays, times = grids(run)
    decay, time = (grid.ravel() for grid in np.meshgrid(decays, times, indexing="ij"))
    set_sizes = np.rint(alphas * N).astype(int)
    covariance = c ** np.abs(np.subtract.outer(range(N), range(N))) if c else None
    F, training_error = np.empty((2, len(replicas), len(set_sizes), len(decay)))

    def simulate(replica: int) -> None:
        teacher, start, inputs, noise = _draw(run, replica, set_sizes[-1])
        for row, p in enumerate(set_sizes):
            targets = inputs[:p] @ teacher + noise[:p]  # Eqs. (5) and (12)
            flow = GradientFlow(inputs[:p], targets, start)
            for part in slices(len(decay), _WEIGHTS_AT_ONCE // N):
                checkpoint()
                v = teacher - flow.weights(decay[part], time[part])  # Eq. (7)
                place = replicas.index(replica), row, part
                F[place] = _generalization_error(v, covariance)
                training_error[place] = flow.training_error(decay[part], time[part])
        checkpoint(1 / len(replicas))

    thread_map(simulate, replicas)
    shape = len(replicas), *run.shapes()["F"][1:]
    return {
        "F": F.reshape(shape),
        "training_error": training_error.reshape(shape),
        "status": np.full(len(replicas), Status.SUCCESS),
    }
