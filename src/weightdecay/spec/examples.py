"""A user's inputs: a `.npy` file with one example in each row."""

import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .settings import SettingsError

MAX_INPUTS = 10_000
MAX_NUMBERS = 500_000_000  # 4 GB in double precision


class Examples(NamedTuple):
    rows: np.ndarray  # on disk
    mean_squares: np.ndarray  # of each input
    estimated_top: float  # eigenvalue


def chunks(rows: np.ndarray) -> Iterator[np.ndarray]:
    count = max(2_000_000 // rows.shape[1], 1)
    return (np.array(rows[first : first + count], float) for first in range(0, len(rows), count))


def _estimated_top(rows: np.ndarray) -> float:
    sample = np.array(rows[:: len(rows) // 500 + 1], float)
    return float(np.linalg.eigvalsh(sample @ sample.T)[-1] / len(sample))


@lru_cache(maxsize=4)
def _checked(path: str, version: tuple[int, ...]) -> Examples:
    try:
        rows = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError) as error:
        cause = "it holds pickled objects" if "objects" in str(error) else "it is not a whole .npy file"
        raise SettingsError(f"data: cannot read {path}: {cause}; write an array of numbers with numpy.save") from None
    if rows.ndim != 2 or rows.size == 0 or rows.dtype.kind not in "biuf":
        raise SettingsError(
            f"data: {path} should be a 2-D array of real numbers, examples by inputs,"
            f" not {rows.dtype} of shape {rows.shape}"
        )
    if rows.shape[1] > MAX_INPUTS or rows.size > MAX_NUMBERS:
        raise SettingsError(f"data: {path} is past the limit of {MAX_INPUTS:,} inputs or {MAX_NUMBERS:,} numbers")
    with np.errstate(over="ignore"):
        mean_squares = sum(np.einsum("ij,ij->j", chunk, chunk) for chunk in chunks(rows)) / np.float64(len(rows))
    for column in np.flatnonzero(~np.isfinite(mean_squares))[:1]:
        raise SettingsError(f"data: {path} has NaN or infinite values, first in column {column}")
    if not np.any(mean_squares):
        raise SettingsError(f"data: {path} holds only zeros")
    return Examples(rows, np.asarray(mean_squares), _estimated_top(rows))


def version_of(path: str) -> tuple[int, ...]:
    """Changes whenever the file does."""
    about = os.stat(path)
    return about.st_ino, about.st_size, about.st_mtime_ns, about.st_ctime_ns


def read_examples(path: str) -> Examples:
    try:
        return _checked(path, version_of(path))
    except OSError as error:
        raise SettingsError(f"data: cannot read {Path(path).absolute()}: {error.strerror}") from None
