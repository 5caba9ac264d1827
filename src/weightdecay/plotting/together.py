"""Several results in the same panels, such as a theory and its simulation."""

from collections.abc import Hashable, Mapping
from itertools import product

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..settings.base import SettingsError
from .quick.panels import Key, curve, scale_of, set_scale
from .quick.series import Series, evenly_spaced, main_variables
from .quick.wording import case_texts, setting_texts
from .quick_look import add_key
from .style import line, points

_MOST_CASES = 6


def names_of(results: list[xr.Dataset]) -> list[str]:
    """Return a label for each result: its kind and the settings in which it differs, numbered if need be."""
    kinds, settings = [data.attrs.get("kind", "") for data in results], [*map(setting_texts, results)]
    own = [[text for text in texts if not all(text in others for others in settings)] for texts in settings]
    detailed = [
        ", ".join([kind] * (len(set(kinds)) > 1) + texts) or kind for kind, texts in zip(kinds, own, strict=True)
    ]
    numbered = [f"{n}: {name}" for n, name in enumerate(detailed, start=1)]
    return next(names for names in (detailed, numbered) if len(set(names)) == len(names))


def _cases(series: Series, x: Hashable) -> dict[str, dict[Hashable, int]]:
    """Return the position of each curve by its label. The same case of another result has the same label."""
    dims = sorted((dim for dim in series.cases() if dim != x), key=str)
    choices = product(*(enumerate(case_texts(series.values, dim)) for dim in dims))
    return {
        ", ".join(text for _, text in choice): {dim: n for dim, (n, _) in zip(dims, choice, strict=True)}
        for choice in choices
    }


def _panel(panel: Axes, every: Mapping[str, Series], x: Hashable, key: Key) -> None:
    """Draw one variable of all the results. The style tells the results apart, and the colour their cases."""
    cases = {name: _cases(series, x) for name, series in every.items()}
    labels = [label for label in dict.fromkeys(label for own in cases.values() for label in own) if label]
    count = len(labels)
    if count > _MOST_CASES:  # those that can be compared come first
        labels = [label for label in labels if all(label in own for own in cases.values())] or labels
        labels = [labels[n] for n in evenly_spaced(len(labels), _MOST_CASES)]
    handles = []
    for n, (name, series) in enumerate(every.items()):
        style = points(n, markersize=3) if series.errors.notnull().any() else line(n)
        style |= {"color": "0.5"} if labels else {}
        handles.append(Line2D([], [], label=name, **style))
        for label, place in cases[name].items():
            if not label or label in labels:
                colour = {"color": line(labels.index(label))["color"]} if label else {}
                curve(panel, series.at(place), x, style | colour, key)
    handles += [Line2D([], [], label=label, **line(n, linestyle="-", linewidth=4)) for n, label in enumerate(labels)]
    panel.legend(handles=handles, fontsize=8, title=f"{len(labels)} of {count} cases" if len(labels) < count else None)
    set_scale(panel, [*map(scale_of, every.values())])


def draw(results: Mapping[str, xr.Dataset], figure: Figure) -> Figure:
    """Draw the variables that these labelled results share, and return the figure."""
    first, *others = results.values()
    columns = []
    for name in (name for name in main_variables(first) if all(name in main_variables(data) for data in others)):
        every = {label: Series.of(data, name) for label, data in results.items()}
        leader = next(iter(every.values()))
        shared = [
            dim for dim in (leader.along, *leader.cases()) if all(dim in one.values.dims for one in every.values())
        ]
        if shared and not all(series.is_constant() for series in every.values()):
            columns.append((every, shared[0]))
    if not columns:
        raise SettingsError("the results share no variable that varies along a dimension that they all have")
    figure.set_size_inches(max(5.5, 4.2 * len(columns)), 3.8)
    key = Key()
    for panel, (every, x) in zip(figure.subplots(1, len(columns), squeeze=False).flat, columns, strict=True):
        _panel(panel, every, x, key)
    add_key(figure, key, [])
    shared_settings = [text for text in setting_texts(first) if all(text in setting_texts(data) for data in others)]
    figure.suptitle(", ".join(shared_settings), fontsize=10, wrap=True)
    return figure
