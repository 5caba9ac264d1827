"""What is kept of a run at each time that was asked for. `solvers/results.py` turns it into the variables of a result.

A *record* is an array of shape (P + 1, width). Its first P rows are the covariance C of the students' and teachers'
fields, and its last holds their output weights. The teachers of all tasks are in it.
"""

import numpy as np

from ..compiled.hooks import reference
from ..compiled.jit import inline, kernel
from ..compiled.lanes import Array, copy
from .averages.fields import Fields, generalization_error, set_variances
from .equations import read_state
from .system import System


@inline
def record(system: System, state: Array, out: Array) -> None:
    """Write the record of a state into `out`."""
    read_state(system, state)
    copy(system.fields.C, out, out.size - out.shape[1])
    copy(system.scalars, out[-1], out.shape[1])


@kernel
def record_all(system: System, states: Array, out: Array) -> None:
    """Write the record of each state."""
    shared = reference(system)
    for n in range(len(states)):
        record(shared, states[n], out[n])


@kernel
def errors(fields: Fields, records: Array, first: int, stop: int, out: Array) -> None:
    """Write ε_g of each record against the teacher units from `first` to `stop` − 1. A record of NaN gives NaN."""
    shared = reference(fields)
    for n in range(len(records)):
        out[n] = np.nan
        if not np.isnan(records[n, 0, 0]):
            copy(records[n], fields.C, fields.P * len(fields.s))
            for a in range(fields.P):
                takes_part = a < fields.K or first <= a - fields.K < stop
                fields.s[a] = fields.signs[a] * records[n, fields.P, a] if takes_part else 0.0
                for b in range(fields.P, len(fields.C)):  # The record lacks the lengths of the parts' vectors.
                    fields.C[a, b] = 0.0
            set_variances(shared)
            out[n] = generalization_error(shared)
