"""Solving one of an experiment's points, or some of its replicas."""

import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ..parallel import progress_to
from ..provenance.libraries import library_versions
from ..spec.run import Result, Run, Status
from .batch import Batch
from .catalog import Catalog, Source
from .kinds import solver_of
from .references import settings_from


def per_replica(run: Run) -> list[str]:
    """The outputs that a point solved in parts has for each replica."""
    outputs = run.outputs().items() if run.block_size() else ()
    return [name for name, output in outputs if name == "status" or output.dims[:1] == ("replica",)]


class Solver:
    def __init__(
        self, catalog: Catalog, name: str, earlier: Mapping[Source, Result], on_progress: Callable[[float], object]
    ) -> None:
        """`earlier` holds the points that these refer to. Progress is counted in points."""
        self.catalog, self.name, self.earlier, self.on_progress = catalog, name, earlier, on_progress
        self.function, self.lock = solver_of(catalog[name].spec.kind), threading.Lock()

    def _result(self, run: Run, sources: Mapping[str, Source], replicas: range) -> Result:
        changes: dict[str, Any] = {}
        for key, source in sources.items():
            settings = settings_from(key, self.earlier[source], run)
            if settings is None:
                shapes = run.shapes()
                shapes |= {name: [len(replicas), *shapes[name][1:]] for name in per_replica(run)}
                return {name: np.full(shape, np.nan) for name, shape in shapes.items()} | {
                    "status": np.full(shapes["status"], Status.INPUT_FAILED)
                }
            changes.update(settings)
        run = run.replace(**changes) if changes else run
        return self.function(run, replicas) if run.block_size() else self.function(run)

    def solve(self, index: int, names: Iterable[str], replicas: range | None = None) -> Batch:
        """A batch of one point, with the outputs in `names`, and all its replicas unless told."""
        run, sources = self.catalog.point(self.name, index)
        replicas = replicas or range(run.replica_count())
        weight, left = len(replicas) / run.replica_count(), 1.0

        def advance(share: float) -> None:
            nonlocal left
            with self.lock:
                share = min(share, left)
                left -= share
                self.on_progress(weight * share)

        with progress_to(advance):
            result = self._result(run, sources, replicas)
        advance(1.0)
        if run.block_size():
            result["status"] = np.broadcast_to(result["status"], len(replicas))
        # Copies, which let go of the solver's larger arrays.
        arrays = {name: np.array(result[name], float)[None] for name in sorted(names)}
        texts = {name: text for name, text in result.items() if isinstance(text, str)}
        return Batch([index], run.dimensions(), arrays, texts | library_versions())
