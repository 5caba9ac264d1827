"""The loops of a simulation: training with a look now and then, and errors over a set of examples."""

from typing import NamedTuple

import numpy as np

from ...compiled.hooks import reference
from ...compiled.jit import inline, kernel, subroutine
from ...compiled.lanes import Array, Lanes, add_to, copy, load, maximum, minimum, store, where
from ...model.escape import specialization
from ...model.examples import draw_item, take_item
from ...model.learner import UPDATE, Learner, as_inputs_see, difference, dot
from ...model.system import Rates, set_rates
from ...model.update import update


class Observer(NamedTuple):
    escape_gap: float
    limit: float  # on Q_ii and v_i²
    dual: Array  # see `specialization`
    seen: Array  # (M + K, D, WIDTH), or empty for white inputs
    R: Array  # (K + 1, M, WIDTH)
    escape_alpha: Array  # (WIDTH,): infinite until a replica escapes
    largest: Array  # (WIDTH,): the largest squared weight seen, or infinity after a NaN


@subroutine
def _observe(learner: Learner, observer: Observer, out: Array) -> Lanes:
    """Fill a record: (P + 1, P, WIDTH). Returns the largest squared weight so far."""
    K, M, P = learner.K, learner.M, learner.K + learner.M
    for a in range(len(observer.seen)):
        as_inputs_see(learner, learner.vectors[a], observer.seen[a])
    vectors, largest = observer.seen if len(observer.seen) > 0 else learner.vectors, load(observer.largest, 0)
    for a in range(P):  # a learner has its teachers first, and a record its students
        row, weight = (a + K) % P, load(learner.scalars, (0, a))
        for b in range(a + 1):
            overlap = dot(learner, vectors, b, vectors[a])
            store(out, (row, (b + K) % P), overlap)
            store(out, ((b + K) % P, row), overlap)
            if b < M <= a:
                store(observer.R, (row, b), where(weight < 0.0, -1.0 * overlap, overlap))
        store(out, (P, row), weight if a < M else -1.0 * weight)
        if a >= M:
            size = maximum(load(out, (row, row)), weight * weight)
            largest = maximum(largest, where(size >= 0.0, size, np.inf))
    return largest


@inline
def _check(learner: Learner, observer: Observer, alpha: float, scratch: Array) -> None:
    largest = _observe(learner, observer, scratch)
    escaped = (specialization(observer.R, observer.dual) >= observer.escape_gap) & (largest <= observer.limit)
    store(observer.largest, 0, largest)
    store(observer.escape_alpha, 0, minimum(load(observer.escape_alpha, 0), where(escaped, alpha, np.inf)))


@kernel
def train(
    learner: Learner, observer: Observer, rates: Rates, first: int, stop: int, record_at: Array, records: Array
) -> None:
    """Visit steps `first` to `stop` - 1: update the weights, unless the step is 0, and then look.

    record_at: ascending steps, from `first` on. records: (len(record_at) + 1, P + 1, P, WIDTH),
    whose last entry is scratch. Escape and divergence are checked ten times per unit of α.
    """
    shared, watching, check_every = reference(learner), reference(observer), max(learner.N // 10, 1)
    next_check = -(-first // check_every) * check_every
    segment = recorded = 0
    for step in range(first, stop):
        if step > 0:
            alpha = (step - 1) / learner.N
            while alpha >= rates.edges[segment + 1]:
                segment += 1
            set_rates(rates, segment, alpha, learner.rates)
            learner.counters[UPDATE] = step
            update(shared)
        if step == next_check:
            next_check += check_every
            _check(shared, watching, step / learner.N, records[-1])
        while recorded < len(record_at) and record_at[recorded] == step:
            largest = _observe(shared, watching, records[recorded])
            add_to(records, (recorded, 0, 0), where(largest <= observer.limit, 0.0, np.nan))
            recorded += 1


@kernel
def fill_training_set(learner: Learner, first: int, stop: int) -> None:
    shared = reference(learner)
    for index in range(first, stop):
        draw_item(shared, index)
        copy(learner.example, learner.training_inputs[index], learner.spare.size)
        learner.training_labels[index] = learner.example[len(learner.spare), 0]


@kernel
def add_training_error(learner: Learner, first: int, stop: int, out: Array) -> None:
    """Add ½(label - output)² over examples `first` to `stop` - 1 of the set to out: (WIDTH,)."""
    shared = reference(learner)
    for index in range(first, stop):
        take_item(shared, index, index + 1)
        miss = load(learner.example, len(learner.spare)) + difference(shared, learner.M, len(learner.gains), False)
        add_to(out, 0, 0.5 * miss * miss)


@kernel
def add_data_error(learner: Learner, first: int, stop: int, out: Array) -> None:
    """The same over rows of the data, with labels free of noise."""
    shared = reference(learner)
    for row in range(first, stop):
        copy(learner.inputs.data[row], learner.example, learner.spare.size)
        miss = difference(shared, 0, len(learner.gains), False)
        add_to(out, 0, 0.5 * miss * miss)
