"""Quantities read off results, which both the figures and the claims use."""

import numpy as np
import xarray as xr
from numpy.polynomial import Polynomial

from .. import averaging

_RESAMPLES = 200


def mean_and_error(values: xr.DataArray, dim: str = "replica") -> tuple[xr.DataArray, xr.DataArray]:
    """Return the mean along a dimension, and its standard error."""
    mean, error = xr.apply_ufunc(
        averaging.mean_and_error, values, input_core_dims=[[dim]], output_core_dims=[[], []], kwargs={"axis": -1}
    )
    return mean, error


def geometric_mean(values: xr.DataArray, dim: str) -> xr.DataArray:
    """Return exp of the mean of the logarithms along a dimension."""
    return xr.DataArray(np.exp(xr.DataArray(np.log(values)).mean(dim, skipna=False)))


def own_and_other(R: xr.DataArray, Q: xr.DataArray) -> xr.Dataset:
    """Return the paper's R, S, Q and C for K = M, pairing each student with its nearest teacher."""
    K, pairs = R.sizes["student"], ["student", "student2"]
    own_R, own_Q = R.max("teacher").mean("student"), Q.where(Q.student == Q.student2).mean(pairs)
    other_R, other_Q = K * R.mean(["student", "teacher"]) - own_R, K * Q.mean(pairs) - own_Q
    return xr.Dataset({"R": own_R, "S": other_R / (K - 1), "Q": own_Q, "C": other_Q / (K - 1)})


def _lowest_point(x: np.ndarray, y: np.ndarray) -> float:
    """Return x at the vertex of the parabola through the lowest y and its two neighbours."""
    middle = int(np.clip(y.argmin(), 1, len(y) - 2))
    near = slice(middle - 1, middle + 2)
    vertex = Polynomial.fit(x[near], y[near], 2).deriv().roots()[0]
    return float(vertex if y.argmin() == middle else x[y.argmin()])


def lowest_along(values: xr.DataArray, dim: str) -> xr.DataArray:
    """Return where the values are lowest along a logarithmic axis, interpolated between its points."""
    logs = np.log(values[dim].values)
    lowest: xr.DataArray = xr.apply_ufunc(
        lambda curve: np.exp(_lowest_point(logs, curve)), values, input_core_dims=[[dim]], vectorize=True
    )
    return lowest


def best_decay(errors: xr.DataArray) -> tuple[float, float]:
    """Return where the mean over `replica` is lowest along the one other dimension, with a bootstrap's error."""
    errors = errors.transpose("replica", ...)
    x, y = errors[errors.dims[1]].values, errors.values
    resamples = np.random.default_rng(0).integers(len(y), size=(_RESAMPLES, len(y)))
    return _lowest_point(x, y.mean(axis=0)), float(
        np.std([_lowest_point(x, y[rows].mean(axis=0)) for rows in resamples])
    )


def settling_time(errors: xr.DataArray, level: float) -> xr.DataArray:
    """Return the time from which an error stays below a level, or NaN if it ends above it.

    The time is interpolated between the recorded ones, on logarithmic scales.
    """
    logs, times = (xr.DataArray(np.log(values)) for values in (errors.clip(min=1e-300) / level, errors.time))
    last = xr.where(logs >= 0, times.copy(data=np.arange(len(times))), -1).max("time")
    inside = last.clip(0, len(times) - 2)
    above, below, first, second = (v.isel(time=inside + n).drop_vars("time") for v in (logs, times) for n in (0, 1))
    return xr.DataArray(np.exp(first + (second - first) * above / (above - below))).where(last == inside)
