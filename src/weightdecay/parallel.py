"""Threads for work that releases the GIL, with a way to interrupt them and to hear of their progress."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import OpenBLASController, ThreadpoolController

Item = TypeVar("Item")
Value = TypeVar("Value")


class _ThreadState(threading.local):
    """What a thread inherits from the `thread_map` that started it."""

    threads = 0  # how many a nested `thread_map` may use; 0 outside any
    stops: tuple[threading.Event, ...] = ()  # one for each enclosing `thread_map`, set when it gives up
    on_progress: Callable[[float], None] | None = None


_state = _ThreadState()


def available_threads() -> int:
    """Return how many threads the caller may use.

    Inside a `thread_map`, that is the caller's share. Elsewhere it is the number of cores that this process may run
    on, or its cgroup's CPU quota if that is lower, as it often is in a container.
    """
    if _state.threads:
        return _state.threads
    from loky import cpu_count  # here, since a single trajectory never needs it

    return int(cpu_count())


def checkpoint(progress: float = 0.0) -> None:
    """Report progress, and raise `CancelledError` if the caller has been interrupted or has failed.

    Long work calls this several times a second. `progress` is the share of the whole run done since the last call.
    """
    if progress and _state.on_progress:
        _state.on_progress(progress)
    for stop in _state.stops:
        if stop.is_set():
            raise CancelledError


@contextmanager
def _state_with(**values: Any) -> Iterator[None]:
    outer = {name: getattr(_state, name) for name in values}
    vars(_state).update(values)
    try:
        yield
    finally:
        vars(_state).update(outer)


def progress_to(callback: Callable[[float], None]) -> AbstractContextManager[None]:
    """Send the progress that `checkpoint` is told, in this thread and those that it starts, to `callback`."""
    return _state_with(on_progress=callback)


def thread_map(function: Callable[[Item], Value], items: Sequence[Item], threads: int | None = None) -> list[Value]:
    """Return `function` of each item, in order. If there are more threads than items, nested calls share the rest."""
    threads = threads or available_threads()
    workers = max(min(threads, len(items)), 1)
    stop, results = threading.Event(), {}
    inherited = {"threads": threads // workers, "stops": (*_state.stops, stop), "on_progress": _state.on_progress}
    indices = iter(range(len(items)))

    def work() -> None:
        with _state_with(**inherited):
            for index in indices:
                checkpoint()
                results[index] = function(items[index])

    def work_in_new_thread() -> None:
        with serial_blas():  # MKL, and OpenBLAS built with OpenMP, keep a separate limit for each thread
            work()

    if workers == 1:
        work()
    else:
        with ThreadPoolExecutor(workers) as pool:
            try:
                done, _ = wait([pool.submit(work_in_new_thread) for _ in range(workers)], return_when=FIRST_EXCEPTION)
                for future in done:
                    future.result()
            finally:
                stop.set()
    return [results[index] for index in range(len(items))]


def _set_threads(library: Any, count: int) -> None:
    # threadpoolctl lets only the thread that last set OpenBLAS's limit set it again, until that claim is cleared.
    OpenBLASController.clear_controlling_thread(force=True)
    library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread()


class _BlasLimit:
    """A limit of one thread on every BLAS library, which several threads can hold at once.

    Each thread sets it on entry, since some libraries count per thread. Others count for the whole process, so only
    the last thread to leave puts the earlier number back.
    """

    def __init__(self) -> None:
        self.lock, self.holders = threading.Lock(), 0
        self.before: dict[str, tuple[Any, int]] = {}

    def __enter__(self) -> None:
        with self.lock:
            self.holders += 1
            for library in _blas_libraries("scipy.linalg" in sys.modules):
                if (count := library.num_threads) != 1:
                    self.before.setdefault(library.filepath, (library, count))
                    _set_threads(library, 1)

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.holders -= 1
            while self.before and not self.holders:
                _set_threads(*self.before.popitem()[1])


_blas_limit = _BlasLimit()


def serial_blas() -> AbstractContextManager[None]:
    """Hold BLAS to one thread. Its own threads would compete with ours, and their number changes the rounding."""
    return _blas_limit


@cache
def _blas_libraries(with_scipy: bool) -> list[Any]:
    # The search takes milliseconds, so it is repeated only once SciPy has brought its own BLAS.
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)
