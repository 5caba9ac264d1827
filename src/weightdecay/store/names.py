"""What the files of the store are called.

Each call of Snakemake has a name such as `000012-3fa0c1d2`, whose number is above all before it, so that
newer points take precedence. Its job 5 for an experiment writes `EXPERIMENT/CALL-5.UNIQUE.shard`, and
`EXPERIMENT/CALL-5.done` once that is complete.
"""

import re
from pathlib import Path
from uuid import uuid4

from .shard import SUFFIX

STORE = "results/store"
CALL = r"\d+-[0-9a-f]+"


def generation_of(path: Path) -> int:
    """0 for a file that we did not name."""
    numbered = re.match(r"(\d{6,})-", path.name)
    return int(numbered[1]) if numbered else 0


def new_call(root: Path) -> str:
    files = [*root.glob("*.plan"), *root.glob(f"*/*{SUFFIX}")]
    return f"{1 + max(map(generation_of, files), default=0):06d}-{uuid4().hex[:8]}"


def new_shard(folder: Path, job: str) -> Path:
    return folder / f"{job}.{uuid4().hex[:8]}{SUFFIX}"


def job_of(shard: Path) -> str:
    return shard.name.partition(".")[0]


def plan_file(call: str) -> str:
    return f"{STORE}/{call}.plan"


def done_file(experiment: str, job: str) -> str:
    return f"{STORE}/{experiment}/{job}.done"
