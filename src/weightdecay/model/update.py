"""One update of a learner: Saad and Rattray's Eq. (2), for any rule."""

from functools import cache
from typing import Any

from ..compiled.hooks import call, unchanging
from ..compiled.jit import inline, kernel_for
from ..compiled.lanes import Array, Lanes, first_lane, load, prefetch, splat, store, total
from ..compiled.sampling import uniform
from .examples import draw_example, take_item
from .learner import ITEM, ITEM_AFTER, NEXT_ITEM, UPDATE, Learner, difference, long_dot, turn_frame


@inline
def _next_item(learner: Learner) -> Lanes:
    """Take the next example of the set in hand, and return its label."""
    counters = learner.counters
    counters[ITEM], counters[NEXT_ITEM] = counters[NEXT_ITEM], counters[ITEM_AFTER]
    counters[ITEM_AFTER] = int(first_lane(uniform(learner.stream)) * learner.train_size)
    if len(learner.ahead) > 0 and counters[UPDATE] > 1:
        return splat(learner.training_labels[counters[ITEM]])
    take_item(learner, counters[ITEM], counters[NEXT_ITEM])
    for i in range(len(learner.ahead)):
        store(learner.ahead, i, long_dot(learner.vectors[learner.M + i], learner.example))
    return load(learner.example, len(learner.spare))


@inline
def _moved(J: Array, a: int, r: int, kept: float, change: Lanes) -> Lanes:
    weights = kept * load(J, (a, r)) + change
    store(J, (a, r), weights)
    return weights


@inline
def _move_and_look_ahead(learner: Learner, i: int, count: int, kept: float, eta: float) -> None:
    """One to three students from i on. Reading is most of the work, so one pass also takes their next fields."""
    J, a, counters = learner.vectors, learner.M + i, learner.counters
    stored, delta = learner.training_inputs, learner.delta
    example, following, after = stored[counters[ITEM]], stored[counters[NEXT_ITEM]], stored[counters[ITEM_AFTER]]
    # As plain numbers, or AVX2 would run out of registers.
    pushes = eta * delta[i, 0], eta * delta[i + (count > 1), 0], eta * delta[i + 2 * (count > 2), 0]
    first = second = third = splat(0.0)
    for r in range(len(example)):
        x, y = load(example, r), load(following, r)
        prefetch(after, r)
        first += y * _moved(J, a, r, kept, pushes[0] * x)
        if count > 1:
            second += y * _moved(J, a + 1, r, kept, pushes[1] * x)
        if count > 2:
            third += y * _moved(J, a + 2, r, kept, pushes[2] * x)
    for n in range(count):
        store(learner.ahead, i + n, total(first if n == 0 else second if n == 1 else third))


@inline
def move_along_example(learner: Learner, kept: float, eta: float) -> None:
    """Each student becomes `kept` times itself, plus η δ times the example."""
    for i in range(0, len(learner.ahead), 3):
        if learner.K - i == 1:  # a constant count takes the branches out of its loop
            _move_and_look_ahead(learner, i, 1, kept, eta)
        elif learner.K - i == 2:
            _move_and_look_ahead(learner, i, 2, kept, eta)
        else:
            _move_and_look_ahead(learner, i, 3, kept, eta)
    for i in range(len(learner.ahead), learner.K):
        push = eta * load(learner.delta, i)
        for r in range(learner.vectors.shape[1]):
            _moved(learner.vectors, learner.M + i, r, kept, push * load(learner.example, r))


@inline
def _as_it_is(learner: Learner, i: int, r: int, gradient: Lanes) -> tuple[Lanes, Lanes]:
    return gradient, splat(1.0)


def _then(earlier: Any, step_weight: Any, n: int) -> Any:
    @inline
    def both(learner: Learner, i: int, r: int, gradient: Lanes) -> Any:
        gradient, size = earlier(learner, i, r, gradient)
        return step_weight(learner, unchanging(learner.parts[n]), i, r, gradient, size)

    return both


@cache
def weights_hook(*steps: Any) -> Any:
    """The parts' `step_weight`s, one after another on each weight. A part without one is None."""
    all_parts, names = _as_it_is, []
    for n, step_weight in enumerate(steps):
        if step_weight:
            all_parts = _then(all_parts, step_weight, n)
            names.append(f"{step_weight.__module__.rpartition('.')[2]}{n}")

    def step_weights(learner: Learner) -> None:
        for i in range(learner.K):
            # A batch's gradient is summed already.
            alone = learner.batch == 1
            scale = load(learner.delta, i) if alone else splat(1.0)
            gradient = learner.example if alone else learner.gradient[i]
            for r in range(learner.vectors.shape[1]):
                all_parts(learner, i, r, scale * load(gradient, r))

    return kernel_for("_".join(names))(step_weights)


@inline
def _add_gradient(learner: Learner, first: bool) -> None:
    """Of one example."""
    M, D, parts = learner.M, learner.vectors.shape[1], learner.parts
    for n in range(len(parts)):
        if parts[n].prepare:
            call(parts[n].prepare, learner, parts[n])
    if learner.train_size == 0:
        draw_example(learner, learner.stream)
        unit, miss = 0, splat(0.0)
    else:
        unit, miss = M, _next_item(learner)
    example, gradient = learner.example, learner.gradient
    miss = (miss + difference(learner, unit, M + learner.K, True)) * (1.0 / learner.batch)
    for i in range(learner.K):
        share = miss * load(learner.gains, M + i)
        delta = share * load(learner.scalars, (0, M + i)) * load(learner.units, (1, M + i))
        store(learner.delta, i, delta)
        so_far = splat(0.0) if first else load(learner.v_gradient, i)
        store(learner.v_gradient, i, so_far + share * load(learner.units, (0, M + i)))
        for r in range(D if len(gradient) > 0 else 0):
            store(gradient, (i, r), delta * load(example, r) + (splat(0.0) if first else load(gradient, (i, r))))


@inline
def update(learner: Learner) -> None:
    """One update, at `rates`."""
    parts = learner.parts
    for example in range(learner.batch):
        _add_gradient(learner, example == 0)
        if example == learner.batch - 1:
            learner.factor[0] = 1.0
            for n in range(len(parts)):
                if parts[n].edit:
                    call(parts[n].edit, learner, parts[n])
            if learner.step_weights:
                call(learner.step_weights, learner)
        turn_frame(learner)
