"""The examples that a learner sees: fresh ones, or those of a fixed set."""

from ..compiled.jit import inline, subroutine
from ..compiled.lanes import WIDTH, Array, add_to, copy, fill, first_lane, load, prefetch, store
from ..compiled.sampling import chi, fill_normal, fill_signs, seed_item, uniform
from .learner import BINARY, CHAIN, DATA, Learner, difference


@inline
def draw_white(learner: Learner, stream: Array, out: Array, binary: bool, more: int) -> None:
    """A vector of N independent components of variance 1, and `more` normals after it."""
    inputs, D = learner.inputs, learner.vectors.shape[1]
    if binary:
        fill_signs(stream, out, D)
    fill_normal(stream, out, D * binary, D + more)
    if inputs.kind != CHAIN:
        store(out, D - 1, load(out, D - 1) * load(inputs.last_row, 0))
    for shell in range(len(inputs.sizes)):
        last = shell * (learner.framed + 1) + learner.framed
        store(out, last, chi(stream, inputs.sizes[shell] - learner.framed, load(out, last)))


@subroutine
def _colour(learner: Learner, example: Array) -> None:
    inputs, spare = learner.inputs, learner.spare
    for r in range(len(inputs.scales)):
        store(example, r, load(example, r) * load(inputs.scales, r))
    if len(inputs.basis) > 0:
        copy(example, spare, inputs.scales.size)
        fill(example[: len(inputs.scales)], 0.0)
        for j in range(len(inputs.basis)):
            for r in range(len(inputs.scales)):
                add_to(example, r, spare[j // WIDTH, j % WIDTH] * load(inputs.basis, (j, r)))


@subroutine
def draw_example(learner: Learner, stream: Array) -> None:
    """An input, and after it the normals for the noise."""
    inputs, example, D = learner.inputs, learner.example, learner.vectors.shape[1]
    noises = 1 + learner.M if learner.hidden_noise > 0.0 else 1
    if inputs.kind == DATA:
        copy(inputs.data[int(first_lane(uniform(stream)) * len(inputs.data))], example, D * WIDTH)
        fill_normal(stream, example, D, D + noises)
    else:
        draw_white(learner, stream, example, inputs.kind == BINARY, noises)
        if len(inputs.scales) > 0:
            _colour(learner, example)


@subroutine
def draw_item(learner: Learner, index: int) -> None:
    """Example number `index` of the training set, which is the same every time. Its label goes after it."""
    example, rounded = learner.example, learner.training_inputs[-1]
    seed_item(learner.example_stream, load(learner.set_key, 0), index)
    draw_example(learner, learner.example_stream)
    copy(example, rounded, rounded.size)  # as it is when stored
    copy(rounded, example, rounded.size)
    store(example, len(rounded), difference(learner, 0, learner.M, True))


@subroutine
def take_item(learner: Learner, index: int, following: int) -> None:
    """The same, from the store if there is one. The `following` one is fetched meanwhile."""
    stored, example = learner.training_inputs, learner.example
    if len(learner.training_labels) == 0:
        draw_item(learner, index)
        return
    for r in range(stored.shape[1]):
        store(example, r, load(stored, (index, r)))
        prefetch(stored, (following, r))
    store(example, stored.shape[1], learner.training_labels[index])
