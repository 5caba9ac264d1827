"""Results as xarray Datasets."""

from functools import lru_cache

import numpy as np
import xarray as xr

from ..provenance.libraries import library_versions
from ..spec.run import Output, Result, Run
from .metadata import Header, global_attributes, inner_coordinates, variable


def to_xarray(header: Header, values: Result) -> xr.Dataset:
    no_fill: dict[str, str | None] = {"_FillValue": None}  # CF forbids one on a coordinate, and xarray would write it
    coordinates = {name: (*coordinate, no_fill) for name, coordinate in header.coordinates.items()}
    variables = {name: (about.dims, values[name], about.attrs) for name, about in header.variables.items()}
    labels = [name for name, about in header.variables.items() if about.is_coordinate]
    return xr.Dataset(variables, coordinates, header.attrs).set_coords(labels)


@lru_cache(maxsize=16)
def _template(
    run: type[Run], outputs: tuple[tuple[str, Output], ...], dimensions: tuple[tuple[str, int | tuple[float, ...]], ...]
) -> xr.Dataset:
    """A Dataset without values. Building one takes a third as long as a short integration."""
    variables = {name: variable(name, output._replace(is_coordinate=False)) for name, output in outputs}
    header = Header(inner_coordinates(run, dict(dimensions)), variables, {})
    return to_xarray(header, {name: np.broadcast_to(np.nan, header.shape(name)) for name in variables})


def dataset_of(run: Run, result: Result) -> xr.Dataset:
    """The Dataset of a single point."""
    outputs = run.outputs()
    values = {name: np.require(result[name], float, ["C", "W"]) for name in outputs if name != "status"}
    values["status"] = np.array(np.asarray(result["status"]).max(), np.int8)  # of the replicas, if each has one
    dataset = _template(type(run), tuple(outputs.items()), tuple(run.dimensions().items())).copy(data=values)
    dataset.attrs = global_attributes(type(run), {"kind": run.kind, **run.model_dump(mode="json")})
    dataset.attrs |= library_versions()
    labels = [name for name, output in outputs.items() if output.is_coordinate]
    return dataset.set_coords(labels) if labels else dataset
