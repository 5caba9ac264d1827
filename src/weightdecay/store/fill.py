"""Computing pieces of points into a shard."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ..parallel import available_threads
from ..sweeps.batch import Batch, stacked
from ..sweeps.compute import Solver, per_replica
from ..sweeps.keys import Keys
from ..sweeps.points import Piece, Point
from .shard import Label, StoreError, append
from .spread import Spread

SLICE_SECONDS = 0.5  # of work between two records, where the points and blocks are shorter than that
RECORD_BYTES = 16e6


def slices(piece: Piece, point: Point) -> Iterator[Piece]:
    """Whole blocks, few enough to lose and to hold."""
    share = min(SLICE_SECONDS / max(point.seconds, 1e-9), RECORD_BYTES / point.layout.output_bytes)
    size = max(int(share * point.replicas / point.block), 1) * point.block if point.block else 1
    for first in range(0, len(piece.replicas), size):
        yield Piece(piece.point, piece.replicas[first : first + size])


class _Journal:
    """Holds quick results back for a moment, so that a record has many."""

    def __init__(self, shard: Path, solver: Solver, points: Mapping[int, Point]) -> None:
        self.shard, self.solver, self.points, self.lock = shard, solver, points, threading.Lock()
        self.waiting: list[tuple[Piece, Batch, float]] = []
        self.seconds = self.bytes = 0.0

    def add(self, piece: Piece, batch: Batch, seconds: float) -> None:
        with self.lock:
            self.waiting.append((piece, batch, seconds))
            self.seconds += seconds
            self.bytes += sum(array.nbytes for array in batch.arrays.values())
            if self.seconds >= SLICE_SECONDS or self.bytes >= RECORD_BYTES:
                self.flush()

    def flush(self) -> None:
        waiting, self.waiting, self.seconds, self.bytes = self.waiting, [], 0.0, 0.0
        by_length = defaultdict(list)
        for number, (piece, batch, _) in enumerate(waiting):
            by_length[len(piece.replicas)].append(batch._replace(points=[number]))
        for length, batches in by_length.items():
            for batch in stacked(batches):
                pieces, _, seconds = zip(*(waiting[number] for number in batch.points), strict=True)
                run = self.solver.catalog.point(self.solver.name, pieces[0].point)[0]
                label = Label(
                    keys=[self.points[piece.point].key for piece in pieces],
                    firsts=[piece.replicas.start for piece in pieces],
                    seconds=[round(taken, 5) for taken in seconds],
                    replicas=length,
                    variables=list(batch.arrays),
                    per_replica=per_replica(run),
                )
                self.shard.parent.mkdir(parents=True, exist_ok=True)
                with self.shard.open("ab") as file:
                    append(file, label, batch)


def fill(
    shard: Path, solver: Solver, keys: Keys, points: Mapping[int, Point], pieces: Iterable[Piece], threads: int,
    with_workers: bool = False,
) -> None:  # fmt: skip
    """Solve the pieces. What has been solved is in the shard, however this ends."""
    journal = _Journal(shard, solver, points)

    def keep(piece: Piece, batch: Batch, seconds: float) -> None:
        point = points[piece.point]
        if point.files and keys.of(*solver.catalog.point(solver.name, piece.point)) != point.key:
            raise StoreError(f"{' or '.join(point.files)} was changed while it was in use: run it again")
        usable = -(-len(piece.replicas) // point.block) if point.block else point.threads
        journal.add(piece, batch, seconds * min(usable, available_threads()))

    spread = Spread(solver, points, threads, keep)
    parts = [part for piece in pieces for part in slices(piece, points[piece.point])]
    try:
        (spread.on_all_cores if with_workers else spread.on_threads)(parts)
    finally:
        journal.flush()
