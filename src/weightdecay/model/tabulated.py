"""A user's own activation, as a table of cubics. So any Python function will do, and nothing is compiled for it."""

import numpy as np

from ..compiled.jit import inline, kernel
from ..compiled.lanes import Array, Lanes, add_to, as_bits, floor, gather, load, maximum, minimum, splat, store, where
from .activations import APPROXIMATE, Traits
from .fields import Fields
from .hermite import BLUR

TRAITS = Traits(tolerance=APPROXIMATE / 5)
_REACH, _PER_UNIT = 64, 64  # the table covers ±_REACH, with _PER_UNIT pieces in each unit
_PIECES = 2 * _REACH * _PER_UNIT
_STRIDE, _ARMS = 8, 4  # of the stencil that takes the blur out, in samples
SAMPLE_AT = np.arange(-_STRIDE * _ARMS, 3 * _PIECES + 1 + _STRIDE * _ARMS) / (3 * _PER_UNIT) - _REACH


def _cubics(samples: np.ndarray) -> np.ndarray:
    values = np.lib.stride_tricks.sliding_window_view(samples, 4)[::3]
    return np.ascontiguousarray(np.linalg.solve(np.vander(np.arange(4) / 3, increasing=True), values.T))


def tables_of(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cubics, (4, pieces), of a function and of the same with the blur taken out."""
    # The stencil has the moments of a normal of variance -BLUR.
    squares = (np.arange(_ARMS + 1) * _STRIDE / (3 * _PER_UNIT)) ** 2 / BLUR
    moments = np.cumprod([1.0, *range(-1, -2 * _ARMS, -2)])
    weights = np.linalg.solve(np.vander(squares, increasing=True).T, moments)
    stencil = np.zeros(2 * _STRIDE * _ARMS + 1)
    stencil[::_STRIDE] = [*weights[:0:-1] / 2, weights[0], *weights[1:] / 2]
    return _cubics(samples[_STRIDE * _ARMS : -_STRIDE * _ARMS]), _cubics(np.convolve(samples, stencil, "valid"))


@inline
def _look_up(table: Array, x: Lanes) -> tuple[Lanes, Lanes]:
    place = (minimum(maximum(x, -_REACH), _REACH - 1e-9) + _REACH) * _PER_UNIT
    whole = where(place >= 0.0, floor(place), 0.0)  # NaN must not become an index
    piece, t = as_bits(whole + 2.0**52) & (_PIECES - 1), place - whole
    c1, c2, c3 = gather(table, 1, piece), gather(table, 2, piece), gather(table, 3, piece)
    return gather(table, 0, piece) + t * (c1 + t * (c2 + t * c3)), (c1 + t * (2.0 * c2 + 3.0 * t * c3)) * _PER_UNIT


@kernel
def respond(table: Array, units: Array, first: int, stop: int) -> None:
    for a in range(first, stop):
        value, slope = _look_up(table, load(units, (0, a)))
        store(units, (0, a), value)
        store(units, (1, a), slope)


@kernel
def fill_expansion(fields: Fields, network: int, rule: int, sigma: float, out: Array) -> None:
    """By the trapezoid rule, folded about the mean."""
    quadrature, mean = fields.quadrature, load(out, 0)
    table, nodes, transform = quadrature.tables[network], quadrature.nodes[rule], quadrature.transforms[rule]
    centre, folded, count = _look_up(table, mean)[0], quadrature.coefficients[fields.P + 1], 0
    while nodes[count] > 0.0:
        above, below = _look_up(table, mean + sigma * nodes[count])[0], _look_up(table, mean - sigma * nodes[count])[0]
        store(folded, 2 * count, above + below - 2.0 * centre)
        store(folded, 2 * count + 1, above - below)
        count += 1
    for m in range(0, len(out), 2):
        even = odd = splat(0.0)
        for node in range(count):
            even += transform[m, node] * load(folded, 2 * node)
            odd += transform[m + 1, node] * load(folded, 2 * node + 1)
        store(out, m, even)
        store(out, m + 1, odd)
    add_to(out, 0, centre)
