"""On-line gradient descent at finite N, Saad and Rattray's Eq. (2).

Literal SGD and the overlap chain are the same update in different coordinates. Literal SGD keeps
all N. The chain keeps an orthonormal frame for the span of the teachers and the students. A
Gaussian input is normal along that frame, and leaves it in one new direction, by a χ-distributed
length. After each update the frame is turned so that this direction can be dropped. No
covariance is ever factorised, so nothing goes wrong when it becomes singular.

A vector is a (D, WIDTH) array. In the chain each lane is a replica. In literal SGD the lanes hold
consecutive coordinates of one replica, and every scalar is repeated across them.
"""

from typing import NamedTuple

import numpy as np

from .activations import response
from .escape import specialization
from .jit import inline, kernel, subroutine
from .lanes import (
    Array,
    Lanes,
    add_to,
    copysign,
    first_lane,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    total,
    where,
)
from .model import Model, Rates, rates_at
from .sampling import chi, fill_normal, fill_signs, seed_item, uniform

CHAIN, GAUSSIAN, BINARY = range(3)


class Task(NamedTuple):
    N: int
    inputs: int  # CHAIN, GAUSSIAN or BINARY
    train_size: int  # 0 for a fresh example every time
    B: Array  # (M, D, WIDTH), or (M, M, WIDTH) in the chain's frame
    v_teacher: Array  # (M,)
    T_inverse: Array
    last_row: Array  # (WIDTH,): 1 for a coordinate, and 0 for padding


class Replicas(NamedTuple):
    """With mini-batches, J and v have K more rows, which sum the batch's update."""

    J: Array  # (rows, D, WIDTH), with D = M + rows + 1 in the chain's frame
    v: Array  # (rows, WIDTH): output weights
    example: Array  # (D + M + 2, WIDTH): the input, its label, and room for noises
    training_set: Array  # (train_size, D + 1, WIDTH), or empty if its examples are drawn anew each time
    R: Array  # (K, M, WIDTH)
    units: Array  # (K, 2, WIDTH): g and g' on the example
    stream: Array  # (4, WIDTH)
    example_stream: Array  # (4, WIDTH)
    set_key: Array  # (WIDTH,): names the training set
    escape_alpha: Array  # (WIDTH,): infinite until a replica escapes
    largest: Array  # (WIDTH,): the largest squared weight seen, or infinity after a NaN


@inline
def _dot(task: Task, vectors: Array, i: int, other: Array) -> Lanes:
    a = b = c = d = splat(0.0)
    D = vectors.shape[1]
    if task.inputs == CHAIN:
        for r in range(D):
            a += load(vectors, (i, r)) * load(other, r)
        return a
    for r in range(0, D - 3, 4):  # four sums, since one would wait on itself
        a += load(vectors, (i, r)) * load(other, r)
        b += load(vectors, (i, r + 1)) * load(other, r + 1)
        c += load(vectors, (i, r + 2)) * load(other, r + 2)
        d += load(vectors, (i, r + 3)) * load(other, r + 3)
    for r in range(D & -4, D):
        a += load(vectors, (i, r)) * load(other, r)
    return splat(total((a + b) + (c + d)))


@inline
def _noise(task: Task, variance: float, normal: Lanes) -> Lanes:
    return np.sqrt(variance) * (normal if task.inputs == CHAIN else splat(first_lane(normal)))


@inline
def _draw(model: Model, task: Task, D: int, stream: Array, example: Array) -> None:
    """An input and its label."""
    noises = 1 + model.M if model.hidden_sigma2 > 0.0 else 1
    if task.inputs == BINARY:
        fill_signs(stream, example, D)
    fill_normal(stream, example, D * (task.inputs == BINARY), D + noises)
    last = load(example, D - 1)
    store(
        example, D - 1, chi(stream, task.N - (D - 1), last) if task.inputs == CHAIN else last * load(task.last_row, 0)
    )

    label = _noise(task, model.sigma2, load(example, D))
    for n in range(model.M):
        field = _dot(task, task.B, n, example)
        if model.hidden_sigma2 > 0.0:
            field += _noise(task, model.hidden_sigma2, load(example, D + 1 + n))
        label += task.v_teacher[n] * response(model.teacher_activation, field)[0]
    store(example, D, label)


@subroutine
def _draw_item(model: Model, task: Task, replicas: Replicas, index: int) -> None:
    """Example number `index` of the training set, which is the same every time."""
    seed_item(replicas.example_stream, load(replicas.set_key, 0), index)
    _draw(model, task, replicas.J.shape[1], replicas.example_stream, replicas.example)


@inline
def _miss(model: Model, task: Task, replicas: Replicas, example: Array) -> Lanes:
    """Fill `units`, and return the label minus the student's output."""
    miss = load(example, replicas.J.shape[1])
    for i in range(model.K):
        value, slope = response(model.activation, _dot(task, replicas.J, i, example))
        store(replicas.units, (i, 0), value)
        store(replicas.units, (i, 1), slope)
        miss -= load(replicas.v, i) * value
    return miss


@inline
def _drop_last_direction(J: Array, M: int) -> None:
    """Make J lower triangular outside the teachers' span, by Householder reflections."""
    rows, D, _ = J.shape
    for i in range(rows):
        pivot = load(J, (i, M + i))
        square = pivot * pivot
        for r in range(M + i + 1, D):
            square += load(J, (i, r)) * load(J, (i, r))
        length = copysign(sqrt(square), pivot)
        scale = where(square > 1e-280, 1.0 / (square + length * pivot), 0.0)
        store(J, (i, M + i), pivot + length)
        for k in range(i + 1, rows):
            along = splat(0.0)
            for r in range(D - 1, M + i - 1, -1):
                along += load(J, (i, r)) * load(J, (k, r))
            for r in range(M + i, D):
                store(J, (k, r), load(J, (k, r)) - along * scale * load(J, (i, r)))
        store(J, (i, M + i), -1.0 * length)
        for r in range(M + i + 1, D):
            store(J, (i, r), 0.0)


