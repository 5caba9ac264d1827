"""What a person wants to see of a run. Snakemake's own account stays in `.snakemake/log/`."""

import logging
import os
import sys
import textwrap
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import snakemake
from snakemake.logging import logger
from snakemake.settings.enums import Quietness
from snakemake_interface_logger_plugins.common import LogEvent
from tqdm import tqdm

from ..store.names import STORE

LINE_SECONDS = 10.0
_BAR = "{percentage:3.0f}%|{bar:25}| {elapsed} {desc}"
_LISTED = 24  # files of one folder


class Progress:
    """A bar on a terminal. Elsewhere lines, which thin out as the run goes on."""

    def __init__(self, total: int) -> None:
        self.total, self.started, self.next_line = total, time.monotonic(), LINE_SECONDS
        self.bar = tqdm(total=total, bar_format=_BAR, leave=False, disable=None, dynamic_ncols=True, miniters=0)

    def show(self, done: float, doing: str) -> None:
        elapsed = time.monotonic() - self.started
        if not self.bar.disable:
            self.bar.set_description_str(doing, refresh=False)
            self.bar.update(min(done, self.total) - self.bar.n)
        elif elapsed >= self.next_line and done < self.total:
            self.next_line = 1.3 * elapsed + LINE_SECONDS
            print(f"{done / self.total:.0%} done in {elapsed:.0f} s: {doing}".rstrip(": "), file=sys.stderr)


def _listing(verb: str, files: Iterable[str], root: Path) -> list[str]:
    by_folder = defaultdict(list)
    for path in map(Path, sorted(files)):
        by_folder[path.parent].append(path.name)
    lines = []
    for folder, names in by_folder.items():
        more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
        text = f"{verb} in {root / folder}/: {', '.join(names[:_LISTED])}{more}"
        lines += textwrap.wrap(text, 120, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
    return lines


class Log(logging.Handler):
    """Follows Snakemake's records. Snakemake closes its handlers last, however a run ends, which prints the summary."""

    def __init__(
        self, workflow: Any, is_brief: bool, opening: Callable[[], list[str]], closing: Callable[[], list[str]]
    ) -> None:
        """`is_brief` hides Snakemake's own messages, but for warnings and errors."""
        super().__init__()
        self.workflow, self.is_brief, self.opening, self.closing = workflow, is_brief, opening, closing
        self.started, self.failed = False, False
        self.progress: Progress | None = None
        self.running: dict[int, tuple[str, list[str]]] = {}  # each job's name and outputs
        self.shares: dict[str, float] = {}  # by a job's first output
        self.made: list[str] = []
        self.done = 0
        for handler in logger.handlers if is_brief else ():
            if handler.name == "DefaultStreamHandler":
                handler.addFilter(self._is_shown)
        logger.addHandler(self)

    def _is_shown(self, record: logging.LogRecord) -> bool:
        is_snakemakes = record.pathname.startswith(os.path.dirname(snakemake.__file__))  # or one of its plugins'
        is_routine = self.started or hasattr(record, "event") or str(record.msg).startswith("Assuming")
        if record.levelno <= logging.INFO and is_snakemakes and is_routine:
            return bool(getattr(record, "rule_msg", None))
        if self.progress:
            self.progress.bar.clear()
        return True

    def answer(self, lines: list[str]) -> None:
        """What the user asked to be told."""
        tqdm.write("\n".join(lines))

    def _say(self, lines: list[str]) -> None:
        if lines and Quietness.ALL not in (self.workflow.output_settings.quiet or ()):
            print(*lines, sep="\n", file=sys.stdout if self.workflow.dryrun else sys.stderr)

    def emit(self, record: Any) -> None:
        self.failed |= record.levelno >= logging.ERROR
        match getattr(record, "event", None):
            case LogEvent.WORKFLOW_STARTED:
                self.started = True
            case LogEvent.RUN_INFO if hasattr(record, "stats") and not self.progress and not self.workflow.dryrun:
                self._say(self.opening())
                if self.is_brief and not self.workflow.output_settings.quiet:
                    self.progress = Progress(record.stats["total"])
            case LogEvent.JOB_INFO:
                self.running[record.jobid] = record.rule_name, [str(path) for path in record.output]
            case LogEvent.JOB_ERROR:
                self.running.pop(record.jobid, None)
            case LogEvent.JOB_FINISHED:
                self.made += self.running.pop(record.job_id, ("", []))[1]
                self.done += 1
        self._show()

    def advance(self, output: str, share: float) -> None:
        with self.lock:  # type: ignore[union-attr]
            self.shares[output] = share
            self._show()

    def _show(self) -> None:
        if self.progress:
            shares = (self.shares.get(outputs[0], 0.0) for _, outputs in self.running.values() if outputs)
            self.progress.show(self.done + sum(shares), ", ".join(dict(self.running.values())))

    def close(self) -> None:
        super().close()
        if self.progress:
            self.progress.bar.close()
        started, self.started, closing = self.started, False, self.closing()
        if not started:
            return
        root = Path(self.workflow.overwrite_workdir or "")
        files = (
            [path for _, outputs in self.running.values() for path in outputs] if self.workflow.dryrun else self.made
        )
        verb = "Would make" if self.workflow.dryrun else "Made"
        lines = _listing(verb, (path for path in files if not path.startswith(STORE)), root) if self.is_brief else []
        if self.is_brief and not (self.failed or self.done or self.running):
            lines = [f"Nothing to be done: all is up to date in {root / 'results'}/."]
        if self.is_brief and self.failed:
            lines += [
                f"Not everything was made. The full log: {path}" for path in self.workflow.logger_manager.get_logfile()
            ]
        self._say([*lines, *closing])
