"""The settings behind each point of a result, from its attribute `settings`."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from ..settings.run import Run
from ..sweeps.expand.experiment import Experiment
from ..sweeps.expand.keep import on_offer


class Points:
    """The settings of each point of a result. Reading them runs no code and opens no file that the result names."""

    def __init__(self, data: xr.Dataset) -> None:
        self._experiment = Experiment.of_record(json.loads(data.attrs["settings"]))
        self.spec = self._experiment.spec
        self._data, self._swept = data, data.attrs.get("swept", "").split()

    @cached_property
    def numbers(self) -> xr.DataArray:
        """The number of each point, along the swept dimensions."""
        numbers = np.arange(len(self._experiment)).reshape(self._experiment.shape)
        return xr.DataArray(numbers, {dim: self._data[dim].values for dim in self._swept}, self._swept)

    def run(self, number: int) -> Run:
        """Return the checked settings of a point, with placeholders for its references."""
        return self._experiment.point(number)[0]

    def settings(self, number: int) -> dict[str, Any]:
        """Return every setting of a point. One that comes from another experiment is `{"from": name}`."""
        run, references = self._experiment.point(number)
        return dict(run) | {key: {"from": reference.experiment} for key, reference in references.items()}

    def shared(self, positions: Mapping[str, int]) -> dict[str, Any]:
        """Return the settings that do not vary, once some swept dimensions are held at these positions."""
        axes = zip(self._swept, self._experiment.axes, strict=True)
        varying = {key for dim, axis in axes if dim not in positions and len(axis.cases) > 1 for key in axis.settings()}
        first = self.settings(int(self.numbers.isel(positions).min()) if positions else 0)
        return {key: value for key, value in first.items() if key not in varying}

    def could_keep(self, variable: str) -> bool:
        """Say whether `keep` could have named this variable."""
        return variable in on_offer(self.run(0).outputs())
