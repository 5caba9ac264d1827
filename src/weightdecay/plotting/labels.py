"""Words and numbers for titles and captions, taken from the data."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from pydantic_core import to_jsonable_python

from ..analysis.points import Points

SYMBOLS = {
    "alpha": "α", "eta": "η", "gamma": "γ", "sigma2": "σ²", "decay": "λ", "u2": "u²", "w2": "w²", "eta_v": "η_v",
    "gamma_v": "γ_v",
}  # fmt: skip
_ALWAYS = ("K", "M", "eta", "N")
_NEVER = ("rtol", "Q0", "R0", "bounds", "corpus", "max_iterations", "replicas")


def caption(figure: Figure, text: str) -> Figure:
    """Give a figure the caption that goes into its files and the report."""
    figure.set_label(" ".join(text.split()))
    return figure


def value_text(value: Any) -> str:
    """Return a setting's value in full, without JSON's quotes."""
    value = to_jsonable_python(value)
    if isinstance(value, list):
        return f"[{', '.join(map(value_text, value))}]"
    if not isinstance(value, Mapping):
        return f"{value:g}" if isinstance(value, float) else str(value)
    if value.keys() == {"alpha", "values", "shape"}:
        knots = map("{:g} at {:g}".format, value["values"], value["alpha"])
        return f"{value['shape']}: {', '.join(knots)}"
    return ", ".join(f"{key} {value_text(part)}" for key, part in value.items())


def settings_text(data: xr.Dataset, *only: str, **positions: int) -> str:
    """Return the main settings that all points share, or those at these `positions` of the swept dimensions.

    These are the network's size and rate, and whatever is not at its default, unless `only` names some.
    """
    points = Points(data)
    shared, fields = points.shared(positions), points.spec.model_fields
    if "M" in shared:
        shared["M"] = shared["M"] or shared.get("K")
    changed = [key for key in shared if key in _ALWAYS or shared[key] != fields[key].default]
    keys = only or [key for key in changed if key not in _NEVER and not (key in data.dims and key not in positions)]
    texts = {SYMBOLS.get(key, key): value_text(shared[key]) for key in keys if shared.get(key) is not None}
    phrases = (f"{name} = {text if len(text) <= 30 else '…'}" for name, text in texts.items())
    return ", ".join(phrases).replace("= from", "from")


def escape_text(escape: xr.DataArray) -> str:
    """Return the end of a sentence that says when the plateau ends."""
    return "does not end in the time shown" if np.isnan(escape) else f"ends at α = {escape:,.0f}"
