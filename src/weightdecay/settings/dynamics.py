"""The settings of the runs that follow a scenario in time, and of the simplest of them, the kind `ode`.

The classes build on one another:

    ScenarioRun         any run of a scenario, the fixed points in `stationary.py` included
      Dynamics          a run in time, such as a simulation in `monte_carlo.py`
        Averaged        a run in time for N → ∞, such as a search for a schedule in `control.py`
          Ode           one integration of the equations
"""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from .base import SettingsError
from .numbers import Grid, Number, Positive, grid_values, within
from .parts import Solver, check_parts, parts_of
from .run import STATUS, Dimensions, Output, Run
from .scenario import Scenario
from .schedule import Schedule

MAX_DYNAMIC_UNITS = 128

SAAD_RATTRAY = "D. Saad and M. Rattray, Learning with Regularizers in Multi-layer Neural Networks"
UNIT_DIMENSIONS = {
    "student": "hidden unit of the student",
    "student2": "hidden unit of the student, second index",
    "teacher": "hidden unit of the teacher",
    "teacher2": "hidden unit of the teacher, second index",
}


def unit_dimensions(K: int, M: int) -> Dimensions:
    """Return the dimensions that index the hidden units in Q, R and T."""
    return {"student": K, "student2": K, "teacher": M, "teacher2": M}


def overlap_outputs(*dims: str) -> dict[str, Output]:
    """Return the outputs ε_g, Q, R and T. All but T have the dimensions `dims` in front of their own."""
    return {
        "eps_g": Output(dims, "generalization error"),
        "Q": Output((*dims, "student", "student2"), "student-student overlap"),
        "R": Output((*dims, "student", "teacher"), "student-teacher overlap"),
        "T": Output(("teacher", "teacher2"), "teacher-teacher overlap"),
    }


@cache
def trajectory_outputs(*runs: str, tasks: bool = False) -> dict[str, Output]:
    """Return the outputs of a run in time. `runs` names any dimensions before α, such as "replica"."""
    outputs = overlap_outputs(*runs, "alpha")
    outputs["v"] = Output((*runs, "alpha", "student"), "output weight of the student")
    outputs["escape_alpha"] = Output(runs, "first alpha at which the students have specialized by escape_gap")
    if tasks:
        outputs["eps_task"] = Output((*runs, "alpha", "task"), "generalization error on each task")
    return outputs | STATUS


class ScenarioRun(Scenario, Run):
    """A run whose settings include those of a scenario."""

    references = SAAD_RATTRAY

    def files(self) -> tuple[str, ...]:
        return self.named_files()

    def canonical(self) -> dict[str, Any]:
        return super().canonical() | self.spelled_out()


class Dynamics(ScenarioRun):
    """A run that follows a scenario in time, and records it at given values of α."""

    dimension_names = {  # noqa: RUF012
        "alpha": "training time: updates divided by N",
        "replica": "independent run",
        "task": "task, each with a teacher of its own",
        "interval": "interval on which the controls are constant",
        **UNIT_DIMENSIONS,
    }

    escape_gap: Positive = Field(default=0.2, description="how far the students must specialize to count as escaped")
    divergence_limit: Annotated[Number, within(0, 1e12, strict=True)] | None = Field(
        default=None,
        title="size of Q_ii or v_i² at which a run counts as diverged",
        description="size of Q_ii or v_i² at which a run counts as diverged; see below for the default",
    )

    def times(self) -> tuple[float, ...]:
        """Return the times α at which the run is recorded, in increasing order."""
        raise NotImplementedError

    def dimensions(self) -> Dimensions:
        tasks = {"task": self.task_count} if self.switch_at else {}
        return {"alpha": self.times(), **unit_dimensions(self.K, self.all_teachers), **tasks}

    def check(self) -> None:
        for key, units in (("K", self.K), ("M", self.teachers), ("switch_at: all the tasks' M", self.all_teachers)):
            if units > MAX_DYNAMIC_UNITS:
                raise SettingsError(f"{key}: {units} is past the limit of {MAX_DYNAMIC_UNITS} for kind {self.kind}")
        super().check()
        if self.start == "drawn" and self.drawn_at() is None:
            self.overlaps()  # This refuses a drawn start that lacks its N.
        if self.averages_over_fields():
            self.check_activations()

    def averages_over_fields(self) -> bool:
        """Return whether ε_g is an average over Gaussian fields. A simulation on data averages over its rows."""
        return not (self.spectrum and self.spectrum.data)


