"""One pass over an experiment's points: it checks them all, and finds their keys, cost and shapes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..spec.run import MAX_NUMBERS, Dimensions, Output, numbers_in
from ..spec.settings import SettingsError, located, suggestion
from .catalog import Catalog, Source, place_of
from .experiment import Experiment
from .keep import kept_outputs, on_offer

MAX_TOTAL_NUMBERS = 5_000_000_000  # in one experiment's file: 40 GB


class Cost(NamedTuple):
    seconds: float
    threads: int
    kept_bytes: float
    working_bytes: float  # for each thread


@dataclass
class Survey:
    keys: list[str] = field(default_factory=list)
    costs: list[Cost] = field(default_factory=list)
    sources: dict[int, list[Source]] = field(default_factory=dict)
    files: set[str] = field(default_factory=set)
    outputs: dict[str, Output] = field(default_factory=dict)  # what any point keeps
    dimensions: Dimensions = field(default_factory=dict)  # wide enough for every point


def folded_dims(experiment: Experiment) -> set[str]:
    """Axes of numbers. One that shares its name with a point's own dimension, as alpha can, replaces it."""
    return {axis.name for axis in experiment.axes if all(type(case.get(axis.name)) is float for case in axis.cases)}


def _widen(survey: Survey, outputs: Mapping[str, Output], dimensions: Dimensions, grids: dict[str, set[float]]) -> None:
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
    folded = folded_dims(experiment)
    each = numbers_in(survey.outputs, survey.dimensions | dict.fromkeys(folded, 1))
    if each > MAX_NUMBERS or each * len(experiment) > MAX_TOTAL_NUMBERS:
        raise SettingsError(
            f"the output would take {8e-9 * each * len(experiment):,.0f} GB, or {8e-9 * each:.2g} GB a point, past the"
            f" limit of {8e-9 * MAX_TOTAL_NUMBERS:.0f} GB or {8e-9 * MAX_NUMBERS:.1f} GB a point;"
            " name fewer variables in `keep`, or record at fewer times"
        )


def survey_points(catalog: Catalog, name: str) -> Survey:
    experiment, survey = catalog[name], Survey()
    offered: dict[str, Output] = {}
    grids: dict[str, set[float]] = {}
    layout, sizes = None, (0.0, 0.0)
    with located(place_of(name)):
        for index in range(len(experiment)):
            try:
                run, sources, key = catalog.point(name, index)
                seconds = run.checked_seconds()
                if layout != (layout := (run.outputs(), run.dimensions())):
                    run.check_size()
                    outputs, dimensions = layout
                    offered.update(on_offer(outputs))
                    kept = kept_outputs(outputs, experiment.keep)
                    _widen(survey, kept, dimensions, grids)
                    sizes = 8.0 * numbers_in(kept, dimensions), 24.0 * numbers_in(outputs, dimensions)
            except SettingsError as error:
                raise SettingsError(
                    f"{error} (at {experiment.describe_point(index)})" if experiment.axes else error
                ) from None
            if index & (index + 1) == 0:  # early and seldom, so that a huge sweep is refused at once
                survey.dimensions.update({dim: tuple(values) for dim, values in grids.items()})
                _check_total(experiment, survey)
            survey.keys.append(key)
            survey.costs.append(Cost(seconds, run.threads(), sizes[0], sizes[1] + run.working_bytes()))
            survey.files.update(run.files())
            if sources:
                survey.sources[index] = list(sources.values())
        survey.dimensions.update({dim: tuple(sorted(values)) for dim, values in grids.items()})
        _check_total(experiment, survey)
        for variable in experiment.keep or ():
            if variable not in offered:
                raise SettingsError(f"keep: there is no variable '{variable}'; {suggestion(variable, offered)}")
    return survey
