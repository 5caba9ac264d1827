"""How far the students have gone their own ways among the teachers."""

import numpy as np

from ..compiled.jit import inline, subroutine
from ..compiled.lanes import Array, Lanes, fabs, load, maximum, minimum, splat, store


@inline
def _spread(A: Array) -> Lanes:
    """The largest along a row, less the mean over students. It leaves A's absolute values."""
    K, M, spread = len(A) - 1, A.shape[1], splat(0.0)
    for n in range(M):
        mean = splat(0.0)
        for i in range(K):
            mean += load(A, (i, n))
        store(A, (K, n), mean * (1.0 / K))
    for i in range(K):
        low, high = splat(np.inf), splat(-np.inf)
        for n in range(M):
            apart = load(A, (i, n)) - load(A, (K, n))
            low, high = minimum(low, apart), maximum(high, apart)
            store(A, (i, n), fabs(load(A, (i, n))))
        spread = maximum(spread, high - low)
    return spread


@subroutine
def specialization(R: Array, dual: Array) -> Lanes:
    """R: (K + 1, M, WIDTH), each row signed as its output weight, and room. dual: T⁺, its columns signed likewise.

    A = R T⁺ holds each student's coordinates in the basis of the teachers. Less its mean, it is zero while
    the students are alike, however unequal the teachers, and however all wander together. A student
    that has found minus a teacher shows only in |A|.
    """
    K, M = len(R) - 1, R.shape[1]
    for i in range(K):
        for n in range(M):
            coordinate = splat(0.0)
            for m in range(M):
                coordinate += dual[m, n] * load(R, (i, m))
            store(R, (K, n), coordinate)
        for n in range(M):
            store(R, (i, n), load(R, (K, n)))
    spread = splat(0.0)
    for _ in range(2):
        spread = maximum(spread, _spread(R))
    return spread


def dual_of(T: np.ndarray, teacher_weights: np.ndarray) -> np.ndarray:
    return np.linalg.pinv(T, hermitian=True) * np.where(teacher_weights < 0, -1.0, 1.0)
