"""A forecast of the gradient noise V, which spares five of its six evaluations in a step.

In a wide network V costs far more than everything else, while the steps are short only for the sake of stability. So V
is split as

    V_ik = v_i v_k ⟨g'_i g'_k⟩ ⟨Δ²⟩ / batch + remainder.

The first term holds what reacts fast, and is cheap. The remainder is slow, and is extrapolated by a polynomial through
the ends of the last few steps. The end of each step tests the forecast, so it is used only while it is good.
"""

from typing import NamedTuple

from ...compiled.jit import inline, kernel
from ...compiled.lanes import WIDTH, Array, load, store
from ...compiled.matrices import add_scaled, assign
from ...model.averages.fields import SLOPES, Fields, generalization_error, mean_gradient
from ...model.equations import apply_learning_rule, prepare_fields, read_state, write_drift
from ...model.system import System

POINTS = 4


class Forecast(NamedTuple):
    drift: int  # These are the addresses of the two kernels below, or 0 if V is cheap.
    remember: int
    times: Array  # (POINTS,), from the newest back
    remainders: Array  # (POINTS, K, width)
    fast_part: Array  # (K, width)


@inline
def _set_fast_part(fields: Fields, out: Array) -> None:
    conditions, s = fields.conditions[0], fields.s
    mean_square = conditions.per_batch * (conditions.sigma2 + 2 * generalization_error(fields))
    for i in range(fields.K):
        for k in range(0, len(s), WIDTH):
            output_weights = s[i] * load(s, k) * load(fields.is_student, k)
            store(out, (i, k), mean_square * output_weights * load(fields.tables, (SLOPES, i, k)))


@inline
def _predict(fields: Fields, forecast: Forecast, alpha: float) -> None:
    """Fill V with its forecast for the time α, after `mean_gradient`."""
    times = forecast.times
    _set_fast_part(fields, fields.V)
    for n in range(POINTS):
        lagrange_weight = 1.0
        for m in range(POINTS):
            lagrange_weight *= (alpha - times[m]) / (times[n] - times[m]) if m != n else 1.0
        add_scaled(fields.V, lagrange_weight, forecast.remainders[n])


@kernel
def drift(system: System, forecast: Forecast, state: Array, out: Array) -> None:
    """Do as `equations.drift` does, with the forecast in place of V."""
    read_state(system, state)
    prepare_fields(system)
    mean_gradient(system.fields)
    _predict(system.fields, forecast, system.rule[0].alpha)
    apply_learning_rule(system)
    write_drift(system, state, out)


@kernel
def remember(fields: Fields, forecast: Forecast, alpha: float) -> None:
    """Keep the remainder of the true V at the time α, which the fields hold, and forget the oldest."""
    for n in range(POINTS - 1, 0, -1):
        forecast.times[n] = forecast.times[n - 1]
        assign(forecast.remainders[n], forecast.remainders[n - 1])
    forecast.times[0] = alpha
    _set_fast_part(fields, forecast.fast_part)
    assign(forecast.remainders[0], fields.V)
    add_scaled(forecast.remainders[0], -1.0, forecast.fast_part)