class Averaged(Dynamics):
    """A run in the limit N → ∞, where the overlaps follow equations that are averaged over the examples."""

    rtol: Annotated[Number, within(1e-13, 1e-2)] = Field(
        default=3e-8,
        title="tolerance of the integrator",
        description="tolerance of the integrator; the error of a step, relative to ε_g",
    )

    def averages_over_fields(self) -> bool:
        return True

    def check(self) -> None:
        super().check()
        check_parts(self, Solver.EQUATIONS)
        if "coupled_decay" in parts_of(self):
            self._check_penalty_is_finite("eta", "gamma")
            self._check_penalty_is_finite("eta_v", "gamma_v")
        if self.activation == "relu" and self.overlaps().Q.diagonal().min() <= 0:
            raise SettingsError("Q0: a relu student of length 0 has no gradient")
        if self.spectrum and (examples := self.spectrum.examples_if_there()):
            examples.check_centred()
            if self.optimizer != "sgd":
                examples.check_equal_variances(self.optimizer)

    def _check_penalty_is_finite(self, eta_name: str, gamma_name: str) -> None:
        """Refuse a learning rate that meets 0 along a line while the decay does not, unless learning ends there.

        With momentum or Adam, the decay acts as an L2 penalty with the coefficient γ/η, which is averaged over time.
        Where η meets 0 along a line and γ does not, that average grows with N without bound. This does no harm only if
        η then stays at 0.
        """
        eta, gamma = getattr(self, eta_name), getattr(self, gamma_name)
        if not isinstance(eta, Schedule) or eta.shape != "lines" or self.is_control(eta_name):
            return
        decay = gamma if isinstance(gamma, Schedule) else Schedule.steps([0], [gamma])
        last_positive = max((alpha for alpha, value in zip(eta.alpha, eta.values, strict=True) if value > 0), default=0)
        end_of_learning = min(last_positive, self.times()[-1])

        for n, alpha in enumerate(eta.alpha):
            if eta.values[n] > 0 or alpha >= end_of_learning:
                continue
            falls_to_zero = n > 0 and eta.values[n - 1] > 0
            rises_from_zero = eta.values[n + 1] > 0
            just_before = np.nextafter(alpha, 0) if decay.shape == "steps" else alpha
            decays_before = decay(just_before) != 0 or self.is_control(gamma_name)
            decays_after = decay(alpha) != 0 or self.is_control(gamma_name)
            if (falls_to_zero and decays_before) or (rises_from_zero and decays_after):
                raise SettingsError(
                    f"{gamma_name}: as an L2 penalty it has no limit for large N, since {eta_name} is 0 at"
                    f" α = {alpha:g} and {gamma_name} is not; make {gamma_name} a schedule in proportion to {eta_name},"
                    f" as PyTorch's weight_decay is, or keep {eta_name} above 0"
                )


class Ode(Averaged):
    """One integration of the equations for the overlaps."""

    kind = "ode"
    title = "On-line learning with weight decay: the overlaps in the limit of many inputs"

    alpha: Grid = Field(title="times at which to record", description="times at which to record; a list or a range")

    def times(self) -> tuple[float, ...]:
        return grid_values(self.alpha)

    def outputs(self) -> Mapping[str, Output]:
        return trajectory_outputs(tasks=bool(self.switch_at))
