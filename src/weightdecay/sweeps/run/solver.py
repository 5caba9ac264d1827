"""Computing one of an experiment's points, or some of its replicas."""

import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ...parallel import progress_to
from ...provenance.libraries import library_versions
from ...settings.run import Result, Run, Status
from ..batch import Batch
from ..expand.catalog import Catalog, Source
from ..expand.references import settings_from
from ..kinds import solver_of


def per_replica(run: Run) -> list[str]:
    """Return the outputs that have a value for each replica, if the point can be computed in blocks of replicas."""
    outputs = run.outputs().items() if run.block_size() else ()
    return [name for name, output in outputs if name == "status" or output.dims[:1] == ("replica",)]


def _input_failed(run: Run, replicas: range) -> Result:
    """Return the result of a run whose start or schedule was to come from a point that has failed."""
    shapes = run.shapes()
    shapes |= {name: [len(replicas), *shapes[name][1:]] for name in per_replica(run)}
    blanks = {name: np.full(shape, np.nan) for name, shape in shapes.items()}
    return blanks | {"status": np.full(shapes["status"], Status.INPUT_FAILED)}


class Solver:
    """Calls the solver of an experiment's kind, with each reference to another experiment filled in.

    `sources` holds the results that the points refer to. `on_progress` is told how many points, or what fraction of
    one, have been done since it was last called.
    """

    def __init__(
        self, catalog: Catalog, name: str, sources: Mapping[Source, Result], on_progress: Callable[[float], object]
    ) -> None:
        self.catalog, self.name, self.sources, self.on_progress = catalog, name, sources, on_progress
        self.function, self.lock = solver_of(catalog[name].spec.kind), threading.Lock()

    def _result(self, run: Run, references: Mapping[str, Source], replicas: range) -> Result:
        changes: dict[str, Any] = {}
        for key, source in references.items():
            settings = settings_from(key, self.sources[source], run)
            if settings is None:
                return _input_failed(run, replicas)
            changes.update(settings)
        run = run.replace(**changes) if changes else run
        return self.function(run, replicas) if run.block_size() else self.function(run)

    def solve(self, index: int, variables: Iterable[str], replicas: range | None = None) -> Batch:
        """Return these variables of one point, for the given replicas or else for all of them."""
        run, references = self.catalog.point(self.name, index)
        replicas = replicas or range(run.replica_count())
        share_of_point, share_left = len(replicas) / run.replica_count(), 1.0

        def advance(share: float) -> None:
            nonlocal share_left
            with self.lock:
                share = min(share, share_left)
                share_left -= share
                self.on_progress(share_of_point * share)

        with progress_to(advance):
            result = self._result(run, references, replicas)
        advance(1.0)
        if run.block_size():
            result["status"] = np.broadcast_to(result["status"], len(replicas))
        # These are copies, so that the larger arrays of which they may be views can be freed.
        arrays = {name: np.array(result[name], float)[None] for name in sorted(variables)}
        texts = {name: text for name, text in result.items() if isinstance(text, str)}
        return Batch([index], run.dimensions(), arrays, texts | library_versions())
