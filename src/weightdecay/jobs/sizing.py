"""Cutting an experiment's missing points into jobs, by their estimated cost."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import ceil

from ..settings.base import SettingsError
from ..sweeps.config import Cluster
from ..sweeps.expand.points import Piece, Point
from ..sweeps.store.journal import RECORD_BYTES, slices
from .plan import TIME_MARGIN, WORKER_MB, Cost

LOCAL_SECONDS = 2.0  # a local job asks for one thread for each of these estimated seconds
LOCAL_POINTS = 2000  # the fewest points that are worth a local job of their own
_POINTS_A_TURN = 37  # a prime, so that the turns do not fall in step with an axis
CLUSTER_JOBS = 150  # beyond this many, jobs get more threads, and then more time
_BASE_MB = 700  # the libraries, and the compiler on a first run


def _seconds_of(piece: Piece, point: Point) -> float:
    """Return the estimated time of a piece on one core, with the time to key and to store it."""
    return 1e-4 + (point.seconds + point.layout.stored_bytes / 2e8) * len(piece.replicas) / point.replicas


def _usable_threads(pieces: Sequence[Piece], points: Sequence[Point]) -> int:
    """Return how many threads can work on the pieces at once."""
    return sum(points[piece.point].usable_threads(piece.replicas) for piece in pieces)


def cost_of(pieces: Sequence[Piece], points: Sequence[Point], source_bytes: float = 0.0) -> Cost:
    """Estimate a job's needs. `source_bytes` is the size of the results that its points refer to."""
    seconds = longest = thread_bytes = output_bytes = 0.0
    for piece in pieces:
        point = points[piece.point]
        own_seconds = _seconds_of(piece, point)
        seconds += own_seconds
        longest = max(longest, own_seconds / point.usable_threads(piece.replicas))
        share_at_once = len(next(slices(piece, point)).replicas) / point.replicas if point.block else 1
        thread_bytes = max(thread_bytes, point.working_bytes + 3 * share_at_once * point.layout.output_bytes)
        output_bytes += point.layout.stored_bytes
    shared_bytes = 3 * min(output_bytes, RECORD_BYTES) + 1000 * len(pieces) + 2 * source_bytes
    return Cost(seconds, longest, _BASE_MB + shared_bytes / 1e6, thread_bytes / 1e6)


def _cut(pieces: Sequence[Piece], points: Sequence[Point], count: int) -> list[list[Piece]]:
    """Return about `count` jobs of equal cost.

    The blocks are laid end to end in time, and each goes to the job in whose share of that time its middle falls.
    """
    job_seconds = sum(_seconds_of(piece, points[piece.point]) for piece in pieces) / count
    jobs: dict[int, list[Piece]] = defaultdict(list)
    clock = 0.0
    for piece in pieces:
        size, rest = points[piece.point].block or 1, piece.replicas
        block_seconds = _seconds_of(piece, points[piece.point]) / ceil(len(rest) / size)
        while rest:
            job = int((clock + block_seconds / 2) / job_seconds)
            room = round(((job + 1) * job_seconds - clock) / block_seconds)
            blocks = min(max(room, 1), ceil(len(rest) / size))
            jobs[job].append(Piece(piece.point, rest[: blocks * size]))
            rest, clock = rest[blocks * size :], clock + blocks * block_seconds
    return list(jobs.values())


def local_jobs(pieces: Sequence[Piece], points: Sequence[Point], cores: int) -> Iterator[tuple[list[Piece], int]]:
    """Yield each job's pieces and threads, on one machine.

    That is mostly a single job, since each spends a second on loading the kernels, and the runner keeps all its
    threads busy. But a job checks and keys its points on one core first, so thousands of points are dealt out among
    several jobs. They are dealt in turns, since the estimates are too rough to cut them into equal halves.
    """
    count = max(n for n in range(1, cores + 1) if cores % n == 0 and (n == 1 or n * LOCAL_POINTS <= len(pieces)))
    for number in range(count):
        job = [piece for n, piece in enumerate(pieces) if n // _POINTS_A_TURN % count == number]
        seconds = sum(_seconds_of(piece, points[piece.point]) for piece in job)
        yield job, min(ceil(seconds / LOCAL_SECONDS), _usable_threads(job, points), cores // count)


def cluster_jobs(
    pieces: Sequence[Piece], points: Sequence[Point], limits: Cluster
) -> Iterator[tuple[list[Piece], int]]:
    """Yield each job's pieces and threads. Narrow jobs start soonest, so they widen only if there would be too many."""
    total, aim_seconds, max_seconds = cost_of(pieces, points), 60 * limits.minutes, 60 * limits.max_minutes
    if total.mem_mb(1) > limits.max_mem_mb:
        raise SettingsError(
            f"one point needs about {total.mem_mb(1):,} MB, past `cluster: max_mem_mb`, which is {limits.max_mem_mb:,}"
        )
    fitting_threads = int((limits.max_mem_mb - total.shared_mb) / (total.thread_mb + WORKER_MB))
    max_threads = max(min(limits.max_threads, fitting_threads), 1)
    threads = min(ceil(total.seconds / aim_seconds / CLUSTER_JOBS), max_threads)
    wall_seconds = total.seconds / threads
    count = max(min(int(wall_seconds / aim_seconds), CLUSTER_JOBS), ceil(TIME_MARGIN * wall_seconds / max_seconds))
    for job in _cut(pieces, points, count):
        cost = cost_of(job, points)
        # A point without blocks cannot be shared between jobs, so a long one gets the threads that it can use itself.
        whole_points = [points[piece.point] for piece in job if not points[piece.point].block]
        own_threads = max((point.threads for point in whole_points), default=1)
        job_threads = max(
            min(threads, _usable_threads(job, points)), min(own_threads, ceil(cost.seconds / aim_seconds), max_threads)
        )
        longest = max([cost.longest, *(point.seconds / job_threads for point in whole_points)])
        if longest > max_seconds:
            raise SettingsError(
                f"a part that cannot be split takes about {longest / 60:,.0f} minutes, past `cluster: max_minutes`,"
                f" which is {limits.max_minutes:,}"
            )
        yield job, job_threads
