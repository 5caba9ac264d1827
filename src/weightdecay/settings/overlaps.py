"""The overlaps from which a run starts: Q among the students, R between students and teachers, T among teachers.

Each matrix comes either from the user or from a named teacher or start in `starts.py`. A matrix from the user is
refused unless real vectors can have such overlaps.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from . import starts
from .base import SettingsError
from .numbers import Rows


class Overlaps(NamedTuple):
    """The overlaps Q_ik = J_i·J_k, R_in = J_i·B_n and T_nm = B_n·B_m of the students J and the teachers B."""

    Q: np.ndarray
    R: np.ndarray
    T: np.ndarray


class TeacherSettings(NamedTuple):
    """The settings of a scenario that decide T. There are M teachers in each task."""

    M: int
    T: str | Rows
    correlation: float
    tasks: int
    task_overlap: float


class StudentSettings(NamedTuple):
    """The settings of a scenario that decide Q and R at the start. Q0 and R0 override the named start."""

    K: int
    Q0: Rows | None
    R0: Rows | None
    start: str
    seed: int
    scale: float
    N: int
    norm: float


def _check_shape(key: str, matrix: Rows | str | None, symbols: str, rows: int, columns: int) -> None:
    """Refuse a matrix from the user that does not have this many rows and columns."""
    if isinstance(matrix, tuple) and (len(matrix), len(matrix[0])) != (rows, columns):
        raise SettingsError(
            f"{key}: has the wrong shape: {len(matrix)} × {len(matrix[0])}, where {symbols} is {rows} × {columns}"
        )


def _checked_gram_matrix(key: str, overlaps: np.ndarray, called: str = "it") -> np.ndarray:
    """Return the overlaps, made exactly symmetric. Refuse them if no vectors have them, allowing for rounding."""
    tolerance = 1e-9 * np.abs(overlaps).max()
    if np.abs(overlaps - overlaps.T).max() > tolerance:
        raise SettingsError(f"{key}: is not symmetric")
    lowest = np.linalg.eigvalsh(overlaps)[0]
    if lowest < -tolerance:
        raise SettingsError(
            f"{key}: no vectors have these overlaps, since {called} is not positive semi-definite"
            f" (it has the eigenvalue {lowest:.3g})"
        )
    return (overlaps + overlaps.T) / 2


def _overlaps_within_task(teachers: TeacherSettings) -> np.ndarray:
    """Return the M × M overlaps among the teachers of one task."""
    if isinstance(teachers.T, str):
        return starts.teacher_overlaps(teachers.T, teachers.M, teachers.correlation)
    return _checked_gram_matrix("T", np.array(teachers.T))


def _named_start(students: StudentSettings, teacher_vectors: np.ndarray, M: int) -> np.ndarray:
    """Return the students' vectors in the named start. The first M of the teachers' vectors are the first task's."""
    all_teachers = len(teacher_vectors)
    if students.start == "random":
        return starts.random_students(students.K, all_teachers, students.seed, students.scale)
    if students.start == "drawn":
        return starts.drawn_students(students.K, all_teachers, students.seed, students.N, students.norm)
    return starts.students_near(teacher_vectors[:M], students.K, students.seed, students.scale)


@lru_cache(maxsize=256)  # The points of a sweep mostly share their start.
def starting_overlaps(students: StudentSettings, teachers: TeacherSettings) -> Overlaps:
    """Return Q, R and T at the start, as read-only arrays. With several tasks, R and T cover all their teachers."""
    K, M, Q0, R0 = students.K, teachers.M, students.Q0, students.R0
    _check_shape("T", teachers.T, "M × M", M, M)
    _check_shape("Q0", Q0, "K × K", K, K)
    _check_shape("R0", R0, "K × M", K, M)

    among_tasks = starts.equally_correlated(teachers.tasks, teachers.task_overlap)
    T = np.kron(among_tasks, _overlaps_within_task(teachers))

    # R0 is for the first task. A later task's teacher overlaps with a student only as far as it resembles the first.
    given_R = np.kron(among_tasks[0], np.array(R0)) if R0 else None
    if Q0 and given_R is not None:
        Q, R = np.array(Q0), given_R
    else:
        teacher_vectors = starts.square_root(T)
        student_vectors = _named_start(students, teacher_vectors, M)
        if given_R is None:
            R = student_vectors[:, : len(T)] @ teacher_vectors
        else:  # The students keep only the part of the named start that is orthogonal to the teachers.
            R = given_R
            student_vectors[:, : len(T)] = R @ np.linalg.pinv(teacher_vectors)
        Q = np.array(Q0) if Q0 else student_vectors @ student_vectors.T

    Q = _checked_gram_matrix("Q0", Q) if Q0 else (Q + Q.T) / 2
    if Q0 or R0:
        _checked_gram_matrix("R0" if R0 else "Q0", np.block([[Q, R], [R.T, T]]), "[[Q0, R0], [R0ᵀ, T]]")
    for array in (Q, R, T):
        array.flags.writeable = False
    return Overlaps(Q, R, T)
