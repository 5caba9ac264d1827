"""How near a state is to a symmetry. Rounding can close such a distance for good, where in truth it would reopen.

The distances form a P × P array. All but its diagonal are relative to the lengths of the vectors. For students i > k,

    [i, i]    is Q_ii, the distance from the origin,
    [i, k]    is |J_i − J_k|², which is zero if the two coincide,
    [k, i]    is how much a swap of the two would change their overlaps.

For teachers n < m, the entry [n, m] is how much a swap of those would change R. All other entries stay at zero.
"""

from typing import NamedTuple

import numpy as np

from ...compiled.hooks import reference
from ...compiled.jit import inline, kernel, subroutine
from ...compiled.lanes import WIDTH, Array, load, store
from ...model.equations import read_state
from ...model.system import System

LOW, HIGH, CLOSE, FLOOR = range(4)  # the bounds of a `Watch`
VANISHED = 1e-100  # Below this squared length, every distance counts as closed.
_SMALL = 1e-4  # Below this, the tolerance on the state no longer keeps a distance accurate.
_REOPENED = 1e-6


class Watch(NamedTuple):
    """The distances during a step, and the bounds at which the integrator has to act on them.

    A distance that leaves the range from LOW to HIGH is reported. One that falls below CLOSE is reported once it has
    reopened. While one is below FLOOR, the state is nudged at every step.
    """

    distances: Array  # (2, P, P): at the start of the step, and at its end
    bounds: Array  # (4, P, P)
    pattern: Array  # (state,): relative changes that break every symmetry
    nudge: float  # the size of those changes


@inline
def _largest_difference(C: Array, a: int, b: int, first: int, stop: int) -> float:
    """Return the largest difference between rows a and b of C, in the columns from `first` to `stop` − 1."""
    difference = 0.0
    for c in range(first, stop):
        difference = max(difference, abs(C[a, c] - C[b, c]))
    return difference


@subroutine
def measure(C: Array, K: int, out: Array) -> None:
    """Write the distances for the overlaps C into `out`."""
    P, longest_student, longest_teacher = len(out), VANISHED, VANISHED
    for i in range(K):
        out[i, i], longest_student = C[i, i], max(longest_student, C[i, i])
    for n in range(K, P):
        longest_teacher = max(longest_teacher, C[n, n])
    per_R = 1 / np.sqrt(longest_student * longest_teacher)
    for i in range(K):
        for k in range(i):
            per_Q = 1 / (C[i, i] + C[k, k] + VANISHED)
            out[i, k] = (C[i, i] + C[k, k] - 2 * C[i, k]) * per_Q
            out[k, i] = max(abs(C[i, i] - C[k, k]) * per_Q, _largest_difference(C, i, k, K, P) * per_R)
    for m in range(K, P):
        for n in range(K, m):
            out[n, m] = _largest_difference(C, n, m, 0, K) * per_R


@kernel
def measure_at(system: System, state: Array, out: Array) -> None:
    """Write the distances of a state into `out`."""
    read_state(reference(system), state)
    measure(system.fields.C, system.fields.K, out)


@inline
def largest_change(watch: Watch) -> float:
    """Return the largest change of a small distance over the step, relative to the sum of its two values."""
    change = 0.0
    for a in range(watch.distances.shape[1]):
        for b in range(watch.distances.shape[1]):
            before, after = watch.distances[0, a, b], watch.distances[1, a, b]
            if (1e-280 if a == b else 1e-12) < before < _SMALL:
                power = 2.0 if b > a else 1.0  # The other distances are squares already.
                change = max(change, power * abs(after - before) / (abs(after) + before))
    return change


@inline
def is_a_small_one_growing(watch: Watch) -> bool:
    """Return whether a small distance has clearly grown over the step."""
    is_growing = False
    for a in range(watch.distances.shape[1]):
        for b in range(watch.distances.shape[1]):
            is_growing |= 1e-13 < 1.01 * watch.distances[0, a, b] < watch.distances[1, a, b] < _SMALL
    return is_growing


@inline
def are_all_wide(watch: Watch) -> bool:
    """Return whether the distances are being watched, and none has yet been close. Two units alone have none."""
    are_watched = False
    for a in range(watch.distances.shape[1]):
        for b in range(watch.distances.shape[2]):
            if watch.bounds[HIGH, a, b] < np.inf:
                return False
            are_watched |= watch.bounds[CLOSE, a, b] > 0.0
    return are_watched or watch.distances.shape[1] == 2


@subroutine
def accept(watch: Watch, state: Array) -> bool:
    """Move on to the end of the step, and nudge that state if need be. Return whether a distance has left its range."""
    distances, bounds, has_left, needs_nudge = watch.distances, watch.bounds, False, False
    for a in range(distances.shape[1]):
        for b in range(distances.shape[2]):
            distance = distances[0, a, b] = distances[1, a, b]
            has_left |= (distance < bounds[LOW, a, b]) | (distance > bounds[HIGH, a, b])
            needs_nudge |= distance < bounds[FLOOR, a, b]
            if distance < bounds[CLOSE, a, b]:
                bounds[HIGH, a, b] = _REOPENED
    if needs_nudge:
        for flat in range(0, len(state), WIDTH):
            store(state, flat, load(state, flat) + watch.nudge * load(watch.pattern, flat) * load(state, flat))
    return has_left
