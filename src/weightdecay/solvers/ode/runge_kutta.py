"""Adaptive Runge-Kutta steps with dense output, by whichever of `pairs` suits each.

The steps are explicit on purpose: implicit ones damp the tiny asymmetry that ends a plateau. Only
a wide spectrum gets the implicit steps of `rosenbrock`, and only while no asymmetry is tiny.
Steps also stay inside the stability region. At its edge, noise grows to the tolerance, and would
swamp that asymmetry and spoil the adjoint.
"""

from typing import NamedTuple

import numpy as np

from ...compiled.hooks import call, reference
from ...compiled.jit import inline, kernel, subroutine
from ...compiled.lanes import WIDTH, Array, Lanes, copy, fabs, first_lane, load, maximum, splat, store, total
from ...model.escape import specialization
from ...model.fields import generalization_error, set_noises
from ...model.records import record
from ...model.system import Rates, System, begin_drift, end_drift, fastest_rate, gather, set_rates
from . import symmetry_distance as gaps
from .forecast import POINTS, Forecast
from .rosenbrock import Stiff
from .symmetry_distance import Watch
from .tableaus import (
    DENSE,
    ERRORS,
    GAP_CHANGE,
    IMPLICIT,
    LAST,
    LONG,
    LOOSEST,
    NODES,
    SHORT,
    SMALL_GAP,
    STABLE,
    TABLEAUS,
)

_QUIET = 1e-3  # the square of a step's movement, in tolerances, from which the equations may be linear enough
_ROUNDING = 2e-14  # no tolerance is set below this

_STALE = 0.01  # a movement, over ε_g, after which the limits on a step are set again
_GOOD_FORECAST = 0.02  # tolerances; unlike the pair's estimate, this error is really made
_FELT = 0.1  # of the stable step: below it the fast modes hardly add to the error, and short steps are cheaper

FINISHED, PAUSED, QUIET, NEAR_SYMMETRY, DIVERGED, TOO_LARGE = range(6)

PROGRESS = np.dtype(
    [
        ("rtol", "f8"),
        ("escape_gap", "f8"),
        ("divergence_limit", "f8"),
        ("reach", "f8"),  # the largest Q_ii that the averages can take
        ("quiet_from", "f8"),  # from this α on, report QUIET ...
        ("quiet_below", "f8"),  # ... when the square of a step's movement is below this many tolerances
        ("alpha", "f8"),
        ("step", "f8"),  # the next one to try
        ("escape_alpha", "f8"),
        ("to_escape", "f8"),  # what the specialization last lacked of `escape_gap`
        ("tolerance", "f8"),  # on the state
        ("stable_step", "f8"),  # of the short pair
        ("moved", "f8"),  # since those two were set, in units of ε_g
        ("credit", "f8"),  # explicit steps that implicit ones may still waste
        ("implicit", "i8"),  # whether the next step is
        ("method", "i8"),  # of the step in hand
        ("remembered", "i8"),  # values of V
        ("forecasting", "i8"),
        ("paused", "i8"),  # so that the next call goes on as if there had been no pause
        ("segment", "i8"),
        ("recorded", "i8"),  # outputs written so far
        ("taped", "i8"),  # steps taken in the last call; a dear one counts as several
    ]
)
_AT_START = dict.fromkeys(PROGRESS.names or (), 0.0) | {"step": 0.01, "escape_alpha": np.nan}


def progress_at_start(**settings: float) -> tuple[float, ...]:
    """The fields that are not named start at zero, but for the first step and the escape."""
    return tuple((_AT_START | settings).values())


class Stepper(NamedTuple):
    states: Array  # (MOST_STAGES + 1, state): the start, the stages, and one to spare
    drifts: Array  # (MOST_STAGES, state)
    weights: Array  # (whole vectors,)
    may_stride: int  # whether the long pair is to be used
    mode: Array  # (2, rows): see `fastest_rate`
    R: Array  # (K + 1, M, WIDTH): see `specialization`
    dual: Array
    forecast: Forecast
    stiff: Stiff
    progress: Array  # (1,) of PROGRESS


