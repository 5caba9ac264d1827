"""Failures that a user can mend, as one message and no traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..spec.settings import SettingsError
from ..sweeps.store import StoreError


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (SettingsError, StoreError, OSError) as error:
        sys.exit(f"Error: {error}")
