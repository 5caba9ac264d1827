"""How near a state is to a symmetry. Rounding can close such a gap for good, where in truth it would reopen.

Gaps are a (P, P) array, and all but its diagonal are relative. For students i > k:

    [i, i]   Q_ii
    [i, k]   |J_i - J_k|², which is zero if they coincide
    [k, i]   how much swapping them would change the overlaps

and [n, m] is the last of these for teachers n < m. The other entries stay at zero.
"""

from typing import NamedTuple

from ..compiled.hooks import reference
from ..compiled.jit import inline, kernel, subroutine
from ..compiled.lanes import WIDTH, Array, load, store
from ..model.system import System, gather

LOW, HIGH, FLOOR = range(3)
_SMALL = 1e-4  # below this, the tolerance on the state no longer keeps a gap accurate


class Watch(NamedTuple):
    gaps: Array  # (2, P, P): at the start of the step, and at its end
    bounds: Array  # (3, P, P). Leaving LOW to HIGH is reported, and a gap below FLOOR is nudged.
    nudges: Array  # (2, state): relative changes that part coinciding students, and that break a symmetry


@inline
def _swap_gap(C: Array, a: int, b: int, first: int, stop: int) -> float:
    difference = size = 0.0
    for c in range(first, stop):
        difference, size = max(difference, abs(C[a, c] - C[b, c])), max(size, abs(C[a, c]) + abs(C[b, c]))
    return difference / (size + 1e-300)


@subroutine
def measure(C: Array, K: int, out: Array) -> None:
    for i in range(K):
        out[i, i] = C[i, i]
        for k in range(i):
            per_size = 1 / (C[i, i] + C[k, k])
            out[i, k] = (C[i, i] + C[k, k] - 2 * C[i, k]) * per_size
            out[k, i] = max(abs(C[i, i] - C[k, k]) * per_size, _swap_gap(C, i, k, K, len(out)))
    for m in range(K, len(out)):
        for n in range(K, m):
            out[n, m] = _swap_gap(C, n, m, 0, K)


@kernel
def measure_at(system: System, state: Array, out: Array) -> None:
    gather(reference(system), state)
    measure(system.fields.C, system.fields.K, out)


@inline
def largest_change(watch: Watch, K: int) -> float:
    """Of any small length or distance over the step, relative to the sum of its two values."""
    change = 0.0
    for i in range(K):
        for k in range(i + 1):
            before, after = watch.gaps[0, i, k], watch.gaps[1, i, k]
            if (1e-280 if i == k else 1e-12) < before < _SMALL:
                change = max(change, abs(after - before) / (abs(after) + before))
    return change


@subroutine
def accept(watch: Watch, state: Array) -> bool:
    """Move on to the end of the step, and nudge it if need be. Returns whether a gap has left its bounds."""
    gaps, bounds, left, coincide, alike = watch.gaps, watch.bounds, False, False, False
    for a in range(gaps.shape[1]):
        for b in range(gaps.shape[2]):
            gap = gaps[0, a, b] = gaps[1, a, b]
            left |= (gap < bounds[LOW, a, b]) | (gap > bounds[HIGH, a, b])
            if gap < bounds[FLOOR, a, b]:
                coincide, alike = coincide or a > b, alike or a < b
    for flat in range(0, len(state) if coincide or alike else 0, WIDTH):
        nudge = (1.0 if coincide else 0.0) * load(watch.nudges, (0, flat))
        nudge += (1.0 if alike else 0.0) * load(watch.nudges, (1, flat))
        store(state, flat, load(state, flat) + nudge * load(state, flat))
    return left
