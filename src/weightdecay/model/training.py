"""One scenario's networks at finite N, ready to train."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..compiled.hooks import address
from ..compiled.lanes import WIDTH, aligned_empty, aligned_zeros, padded
from ..compiled.sizes import with_fixed_sizes
from ..spec.examples import Examples
from ..spec.monte_carlo import MonteCarlo
from ..spec.starts import square_root
from . import learner as kernels
from .averages import hook
from .layout import part_records, parts_of, rate_names
from .learner import Inputs, Learner
from .networks import Networks
from .start import coordinates, data_spectrum, random_frame, weights_for_data
from .update import weights_hook

_NONE = np.zeros((0, 0, WIDTH))
# Coordinates and examples. Kernels for a chain's own sizes are a third faster, but take three seconds to compile.
_SMALL_CHAIN, _LONG_CHAIN = 13, 1e7


class Start(NamedTuple):
    vectors: np.ndarray  # (M + K, D, 1 or WIDTH)
    outputs: np.ndarray  # (M + K, 1 or WIDTH)


def _along_lanes(vectors: np.ndarray) -> np.ndarray:
    lanes = aligned_zeros(len(vectors), padded(vectors.shape[1]))
    lanes[:, : vectors.shape[1]] = vectors
    return lanes.reshape(len(vectors), -1, WIDTH)


@lru_cache(maxsize=1)
def _data(examples: Examples) -> np.ndarray:
    (count, N), first = examples.shape, 0
    rows = aligned_zeros(count, padded(N), dtype=np.float32)
    for chunk in examples.chunks():
        rows[first : first + len(chunk), :N] = chunk
        first += len(chunk)
    return rows.reshape(count, -1, WIDTH)


class Training:
    """What all the replicas of a run share."""

    def __init__(self, run: MonteCarlo) -> None:
        self.run, self.parts, self.networks, self.chain = run, parts_of(run), Networks(run), run.method == "overlaps"
        self.records, self.own_vectors, self.scalar_rows = part_records(run, self.parts, at_finite_N=True)
        # A lone example's gradient is a multiple of the example, unless a part edits it.
        self.buffered = run.batch > 1 or any(part.step_weight for part in self.parts[:-1])
        self.framed = self.own_vectors + run.K * (run.batch > 1)
        self.stored = 0 if any(part.relabels for part in self.parts) else run.stored_examples()
        self.path = run.spectrum.data if run.spectrum else None
        self.basis, self.T_root = np.zeros((0, run.N)), np.ascontiguousarray(square_root(run.overlaps().T))
        self.inputs = self._inputs()

    def _inputs(self) -> Inputs:
        run, last_row = self.run, 1.0 * (np.arange(WIDTH) <= (self.run.N - 1) % WIDTH)
        kind = kernels.CHAIN if self.chain else {"gaussian": kernels.GAUSSIAN, "binary": kernels.BINARY}[run.inputs]
        inputs = Inputs(
            kind,
            run.shell_sizes() if self.chain else np.zeros(0, np.int64),
            last_row,
            np.zeros((0, WIDTH)),
            _NONE,
            _NONE.astype(np.float32),
        )
        if not run.spectrum:
            return inputs
        if examples := run.spectrum.examples():
            values, self.basis = data_spectrum(examples)
            inputs = inputs._replace(kind=kernels.DATA, data=_data(examples))
        elif self.chain:
            scales = np.sqrt(run.spectrum.given_shells()[0]).repeat((self.framed + 1) * WIDTH)
            return inputs._replace(scales=scales.reshape(-1, WIDTH))
        else:
            values = run.spectrum.given_shells()[0].repeat(run.shell_sizes())
            self.basis = random_frame(run.N, run.N, [run.seed, 0, 3]) if run.is_mixed() else self.basis
        basis = _along_lanes(self.basis) if len(self.basis) else _NONE
        return inputs._replace(scales=_along_lanes(np.sqrt(values)[None])[0], basis=basis)

    def start(self, run: MonteCarlo) -> np.ndarray:
        """(M + K, coordinates), for this run or for one that differs in its start."""
        if self.path:
            return weights_for_data(run, run.N)
        vectors, shares = coordinates(run), run.spectrum.given_shells()[1] if run.spectrum else [1.0]
        if self.chain:
            return np.kron(np.sqrt(shares), np.pad(vectors, [(0, 0), (0, self.framed + 1 - len(vectors))]))
        frames = (random_frame(len(vectors), size, [run.seed, n]) for n, size in enumerate(run.shell_sizes()))
        weights = np.hstack([np.sqrt(share) * vectors @ frame for share, frame in zip(shares, frames, strict=True)])
        return weights @ self.basis if len(self.basis) else weights

    def learner(self) -> Learner:
        """Room for a block of replicas, which `restart` fills."""
        run, K, M = self.run, self.run.K, self.run.all_teachers
        D = len(self.inputs.sizes) * (self.framed + 1) if self.chain else padded(run.N) // WIDTH
        vectors, words = aligned_empty(self.framed, D, WIDTH), aligned_empty(9, WIDTH, dtype=np.uint64)
        student, teacher, units = self.networks.student, self.networks.teacher, aligned_empty(2, M + K, WIDTH)
        learner = Learner(
            K=K, M=M, N=run.N, batch=run.batch, framed=self.framed, train_size=run.train_size or 0,
            fixed=0 if any(part.moves_teachers for part in self.parts) else M,
            output_noise=run.sigma2**0.5, hidden_noise=run.hidden_sigma2**0.5,
            respond_student=address(hook(student.g, "respond"), student.table, units, 0, 0),
            respond_teacher=address(hook(teacher.g, "respond"), teacher.table, units, 0, 0),
            student_table=student.table, teacher_table=teacher.table, alike=int(not self.networks.mixed),
            inputs=self.inputs, T_root=self.T_root,
            vectors=vectors, gradient=vectors[self.own_vectors :],
            scalars=aligned_empty(self.scalar_rows, M + K, WIDTH), step_weights=0, factor=np.ones(1),
            ahead=aligned_empty(K * (self.stored > 0 and not self.buffered), WIDTH),
            v_gradient=aligned_empty(K, WIDTH), v_step_size=aligned_empty(K, WIDTH), gains=aligned_empty(M + K, WIDTH),
            units=units, delta=aligned_empty(K, WIDTH), example=aligned_empty(D + M + 2, WIDTH),
            spare=aligned_empty(D, WIDTH), training_labels=np.empty(self.stored),
            training_inputs=aligned_empty(self.stored + 1, D, WIDTH, dtype=np.float32),
            rates=np.zeros(padded(len(rate_names(self.parts)))), parts=self.records.copy(),
            counters=np.zeros(4, np.int64), stream=words[:4], set_key=words[4], example_stream=words[5:],
        )  # fmt: skip
        # The choice changes rounding, so the number of replicas must have no part in it.
        if self.chain and D <= _SMALL_CHAIN and run.times()[-1] * run.N * run.batch >= _LONG_CHAIN:
            learner = with_fixed_sizes(learner, ("K", "M", "batch", "fixed", "framed", "alike", "kind"))
        for part, record in zip(self.parts, learner.parts, strict=True):
            record["prepare"] = address(part.before_example, learner, record)
            record["edit"] = address(part.step, learner, record)
        step_weights = weights_hook(*(part.step_weight for part in self.parts)) if self.buffered else None
        return learner._replace(step_weights=address(step_weights, learner))

    def in_lanes(self, runs: list[MonteCarlo]) -> Start:
        """For a block: the start of one run for all its replicas, or of one for each."""
        starts = [self.start(run) for run in runs]
        outputs = np.stack([np.concatenate(run.output_weights()[::-1]) for run in runs], axis=-1)
        return Start(np.stack(starts, axis=-1) if self.chain else _along_lanes(starts[0]), outputs)


def restart(learner: Learner, start: Start, seeds: np.random.SeedSequence) -> None:
    """Leave nothing of an earlier block that could change a result."""
    words, units = seeds.generate_state(5 * WIDTH, np.uint64).reshape(5, WIDTH), len(start.vectors)
    learner.stream[:], learner.set_key[:] = words[:4], words[4]
    learner.counters[:] = 0, 0, *(word % (learner.train_size or 1) for word in words[3, :2].tolist())
    learner.vectors[:units], learner.vectors[units:] = start.vectors, 0.0
    learner.scalars[0], learner.scalars[1:] = start.outputs, 0.0
    learner.v_step_size[:] = learner.gains[:] = 1.0
