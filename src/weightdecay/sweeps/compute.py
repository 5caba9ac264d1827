"""Running some of an experiment's points, on threads."""

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..parallel import progress_to, serial_blas, thread_map
from ..provenance.libraries import library_versions
from ..spec.run import Result, Run, Status
from ..spec.settings import located
from .batch import Batch
from .catalog import Catalog, place_of
from .keep import kept_outputs, kept_value
from .kinds import solver_of
from .references import settings_from


def _resolved(run: Run, results: Mapping[str, Result]) -> Run | None:
    """The run with its references filled in from `results`, or None if one of those failed."""
    changes: dict[str, Any] = {}
    for key, result in results.items():
        settings = settings_from(key, result)
        if settings is None:
            return None
        changes.update(settings)
    return run.replace(**changes) if changes else run


def compute_points(
    catalog: Catalog,
    name: str,
    indices: Sequence[int],
    earlier: Mapping[str, Result],
    threads: int | None,
    on_progress: Callable[[float], object],
) -> list[Batch]:
    """`earlier` holds, by key, the points that these refer to. Progress is counted in points."""
    experiment, lock = catalog[name], threading.Lock()
    solve = solver_of(experiment.spec.kind)

    def compute(index: int) -> tuple[Any, str, Result]:
        run, sources, key = catalog.point(name, index)
        left = 1.0

        def advance(share: float) -> None:
            nonlocal left
            with lock:
                on_progress(share := min(share, left))
                left -= share

        resolved = _resolved(run, {setting: earlier[catalog.point(*source)[2]] for setting, source in sources.items()})
        result: Result
        if resolved is None:
            result = {name: np.full(shape, np.nan) for name, shape in run.shapes().items()} | {
                "status": Status.INPUT_FAILED
            }
        else:
            with progress_to(advance):
                result = solve(resolved)
        advance(1.0)
        result = {**result, **library_versions(), "status": np.max(result["status"])}
        values = {name: kept_value(result, name) for name in kept_outputs(run.outputs(), experiment.keep)}
        texts = tuple((name, text) for name, text in result.items() if isinstance(text, str))
        return (tuple(run.dimensions().items()), tuple(values), texts), key, values

    groups = defaultdict(list)
    with serial_blas(), located(place_of(name)):
        for layout, key, values in thread_map(compute, indices, threads):
            groups[layout].append((key, values))
    return [
        Batch(
            keys=[key for key, _ in points],
            dimensions=dict(dimensions),
            arrays={name: np.stack([values.pop(name) for _, values in points]) for name in names},
            texts=dict(texts),
        )
        for (dimensions, names, texts), points in groups.items()
    ]
