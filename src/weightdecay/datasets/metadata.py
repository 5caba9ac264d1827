"""The names and attributes that let a result explain itself, following the CF conventions for netCDF.

They are described here without xarray, so that Datasets in memory and files on disk are built from one description.
"""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..settings.run import Dimensions, Output, Run
from ..version import FORMAT_VERSION, __version__


class Variable(NamedTuple):
    """The description of one variable of a result, without its values."""

    dims: tuple[str, ...]
    attrs: dict[str, Any]
    dtype: type = np.float64
    is_coordinate: bool = False


class Coordinate(NamedTuple):
    """The values that label one dimension, and their attributes."""

    dim: str
    values: np.ndarray
    attrs: dict[str, Any]


class Header(NamedTuple):
    """Everything in a result except the values of its variables."""

    coordinates: dict[str, Coordinate]
    variables: dict[str, Variable]
    attrs: dict[str, Any]

    def shape(self, name: str) -> tuple[int, ...]:
        """Return the shape of the variable `name`."""
        return tuple(len(self.coordinates[dim].values) for dim in self.variables[name].dims)


def variable(name: str, output: Output) -> Variable:
    """Return the description of an output. It holds either codes with their meanings, or dimensionless numbers."""
    dtype = np.int8 if name == "status" else np.float64  # Any other variable is NaN where a run has failed.
    attrs: dict[str, Any] = {"long_name": output.long_name}
    if output.flags:
        attrs["flag_values"] = np.array(list(output.flags), dtype)
        attrs["flag_meanings"] = " ".join(flag.name.lower() for flag in output.flags)
    else:
        attrs["units"] = "1"
    return Variable(output.dims, attrs, dtype, output.is_coordinate)


def coordinate(dim: str, values: np.ndarray, long_name: str) -> Coordinate:
    """Return a coordinate along `dim`. Numbers are marked as dimensionless, and text has no units."""
    is_text = values.dtype.kind == "U"
    units = {} if is_text else {"units": "1"}
    return Coordinate(dim, values, {"long_name": long_name, **units})


def inner_coordinates(kind: type[Run], dimensions: Dimensions) -> dict[str, Coordinate]:
    """Return the coordinates of the dimensions that each point has, such as α, as opposed to the axes of a sweep."""
    coordinates = {}
    for dim, length_or_values in dimensions.items():
        values = np.arange(length_or_values) if isinstance(length_or_values, int) else np.array(length_or_values)
        coordinates[dim] = coordinate(dim, values, kind.dimension_names[dim])
    return coordinates


def global_attributes(kind: type[Run], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the attributes of a whole result. They hold no date, so that a rerun gives an identical file.

    `settings` is the whole experiment, in values that JSON can hold. Each setting that is a single number or a text
    also becomes an attribute of its own.
    """
    return {
        "Conventions": "CF-1.11",
        "title": kind.title,
        "source": f"weightdecay {__version__}",
        "history": "Computed by weightdecay from the experiment in the attribute `settings`",
        "references": kind.references,
        "weightdecay_version": __version__,
        "format_version": FORMAT_VERSION,
        **{key: value for key, value in settings.items() if type(value) in (int, float, str)},
        "settings": json.dumps(settings, ensure_ascii=False),
    }
