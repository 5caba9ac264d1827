"""Finite-N simulations, in blocks of eight replicas."""

import numpy as np

from ..kernels import sgd
from ..kernels.lanes import WIDTH, aligned_zeros, padded
from ..parallel import checkpoint, thread_map
from ..spec.dynamics import MonteCarlo
from ..spec.run import Result, Status
from ..spec.starts import square_root
from .layout import model_of, rates_of, read_states

_SLICE_SECONDS = 0.1


def _start_vectors(run: MonteCarlo) -> tuple[np.ndarray, np.ndarray]:
    """Students and teachers with the scenario's overlaps, in the method's coordinates."""
    Q, R, T = run.overlaps()
    K, M = R.shape
    teachers = square_root(T)
    inside = R @ np.linalg.pinv(teachers)
    students = np.hstack([inside, square_root(Q - inside @ inside.T)])
    if run.method == "overlaps":
        return students, teachers
    # A random orientation keeps the weights dense, which matters for ±1 inputs.
    frame = np.linalg.qr(np.random.default_rng(run.seed).standard_normal((run.N, K + M))).Q.T
    return students @ frame, np.ascontiguousarray(teachers @ frame[:M])


def _replicas(run: MonteCarlo, students: np.ndarray, block: int) -> sgd.Replicas:
    """Blocks are always whole, so a replica never depends on how many were asked for."""
    D, words = run.coordinates(), aligned_zeros(9, WIDTH, dtype=np.uint64)
    words[:5] = np.random.SeedSequence(run.seed, spawn_key=[block]).generate_state(5 * WIDTH, np.uint64).reshape(5, -1)
    replicas = sgd.Replicas(
        J=aligned_zeros(run.rows(), D, WIDTH),
        v=aligned_zeros(run.rows(), WIDTH),
        example=aligned_zeros(D + run.teachers + 2, WIDTH),
        units=aligned_zeros(run.K, 2, WIDTH),
        stream=words[:4],
        set_key=words[4],
        example_stream=words[5:],
        escape_alpha=np.full(WIDTH, np.inf),
        largest=np.zeros(WIDTH),
    )
    replicas.J[: run.K, : students.shape[1]] = students[..., None]
    replicas.v[: run.K] = np.reshape(run.v0, (-1, 1))
    return replicas


def solve(run: MonteCarlo) -> Result:
    K, P = run.K, run.K + run.teachers
    model, rates = model_of(run), rates_of(run)
    students, teachers = _start_vectors(run)
    inputs = sgd.CHAIN if run.method == "overlaps" else {"gaussian": sgd.GAUSSIAN, "binary": sgd.BINARY}[run.inputs]
    task = sgd.Task(run.N, inputs, run.train_size or 0, teachers, np.full(run.teachers, run.v_teacher))
    record_at = np.rint(np.array(run.times()) * run.N).astype(np.int64)
    slice_examples = max(int(_SLICE_SECONDS / run.seconds_per_example()), 1)
    slice_steps = max(slice_examples // run.batch, 1)

    result: Result = {name: np.empty(shape) for name, shape in run.shapes().items() if name not in ("T", "status")}

    def training_error(replicas: sgd.Replicas) -> np.ndarray:
        errors = np.zeros(WIDTH)
        for first in range(0, task.train_size, slice_examples):
            checkpoint()
            sgd.add_training_error(model, task, replicas, first, min(first + slice_examples, task.train_size), errors)
        return errors / task.train_size

    def simulate_block(block: int) -> None:
        replicas = _replicas(run, students, block)
        states = aligned_zeros(len(record_at) + 1, K + 1, P, WIDTH)
        eps_train = np.zeros((len(record_at), WIDTH))
        step = 0
        for pause in np.unique(record_at) if run.train_size else record_at[-1:]:
            while step <= pause:
                stop = min(step + slice_steps, int(pause) + 1)
                first, last = np.searchsorted(record_at, [step, stop])
                sgd.train(model, task, rates, replicas, step, stop, record_at[first:last], states[first : last + 1])
                checkpoint((stop - step) / (record_at[-1] + 1) / run.threads())
                step = stop
            if run.train_size:
                eps_train[first:last] = training_error(replicas)

        for lane, replica in enumerate(range(block * WIDTH, min((block + 1) * WIDTH, run.replicas))):
            own = np.zeros((len(record_at), K + 1, padded(P)))
            own[..., :P] = states[:-1, ..., lane]
            diverged = np.logical_or.accumulate(np.isnan(own[:, 0, 0]))
            own[diverged] = eps_train[diverged, lane] = np.nan
            escape_alpha = replicas.escape_alpha[lane] if np.isfinite(replicas.escape_alpha[lane]) else np.nan
            values = {**read_states(run, own), "escape_alpha": escape_alpha, "eps_train": eps_train[:, lane]}
            for name, array in result.items():
                array[replica] = values[name]

    thread_map(simulate_block, range(run.threads()))
    status = Status.DIVERGED if np.isnan(result["eps_g"]).any() else Status.SUCCESS
    return {**result, "T": run.overlaps().T, "status": status}
