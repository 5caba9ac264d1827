"""Section 5: the network f_w(ξ) = Σ_i erf(w_i·ξ/√(2N)), trained to convergence on a fixed set."""

import numpy as np

from ..parallel import available_threads, checkpoint, thread_map
from ..spec.numbers import grid_values
from ..spec.perceptron import Nonlinear
from ..spec.run import Result, Status
from .committee_fit import jacobian, output, train
from .lapack import interruptible

_TOGETHER = 500_000  # entries in the Jacobians and curvatures of the networks that train together


def generalization(students: np.ndarray, teachers: np.ndarray) -> np.ndarray:
    """F = 2 ε_g, for weights of shapes (networks, K, N) and (networks, M, N)."""
    units = np.concatenate([students, teachers], axis=1)
    units /= np.sqrt(units.shape[-1] + (units**2).sum(axis=-1, keepdims=True))
    signs = np.repeat([-1.0, 1.0], [students.shape[1], teachers.shape[1]])
    terms = np.arcsin(np.clip(units @ units.mT, -1, 1)) * np.outer(signs, signs)
    return np.maximum(2 / np.pi * terms.reshape(len(terms), -1).sum(axis=1), 0.0)


def _draw(run: Nonlinear, replica: int) -> tuple[np.ndarray, ...]:
    K, M, N = run.K, run.M or run.K, run.N
    for_teacher, for_start, for_inputs, for_noise = np.random.default_rng([run.seed, replica]).spawn(4)
    teacher = np.sqrt(run.u2) * for_teacher.standard_normal((M, N))
    start = 0.1 * for_start.standard_normal((K, N))
    if run.start == "teacher":
        start[:M] = teacher[:K]
    inputs = for_inputs.normal(scale=N**-0.5, size=(run.p, N)).T.copy()
    return teacher, start, inputs, output(teacher, inputs), np.sqrt(run.sigma2) * for_noise.standard_normal(run.p)


def _slices(count: int, most: int) -> list[slice]:
    """Short enough for every thread to get one."""
    size = max(min(most, -(-count // available_threads())), 1)
    return [slice(first, first + size) for first in range(0, count, size)]


def solve(run: Nonlinear, replicas: range | None = None) -> Result:
    """The results of some of the replicas, or of all."""
    replicas = range(run.replicas) if replicas is None else replicas
    decays = np.array(grid_values(run.decay)) * (run.sigma2 / run.u2 if run.relative_decay else 1.0)
    # A noise and its negative cancel the term of F that is odd in it, and would hide the best λ.
    signs = np.array([1, -1] if run.sigma2 else [1])
    W, each = run.K * run.N, len(signs) * len(decays)
    together = _TOGETHER // (W * (run.p + W))

    def solve_group(group: slice) -> Result:
        teachers, starts, inputs, clean, noise = map(
            np.array, zip(*(_draw(run, n) for n in replicas[group]), strict=True)
        )
        shape = len(teachers), len(signs), len(decays)

        def fit(part: slice) -> tuple[np.ndarray, ...]:
            n, sign, decay = np.unravel_index(range(len(teachers) * each)[part], shape)
            targets = clean[n] + signs[sign, None] * noise[n]
            students, converged = train(starts[n], inputs[n], targets, decays[decay])
            errors = np.square(output(students, inputs[n]) - targets).mean(axis=1)
            checkpoint(len(n) / each / len(replicas))
            ranked = (sign == len(signs) - 1) & (decay == 0)
            sizes = np.square(students).reshape(len(n), -1).mean(axis=1)
            return generalization(students, teachers[n]), errors, sizes, converged, students[ranked]

        parts = thread_map(fit, _slices(len(teachers) * each, together))
        F, errors, sizes, converged, least_decayed = map(np.concatenate, zip(*parts, strict=True))
        values = interruptible(10 * W * run.p * min(W, run.p), np.linalg.svdvals, jacobian(least_decayed, inputs))
        measured = {"F": F, "training_error": errors, "w2": sizes}
        return {
            **{
                name: found.reshape(shape).mean(axis=1).reshape(-1, *run.shapes()[name][1:])
                for name, found in measured.items()
            },
            "rank": (values > 1e-7 * values[:, :1]).sum(axis=1),
            "status": np.where(converged.reshape(-1, each).all(axis=1), Status.SUCCESS, Status.NOT_CONVERGED),
        }

    groups = thread_map(solve_group, _slices(len(replicas), together // each))
    return {name: np.concatenate([group[name] for group in groups]) for name in groups[0]}
