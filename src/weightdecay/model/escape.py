"""How far the students have gone their own ways among the teachers."""

import numpy as np

from ..compiled.jit import inline
from ..compiled.lanes import Array, Lanes, load, maximum, minimum, splat, store


@inline
def specialization(R: Array, T_inverse: Array) -> Lanes:
    """The largest spread along a row of A = R T⁺, less its mean over students. R: (K, M, WIDTH), and is overwritten.

    A holds each student's coordinates in the basis of the teachers. Without its mean, it is zero
    while the students are alike, however unequal the teachers, and however all wander together.
    """
    K, M, _ = R.shape
    for n in range(M):
        mean = splat(0.0)
        for i in range(K):
            mean += load(R, (i, n))
        for i in range(K):
            store(R, (i, n), load(R, (i, n)) - mean * (1.0 / K))
    spread = splat(0.0)
    for i in range(K):
        low, high = splat(np.inf), splat(-np.inf)
        for n in range(M):
            coordinate = splat(0.0)
            for m in range(M):
                coordinate += T_inverse[n, m] * load(R, (i, m))
            low, high = minimum(low, coordinate), maximum(high, coordinate)
        spread = maximum(spread, high - low)
    return spread
