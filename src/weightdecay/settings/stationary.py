"""The settings and the outputs of the kinds in which nothing changes with α.

These are a fixed point, a branch of fixed points, the critical decay, and the formulas for a small learning rate.
"""

from collections.abc import Mapping
from enum import IntEnum
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from .base import SettingsError, located, suggestion
from .dynamics import SAAD_RATTRAY, UNIT_DIMENSIONS, Ode, ScenarioRun, overlap_outputs, unit_dimensions
from .numbers import Integer, Number, Positive, within
from .parts import Shape, count_variables, parts_of
from .run import STATUS, Dimensions, Output, Run
from .scenario import START_SETTINGS, Scenario
from .schedule import Schedule

MAX_ENTRIES = 2_000  # The full Jacobian is computed for at most this many variables.
MAX_TEACHER_NORM = 1e6  # If the largest T_nn is above this or below its inverse, rounding swamps the Jacobian.
MODES = 4  # This many growth rates are reported.

# The reduced equations take these settings into account. Any other has to have its default, or only choose a start.
_REDUCED = {"K", "T", "eta", "gamma", "sigma2", "batch"}


class Stationary(ScenarioRun):
    """A scenario in which nothing changes with α."""

    def is_reduced(self) -> bool:
        """Return whether the four reduced equations for R, S, Q and C describe the scenario.

        They do for the soft committee machine of Saad and Rattray's Section III, with K = M and an isotropic teacher.
        """
        if isinstance(self.T, str):
            isotropic = self.T == "isotropic"
        else:
            isotropic = np.array_equal(self.T, self.T[0][0] * np.eye(self.K))
        committee = Scenario(K=self.K, eta=1)
        own, defaults = dict(self) | self.spelled_out(), dict(committee) | committee.spelled_out()
        other_settings = defaults.keys() - _REDUCED - START_SETTINGS
        is_plain = not parts_of(self) and all(own[key] == defaults[key] for key in other_settings)
        return self.K > 1 and isotropic and is_plain

    def in_time(self, **changes: Any) -> Ode:
        """Return the same scenario, with these changes, as the settings of an integration in time."""
        settings = {key: value for key, value in self.given().items() if key in Scenario.model_fields}
        return Ode(**settings | changes, alpha=[0])

    def entries(self) -> int:
        """Return about how many variables the full equations have."""
        vectors = self.K * (1 + count_variables(self, Shape.VECTOR))
        return self.shell_count * (vectors * (vectors + 1) // 2 + vectors * self.teachers) + self.K

    def check(self) -> None:
        super().check()
        for key, value in self:
            if isinstance(value, Schedule) or (key == "switch_at" and value):
                raise SettingsError(f"{key}: kind {self.kind} needs a constant, not a schedule")
        if self.eta == 0:
            raise SettingsError(f"eta: kind {self.kind} needs a rate above 0")
        largest_norm = 1.0 if isinstance(self.T, str) else max(row[n] for n, row in enumerate(self.T))
        if not 1 / MAX_TEACHER_NORM <= largest_norm <= MAX_TEACHER_NORM:
            raise SettingsError(
                f"T: kind {self.kind} needs the largest entry within {1 / MAX_TEACHER_NORM:g} to"
                f" {MAX_TEACHER_NORM:g}, not {largest_norm:g}"
            )
        if not self.is_reduced():
            if self.entries() > MAX_ENTRIES:
                key = "spectrum" if self.spectrum else "K"
                raise SettingsError(
                    f"{key}: the state has {self.entries():,} entries, past the limit of {MAX_ENTRIES:,} for kind"
                    f" {self.kind}; only the reduced equations can have more"
                )
            self.in_time(start="random", Q0=None, R0=None)  # Making the integration's settings checks them.


_STABILITY = {
    "growth_rate": Output(("mode",), "real part of an eigenvalue of the full Jacobian"),
    "unstable_modes": Output((), "number of directions in which a perturbation grows"),
    "stable": Output((), "1 if no perturbation grows, else 0"),
}
_FIXED_POINT = {
    **overlap_outputs(),
    "v": Output(("student",), "output weight of the student"),
    "R_own": Output((), "mean overlap R of a student with its own teacher"),
    "R_other": Output((), "mean overlap S of a student with another teacher"),
    "Q_own": Output((), "mean squared length Q of a student"),
    "Q_other": Output((), "mean overlap C of two students"),
    "escape_rate": Output((), "growth rate of specialization at the symmetric point, or else the top growth rate"),
    **_STABILITY,
    **STATUS,
}


class FixedPoint(Stationary):
    """A scenario, and which of its fixed points to find."""

    kind = "fixed_point"
    title = "On-line learning with weight decay: a fixed point of the overlaps"
    dimension_names = {**UNIT_DIMENSIONS, "mode": "eigenvalue, from the largest down"}  # noqa: RUF012

    phase: Literal["symmetric", "specialized", "nearest"] = Field(
        default="symmetric",
        title="which fixed point",
        description="which fixed point; `symmetric`, `specialized`, or the one `nearest` the scenario's start",
    )

    def is_reduced(self) -> bool:
        """Return whether the reduced equations serve. The point nearest a start need not have their symmetry."""
        return self.phase != "nearest" and super().is_reduced()

    def check(self) -> None:
        super().check()
        if self.phase == "nearest":
            self.in_time()  # Only this phase uses the scenario's own start, which is checked here.

    def outputs(self) -> Mapping[str, Output]:
        return _FIXED_POINT

    def dimensions(self) -> Dimensions:
        return {**unit_dimensions(self.K, self.teachers), "mode": MODES}


_BRANCH = {
    **{
        name: Output(("step", *output.dims), output.long_name)
        for name, output in _FIXED_POINT.items()
        if name in ("eps_g", "Q", "R", "T", "v", *_STABILITY)
    },
    "value": Output(("step",), "value of the setting that the branch follows", is_coordinate=True),
    "fold": Output(("step",), "1 where the branch turns back, else 0"),
    "stability_change": Output(("step",), "1 where the number of unstable directions changes, else 0"),
    **STATUS,
}


class Branch(FixedPoint):
    """A fixed point, and the setting along which to follow it."""

    kind = "branch"
    title = "On-line learning with weight decay: a fixed point as one setting changes"
    dimension_names = {**FixedPoint.dimension_names, "step": "place along the branch"}  # noqa: RUF012

    along: str = Field(default="gamma", description="the numeric setting to vary, from the scenario's own value")
    stop: Number = Field(description="the other end of that setting's range")
    max_steps: Annotated[Integer, within(2, 100_000)] = Field(default=500, description="points after which to give up")

    def value_at(self, share: float) -> float:
        """Return the value of the setting at that share of the way from the scenario's own value to `stop`."""
        return float((1 - share) * getattr(self, self.along) + share * self.stop)

    def at(self, value: float) -> FixedPoint:
        """Return the settings of the single fixed point at which the followed setting has that value."""
        settings = {key: given for key, given in self.given().items() if key in FixedPoint.model_fields}
        return FixedPoint(**settings | {self.along: value})

    def is_reduced(self) -> bool:
        """Return whether the reduced equations serve at both ends of the range."""
        return super().is_reduced() and self.at(self.stop).is_reduced()

    def check(self) -> None:
        settings = [key for key in Scenario.model_fields if key not in START_SETTINGS]
        numeric = [key for key in settings if type(getattr(self, key)) is float]
        if self.along not in numeric:
            raise SettingsError(f"along: '{self.along}' is not a real number here; {suggestion(self.along, numeric)}")
        if self.stop == getattr(self, self.along):
            raise SettingsError(f"stop: should differ from the scenario's own {self.along}, {self.stop:g}")
        with located("stop"):
            self.at(self.stop)
        super().check()

    def outputs(self) -> Mapping[str, Output]:
        return _BRANCH

    def dimensions(self) -> Dimensions:
        return {"step": self.max_steps, **super().dimensions()}


class Reason(IntEnum):
    """Why there is no critical decay. These are the values of the variable `reason`."""

    NONE = 0
    NO_PLATEAU = 1
    ALWAYS_STABLE = 2
    NEVER_SPECIALIZED = 3
    NEVER_TRAPPED = 4
    TOO_MANY_VARIABLES = 5
    BEYOND_REACH = 6
    STILL_MOVING = 7

    def explanation(self) -> str:
        """Return the reason as a clause that can follow "because"."""
        return _EXPLANATIONS[self]


_EXPLANATIONS = {
    Reason.NONE: "it is not",
    Reason.NO_PLATEAU: "students that are held alike come to rest at no decay",
    Reason.ALWAYS_STABLE: "the symmetric point is stable at every decay at which it exists",
    Reason.NEVER_SPECIALIZED: "students that leave the symmetric point specialize at no decay",
    Reason.NEVER_TRAPPED: "the students specialize however strong the decay is",
    Reason.TOO_MANY_VARIABLES: "there are too many overlaps to follow the students that leave the symmetric point",
    Reason.BEYOND_REACH: "the students grow past the variance up to which their activation can be averaged",
    Reason.STILL_MOVING: "students that are held alike were still moving when the search for their fixed point ended",
}
_REASONS = "; ".join(f"{reason.value}, {reason.explanation()}" for reason in Reason)
_CRITICAL_DECAY = {
    "gamma_max": Output((), "weight decay above which students that start on the plateau do not specialize"),
    "gamma_stable": Output((), "weight decay above which the symmetric point is stable"),
    "reason": Output((), f"why gamma_max is NaN: {_REASONS}", flags=Reason),
    **STATUS,
}


class CriticalDecay(Stationary):
    """A scenario whose critical decay is wanted. Its own γ plays no part."""

    kind = "critical_decay"
    title = "On-line learning with weight decay: the decay above which the students do not specialize"

    def outputs(self) -> Mapping[str, Output]:
        return _CRITICAL_DECAY


_FORMULAS = {
    "gamma_tilde_max": "critical decay over the learning rate",
    "lambda_gamma": "slope of the escape eigenvalue in gamma/eta",
    "R_symmetric": "R = S at the symmetric point",
    "Q_symmetric": "Q at the symmetric point",
    "C_symmetric": "C at the symmetric point",
    "R_specialized": "R at the specialized point",
    "S_specialized": "S at the specialized point",
    "Q_specialized": "Q at the specialized point",
    "C_specialized": "C at the specialized point",
}
_SMALL_ETA = {
    **{name: Output((), f"{meaning}, from Eq. (3)") for name, meaning in _FORMULAS.items()},
    **{f"{name}_printed": Output((), f"{meaning}, as printed") for name, meaning in _FORMULAS.items()},
    "lambda_0": Output((), "escape eigenvalue without decay, over the learning rate"),
    "eps_g_symmetric": Output((), "generalization error at the symmetric point, Eq. (4)"),
    "eps_g_specialized": Output((), "generalization error at the specialized point, Eq. (5)"),
    **STATUS,
}


class SmallEta(Run):
    """The settings of the formulas in Section III of Saad and Rattray."""

    kind = "small_eta"
    title = "On-line learning with weight decay: the formulas for a small learning rate"
    references = SAAD_RATTRAY

    K: Annotated[Integer, within(2, 1_000_000)] = Field(
        title="number of hidden units", description="number of hidden units; of student and teacher"
    )
    eta: Positive = Field(default=1.0, title="learning rate η", description="learning rate η; only γ/η matters")
    gamma: Number = Field(default=0.0, description="weight decay γ")

    def outputs(self) -> Mapping[str, Output]:
        return _SMALL_ETA
