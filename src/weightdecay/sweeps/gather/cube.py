"""An experiment's points, arranged along its axes and padded with NaN to one shape."""

import json
import textwrap
from collections.abc import Iterable
from math import prod

import numpy as np

from ...datasets.metadata import Coordinate, Header, coordinate, global_attributes, inner_coordinates, variable
from ...settings.run import Result, Status
from ..batch import Batch
from ..expand.axes import POINT, Axis, labels
from ..expand.catalog import Catalog
from ..expand.experiment import Experiment
from ..expand.survey import Survey, folded_dims

_NAMED = 3
_FAILURES = {
    Status.DIVERGED: "diverged",
    Status.NOT_CONVERGED: "did not converge",
    Status.DOES_NOT_EXIST: "had no solution",
    Status.INPUT_FAILED: "had no usable input",
    Status.UNRESOLVED: "could not be resolved in double precision",
}


class Cube:
    """The layout of an experiment's Dataset: its `header`, and the place of each point's values in it."""

    def __init__(self, catalog: Catalog, name: str, survey: Survey) -> None:
        self.experiment, self.survey = catalog[name], survey
        spec, self.folded = self.experiment.spec, folded_dims(self.experiment)
        inner = {dim: values for dim, values in survey.dimensions.items() if dim not in self.folded}
        coordinates: dict[str, Coordinate] = {}
        for axis in self.experiment.axes:
            coordinates |= self._axis_coordinates(axis, taken={*inner, *survey.outputs})
        swept = tuple(name for name, about in coordinates.items() if about.dim == name)
        variables = {
            name: variable(name, output._replace(dims=swept + tuple(dim for dim in output.dims if dim in inner)))
            for name, output in survey.outputs.items()
        }
        *sources, (_, entry) = catalog.with_sources(name).items()
        attrs = global_attributes(spec, entry)
        if swept:
            attrs["swept"] = " ".join(swept)
        if sources:
            attrs["uses"] = json.dumps(dict(sources), ensure_ascii=False)
        self.header = Header(coordinates | inner_coordinates(spec, inner), variables, attrs)

    def _axis_coordinates(self, axis: Axis, taken: set[str]) -> dict[str, Coordinate]:
        """Return a coordinate for each setting along an axis, under a name that is not `taken`."""
        fields, coordinates = self.experiment.spec.model_fields, {}
        if axis.name == POINT:
            coordinates[POINT] = coordinate(POINT, np.arange(len(axis.cases)), "position in the list of points")
        for key in axis.settings():
            name = f"{key}_case" if key in taken else key  # T, say, is also a variable
            values = labels([case.get(key, self.experiment.fixed.get(key, fields[key].default)) for case in axis.cases])
            long_name = str(fields[key].title or fields[key].description)
            coordinates[name] = coordinate(POINT if axis.name == POINT else name, values, long_name)
        return coordinates

    def point_shape(self, name: str) -> tuple[int, ...]:
        """Return the shape that one point takes up in a variable."""
        return self.header.shape(name)[len(self.experiment.axes) :]

    def point_bytes(self) -> int:
        """Return the size of one point, over all variables."""
        return 8 * sum(prod(self.point_shape(name)) for name in self.header.variables)

    def blank(self, count: int) -> Result:
        """Return arrays of NaN with one row for each of `count` points."""
        return {
            name: np.full((count, *self.point_shape(name)), 0 if name == "status" else np.nan, about.dtype)
            for name, about in self.header.variables.items()
        }

    def assemble(self, points: range, batches: Iterable[Batch]) -> Result:
        """Return the values of a range of points, one in each row, from batches that hold them in any order."""
        values = self.blank(len(points))
        for batch in batches:
            self.place(batch, np.array(batch.points) - points.start, values)
        return values

    def place(self, batch: Batch, rows: np.ndarray, values: Result) -> None:
        """Copy a batch into these rows of `values`, and add its texts to the header's attributes."""
        for name, array in batch.arrays.items():
            positions = []
            for dim in self.survey.outputs[name].dims:
                own = batch.dimensions[dim]
                if dim not in self.folded:
                    wide = self.header.coordinates[dim].values
                    positions.append(np.arange(own) if isinstance(own, int) else np.searchsorted(wide, own))
            block = array.reshape(len(rows), *map(len, positions))
            values[name][rows if block.shape[1:] == values[name].shape[1:] else np.ix_(rows, *positions)] = block
        for name, text in batch.texts.items():
            self.header.attrs[name] = " ".join(sorted({text, *self.header.attrs.get(name, "").split()}))


def status_report(experiment: Experiment, status: np.ndarray) -> str:
    """Return how many points failed in each way, with the first few. The text is empty if none did."""
    failures = []
    for flag, words in _FAILURES.items():
        if len(failed := np.flatnonzero(status == flag)):
            first = [textwrap.shorten(experiment.describe_point(int(index)), 60) for index in failed[:_NAMED]]
            named = "; ".join([*first, *["..."] * (len(failed) > _NAMED)])
            failures.append(f"{len(failed):,} {words}" + (f" ({named})" if named else ""))
    return f"of {status.size:,} point{'s' * (status.size > 1)}, {', '.join(failures)}; see `status`" if failures else ""
