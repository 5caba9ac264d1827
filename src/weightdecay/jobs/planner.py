"""Planning experiments one after another, so that a point which several of them want is computed once.

Planning writes nothing, and gives the same plans as long as the config and the files stay the same. A plan becomes
the `params` of the rule `generate_sweep`, and from those Snakemake decides what has to run.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from ..settings.base import located
from ..sweeps.config import Cluster
from ..sweeps.expand.catalog import Catalog, place_of
from ..sweeps.expand.points import Piece
from ..sweeps.expand.survey import check_files_of, survey_points
from ..sweeps.keys import Keys
from ..sweeps.store.index import Holder, Index
from ..sweeps.store.names import next_generation
from .paths import STORE, marker, sweep_folder
from .plan import PLAN_FILE, Job, Plan, file_hashes
from .sizing import cluster_jobs, cost_of, local_jobs


def _boxes(pieces: Iterable[Piece]) -> list[list[int]]:
    """Join neighbouring points with the same replicas, as `Job.boxes` holds them."""
    boxes: list[list[int]] = []
    for point, replicas in pieces:
        if boxes and boxes[-1][1:] == [point, replicas.start, replicas.stop]:
            boxes[-1][1] += 1
        else:
            boxes.append([point, point + 1, replicas.start, replicas.stop])
    return boxes


def pieces_of(job: Job) -> Iterator[Piece]:
    """Yield the pieces that a job computes."""
    for start, stop, *replicas in job.boxes:
        yield from (Piece(point, range(*replicas)) for point in range(start, stop))


class Planner:
    """Makes each experiment's plan when it is first asked for, so that only the wanted experiments are checked.

    `local_cores` is None if the jobs go to a cluster.
    `is_forced` says whether an experiment's stored points are to be ignored. An estimate can do without data files
    that are not there yet, and passes `needs_files=False`.
    """

    def __init__(
        self,
        catalog: Catalog,
        cluster: Cluster,
        local_cores: int | None,
        is_forced: Callable[[str], bool],
        needs_files: bool = True,
    ) -> None:
        self.catalog, self.cluster, self.local_cores = catalog, cluster, local_cores
        self.is_forced, self.needs_files = cache(is_forced), needs_files
        self.keys = Keys(catalog)
        self.survey = cache(partial(survey_points, catalog, keys=self.keys))
        self.index, self.generation = Index.of(Path(STORE)), next_generation(Path(STORE))
        self.plans: dict[str, Plan] = {}
        self.missing: dict[str, list[Piece]] = {}  # what each experiment's own jobs still have to compute

    def plan(self, name: str) -> Plan:
        """Return the experiment's plan. If its last plan has been carried out and still holds, that is the one."""
        if name not in self.plans:
            for source in self.catalog.uses[name]:
                self.plan(source)
            points = self.survey(name).points
            self.missing[name] = self.index.missing(dict(enumerate(points)), self.is_forced(name))
            new, last = self._new_plan(name), Plan.read(sweep_folder(name))
            self.plans[name] = last if last and self._can_keep(last, new) else new
        return self.plans[name]

    @staticmethod
    def _can_keep(last: Plan, new: Plan) -> bool:
        """Say whether nothing has changed but that the jobs of the last plan are done.

        The new plan would then differ only by having no jobs, and Snakemake would take that for a change.
        """
        is_same = (last.settings, last.code, last.files) == (new.settings, new.code, new.files)
        is_done = not new.markers and all(map(os.path.exists, last.markers))
        return is_same and is_done and set(new.holders) <= set(last.holders)

    def _new_plan(self, name: str) -> Plan:
        """Return a plan for what is missing now, and enter its jobs in the index."""
        survey, entries = self.survey(name), self.catalog.with_sources(name)
        kinds = sorted({entry["kind"] for entry in entries.values()})
        settings, code = json.loads(json.dumps(entries)), {kind: self.keys.code[kind] for kind in kinds}
        files = file_hashes(path for other in entries for path in self.survey(other).files())
        jobs = self._jobs(name, self.missing[name]) if self.missing[name] else []
        plan_name = self._name_for(name, settings, code, files, jobs)
        for number, job in enumerate(jobs):
            for piece in pieces_of(job):
                self.index.expect(piece, survey.points[piece.point], name, f"{plan_name}-{number}")
        holders = self._holders(name, range(len(survey.points)))
        cluster = self.cluster.resources_of(name)
        return Plan(plan_name, settings, code, files, cluster, jobs, self._markers(holders), _folders(holders))

    def _name_for(self, name: str, *contents: object) -> str:
        """Return a name that differs from that of the plan which is replaced, even if an old one has been restored."""
        replaced = Path(sweep_folder(name), PLAN_FILE)
        changed_at = replaced.stat().st_ctime_ns if replaced.exists() else None
        return f"{self.generation}-{hashlib.sha256(repr((contents, changed_at)).encode()).hexdigest()[:8]}"

    def _jobs(self, name: str, pieces: Sequence[Piece]) -> list[Job]:
        """Cut the pieces into jobs."""
        points = self.survey(name).points
        if self.needs_files:
            check_files_of(self.catalog, name, self.survey(name))
        with located(place_of(name)):
            if self.local_cores:
                return [self._job(name, *job) for job in local_jobs(pieces, points, self.local_cores)]
            cuts = cluster_jobs(pieces, points, self.cluster)
            own_threads = self.cluster.resources_of(name).get("threads")
            return [self._job(name, own, own_threads or threads) for own, threads in cuts]

    def _job(self, name: str, pieces: list[Piece], threads: int) -> Job:
        """Return the job for some pieces, with the earlier jobs that it has to wait for."""
        points = self.survey(name).points
        sources = {source for piece in pieces for source in points[piece.point].sources.values()}
        holders = [holder for source, index in sources for holder in self._holders(source, [index])]
        source_bytes = sum(self.survey(source).points[index].layout.stored_bytes for source, index in sources)
        cost = cost_of(pieces, points, source_bytes)
        return Job(_boxes(pieces), self._markers(holders), _folders(holders), threads, cost)

    def _holders(self, name: str, indices: Iterable[int]) -> list[Holder]:
        """Return the records and the planned jobs that hold any part of these points."""
        points, is_forced = self.survey(name).points, self.is_forced(name)
        spans = (span for index in indices for _, span in self.index.cover(points[index], is_forced))
        return [span.holder for span in spans if span]

    def _markers(self, holders: Iterable[Holder]) -> list[str]:
        """Return the markers of those holders that are planned jobs."""
        jobs = {(holder.experiment, holder.job) for holder in holders if holder.record is None}
        return [marker(name, job, self.catalog[name].spec.kind) for name, job in sorted(jobs)]


def _folders(holders: Iterable[Holder]) -> list[str]:
    return sorted({holder.experiment for holder in holders})
