"""The rates η, γ and the others as functions of α, in the form that compiled code reads."""

from typing import NamedTuple

from ..compiled.jit import inline
from ..compiled.lanes import WIDTH, Array, load, store

_MARGIN = 1e-10  # The equations keep this share of α away from the end of a segment.


class Schedules(NamedTuple):
    """Time is cut into segments, on each of which every rate is a straight line. The last segment never ends."""

    edges: Array  # (segments + 1,)
    values: Array  # (segments, padded number of rates): the rates at each segment's left edge
    slopes: Array


@inline
def _set_rates_after(schedules: Schedules, segment: int, elapsed: float, out: Array) -> None:
    for n in range(0, len(out), WIDTH):
        store(out, n, load(schedules.values, (segment, n)) + elapsed * load(schedules.slopes, (segment, n)))


@inline
def set_rates(schedules: Schedules, segment: int, alpha: float, out: Array) -> None:
    """Write the rates at the time α, which lies in that segment, into `out`."""
    _set_rates_after(schedules, segment, alpha - schedules.edges[segment], out)


@inline
def set_rates_inside(schedules: Schedules, segment: int, alpha: float, out: Array) -> None:
    """Do the same, but take the rates at either end of a segment as their limits from inside it.

    Where a line takes η to zero, the L2 coefficient γ/η has a limit, but no value.
    """
    left, right = schedules.edges[segment], schedules.edges[segment + 1]
    elapsed = max(min(alpha, (1 - _MARGIN) * right) - left, 1e-100)
    _set_rates_after(schedules, segment, elapsed, out)
