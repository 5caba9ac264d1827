"""The transposed derivatives of G, V and F, around those of an activation that has them.

An activation's `gradient_noise_back` is given the block of pairs from `first` on. It adds the derivatives of
Σ weight × gradient noise to bar.C, fills the students' rows WEIGHT_BAR and SQUARE_BAR, and returns the noise.
"""

from typing import Any

from ..compiled.jit import inline, subroutine
from ..compiled.lanes import WIDTH, Lanes, add_to, load, splat, store, total
from .fields import (
    BEND,
    BOTH,
    PRODUCT,
    SQUARE_BAR,
    WEIGHT_BAR,
    Fields,
    FieldsBar,
    in_pairs,
    noise_factor,
    set_noise,
    weigh_pairs,
    weights_given,
)


@inline
def _weights_given_back(fields: Fields, bar: FieldsBar, i: int, c: int, weights_bar: Lanes) -> None:
    own = load(fields.identity, (i, c))
    add_to(bar.s, c, weights_bar * (1.0 + fields.now[0].boost * own))
    bar.boost[0] += fields.s[i] * total(weights_bar * own)


def couple_back_of(g: Any) -> Any:
    def couple_back(fields: Fields, bar: FieldsBar) -> None:
        """After `couple`."""
        s, tables = fields.s, fields.tables
        for i in range(fields.K):
            own, own_bar, s_bar = splat(fields.variance[i]), splat(0.0), splat(0.0)
            for c in range(0, len(s), WIDTH):
                variances, covariances = load(fields.variance, c), load(fields.C, (i, c))
                weights, G_bar = weights_given(fields, i, c), load(bar.G, (i, c))
                both, bend = load(tables, (BOTH, i, c)), load(tables, (BEND, i, c))
                pull = G_bar * both + bar.G[i, i] * bend
                s_bar -= pull * weights
                weights_bar = -s[i] * pull
                by_a, by_b, by_c = g.slopes_back(
                    own, variances, covariances, -s[i] * weights * G_bar, -s[i] * bar.G[i, i] * weights
                )
                if fields.now[0].outputs_move:  # by Price's theorem
                    weights_bar += bar.F[i] * load(tables, (PRODUCT, i, c))
                    by_a += 0.5 * bar.F[i] * weights * bend
                    by_b += 0.5 * bar.F[i] * weights * g.slopes(variances, own, covariances)[1]
                    by_c += bar.F[i] * weights * both
                _weights_given_back(fields, bar, i, c, weights_bar)
                own_bar += by_a
                add_to(bar.variance, c, by_b)
                add_to(bar.C, (i, c), by_c)
            bar.variance[i] += total(own_bar)
            bar.s[i] += total(s_bar)

    return couple_back


@subroutine
def _weigh_pairs_back(fields: Fields, bar: FieldsBar, first: int) -> None:
    boost = fields.now[0].boost
    for a in range(fields.K):
        s, in_pair = fields.s[a], in_pairs(fields, a, load(fields.pairs, (0, first)), load(fields.pairs, (1, first)))
        square_bar = load(fields.scratch, (a, SQUARE_BAR))
        mean, mean_bar = s * (1.0 + boost * in_pair), load(fields.scratch, (a, WEIGHT_BAR))
        mean_bar += square_bar * s * (1.0 + boost)
        bar.s[a] += total(mean_bar * (1.0 + boost * in_pair) + square_bar * mean * (1.0 + boost))
        bar.boost[0] += s * total(mean_bar * in_pair + square_bar * mean)


def noise_back_of(g: Any) -> Any:
    def noise_back(fields: Fields, bar: FieldsBar, by_weights: bool) -> None:
        """It fills V on the way. Without `by_weights`, it leaves out the derivatives by s and by the boost."""
        s, pairs, lanes, count = fields.s, fields.pairs, fields.weights, fields.K * (fields.K + 1) // 2
        for first in range(0, count, WIDTH):
            store(lanes, (0, 0), 0.0)
            for lane in range(min(WIDTH, count - first)):
                i, k = pairs[0, first + lane], pairs[1, first + lane]
                lanes[0, lane] = (1 if i == k else 2) * bar.V[i, k] * s[i] * s[k] * noise_factor(fields, i, k)
            weigh_pairs(fields, load(pairs, (0, first)), load(pairs, (1, first)))
            store(lanes, (0, 0), g.gradient_noise_back(fields, bar, first, load(lanes, (0, 0))))
            for lane in range(min(WIDTH, count - first)):
                i, k = pairs[0, first + lane], pairs[1, first + lane]
                set_noise(fields, i, k, lanes[0, lane])
                if by_weights:
                    outputs_bar = (1 if i == k else 2) * bar.V[i, k] * noise_factor(fields, i, k) * lanes[0, lane]
                    bar.s[i] += outputs_bar * s[k]
                    bar.s[k] += outputs_bar * s[i]
                    if i == k:
                        bar.boost[0] += outputs_bar * s[i] * s[i] / (1.0 + fields.now[0].boost)
            if by_weights:
                _weigh_pairs_back(fields, bar, first)

    return noise_back
