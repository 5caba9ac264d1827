"""A Dataset as the source of a reference, in place of the experiment that made it."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from ...settings.base import SettingsError
from ...settings.run import Result
from ..expand.axes import POINT, Axis, labels
from ..expand.experiment import Experiment


def _labels(axis: Axis) -> list[Any]:
    """Return the values of the coordinate that a Dataset has for this axis."""
    if axis.name == POINT:
        return list(range(len(axis.cases)))
    return list(labels([case[axis.name] for case in axis.cases]).tolist())


class Finished:
    """A result, or what `sel` has left of it. An axis that has been selected away counts as a fixed setting."""

    def __init__(self, dataset: Any) -> None:
        if "settings" not in dataset.attrs:
            raise SettingsError("the Dataset has no attribute `settings`, so it is not one of our results")
        whole = Experiment.of_record(json.loads(dataset.attrs["settings"]))
        self.dataset = dataset
        self.uses = {
            name: Experiment.of_record(entry) for name, entry in json.loads(dataset.attrs.get("uses", "{}")).items()
        }
        self.axes, fixed = {}, dict(whole.fixed)
        for dim, axis in zip(dataset.attrs.get("swept", "").split(), whole.axes, strict=True):
            if dim in dataset.dims:
                self.axes[dim] = axis
            elif dim in dataset.coords and dataset[dim].item() in _labels(axis):
                fixed |= axis.cases[_labels(axis).index(dataset[dim].item())]
            else:
                raise SettingsError(f"the Dataset has lost its coordinate {dim}; select without `drop`")
        self.experiment = replace(whole, fixed=fixed, axes=list(self.axes.values()))

    def result(self, index: int) -> Result:
        """Return a point's variables, without the NaN that pads them to the size of the other points."""
        run, point = self.experiment.point(index)[0], self.dataset
        for (dim, axis), position in zip(
            self.axes.items(), np.unravel_index(index, self.experiment.shape or 1), strict=False
        ):
            if _labels(axis)[position] not in point[dim].values.tolist():
                raise SettingsError(f"the Dataset no longer has the point {self.experiment.describe_point(index)}")
            point = point.sel({dim: _labels(axis)[position]})
        for dim, own in run.dimensions().items():
            if dim in point.dims:
                point = point.isel({dim: slice(own) if isinstance(own, int) else np.isin(point[dim], own)})
        return {name: point[name].values for name in run.outputs() if name in point.variables}
