"""Writing an experiment as one netCDF file, a slab at a time."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from ..atomic import replacing
from ..datasets.metadata import Header
from .batch import Batch
from .cube import Cube

SLAB_BYTES = 128_000_000


def _slabs(shape: tuple[int, ...], most: int) -> Iterator[tuple[tuple[Any, ...], range]]:
    """Boxes of consecutive points, at most `most` each, as an index and as a range."""
    if not shape:
        yield (), range(1)
        return
    split = next(axis for axis in range(len(shape)) if prod(shape[axis + 1 :]) <= most)
    inner = prod(shape[split + 1 :])
    for number, outer in enumerate(product(*map(range, shape[:split]))):
        for start in range(0, shape[split], most // inner):
            stop, offset = min(start + most // inner, shape[split]), number * shape[split]
            yield (*outer, slice(start, stop)), range((offset + start) * inner, (offset + stop) * inner)


def _define(file: Any, header: Header) -> None:
    labels = {name: {about.dim} for name, about in header.coordinates.items() if about.dim != name}
    labels |= {name: set(about.dims) for name, about in header.variables.items() if about.is_coordinate}
    for name, (dim, values, attrs) in header.coordinates.items():
        if dim == name:
            file.createDimension(dim, len(values))
        if values.dtype == object:  # CF allows text in a coordinate only as characters, which xarray reads as text
            values = np.char.encode(values.astype(str), "utf-8")
            width = file.createDimension(f"{name}_length", values.itemsize)
            stored = file.createVariable(name, "S1", (dim, width))
            values, attrs = values.view("S1").reshape(len(values), -1), {**attrs, "_Encoding": "utf-8"}
            stored.set_auto_chartostring(False)
        else:
            stored = file.createVariable(name, values.dtype, (dim,))
        stored.setncatts(attrs)
        stored[:] = values
    for name, about in header.variables.items():
        stored = file.createVariable(name, about.dtype, about.dims, fill_value=False if name == "status" else np.nan)
        stored.setncatts(about.attrs)
        own_labels = [label for label, dims in labels.items() if dims <= set(about.dims) and not about.is_coordinate]
        if own_labels:
            stored.coordinates = " ".join(own_labels)


def _fill(file: Any, cube: Cube, batches_of: Callable[[range], Iterable[Batch]]) -> Iterator[np.ndarray]:
    """Write each slab, and yield its points' status."""
    for box, points in _slabs(cube.experiment.shape, max(SLAB_BYTES // cube.point_bytes(), 1)):
        values = cube.assemble(points, batches_of(points))
        yield values["status"]
        for name in cube.header.variables:
            shape = (-1, *cube.header.shape(name)[len(box) :]) if box else cube.header.shape(name)
            file[name][(*box, ...)] = values.pop(name).reshape(shape)


def write_netcdf(path: Path, cube: Cube, batches_of: Callable[[range], Iterable[Batch]]) -> np.ndarray:
    """Returns the status of every point."""
    try:
        with replacing(path) as partial, netCDF4.Dataset(partial, "w") as file:
            _define(file, cube.header)
            status = np.concatenate(list(_fill(file, cube, batches_of)))
            file.setncatts(cube.header.attrs)
    except RuntimeError as error:  # all that netCDF says of a failed write is "HDF error"
        raise OSError(f"could not write {path}; is the disk full? ({error})") from None
    return status
