"""One pass over an experiment's points: it checks them all, and finds the shape that holds them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...settings.base import SettingsError, located, suggestion
from ...settings.nettalk import DOWNLOADED_CORPUS
from ...settings.run import MAX_NUMBERS, Dimensions, Output, numbers_in
from ..keys import Keys
from ..kinds import check_files
from .catalog import Catalog, place_of
from .experiment import Experiment
from .keep import on_offer
from .points import Point, points_of

MAX_TOTAL_NUMBERS = 5_000_000_000  # in one experiment's file: 40 GB


@dataclass
class Survey:
    """All the points of an experiment, and the variables and dimensions that hold any of them."""

    points: list[Point] = field(default_factory=list)
    outputs: dict[str, Output] = field(default_factory=dict)  # what any point keeps
    dimensions: Dimensions = field(default_factory=dict)  # wide enough for every point

    def files(self) -> set[str]:
        """Return the files that any point reads."""
        return {path for point in self.points for path in point.files}


def folded_dims(experiment: Experiment) -> set[str]:
    """Return the axes whose cases are numbers. One that has the name of a point's own dimension replaces it.

    A sweep over `alpha`, for example, gives one dimension `alpha` and not two.
    """
    return {axis.name for axis in experiment.axes if all(type(case.get(axis.name)) is float for case in axis.cases)}


def _widen(survey: Survey, outputs: Mapping[str, Output], dimensions: Dimensions, grids: dict[str, set[float]]) -> None:
    """Make the survey's variables and dimensions large enough for one more shape of point."""
    for name, output in outputs.items():
        if survey.outputs.setdefault(name, output).dims != output.dims:
            raise SettingsError(f"{name} would have other dimensions here; give a list at every point, or at none")
    for dim, values in dimensions.items():
        if any(dim in output.dims for output in outputs.values()):
            known = survey.dimensions.setdefault(dim, values)
            if isinstance(values, tuple):
                grids.setdefault(dim, set()).update(values)
            elif isinstance(known, int):
                survey.dimensions[dim] = max(known, values)


def _check_total(experiment: Experiment, survey: Survey) -> None:
    """Refuse an experiment whose file would be past the limit of size."""
    folded = folded_dims(experiment)
    each = numbers_in(survey.outputs, survey.dimensions | dict.fromkeys(folded, 1))
    if each > MAX_NUMBERS or each * len(experiment) > MAX_TOTAL_NUMBERS:
        raise SettingsError(
            f"the output would take {8e-9 * each * len(experiment):,.0f} GB, or {8e-9 * each:.2g} GB a point, past the"
            f" limit of {8e-9 * MAX_TOTAL_NUMBERS:.0f} GB or {8e-9 * MAX_NUMBERS:.1f} GB a point;"
            " name fewer variables in `keep`, or record at fewer times"
        )


def survey_points(catalog: Catalog, name: str, keys: Keys | None = None) -> Survey:
    """Check every point of an experiment, and return the survey. Only the store needs `keys`."""
    experiment, survey = catalog[name], Survey()
    offered: dict[str, Output] = {}
    grids: dict[str, set[float]] = {}
    with located(place_of(name)):
        for index, point in enumerate(points_of(catalog, name, range(len(experiment)), keys)):
            if not survey.points or point.layout is not survey.points[-1].layout:
                offered.update(on_offer(point.layout.outputs))
                with experiment.at_point(index):
                    _widen(survey, point.layout.kept, point.layout.dimensions, grids)
            survey.points.append(point)
            is_power_of_two = len(survey.points).bit_count() == 1
            if is_power_of_two:  # early and seldom, so that a huge sweep is refused at once
                survey.dimensions.update({dim: tuple(values) for dim, values in grids.items()})
                _check_total(experiment, survey)
        survey.dimensions.update({dim: tuple(sorted(values)) for dim, values in grids.items()})
        _check_total(experiment, survey)
        for variable in experiment.keep or ():
            if variable not in offered:
                raise SettingsError(f"keep: there is no variable '{variable}'; {suggestion(variable, offered)}")
    return survey


def check_files_of(catalog: Catalog, name: str, survey: Survey) -> None:
    """Refuse an experiment whose files are missing, or cannot serve it. Only one that is to run needs them."""
    with located(place_of(name)):
        for path in survey.files() - {DOWNLOADED_CORPUS}:
            if not Path(path).is_file():
                raise SettingsError(f"there is no file {Path(path).absolute()}")
        for index, point in enumerate(survey.points):
            if point.files:
                with catalog[name].at_point(index):
                    check_files(catalog.point(name, index)[0])
