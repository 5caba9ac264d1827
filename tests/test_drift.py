"""The right-hand side of Eq. (3)."""

import numba
import numpy as np
import oracle
import pytest
from cases import drift_of
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad

import weightdecay as wd
from weightdecay.model.activations import relu
from weightdecay.model.averages.fields import SCRATCH_TABLE
from weightdecay.settings.activation import NAMES

seeds = st.integers(0, 2**32)


def test_reference_values():
    scenario = wd.Scenario(
        K=3, M=2, eta=0.7, gamma=0.01, sigma2=0.1, T=[[1.0, 0.3], [0.3, 2.0]],
        Q0=[[0.9, 0.2, -0.1], [0.2, 0.5, 0.15], [-0.1, 0.15, 1.3]], R0=[[0.4, 0.1], [-0.2, 0.3], [0.05, 0.6]],
    )  # fmt: skip
    dQ, dR, _ = drift_of(scenario)
    upper = [0.086161184873, -0.0661734505939, -0.0833930084691, -0.039714631697, -0.121318870859, 0.0318090077298]
    np.testing.assert_allclose(dQ[np.triu_indices(3)], upper, atol=1e-12)
    expected = [[0.255150001781, 0.21666447787], [0.238001421491, 0.280571456589], [0.215101115573, 0.22390466605]]
    np.testing.assert_allclose(dR, expected, atol=1e-12)
    assert wd.integrate(scenario, [0]).eps_g.item() == pytest.approx(0.693719106705, abs=1e-12)


@given(st.integers(1, 12), st.integers(1, 12), seeds)
def test_any_size_matches_numpy(K, M, seed):
    Q, R, T = oracle.random_overlaps(np.random.default_rng(seed), K, M)
    dQ, dR, _ = drift_of(wd.Scenario(K=K, M=M, eta=0.9, gamma=-0.03, sigma2=0.2, Q0=Q, R0=R, T=T))
    np.testing.assert_allclose(np.hstack([dQ, dR]), np.hstack(oracle.drift(Q, R, T, 0.9, -0.03, 0.2)), atol=1e-12)
    assert (dQ == dQ.T).all()


def vectors_for(case, rng):
    vectors = rng.standard_normal((5, 6)) / np.sqrt(6)  # three students, then two teachers
    if case == "parallel":
        vectors[1], vectors[2] = 2 * vectors[0], -vectors[3]
    elif case == "nearly parallel":
        vectors[1], vectors[2] = vectors[0] + 1e-6 * vectors[1], vectors[3] + 1e-4 * vectors[2]
    elif case == "in a plane":
        vectors[:, 2:] = 0
    return vectors


MIXED = [("erf", "relu"), ("relu", "gelu"), ("tanh", "square"), ("linear", "erf")]


@pytest.mark.parametrize(("activation", "teacher"), [*zip(NAMES, NAMES, strict=True), *MIXED])
@pytest.mark.parametrize("case", ["general", "parallel", "nearly parallel", "in a plane"])
@pytest.mark.parametrize(("hidden_sigma2", "dropout"), [(0, 0), (0.3, 0.25)])
def test_matches_gaussian_sampling(activation, teacher, case, hidden_sigma2, dropout):
    rng, count, h = np.random.default_rng(1), 200_000, oracle.ACTIVATIONS[teacher][0]
    vectors, v, u = vectors_for(case, rng), np.array([1.0, -0.6, 0.8]), np.array([1.3, 0.7])
    C, (g, slope) = vectors @ vectors.T, oracle.ACTIVATIONS[activation]
    scenario = wd.Scenario(
        K=3, M=2, eta=1.5, sigma2=0.2, hidden_sigma2=hidden_sigma2, eta_v=0.5, v0=v, v_teacher=u, batch=2,
        activation=activation, teacher_activation=teacher, dropout=dropout, Q0=C[:3, :3], R0=C[:3, 3:], T=C[3:, 3:],
    )  # fmt: skip
    x, y = np.hsplit(rng.standard_normal((count, 6)) @ vectors.T, [3])
    label = h(y + np.sqrt(hidden_sigma2) * rng.standard_normal(y.shape)) @ u + np.sqrt(0.2) * rng.standard_normal(count)
    kept = (rng.random(x.shape) >= dropout) / (1 - dropout)
    error = (label - (kept * g(x)) @ v)[:, None]
    step = (1.5 * v * kept * slope(x) * error)[:, :, None]
    samples = [
        step * x[:, None] + (step * x[:, None]).mT + step * step.mT / 2,
        step * y[:, None],
        0.5 * kept * g(x) * error,
        (h(y) @ u - g(x) @ v) ** 2 / 2,
    ]
    for exact, sample in zip([*drift_of(scenario), wd.integrate(scenario, [0]).eps_g.item()], samples, strict=True):
        assert (np.abs(exact - sample.mean(axis=0)) <= 4.5 * sample.std(axis=0) / np.sqrt(count) + 1e-12).all()


