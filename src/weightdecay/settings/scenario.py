"""The scenario: a student, its teacher, and the rule by which the student learns.

Every solver of on-line learning takes these settings. `parts.py` says which of them call for a part of the learning
rule, and `overlaps.py` turns them into the matrices from which a run starts.
"""

from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

import numpy as np
from pydantic import Field, PlainValidator, SerializeAsAny

from . import starts
from .activation import Activation, AnyActivation
from .base import Settings, SettingsError, located, suggestion
from .numbers import (
    Integer,
    Matrix,
    NonNegative,
    Number,
    Positive,
    Rows,
    Seed,
    Vector,
    as_matrix,
    is_increasing,
    within,
)
from .output_weights import DrawnWeights, OutputWeights, StartWeights, one_number_if_equal
from .overlaps import Overlaps, StudentSettings, TeacherSettings, starting_overlaps
from .schedule import NonNegativeRate, Probability, Rate, Schedule
from .spectrum import AnySpectrum

MAX_UNITS = 2_000
# These settings only choose the hidden weights from which a run starts.
START_SETTINGS = frozenset({"start", "start_seed", "start_scale", "start_N", "start_norm", "Q0", "R0"})

Units: TypeAlias = Annotated[Integer, within(1, MAX_UNITS)]


def _as_teacher(value: Any) -> str | Rows:
    """Validate the setting T, which is the name of a teacher or a matrix."""
    if not isinstance(value, str):
        return as_matrix(value)
    if value not in starts.TEACHERS:
        raise ValueError(f"unknown teacher '{value}'; {suggestion(value, starts.TEACHERS)}")
    return value


Teacher: TypeAlias = SerializeAsAny[Annotated[str | Rows, PlainValidator(_as_teacher)]]


