"""The log of one job: its progress, and the cause if it fails.

A script imports this first and its other modules afterwards, so that Ctrl-C during those imports is handled too.
"""

import gc
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress

_PROGRESS_SECONDS = 2.0


def user_errors() -> tuple[type[Exception], ...]:
    """Return the errors whose message tells a user what to mend, so that a traceback would add nothing."""
    from ..settings.base import SettingsError
    from ..sweeps.store.shard import StoreError

    return SettingsError, StoreError, OSError


@contextmanager
def logging_to(path: str) -> Iterator[None]:
    """Send the standard error to a job's log. If the block fails, end the log with the cause, and exit."""
    gc.set_threshold(100_000)  # importing makes many objects and no garbage, and is much of a short job
    try:
        with open(path, "w", encoding="utf-8", buffering=1) as log, redirect_stderr(log):
            yield
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        cause = f"Error: {error}" if isinstance(error, user_errors()) else traceback.format_exc()
        with suppress(OSError):
            with open(path, "a", encoding="utf-8") as log:
                print(f"\n{cause}", file=log)
            sys.exit(1)
        sys.exit(cause)  # the disk is full, so only the terminal can be told
    gc.freeze()  # so that Python does not search all those objects once more as it exits


class Progress:
    """Writes a line to the log for each further per cent of a job, but at most one every two seconds."""

    def __init__(self, total: float) -> None:
        self.total, self.done, self.shown_percent = total, 0.0, 0
        self.started = self.shown_at = time.monotonic()

    def __call__(self, amount: float) -> None:
        self.done += amount
        percent, now = int(100 * self.done / self.total), time.monotonic()
        if percent > self.shown_percent and now - self.shown_at >= _PROGRESS_SECONDS:
            self.shown_percent, self.shown_at = percent, now
            print(f"{percent}% done in {now - self.started:.0f} s", file=sys.stderr)
