"""A shard: a file of records, each a batch of computed points with its checksums.

A job appends records as it goes, so whatever stops it loses only the work in flight. A reader takes the
whole records and ignores a torn end. No shard is renamed or appended to by a second job.
"""

import json
import os
import struct
import zlib
from collections.abc import Iterator
from math import prod
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from ..batch import Batch

_MAGIC = b"wds1"
_FRAME = struct.Struct("<4sQQII")  # the magic bytes, the lengths of the label and the body, and their checksums


class StoreError(Exception):
    """Stored points cannot be used. The message says what to do."""


class DamagedShardError(StoreError):
    """The numbers of a record fail their checksum."""


class Label(NamedTuple):
    """What a record holds. It can be read without the numbers."""

    keys: list[str]  # of each row
    firsts: list[int]  # the first replica of each row
    seconds: list[float]  # what each row took, on one core
    replicas: int  # in every row
    variables: list[str]
    per_replica: list[str]

    def take(self, rows: list[int]) -> "Label":
        """Return the label of a record that has only these rows."""
        return self._replace(
            keys=[self.keys[row] for row in rows],
            firsts=[self.firsts[row] for row in rows],
            seconds=[self.seconds[row] for row in rows],
        )


class Record(NamedTuple):
    """A record's label, and the place of its numbers in the shard."""

    shard: Path
    label: Label
    offset: int  # of the body
    size: int
    checksum: int

    def read(self) -> Batch:
        """Return the numbers, as a batch whose `points` are the numbers of its rows."""
        with self.shard.open("rb") as file:
            file.seek(self.offset)
            body = file.read(self.size)
        if zlib.crc32(body) != self.checksum:
            raise DamagedShardError(f"the stored shard {self.shard} is damaged")
        offset = body.index(b"\n") + 1
        dimensions, shapes, texts = json.loads(body[:offset])
        arrays = {}
        for name, shape in shapes.items():
            arrays[name] = np.frombuffer(body, "<f8", prod(shape), offset).reshape(shape)
            offset += arrays[name].nbytes
        dimensions = {dim: size if isinstance(size, int) else tuple(size) for dim, size in dimensions.items()}
        return Batch(list(range(len(self.label.keys))), dimensions, arrays, texts)


def append(file: BinaryIO, label: Label, batch: Batch) -> None:
    """Add a record to an open shard, and wait until it is on the disk."""
    shapes = {name: array.shape for name, array in batch.arrays.items()}
    body = [json.dumps([batch.dimensions, shapes, batch.texts]).encode() + b"\n"]
    body += [np.asarray(array, "<f8").tobytes() for array in batch.arrays.values()]
    text, checksum = json.dumps(label).encode(), 0
    for part in body:
        checksum = zlib.crc32(part, checksum)
    file.writelines([_FRAME.pack(_MAGIC, len(text), sum(map(len, body)), zlib.crc32(text), checksum), text, *body])
    file.flush()
    os.fsync(file)


def records_in(shard: Path) -> Iterator[Record]:
    """Yield the records of a shard, up to the first that is cut short or whose label is damaged."""
    with shard.open("rb") as file:
        end = os.fstat(file.fileno()).st_size
        while len(frame := file.read(_FRAME.size)) == _FRAME.size:
            magic, text_size, size, text_checksum, checksum = _FRAME.unpack(frame)
            if magic != _MAGIC or file.tell() + text_size + size > end:
                return
            if zlib.crc32(text := file.read(text_size)) != text_checksum:
                return
            yield Record(shard, Label(*json.loads(text)), file.tell(), size, checksum)
            file.seek(size, os.SEEK_CUR)
