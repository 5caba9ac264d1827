"""The experiment for section 5: a network with hidden units is trained to convergence on a fixed, noisy training set.

Each replica has its own teacher and training set, and trains one network for each decay λ. With noise it trains each
twice, with the noise and with its negative, and reports the mean. That cancels the term of F that is odd in the noise,
which vanishes on average, but whose scatter would hide the best λ.
"""

from typing import NamedTuple

import numpy as np

from ..parallel import available_threads, checkpoint, thread_map
from ..settings.numbers import grid_values
from ..settings.perceptron import Nonlinear
from ..settings.run import Result, Status
from .committee import generalization_error, jacobian, output
from .interruptible import interruptible, slices
from .levenberg_marquardt import train

# The networks that are trained together have at most this many entries in their Jacobians and Hessians.
_ENTRIES_AT_ONCE = 500_000
# A singular value of the Jacobian counts towards the rank if it is above this fraction of the largest.
_RANK_TOLERANCE = 1e-7


class _Problem(NamedTuple):
    """What is drawn at random for one replica. For a group of replicas, each array has one more axis in front."""

    teacher: np.ndarray  # (M, N)
    start: np.ndarray  # (K, N): the student's first weights
    inputs: np.ndarray  # (N, p), divided by √N
    clean_targets: np.ndarray  # (p,): the teacher's outputs
    noise: np.ndarray  # (p,): η of Eq. (12)


def _draw(run: Nonlinear, replica: int) -> _Problem:
    """Return one replica's problem, which depends only on the run's seed and the replica's number."""
    K, M, N = run.K, run.M or run.K, run.N
    for_teacher, for_start, for_inputs, for_noise = np.random.default_rng([run.seed, replica]).spawn(4)
    teacher = np.sqrt(run.u2) * for_teacher.standard_normal((M, N))
    start = 0.1 * for_start.standard_normal((K, N))
    if run.start == "teacher":
        start[:M] = teacher[:K]
    inputs = for_inputs.normal(scale=N**-0.5, size=(run.p, N)).T.copy()
    noise = np.sqrt(run.sigma2) * for_noise.standard_normal(run.p)
    return _Problem(teacher, start, inputs, output(teacher, inputs), noise)


def _rank(weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Return the rank of the matrix A = J Jᵀ of Eq. (20) for each network, which is the rank of its Jacobian J."""
    J = jacobian(weights, inputs)
    _, W, p = J.shape
    singular_values = interruptible(10 * W * p * min(W, p), np.linalg.svdvals, J)
    return (singular_values > _RANK_TOLERANCE * singular_values[:, :1]).sum(axis=1)


def _slices_for_threads(count: int, longest: int) -> list[slice]:
    """Cut `count` items into slices of at most this length, and short enough for every thread to get one."""
    return slices(count, min(longest, -(-count // available_threads())))


class _Experiment:
    """The networks that a run trains, which form a grid of replicas, signs of the noise, and decays."""

    def __init__(self, run: Nonlinear, replicas: range) -> None:
        self.run, self.replicas = run, replicas
        # A relative decay is in units of the best one for the linear perceptron, σ²/u² of Eq. (17).
        self.decays = np.array(grid_values(run.decay)) * (run.sigma2 / run.u2 if run.relative_decay else 1.0)
        self.signs = np.array([1, -1] if run.sigma2 else [1])
        self.networks_per_replica = len(self.signs) * len(self.decays)
        W = run.K * run.N
        self.networks_at_once = _ENTRIES_AT_ONCE // (W * (run.p + W))

    def solve_group(self, group: slice) -> Result:
        """Return the run's outputs for a slice of the replicas."""
        drawn = [_draw(self.run, replica) for replica in self.replicas[group]]
        problems = _Problem(*map(np.array, zip(*drawn, strict=True)))
        grid = len(drawn), len(self.signs), len(self.decays)
        networks = np.array(list(np.ndindex(grid)))
        parts = _slices_for_threads(len(networks), self.networks_at_once)
        trained = _joined(thread_map(lambda part: self._train(problems, networks[part]), parts))

        result: Result = {}
        for name in ("F", "training_error", "w2"):
            mean_over_signs = trained[name].reshape(grid).mean(axis=1)
            result[name] = mean_over_signs.reshape(-1, *self.run.shapes()[name][1:])
        result["rank"] = _rank(trained["least_decayed"], problems.inputs)
        converged = trained["converged"].reshape(len(drawn), -1).all(axis=1)
        result["status"] = np.where(converged, Status.SUCCESS, Status.NOT_CONVERGED)
        return result

    def _train(self, problems: _Problem, networks: np.ndarray) -> Result:
        """Train and measure some networks, each given as a row with the numbers of its replica, sign and decay."""
        replica, sign, decay = networks.T
        inputs = problems.inputs[replica]
        targets = problems.clean_targets[replica] + self.signs[sign, None] * problems.noise[replica]  # Eq. (12)
        students, converged = train(problems.start[replica], inputs, targets, self.decays[decay])
        checkpoint(len(networks) / self.networks_per_replica / len(self.replicas))
        return {
            "F": generalization_error(students, problems.teacher[replica]),
            "training_error": np.square(output(students, inputs) - targets).mean(axis=1),
            "w2": np.square(students).reshape(len(students), -1).mean(axis=1),
            "converged": converged,
            # The rank is measured on one network of each replica, which has the first and so the least decay.
            "least_decayed": students[(sign == len(self.signs) - 1) & (decay == 0)],
        }


def _joined(results: list[Result]) -> Result:
    """Return the arrays of several results, joined along their first axis."""
    return {name: np.concatenate([result[name] for result in results]) for name in results[0]}


def solve(run: Nonlinear, replicas: range | None = None) -> Result:
    """Return the run's outputs for a range of its replicas, or for all of them."""
    experiment = _Experiment(run, range(run.replicas) if replicas is None else replicas)
    replicas_at_once = experiment.networks_at_once // experiment.networks_per_replica
    return _joined(thread_map(experiment.solve_group, _slices_for_threads(len(experiment.replicas), replicas_at_once)))
