"""How a result is encoded as netCDF, whether the workflow writes it or a user calls `to_netcdf`."""

from math import ceil
from typing import Any

import numpy as np

from .metadata import Header

_CHUNK_VALUES = 2**17  # A chunk holds at most this many numbers, which take 1 MB.


def _chunk_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return the shape of a chunk. It spans the last dimensions first, since a file is written point by point."""
    chunk, room = [], _CHUNK_VALUES
    for length in reversed(shape):
        # The dimension is cut into equal parts, since a partly filled last chunk takes up its full size on disk.
        parts = ceil(length / room)
        chunk.append(ceil(length / parts))
        room = max(room // length, 1)
    return tuple(reversed(chunk))


def _checksummed(shape: tuple[int, ...]) -> dict[str, Any]:
    """Return the options that give each chunk of an array a checksum. HDF5 has none for a single number."""
    return {"fletcher32": True, "chunksizes": _chunk_shape(shape)} if shape and all(shape) else {}


def encodings(header: Header) -> dict[str, dict[str, Any]]:
    """Return the encoding of each coordinate and variable, under the keys that xarray uses."""
    encoded: dict[str, dict[str, Any]] = {}
    for name, coordinate in header.coordinates.items():
        is_text = coordinate.values.dtype.kind == "U"  # HDF5 has no checksum for text either.
        # CF forbids a fill value on a coordinate.
        encoded[name] = {"_FillValue": None} | ({} if is_text else _checksummed(coordinate.values.shape))
    for name, variable in header.variables.items():
        fill = np.nan if np.issubdtype(variable.dtype, np.floating) else None
        encoded[name] = {"_FillValue": fill} | _checksummed(header.shape(name))
    return encoded
