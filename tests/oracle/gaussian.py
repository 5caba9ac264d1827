"""Averages over Gaussian fields u with covariance C. The first K fields are the students', and g_a is g(u_a)."""

from functools import cache
from itertools import combinations, product
from math import asin, pi, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import erf, expit, ndtr


def swish(x):
    """Stands for an activation of the user's own."""
    return x * expit(x)


# Each activation with its derivative.
ACTIVATIONS = {
    "erf": (lambda x: erf(x / np.sqrt(2)), lambda x: np.sqrt(2 / np.pi) * np.exp(-(x**2) / 2)),
    "linear": (lambda x: x, np.ones_like),
    "relu": (lambda x: np.maximum(x, 0), lambda x: 1.0 * (x > 0)),
    "square": (np.square, lambda x: 2 * x),
    "tanh": (np.tanh, lambda x: 1 - np.tanh(x) ** 2),
    "gelu": (lambda x: x * ndtr(x), lambda x: ndtr(x) + x * np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)),
    "swish": (swish, lambda x: expit(x) * (1 + x * expit(-x))),
}
POLYNOMIALS = {"linear", "square"}


class OutOfReach(Exception):
    """The fields have grown too wide for the grid."""


class Averages(NamedTuple):
    gg: np.ndarray  # ⟨g_a g_b⟩
    slopes: np.ndarray  # ⟨g'_i g'_c⟩
    curvature: np.ndarray  # ⟨g''_i g_c⟩
    noise: np.ndarray  # ⟨g'_i g'_k g_a g_b⟩
    output_noise: np.ndarray | None  # ⟨g_i² g_a g_b⟩


def averages(student, teacher, C, K, output_noise=False):
    """All the averages that the equations need, for activations with these names."""
    if student == teacher == "erf":
        return _erf(C, K, output_noise)
    if student == teacher == "relu":
        return _relu(C, K, output_noise)
    return _on_a_grid([student] * K + [teacher] * (len(C) - K), C, K)


def _correlation(C):
    deviation = np.sqrt(np.diagonal(C, axis1=-2, axis2=-1))
    return np.clip(C / deviation[..., :, None] / deviation[..., None, :], -1, 1)


_w, _by_w = np.polynomial.legendre.leggauss(32)
_T, _BY_T = 1 - ((_w + 1) / 2) ** 3, 1.5 * ((_w + 1) / 2) ** 2 * _by_w  # nodes that crowd towards t = 1


def _four_signs(r):
    """⟨sgn u₀ sgn u₁ sgn u₂ sgn u₃⟩ by Plackett's integral, which switches on the correlations of u₀."""
    result = 0.0
    for j, a, b in ((1, 2, 3), (2, 1, 3), (3, 1, 2)):
        r0j, r0a, r0b = (r[..., 0, n, None] * _T for n in (j, a, b))
        rja, rjb, rab = r[..., j, a, None], r[..., j, b, None], r[..., a, b, None]
        left = 1 - r0j**2
        ua, ub = r0a - r0j * rja, r0b - r0j * rjb
        spread = np.maximum((1 - rja**2 - ua**2 / left) * (1 - rjb**2 - ub**2 / left), 1e-300)
        partial = np.clip((rab - rja * rjb - ua * ub / left) / np.sqrt(spread), -1, 1)
        result = result + r[..., 0, j] * ((np.arcsin(partial) / np.sqrt(left)) @ _BY_T)
    return (2 / pi) ** 2 * result


def _erf(C, K, output_noise):
    """erf(u/√2) is the mean of sgn(u + z) over a normal z, and its derivative is a Gaussian weight."""

    def gg(C):
        scale = 1 / np.sqrt(1 + np.diagonal(C, axis1=-2, axis2=-1))
        return (2 / pi) * np.arcsin(C * scale[..., :, None] * scale[..., None, :])

    d = 1 + C.diagonal()
    slopes = (2 / pi) / np.sqrt(d[:K, None] * d - C[:K] ** 2)
    pairs = np.stack(np.indices((K, K)), axis=-1)
    rows = C[pairs]
    tilted = C - rows.mT @ np.linalg.solve(np.eye(2) + C[pairs[..., :, None], pairs[..., None, :]], rows)
    squares = None
    if output_noise:
        i, a, b = np.indices((K, len(C), len(C)))
        four = np.stack([i, i, a, b], axis=-1)
        squares = _four_signs(_correlation(C[four[..., :, None], four[..., None, :]] + np.eye(4)))
    return Averages(gg(C), slopes, -slopes * C[:K] / d[:K, None], slopes[:, :K, None, None] * gg(tilted), squares)


