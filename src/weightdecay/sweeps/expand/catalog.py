"""A set of experiments that may refer to each other."""

import re
from collections.abc import Container, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from ...settings.base import SettingsError, located, suggestion
from ...settings.run import Run
from ...settings.scenario import Scenario
from .axes import POINT, label, parse_case
from .experiment import Experiment
from .keep import kept_outputs
from .references import Reference, needs

Source = tuple[str, int]  # an experiment, and one of its points


def _check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name) or ".." in name:
        raise SettingsError(
            "the name becomes a file name, so it takes up to 100 letters, digits, '_', '-' and '.',"
            " and no slash, space or '..'"
        )


def place_of(name: str) -> str:
    """Return the words with which an error message names an experiment."""
    return f"experiment {name!r}" if name else "experiment"


class Catalog(dict[str, Experiment]):
    """Experiments by name, each after those that it refers to. One that `wd.run` is given directly has the name ""."""

    def __init__(self, entries: Mapping[str, Any]) -> None:
        parsed = {}
        for name, entry in entries.items():
            with located(place_of(name)):
                if name:
                    _check_name(name)
                parsed[name] = Experiment.parse(entry)
                for key, (source, _) in parsed[name].sources:
                    if source not in entries:
                        others = [other for other in entries if other not in ("", name)]
                        raise SettingsError(f"{key}: there is no experiment '{source}'; {suggestion(source, others)}")
        self.uses = {name: sorted({source for _, (source, _) in parsed[name].sources}) for name in parsed}
        try:
            super().__init__((name, parsed[name]) for name in TopologicalSorter(self.uses).static_order())
        except CycleError as error:
            cycle = error.args[1][::-1]
            key = next(key for key, (source, _) in parsed[cycle[0]].sources if source == cycle[1])
            raise SettingsError(
                f"{place_of(cycle[0])}: {key}: the references form a cycle: {' → '.join(cycle)}"
            ) from None
        self._positions: dict[tuple[str, str], dict[str, int]] = {}

    def _needed_for(self, name: str) -> dict[str, Experiment]:
        """Return the experiments that this one depends on, followed by itself."""
        needed: dict[str, Experiment] = {}
        for source in self.uses[name]:
            needed |= self._needed_for(source)
        return needed | {name: self[name]}

    def part_for(self, name: str) -> "Catalog":
        """Return the smallest catalog from which this experiment can be run."""
        return Catalog(self._needed_for(name))

    def with_sources(self, name: str) -> dict[str, Any]:
        """Return the settings in full, as plain values, of an experiment and of all that it depends on."""
        return {other: experiment.plain() for other, experiment in self._needed_for(name).items()}

    def point(self, name: str, index: int) -> tuple[Run, dict[str, Source]]:
        """Return a point's settings, and for each setting that is a reference, the point that it refers to."""
        run, references = self[name].point(index)
        sources = {}
        for key in sorted(references):
            with located(key):
                sources[key] = references[key].experiment, self._locate(references[key], run, references)
                self._check_fit(key, references[key].experiment, self.point(*sources[key])[0], run)
        return run, sources

    def _locate(self, reference: Reference, run: Run, unknown: Container[str]) -> int:
        """Return the index of the point that a reference picks.

        Along an axis that `at` leaves out, it is the point with the run's own value of that setting. That does not work
        for the settings in `unknown`, which are references themselves.
        """
        name, source, at = reference.experiment, self[reference.experiment], dict(reference.at)
        for key in at.keys() - (swept := [axis.name for axis in source.axes]):
            raise SettingsError(f"at: '{name}' does not sweep {key}; {suggestion(key, swept)}")
        position = []
        for axis in source.axes:
            if (name, axis.name) not in self._positions:
                values = range(len(axis.cases)) if axis.name == POINT else (case[axis.name] for case in axis.cases)
                self._positions[name, axis.name] = {label(value): n for n, value in enumerate(values)}
            if axis.name not in at and (axis.name not in type(run).model_fields or axis.name in unknown):
                raise SettingsError(f"'{name}' sweeps {axis.name}, so pick a value with `at: {{{axis.name}: ...}}`")
            value = at[axis.name] if axis.name in at else getattr(run, axis.name)
            wanted = label(value if axis.name == POINT else parse_case(source.spec, axis.name, value))
            if wanted not in self._positions[name, axis.name]:
                raise SettingsError(f"'{name}' has no point with {axis.name} = {wanted}; pick one with `at`")
            position.append(self._positions[name, axis.name][wanted])
        return int(np.ravel_multi_index(position, source.shape)) if position else 0

    def _check_fit(self, key: str, name: str, source: Run, run: Run) -> None:
        """Refuse a reference whose source cannot give the run its setting `key`."""
        outputs = kept_outputs(source.outputs(), self[name].keep)
        for variable in needs(key, source, run):
            if variable not in outputs:
                raise SettingsError(
                    f"needs {variable}, which '{name}' does not {'keep' if variable in source.outputs() else 'give'}"
                )
            for dim in {"replica", "step"}.intersection(outputs[variable].dims):
                raise SettingsError(f"'{name}' has a result for each {dim}, and not one to use")
        assert isinstance(source, Scenario)
        assert isinstance(run, Scenario)
        if key != "start":
            if not hasattr(run, "alpha"):
                raise SettingsError(f"kind {run.kind} needs a constant, not a schedule")
        elif run.Q0 or run.R0:
            raise SettingsError("comes from another experiment, so leave out Q0 and R0")
        elif source.spectrum or run.spectrum:
            raise SettingsError("cannot be handed on with a `spectrum`, since a result lacks each shell's overlaps")
        elif source.switch_at or run.switch_at:
            raise SettingsError("cannot be handed on between tasks; put all the switches in one run's `switch_at`")
        elif source.K != run.K or not np.array_equal(source.overlaps().T, run.overlaps().T):
            raise SettingsError(f"'{name}' has another K, M or T")
