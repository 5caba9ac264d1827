"""g(x) = x. Here g' = 1, and so ⟨g'_i g'_k Δ²⟩ = σ² + Σ_ab s_a s_b C_ab."""

from ...compiled.jit import inline
from ...compiled.lanes import Array, Bits, Lanes, add_to, load, splat, store, total
from ..averages.fields import MEAN, MEAN_BAR, MEAN_SQUARE, MEAN_SQUARE_BAR, Fields, FieldsBar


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
    square = splat(fields.conditions[0].sigma2)
    for a in range(fields.P):
        row = splat(0.0)
        for b in range(a):
            row += C[a, b] * load(scratch, (b, MEAN))
        square += fields.variance[a] * load(scratch, (a, MEAN_SQUARE)) + 2.0 * load(scratch, (a, MEAN)) * row
    return square


@inline
def slopes_adjoint(a: Lanes, b: Lanes, c: Lanes, slopes_bar: Lanes, curvature_bar: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    return splat(0.0), splat(0.0), splat(0.0)


@inline
def gradient_noise_adjoint(fields: Fields, bar: FieldsBar, first: int, weight: Lanes) -> Lanes:
    """Add the derivatives of weight × ⟨Δ²⟩ to `bar`, and return ⟨Δ²⟩; see `averages/adjoint.py`."""
    scratch = fields.scratch
    for a in range(fields.K):
        row = splat(0.0)
        for b in range(fields.P):
            if b != a:
                row += fields.C[a, b] * load(scratch, (b, MEAN))
                C_bar = total(weight * load(scratch, (a, MEAN)) * load(scratch, (b, MEAN)))
                bar.C[a, b] += C_bar if b < fields.K else 2 * C_bar
        bar.C[a, a] += total(weight * load(scratch, (a, MEAN_SQUARE)))
        store(scratch, (a, MEAN_BAR), 2.0 * weight * row)
        store(scratch, (a, MEAN_SQUARE_BAR), weight * fields.variance[a])
    return gradient_noise(fields, load(fields.pairs, (0, first)), load(fields.pairs, (1, first)))
