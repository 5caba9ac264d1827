"""The derivatives of G, V and F by C and by the output weights, for `drift_adjoint`.

A name that ends in `bar` is the derivative of the objective by the quantity of that name. The kernels here take
bar.G, bar.V and bar.F, and add to bar.C, bar.variance, bar.s and bar.gain_variance. An activation supplies two pieces:

`slopes_adjoint(a, b, c, slopes_bar, curvature_bar)` returns the derivatives of its `slopes` by a, b and c.

`gradient_noise_adjoint(fields, bar, first, weight)` works on the eight pairs of students from `first` on. It adds the
derivatives of Σ weight × ⟨g'_i g'_k Δ²⟩ to bar.C, fills the students' scratch rows MEAN_BAR and MEAN_SQUARE_BAR, and
returns the averages themselves.
"""

from typing import Any

from ...compiled.jit import inline, subroutine
from ...compiled.lanes import WIDTH, Lanes, add_to, load, splat, store, total
from .fields import (
    CURVATURE,
    MEAN_BAR,
    MEAN_SQUARE_BAR,
    PRODUCT,
    SLOPES,
    Fields,
    FieldsBar,
    is_in_pairs,
    noise_factor,
    set_noise,
    weigh_pairs,
    weights_seen_by,
)


@inline
def _weights_seen_by_adjoint(fields: Fields, bar: FieldsBar, i: int, c: int, weights_bar: Lanes) -> None:
    """Go back through `weights_seen_by`."""
    own = load(fields.identity, (i, c))
    add_to(bar.s, c, weights_bar * (1.0 + fields.conditions[0].gain_variance * own))
    bar.gain_variance[0] += fields.s[i] * total(weights_bar * own)


def mean_gradient_adjoint_of(g: Any) -> Any:
    """Return the kernel that goes back through `mean_gradient` for the activation g."""

    def mean_gradient_adjoint(fields: Fields, bar: FieldsBar) -> None:
        """Add the derivatives of G and F. The tables must still be as `mean_gradient` has filled them."""
        s, tables = fields.s, fields.tables
        for i in range(fields.K):
            own, own_bar, s_bar = splat(fields.variance[i]), splat(0.0), splat(0.0)
            for c in range(0, len(s), WIDTH):
                variances, covariances = load(fields.variance, c), load(fields.C, (i, c))
                weights, G_bar = weights_seen_by(fields, i, c), load(bar.G, (i, c))
                slopes, curvature = load(tables, (SLOPES, i, c)), load(tables, (CURVATURE, i, c))
                weighted_bar = G_bar * slopes + bar.G[i, i] * curvature
                s_bar -= weighted_bar * weights
                weights_bar = -s[i] * weighted_bar
                a_bar, b_bar, c_bar = g.slopes_adjoint(
                    own, variances, covariances, -s[i] * weights * G_bar, -s[i] * bar.G[i, i] * weights
                )
                if fields.conditions[0].outputs_move:
                    # By Price's theorem the derivatives of ⟨g g⟩ are the other two averages.
                    weights_bar += bar.F[i] * load(tables, (PRODUCT, i, c))
                    a_bar += 0.5 * bar.F[i] * weights * curvature
                    b_bar += 0.5 * bar.F[i] * weights * g.slopes(variances, own, covariances)[1]
                    c_bar += bar.F[i] * weights * slopes
                _weights_seen_by_adjoint(fields, bar, i, c, weights_bar)
                own_bar += a_bar
                add_to(bar.variance, c, b_bar)
                add_to(bar.C, (i, c), c_bar)
            bar.variance[i] += total(own_bar)
            bar.s[i] += total(s_bar)

    return mean_gradient_adjoint


@subroutine
def _weigh_pairs_adjoint(fields: Fields, bar: FieldsBar, first: int) -> None:
    """Go back through `weigh_pairs`, for the eight pairs from `first` on."""
    gain_variance = fields.conditions[0].gain_variance
    for a in range(fields.K):
        s, in_pair = fields.s[a], is_in_pairs(fields, a, load(fields.pairs, (0, first)), load(fields.pairs, (1, first)))
        square_bar = load(fields.scratch, (a, MEAN_SQUARE_BAR))
        mean, mean_bar = s * (1.0 + gain_variance * in_pair), load(fields.scratch, (a, MEAN_BAR))
        mean_bar += square_bar * s * (1.0 + gain_variance)
        bar.s[a] += total(mean_bar * (1.0 + gain_variance * in_pair) + square_bar * mean * (1.0 + gain_variance))
        bar.gain_variance[0] += s * total(mean_bar * in_pair + square_bar * mean)


def fill_noise_adjoint_of(g: Any) -> Any:
    """Return the kernel that goes back through `gradient_noise` for the activation g."""

    def fill_noise_adjoint(fields: Fields, bar: FieldsBar, needs_weights_bar: bool) -> None:
        """Fill V, and add its derivatives. Those by s and by the gain's variance are added only if they are needed."""
        s, pairs, by_pair, count = fields.s, fields.pairs, fields.pair_weights, fields.K * (fields.K + 1) // 2
        for first in range(0, count, WIDTH):
            store(by_pair, (0, 0), 0.0)
            for lane in range(min(WIDTH, count - first)):
                i, k = pairs[0, first + lane], pairs[1, first + lane]
                by_pair[0, lane] = (1 if i == k else 2) * bar.V[i, k] * s[i] * s[k] * noise_factor(fields, i, k)
            weigh_pairs(fields, load(pairs, (0, first)), load(pairs, (1, first)))
            store(by_pair, (0, 0), g.gradient_noise_adjoint(fields, bar, first, load(by_pair, (0, 0))))
            for lane in range(min(WIDTH, count - first)):
                i, k = pairs[0, first + lane], pairs[1, first + lane]
                set_noise(fields, i, k, by_pair[0, lane])
                if needs_weights_bar:
                    outputs_bar = (1 if i == k else 2) * bar.V[i, k] * noise_factor(fields, i, k) * by_pair[0, lane]
                    bar.s[i] += outputs_bar * s[k]
                    bar.s[k] += outputs_bar * s[i]
                    if i == k:
                        bar.gain_variance[0] += outputs_bar * s[i] * s[i] / (1.0 + fields.conditions[0].gain_variance)
            if needs_weights_bar:
                _weigh_pairs_adjoint(fields, bar, first)

    return fill_noise_adjoint
