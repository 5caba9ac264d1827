"""What makes a result explain itself: CF names and attributes, for memory and for disk alike."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..spec.run import Dimensions, Output, Run, Status
from ..version import FORMAT_VERSION, __version__


class Variable(NamedTuple):
    dims: tuple[str, ...]
    attrs: dict[str, Any]
    dtype: type = np.float64
    is_coordinate: bool = False


class Coordinate(NamedTuple):
    dim: str
    values: np.ndarray
    attrs: dict[str, Any]


class Header(NamedTuple):
    """Everything in a result but the values of its variables."""

    coordinates: dict[str, Coordinate]
    variables: dict[str, Variable]
    attrs: dict[str, Any]

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(len(self.coordinates[dim].values) for dim in self.variables[name].dims)


_FLAGS = {
    "flag_values": np.array(list(Status), np.int8),
    "flag_meanings": " ".join(status.name.lower() for status in Status),
}


def variable(name: str, output: Output) -> Variable:
    if name == "status":
        return Variable(output.dims, {"long_name": output.long_name, **_FLAGS}, np.int8)
    return Variable(output.dims, {"long_name": output.long_name, "units": "1"}, np.float64, output.is_coordinate)


def coordinate(dim: str, values: np.ndarray, long_name: str) -> Coordinate:
    return Coordinate(dim, values, {"long_name": long_name, **({} if values.dtype.kind == "U" else {"units": "1"})})


def inner_coordinates(run: type[Run], dimensions: Dimensions) -> dict[str, Coordinate]:
    return {
        dim: coordinate(
            dim, np.arange(values) if isinstance(values, int) else np.array(values), run.dimension_names[dim]
        )
        for dim, values in dimensions.items()
    }


def global_attributes(run: type[Run], settings: Mapping[str, Any]) -> dict[str, Any]:
    """`settings` is the whole experiment, as plain values. No date goes in, so reruns are identical."""
    return {
        "Conventions": "CF-1.11",
        "title": run.title,
        "source": f"weightdecay {__version__}",
        "history": "Computed by weightdecay from the experiment in the attribute `settings`",
        "references": run.references,
        "weightdecay_version": __version__,
        "format_version": FORMAT_VERSION,
        **{key: value for key, value in settings.items() if type(value) in (int, float, str)},
        "settings": json.dumps(settings, ensure_ascii=False),
    }
