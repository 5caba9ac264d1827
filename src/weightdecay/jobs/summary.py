"""The lines that end a run: which files it made, and which points failed."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from ..sweeps.expand.experiment import Experiment
from ..sweeps.gather.cube import status_report
from .paths import LOGS, RESULTS, STORE, SWEEPS

_LISTED = 24  # the most files that are named in one folder


def modification_times() -> dict[Path, int]:
    """Return the time of each result. The workflow's own records, and files still being written, are left out."""
    entries = [entry for entry in Path(RESULTS).glob("*") if entry.as_posix() not in (STORE, SWEEPS, LOGS)]
    files = [path for entry in entries for path in (entry, *entry.rglob("*")) if path.is_file()]
    return {path: path.stat().st_mtime_ns for path in files if not path.name.startswith(".")}


def made_lines(files: Iterable[Path], directory: Path) -> list[str]:
    """Return a paragraph for each folder in which files were made."""
    by_folder = defaultdict(list)
    for path in sorted(files):
        by_folder[path.parent].append(path.name)
    lines = []
    for folder, names in by_folder.items():
        more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
        text = f"Made in {directory / folder}/: {', '.join(names[:_LISTED])}{more}"
        lines += textwrap.wrap(text, 120, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
    return lines


def failures_in(path: Path, experiment: Experiment) -> str:
    """Describe the points of a netCDF file whose status is not 0. The text is empty if there are none."""
    import netCDF4  # here, since every cluster job imports this module as it reads the Snakefile

    with netCDF4.Dataset(path) as file:
        return status_report(experiment, file["status"][...].ravel())
