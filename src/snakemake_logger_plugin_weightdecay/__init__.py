"""A logger plugin for Snakemake that shows only a run's progress, its warnings and the causes of its errors.

`profiles/default` selects it. Snakemake's own account of every job stays in `.snakemake/log/`, and is shown for a dry
run, `-p` and `--verbose`. Records are told apart by their event and their level, never by their text.
"""

import logging
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from types import FrameType
from typing import Any, NamedTuple

import snakemake
from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

_BAR = "{percentage:3.0f}%|{bar:25}| {elapsed} {desc}"
_LINE_SECONDS = 10.0
_TAIL_BYTES = 4000  # how much of the end of a job's log is read
_SHOWN_LINES = 10


class _Job(NamedTuple):
    title: str
    logs: list[str]


def _end_of(logs: list[str]) -> str:
    """Return the end of the first of these logs that has anything in it."""
    for path in logs:
        with suppress(OSError), open(path, "rb") as file:
            file.seek(max(os.path.getsize(path) - _TAIL_BYTES, 0))
            if text := file.read().decode(errors="replace").rstrip():
                return text
    return ""


class _Progress:
    """A bar on a terminal. Elsewhere it is a line now and then, less often as the run goes on."""

    def __init__(self, total: int) -> None:
        from tqdm import tqdm  # here, since every call of Snakemake imports every plugin

        self.total, self.done = total, 0
        self.started, self.next_line = time.monotonic(), _LINE_SECONDS
        self.bar = tqdm(total=total, bar_format=_BAR, leave=False, disable=None, dynamic_ncols=True)

    def show(self, jobs: list[_Job]) -> None:
        """Show how many jobs are done, and the last line in the log of each that is running."""
        states = [(job.title, _end_of(job.logs).rpartition("\n")[2][:40]) for job in jobs[:4]]
        running = ", ".join(f"{title} ({state})" if state else title for title, state in states)
        elapsed = time.monotonic() - self.started
        if not self.bar.disable:
            self.bar.n, self.bar.total = self.done, self.total
            self.bar.set_description_str(running)
        elif elapsed >= self.next_line and jobs:
            self.next_line = 1.3 * elapsed + _LINE_SECONDS
            print(f"{self.done} of {self.total} jobs done in {elapsed:.0f} s; running {running}", file=sys.stderr)


class LogHandler(LogHandlerBase):
    writes_to_stream = True
    writes_to_file = False
    has_filter = False  # so Snakemake's own applies, and with it `--quiet`
    has_formatter = False
    needs_rulegraph = False

    def __post_init__(self) -> None:
        options = self.common_settings
        self.is_brief = not (options.dryrun or options.printshellcmds or options.verbose or options.debug_dag)
        self.has_started = self.has_failed = self.is_interrupted = False
        self.running: dict[int, _Job] = {}
        self.held_errors: list[str] = []
        self.progress: _Progress | None = None
        self.closed = threading.Event()
        # Ctrl-C stops every running job, and Snakemake reports each as an error. No event tells those from failures.
        is_main_thread = threading.current_thread() is threading.main_thread()
        if self.is_brief and is_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, self._on_interrupt)

    def _on_interrupt(self, number: int, frame: FrameType | None) -> None:
        self.is_interrupted = True
        signal.default_int_handler(number, frame)

    def _write(self, text: str) -> None:
        if self.progress:
            self.progress.bar.clear()
        if text:
            print(text, file=sys.stdout if self.common_settings.stdout else sys.stderr, flush=True)

    def emit(self, record: logging.LogRecord) -> None:
        if not self.is_brief:
            self._write(self.format(record))
        elif record.levelno >= logging.ERROR:
            self._on_error(record)
        elif self._is_for_the_user(record):
            self._write(self.format(record))
        self._follow(record)

    def _is_for_the_user(self, record: logging.LogRecord) -> bool:
        """Say whether a record is a warning, a rule's `message:`, or anything but Snakemake's account of a run."""
        if record.levelno > logging.INFO or getattr(record, "rule_msg", None):
            return True
        is_snakemakes = record.pathname.startswith(os.path.dirname(snakemake.__file__))  # or one of its plugins'
        return not (is_snakemakes and (self.has_started or hasattr(record, "event")))

    def _on_error(self, record: Any) -> None:
        """Show an error.

        Our scripts end their log with the cause of a failure, after an empty line, and that is all there is to say.
        Any other job, such as one that was killed, gets Snakemake's report and the last lines of its log.
        """
        self.has_failed, event = True, getattr(record, "event", None)
        if self.is_interrupted:
            return
        if event == LogEvent.JOB_ERROR:
            job = self.running.get(record.jobid, _Job(record.rule_name, []))
            log = _end_of(job.logs)
            _, has_cause, cause = f"\n{log}".rpartition("\n\n")
            if has_cause:
                self._write(f"The job {job.title} failed, and {job.logs[0]} ends:\n{cause}")
            else:
                self._write("\n".join([*self.held_errors, self.format(record), *log.splitlines()[-_SHOWN_LINES:]]))
            self.held_errors.clear()
        elif event == LogEvent.ERROR and getattr(record, "exception", "") == "RuleException" and self.running:
            self.held_errors.append(self.format(record))  # the job's own record follows
        else:
            self._write(self.format(record))

    def _follow(self, record: Any) -> None:
        """Keep track of which jobs are running."""
        match getattr(record, "event", None):
            case LogEvent.WORKFLOW_STARTED:
                self.has_started = True
            case LogEvent.RUN_INFO if self.is_brief and hasattr(record, "stats") and not self.progress:
                self.progress = _Progress(record.stats["total"])
                threading.Thread(target=self._show_progress, daemon=True).start()
            case LogEvent.JOB_INFO:
                title = " ".join([record.rule_name, *list(record.wildcards.values())[:1]])
                self.running[record.jobid] = _Job(title, list(record.log))
            case LogEvent.JOB_ERROR:
                self.running.pop(record.jobid, None)
            case LogEvent.JOB_FINISHED:
                self.running.pop(record.job_id, None)
            case LogEvent.PROGRESS if self.progress:
                self.progress.done, self.progress.total = record.done, record.total

    def _show_progress(self) -> None:
        while self.progress and not self.closed.wait(0.25):
            with self.lock:
                self.progress.show(list(self.running.values()))

    def close(self) -> None:
        if not self.closed.is_set():
            self.closed.set()
            if signal.getsignal(signal.SIGINT) == self._on_interrupt:
                signal.signal(signal.SIGINT, signal.default_int_handler)
            self._write("\n".join(self.held_errors))
            if self.progress:
                self.progress.bar.close()
            if self.is_interrupted:
                self._write("Interrupted.")
            elif (
                self.is_brief
                and self.has_started
                and not (self.progress or self.has_failed or self.common_settings.quiet)
            ):
                self._write("Nothing to be done: all is up to date.")
        super().close()
