"""How long a step may be, and by which method it is taken.

Four things bound a step. Its estimated error must be within the tolerance. A small quantity, such as a tiny weight that
will later grow, must be accurate relative to its own size. A small distance from a symmetry may change only a little.
And an explicit step must stay inside the stable region, at whose edge rounding noise would grow to the tolerance, swamp
the asymmetry that ends a plateau, and spoil the adjoint.
"""

import numpy as np

from ...compiled.hooks import call
from ...compiled.jit import inline, subroutine
from ...compiled.lanes import WIDTH, fabs, load, maximum, splat, store, total
from ...model.averages.fields import generalization_error
from .runge_kutta import SPARE_STATE, Stepper, weighted_sum
from .stability import fastest_rate
from .symmetry_distance import are_all_wide, largest_change
from .tableaus import ERROR, EXPLICIT, IMPLICIT, LAST_STAGE, STABLE, STAGES

_LARGEST_EPS_G = 0.1  # The tolerance grows with ε_g up to this value.
_ROUNDING = 2e-14  # No tolerance is set below this.
_SMALL = 1e-3  # Above this size the relative tolerance fades out, since the absolute one is then enough.
_STALE = 0.01  # The limits are set again once the state has moved by this share of ε_g.
_STEPS_BETWEEN_LIMITS = 8
_DISTANCE_CHANGE = np.array([0.17, 0.06])  # For each method, a small distance may change by this much in a step.
_SHORTEST_SHARE = np.array([0.02, 1.0])  # For each method, small quantities cannot ask for less of the stable step.
_GOOD_FORECAST = 0.02  # This is in tolerances. Unlike the estimated error of a step, a forecast's error is really made.


@subroutine
def set_limits(stepper: Stepper) -> None:
    """Set the stable step and the tolerance, from the state whose drift was last taken."""
    now = stepper.progress[0]
    now.moved = 0.0
    now.stable_step = STABLE / fastest_rate(stepper.system, stepper.fastest_mode)
    # As ε_g nears zero it is linear in the state, so the tolerance has to shrink with it.
    eps_g = generalization_error(stepper.system.fields)
    now.tolerance = stepper.limits[0].rtol * min(eps_g, _LARGEST_EPS_G) + _ROUNDING


@inline
def update_limits(stepper: Stepper) -> None:
    """Set the limits again after a step, if they may be out of date."""
    now = stepper.progress[0]
    now.moved += now.movement * stepper.limits[0].rtol / now.tolerance
    if now.moved > _STALE or now.steps % _STEPS_BETWEEN_LIMITS == 0:
        set_limits(stepper)


@inline
def longest_step(stepper: Stepper) -> float:
    """Return the length of the next step, unless a segment ends before it."""
    now = stepper.progress[0]
    return float(now.next_step if now.method == IMPLICIT else min(now.next_step, now.stable_step))


@inline
def _absolute_error(stepper: Stepper, step: float) -> float:
    """Return the length of the step's estimated error, in which entries above 1 count relatively.

    This also sets `movement`, and leaves the error of each entry in the spare state.
    """
    states, now = stepper.states, stepper.progress[0]
    error = movement = splat(0.0)
    for flat in range(0, states.shape[1], WIDTH):
        per_size = 1.0 / maximum(fabs(load(states, (0, flat))), 1.0)
        entry = step * weighted_sum(stepper.drifts, ERROR[now.method], STAGES, flat)
        store(states, (SPARE_STATE, flat), entry)
        error += (entry * per_size) * (entry * per_size)
        change = (load(states, (LAST_STAGE, flat)) - load(states, (0, flat))) * per_size
        movement += change * change
    now.movement = np.sqrt(total(movement))
    return np.sqrt(total(error))


@inline
def _relative_error(stepper: Stepper) -> float:
    """Return the largest error of a group relative to its own size, in tolerances, after `_absolute_error`."""
    groups, states, now, largest = stepper.small_groups, stepper.states, stepper.progress[0], 0.0
    now.is_small_one_growing = 0
    for group in range(len(groups.looseness)):
        before = after = error = 0.0
        for n in range(groups.starts[group], groups.starts[group + 1]):
            place = groups.places[n]
            before, after = before + abs(states[0, place]), after + abs(states[LAST_STAGE, place])
            error += abs(states[SPARE_STATE, place])
        size = max(before, after) + 1e-280
        allowed = groups.looseness[group] * size * (1 + size / _SMALL)
        if error > largest * allowed:
            largest = error / allowed
        now.is_small_one_growing |= 1.001 * before < after < 1e-6
    return float(largest / stepper.limits[0].rtol)


@inline
def step_error(stepper: Stepper, step: float) -> float:
    """Return a measure of the last step's error that is at most 1 if the step is good, and grows as its fifth power."""
    now = stepper.progress[0]
    error = _absolute_error(stepper, step) / now.tolerance
    of_small = max(_relative_error(stepper), (largest_change(stepper.watch) / _DISTANCE_CHANGE[now.method]) ** 5)
    # A small quantity can be mere rounding noise, or reach zero in a finite time, and must then not stop the run. A
    # step that is a small share of the stable one is accurate for anything that grows or shrinks exponentially.
    stable_step = now.stable_step
    if of_small > 1.0:
        stable_step = min(stable_step, STABLE / fastest_rate(stepper.system, stepper.fastest_mode))
    return float(error + min(of_small, (step / (_SHORTEST_SHARE[now.method] * stable_step)) ** 5))


@inline
def step_factor(error: float) -> float:
    """Return the factor by which the next step differs from one that had this `step_error`."""
    return min(max(0.85 * error**-0.2, 0.1), 5.0) if error < np.inf else 0.1


@inline
def is_forecast_too_poor(stepper: Stepper, forecast_error: float) -> bool:
    """Return whether a step that used the forecast of V has to be taken again without it."""
    now = stepper.progress[0]
    return bool(now.is_forecasting and not forecast_error < 5 * _GOOD_FORECAST * now.tolerance)


@inline
def update_forecast(stepper: Stepper, alpha: float, forecast_error: float) -> None:
    """Show the forecast the true V at the end of a step, and use it for the next step if it has been good."""
    now = stepper.progress[0]
    if stepper.forecast.remember:
        call(stepper.forecast.remember, stepper.system.fields, stepper.forecast, alpha)
        now.known_noises += 1
        now.forecast_steps += now.is_forecasting
        now.is_forecasting = forecast_error < _GOOD_FORECAST * now.tolerance


@subroutine
def choose_method(stepper: Stepper, step: float) -> None:
    """Try implicit steps after many explicit ones that stability has bounded, and keep to them while they pay.

    They are safe only while every distance from a symmetry is wide enough for `step_error` to follow it.
    """
    now, cost = stepper.progress[0], stepper.rosenbrock.cost
    was_implicit, enough = now.method == IMPLICIT, 30 * cost
    earned = step / now.stable_step - cost if was_implicit else 1.0 * (step > 0.7 * now.stable_step)
    now.credit = min(now.credit + earned, 3 * enough) if are_all_wide(stepper.watch) else 0.0
    now.method = IMPLICIT if now.credit > (0.0 if was_implicit else enough) else EXPLICIT
    now.implicit_steps += was_implicit
    if was_implicit or now.method == IMPLICIT:
        now.known_noises = now.is_forecasting = 0
