"""The right-hand side of Saad and Rattray's Eq. (3), for any activation and output weights."""

from functools import cache
from typing import NamedTuple

import numpy as np

from .activations import SCRATCH_ROWS, gradient_noise, product, slopes
from .fields import Fields, allocate_fields, set_state
from .jit import inline, subroutine
from .lanes import WIDTH, Array, Lanes, aligned_zeros, load, padded, splat, store, total
from .model import Model


class Workspace(NamedTuple):
    fields: Fields
    pairs: Array  # (2, whole vectors): the students i ≤ k, padded with the pair (0, 0)
    noise: Array  # (WIDTH,): the gradient noise of the pairs in hand
    A: Array  # (K, width): s_c ⟨g'_i g'_c⟩
    h: Array  # (K,): ⟨g''_i Δ⟩
    scratch: Array  # (P, SCRATCH_ROWS, WIDTH)


@cache
def _pairs(K: int) -> Array:
    pairs = np.array(np.triu_indices(K), np.uint64)
    return np.pad(pairs, [(0, 0), (0, padded(pairs.shape[1]) - pairs.shape[1])])


def allocate_workspace(model: Model, T: Array) -> Workspace:
    K, P = model.K, model.K + model.M
    fields = allocate_fields(K, T, model.hidden_sigma2)
    scratch = aligned_zeros(P, SCRATCH_ROWS, WIDTH)
    return Workspace(fields, _pairs(K), np.zeros(WIDTH), aligned_zeros(K, padded(P)), np.zeros(K), scratch)


@inline
def couple(model: Model, work: Workspace, state: Array) -> None:
    """Set `fields`, `A` and `h`. By Stein's lemma, ⟨g'_i Δ u_b⟩ = Σ_c A_ic C_cb + h_i C_ib."""
    fields = work.fields
    set_state(fields, state)
    for i in range(model.K):
        h = splat(0.0)
        for c in range(0, len(fields.s), WIDTH):
            both, bend = slopes(model.activation, splat(state[i, i]), load(fields.variance, c), load(state, (i, c)))
            store(work.A, (i, c), load(fields.s, c) * both)
            h += load(fields.s, c) * bend
        work.h[i] = total(h)


@inline
def times_covariance(rows: Array, i: int, fields: Fields, b: int) -> Lanes:
    """Columns b onward of rows[i] @ C, with the hidden noise taken out of C."""
    result = -1.0 * load(rows, (i, b)) * load(fields.noise, b)
    for c in range(len(fields.C)):
        result += rows[i, c] * load(fields.C, (c, b))
    return result


@inline
def pull(work: Workspace, i: int, b: int) -> Lanes:
    """⟨g'_i Δ u_b⟩ from column b onward, after `couple`."""
    return times_covariance(work.A, i, work.fields, b) + work.h[i] * load(work.fields.C, (i, b))


@subroutine
def output_pull(model: Model, fields: Fields, i: int) -> float:
    """⟨g_i Δ⟩."""
    result = splat(0.0)
    for c in range(0, len(fields.s), WIDTH):
        variances, covariances = load(fields.variance, c), load(fields.C, (i, c))
        result += load(fields.s, c) * product(model.activation, splat(fields.variance[i]), variances, covariances)
    return total(result)


@inline
def drift(model: Model, work: Workspace, rates: tuple[float, float, float, float], state: Array, out: Array) -> None:
    """d(state)/dα into `out`. Both are (K + 1, width)."""
    K, s = model.K, work.fields.s
    eta, gamma, eta_v, gamma_v = rates
    couple(model, work, state)
    for i in range(K):
        for b in range(0, len(s), WIDTH):
            store(out, (i, b), -eta * s[i] * pull(work, i, b) - gamma * load(state, (i, b)))
        out[K, i] = -gamma_v * s[i]
        if eta_v != 0.0:
            out[K, i] -= eta_v * output_pull(model, work.fields, i)

    pair_count = K * (K + 1) // 2
    for first in range(0, pair_count, WIDTH):
        left, right = load(work.pairs, (0, first)), load(work.pairs, (1, first))
        noise = gradient_noise(model.activation, work.fields, model.sigma2, left, right, work.scratch)
        store(work.noise, 0, noise * (eta * eta / model.batch))
        for lane in range(min(WIDTH, pair_count - first)):
            i, k = work.pairs[0, first + lane], work.pairs[1, first + lane]
            out[i, k] = out[k, i] = out[i, k] + out[k, i] + s[i] * s[k] * work.noise[lane]


@inline
def fastest_rate(model: Model, work: Workspace, rates: tuple[float, float, float, float]) -> float:
    """An estimate of the Jacobian's spectral radius, just after `drift`.

    The fastest mode is the decay of Q outside the teachers' span, at twice the top eigenvalue of
    the curvature. Gershgorin's bound on that is tight, since its entries are all alike.
    """
    eta, gamma, eta_v, gamma_v = rates
    s = work.fields.s
    hidden, output = 0.0, 0.0
    for i in range(model.K):
        row = abs(work.h[i]) if s[i] * work.h[i] > 0.0 else 0.0
        for k in range(model.K):
            row += abs(work.A[i, k])
        hidden = max(hidden, abs(s[i]) * row)
        if eta_v != 0.0:
            variance = splat(work.fields.variance[i])
            output += total(product(model.activation, variance, variance, variance)) / WIDTH
    return 2 * (eta * hidden + abs(gamma)) + eta_v * output + abs(gamma_v)
