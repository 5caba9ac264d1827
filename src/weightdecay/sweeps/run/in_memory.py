"""`wd.run`: computing a whole experiment into memory, with or without the store."""

import logging
import operator
import threading
from collections.abc import Callable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from ...datasets.metadata import Header
from ...parallel import available_threads
from ...settings.base import SettingsError, located, suggestion
from ...settings.nettalk import DOWNLOADED_CORPUS
from ...settings.run import Result
from ..batch import Batch, stacked
from ..config import read_config, with_files_from
from ..expand.catalog import Catalog, Source, place_of
from ..expand.keep import kept_part
from ..expand.points import Piece, Point
from ..expand.references import needs
from ..expand.survey import check_files_of, survey_points
from ..gather.cube import Cube, status_report
from ..keys import Keys
from ..store.index import Index
from ..store.journal import compute_into
from ..store.names import new_shard, next_generation
from .finished import Finished
from .runner import Runner, Solved
from .solver import Solver

UNNAMED = "python"  # the store's folder for an experiment without a name
_CHUNK_BYTES = 32e6
_OVERHEAD_BYTES = 2000  # of the Python objects around one point
_BAR = "{l_bar}{bar}| {n:.0f}/{total} points [{elapsed}<{remaining}]"


def entries_for(experiment: Any, uses: Mapping[str, Any], config: str | PathLike[str] | None) -> dict[str, Any]:
    """Return all the experiments that a call of `run` knows. One that is given by its settings has the empty name."""
    entries: dict[str, Any] = {}
    if config is not None:
        path = Path(config).expanduser()
        for name, entry in read_config([path], {}).entries().items():
            corpus = {"corpus": DOWNLOADED_CORPUS} if isinstance(entry, dict) and entry.get("kind") == "nettalk" else {}
            entries[name] = with_files_from(path.parent, corpus | entry if corpus else entry)
    entries |= uses
    if not isinstance(experiment, str | PathLike):
        return {**entries, "": experiment}
    if config is None:
        raise SettingsError(
            "experiment: give its settings, or its name and a file, as in run('scan', config='config.yaml')"
        )
    if experiment not in entries:
        raise SettingsError(f"{config}: there is no experiment '{experiment}'; {suggestion(experiment, entries)}")
    return entries


def _thread_count(threads: Any) -> int:
    """Return the checked number of threads, which is all that are available if none is given."""
    if threads is None:
        return available_threads()
    if isinstance(threads, bool) or not hasattr(threads, "__index__") or threads < 1:
        raise SettingsError(f"threads: should be a whole number above 0, not {threads!r}")
    return operator.index(threads)


def _compute_directly(solver: Solver, points: Mapping[int, Point], threads: int, take: Callable[[Batch], None]) -> None:
    """Compute the points, and hand them to `take` a few at a time, so that little is in memory beside the result."""
    waiting: list[Batch] = []
    lock, point_bytes = threading.Lock(), max(point.layout.stored_bytes for point in points.values())

    def hand_on() -> None:
        for batch in stacked(waiting):
            take(batch)
        waiting.clear()

    def on_solved(solved: Solved) -> None:
        kept = kept_part(solved.batch, points[solved.piece.point].layout.kept)
        with lock:
            waiting.append(kept)
            if len(waiting) * (point_bytes + _OVERHEAD_BYTES) > _CHUNK_BYTES:
                hand_on()

    Runner(solver, points, threads, on_solved).run([Piece(n, range(point.replicas)) for n, point in points.items()])
    hand_on()


def _compute_through_store(
    store: Path, keys: Keys, solver: Solver, points: Mapping[int, Point], threads: int, take: Callable[[Batch], None]
) -> None:
    """Compute the points that the store lacks into it, and then hand all the points to `take` from there."""
    index = Index.of(store)
    pieces = index.missing(points)
    solver.on_progress(len(points) - sum(len(piece.replicas) / points[piece.point].replicas for piece in pieces))
    if pieces:
        shard = new_shard(store / (solver.name or UNNAMED), f"{next_generation(store)}-0-0")
        compute_into(shard, solver, keys, points, pieces, threads)
        index = Index.of(store)
    for batch in index.read(points):
        take(batch)


def _wanted(
    catalog: Catalog, name: str, finished: Mapping[str, Finished]
) -> tuple[dict[str, set[int]], dict[Source, Result]]:
    """Return the points to compute, of this experiment and of its sources, and the results that Datasets supply."""
    wanted: dict[str, set[int]] = {other: set() for other in catalog} | {name: set(range(len(catalog[name])))}
    given: dict[Source, Result] = {}
    for other in reversed(catalog):
        for index in wanted[other] if catalog.uses[other] else ():
            with located(place_of(other)), catalog[other].at_point(index):
                run, sources = catalog.point(other, index)
                for key, (source, point) in sources.items():
                    if source not in finished:
                        wanted[source].add(point)
                        continue
                    with located(f"{key}: '{source}'"):
                        if (source, point) not in given:
                            given[source, point] = finished[source].result(point)
                        needed = {*needs(key, catalog.point(source, point)[0], run), "status"}
                        if missing := needed - given[source, point].keys():
                            raise SettingsError(f"the Dataset lacks {min(missing)}")
    return {other: indices for other, indices in wanted.items() if indices}, given


def run_experiment(
    entries: Mapping[str, Any], name: str, threads: Any, progress: bool, store: Path | None
) -> tuple[Header, Result]:
    """Return the header and the values of an experiment's Dataset.

    `entries` holds the experiment under `name`, and any that it refers to, each as settings or as a Dataset.
    """
    threads, finished = _thread_count(threads), {}
    for other, entry in entries.items():
        if hasattr(entry, "data_vars"):
            with located(place_of(other)):
                finished[other] = Finished(entry)
    behind = {other: entry for result in finished.values() for other, entry in result.uses.items()}
    catalog = Catalog({**behind, **entries, **{other: result.experiment for other, result in finished.items()}})
    wanted, earlier = _wanted(catalog, name, finished)
    keys = Keys(catalog, given=dict(earlier)) if store else None
    surveys = {other: survey_points(catalog, other, keys) for other in wanted}
    for other, survey in surveys.items():
        check_files_of(catalog, other, survey)

    total, cube = sum(map(len, wanted.values())), Cube(catalog, name, surveys[name])
    with tqdm(total=total, bar_format=_BAR, disable=not progress, leave=False) as bar:

        def advance(share: float) -> None:
            bar.update(min(share, total - bar.n))

        def solve(other: str, take: Callable[[Batch], None]) -> None:
            solver = Solver(catalog, other, earlier, advance)
            points = {index: surveys[other].points[index] for index in sorted(wanted[other])}
            if store and keys:
                _compute_through_store(store, keys, solver, points, threads, take)
            else:
                _compute_directly(solver, points, threads, take)

        def remember(other: str, batch: Batch) -> None:
            earlier.update({(other, index): result for index, result in batch.results()})

        for other in (other for other in wanted if other != name):
            solve(other, partial(remember, other))
        values = cube.blank(len(catalog[name]))
        solve(name, lambda batch: cube.place(batch, np.array(batch.points), values))
    if report := status_report(catalog[name], values["status"]):
        logging.getLogger("weightdecay").warning(report)
    return cube.header, {variable: array.reshape(cube.header.shape(variable)) for variable, array in values.items()}
