"""What is kept of a state. A record is a (P + 1, width) array: C, and then s with all the tasks' teachers in it."""

import numpy as np

from ..compiled.hooks import reference
from ..compiled.jit import inline, kernel
from ..compiled.lanes import Array, copy
from .fields import Fields, generalization_error, set_variances
from .system import System, gather


@inline
def record(system: System, state: Array, out: Array) -> None:
    gather(system, state)
    copy(system.fields.C, out, out.size - out.shape[1])
    copy(system.scalars, out[-1], out.shape[1])


@kernel
def record_all(system: System, states: Array, out: Array) -> None:
    shared = reference(system)
    for n in range(len(states)):
        record(shared, states[n], out[n])


@kernel
def errors(fields: Fields, records: Array, first: int, stop: int, out: Array) -> None:
    """ε_g of each record, against the teachers `first` to `stop` - 1. NaN stays NaN."""
    shared = reference(fields)
    for n in range(len(records)):
        out[n] = np.nan
        if not np.isnan(records[n, 0, 0]):
            copy(records[n], fields.C, fields.P * len(fields.s))
            for a in range(fields.P):
                fields.s[a] = records[n, fields.P, a] if a < fields.K or first <= a - fields.K < stop else 0.0
            set_variances(shared)
            out[n] = generalization_error(shared)
