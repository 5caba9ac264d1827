"""Processes that do one job after another, since importing numba or matplotlib takes longer than most jobs.

A request is a pickle on a worker's stdin. It answers with some of progress, and then one with the outcome.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import IO, Any

from .spec.settings import SettingsError
from .store.shard import StoreError

MENDABLE = (SettingsError, StoreError, OSError)  # by the user, who needs no traceback
PYTHON = sys.executable  # before the workflow escapes it for the shell
_PROGRESS_SECONDS = 0.2


class JobError(Exception):
    """A job failed. The message is all that there is to show."""


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _messages(pipe: IO[bytes]) -> Iterator[Any]:
    with suppress(EOFError, pickle.UnpicklingError):  # the other side has ended
        while True:
            yield pickle.load(pipe)


class Workers:
    """A pool for each module of tasks, so that none loads what only another needs."""

    def __init__(self, **environment: str) -> None:
        self.idle: dict[str, list[subprocess.Popen[bytes]]] = defaultdict(list)
        self.started: list[subprocess.Popen[bytes]] = []
        self.lock, self.environment = threading.Lock(), {"OPENBLAS_NUM_THREADS": "1", **environment}

    def _start(self, module: str) -> "subprocess.Popen[bytes]":
        # -P, so that no file in the user's folder can pass for a library.
        command, pipe = [PYTHON, "-P", "-c", f"import {__name__}; {__name__}.serve({module!r})"], subprocess.PIPE
        self.started.append(subprocess.Popen(command, stdin=pipe, stdout=pipe, env=os.environ | self.environment))
        return self.started[-1]

    def prepare(self, module: str) -> None:
        """Let one load its libraries in the meantime."""
        with self.lock:
            if module not in self.idle:
                self.idle[module].append(self._start(module))

    def call(self, task: str, *arguments: Any, on_progress: Callable[[float], object] | None = None) -> Any:
        """The result of the function with the full name `task`. `on_progress` is told whatever that reports."""
        module, _, function = task.rpartition(".")
        with self.lock:
            worker = self.idle[module].pop() if self.idle[module] else self._start(module)
        assert worker.stdin
        assert worker.stdout
        with suppress(BrokenPipeError):
            _send(worker.stdin, (function, arguments, bool(on_progress)))
        for outcome, value in _messages(worker.stdout):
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
        """Once no job is waited for, no worker has anything to save."""
        with self.lock:
            while self.started:
                with suppress(BrokenPipeError), self.started.pop() as worker:
                    worker.kill()
            self.idle.clear()


class _Answers:
    def __init__(self) -> None:
        self.pipe, self.sent = os.fdopen(os.dup(1), "wb"), 0.0
        os.dup2(2, 1)  # whatever a task prints is for the user

    def send(self, outcome: str, value: Any) -> None:
        _send(self.pipe, (outcome, value))

    def progress(self, share: float) -> None:
        if time.monotonic() - self.sent >= _PROGRESS_SECONDS:
            self.sent = time.monotonic()
            self.send("progress", share)


def _serve(module: str) -> None:
    gc.set_threshold(100_000)  # importing makes many objects, and no garbage
    answers, tasks = _Answers(), import_module(module)
    for function, arguments, with_progress in _messages(sys.stdin.buffer):
        try:
            result = getattr(tasks, function)(*arguments, *[answers.progress] * with_progress)
        except MENDABLE as error:
            answers.send("error", f"Error: {error}")
        except Exception:
            answers.send("error", traceback.format_exc())
        else:
            answers.send("result", result)


def serve(module: str) -> None:
    with suppress(KeyboardInterrupt, BrokenPipeError):  # the caller has been stopped
        _serve(module)
