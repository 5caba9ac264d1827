"""The linear perceptron at finite N. One eigendecomposition serves every λ and every time."""

import numpy as np

from ..parallel import checkpoint, thread_map
from ..spec.perceptron import PerceptronMonteCarlo
from ..spec.run import Result, Status
from .lapack import interruptible
from .theory import grids, relaxation

_CHUNK = 2_000_000  # weights that are in memory together


class Descent:
    """The exact solution of Eq. (13) on one training set. `inputs` is (p, N), and has the 1/√N."""

    def __init__(self, inputs: np.ndarray, targets: np.ndarray, start: np.ndarray) -> None:
        few = len(inputs) < inputs.shape[1]  # then the p × p matrix has the same spectrum for less
        wide = inputs if few else inputs.T
        spectrum, basis = interruptible(10 * len(wide) * inputs.size, lambda: np.linalg.eigh(wide @ wide.T))
        seen = np.searchsorted(spectrum, 1e-14 * spectrum.max(initial=0.0), side="right")
        self.spectrum, self.basis = spectrum[seen:], basis[:, seen:]
        self.inputs, self.start = (inputs if few else None), start
        self.drive, self.start_modes = self._to_modes(targets @ inputs), self._to_modes(start)
        self.examples = len(targets)
        self.unfittable = np.square(targets - inputs @ self._from_modes(self.drive / self.spectrum)).sum()

    def _to_modes(self, weights: np.ndarray) -> np.ndarray:
        if self.inputs is None:
            return weights @ self.basis
        return self.inputs @ weights @ self.basis / np.sqrt(self.spectrum)

    def _from_modes(self, modes: np.ndarray) -> np.ndarray:
        if self.inputs is None:
            return modes @ self.basis.T
        return modes / np.sqrt(self.spectrum) @ self.basis.T @ self.inputs

    def weights(self, decay: np.ndarray, time: np.ndarray) -> np.ndarray:
        """A row of weights for each pair (decay[n], time[n])."""
        left, learnt = relaxation(self.spectrum + decay[:, None], time[:, None])
        left_unseen, _ = relaxation(decay[:, None], time[:, None])
        modes = learnt * self.drive + (left - left_unseen) * self.start_modes
        return left_unseen * self.start + self._from_modes(modes)

    def training_error(self, decay: np.ndarray, time: np.ndarray) -> np.ndarray:
        """The mean squared error of those weights on the set, or 0 if it is empty."""
        left, learnt = relaxation(self.spectrum + decay[:, None], time[:, None])
        pull = (left + decay[:, None] * learnt) * self.drive - left * self.spectrum * self.start_modes
        return ((pull**2 / self.spectrum).sum(axis=1) + self.unfittable) / max(self.examples, 1)


def _correlate(white: np.ndarray, correlation: float) -> None:
    """Give independent columns the covariance correlation^|i - j|, in place."""
    for i in range(1, white.shape[1]):
        white[:, i] = correlation * white[:, i - 1] + np.sqrt(1 - correlation**2) * white[:, i]


def solve(run: PerceptronMonteCarlo, replicas: range | None = None) -> Result:
    """The results of some of the replicas, or of all."""
    replicas = range(run.replicas) if replicas is None else replicas
    N, (alphas, decays, times) = run.N, grids(run)
    decay, time = (grid.ravel() for grid in np.meshgrid(decays, times, indexing="ij"))
    sizes, chunk = np.rint(alphas * N).astype(int), max(_CHUNK // N, 1)
    covariance = (
        run.input_correlation ** np.abs(np.subtract.outer(range(N), range(N))) if run.input_correlation else None
    )
    errors, training_errors = np.empty((2, len(replicas), len(sizes), len(decay)))

    def simulate(replica: int) -> None:
        # Larger sets extend smaller ones, so the result at one α does not depend on the others.
        for_weights, for_inputs, for_noise = np.random.default_rng([run.seed, replica]).spawn(3)
        teacher, start = np.sqrt([[run.u2], [run.w2]]) * for_weights.standard_normal((2, N))
        inputs = for_inputs.normal(scale=N**-0.5, size=(sizes[-1], N))
        if covariance is not None:
            _correlate(inputs, run.input_correlation)
        noise = np.sqrt(run.sigma2) * for_noise.standard_normal(sizes[-1])
        for row, p in enumerate(sizes):
            descent = Descent(inputs[:p], inputs[:p] @ teacher + noise[:p], start)
            for part in (slice(first, first + chunk) for first in range(0, len(decay), chunk)):
                checkpoint()
                v = teacher - descent.weights(decay[part], time[part])
                place = replicas.index(replica), row, part
                errors[place] = (v * (v if covariance is None else v @ covariance)).mean(axis=1)
                training_errors[place] = descent.training_error(decay[part], time[part])
        checkpoint(1 / len(replicas))

    thread_map(simulate, replicas)
    shape = len(replicas), *run.shapes()["F"][1:]
    return {
        "F": errors.reshape(shape),
        "training_error": training_errors.reshape(shape),
        "status": np.full(len(replicas), Status.SUCCESS),
    }
