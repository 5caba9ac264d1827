"""A forecast of the gradient noise V, which spares five of its six evaluations in a step.

In a wide network V costs far more than all else, while the steps are short only for stability. What
reacts fast in V is ⟨g'_i g'_k⟩⟨Δ²⟩, which is cheap. The rest is slow, and is extrapolated from the
ends of the last few steps. Each step's end tests the forecast, so it is used only while it is good.
"""

from typing import NamedTuple

from ...compiled.jit import inline, kernel
from ...compiled.lanes import WIDTH, Array, copy, load, store
from ...model.fields import BOTH, Fields, generalization_error

POINTS = 4


class Forecast(NamedTuple):
    predict: int  # hooks, or 0 if V is cheap
    remember: int
    times: Array  # (POINTS,), from the newest back
    remainders: Array  # (POINTS, K, width)
    fast: Array  # (K, width)


@inline
def _set_fast_part(fields: Fields, out: Array) -> None:
    now, s = fields.now[0], fields.s
    square = now.per_batch * (now.sigma2 + 2 * generalization_error(fields))
    for i in range(fields.K):
        for k in range(0, len(s), WIDTH):
            outputs = s[i] * load(s, k) * load(fields.students, k)
            store(out, (i, k), square * outputs * load(fields.tables, (BOTH, i, k)))


@kernel
def predict(fields: Fields, forecast: Forecast, alpha: float) -> None:
    """Fill V, after `couple`."""
    V, times = fields.V, forecast.times
    _set_fast_part(fields, forecast.fast)
    copy(forecast.fast, V, V.size)
    for n in range(POINTS):
        weight = 1.0
        for m in range(POINTS):
            weight *= (alpha - times[m]) / (times[n] - times[m]) if m != n else 1.0
        remainder = forecast.remainders[n]
        for flat in range(0, V.size, WIDTH):
            store(V, (None, flat), load(V, (None, flat)) + weight * load(remainder, (None, flat)))


@kernel
def remember(fields: Fields, forecast: Forecast, alpha: float) -> None:
    """Keep the true V that the fields hold."""
    V, newest = fields.V, forecast.remainders[0]
    for n in range(POINTS - 1, 0, -1):
        forecast.times[n] = forecast.times[n - 1]
        copy(forecast.remainders[n - 1], forecast.remainders[n], V.size)
    forecast.times[0] = alpha
    _set_fast_part(fields, forecast.fast)
    for flat in range(0, V.size, WIDTH):
        store(newest, (None, flat), load(V, (None, flat)) - load(forecast.fast, (None, flat)))
