"""A network with N inputs, and its response to an example.

Literal SGD and the overlap chain are the same update in different coordinates. Literal SGD keeps
all N. The chain keeps, in each shell, an orthonormal frame for the span of its vectors. A Gaussian
input is normal along that frame, and leaves it in one new direction, by a χ-distributed length.
After each update the frame is turned so that this direction can be dropped. No covariance is ever
factorised, so nothing goes wrong when it becomes singular.

A vector is a (D, WIDTH) array. In the chain each lane is a replica. In literal SGD the lanes hold
consecutive coordinates of one replica, and every scalar is repeated across them.
"""

from typing import NamedTuple

from ..compiled.hooks import call
from ..compiled.jit import inline, subroutine
from ..compiled.lanes import WIDTH, Array, Lanes, copy, copysign, first_lane, load, splat, sqrt, store, total, where
from ..compiled.sizes import Sizes

CHAIN, GAUSSIAN, BINARY, DATA = range(4)


class Inputs(NamedTuple):
    kind: int
    sizes: Array  # (shells,): how many directions each has, for the chain
    last_row: Array  # (WIDTH,): 1 for a coordinate, and 0 for padding
    scales: Array  # (D, WIDTH): √λ along each eigenvector, or empty for white inputs
    basis: Array  # (N, D, WIDTH): the eigenvectors, or empty if they are the axes
    data: Array  # (examples, D, WIDTH), in single precision
    compiled_for: Sizes | None = None


class Learner(NamedTuple):
    K: int
    M: int
    N: int
    batch: int
    fixed: int  # the chain's first so many vectors never move
    framed: int  # and its frame spans so many
    train_size: int  # 0 for a fresh example every time
    output_noise: float  # standard deviations
    hidden_noise: float
    respond_student: int  # hooks
    respond_teacher: int
    alike: int  # whether those two are the same
    student_table: Array
    teacher_table: Array
    inputs: Inputs
    T_root: Array  # (M, M)
    vectors: Array  # (count, D, WIDTH): teachers, students, those of the parts, and `gradient`
    step_weights: int  # a hook, or 0 if each step is a multiple of one example
    factor: Array  # (1,): on every step of this update, in both layers
    gradient: Array  # (K, D, WIDTH), downhill: a batch's sum, or empty without batches
    ahead: Array  # (K, WIDTH): the students' fields on the next example of a stored set; or empty
    scalars: Array  # (count, M + K, WIDTH): the output weights, and then those of the parts
    v_gradient: Array  # (K, WIDTH)
    v_step_size: Array  # (K, WIDTH)
    gains: Array  # (M + K, WIDTH): a factor on each unit's output, for this example
    units: Array  # (2, M + K, WIDTH): g and g' on the example
    delta: Array  # (K, WIDTH)
    example: Array  # (D + M + 2, WIDTH): the input in hand, its label, and room for noises
    spare: Array  # (D, WIDTH)
    # (stored + 1, D, WIDTH) and (stored,), with none stored if the examples are drawn anew each time. Reading
    # the inputs is most of the work, so they are in single precision.
    training_inputs: Array
    training_labels: Array
    rates: Array  # (whole vectors,)
    parts: Array  # of system.PART
    counters: Array  # (4,): the number of this update from 1, and the set's example in hand and the next two
    stream: Array  # (4, WIDTH)
    example_stream: Array  # (4, WIDTH)
    set_key: Array  # (WIDTH,): names the training set
    compiled_for: Sizes | None = None


UPDATE, ITEM, NEXT_ITEM, ITEM_AFTER = range(4)  # the counters


@inline
def shared(learner: Learner, values: Lanes) -> Lanes:
    """One random number for each replica, of the eight that were drawn."""
    return values if learner.inputs.kind == CHAIN else splat(first_lane(values))


