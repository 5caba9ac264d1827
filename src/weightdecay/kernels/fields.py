"""The joint Gaussian of all hidden fields, laid out for lanes."""

from typing import NamedTuple

import numpy as np

from .jit import inline
from .lanes import WIDTH, Array, Bits, Lanes, aligned_zeros, gather, load, padded, store


class Fields(NamedTuple):
    """Rows are padded to whole vectors, with units of variance 1 and output weight 0."""

    C: Array  # (P, width): the covariance [[Q, R], [Rᵀ, T]], with `noise` on its diagonal
    variance: Array  # (width,): the diagonal of C
    noise: Array  # (width,): the variance of the noise on each field
    s: Array  # (width,): signed output weights


def allocate_fields(K: int, T: Array, hidden_sigma2: float) -> Fields:
    P = K + len(T)
    block = aligned_zeros(P + 3, padded(P))
    fields = Fields(block[:P], *block[P:])
    fields.C[K:, K:P] = T + hidden_sigma2 * np.eye(len(T))
    fields.variance[K:P] = T.diagonal() + hidden_sigma2
    fields.variance[P:] = 1.0
    fields.noise[K:P] = hidden_sigma2
    return fields


@inline
def set_state(fields: Fields, state: Array) -> None:
    """Fill in everything that changes, from a state as wide as `fields`."""
    K, (P, width) = len(state) - 1, fields.C.shape
    for i in range(K):
        fields.variance[i] = state[i, i]
        for n in range(K, P):
            fields.C[n, i] = state[i, n]
    for b in range(0, width, WIDTH):
        store(fields.s, b, load(state, (K, b)))
        for i in range(K):
            store(fields.C, (i, b), load(state, (i, b)))


@inline
def pair_covariance(C: Array, i: Bits, k: Bits) -> tuple[Lanes, Lanes, Lanes]:
    """C_ii, C_kk and C_ik, for a pair of units in each lane."""
    width = C.shape[1]
    return gather(C, 0, i * width + i), gather(C, 0, k * width + k), gather(C, 0, i * width + k)
