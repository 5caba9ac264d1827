"""A user's own inputs, which are the rows of a `.npy` file. They can be centred and scaled as they are read."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from .base import SettingsError

MAX_INPUTS = 10_000
MAX_NUMBERS = 500_000_000  # This many take 4 GB in double precision.
_CHUNK = 2_000_000  # This many numbers are read at a time.
_NEGLIGIBLE = 1e-8  # An input counts as always zero if its mean square is below this share of the average one.
# The means of the inputs may make up this share of their mean square. For ReLU units, the relative error that this
# causes in ε_g is twice the square root of the share.
_CENTRED = 1e-4

Standardize: TypeAlias = bool | Literal["overall"]


def _open_rows(path: str) -> np.ndarray:
    """Return the array in a file, without reading it into memory."""
    try:
        rows = np.lib.format.open_memmap(path, "r")
    except OSError as error:
        raise _unreadable(path, error) from None
    except Exception as error:  # A damaged header can fail in many ways, within Python's tokenizer or parser.
        cause = "it holds pickled objects" if "objects" in str(error) else "it is not a whole .npy file"
        raise SettingsError(f"data: cannot read {path}: {cause}; write an array of numbers with numpy.save") from None
    if rows.ndim != 2 or rows.size == 0 or rows.dtype.kind not in "biuf":
        raise SettingsError(
            f"data: {path} should be a 2-D array of real numbers, examples by inputs,"
            f" not {rows.dtype} of shape {rows.shape}"
        )
    if rows.shape[1] > MAX_INPUTS or rows.size > MAX_NUMBERS:
        raise SettingsError(f"data: {path} is past the limit of {MAX_INPUTS:,} inputs or {MAX_NUMBERS:,} numbers")
    return rows


def _unreadable(path: str, error: OSError) -> SettingsError:
    """Return the error for a file that the operating system cannot open."""
    return SettingsError(f"data: cannot read {Path(path).absolute()}: {error.strerror}")


@dataclass(frozen=True, eq=False)
class Examples:
    """The examples in a file. Each is (row - shift) × factor, where the row is as the file has it.

    `read_examples` returns the same object until the file changes, so the object can be the key of a cache.
    """

    path: str
    shape: tuple[int, ...]  # This is the number of examples and the number of inputs.
    shift: np.ndarray | float = 0.0
    factor: np.ndarray | float = 1.0

    def _shifted_and_scaled(self, rows: np.ndarray) -> np.ndarray:
        """Return the examples that these rows of the file stand for."""
        return (np.asarray(rows, float) - self.shift) * self.factor

    def chunks(self) -> Iterator[np.ndarray]:
        """Yield all the examples in order, a few at a time."""
        rows = _open_rows(self.path)
        count = max(_CHUNK // self.shape[1], 1)
        return (self._shifted_and_scaled(rows[first : first + count]) for first in range(0, len(rows), count))

    @cached_property
    def means(self) -> np.ndarray:
        """The mean of each input."""
        return np.sum([chunk.sum(axis=0) for chunk in self.chunks()], axis=0) / self.shape[0]

    @cached_property
    def mean_squares(self) -> np.ndarray:
        """The mean square of each input."""
        return np.sum([np.einsum("ij,ij->j", chunk, chunk) for chunk in self.chunks()], axis=0) / self.shape[0]

    @cached_property
    def live_mean_squares(self) -> np.ndarray:
        """The mean squares of the inputs that are not always zero. The others take no part in learning."""
        return self.mean_squares[self.mean_squares > _NEGLIGIBLE * self.mean_squares.mean()]

    def subsample(self, most: int) -> np.ndarray:
        """Return at most this many examples, evenly spread over the file."""
        stride = self.shape[0] // most + 1
        return self._shifted_and_scaled(_open_rows(self.path)[::stride])

    def check_centred(self) -> None:
        """Refuse examples with a mean, which the equations would take for a direction of large variance."""
        share = self.means @ self.means / self.mean_squares.sum()
        by_chance = min(10 / self.shape[0], 0.5)  # For n draws from a centred distribution, the share is about 1/n.
        if share > max(_CENTRED, by_chance):
            raise SettingsError(
                f"spectrum: the equations need centred inputs, but the means make up {100 * share:.3g}% of the mean"
                f" square in {self.path}; add `standardize: true` to the spectrum, or `standardize: overall` for images"
            )

    def check_equal_variances(self, optimizer: str) -> None:
        """Refuse examples for which Adam would scale the steps of a unit's weights unequally."""
        sizes = np.sqrt(self.live_mean_squares)
        if sizes.std() > 0.1 * sizes.mean():
            raise SettingsError(
                f"optimizer: the equations for {optimizer} need inputs of equal variance;"
                " add `standardize: true` to the spectrum"
            )


def _standardized(raw: Examples, each_input: bool) -> Examples:
    """Return the examples with every input centred and scaled.

    With `each_input`, each input gets the variance 1. Otherwise one factor scales them all, to the mean variance 1.
    """
    # Measured from the first example, a constant input is exactly 0, and a large offset costs no digits.
    first = next(raw.chunks())[0]
    means = first + replace(raw, shift=first).means
    centred = replace(raw, shift=means)
    variances = centred.mean_squares
    if not variances.any():
        raise SettingsError(f"data: all the examples in {raw.path} are the same, so they cannot be standardized")
    scales = np.where(variances > 0, variances, 1.0) if each_input else variances.mean()
    return replace(centred, factor=scales**-0.5)


@lru_cache(maxsize=1024)  # An entry is small, since it holds only a few numbers for each input.
def _read_version(path: str, standardize: Standardize, version: tuple[int, ...]) -> Examples:
    """Read and check a file. `version` serves only as part of the cache's key, and changes with the file."""
    raw = Examples(path, _open_rows(path).shape)
    with np.errstate(over="ignore", invalid="ignore"):
        mean_squares = raw.mean_squares
    is_finite = np.isfinite(mean_squares)
    if not is_finite.all():
        column = np.argmin(is_finite)
        raise SettingsError(f"data: {path} has NaN or infinite values, first in column {column}")
    if not mean_squares.any():
        raise SettingsError(f"data: {path} holds only zeros")
    return _standardized(raw, each_input=standardize != "overall") if standardize else raw


def read_examples(path: str, standardize: Standardize = False) -> Examples:
    """Return the checked examples in a file. It is read again only if it has changed."""
    try:
        stat = os.stat(path)
    except OSError as error:
        raise _unreadable(path, error) from None
    return _read_version(path, standardize, (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
