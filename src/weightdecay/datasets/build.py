"""Building xarray Datasets in memory."""

from functools import lru_cache

import numpy as np
import xarray as xr

from ..provenance.libraries import library_versions
from ..settings.run import Output, Result, Run
from .encoding import encodings
from .metadata import Header, global_attributes, inner_coordinates, variable


def to_xarray(header: Header, values: Result) -> xr.Dataset:
    """Return the Dataset that a header describes, with these values for its variables."""
    encoded = encodings(header)
    coordinates = {name: (*coordinate, encoded[name]) for name, coordinate in header.coordinates.items()}
    variables = {
        name: (about.dims, values[name], about.attrs, encoded[name]) for name, about in header.variables.items()
    }
    labels = [name for name, about in header.variables.items() if about.is_coordinate]
    return xr.Dataset(variables, coordinates, header.attrs).set_coords(labels)


@lru_cache(maxsize=16)
def _template(
    kind: type[Run],
    outputs: tuple[tuple[str, Output], ...],
    dimensions: tuple[tuple[str, int | tuple[float, ...]], ...],
) -> xr.Dataset:
    """Return a Dataset of the right shape that is filled with NaN.

    It is cached and copied, because building a Dataset takes a third as long as a short integration.
    """
    variables = {name: variable(name, output._replace(is_coordinate=False)) for name, output in outputs}
    header = Header(inner_coordinates(kind, dict(dimensions)), variables, {})
    return to_xarray(header, {name: np.broadcast_to(np.nan, header.shape(name)) for name in variables})


def dataset_of(run: Run, result: Result) -> xr.Dataset:
    """Return the Dataset of a single point, from its settings and the arrays that its solver returned."""
    outputs = run.outputs()
    values = {
        name: np.require(result[name], float, ["C_CONTIGUOUS", "WRITEABLE"]) for name in outputs if name != "status"
    }
    # If each replica has a status of its own, the point has the highest of them.
    values["status"] = np.array(np.asarray(result["status"]).max(), np.int8)

    template = _template(type(run), tuple(outputs.items()), tuple(run.dimensions().items()))
    dataset = template.copy(data=values)
    settings = {"kind": run.kind, **run.model_dump(mode="json")}
    dataset.attrs = global_attributes(type(run), settings) | library_versions()
    labels = [name for name, output in outputs.items() if output.is_coordinate]
    return dataset.set_coords(labels) if labels else dataset
