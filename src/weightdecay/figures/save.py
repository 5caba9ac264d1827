"""Drawing a figure into files."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import matplotlib
import xarray as xr
from matplotlib.figure import Figure

from ..atomic import replacing
from ..measures import EDITED_CONFIG
from ..spec.settings import SettingsError
from .style import RC


def save(draw: Callable[..., Figure], data: Mapping[str, str], outputs: Iterable[str]) -> None:
    """Call `draw` with each netCDF file of `data` under its name, and write each output."""
    with matplotlib.rc_context(RC), ExitStack() as stack:
        figure = draw(
            **{name: stack.enter_context(xr.open_dataset(path, engine="netcdf4")) for name, path in data.items()}
        )
        for output in map(Path, outputs):
            with replacing(output) as partial:
                undated = {"CreationDate": None} if output.suffix == ".pdf" else {}
                figure.savefig(partial, format=output.suffix[1:], metadata=undated)
            figure.set_layout_engine("none")  # the first output's layout serves the rest


def save_built_in(module: str, data: Mapping[str, str], outputs: Iterable[str]) -> None:
    """As `save`, for a figure's module, named from the package down."""
    draw = import_module(f"weightdecay.{module}").draw
    try:
        save(draw, data, outputs)
    except EDITED_CONFIG as error:
        raise SettingsError(f"{module} cannot be drawn from {', '.join(data)} as configured: {error!r}") from error
