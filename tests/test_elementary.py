"""The vector functions and random numbers that every kernel rests on."""

import os
import subprocess
import sys

import numba
import numpy as np
import oracle
import pytest
from scipy import special, stats

import weightdecay as wd
from weightdecay.compiled import elementary, sampling
from weightdecay.compiled.lanes import WIDTH, load, store
from weightdecay.model.activations import tanh

COUNT = 40_000
rng = np.random.default_rng(0)


@numba.njit
def evaluate(x, y, out):
    for n in range(0, len(x), WIDTH):
        a, b = load(x, n), load(y, n)
        store(out, (0, n), elementary.asin(a))
        store(out, (1, n), elementary.atan2(b, a))
        store(out, (2, n), elementary.exp(a))
        store(out, (3, n), elementary.log(a))
        store(out, (4, n), elementary.sin_cos(a)[0])
        store(out, (5, n), elementary.sin_cos(a)[1])
        store(out, (6, n), elementary.erf_and_gaussian(a)[0])
        store(out, (7, n), elementary.rough_erf_and_gaussian(a)[0])
        store(out, (8, n), elementary.rough_erf_and_gaussian(a)[1])
        store(out, (9, n), elementary.expm1(a))
        store(out, (10, n), tanh.response(a)[0])


def signed(low, high):
    return rng.choice([-1, 1], COUNT) * np.geomspace(low, high, COUNT)


ALL_SIZES = np.r_[np.linspace(-10, 10, COUNT), signed(1e-300, 1e6), np.zeros(WIDTH)]
NEAR_ONE = 1 - np.geomspace(1e-16, 1, COUNT)


@pytest.mark.parametrize(
    ("row", "exact", "x", "relative", "absolute"),
    [
        (0, np.arcsin, np.r_[np.linspace(-1, 1, COUNT), signed(1e-300, 1), NEAR_ONE], 1e-15, 0),
        (1, lambda x: np.arctan2(0.7, x), signed(1e-9, 1e9), 1e-15, 0),
        (2, np.exp, np.linspace(-700, 700, COUNT), 1e-15, 0),
        (3, np.log, np.r_[np.geomspace(1e-300, 1e300, COUNT), np.linspace(0.5, 2, COUNT)], 1e-15, 0),
        (4, np.sin, np.linspace(-np.pi / 4, np.pi / 4, COUNT), 1e-15, 0),
        (5, np.cos, np.linspace(-np.pi / 4, np.pi / 4, COUNT), 1e-15, 0),
        (6, lambda x: special.erf(x / np.sqrt(2)), ALL_SIZES, 1e-15, 0),
        (7, lambda x: special.erf(x / np.sqrt(2)), ALL_SIZES, 3e-10, 0),
        (8, lambda x: np.exp(-(x**2) / 2), np.linspace(-10, 10, COUNT), 0, 3e-10),
        (9, np.expm1, ALL_SIZES.clip(max=700), 1e-15, 0),
        (10, np.tanh, ALL_SIZES, 1e-15, 0),
    ],
    ids=["asin", "atan2", "exp", "log", "sin", "cos", "erf", "rough erf", "rough gaussian", "expm1", "tanh"],
)
def test_error_is_within_its_bound(row, exact, x, relative, absolute):
    out = np.empty((11, len(x)))
    evaluate(x, np.full(len(x), 0.7), out)
    np.testing.assert_allclose(out[row], exact(x), rtol=relative, atol=absolute)


@pytest.mark.parametrize("method", ["overlaps", "weights"])
@pytest.mark.parametrize("activation", ["erf", "tanh", "gelu"])
def test_a_network_that_decay_has_shrunk_is_as_small_as_in_numpy(activation, method):
    """With both layers small, each drives the other, so an error in g(0) would hold both of them up."""
    N, replicas, alpha, eta, gamma = 20, 64, 200, 0.5, 1.0
    scenario = wd.Scenario(K=1, eta=eta, eta_v=eta, gamma=gamma, gamma_v=gamma, activation=activation)
    Q = wd.simulate(scenario, [alpha], N=N, replicas=replicas, method=method).Q.values

    (g, slope), random = oracle.ACTIVATIONS[activation], np.random.default_rng(1)
    J, v = np.zeros((replicas, N)), np.ones(replicas)
    J[:, 1] = np.sqrt(scenario.overlaps().Q[0, 0])  # the teacher is the first axis
    for _ in range(alpha * N):
        inputs = random.standard_normal((replicas, N))
        x = (J * inputs).sum(axis=1)
        error = g(inputs[:, 0]) - v * g(x)
        J = (1 - gamma / N) * J + (eta / N) * (v * slope(x) * error)[:, None] * inputs
        v = (1 - gamma / N) * v + (eta / N) * g(x) * error
    expected = np.log10((J * J).sum(axis=1))

    assert expected.mean() < -100
    assert np.log10(Q).mean() == pytest.approx(expected.mean(), abs=expected.std())


