"""The nodes and weights of `quadrature`. Every grid is symmetric under z → -z, so it treats the units alike."""

from functools import cache
from math import pi

import numpy as np

from ..compiled.lanes import padded
from .hermite import MOST_ORDERS

LEVELS = (4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)  # how many Hermite coefficients each keeps
COARSE, FINE = range(2)  # rule number fineness × len(LEVELS) + level
REFERENCE_RULE = 2 * len(LEVELS)
LINE, PLANE = range(2)  # grid number shape × len(LEVELS) + level
WEDGE = 2 * len(LEVELS)  # its coordinates are a radius, and an angle from -1 to 1


def _density(z: np.ndarray) -> np.ndarray:
    return np.exp(-(z**2) / 2) / np.sqrt(2 * pi)


@cache
def trapezoid_rules() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`Quadrature`'s orders, nodes and transforms."""
    orders = np.array([*LEVELS, *LEVELS, MOST_ORDERS])
    # A function that needs m coefficients has frequencies up to about √m, as he_m itself has.
    spacings = 2 * pi / (2 * np.sqrt(orders[:, None]) + 5)
    radii = np.where(np.arange(len(orders)) < len(LEVELS), 6.0, 8.5)[:, None]
    nodes = spacings * np.arange(1, 65)
    nodes[nodes > radii] = 0.0
    transforms = np.zeros((len(orders), MOST_ORDERS, nodes.shape[1]))
    transforms[:, 0] = spacings * _density(nodes)
    transforms[:, 1] = nodes * transforms[:, 0]
    for m in range(1, MOST_ORDERS - 1):
        transforms[:, m + 1] = (nodes * transforms[:, m] - np.sqrt(m) * transforms[:, m - 1]) / np.sqrt(m + 1)
    return orders, nodes, transforms


def _even_grid(spacing: float, dimensions: int) -> np.ndarray:
    radius = 6.5 if dimensions == 1 else 6.0
    axis = spacing * np.arange(-int(radius / spacing), int(radius / spacing) + 1)
    x, y = (values.ravel() for values in np.meshgrid(axis, axis if dimensions == 2 else [0.0]))
    weights = np.where(np.hypot(x, y) <= radius, _density(x) * _density(y), 0.0)
    return np.array([x, y, weights / weights.sum()])[:, weights > 0]


def _wedge() -> np.ndarray:
    (radii, by_radius), (angles, by_angle) = map(np.polynomial.legendre.leggauss, (20, 48))
    radii, by_radius = 3.25 * (radii + 1), 3.25 * by_radius
    weights = np.outer(by_radius * radii * np.exp(-(radii**2) / 2), by_angle) / (2 * pi)
    return np.array([*np.meshgrid(radii, angles, indexing="ij"), weights]).reshape(3, -1)


@cache
def outer_grids() -> tuple[np.ndarray, np.ndarray]:
    """`Quadrature`'s grids and grid_starts."""
    spacings = 2 * pi / (2 * np.sqrt(LEVELS) + 3.5)
    grids = [*(_even_grid(step / 3, 1) for step in spacings), *(_even_grid(step, 2) for step in spacings), _wedge()]
    grids = [np.pad(grid, [(0, 0), (0, padded(grid.shape[1]) - grid.shape[1])]) for grid in grids]
    return np.ascontiguousarray(np.hstack(grids)), np.cumsum([0, *(grid.shape[1] for grid in grids)])
