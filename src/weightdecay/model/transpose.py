"""The transposed derivative of the drift, for Saad and Rattray's Eqs. (8) and (11).

The overlaps enter `terms` only through the few entries of C, however many shells there are. So finite
differences of that step serve any activation and any rule. Derivatives by hand are only a speed-up.
"""

import numpy as np

from ..compiled.hooks import call, reference
from ..compiled.jit import inline, kernel, subroutine
from ..compiled.lanes import WIDTH, Array, copy, fill, load, splat, total
from .fields import Fields, couple, set_noises
from .system import SCALARS, Rates, System, SystemBar, apply_rule, begin_drift, gather, prepare, set_rates

HOOKS = np.dtype(
    [(name, "u8") for name in ("terms_back", "apply_back", "gather_back", "couple_back", "noise_back")]
    + [("by_weights", "?"), ("kinked", "?"), ("one_sided", "?")]
)
STEP = 1e-5
_ONE_SIDED_STEP = 3e-7  # half the work, where the averages are dear and promised only to 1e-4


@inline
def _difference_step(fields: Fields, kinked: bool) -> float:
    """At a kink the averages are not smooth where two vectors are parallel, so a step has to stop short of that."""
    step = STEP
    for i in range(fields.K if kinked else 0):
        for b in range(i + 1, fields.P):
            step = min(step, 0.02 * (1 - fields.C[i, b] ** 2 / (fields.variance[i] * fields.variance[b])))
    return max(step, 1e-12)


@kernel
def difference_step(fields: Fields, kinked: bool) -> float:
    return _difference_step(reference(fields), kinked)


@inline
def _projected(system: System, bar: SystemBar) -> float:
    """Σ bar.terms × terms."""
    result = splat(0.0)
    for flat in range(0, system.terms.size, WIDTH):
        result += load(bar.terms, (None, flat)) * load(system.terms, (None, flat))
    return total(result)


@subroutine
def _objective(system: System, bar: SystemBar) -> float:
    copy(bar.given, system.rates, len(system.rates))
    prepare(system)
    couple(system.fields)
    set_noises(system.fields)
    apply_rule(system)
    return _projected(system, bar)


@subroutine
def _derivative(
    system: System, bar: SystemBar, entries: Array, mirrors: Array, n: int, m: int, step: float, centre: float
) -> float:
    """Of `_objective` by entries[n], which mirrors[m] equals. It is one-sided if the value at the `centre` is given."""
    below = value = entries[n]
    entries[n] = mirrors[m] = above = value + step
    difference = _objective(system, bar)
    if np.isnan(centre):
        entries[n] = mirrors[m] = below = value - step
        centre = _objective(system, bar)
    entries[n] = mirrors[m] = value
    return (difference - centre) / (above - below)


@kernel
def back_by_differences(system: System, bar: SystemBar) -> None:
    fields, scalars = system.fields, system.scalars
    C, kinked = fields.C, bar.hooks[0].kinked
    step, centre = _difference_step(fields, kinked), np.nan
    if bar.hooks[0].one_sided:
        step, centre = _ONE_SIDED_STEP, _projected(system, bar)
    for i in range(fields.K):
        for b in range(i, fields.P):
            size = np.sqrt(abs(C[i, i] * C[b, b]))
            size = max(size, 1e-14) if kinked else max(size, 1.0)
            bar.fields.C[i, b] += _derivative(system, bar, C[i], C[b], b, i, step * size, centre)
    step = STEP if kinked else step
    for i in range(fields.K):
        for row in range(0 if fields.now[0].outputs_move else 1, len(scalars)):
            size = max(abs(scalars[row, i]), 1e-2 if row == 0 else 1e-7)
            bar.scalars[row, i] += _derivative(system, bar, scalars[row], scalars[row], i, i, step * size, centre)
    for rate in bar.wanted:
        size = max(abs(bar.given[rate]), 0.1)
        bar.rates[rate] += _derivative(system, bar, bar.given, bar.given, rate, rate, step * size, centre)


@kernel
def back_by_hand(system: System, bar: SystemBar) -> None:
    fields, fields_bar, parts = system.fields, bar.fields, system.parts
    for n in range(len(parts) - 1, -1, -1):
        if parts[n].transpose:
            call(parts[n].transpose, system, parts[n], bar)
    fill(fields_bar.variance, 0.0)
    fields_bar.boost[0] = 0.0
    call(bar.hooks[0].noise_back, fields, fields_bar, bar.hooks[0].by_weights)
    call(bar.hooks[0].couple_back, fields, fields_bar)
    for i in range(fields.K):
        fields_bar.C[i, i] += fields_bar.variance[i]
    for n in range(len(parts)):
        if parts[n].by_rates:
            call(parts[n].by_rates, system, parts[n], bar)


@inline
def drift_back(
    system: System, bar: SystemBar, rates: Rates, segment: int, alpha: float, state: Array, drift_bar: Array, out: Array
) -> None:
    """The derivative of Σ drift_bar × drift by the state, into `out`. Those by the rates are added to bar.rates."""
    hooks, overlaps = bar.hooks[0], len(state) - system.scalars.size
    set_rates(rates, segment, alpha, system.rates)
    copy(system.rates, bar.given, len(system.rates))
    system.clock[0].alpha = alpha
    begin_drift(system, state)
    if not hooks.noise_back:  # which gets V for nothing, and in time for all that needs it
        set_noises(system.fields)
    apply_rule(system)
    fill(bar.fields.C, 0.0)
    fill(bar.scalars, 0.0)
    call(hooks.apply_back, system, bar, state, drift_bar, out)
    copy(drift_bar[overlaps:], bar.terms[SCALARS], system.scalars.size)
    call(hooks.terms_back, system, bar)
    call(hooks.gather_back, system, bar.fields.C, out)
    copy(bar.scalars, out[overlaps:], system.scalars.size)


@kernel
def error_back(system: System, bar: SystemBar, state: Array, out: Array) -> None:
    """Eq. (9): the derivative of ε_g by the state, at the rates that were last set."""
    shared, C_bar = reference(system), bar.fields.C
    fields = shared.fields
    gather(shared, state)
    prepare(shared)
    copy(fields.norm, fields.variance, len(fields.norm))  # without noise of any kind, G is minus that derivative
    fields.now[0].boost = 0.0
    couple(fields)
    fill(C_bar, 0.0)
    for i in range(fields.K):
        for b in range(fields.P):
            C_bar[i, b] = -fields.G[i, b] * (0.5 if b < fields.K else 1.0)
    fill(out, 0.0)
    call(bar.hooks[0].gather_back, shared, C_bar, out)
    copy(fields.F, out[len(out) - system.scalars.size :], len(fields.F))
