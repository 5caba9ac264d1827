"""The averages for any activations, from their Hermite expansions. docs/methods.md gives their accuracy.

With g(σ_a z_a) = Σ_m d_m he_m(z_a), and ρ the correlation of z_a and z_b, Mehler's formula gives the averages over two
fields:

    ⟨g_a g_b⟩   = Σ_m d_m d'_m ρ^m,
    ⟨g'_a g'_b⟩ = Σ_m (m + 1) d_(m+1) d'_(m+1) ρ^m / (σ_a σ_b),
    ⟨g''_a g_b⟩ = Σ_m √((m + 1)(m + 2)) d_(m+2) d'_m ρ^m / σ_a².

⟨g'_i g'_k Δ²⟩ is a sum over a grid of the two students' fields. At each node the other fields are still Gaussian, with
a mean that depends on the node, and the first formula gives ⟨Δ²⟩ there.
"""

import numpy as np

from ...compiled.elementary import sin_cos
from ...compiled.hooks import call, reference
from ...compiled.jit import inline, kernel, subroutine
from ...compiled.lanes import WIDTH, Array, Lanes, every, fabs, fill, load, splat, store, total, where
from .fields import CURVATURE, MEAN, MEAN_SQUARE, PRODUCT, SCRATCH_TABLE, SLOPES, Fields, set_noise, weigh_pair
from .grids import COARSE, FINE, LEVELS, LINE, PLANE, REFERENCE_RULE, WEDGE, WIDE_LINE, WIDE_PLANE
from .hermite import BLUR, ROOTS, mean_product

ACTIVATION = np.dtype(
    [
        ("products", "u8"),  # These three are the activation's kernels; see `closed_forms`.
        ("slopes", "u8"),
        ("expand", "u8"),
        ("kinked", "i8"),
        ("at_zero", "f8"),  # g(0)
        ("narrow_reach", "f8"),  # Fields of a larger variance need the wide grids; see `settings/tails.py`.
    ]
)
_LEVELS = len(LEVELS)
_TINY_VARIANCE = 1e-7
_CORRELATION, _LOADINGS = SCRATCH_TABLE, SCRATCH_TABLE + 1  # These two tables are filled by `_condition`.
_ALONG, _ACROSS, _SIGMA = range(3)  # These are the columns of the loadings.


@inline
def _blur(fields: Fields, a: int) -> float:
    """Return the variance of the noise that has to be put back on unit a's field. A kink cannot be sharpened."""
    return 1e-30 if fields.quadrature.activations[int(a >= fields.K)].kinked else BLUR


@inline
def _level(fields: Fields, a: int, fineness: int, variance: float) -> int:
    """Return the lowest level that resolves unit a's activation over a field of that variance."""
    reach, level = fields.quadrature.reach[int(a >= fields.K), fineness], 0
    while level < _LEVELS - 1 and variance > reach[level]:
        level += 1
    return level


@inline
def _expand(fields: Fields, a: int, fineness: int, mean: Lanes, sigma: float, out: Array) -> int:
    """Write the Hermite coefficients of unit a's g(mean + σz) into `out`, and return their number."""
    quadrature, network = fields.quadrature, int(a >= fields.K)
    rule = fineness * _LEVELS + _level(fields, a, fineness, sigma * sigma)
    store(out, 0, mean)
    call(quadrature.activations[network].expand, fields, network, rule, sigma, out[: quadrature.orders[rule]])
    return int(quadrature.orders[rule])


@kernel
def expand_in_full(fields: Fields, network: int, means: Array, sigmas: Array, out: Array) -> None:
    """Write MOST_ORDERS coefficients for each σ and for eight means, for the student's (0) or the teacher's (1) g."""
    shared = reference(fields)
    for n in range(len(sigmas)):
        store(out, (n, 0), load(means, 0))
        call(fields.quadrature.activations[network].expand, shared, network, REFERENCE_RULE, sigmas[n], out[n])


@inline
def _fill_series(fields: Fields, variances: Array, sigmas: Array) -> None:
    """Fill `series` with the coefficients of each unit, and `sigmas` with the deviations of the blurred fields."""
    quadrature = fields.quadrature
    series, own = quadrature.series, quadrature.coefficients[0]
    fill(series, 0.0)
    fill(sigmas, 1.0)
    for a in range(fields.P):
        sigmas[a] = np.sqrt(max(variances[a], 0.0) + _blur(fields, a))
        quadrature.counts[a] = _expand(fields, a, FINE, splat(0.0), sigmas[a], own)
        for m in range(quadrature.counts[a]):
            series[m, a] = own[m, 0]
        activation = quadrature.activations[int(a >= fields.K)]
        if variances[a] < _TINY_VARIANCE and not activation.kinked:
            # The error of d_0 would swamp a tiny unit's output, so its Taylor series g(0) + ½ g''(0) Q takes over.
            series[0, a] = activation.at_zero + series[2, a] / (ROOTS[2] * sigmas[a] ** 2) * variances[a]


