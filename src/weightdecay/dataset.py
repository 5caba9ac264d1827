"""Results as xarray Datasets."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import xarray as xr

from .metadata import Coordinate, Header, Variable, global_attributes, inner_coordinates, variable
from .spec.run import Result, Run


def _coordinates(coordinates: Mapping[str, Coordinate]) -> xr.Coordinates:
    no_fill = {"_FillValue": None}  # CF forbids one on a coordinate, and xarray would write it
    return xr.Coordinates({name: xr.Variable(*coordinate, no_fill) for name, coordinate in coordinates.items()})


@lru_cache(maxsize=16)
def _shared_coordinates(run: type[Run], dimensions: tuple[tuple[str, int | tuple[float, ...]], ...]) -> xr.Coordinates:
    # Building the indexes would take a third of the time of a short integration.
    return _coordinates(inner_coordinates(run, dict(dimensions)))


def _assemble(
    coordinates: xr.Coordinates, variables: Mapping[str, Variable], values: Result, attrs: Mapping[str, object]
) -> xr.Dataset:
    data = {
        name: xr.Variable(about.dims, np.require(values[name], about.dtype, "CW"), about.attrs, fastpath=True)
        for name, about in variables.items()
    }
    dataset = xr.Dataset(data, coordinates, attrs)
    labels = [name for name, about in variables.items() if about.is_coordinate]
    return dataset.set_coords(labels) if labels else dataset


def to_xarray(header: Header, values: Result) -> xr.Dataset:
    return _assemble(_coordinates(header.coordinates), header.variables, values, header.attrs)


def dataset_of(run: Run, result: Result) -> xr.Dataset:
    """The Dataset of a single point."""
    coordinates = _shared_coordinates(type(run), tuple(run.dimensions().items()))
    variables = {name: variable(name, output) for name, output in run.outputs().items()}
    attrs = global_attributes(type(run), {"kind": run.kind, **run.model_dump(mode="json")})
    return _assemble(coordinates, variables, result, attrs)
