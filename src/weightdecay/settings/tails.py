"""How far into the tails of a Gaussian field the averages of a user's activation reach.

The quadrature's grids end at some number of standard deviations. That is harmless for a function that grows slowly. But
⟨exp(x)⁴⟩, say, comes mostly from fields near 4σ², which leave the grid as σ grows.
"""

import numpy as np

NARROW_RADIUS, WIDE_RADIUS = 6.0, 11.0  # These are the two sizes of the grids for ⟨g'_i g'_k Δ²⟩ and ⟨g_i² Δ²⟩.
SERIES_RADIUS = 8.5  # The averages over two fields end here.
_NEGLIGIBLE = 3e-6
_VARIANCES = np.geomspace(2e-3, 64, 90)
_Z = np.linspace(-16, 16, 641)


def _largest_variance(x: np.ndarray, integrands: list[np.ndarray], radius: float) -> float:
    """Return the variance up to which each integrand has only a negligible share of its mean beyond the radius."""
    fields, is_resolved = np.sqrt(_VARIANCES)[:, None] * _Z, np.ones(len(_VARIANCES), bool)
    for integrand in integrands:
        weighted = np.interp(fields, x, integrand) * np.exp(-(_Z**2) / 2)
        is_resolved &= weighted[:, np.abs(_Z) > radius].sum(axis=1) <= _NEGLIGIBLE * weighted.sum(axis=1)
    if is_resolved.all():
        return np.inf
    return float(_VARIANCES[np.logical_and.accumulate(is_resolved)].max(initial=0.0))


def variances_within_grids(x: np.ndarray, g: np.ndarray) -> tuple[float, float]:
    """Return the largest variance of a field that the narrow grids cover, and the largest that any grid covers.

    `g` holds the function's values at the evenly spaced points `x`.
    """
    slope = np.gradient(g, x)
    of_pairs, of_noise = [g**2, slope**2], [slope**2, (slope * g) ** 2, g**4]
    widest = min(_largest_variance(x, of_noise, WIDE_RADIUS), _largest_variance(x, of_pairs, SERIES_RADIUS))
    return _largest_variance(x, of_noise, NARROW_RADIUS), widest
