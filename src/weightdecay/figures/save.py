"""Drawing a figure into files."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

import matplotlib
import xarray as xr
from matplotlib.figure import Figure

from ..atomic import replacing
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
