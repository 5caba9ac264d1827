"""The arrays of a student and its teacher at finite N, on which `update` works. `layout/finite_model.py` makes them.

Two methods share these arrays and the same update. *Literal SGD* keeps all N components of each vector. The *overlap
chain* keeps only a few coordinates, as `coordinates` explains, so its cost does not depend on N.

A vector is an array of `rows` × WIDTH numbers. In the chain each of the WIDTH lanes is a replica, with a coordinate in
each row. In literal SGD the lanes hold consecutive components of a single replica, and every scalar is repeated across
them.
"""

from typing import NamedTuple

from ..compiled.lanes import Array
from ..compiled.sizes import Sizes

CHAIN, GAUSSIAN, BINARY, DATA = range(4)  # the kinds of input; all but the first are for literal SGD


class Inputs(NamedTuple):
    """The distribution of the inputs."""

    kind: int
    shell_sizes: Array  # (shells,): the number of directions in each shell of the chain; empty for literal SGD
    last_row: Array  # (WIDTH,): 1 where the last row of a vector holds a component, and 0 where it is padding
    scales: Array  # (rows, WIDTH): √λ along each eigenvector; empty for white inputs
    basis: Array  # (N, rows, WIDTH): the eigenvectors; empty if they are the axes
    data: Array  # (examples, rows, WIDTH): a user's data, in single precision
    compiled_for: Sizes | None = None


class TrainingSet(NamedTuple):
    """A fixed set of examples, which is either stored or drawn again from its seeds whenever it is needed."""

    size: int  # This is 0 if every example is fresh.
    inputs: (
        Array  # (stored + 1, rows, WIDTH), in single precision since reading them is most of the work; one is scratch
    )
    labels: Array  # (stored,)
    queue: Array  # (3,): the indices of the current example and of the next two
    next_fields: Array  # (K, WIDTH): the students' fields on the next example, if the update computes them; else empty
    key: Array  # (WIDTH,): the seed of the whole set
    stream: Array  # (4, WIDTH): the random numbers of one example
    compiled_for: Sizes | None = None


class Learner(NamedTuple):
    """Here the teachers are numbered first, so student i is unit M + i."""

    K: int
    M: int
    N: int
    batch: int
    output_noise: float  # These two are standard deviations.
    hidden_noise: float
    T_root: Array  # (M, M): the square root of the teachers' overlaps
    inputs: Inputs
    training_set: TrainingSet
    stream: Array  # (4, WIDTH): the state of the random numbers

    # The weights.
    vectors: Array  # (count, rows, WIDTH): the teachers B, the students J, the parts' vectors, and last `gradient`
    scalars: Array  # (count, M + K, WIDTH): the output weights, and then the parts' rows, in which student i is at i
    fixed_vectors: int  # the number of leading vectors that never move

    # The activations. Each hook replaces fields by g and g', from its table if the function is the user's own.
    student_response: int
    teacher_response: int
    student_table: Array
    teacher_table: Array
    same_activation: int

    # The learning rule.
    rule: Array  # (1,): the record `rules.RULE`
    rates: Array  # the same memory as the rates in `rule`, as plain numbers
    part_hooks: Array  # (stages, parts): the addresses that `rules.run_parts` calls
    move_weights: int  # the hook from `weight_loops.weights_kernel`, or 0 if each step is a multiple of one input

    # The current example, and the gradient, which points downhill.
    example: Array  # (rows + M + 2, WIDTH): the input, and then its label or the normal numbers for its noises
    scratch: Array  # (rows, WIDTH)
    gains: Array  # (M + K, WIDTH): a factor on each unit's output, which dropout or the task sets
    units: Array  # (2, M + K, WIDTH): g and g' of each unit
    delta: Array  # (K, WIDTH): δ_i over the size of the batch
    gradient: Array  # (K, rows, WIDTH): the mean of δ_i ξ over the batch; empty if the batch is a single example
    v_gradient: Array  # (K, WIDTH): the mean of g(x_i) Δ over the batch
    v_step_factor: Array  # (K, WIDTH): a factor on each output weight's step, which Adam sets
    compiled_for: Sizes | None = None
