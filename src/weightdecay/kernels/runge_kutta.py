"""Dormand and Prince's explicit Runge-Kutta pair RK5(4)7S, with dense output of order 4.

Stability, not accuracy, limits most steps here, and this pair's region is 1.7 times as long as
that of their usual one.

The method is explicit on purpose: implicit ones damp the tiny asymmetry that ends a plateau.
Steps also stay inside the stability region. At its edge, noise grows to the tolerance, and would
swamp that asymmetry and spoil the adjoint.
"""

from typing import NamedTuple

import numpy as np

from .drift import Workspace, drift, fastest_rate
from .error import generalization_error
from .escape import specialization
from .fields import Fields
from .jit import inline, kernel, subroutine
from .lanes import WIDTH, Array, Lanes, fabs, first_lane, load, maximum, splat, store, total
from .model import Model, Rates, rates_at

STAGES = 7
NODES = np.array([0, 2 / 9, 1 / 3, 5 / 9, 2 / 3, 1, 1])
TABLEAU = np.array(
    [
        [0, 0, 0, 0, 0, 0, 0],
        [2 / 9, 0, 0, 0, 0, 0, 0],
        [1 / 12, 1 / 4, 0, 0, 0, 0, 0],
        [55 / 324, -25 / 108, 50 / 81, 0, 0, 0, 0],
        [83 / 330, -13 / 22, 61 / 66, 9 / 110, 0, 0, 0],
        [-19 / 28, 9 / 4, 1 / 7, -27 / 7, 22 / 7, 0, 0],
        [19 / 200, 0, 3 / 5, -243 / 400, 33 / 40, 7 / 80, 0],
    ]
)
_ERROR = np.array([11 / 1250, 0, -33 / 500, 891 / 5000, -33 / 250, -9 / 1000, 1 / 50])
# Lifts Hermite's cubic to order 4. The last entry is free, and 2 is near the least error.
_DENSE = np.array([-259 / 200, 0, 93 / 20, -1377 / 400, -33 / 40, -87 / 80, 2])
_STABLE = 5.4  # the stability region ends at 5.7
_QUIET = 0.03  # tolerances a step: slow enough to be worth a test for stability
_ROUNDING = 2e-14  # no tolerance is set below this

FINISHED, PAUSED, QUIET, DIVERGED = range(4)

PROGRESS = np.dtype(
    [
        ("alpha", "f8"),
        ("step", "f8"),  # the next one to try
        ("last_step", "f8"),
        ("segment", "i8"),
        ("recorded", "i8"),  # outputs written so far
        ("taped", "i8"),  # steps taken in the last call
        ("escape_alpha", "f8"),
        ("tolerance", "f8"),  # on the state, at the last step
        ("quiet_from", "f8"),  # from this α on, report QUIET ...
        ("quiet_below", "f8"),  # ... when a step moves less than this many tolerances
    ]
)


class Stepper(NamedTuple):
    states: Array  # (STAGES + 1, K + 1, width): the start, the stages, and one for interpolation
    drifts: Array  # (STAGES, K + 1, width)
    weights: Array  # (STAGES,)
    R: Array  # (K, M, WIDTH)
    T_inverse: Array


class Tape(NamedTuple):
    """Room for the steps of one call, which the adjoint retraces."""

    states: Array  # (steps, STAGES - 1, K + 1, width): the last stage is the next step's first
    times: Array  # (steps, 3): α, the step and the segment


@inline
def _weighted(drifts: Array, weights: Array, count: int, i: int, b: int) -> Lanes:
    result = weights[0] * load(drifts, (0, i, b))
    for stage in range(1, count):
        result += weights[stage] * load(drifts, (stage, i, b))
    return result


@inline
def combine(start: Array, step: float, drifts: Array, weights: Array, count: int, out: Array) -> None:
    """out = start + step × Σ weights[j] drifts[j], over the first `count` stages."""
    for i in range(len(out)):
        for b in range(0, out.shape[1], WIDTH):
            store(out, (i, b), load(start, (i, b)) + step * _weighted(drifts, weights, count, i, b))


@inline
def _copy(source: Array, out: Array) -> None:
    for i in range(len(out)):
        for b in range(0, out.shape[1], WIDTH):
            store(out, (i, b), load(source, (i, b)))


@subroutine
def _run_stages(
    model: Model, work: Workspace, rates: Rates, stepper: Stepper,
    segment: int, alpha: float, step: float, first: int, stop: int,
) -> None:  # fmt: skip
    """Fill the states and drifts of stages `first` to `stop` - 1, from those before."""
    states, drifts = stepper.states, stepper.drifts
    for stage in range(first, stop):
        if stage > 0:
            combine(states[0], step, drifts, TABLEAU[stage], stage, states[stage])
        drift(model, work, rates_at(rates, segment, alpha + NODES[stage] * step), states[stage], drifts[stage])


@inline
def _size(stepper: Stepper, weights: Array) -> float:
    """The 2-norm of Σ weights[j] drifts[j], with each entry relative to the state's where above 1."""
    square = splat(0.0)
    for i in range(stepper.states.shape[1]):
        for b in range(0, stepper.states.shape[2], WIDTH):
            entry = _weighted(stepper.drifts, weights, STAGES, i, b)
            entry /= maximum(fabs(load(stepper.states, (0, i, b))), 1.0)
            square += entry * entry
    return np.sqrt(total(square))


