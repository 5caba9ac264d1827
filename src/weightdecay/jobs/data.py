"""The jobs that compute, gather and prune."""

import json
import sys
import time
from pathlib import Path
from typing import Any

from ..sweeps.catalog import Catalog
from ..sweeps.compute import compute_points
from ..sweeps.cube import Cube, status_report
from ..sweeps.kinds import code_of
from ..sweeps.plan import Plan
from ..sweeps.store import STORE, SUFFIX, StoreError, prune, read_shard, write_shard
from ..sweeps.survey import survey_points

LOG_SECONDS = 10.0


def _frozen_catalog(entries: dict[str, Any], code: dict[str, str]) -> Catalog:
    if any(code_of(entry["kind"]) != code[name] for name, entry in entries.items()):
        raise StoreError("the code has been edited since this job was planned: run snakemake again")
    return Catalog(entries)


class _ProgressLog:
    """Lines, since a bar would be unreadable in a job's log. They thin out as the job goes on."""

    def __init__(self, title: str, total: int) -> None:
        self.title, self.total, self.done = title, total, 0.0
        self.started, self.next_line = time.monotonic(), LOG_SECONDS

    def __call__(self, share: float) -> None:
        self.done += share
        elapsed = time.monotonic() - self.started
        if elapsed >= self.next_line and self.done > 0:
            self.next_line = 1.05 * elapsed + LOG_SECONDS
            left = elapsed * max(self.total / self.done - 1, 0)
            print(
                f"{self.title}: {self.done / self.total:.0%} done in {elapsed:.0f} s, about {left:.0f} s left",
                file=sys.stderr,
            )


def compute_shard(plan_file: str, number: int, output: str, threads: int) -> None:
    plan = Plan.read(plan_file)
    catalog, indices = _frozen_catalog(plan.entries, plan.code), plan.shards[number].indices()
    earlier = {}
    if catalog.uses[plan.name]:
        wanted = {
            catalog.point(*source)[2] for index in indices for source in catalog.point(plan.name, index)[1].values()
        }
        for path in (Path(path) for path in plan.shards[number].inputs if path.endswith(SUFFIX)):
            for batch in read_shard(path):
                earlier.update(batch.take([row for row, key in enumerate(batch.keys) if key in wanted]).by_key())
    log = _ProgressLog(f"{plan.name}, shard {number + 1} of {len(plan.shards)}", len(indices))
    write_shard(Path(output), compute_points(catalog, plan.name, indices, earlier, threads, log))


def gather(name: str, recipe: str, inputs: list[str], output: str) -> None:
    from ..sweeps.netcdf import write_netcdf  # only this job needs netCDF4

    catalog = _frozen_catalog(**json.loads(recipe))
    shards = [Path(path) for path in inputs if path.endswith(SUFFIX)]
    status = write_netcdf(Path(output), Cube(catalog, name, survey_points(catalog, name)), shards)
    if report := status_report(status):
        print(f"{name}: {report}", file=sys.stderr)


def prune_store(entries: str) -> None:
    catalog = Catalog(json.loads(entries))
    for name in catalog:
        survey = survey_points(catalog, name)
        # Without its data file, an experiment's keys are unknown, and all would look unused.
        if (STORE / name).is_dir() and all(Path(path).is_file() for path in survey.files):
            print(f"{name}: freed {prune(STORE / name, set(survey.keys)) / 1e6:.1f} MB", file=sys.stderr)
