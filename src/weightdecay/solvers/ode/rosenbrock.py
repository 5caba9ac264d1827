"""The linearly implicit method RODAS, of order 4(3), for inputs with a wide spectrum.

It is from E. Hairer and G. Wanner, Solving Ordinary Differential Equations II. With a wide spectrum, the largest
eigenvalue bounds an explicit step long after its shell has settled. RODAS has no such bound, but each of its stages
solves a linear system with the matrix 1/(GAMMA × step) − Jacobian.

At fixed L and D the shells do not interact, so the Jacobian is one small block for each shell. The rest of it has a low
rank, since the shells are coupled only through C and the scalars. Woodbury's formula therefore solves the system at a
cost that is linear in the number of shells. `step_control` decides when such a step is safe and pays.
"""

from typing import NamedTuple

import numpy as np

from ...compiled.jit import inline, kernel, subroutine
from ...compiled.lanes import WIDTH, Array, add_to, fill, load, store
from ...compiled.matrices import add_scaled, assign, assign_scaled
from ...layout.shells import L_in_shells
from ...model.drift_adjoint import CENTRAL_STEP
from ...model.equations import drift_from_fields, read_state, set_time
from ...model.schedules import Schedules
from ...model.system import System

GAMMA = 0.25
NODES = np.array([0, 0.386, 0.21, 0.63, 1, 1])
IN_TIME = np.array([0.25, -0.1043, 0.1035, -0.0362, 0, 0])  # the weight of ∂drift/∂α in each stage
_LAST = (1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895)
# Row n says what each earlier increment adds to the state of stage n. The last row gives the result.
STATES = np.array(
    [
        [0, 0, 0, 0, 0, 0],
        [1.544, 0, 0, 0, 0, 0],
        [0.9466785280815826, 0.2557011698983284, 0, 0, 0, 0],
        [3.314825187068521, 2.896124015972201, 0.9986419139977817, 0, 0, 0],
        [*_LAST, 0, 0],
        [*_LAST, 1, 0],
        [*_LAST, 1, 1],
    ]
)
# Row n says what each earlier increment, divided by the step, adds to the right-hand side of stage n.
SOURCES = np.array(
    [
        [0, 0, 0, 0, 0, 0],
        [-5.6688, 0, 0, 0, 0, 0],
        [-2.430093356833875, -0.2063599157091915, 0, 0, 0, 0],
        [-0.1073529058151375, -9.594562251023355, -20.47028614809616, 0, 0, 0],
        [7.496443313967647, -10.24680431464352, -33.99990352819905, 11.7089089320616, 0, 0],
        [8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136, -6.058818238834054, 0],
    ]
)
# These are the second and third rows of `tableaus.INTERPOLATION`.
INTERPOLATION = (
    (10.12623508344586, -7.487995877610167, -34.80091861555747, -7.992771707568823, 1.025137723295662),
    (-0.6762803392801253, 6.087714651680015, 16.43084320892478, 24.76722511418386, -6.594389125716872),
)


class Rosenbrock(NamedTuple):
    """The arrays for implicit steps. A *coupling* is an entry (a, b) of C, or an entry (−1 − row, b) of the scalars."""

    take_step: int  # the address of the kernel of that name, or 0 for no implicit steps
    cost: float  # the work of one step, in explicit steps
    couplings: Array  # (count, 2)
    blocks: Array  # (shells / WIDTH, moving overlaps, moving overlaps, WIDTH): the LU factors of each shell's block
    responses: Array  # (count + 2, state): the response to each coupling, then ∂drift/∂α, and one row of scratch
    capacitance: Array  # (count, count + 1): the inverse of Woodbury's small matrix, and one column of scratch


@kernel
def take_step(
    system: System,
    schedules: Schedules,
    arrays: Rosenbrock,
    segment: int,
    alpha: float,
    step: float,
    states: Array,
    drifts: Array,
) -> None:
    """Step from states[0] to states[6], and put the drift there into drifts[6].

    The other rows of `drifts` receive the stages' increments, divided by the step. The last of those is the error.
    """
    shift, end = 1 / (GAMMA * step), states[len(NODES)]
    _linearise(system, schedules, arrays, segment, alpha, shift, states[0], drifts[0])
    for stage in range(len(NODES) + 1):
        out = drifts[stage]
        if stage > 0:
            assign(end, states[0])
            for earlier in range(stage):
                add_scaled(end, step * STATES[stage, earlier], drifts[earlier])
            read_state(system, end)
            _drift(system, schedules, segment, alpha + step * (NODES[stage] if stage < len(NODES) else 1.0), end, out)
        if stage < len(NODES):
            add_scaled(out, step * IN_TIME[stage], arrays.responses[-2])
            for earlier in range(stage):
                add_scaled(out, SOURCES[stage, earlier], drifts[earlier])
            _solve(system, arrays, shift, out)
            assign_scaled(out, 1 / step, out)


@subroutine
def _drift(system: System, schedules: Schedules, segment: int, alpha: float, state: Array, out: Array) -> None:
    """Write the drift of a state into `out`, but with the C and the scalars that the system holds."""
    set_time(system, schedules, segment, alpha)
    drift_from_fields(system, state, out)


@inline
def _coupling(system: System, a: int, b: int) -> float:
    return float(system.fields.C[a, b] if a >= 0 else system.scalars[-1 - a, b])


@inline
def _set_coupling(system: System, a: int, b: int, value: float) -> None:
    if a >= 0:
        system.fields.C[a, b] = system.fields.C[b, a] = value
    else:
        system.scalars[-1 - a, b] = value


