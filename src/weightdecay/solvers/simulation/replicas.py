"""Simulations of Eq. (2) at finite N. This drives `training_loop` over blocks of replicas, on all cores.

A block is eight replicas of the overlap chain, or one of literal SGD.
"""

import threading
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from ...compiled.lanes import WIDTH, aligned_empty, aligned_zeros, padded
from ...layout.finite_model import FiniteModel, Start
from ...layout.rule import schedules_of
from ...model.escape import dual_of
from ...model.start import shells_of
from ...parallel import checkpoint, thread_map
from ...settings import costs
from ...settings.monte_carlo import MonteCarlo
from ...settings.run import Result, Status
from ..results import current_task, overlaps_in, read_records, with_task_errors
from . import training_loop


def _slices(count: int, most: int) -> Iterator[tuple[int, int]]:
    """Yield the start and the stop of slices of at most `most` items, and let Ctrl-C through before each."""
    for first in range(0, count, most):
        checkpoint()
        yield first, min(first + most, count)


class Simulation:
    """What all the blocks of a run share."""

    def __init__(self, run: MonteCarlo) -> None:
        self.run, self.model, self.schedules = run, FiniteModel(run), schedules_of(run)
        C, activations = shells_of(run).overlaps.sum(axis=2), self.model.activations
        self.T, self.common_start = C[run.K :, run.K :], self.model.start_of([run])
        self.dual = dual_of(self.T, run.output_weights()[1])
        self.divergence_limit = activations.divergence_limit(C.diagonal())
        self.reach = np.inf  # On a user's data, ε_g is a mean over its rows and needs no averages.
        if not self.model.uses_data:
            activations.check_reach(C.diagonal()[: run.K].max(), self.T.diagonal().max())
            self.reach = activations.reach()

        self.record_at = np.rint(np.array(run.times()) * run.N).astype(np.int64)
        self.times = self.record_at / run.N
        # Training stops after these updates, so that errors over a set of examples can be taken.
        self.stops = np.unique(self.record_at) if run.train_size or self.model.uses_data else self.record_at[-1:]
        self.examples_between_pauses = costs.examples_between_pauses(run)

    def _run_of(self, replica: int) -> MonteCarlo:
        """Return the run with that replica's own start."""
        seed = np.random.SeedSequence(self.run.start_seed, spawn_key=[replica]).generate_state(1, np.uint64)[0]
        return self.run.replace(start_seed=int(seed) >> 1)

    def start_of(self, block: int) -> Start:
        """Return a block's start. Blocks are always whole, so a replica never depends on how many were asked for."""
        if not self.run.start_per_replica:
            return self.common_start
        size = self.run.block_size()
        return self.model.start_of([self._run_of(block * size + lane) for lane in range(size)])


