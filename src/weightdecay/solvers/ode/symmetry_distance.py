"""How near a state is to a symmetry. Rounding can close such a gap for good, where in truth it would reopen.

Gaps are a (P, P) array, and all but its diagonal are relative. For students i > k:

    [i, i]   Q_ii
    [i, k]   |J_i - J_k|², which is zero if they coincide
    [k, i]   how much swapping them would change the overlaps

and [n, m] is the last of these for teachers n < m. The other entries stay at zero.
"""

from typing import NamedTuple

import numpy as np

from ...compiled.hooks import reference
from ...compiled.jit import inline, kernel, subroutine
from ...compiled.lanes import WIDTH, Array, load, store
from ...model.system import System, gather

LOW, HIGH, CLOSE, FLOOR = range(4)
VANISHED = 1e-100  # a squared length below which every gap counts as closed
_REOPENED = 1e-6


class Watch(NamedTuple):
    gaps: Array  # (2, P, P): at the start of the step, and at its end
    # (4, P, P). Leaving LOW to HIGH is reported. A gap below CLOSE is reported once it reopens, and one
    # below FLOOR has the state nudged.
    bounds: Array
    pattern: Array  # (state,): relative changes that break every symmetry
    nudge: float  # their size


@inline
def _largest_difference(C: Array, a: int, b: int, first: int, stop: int) -> float:
    difference = 0.0
    for c in range(first, stop):
        difference = max(difference, abs(C[a, c] - C[b, c]))
    return difference


@subroutine
def measure(C: Array, K: int, out: Array) -> None:
    longest_student = longest_teacher = VANISHED
    for i in range(K):
        out[i, i], longest_student = C[i, i], max(longest_student, C[i, i])
    for n in range(K, len(out)):
        longest_teacher = max(longest_teacher, C[n, n])
    per_overlap = 1 / np.sqrt(longest_student * longest_teacher)
    for i in range(K):
        for k in range(i):
            per_size = 1 / (C[i, i] + C[k, k] + VANISHED)
            out[i, k] = (C[i, i] + C[k, k] - 2 * C[i, k]) * per_size
            out[k, i] = max(abs(C[i, i] - C[k, k]) * per_size, _largest_difference(C, i, k, K, len(out)) * per_overlap)
    for m in range(K, len(out)):
        for n in range(K, m):
            out[n, m] = _largest_difference(C, n, m, 0, K) * per_overlap


@kernel
def measure_at(system: System, state: Array, out: Array) -> None:
    gather(reference(system), state)
    measure(system.fields.C, system.fields.K, out)


@inline
def largest_change(watch: Watch, small: float) -> float:
    """Of any gap below `small` over the step, relative to the sum of its two values."""
    change = 0.0
    for i in range(watch.gaps.shape[1]):
        for k in range(watch.gaps.shape[1]):
            before, after = watch.gaps[0, i, k], watch.gaps[1, i, k]
            if (1e-280 if i == k else 1e-12) < before < small:
                power = 2.0 if k > i else 1.0  # the others are squares already
                change = max(change, power * abs(after - before) / (abs(after) + before))
    return change


@inline
def is_one_opening(watch: Watch, small: float) -> bool:
    """Whether a gap below `small` has clearly grown over the step."""
    opening = False
    for i in range(watch.gaps.shape[1]):
        for k in range(watch.gaps.shape[1]):
            opening |= 1e-13 < 1.01 * watch.gaps[0, i, k] < watch.gaps[1, i, k] < small
    return opening


@inline
def are_open(watch: Watch) -> bool:
    """Whether the gaps are watched, and none has yet been close."""
    watched = False
    for a in range(watch.gaps.shape[1]):
        for b in range(watch.gaps.shape[2]):
            if watch.bounds[HIGH, a, b] < np.inf:
                return False
            watched |= watch.bounds[CLOSE, a, b] > 0.0
    return watched or watch.gaps.shape[1] == 2


@subroutine
def accept(watch: Watch, state: Array) -> bool:
    """Move on to the end of the step, and nudge it if need be. Returns whether a gap has left its bounds."""
    gaps, bounds, left, lost = watch.gaps, watch.bounds, False, False
    for a in range(gaps.shape[1]):
        for b in range(gaps.shape[2]):
            gap = gaps[0, a, b] = gaps[1, a, b]
            left |= (gap < bounds[LOW, a, b]) | (gap > bounds[HIGH, a, b])
            lost |= gap < bounds[FLOOR, a, b]
            if gap < bounds[CLOSE, a, b]:
                bounds[HIGH, a, b] = _REOPENED
    for flat in range(0, len(state) if lost else 0, WIDTH):
        store(state, flat, load(state, flat) + watch.nudge * load(watch.pattern, flat) * load(state, flat))
    return left