class Tape(NamedTuple):
    """Room for the steps of one call, which the adjoint retraces. They are all of the short pair."""

    states: Array  # (steps, LAST[SHORT], state): the last stage is the next step's first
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
    states, drifts, now = stepper.states, stepper.drifts, stepper.progress[0]
    method, last, known = now.method, LAST[now.method], now.remembered >= POINTS
    for stage in range(1, last + 1 + known):  # the end is taken with the forecast first, to compare
        own = min(stage, last)
        combine(states[0], step, drifts, TABLEAUS[method, own], own, states[own])
        out = states[-1] if known and stage == last else drifts[own]
        forecast = known and (stage == last or (stage < last and now.forecasting))
        _take_drift(system, rates, stepper, now.alpha + NODES[method, own] * step, states[own], out, forecast)
    square = splat(0.0)
    for flat in range(0, states.shape[1] * known, WIDTH):
        miss = load(drifts, (last, flat)) - load(states[-1], flat)
        square += miss * miss
    return 0.4 * step * np.sqrt(total(square)) if known else np.inf


@inline
def _remember(system: System, stepper: Stepper, alpha: float) -> None:
    if stepper.forecast.remember:
        call(stepper.forecast.remember, system.fields, stepper.forecast, alpha)
        stepper.progress[0].remembered += 1


@inline
def _sizes(stepper: Stepper, step: float) -> tuple[float, float]:
    """The 2-norms of a step's error and of the step itself. Entries above 1 count relatively."""
    states, method = stepper.states, stepper.progress[0].method
    error = movement = splat(0.0)
    for flat in range(0, states.shape[1], WIDTH):
        per_size = 1.0 / maximum(fabs(load(states, (0, flat))), 1.0)
        entry = step * _weighted(stepper.drifts, ERRORS[method], LAST[method] + 1, flat) * per_size
        error += entry * entry
        entry = (load(states, (LAST[method], flat)) - load(states, (0, flat))) * per_size
        movement += entry * entry
    return np.sqrt(total(error)), np.sqrt(total(movement))


@subroutine
def _look_ahead(system: System, stepper: Stepper) -> None:
    """Set the limits on the next step, from the state whose drift was last taken."""
    now = stepper.progress[0]
    now.moved = 0.0
    now.stable_step = STABLE[SHORT] / fastest_rate(system, stepper.mode)
    # ε_g is linear in the state as it nears zero, so the tolerance has to shrink with it.
    now.tolerance = now.rtol * min(generalization_error(system.fields), LOOSEST[SHORT]) + _ROUNDING


@subroutine
def _interpolate(stepper: Stepper, step: float, fraction: float) -> None:
    """Into the spare state."""
    method = stepper.progress[0].method
    for stage in range(0, LAST[method] + 1, WIDTH):
        weights = splat(0.0)
        for row in range(DENSE.shape[1] - 1, -1, -1):
            weights = (weights + load(DENSE, (method, row, stage))) * (1 - fraction if row % 2 else fraction)
        store(stepper.weights, stage, weights)
    combine(stepper.states[0], step, stepper.drifts, stepper.weights, LAST[method] + 1, stepper.states[-1])


@subroutine
def _escaped(system: System, stepper: Stepper) -> bool:
    """The state that was last gathered."""
    K = system.fields.K
    for i in range(K):
        sign = -1.0 if system.scalars[0, i] > 0.0 else 1.0
        for n in range(len(stepper.dual)):
            store(stepper.R, (i, n), sign * system.fields.C[i, K + n])
    stepper.progress[0].to_escape = stepper.progress[0].escape_gap - first_lane(specialization(stepper.R, stepper.dual))
    return stepper.progress[0].to_escape <= 0.0


@subroutine
def _escape_fraction(system: System, stepper: Stepper, step: float) -> float:
    """Bisect the step in which the students escape."""
    fraction = 0.5
    for level in range(2, 42):
        _interpolate(stepper, step, fraction)
        gather(system, stepper.states[-1])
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
    now = stepper.progress[0]
    change = gaps.largest_change(watch, SMALL_GAP[now.method])
    # An implicit step would damp any mode that grows too fast for it.
    return min(change / GAP_CHANGE[now.method], (1 if now.implicit else 50) * step / now.stable_step)


