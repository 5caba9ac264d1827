"""Computed points on disk. A shard is a zip of arrays that never changes once it is written.

Its name starts with a generation, one higher than any before it, so newer points take precedence.
"""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..atomic import PARTIAL, replacing
from .batch import Batch

STORE = Path("results/store")
SUFFIX = ".shard"


class StoreError(Exception):
    """Stored points cannot be used. The message says what to do."""


class DamagedShardError(StoreError):
    pass


def write_shard(path: Path, batches: list[Batch]) -> None:
    index = [
        {"keys": batch.keys, "dimensions": batch.dimensions, "texts": batch.texts, "arrays": [*batch.arrays]}
        for batch in batches
    ]
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr("index.json", json.dumps(index))
        for number, batch in enumerate(batches):
            for name, array in batch.arrays.items():
                with archive.open(f"{number}/{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array)


@contextmanager
def _reading(path: Path) -> Iterator[tuple[zipfile.ZipFile, Any]]:
    # An error in opening the file says nothing of its contents, so only what follows counts as damage.
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            yield archive, json.loads(archive.read("index.json"))
        except MemoryError:
            raise
        except Exception as error:  # a flipped bit can surface as almost any exception
            raise DamagedShardError(f"the stored shard {path} is damaged ({error})") from None


def read_keys(path: Path) -> list[str]:
    with _reading(path) as (_, index):
        return [key for batch in index for key in batch["keys"]]


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        array: np.ndarray = np.lib.format.read_array(member)
        if member.read():  # the checksum is tested only at the end
            raise zipfile.BadZipFile(f"{name} is longer than its header says")
    return array


def read_shard(path: Path) -> list[Batch]:
    """A shard that fails its checksums is set aside, so that the next run computes its points."""
    try:
        with _reading(path) as (archive, index):
            return [
                Batch(
                    keys=batch["keys"],
                    dimensions={
                        dim: size if isinstance(size, int) else tuple(size) for dim, size in batch["dimensions"].items()
                    },
                    arrays={name: _read_array(archive, f"{number}/{name}.npy") for name in batch["arrays"]},
                    texts=batch["texts"],
                )
                for number, batch in enumerate(index)
            ]
    except DamagedShardError as error:
        path.replace(path.with_suffix(".damaged"))
        raise DamagedShardError(
            f"{error}. It has been set aside: run snakemake again to recompute its points"
        ) from None


def next_generation(folder: Path) -> int:
    finished = [*folder.glob(f"[0-9]*-*{SUFFIX}"), *folder.glob("[0-9]*-*.damaged")]
    return 1 + max((int(path.name.partition("-")[0]) for path in finished), default=0)


def locate_points(folder: Path) -> dict[str, Path]:
    """The newest readable shard for each stored key."""
    located: dict[str, Path] = {}
    for path in sorted(folder.glob(f"[0-9]*-*{SUFFIX}")):
        try:
            located.update(dict.fromkeys(read_keys(path), path))
        except DamagedShardError:
            continue  # its points count as missing, and are computed again
    return located


def prune(folder: Path, keys: set[str]) -> int:
    """Drop all but the newest copy of `keys`, and what killed jobs left. Returns the bytes freed."""
    before = sum(path.stat().st_size for path in folder.iterdir())
    located, generation = locate_points(folder), next_generation(folder)
    for number, path in enumerate(sorted(folder.iterdir())):
        used = (
            {key for key in read_keys(path) if key in keys and located[key] == path}
            if path in located.values()
            else set()
        )
        if used and len(used) < len(set(read_keys(path))):
            parts = [
                batch.take([row for row, key in enumerate(batch.keys) if key in used]) for batch in read_shard(path)
            ]
            write_shard(folder / f"{generation:06d}-pruned-{number}{SUFFIX}", [part for part in parts if part.keys])
            path.unlink()
        elif not used and path.suffix in (SUFFIX, PARTIAL, ".damaged", ".plan"):
            path.unlink()
    return before - sum(path.stat().st_size for path in folder.iterdir())
