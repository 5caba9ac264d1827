"""Dormand and Prince's explicit Runge-Kutta pair RK5(4)7S, with dense output of order 4.

Stability, not accuracy, limits most steps here, and this pair's region is 1.7 times as long as
that of their usual one.

The method is explicit on purpose: implicit ones damp the tiny asymmetry that ends a plateau. Only
a wide spectrum gets the implicit steps of `rosenbrock`, and only while no asymmetry is tiny.
Steps also stay inside the stability region. At its edge, noise grows to the tolerance, and would
swamp that asymmetry and spoil the adjoint.
"""

from typing import NamedTuple

import numpy as np

from ..compiled.hooks import call, reference
from ..compiled.jit import inline, kernel, subroutine
from ..compiled.lanes import WIDTH, Array, Lanes, copy, fabs, first_lane, load, maximum, splat, store, total
from ..model.escape import specialization
from ..model.fields import generalization_error, set_noises
from ..model.records import record
from ..model.system import Rates, System, begin_drift, end_drift, fastest_rate, gather, set_rates
from . import gaps
from .forecast import POINTS, Forecast
from .gaps import Watch
from .rosenbrock import DENSE as _IMPLICIT_DENSE
from .rosenbrock import Stiff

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
_LIFT = np.array([-259 / 200, 0, 93 / 20, -1377 / 400, -33 / 40, -87 / 80, 2])
_FIRST, _LAST = np.eye(STAGES)[[0, -1]]
# At the fraction θ of a step, the stages' weights are θ (row 0 + (1 - θ) (row 1 + θ (row 2 + (1 - θ) row 3))).
DENSE = np.array([TABLEAU[-1], _FIRST - TABLEAU[-1], 2 * TABLEAU[-1] - _FIRST - _LAST, _LIFT])
_IMPLICIT_ERROR = np.eye(STAGES)[-2]
_STABLE = 5.4  # the stability region ends at 5.7
_QUIET = 0.03  # tolerances a step: slow enough to be worth a test for stability
_ROUNDING = 2e-14  # no tolerance is set below this

_STALE = 0.01  # a movement, over ε_g, after which the limits on a step are set again
_GOOD_FORECAST = 0.02  # tolerances; unlike the pair's estimate, this error is really made
_IMPLICIT_GAP_CHANGE = 0.06
_GAP_CHANGE = 0.17  # the most in one step; it keeps the logarithm of a small gap to 1e-8

FINISHED, PAUSED, QUIET, NEAR_SYMMETRY, DIVERGED, TOO_LARGE = range(6)

PROGRESS = np.dtype(
    [
        ("rtol", "f8"),
        ("escape_gap", "f8"),
        ("divergence_limit", "f8"),
        ("reach", "f8"),  # the largest Q_ii that the averages can take
        ("quiet_from", "f8"),  # from this α on, report QUIET ...
        ("quiet_below", "f8"),  # ... when a step moves less than this many tolerances
        ("alpha", "f8"),
        ("step", "f8"),  # the next one to try
        ("escape_alpha", "f8"),
        ("last_step", "f8"),
        ("tolerance", "f8"),  # on the state
        ("stable_step", "f8"),
        ("moved", "f8"),  # since those two were set, in units of ε_g
        ("credit", "f8"),  # explicit steps that implicit ones may still waste
        ("implicit", "i8"),
        ("remembered", "i8"),  # values of V
        ("forecasting", "i8"),
        ("segment", "i8"),
        ("recorded", "i8"),  # outputs written so far
        ("taped", "i8"),  # steps taken in the last call; an implicit one counts as several
    ]
)


class Stepper(NamedTuple):
    states: Array  # (STAGES + 1, state): the start, the stages, and one for interpolation
    drifts: Array  # (STAGES, state)
    weights: Array  # (STAGES,)
    mode: Array  # (2, rows): see `fastest_rate`
    R: Array  # (K + 1, M, WIDTH): see `specialization`
    dual: Array
    forecast: Forecast
    stiff: Stiff
    progress: Array  # (1,) of PROGRESS


class Tape(NamedTuple):
    """Room for the steps of one call, which the adjoint retraces."""

    states: Array  # (steps, STAGES - 1, state): the last stage is the next step's first
    times: Array  # (steps, 3): α, the step and the segment


@inline
def _weighted(drifts: Array, weights: Array, count: int, flat: int) -> Lanes:
    result = weights[0] * load(drifts, (0, flat))
    for stage in range(1, count):
        result += weights[stage] * load(drifts, (stage, flat))
    return result


@inline
def combine(start: Array, step: float, drifts: Array, weights: Array, count: int, out: Array) -> None:
    """out = start + step × Σ weights[j] drifts[j], over the first `count` stages."""
    for flat in range(0, len(out), WIDTH):
        store(out, flat, load(start, flat) + step * _weighted(drifts, weights, count, flat))


@subroutine
def _take_drift(
    system: System, rates: Rates, stepper: Stepper, alpha: float, state: Array, out: Array, forecast: bool
) -> None:
    system.clock[0].alpha = alpha
    set_rates(rates, stepper.progress[0].segment, alpha, system.rates)
    begin_drift(system, state)
    if forecast:
        call(stepper.forecast.predict, system.fields, stepper.forecast, alpha)
    else:
        set_noises(system.fields)
    end_drift(system, state, out)


