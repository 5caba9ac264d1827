"""g(x) = x."""

from ...compiled.jit import inline
from ...compiled.lanes import Array, Bits, Lanes, add_to, load, splat, store, total
from ..fields import SQUARE, SQUARE_BAR, WEIGHT, WEIGHT_BAR, Fields, FieldsBar


@inline
def response(x: Lanes) -> tuple[Lanes, Lanes]:
    return x, splat(1.0)


@inline
def expand(mean: Lanes, sigma: float, out: Array) -> None:
    add_to(out, 0, mean)
    add_to(out, 1, splat(sigma))


@inline
def product(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    return c


@inline
def slopes(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    return splat(1.0), splat(0.0)


@inline
def gradient_noise(fields: Fields, i: Bits, k: Bits) -> Lanes:
    C, scratch = fields.C, fields.scratch
    square = splat(fields.now[0].sigma2)
    for a in range(fields.P):
        row = splat(0.0)
        for b in range(a):
            row += C[a, b] * load(scratch, (b, WEIGHT))
        square += fields.variance[a] * load(scratch, (a, SQUARE)) + 2.0 * load(scratch, (a, WEIGHT)) * row
    return square


@inline
def slopes_back(a: Lanes, b: Lanes, c: Lanes, both_bar: Lanes, bend_bar: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    return splat(0.0), splat(0.0), splat(0.0)


@inline
def gradient_noise_back(fields: Fields, bar: FieldsBar, first: int, weight: Lanes) -> Lanes:
    scratch = fields.scratch
    for a in range(fields.K):
        row = splat(0.0)
        for b in range(fields.P):
            if b != a:
                row += fields.C[a, b] * load(scratch, (b, WEIGHT))
                both = total(weight * load(scratch, (a, WEIGHT)) * load(scratch, (b, WEIGHT)))
                bar.C[a, b] += both if b < fields.K else 2 * both
        bar.C[a, a] += total(weight * load(scratch, (a, SQUARE)))
        store(scratch, (a, WEIGHT_BAR), 2.0 * weight * row)
        store(scratch, (a, SQUARE_BAR), weight * fields.variance[a])
    return gradient_noise(fields, load(fields.pairs, (0, first)), load(fields.pairs, (1, first)))
