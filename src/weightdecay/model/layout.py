"""The parts of the rule that a scenario uses, and the room that each gets."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ..compiled.lanes import padded
from ..spec.dynamics import Dynamics
from ..spec.scenario import Scenario
from ..spec.schedule import Schedule
from ..spec.settings import SettingsError
from .rule import Part, all_parts
from .system import PART, Rates

# What the model carries out itself, whatever the rule.
_NETWORK = {"K", "M", "activation", "teacher_activation", "T", "teacher_correlation", "v0", "v_teacher"}
_EXAMPLES = {"sigma2", "hidden_sigma2", "batch", "spectrum"}
START = {"start", "start_seed", "start_scale", "start_N", "start_norm", "Q0", "R0"}


@cache
def _unclaimed(*claims: tuple[str, ...]) -> set[str]:
    return Scenario.model_fields.keys() - _NETWORK.union(_EXAMPLES, START, *claims)


def parts_of(scenario: Scenario) -> list[Part]:
    """In the order in which they act."""
    parts = all_parts().values()
    for key in _unclaimed(*[part.settings + part.rates for part in parts]) & scenario.model_fields_set:
        raise SettingsError(f"{key}: no part of the learning rule carries out this setting")
    return [part for part in parts if part.is_used(scenario)]


def rate_names(parts: Sequence[Part]) -> list[str]:
    return [name for part in reversed(parts) for name in part.rates]


def rates_of(scenario: Scenario, extra_edges: Sequence[float] = ()) -> Rates:
    """All the rates on common segments. The last segment is constant and has no end."""
    rates = [getattr(scenario, name) for name in rate_names(parts_of(scenario))]
    knots = sorted({0.0, *extra_edges}.union(*(rate.alpha for rate in rates if isinstance(rate, Schedule))))
    values, slopes = np.zeros((2, len(knots), padded(len(rates))))
    for column, rate in enumerate(rates):
        values[:, column] = rate(knots) if isinstance(rate, Schedule) else rate
        if isinstance(rate, Schedule) and rate.shape == "lines":
            slopes[:-1, column] = np.diff(values[:, column]) / np.diff(knots)
    return Rates(np.array([*knots, np.inf]), values, slopes)


def outputs_move(scenario: Scenario) -> bool:
    return scenario.may_use("eta_v") or scenario.may_use("gamma_v")


def part_records(scenario: Scenario, parts: Sequence[Part], at_finite_N: bool) -> tuple[np.ndarray, int, int]:
    """The parts' records, without their hooks, and how many vectors and rows of scalars there are in all."""
    records, rate = np.zeros(len(parts), PART), sum(len(part.rates) for part in parts)
    vector, scalar = scenario.K + scenario.all_teachers, 1
    for n, part in enumerate(parts):
        rate -= len(part.rates)
        records[n] = (0, 0, 0, 0, rate, vector, scalar, part.constants(scenario), 0.0)
        vector += scenario.K * (part.vectors + part.weightwise * at_finite_N)
        scalar += part.output_scalars + part.scalars * (not at_finite_N)
    return records, vector, scalar


def divergence_limit(run: Dynamics, usual: float, variances: np.ndarray) -> float:
    """`variances` are those of the fields at the start."""
    weights = (weight * weight for layer in run.output_weights() for weight in layer.tolist())
    return run.divergence_limit or usual * max(1.0, *variances.tolist(), *weights)
