"""The tasks that gather, draw and judge, in a worker."""

from pathlib import Path
from typing import Any

from ...figures import quick_look
from ...figures.save import save
from ...figures.save import save_built_in as figure
from ...store.index import Index
from ...store.names import STORE
from ...store.plan import Plan
from ...sweeps.cube import Cube, status_report
from ...sweeps.netcdf import write_netcdf
from ...sweeps.survey import survey_points
from ..recipes import data_recipe

__all__ = ["claims", "figure", "gather", "look"]


def gather(name: str, plan: list[Any], holders: list[str], code: str, output: str) -> tuple[str, str]:
    """Returns the recipe of what was written, and the report of its failed points."""
    keys = Plan.of(plan).keys()
    cube = Cube(keys.catalog, name, survey := survey_points(keys.catalog, name, keys))
    recipe, index = data_recipe(cube, code), Index.of(Path(STORE), holders)
    status = write_netcdf(Path(output), cube, lambda points: index.collect({n: survey.points[n] for n in points}))
    return recipe, status_report(cube.experiment, status)


def look(name: str, data: dict[str, str], outputs: list[str]) -> None:
    save(quick_look.draw, {"data": data[name]}, outputs)


def claims(modules: list[str], data: dict[str, str], outputs: list[str]) -> None:
    from ...claims.table import write_claims  # which most configs have no use for

    write_claims(modules, data, *outputs)
