"""The averages for any activations, from their Hermite expansions. docs/methods.md has the method and its accuracy.

Pairs of fields follow from Mehler's formula. The gradient noise is a sum over a grid of the two
students' fields, with Mehler's formula for what those leave open of the others.
"""

import numpy as np

from ..compiled.elementary import sin_cos
from ..compiled.hooks import call, reference
from ..compiled.jit import inline, kernel, subroutine
from ..compiled.lanes import WIDTH, Array, Lanes, every, fabs, fill, load, splat, store, total, where
from .fields import BEND, BOTH, PRODUCT, SPARE, SQUARE, WEIGHT, Fields, set_noise, weigh_pair
from .grids import COARSE, FINE, LEVELS, LINE, PLANE, REFERENCE_RULE, WEDGE
from .hermite import BLUR, ROOTS, mean_product

HOOKS = np.dtype([("products", "u8"), ("slopes", "u8"), ("expand", "u8"), ("kinked", "i8")])
_LEVELS = len(LEVELS)
_CORRELATION, _LOADINGS = SPARE, SPARE + 1  # tables
_ALONG, _ACROSS, _SIGMA = range(3)


@inline
def _blur(fields: Fields, a: int) -> float:
    return 1e-14 if fields.quadrature.hooks[int(a >= fields.K)].kinked else BLUR


@inline
def _level(fields: Fields, a: int, fineness: int, variance: float) -> int:
    reach, level = fields.quadrature.reach[int(a >= fields.K), fineness], 0
    while level < _LEVELS - 1 and variance > reach[level]:
        level += 1
    return level


@inline
def _expand(fields: Fields, a: int, fineness: int, mean: Lanes, sigma: float, out: Array) -> int:
    """Unit a's coefficients into `out`. Returns how many."""
    quadrature, network = fields.quadrature, int(a >= fields.K)
    rule = fineness * _LEVELS + _level(fields, a, fineness, sigma * sigma)
    store(out, 0, mean)
    call(quadrature.hooks[network].expand, fields, network, rule, sigma, out[: quadrature.orders[rule]])
    return int(quadrature.orders[rule])


@kernel
def expand_in_full(fields: Fields, network: int, means: Array, sigmas: Array, out: Array) -> None:
    """means: (WIDTH,). out: (len(sigmas), MOST_ORDERS, WIDTH)."""
    shared = reference(fields)
    for n in range(len(sigmas)):
        store(out, (n, 0), load(means, 0))
        call(fields.quadrature.hooks[network].expand, shared, network, REFERENCE_RULE, sigmas[n], out[n])


@subroutine
def _pair_series(fields: Fields, variances: Array, first: int, stop: int, from_column: int) -> None:
    """Set rows `first` to `stop` - 1 of the three tables of pair averages, from a column on."""
    quadrature, tables = fields.quadrature, fields.tables
    series, own, sigmas = quadrature.series, quadrature.coefficients[0], fields.weights[0]
    fill(series, 0.0)
    fill(sigmas, 1.0)
    for a in range(fields.P):
        sigmas[a] = np.sqrt(max(variances[a], 0.0) + _blur(fields, a))
        quadrature.counts[a] = _expand(fields, a, FINE, splat(0.0), sigmas[a], own)
        for m in range(quadrature.counts[a]):
            series[m, a] = own[m, 0]
    for a in range(first, stop):
        for b in range(from_column & -WIDTH, len(sigmas), WIDTH):
            per_sigmas = 1.0 / (sigmas[a] * load(sigmas, b))
            correlation = load(fields.C, (a, b)) * per_sigmas
            product = both = bend = splat(0.0)
            for m in range(quadrature.counts[a] - 1, -1, -1):
                product = product * correlation + series[m, a] * load(series, (m, b))
                both = both * correlation + (m + 1) * series[m + 1, a] * load(series, (m + 1, b))
                bend = bend * correlation + ROOTS[m + 1] * ROOTS[m + 2] * series[m + 2, a] * load(series, (m, b))
            kept = load(fields.students, b) * from_column > 0.0
            store(tables, (PRODUCT, a, b), where(kept, load(tables, (PRODUCT, a, b)), product))
            store(tables, (BOTH, a, b), where(kept, load(tables, (BOTH, a, b)), both * per_sigmas))
            store(tables, (BEND, a, b), where(kept, load(tables, (BEND, a, b)), bend * sigmas[a] ** -2))


@kernel
def fill_products(fields: Fields, variances: Array, first: int, stop: int) -> None:
    _pair_series(fields, variances, first, stop, 0)


@kernel
def fill_slopes(fields: Fields) -> None:
    _pair_series(fields, fields.variance, 0, fields.K, 0)


@kernel
def fill_mixed_products(fields: Fields, variances: Array, first: int, stop: int) -> None:
    """For a teacher with another activation. Within each network, its own way of averaging still holds."""
    K, hooks = fields.K, fields.quadrature.hooks
    call(hooks[0].products, fields, variances, first, K)
    _pair_series(fields, variances, first, K, K)
    if stop > K:
        call(hooks[1].products, fields, variances, K, stop)
    for n in range(K, stop):
        for i in range(K):
            fields.tables[PRODUCT, n, i] = fields.tables[PRODUCT, i, n]


@kernel
def fill_mixed_slopes(fields: Fields) -> None:
    call(fields.quadrature.hooks[0].slopes, fields)
    _pair_series(fields, fields.variance, 0, fields.K, fields.K)


