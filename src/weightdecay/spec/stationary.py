"""Runs without time: fixed points of the isotropic K = M problem, and the small-η formulas."""

from collections.abc import Mapping
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from .dynamics import SAAD_RATTRAY, UNIT_DIMENSIONS, overlap_outputs, unit_dimensions
from .numbers import Integer, Number, Positive, within
from .run import STATUS, Dimensions, Output, Run
from .scenario import Scenario
from .schedule import Schedule
from .settings import SettingsError


class Isotropic(Scenario, Run):
    """A scenario that the reduced equations cover. Its start plays no part."""

    references = SAAD_RATTRAY

    def teacher_norm(self) -> float:
        return 1.0 if isinstance(self.T, str) else self.T[0][0]

    def check(self) -> None:
        super().check()
        isotropic = self.T == "isotropic" or (
            not isinstance(self.T, str)
            and self.T[0][0] > 0
            and np.array_equal(self.T, self.T[0][0] * np.eye(self.teachers))
        )
        needs = {
            "M": (self.teachers == self.K, "M = K"),
            "K": (self.K >= 2, "at least 2 hidden units"),
            "T": (isotropic, "an isotropic teacher"),
            "activation": (self.activation == "erf", "erf units"),
            "teacher_activation": (self.teacher_activation in (None, "erf"), "erf units"),
            "eta": (not isinstance(self.eta, Schedule) and self.eta > 0, "a constant η above 0"),
            "gamma": (not isinstance(self.gamma, Schedule), "a constant γ"),
            "hidden_sigma2": (self.hidden_sigma2 == 0, "noise on the output only"),
            "v0": (np.all(np.equal(self.v0, 1)), "output weights of 1"),
            "v_teacher": (np.all(np.equal(self.v_teacher, 1)), "output weights of 1"),
            "eta_v": (self.eta_v == 0, "fixed output weights"),
            "gamma_v": (self.gamma_v == 0, "fixed output weights"),
        }
        for key, (met, need) in needs.items():
            if not met:
                raise SettingsError(f"{key}: kind {self.kind} needs {need}")


_FIXED_POINT = {
    **overlap_outputs(),
    "R_own": Output((), "overlap R of a student with its own teacher"),
    "R_other": Output((), "overlap S of a student with another teacher"),
    "Q_own": Output((), "squared length Q of a student"),
    "Q_other": Output((), "overlap C of two students"),
    "escape_rate": Output((), "growth rate of R - S at the symmetric point, or the top growth rate at the specialized"),
    "growth_rate": Output(("mode",), "real part of an eigenvalue of the reduced equations"),
    "stable": Output((), "1 if every growth rate is negative, else 0"),
    **STATUS,
}


class FixedPoint(Isotropic):
    kind = "fixed_point"
    title = "On-line learning with weight decay: a fixed point of the overlaps"
    dimension_names = {**UNIT_DIMENSIONS, "mode": "eigenvalue, from the largest down"}  # noqa: RUF012

    phase: Literal["symmetric", "specialized"] = Field(
        default="symmetric", description="which fixed point; `symmetric` or `specialized`"
    )

    def outputs(self) -> Mapping[str, Output]:
        return _FIXED_POINT

    def dimensions(self) -> Dimensions:
        return {**unit_dimensions(self.K, self.K), "mode": 4}

    def seconds(self) -> float:
        return 1e-2


class CriticalDecay(Isotropic):
    kind = "critical_decay"
    title = "On-line learning with weight decay: the decay above which the symmetric point is stable"

    def outputs(self) -> Mapping[str, Output]:
        return {"gamma_max": Output((), "weight decay above which the symmetric point is stable"), **STATUS}

    def seconds(self) -> float:
        return 5e-2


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
    kind = "small_eta"
    title = "On-line learning with weight decay: the formulas for a small learning rate"
    references = SAAD_RATTRAY

    K: Annotated[Integer, within(2, 1_000_000)] = Field(description="number of hidden units; of student and teacher")
    eta: Positive = Field(default=1.0, description="learning rate η; only γ/η matters")
    gamma: Number = Field(default=0.0, description="weight decay γ")

    def outputs(self) -> Mapping[str, Output]:
        return _SMALL_ETA
