"""Finite-N simulations, in blocks: eight replicas of the chain, or one of literal SGD."""

from collections.abc import Callable, Iterator

import numpy as np

from ..compiled.lanes import WIDTH, aligned_empty, aligned_zeros, padded
from ..kernels import sgd
from ..model.escape import dual_of
from ..model.layout import divergence_limit, rates_of
from ..model.learner import Learner
from ..model.reading import current_task, overlaps_in, read_records, with_task_errors
from ..model.start import shells_of
from ..model.training import Training
from ..parallel import checkpoint, thread_map
from ..spec.monte_carlo import MonteCarlo
from ..spec.run import Result, Status

_SLICE_SECONDS = 0.1


def _slices(count: int, most: int) -> Iterator[tuple[int, int]]:
    for first in range(0, count, most):
        checkpoint()
        yield first, min(first + most, count)


class Simulation:
    def __init__(self, run: MonteCarlo) -> None:
        self.run, self.training, self.rates = run, Training(run), rates_of(run)
        C, networks = shells_of(run).overlaps.sum(axis=2), self.training.networks
        self.T, self.start = C[run.K :, run.K :], self.training.start(run)
        if not self.training.path:
            networks.check_reach(C.diagonal()[: run.K].max(), self.T.diagonal().max())
        self.dual = dual_of(self.T, run.output_weights()[1])
        self.limit = divergence_limit(run, networks.student.traits.divergence_limit, C.diagonal())
        self.record_at = np.rint(np.array(run.times()) * run.N).astype(np.int64)
        self.slice_examples = max(int(_SLICE_SECONDS / run.seconds_per_example()), 1)

    def _own_run(self, replica: int) -> MonteCarlo:
        seed = np.random.SeedSequence(self.run.start_seed, spawn_key=[replica]).generate_state(1, np.uint64)[0]
        return self.run.replace(start_seed=int(seed) >> 1)

    def _learner(self, block: int) -> Learner:
        """Blocks are always whole, so a replica never depends on how many were asked for."""
        run, size, runs, starts = self.run, self.run.block_size(), [self.run], [self.start]
        if run.start_per_replica:
            runs = [self._own_run(block * size + lane) for lane in range(size)]
            starts = [self.training.start(own) for own in runs]
        outputs = [np.concatenate(own.output_weights()[::-1]) for own in runs]
        learner = self.training.learner(starts, outputs, np.random.SeedSequence(run.seed, spawn_key=[block]))
        for first, stop in _slices(self.training.stored, self.slice_examples):
            sgd.fill_training_set(learner, first, stop)
        return learner

    def _mean_error(self, add: Callable[..., None], count: int, learner: Learner, task: int) -> float:
        """Over `count` examples. Only literal SGD has any."""
        learner.gains[: learner.M] = (np.arange(learner.M) // self.run.teachers == task)[:, None]
        errors = np.zeros(WIDTH)
        for first, stop in _slices(count, self.slice_examples):
            add(learner, first, stop, errors)
        return float(errors[0] / count)

    def run_block(self, block: int, share: float) -> Iterator[Result]:
        """The results of each of the block's replicas. `share` is the block's part of the progress."""
        run, record_at, learner = self.run, self.record_at, self._learner(block)
        K, P, data_size, times = run.K, run.K + learner.M, len(learner.inputs.data), record_at / run.N
        observer = sgd.Observer(
            run.escape_gap, self.limit, self.dual,
            aligned_empty(P * bool(run.spectrum), *learner.vectors.shape[1:]), aligned_empty(K + 1, learner.M, WIDTH),
            np.full(WIDTH, np.inf), np.zeros(WIDTH),
        )  # fmt: skip
        records, step = aligned_zeros(len(record_at) + 1, P + 1, P, WIDTH), 0
        eps_train, on_data = np.zeros(len(record_at)), np.zeros((run.task_count, len(record_at)))
        for pause in np.unique(record_at) if run.train_size or data_size else record_at[-1:]:
            while step <= pause:
                stop = min(step + max(self.slice_examples // run.batch, 1), int(pause) + 1)
                first, last = np.searchsorted(record_at, [step, stop])
                sgd.train(learner, observer, self.rates, step, stop, record_at[first:last], records[first : last + 1])
                checkpoint(share * (stop - step) / (record_at[-1] + 1))
                step = stop
            for task in range(run.task_count if data_size else 0):
                on_data[task, first:last] = self._mean_error(sgd.add_data_error, data_size, learner, task)
            if run.train_size:
                task = int(current_task(run, times[first]))
                eps_train[first:last] = self._mean_error(sgd.add_training_error, run.train_size, learner, task)

        networks = self.training.networks
        fields, reach = networks.fields(K, P, P), np.inf if data_size else networks.reach(0)
        for lane in range(run.block_size()):
            own = np.zeros((len(record_at), P + 1, padded(P)))
            own[..., :P] = records[:-1, ..., lane]
            diverged = np.logical_or.accumulate(np.isnan(own[:, 0, 0]))
            failed = diverged | np.logical_or.accumulate(own.diagonal(0, 1, 2)[:, :K].max(axis=1) > reach)
            own[failed] = eps_train[failed] = on_data[:, failed] = np.nan
            on_examples = with_task_errors(run, on_data, times) | overlaps_in(K, own)
            yield {
                **(on_examples if data_size else read_records(run, fields, own, times)),
                "escape_alpha": observer.escape_alpha[lane] if np.isfinite(observer.escape_alpha[lane]) else np.nan,
                "eps_train": eps_train,
                "status": Status.DIVERGED if diverged[-1] else Status.UNRESOLVED if failed[-1] else Status.SUCCESS,
            }


def solve(run: MonteCarlo, replicas: range | None = None) -> Result:
    """All the replicas, or a range of them that starts with a block."""
    simulation, replicas, size = Simulation(run), replicas or range(run.replicas), run.block_size()
    shapes = {name: shape[1:] for name, shape in run.shapes().items() if name != "T"}
    result: Result = {name: np.empty((len(replicas), *shape)) for name, shape in shapes.items()}
    firsts = range(0, len(replicas), size)

    def fill(first: int) -> None:
        block = simulation.run_block(replicas[first] // size, 1 / len(firsts))
        for row, values in zip(range(first, len(replicas)), block, strict=False):
            for name, array in result.items():
                array[row] = values[name]

    thread_map(fill, firsts)
    return {**result, "T": simulation.T}
