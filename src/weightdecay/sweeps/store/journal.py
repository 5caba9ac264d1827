"""Appending results to a shard as they are computed, so that a kill loses only the work in flight."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ..batch import Batch, stacked
from ..expand.points import Piece, Point
from ..keys import Keys
from ..run.runner import Runner, Solved
from ..run.solver import Solver, per_replica
from .shard import Label, StoreError, append

SLICE_SECONDS = 0.5  # the work between two records, if the points and blocks are shorter than that
RECORD_BYTES = 16e6


def slices(piece: Piece, point: Point) -> Iterator[Piece]:
    """Cut a piece into runs of whole blocks of replicas, each quick to compute again and small enough to hold."""
    share = min(SLICE_SECONDS / max(point.seconds, 1e-9), RECORD_BYTES / point.layout.output_bytes)
    size = max(int(share * point.replicas / point.block), 1) * point.block if point.block else 1
    for first in range(0, len(piece.replicas), size):
        yield Piece(piece.point, piece.replicas[first : first + size])


class _Journal:
    """The writer of one shard. It holds quick results back for a moment, so that many share one record."""

    def __init__(self, shard: Path, solver: Solver, keys: Keys, points: Mapping[int, Point]) -> None:
        self.shard, self.solver, self.keys, self.points = shard, solver, keys, points
        self.lock = threading.Lock()
        self.waiting: list[Solved] = []
        self.seconds = self.bytes = 0.0

    def add(self, solved: Solved) -> None:
        """Take a result, from any thread."""
        index = solved.piece.point
        point = self.points[index]
        if point.files and self.keys.of(*self.solver.catalog.point(self.solver.name, index)) != point.key:
            raise StoreError(f"{' or '.join(point.files)} was changed while it was in use: run it again")
        with self.lock:
            self.waiting.append(solved)
            self.seconds += solved.seconds
            self.bytes += sum(array.nbytes for array in solved.batch.arrays.values())
            if self.seconds >= SLICE_SECONDS or self.bytes >= RECORD_BYTES:
                self.flush()

    def flush(self) -> None:
        """Write all that is waiting, as one record for each shape of result."""
        waiting, self.waiting, self.seconds, self.bytes = self.waiting, [], 0.0, 0.0
        by_replicas = defaultdict(list)
        for number, solved in enumerate(waiting):
            by_replicas[len(solved.piece.replicas)].append(solved.batch._replace(points=[number]))
        for batches in by_replicas.values():
            for batch in stacked(batches):
                self._write([waiting[number] for number in batch.points], batch)

    def _write(self, rows: list[Solved], batch: Batch) -> None:
        run, _ = self.solver.catalog.point(self.solver.name, rows[0].piece.point)
        label = Label(
            keys=[self.points[row.piece.point].key for row in rows],
            firsts=[row.piece.replicas.start for row in rows],
            seconds=[round(row.seconds, 5) for row in rows],
            replicas=len(rows[0].piece.replicas),
            variables=list(batch.arrays),
            per_replica=per_replica(run),
        )
        self.shard.parent.mkdir(parents=True, exist_ok=True)
        with self.shard.open("ab") as file:
            append(file, label, batch)


def compute_into(
    shard: Path, solver: Solver, keys: Keys, points: Mapping[int, Point], pieces: Iterable[Piece], cores: int
) -> None:
    """Compute the pieces. However this ends, whatever has been computed is in the shard."""
    journal = _Journal(shard, solver, keys, points)
    parts = [part for piece in pieces for part in slices(piece, points[piece.point])]
    try:
        Runner(solver, points, cores, journal.add).run(parts)
    finally:
        journal.flush()
