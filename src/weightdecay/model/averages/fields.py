"""The joint Gaussian distribution of the hidden fields, and the averages over it that Eq. (3) needs.

There are P = K + M units, students first, with the fields u_a and the covariance C. Write g_a for g(u_a), and let
s = (−v, v_teacher) hold the output weights. The teacher's output minus the student's is Δ = Σ_a s_a g_a + noise, and

    G_ic = ⟨∂δ_i/∂u_c⟩ = v_i s_c ⟨g'_i g'_c⟩ + [c = i] v_i Σ_a s_a ⟨g''_i g_a⟩,        with δ_i = v_i g'_i Δ,
    V_ik = ⟨δ_i δ_k⟩ / batch = v_i v_k ⟨g'_i g'_k Δ²⟩ / batch,
    F_i  = ⟨g_i Δ⟩ = Σ_a s_a ⟨g_i g_a⟩,
    ε_g  = ½ Σ_ab s_a s_b ⟨g_a g_b⟩,        which is the mean of Eq. (1).

The activation supplies the averages on the right. With dropout each student's s_a is multiplied by a random gain of
mean 1 and variance `gain_variance`, so a student that meets itself in a product gains the factor 1 + `gain_variance`.

Rows are padded to the length `width`, a multiple of WIDTH, with units of variance 1 and output weight 0.
"""

from typing import NamedTuple

import numpy as np

from ...compiled.hooks import call
from ...compiled.jit import inline
from ...compiled.lanes import WIDTH, Array, Bits, Lanes, gather, load, maximum, splat, store, total, where

# The tables of averages over pairs of fields hold ⟨g_a g_b⟩, ⟨g'_a g'_b⟩ and ⟨g''_a g_b⟩. Three more are scratch.
PRODUCT, SLOPES, CURVATURE, SCRATCH_TABLE = range(4)
TABLES = SCRATCH_TABLE + 3
# These are rows of `pair_weights` and of `scratch`. An activation may use the rows of `scratch` from FREE_ROW on.
MEAN, MEAN_SQUARE, MEAN_BAR, MEAN_SQUARE_BAR, FREE_ROW = range(5)
SCRATCH_ROWS = FREE_ROW + 12

CONDITIONS = np.dtype(
    [
        ("sigma2", "f8"),  # the variance of the noise on the teacher's output
        ("per_batch", "f8"),  # one over the size of a batch
        ("gain_variance", "f8"),
        ("outputs_move", "i8"),  # The output weights learn or decay, and so F is needed.
        ("outputs_learn", "i8"),
    ]
)
# These are the addresses of the activation's kernels, which fill the tables, V and F_square.
HOOKS = np.dtype([(name, "u8") for name in ("products", "slopes", "noise", "F_square")])


class Quadrature(NamedTuple):
    """The nodes, weights and scratch space of `quadrature`. A first axis of length 2 is for student and teacher."""

    activations: Array  # (2,): records of `quadrature.ACTIVATION`
    reach: Array  # (2, 2, levels): the largest variance that each level of `grids` resolves, coarsely and finely
    tables: Array  # (2, 4, pieces): the cubics of `tabulated`
    orders: Array  # (rules,): the number of Hermite coefficients that each trapezoid rule gives
    nodes: Array  # (rules, most nodes): its positive nodes, followed by zeros
    transforms: Array  # (rules, orders, most nodes): its weights times the Hermite polynomials
    grids: Array  # (3, nodes): two coordinates and a weight, for one grid after another
    grid_starts: Array  # (grids + 1,)
    coefficients: Array  # (P + 2, orders, WIDTH): each unit's Hermite coefficients at eight nodes
    series: Array  # (orders + 2, width): each unit's Hermite coefficients about a mean of zero
    counts: Array  # (P,): the number of coefficients that each unit has


class Fields(NamedTuple):
    """The distribution of the fields, the averages over it, and scratch space."""

    K: int
    P: int
    C: Array  # (vectors, width): the overlaps of the units, and then those of any vectors of the learning rule
    clean_variance: Array  # (width,): the diagonal of C
    noise_variance: Array  # (width,): the variance of the noise on each field
    variance: Array  # (width,): the sum of those two
    s: Array  # (width,)
    conditions: Array  # (1,): a record of CONDITIONS

    G: Array  # (K, width)
    V: Array  # (K, width)
    F: Array  # (width,)
    F_square: Array  # (width,): ⟨g_i² Δ²⟩, which only Adam needs
    tables: Array  # (TABLES, P, width)

    identity: Array  # (vectors, width)
    is_student: Array  # (width,): 1 for a student, and otherwise 0
    signs: Array  # (width,): −1 for a student, and otherwise 1
    pairs: Array  # (2, padded count): the pairs of students i ≤ k, padded with the pair (0, 0)
    pair_weights: Array  # (2, width): see `weigh_pair`
    scratch: Array  # (P, SCRATCH_ROWS, WIDTH), for work on one pair of students in each lane
    hooks: Array  # (1,): a record of HOOKS
    quadrature: Quadrature


class FieldsBar(NamedTuple):
    """The multipliers of `adjoint`. Each is the derivative of an objective by the array of the same name."""

    G: Array
    V: Array  # Each entry of V counts separately, and so this is symmetric.
    F: Array
    C: Array  # Each entry of C counts separately.
    variance: Array
    s: Array
    gain_variance: Array  # (1,)