@inline
def _update(model: Model, task: Task, replicas: Replicas, rates: tuple[float, float, float, float]) -> None:
    K, J, v = model.K, replicas.J, replicas.v
    eta, gamma, eta_v, gamma_v = rates
    per_example = 1.0 / (task.N * model.batch)
    kept, kept_v = 1.0 - gamma / task.N, 1.0 - gamma_v / task.N
    # A single example moves the weights at once. A batch gathers its update in the spare rows.
    target, shrink, shrink_v = (0, kept, kept_v) if model.batch == 1 else (K, 1.0, 1.0)
    for _ in range(model.batch):
        example = replicas.example
        if task.train_size == 0:
            _draw(model, task, J.shape[1], replicas.stream, example)
        else:
            index = int(first_lane(uniform(replicas.stream)) * task.train_size)
            if len(replicas.training_set) > 0:
                example = replicas.training_set[index]
            else:
                _draw_item(model, task, replicas, index)
        miss = _miss(model, task, replicas, example) * per_example
        for i in range(K):
            push = eta * miss * load(v, i) * load(replicas.units, (i, 1))
            for r in range(J.shape[1]):
                store(J, (target + i, r), shrink * load(J, (target + i, r)) + push * load(example, r))
            store(v, target + i, shrink_v * load(v, target + i) + eta_v * miss * load(replicas.units, (i, 0)))
        if task.inputs == CHAIN:
            _drop_last_direction(J, model.M)
    for i in range(target):
        for r in range(J.shape[1]):
            store(J, (i, r), kept * load(J, (i, r)) + load(J, (K + i, r)))
            store(J, (K + i, r), 0.0)
        store(v, i, kept_v * load(v, i) + load(v, K + i))
        store(v, K + i, 0.0)


@subroutine
def _observe(model: Model, task: Task, replicas: Replicas, state: Array) -> tuple[Lanes, Lanes]:
    """Fill state: (K + 1, P, WIDTH). Returns the escape gap and the largest squared weight."""
    K, J = model.K, replicas.J
    largest = load(replicas.largest, 0)
    for i in range(K):
        for k in range(i + 1):
            overlap = _dot(task, J, i, J[k])
            store(state, (i, k), overlap)
            store(state, (k, i), overlap)
        for n in range(model.M):
            overlap = _dot(task, task.B, n, J[i])
            store(state, (i, K + n), overlap)
            store(state, (K, K + n), task.v_teacher[n])
            store(replicas.R, (i, n), overlap)
        store(state, (K, i), -1.0 * load(replicas.v, i))
        size = maximum(load(state, (i, i)), load(replicas.v, i) * load(replicas.v, i))
        largest = maximum(largest, where(size >= 0.0, size, np.inf))
    return specialization(replicas.R, task.T_inverse), largest


@kernel
def train(
    model: Model, task: Task, rates: Rates, replicas: Replicas, first: int, stop: int, record_at: Array, states: Array
) -> None:
    """Visit steps `first` to `stop` - 1: update the weights, unless the step is 0, and then look.

    record_at: ascending steps, from `first` on. states: (len(record_at) + 1, K + 1, P, WIDTH),
    whose last entry is scratch. Escape and divergence are checked ten times per unit of α.
    """
    check_every = max(task.N // 10, 1)
    next_check = -(-first // check_every) * check_every
    segment = recorded = 0
    for step in range(first, stop):
        if step > 0:
            alpha = (step - 1) / task.N
            while alpha >= rates.edges[segment + 1]:
                segment += 1
            _update(model, task, replicas, rates_at(rates, segment, alpha))
        if step == next_check:
            next_check += check_every
            gap, largest = _observe(model, task, replicas, states[-1])
            store(replicas.largest, 0, largest)
            escaped = (gap >= model.escape_gap) & (largest <= model.divergence_limit)
            store(
                replicas.escape_alpha, 0, minimum(load(replicas.escape_alpha, 0), where(escaped, step / task.N, np.inf))
            )
        while recorded < len(record_at) and record_at[recorded] == step:
            largest = _observe(model, task, replicas, states[recorded])[1]
            add_to(states, (recorded, 0, 0), where(largest <= model.divergence_limit, 0.0, np.nan))
            recorded += 1


@kernel
def fill_training_set(model: Model, task: Task, replicas: Replicas, first: int, stop: int) -> None:
    for index in range(first, stop):
        _draw_item(model, task, replicas, index)
        for r in range(replicas.training_set.shape[1]):
            store(replicas.training_set, (index, r), load(replicas.example, r))


@kernel
def add_training_error(model: Model, task: Task, replicas: Replicas, first: int, stop: int, out: Array) -> None:
    """Add ½(label - output)² over examples `first` to `stop` - 1 of the set to out: (WIDTH,)."""
    stored = len(replicas.training_set) > 0
    for index in range(first, stop):
        if not stored:
            _draw_item(model, task, replicas, index)
        miss = _miss(model, task, replicas, replicas.training_set[index] if stored else replicas.example)
        add_to(out, 0, 0.5 * miss * miss)