@inline
def _difference_quotient(out: Array, other: Array, distance: float) -> None:
    """Replace `out` by (out − other) / distance."""
    add_scaled(out, -1.0, other)
    assign_scaled(out, 1 / distance, out)


@inline
def _linearise(
    system: System,
    schedules: Schedules,
    arrays: Rosenbrock,
    segment: int,
    alpha: float,
    shift: float,
    state: Array,
    out: Array,
) -> None:
    """Factorise shift − Jacobian at a state, and write that state's drift into `out`."""
    couplings, responses, other = arrays.couplings, arrays.responses, arrays.responses[-1]
    read_state(system, state)
    for n in range(len(couplings)):
        a, b = couplings[n, 0], couplings[n, 1]
        value = _coupling(system, a, b)
        change = CENTRAL_STEP * max(abs(value), 1.0 if a >= -1 else 1e-7)
        _set_coupling(system, a, b, value + change)
        _drift(system, schedules, segment, alpha, state, responses[n])
        _set_coupling(system, a, b, value - change)
        _drift(system, schedules, segment, alpha, state, other)
        _set_coupling(system, a, b, value)
        _difference_quotient(responses[n], other, 2 * change)

    ahead = min(1e-3 / shift, (schedules.edges[segment + 1] - alpha) / 2)
    behind = min(ahead, (alpha - schedules.edges[segment]) / 2)
    _drift(system, schedules, segment, alpha + ahead, state, responses[-2])
    _drift(system, schedules, segment, alpha - behind, state, other)
    _difference_quotient(responses[-2], other, ahead + behind)

    _drift(system, schedules, segment, alpha, state, out)
    _factorise_blocks(system, arrays.blocks, shift)
    for n in range(len(couplings)):
        _solve_blocks(system, arrays.blocks, shift, responses[n])
        read_state(system, responses[n])
        for m in range(len(couplings)):
            arrays.capacitance[m, n] = (1.0 if m == n else 0.0) - _coupling(system, couplings[m, 0], couplings[m, 1])
    _invert(arrays.capacitance)


@inline
def _solve(system: System, arrays: Rosenbrock, shift: float, x: Array) -> None:
    """Replace x by (shift − Jacobian)⁻¹ x, by Woodbury's formula."""
    couplings, capacitance = arrays.couplings, arrays.capacitance
    _solve_blocks(system, arrays.blocks, shift, x)
    read_state(system, x)
    for m in range(len(couplings)):
        capacitance[m, -1] = _coupling(system, couplings[m, 0], couplings[m, 1])
    for n in range(len(couplings)):
        weight = 0.0
        for m in range(len(couplings)):
            weight += capacitance[n, m] * capacitance[m, -1]
        add_scaled(x, weight, arrays.responses[n])


@subroutine
def _factorise_blocks(system: System, blocks: Array, shift: float) -> None:
    """Fill `blocks` with the LU factors of the map c → shift c − L c − c Lᵀ in each shell.

    The map acts on the overlaps that move, which come first among those of a shell. The diagonal holds 1/U_ii.
    """
    offsets, size = system.offsets, blocks.shape[1]
    fill(blocks, 0.0)
    for n in range(len(blocks)):
        block, eigenvalues = blocks[n], load(system.shells, (0, n * WIDTH))
        for a in range(system.moving):
            for b in range(len(offsets)):
                for c in range(len(offsets)):
                    row, column = offsets[a, b] // WIDTH, offsets[b, c] // WIDTH
                    if column < size:
                        add_to(
                            block, (row, column), (-2.0 if a == b else -1.0) * L_in_shells(system, a, c, eigenvalues)
                        )
        for pivot in range(size):
            inverse = 1.0 / (load(block, (pivot, pivot)) + shift)
            store(block, (pivot, pivot), inverse)
            for row in range(pivot + 1, size):
                factor = load(block, (row, pivot)) * inverse
                store(block, (row, pivot), factor)
                for column in range(pivot + 1, size):
                    store(block, (row, column), load(block, (row, column)) - factor * load(block, (pivot, column)))


@subroutine
def _solve_blocks(system: System, blocks: Array, shift: float, x: Array) -> None:
    """Apply the inverse of that map to x, in place. The scalars have no block, and are only divided by `shift`."""
    size = blocks.shape[1]
    for n in range(len(blocks)):
        block, own = blocks[n], x[n * (system.first_scalar // len(blocks)) :]
        for row in range(size):
            value = load(own, row * WIDTH)
            for column in range(row):
                value -= load(block, (row, column)) * load(own, column * WIDTH)
            store(own, row * WIDTH, value)
        for row in range(size - 1, -1, -1):
            value = load(own, row * WIDTH)
            for column in range(size - 1, row, -1):
                value -= load(block, (row, column)) * load(own, column * WIDTH)
            store(own, row * WIDTH, value * load(block, (row, row)))
    scalars = x[system.first_scalar :]
    assign_scaled(scalars, 1 / shift, scalars)


@subroutine
def _invert(matrix: Array) -> None:
    """Invert a matrix in place, by Gauss and Jordan's method. A pivot that is too small only gets the step rejected."""
    size = len(matrix)
    for pivot in range(size):
        inverse, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1.0
        for column in range(size):
            matrix[pivot, column] *= inverse
        for row in range(size):
            if row != pivot:
                factor, matrix[row, pivot] = matrix[row, pivot], 0.0
                for column in range(size):
                    matrix[row, column] -= factor * matrix[pivot, column]
