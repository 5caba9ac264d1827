"""Threads for work that releases the GIL. Ctrl-C reaches them, and their progress comes back."""

import os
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


class _Worker(threading.local):
    threads = 0  # what a nested `thread_map` may use; 0 outside any
    stops: tuple[threading.Event, ...] = ()
    on_progress: Callable[[float], None] | None = None


_worker = _Worker()


def available_threads() -> int:
    if _worker.threads:
        return _worker.threads
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def checkpoint(progress: float = 0.0) -> None:
    """Give up if the caller has. Long work calls this between slices of a fraction of a second.

    `progress` is the share of the whole run that the last slice did.
    """
    if progress and _worker.on_progress:
        _worker.on_progress(progress)
    for stop in _worker.stops:
        if stop.is_set():
            raise CancelledError


@contextmanager
def _worker_with(**values: Any) -> Iterator[None]:
    outer = {name: getattr(_worker, name) for name in values}
    vars(_worker).update(values)
    try:
        yield
    finally:
        vars(_worker).update(outer)


def progress_to(callback: Callable[[float], None]) -> AbstractContextManager[None]:
    """Send what `checkpoint` is told, in this thread and those that it starts, to `callback`."""
    return _worker_with(on_progress=callback)


def thread_map(function: Callable[[Item], Value], items: Sequence[Item], threads: int | None = None) -> list[Value]:
    """`function` of each item, in order. Threads that the items cannot use go to nested calls."""
    threads = threads or available_threads()
    workers = max(min(threads, len(items)), 1)
    stop, results = threading.Event(), {}
    inherited = {"threads": threads // workers, "stops": (*_worker.stops, stop), "on_progress": _worker.on_progress}
    indices = iter(range(len(items)))

    def work() -> None:
        with _worker_with(**inherited):
            for index in indices:
                checkpoint()
                results[index] = function(items[index])

    if workers == 1:
        work()
    else:
        with ThreadPoolExecutor(workers) as pool:
            try:
                done, _ = wait([pool.submit(work) for _ in range(workers)], return_when=FIRST_EXCEPTION)
                for future in done:
                    future.result()
            finally:
                stop.set()
    return [results[index] for index in range(len(items))]


def _set_threads(library: Any, count: int) -> None:
    # Only the thread that last set OpenBLAS may set it again, unless it has let go.
    OpenBLASController.clear_controlling_thread(force=True)
    library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread()


class _BlasLimit:
    """The limit is the whole process's, so callers in several threads share it, and the last one lifts it."""

    def __init__(self) -> None:
        self.lock, self.holders = threading.Lock(), 0
        self.before: dict[str, tuple[Any, int]] = {}

    def __enter__(self) -> None:
        with self.lock:
            self.holders += 1
            for library in _thread_pools("scipy.linalg" in sys.modules).lib_controllers:
                if library.filepath not in self.before:
                    self.before[library.filepath] = library, library.num_threads
                    _set_threads(library, 1)

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.holders -= 1
            while self.before and not self.holders:
                _set_threads(*self.before.popitem()[1])


_blas_limit = _BlasLimit()


def serial_blas() -> AbstractContextManager[None]:
    """Hold BLAS to one thread. Its own would fight with ours, and their number changes rounding."""
    return _blas_limit


@cache
def _thread_pools(with_scipy: bool) -> Any:
    # The search takes milliseconds, so it is repeated only once SciPy has brought its own BLAS.
    return ThreadpoolController().select(user_api="blas")
