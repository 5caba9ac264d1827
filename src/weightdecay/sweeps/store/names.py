"""The names of the files in the store.

Each plan of jobs has a name such as `000012-3fa0c1d2`. Its number, the generation, is above any that the store held
when the plan was made, so newer points take precedence over older ones. The plan's job 5 is called
`000012-3fa0c1d2-5`. Each attempt at that job appends to a new file, `EXPERIMENT/000012-3fa0c1d2-5.UNIQUE.shard`.
"""

import re
from pathlib import Path
from uuid import uuid4

SHARD = ".shard"
JOB_PATTERN = r"\d+-[0-9a-f]+-\d+"


def generation_of(path: Path) -> int:
    """Return the generation in a file's name, or 0 for a file that we did not name."""
    numbered = re.match(r"(\d{6,})-", path.name)
    return int(numbered[1]) if numbered else 0


def next_generation(store: Path) -> str:
    """Return the first part of the name of a new plan."""
    return f"{1 + max(map(generation_of, store.glob('*/*')), default=0):06d}"


def new_shard(folder: Path, job: str) -> Path:
    """Return a path for a shard of this job that no other writer will choose."""
    return folder / f"{job}.{uuid4().hex[:8]}{SHARD}"


def job_of(path: Path) -> str:
    """Return the name of the job that a shard, a marker or a log belongs to."""
    return path.name.partition(".")[0]
