"""A first look at any experiment: curves for one swept axis, maps too for two, and rows for the others."""

import textwrap
from collections.abc import Hashable
from math import prod
from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..settings.run import Status
from .labels import caption
from .quick.panels import Key, colour_map, curve, scale_of, set_scale
from .quick.series import Series, evenly_spaced, main_variables
from .quick.wording import case_texts, name_text, plain, setting_texts
from .style import line, points

_MOST_CURVES, _MOST_ROWS = 8, 6


def _counted(shown: int, count: int, what: str) -> list[str]:
    """Return a note such as "8 of 20 curves", or no note if all are shown."""
    return [f"{shown} of {count} {what}"] if shown < count else []


def _curves(panel: Axes, series: Series, x: Hashable, across: list[Hashable], key: Key) -> None:
    """Draw a series against `x`. Colours tell the cases of one dimension apart, and dashes those of a second."""
    limits = (_MOST_CURVES,) if len(across) < 2 else (4, 3)
    shown = [evenly_spaced(series.values.sizes[dim], most) for dim, most in zip(across, limits, strict=False)]
    for ranks in np.ndindex(*map(len, shown)):
        n = ranks[0] if ranks else 0
        style = points(n) | line(n) | ({"linestyle": line(ranks[1])["linestyle"], "marker": None} if ranks[1:] else {})
        if shown and len(shown[0]) > 6:
            style["color"] = colormaps["viridis"](0.9 * n / (len(shown[0]) - 1))
        place = {dim: chosen[rank] for dim, chosen, rank in zip(across, shown, ranks, strict=True)}
        if across and not any(ranks[1:]):
            style["label"] = case_texts(series.values, across[0])[place[across[0]]]
        curve(panel, series.at(place), x, style, key)
    if across:
        handles = panel.get_legend_handles_labels()[0]
        for n, position in enumerate(shown[1] if across[1:] else []):
            handles.append(Line2D([], [], **line(n, color="0.5"), label=case_texts(series.values, across[1])[position]))
        left_out = _counted(prod(map(len, shown)), prod(series.values.sizes[dim] for dim in across), "curves")
        panel.legend(
            handles=handles, title="".join(left_out), fontsize=7, title_fontsize=7, ncols=1 + (len(handles) > 8)
        )


def _constant_text(series: Series) -> str:
    """Return the text that stands in for a panel, for a variable that does not vary."""
    reasons = [reason for reason, where in series.gaps().items() if where.any()]
    if series.values.isnull().all():
        return f"{name_text(series.name)}: {', '.join(reasons) or 'none'}"
    error = f" ± {series.errors.max():.2g}" if series.errors.notnull().any() else ""
    return f"{name_text(series.name)} = {series.values.max():.6g}{error}"


def _columns(varying: list[Series], cases: list[Hashable]) -> list[tuple[Series, str]]:
    """Return the series in each column of panels, with its colour bar's label if it is drawn as a map."""
    columns = []
    for series in varying:
        is_plane = len(cases) == 2 and set(cases) <= set(series.cases())
        columns.append((series, name_text(series.name) if is_plane and not series.along else ""))
        if is_plane and series is varying[0] and series.along and series.along != "interval":
            columns.append((series.final(), f"{name_text(series.name)} at the last {name_text(series.along)}"))
    return columns


def title(figure: Figure, data: xr.Dataset, settings: list[str]) -> str:
    """Give the figure a title with the experiment's name, kind and settings, and return its text."""
    name = plain(Path(data.encoding["source"]).stem) if "source" in data.encoding else ""
    heading = f"{name} ({data.attrs.get('kind')})" if name else data.attrs.get("kind", "")
    text = ": ".join(filter(None, [heading, ", ".join(filter(None, settings))]))
    figure.suptitle(textwrap.fill(text, int(15 * figure.get_figwidth())), fontsize=10)
    return text


def add_key(figure: Figure, key: Key, notes: list[str]) -> None:
    """Add a legend below the panels that says what the marks mean, and what is not drawn."""
    text = textwrap.fill("; ".join(notes), int(17 * figure.get_figwidth()))
    if key or notes:
        figure.legend([*key.values()], [*key], loc="outside lower center", ncols=max(len(key), 1), title=text)


def draw(data: xr.Dataset, figure: Figure | None = None) -> Figure:
    """Return the quick look at a result, drawn into `figure` if one is given."""
    figure = figure or Figure(layout="constrained")
    every = [Series.of(data, name) for name in main_variables(data)]
    varying = [series for series in every if not series.is_constant()]
    dims = sorted(varying[0].cases() if varying else [], key=lambda dim: -data.sizes[dim])
    varying = [series for series in varying if set(series.cases()) <= set(dims)][:3]
    cases, others = dims[:2], {dim: data.sizes[dim] for dim in dims[2:]}
    count = prod(others.values())
    every_row = [dict(zip(others, place, strict=True)) for place in np.ndindex(*others.values())]
    rows = [every_row[n] for n in evenly_spaced(count, _MOST_ROWS)]
    columns, key = _columns(varying, cases), Key()
    constants = [_constant_text(series) for series in every if series.is_constant()]

    figure.set_size_inches(max(4.8, 3.7 * len(columns)), 0.8 + 2.7 * len(rows) if columns else 1.6)
    for row, place in enumerate(rows):
        for column, (whole, label) in enumerate(columns):
            panel = figure.add_subplot(len(rows), len(columns), row * len(columns) + column + 1)
            series, across = whole.at(place), [dim for dim in cases if dim in whole.cases()]
            panel.set_title(
                ", ".join(case_texts(whole.values, dim)[n] for dim, n in place.items() if dim in whole.cases()),
                fontsize=9,
            )
            if label:
                colour_map(panel, series, cases[0], cases[1], scale_of(series), label, key)
            elif x := series.along or next(iter(across), None):
                _curves(panel, series, x, [dim for dim in across if dim != x], key)
                set_scale(panel, [scale_of(series)])
                if not across and f"{series.name}_baseline" in data:
                    curve(
                        panel, Series.of(data, f"{series.name}_baseline"), x, line(1, label="without the schedule"), key
                    )
                    panel.set(ylabel=name_text(series.name))
                    panel.legend()
    notes = _counted(len(rows), count, "rows")
    statuses = data.get("status", xr.DataArray(0)).values
    notes += [
        f"{failed} of {statuses.size} points: {status.name.lower().replace('_', ' ')}"
        for status in Status
        if status and (failed := (statuses == status).sum())
    ]
    if any(series.errors.notnull().any() for series in varying):
        notes.append("means over replicas, with one standard error")
    if not columns:
        figure.text(0.5, 0.4, "\n".join(constants), ha="center", va="center")
    add_key(figure, key, notes + constants if columns else [])
    times = [text for dim in ("alpha", "time") if data.sizes.get(dim) == 1 for text in case_texts(data[dim], dim)]
    return caption(figure, f"A quick look at {title(figure, data, setting_texts(data) + times)}.")
