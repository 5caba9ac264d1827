"""The joint Gaussian of the hidden fields, and room for the averages over it.

Units are numbered students first: P = K + M in all. s holds their output weights, with the
students' negated, so that teacher minus student is Δ = Σ s_a g(u_a). Rows are padded to whole
vectors, with units of variance 1 and output weight 0.
"""

from typing import NamedTuple

import numpy as np

from ..compiled.hooks import call
from ..compiled.jit import inline
from ..compiled.lanes import WIDTH, Array, Bits, Lanes, gather, load, maximum, splat, store, total, where

PRODUCT, BOTH, BEND, SPARE = range(4)  # ⟨g_a g_b⟩, ⟨g'_a g'_b⟩, ⟨g''_a g_b⟩, and three more for any use
TABLES = SPARE + 3
WEIGHT, SQUARE, WEIGHT_BAR, SQUARE_BAR, FREE = range(5)  # rows of the scratch array; from FREE on, for any use
SCRATCH_ROWS = FREE + 12

NOW = np.dtype(
    [
        ("sigma2", "f8"),
        ("per_batch", "f8"),
        ("boost", "f8"),  # a student's output is scaled at random, by a factor of mean 1 and this variance
        ("outputs_move", "i8"),  # whether F is needed
    ]
)
HOOKS = np.dtype([(name, "u8") for name in ("products", "slopes", "noise", "output_noise")])


class Quadrature(NamedTuple):
    """What `quadrature` needs. A leading axis of 2 is for the student's activation and the teacher's."""

    hooks: Array  # (2,) of quadrature.HOOKS
    reach: Array  # (2, 2, levels): the largest variance that each level resolves, coarsely and finely
    tables: Array  # (2, 4, pieces): see `tabulated`
    orders: Array  # (rules,): how many Hermite coefficients each rule gives
    nodes: Array  # (rules, most): its positive nodes, and then zeros
    transforms: Array  # (rules, orders, most): its weights times the Hermite polynomials
    grids: Array  # (3, count): two coordinates and a weight, for one grid after another
    grid_starts: Array  # (grids + 1,)
    coefficients: Array  # (P + 2, orders, WIDTH)
    series: Array  # (orders + 2, width)
    counts: Array  # (P,)


class Fields(NamedTuple):
    K: int
    P: int
    C: Array  # (vectors, width): the overlaps of the units, and then of any other vectors
    identity: Array  # (vectors, width)
    students: Array  # (width,): 1 for a student, else 0
    norm: Array  # (width,): the diagonal of C
    noise: Array  # (width,): the variance of the noise on each field
    variance: Array  # (width,): their sum
    s: Array  # (width,)
    G: Array  # (K, width): ⟨∂δ_i/∂u_c⟩, with δ_i = v_i g'_i Δ
    V: Array  # (K, width): ⟨δ_i δ_k⟩ / batch
    F: Array  # (width,): ⟨g_i Δ⟩
    tables: Array  # (TABLES, P, width)
    weights: Array  # (2, width): see `weigh_pair`
    pairs: Array  # (2, whole vectors): the students i ≤ k, padded with the pair (0, 0)
    scratch: Array  # (P, SCRATCH_ROWS, WIDTH), with a pair of students in each lane
    now: Array  # (1,) of NOW
    hooks: Array  # (1,) of HOOKS
    quadrature: Quadrature


class FieldsBar(NamedTuple):
    """Lagrange multipliers: a name's `bar` is the derivative of the objective by that quantity."""

    G: Array
    V: Array  # by each entry, and symmetric
    F: Array
    C: Array  # by each entry
    variance: Array
    s: Array
    boost: Array  # (1,)


@inline
def set_variances(fields: Fields) -> None:
    C, norm, noise, variance = fields.C, fields.norm, fields.noise, fields.variance
    for b in range(0, len(C), WIDTH):
        diagonal = splat(1.0)
        for a in range(b, min(b + WIDTH, len(C))):
            diagonal = where(load(fields.identity, (a, b)) > 0.0, C[a, a], diagonal)
        store(norm, b, diagonal)
        store(variance, b, diagonal + load(noise, b))


@inline
def pair_covariance(fields: Fields, i: Bits, k: Bits) -> tuple[Lanes, Lanes, Lanes]:
    """C_ii, C_kk and C_ik, for a pair of students in each lane."""
    C = fields.C
    return gather(fields.norm, 0, i), gather(fields.norm, 0, k), gather(C, 0, i * C.shape[1] + k)


