"""The nodes and weights of `quadrature`, for standard normal variables z.

Every grid is symmetric under z → −z. So it treats the two students of a pair alike, and its error cannot end a plateau.
"""

from functools import cache
from math import pi

import numpy as np

from ...compiled.lanes import padded
from ...settings.tails import NARROW_RADIUS, SERIES_RADIUS, WIDE_RADIUS
from .hermite import MOST_ORDERS

# Wider fields need more Hermite coefficients and finer grids. Each level keeps this many coefficients.
LEVELS = (4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)

# The trapezoid rule for an expansion has the number fineness × len(LEVELS) + level.
COARSE, FINE = range(2)
REFERENCE_RULE = 2 * len(LEVELS)  # This one gives MOST_ORDERS coefficients, to measure what the others leave out.

# The grid for one student's field, or for the fields of two, has the number shape × len(LEVELS) + level.
LINE, PLANE, WIDE_LINE, WIDE_PLANE = range(4)
WEDGE = 4 * len(LEVELS)  # This one is for ReLU students. Its coordinates are a radius, and an angle from −1 to 1.


def _density(z: np.ndarray) -> np.ndarray:
    return np.exp(-(z**2) / 2) / np.sqrt(2 * pi)


@cache
def trapezoid_rules() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the `orders`, `nodes` and `transforms` of a `Quadrature`."""
    orders = np.array([*LEVELS, *LEVELS, MOST_ORDERS])
    # A function that needs m coefficients has frequencies up to about √m, as the polynomial he_m itself has.
    spacings = 2 * pi / (2 * np.sqrt(orders[:, None]) + 5)
    radii = np.where(np.arange(len(orders)) < len(LEVELS), NARROW_RADIUS, SERIES_RADIUS)[:, None]
    nodes = spacings * np.arange(1, 65)
    nodes[nodes > radii] = 0.0

    # The orthonormal Hermite polynomials obey √(m + 1) he_(m+1) = z he_m − √m he_(m−1).
    transforms = np.zeros((len(orders), MOST_ORDERS, nodes.shape[1]))
    transforms[:, 0] = spacings * _density(nodes)
    transforms[:, 1] = nodes * transforms[:, 0]
    for m in range(1, MOST_ORDERS - 1):
        transforms[:, m + 1] = (nodes * transforms[:, m] - np.sqrt(m) * transforms[:, m - 1]) / np.sqrt(m + 1)
    return orders, nodes, transforms


def _even_grid(spacing: float, radius: float, dimensions: int) -> np.ndarray:
    """Return the coordinates and weights of evenly spaced nodes on a line or in a disc."""
    axis = spacing * np.arange(-int(radius / spacing), int(radius / spacing) + 1)
    x, y = (values.ravel() for values in np.meshgrid(axis, axis if dimensions == 2 else [0.0]))
    weights = np.where(np.hypot(x, y) <= radius, _density(x) * _density(y), 0.0)
    return np.array([x, y, weights / weights.sum()])[:, weights > 0]


def _wedge() -> np.ndarray:
    """Return Gauss-Legendre nodes in polar coordinates, for a wedge whose opening angle is still to be scaled."""
    radii, radial_weights = np.polynomial.legendre.leggauss(20)
    angles, angular_weights = np.polynomial.legendre.leggauss(48)
    radii, radial_weights = 3.25 * (radii + 1), 3.25 * radial_weights
    weights = np.outer(radial_weights * radii * np.exp(-(radii**2) / 2), angular_weights) / (2 * pi)
    return np.array([*np.meshgrid(radii, angles, indexing="ij"), weights]).reshape(3, -1)


@cache
def outer_grids() -> tuple[np.ndarray, np.ndarray]:
    """Return the `grids` and `grid_starts` of a `Quadrature`."""
    spacings, grids = 2 * pi / (2 * np.sqrt(LEVELS) + 3.5), []
    for radius in (NARROW_RADIUS, WIDE_RADIUS):
        grids += [_even_grid(spacing / 3, radius + 0.5, dimensions=1) for spacing in spacings]
        grids += [_even_grid(spacing, radius, dimensions=2) for spacing in spacings]
    grids = [np.pad(grid, [(0, 0), (0, padded(grid.shape[1]) - grid.shape[1])]) for grid in [*grids, _wedge()]]
    return np.ascontiguousarray(np.hstack(grids)), np.cumsum([0, *(grid.shape[1] for grid in grids)])
