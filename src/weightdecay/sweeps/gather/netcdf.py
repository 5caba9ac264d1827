"""Writing an experiment as one netCDF file.

It is written a slab of points at a time, and not through xarray, since a sweep can be larger than the memory.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import netCDF4

from ...atomic import replacing
from ...datasets.encoding import encodings
from ...datasets.metadata import Header
from ..batch import Batch
from .cube import Cube

SLAB_BYTES = 128_000_000


def _slabs(shape: tuple[int, ...], most: int) -> Iterator[tuple[tuple[Any, ...], range]]:
    """Yield boxes of at most `most` consecutive points, each as an index into the cube and as a range of points."""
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
    """Create the dimensions and the variables, and write the coordinates."""
    encoded = encodings(header)

    def create(name: str, dtype: Any, dims: tuple[str, ...], attrs: dict[str, Any]) -> Any:
        options = dict(encoded[name])
        stored = file.createVariable(name, dtype, dims, fill_value=options.pop("_FillValue"), **options)
        stored.setncatts(attrs)
        return stored

    for name, (dim, values, attrs) in header.coordinates.items():
        if dim == name:
            file.createDimension(dim, len(values))
        create(name, values.dtype, (dim,), attrs)[:] = values

    # A coordinate that is not a dimension is named by each variable that has all its dimensions, as CF asks.
    labels = {name: {about.dim} for name, about in header.coordinates.items() if about.dim != name}
    labels |= {name: set(about.dims) for name, about in header.variables.items() if about.is_coordinate}
    for name, about in header.variables.items():
        own = [label for label, dims in labels.items() if dims <= set(about.dims) and not about.is_coordinate]
        create(name, about.dtype, about.dims, about.attrs | ({"coordinates": " ".join(own)} if own else {}))


def write_netcdf(path: Path, cube: Cube, batches_of: Callable[[range], Iterable[Batch]]) -> None:
    """Write the cube to a file. `batches_of` gives the results of a range of its points."""
    try:
        with replacing(path, sole_writer=True) as partial, netCDF4.Dataset(partial, "w") as file:
            _define(file, cube.header)
            for box, points in _slabs(cube.experiment.shape, max(SLAB_BYTES // cube.point_bytes(), 1)):
                values = cube.assemble(points, batches_of(points))
                for name in cube.header.variables:
                    shape = (-1, *cube.header.shape(name)[len(box) :]) if box else cube.header.shape(name)
                    file[name][(*box, ...)] = values.pop(name).reshape(shape)
            file.setncatts(cube.header.attrs)
    except RuntimeError as error:  # all that netCDF says of a failed write is "HDF error"
        raise OSError(f"could not write {path}; is the disk full? ({error})") from None
