"""A bound on the fastest rate of the equations, which sets the longest explicit step that is stable."""

import numpy as np

from ...compiled.jit import inline, subroutine
from ...compiled.lanes import Array
from ...model.averages.fields import CURVATURE, PRODUCT, SLOPES
from ...model.system import System


@inline
def _apply_absolute_L(system: System, vector: Array, out: Array) -> None:
    """Write |L| times a vector into `out`, for the L of the shell with the largest λ."""
    terms, top_eigenvalue = system.terms, system.shells[0, 0]
    for a in range(system.moving):
        out[a] = 0.0
        for b in range(system.moving):
            out[a] += abs(terms.L0[a, b] + top_eigenvalue * terms.L1[a, b]) * vector[b]


@inline
def _rate_of_vectors(system: System, mode: Array) -> float:
    """Return a bound on the eigenvalues of L.

    For any positive vector p, the largest ratio (|L| p)_a / p_a is such a bound, and so is the root of the largest
    (|L|² p)_a / p_a. The second is far tighter where weights and momenta drive each other at very different rates.
    mode[0] holds p, and each call takes it one step of a power iteration nearer to the best one. The rest is scratch.
    """
    p, image, second_image = mode[0], mode[1], mode[2]
    _apply_absolute_L(system, p, image)
    _apply_absolute_L(system, image, second_image)
    bound = square_bound = 1e-300
    for a in range(system.moving):
        bound, square_bound = max(bound, image[a] / p[a]), max(square_bound, second_image[a] / p[a])
    largest = 0.0
    for a in range(system.moving):
        p[a] += image[a] / bound
        largest = max(largest, p[a])
    for a in range(system.moving):
        p[a] = max(p[a] / largest, 1e-3) if largest < np.inf else 1.0
    return float(min(bound, np.sqrt(square_bound)))


@inline
def _rate_of_output_weights(system: System) -> float:
    """Return a bound on the rates of the output weights at fixed hidden weights. It is the trace of η_v ⟨g_i g_k⟩."""
    fields, trace = system.fields, 0.0
    for i in range(fields.K):
        trace += system.eta_v[i] * fields.tables[PRODUCT, i, i]
    return float((1.0 + fields.conditions[0].gain_variance) * trace + abs(system.rule[0].gamma_v))


@inline
def _rate_between_layers(system: System) -> float:
    """Return the fastest rate at which a unit's two layers drive each other.

    With h = ⟨g'_i Δ ξ⟩, a change of v_i moves J_i at the rate η h, and a change of J_i along h moves v_i at the rate
    η_v |h|. Together they grow or shrink at √(η η_v) |h|. For small weights this is the only rate that is not small.
    """
    fields, C, tables, fastest = system.fields, system.fields.C, system.fields.tables, 0.0
    h = fields.pair_weights[0]  # By Stein's lemma, h is a combination of the vectors with these coefficients.
    for i in range(fields.K):
        for a in range(fields.P):
            h[a] = fields.s[a] * tables[SLOPES, i, a]
        for a in range(fields.P):
            h[i] += fields.s[a] * tables[CURVATURE, i, a]
        square = 0.0
        for a in range(fields.P):
            for b in range(fields.P):
                square += h[a] * C[a, b] * h[b]
        fastest = max(fastest, system.eta[i] * system.eta_v[i] * system.shells[0, 0] * square)
    return float(np.sqrt(fastest))


@subroutine
def fastest_rate(system: System, mode: Array) -> float:
    """Return the bound for the state whose drift was last taken. An overlap changes twice as fast as its vectors."""
    rate = 2 * _rate_of_vectors(system, mode) + system.rule[0].fastest_scalar_rate
    if system.fields.conditions[0].outputs_move:
        rate += _rate_of_output_weights(system) + 2 * _rate_between_layers(system)
    return float(rate)