@subroutine
def _fill_pair_tables(fields: Fields, variances: Array, first: int, stop: int, only_teachers: bool) -> None:
    """Fill the rows from `first` to `stop` − 1 of the three tables, in all columns or only in the teachers'."""
    series, tables, sigmas = fields.quadrature.series, fields.tables, fields.pair_weights[0]
    _fill_series(fields, variances, sigmas)
    for a in range(first, stop):
        for b in range((fields.K & -WIDTH) if only_teachers else 0, len(sigmas), WIDTH):
            per_sigmas = 1.0 / (sigmas[a] * load(sigmas, b))
            rho = load(fields.C, (a, b)) * per_sigmas
            product = slopes = curvature = splat(0.0)
            for m in range(fields.quadrature.counts[a] - 1, -1, -1):
                product = product * rho + series[m, a] * load(series, (m, b))
                slopes = slopes * rho + (m + 1) * series[m + 1, a] * load(series, (m + 1, b))
                curvature = curvature * rho + ROOTS[m + 1] * ROOTS[m + 2] * series[m + 2, a] * load(series, (m, b))
            kept = load(fields.is_student, b) * (1.0 if only_teachers else 0.0) > 0.0
            store(tables, (PRODUCT, a, b), where(kept, load(tables, (PRODUCT, a, b)), product))
            store(tables, (SLOPES, a, b), where(kept, load(tables, (SLOPES, a, b)), slopes * per_sigmas))
            store(tables, (CURVATURE, a, b), where(kept, load(tables, (CURVATURE, a, b)), curvature * sigmas[a] ** -2))


@kernel
def fill_products(fields: Fields, variances: Array, first: int, stop: int) -> None:
    """Fill the rows from `first` to `stop` − 1 of ⟨g_a g_b⟩, for fields with these variances."""
    _fill_pair_tables(fields, variances, first, stop, False)


@kernel
def fill_slopes(fields: Fields) -> None:
    """Fill the students' rows of ⟨g'_i g'_c⟩ and ⟨g''_i g_c⟩."""
    _fill_pair_tables(fields, fields.variance, 0, fields.K, False)


@kernel
def fill_mixed_products(fields: Fields, variances: Array, first: int, stop: int) -> None:
    """Do as `fill_products` for a teacher with another activation. Within each network, its own formulas hold."""
    K, activations = fields.K, fields.quadrature.activations
    call(activations[0].products, fields, variances, first, K)
    _fill_pair_tables(fields, variances, first, K, True)
    if stop > K:
        call(activations[1].products, fields, variances, K, stop)
    for n in range(K, stop):
        for i in range(K):
            fields.tables[PRODUCT, n, i] = fields.tables[PRODUCT, i, n]


@kernel
def fill_mixed_slopes(fields: Fields) -> None:
    """Do as `fill_slopes` for a teacher with another activation."""
    call(fields.quadrature.activations[0].slopes, fields)
    _fill_pair_tables(fields, fields.variance, 0, fields.K, True)


@inline
def _condition(fields: Fields, i: int, k: int, blur: float) -> tuple[float, float, float, float]:
    """Condition all the fields on those of students i and k, each of which first gains noise of variance `blur`.

    Two independent standard normals give x_i = length_i (along z₁ + across z₂), and x_k likewise with −z₂. Any field is
    then u_a = ALONG_a z₁ + ACROSS_a z₂ + SIGMA_a z_a. This fills those three loadings and the correlations of the z_a,
    and returns length_i, length_k, along and across.
    """
    C, loadings, correlation = fields.C, fields.tables[_LOADINGS], fields.tables[_CORRELATION]
    length_i, length_k = np.sqrt(max(C[i, i] + blur, 1e-140)), np.sqrt(max(C[k, k] + blur, 1e-140))
    cosine = 1.0 if i == k else min(max(C[i, k] / (length_i * length_k), 1e-14 - 1), 1 - 1e-14)
    along, across = np.sqrt((1 + cosine) / 2), np.sqrt((1 - cosine) / 2)
    for a in range(fields.P):
        with_i, with_k, own = C[a, i] / length_i, C[a, k] / length_k, loadings[a]
        own[_ALONG] = (with_i + with_k) / (2 * along)
        own[_ACROSS] = 0.0 if i == k else (with_i - with_k) / (2 * across)
        # Even without a blur, a little of each field is left open, so that σ is never zero.
        slack = max(_blur(fields, a), 1e-14 * fields.variance[a])
        left = max(fields.variance[a] - own[_ALONG] ** 2 - own[_ACROSS] ** 2, -0.5 * slack)
        own[_SIGMA] = np.sqrt(left + slack)
        for b in range(a):
            covariance = C[a, b] - own[_ALONG] * loadings[b, _ALONG] - own[_ACROSS] * loadings[b, _ACROSS]
            correlation[a, b] = min(max(covariance / (own[_SIGMA] * loadings[b, _SIGMA]), -1.0), 1.0)
        # In g_a², each factor has a blur of its own.
        correlation[a, a] = 1.0 if _blur(fields, a) < BLUR else left / own[_SIGMA] ** 2
    return length_i, length_k, along, across


