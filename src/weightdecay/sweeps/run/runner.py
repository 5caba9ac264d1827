"""Computing many points on several cores: on threads at first, and in worker processes if that goes on for long.

The compiled kernels release the GIL, but up to a third of a short point is Python, at which threads take turns.
Processes do not, but each needs a second to start. Both give the same numbers, to the bit.
"""

import pickle
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from functools import lru_cache
from math import inf
from typing import NamedTuple

from ...parallel import available_threads, serial_blas, thread_map
from ...provenance.memory import package_text
from ...settings.base import located
from ...settings.run import Result
from ..batch import Batch
from ..expand.catalog import Catalog, Source, place_of
from ..expand.points import Piece, Point
from .pool import process_pool
from .solver import Solver

TRIAL_SECONDS = 0.5  # how long threads work before the time that is left is estimated
WORTH_SECONDS = 4.0  # how much must be left for workers to pay for their start
TASK_SECONDS, TASK_BYTES = 0.2, 4e6  # a worker is given about this much at a time
_LOADED_CODE = package_text()  # taken on import, so that it describes the code in memory and not that on disk


class Solved(NamedTuple):
    """A piece with its result."""

    piece: Piece
    batch: Batch
    seconds: float  # on one core


class _Request(NamedTuple):
    """A piece, with the little that is needed of its `Point`."""

    piece: Piece
    variables: frozenset[str]
    usable_threads: int


def _solve(solver: Solver, request: _Request) -> Solved:
    """Compute one piece, and time it."""
    started = time.perf_counter()
    batch = solver.solve(request.piece.point, request.variables, request.piece.replicas)
    threads = min(request.usable_threads, available_threads())
    return Solved(request.piece, batch, threads * (time.perf_counter() - started))


@lru_cache(maxsize=1)
def _unpickled(catalog: bytes) -> Catalog:
    return pickle.loads(catalog)


def _solve_in_worker(
    code: str, catalog: bytes, name: str, sources: Mapping[Source, Result], requests: Sequence[_Request]
) -> list[Solved] | None:
    """Return the results, or None if the package has been edited since the parent imported it."""
    if code != _LOADED_CODE:
        return None
    solver = Solver(_unpickled(catalog), name, sources, on_progress=lambda share: None)
    with serial_blas():
        return thread_map(lambda request: _solve(solver, request), requests, 1)


class Runner:
    """Computes pieces of an experiment's points, and hands each to `on_solved`, from any thread."""

    def __init__(
        self, solver: Solver, points: Mapping[int, Point], cores: int, on_solved: Callable[[Solved], None]
    ) -> None:
        self.solver, self.points, self.cores, self.on_solved = solver, points, cores, on_solved

    def run(self, pieces: Sequence[Piece]) -> None:
        """Compute all the pieces."""
        # The solvers remember what they derive from a data file, but only for the last one or two, as it can be large.
        pieces = sorted(pieces, key=lambda piece: self.points[piece.point].files)
        with serial_blas(), located(place_of(self.solver.name)):
            if self.cores > 1 and len(pieces) > 2 * self.cores:
                pieces, seconds_each = self._on_threads_while_little_is_left(pieces)
                if pieces:
                    pieces = self._in_workers(pieces, seconds_each)
            self._on_threads(pieces)

    def _request(self, piece: Piece) -> _Request:
        point = self.points[piece.point]
        return _Request(piece, point.layout.stored, point.usable_threads(piece.replicas))

    def _on_threads(self, pieces: Sequence[Piece], until: float = inf) -> list[Piece]:
        """Compute pieces until the clock reads `until`, and return those that were not begun."""

        def solve(piece: Piece) -> Piece | None:
            if time.monotonic() > until:
                return piece
            self.on_solved(_solve(self.solver, self._request(piece)))
            return None

        return [piece for piece in thread_map(solve, pieces, self.cores) if piece]

    def _on_threads_while_little_is_left(self, pieces: Sequence[Piece]) -> tuple[Sequence[Piece], float]:
        """Return the pieces that are worth starting workers for, and the seconds that each takes on one core."""
        self._on_threads(pieces[: self.cores])  # these may have to compile, so they are not timed
        pieces, seconds_each = pieces[self.cores :], 0.0
        while pieces and seconds_each * len(pieces) / self.cores < WORTH_SECONDS:
            cpu_before, count = time.process_time(), len(pieces)
            pieces = self._on_threads(pieces, until=time.monotonic() + TRIAL_SECONDS)
            seconds_each = (time.process_time() - cpu_before) / max(count - len(pieces), 1)
        return pieces, seconds_each

    def _in_workers(self, pieces: Sequence[Piece], seconds_each: float) -> list[Piece]:
        """Compute pieces in worker processes. If these cannot go on, return what is left for this process to do."""
        solver = self.solver
        largest = max(point.layout.stored_bytes for point in self.points.values())
        size = 1 + int(min(TASK_SECONDS / seconds_each, TASK_BYTES / largest))
        waiting = deque(pieces[first : first + size] for first in range(0, len(pieces), size))
        running: dict[Future[list[Solved] | None], Sequence[Piece]] = {}
        # The parsed settings are sent, and not their text, since a user's activation carries its samples with it.
        shared = _LOADED_CODE, pickle.dumps(solver.catalog.part_for(solver.name)), solver.name

        # A worker that was killed, perhaps for want of memory, breaks the pool. Threads need less.
        with suppress(BrokenExecutor), process_pool(self.cores) as pool:
            while waiting or running:
                while waiting and len(running) < 2 * self.cores:
                    task = waiting[0]
                    used = {source for piece in task for source in self.points[piece.point].sources.values()}
                    sources = {source: solver.sources[source] for source in used}
                    future = pool.submit(_solve_in_worker, *shared, sources, [*map(self._request, task)])
                    running[future] = waiting.popleft()
                future = wait(running, return_when=FIRST_COMPLETED).done.pop()
                if (results := future.result()) is None:
                    break
                del running[future]
                for solved in results:
                    self.on_solved(solved)
                    solver.on_progress(len(solved.piece.replicas) / self.points[solved.piece.point].replicas)
        return [piece for task in [*running.values(), *waiting] for piece in task]
