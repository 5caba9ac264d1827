"""A student, its teacher, and the rule by which it learns."""

from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field, PlainValidator, SerializeAsAny

from . import starts
from .activation import AnyActivation
from .numbers import Integer, Matrix, NonNegative, Number, Positive, Seed, Vector, as_matrix, within
from .output_weights import DrawnWeights, OutputWeights, StartWeights
from .schedule import NonNegativeRate, Probability, Rate, Schedule
from .settings import Settings, SettingsError, located, suggestion
from .spectrum import AnySpectrum

MAX_UNITS = 2_000
# These settings only choose the hidden weights from which a run starts.
START_SETTINGS = frozenset({"start", "start_seed", "start_scale", "start_N", "start_norm", "Q0", "R0"})

Units: TypeAlias = Annotated[Integer, within(1, MAX_UNITS)]
Rows: TypeAlias = tuple[tuple[float, ...], ...]


def _as_teacher(value: Any) -> str | Rows:
    if not isinstance(value, str):
        return as_matrix(value)
    if value not in starts.TEACHERS:
        raise ValueError(f"unknown teacher '{value}'; {suggestion(value, starts.TEACHERS)}")
    return value


Teacher: TypeAlias = SerializeAsAny[Annotated[str | Rows, PlainValidator(_as_teacher)]]


class Overlaps(NamedTuple):
    Q: np.ndarray
    R: np.ndarray
    T: np.ndarray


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
        description="student-teacher overlaps at the start; K × M, likewise",
    )

    if TYPE_CHECKING:  # a setting takes more types than it is stored as

        def __init__(self, **settings: Any) -> None: ...

    @property
    def teachers(self) -> int:
        """M, also where it was left to follow K."""
        return self.M or self.K

    @property
    def task_count(self) -> int:
        return (self.tasks or len(self.switch_at) + 1) if self.switch_at else 1

    @property
    def all_teachers(self) -> int:
        """The units of every task's teacher, one task after another."""
        return self.teachers * self.task_count

    @property
    def task(self) -> Schedule:
        """The number of the task that is being learnt."""
        times = (0.0, *(self.switch_at or ()))
        return Schedule.steps(times, np.arange(len(times)) % self.task_count)

    def may_use(self, rate: str) -> bool:
        """Whether a rate is ever other than 0, or is left to an optimiser."""
        return getattr(self, rate) != 0 or rate in vars(self).get("controls", ())

    def mean_eigenvalue(self) -> float:
        """Return the mean variance of an input, among those that are not always zero."""
        return self.spectrum.mean() if self.spectrum else 1.0

    def check(self) -> None:
        K, M = self.K, self.teachers
        for key, weights, count in (("v0", self.v0, K), ("v_teacher", self.v_teacher, M)):
            if isinstance(weights, tuple) and len(weights) != count:
                raise SettingsError(f"{key}: needs one number or {count}, not {len(weights)}")
        if self.T == "correlated" and not -1 / max(M - 1, 1) <= self.teacher_correlation <= 1:
            raise SettingsError(f"teacher_correlation: {M} teachers need a value from {-1 / max(M - 1, 1):.3g} to 1")
        if self.switch_at or self.tasks:
            self._check_tasks()
        spanned = K + self.all_teachers
        if self.start == "drawn" and (self.start_N or spanned + 1) <= spanned:
            raise SettingsError(f"start_N: should be above K + M = {spanned}, not {self.start_N}")
        if self.Q0 or self.R0 or not isinstance(self.T, str):
            _check_shapes(K, M, self.Q0, self.R0, self.T)
            self.overlaps()

    def _check_tasks(self) -> None:
        if not self.switch_at:
            raise SettingsError("tasks: needs the times to switch between them, as `switch_at`")
        if any(after <= before for before, after in pairwise((0.0, *self.switch_at))):
            raise SettingsError("switch_at: should be above 0 and increase")
        if self.all_teachers > MAX_UNITS:
            raise SettingsError(f"switch_at: all the tasks' teachers are past the limit of {MAX_UNITS:,} units")
        if self.task_overlap < (lowest := -1 / (self.task_count - 1)):
            raise SettingsError(f"task_overlap: {self.task_count} tasks need a value from {lowest:.3g} to 1")

    def check_activations(self) -> None:
        """Refuse a function of the user's own that cannot be averaged over the fields at the start."""
        student, teacher = self.activation, self.teacher_activation or self.activation
        if isinstance(student, str) and isinstance(teacher, str):
            return
        scale = self.spectrum.least_field_variance() if self.spectrum else 1.0
        Q, _, T = self.overlaps()
        for activation, variance in (
            (student, scale * Q.diagonal().max()),
            (teacher, scale * T.diagonal().max() + self.hidden_sigma2),
        ):
            if not isinstance(activation, str):
                with located("activation" if activation == student else "teacher_activation"):
                    activation.check_reach(variance)

    def drawn_at(self) -> int | None:
        """The N of a `drawn` start, if it is known."""
        return self.start_N

    def overlaps(self) -> Overlaps:
        """Q and R at the start, and T, as read-only arrays."""
        if self.start == "drawn" and self.drawn_at() is None and not (self.Q0 and self.R0):
            raise SettingsError("start_N: is required for a `drawn` start")
        return _overlaps(
            self.K, self.teachers, self.T, self.teacher_correlation, self.task_count, self.task_overlap, self.Q0,
            self.R0, self.start, self.start_seed, self.start_scale, self.drawn_at() or 0, self.start_norm,
        )  # fmt: skip

    def output_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """The student's at the start, and those of all the teachers."""
        v0 = self.v0.values(self.K, self.start_seed) if isinstance(self.v0, DrawnWeights) else self.v0
        return np.full(self.K, 1.0 if v0 is None else v0), np.full(
            (self.task_count, self.teachers), self.v_teacher
        ).ravel()

    def named_files(self) -> tuple[str, ...]:
        """The user's files that the settings name."""
        own = [g.file for g in (self.activation, self.teacher_activation) if g and not isinstance(g, str)]
        return tuple(filter(None, (*own, self.spectrum.data if self.spectrum else None)))

    def spelled_out(self) -> dict[str, Any]:
        """Settings that have more than one spelling, or may play no part, each in one form and without paths."""
        student, teacher = (
            g if isinstance(g, str) else g.digest for g in (self.activation, self.teacher_activation or self.activation)
        )
        v0 = 1.0 if self.v0 is None else self.v0
        return {
            "M": self.teachers,
            "activation": student,
            "teacher_activation": teacher,
            "teacher_correlation": self.teacher_correlation if self.T == "correlated" else None,
            "adam_rate": None if self.optimizer == "sgd" else self.adam_rate,
            "spectrum": self.spectrum and self.spectrum.model_dump(exclude={"data"}),
            "tasks": self.task_count,
            "start_N": self.drawn_at() if self.start == "drawn" else None,
            **{
                key: weights[0] if isinstance(weights, tuple) and len(set(weights)) == 1 else weights
                for key, weights in (("v0", v0), ("v_teacher", self.v_teacher))
            },
        }


