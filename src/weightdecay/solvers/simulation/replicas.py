"""Finite-N simulations, in blocks: eight replicas of the chain, or one of literal SGD."""

import threading
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from ...compiled.lanes import WIDTH, aligned_empty, aligned_zeros, padded
from ...model.escape import dual_of
from ...model.layout import divergence_limit, rates_of
from ...model.reading import current_task, overlaps_in, read_records, with_task_errors
from ...model.start import shells_of
from ...model.training import Start, Training, restart
from ...parallel import checkpoint, thread_map
from ...spec import costs
from ...spec.monte_carlo import MonteCarlo
from ...spec.run import Result, Status
from . import training_loop as sgd


def _slices(count: int, most: int) -> Iterator[tuple[int, int]]:
    for first in range(0, count, most):
        checkpoint()
        yield first, min(first + most, count)


class Simulation:
    """What all the blocks of a run share."""

    def __init__(self, run: MonteCarlo) -> None:
        self.run, self.training, self.rates = run, Training(run), rates_of(run)
        C, networks = shells_of(run).overlaps.sum(axis=2), self.training.networks
        self.T, self.start = C[run.K :, run.K :], self.training.in_lanes([run])
        if not self.training.path:
            networks.check_reach(C.diagonal()[: run.K].max(), self.T.diagonal().max())
        self.reach = np.inf if self.training.path else networks.reach(0)
        self.dual = dual_of(self.T, run.output_weights()[1])
        self.limit = divergence_limit(run, networks.student.traits.divergence_limit, C.diagonal())
        self.record_at = np.rint(np.array(run.times()) * run.N).astype(np.int64)
        self.times = self.record_at / run.N
        self.pauses = np.unique(self.record_at) if run.train_size or self.training.path else self.record_at[-1:]
        self.slice_examples = costs.examples_between_pauses(run)

    def _own_run(self, replica: int) -> MonteCarlo:
        seed = np.random.SeedSequence(self.run.start_seed, spawn_key=[replica]).generate_state(1, np.uint64)[0]
        return self.run.replace(start_seed=int(seed) >> 1)

    def start_of(self, block: int) -> Start:
        """Blocks are always whole, so a replica never depends on how many were asked for."""
        if not self.run.start_per_replica:
            return self.start
        size = self.run.block_size()
        return self.training.in_lanes([self._own_run(block * size + lane) for lane in range(size)])


class Trainer:
    """One thread's buffers, in which it runs one block after another."""

    def __init__(self, simulation: Simulation) -> None:
        run, learner = simulation.run, simulation.training.learner()
        K, P = run.K, run.K + learner.M
        self.simulation, self.run, self.learner = simulation, run, learner
        self.observer = sgd.Observer(
            run.escape_gap, simulation.limit, simulation.dual,
            aligned_empty(P * bool(run.spectrum), *learner.vectors.shape[1:]), aligned_empty(K + 1, learner.M, WIDTH),
            np.empty(WIDTH), np.empty(WIDTH),
        )  # fmt: skip
        self.records = aligned_zeros(len(simulation.times) + 1, P + 1, P, WIDTH)
        self.fields = simulation.training.networks.fields(K, P, P)

    def _mean_error(self, add: Callable[..., None], count: int, task: int) -> float:
        """Over `count` examples. Only literal SGD has any."""
        learner, errors = self.learner, np.zeros(WIDTH)
        learner.gains[: learner.M] = (np.arange(learner.M) // self.run.teachers == task)[:, None]
        for first, stop in _slices(count, self.simulation.slice_examples):
            add(learner, first, stop, errors)
        return float(errors[0] / count)

    def _train(self, share: float) -> tuple[np.ndarray, np.ndarray]:
        """Fill the records. Returns the errors on the training set, and on the data for each task."""
        simulation, run, learner, step = self.simulation, self.run, self.learner, 0
        record_at, data_size = simulation.record_at, len(learner.inputs.data)
        eps_train, on_data = np.zeros(len(record_at)), np.zeros((run.task_count, len(record_at)))
        for pause in simulation.pauses.tolist():
            while step <= pause:
                stop = min(step + max(simulation.slice_examples // run.batch, 1), pause + 1)
                first, last = record_at.searchsorted((step, stop))
                records = self.records[first : last + 1]
                sgd.train(learner, self.observer, simulation.rates, step, stop, record_at[first:last], records)
                checkpoint(share * (stop - step) / (record_at[-1] + 1))
                step = stop
            for task in range(run.task_count if data_size else 0):
                on_data[task, first:last] = self._mean_error(sgd.add_data_error, data_size, task)
            if run.train_size:
                task = int(current_task(run, simulation.times[first]))
                eps_train[first:last] = self._mean_error(sgd.add_training_error, run.train_size, task)
        return eps_train, on_data

    def _read(self, eps_train: np.ndarray, on_data: np.ndarray) -> Result:
        run, times, size, P = self.run, self.simulation.times, self.run.block_size(), self.fields.P
        records = np.zeros((size, len(times), P + 1, padded(P)))
        records[..., :P] = self.records[:-1, ..., :size].transpose(3, 0, 1, 2)
        diverged = np.logical_or.accumulate(np.isnan(records[..., 0, 0]), axis=1)
        too_large = records.diagonal(0, 2, 3)[..., : run.K].max(axis=2) > self.simulation.reach
        failed = diverged | np.logical_or.accumulate(too_large, axis=1)
        records[failed] = eps_train[failed[0]] = on_data[:, failed[0]] = np.nan
        escape_alpha = self.observer.escape_alpha[:size]
        return {
            **(
                with_task_errors(run, on_data[:, None], times) | overlaps_in(run.K, records)
                if self.simulation.training.path
                else read_records(run, self.fields, records, times)
            ),
            "escape_alpha": np.where(escape_alpha < np.inf, escape_alpha, np.nan),
            "eps_train": eps_train[None],
            "status": np.where(diverged[:, -1], Status.DIVERGED.value, failed[:, -1] * Status.UNRESOLVED.value),
        }

    def run_block(self, block: int, share: float) -> Result:
        """With a row for each of the block's replicas. `share` is the block's part of the progress."""
        simulation = self.simulation
        restart(self.learner, simulation.start_of(block), np.random.SeedSequence(self.run.seed, spawn_key=[block]))
        self.observer.escape_alpha[:], self.observer.largest[:] = np.inf, 0.0
        for first, stop in _slices(simulation.training.stored, simulation.slice_examples):
            sgd.fill_training_set(self.learner, first, stop)
        return self._read(*self._train(share))


def solve(run: MonteCarlo, replicas: range | None = None) -> Result:
    """All the replicas, or a range of them that starts with a block."""
    simulation, replicas, size = Simulation(run), replicas or range(run.replicas), run.block_size()
    shapes = {name: shape[1:] for name, shape in run.shapes().items() if name != "T"}
    result: Result = {name: np.empty((len(replicas), *shape)) for name, shape in shapes.items()}
    firsts, trainer_of = range(0, len(replicas), size), cache(lambda thread: Trainer(simulation))

    def fill(first: int) -> None:
        block = trainer_of(threading.get_ident()).run_block(replicas[first] // size, 1 / len(firsts))
        for name, array in result.items():
            array[first : first + size] = block[name][: len(replicas) - first]

    thread_map(fill, firsts)
    return {**result, "T": simulation.T}
