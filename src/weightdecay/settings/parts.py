"""What each part of the learning rule declares: its settings, its own state, and the solvers that it is valid for.

Plain gradient descent with weight decay needs no part. Everything else, such as momentum or dropout, is a part that
changes one thing about it. A part's mathematics is in the file of the same name in `model/rules/`. The declarations
stand here so that a config can be checked, and its cost estimated, without loading numba.
"""

from collections.abc import Callable, Mapping
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

from .base import SettingsError

if TYPE_CHECKING:  # The kernels import this file, and an edit to the scenario's settings should not recompile them.
    from .scenario import Scenario


class Solver(Enum):
    """The three ways to follow a network. `optimize` and the fixed points build on the equations."""

    EQUATIONS = "the limit of many inputs"
    OVERLAP_CHAIN = "the overlap chain"
    LITERAL_SGD = "literal SGD"


class Shape(Enum):
    """What a part can keep for each student."""

    VECTOR = "a vector of N components, which has overlaps with all the other vectors"
    EACH_WEIGHT = "a positive number for each weight; in the equations, all the weights of a student share one"
    OUTPUT = "a number for the output weight"
    POSITIVE_OUTPUT = "a positive number for the output weight"


class Variable(NamedTuple):
    """One piece of a part's state. A vector, or a number for the output weight, can start as a copy of the weights."""

    shape: Shape
    starts_at_weights: bool = False  # Otherwise it starts at zero.


class Part(NamedTuple):
    """The declaration of one part. The names in `state`, `constants` and `temporaries` become fields of `rule`."""

    settings: tuple[str, ...]  # These are the settings of `Scenario` that it carries out. Errors name the first.
    is_used: Callable[["Scenario"], bool]
    solvers: frozenset[Solver]  # Every other solver refuses a scenario that uses the part.
    state: Mapping[str, Variable] = {}
    constants: Mapping[str, Callable[["Scenario"], float]] = {}
    temporaries: tuple[str, ...] = ()  # These are numbers that one of its functions leaves for another.
    refusal: str = "cannot carry out this setting"  # This follows the name of a solver that refuses it.
    moves_teachers: bool = False
    changes_labels: bool = False  # The label of a given input changes with time.
    needs_F_square: bool = False  # It needs the mean square of the output weights' gradient.


EVERY_SOLVER = frozenset(Solver)

# The parts act in this order.
PARTS = {
    "tasks": Part(
        settings=("switch_at", "tasks", "task_overlap"),
        is_used=lambda scenario: scenario.task_count > 1,
        solvers=EVERY_SOLVER,
        constants={"units_per_task": lambda scenario: scenario.teachers},
        changes_labels=True,
    ),
    "drifting_teacher": Part(
        settings=("teacher_drift",),
        is_used=lambda scenario: scenario.teacher_drift > 0,
        solvers=EVERY_SOLVER,
        constants={"teacher_drift": lambda scenario: scenario.teacher_drift},
        moves_teachers=True,
        changes_labels=True,
    ),
    "dropout": Part(
        settings=("dropout",),
        is_used=lambda scenario: scenario.may_use("dropout"),
        solvers=EVERY_SOLVER,
    ),
    "coupled_decay": Part(
        settings=("optimizer",),
        # For SGD without momentum, an L2 penalty is the same as shrinking the weights.
        is_used=lambda scenario: (
            scenario.optimizer == "adam" or (scenario.optimizer == "sgd" and bool(scenario.momentum_rate))
        ),
        solvers=EVERY_SOLVER,
        temporaries=("l2", "output_l2"),
    ),
    "adam": Part(
        settings=("optimizer", "adam_rate"),
        is_used=lambda scenario: scenario.optimizer != "sgd",
        solvers=frozenset({Solver.EQUATIONS, Solver.LITERAL_SGD}),
        state={"mean_square": Variable(Shape.EACH_WEIGHT), "output_mean_square": Variable(Shape.POSITIVE_OUTPUT)},
        constants={
            "adam_rate": lambda scenario: scenario.adam_rate,
            "mean_eigenvalue": lambda scenario: scenario.mean_eigenvalue(),
        },
        temporaries=("one_minus_beta2", "adam_epsilon"),
        refusal="needs a rule that no rotation changes",
        needs_F_square=True,
    ),
    "momentum": Part(
        settings=("momentum_rate",),
        is_used=lambda scenario: bool(scenario.momentum_rate),
        solvers=EVERY_SOLVER,
        state={"momentum": Variable(Shape.VECTOR), "output_momentum": Variable(Shape.OUTPUT)},
        constants={
            "momentum_rate": lambda scenario: scenario.momentum_rate or 0.0,
            "corrects_momentum": lambda scenario: scenario.optimizer != "sgd",
        },
        temporaries=("one_minus_beta1",),
    ),
}

_ADVICE = {
    Solver.LITERAL_SGD: "set method to 'weights'",
    Solver.OVERLAP_CHAIN: "set method to 'overlaps'",
    Solver.EQUATIONS: "use the kind 'ode'",
}


def parts_of(scenario: "Scenario") -> dict[str, Part]:
    """Return the parts that a scenario uses, by name, in the order in which they act."""
    return {name: part for name, part in PARTS.items() if part.is_used(scenario)}


def count_variables(scenario: "Scenario", *shapes: Shape) -> int:
    """Return how many variables of these shapes the scenario's parts keep for each student."""
    return sum(variable.shape in shapes for part in parts_of(scenario).values() for variable in part.state.values())


def is_valid_for(scenario: "Scenario", solver: Solver) -> bool:
    """Return whether a solver can carry out every part that the scenario uses."""
    return all(solver in part.solvers for part in parts_of(scenario).values())


def check_parts(scenario: "Scenario", solver: Solver) -> None:
    """Refuse a scenario that uses a part which is not valid for this solver, and say which solver would do."""
    for part in parts_of(scenario).values():
        if solver not in part.solvers:
            advice = next(advice for other, advice in _ADVICE.items() if other in part.solvers)
            if solver == Solver.EQUATIONS:
                advice = f"simulate it, and {advice}"
            raise SettingsError(f"{part.settings[0]}: {solver.value} {part.refusal}; {advice}")