@inline
def _needs_wide_grid(fields: Fields) -> bool:
    activations, is_needed = fields.quadrature.activations, False
    for a in range(fields.P):
        is_needed |= fields.variance[a] > activations[int(a >= fields.K)].narrow_reach
    return is_needed


@inline
def _grid(fields: Fields, i: int, k: int, wide: bool) -> int:
    """Return the number of a grid for students i and k that resolves every unit."""
    if fields.quadrature.activations[0].kinked:
        return WEDGE
    level = 0
    for a in range(fields.P):
        level = max(level, _level(fields, a, COARSE, fields.variance[a]))
    if wide:
        return (WIDE_LINE if i == k else WIDE_PLANE) * _LEVELS + min(level + 2, _LEVELS - 1)
    return (LINE if i == k else PLANE) * _LEVELS + level


@inline
def _mean_square(fields: Fields, fineness: int, z1: Lanes, z2: Lanes) -> Lanes:
    """Return ⟨Δ²⟩ given z₁ and z₂, after `_condition` and `weigh_pair`."""
    loadings, correlation, weights = fields.tables[_LOADINGS], fields.tables[_CORRELATION], fields.pair_weights
    coefficients, counts = fields.quadrature.coefficients, fields.quadrature.counts
    result = splat(fields.conditions[0].sigma2)
    for a in range(fields.P):
        counts[a] = 0
        if weights[MEAN_SQUARE, a] != 0.0:
            mean = loadings[a, _ALONG] * z1 + loadings[a, _ACROSS] * z2
            counts[a] = _expand(fields, a, fineness, mean, loadings[a, _SIGMA], coefficients[a])
        for b in range(a + 1):
            factor = weights[MEAN_SQUARE, a] if a == b else 2 * weights[MEAN, a] * weights[MEAN, b]
            count = min(counts[a], counts[b])
            result += factor * mean_product(coefficients[a], coefficients[b], count, correlation[a, b])
    return result


@subroutine
def _weighted_mean_square(fields: Fields, i: int, k: int, order: int) -> float:
    """Return ⟨g_i g_k Δ²⟩ if `order` is 0, and ⟨g'_i g'_k Δ²⟩ if it is 1."""
    quadrature, coefficients = fields.quadrature, fields.quadrature.coefficients[fields.P]
    weigh_pair(fields, i, k)
    # Half the blur keeps the pair's covariance regular, and the other half goes into the expansions of g_i and g_k.
    blur = 0.0 if i == k else _blur(fields, i) / 2
    length_i, length_k, along, across = _condition(fields, i, k, blur)
    sigma, opening, wide = np.sqrt(_blur(fields, i) - blur), np.arctan2(along, across), _needs_wide_grid(fields)
    grid, fineness = _grid(fields, i, k, wide), FINE if wide else COARSE
    negligible = 1e-13 * min(1.0, length_i * length_k) ** 3  # Small students have a small g, and perhaps a small g'.

    result = splat(0.0)
    for node in range(quadrature.grid_starts[grid], quadrature.grid_starts[grid + 1], WIDTH):
        z1, z2 = load(quadrature.grids, (0, node)), load(quadrature.grids, (1, node))
        weight = load(quadrature.grids, (2, node))
        if grid == WEDGE:  # It covers only the angles at which both students are active.
            sine, cosine = sin_cos(z2 * (opening / 2))
            z1, z2, weight = z1 * (1.0 - 2.0 * sine * sine), 2.0 * z1 * sine * cosine, weight * opening
        for length, sign in ((length_i, 1.0), (length_k, -1.0)):
            # The first two coefficients of an expansion are g and σ g' at its mean.
            _expand(fields, i, COARSE, length * (along * z1 + sign * across * z2), sigma, coefficients)
            weight *= load(coefficients, order) * (1 / sigma if order else 1.0)
        if not every(fabs(weight) < negligible):
            result += weight * _mean_square(fields, fineness, z1, z2)
    return total(result)


@kernel
def fill_noise(fields: Fields) -> None:
    """Fill V."""
    for i in range(fields.K):
        for k in range(i + 1):
            set_noise(fields, i, k, _weighted_mean_square(fields, i, k, 1))


@kernel
def fill_F_square(fields: Fields) -> None:
    """Fill F_square."""
    for i in range(fields.K):
        fields.F_square[i] = (1.0 + fields.conditions[0].gain_variance) * _weighted_mean_square(fields, i, i, 0)