@numba.njit
def words_and_normals(stream, words, normals):
    same = stream.copy()
    sampling.fill_normal(stream, normals, 0, len(normals))
    for n in range(len(words)):
        store(words, n, sampling._random_bits(same))
    return (same == stream).all()


@pytest.mark.parametrize("pairs", [1, 2, 3, 100_000])
def test_normals_are_box_and_mullers_to_single_precision(pairs):
    stream = np.random.SeedSequence(pairs).generate_state(4 * WIDTH, np.uint64).reshape(4, WIDTH)
    stream[0, :2], stream[3, 0] = 0, 2**64 - 1  # a first word of all ones, for the largest radius
    words, normals = np.empty((pairs, WIDTH), np.uint64), np.full((2 * pairs + 2, WIDTH), np.nan)
    assert words_and_normals(stream, words, normals[:-2])
    radius = np.sqrt(-2 * np.log1p(-1.0 * (words >> 26) / 2**38))
    angle = (((words >> 2) & 0xFFFFFF) + 0.5) * (np.pi / 2**25)
    exact = np.stack([np.sin(angle) * (-1.0) ** (words & 1), np.cos(angle) * (-1.0) ** ((words >> 1) & 1)], axis=1)
    error = np.abs(normals[:-2].reshape(exact.shape) - radius[:, None] * exact).max(axis=1)
    assert (error < 6e-7 * radius + 1e-7 / radius).all()
    assert radius[0, 0] > 7.2
    assert np.isnan(normals[-2:]).all()


@numba.njit
def draw(stream, freedom, normals, lengths, signs):
    sampling.fill_normal(stream, normals, 0, len(normals))
    sampling.fill_signs(stream, signs, len(signs))
    for n in range(len(lengths)):
        store(lengths, n, sampling.chi(stream, freedom, load(normals, n)))


@pytest.mark.parametrize("freedom", [1, 2, 3, 10, 994, 10**9])
def test_draws_follow_their_distributions(freedom):
    stream = np.random.SeedSequence(freedom).generate_state(4 * WIDTH, np.uint64).reshape(4, WIDTH)
    normals, lengths, signs = np.empty((3, 100_000, WIDTH))
    draw(stream, freedom, normals, lengths, signs)
    assert stats.kstest(normals.ravel(), "norm").pvalue > 1e-3
    assert stats.kstest(lengths.ravel() ** 2, stats.chi2(freedom).cdf).pvalue > 1e-3
    assert set(np.unique(signs)) == {-1, 1}
    for series in (normals, normals**2, signs):  # neighbours in time, and in lanes
        columns = np.hstack([series[::2], series[1::2]])
        assert np.abs(np.corrcoef(columns.T) - np.eye(2 * WIDTH)).max() < 5 / np.sqrt(len(columns))


@numba.njit
def first_normals(keys, out):
    stream = np.empty((4, WIDTH), np.uint64)
    for index in range(len(out)):
        sampling.seed_item(stream, load(keys, 0), index)
        sampling.fill_normal(stream, out[index], 0, 2)


def test_neighbouring_items_of_a_training_set_are_independent():
    out = np.empty((50_000, 2, WIDTH))
    first_normals(np.random.SeedSequence(0).generate_state(WIDTH, np.uint64), out)
    assert stats.kstest(out.ravel(), "norm").pvalue > 1e-3
    assert abs(np.corrcoef(out[:-1].ravel(), out[1:].ravel())[0, 1]) < 5 / np.sqrt(out.size)


def test_a_cpu_without_wide_vectors_gets_the_same_answers(tmp_path):
    script = """
import weightdecay as wd
scenario = wd.Scenario(K=4, M=3, eta=0.5, gamma=0.01, sigma2=0.1, start_scale=0.1)
for result in (
    wd.integrate(scenario, [30]),
    wd.integrate(scenario.replace(activation="relu"), [30]),
    wd.simulate(scenario, [5], N=50, replicas=2),
):
    print(*result.eps_g.values.ravel())
"""

    def answers(**cpu):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | cpu
        return np.array(subprocess.check_output([sys.executable, "-c", script], env=environment).split(), float)

    np.testing.assert_allclose(answers(NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=str(tmp_path)), answers(), rtol=1e-8)
