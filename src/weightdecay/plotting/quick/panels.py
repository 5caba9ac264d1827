"""Curves and maps of a `Series`."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.patches import Patch
from matplotlib.ticker import AutoLocator

from ...settings.run import Status
from .series import DIVERGED, FAILED, INFINITE, NO_ESCAPE, Series
from .wording import name_text, value_texts

_MARKS = {DIVERGED: "x", FAILED: "s", NO_ESCAPE: "^", INFINITE: r"$\infty$"}
_SHADES = {DIVERGED: "#B2182B", FAILED: "#F4A582", NO_ESCAPE: "0.85", INFINITE: "black"}

Key = dict[str, Any]  # an artist for each kind of gap that has been drawn


def _spans_decades(values: np.ndarray) -> bool:
    """Say whether these values are better shown on a logarithmic scale."""
    return bool(values.size and values.min() >= 0 and values.max() > 30 * values.min() and np.median(values) > 0)


def scale_of(series: Series) -> Normalize:
    """Return a linear or a logarithmic scale that suits the series."""
    values = series.values.values[np.isfinite(series.values.values)]
    if "_opt" in series.name or not _spans_decades(values):
        return Normalize(values.min(), values.max()) if values.size else Normalize(0, 1)
    # An error that falls to rounding would flatten all the others.
    return LogNorm(max(values.min(), 1e-6 * np.percentile(values, 75)), values.max())


def set_scale(panel: Axes, scales: list[Normalize]) -> None:
    """Make the panel's vertical axis logarithmic, if one of the scales is and all are positive."""
    if any(isinstance(scale, LogNorm) for scale in scales) and all(float(scale.vmin or 0) > 0 for scale in scales):
        ends = np.array([(scale.vmin, scale.vmax) for scale in scales])
        panel.set(yscale="log", ylim=(ends.min() / 1.5, 1.5 * ends.max()))


def positions(values: xr.DataArray, dim: Hashable, axis: Any, as_cells: bool = False) -> np.ndarray:
    """Return where a coordinate's values go along an axis, and label and scale that axis to suit."""
    given = values[dim].values
    axis.set_label_text("" if dim == "point" else name_text(dim))
    if dim == "point" or given.dtype.kind not in "if" or (as_cells and len(given) <= 12):
        shown, texts = range(0, len(given), (len(given) - 1) // 12 + 1), value_texts(values, dim)
        crowded = axis.axis_name == "x" and sum(len(texts[n]) for n in shown) > 30
        axis.set_ticks(
            shown, [texts[n] for n in shown], fontsize=8, **({"rotation": 30, "ha": "right"} if crowded else {})
        )
        return np.arange(len(given))
    if given.min() > 0 and _spans_decades(given) and np.median(given) < 0.3 * given.max():
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    elif given.dtype.kind == "i" and axis.get_scale() == "linear":
        axis.get_major_locator().set_params(integer=True)
    return given


def curve(panel: Axes, series: Series, dim: Hashable, style: Mapping[str, Any], key: Key) -> None:
    """Draw one case of a series along `dim`. A style without a line gets error bars in place of a band."""
    x, y, errors = (
        positions(series.values, dim, panel.xaxis),
        series.values.values.ravel(),
        series.errors.values.ravel(),
    )
    gaps, style = {reason: where.values.ravel() for reason, where in series.gaps().items()}, dict(style)
    marks: dict[str, Any] = {"linestyle": "none", "color": style["color"], "markerfacecolor": "none", "markersize": 6}
    if dim == series.along:  # a NaN is padding here, or follows a divergence
        real = ~np.isnan(y)
        if real.any() and (series.status == Status.DIVERGED).any():
            (key[DIVERGED],) = panel.plot(x[real][-1], y[real][-1], marker=_MARKS[DIVERGED], **marks)
            del gaps[DIVERGED]
        gaps = {
            reason: where if reason == INFINITE else where & (x == x[-1]) & ~real.any()
            for reason, where in gaps.items()
        }
    else:
        real = np.ones(len(x), bool)
    for reason, where in gaps.items():
        if where.any():
            top = np.ones(where.sum())
            (key[reason],) = panel.plot(
                x[where], top, marker=_MARKS[reason], transform=panel.get_xaxis_transform(), clip_on=False, **marks
            )
            panel.update_datalim(np.column_stack([x[where], top]), updatey=False)

    x, y, errors = x[real], np.where(np.isinf(y), np.nan, y)[real], errors[real]
    if dim == "interval" and "interval_start" in series.values.coords and real.any():
        starts, ends = (series.values[name].values.ravel()[real] for name in ("interval_start", "interval_end"))
        x, y, errors = np.column_stack([starts, ends]).ravel(), y.repeat(2), errors.repeat(2)
        style["marker"] = None
        panel.xaxis.set(label_text=name_text("alpha"), major_locator=AutoLocator())
    if dim == "step" and "value" in series.values.coords:
        x = series.values["value"].values.ravel()[real]
        panel.xaxis.set(label_text=name_text(series.values["value"].setting), major_locator=AutoLocator())
    if dim == "point" or series.values[dim].dtype.kind not in "if":  # cases, with nothing between them
        style["linestyle"] = "none"
    if style["linestyle"] == "none":
        shown = slice(None, None, len(x) // 40 + 1 if dim == series.along else 1)
        panel.errorbar(x[shown], y[shown], errors[shown] if np.isfinite(errors).any() else None, **style)
    else:
        if len(x) > 30:
            style["marker"] = None
        panel.plot(x, y, **style)
        if np.isfinite(errors).any():
            panel.fill_between(x, y - errors, y + errors, color=style["color"], alpha=0.25, linewidth=0)
    panel.set(ylabel=name_text(series.name), xmargin=0.03)


def _edges(centres: np.ndarray, axis: Any) -> np.ndarray:
    """Return the edges of a map's cells, halfway between their centres on the axis's own scale."""
    scale = axis.get_transform()
    even = np.pad(scale.transform(centres.astype(float)), 1, "reflect", reflect_type="odd")
    return scale.inverted().transform((even[:-1] + even[1:]) / 2)


def colour_map(panel: Axes, series: Series, x: Hashable, y: Hashable, scale: Normalize, label: str, key: Key) -> None:
    """Draw a series over two dimensions, with a shade of its own for each reason that a cell has no number."""

    def cells(array: xr.DataArray) -> np.ndarray:
        return array.squeeze().transpose(y, x).values

    axes = (x, panel.xaxis), (y, panel.yaxis)
    edges = [_edges(positions(series.values, dim, axis, as_cells=True), axis) for dim, axis in axes]
    values, lowest = cells(series.values), float(scale.vmin or 0)
    mesh = panel.pcolormesh(*edges, values.clip(lowest), norm=scale)
    panel.figure.colorbar(mesh, extend="min" if (values < lowest).any() else "neither", label=label)
    for reason, where in series.gaps().items():
        if where.any():
            panel.pcolormesh(*edges, cells(where.where(where)), cmap=ListedColormap([_SHADES[reason]]))
            key[f"{reason} "] = Patch(facecolor=_SHADES[reason])  # beside its mark on any curves