@inline
def _condition(fields: Fields, i: int, k: int, blur: float) -> tuple[float, float, float, float]:
    """Write x_i and x_k, each with noise of variance `blur`, as length × (along z₁ ± across z₂).

    Fills each field's loadings on z₁ and z₂, and the deviations and correlations of what is left.
    Returns the two lengths, along and across.
    """
    C, loadings, correlation = fields.C, fields.tables[_LOADINGS], fields.tables[_CORRELATION]
    length_i, length_k = np.sqrt(max(C[i, i] + blur, 1e-14)), np.sqrt(max(C[k, k] + blur, 1e-14))
    cosine = 1.0 if i == k else min(max(C[i, k] / (length_i * length_k), 1e-14 - 1), 1 - 1e-14)
    along, across = np.sqrt((1 + cosine) / 2), np.sqrt((1 - cosine) / 2)
    for a in range(fields.P):
        on_i, on_k = C[a, i] / length_i, C[a, k] / length_k
        own = loadings[a]
        own[_ALONG], own[_ACROSS] = (on_i + on_k) / (2 * along), 0.0 if i == k else (on_i - on_k) / (2 * across)
        left = max(fields.variance[a] - own[_ALONG] ** 2 - own[_ACROSS] ** 2, -0.5 * _blur(fields, a))
        own[_SIGMA] = np.sqrt(left + _blur(fields, a))
        for b in range(a):
            S = C[a, b] - own[_ALONG] * loadings[b, _ALONG] - own[_ACROSS] * loadings[b, _ACROSS]
            correlation[a, b] = min(max(S / (own[_SIGMA] * loadings[b, _SIGMA]), -1.0), 1.0)
        correlation[a, a] = 1.0 if _blur(fields, a) < BLUR else left / own[_SIGMA] ** 2
    return length_i, length_k, along, across


@inline
def _grid(fields: Fields, i: int, k: int) -> int:
    if fields.quadrature.hooks[0].kinked:
        return WEDGE
    level = 0
    for a in range(fields.P):
        level = max(level, _level(fields, a, COARSE, fields.variance[a]))
    return (LINE if i == k else PLANE) * _LEVELS + level


@inline
def _mean_square(fields: Fields, z1: Lanes, z2: Lanes) -> Lanes:
    """⟨Δ²⟩ given z₁ and z₂, after `_condition` and `weigh_pair`."""
    loadings, correlation, weights = fields.tables[_LOADINGS], fields.tables[_CORRELATION], fields.weights
    coefficients, counts = fields.quadrature.coefficients, fields.quadrature.counts
    square = splat(fields.now[0].sigma2)
    for a in range(fields.P):
        counts[a] = 0
        if weights[SQUARE, a] != 0.0:
            mean = loadings[a, _ALONG] * z1 + loadings[a, _ACROSS] * z2
            counts[a] = _expand(fields, a, COARSE, mean, loadings[a, _SIGMA], coefficients[a])
        for b in range(a + 1):
            factor = weights[SQUARE, a] if a == b else 2 * weights[WEIGHT, a] * weights[WEIGHT, b]
            count = min(counts[a], counts[b])
            square += factor * mean_product(coefficients[a], coefficients[b], count, correlation[a, b])
    return square


@subroutine
def _weighted_square(fields: Fields, i: int, k: int, order: int) -> float:
    """⟨g_i g_k Δ²⟩ for order 0, and ⟨g'_i g'_k Δ²⟩ for order 1."""
    quadrature, spare = fields.quadrature, fields.quadrature.coefficients[fields.P]
    weigh_pair(fields, i, k)
    blur = 0.0 if i == k else _blur(fields, i) / 2  # the rest of it goes into the weight
    length_i, length_k, along, across = _condition(fields, i, k, blur)
    sigma, grid, opening = np.sqrt(_blur(fields, i) - blur), _grid(fields, i, k), np.arctan2(along, across)
    result = splat(0.0)
    for node in range(quadrature.grid_starts[grid], quadrature.grid_starts[grid + 1], WIDTH):
        z1, z2 = load(quadrature.grids, (0, node)), load(quadrature.grids, (1, node))
        weight = load(quadrature.grids, (2, node))
        if grid == WEDGE:  # only the angles at which both students are on
            sine, cosine = sin_cos(z2 * (opening / 2))
            z1, z2, weight = z1 * (1.0 - 2.0 * sine * sine), 2.0 * z1 * sine * cosine, weight * opening
        for length, sign in ((length_i, 1.0), (length_k, -1.0)):
            _expand(fields, i, COARSE, length * (along * z1 + sign * across * z2), sigma, spare)
            weight *= load(spare, order) * (1 / sigma if order else 1.0)
        if not every(fabs(weight) < 1e-13):
            result += weight * _mean_square(fields, z1, z2)
    return total(result)


@kernel
def fill_noise(fields: Fields) -> None:
    for i in range(fields.K):
        for k in range(i + 1):
            set_noise(fields, i, k, _weighted_square(fields, i, k, 1))


@kernel
def fill_output_noise(fields: Fields, out: Array) -> None:
    """The mean square of each output weight's gradient, on one example."""
    for i in range(fields.K):
        out[i] = (1.0 + fields.now[0].boost) * _weighted_square(fields, i, i, 0)
