"""An activation's functions, wrapped in the loops that fill whole tables of averages.

`hook(g, name)` gives the activation's own kernel if it has one, else its closed form in such a loop,
else the general one of `quadrature`.
"""

from functools import cache
from types import ModuleType
from typing import Any

from ..compiled.jit import kernel_for
from ..compiled.lanes import WIDTH, Array, fill, load, splat, store
from . import averages_back, quadrature
from .fields import BEND, BOTH, PRODUCT, Fields, set_noise, weigh_pairs


def _respond(g: Any) -> Any:
    def respond(table: Array, units: Array, first: int, stop: int) -> None:
        """units: (2, P, WIDTH). The fields go in, and g and g' come out."""
        for a in range(first, stop):
            value, slope = g.response(load(units, (0, a)))
            store(units, (0, a), value)
            store(units, (1, a), slope)

    return respond


def _fill_expansion(g: Any) -> Any:
    def fill_expansion(fields: Fields, network: int, rule: int, sigma: float, out: Array) -> None:
        """The mean comes in as out[0]."""
        mean = load(out, 0)
        fill(out, 0.0)
        g.expand(mean, sigma, out)

    return fill_expansion


def _fill_products(g: Any) -> Any:
    def fill_products(fields: Fields, variances: Array, first: int, stop: int) -> None:
        C, tables = fields.C, fields.tables
        for a in range(first, stop):
            for b in range(0, len(variances), WIDTH):
                store(tables, (PRODUCT, a, b), g.product(splat(variances[a]), load(variances, b), load(C, (a, b))))

    return fill_products


def _fill_slopes(g: Any) -> Any:
    def fill_slopes(fields: Fields) -> None:
        C, variances, tables = fields.C, fields.variance, fields.tables
        for i in range(fields.K):
            for c in range(0, len(variances), WIDTH):
                both, bend = g.slopes(splat(variances[i]), load(variances, c), load(C, (i, c)))
                store(tables, (BOTH, i, c), both)
                store(tables, (BEND, i, c), bend)

    return fill_slopes


def _fill_noise(g: Any) -> Any:
    def fill_noise(fields: Fields) -> None:
        pairs, averages, count = fields.pairs, fields.weights, fields.K * (fields.K + 1) // 2
        for first in range(0, count, WIDTH):
            i, k = load(pairs, (0, first)), load(pairs, (1, first))
            weigh_pairs(fields, i, k)
            store(averages, (0, 0), g.gradient_noise(fields, i, k))
            for lane in range(min(WIDTH, count - first)):
                set_noise(fields, pairs[0, first + lane], pairs[1, first + lane], averages[0, lane])

    return fill_noise


# For each hook, the function that an activation may have for it, and the loop to wrap that in.
_LOOPS = {
    "respond": ("response", _respond),
    "fill_expansion": ("expand", _fill_expansion),
    "fill_products": ("product", _fill_products),
    "fill_slopes": ("slopes", _fill_slopes),
    "fill_noise": ("gradient_noise", _fill_noise),
    "couple_back": ("slopes_back", averages_back.couple_back_of),
    "noise_back": ("gradient_noise_back", averages_back.noise_back_of),
}


@cache
def hook(g: ModuleType, name: str) -> Any:
    """None if there is no way at all, as for the transposes."""
    function, loop = _LOOPS[name]
    if hasattr(g, name):
        return getattr(g, name)
    return kernel_for(g.__name__)(loop(g)) if hasattr(g, function) else getattr(quadrature, name, None)
