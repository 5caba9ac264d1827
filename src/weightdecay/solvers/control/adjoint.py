"""The Lagrange multipliers of Saad and Rattray's Eqs. (8) and (11).

They are laid out like a state, and go back through the very steps that were taken forward, so the
gradient is that of the computed ε_g.
"""

import numpy as np

from ...compiled.hooks import reference
from ...compiled.jit import kernel
from ...compiled.lanes import Array
from ...model.system import Rates, System, SystemBar
from ...model.transpose import drift_back
from ..ode.runge_kutta import Tape, combine
from ..ode.tableaus import LAST, NODES, SHORT, TABLEAUS

STAGES = int(LAST[SHORT]) + 1
_BACKWARD = TABLEAUS[SHORT, :STAGES, :STAGES][::-1, ::-1].T.copy()  # row r: how stage 6 - r feeds stages 6, 5, ...
_ONES = np.ones(STAGES)
ROWS = STAGES + 2


@kernel
def retrace(system: System, bar: SystemBar, rates: Rates, tape: Tape, multipliers: Array, gradient: Array) -> None:
    """Take multipliers[0] back over a tape, adding to gradient: (segments, len(bar.wanted)).

    multipliers: (ROWS, state), with a last row of zeros. The others hold what each stage adds, last first.
    """
    shared, shared_bar, in_hand, zero = reference(system), reference(bar), multipliers[-2], multipliers[-1]
    for n in range(len(tape.states) - 1, -1, -1):
        alpha, step, segment = tape.times[n, 0], tape.times[n, 1], int(tape.times[n, 2])
        for done in range(1, STAGES):
            stage = STAGES - 1 - done
            combine(zero, step, multipliers, _BACKWARD[done], done, in_hand)
            now = alpha + NODES[SHORT, stage] * step
            drift_back(shared, shared_bar, rates, segment, now, tape.states[n, stage], in_hand, multipliers[done])
        combine(zero, 1.0, multipliers, _ONES, len(_ONES), multipliers[0])
        for column, rate in enumerate(bar.wanted):
            gradient[segment, column] += bar.rates[rate]
            bar.rates[rate] = 0.0
