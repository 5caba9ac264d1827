"""The task that computes, in a worker."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from ...atomic import replacing
from ...spec.run import Result
from ...store.fill import fill, slices
from ...store.index import Index
from ...store.names import STORE, done_file, new_shard, plan_file
from ...store.plan import Plan
from ...store.shard import SUFFIX
from ...sweeps.catalog import Source
from ...sweeps.compute import Solver
from ...sweeps.keys import Keys
from ...sweeps.kinds import solver_of
from ...sweeps.points import Piece, Point, points_of


def _points(keys: Keys, name: str, indices: Iterable[int]) -> dict[int, Point]:
    indices = sorted(set(indices))
    return dict(zip(indices, points_of(keys.catalog, name, indices, keys), strict=True))


def _sources(keys: Keys, points: Iterable[Point], index: Index) -> dict[Source, Result]:
    wanted = defaultdict(list)
    for point in points:
        for name, number in point.sources.values():
            wanted[name].append(number)
    return {
        (name, number): result
        for name, numbers in wanted.items()
        for batch in index.collect(_points(keys, name, numbers))
        for number, result in batch.results()
    }


def compute(name: str, call: str, number: int, threads: int, report: Callable[[float], object]) -> None:
    """Do a job of a plan, less what an earlier attempt at it has stored."""
    plan, folder, job = Plan.read(plan_file(call), name), Path(STORE, name), f"{call}-{number}"
    solver_of(plan.entries[name]["kind"])  # first, so that the code which is checked is that which runs
    keys, pieces = plan.keys(), list(plan.jobs[number].pieces())
    points, attempted = _points(keys, name, (piece.point for piece in pieces)), Index(folder.glob(f"{job}.*{SUFFIX}"))

    def is_missing(piece: Piece) -> bool:
        gaps = attempted.gaps(points[piece.point])
        return any(gap.start < piece.replicas.stop and piece.replicas.start < gap.stop for gap in gaps)

    if attempted.spans:
        pieces = [part for piece in pieces for part in slices(piece, points[piece.point]) if is_missing(part)]
    total, done = sum(len(piece.replicas) / points[piece.point].replicas for piece in pieces), 0.0

    def advance(share: float) -> None:
        nonlocal done
        done += share
        report(done / total)

    earlier = _sources(keys, points.values(), Index.of(Path(STORE), plan.jobs[number].reads))
    fill(new_shard(folder, job), Solver(keys.catalog, name, earlier, advance), keys, points, pieces, threads)
    with replacing(done_file(name, job)) as partial:
        partial.touch()
