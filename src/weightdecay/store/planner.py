"""Planning experiments one after another, so that a point which several want is computed once."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from ..provenance.memory import package_text
from ..spec.nettalk import DOWNLOADED_CORPUS
from ..spec.settings import located
from ..sweeps.catalog import Catalog, place_of
from ..sweeps.config import Cluster
from ..sweeps.keys import Keys
from ..sweeps.points import Piece, Point
from ..sweeps.survey import check_files_of, survey_points
from .index import Holder, Index, Span
from .names import CALL, STORE, done_file, new_call
from .plan import Job, Plan, missing_pieces, packed
from .sizing import cost_of

Cut = Callable[[Sequence[Piece], Sequence[Point]], Iterable[tuple[list[Piece], int]]]


class Work(NamedTuple):
    plan: Plan
    holders: list[str]  # the experiments whose folders hold its points, or will
    markers: list[str]  # the `.done` files of the jobs that computed them, or will
    is_stored: bool
    to_do: int  # the points that its own jobs compute
    new_bytes: float  # that those add to the store


class Planner:
    def __init__(self, catalog: Catalog, limits: Cluster, cut: Cut, is_forced: Callable[[str], bool]) -> None:
        """An experiment's points are checked, and `cut` and `is_forced` called, only once it is asked for."""
        self.catalog, self.limits, self.cut, self.is_forced = catalog, limits, cut, is_forced
        self.package, self.keys, self.call = package_text(), Keys(catalog), new_call(Path(STORE))
        self.survey = cache(partial(survey_points, catalog, keys=self.keys))
        self.work: dict[str, Work] = {}
        self.needs_files = True  # not for an estimate

    @cached_property
    def index(self) -> Index:
        return Index.of(Path(STORE))

    def _admitted(self, name: str) -> str:
        """A forced experiment takes only what this call computes."""
        return self.call if self.is_forced(name) else ""

    def _holders(self, name: str, indices: Iterable[int]) -> set[tuple[str, str]]:
        """The folder and the job of each record with a part of these points."""
        points, call = self.survey(name).points, self._admitted(name)
        spans = (span for index in indices for _, span in self.index.cover(points[index], call))
        return {(span.holder.experiment, span.holder.job) for span in spans if span}

    def _markers(self, holders: Iterable[tuple[str, str]]) -> Iterator[str]:
        for name, job in sorted(holders):
            finished = (
                name in self.catalog and re.fullmatch(rf"{CALL}-\d+", job) and Path(done_file(name, job)).exists()
            )
            if finished or job.startswith(self.call):
                yield done_file(name, job)

    def _job(self, name: str, pieces: list[Piece], threads: int) -> Job:
        points = self.survey(name).points
        sources = {source for piece in pieces for source in points[piece.point].sources.values()}
        holders = {holder for source, index in sources for holder in self._holders(source, [index])}
        source_bytes = sum(self.survey(source).points[index].layout.stored_bytes for source, index in sources)
        downloads = {path for piece in pieces for path in points[piece.point].files if path == DOWNLOADED_CORPUS}
        return Job(
            boxes=packed(pieces),
            inputs=[*self._markers(holders), *downloads],
            reads=sorted({folder for folder, _ in holders}),
            threads=threads,
            cost=cost_of(pieces, points, source_bytes),
        )

    def work_of(self, name: str) -> Work:
        if name in self.work:
            return self.work[name]
        for source in self.catalog.uses[name]:
            self.work_of(source)
        points = self.survey(name).points
        pieces = missing_pieces(self.index, dict(enumerate(points)), self._admitted(name))
        jobs = []
        if pieces:
            if self.needs_files:
                check_files_of(self.catalog, name, self.survey(name))
            with located(place_of(name)):
                for number, (own, threads) in enumerate(self.cut(pieces, points)):
                    jobs.append(self._job(name, own, threads))
                    for index, replicas in own:
                        holder = Holder(name, f"{self.call}-{number}", points[index].layout.stored, None)
                        self.index.spans[points[index].key].append(Span(replicas.start, replicas.stop, holder))
        holders = self._holders(name, range(len(points)))
        self.work[name] = Work(
            plan=Plan(self.catalog.with_sources(name), self.keys.code, self.package, self.limits, jobs),
            holders=sorted({folder for folder, _ in holders}),
            markers=list(self._markers(holders)),
            is_stored=not any(job.startswith(self.call) for _, job in holders),
            to_do=len({piece.point for piece in pieces}),
            new_bytes=sum(points[n].layout.stored_bytes * len(replicas) / points[n].replicas for n, replicas in pieces),
        )
        return self.work[name]
