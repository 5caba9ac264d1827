"""A pool of worker processes that never outlive their parent.

A new worker imports this module first, so it imports nothing that takes long.
"""

import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

_ENVIRONMENT = {
    "PYTHONSAFEPATH": "1",  # so that no file in the user's folder can pass for a module of Python's own
    "OPENBLAS_NUM_THREADS": "1",  # so that each worker does not start an idle thread for every core
}


def exit_with_parent(parent: int) -> None:
    """Have this process end as soon as its parent, whose id is given, has gone, even if that was killed outright."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":  # only there does an orphan get a new parent
        threading.Thread(target=watch, daemon=True).start()


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends its workers
    exit_with_parent(parent)


@contextmanager
def process_pool(workers: int) -> Iterator[Executor]:
    """Yield a pool of new processes, and end them afterwards, even in the middle of a task.

    Unlike the standard library's, loky's workers do not run the user's script again, and are safe beside threads.
    """
    from loky import ProcessPoolExecutor  # here, since most sweeps are over before they need it

    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=[os.getpid()], env=_ENVIRONMENT)
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)
