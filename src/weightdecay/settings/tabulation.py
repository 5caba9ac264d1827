"""A user's activation as a table of cubics, and the largest variance of a field over which it can be averaged.

This is plain NumPy, so that a config can be checked without loading numba. `model/averages/` reads the tables.
"""

from functools import lru_cache

import numpy as np

from .tails import variances_within_grids

HALF_WIDTH, PIECES_PER_UNIT = 64, 64  # The table covers the fields from -HALF_WIDTH to HALF_WIDTH.
PIECES = 2 * HALF_WIDTH * PIECES_PER_UNIT
BLUR = 1e-3  # The quadrature smooths an activation by a Gaussian of this variance, which a second table undoes.
# The stencil that undoes the smoothing has _ARMS points on each side of its centre, which lie _STRIDE samples apart.
_STRIDE, _ARMS = 8, 4
_MARGIN = _STRIDE * _ARMS
# Each cubic passes through four samples, and shares its first and last with its neighbours.
SAMPLE_AT = np.arange(-3 * PIECES // 2 - _MARGIN, 3 * PIECES // 2 + _MARGIN + 1) / (3 * PIECES_PER_UNIT)

# The quadrature keeps up to _KEPT_ORDERS Hermite coefficients. The higher ones, which are measured up to
# _MEASURED_ORDERS, may hold at most the share _TAIL of ⟨g'²⟩.
_KEPT_ORDERS, _MEASURED_ORDERS, _TAIL = 256, 384, 1e-6
# This is tested for Gaussian fields with each of these variances and means.
_VARIANCES, _MEANS = np.geomspace(2e-3, 64, 90), np.linspace(-1.5, 2, 8)


def _cubics(samples: np.ndarray) -> np.ndarray:
    """Return the coefficients of the cubics through the samples: first those from 0 upwards, then those downwards.

    Each is a cubic in the distance t from its end that is nearer to 0, so a tiny field keeps all its digits.
    """
    zero = len(samples) // 2
    halves = np.stack([samples[zero:], samples[zero::-1]])
    four_for_each_piece = np.lib.stride_tricks.sliding_window_view(halves, 4, axis=1)[:, ::3].reshape(PIECES, 4)
    powers_of_t = np.vander(np.arange(4) / 3, increasing=True)
    return np.ascontiguousarray(np.linalg.solve(powers_of_t, four_for_each_piece.T))


def _deconvolution_stencil() -> np.ndarray:
    """Return the weights of a convolution that undoes smoothing by a Gaussian of variance BLUR.

    The stencil is symmetric, and has the moments that a Gaussian of the variance -BLUR would have:

        ⟨x^(2k)⟩ = (2k - 1)!! (-BLUR)^k,   for k from 0 to _ARMS.
    """
    distances = np.arange(_ARMS + 1) * _STRIDE / (3 * PIECES_PER_UNIT)
    moments = np.cumprod([1.0, *range(-1, -2 * _ARMS, -2)])  # These are 1, -1, 3, -15, ..., in powers of BLUR.
    at_distance = np.linalg.solve(np.vander(distances**2 / BLUR, increasing=True).T, moments)
    centre, one_side = at_distance[0], at_distance[1:] / 2
    stencil = np.zeros(2 * _MARGIN + 1)
    stencil[::_STRIDE] = [*one_side[::-1], centre, *one_side]
    return stencil


def tables_of(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return two tables of cubics, each of shape (4, PIECES), from a function's values at `SAMPLE_AT`.

    The first is the function itself. The second becomes the function when it is smoothed with the variance BLUR.
    """
    deconvolved = np.convolve(samples, _deconvolution_stencil(), "valid")
    return _cubics(samples[_MARGIN:-_MARGIN]), _cubics(deconvolved)


def _values_at(table: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Return the values of a tabulated function at the fields x. Beyond the table, it is taken to be constant."""
    whole, t = np.divmod(np.minimum(np.abs(x), HALF_WIDTH - 1e-9) * PIECES_PER_UNIT, 1)
    piece = whole.astype(int) + PIECES // 2 * (x < 0)
    return np.polynomial.polynomial.polyval(t, table[:, piece], tensor=False)


def _hermite_projection() -> tuple[np.ndarray, np.ndarray]:
    """Return nodes z and a matrix of weights, such that Σ_n weights[m, n] f(z_n) is the Gaussian average ⟨f he_m⟩.

    This is the trapezoid rule. The orthonormal Hermite polynomials follow from their recurrence,

        √(m + 1) he_(m+1)(z) = z he_m(z) - √m he_(m-1)(z).
    """
    spacing = 2 * np.pi / (2 * np.sqrt(_MEASURED_ORDERS) + 5)  # This resolves the oscillations of the highest order.
    z = spacing * np.arange(-int(8.5 / spacing), int(8.5 / spacing) + 1)
    weights = np.empty((_MEASURED_ORDERS, len(z)))
    weights[0] = spacing * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    weights[1] = z * weights[0]
    for m in range(1, _MEASURED_ORDERS - 1):
        weights[m + 1] = (z * weights[m] - np.sqrt(m) * weights[m - 1]) / np.sqrt(m + 1)
    return z, weights


@lru_cache(maxsize=256)
def reach_of(samples: bytes) -> float:
    """Return the largest variance σ² of a field up to which the quadrature resolves a function, or 0 for none.

    With g(mean + σz) = Σ d_m he_m(z), the mean square of the slope is Σ m d_m² / σ². The function is resolved
    while the orders that the quadrature leaves out hold a negligible share of that sum. A function that grows fast
    is also limited by the size of the grids.
    """
    _, table = tables_of(np.frombuffer(samples))
    z, weights = _hermite_projection()
    fields = _MEANS[:, None] + np.sqrt(_VARIANCES)[:, None, None] * z  # The axes are the variance, the mean and z.
    coefficients = (_values_at(table, fields) - _values_at(table, _MEANS)[:, None]) @ weights.T
    power = np.arange(_MEASURED_ORDERS) * (coefficients**2).sum(axis=1)
    is_resolved = power[:, _KEPT_ORDERS:].sum(axis=1) <= _TAIL * power.sum(axis=1) + 1e-24
    is_resolved_up_to_here = np.logical_and.accumulate(is_resolved)
    _, within_grids = variances_within_grids(SAMPLE_AT, np.frombuffer(samples))
    return min(float(_VARIANCES[is_resolved_up_to_here].max(initial=0.0)), within_grids)
