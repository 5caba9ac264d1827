"""The examples that a `Learner` sees, which are fresh or come from a fixed set, and both networks' outputs on them."""

from ..compiled.hooks import call
from ..compiled.jit import inline, subroutine
from ..compiled.lanes import WIDTH, Array, Lanes, add_to, copy, fill, first_lane, load, prefetch, splat, store
from ..compiled.sampling import chi, fill_normal, fill_signs, seed_item, uniform
from .coordinates import dot, long_dot, one_for_each_replica
from .learner import BINARY, CHAIN, DATA, Learner

CURRENT, NEXT, AFTER_NEXT = range(3)  # the places in a training set's queue


@inline
def output_difference(learner: Learner, first: int, stop: int, training: bool) -> Lanes:
    """Return what the units from `first` to `stop` − 1 add to Δ on the current example, and fill their g and g'.

    Δ = Σ_n v_teacher,n g(B_n·ξ) − Σ_i v_i g(J_i·ξ) is the teacher's output minus the student's. Only in `training`
    is the teacher noisy, and are students dropped.
    """
    M, units, example, rows = learner.M, learner.units, learner.example, len(learner.scratch)
    next_fields = learner.training_set.next_fields
    for a in range(first, stop):
        is_known = training and a >= M and len(next_fields) > 0
        field = load(next_fields, a - M) if is_known else dot(learner, learner.vectors, a, example)
        if training and a < M and learner.hidden_noise > 0.0:
            field += learner.hidden_noise * one_for_each_replica(learner, load(example, rows + 1 + a))
        store(units, (0, a), field)

    # One call for both networks, where it is possible, lets the CPU overlap their work.
    split = first if learner.same_activation else min(max(M, first), stop)
    if split > first:
        call(learner.teacher_response, learner.teacher_table, units, first, split)
    call(learner.student_response, learner.student_table, units, split, stop)

    result = splat(0.0)
    if training and first == 0:
        result = learner.output_noise * one_for_each_replica(learner, load(example, rows))
    for a in range(first, stop):
        output = load(learner.scalars, (0, a)) * load(units, (0, a))
        if a < M:
            result += load(learner.gains, a) * output
        else:
            result -= load(learner.gains, a) * output if training else output
    return result


@inline
def _draw_white(learner: Learner, stream: Array, binary: bool, extra: int) -> None:
    """Fill `example` with a vector of N independent components of variance 1, and `extra` normal numbers after it."""
    inputs, out, rows, count = learner.inputs, learner.example, len(learner.scratch), len(learner.vectors)
    if binary:
        fill_signs(stream, out, rows)
    fill_normal(stream, out, rows * binary, rows + extra)
    if inputs.kind != CHAIN:
        store(out, rows - 1, load(out, rows - 1) * load(inputs.last_row, 0))
    for shell in range(len(inputs.shell_sizes)):
        # The chain's last coordinate in a shell is the length of all that lies outside its frame.
        last = shell * (count + 1) + count
        store(out, last, chi(stream, inputs.shell_sizes[shell] - count, load(out, last)))


@inline
def draw_normal_vector(learner: Learner) -> None:
    """Fill `example` with a vector of N independent standard normal components."""
    _draw_white(learner, learner.stream, False, 0)


@subroutine
def _apply_spectrum(learner: Learner) -> None:
    """Turn a white input into one with the covariance of the inputs."""
    inputs, example, along_eigenvectors = learner.inputs, learner.example, learner.scratch
    for r in range(len(inputs.scales)):
        store(example, r, load(example, r) * load(inputs.scales, r))
    if len(inputs.basis) > 0:
        copy(example, along_eigenvectors, inputs.scales.size)
        fill(example[: len(inputs.scales)], 0.0)
        for j in range(len(inputs.basis)):
            for r in range(len(inputs.scales)):
                add_to(example, r, along_eigenvectors[j // WIDTH, j % WIDTH] * load(inputs.basis, (j, r)))


@subroutine
def draw_example(learner: Learner, stream: Array) -> None:
    """Fill `example` with an input, and after it the normal numbers for the teacher's noises."""
    inputs, example, rows = learner.inputs, learner.example, len(learner.scratch)
    noises = 1 + learner.M if learner.hidden_noise > 0.0 else 1
    if inputs.kind == DATA:
        copy(inputs.data[int(first_lane(uniform(stream)) * len(inputs.data))], example, rows * WIDTH)
        fill_normal(stream, example, rows, rows + noises)
    else:
        _draw_white(learner, stream, inputs.kind == BINARY, noises)
        if len(inputs.scales) > 0:
            _apply_spectrum(learner)


@subroutine
def draw_from_set(learner: Learner, index: int) -> None:
    """Fill `example` with one input of the training set and its label. The same index always gives the same input."""
    training_set, example = learner.training_set, learner.example
    seed_item(training_set.stream, load(training_set.key, 0), index)
    draw_example(learner, training_set.stream)
    # A stored input is rounded to single precision, and this one must equal it.
    rounded = training_set.inputs[-1]
    copy(example, rounded, rounded.size)
    copy(rounded, example, rounded.size)
    store(example, len(rounded), output_difference(learner, 0, learner.M, True))


@subroutine
def take_from_set(learner: Learner, index: int, following: int) -> None:
    """Do the same, from memory if the set is stored. The `following` example is fetched into the cache meanwhile."""
    stored, labels, example = learner.training_set.inputs, learner.training_set.labels, learner.example
    if len(labels) == 0:
        draw_from_set(learner, index)
        return
    for r in range(stored.shape[1]):
        store(example, r, load(stored, (index, r)))
        prefetch(stored, (following, r))
    store(example, stored.shape[1], labels[index])


@inline
def next_label_from_set(learner: Learner) -> Lanes:
    """Move on to an example that is picked from the training set at random, and return its label."""
    training_set, queue = learner.training_set, learner.training_set.queue
    queue[CURRENT], queue[NEXT] = queue[NEXT], queue[AFTER_NEXT]
    queue[AFTER_NEXT] = int(first_lane(uniform(learner.stream)) * training_set.size)
    if len(training_set.next_fields) > 0 and learner.rule[0].update_number > 1:
        return splat(training_set.labels[queue[CURRENT]])  # The last update has computed the fields already.
    take_from_set(learner, queue[CURRENT], queue[NEXT])
    for i in range(len(training_set.next_fields)):
        store(training_set.next_fields, i, long_dot(learner.vectors[learner.M + i], learner.example))
    return load(learner.example, len(learner.scratch))