@subroutine
def _interpolate(stepper: Stepper, step: float, fraction: float, out: Array) -> None:
    for stage in range(STAGES):
        whole, first, last = TABLEAU[STAGES - 1, stage], stage == 0, stage == STAGES - 1
        inner = 2 * whole - first - last + (1 - fraction) * _DENSE[stage]
        stepper.weights[stage] = fraction * (whole + (1 - fraction) * (first - whole + fraction * inner))
    combine(stepper.states[0], step, stepper.drifts, stepper.weights, len(stepper.weights), out)


@inline
def _escaped(model: Model, stepper: Stepper, state: Array) -> bool:
    for i in range(model.K):
        for n in range(model.M):
            store(stepper.R, (i, n), state[i, model.K + n])
    return first_lane(specialization(stepper.R, stepper.T_inverse)) >= model.escape_gap


@subroutine
def _escape_fraction(model: Model, stepper: Stepper, step: float) -> float:
    """Bisect the step in which the students escape."""
    if _escaped(model, stepper, stepper.states[0]):
        return 0.0
    fraction, trial = 0.5, stepper.states[STAGES]
    for level in range(2, 42):
        _interpolate(stepper, step, fraction, trial)
        fraction += -(0.5**level) if _escaped(model, stepper, trial) else 0.5**level
    return fraction


@inline
def _diverged(model: Model, state: Array) -> bool:
    for i in range(model.K):  # noqa: SIM110 (numba has no generators)
        if not max(state[i, i], state[model.K, i] ** 2) <= model.divergence_limit:
            return True
    return False


@kernel
def advance(
    model: Model, work: Workspace, clean: Fields, rates: Rates, stepper: Stepper,
    rtol: float, progress: Array, times: Array, outputs: Array, tape: Tape, steps: int,
) -> int:  # fmt: skip
    """Take stepper.states[0] towards times[-1], for at most `steps` steps. Call again to go on.

    progress: (1,) of PROGRESS. outputs: (len(times), K + 1, width). The tape may be empty.
    """
    now, states = progress[0], stepper.states
    start, end = states[0], states[STAGES - 1]
    first_stage = now.taped = 0
    while now.taped < steps:
        if now.alpha >= rates.edges[now.segment + 1] and now.alpha < times[-1]:
            now.segment += 1
            first_stage = 0  # the rates may jump here
        if first_stage == 0:
            _run_stages(model, work, rates, stepper, now.segment, now.alpha, 0.0, first_stage, first_stage + 1)
            first_stage = 1
        # ε_g is linear in the state as it nears zero, so the tolerance has to shrink with it.
        now.tolerance = rtol * min(generalization_error(model, clean, start), 0.1) + _ROUNDING
        stop = min(rates.edges[now.segment + 1], times[-1])
        step = min(now.step, _STABLE / fastest_rate(model, work, rates_at(rates, now.segment, now.alpha)))
        reached = stop if now.alpha + 1.01 * step >= stop else now.alpha + step
        step = reached - now.alpha

        _run_stages(model, work, rates, stepper, now.segment, now.alpha, step, first_stage, len(NODES))
        error = step * _size(stepper, _ERROR) / now.tolerance
        if not error <= 1.0:
            now.step = step * (max(0.85 * error**-0.2, 0.1) if error < np.inf else 0.1)
            if not now.alpha + now.step > now.alpha + 1e-200:
                return DIVERGED
            first_stage = 0  # `fastest_rate` needs the start's averages back
            continue

        while now.recorded < len(times) and times[now.recorded] <= reached:
            fraction = (times[now.recorded] - now.alpha) / step if step > 0.0 else 0.0
            _interpolate(stepper, step, fraction, outputs[now.recorded])
            if _diverged(model, outputs[now.recorded]):
                return DIVERGED
            now.recorded += 1
        if np.isnan(now.escape_alpha) and (
            _escaped(model, stepper, end) or (now.alpha == 0.0 and _escaped(model, stepper, start))
        ):
            now.escape_alpha = now.alpha + step * _escape_fraction(model, stepper, step)
        if _diverged(model, end):
            return DIVERGED
        if len(tape.states) > 0:
            for stage in range(STAGES - 1):
                _copy(states[stage], tape.states[now.taped, stage])
            tape.times[now.taped, 0], tape.times[now.taped, 1], tape.times[now.taped, 2] = now.alpha, step, now.segment

        movement = step * _size(stepper, TABLEAU[STAGES - 1]) / now.tolerance
        if now.alpha == now.quiet_from or (now.alpha > now.quiet_from and movement > 100.0):
            now.quiet_below = _QUIET
        _copy(end, start)
        _copy(stepper.drifts[STAGES - 1], stepper.drifts[0])
        now.alpha, now.last_step = reached, step
        now.taped += 1
        proposal = step * min(0.85 * error**-0.2, 5.0)
        now.step = max(proposal, now.step) if reached == stop else proposal
        if now.recorded == len(times):
            return FINISHED
        if movement < now.quiet_below and reached < stop:
            return QUIET
    return PAUSED


@kernel
def drifts_at(model: Model, work: Workspace, rates: Rates, segment: int, states: Array, out: Array) -> None:
    """The drift of each state at the start of a segment. states, out: (count, K + 1, width)."""
    for n in range(len(states)):
        drift(model, work, rates_at(rates, segment, rates.edges[segment]), states[n], out[n])
