"""An activation as a table of cubics. Any Python function can be used so, and nothing is compiled for it.

A named activation that has no `expand` gets its Hermite coefficients from such a table too.
"""

from ...compiled.jit import inline, kernel
from ...compiled.lanes import Array, Lanes, add_to, as_bits, fabs, floor, gather, load, splat, store, where
from ...settings.tabulation import HALF_WIDTH, PIECES, PIECES_PER_UNIT
from ..activations import APPROXIMATE, Traits
from .fields import Fields

TRAITS = Traits(tolerance=APPROXIMATE / 5)


@inline
def _look_up(table: Array, x: Lanes) -> tuple[Lanes, Lanes]:
    """Return the function and its slope at x, from a table that `settings.tabulation.tables_of` has made."""
    place = where(fabs(x) > HALF_WIDTH - 1e-9, HALF_WIDTH - 1e-9, fabs(x)) * PIECES_PER_UNIT
    whole = where(place >= 0.0, floor(place), 0.0)  # NaN must not become an index
    piece = as_bits(where(x < 0.0, whole + PIECES // 2, whole) + 2.0**52) & (PIECES - 1)
    t, c1, c2, c3 = place - whole, gather(table, 1, piece), gather(table, 2, piece), gather(table, 3, piece)
    outward_slope = (c1 + t * (2.0 * c2 + 3.0 * t * c3)) * PIECES_PER_UNIT
    return gather(table, 0, piece) + t * (c1 + t * (c2 + t * c3)), where(x < 0.0, -1.0, 1.0) * outward_slope


@kernel
def respond(table: Array, units: Array, first: int, stop: int) -> None:
    """Replace the fields in units[0, first:stop] by g, and write g' into units[1]."""
    for a in range(first, stop):
        value, slope = _look_up(table, load(units, (0, a)))
        store(units, (0, a), value)
        store(units, (1, a), slope)


@kernel
def fill_expansion(fields: Fields, network: int, rule: int, sigma: float, out: Array) -> None:
    """Replace the mean of a field, which comes in as out[0], by the Hermite coefficients of g about that mean.

    They are integrals over z, by the trapezoid rule. Even orders need only the sum of g at the nodes ±z, and odd ones
    only the difference.
    """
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
