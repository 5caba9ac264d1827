"""Solving many points on all cores: on threads at first, and in worker processes if that goes on for long.

A short point is a third Python, and threads take turns at that. But a worker needs a second to start.
"""

import os
import pickle
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import lru_cache
from itertools import chain
from math import inf

from ..parallel import serial_blas, thread_map
from ..provenance.memory import package_text
from ..spec.run import Result
from ..spec.settings import located
from ..sweeps.batch import Batch
from ..sweeps.catalog import Catalog, Source, place_of
from ..sweeps.compute import Solver
from ..sweeps.points import Piece, Point
from ..workers import JobError, Workers

_TRIAL_SECONDS, _WORTH_SECONDS = 1.0, 4.0  # on threads; and what must then be left
_ERRAND_SECONDS, _ERRAND_BYTES = 0.2, 4e6
_LOADED = package_text()  # on import, so that it stands for the code in memory


Task = tuple[Piece, frozenset[str]]  # with the outputs that are wanted
Solved = tuple[Piece, Batch, float]  # with the seconds that it took


def _solve(solver: Solver, piece: Piece, names: frozenset[str]) -> Solved:
    started = time.perf_counter()
    return piece, solver.solve(piece.point, names, piece.replicas), time.perf_counter() - started


@lru_cache(maxsize=1)
def _catalog(entries: bytes) -> Catalog:
    return Catalog(pickle.loads(entries))


def errand(
    package: str, entries: bytes, name: str, earlier: Mapping[Source, Result], tasks: Sequence[Task]
) -> list[Solved]:
    """In a worker."""
    if package != _LOADED:
        raise JobError("the code has been edited since the caller loaded it")
    solver = Solver(_catalog(entries), name, earlier, lambda share: None)
    with serial_blas():
        return thread_map(lambda task: _solve(solver, *task), tasks, 1)


class Spread:
    """`done` is given each piece as it is solved, from any thread."""

    def __init__(
        self, solver: Solver, points: Mapping[int, Point], threads: int, done: Callable[[Piece, Batch, float], None]
    ) -> None:
        self.solver, self.points, self.threads, self.done = solver, points, threads, done

    def _task(self, piece: Piece) -> Task:
        return piece, self.points[piece.point].layout.stored

    def on_threads(self, pieces: Sequence[Piece], until: float = inf) -> list[Piece]:
        """Returns the pieces that were left at the time `until`."""

        def solve(piece: Piece) -> Piece | None:
            return piece if time.monotonic() > until else self.done(*_solve(self.solver, *self._task(piece)))

        with serial_blas(), located(place_of(self.solver.name)):
            return [piece for piece in thread_map(solve, pieces, self.threads) if piece]

    def _in_workers(self, pieces: Sequence[Piece], count: int) -> list[Piece]:
        """`count` at a time. Returns what they cannot do, such as call a function that only this process has."""
        solver, workers, given_up = self.solver, Workers(PYTHONPATH=os.pathsep.join(sys.path)), threading.Event()
        entries = pickle.dumps(solver.catalog.with_sources(solver.name))

        def send(part: Sequence[Piece]) -> Sequence[Piece]:
            if given_up.is_set():
                return part
            earlier = {one: solver.earlier[one] for piece in part for one in self.points[piece.point].sources.values()}
            try:
                results = workers.call(
                    f"{__name__}.errand", _LOADED, entries, solver.name, earlier, [*map(self._task, part)]
                )
            except JobError:
                given_up.set()
                return part
            for solved in results:
                self.done(*solved)
            with solver.lock:
                solver.on_progress(len(part))
            return ()

        # This thread only waits, so that Ctrl-C can end the workers before it waits for those who talk to them.
        # They are ended once more after that wait, since one may have been started during it.
        with closing(workers), ThreadPoolExecutor(1) as waiter, closing(workers):
            parts = [pieces[first : first + count] for first in range(0, len(pieces), count)]
            try:
                return list(chain(*waiter.submit(thread_map, send, parts, self.threads).result()))
            finally:
                given_up.set()

    def on_all_cores(self, pieces: Sequence[Piece]) -> None:
        # Points with threads of their own are long, and hardly any of that is Python.
        if self.threads > 1 and not any(point.block or point.threads > 1 for point in self.points.values()):
            self.on_threads(pieces[: self.threads])  # which may compile
            pieces, each = pieces[self.threads :], 0.0
            while pieces and each * len(pieces) < _WORTH_SECONDS:
                started, count = time.monotonic(), len(pieces)
                pieces = self.on_threads(pieces, until=started + _TRIAL_SECONDS)
                each = (time.monotonic() - started) / max(count - len(pieces), 1)
            if pieces:
                size = max(point.layout.stored_bytes for point in self.points.values())
                count = int(min(_ERRAND_SECONDS / (each * self.threads), _ERRAND_BYTES / size)) + 1
                pieces = self._in_workers(pieces, count)
        self.on_threads(pieces)