@inline
def _run_stages(system: System, rates: Rates, stepper: Stepper, step: float) -> float:
    """Fill the states and drifts after the first. Returns the error that a forecast of V makes, or would make."""
    states, drifts, now, last = stepper.states, stepper.drifts, stepper.progress[0], STAGES - 1
    known = now.remembered >= POINTS
    for stage in range(1, STAGES + known):  # the end is taken with the forecast first, to compare
        own = min(stage, last)
        combine(states[0], step, drifts, TABLEAU[own], own, states[own])
        out = states[STAGES] if known and stage == last else drifts[own]
        forecast = known and (stage == last or (stage < last and now.forecasting))
        _take_drift(system, rates, stepper, now.alpha + NODES[own] * step, states[own], out, forecast)
    square = splat(0.0)
    for flat in range(0, states.shape[1] * known, WIDTH):
        miss = load(drifts, (last, flat)) - load(states, (STAGES, flat))
        square += miss * miss
    return 0.4 * step * np.sqrt(total(square)) if known else np.inf


@inline
def _remember(system: System, stepper: Stepper, alpha: float) -> None:
    if stepper.forecast.remember:
        call(stepper.forecast.remember, system.fields, stepper.forecast, alpha)
        stepper.progress[0].remembered += 1


@inline
def _sizes(stepper: Stepper) -> tuple[float, float]:
    """The 2-norms of a step's error and of the step itself, over its length. Entries above 1 count relatively."""
    error = movement = splat(0.0)
    weights = _IMPLICIT_ERROR if stepper.progress[0].implicit else _ERROR
    for flat in range(0, stepper.states.shape[1], WIDTH):
        per_size = 1.0 / maximum(fabs(load(stepper.states, (0, flat))), 1.0)
        entry = _weighted(stepper.drifts, weights, STAGES, flat) * per_size
        error += entry * entry
        entry = _weighted(stepper.drifts, TABLEAU[STAGES - 1], STAGES - 1, flat) * per_size
        movement += entry * entry
    return np.sqrt(total(error)), np.sqrt(total(movement))


@subroutine
def _look_ahead(system: System, stepper: Stepper) -> None:
    """Set the limits on the next step, from the state whose drift was last taken."""
    now = stepper.progress[0]
    now.moved = 0.0
    now.stable_step = _STABLE / fastest_rate(system, stepper.mode)
    # ε_g is linear in the state as it nears zero, so the tolerance has to shrink with it.
    now.tolerance = now.rtol * min(generalization_error(system.fields), 0.1) + _ROUNDING


@subroutine
def _interpolate(stepper: Stepper, step: float, fraction: float) -> None:
    """Into states[STAGES]."""
    dense = _IMPLICIT_DENSE if stepper.progress[0].implicit else DENSE
    for stage in range(STAGES):
        inner = dense[1, stage] + fraction * (dense[2, stage] + (1 - fraction) * dense[3, stage])
        stepper.weights[stage] = fraction * (dense[0, stage] + (1 - fraction) * inner)
    combine(stepper.states[0], step, stepper.drifts, stepper.weights, len(stepper.weights), stepper.states[STAGES])


@subroutine
def _escaped(system: System, stepper: Stepper) -> bool:
    """The state that was last gathered."""
    K = system.fields.K
    for i in range(K):
        sign = -1.0 if system.scalars[0, i] > 0.0 else 1.0
        for n in range(len(stepper.dual)):
            store(stepper.R, (i, n), sign * system.fields.C[i, K + n])
    return first_lane(specialization(stepper.R, stepper.dual)) >= stepper.progress[0].escape_gap


@subroutine
def _escape_fraction(system: System, stepper: Stepper, step: float) -> float:
    """Bisect the step in which the students escape."""
    fraction = 0.5
    for level in range(2, 42):
        _interpolate(stepper, step, fraction)
        gather(system, stepper.states[STAGES])
        fraction += -(0.5**level) if _escaped(system, stepper) else 0.5**level
    return fraction


@subroutine
def _failure(system: System, now: np.void) -> int:
    """Of the state that was last gathered: DIVERGED, TOO_LARGE, or else 0."""
    failure, C = 0, system.fields.C
    for i in range(system.fields.K):
        if not max(C[i, i], system.scalars[0, i] ** 2) <= now["divergence_limit"]:
            return DIVERGED
        failure = TOO_LARGE if C[i, i] > now["reach"] else failure
    return failure


@inline
def _pace(stepper: Stepper, watch: Watch, step: float) -> float:
    """How fast the small gaps changed, over what is allowed. One that closes in a finite time must not stop the run."""
    now, change = stepper.progress[0], gaps.largest_change(watch)
    if now.implicit:  # which would damp any mode that grows too fast for it
        return min(change / _IMPLICIT_GAP_CHANGE, step / now.stable_step)
    return min(change / _GAP_CHANGE, 50 * step / now.stable_step)


