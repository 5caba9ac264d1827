"""Hairer and Wanner's linearly implicit method RODAS, of order 4(3), for inputs with a wide spectrum.

There the largest eigenvalue bounds an explicit step, long after its shell has settled. The Jacobian is one small
block for each shell, plus a term of low rank through C and the scalars, so Woodbury's formula solves with it
at a cost linear in the shells. `runge_kutta` decides when such a step is safe and pays.
"""

from typing import NamedTuple

import numpy as np

from ...compiled.jit import inline, kernel, subroutine
from ...compiled.lanes import WIDTH, Array, add_to, copy, fill, load, store
from ...model.fields import couple, set_noises
from ...model.system import L0, L1, Rates, System, end_drift, gather, prepare, set_rates

GAMMA = 0.25
NODES = np.array([0, 0.386, 0.21, 0.63, 1, 1])
IN_TIME = np.array([0.25, -0.1043, 0.1035, -0.0362, 0, 0])  # of ∂drift/∂α in each stage
_LAST = (1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895)
STATES = np.array(  # what each increment adds to the state of a stage, and then to the result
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
SOURCES = np.array(  # and to its right-hand side, over the step
    [
        [0, 0, 0, 0, 0, 0],
        [-5.6688, 0, 0, 0, 0, 0],
        [-2.430093356833875, -0.2063599157091915, 0, 0, 0, 0],
        [-0.1073529058151375, -9.594562251023355, -20.47028614809616, 0, 0, 0],
        [7.496443313967647, -10.24680431464352, -33.99990352819905, 11.7089089320616, 0, 0],
        [8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136, -6.058818238834054, 0],
    ]
)
BULGE = (  # see `pairs.Pair`
    (10.12623508344586, -7.487995877610167, -34.80091861555747, -7.992771707568823, 1.025137723295662),
    (-0.6762803392801253, 6.087714651680015, 16.43084320892478, 24.76722511418386, -6.594389125716872),
)
_STEP = 1e-5  # of the central differences


class Stiff(NamedTuple):
    """An *input* is an entry (a, b) of C, or the entry (-1 - row, b) of the scalars."""

    attempt: int  # a hook, or 0 for no implicit steps
    cost: float  # of a step, in explicit ones
    inputs: Array  # (count, 2)
    blocks: Array  # (eights of shells, moving entries, moving entries, WIDTH): LU factors
    responses: Array  # (count + 2, state): to each input, through the blocks; then ∂drift/∂α, and room
    capacitance: Array  # (count, count + 1): its inverse, and room for a vector


@subroutine
def _drift(system: System, rates: Rates, segment: int, alpha: float, state: Array, out: Array) -> None:
    """With the C and the scalars that were last gathered."""
    system.clock[0].alpha = alpha
    set_rates(rates, segment, alpha, system.rates)
    prepare(system)
    couple(system.fields)
    set_noises(system.fields)
    end_drift(system, state, out)


@inline
def _add_multiple(out: Array, factor: float, other: Array) -> None:
    for flat in range(0, len(out), WIDTH):
        add_to(out, flat, factor * load(other, flat))


@inline
def _subtract_and_scale(out: Array, other: Array, factor: float) -> None:
    for flat in range(0, len(out), WIDTH):
        store(out, flat, factor * (load(out, flat) - load(other, flat)))


@inline
def _get(system: System, a: int, b: int) -> float:
    return float(system.fields.C[a, b] if a >= 0 else system.scalars[-1 - a, b])


@inline
def _set(system: System, a: int, b: int, value: float) -> None:
    if a >= 0:
        system.fields.C[a, b] = system.fields.C[b, a] = value
    else:
        system.scalars[-1 - a, b] = value


@subroutine
def _factorise_blocks(system: System, blocks: Array, shift: float) -> None:
    """Of shift - (c → Lc + cLᵀ), on the overlaps that move. They come first among a shell's."""
    entry, terms, size = system.entry, system.terms, blocks.shape[1]
    fill(blocks, 0.0)
    for n in range(len(blocks)):
        block, value = blocks[n], load(system.shells, (0, n * WIDTH))
        for a in range(system.rows):
            for b in range(len(entry)):
                row = entry[a, b] // WIDTH
                for c in range(len(entry)):
                    if entry[b, c] // WIDTH < size:
                        L = terms[L0, a, c] + terms[L1, a, c] * value
                        add_to(block, (row, entry[b, c] // WIDTH), (-2.0 if a == b else -1.0) * L)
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
    overlaps, size = len(x) - system.scalars.size, blocks.shape[1]
    for n in range(len(blocks)):
        block, own = blocks[n], x[n * (overlaps // len(blocks)) :]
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
    for flat in range(overlaps, len(x), WIDTH):
        store(x, flat, load(x, flat) * (1 / shift))


@subroutine
def _invert(matrix: Array) -> None:
    """In place, by Gauss and Jordan's method. A pivot that is too small only gets the step rejected."""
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


@inline
def _linearise(
    system: System, rates: Rates, stiff: Stiff, segment: int, alpha: float, shift: float, state: Array, out: Array
) -> None:
    """Factorise shift - Jacobian, and put the drift in `out`."""
    inputs, responses, other = stiff.inputs, stiff.responses, stiff.responses[-1]
    gather(system, state)
    for n in range(len(inputs)):
        a, b = inputs[n, 0], inputs[n, 1]
        value = _get(system, a, b)
        step = _STEP * max(abs(value), 1.0 if a >= -1 else 1e-7)
        _set(system, a, b, value + step)
        _drift(system, rates, segment, alpha, state, responses[n])
        _set(system, a, b, value - step)
        _drift(system, rates, segment, alpha, state, other)
        _set(system, a, b, value)
        _subtract_and_scale(responses[n], other, 0.5 / step)
    lapse = 1e-3 / shift
    _drift(system, rates, segment, alpha + lapse, state, responses[-2])
    _drift(system, rates, segment, alpha - min(lapse, alpha / 2), state, other)
    _subtract_and_scale(responses[-2], other, 1 / (lapse + min(lapse, alpha / 2)))
    _drift(system, rates, segment, alpha, state, out)
    _factorise_blocks(system, stiff.blocks, shift)
    for n in range(len(inputs)):
        _solve_blocks(system, stiff.blocks, shift, responses[n])
        gather(system, responses[n])
        for m in range(len(inputs)):
            stiff.capacitance[m, n] = (1.0 if m == n else 0.0) - _get(system, inputs[m, 0], inputs[m, 1])
    _invert(stiff.capacitance)


@inline
def _solve(system: System, stiff: Stiff, shift: float, x: Array) -> None:
    inputs, capacitance = stiff.inputs, stiff.capacitance
    _solve_blocks(system, stiff.blocks, shift, x)
    gather(system, x)
    for m in range(len(inputs)):
        capacitance[m, -1] = _get(system, inputs[m, 0], inputs[m, 1])
    for n in range(len(inputs)):
        weight = 0.0
        for m in range(len(inputs)):
            weight += capacitance[n, m] * capacitance[m, -1]
        _add_multiple(x, weight, stiff.responses[n])


@kernel
def attempt(
    system: System, rates: Rates, stiff: Stiff, segment: int, alpha: float, step: float, states: Array, drifts: Array
) -> None:
    """From states[0] to states[6], with its drift in drifts[6]. The increments over the step go in the other drifts.

    The last of those is the error.
    """
    shift, end = 1 / (GAMMA * step), states[len(NODES)]
    _linearise(system, rates, stiff, segment, alpha, shift, states[0], drifts[0])
    for stage in range(len(NODES) + 1):
        out = drifts[stage]
        if stage > 0:
            copy(states[0], end, len(end))
            for before in range(stage):
                _add_multiple(end, step * STATES[stage, before], drifts[before])
            gather(system, end)
            _drift(system, rates, segment, alpha + step * (NODES[stage] if stage < len(NODES) else 1.0), end, out)
        if stage < len(NODES):
            _add_multiple(out, step * IN_TIME[stage], stiff.responses[-2])
            for before in range(stage):
                _add_multiple(out, SOURCES[stage, before], drifts[before])
            _solve(system, stiff, shift, out)
            for flat in range(0, len(out), WIDTH):
                store(out, flat, load(out, flat) * (1 / step))
