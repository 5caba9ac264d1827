"""The Lagrange multipliers of Saad and Rattray's Eqs. (8), (9) and (11), for erf and linear units.

Multipliers are laid out like a state: [ν, μ] above those of the output weights. They go back
through the very steps that were taken forward, so the gradient is that of the computed ε_g.
A name ending in `_bar` is the derivative of Σ multipliers × drift by that quantity.
"""

from math import pi
from typing import NamedTuple

import numpy as np

from . import erf, linear
from .activations import ERF, product, slopes
from .drift import Workspace, couple, output_pull, pull, times_covariance
from .elementary import asin
from .erf import ON_I, ON_K, SCALE
from .fields import Fields
from .jit import inline, kernel, subroutine
from .lanes import WIDTH, Array, Lanes, add_to, aligned_zeros, gather, load, padded, splat, sqrt, store, total
from .model import Model, Rates, rates_at
from .runge_kutta import NODES, STAGES, TABLEAU, Tape, combine

_VIA_I, _VIA_K, _DIAGONAL = range(SCALE + 1, SCALE + 4)  # further rows of the scratch array
_BACKWARD = TABLEAU[::-1, ::-1].T.copy()  # row r: how stage 6 - r feeds stages 6, 5, ...
_ONES = np.ones(STAGES)


class Adjoint(NamedTuple):
    terms: Array  # (STAGES, K + 1, width): the multipliers, then what each stage adds, last first
    stage: Array  # (K + 1, width): the multipliers of the stage in hand
    pull_bar: Array  # (K, width)
    C_bar: Array  # (P + 2, width): by C entry by entry, then by its diagonal, then by s
    weights: Array  # (WIDTH,): the multipliers of the pairs in hand
    zero: Array  # (K + 1, width)
    terms_per_entry: Array  # (width,): Q_ik takes a term from both its students, R_in from one
    by_s: bool  # whether the output weights learn; if not, their multipliers play no part


def allocate_adjoint(K: int, M: int, by_s: bool) -> Adjoint:
    width = padded(K + M)
    states = aligned_zeros(STAGES + 3, K + 1, width)
    return Adjoint(
        terms=states[:STAGES],
        stage=states[STAGES],
        pull_bar=states[STAGES + 1, :K],
        C_bar=aligned_zeros(K + M + 2, width),
        weights=np.zeros(WIDTH),
        zero=states[STAGES + 2],
        terms_per_entry=np.where(np.arange(width) < K, 2.0, 1.0),
        by_s=by_s,
    )