@inline
def weights_given(fields: Fields, i: int, c: int) -> Lanes:
    """The mean of the output weights from column c on, as student i's own gradient meets them."""
    return load(fields.s, c) * (1.0 + fields.now[0].boost * load(fields.identity, (i, c)))


@inline
def _moments(s: Lanes, in_pair: Lanes, is_student: Lanes, boost: float) -> tuple[Lanes, Lanes]:
    mean = s * (1.0 + boost * in_pair)
    return mean, mean * s * (1.0 + boost * is_student)


@inline
def weigh_pair(fields: Fields, i: int, k: int) -> None:
    """Fill `weights` with the mean and the mean square of each output weight, given that i and k take part."""
    for b in range(0, len(fields.s), WIDTH):
        in_pair = maximum(load(fields.identity, (i, b)), load(fields.identity, (k, b)))
        mean, square = _moments(load(fields.s, b), in_pair, load(fields.students, b), fields.now[0].boost)
        store(fields.weights, (WEIGHT, b), mean)
        store(fields.weights, (SQUARE, b), square)


@inline
def in_pairs(fields: Fields, a: int, i: Bits, k: Bits) -> Lanes:
    return maximum(gather(fields.identity, a, i), gather(fields.identity, a, k))


@inline
def weigh_pairs(fields: Fields, i: Bits, k: Bits) -> None:
    """As `weigh_pair`, into `scratch`, for a pair in each lane."""
    boost, s, scratch = fields.now[0].boost, fields.s, fields.scratch
    for a in range(fields.P):
        mean, square = splat(s[a]), splat(s[a] * s[a])
        if boost != 0.0 and a < fields.K:
            mean, square = _moments(mean, in_pairs(fields, a, i, k), splat(1.0), boost)
        store(scratch, (a, WEIGHT), mean)
        store(scratch, (a, SQUARE), square)


@inline
def noise_factor(fields: Fields, i: int, k: int) -> float:
    """What turns ⟨g'_i g'_k Δ²⟩ into V_ik, but for the two output weights."""
    now = fields.now[0]
    return now.per_batch * (1.0 + now.boost if i == k else 1.0)


@inline
def set_noise(fields: Fields, i: int, k: int, average: float) -> None:
    """V_ik from ⟨g'_i g'_k Δ²⟩."""
    fields.V[i, k] = fields.V[k, i] = fields.s[i] * fields.s[k] * noise_factor(fields, i, k) * average


@inline
def couple(fields: Fields) -> None:
    """Fill G, and F if it is needed. By Stein's lemma, the mean gradient of student i is Σ_c G_ic (vector c)."""
    K, s, G, tables = fields.K, fields.s, fields.G, fields.tables
    call(fields.hooks[0].slopes, fields)
    for i in range(K):
        bend = splat(0.0)
        for c in range(0, len(s), WIDTH):
            weight = -s[i] * weights_given(fields, i, c)
            store(G, (i, c), weight * load(tables, (BOTH, i, c)))
            bend += weight * load(tables, (BEND, i, c))
        own = i & -WIDTH
        store(G, (i, own), load(G, (i, own)) + total(bend) * load(fields.identity, (i, own)))
    if fields.now[0].outputs_move:
        call(fields.hooks[0].products, fields, fields.variance, 0, K)
        for i in range(K):
            pull = splat(0.0)
            for c in range(0, len(s), WIDTH):
                pull += weights_given(fields, i, c) * load(tables, (PRODUCT, i, c))
            fields.F[i] = total(pull)


@inline
def set_noises(fields: Fields) -> None:
    """Fill V."""
    call(fields.hooks[0].noise, fields)


@inline
def generalization_error(fields: Fields) -> float:
    """ε_g = ½⟨Δ²⟩, of the whole student against the teacher without its noise."""
    s, tables = fields.s, fields.tables
    call(fields.hooks[0].products, fields, fields.norm, 0, fields.P)
    square = splat(0.0)
    for a in range(fields.P):
        for b in range(0, len(s), WIDTH):
            square += s[a] * load(s, b) * load(tables, (PRODUCT, a, b))
    error: float = 0.5 * total(square)
    return 0.0 if error < 0.0 else error  # rounding can leave -1e-16 at perfect learning
