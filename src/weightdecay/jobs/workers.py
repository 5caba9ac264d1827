"""Processes that do one job after another, since importing numba or matplotlib takes longer than most jobs.

A request is a line of JSON on a worker's stdin. It answers with lines of progress, and then one with the outcome.
"""

import gc
import json
import os
import subprocess
import sys
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

from ..spec.settings import SettingsError
from ..store.shard import StoreError

MENDABLE = (SettingsError, StoreError, OSError)  # by the user, who needs no traceback
PYTHON = sys.executable  # before the workflow escapes it for the shell
_PROGRESS_SECONDS = 0.2


class JobError(Exception):
    """A job failed. The message is all that there is to show."""


class Workers:
    """A pool for each module of tasks, so that none loads what only another needs."""

    def __init__(self) -> None:
        self.idle: dict[str, list[subprocess.Popen[str]]] = defaultdict(list)
        self.lock = threading.Lock()

    def _start(self, module: str) -> "subprocess.Popen[str]":
        # -P, so that no file in the user's folder can pass for a library.
        command = [PYTHON, "-P", "-m", __name__, module]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment)

    def prepare(self, module: str) -> None:
        """Let one load its libraries in the meantime."""
        with self.lock:
            if module not in self.idle:
                self.idle[module].append(self._start(module))

    def call(self, task: str, *arguments: Any, on_progress: Callable[[float], object] | None = None) -> Any:
        """The result of a function in `tasks`, such as `drawing.gather`. Progress is the share done so far."""
        module, _, function = task.partition(".")
        with self.lock:
            worker = self.idle[module].pop() if self.idle[module] else self._start(module)
        assert worker.stdin
        assert worker.stdout
        with suppress(BrokenPipeError):
            print(json.dumps([function, arguments, bool(on_progress)]), file=worker.stdin, flush=True)
        for line in worker.stdout:
            outcome, value = json.loads(line)
            if on_progress and outcome == "progress":
                on_progress(value)
                continue
            with self.lock:
                self.idle[module].append(worker)
            if outcome == "error":
                raise JobError(value)
            return value
        raise JobError(f"Error: the job was stopped (exit code {worker.wait()}), by Ctrl-C or for want of memory")

    def close(self) -> None:
        """An idle worker has nothing to save."""
        with self.lock:
            for worker in (worker for pool in self.idle.values() for worker in pool):
                with worker:
                    worker.kill()
            self.idle.clear()


class _Answers:
    def __init__(self) -> None:
        self.pipe, self.sent = os.fdopen(os.dup(1), "w"), 0.0
        os.dup2(2, 1)  # whatever a task prints is for the user

    def send(self, outcome: str, value: Any) -> None:
        print(json.dumps([outcome, value]), file=self.pipe, flush=True)

    def progress(self, share: float) -> None:
        if time.monotonic() - self.sent >= _PROGRESS_SECONDS:
            self.sent = time.monotonic()
            self.send("progress", share)


def serve(module: str) -> None:
    gc.set_threshold(100_000)  # importing makes many objects, and no garbage
    answers, tasks = _Answers(), import_module(f"weightdecay.jobs.tasks.{module}")
    for line in sys.stdin:
        function, arguments, with_progress = json.loads(line)
        try:
            result = getattr(tasks, function)(*arguments, *[answers.progress] * with_progress)
        except MENDABLE as error:
            answers.send("error", f"Error: {error}")
        except Exception:
            answers.send("error", traceback.format_exc())
        else:
            answers.send("result", result)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, BrokenPipeError):  # Snakemake has been stopped
        serve(sys.argv[1])
