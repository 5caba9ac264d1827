"""A first look at any experiment: curves for one swept axis, and a map for two."""

import textwrap
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from .style import ALPHA, EPS_G, ETA, GAMMA, PAGE, line, points

_MOST_CURVES = 10
_ALONG = ("epoch", "interval", "time", "alpha", "decay")  # what a curve can run along
_FIRST = ("eps_g", "F", "squared_error", "gamma_max", "gamma_opt", "eta_opt", "escape_alpha", "escape_rate")
_SYMBOLS = {
    "alpha": ALPHA, "eps_g": EPS_G, "eta": ETA, "gamma": GAMMA, "sigma2": r"$\sigma^2$", "decay": r"$\lambda$",
    "escape_alpha": r"$\alpha$ at escape",
}  # fmt: skip


def _label(name: Any) -> str:
    name = str(name).removesuffix("_mean")
    return _SYMBOLS.get(name, name)


def _text(value: Any) -> str:
    """A user's value, kept from being read as mathematics."""
    text = f"{value:g}" if isinstance(value, float) else str(value)
    return (text if len(text) <= 24 else f"{text[:11]}…{text[-12:]}").replace("$", r"\$")


def _case(data: xr.DataArray, dim: Any, position: int) -> str:
    return f"{_label(dim)} = {_text(data[dim].values.tolist()[position])}"


def _spans_decades(values: np.ndarray) -> bool:
    values = values[np.isfinite(values)]
    return bool(values.size and values.min() >= 0 and values.max() > 30 * values.min() and np.median(values) > 0)


def _floor(values: np.ndarray) -> float:
    """The bottom of a log scale. An error that falls to rounding would otherwise flatten all the others."""
    values = values[np.isfinite(values)]
    return max(values.min(), 1e-5 * np.percentile(values, 75))


def _positions(data: xr.DataArray, dim: Any, axis: Any, as_cells: bool = False) -> np.ndarray:
    """Where a coordinate's values go along an axis, which is labelled and scaled to suit."""
    values = data[dim].values
    axis.set_label_text(_label(dim))
    if values.dtype.kind not in "if" or (as_cells and len(values) <= 12):
        shown = range(0, len(values), len(values) // 12 + 1)
        axis.set_ticks(shown, [_text(values.tolist()[n]) for n in shown], rotation=30 if axis.axis_name == "x" else 0)
        return np.arange(len(values))
    if values[0] > 0 and _spans_decades(values) and np.median(values) < 0.3 * values[-1]:
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    elif values.dtype.kind == "i":
        axis.get_major_locator().set_params(integer=True)
    return values


def _curves(panel: Axes, data: xr.DataArray, along: Any, across: Any | None) -> None:
    x = _positions(data, along, panel.xaxis)
    count = data.sizes.get(across, 1)
    shown = np.unique(np.linspace(0, count - 1, min(count, _MOST_CURVES)).round().astype(int))
    curves = np.array([(data.isel({across: n}) if across else data).values for n in shown])
    for rank, (n, curve) in enumerate(zip(shown, curves, strict=True)):
        style = (points(rank) if len(x) <= 30 else {}) | line(rank)
        if along == "point" or data[along].dtype.kind not in "if":  # cases, with nothing between them
            style = points(rank, filled=True)
        if len(shown) > 6:
            style["color"] = colormaps["viridis"](0.9 * rank / (len(shown) - 1))
        real = np.isfinite(curve)  # a sweep pads with NaN
        panel.plot(x[real], curve[real], label=_case(data, across, n) if across else None, **style)
    panel.set(ylabel=_label(data.name), xmargin=0.03)
    if _spans_decades(curves) and "_opt" not in str(data.name):
        panel.set_yscale("log")
        panel.set_ylim(_floor(curves) / 1.5, 1.5 * curves[np.isfinite(curves)].max())
    if across:
        panel.legend(title=f"{len(shown)} of {count}" if len(shown) < count else None, fontsize=7)


def _map(panel: Axes, data: xr.DataArray, x: Any, y: Any) -> None:
    values = data.transpose(y, x).values
    norm = LogNorm(_floor(values)) if _spans_decades(values) else None
    edges = [
        _edges(_positions(data, dim, axis, as_cells=True), axis) for dim, axis in ((x, panel.xaxis), (y, panel.yaxis))
    ]
    mesh = panel.pcolormesh(*edges, values if norm is None else values.clip(norm.vmin or 0), norm=norm)
    clipped = norm is not None and np.nanmin(values) < _floor(values)
    panel.figure.colorbar(
        mesh,
        extend="min" if clipped else "neither",
        label=_label(data.name) + (" (white: NaN)" if np.isnan(values).any() else ""),
    )


def _edges(centres: np.ndarray, axis: Any) -> np.ndarray:
    scale = axis.get_transform()
    even = np.pad(scale.transform(centres.astype(float)), 1, "reflect", reflect_type="odd")
    return scale.inverted().transform((even[:-1] + even[1:]) / 2)


def _panel(panel: Axes, data: xr.DataArray, swept: list[str]) -> None:
    """Cut the variable down to two dimensions, say how, and plot it."""
    varying = [dim for dim in data.dims if data.sizes[dim] > 1]
    axes = [dim for dim in swept if dim in varying]
    along = [dim for dim in _ALONG if dim in varying and dim not in axes]
    longest = sorted(axes, key=data.sizes.__getitem__, reverse=True)[:2]
    dims = [dim for dim in axes if dim in longest] if len(axes) > 1 else [*along, *axes][-2:]
    fixed = {dim: -1 if dim in along else 0 for dim in data.dims if dim not in (*dims, "replica")}
    notes = [_case(data, dim, n) for dim, n in fixed.items() if dim in varying or dim == "alpha"]
    data = data.isel(fixed)
    if "replica" in data.dims:
        notes.append(f"mean of {data.sizes['replica']} replicas")
        data = data.mean("replica", skipna=False)
    panel.set_title(", ".join(notes), fontsize=8)
    if not dims:
        panel.text(0.5, 0.5, f"{_label(data.name)} = {float(data):.6g}", ha="center", transform=panel.transAxes)
        panel.set_axis_off()
    elif len(axes) > 1:
        _map(panel, data, *dims)
    else:
        _curves(panel, data, dims[0], dims[1] if len(dims) > 1 else None)


def _is_worth_a_panel(data: xr.DataArray, swept: list[str]) -> bool:
    if "interval" in data.dims and len(swept) > 1:  # a schedule makes no map
        return False
    return int(data.notnull().all("replica" if "replica" in data.dims else []).sum()) > 1


def draw(data: xr.Dataset) -> Figure:
    swept = data.attrs.get("swept", "").split()
    names = [name for first in _FIRST for name in (first, f"{first}_mean") if name in data]
    names = names or [str(name) for name in data.data_vars if name != "status"][:1] or ["status"]
    others = [name for name in names[1:] if _is_worth_a_panel(data[name], swept)]
    shown = [names[0], *others[:2]]
    figure = Figure(figsize=(max(4.5, PAGE / 2 * len(shown)), 3.3), layout="constrained")
    figure.suptitle(textwrap.fill(data.attrs["title"], 60 * len(shown)), fontsize=9)
    for panel, name in zip(figure.subplots(1, len(shown), squeeze=False).flat, shown, strict=True):
        _panel(panel, data[name], swept)
    return figure
