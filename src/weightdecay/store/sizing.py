"""How work is cut into jobs, and what a job asks of a cluster."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

from ..spec.settings import SettingsError
from ..sweeps.config import Cluster
from ..sweeps.points import Piece, Point
from .fill import RECORD_BYTES, slices

LOCAL_SECONDS = 2.0  # estimated: enough to outweigh Snakemake's work for a job
CLUSTER_JOBS = 150  # beyond this many, jobs get more threads, and then more time
MARGIN = 4  # on the estimated time, which is rough, on a node that may be slow
_BASE_MB = 700  # the libraries, and the compiler on a first run
_PYTHON_SECONDS = 0.02  # a point shorter than this is much of it Python, which threads cannot share


class Cost(NamedTuple):
    """Of some pieces, as estimated."""

    seconds: float  # on one core
    longest: float  # the longest part that cannot be shared out
    shared_mb: float
    thread_mb: float

    def minutes(self, threads: int, attempt: int, limits: Cluster) -> int:
        wanted = 5 + ceil(MARGIN * max(self.seconds / threads, self.longest) / 60)
        return min(attempt**2 * wanted, limits.max_minutes)

    def mem_mb(self, threads: int, attempt: int, limits: Cluster) -> int:
        return min(attempt * ceil(self.shared_mb + threads * self.thread_mb), limits.max_mem_mb)


def seconds_of(piece: Piece, point: Point) -> float:
    """With the time to key and to store it."""
    return 1e-4 + (point.seconds + point.layout.stored_bytes / 2e8) * len(piece.replicas) / point.replicas


def _parts(piece: Piece, point: Point) -> int:
    """How many threads can work on it."""
    return ceil(len(piece.replicas) / point.block) if point.block else point.threads


def cost_of(pieces: Sequence[Piece], points: Sequence[Point], source_bytes: float = 0.0) -> Cost:
    seconds = longest = held = output = 0.0
    for piece in pieces:
        point = points[piece.point]
        own = seconds_of(piece, point)
        at_once = len(next(slices(piece, point)).replicas) / point.replicas if point.block else 1
        seconds, longest = seconds + own, max(longest, own / _parts(piece, point))
        held = max(held, point.working_bytes + 3 * at_once * point.layout.output_bytes)
        output += point.layout.stored_bytes
    shared = 3 * min(output, RECORD_BYTES) + 1000 * len(pieces) + 2 * source_bytes
    return Cost(seconds, longest, _BASE_MB + shared / 1e6, held / 1e6)


def _cut(pieces: Sequence[Piece], points: Sequence[Point], count: int) -> list[list[Piece]]:
    """About `count` jobs of equal cost. Each block goes to the job in whose time its middle falls."""
    budget = sum(seconds_of(piece, points[piece.point]) for piece in pieces) / count
    jobs: dict[int, list[Piece]] = defaultdict(list)
    clock = 0.0
    for piece in pieces:
        size, rest = points[piece.point].block or 1, piece.replicas
        each = seconds_of(piece, points[piece.point]) / ceil(len(rest) / size)
        while rest:
            job = int((clock + each / 2) / budget)
            blocks = min(max(round(((job + 1) * budget - clock) / each), 1), ceil(len(rest) / size))
            jobs[job].append(Piece(piece.point, rest[: blocks * size]))
            rest, clock = rest[blocks * size :], clock + blocks * each
    return list(jobs.values())


def _own_threads(pieces: Sequence[Piece], points: Sequence[Point]) -> int:
    """What a point that cannot be split between jobs can use by itself."""
    return max(1 if points[piece.point].block else points[piece.point].threads for piece in pieces)


def local_jobs(pieces: Sequence[Piece], points: Sequence[Point], cores: int) -> Iterator[tuple[list[Piece], int]]:
    """Each job's pieces and threads. Jobs are short, so that all cores stay busy to the end."""
    seconds = sum(seconds_of(piece, points[piece.point]) for piece in pieces)
    for job in _cut(pieces, points, min(ceil(seconds / LOCAL_SECONDS), max(8 * cores, 32))):
        long = any(points[piece.point].seconds > LOCAL_SECONDS for piece in job)
        yield job, _own_threads(job, points) if long else 1


def cluster_jobs(
    pieces: Sequence[Piece], points: Sequence[Point], limits: Cluster
) -> Iterator[tuple[list[Piece], int]]:
    """As `local_jobs`. Narrow jobs start soonest, so they get threads only when there would be too many."""
    cost, aim = cost_of(pieces, points), 60 * limits.minutes
    most = min(limits.max_threads, int((limits.max_mem_mb - cost.shared_mb) / cost.thread_mb))
    if most < 1:
        raise SettingsError(
            f"one point needs about {cost.shared_mb + cost.thread_mb:,.0f} MB, past `cluster: max_mem_mb`,"
            f" which is {limits.max_mem_mb:,}"
        )
    threads = min(ceil(cost.seconds / aim / CLUSTER_JOBS), most) if cost.seconds > _PYTHON_SECONDS * len(pieces) else 1
    wall = cost.seconds / threads
    count = max(min(int(wall / aim), CLUSTER_JOBS), ceil(MARGIN * wall / (60 * limits.max_minutes)))
    for job in _cut(pieces, points, count):
        own = cost_of(job, points)
        shared = min(threads, sum(_parts(piece, points[piece.point]) for piece in job))
        needed = max(shared, min(_own_threads(job, points), ceil(own.seconds / aim), most))
        longest = max(own.longest, *(points[p.point].seconds / needed for p in job if not points[p.point].block), 0)
        if longest > 60 * limits.max_minutes:
            raise SettingsError(
                f"a part that cannot be split takes about {longest / 60:,.0f} minutes, past `cluster: max_minutes`,"
                f" which is {limits.max_minutes:,}"
            )
        yield job, needed
