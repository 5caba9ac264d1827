"""Drawing a figure into files."""

import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from importlib import import_module
from inspect import getdoc, getmodule
from pathlib import Path

import matplotlib
import xarray as xr
from matplotlib.figure import Figure

from ..atomic import replacing
from ..spec.settings import SettingsError
from .style import RC


def save(draw: Callable[..., Figure], data: Mapping[str, str], outputs: Iterable[str]) -> None:
    """Call `draw` with each netCDF file of `data` under its name, and write each output.

    The files carry the figure's caption, or else the docstring of the module that drew it.
    """
    with matplotlib.rc_context(RC), ExitStack() as stack:
        figure = draw(
            **{name: stack.enter_context(xr.open_dataset(path, engine="netcdf4")) for name, path in data.items()}
        )
        caption = figure.get_label() or " ".join((getdoc(getmodule(draw)) or "").split())
        metadata = {"png": {"Description": caption}, "pdf": {"Subject": caption, "CreationDate": None}}
        for output in map(Path, outputs):
            with replacing(output) as partial:
                figure.savefig(partial, format=output.suffix[1:], metadata=metadata.get(output.suffix[1:]))
            figure.set_layout_engine("none")  # the first output's layout serves the rest


def save_built_in(module: str, data: Mapping[str, str], outputs: Iterable[str]) -> None:
    """As `save`, for a figure's module, named from the package down."""
    source = import_module(f"weightdecay.{module}")
    try:
        save(source.draw, data, outputs)
    except (LookupError, AttributeError, ValueError) as error:  # how xarray says that the data lack something
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == source.__file__
        ]
        if not lines:
            raise
        raise SettingsError(
            f"{module} cannot be drawn from {', '.join(data)}: {error!r}, at line {lines[-1]} of {source.__file__}."
            " If those experiments are as shipped, the fault is in the figure's code"
        ) from error
