"""The compiled loops of a simulation. One trains a block of replicas, and the others take errors over examples."""

from typing import NamedTuple

import numpy as np

from ...compiled.hooks import reference
from ...compiled.jit import inline, kernel, subroutine
from ...compiled.lanes import Array, Lanes, add_to, copy, load, maximum, minimum, store, where
from ...model.coordinates import dot, weigh_by_spectrum
from ...model.escape import specialization
from ...model.examples import draw_from_set, output_difference, take_from_set
from ...model.learner import Learner
from ...model.schedules import Schedules, set_rates
from ...model.update import update


class Observer(NamedTuple):
    """What is needed to watch the replicas for an escape or a divergence."""

    escape_gap: float
    divergence_limit: float
    dual: Array  # This and R are for `escape.specialization`.
    R: Array  # (K + 1, M, WIDTH)
    weighted_vectors: Array  # (M + K, rows, WIDTH): scratch for inputs with a spectrum; otherwise empty
    escape_alpha: Array  # (WIDTH,): infinite until a replica escapes
    largest: Array  # (WIDTH,): the largest Q_ii or v_i² so far, or infinity after a NaN


@kernel
def train(
    learner: Learner, observer: Observer, schedules: Schedules, first: int, stop: int, record_at: Array, records: Array
) -> None:
    """Make the updates with the numbers from `first` to `stop` − 1. Number 0 is the start, which changes nothing.

    `record_at` has the numbers after which to record, in ascending order. `records` has the shape
    (len(record_at) + 1, P + 1, P, WIDTH), and its last entry is scratch. A replica that has diverged is marked by NaN.
    The replicas are checked for an escape or a divergence ten times in each unit of α.
    """
    shared, shared_observer, check_every = reference(learner), reference(observer), max(learner.N // 10, 1)
    next_check = -(-first // check_every) * check_every
    segment = recorded = 0
    for number in range(first, stop):
        if number > 0:
            alpha = (number - 1) / learner.N
            while alpha >= schedules.edges[segment + 1]:
                segment += 1
            set_rates(schedules, segment, alpha, learner.rates)
            learner.rule[0].update_number = number
            update(shared)
        if number == next_check:
            next_check += check_every
            _check(shared, shared_observer, number / learner.N, records[-1])
        while recorded < len(record_at) and record_at[recorded] == number:
            largest = _record(shared, shared_observer, records[recorded])
            add_to(records, (recorded, 0, 0), where(largest <= observer.divergence_limit, 0.0, np.nan))
            recorded += 1


@subroutine
def _record(learner: Learner, observer: Observer, out: Array) -> Lanes:
    """Write the replicas' records into `out`, fill observer.R, and return the largest Q_ii or v_i² so far."""
    K, M, P = learner.K, learner.M, learner.K + learner.M
    for a in range(len(observer.weighted_vectors)):
        weigh_by_spectrum(learner, learner.vectors[a], observer.weighted_vectors[a])
    vectors = observer.weighted_vectors if len(observer.weighted_vectors) > 0 else learner.vectors
    largest = load(observer.largest, 0)
    for a in range(P):
        row, weight = (a + K) % P, load(learner.scalars, (0, a))  # A record has its students first.
        for b in range(a + 1):
            overlap = dot(learner, vectors, b, vectors[a])
            store(out, (row, (b + K) % P), overlap)
            store(out, ((b + K) % P, row), overlap)
            if b < M <= a:
                store(observer.R, (row, b), where(weight < 0.0, -1.0 * overlap, overlap))
        store(out, (P, row), weight)
        if a >= M:
            size = maximum(load(out, (row, row)), weight * weight)
            largest = maximum(largest, where(size >= 0.0, size, np.inf))
    return largest


@inline
def _check(learner: Learner, observer: Observer, alpha: float, scratch: Array) -> None:
    """Note which replicas have escaped or diverged by the time α."""
    largest = _record(learner, observer, scratch)
    has_escaped = specialization(observer.R, observer.dual) >= observer.escape_gap
    escape_alpha = where(has_escaped & (largest <= observer.divergence_limit), alpha, np.inf)
    store(observer.largest, 0, largest)
    store(observer.escape_alpha, 0, minimum(load(observer.escape_alpha, 0), escape_alpha))


@kernel
def store_training_set(learner: Learner, first: int, stop: int) -> None:
    """Draw and store the examples of the training set from `first` to `stop` − 1."""
    shared = reference(learner)
    for index in range(first, stop):
        draw_from_set(shared, index)
        copy(learner.example, learner.training_set.inputs[index], learner.scratch.size)
        learner.training_set.labels[index] = learner.example[len(learner.scratch), 0]


@kernel
def add_training_error(learner: Learner, first: int, stop: int, out: Array) -> None:
    """Add ½ (label − output)² to `out`, for the examples of the training set from `first` to `stop` − 1."""
    shared, M = reference(learner), learner.M
    for index in range(first, stop):
        take_from_set(shared, index, index + 1)
        difference = load(learner.example, len(learner.scratch)) + output_difference(shared, M, M + learner.K, False)
        add_to(out, 0, 0.5 * difference * difference)


@kernel
def add_data_error(learner: Learner, first: int, stop: int, out: Array) -> None:
    """Do the same for rows of a user's data, with labels that are free of noise."""
    shared = reference(learner)
    for row in range(first, stop):
        copy(learner.inputs.data[row], learner.example, learner.scratch.size)
        difference = output_difference(shared, 0, learner.M + learner.K, False)
        add_to(out, 0, 0.5 * difference * difference)
