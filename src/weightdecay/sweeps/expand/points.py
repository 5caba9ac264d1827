"""What planning needs to know of a point, in a form small enough to hold for a million."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import ceil
from typing import NamedTuple, Self

from ...settings import costs
from ...settings.run import Dimensions, Output, Run, numbers_in
from ..keys import Keys
from .catalog import Catalog, Source
from .keep import kept_outputs, stored_names

_NO_SOURCES: dict[str, Source] = {}


class Layout(NamedTuple):
    """The variables and sizes of a point. Neighbouring points mostly share one such object."""

    outputs: Mapping[str, Output]
    dimensions: Dimensions
    kept: Mapping[str, Output]
    stored: frozenset[str]
    output_bytes: float
    stored_bytes: float

    @classmethod
    def of(cls, run: Run, keep: Sequence[str] | None) -> Self:
        run.check_size()
        outputs, dimensions = run.outputs(), run.dimensions()
        kept = kept_outputs(outputs, keep)
        stored = stored_names(outputs, kept)
        sizes = (8.0 * numbers_in({name: outputs[name] for name in names}, dimensions) for names in (outputs, stored))
        return cls(outputs, dimensions, kept, stored, *sizes)


class Point(NamedTuple):
    """One point of a sweep: its key, its shape, what it reads, and its estimated cost on one core."""

    key: str
    layout: Layout
    sources: dict[str, Source]
    files: tuple[str, ...]
    replicas: int  # 1 if it cannot be solved in parts
    block: int  # the replicas that are solved together, or 0 likewise
    seconds: float
    threads: int
    working_bytes: float

    def usable_threads(self, replicas: range) -> int:
        """Return how many threads can work at once on these of the point's replicas."""
        return ceil(len(replicas) / self.block) if self.block else self.threads


class Piece(NamedTuple):
    """Some of the replicas of the point with this index. A point without replicas counts as having one."""

    point: int
    replicas: range


def points_of(catalog: Catalog, name: str, indices: Iterable[int], keys: Keys | None) -> Iterator[Point]:
    """Yield these points of an experiment, checking each. Without `keys`, their keys are empty."""
    experiment, layout = catalog[name], None
    for index in indices:
        with experiment.at_point(index):
            run, sources = catalog.point(name, index)
            seconds = costs.checked_seconds(run)
            if layout is None or layout.outputs != run.outputs() or layout.dimensions != run.dimensions():
                layout = Layout.of(run, experiment.keep)
        yield Point(
            key=keys.of(run, sources) if keys else "",
            layout=layout,
            sources=sources or _NO_SOURCES,
            files=run.files(),
            replicas=run.replica_count(),
            block=run.block_size(),
            seconds=seconds,
            threads=run.threads(),
            working_bytes=costs.working_bytes(run),
        )
