"""A student, its teacher, and the rule by which it learns."""

from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field, PlainValidator, SerializeAsAny

from . import starts
from .numbers import Integer, Matrix, NonNegative, Number, Positive, Seed, as_matrix, as_vector, finite_array, within
from .schedule import NonNegativeRate, Rate
from .settings import Settings, SettingsError, suggestion

MAX_UNITS = 2_000

Activation: TypeAlias = Literal["erf", "linear", "relu"]
Units: TypeAlias = Annotated[Integer, within(1, MAX_UNITS)]
Rows: TypeAlias = tuple[tuple[float, ...], ...]


def _as_teacher(value: Any) -> str | Rows:
    if not isinstance(value, str):
        return as_matrix(value)
    if value not in starts.TEACHERS:
        raise ValueError(f"unknown teacher '{value}'; {suggestion(value, starts.TEACHERS)}")
    return value


def _as_weights(value: Any) -> float | tuple[float, ...]:
    return float(finite_array(value, 0)) if np.isscalar(value) else as_vector(value)


Teacher: TypeAlias = SerializeAsAny[Annotated[str | Rows, PlainValidator(_as_teacher)]]
OutputWeights: TypeAlias = SerializeAsAny[Annotated[float | tuple[float, ...], PlainValidator(_as_weights)]]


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
    M: Units | None = Field(default=None, description="number of the teacher's hidden units; K if not given")
    eta: NonNegativeRate = Field(description="learning rate η; a number or a schedule")
    gamma: Rate = Field(default=0.0, description="weight decay γ; a number or a schedule, and may be negative")
    sigma2: NonNegative = Field(default=0.0, description="variance σ² of the noise on the teacher's output")
    hidden_sigma2: NonNegative = Field(
        default=0.0, description="variance of the noise on each of the teacher's hidden fields"
    )
    batch: Annotated[Integer, within(1, 1_000_000)] = Field(default=1, description="examples in each update")

    activation: Activation = Field(default="erf", description="activation g; `erf`, `linear` or `relu`")
    teacher_activation: Activation | None = Field(
        default=None,
        description="activation of the teacher; the student's if not given, and another only in Monte Carlo",
    )
    T: Teacher = Field(
        default="isotropic",
        description="teacher overlaps; an M × M matrix, `isotropic`, `graded` (T_nn = n) or `correlated`",
    )
    teacher_correlation: Number = Field(default=0.5, description="overlap of any two teachers; for `T: correlated`")

    v0: OutputWeights = Field(default=1.0, description="student's output weights at the start; one number, or K")
    v_teacher: OutputWeights = Field(default=1.0, description="teacher's output weights; one number, or M")
    eta_v: NonNegativeRate = Field(
        default=0.0, description="learning rate of the output weights; a number or a schedule"
    )
    gamma_v: Rate = Field(default=0.0, description="weight decay of the output weights; a number or a schedule")

    start: Literal["random", "drawn", "near_teacher"] = Field(
        default="random", description="named start; `random`, `drawn` or `near_teacher`"
    )
    start_seed: Seed = Field(default=0, description="seed of the start")
    start_scale: NonNegative = Field(
        default=1e-3, description="scale of the start; the largest R for `random`, and the distance for `near_teacher`"
    )
    start_N: Annotated[Integer, within(1, 10**18)] | None = Field(
        default=None,
        description="input dimension at which the start is drawn; for `drawn`, and N by default in Monte Carlo",
    )
    start_norm: Positive = Field(default=0.25, description="expected Q_ii of the start; for `drawn`")
    Q0: Matrix | None = Field(
        default=None, description="student overlaps at the start; K × K, in place of the named start's"
    )
    R0: Matrix | None = Field(default=None, description="student-teacher overlaps at the start; K × M, likewise")

    @property
    def teachers(self) -> int:
        """M, also where it was left to follow K."""
        return self.M or self.K

    def check(self) -> None:
        K, M = self.K, self.teachers
        for key, weights, count in (("v0", self.v0, K), ("v_teacher", self.v_teacher, M)):
            if isinstance(weights, tuple) and len(weights) != count:
                raise SettingsError(f"{key}: needs one number or {count}, not {len(weights)}")
        if self.T == "correlated" and not -1 / max(M - 1, 1) <= self.teacher_correlation <= 1:
            raise SettingsError(f"teacher_correlation: {M} teachers need a value from {-1 / max(M - 1, 1):.3g} to 1")
        if self.start == "drawn" and (self.start_N or K + M + 1) <= K + M:
            raise SettingsError(f"start_N: should be above K + M = {K + M}, not {self.start_N}")
        if self.Q0 or self.R0 or not isinstance(self.T, str):
            _check_shapes(K, M, self.Q0, self.R0, self.T)
            self.overlaps()

    def drawn_at(self) -> int | None:
        """The N of a `drawn` start, if it is known."""
        return self.start_N

    def overlaps(self) -> Overlaps:
        """Q and R at the start, and T, as read-only arrays."""
        if self.start == "drawn" and self.drawn_at() is None and not (self.Q0 and self.R0):
            raise SettingsError("start_N: is required for a `drawn` start")
        return _overlaps(
            self.K, self.teachers, self.T, self.teacher_correlation, self.Q0, self.R0,
            self.start, self.start_seed, self.start_scale, self.drawn_at() or 0, self.start_norm,
        )  # fmt: skip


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
    K: int, M: int, teacher: str | Rows, correlation: float, Q0: Rows | None, R0: Rows | None,
    start: str, seed: int, scale: float, N: int, norm: float,
) -> Overlaps:  # fmt: skip
    named = isinstance(teacher, str)
    T = starts.teacher_overlaps(str(teacher), M, correlation) if named else _possible("T", np.array(teacher))
    if Q0 and R0:
        Q, R = np.array(Q0), np.array(R0)
    else:
        teachers = starts.square_root(T)
        if start == "random":
            students = starts.random_students(K, M, seed, scale)
        elif start == "drawn":
            students = starts.drawn_students(K, M, seed, N, norm)
        else:
            students = starts.students_near(teachers, K, seed, scale)
        if R0:
            students[:, :M] = np.array(R0) @ np.linalg.pinv(teachers)
        Q = np.array(Q0) if Q0 else students @ students.T
        R = np.array(R0) if R0 else students[:, :M] @ teachers
    Q = _possible("Q0", Q) if Q0 else (Q + Q.T) / 2
    if Q0 or R0:
        _possible("R0" if R0 else "Q0", np.block([[Q, R], [R.T, T]]), "[[Q0, R0], [R0ᵀ, T]]")
    for array in (Q, R, T):
        array.flags.writeable = False
    return Overlaps(Q, R, T)