class Scenario(Settings):
    """A two-layer student that learns on line from a two-layer teacher.

    The student's output is Σ v_i g(J_i·ξ). Each update adds (η/N) δ_i ξ - (γ/N) J_i to J_i, with
    the gradient term averaged over the batch, and α counts updates in units of N.
    """

    K: Units = Field(description="number of the student's hidden units")
    M: Units | None = Field(
        default=None,
        title="number of the teacher's hidden units",
        description="number of the teacher's hidden units; K if not given",
    )
    eta: NonNegativeRate = Field(title="learning rate η", description="learning rate η; a number or a schedule")
    gamma: Rate = Field(
        default=0.0, title="weight decay γ", description="weight decay γ; a number or a schedule, and may be negative"
    )
    sigma2: NonNegative = Field(default=0.0, description="variance σ² of the noise on the teacher's output")
    hidden_sigma2: NonNegative = Field(
        default=0.0, description="variance of the noise on each of the teacher's hidden fields"
    )
    batch: Annotated[Integer, within(1, 1_000_000)] = Field(default=1, description="examples in each update")

    optimizer: Literal["sgd", "adam", "adamw"] = Field(
        default="sgd", title="optimiser", description="optimiser; `sgd`, `adam` (with γ as an L2 penalty) or `adamw`"
    )
    adam_rate: Positive = Field(default=1.0, description="rate N(1 − β₂) at which Adam forgets squared gradients")
    momentum_rate: Positive | None = Field(
        default=None,
        title="rate N(1 − β₁) at which the momentum forgets",
        description="rate N(1 − β₁) at which the momentum forgets; no momentum if not given",
    )
    dropout: Probability = Field(
        default=0.0,
        title="probability that a student unit is dropped",
        description="probability that a student unit is dropped; a number or a schedule",
    )
    spectrum: AnySpectrum = Field(
        default=None, title="covariance of the inputs", description="covariance of the inputs; white if not given"
    )

    activation: AnyActivation = Field(
        default="erf",
        title="activation g",
        description="activation g; `erf`, `tanh`, `relu`, `gelu`, `linear`, `square` or your own",
    )
    teacher_activation: AnyActivation | None = Field(
        default=None,
        title="activation of the teacher",
        description="activation of the teacher; the student's if not given",
    )
    T: Teacher = Field(
        default="isotropic",
        title="teacher overlaps",
        description="teacher overlaps; an M × M matrix, `isotropic`, `graded` (T_nn = n) or `correlated`",
    )
    teacher_correlation: Number = Field(
        default=0.5, title="overlap of any two teachers", description="overlap of any two teachers; for `T: correlated`"
    )
    teacher_drift: NonNegative = Field(default=0.0, description="rate at which the wandering teacher forgets itself")
    switch_at: Vector | None = Field(default=None, description="times α at which the next task's teacher takes over")
    tasks: Annotated[Integer, within(2, MAX_UNITS)] | None = Field(
        default=None,
        title="number of tasks, which take turns",
        description="number of tasks, which take turns; a new one at each switch if not given",
    )
    task_overlap: Annotated[Number, within(-1, 1)] = Field(
        default=0.0, description="correlation of a teacher unit with its counterpart in another task"
    )

    v0: StartWeights = Field(
        default=None,
        title="student's output weights at the start",
        description="student's output weights at the start; one number, K, or drawn, and 1 if not given",
    )
    v_teacher: OutputWeights = Field(
        default=1.0, title="teacher's output weights", description="teacher's output weights; one number, or M"
    )
    eta_v: NonNegativeRate = Field(
        default=0.0,
        title="learning rate of the output weights",
        description="learning rate of the output weights; a number or a schedule",
    )
    gamma_v: Rate = Field(
        default=0.0,
        title="weight decay of the output weights",
        description="weight decay of the output weights; a number or a schedule",
    )

    start: Literal["random", "drawn", "near_teacher"] = Field(
        default="random", title="named start", description="named start; `random`, `drawn` or `near_teacher`"
    )
    start_seed: Seed = Field(default=0, description="seed of the start")
    start_scale: NonNegative = Field(
        default=1e-3,
        title="scale of the start",
        description="scale of the start; the largest R for `random`, and the distance for `near_teacher`",
    )
    start_N: Annotated[Integer, within(1, 10**18)] | None = Field(
        default=None,
        title="input dimension at which the start is drawn",
        description="input dimension at which the start is drawn; for `drawn`, and N by default in Monte Carlo",
    )
    start_norm: Positive = Field(
        default=0.25, title="expected Q_ii of the start", description="expected Q_ii of the start; for `drawn`"
    )
    Q0: Matrix | None = Field(
        default=None,
        title="student overlaps at the start",
        description="student overlaps at the start; K × K, in place of the named start's",
    )
    R0: Matrix | None = Field(
        default=None,
        title="student-teacher overlaps at the start",
        description="student-teacher overlaps at the start; K × M, in place of the named start's",
    )

    if TYPE_CHECKING:  # A setting accepts more types than the one in which it is stored.

        def __init__(self, **settings: Any) -> None: ...

    @property
    def teachers(self) -> int:
        """The number M of the teacher's hidden units. It equals K if it was not given."""
        return self.M or self.K

    @property
    def task_count(self) -> int:
        """The number of tasks. Unless `tasks` limits it, every switch brings a new one."""
        if not self.switch_at:
            return 1
        return self.tasks or len(self.switch_at) + 1

    @property
    def all_teachers(self) -> int:
        """The number of hidden units in the teachers of all the tasks together."""
        return self.teachers * self.task_count

    @property
    def task(self) -> Schedule:
        """The index of the task that is being learnt, as a function of α."""
        times = (0.0, *(self.switch_at or ()))
        return Schedule.steps(times, np.arange(len(times)) % self.task_count)

    @property
    def shell_count(self) -> int:
        """The number of shells in the spectrum of the inputs. White inputs form a single shell."""
        return self.spectrum.count() if self.spectrum else 1

    @property
    def activations(self) -> tuple[str | Activation, str | Activation]:
        """The activations of the student and of the teacher."""
        return self.activation, self.teacher_activation or self.activation

    def is_control(self, rate: str) -> bool:
        """Return whether a search for the best schedule chooses this rate. Only `Optimize` has such rates."""
        return False

    def may_use(self, rate: str) -> bool:
        """Return whether a rate, such as "dropout", can ever differ from 0 in this run."""
        return getattr(self, rate) != 0 or self.is_control(rate)

    def mean_eigenvalue(self) -> float:
        """Return the mean variance of an input, among those that are not always zero."""
        return self.spectrum.mean() if self.spectrum else 1.0

    def check(self) -> None:
        K, M = self.K, self.teachers
        for key, weights, count in (("v0", self.v0, K), ("v_teacher", self.v_teacher, M)):
            if isinstance(weights, tuple) and len(weights) != count:
                raise SettingsError(f"{key}: needs one number or {count}, not {len(weights)}")
        lowest = starts.lowest_correlation(M)
        if self.T == "correlated" and not lowest <= self.teacher_correlation <= 1:
            raise SettingsError(f"teacher_correlation: {M} teachers need a value from {lowest:.3g} to 1")
        if self.switch_at or self.tasks:
            self._check_tasks()
        vectors = K + self.all_teachers
        if self.start == "drawn" and self.start_N and self.start_N <= vectors:
            raise SettingsError(f"start_N: should be above K + M = {vectors}, not {self.start_N}")
        if self.Q0 or self.R0 or not isinstance(self.T, str):
            self.overlaps()  # This refuses a matrix that has the wrong shape, or that no vectors can have.

    def _check_tasks(self) -> None:
        """Refuse settings for a sequence of tasks that do not fit together."""
        if not self.switch_at:
            raise SettingsError("tasks: needs the times to switch between them, as `switch_at`")
        if not is_increasing((0.0, *self.switch_at)):
            raise SettingsError("switch_at: should be above 0 and increase")
        if self.all_teachers > MAX_UNITS:
            raise SettingsError(f"switch_at: all the tasks' teachers are past the limit of {MAX_UNITS:,} units")
        if self.task_overlap < (lowest := starts.lowest_correlation(self.task_count)):
            raise SettingsError(f"task_overlap: {self.task_count} tasks need a value from {lowest:.3g} to 1")

    def check_activations(self) -> None:
        """Refuse a user's own activation if it cannot be averaged over the hidden fields that occur at the start."""
        student, teacher = self.activations
        if isinstance(student, str) and isinstance(teacher, str):
            return
        Q, _, T = self.overlaps()
        scale = self.spectrum.least_field_variance() if self.spectrum else 1.0
        student_variance = scale * Q.diagonal().max()
        teacher_variance = scale * T.diagonal().max() + self.hidden_sigma2
        for activation, variance in ((student, student_variance), (teacher, teacher_variance)):
            if isinstance(activation, Activation):
                with located("activation" if activation == student else "teacher_activation"):
                    activation.check_reach(variance)

    def drawn_at(self) -> int | None:
        """Return the input dimension N at which a `drawn` start is drawn, or None if it is not known."""
        return self.start_N

    def overlaps(self) -> Overlaps:
        """Return the overlaps Q, R and T at the start, as read-only arrays."""
        if self.start == "drawn" and self.drawn_at() is None and not (self.Q0 and self.R0):
            raise SettingsError("start_N: is required for a `drawn` start")
        students = StudentSettings(
            K=self.K,
            Q0=self.Q0,
            R0=self.R0,
            start=self.start,
            seed=self.start_seed,
            scale=self.start_scale,
            N=self.drawn_at() or 0,
            norm=self.start_norm,
        )
        teachers = TeacherSettings(self.teachers, self.T, self.teacher_correlation, self.task_count, self.task_overlap)
        return starting_overlaps(students, teachers)

    def output_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the student's output weights at the start, and those of every task's teacher, task after task."""
        if isinstance(self.v0, DrawnWeights):
            student = self.v0.values(self.K, self.start_seed)
        else:
            student = np.full(self.K, 1.0 if self.v0 is None else self.v0)
        teachers = np.full((self.task_count, self.teachers), self.v_teacher)
        return student, teachers.ravel()

    def named_files(self) -> tuple[str, ...]:
        """Return the paths of the user's files that the settings name, which hold activations or data."""
        paths = [g.file for g in (self.activation, self.teacher_activation) if isinstance(g, Activation)]
        if self.spectrum:
            paths.append(self.spectrum.data)
        return tuple(path for path in paths if path)

    def spelled_out(self) -> dict[str, Any]:
        """Return a standard form of each setting that can be written in several ways with the same meaning.

        Defaults that depend on other settings are filled in, a setting that has no effect becomes None, and paths
        are left out. Two scenarios that mean the same then compare equal, and share their results in the store.
        """
        student, teacher = (g if isinstance(g, str) else g.digest for g in self.activations)
        return {
            "M": self.teachers,
            "activation": student,
            "teacher_activation": teacher,
            "teacher_correlation": self.teacher_correlation if self.T == "correlated" else None,
            "adam_rate": None if self.optimizer == "sgd" else self.adam_rate,
            "spectrum": self.spectrum.model_dump(exclude={"data"}) if self.spectrum else None,
            "tasks": self.task_count,
            "start_N": self.drawn_at() if self.start == "drawn" else None,
            "v0": one_number_if_equal(1.0 if self.v0 is None else self.v0),
            "v_teacher": one_number_if_equal(self.v_teacher),
        }
