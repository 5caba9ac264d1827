"""The arrays of `model/averages/fields.py`."""

from functools import cache, lru_cache
from itertools import accumulate, pairwise

import numpy as np

from ..compiled.lanes import WIDTH, Array, aligned_empty, aligned_zeros, padded
from ..model.averages import grids, quadrature
from ..model.averages.fields import CONDITIONS, HOOKS, SCRATCH_ROWS, TABLES, Fields, Quadrature


def zero_matrices(width: int, *row_counts: int) -> list[Array]:
    """Return matrices of zeros with these numbers of rows. They share one allocation, which a short run notices."""
    block = aligned_zeros(sum(row_counts), width)
    return [block[first:stop] for first, stop in pairwise(accumulate(row_counts, initial=0))]


@lru_cache(maxsize=16)
def _constants(K: int, vectors: int) -> tuple[Array, Array, Array, Array]:
    """Return the `identity`, `is_student`, `signs` and `pairs` of `Fields`, which no kernel writes to."""
    identity, (is_student, signs) = zero_matrices(padded(vectors), vectors, 2)
    identity[:, :vectors], is_student[:K] = np.eye(vectors), 1.0
    signs[:] = 1 - 2 * is_student
    pairs = np.array(np.triu_indices(K), np.uint64)
    return identity, is_student, signs, np.pad(pairs, [(0, 0), (0, padded(pairs.shape[1]) - pairs.shape[1])])


def new_fields(K: int, P: int, vectors: int, general: Quadrature) -> Fields:
    """Return the arrays for K students, P units and that many vectors in all. The hooks are still to be filled in."""
    (identity, is_student, signs, pairs), width = _constants(K, vectors), padded(vectors)
    C, G, V, tables, pair_weights, rows = zero_matrices(width, vectors, K, K, TABLES * P, 2, 6)
    return Fields(
        K=K,
        P=P,
        C=C,
        clean_variance=rows[0],
        noise_variance=rows[1],
        variance=rows[2],
        s=rows[3],
        conditions=np.zeros(1, CONDITIONS),
        G=G,
        V=V,
        F=rows[4],
        F_square=rows[5],
        tables=tables.reshape(TABLES, P, width),
        identity=identity,
        is_student=is_student,
        signs=signs,
        pairs=pairs,
        pair_weights=pair_weights,
        scratch=aligned_empty(P, SCRATCH_ROWS, WIDTH),
        hooks=np.zeros(1, HOOKS),
        quadrature=general,
    )


@cache
def no_quadrature() -> Quadrature:
    """Return empty arrays of the right types, for activations that have formulas for all their averages."""
    cube, square, integers = np.zeros((0, 0, 0)), np.zeros((0, 0)), np.zeros(0, np.int64)
    records = np.zeros(0, quadrature.ACTIVATION)
    return Quadrature(records, cube, cube, integers, square, cube, square, integers, cube, square, integers)


def with_scratch(shared: Quadrature, P: int, width: int) -> Quadrature:
    """Return a quadrature with the same nodes and tables, and with scratch space of its own for P units."""
    coefficients, series = aligned_empty(P + 2, grids.LEVELS[-1], WIDTH), aligned_empty(grids.LEVELS[-1] + 2, width)
    return shared._replace(coefficients=coefficients, series=series, counts=np.zeros(P, np.int64))