@inline
def mean_gradient(fields: Fields) -> None:
    """Fill G, and F if the output weights move. The mean gradient of student i is Σ_c G_ic times vector c."""
    K, s, G, tables = fields.K, fields.s, fields.G, fields.tables
    call(fields.hooks[0].slopes, fields)
    for i in range(K):
        v, on_diagonal = -s[i], splat(0.0)
        for c in range(0, len(s), WIDTH):
            weights = v * weights_seen_by(fields, i, c)
            store(G, (i, c), weights * load(tables, (SLOPES, i, c)))
            on_diagonal += weights * load(tables, (CURVATURE, i, c))
        _add_to_diagonal_entry(fields, G, i, total(on_diagonal))

    if fields.conditions[0].outputs_move:
        call(fields.hooks[0].products, fields, fields.variance, 0, K)
        for i in range(K):
            F = splat(0.0)
            for c in range(0, len(s), WIDTH):
                F += weights_seen_by(fields, i, c) * load(tables, (PRODUCT, i, c))
            fields.F[i] = total(F)


@inline
def gradient_noise(fields: Fields) -> None:
    """Fill V.

    The hook is `closed_forms._fill_noise`. It takes each ⟨g'_i g'_k Δ²⟩ from the activation's own `gradient_noise`,
    such as that in `activations/erf.py`, and hands it to `set_noise`.
    """
    call(fields.hooks[0].noise, fields)


@inline
def set_noise(fields: Fields, i: int, k: int, average: float) -> None:
    """Set V_ik and V_ki from the average ⟨g'_i g'_k Δ²⟩."""
    fields.V[i, k] = fields.V[k, i] = fields.s[i] * fields.s[k] * noise_factor(fields, i, k) * average


@inline
def noise_factor(fields: Fields, i: int, k: int) -> float:
    """Return the factor that the batch and dropout put on V_ik."""
    conditions = fields.conditions[0]
    return conditions.per_batch * (1.0 + conditions.gain_variance if i == k else 1.0)


@inline
def generalization_error(fields: Fields) -> float:
    """Return ε_g, for the whole student against the teacher without its noises."""
    s, tables = fields.s, fields.tables
    call(fields.hooks[0].products, fields, fields.clean_variance, 0, fields.P)
    mean_square = splat(0.0)
    for a in range(fields.P):
        for b in range(0, len(s), WIDTH):
            mean_square += s[a] * load(s, b) * load(tables, (PRODUCT, a, b))
    error: float = 0.5 * total(mean_square)
    return 0.0 if error < 0.0 else error  # Rounding can leave −1e-16 at perfect learning.


@inline
def set_variances(fields: Fields) -> None:
    """Fill `clean_variance` and `variance` from C."""
    C = fields.C
    for b in range(0, len(C), WIDTH):
        diagonal = splat(1.0)
        for a in range(b, min(b + WIDTH, len(C))):
            diagonal = where(load(fields.identity, (a, b)) > 0.0, C[a, a], diagonal)
        store(fields.clean_variance, b, diagonal)
        store(fields.variance, b, diagonal + load(fields.noise_variance, b))


@inline
def _add_to_diagonal_entry(fields: Fields, A: Array, i: int, value: float) -> None:
    # A whole vector is rewritten, since a later load of it would have to wait for a store to a single entry.
    first = i & -WIDTH
    store(A, (i, first), load(A, (i, first)) + value * load(fields.identity, (i, first)))


@inline
def pair_covariance(fields: Fields, i: Bits, k: Bits) -> tuple[Lanes, Lanes, Lanes]:
    """Return C_ii, C_kk and C_ik, for one pair of students in each lane."""
    C, variance = fields.C, fields.clean_variance
    return gather(variance, 0, i), gather(variance, 0, k), gather(C, 0, i * C.shape[1] + k)


# With dropout, student i has a gradient only on the examples for which it is kept. The functions below give the means
# of the output weights, and of their squares, over those examples.


@inline
def weights_seen_by(fields: Fields, i: int, c: int) -> Lanes:
    """Return the means of the eight weights from s_c on, given that student i is kept."""
    return load(fields.s, c) * (1.0 + fields.conditions[0].gain_variance * load(fields.identity, (i, c)))


@inline
def _moments(s: Lanes, is_in_pair: Lanes, is_student: Lanes, gain_variance: float) -> tuple[Lanes, Lanes]:
    mean = s * (1.0 + gain_variance * is_in_pair)
    return mean, mean * s * (1.0 + gain_variance * is_student)


@inline
def weigh_pair(fields: Fields, i: int, k: int) -> None:
    """Fill `pair_weights` with the mean and the mean square of each s_a, given that students i and k are kept."""
    gain_variance = fields.conditions[0].gain_variance
    for b in range(0, len(fields.s), WIDTH):
        is_in_pair = maximum(load(fields.identity, (i, b)), load(fields.identity, (k, b)))
        mean, mean_square = _moments(load(fields.s, b), is_in_pair, load(fields.is_student, b), gain_variance)
        store(fields.pair_weights, (MEAN, b), mean)
        store(fields.pair_weights, (MEAN_SQUARE, b), mean_square)


@inline
def is_in_pairs(fields: Fields, a: int, i: Bits, k: Bits) -> Lanes:
    """Return 1 in each lane whose pair of students includes unit a, and 0 in the others."""
    return maximum(gather(fields.identity, a, i), gather(fields.identity, a, k))


@inline
def weigh_pairs(fields: Fields, i: Bits, k: Bits) -> None:
    """Do as `weigh_pair` does for one pair in each lane, and put the results in `scratch`."""
    gain_variance, s = fields.conditions[0].gain_variance, fields.s
    for a in range(fields.P):
        mean, mean_square = splat(s[a]), splat(s[a] * s[a])
        if gain_variance != 0.0 and a < fields.K:
            mean, mean_square = _moments(mean, is_in_pairs(fields, a, i, k), splat(1.0), gain_variance)
        store(fields.scratch, (a, MEAN), mean)
        store(fields.scratch, (a, MEAN_SQUARE), mean_square)