def _check_shapes(K: int, M: int, Q0: Rows | None, R0: Rows | None, T: str | Rows) -> None:
    for key, rows, names, shape in (
        ("T", T, "M × M", (M, M)),
        ("Q0", Q0, "K × K", (K, K)),
        ("R0", R0, "K × M", (K, M)),
    ):
        if isinstance(rows, tuple) and (len(rows), len(rows[0])) != shape:
            raise SettingsError(
                f"{key}: has the wrong shape: {len(rows)} × {len(rows[0])}, where {names} is {shape[0]} × {shape[1]}"
            )


def _possible(key: str, overlaps: np.ndarray, what: str = "it") -> np.ndarray:
    """Overlaps that real vectors have, up to rounding, made exactly symmetric."""
    slack = 1e-9 * np.abs(overlaps).max()
    if np.abs(overlaps - overlaps.T).max() > slack:
        raise SettingsError(f"{key}: is not symmetric")
    lowest = np.linalg.eigvalsh(overlaps)[0]
    if lowest < -slack:
        raise SettingsError(
            f"{key}: no vectors have these overlaps, since {what} is not positive semi-definite"
            f" (it has the eigenvalue {lowest:.3g})"
        )
    return (overlaps + overlaps.T) / 2


@lru_cache(maxsize=256)
def _overlaps(
    K: int, M: int, teacher: str | Rows, correlation: float, tasks: int, task_overlap: float,
    Q0: Rows | None, R0: Rows | None, start: str, seed: int, scale: float, N: int, norm: float,
) -> Overlaps:  # fmt: skip
    named = isinstance(teacher, str)
    T = starts.teacher_overlaps(str(teacher), M, correlation) if named else _possible("T", np.array(teacher))
    R = np.array(R0 or 0.0)
    if tasks > 1:  # R0 is for the first task. The others overlap with a student only through that.
        among_tasks = starts.teacher_overlaps("correlated", tasks, task_overlap)
        T, R = np.kron(among_tasks, T), np.kron(among_tasks[0], R)
    if Q0 and R0:
        Q = np.array(Q0)
    else:
        teachers = starts.square_root(T)
        if start == "random":
            students = starts.random_students(K, len(T), seed, scale)
        elif start == "drawn":
            students = starts.drawn_students(K, len(T), seed, N, norm)
        else:
            students = starts.students_near(teachers[:M], K, seed, scale)
        if R0:
            students[:, : len(T)] = R @ np.linalg.pinv(teachers)
        else:
            R = students[:, : len(T)] @ teachers
        Q = np.array(Q0) if Q0 else students @ students.T
    Q = _possible("Q0", Q) if Q0 else (Q + Q.T) / 2
    if Q0 or R0:
        _possible("R0" if R0 else "Q0", np.block([[Q, R], [R.T, T]]), "[[Q0, R0], [R0ᵀ, T]]")
    for array in (Q, R, T):
        array.flags.writeable = False
    return Overlaps(Q, R, T)
