"""A whole experiment in this process, without the store."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

from tqdm.auto import tqdm

from ..datasets.metadata import Header
from ..parallel import available_threads
from ..spec.run import Result
from ..spec.settings import SettingsError
from .batch import Batch
from .catalog import Catalog
from .compute import compute_points
from .cube import Cube, status_report
from .survey import survey_points

_CHUNK_BYTES = 32e6
_BAR = "{l_bar}{bar}| {n:.0f}/{total} points [{elapsed}<{remaining}]"


def run_experiment(
    entry: Mapping[str, Any], uses: Mapping[str, Any], threads: int | None, progress: bool
) -> tuple[Header, Result]:
    if threads is not None and (not isinstance(threads, int) or threads < 1):
        raise SettingsError(f"threads: should be a whole number above 0, not {threads!r}")
    catalog = Catalog({**uses, "": entry})
    surveys = {name: survey_points(catalog, name) for name in catalog}
    wanted = {name: set(range(len(catalog[name]))) if name == "" else set() for name in surveys}
    for name in reversed(surveys):
        for index in wanted[name]:
            for source, point in surveys[name].sources.get(index, ()):
                wanted[source].add(point)

    earlier: dict[str, Result] = {}
    total, cube = sum(map(len, wanted.values())), Cube(catalog, "", surveys[""])
    with tqdm(total=total, bar_format=_BAR, disable=not progress, leave=False) as bar:

        def advance(share: float) -> None:
            bar.update(min(share, total - bar.n))

        def batches(name: str) -> Iterator[Batch]:
            """A chunk at a time, so that little is in memory beside the result."""
            indices, size = sorted(wanted[name]), max(cost.kept_bytes for cost in surveys[name].costs)
            chunk = max(int(_CHUNK_BYTES / (size + 2000)), 4 * (threads or available_threads()))
            for first in range(0, len(indices), chunk):
                yield from compute_points(catalog, name, indices[first : first + chunk], earlier, threads, advance)

        for name in filter(None, catalog):
            for batch in batches(name):
                earlier.update(batch.by_key())
        values = cube.assemble(range(len(catalog[""])), batches(""))
    if report := status_report(values["status"]):
        logging.getLogger("weightdecay").warning(report)
    return cube.header, {name: array.reshape(cube.header.shape(name)) for name, array in values.items()}
