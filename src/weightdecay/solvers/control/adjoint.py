"""The Lagrange multipliers μ of Saad and Rattray's Eq. (8), taken back through a run.

    dμ/dα = −∂(μ·f)/∂state,        ∂ε_g/∂rate = ∫ ∂(μ·f)/∂rate dα,        with f the drift of Eq. (3).

The multipliers are laid out like a state. They go back through the very Runge-Kutta stages that were taken forward, so
the gradient is exactly that of the computed ε_g.
"""

import numpy as np

from ...compiled.hooks import reference
from ...compiled.jit import kernel
from ...compiled.lanes import Array
from ...model.drift_adjoint import drift_adjoint
from ...model.schedules import Schedules
from ...model.system import System, SystemBar
from ..ode.loop import Tape
from ..ode.runge_kutta import combine
from ..ode.tableaus import LAST_STAGE, NODES, STAGES, TABLEAU

# Row r has the weights with which the drift of stage 6 − r enters the stages 6, 5, and so on.
_BACKWARD = TABLEAU[:STAGES, :STAGES][::-1, ::-1].T.copy()
_ONES = np.ones(STAGES)
ROWS = STAGES + 2


@kernel
def retrace(
    system: System, bar: SystemBar, schedules: Schedules, tape: Tape, multipliers: Array, gradient: Array
) -> None:
    """Take multipliers[0] back over a tape, and add to `gradient`, which has a row for each segment.

    `multipliers` has ROWS rows. After the first come what the stages add to it, from the last stage back, then a row of
    scratch, and then a row of zeros.
    """
    shared, shared_bar, of_drift, zero = reference(system), reference(bar), multipliers[-2], multipliers[-1]
    for n in range(len(tape.states) - 1, -1, -1):
        alpha, step, segment = tape.times[n, 0], tape.times[n, 1], int(tape.times[n, 2])
        for row in range(1, STAGES):
            stage = LAST_STAGE - row
            combine(zero, step, multipliers, _BACKWARD[row], row, of_drift)
            time, state = alpha + NODES[stage] * step, tape.states[n, stage]
            drift_adjoint(shared, shared_bar, schedules, segment, time, state, of_drift, multipliers[row])
        combine(zero, 1.0, multipliers, _ONES, STAGES, multipliers[0])
        for column, rate in enumerate(bar.wanted):
            gradient[segment, column] += bar.rates[rate]
            bar.rates[rate] = 0.0
