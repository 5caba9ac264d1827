"""A user's activation as a table of cubics, and the largest variance of a field over which it can be averaged.

This is plain NumPy, so that a config can be checked without loading numba. `model/tabulated.py` reads the tables.
"""

from functools import lru_cache

import numpy as np

HALF_WIDTH, PIECES_PER_UNIT = 64, 64  # the table covers the fields from -HALF_WIDTH to HALF_WIDTH
PIECES = 2 * HALF_WIDTH * PIECES_PER_UNIT
BLUR = 1e-3  # the variance of the Gaussian blur that `model/hermite.py` takes out of an activation
_STRIDE, _ARMS = 8, 4  # of the stencil that takes the blur out, in samples
_MARGIN = _STRIDE * _ARMS
# Each cubic passes through four samples, and shares its first and last with its neighbours.
SAMPLE_AT = np.arange(-3 * PIECES // 2 - _MARGIN, 3 * PIECES // 2 + _MARGIN + 1) / (3 * PIECES_PER_UNIT)

# The quadrature keeps up to _KEPT_ORDERS Hermite coefficients, and may leave out this share of ⟨g'²⟩.
_KEPT_ORDERS, _MEASURED_ORDERS, _TAIL = 256, 384, 1e-6
_VARIANCES, _MEANS = np.geomspace(2e-3, 64, 90), np.linspace(-1.5, 2, 8)  # of the fields that are tried


def _cubics(samples: np.ndarray) -> np.ndarray:
    """Return the pieces from 0 upwards, and then those from 0 downwards.

    Each is a cubic in the distance t from its end that is nearer to 0, so a tiny field keeps all its digits.
    """
    zero = len(samples) // 2
    halves = np.stack([samples[zero:], samples[zero::-1]])
    values = np.lib.stride_tricks.sliding_window_view(halves, 4, axis=1)[:, ::3].reshape(PIECES, 4)
    return np.ascontiguousarray(np.linalg.solve(np.vander(np.arange(4) / 3, increasing=True), values.T))


def tables_of(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the cubics' coefficients, of shape (4, PIECES), for a function and for the same without the blur."""
    # The stencil has the moments of a normal distribution of variance -BLUR.
    squares = (np.arange(_ARMS + 1) * _STRIDE / (3 * PIECES_PER_UNIT)) ** 2 / BLUR
    moments = np.cumprod([1.0, *range(-1, -2 * _ARMS, -2)])
    weights = np.linalg.solve(np.vander(squares, increasing=True).T, moments)
    stencil = np.zeros(2 * _MARGIN + 1)
    stencil[::_STRIDE] = [*weights[:0:-1] / 2, weights[0], *weights[1:] / 2]
    return _cubics(samples[_MARGIN:-_MARGIN]), _cubics(np.convolve(samples, stencil, "valid"))


def _values_at(table: np.ndarray, x: np.ndarray) -> np.ndarray:
    whole, t = np.divmod(np.minimum(np.abs(x), HALF_WIDTH - 1e-9) * PIECES_PER_UNIT, 1)
    piece = whole.astype(int) + PIECES // 2 * (x < 0)
    return np.polynomial.polynomial.polyval(t, table[:, piece], tensor=False)


@lru_cache(maxsize=256)
def reach_of(samples: bytes) -> float:
    """Return the largest variance σ² of a field up to which the quadrature resolves a function, or 0 for none.

    With g(mean + σz) = Σ d_m he_m(z), the mean square of the slope is Σ m d_m² / σ². The function is resolved
    while the orders that the quadrature leaves out hold a negligible share of that sum.
    """
    table = tables_of(np.frombuffer(samples))[1]
    spacing = 2 * np.pi / (2 * np.sqrt(_MEASURED_ORDERS) + 5)  # of the trapezoid rule over z
    z = spacing * np.arange(-int(8.5 / spacing), int(8.5 / spacing) + 1)
    weights = np.empty((_MEASURED_ORDERS, len(z)))  # the rule's weights times he_m(z)
    weights[0] = spacing * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    weights[1] = z * weights[0]
    for m in range(1, _MEASURED_ORDERS - 1):
        weights[m + 1] = (z * weights[m] - np.sqrt(m) * weights[m - 1]) / np.sqrt(m + 1)

    fields = _MEANS[:, None] + np.sqrt(_VARIANCES)[:, None, None] * z
    coefficients = (_values_at(table, fields) - _values_at(table, _MEANS)[:, None]) @ weights.T
    power = np.arange(_MEASURED_ORDERS) * (coefficients**2).sum(axis=1)
    resolved = power[:, _KEPT_ORDERS:].sum(axis=1) <= _TAIL * power.sum(axis=1) + 1e-24
    return float(_VARIANCES[np.logical_and.accumulate(resolved)].max(initial=0.0))