class Trainer:
    """One thread's arrays, in which it runs one block after another."""

    def __init__(self, simulation: Simulation) -> None:
        run, learner = simulation.run, simulation.model.new_learner()
        P = run.K + learner.M
        self.simulation, self.run, self.learner = simulation, run, learner
        self.observer = training_loop.Observer(
            escape_gap=run.escape_gap,
            divergence_limit=simulation.divergence_limit,
            dual=simulation.dual,
            R=aligned_empty(run.K + 1, learner.M, WIDTH),
            weighted_vectors=aligned_empty(P * bool(run.spectrum), *learner.vectors.shape[1:]),
            escape_alpha=np.empty(WIDTH),
            largest=np.empty(WIDTH),
        )
        self.records = aligned_zeros(len(simulation.times) + 1, P + 1, P, WIDTH)
        self.fields = simulation.model.activations.new_fields(P)

    def run_block(self, block: int, share: float) -> Result:
        """Return the results with a row for each of a block's replicas. `share` is the block's part of the progress."""
        simulation = self.simulation
        seeds = np.random.SeedSequence(self.run.seed, spawn_key=[block])
        simulation.model.restart(self.learner, simulation.start_of(block), seeds)
        self.observer.escape_alpha[:], self.observer.largest[:] = np.inf, 0.0
        for first, stop in _slices(simulation.model.stored_examples, simulation.examples_between_pauses):
            training_loop.store_training_set(self.learner, first, stop)
        return self._results(*self._train(share))

    def _train(self, share: float) -> tuple[np.ndarray, np.ndarray]:
        """Fill the records. Return the errors on the training set, and those on a user's data for each task."""
        simulation, run, done = self.simulation, self.run, 0
        record_at, data_size = simulation.record_at, len(self.learner.inputs.data)
        eps_train, on_data = np.zeros(len(record_at)), np.zeros((run.task_count, len(record_at)))
        for last in simulation.stops.tolist():
            self._make_updates(done, last + 1, share)
            done, now = last + 1, slice(*record_at.searchsorted((last, last + 1)))
            for task in range(run.task_count if data_size else 0):
                on_data[task, now] = self._mean_error(training_loop.add_data_error, data_size, task)
            if run.train_size:
                task = int(current_task(run, last / run.N))
                eps_train[now] = self._mean_error(training_loop.add_training_error, run.train_size, task)
        return eps_train, on_data

    def _make_updates(self, first: int, stop: int, share: float) -> None:
        """Make the updates with the numbers from `first` to `stop` − 1, and report the progress."""
        simulation, record_at = self.simulation, self.simulation.record_at
        at_once = max(simulation.examples_between_pauses // self.run.batch, 1)
        for start in range(first, stop, at_once):
            end = min(start + at_once, stop)
            low, high = record_at.searchsorted((start, end))
            due, records = record_at[low:high], self.records[low : high + 1]
            training_loop.train(self.learner, self.observer, simulation.schedules, start, end, due, records)
            checkpoint(share * (end - start) / (record_at[-1] + 1))

    def _mean_error(self, add_errors: Callable[..., None], count: int, task: int) -> float:
        """Return the mean error on `count` examples, against the teacher of one task. Only literal SGD has any."""
        learner, errors = self.learner, np.zeros(WIDTH)
        learner.gains[: learner.M] = (np.arange(learner.M) // self.run.teachers == task)[:, None]
        for first, stop in _slices(count, self.simulation.examples_between_pauses):
            add_errors(learner, first, stop, errors)
        return float(errors[0] / count)

    def _results(self, eps_train: np.ndarray, on_data: np.ndarray) -> Result:
        """Turn the records into results, which are NaN from the time at which a replica has failed."""
        run, times, size, P = self.run, self.simulation.times, self.run.block_size(), self.fields.P
        records = np.zeros((size, len(times), P + 1, padded(P)))
        records[..., :P] = self.records[:-1, ..., :size].transpose(3, 0, 1, 2)
        has_diverged = np.logical_or.accumulate(np.isnan(records[..., 0, 0]), axis=1)
        is_beyond_reach = records.diagonal(0, 2, 3)[..., : run.K].max(axis=2) > self.simulation.reach
        has_failed = has_diverged | np.logical_or.accumulate(is_beyond_reach, axis=1)
        records[has_failed] = eps_train[has_failed[0]] = on_data[:, has_failed[0]] = np.nan

        if self.simulation.model.uses_data:
            results = with_task_errors(run, on_data[:, None], times) | overlaps_in(run.K, records)
        else:
            results = read_records(run, self.fields, records, times)
        escape_alpha = self.observer.escape_alpha[:size]
        return results | {
            "escape_alpha": np.where(escape_alpha < np.inf, escape_alpha, np.nan),
            "eps_train": eps_train[None],
            "status": np.where(has_diverged[:, -1], Status.DIVERGED.value, has_failed[:, -1] * Status.UNRESOLVED.value),
        }


def solve(run: MonteCarlo, replicas: range | None = None) -> Result:
    """Return the results of all the replicas, or of a range of them that starts with a block."""
    simulation, replicas, size = Simulation(run), replicas or range(run.replicas), run.block_size()
    shapes = {name: shape[1:] for name, shape in run.shapes().items() if name != "T"}
    result: Result = {name: np.empty((len(replicas), *shape)) for name, shape in shapes.items()}
    firsts, trainer_of_thread = range(0, len(replicas), size), cache(lambda thread: Trainer(simulation))

    def fill(first: int) -> None:
        block = trainer_of_thread(threading.get_ident()).run_block(replicas[first] // size, 1 / len(firsts))
        for name, array in result.items():
            array[first : first + size] = block[name][: len(replicas) - first]

    thread_map(fill, firsts)
    return {**result, "T": simulation.T}
