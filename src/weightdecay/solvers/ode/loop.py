"""The compiled loop of the integrator. It takes steps, records the state, and stops for what `integrator` handles."""

from typing import NamedTuple

import numpy as np

from ...compiled.hooks import reference
from ...compiled.jit import inline, kernel, subroutine
from ...compiled.lanes import Array, copy, first_lane, store
from ...model.equations import read_state
from ...model.escape import specialization
from ...model.observables import record
from . import step_control, symmetry_distance
from .runge_kutta import SPARE_STATE, Stepper, explicit_step, implicit_step, interpolate, take_drift
from .tableaus import EXPLICIT, IMPLICIT, LAST_STAGE

# These are the reasons for which `advance` returns.
FINISHED, PAUSED, QUIET, NEAR_SYMMETRY, VANISHING, DIVERGED, BEYOND_REACH = range(7)
_GO_ON = -1

_QUIET = 1e-3  # The equations may be linear enough once a step's squared movement is below so many tolerances.


class Tape(NamedTuple):
    """Room for the steps of one call, which `control/adjoint.py` retraces. They must all be explicit."""

    states: Array  # (steps, LAST_STAGE, state): the last stage is left out, since it is the next step's first
    times: Array  # (steps, 3): α, the length of the step, and the segment


class Output(NamedTuple):
    times: Array  # the times at which to record
    records: Array  # (times, P + 1, width)
    tape: Tape  # This is empty unless a gradient is wanted.


@kernel
def advance(stepper: Stepper, output: Output, most_steps: int) -> int:
    """Take stepper.states[0] towards the last of the times, and return the reason for stopping. Call again to go on."""
    return _advance(reference(stepper), reference(output), most_steps)


@inline
def _advance(stepper: Stepper, output: Output, most_steps: int) -> int:
    now, edges, alpha_end = stepper.progress[0], stepper.schedules.edges, output.times[-1]
    needs_drift, now.is_paused, now.taped, work = not now.is_paused, 0, 0, 0.0
    while work < most_steps:
        if edges[now.segment + 1] <= now.alpha < alpha_end:
            now.segment += 1
            needs_drift, now.credit = True, 0.0  # The rates may jump here.
        if needs_drift:
            _start_afresh(stepper)
            needs_drift = False

        step, stop = step_control.longest_step(stepper), min(edges[now.segment + 1], alpha_end)
        if not step > 1e-15 * now.alpha + 1e-200:  # The solution blows up in a finite time.
            return DIVERGED
        end = stop if now.alpha + 1.01 * step >= stop else now.alpha + step
        if _try_step(stepper, end, end == stop):
            work += stepper.rosenbrock.cost if now.method == IMPLICIT else 1.0
            outcome = _complete_step(stepper, output, end, end == stop)
            if outcome != _GO_ON:
                return outcome
    now.is_paused = 1
    return PAUSED


@inline
def _start_afresh(stepper: Stepper) -> None:
    """Take the drift and set the limits at the present state, after it or the rates may have jumped."""
    now, fields = stepper.progress[0], stepper.system.fields
    now.method, now.known_noises, now.is_forecasting = EXPLICIT, 0, 0
    take_drift(stepper, now.alpha, stepper.states[0], stepper.drifts[0])
    step_control.update_forecast(stepper, now.alpha, np.inf)
    step_control.set_limits(stepper)
    symmetry_distance.measure(fields.C, fields.K, stepper.watch.distances[0])
    if now.alpha == 0.0 and _has_escaped(stepper):
        now.escape_alpha = 0.0


@inline
def _try_step(stepper: Stepper, end: float, is_cut_short: bool) -> bool:
    """Take a step up to the time `end`, choose the length of the next one, and return whether this one is good."""
    now, fields, forecast_error = stepper.progress[0], stepper.system.fields, np.inf
    step = end - now.alpha
    if now.method == IMPLICIT:
        implicit_step(stepper, step)
    else:
        forecast_error = explicit_step(stepper, step)
    if step_control.is_forecast_too_poor(stepper, forecast_error):
        now.is_forecasting = 0
        return False

    symmetry_distance.measure(fields.C, fields.K, stepper.watch.distances[1])
    error = step_control.step_error(stepper, step)
    proposal = step * step_control.step_factor(error)
    if not error <= 1.0:
        now.next_step = proposal
        return False
    now.next_step = max(proposal, now.next_step) if is_cut_short else proposal
    step_control.update_forecast(stepper, end, forecast_error)
    step_control.update_limits(stepper)
    return True


