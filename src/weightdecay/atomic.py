"""Writing a file so that it appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

PARTIAL = ".partial"


@contextmanager
def replacing(path: str | Path, sole_writer: bool = False) -> Iterator[Path]:
    """Yield a temporary path to write to, and rename it to `path` if the block ends without an error.

    A process that is killed leaves its temporary file behind. If no other process can be writing `path`, as for the
    output of a Snakemake job, pass `sole_writer`: the temporary name is then fixed, so the next attempt replaces it.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    unique = "" if sole_writer else f".{uuid4().hex[:8]}"
    partial = path.with_name(f".{path.name}{unique}{PARTIAL}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
