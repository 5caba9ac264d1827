"""The parts of the learning rule that a scenario uses: their code, their constants, and the place of their state."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from ..compiled.hooks import address
from ..compiled.lanes import padded
from ..model.rules import EQUATION_STAGES, RATE_NAMES, RULE, UPDATE_STAGES
from ..model.schedules import Schedules
from ..settings.base import SettingsError
from ..settings.parts import PARTS, Shape, Solver, Variable, parts_of
from ..settings.scenario import START_SETTINGS, Scenario
from ..settings.schedule import Schedule

# The model carries out these settings itself. Any other must be claimed by a part.
_NETWORKS = {"K", "M", "activation", "teacher_activation", "T", "teacher_correlation", "v0", "v_teacher"}
_EXAMPLES = {"sigma2", "hidden_sigma2", "batch", "spectrum"}
_DESCENT = {"eta", "gamma", "eta_v", "gamma_v"}
_RATE_COUNT = padded(len(RATE_NAMES))


@cache
def code_of(name: str) -> ModuleType:
    """Return the file of a part, after checking that it has code for every solver that the part claims."""
    module, part = import_module(f"..model.rules.{name}", __package__), PARTS[name]
    at_finite_N = (*UPDATE_STAGES, "edit_weight_gradient")
    for solver in part.solvers:
        stages = EQUATION_STAGES if solver == Solver.EQUATIONS else at_finite_N
        if not any(hasattr(module, stage) for stage in stages):
            raise TypeError(f"the part {name} claims {solver.value}, but defines none of {', '.join(stages)}")
    if Solver.OVERLAP_CHAIN in part.solvers and any(own.shape == Shape.EACH_WEIGHT for own in part.state.values()):
        raise TypeError(f"the part {name} keeps a number for each weight, so it cannot claim the overlap chain")
    if hasattr(module, "rates_adjoint") and any(hasattr(module, stage) for stage in EQUATION_STAGES[1:]):
        raise TypeError(f"the part {name} edits L or D, so `rates_adjoint` would not give all of its derivative")
    return module


def _refuse_unclaimed_settings(scenario: Scenario) -> None:
    given = scenario.model_fields_set & Scenario.model_fields.keys()
    for key in given.difference(_NETWORKS, _EXAMPLES, _DESCENT, START_SETTINGS):
        if not any(key in part.settings for part in PARTS.values()):
            raise SettingsError(f"{key}: no part of the learning rule carries out this setting")


class Place(NamedTuple):
    """Where one variable of a part is."""

    variable: Variable
    is_vector: bool
    first: int  # This is the index of the first student's vector, or else of the row of scalars.


class RuleLayout:
    """The parts of one scenario. Their vectors follow those of the two networks, and their scalars follow row 0."""

    def __init__(self, scenario: Scenario, at_finite_N: bool) -> None:
        _refuse_unclaimed_settings(scenario)
        self.scenario, self.parts = scenario, parts_of(scenario)
        self.code = [code_of(name) for name in self.parts]
        self.moves_teachers = any(part.moves_teachers for part in self.parts.values())

        self.vectors, self.scalar_rows = scenario.K + scenario.all_teachers, 1
        self.places: dict[str, Place] = {}
        for part in self.parts.values():
            for name, variable in part.state.items():
                if variable.shape == Shape.VECTOR or (variable.shape == Shape.EACH_WEIGHT and at_finite_N):
                    self.places[name] = Place(variable, True, self.vectors)
                    self.vectors += scenario.K
                else:
                    self.places[name] = Place(variable, False, self.scalar_rows)
                    self.scalar_rows += 1

    def new_record(self) -> tuple[np.ndarray, np.ndarray]:
        """Return a record of `RULE` with the parts' constants and places, and a view of its rates as plain numbers."""
        memory = np.zeros(RULE.itemsize // 8)
        record = memory.view(RULE)
        for part in self.parts.values():
            for name, value_for in part.constants.items():
                record[name] = value_for(self.scenario)
        for name, place in self.places.items():
            record[name] = place.first
        return record, memory[:_RATE_COUNT]

    def new_hooks(self, stages: Sequence[str]) -> np.ndarray:
        """Return an empty table for the addresses of the parts' functions, which `fill_hooks` completes."""
        return np.zeros((len(stages), len(self.code)), np.uint64)

    def fill_hooks(self, hooks: np.ndarray, stages: Sequence[str], *arguments: Any) -> None:
        """Compile each part's function for each stage, for arguments like these, and put its address in the table."""
        for n, module in enumerate(self.code):
            hooks[:, n] = [address(getattr(module, stage, None), *arguments) for stage in stages]

    def functions(self, name: str) -> list[Any]:
        """Return the function of that name from each part that has one."""
        return [getattr(module, name) for module in self.code if hasattr(module, name)]

    def rows_of(self, *shapes: Shape) -> tuple[int, ...]:
        """Return the rows of scalars that hold variables of these shapes."""
        places = self.places.values()
        return tuple(place.first for place in places if place.variable.shape in shapes and not place.is_vector)

    def copies_of_weights(self) -> list[Place]:
        """Return the places of the variables that start as copies of the weights."""
        return [place for place in self.places.values() if place.variable.starts_at_weights]


def schedules_of(scenario: Scenario, extra_edges: Sequence[float] = ()) -> Schedules:
    """Return all of a scenario's rates on common segments, which are also cut at `extra_edges`."""
    rates = [getattr(scenario, name) if name != "task" or scenario.switch_at else 0.0 for name in RATE_NAMES]
    knots = sorted({0.0, *extra_edges}.union(*(rate.alpha for rate in rates if isinstance(rate, Schedule))))
    values, slopes = np.zeros((2, len(knots), _RATE_COUNT))
    for column, rate in enumerate(rates):
        values[:, column] = rate(knots) if isinstance(rate, Schedule) else rate
        if isinstance(rate, Schedule) and rate.shape == "lines":
            slopes[:-1, column] = np.diff(values[:, column]) / np.diff(knots)
    return Schedules(np.array([*knots, np.inf]), values, slopes)