@numba.njit
def four_fields(tables):
    return relu.four_fields(tables, 0, 1, 2, 3)


def tallis_and_plackett(S):
    """⟨θ(u₁) θ(u₂) u₃⁺ u₄⁺⟩ by another route, which needs a matrix of full rank."""

    def density(S, k, q):
        pair, rest = [k, q], [n for n in range(4) if n not in (k, q)]
        block = S[np.ix_(pair, pair)]
        given = S[np.ix_(rest, rest)] - S[np.ix_(rest, pair)] @ np.linalg.solve(block, S[np.ix_(pair, rest)])
        both_positive = 1 / 4 + np.arcsin(given[0, 1] / np.sqrt(given[0, 0] * given[1, 1])) / (2 * np.pi)
        return both_positive / (2 * np.pi * np.sqrt(np.linalg.det(block)))

    def growth(t):
        return sum(S[k, q] * density(t * S + (1 - t) * np.eye(4), k, q) for k in range(4) for q in range(k))

    pairs = [(k, q) for k in range(4) for q in range(4) if q != k]
    boundary = sum(S[2, k] * (S[3, q] - S[k, q] * S[3, k]) * density(S, k, q) for k, q in pairs)
    return S[2, 3] * (1 / 16 + quad(growth, 0, 1, epsabs=1e-12, limit=200)[0]) + boundary


@given(seeds, st.sampled_from([1, 0.1, 0.01]))
def test_relu_four_field_average_matches_another_formula(seed, angle):
    vectors = np.random.default_rng(seed).standard_normal((4, 5))
    vectors[2:] = vectors[:2] + angle * vectors[2:]  # as when students near their teachers
    S = np.corrcoef(np.hstack([vectors, -vectors]))
    tables = np.array([*[S] * (SCRATCH_TABLE + 1), np.sqrt(1 - S**2), np.pi - np.arccos(S)])
    assert four_fields(tables) == pytest.approx(tallis_and_plackett(S), abs=1e-9)


@pytest.mark.parametrize("distance", [1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 0])
@pytest.mark.parametrize("sharing", [False, True])
def test_relu_gradient_noise_vanishes_with_the_error(distance, sharing):
    """⟨θ θ Δ²⟩ lies between 0 and ⟨Δ²⟩, although each of its terms stays near 1."""
    scenario = wd.Scenario(K=3, eta=1, activation="relu", start="near_teacher", start_scale=distance)
    if sharing:  # two students make up one teacher
        teachers = np.eye(2, 5)
        students = [[0.5], [0.5], [1]] * teachers[[0, 0, 1]] + distance * np.random.default_rng(0).normal(size=(3, 5))
        scenario = scenario.replace(M=2, Q0=students @ students.T, R0=students @ teachers.T)
    noise = (drift_of(scenario.replace(eta=2))[0] - 2 * drift_of(scenario)[0]) / 2
    square = 2 * wd.integrate(scenario, [0]).eps_g.item()
    assert noise.min() > 0.01 * square - 2e-14
    assert noise.max() < square + 2e-14
