"""A variable of any result as a plot needs it: means and errors over replicas, and what its NaNs mean."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple, Self

import numpy as np
import xarray as xr

from ...settings.run import Status

_ALONG = ("epoch", "interval", "time", "alpha", "decay")  # what a curve prefers to run along
_FIRST = (
    "eps_g", "F", "squared_error", "gamma_max", "gamma_opt", "eta_opt", "eps_train", "training_error", "escape_alpha",
    "escape_rate",
)  # fmt: skip

DIVERGED, FAILED, NO_ESCAPE, INFINITE = "diverged", "failed", "never escaped", "infinite"


class Series(NamedTuple):
    """One variable of a result, averaged over any replicas."""

    name: str
    values: xr.DataArray
    errors: xr.DataArray  # standard errors; NaN where there are none
    status: xr.DataArray
    along: Hashable | None  # the dimension of its curves, if each point has one

    @classmethod
    def of(cls, data: xr.Dataset, name: str) -> Self:
        """Return the series of a variable, or of its mean if only that was kept."""
        values = data[name if name in data else f"{name}_mean"]
        errors = data.get(f"{name}_sem", values * np.nan)
        if "replica" in values.dims:
            # A sweep over `replicas` pads with NaN. Any other NaN is a result, and skipping it would bias the mean.
            real = values.replica < data["replicas"] if "replicas" in data.coords else values.replica >= 0
            count, replicas = real.sum("replica"), values
            values = replicas.where(real, 0).sum("replica", skipna=False) / count
            squares = ((replicas - values) ** 2).where(real, 0).sum("replica", skipna=False)
            errors = (squares / (count * (count - 1)).where(count > 1)) ** 0.5
        if "step" in values.dims and "value" in data:  # a branch, which is drawn against the setting that it follows
            values = values.assign_coords(value=data["value"].assign_attrs(setting=data.attrs.get("along", "value")))
        swept = data.attrs.get("swept", "").split()
        own = [dim for dim in values.dims if dim not in swept and values.sizes[dim] > 1]
        along = next((dim for dim in (*_ALONG, *own) if dim in own), None)
        status = data.get("status", xr.DataArray(0)).broadcast_like(values)
        return cls(name, values, errors.transpose(*values.dims), status.transpose(*values.dims), along)

    def at(self, positions: Mapping[Hashable, int]) -> Self:
        """Return the part at these positions. Dimensions that the series lacks are ignored."""
        values, errors, status = (
            array.isel(positions, missing_dims="ignore") for array in (self.values, self.errors, self.status)
        )
        return self._replace(values=values, errors=errors, status=status)

    def cases(self) -> list[Hashable]:
        """Return the dimensions that tell its curves, or its single values, apart."""
        return [dim for dim, size in self.values.sizes.items() if size > 1 and dim != self.along]

    def final(self) -> Self:
        """Return the last value of each curve, which is NaN for a run that diverged."""
        assert self.along
        steps = xr.DataArray(np.arange(self.values.sizes[self.along]), dims=[self.along])
        last = xr.where(self.values.notnull(), steps, 0).max(self.along)
        values, errors, status = (array.isel({self.along: last}) for array in (self.values, self.errors, self.status))
        return type(self)(self.name, values.where(status != Status.DIVERGED), errors, status, None)

    def gaps(self) -> dict[str, xr.DataArray]:
        """Return a mask of the places that have no number to draw, for each reason."""
        missing, diverged = self.values.isnull(), self.status == Status.DIVERGED
        return {
            DIVERGED: missing & diverged,
            FAILED: missing & ~diverged & (self.status != 0),
            NO_ESCAPE: missing & (self.status == 0) & self.name.startswith("escape_alpha"),
            INFINITE: abs(self.values) == np.inf,
        }

    def is_constant(self) -> bool:
        """Say whether a line of text can stand in for a plot of it."""
        values = self.values.values
        if np.isnan(values).all():
            return sum(bool(where.any()) for where in self.gaps().values()) <= 1
        if self.along is None and np.isnan(values).any():
            return False
        return bool(np.isclose(np.nanmin(values), np.nanmax(values), rtol=1e-9, atol=0))


def main_variables(data: xr.Dataset) -> list[str]:
    """Return the variables that are worth plotting, the most important first."""
    present = [str(name).removesuffix("_mean") for name in data.data_vars if name != "status"]
    return [name for name in _FIRST if name in present] or present[:1] or ["status"]


def evenly_spaced(count: int, most: int) -> list[int]:
    """Return at most `most` of `count` positions, spaced evenly from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()
