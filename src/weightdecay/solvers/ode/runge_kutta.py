"""One step of the integrator, and the arrays that it works on.

The steps are explicit on purpose, because implicit ones damp the tiny asymmetry that ends a plateau. Only a wide
spectrum gets the implicit steps of `rosenbrock`, and only while no asymmetry is tiny.
"""

from typing import NamedTuple

import numpy as np

from ...compiled.hooks import call
from ...compiled.jit import inline, subroutine
from ...compiled.lanes import WIDTH, Array, Lanes, load, splat, store, total
from ...model.equations import drift, set_time
from ...model.schedules import Schedules
from ...model.system import System
from .forecast import POINTS, Forecast
from .rosenbrock import Rosenbrock
from .symmetry_distance import Watch
from .tableaus import INTERPOLATION, LAST_STAGE, NODES, STAGES, TABLEAU

SPARE_STATE = STAGES

LIMITS = np.dtype(
    [
        ("rtol", "f8"),
        ("escape_gap", "f8"),
        ("divergence_limit", "f8"),
        ("reach", "f8"),  # the largest Q_ii at which the averages hold
        ("constant_from", "f8"),  # From this α on the rates stay constant, and so the run may come to rest.
    ]
)
PROGRESS = np.dtype(
    [
        ("alpha", "f8"),
        ("segment", "i8"),  # of the schedules
        ("steps", "i8"),  # the number of steps so far
        ("recorded", "i8"),  # the number of records so far
        ("escape_alpha", "f8"),
        ("short_of_escape", "f8"),  # how far the specialization was last below `escape_gap`
        ("is_paused", "i8"),  # If so, the next call goes on exactly as if there had been no pause.
        ("taped", "i8"),  # the number of steps that the last call has put on its tape
        # The following fields control the steps.
        ("method", "i8"),
        ("next_step", "f8"),
        ("stable_step", "f8"),  # the longest explicit step that is stable
        ("tolerance", "f8"),  # on the error of a step
        ("moved", "f8"),  # how far the state has moved since those two were set, in units of ε_g
        ("movement", "f8"),  # the length of the last step's change
        ("is_small_one_growing", "i8"),
        ("rest_below", "f8"),  # A step whose squared movement is below so many tolerances is reported as quiet.
        ("credit", "f8"),  # the number of explicit steps that implicit ones may still waste
        ("known_noises", "i8"),  # the number of values of V that the forecast knows
        ("is_forecasting", "i8"),
        # These two count the steps that took a faster way.
        ("implicit_steps", "i8"),
        ("forecast_steps", "i8"),
    ]
)


class SmallGroups(NamedTuple):
    """Groups of entries whose error is measured against their own size, however small that is."""

    places: Array  # the entries of one group after another
    starts: Array  # (groups + 1,)
    looseness: Array  # (groups,): the relative tolerance over `rtol`


class Stepper(NamedTuple):
    """Everything that an integration reads and writes, apart from its output."""

    system: System
    schedules: Schedules
    limits: Array  # (1,): a record of LIMITS
    progress: Array  # (1,): a record of PROGRESS

    states: Array  # (STAGES + 1, state): the stages, of which the first is the step's start, and a spare one
    drifts: Array  # (STAGES, state)
    weights: Array  # (WIDTH,): scratch for `interpolate`
    fastest_mode: Array  # (3, moving vectors): see `stability`
    small_groups: SmallGroups
    size_bounds: Array  # (2, K): see `vanishing`
    watch: Watch
    forecast: Forecast
    rosenbrock: Rosenbrock
    R: Array  # (K + 1, M, WIDTH): this and `dual` are for `escape.specialization`
    dual: Array


@inline
def weighted_sum(drifts: Array, weights: Array, count: int, flat: int) -> Lanes:
    """Return eight entries of Σ weights[j] drifts[j], over the first `count` stages."""
    result = weights[0] * load(drifts, (0, flat))
    for stage in range(1, count):
        result += weights[stage] * load(drifts, (stage, flat))
    return result


@inline
def combine(start: Array, step: float, drifts: Array, weights: Array, count: int, out: Array) -> None:
    """Set out = start + step × Σ weights[j] drifts[j], over the first `count` stages."""
    for flat in range(0, len(out), WIDTH):
        store(out, flat, load(start, flat) + step * weighted_sum(drifts, weights, count, flat))


@subroutine
def take_drift(stepper: Stepper, alpha: float, state: Array, out: Array) -> None:
    """Write the drift of a state at the time α into `out`."""
    set_time(stepper.system, stepper.schedules, stepper.progress[0].segment, alpha)
    drift(stepper.system, state, out)


@inline
def _take_drift_with_forecast(stepper: Stepper, alpha: float, state: Array, out: Array) -> None:
    set_time(stepper.system, stepper.schedules, stepper.progress[0].segment, alpha)
    call(stepper.forecast.drift, stepper.system, stepper.forecast, state, out)


@inline
def explicit_step(stepper: Stepper, step: float) -> float:
    """Fill the states and drifts of all stages but the first.

    Return the error that the forecast of V has made in the step, or would have made. It is infinite if there is none.
    """
    states, drifts, now = stepper.states, stepper.drifts, stepper.progress[0]
    for stage in range(1, LAST_STAGE):
        combine(states[0], step, drifts, TABLEAU[stage], stage, states[stage])
        if now.is_forecasting:
            _take_drift_with_forecast(stepper, now.alpha + NODES[stage] * step, states[stage], drifts[stage])
        else:
            take_drift(stepper, now.alpha + NODES[stage] * step, states[stage], drifts[stage])

    end, has_forecast = states[LAST_STAGE], now.known_noises >= POINTS
    combine(states[0], step, drifts, TABLEAU[LAST_STAGE], LAST_STAGE, end)
    if has_forecast:
        _take_drift_with_forecast(stepper, now.alpha + step, end, states[SPARE_STATE])
    take_drift(stepper, now.alpha + step, end, drifts[LAST_STAGE])
    if not has_forecast:
        return np.inf
    square = splat(0.0)
    for flat in range(0, len(end), WIDTH):
        difference = load(drifts, (LAST_STAGE, flat)) - load(states[SPARE_STATE], flat)
        square += difference * difference
    # The forecast is exact at the start of the step, so on average it is off by less than half as much as at the end.
    return 0.4 * step * np.sqrt(total(square))


@inline
def implicit_step(stepper: Stepper, step: float) -> None:
    """Fill the last stage's state and drift by RODAS."""
    now, method = stepper.progress[0], stepper.rosenbrock
    system, schedules, states, drifts = stepper.system, stepper.schedules, stepper.states, stepper.drifts
    call(method.take_step, system, schedules, method, now.segment, now.alpha, step, states, drifts)


@subroutine
def interpolate(stepper: Stepper, step: float, theta: float) -> None:
    """Write the state at the fraction θ of the last step into the spare state."""
    rows, weights = INTERPOLATION[stepper.progress[0].method], splat(0.0)
    for row in range(len(rows) - 1, -1, -1):
        weights = (weights + load(rows, row)) * (1 - theta if row % 2 else theta)
    store(stepper.weights, 0, weights)
    combine(stepper.states[0], step, stepper.drifts, stepper.weights, STAGES, stepper.states[SPARE_STATE])
