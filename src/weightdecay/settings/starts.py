"""The named teachers and the named starts.

A start is drawn as one vector for each student. The vectors are the rows of a K × (M + K) array, in an orthonormal
basis whose first M axes span the teachers. Overlaps that are computed from vectors are always possible ones, which
would not be so if Q and R were drawn directly.
"""

import numpy as np

TEACHERS = ("isotropic", "graded", "correlated")


def equally_correlated(count: int, correlation: float) -> np.ndarray:
    """Return the overlaps of `count` unit vectors, any two of which have the same overlap."""
    return np.eye(count) + correlation * (1 - np.eye(count))


def lowest_correlation(count: int) -> float:
    """Return the lowest overlap that every pair among `count` unit vectors can have. They then add up to zero."""
    return -1 / max(count - 1, 1)


def teacher_overlaps(name: str, M: int, correlation: float) -> np.ndarray:
    """Return the M × M overlaps T of one of the `TEACHERS`."""
    if name == "graded":
        return np.diag(np.arange(1.0, M + 1))
    if name == "correlated":
        return equally_correlated(M, correlation)
    return np.eye(M)


def square_root(overlaps: np.ndarray) -> np.ndarray:
    """Return the symmetric square root of a positive semi-definite matrix. Its rows have those overlaps."""
    values, vectors = np.linalg.eigh(overlaps)
    values[values < 1e-15 * values[-1]] = 0.0
    return (vectors * np.sqrt(values)) @ vectors.T


def _generators(K: int, seed: int) -> list[np.random.Generator]:
    """Return a random generator for each student, so that a student keeps its numbers in a sweep of K or M."""
    return [np.random.default_rng([seed, student]) for student in range(K)]


def random_students(K: int, M: int, seed: int, scale: float) -> np.ndarray:
    """Return nearly orthogonal students, with squared lengths of 0.1 to 0.5 and up to `scale` along each teacher."""
    uniform = np.array([generator.random(1 + M) for generator in _generators(K, seed)])
    along_teachers = scale * uniform[:, 1:]
    along_own_axis = np.diag(np.sqrt(0.1 + 0.4 * uniform[:, 0]))
    return np.hstack([along_teachers, along_own_axis])


def drawn_students(K: int, M: int, seed: int, N: int, norm: float) -> np.ndarray:
    """Return students whose N components are independent and normal, with the variance norm / N.

    Only M + K components are needed (Bartlett's decomposition). Each student has a normal component along every
    teacher and every earlier student. The rest of it defines a new axis, and its squared length there is χ².
    """
    students = np.zeros((K, M + K))
    for i, generator in enumerate(_generators(K, seed)):
        students[i, : M + i] = generator.standard_normal(M + i)
        students[i, M + i] = np.sqrt(generator.chisquare(N - M - i))
    return students * np.sqrt(norm / N)


def students_near(teachers: np.ndarray, K: int, seed: int, scale: float) -> np.ndarray:
    """Return student i at teacher i and any spare ones at 0, each moved by `scale` in a random direction."""
    M = teachers.shape[1]
    moves = np.array([generator.standard_normal(M + K) for generator in _generators(K, seed)])
    students = scale * moves / np.linalg.norm(moves, axis=1, keepdims=True)
    students[: min(K, len(teachers)), :M] += teachers[:K]
    return students
