"""Which replicas of which keys are stored, or will be, and reading them back as whole points."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..atomic import replacing
from ..sweeps.batch import Batch
from ..sweeps.keep import kept_part
from ..sweeps.points import Point
from .names import generation_of, job_of, new_shard
from .shard import SUFFIX, DamagedShardError, Record, StoreError, append, records_in


class Holder(NamedTuple):
    """A record, or a job that is yet to write one."""

    experiment: str
    job: str
    variables: frozenset[str]
    record: Record | None


class Span(NamedTuple):
    """Some replicas of one key."""

    first: int
    stop: int
    holder: Holder
    row: int = 0


class Index:
    """Points are found by key in any experiment's folder, so a name plays no part."""

    def __init__(self, shards: Iterable[Path] = ()) -> None:
        self.spans: dict[str, list[Span]] = defaultdict(list)  # oldest first
        self.unreadable: list[Path] = []
        for shard in sorted(shards, key=lambda shard: (generation_of(shard), shard)):
            records = list(records_in(shard)) if shard.is_file() else []
            if not records:
                self.unreadable.append(shard)
            for record in records:
                label = record.label
                holder = Holder(shard.parent.name, job_of(shard), frozenset(label.variables), record)
                for row, (key, first) in enumerate(zip(label.keys, label.firsts, strict=True)):
                    self.spans[key].append(Span(first, first + label.replicas, holder, row))

    @classmethod
    def of(cls, root: Path, experiments: Iterable[str] | None = None) -> "Index":
        """Of these experiments' folders, or of all."""
        folders = root.glob("*/") if experiments is None else (root / name for name in experiments)
        return cls(shard for folder in folders for shard in folder.glob(f"*{SUFFIX}"))

    def cover(self, point: Point, call: str = "") -> list[tuple[range, Span | None]]:
        """The point's replicas in order, each range with the newest span that holds it. `call` admits only its own."""
        spans = [
            span
            for span in self.spans.get(point.key, ())
            if span.holder.variables >= point.layout.stored and span.holder.job.startswith(call)
        ]
        if not spans or (spans[-1].first == 0 and spans[-1].stop >= point.replicas):
            return [(range(point.replicas), spans[-1] if spans else None)]
        owners = np.full(point.replicas, -1)
        for number, span in enumerate(spans):
            owners[span.first : span.stop] = number
        firsts = np.flatnonzero(np.diff(owners, prepend=-2)).tolist()
        return [
            (range(first, stop), spans[owners[first]] if owners[first] >= 0 else None)
            for first, stop in zip(firsts, [*firsts[1:], point.replicas], strict=True)
        ]

    def gaps(self, point: Point, call: str = "") -> list[range]:
        """The replicas to compute. Each range starts with a block."""
        gaps: list[range] = []
        for replicas, span in self.cover(point, call):
            if span is None:
                gaps.append(range(replicas.start - replicas.start % (point.block or 1), replicas.stop))
        return gaps

    def collect(self, points: Mapping[int, Point]) -> Iterator[Batch]:
        """The kept variables of the points, by their indices. Each record is read once."""
        wanted: dict[int, list[tuple[int, range, Span]]] = defaultdict(list)
        for index, point in points.items():
            for replicas, span in self.cover(point):
                if span is None:
                    raise StoreError("some points are not among those computed: run it again")
                wanted[id(span.holder)].append((index, replicas, span))
        parts: dict[int, list[tuple[range, Batch]]] = defaultdict(list)
        for claims in wanted.values():
            record = claims[0][2].holder.record
            assert record
            stored, whole = _read_or_mend(record), defaultdict(list)
            for index, replicas, span in claims:
                if not points[index].block:
                    whole[tuple(points[index].layout.kept)].append((index, span.row))
                    continue
                parts[index].append((replicas, _part(stored, record, span, replicas)))
                if sum(len(replicas) for replicas, _ in parts[index]) == points[index].replicas:
                    yield _joined(index, points[index], parts.pop(index), record.label.per_replica)
            for kept, pairs in whole.items():
                indices, rows = map(list, zip(*pairs, strict=True))
                arrays = {name: stored.arrays[name][rows] for name in points[indices[0]].layout.stored}
                yield kept_part(stored._replace(points=indices, arrays=arrays), kept)


def _part(stored: Batch, record: Record, span: Span, replicas: range) -> Batch:
    within = slice(replicas.start - span.first, replicas.stop - span.first)
    arrays = {
        name: array[None, span.row, within] if name in record.label.per_replica else array[None, span.row]
        for name, array in stored.arrays.items()
    }
    return stored._replace(arrays={name: array.copy() for name, array in arrays.items()})


def _joined(index: int, point: Point, parts: list[tuple[range, Batch]], per_replica: list[str]) -> Batch:
    batches = [batch for _, batch in sorted(parts, key=lambda part: part[0].start)]
    arrays = {
        name: np.concatenate([batch.arrays[name] for batch in batches], axis=1)
        if name in per_replica
        else batches[0].arrays[name]
        for name in point.layout.stored
    }
    texts = {name: " ".join(sorted({batch.texts[name] for batch in batches})) for name in batches[0].texts}
    return kept_part(Batch([index], point.layout.dimensions, arrays, texts), point.layout.kept)


def rewrite(shard: Path, rows_of: Mapping[int, list[int]] | None = None) -> None:
    """Replace a shard by its sound records, or by those rows of them that are given, by the record's offset."""
    with replacing(new_shard(shard.parent, job_of(shard))) as partial, partial.open("wb") as file:
        for record in records_in(shard):
            rows = list(range(len(record.label.keys))) if rows_of is None else rows_of.get(record.offset)
            if rows:
                try:
                    batch = record.read()
                except DamagedShardError:
                    continue
                arrays = {name: array[rows] for name, array in batch.arrays.items()}
                append(file, record.label.take(rows), batch._replace(arrays=arrays))
    shard.unlink(missing_ok=True)


def _read_or_mend(record: Record) -> Batch:
    try:
        return record.read()
    except DamagedShardError as error:
        rewrite(record.shard)
        raise DamagedShardError(f"{error}. Its sound points have been kept: run it again to compute the rest") from None
