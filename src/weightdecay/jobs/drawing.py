"""What the scripts of all figures share: opening the data, and saving the figure with its caption."""

import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import matplotlib
import xarray as xr
from matplotlib.figure import Figure

from ..atomic import replacing
from ..plotting.style import RC
from ..settings.base import SettingsError
from .logs import logging_to


def save(draw: Callable[..., Figure], data: Mapping[str, str], outputs: Iterable[str]) -> None:
    """Call `draw` with each netCDF file of `data` as a keyword argument, and write the figure to each output."""
    with matplotlib.rc_context(RC), ExitStack() as stack:
        figure = draw(
            **{name: stack.enter_context(xr.open_dataset(path, engine="netcdf4")) for name, path in data.items()}
        )
        caption = figure.get_label()
        metadata = {"png": {"Description": caption}, "pdf": {"Subject": caption, "CreationDate": None}}
        for output in map(Path, outputs):
            with replacing(output, sole_writer=True) as partial:
                figure.savefig(partial, format=output.suffix[1:], metadata=metadata.get(output.suffix[1:]))
            figure.set_layout_engine("none")  # the first output's layout serves the rest


def draw_job(draw: Callable[..., Figure], snakemake: Any) -> None:
    """Do the job of a figure's rule: call `draw` with the named inputs as Datasets, and save it to the outputs."""
    data = dict(snakemake.input.items())
    with logging_to(snakemake.log[0]):
        try:
            save(draw, data, snakemake.output)
        except (LookupError, AttributeError, ValueError) as error:  # how xarray says that the data lack something
            frames = traceback.extract_tb(error.__traceback__)
            in_script = [frame.line for frame in frames if frame.filename == draw.__code__.co_filename]
            if not in_script:
                raise
            raise SettingsError(
                f"{Path(snakemake.output[0]).stem} cannot be drawn from {', '.join(data)}: {error!r}, at"
                f" `{in_script[-1]}`. If those experiments are as shipped, the fault is in the figure's script"
            ) from error
