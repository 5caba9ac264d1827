"""An experiment's plan: its settings in full, and the jobs that compute the points which the store lacked.

The rule `generate_sweep` writes it to `results/sweeps/NAME/plan.json`. Jobs read that file and never the config, which
may have been edited while they were queued.
"""

import json
import os
from collections.abc import Iterable
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple, Self

from ..provenance.files import file_hash

PLAN_FILE = "plan.json"
TIME_MARGIN = 4  # a factor on the estimated time, which is rough, and for a node that may be slow
WORKER_MB = 250  # the libraries in a worker process


class Cost(NamedTuple):
    """The estimated needs of a job."""

    seconds: float  # on one core
    longest: float  # the seconds of the longest part that threads cannot share
    shared_mb: float
    thread_mb: float

    def minutes(self, threads: int) -> int:
        """Return the run time to ask a cluster for."""
        return 5 + ceil(TIME_MARGIN * max(self.seconds / threads, self.longest) / 60)

    def mem_mb(self, threads: int) -> int:
        """Return the memory to ask a cluster for. With several threads, each may become a worker process."""
        return ceil(self.shared_mb + threads * (self.thread_mb + (WORKER_MB if threads > 1 else 0)))


class Job(NamedTuple):
    """The work of one job of a `run_*` rule."""

    boxes: list[list[int]]  # each is the start and stop of some points, and then of their replicas
    inputs: list[str]  # the markers of the jobs that compute what these points refer to
    reads: list[str]  # the experiments whose folders of the store hold what these points refer to
    threads: int
    cost: Cost


class Plan(NamedTuple):
    """Everything that an experiment's jobs need to know."""

    name: str  # such as 000012-3fa0c1d2; see `sweeps/store/names.py`
    settings: dict[str, Any]  # of the experiment, and of those that it refers to
    code: dict[str, str]  # a hash of the numerical code of each kind among those
    files: dict[str, str]  # a hash of each file that the points read
    cluster: dict[str, int]  # the ceilings of a job, and any `runtime` or `mem_mb` that the user has set
    jobs: list[Job]
    markers: list[str]  # of its own jobs, and of other experiments' jobs that compute some of its points
    holders: list[str]  # the experiments whose folders of the store hold its points, or will

    def job(self, name: str) -> Job | None:
        """Return the job with this name, or None if that belongs to another plan."""
        plan, _, number = name.rpartition("-")
        return self.jobs[int(number)] if plan == self.name else None

    def minutes(self, job: Job, threads: int, attempt: int) -> int:
        """Return the run time of an attempt at a job. It grows with each retry, up to the ceiling."""
        return min(attempt**2 * self.cluster.get("runtime", job.cost.minutes(threads)), self.cluster["max_minutes"])

    def mem_mb(self, job: Job, threads: int, attempt: int) -> int:
        """Return the memory of an attempt at a job. It grows with each retry, up to the ceiling."""
        return min(attempt * self.cluster.get("mem_mb", job.cost.mem_mb(threads)), self.cluster["max_mem_mb"])

    def work(self) -> dict[str, Any]:
        """Return all but the settings, the code and the files, as JSON would hold it."""
        jobs = [job._replace(cost=job.cost._asdict())._asdict() for job in self.jobs]  # type: ignore[arg-type]
        return {
            "name": self.name,
            "cluster": self.cluster,
            "jobs": jobs,
            "markers": self.markers,
            "holders": self.holders,
        }

    @classmethod
    def read(cls, folder: str | Path) -> Self | None:
        """Return the plan in a sweep's folder, or None if there is none that can be read."""
        try:
            plan = json.loads(Path(folder, PLAN_FILE).read_bytes())
            return cls(**plan | {"jobs": [Job(**job | {"cost": Cost(**job["cost"])}) for job in plan["jobs"]]})
        except (OSError, ValueError, LookupError, TypeError):
            return None


def file_hashes(paths: Iterable[str]) -> dict[str, str]:
    """Return a hash of each file's contents, or an empty text for a file that does not exist."""
    return {path: file_hash(path).hex() if os.path.isfile(path) else "" for path in sorted(paths)}


def write_plan(folder: str, settings: Any, code: Any, files: Iterable[str], work: dict[str, Any]) -> None:
    """Write a plan. Its files are hashed only now, since one of them may just have been downloaded."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    plan = {"settings": settings, "code": code, "files": file_hashes(files), **work}
    Path(folder, PLAN_FILE).write_text(json.dumps(plan))