@inline
def _method_for(stepper: Stepper, room: float) -> int:
    """`room` is what is left of the segment. One short step may be enough for it."""
    now = stepper.progress[0]
    if now.implicit:
        return IMPLICIT
    pays = now.step > _FELT * now.stable_step and room > min(now.step / 3, now.stable_step)
    return LONG if stepper.may_stride and pays else SHORT


@subroutine
def _weigh_implicit(stepper: Stepper, watch: Watch, step: float) -> None:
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
    start, size = states[0], states.shape[1]
    fresh, now.taped, now.paused = not now.paused, 0, 0
    while now.taped < steps:
        if now.alpha >= rates.edges[now.segment + 1] and now.alpha < times[-1]:
            now.segment += 1
            fresh, now.credit = True, 0.0  # the rates may jump here
        if fresh:
            now.remembered = now.forecasting = now.implicit = 0
            _take_drift(system, rates, stepper, now.alpha, start, stepper.drifts[0], now.forecasting > 0)
            _remember(system, stepper, now.alpha)
            _look_ahead(system, stepper)
            gaps.measure(system.fields.C, K, watch.gaps[0])
            if now.alpha == 0.0 and _escaped(system, stepper):
                now.escape_alpha = 0.0
            fresh = False
        stop = min(rates.edges[now.segment + 1], times[-1])
        now.method = _method_for(stepper, stop - now.alpha)
        last, step = LAST[now.method], min(now.step, now.stable_step * (STABLE[now.method] / STABLE[SHORT]))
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
        error, movement = _sizes(stepper, step)
        error /= min(now.tolerance, now.rtol * LOOSEST[now.method] + _ROUNDING)
        gaps.measure(system.fields.C, K, watch.gaps[1])
        error += _pace(stepper, watch, step) ** 5
        if not error <= 1.0:
            now.step = step * (max(0.85 * error**-0.2, 0.1) if error < np.inf else 0.1)
            continue

        failure = _failure(system, now)
        _remember(system, stepper, reached)
        now.forecasting = miss < _GOOD_FORECAST
        now.moved += movement * now.rtol / now.tolerance
        if now.moved > _STALE or now.taped % 8 < 1 + (now.method == LONG):
            _look_ahead(system, stepper)
        if np.isnan(now.escape_alpha) and not failure and _escaped(system, stepper):
            now.escape_alpha = now.alpha + step * _escape_fraction(system, stepper, step)
        while now.recorded < len(times) and times[now.recorded] <= reached:
            _interpolate(stepper, step, (times[now.recorded] - now.alpha) / step if step > 0.0 else 0.0)
            record(system, states[-1], records[now.recorded])
            if failure and _failure(system, now):
                break
            now.recorded += 1
        if failure:
            return failure
        if len(tape.states) > 0:
            copy(states, tape.states[now.taped], last * size)
            tape.times[now.taped, 0], tape.times[now.taped, 1], tape.times[now.taped, 2] = now.alpha, step, now.segment

        square = movement * movement / now.tolerance
        if now.alpha == now.quiet_from or (now.alpha > now.quiet_from and square > 1e3 * _QUIET):
            now.quiet_below = _QUIET
        copy(states[last], start, size)
        copy(stepper.drifts[last], stepper.drifts, size)
        now.alpha = reached
        now.taped += int(stepper.stiff.cost) if now.implicit else last // LAST[SHORT]
        proposal = step * min(0.85 * error**-0.2, 5.0)
        now.step = max(proposal, now.step) if reached == stop else proposal
        quiet = square < now.quiet_below and reached < stop and not gaps.is_one_opening(watch, SMALL_GAP[SHORT])
        if gaps.accept(watch, start):
            return NEAR_SYMMETRY
        if stepper.stiff.attempt:
            _weigh_implicit(stepper, watch, step)
        if now.recorded == len(times):
            return FINISHED
        if quiet:
            return QUIET
    now.paused = 1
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