def _relu(C, K, output_noise):
    """Every average is a moment of the fields over the region in which some of them are positive."""
    P, length = len(C), np.sqrt(np.maximum(C.diagonal(), 1e-300))
    correlation = (1 - 1e-14) * np.clip(C / np.outer(length, length), -1, 1)
    np.fill_diagonal(correlation, 1.0)

    @cache
    def covariance(zeros):
        """The covariance of the scaled fields, given that those in `zeros` vanish."""
        if not zeros:
            return correlation.tolist()
        S, j = covariance(zeros[:-1]), zeros[-1]
        return [[S[a][b] - S[a][j] * S[b][j] / max(S[j][j], 1e-30) for b in range(P)] for a in range(P)]

    @cache
    def moment(factors, positive, zeros=()):
        """⟨Π u[factors] Π θ(u[positive]) Π δ(u[zeros])⟩ over the density of the zeros, by Stein's lemma."""
        S = covariance(zeros)
        if not factors:
            scale = {a: sqrt(max(S[a][a], 1e-30)) for a in positive}
            pairs = sum(asin(min(max(S[a][b] / scale[a] / scale[b], -1), 1)) for a, b in combinations(positive, 2))
            four = _four_signs(correlation[np.ix_(positive, positive)]) if len(positive) == 4 else 0.0
            return (1 + 2 / pi * pairs + four) / 2 ** len(positive)
        first, *rest = factors
        result = sum(S[first][j] * moment((*rest[:n], *rest[n + 1 :]), positive, zeros) for n, j in enumerate(rest))
        for j in set(positive) - set(rest):
            others = tuple(a for a in positive if a != j)
            result += S[first][j] / sqrt(2 * pi * max(S[j][j], 1e-30)) * moment(tuple(rest), others, (*zeros, j))
        return result

    def table(shape, term):
        """`term` gives the fields that are factors, and those that are only gates."""
        terms = (term(*index) for index in product(*map(range, shape)))
        values = [moment(tuple(sorted(factors)), tuple(sorted({*factors, *gates}))) for factors, gates in terms]
        return np.reshape(values, shape)

    lengths = np.outer(length, length)
    sine = np.sqrt(1 - correlation[:K] ** 2)
    return Averages(
        lengths * table((P, P), lambda a, b: ((a, b), ())),
        table((K, P), lambda i, c: ((), (i, c))),
        sine * length / length[:K, None] / (2 * pi),
        lengths * table((K, K, P, P), lambda i, k, a, b: ((a, b), (i, k))),
        lengths * length[:K, None, None] ** 2 * table((K, P, P), lambda i, a, b: ((i, i, a, b), ()))
        if output_noise
        else None,
    )


@cache
def _grid(dimensions, polynomial, kinked):
    """Nodes and weights for standard normals, and the largest variance that they resolve."""
    if polynomial:
        axis, reach = np.polynomial.hermite_e.hermegauss(5), np.inf
    else:
        spacing = {2: 0.12, 3: 0.4}[dimensions]
        z = spacing * np.arange(-int(7 / spacing), int(7 / spacing) + 1)
        axis, reach = (z, np.exp(-(z**2) / 2)), 0.45 / spacing**2
    axes = [axis] * dimensions
    if kinked:  # along the first axis, each side of the kink gets a rule of its own
        z, weight = np.polynomial.legendre.leggauss(60 if dimensions == 2 else 20)
        z = np.r_[-3.5 * (z + 1), 3.5 * (z + 1)]
        axes[0] = z, np.r_[weight, weight] * np.exp(-(z**2) / 2)
    nodes = np.reshape(np.meshgrid(*(z for z, _ in axes)), (dimensions, -1))
    weights = np.prod(np.meshgrid(*(weight for _, weight in axes)), axis=0).ravel()
    kept = (nodes**2).sum(axis=0) < 42
    return nodes[:, kept], weights[kept] / weights[kept].sum(), reach


def _on_a_grid(names, C, K):
    """By brute force. It takes polynomials, or else up to three fields of which at most one is a ReLU's."""
    P, deviation = len(C), np.sqrt(np.maximum(C.diagonal(), 1e-300))
    assert names.count("relu") <= 1
    nodes, weights, reach = _grid(P, set(names) <= POLYNOMIALS, "relu" in names)
    if not C.diagonal().max() <= reach:
        raise OutOfReach
    order = np.argsort([name != "relu" for name in names], kind="stable")
    left, root = (C / np.outer(deviation, deviation))[np.ix_(order, order)], np.zeros((P, P))
    for n in range(P):  # Cholesky's method, for a matrix that may be singular
        if left[n, n] > 1e-14:
            root[order, n] = column = np.clip(left[n] / np.sqrt(left[n, n]), -1, 1)
            left = left - np.outer(column, column)
    u = deviation[:, None] * root @ nodes
    g, slope = (np.array([ACTIVATIONS[name][n](row) for name, row in zip(names, u, strict=True)]) for n in (0, 1))
    weighted, products = weights * slope[:K], (g[:, None] * g).reshape(P * P, -1).T
    slopes = weighted @ slope.T
    # By Stein's lemma, ⟨u_i g'_i g_c⟩ = C_ii ⟨g''_i g_c⟩ + C_ic ⟨g'_i g'_c⟩.
    curvature = ((weighted * u[:K]) @ g.T - C[:K] * slopes) / deviation[:K, None] ** 2
    return Averages(
        (weights @ products).reshape(P, P),
        slopes,
        curvature,
        ((weighted[:, None] * slope[:K]).reshape(K * K, -1) @ products).reshape(K, K, P, P),
        ((weights * g[:K] ** 2) @ products).reshape(K, P, P),
    )
