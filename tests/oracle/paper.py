"""Saad and Rattray's own model: erf units, white inputs, and SGD on the hidden layer."""

from itertools import pairwise

import numpy as np
from scipy.integrate import solve_ivp


def mean_square(C, s, xp=np):
    """⟨(Σ s_a erf(u_a/√2))²⟩ for covariances C of shape (..., P, P)."""
    scale = 1 / xp.sqrt(1 + xp.diagonal(C, axis1=-2, axis2=-1))
    return (2 / np.pi) * xp.arcsin(C * scale[..., :, None] * scale[..., None, :]) @ s @ s


def covariance(Q, R, T, xp=np):
    return xp.block([[Q, R], [R.T, T]]), np.repeat([-1.0, 1.0], R.shape)


def eps_g(Q, R, T, xp=np):
    return mean_square(*covariance(Q, R, T, xp), xp) / 2


def averages(Q, R, T, sigma2, xp=np):
    """G and V for erf units. `xp` is NumPy, or JAX's for the benchmarks."""
    K = len(Q)
    C, s = covariance(Q, R, T, xp)
    d = 1 + xp.diagonal(C)
    determinant = d[:K, None] * d - C[:K] ** 2
    A = (2 / np.pi) * s / xp.sqrt(determinant)
    G = A - ((A * C[:K]).sum(1) / d[:K])[:, None] * np.eye(K, len(C))
    i, k = np.triu_indices(K)
    on_i = (d[k, None] * C[i] - C[i, k][:, None] * C[k]) / determinant[i, k][:, None]
    on_k = (d[i, None] * C[k] - C[i, k][:, None] * C[i]) / determinant[i, k][:, None]
    S = C - on_i[:, :, None] * C[i][:, None, :] - on_k[:, :, None] * C[k][:, None, :]
    v = (2 / np.pi) / xp.sqrt(determinant[i, k]) * (sigma2 + mean_square(S, s, xp))
    pair = np.zeros((K, K), int)
    pair[i, k] = pair[k, i] = range(len(i))
    return G, v[pair]


def drift(Q, R, T, eta, gamma, sigma2, xp=np):
    """Eq. (3) for erf units."""
    G, V = averages(Q, R, T, sigma2, xp)
    K, F = len(Q), G @ covariance(Q, R, T, xp)[0]
    return eta * (F[:, :K] + F[:, :K].T) + eta**2 * V - 2 * gamma * Q, eta * F[:, K:] - gamma * R


def trajectory(Q, R, T, eta, gamma, sigma2, alpha, knots=(), rtol=1e-12, atol=1e-15, **options):
    """ε_g at `alpha` by SciPy. η and γ are numbers, or functions that are smooth between `knots`."""
    K = len(Q)
    state, errors, alpha = np.hstack([Q, R]).ravel(), [], np.asarray(alpha, float)
    edges = [0.0, *(knot for knot in knots if 0 < knot < alpha[-1]), alpha[-1]]
    for start, stop in pairwise(edges):

        def right_side(t, y, last=np.nextafter(stop, 0)):  # noqa: B008
            rates = [float(rate(min(t, last))) if callable(rate) else rate for rate in (eta, gamma)]
            y = y.reshape(K, -1)
            return np.hstack(drift(y[:, :K], y[:, K:], T, *rates, sigma2)).ravel()

        wanted = alpha[len(errors) : np.searchsorted(alpha, stop, side="right")]
        times = np.union1d(wanted, [stop])
        states = solve_ivp(right_side, (start, stop), state, "DOP853", times, rtol=rtol, atol=atol, **options).y.T
        errors += [eps_g(*np.hsplit(y.reshape(K, -1), [K]), T) for y in states[: len(wanted)]]
        state = states[-1]
    return np.array(errors)


def specialization(R, T):
    """For positive output weights, and students that overlap positively with their teachers."""
    A = R @ np.linalg.pinv(np.asarray(T, float))
    return np.ptp(A - A.mean(axis=-2, keepdims=True), axis=-1).max(axis=-1)


def random_overlaps(rng, K, M):
    vectors = rng.standard_normal((K + M, K + M + 2)) / np.sqrt(K + M + 2)
    C = vectors @ vectors.T
    return C[:K, :K], C[:K, K:], C[K:, K:]
