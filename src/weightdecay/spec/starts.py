"""Named teachers and named starts, as overlaps.

A start is drawn as vectors, in a frame whose first M axes span the teachers. So its overlaps are
always ones that real vectors have.
"""

import numpy as np

TEACHERS = ("isotropic", "graded", "correlated")


def teacher_overlaps(name: str, M: int, correlation: float) -> np.ndarray:
    if name == "graded":
        return np.diag(np.arange(1.0, M + 1))
    return np.eye(M) + (correlation * (1 - np.eye(M)) if name == "correlated" else 0.0)


def square_root(overlaps: np.ndarray) -> np.ndarray:
    """The symmetric root of a positive semi-definite matrix: vectors with those overlaps."""
    values, vectors = np.linalg.eigh(overlaps)
    values[values < 1e-15 * values[-1]] = 0.0
    return (vectors * np.sqrt(values)) @ vectors.T


def _streams(K: int, seed: int) -> list[np.random.Generator]:
    # One for each student, so that a sweep of K or M keeps the numbers that its points share.
    return [np.random.default_rng([seed, student]) for student in range(K)]


def random_students(K: int, M: int, seed: int, scale: float) -> np.ndarray:
    """Orthogonal students of squared length 0.1 to 0.5, with up to `scale` along each teacher."""
    draws = np.array([stream.random(1 + M) for stream in _streams(K, seed)])
    return np.hstack([scale * draws[:, 1:], np.diag(np.sqrt(0.1 + 0.4 * draws[:, 0]))])


def drawn_students(K: int, M: int, seed: int, N: int, norm: float) -> np.ndarray:
    """Students with N independent normal components of variance norm/N, by Bartlett's method."""
    students = np.zeros((K, M + K))
    for i, stream in enumerate(_streams(K, seed)):
        students[i, : M + i] = stream.standard_normal(M + i)
        students[i, M + i] = np.sqrt(stream.chisquare(N - M - i))
    return students * np.sqrt(norm / N)


def students_near(teachers: np.ndarray, K: int, seed: int, scale: float) -> np.ndarray:
    """Student i at teacher i, and spare students at the origin, each moved by `scale`."""
    M = teachers.shape[1]
    moves = np.array([stream.standard_normal(M + K) for stream in _streams(K, seed)])
    students = scale * moves / np.linalg.norm(moves, axis=1, keepdims=True)
    students[: min(K, len(teachers)), :M] += teachers[:K]
    return students