@inline
def _complete_step(stepper: Stepper, output: Output, end: float, is_cut_short: bool) -> int:
    """Write the output of a good step and move on to its end. Return a reason to stop, or _GO_ON."""
    now, states = stepper.progress[0], stepper.states
    step, failure, is_vanishing = end - now.alpha, _failure(stepper), _has_a_size_left_its_bounds(stepper)
    if np.isnan(now.escape_alpha) and not failure and _has_escaped(stepper):
        now.escape_alpha = now.alpha + step * _fraction_at_escape(stepper, step)
    _record_within_step(stepper, output, end, failure != 0)
    if failure:
        return failure
    _put_on_tape(stepper, output.tape, step)

    is_quiet = _is_quiet(stepper) and not is_cut_short
    copy(states[LAST_STAGE], states[0], states.shape[1])
    copy(stepper.drifts[LAST_STAGE], stepper.drifts[0], states.shape[1])
    now.alpha = end
    now.steps += 1
    if symmetry_distance.accept(stepper.watch, states[0]):
        return NEAR_SYMMETRY
    if stepper.rosenbrock.take_step:
        step_control.choose_method(stepper, step)
    if now.recorded == len(output.times):
        return FINISHED
    return VANISHING if is_vanishing else QUIET if is_quiet else _GO_ON


@subroutine
def _failure(stepper: Stepper) -> int:
    """Return DIVERGED or BEYOND_REACH if that holds for the state that the system last read, and otherwise 0."""
    system, limits, failure = stepper.system, stepper.limits[0], 0
    for i in range(system.fields.K):
        Q = system.fields.C[i, i]
        if not max(Q, system.scalars[0, i] ** 2) <= limits.divergence_limit:
            return DIVERGED
        if limits.reach < Q:
            failure = BEYOND_REACH
    return failure


@inline
def _has_a_size_left_its_bounds(stepper: Stepper) -> bool:
    """Return whether `vanishing` has to rescale a student of the state that the system last read."""
    system, bounds, has_left = stepper.system, stepper.size_bounds, False
    for i in range(system.fields.K):
        v_square = system.scalars[0, i] ** 2 if system.fields.conditions[0].outputs_move else 0.0
        size = max(system.fields.C[i, i], v_square)
        has_left |= 0.0 < size < bounds[0, i] or size > bounds[1, i]
    return has_left


@subroutine
def _has_escaped(stepper: Stepper) -> bool:
    """Return whether the students have specialized by `escape_gap` in the state that the system last read."""
    system, now, K = stepper.system, stepper.progress[0], stepper.system.fields.K
    for i in range(K):
        sign = -1.0 if system.scalars[0, i] < 0.0 else 1.0
        for n in range(len(stepper.dual)):
            store(stepper.R, (i, n), sign * system.fields.C[i, K + n])
    now.short_of_escape = stepper.limits[0].escape_gap - first_lane(specialization(stepper.R, stepper.dual))
    return bool(now.short_of_escape <= 0.0)


@subroutine
def _fraction_at_escape(stepper: Stepper, step: float) -> float:
    """Return the fraction of the last step at which the students escaped, by bisection."""
    fraction = 0.5
    for level in range(2, 42):
        interpolate(stepper, step, fraction)
        read_state(stepper.system, stepper.states[SPARE_STATE])
        fraction += -(0.5**level) if _has_escaped(stepper) else 0.5**level
    return fraction


@inline
def _record_within_step(stepper: Stepper, output: Output, end: float, ends_in_failure: bool) -> None:
    """Record the state at each of the times that the last step has passed, up to any failure."""
    now, times = stepper.progress[0], output.times
    step = end - now.alpha
    while now.recorded < len(times) and times[now.recorded] <= end:
        interpolate(stepper, step, (times[now.recorded] - now.alpha) / step if step > 0.0 else 0.0)
        record(stepper.system, stepper.states[SPARE_STATE], output.records[now.recorded])
        if ends_in_failure and _failure(stepper):
            return
        now.recorded += 1


@inline
def _put_on_tape(stepper: Stepper, tape: Tape, step: float) -> None:
    now = stepper.progress[0]
    if len(tape.states) > 0:
        copy(stepper.states, tape.states[now.taped], LAST_STAGE * stepper.states.shape[1])
        tape.times[now.taped, 0], tape.times[now.taped, 1], tape.times[now.taped, 2] = now.alpha, step, now.segment
        now.taped += 1


@inline
def _is_quiet(stepper: Stepper) -> bool:
    """Return whether the last step moved so little that `rest` should see whether the run can be ended."""
    now, constant_from = stepper.progress[0], stepper.limits[0].constant_from
    square = now.movement**2 / now.tolerance
    # `rest` lowers the threshold whenever it cannot end the run. Once the state has really moved, it may try afresh.
    if now.alpha == constant_from or (now.alpha > constant_from and square > 1e3 * _QUIET):
        now.rest_below = _QUIET
    if not square < now.rest_below or now.is_small_one_growing:
        return False
    return not symmetry_distance.is_a_small_one_growing(stepper.watch)
