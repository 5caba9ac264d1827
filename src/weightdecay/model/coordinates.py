"""The coordinates in which a `Learner` keeps its vectors.

Literal SGD keeps all N components. The overlap chain keeps, in each shell, an orthonormal frame for the span of its
vectors. A Gaussian input is normal along that frame, and leaves it in one new direction, by a length that has a χ
distribution. After the update the frame is turned so that this direction can be dropped again. That is SGD itself, with
no approximation. No covariance is ever factorised, so nothing goes wrong when students coincide or learn perfectly.

In the chain each shell has one coordinate more than there are vectors, and vector a uses only its first a + 1.
"""

from ..compiled.jit import inline, subroutine
from ..compiled.lanes import WIDTH, Array, Lanes, copy, copysign, first_lane, load, splat, sqrt, store, total, where
from .learner import CHAIN, Learner


@inline
def one_for_each_replica(learner: Learner, draws: Lanes) -> Lanes:
    """Return random numbers as they are for the chain's replicas, and the first in every lane for literal SGD."""
    return draws if learner.inputs.kind == CHAIN else splat(first_lane(draws))


@inline
def long_dot(first: Array, second: Array) -> float:
    """Return the dot product of two vectors of literal SGD."""
    a = b = c = d = splat(0.0)
    for r in range(0, len(first) - 3, 4):  # A single sum would have to wait for its own last addition.
        a += load(first, r) * load(second, r)
        b += load(first, r + 1) * load(second, r + 1)
        c += load(first, r + 2) * load(second, r + 2)
        d += load(first, r + 3) * load(second, r + 3)
    for r in range(len(first) & -4, len(first)):
        a += load(first, r) * load(second, r)
    return total((a + b) + (c + d))


@inline
def dot(learner: Learner, vectors: Array, a: int, other: Array) -> Lanes:
    """Return the dot product of vectors[a] with another vector, for each replica."""
    if learner.inputs.kind != CHAIN:
        return splat(long_dot(vectors[a], other))
    result, start = splat(0.0), 0
    for _ in range(len(learner.inputs.shell_sizes)):
        for r in range(start, start + a + 1):
            result += load(vectors, (a, r)) * load(other, r)
        start += len(learner.vectors) + 1
    return result


@inline
def _reflect(J: Array, i: int, start: int, stop: int) -> None:
    """Apply to all vectors from i on the Householder reflection that puts J[i, start:stop] on its first axis."""
    pivot = load(J, (i, start))
    square = pivot * pivot
    for r in range(start + 1, stop):
        square += load(J, (i, r)) * load(J, (i, r))
    length = copysign(sqrt(square), pivot)
    if i + 1 < len(J):
        scale = where(square > 1e-280, 1.0 / (square + length * pivot), 0.0)
        store(J, (i, start), pivot + length)  # For a moment, J[i] is the normal of the mirror.
        for k in range(i + 1, len(J)):
            along = splat(0.0)
            for r in range(stop - 1, start - 1, -1):
                along += load(J, (i, r)) * load(J, (k, r))
            for r in range(start, stop):
                store(J, (k, r), load(J, (k, r)) - along * scale * load(J, (i, r)))
    store(J, (i, start), -1.0 * length)
    for r in range(start + 1, stop):
        store(J, (i, r), 0.0)


@inline
def drop_new_direction(learner: Learner) -> None:
    """Turn the chain's frame so that its vectors are lower triangular again. In literal SGD this does nothing.

    It must be called after a freshly drawn vector has been added to others, and before the next one is drawn.
    """
    J, start = learner.vectors, 0
    for _ in range(len(learner.inputs.shell_sizes)):
        stop = start + len(J) + 1
        for i in range(learner.fixed_vectors, len(J)):
            _reflect(J, i, start + i, stop)
        start = stop


@subroutine
def weigh_by_spectrum(learner: Learner, vector: Array, out: Array) -> None:
    """Write a vector's coordinates along the inputs' eigenvectors, times √λ, into `out`.

    Plain dot products of such vectors are the covariances of their fields.
    """
    inputs = learner.inputs
    copy(vector, out, vector.size)
    for j in range(len(inputs.basis)):
        out[j // WIDTH, j % WIDTH] = long_dot(vector, inputs.basis[j])
    for r in range(len(inputs.scales)):
        store(out, r, load(out, r) * load(inputs.scales, r))
