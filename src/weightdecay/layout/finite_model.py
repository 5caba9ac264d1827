"""One scenario's networks at finite N, laid out in memory and compiled, ready to train."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..compiled.hooks import address
from ..compiled.lanes import WIDTH, aligned_empty, aligned_zeros, padded
from ..compiled.sizes import with_fixed_sizes
from ..model.learner import BINARY, CHAIN, DATA, GAUSSIAN, Inputs, Learner, TrainingSet
from ..model.rules import UPDATE_STAGES
from ..model.start import coordinates, data_spectrum, random_frame, weights_for_data
from ..model.weight_loops import weights_kernel
from ..settings.examples import Examples
from ..settings.monte_carlo import MonteCarlo
from ..settings.starts import square_root
from .activations import Activations
from .rule import RuleLayout

_NO_VECTORS = np.zeros((0, 0, WIDTH))
# A chain with at most so many coordinates, and at least so many examples, gets kernels for its own sizes. Those are a
# third faster, but take three seconds to compile.
_SMALL_CHAIN, _LONG_CHAIN = 13, 1e7


class Start(NamedTuple):
    """The first weights of a block of replicas, teachers first. A last axis of length 1 serves every lane."""

    vectors: np.ndarray  # (M + K, rows, 1 or WIDTH)
    outputs: np.ndarray  # (M + K, 1 or WIDTH)


def _along_lanes(vectors: np.ndarray) -> np.ndarray:
    """Return vectors of N components in the shape that literal SGD uses."""
    lanes = aligned_zeros(len(vectors), padded(vectors.shape[1]))
    lanes[:, : vectors.shape[1]] = vectors
    return lanes.reshape(len(vectors), -1, WIDTH)


@lru_cache(maxsize=1)
def _data_in_memory(examples: Examples) -> np.ndarray:
    """Return a user's data in that shape, and in single precision."""
    (count, N), first = examples.shape, 0
    rows = aligned_zeros(count, padded(N), dtype=np.float32)
    for chunk in examples.chunks():
        rows[first : first + len(chunk), :N] = chunk
        first += len(chunk)
    return rows.reshape(count, -1, WIDTH)


