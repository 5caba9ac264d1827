"""The specialization, which measures how far the students have left the plateau for teachers of their own.

A = R T⁺ holds each student's coordinates in the basis of the teachers, with units of negative output weight turned
round. The specialization is the largest range along a row of A, after the mean over students has been taken out:

    max_i [ max_n (A − Ā)_in − min_n (A − Ā)_in ].

That is zero while the students are alike, however unequal the teachers are and however all students wander together.
A student that has found minus a teacher shows only in |A|, so the larger of the values for A and for |A| counts.
"""

import numpy as np

from ..compiled.jit import inline, kernel, subroutine
from ..compiled.lanes import WIDTH, Array, Lanes, fabs, first_lane, load, maximum, minimum, splat, store


@subroutine
def _largest_range(A: Array) -> Lanes:
    """Return the formula above for an array of shape (K + 1, M, WIDTH), whose last row is scratch."""
    K, M, largest = len(A) - 1, A.shape[1], splat(0.0)
    for n in range(M):
        column_sum = splat(0.0)
        for i in range(K):
            column_sum += load(A, (i, n))
        store(A, (K, n), column_sum * (1.0 / K))
    for i in range(K):
        low, high = splat(np.inf), splat(-np.inf)
        for n in range(M):
            deviation = load(A, (i, n)) - load(A, (K, n))
            low, high = minimum(low, deviation), maximum(high, deviation)
        largest = maximum(largest, high - low)
    return largest


@inline
def _to_teachers_basis(R: Array, dual: Array) -> None:
    """Replace R by R T⁺."""
    K, M = len(R) - 1, R.shape[1]
    for i in range(K):
        for n in range(M):
            coordinate = splat(0.0)
            for m in range(M):
                coordinate += dual[m, n] * load(R, (i, m))
            store(R, (K, n), coordinate)
        for n in range(M):
            store(R, (i, n), load(R, (K, n)))


@subroutine
def specialization(R: Array, dual: Array) -> Lanes:
    """Return the specialization in each lane, and overwrite R.

    R has the shape (K + 1, M, WIDTH). Each of its first K rows has been multiplied by the sign of that student's output
    weight, and the last is scratch. `dual` comes from `dual_of`.
    """
    _to_teachers_basis(R, dual)
    signed = _largest_range(R)
    for i in range(len(R) - 1):
        for n in range(R.shape[1]):
            store(R, (i, n), fabs(load(R, (i, n))))
    return maximum(signed, _largest_range(R))


@kernel
def _largest_range_of_one(A: Array) -> float:
    return first_lane(_largest_range(A))


def specialization_of(A: np.ndarray) -> float:
    """Return the formula above for one real K × M matrix A, or for a perturbation of it. |A| is not tried."""
    in_lanes = np.zeros((len(A) + 1, A.shape[1], WIDTH))
    in_lanes[:-1] = A[..., None]
    return _largest_range_of_one(in_lanes)


def dual_of(T: np.ndarray, teacher_weights: np.ndarray) -> np.ndarray:
    """Return T⁺, with each column multiplied by the sign of that teacher's output weight."""
    return np.linalg.pinv(T, hermitian=True) * np.where(teacher_weights < 0, -1.0, 1.0)
