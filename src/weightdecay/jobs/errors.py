"""Failures that a user can mend, as one message and no traceback."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from snakemake.logging import logger

from ..workers import MENDABLE, JobError


class CauseShownError(Exception):
    pass


def _adds_something(record: logging.LogRecord) -> bool:
    """Snakemake would show the lines of ours that raised it."""
    return f"{CauseShownError.__name__} in file" not in str(record.msg)


logger.addFilter(_adds_something)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Before any job has started: end the run."""
    try:
        yield
    except MENDABLE as error:
        sys.exit(f"Error: {error}")


@contextmanager
def job_errors() -> Iterator[None]:
    """In a job: fail that job."""
    try:
        yield
    except (JobError, *MENDABLE) as error:
        logger.error(str(error) if isinstance(error, JobError) else f"Error: {error}")
        raise CauseShownError from None
