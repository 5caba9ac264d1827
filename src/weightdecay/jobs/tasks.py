"""The work of the scripts that read and write the store: running a job, gathering an experiment, and pruning."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ..atomic import PARTIAL
from ..settings.run import Result
from ..sweeps.expand.catalog import Catalog, Source
from ..sweeps.expand.points import Piece, Point, points_of
from ..sweeps.expand.survey import survey_points
from ..sweeps.gather.cube import Cube
from ..sweeps.keys import Keys
from ..sweeps.kinds import solver_of
from ..sweeps.run.solver import Solver
from ..sweeps.store.index import Index
from ..sweeps.store.journal import compute_into, slices
from ..sweeps.store.names import SHARD, generation_of, job_of, new_shard
from ..sweeps.store.prune import prune
from ..sweeps.store.shard import StoreError
from .logs import Progress
from .paths import LOGS, RESULTS, STORE, SWEEPS
from .plan import Plan, file_hashes
from .planner import pieces_of


def _read_plan(sweep: str, plan_name: str) -> Plan:
    """Return the plan in a sweep's folder, if it is the one that Snakemake chose this job from."""
    plan = Plan.read(sweep)
    if not plan or plan.name != plan_name:
        raise StoreError(
            f"the plan in {sweep} is not the one that this job belongs to, as can happen after --touch or"
            " --rerun-triggers: delete that folder, which holds no points, and run snakemake again"
        )
    return plan


def _checked_keys(plan: Plan) -> Keys:
    """Return the keys of the plan's experiments, unless the code or a file is no longer what was planned for."""
    keys = Keys(Catalog(plan.settings))
    if keys.code != plan.code:
        raise StoreError("the code has been edited since this job was planned: run snakemake again")
    for path, contents in file_hashes(plan.files).items():
        if contents != plan.files[path]:
            raise StoreError(f"{path} has been changed since this job was planned: run snakemake again")
    return keys


def _points(keys: Keys, name: str, indices: Iterable[int]) -> dict[int, Point]:
    indices = sorted(set(indices))
    return dict(zip(indices, points_of(keys.catalog, name, indices, keys), strict=True))


def _read_sources(keys: Keys, points: Iterable[Point], index: Index) -> dict[Source, Result]:
    """Return the stored results from which these points take a start or a schedule."""
    wanted = defaultdict(list)
    for point in points:
        for name, number in point.sources.values():
            wanted[name].append(number)
    return {
        (name, number): result
        for name, numbers in wanted.items()
        for batch in index.read(_points(keys, name, numbers))
        for number, result in batch.results()
    }


def _not_yet_stored(pieces: Iterable[Piece], points: Mapping[int, Point], stored: Index) -> Iterator[Piece]:
    """Yield the slices of these pieces that the index lacks."""
    for piece in pieces:
        gaps = stored.gaps(points[piece.point])
        for part in slices(piece, points[piece.point]):
            if any(gap.start < part.replicas.stop and part.replicas.start < gap.stop for gap in gaps):
                yield part


def run_job(sweep: str, name: str, job_name: str, threads: int) -> None:
    """Compute the points of one job into the store, except for what an earlier attempt at that job has stored."""
    plan_name, _, number = job_name.rpartition("-")
    plan, folder = _read_plan(sweep, plan_name), Path(STORE, name)
    job = plan.jobs[int(number)]
    solver_of(plan.settings[name]["kind"])  # imported before the check, so that the code which is checked is what runs
    keys = _checked_keys(plan)
    points = _points(keys, name, (piece.point for piece in pieces_of(job)))
    pieces = list(_not_yet_stored(pieces_of(job), points, Index(folder.glob(f"{job_name}.*{SHARD}"))))
    if pieces:
        sources = _read_sources(keys, points.values(), Index.of(Path(STORE), job.reads))
        progress = Progress(sum(len(piece.replicas) / points[piece.point].replicas for piece in pieces))
        solver = Solver(keys.catalog, name, sources, progress)
        compute_into(new_shard(folder, job_name), solver, keys, points, pieces, threads)


def gather(sweep: str, name: str, plan_name: str, output: str) -> None:
    """Write all the points of an experiment, from the store, as one netCDF file."""
    from ..sweeps.gather.netcdf import write_netcdf

    plan = _read_plan(sweep, plan_name)
    keys = _checked_keys(plan)
    survey, index = survey_points(keys.catalog, name, keys), Index.of(Path(STORE), plan.holders)
    cube = Cube(keys.catalog, name, survey)
    write_netcdf(Path(output), cube, lambda indices: index.read({n: survey.points[n] for n in indices}))


def prune_results(entries: Mapping[str, Any]) -> list[str]:
    """Delete the points that these experiments no longer use, and return the lines that say so.

    The markers and logs of earlier plans go too, and so does any file that a killed job left half written.
    """
    keys = Keys(Catalog(entries))
    points = {name: survey_points(keys.catalog, name, keys).points for name in keys.catalog}
    plans = {folder.name: plan for folder in Path(SWEEPS).glob("*") if (plan := Plan.read(folder))}
    lines = list(prune(Path(STORE), points, {name: plan.holders for name, plan in plans.items()}))

    markers = [path for plan in plans.values() for job in plan.jobs for path in job.inputs]
    markers += [path for plan in plans.values() for path in plan.markers]
    current_jobs = {job_of(Path(path)) for path in markers}
    for path in [*Path(STORE).glob("*/*.done"), *Path(LOGS).glob("*/*.log")]:
        if generation_of(path) and job_of(path) not in current_jobs:
            path.unlink()
    for path in list(Path(RESULTS).rglob(f".*{PARTIAL}")):
        path.unlink()
    return lines or ["The store holds nothing that is not in use."]
