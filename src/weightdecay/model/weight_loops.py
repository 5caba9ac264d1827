"""The loops over the hidden weights that carry out J ← kept × J + rate × gradient for `update`.

Literal SGD spends nearly all its time here, and mostly waits for memory. So each loop does all that it can in one pass.
"""

from functools import cache
from typing import Any

from ..compiled.hooks import unchanging
from ..compiled.jit import inline, kernel_for
from ..compiled.lanes import Array, Lanes, load, prefetch, splat, store, total
from .examples import AFTER_NEXT, CURRENT, NEXT
from .learner import Learner


@inline
def _move(J: Array, a: int, r: int, kept: float, step: Lanes) -> Lanes:
    """Shrink row r of vector a and add a step to it. Return the new row."""
    weights = kept * load(J, (a, r)) + step
    store(J, (a, r), weights)
    return weights


@inline
def add_to_batch_gradient(learner: Learner, is_first: bool) -> None:
    """Add δ_i ξ of the current example to `gradient`. That array is empty if a batch is a single example."""
    gradient = learner.gradient
    for i in range(len(gradient)):
        delta = load(learner.delta, i)
        for r in range(gradient.shape[1]):
            so_far = splat(0.0) if is_first else load(gradient, (i, r))
            store(gradient, (i, r), delta * load(learner.example, r) + so_far)


@inline
def move_along_example(learner: Learner, kept: float, rate: float) -> None:
    """Set J_i ← kept × J_i + rate × δ_i ξ, for a single example ξ whose gradient no part edits."""
    looking_ahead = len(learner.training_set.next_fields)
    for i in range(0, looking_ahead, 3):
        # A count that is a constant takes the branches out of the loop.
        if learner.K - i == 1:
            _move_and_look_ahead(learner, i, 1, kept, rate)
        elif learner.K - i == 2:
            _move_and_look_ahead(learner, i, 2, kept, rate)
        else:
            _move_and_look_ahead(learner, i, 3, kept, rate)
    for i in range(looking_ahead, learner.K):
        factor = rate * load(learner.delta, i)
        for r in range(learner.vectors.shape[1]):
            _move(learner.vectors, learner.M + i, r, kept, factor * load(learner.example, r))


@inline
def _move_and_look_ahead(learner: Learner, i: int, count: int, kept: float, rate: float) -> None:
    """Move one to three students from i on along a stored example, and find their fields on the next one."""
    J, a, delta = learner.vectors, learner.M + i, learner.delta
    stored, queue = learner.training_set.inputs, learner.training_set.queue
    current, following, after_that = stored[queue[CURRENT]], stored[queue[NEXT]], stored[queue[AFTER_NEXT]]
    # These are plain numbers and not lanes, or AVX2 would run out of registers.
    factors = rate * delta[i, 0], rate * delta[i + (count > 1), 0], rate * delta[i + 2 * (count > 2), 0]
    first = second = third = splat(0.0)
    for r in range(len(current)):
        x, y = load(current, r), load(following, r)
        prefetch(after_that, r)
        first += y * _move(J, a, r, kept, factors[0] * x)
        if count > 1:
            second += y * _move(J, a + 1, r, kept, factors[1] * x)
        if count > 2:
            third += y * _move(J, a + 2, r, kept, factors[2] * x)
    for n in range(count):
        store(learner.training_set.next_fields, i + n, total(first if n == 0 else second if n == 1 else third))


@inline
def _unedited(learner: Learner, rule: Any, i: int, r: int, gradient: Lanes, factor: Lanes) -> tuple[Lanes, Lanes]:
    return gradient, factor


def _one_after_the_other(first: Any, second: Any) -> Any:
    @inline
    def both(learner: Learner, rule: Any, i: int, r: int, gradient: Lanes, factor: Lanes) -> Any:
        gradient, factor = first(learner, rule, i, r, gradient, factor)
        return second(learner, rule, i, r, gradient, factor)

    return both


@cache
def weights_kernel(*edits: Any) -> Any:
    """Return a kernel that moves every weight along its gradient, after these `edit_weight_gradient`s of the parts."""
    edit_gradient = _unedited
    for edit in edits:
        edit_gradient = _one_after_the_other(edit_gradient, edit)

    def move_weights(learner: Learner, kept: float, rate: float) -> None:
        rule, is_single = unchanging(learner.rule[0]), learner.batch == 1
        for i in range(learner.K):
            # The gradient of a single example is δ_i ξ. That of a batch has been summed already.
            delta = load(learner.delta, i) if is_single else splat(1.0)
            direction = learner.example if is_single else learner.gradient[i]
            for r in range(learner.vectors.shape[1]):
                gradient, factor = edit_gradient(learner, rule, i, r, delta * load(direction, r), splat(1.0))
                _move(learner.vectors, learner.M + i, r, kept, (rate * gradient) * factor)

    return kernel_for("_".join(edit.__module__.rpartition(".")[2] for edit in edits))(move_weights)
