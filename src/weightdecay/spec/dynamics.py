"""What all runs that follow a scenario in time share, and the plainest of them: the ODE."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated

from pydantic import Field

from .numbers import Grid, Number, Positive, grid_values, within
from .run import STATUS, Dimensions, Output, Run
from .scenario import Scenario
from .schedule import peak
from .settings import SettingsError

MAX_DYNAMIC_UNITS = 128
_SECONDS_PER_TERM = {"erf": 3e-9, "linear": 3e-10, "relu": 8e-7}

SAAD_RATTRAY = "D. Saad and M. Rattray, Learning with Regularizers in Multi-layer Neural Networks"
UNIT_DIMENSIONS = {
    "student": "hidden unit of the student",
    "student2": "hidden unit of the student, second index",
    "teacher": "hidden unit of the teacher",
    "teacher2": "hidden unit of the teacher, second index",
}


def unit_dimensions(K: int, M: int) -> Dimensions:
    return {"student": K, "student2": K, "teacher": M, "teacher2": M}


def overlap_outputs(*dims: str) -> dict[str, Output]:
    return {
        "eps_g": Output(dims, "generalization error"),
        "Q": Output((*dims, "student", "student2"), "student-student overlap"),
        "R": Output((*dims, "student", "teacher"), "student-teacher overlap"),
        "T": Output(("teacher", "teacher2"), "teacher-teacher overlap"),
    }


@cache
def trajectory_outputs(*runs: str) -> dict[str, Output]:
    return {
        **overlap_outputs(*runs, "alpha"),
        "v": Output((*runs, "alpha", "student"), "output weight of the student"),
        "escape_alpha": Output(runs, "first alpha at which the students have specialized by escape_gap"),
        **STATUS,
    }


class Dynamics(Scenario, Run):
    references = SAAD_RATTRAY
    dimension_names = {  # noqa: RUF012
        "alpha": "training time: updates divided by N",
        "replica": "independent run",
        "interval": "interval on which the controls are constant",
        **UNIT_DIMENSIONS,
    }

    escape_gap: Positive = Field(default=0.2, description="how far the students must specialize to count as escaped")
    divergence_limit: Annotated[Number, within(0, 1e12, strict=True)] | None = Field(
        default=None, description="size of Q_ii or v_i² at which a run counts as diverged; see below for the default"
    )

    def times(self) -> tuple[float, ...]:
        raise NotImplementedError

    def dimensions(self) -> Dimensions:
        return {"alpha": self.times(), **unit_dimensions(self.K, self.teachers)}

    def check(self) -> None:
        for key, units in (("K", self.K), ("M", self.teachers)):
            if units > MAX_DYNAMIC_UNITS:
                raise SettingsError(f"{key}: {units} is past the limit of {MAX_DYNAMIC_UNITS} for kind {self.kind}")
        super().check()
        if self.start == "drawn" and self.drawn_at() is None:
            self.overlaps()


class Averaged(Dynamics):
    """A run in the limit N → ∞."""

    rtol: Annotated[Number, within(1e-13, 1e-2)] = Field(
        default=3e-8, description="tolerance of the integrator; the error of a step, relative to ε_g"
    )

    def check(self) -> None:
        super().check()
        if self.teacher_activation not in (None, self.activation):
            raise SettingsError("teacher_activation: only Monte Carlo supports one that differs from the student's")
        if self.activation == "relu" and self.overlaps().Q.diagonal().min() <= 0:
            raise SettingsError("Q0: a relu student of length 0 has no gradient")

    def step_seconds(self) -> float:
        K, P = self.K, self.K + self.teachers
        terms = (K * (K + 1) + 14) // 16 * P * P
        return 6 * (1.5e-7 + terms * _SECONDS_PER_TERM[self.activation])

    def steps(self, eta: float, alpha_end: float) -> float:
        fastest_rate = (eta + peak(self.eta_v)) * self.K + 2 * peak(self.gamma)
        return 200 + alpha_end * fastest_rate / 5


class Ode(Averaged):
    kind = "ode"
    title = "On-line learning with weight decay: the overlaps in the limit of many inputs"

    alpha: Grid = Field(description="times at which to record; a list or a range")

    def times(self) -> tuple[float, ...]:
        return grid_values(self.alpha)

    def outputs(self) -> Mapping[str, Output]:
        return trajectory_outputs()

    def seconds(self) -> float:
        return 2e-4 + self.steps(peak(self.eta), self.times()[-1]) * self.step_seconds()
