"""A whole experiment in this process, without the store."""

import logging
from collections.abc import Mapping
from typing import Any

from tqdm.auto import tqdm

from ..metadata import Header
from ..spec.run import Result
from ..spec.settings import SettingsError
from .catalog import Catalog
from .compute import compute_points
from .cube import Cube, status_report
from .survey import survey_points

BAR = "{l_bar}{bar}| {n:.0f}/{total} points [{elapsed}<{remaining}]"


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
    total = sum(map(len, wanted.values()))
    with tqdm(total=total, bar_format=BAR, disable=not progress, leave=False) as bar:
        for name in catalog.with_sources(""):
            batches = compute_points(
                catalog,
                name,
                sorted(wanted[name]),
                earlier,
                threads,
                lambda share: bar.update(min(share, total - bar.n)),
            )
            for batch in batches if name else ():
                earlier.update(batch.by_key())

    cube = Cube(catalog, "", surveys[""])
    values = cube.assemble(range(len(catalog[""])), batches)
    if report := status_report(values["status"]):
        logging.getLogger("weightdecay").warning(report)
    return cube.header, {name: array.reshape(cube.header.shape(name)) for name, array in values.items()}