class FiniteModel:
    """What all the replicas of a run share. Each thread gets a `Learner` of its own from `new_learner`."""

    def __init__(self, run: MonteCarlo) -> None:
        self.run, self.rule, self.activations = run, RuleLayout(run, at_finite_N=True), Activations(run)
        self.is_chain, self.uses_data = run.method == "overlaps", bool(run.spectrum and run.spectrum.data)
        self.vectors = self.rule.vectors + run.K * (run.batch > 1)  # A batch's gradient takes K more.
        labels_change = any(part.changes_labels for part in self.rule.parts.values())
        self.stored_examples = 0 if labels_change else run.stored_examples()
        self.T_root = np.ascontiguousarray(square_root(run.overlaps().T))
        self.eigenvalues, self.eigenvectors = self._spectrum()
        self.inputs = self._inputs()

    def _spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the inputs' eigenvalue for each coordinate, and their eigenvectors unless those are the axes."""
        run, axes = self.run, np.zeros((0, self.run.N))
        if not run.spectrum:
            return np.zeros(0), axes
        if examples := run.spectrum.examples():
            return data_spectrum(examples)
        values = run.spectrum.given_shells()[0].repeat(self.vectors + 1 if self.is_chain else run.shell_sizes())
        return values, random_frame(run.N, run.N, [run.seed, 0, 3]) if run.is_mixed() else axes

    def _inputs(self) -> Inputs:
        run, scales = self.run, np.sqrt(self.eigenvalues)
        examples = run.spectrum.examples() if run.spectrum else None
        if self.is_chain:
            kind, scales = CHAIN, scales.repeat(WIDTH)
        else:
            kind = DATA if examples else {"gaussian": GAUSSIAN, "binary": BINARY}[run.inputs]
            scales = np.append(scales, np.zeros(padded(len(scales)) - len(scales)))
        return Inputs(
            kind=kind,
            shell_sizes=run.shell_sizes() if self.is_chain else np.zeros(0, np.int64),
            last_row=1.0 * (np.arange(WIDTH) <= (run.N - 1) % WIDTH),
            scales=scales.reshape(-1, WIDTH),
            basis=_along_lanes(self.eigenvectors) if len(self.eigenvectors) else _NO_VECTORS,
            data=_data_in_memory(examples) if examples else _NO_VECTORS.astype(np.float32),
        )

    def _first_weights(self, run: MonteCarlo) -> np.ndarray:
        """Return the teachers' and the students' vectors as rows, for this run or one that differs in its start."""
        if self.uses_data:
            return weights_for_data(run, run.N)
        vectors, shares = coordinates(run), run.spectrum.given_shells()[1] if run.spectrum else [1.0]
        if self.is_chain:
            return np.kron(np.sqrt(shares), np.pad(vectors, [(0, 0), (0, self.vectors + 1 - len(vectors))]))
        frames = (random_frame(len(vectors), size, [run.seed, n]) for n, size in enumerate(run.shell_sizes()))
        weights = np.hstack([np.sqrt(share) * vectors @ frame for share, frame in zip(shares, frames, strict=True)])
        return weights @ self.eigenvectors if len(self.eigenvectors) else weights

    def start_of(self, runs: list[MonteCarlo]) -> Start:
        """Return the start of a block of replicas, from one run for all of them or from one for each."""
        vectors = [self._first_weights(run) for run in runs]
        outputs = np.stack([np.concatenate(run.output_weights()[::-1]) for run in runs], axis=-1)
        return Start(np.stack(vectors, axis=-1) if self.is_chain else _along_lanes(vectors[0]), outputs)

    def _new_training_set(self, rows: int, follows_examples: bool) -> TrainingSet:
        # The update can find the next example's fields on its way, if nothing else moves the students in between.
        parts_may_move_students = self.rule.functions("after_step") or not follows_examples
        looks_ahead = self.stored_examples > 0 and not parts_may_move_students
        return TrainingSet(
            size=self.run.train_size or 0,
            inputs=aligned_empty(self.stored_examples + 1, rows, WIDTH, dtype=np.float32),
            labels=np.empty(self.stored_examples),
            queue=np.zeros(3, np.int64),
            next_fields=aligned_empty(self.run.K * looks_ahead, WIDTH),
            key=aligned_empty(WIDTH, dtype=np.uint64),
            stream=aligned_empty(4, WIDTH, dtype=np.uint64),
        )

    def new_learner(self) -> Learner:
        """Return the arrays for one block of replicas, which `restart` fills."""
        run, K, M = self.run, self.run.K, self.run.all_teachers
        rows = len(self.inputs.shell_sizes) * (self.vectors + 1) if self.is_chain else padded(run.N) // WIDTH
        vectors, units = aligned_empty(self.vectors, rows, WIDTH), aligned_empty(2, M + K, WIDTH)
        student, teacher, (record, rates) = self.activations.student, self.activations.teacher, self.rule.new_record()
        edits = self.rule.functions("edit_weight_gradient")
        follows_examples = run.batch == 1 and not edits  # Each step is then a multiple of one input.
        learner = Learner(
            K=K,
            M=M,
            N=run.N,
            batch=run.batch,
            output_noise=run.sigma2**0.5,
            hidden_noise=run.hidden_sigma2**0.5,
            T_root=self.T_root,
            inputs=self.inputs,
            training_set=self._new_training_set(rows, follows_examples),
            stream=aligned_empty(4, WIDTH, dtype=np.uint64),
            vectors=vectors,
            scalars=aligned_empty(self.rule.scalar_rows, M + K, WIDTH),
            fixed_vectors=0 if self.rule.moves_teachers else M,
            student_response=address(student.kernel("respond"), student.table, units, 0, 0),
            teacher_response=address(teacher.kernel("respond"), teacher.table, units, 0, 0),
            student_table=student.table,
            teacher_table=teacher.table,
            same_activation=int(not self.activations.are_different),
            rule=record,
            rates=rates,
            part_hooks=self.rule.new_hooks(UPDATE_STAGES),
            move_weights=0,
            example=aligned_empty(rows + M + 2, WIDTH),
            scratch=aligned_empty(rows, WIDTH),
            gains=aligned_empty(M + K, WIDTH),
            units=units,
            delta=aligned_empty(K, WIDTH),
            gradient=vectors[self.rule.vectors :],
            v_gradient=aligned_empty(K, WIDTH),
            v_step_factor=aligned_empty(K, WIDTH),
        )
        # This choice changes the rounding, so the number of replicas must have no part in it.
        if self.is_chain and rows <= _SMALL_CHAIN and run.times()[-1] * run.N * run.batch >= _LONG_CHAIN:
            learner = with_fixed_sizes(learner, ("K", "M", "batch", "fixed_vectors", "same_activation", "kind", "size"))
        self.rule.fill_hooks(learner.part_hooks, UPDATE_STAGES, learner)
        move_weights = None if follows_examples else weights_kernel(*edits)
        return learner._replace(move_weights=address(move_weights, learner, 0.0, 0.0))

    def restart(self, learner: Learner, start: Start, seeds: np.random.SeedSequence) -> None:
        """Give a learner its first weights and its random numbers. Nothing is left of the block that it ran before."""
        words, training_set = seeds.generate_state(5 * WIDTH, np.uint64).reshape(5, WIDTH), learner.training_set
        learner.stream[:], training_set.key[:] = words[:4], words[4]
        training_set.queue[:] = 0, *(word % (training_set.size or 1) for word in words[3, :2].tolist())

        K, M = learner.K, learner.M
        learner.vectors[: M + K], learner.vectors[M + K :] = start.vectors, 0.0
        learner.scalars[0], learner.scalars[1:] = start.outputs, 0.0
        learner.v_step_factor[:] = learner.gains[:] = 1.0
        for place in self.rule.copies_of_weights():
            if place.is_vector:
                learner.vectors[place.first : place.first + K] = start.vectors[M:]
            else:
                learner.scalars[place.first, :K] = start.outputs[M:]
