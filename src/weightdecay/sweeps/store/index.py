"""Finding which replicas of which points are stored, and reading them back as whole points."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...atomic import replacing
from ..batch import Batch
from ..expand.keep import kept_part
from ..expand.points import Piece, Point
from .names import SHARD, generation_of, job_of, new_shard
from .shard import DamagedShardError, Record, StoreError, append, records_in


class Holder(NamedTuple):
    """Where some points are: in a record of a shard, or with a planned job that has no record yet."""

    experiment: str  # whose folder of the store it is in
    job: str
    variables: frozenset[str]
    record: Record | None


class Span(NamedTuple):
    """The replicas from `first` up to `stop` of one point, which are in this `row` of their holder."""

    first: int
    stop: int
    holder: Holder
    row: int = 0


class Index:
    """The contents of some shards. A point is found by its key alone, whichever experiment computed it."""

    def __init__(self, shards: Iterable[Path] = ()) -> None:
        self.spans: dict[str, list[Span]] = defaultdict(list)  # by key, oldest first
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
    def of(cls, store: Path, experiments: Iterable[str] | None = None) -> "Index":
        """Return the index of these experiments' folders, or of the whole store."""
        folders = store.glob("*/") if experiments is None else (store / name for name in experiments)
        return cls(shard for folder in folders for shard in folder.glob(f"*{SHARD}"))

    def expect(self, piece: Piece, point: Point, experiment: str, job: str) -> None:
        """Note that a planned job will compute this piece, so that no other job is given it."""
        holder = Holder(experiment, job, point.layout.stored, record=None)
        self.spans[point.key].append(Span(piece.replicas.start, piece.replicas.stop, holder))

    def cover(self, point: Point, ignore_stored: bool = False) -> list[tuple[range, Span | None]]:
        """Split the point's replicas into ranges, and return each with the newest span that holds it, or None.

        With `ignore_stored`, only what planned jobs will compute counts.
        """
        spans = [
            span
            for span in self.spans.get(point.key, ())
            if span.holder.variables >= point.layout.stored and not (ignore_stored and span.holder.record)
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

    def gaps(self, point: Point, ignore_stored: bool = False) -> list[range]:
        """Return the replicas that have to be computed. Each range starts where a block does."""
        return [
            range(replicas.start - replicas.start % (point.block or 1), replicas.stop)
            for replicas, span in self.cover(point, ignore_stored)
            if span is None
        ]

    def missing(self, points: Mapping[int, Point], ignore_stored: bool = False) -> list[Piece]:
        """Return the pieces to compute. Of points that differ only in their number of replicas, the largest serves."""
        largest: dict[str, int] = {}
        for index, point in points.items():
            if point.replicas > points[largest.setdefault(point.key, index)].replicas:
                largest[point.key] = index
        return [
            Piece(index, gap) for index in sorted(largest.values()) for gap in self.gaps(points[index], ignore_stored)
        ]

    def read(self, points: Mapping[int, Point]) -> Iterator[Batch]:
        """Yield the kept variables of the points, in any order. Each record is read once."""
        by_record: dict[int, list[tuple[int, range, Span]]] = defaultdict(list)
        for index, point in points.items():
            for replicas, span in self.cover(point):
                if span is None:
                    raise StoreError("some points are not among those computed: run it again")
                by_record[id(span.holder)].append((index, replicas, span))
        parts: dict[int, list[tuple[range, Batch]]] = defaultdict(list)  # of points whose replicas are still arriving
        for wanted in by_record.values():
            record = wanted[0][2].holder.record
            assert record
            stored, whole = _read_or_mend(record), defaultdict(list)
            for index, replicas, span in wanted:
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
    """Return a copy of some replicas from one row of a record."""
    within = slice(replicas.start - span.first, replicas.stop - span.first)
    arrays = {
        name: array[None, span.row, within] if name in record.label.per_replica else array[None, span.row]
        for name, array in stored.arrays.items()
    }
    return stored._replace(arrays={name: array.copy() for name, array in arrays.items()})


def _joined(index: int, point: Point, parts: list[tuple[range, Batch]], per_replica: list[str]) -> Batch:
    """Return the kept variables of a point, from parts that hold all its replicas between them."""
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
    """Replace a shard by one without its damaged records.

    If `rows_of` is given, only the rows that it lists under each record's offset are kept.
    """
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
    """Read a record. If it is damaged, drop it from its shard before failing, so that the next run computes it."""
    try:
        return record.read()
    except DamagedShardError as error:
        rewrite(record.shard)
        raise DamagedShardError(f"{error}. Its sound points have been kept: run it again to compute the rest") from None
