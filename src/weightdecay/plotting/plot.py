"""`wd.plot`."""

import xarray as xr
from matplotlib import pyplot, rc_context
from matplotlib.figure import Figure

from ..settings.base import SettingsError
from . import quick_look, together
from .quick.wording import plain
from .style import RC


def plot(*results: xr.Dataset, **named: xr.Dataset) -> Figure:
    """Draw the quick look at one result, or several results in the same panels.

    The figure is pyplot's, so `pyplot.show()` shows it and `figure.savefig(path)` saves it. Among
    several results, simulations are points with one standard error, and the others are lines.

    Parameters
    ----------
    results
        what `run` or another function returned, or a selection from it
    named
        more results, under their labels, as in `plot(theory=a, simulation=b)`
    """
    every = [*results, *named.values()]
    if not every or not all(isinstance(result, xr.Dataset) for result in every):
        raise SettingsError("plot: takes one or more Datasets, as in plot(theory, simulation)")
    with rc_context(RC):
        figure = pyplot.figure(layout="constrained")
        try:
            if len(every) == 1:
                return quick_look.draw(every[0], figure)
            labels = [*together.names_of(every)[: len(results)], *map(plain, named)]
            return together.draw(dict(zip(labels, every, strict=True)), figure)
        except SettingsError:
            pyplot.close(figure)
            raise
