"""Labels for any variable or case. A user's text is never read as mathematics."""

import json
from collections.abc import Hashable
from typing import Any

import xarray as xr

from ..labels import SYMBOLS, settings_text, value_text

_LONGEST = 36
_NAMES = SYMBOLS | {"eps_g": r"$\epsilon_g$", "escape_alpha": "α at escape", "gamma_opt": "best γ", "eta_opt": "best η"}


def plain(text: str) -> str:
    """Return a text that matplotlib will not read as mathematics."""
    return text.replace("$", r"\$")


def name_text(name: Hashable) -> str:
    """Return the label of a variable or a setting, which is its symbol if it has one."""
    return _NAMES.get(str(name), plain(str(name).removesuffix("_case")))


def _in_full(value: Any) -> str:
    """Return the text of a coordinate's value, which may itself be JSON."""
    is_json = isinstance(value, str) and value.startswith(("[", "{"))
    try:
        return value_text(json.loads(value) if is_json else value)
    except ValueError:  # a path, say, that only looks like it
        return str(value)


def _shortened(texts: list[str]) -> list[str]:
    """Return the texts, with long ones cut to where they differ, and numbered if that is not enough."""
    if max(map(len, texts)) <= _LONGEST:
        return texts
    alike = next(
        (n for n, letters in enumerate(zip(*texts, strict=False)) if len(set(letters)) > 1), min(map(len, texts))
    )
    first = max(texts[0].rfind(" ", 0, alike), 0)
    cuts = ["…" * (first > 0) + text[first:] for text in texts]
    cuts = [cut if len(cut) <= _LONGEST else f"{cut[: _LONGEST - 1]}…" for cut in cuts]
    return cuts if len(set(cuts)) == len(set(texts)) else [f"no. {n}: {cut}" for n, cut in enumerate(cuts)]


def value_texts(values: xr.DataArray, dim: Hashable) -> list[str]:
    """Return a different label for each position along a dimension."""
    if dim == "point":
        settings = [name for name, about in values.coords.items() if about.dims == (dim,) and name != dim]
        columns = {name_text(name): _shortened([*map(_in_full, values[name].values.tolist())]) for name in settings}
        varying = [[f"{name} = {text}" for text in texts] for name, texts in columns.items() if len(set(texts)) > 1]
        varying.sort(key=lambda column: max(map(len, column)))
        for count in range(len(varying), 0, -1):  # as many of the settings as fit
            texts = [", ".join(row) for row in zip(*varying[:count], strict=True)]
            if max(map(len, texts)) <= _LONGEST and len(set(texts)) == len(texts):
                return [*map(plain, texts)]
        return [f"point {number}" for number in values[dim].values]
    given = values[dim].values.tolist()
    texts = [*map(_in_full, given)]
    return [*map(plain, _shortened(texts if len(set(texts)) == len(texts) else [*map(str, given)]))]


def case_texts(values: xr.DataArray, dim: Hashable) -> list[str]:
    """Return a label such as "γ = 0.01" for each position along a dimension."""
    return [text if dim == "point" else f"{name_text(dim)} = {text}" for text in value_texts(values, dim)]


def setting_texts(data: xr.Dataset) -> list[str]:
    """Return the main settings of a result, with those that have been selected from a sweep."""
    chosen = [dim for dim in data.attrs.get("swept", "").split() if dim in data.coords and dim not in data.dims]
    shared = plain(settings_text(data)).split(", ") if "settings" in data.attrs else []
    return shared + [text for dim in chosen for text in case_texts(data[dim].expand_dims(dim), dim)]
