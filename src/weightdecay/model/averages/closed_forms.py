"""The loops that fill whole tables of averages from an activation's formulas. See `activations` for those formulas."""

from functools import cache
from types import ModuleType
from typing import Any

from ...compiled.jit import kernel_for
from ...compiled.lanes import WIDTH, Array, fill, load, splat, store
from . import adjoint
from .fields import CURVATURE, PRODUCT, SLOPES, Fields, set_noise, weigh_pair, weigh_pairs


def _respond(g: Any) -> Any:
    def respond(table: Array, units: Array, first: int, stop: int) -> None:
        """Replace the fields in units[0, first:stop] by g, and write g' into units[1]. The table is not needed."""
        for a in range(first, stop):
            value, slope = g.response(load(units, (0, a)))
            store(units, (0, a), value)
            store(units, (1, a), slope)

    return respond


def _fill_expansion(g: Any) -> Any:
    def fill_expansion(fields: Fields, network: int, rule: int, sigma: float, out: Array) -> None:
        """Replace the mean of a field, which comes in as out[0], by the Hermite coefficients of g about that mean."""
        mean = load(out, 0)
        fill(out, 0.0)
        g.expand(mean, sigma, out)

    return fill_expansion


def _fill_products(g: Any) -> Any:
    def fill_products(fields: Fields, variances: Array, first: int, stop: int) -> None:
        """Fill the rows from `first` to `stop` − 1 of ⟨g_a g_b⟩, for fields with these variances."""
        C, tables = fields.C, fields.tables
        for a in range(first, stop):
            for b in range(0, len(variances), WIDTH):
                store(tables, (PRODUCT, a, b), g.product(splat(variances[a]), load(variances, b), load(C, (a, b))))

    return fill_products


def _fill_slopes(g: Any) -> Any:
    def fill_slopes(fields: Fields) -> None:
        """Fill the students' rows of ⟨g'_i g'_c⟩ and ⟨g''_i g_c⟩."""
        C, variances, tables = fields.C, fields.variance, fields.tables
        for i in range(fields.K):
            for c in range(0, len(variances), WIDTH):
                slopes, curvature = g.slopes(splat(variances[i]), load(variances, c), load(C, (i, c)))
                store(tables, (SLOPES, i, c), slopes)
                store(tables, (CURVATURE, i, c), curvature)

    return fill_slopes


def _fill_noise(g: Any) -> Any:
    def fill_noise(fields: Fields) -> None:
        """Fill V, for eight pairs of students at a time."""
        pairs, averages, count = fields.pairs, fields.pair_weights, fields.K * (fields.K + 1) // 2
        for first in range(0, count, WIDTH):
            i, k = load(pairs, (0, first)), load(pairs, (1, first))
            weigh_pairs(fields, i, k)
            store(averages, (0, 0), g.gradient_noise(fields, i, k))
            for lane in range(min(WIDTH, count - first)):
                set_noise(fields, pairs[0, first + lane], pairs[1, first + lane], averages[0, lane])

    return fill_noise


def _fill_F_square(g: Any) -> Any:
    def fill_F_square(fields: Fields) -> None:
        """Fill F_square."""
        for i in range(fields.K):
            weigh_pair(fields, i, i)
            fields.F_square[i] = (1.0 + fields.conditions[0].gain_variance) * g.F_square(fields, i)

    return fill_F_square


# For each kernel, these are the formula that an activation may have for it, and the loop to wrap that formula in.
_LOOPS = {
    "respond": ("response", _respond),
    "fill_expansion": ("expand", _fill_expansion),
    "fill_products": ("product", _fill_products),
    "fill_slopes": ("slopes", _fill_slopes),
    "fill_noise": ("gradient_noise", _fill_noise),
    "fill_F_square": ("F_square", _fill_F_square),
    "mean_gradient_adjoint": ("slopes_adjoint", adjoint.mean_gradient_adjoint_of),
    "fill_noise_adjoint": ("gradient_noise_adjoint", adjoint.fill_noise_adjoint_of),
}


@cache
def kernel_of(g: ModuleType, name: str) -> Any:
    """Return an activation's own kernel of that name, or else its formula in a loop, or None if it has neither."""
    formula, loop = _LOOPS[name]
    if hasattr(g, name):
        return getattr(g, name)
    return kernel_for(g.__name__)(loop(g)) if hasattr(g, formula) else None
