"""What is left to compute, cut into jobs and frozen.

A job reads its plan and never the config, which may have been edited while the job was queued.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from ..provenance.memory import package_text
from ..sweeps.catalog import Catalog
from ..sweeps.config import Cluster
from ..sweeps.keys import Keys
from ..sweeps.kinds import code_of
from ..sweeps.points import Piece, Point
from .index import Index
from .shard import StoreError
from .sizing import Cost


def missing_pieces(index: Index, points: Mapping[int, Point], call: str = "") -> list[Piece]:
    """Of points that differ only in their number of replicas, the largest stands for all."""
    largest: dict[str, int] = {}
    for number, point in points.items():
        if point.replicas > points[largest.setdefault(point.key, number)].replicas:
            largest[point.key] = number
    return [Piece(number, gap) for number in sorted(largest.values()) for gap in index.gaps(points[number], call)]


def packed(pieces: Iterable[Piece]) -> list[list[int]]:
    """Neighbouring points with the same replicas, as the start and stop of the points and of the replicas."""
    boxes: list[list[int]] = []
    for point, replicas in pieces:
        if boxes and boxes[-1][1:] == [point, replicas.start, replicas.stop]:
            boxes[-1][1] += 1
        else:
            boxes.append([point, point + 1, replicas.start, replicas.stop])
    return boxes


class Job(NamedTuple):
    boxes: list[list[int]]
    inputs: list[str]  # what other jobs make first
    reads: list[str]  # the experiments whose folders hold the points that these refer to
    threads: int
    cost: Cost

    def pieces(self) -> Iterator[Piece]:
        for start, stop, *replicas in self.boxes:
            yield from (Piece(point, range(*replicas)) for point in range(start, stop))


class Plan(NamedTuple):
    """For one experiment."""

    entries: dict[str, Any]  # the experiment and those that it uses, in full
    code: Mapping[str, str]  # the hash of each kind's code
    package: str  # the hash of all the package's text. While that holds, so do the others.
    limits: Cluster
    jobs: list[Job]

    def plain(self) -> list[Any]:
        return [self.entries, self.code, self.package, self.limits.model_dump(), self.jobs]

    @classmethod
    def of(cls, plain: list[Any]) -> Self:
        entries, code, package, limits, jobs = plain
        jobs = [Job(boxes, inputs, reads, threads, Cost(*cost)) for boxes, inputs, reads, threads, cost in jobs]
        return cls(entries, code, package, Cluster(**limits), jobs)

    @classmethod
    def read(cls, path: str, name: str) -> Self:
        try:
            return cls.of(json.loads(Path(path).read_bytes())[name])
        except (ValueError, KeyError):
            raise StoreError(f"the plan {path} is damaged: run snakemake again") from None

    def keys(self) -> Keys:
        """With the catalog of the entries, unless the code is no longer that which was planned for."""
        catalog = Catalog(self.entries)
        if package_text() != self.package:
            for kind in {experiment.spec.kind for experiment in catalog.values()}:
                if code_of(kind) != self.code[kind]:
                    raise StoreError("the code has been edited since this job was planned: run snakemake again")
        return Keys(catalog, self.code)