@inline
def _erf_slopes_back(a: Lanes, b: Lanes, c: Lanes, both_bar: Lanes, bend_bar: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    both, bend = erf.slopes(a, b, c)
    per_a = 1.0 / (1.0 + a)
    determinant_bar = (both_bar * both + bend_bar * bend) * both * both * (-(pi**2) / 8)
    return (
        determinant_bar * (1.0 + b) - bend_bar * bend * per_a,
        determinant_bar * (1.0 + a),
        -2.0 * c * determinant_bar - bend_bar * both * per_a,
    )


@inline
def _erf_noise_back(model: Model, work: Workspace, first: int, weight: Lanes, C_bar: Array, by_s: bool) -> Lanes:
    """Add the derivatives of Σ weight × gradient noise to C_bar, and return the noise."""
    C, s, scratch, P = work.fields.C, work.fields.s, work.scratch, len(work.fields.C)
    both, Mii, Mkk, Mik = erf.condition(C, load(work.pairs, (0, first)), load(work.pairs, (1, first)), scratch)
    factor = (2 / pi) * weight * both
    half = splat(0.0)
    for a in range(P):
        via_i = via_k = diagonal = row = splat(0.0)
        for b in range(a + 1):
            sine = erf.sine(C, scratch, a, b)
            share = 0.5 if a == b else 1.0  # each term below is counted from both of its ends
            angle = share * asin(sine)
            angle_bar = factor * (share * s[a] * s[b]) / sqrt(1.0 - sine * sine)
            S_bar = angle_bar * load(scratch, (a, SCALE)) * load(scratch, (b, SCALE))
            row += s[b] * angle
            if b < model.K:  # T is constant
                C_bar[a, b] += 2 * total(S_bar)
                if by_s:
                    C_bar[P + 1, b] += 2 * s[a] * total(factor * angle)
            via_i += S_bar * load(scratch, (b, ON_I))
            via_k += S_bar * load(scratch, (b, ON_K))
            diagonal += angle_bar * sine
            if b == a:
                store(scratch, (a, _VIA_I), via_i)
                store(scratch, (a, _VIA_K), via_k)
                store(scratch, (a, _DIAGONAL), diagonal)
            add_to(scratch, (b, _VIA_I), S_bar * load(scratch, (a, ON_I)))
            add_to(scratch, (b, _VIA_K), S_bar * load(scratch, (a, ON_K)))
            add_to(scratch, (b, _DIAGONAL), angle_bar * sine)
        if by_s:
            C_bar[P + 1, a] += 2 * total(factor * row)
        half += s[a] * row
    noise = both * (model.sigma2 + (4 / pi) * half)

    # S depends on C directly, as above, and through the rows and the 2 × 2 block of the pair.
    lanes = min(WIDTH, model.K * (model.K + 1) // 2 - first)
    ii_bar, kk_bar, ik_bar = -0.5 * weight * noise * Mii, -0.5 * weight * noise * Mkk, -1.0 * weight * noise * Mik
    for a in range(P):
        on_i, on_k, scale = load(scratch, (a, ON_I)), load(scratch, (a, ON_K)), load(scratch, (a, SCALE))
        diagonal = load(scratch, (a, _DIAGONAL)) * scale * scale
        if a < model.K:
            C_bar[a, a] -= total(diagonal)
        via_i, via_k = load(scratch, (a, _VIA_I)) - diagonal * on_i, load(scratch, (a, _VIA_K)) - diagonal * on_k
        ii_bar += on_i * via_i
        kk_bar += on_k * via_k
        ik_bar += 2.0 * on_i * via_k
        store(scratch, (a, _VIA_I), via_i)
        store(scratch, (a, _VIA_K), via_k)
        for lane in range(lanes):
            C_bar[a, work.pairs[0, first + lane]] -= 2 * scratch[a, _VIA_I, lane]
            C_bar[a, work.pairs[1, first + lane]] -= 2 * scratch[a, _VIA_K, lane]
    store(scratch, (0, _VIA_I), ii_bar)
    store(scratch, (0, _VIA_K), kk_bar)
    store(scratch, (0, _DIAGONAL), ik_bar)
    for lane in range(lanes):
        i, k = work.pairs[0, first + lane], work.pairs[1, first + lane]
        C_bar[i, i] += scratch[0, _VIA_I, lane]
        C_bar[k, k] += scratch[0, _VIA_K, lane]
        C_bar[i, k] += scratch[0, _DIAGONAL, lane]
    return noise


@subroutine
def _linear_noise_back(model: Model, work: Workspace, first: int, weight: Lanes, C_bar: Array) -> Lanes:
    """As `_erf_noise_back`."""
    C, s, P = work.fields.C, work.fields.s, len(work.fields.C)
    for a in range(P):
        for b in range(0, len(s), WIDTH):
            add_to(C_bar, (a, b), total(weight) * s[a] * load(s, b))
            add_to(C_bar, (P + 1, b), 2 * total(weight) * s[a] * load(C, (a, b)))
    pair = load(work.pairs, (0, first))
    return linear.gradient_noise(work.fields, model.sigma2, pair, pair, work.scratch)


@inline
def _noise_back(model: Model, work: Workspace, adjoint: Adjoint, eta: float) -> float:
    """Take the multipliers back through the η² term. Returns its derivative by η."""
    s, P, C_bar = work.fields.s, len(work.fields.C), adjoint.C_bar
    eta_bar, pair_count = 0.0, model.K * (model.K + 1) // 2
    for first in range(0, pair_count, WIDTH):
        lanes = min(WIDTH, pair_count - first)
        store(adjoint.weights, 0, 0.0)
        for lane in range(lanes):
            i, k = work.pairs[0, first + lane], work.pairs[1, first + lane]
            adjoint.weights[lane] = (1 if i == k else 2) * adjoint.stage[i, k] * eta / model.batch
        outputs = gather(s, 0, load(work.pairs, (0, first))) * gather(s, 0, load(work.pairs, (1, first)))
        weight = load(adjoint.weights, 0)
        if model.activation == ERF:
            noise = _erf_noise_back(model, work, first, eta * weight * outputs, C_bar, adjoint.by_s)
        else:
            noise = _linear_noise_back(model, work, first, eta * weight * outputs, C_bar)
        eta_bar += 2 * total(weight * outputs * noise)
        store(work.noise, 0, eta * weight * noise)
        for lane in range(lanes * adjoint.by_s):
            i, k = work.pairs[0, first + lane], work.pairs[1, first + lane]
            C_bar[P + 1, i] += s[k] * work.noise[lane]
            C_bar[P + 1, k] += s[i] * work.noise[lane]
    return eta_bar


@inline
def _pull_back(model: Model, work: Workspace, adjoint: Adjoint, i: int, eta: float) -> float:
    """Take the multipliers back through student i's η term. Returns its derivative by η."""
    fields, C_bar, pull_bar = work.fields, adjoint.C_bar, adjoint.pull_bar
    s, P = fields.s, len(fields.C)
    pulled = h_bar = splat(0.0)
    for b in range(0, len(s), WIDTH):
        pulled += load(pull_bar, (i, b)) * pull(work, i, b)
        weight = -eta * s[i] * load(pull_bar, (i, b))
        store(pull_bar, (i, b), weight)
        h_bar += weight * load(fields.C, (i, b))
        add_to(C_bar, (i, b), work.h[i] * weight)
        for c in range(P):
            add_to(C_bar, (c, b), work.A[i, c] * weight)
    own_bar = splat(0.0)
    for c in range(0, len(s), WIDTH):
        own, variances, covariances = splat(fields.variance[i]), load(fields.variance, c), load(fields.C, (i, c))
        A_bar = times_covariance(pull_bar, i, fields, c)
        both, bend = slopes(model.activation, own, variances, covariances)
        add_to(C_bar, (P + 1, c), A_bar * both + total(h_bar) * bend)
        if model.activation == ERF:
            bars = _erf_slopes_back(own, variances, covariances, A_bar * load(s, c), total(h_bar) * load(s, c))
            own_bar += bars[0]
            add_to(C_bar, (P, c), bars[1])
            add_to(C_bar, (i, c), bars[2])
    C_bar[P, i] += total(own_bar)
    C_bar[P + 1, i] -= eta * total(pulled)
    return -s[i] * total(pulled)


@subroutine
def _output_pull_back(model: Model, fields: Fields, i: int, weight: float, C_bar: Array) -> None:
    """Add the derivatives of weight × ⟨g_i Δ⟩ to C_bar, by Price's theorem."""
    P = len(fields.C)
    for c in range(0, len(fields.s), WIDTH):
        own, variances, covariances = splat(fields.variance[i]), load(fields.variance, c), load(fields.C, (i, c))
        share = weight * load(fields.s, c)
        both, bend = slopes(model.activation, own, variances, covariances)
        add_to(C_bar, (i, c), share * both)
        add_to(C_bar, (P, c), 0.5 * share * slopes(model.activation, variances, own, covariances)[1])
        add_to(C_bar, (P + 1, c), weight * product(model.activation, own, variances, covariances))
        C_bar[P, i] += 0.5 * total(share * bend)


@inline
def _drift_back(
    model: Model, work: Workspace, adjoint: Adjoint, rates: tuple[float, float, float, float], state: Array, out: Array
) -> tuple[float, float]:
    """Eq. (8): the derivative of Σ adjoint.stage × drift by the state. Returns those by η and γ."""
    K, P, C_bar, stage = model.K, model.K + model.M, adjoint.C_bar, adjoint.stage
    eta, gamma, eta_v, gamma_v = rates
    couple(model, work, state)
    gamma_bar = splat(0.0)
    for b in range(0, state.shape[1], WIDTH):
        for a in range(P + 2):
            store(C_bar, (a, b), 0.0)
        for i in range(K):
            counted = load(stage, (i, b)) * load(adjoint.terms_per_entry, b)
            store(adjoint.pull_bar, (i, b), counted)
            store(out, (i, b), -gamma * counted)
            gamma_bar -= counted * load(state, (i, b))  # Eq. (11)
    eta_bar = _noise_back(model, work, adjoint, eta)
    for i in range(K):
        eta_bar += _pull_back(model, work, adjoint, i, eta)
        if eta_v != 0.0:
            _output_pull_back(model, work.fields, i, -eta_v * stage[K, i], C_bar)
    for i in range(K):
        for b in range(P):
            out[i, b] += (C_bar[i, b] + C_bar[b, i]) * (0.5 if b < K else 1.0)
        out[i, i] += C_bar[P, i]
        out[K, i] = C_bar[P + 1, i] - gamma_v * stage[K, i]
    return eta_bar, total(gamma_bar)


@kernel
def error_gradient(model: Model, clean: Workspace, state: Array, out: Array) -> None:
    """Eq. (9): the derivative of ε_g by the state, where the multipliers start."""
    couple(model, clean, state)
    s = clean.fields.s
    for i in range(model.K):
        for b in range(model.K + model.M):
            out[i, b] = s[i] * clean.A[i, b] * (0.5 if b < model.K else 1.0)
        out[i, i] += 0.5 * s[i] * clean.h[i]
        out[model.K, i] = output_pull(model, clean.fields, i)


@kernel
def retrace(model: Model, work: Workspace, rates: Rates, tape: Tape, adjoint: Adjoint, gradient: Array) -> None:
    """Take the multipliers back over a tape, adding to gradient: (segments, 2), by η and by γ."""
    terms = adjoint.terms
    for n in range(len(tape.states) - 1, -1, -1):
        alpha, step, segment = tape.times[n, 0], tape.times[n, 1], int(tape.times[n, 2])
        for done in range(1, STAGES):
            stage = STAGES - 1 - done
            combine(adjoint.zero, step, terms, _BACKWARD[done], done, adjoint.stage)
            now = rates_at(rates, segment, alpha + NODES[stage] * step)
            eta_bar, gamma_bar = _drift_back(model, work, adjoint, now, tape.states[n, stage], terms[done])
            gradient[segment, 0] += eta_bar
            gradient[segment, 1] += gamma_bar
        combine(adjoint.zero, 1.0, terms, _ONES, len(_ONES), terms[0])
