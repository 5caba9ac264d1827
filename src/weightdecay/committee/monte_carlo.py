"""Finite-N simulations, in blocks: eight replicas of the chain, or one of literal SGD."""

from collections.abc import Iterator

import numpy as np

from ..kernels import sgd
from ..kernels.fields import allocate_fields
from ..kernels.lanes import WIDTH, aligned_empty, aligned_zeros, padded
from ..parallel import checkpoint, thread_map
from ..spec.monte_carlo import MonteCarlo
from ..spec.run import Result, Status
from ..spec.starts import square_root
from .layout import model_of, rates_of, read_states

_SLICE_SECONDS = 0.1


def _in_lanes(run: MonteCarlo, vectors: np.ndarray) -> np.ndarray:
    count, length = vectors.shape
    if run.method == "overlaps":
        lanes = aligned_empty(count, length, WIDTH)
        lanes[:] = vectors[..., None]
        return lanes
    lanes = aligned_zeros(count, padded(length))
    lanes[:, :length] = vectors
    return lanes.reshape(count, -1, WIDTH)


def _start_vectors(run: MonteCarlo) -> tuple[np.ndarray, np.ndarray]:
    """Students and teachers with the scenario's overlaps, in the method's coordinates."""
    Q, R, T = run.overlaps()
    K, M = R.shape
    teachers = square_root(T)
    inside = R @ np.linalg.pinv(teachers)
    students = np.hstack([inside, square_root(Q - inside @ inside.T)])
    if run.method == "overlaps":
        return np.pad(students, [(0, 0), (0, run.coordinates() - K - M)]), teachers
    # A random orientation keeps the weights dense, which matters for ±1 inputs.
    frame = np.linalg.qr(np.random.default_rng(run.seed).standard_normal((run.N, K + M))).Q.T
    return students @ frame, teachers @ frame[:M]


def _slices(count: int, most: int) -> Iterator[tuple[int, int]]:
    for first in range(0, count, most):
        checkpoint()
        yield first, min(first + most, count)


class Simulation:
    def __init__(self, run: MonteCarlo) -> None:
        self.run, self.model, self.rates = run, model_of(run), rates_of(run)
        self.students, teachers = (_in_lanes(run, vectors) for vectors in _start_vectors(run))
        inputs = sgd.CHAIN if run.method == "overlaps" else {"gaussian": sgd.GAUSSIAN, "binary": sgd.BINARY}[run.inputs]
        last_row = 1.0 * (np.arange(WIDTH) <= (run.N - 1) % WIDTH)
        self.task = sgd.Task(
            run.N,
            inputs,
            run.train_size or 0,
            teachers,
            np.full(run.teachers, run.v_teacher),
            np.linalg.pinv(run.overlaps().T, hermitian=True),
            last_row,
        )
        self.record_at = np.rint(np.array(run.times()) * run.N).astype(np.int64)
        self.slice_examples = max(int(_SLICE_SECONDS / run.seconds_per_example()), 1)

    def _replicas(self, block: int) -> sgd.Replicas:
        """Blocks are always whole, so a replica never depends on how many were asked for."""
        run, D, words = self.run, self.students.shape[1], aligned_empty(9, WIDTH, dtype=np.uint64)
        seeds = np.random.SeedSequence(run.seed, spawn_key=[block])
        words[:5] = seeds.generate_state(5 * WIDTH, np.uint64).reshape(5, WIDTH)
        replicas = sgd.Replicas(
            J=aligned_zeros(run.rows(), D, WIDTH),
            v=aligned_zeros(run.rows(), WIDTH),
            example=aligned_empty(D + run.teachers + 2, WIDTH),
            training_set=aligned_empty(run.stored_examples(), D + 1, WIDTH),
            R=aligned_empty(run.K, run.teachers, WIDTH),
            units=aligned_empty(run.K, 2, WIDTH),
            stream=words[:4],
            set_key=words[4],
            example_stream=words[5:],
            escape_alpha=np.full(WIDTH, np.inf),
            largest=np.zeros(WIDTH),
        )
        replicas.J[: run.K], replicas.v[: run.K] = self.students, np.reshape(run.v0, (-1, 1))
        for first, stop in _slices(run.stored_examples(), self.slice_examples):
            sgd.fill_training_set(self.model, self.task, replicas, first, stop)
        return replicas

    def _training_error(self, replicas: sgd.Replicas) -> np.ndarray:
        errors = np.zeros(WIDTH)
        for first, stop in _slices(self.task.train_size, self.slice_examples):
            sgd.add_training_error(self.model, self.task, replicas, first, stop, errors)
        return errors / self.task.train_size

    def run_block(self, block: int) -> Iterator[Result]:
        """The results of each of the block's replicas."""
        run, record_at, replicas = self.run, self.record_at, self._replicas(block)
        K, P, slice_steps = run.K, run.K + run.teachers, max(self.slice_examples // run.batch, 1)
        states, eps_train = aligned_zeros(len(record_at) + 1, K + 1, P, WIDTH), np.zeros((len(record_at), WIDTH))
        step = 0
        for pause in np.unique(record_at) if run.train_size else record_at[-1:]:
            while step <= pause:
                stop = min(step + slice_steps, int(pause) + 1)
                first, last = np.searchsorted(record_at, [step, stop])
                sgd.train(
                    self.model,
                    self.task,
                    self.rates,
                    replicas,
                    step,
                    stop,
                    record_at[first:last],
                    states[first : last + 1],
                )
                checkpoint((stop - step) / (record_at[-1] + 1) / run.threads())
                step = stop
            if run.train_size:
                eps_train[first:last] = self._training_error(replicas)

        clean = allocate_fields(K, run.overlaps().T, 0.0)
        for lane in range(run.block_size()):
            own = np.zeros((len(record_at), K + 1, padded(P)))
            own[..., :P] = states[:-1, ..., lane]
            diverged = np.logical_or.accumulate(np.isnan(own[:, 0, 0]))
            own[diverged] = eps_train[diverged, lane] = np.nan
            escape_alpha = replicas.escape_alpha[lane] if np.isfinite(replicas.escape_alpha[lane]) else np.nan
            yield {
                **read_states(run, self.model, clean, own),
                "escape_alpha": escape_alpha,
                "eps_train": eps_train[:, lane],
            }


def solve(run: MonteCarlo, replicas: range | None = None) -> Result:
    """All the replicas, or a range of them that starts with a block."""
    simulation, replicas, size = Simulation(run), replicas or range(run.replicas), run.block_size()
    shapes = {name: shape[1:] for name, shape in run.shapes().items() if name not in ("T", "status")}
    result: Result = {name: np.empty((len(replicas), *shape)) for name, shape in shapes.items()}

    def fill(first: int) -> None:
        for row, values in zip(
            range(first, len(replicas)), simulation.run_block(replicas[first] // size), strict=False
        ):
            for name, array in result.items():
                array[row] = values[name]

    thread_map(fill, range(0, len(replicas), size))
    status = Status.DIVERGED if np.isnan(result["eps_g"]).any() else Status.SUCCESS
    return {**result, "T": run.overlaps().T, "status": status}