@inline
def long_dot(first: Array, second: Array) -> float:
    a = b = c = d = splat(0.0)
    for r in range(0, len(first) - 3, 4):  # four sums, since one would wait on itself
        a += load(first, r) * load(second, r)
        b += load(first, r + 1) * load(second, r + 1)
        c += load(first, r + 2) * load(second, r + 2)
        d += load(first, r + 3) * load(second, r + 3)
    for r in range(len(first) & -4, len(first)):
        a += load(first, r) * load(second, r)
    return total((a + b) + (c + d))


@inline
def dot(learner: Learner, vectors: Array, a: int, other: Array) -> Lanes:
    """In the chain, vector a has only a + 1 coordinates in each shell."""
    if learner.inputs.kind != CHAIN:
        return splat(long_dot(vectors[a], other))
    result, start = splat(0.0), 0
    for _ in range(len(learner.inputs.sizes)):
        for r in range(start, start + a + 1):
            result += load(vectors, (a, r)) * load(other, r)
        start += learner.framed + 1
    return result


@inline
def turn_frame(learner: Learner) -> None:
    """Make the chain's vectors lower triangular in each shell again, by Householder reflections."""
    J, rows, start = learner.vectors, learner.framed, 0
    for _ in range(len(learner.inputs.sizes)):
        stop = start + rows + 1
        for i in range(learner.fixed, rows):
            pivot = load(J, (i, start + i))
            square = pivot * pivot
            for r in range(start + i + 1, stop):
                square += load(J, (i, r)) * load(J, (i, r))
            length = copysign(sqrt(square), pivot)
            if i + 1 < rows:
                scale = where(square > 1e-280, 1.0 / (square + length * pivot), 0.0)
                store(J, (i, start + i), pivot + length)
                for k in range(i + 1, rows):
                    along = splat(0.0)
                    for r in range(stop - 1, start + i - 1, -1):
                        along += load(J, (i, r)) * load(J, (k, r))
                    for r in range(start + i, stop):
                        store(J, (k, r), load(J, (k, r)) - along * scale * load(J, (i, r)))
            store(J, (i, start + i), -1.0 * length)
            for r in range(start + i + 1, stop):
                store(J, (i, r), 0.0)
        start = stop


@subroutine
def as_inputs_see(learner: Learner, vector: Array, out: Array) -> None:
    """Coordinates whose plain products are the covariances of the fields."""
    inputs = learner.inputs
    copy(vector, out, vector.size)
    for j in range(len(inputs.basis)):
        out[j // WIDTH, j % WIDTH] = long_dot(vector, inputs.basis[j])
    for r in range(len(inputs.scales)):
        store(out, r, load(out, r) * load(inputs.scales, r))


@inline
def difference(learner: Learner, first: int, stop: int, noisy: bool) -> Lanes:
    """What some of the units add to teacher minus student, on the example in hand. Fills their `units`.

    Unless `noisy`, there is no noise on the teacher, and the students have no `gains`.
    """
    M, units, example, D = learner.M, learner.units, learner.example, len(learner.spare)
    for a in range(first, stop):
        known = noisy and a >= M and len(learner.ahead) > 0
        field = load(learner.ahead, a - M) if known else dot(learner, learner.vectors, a, example)
        if noisy and a < M and learner.hidden_noise > 0.0:
            field += learner.hidden_noise * shared(learner, load(example, D + 1 + a))
        store(units, (0, a), field)
    # One call for both networks lets their work overlap.
    split = first if learner.alike else min(max(M, first), stop)
    if split > first:
        call(learner.respond_teacher, learner.teacher_table, units, first, split)
    call(learner.respond_student, learner.student_table, units, split, stop)
    result = learner.output_noise * shared(learner, load(example, D)) if noisy and first == 0 else splat(0.0)
    for a in range(first, stop):
        output = load(learner.scalars, (0, a)) * load(units, (0, a))
        if a < M:
            result += load(learner.gains, a) * output
        else:
            result -= load(learner.gains, a) * output if noisy else output
    return result