@subroutine
def _choose_method(stepper: Stepper, watch: Watch, step: float) -> None:
    """Try implicit steps after many that stability has bounded, and keep to them while they pay.

    They are safe only while every gap is wide enough for `_pace` to follow.
    """
    now, enough = stepper.progress[0], 30 * stepper.stiff.cost
    earned = step / now.stable_step - stepper.stiff.cost if now.implicit else 1.0 * (step > 0.7 * now.stable_step)
    now.credit = min(now.credit + earned, 3 * enough) if gaps.are_open(watch) else 0.0
    implicit = now.credit > (0.0 if now.implicit else enough)
    if implicit or now.implicit:
        now.remembered = now.forecasting = 0
    now.implicit = implicit


@inline
def _advance(
    system: System, rates: Rates, stepper: Stepper, watch: Watch, times: Array, records: Array, tape: Tape, steps: int
) -> int:
    now, states, K = stepper.progress[0], stepper.states, system.fields.K
    start, end, size = states[0], states[STAGES - 1], states.shape[1]
    fresh, now.taped = True, 0
    while now.taped < steps:
        if now.alpha >= rates.edges[now.segment + 1] and now.alpha < times[-1]:
            now.segment += 1
            fresh = True  # the rates may jump here
        if fresh:
            now.remembered = now.forecasting = now.implicit = now.credit = 0
            _take_drift(system, rates, stepper, now.alpha, start, stepper.drifts[0], now.forecasting > 0)
            _remember(system, stepper, now.alpha)
            _look_ahead(system, stepper)
            gaps.measure(system.fields.C, K, watch.gaps[0])
            if now.alpha == 0.0 and _escaped(system, stepper):
                now.escape_alpha = 0.0
            fresh = False
        stop = min(rates.edges[now.segment + 1], times[-1])
        step = now.step if now.implicit else min(now.step, now.stable_step)
        if not step > 1e-15 * now.alpha + 1e-200:  # a blow-up in a finite time
            return DIVERGED
        reached = stop if now.alpha + 1.01 * step >= stop else now.alpha + step
        step = reached - now.alpha

        miss = np.inf
        if now.implicit:
            call(
                stepper.stiff.attempt,
                system,
                rates,
                stepper.stiff,
                now.segment,
                now.alpha,
                step,
                states,
                stepper.drifts,
            )
        else:
            miss = _run_stages(system, rates, stepper, step) / now.tolerance
        if now.forecasting and not miss < 5 * _GOOD_FORECAST:
            now.forecasting = 0
            continue
        error, movement = _sizes(stepper)
        error, movement = step * error / now.tolerance, step * movement / now.tolerance
        gaps.measure(system.fields.C, K, watch.gaps[1])
        error += _pace(stepper, watch, step) ** 5
        if not error <= 1.0:
            now.step = step * (max(0.85 * error**-0.2, 0.1) if error < np.inf else 0.1)
            continue

        failure = _failure(system, now)
        _remember(system, stepper, reached)
        now.forecasting = miss < _GOOD_FORECAST
        now.moved += movement * now.rtol
        if now.moved > _STALE or now.taped % 8 == 0:
            _look_ahead(system, stepper)
        if np.isnan(now.escape_alpha) and not failure and _escaped(system, stepper):
            now.escape_alpha = now.alpha + step * _escape_fraction(system, stepper, step)
        while now.recorded < len(times) and times[now.recorded] <= reached:
            _interpolate(stepper, step, (times[now.recorded] - now.alpha) / step if step > 0.0 else 0.0)
            record(system, states[STAGES], records[now.recorded])
            if failure and _failure(system, now):
                break
            now.recorded += 1
        if failure:
            return failure
        if len(tape.states) > 0:
            copy(states, tape.states[now.taped], (STAGES - 1) * size)
            tape.times[now.taped, 0], tape.times[now.taped, 1], tape.times[now.taped, 2] = now.alpha, step, now.segment

        if now.alpha == now.quiet_from or (now.alpha > now.quiet_from and movement > 100.0):
            now.quiet_below = _QUIET
        copy(end, start, size)
        copy(stepper.drifts[STAGES - 1], stepper.drifts, size)
        now.alpha, now.last_step = reached, step
        now.taped += int(stepper.stiff.cost) if now.implicit else 1
        proposal = step * min(0.85 * error**-0.2, 5.0)
        now.step = max(proposal, now.step) if reached == stop else proposal
        if gaps.accept(watch, start):
            return NEAR_SYMMETRY
        if stepper.stiff.attempt:
            _choose_method(stepper, watch, step)
        if now.recorded == len(times):
            return FINISHED
        if movement < now.quiet_below and reached < stop:
            return QUIET
    return PAUSED


@kernel
def advance(
    system: System, rates: Rates, stepper: Stepper, watch: Watch, times: Array, records: Array, tape: Tape, steps: int
) -> int:
    """Take stepper.states[0] towards times[-1], for at most `steps` steps. Call again to go on.

    records: (len(times), P + 1, width). The tape may be empty.
    """
    return _advance(
        reference(system), reference(rates), reference(stepper), reference(watch), times, records, tape, steps
    )
