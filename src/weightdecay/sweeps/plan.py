"""What is left to compute of an experiment, cut into shards and frozen.

A job reads its plan and never the config, which may have been edited while the job was queued.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple, Self

from ..spec.nettalk import DOWNLOADED_CORPUS
from .catalog import Catalog
from .kinds import code_of
from .store import STORE, SUFFIX, locate_points, next_generation
from .survey import Cost, Survey

SHARD_SECONDS = 4.0  # estimated: enough to outweigh the start of a job
SHARD_BYTES = 64e6
SHARD_COUNT = 150  # beyond about this many, shards grow instead
MAX_THREADS = 16
_BASE_MB = 700  # the libraries, and the compiler on a first run


class Shard(NamedTuple):
    points: list[tuple[int, int]]  # ranges of indices
    inputs: list[str]  # what other jobs make first
    threads: int
    mem_mb: int
    minutes: int

    def indices(self) -> list[int]:
        return [index for start, stop in self.points for index in range(start, stop)]


class Plan(NamedTuple):
    name: str
    entries: dict[str, Any]  # the experiment, and those that it uses
    code: dict[str, str]  # the hash of each one's code
    generation: int
    shards: list[Shard]

    def text(self) -> str:
        return json.dumps(self._asdict())

    def identifier(self) -> str:
        return f"{self.generation:06d}-{hashlib.sha256(self.text().encode()).hexdigest()[:12]}"

    @classmethod
    def read(cls, path: str | Path) -> Self:
        fields = json.loads(Path(path).read_text())
        return cls(**fields | {"shards": [Shard(*shard) for shard in fields["shards"]]})


class Work(NamedTuple):
    """An experiment's plan, and where each of its points is, or will be once that has run."""

    plan: Plan
    shard_of: list[Path]
    seconds: float
    files: set[str]

    def shards(self) -> list[str]:
        """Newest first."""
        return sorted(map(str, set(self.shard_of)), reverse=True)

    def recipe(self) -> str:
        """All that decides the contents of the gathered file."""
        return json.dumps({"entries": self.plan.entries, "code": self.plan.code})


def _cut(indices: list[int], costs: list[Cost]) -> Iterator[list[int]]:
    most_seconds = max(SHARD_SECONDS, sum(costs[index].seconds for index in indices) / SHARD_COUNT)
    most_bytes = max(SHARD_BYTES, sum(costs[index].kept_bytes for index in indices) / (2 * SHARD_COUNT))
    shard: list[int] = []
    seconds = size = 0.0
    for index in indices:
        seconds, size = seconds + costs[index].seconds, size + costs[index].kept_bytes
        if shard and (seconds > most_seconds or size > most_bytes):
            yield shard
            shard, seconds, size = [], costs[index].seconds, costs[index].kept_bytes
        shard.append(index)
    if shard:
        yield shard


def _ranges(indices: Iterable[int]) -> list[tuple[int, int]]:
    runs = ([index for _, index in run] for _, run in groupby(enumerate(indices), lambda pair: pair[1] - pair[0]))
    return [(run[0], run[-1] + 1) for run in runs]


def _shard(indices: list[int], survey: Survey, others: dict[str, Work]) -> Shard:
    costs = [survey.costs[index] for index in indices]
    seconds = sum(cost.seconds for cost in costs)
    threads = min(ceil(seconds / SHARD_SECONDS), sum(cost.threads for cost in costs), MAX_THREADS)
    sources = {others[name].shard_of[point] for index in indices for name, point in survey.sources.get(index, ())}
    size = 2 * sum(cost.kept_bytes for cost in costs) + threads * max(cost.working_bytes for cost in costs)
    longest = max(seconds / threads, *(cost.seconds / min(cost.threads, threads) for cost in costs))
    return Shard(
        points=_ranges(indices),
        inputs=sorted([*map(str, sources), *survey.files & {DOWNLOADED_CORPUS}]),
        threads=threads,
        mem_mb=_BASE_MB + ceil((size + 2 * SHARD_BYTES * bool(sources)) / 1e6),
        minutes=5 + ceil(8 * longest / 60),  # the estimate is rough, and the node may be slow
    )


def plan_experiment(catalog: Catalog, name: str, survey: Survey, others: dict[str, Work], force: bool = False) -> Work:
    """`others` holds the work of the experiments that this one uses. `force` ignores the store."""
    folder = STORE / name
    stored = {} if force else locate_points(folder)
    missing = {key: index for index, key in enumerate(survey.keys) if key not in stored}
    groups = list(_cut(sorted(missing.values()), survey.costs))
    entries = catalog.with_sources(name)
    code = {name: code_of(entry["kind"]) for name, entry in entries.items()}
    plan = Plan(name, entries, code, next_generation(folder), [_shard(group, survey, others) for group in groups])
    identifier = plan.identifier()
    for number, group in enumerate(groups):
        stored.update(dict.fromkeys((survey.keys[index] for index in group), folder / f"{identifier}-{number}{SUFFIX}"))
    seconds = sum(survey.costs[index].seconds for index in missing.values())
    return Work(plan, [stored[key] for key in survey.keys], seconds, survey.files)
