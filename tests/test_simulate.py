import numpy as np
import oracle
import pytest
import xarray as xr
from cases import BASE, fig1, worst_deviation
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import weightdecay as wd
from weightdecay.layout import finite_model
from weightdecay.parallel import thread_map
from weightdecay.settings import costs
from weightdecay.settings.monte_carlo import MonteCarlo
from weightdecay.solvers.simulation import replicas as monte_carlo

METHODS = ["overlaps", "weights"]


def numpy_sgd(scenario, N, steps, replicas, train_size=None):
    """Eq. (2) on weights. Returns Q, R and v, and the training error if there is a set."""
    rng, (Q, R, T), K = np.random.default_rng(7), scenario.overlaps(), scenario.K
    g, slope = oracle.ACTIVATIONS[scenario.activation]
    vectors = np.linalg.cholesky(np.block([[Q, R], [R.T, T]])) @ np.eye(len(Q) + len(T), N)
    J, B, v = np.tile(vectors[:K], (replicas, 1, 1)), vectors[K:], np.full((replicas, K), scenario.output_weights()[0])

    def examples(count):
        inputs = rng.standard_normal((replicas, count, N))
        return inputs, g(inputs @ B.T).sum(-1) + np.sqrt(scenario.sigma2) * rng.standard_normal((replicas, count))

    fixed = examples(train_size or 1)
    for _ in range(steps):
        chosen = np.arange(replicas)[:, None], rng.integers(train_size or 1, size=(replicas, scenario.batch))
        inputs, labels = (fixed[0][chosen], fixed[1][chosen]) if train_size else examples(scenario.batch)
        x = inputs @ J.mT
        error = (labels - (g(x) * v[:, None]).sum(-1))[..., None] / (N * scenario.batch)
        J = (1 - scenario.gamma / N) * J + scenario.eta * (v[:, None] * slope(x) * error).mT @ inputs
        v = (1 - scenario.gamma_v / N) * v + scenario.eta_v * (g(x) * error).sum(1)
    return J @ J.mT, J @ B.T, v, ((fixed[1] - (g(fixed[0] @ J.mT) * v[:, None]).sum(-1)) ** 2).mean(1) / 2


def assert_same_distribution(first, second):
    first, second = (np.reshape(samples, (len(samples), -1)).T for samples in (first, second))
    assert min(stats.ks_2samp(*pair).pvalue for pair in zip(first, second, strict=True)) > 2e-4


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("N", "changes"),
    [
        (10, {"gamma": 0.2, "sigma2": 0.1}),
        (5, {"eta": 2.0}),  # one direction outside the span
        (7, {"batch": 3, "eta": 3.0, "gamma": 0.1, "eta_v": 1.0, "gamma_v": 0.2}),
        (8, {"activation": "relu", "eta": 0.3, "eta_v": 0.2, "sigma2": 0.1}),
    ],
)
def test_both_methods_match_literal_sgd_in_distribution_at_small_N(method, N, changes):
    scenario = BASE.replace(**changes)
    result = wd.simulate(scenario, [3], N=N, replicas=8000, method=method).isel(alpha=0)
    for name, expected in zip("QRv", numpy_sgd(scenario, N, 3 * N, 20_000), strict=False):
        assert_same_distribution(result[name].values, expected)


def test_a_fixed_training_set_matches_literal_sgd():
    scenario = BASE.replace(sigma2=0.3, gamma=0.02)
    result = wd.simulate(scenario, [0, 20], N=8, replicas=8000, method="weights", train_size=6)
    Q, R, _, eps_train = numpy_sgd(scenario, 8, 160, 8000, train_size=6)
    for name, expected in (("Q", Q), ("R", R), ("eps_train", eps_train)):
        assert_same_distribution(result[name].values[:, -1], expected)
    assert result.eps_train[:, 0].mean().item() == pytest.approx(result.eps_g[0, 0].item() + 0.3 / 2, rel=0.03)


@pytest.mark.parametrize("options", [{}, {"method": "weights"}, {"method": "weights", "inputs": "binary"}], ids=str)
def test_approaches_the_ode_as_N_grows(options):
    scenario = BASE.replace(eta=wd.Schedule.lines([0, 4], [2, 0.5]), gamma=wd.Schedule.steps([0, 2], [0.3, -0.05]))
    theory = wd.integrate(scenario, [2, 5])

    def distance(N):
        result = wd.simulate(scenario, [2, 5], N=N, replicas=32, **options)
        return float(np.sqrt(((result.R - theory.R) ** 2).mean() + ((result.Q - theory.Q) ** 2).mean()))

    assert distance(1600) == pytest.approx(distance(100) / 4, rel=0.3)
    assert distance(1600) < 0.02


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("common", "setting"),
    [
        ({}, {"gamma": 0.05}),
        ({}, {"sigma2": 0.3}),
        ({}, {"hidden_sigma2": 0.3}),
        ({"activation": "relu"}, {"hidden_sigma2": 0.3}),
        ({}, {"activation": "relu"}),
        ({"eta": 0.3}, {"activation": "linear"}),
        ({"sigma2": 0.2}, {"batch": 3}),
        ({"activation": "relu", "eta": 1.5}, {"batch": 2}),  # changes nothing but ReLU's η² term
        ({}, {"v0": [1.4, 0.6]}),
        ({}, {"v_teacher": [1.5, 0.5]}),
        ({}, {"eta_v": 1.0}),
        ({"eta_v": 0.5, "activation": "relu"}, {"gamma_v": wd.Schedule.steps([0, 2], [0, 0.2])}),
        ({}, {"T": "graded"}),
        ({}, {"T": "correlated"}),
    ],
    ids=str,
)
def test_each_setting_agrees_with_the_ode_and_would_not_if_it_were_dropped(method, common, setting):
    without = BASE.replace(**common)
    scenario = without.replace(**setting)
    simulated = wd.simulate(scenario, [1, 4], N=50_000 if method == "overlaps" else 700, replicas=32, method=method)
    assert worst_deviation(simulated, wd.integrate(scenario, [1, 4])) < 4.5
    assert worst_deviation(simulated, wd.integrate(without, [1, 4])) > 9


@pytest.mark.parametrize(
    ("student", "teacher"), [("erf", "relu"), ("relu", "erf"), ("linear", "erf"), ("relu", "linear")]
)
def test_a_teacher_with_another_activation(student, teacher):
    """The training error on a large set is a plain average, with no formula for ε_g in it."""
    scenario = BASE.replace(eta=0.3, activation=student, teacher_activation=teacher, v_teacher=[1, -0.5])
    result = wd.simulate(scenario, [0, 10], N=20, replicas=8, method="weights", train_size=200_000)
    np.testing.assert_allclose(result.eps_train, result.eps_g, rtol=0.03)
    assert (result.eps_g[:, 1] < result.eps_g[:, 0]).all()
    chain = wd.simulate(scenario, [10], N=20, replicas=4000)
    weights = wd.simulate(scenario, [10], N=20, replicas=4000, method="weights", seed=1)
    assert_same_distribution(chain.eps_g.values, weights.eps_g.values)


@given(st.sampled_from(METHODS), st.integers(1, 20), st.integers(1, 3), st.integers(0, 2**63 - 1))
def test_a_replica_depends_on_the_seed_and_its_index_alone(method, replicas, threads, seed):
    def simulate(alpha, replicas, seed=seed):
        return wd.simulate(BASE, alpha, N=20, replicas=replicas, method=method, seed=seed)

    many = simulate([1, 2.5, 4], 24)
    (few,) = thread_map(lambda _: simulate([4], replicas), [None], threads)
    xr.testing.assert_equal(few, many.sel(replica=few.replica, alpha=few.alpha))
    assert len(np.unique(many.eps_g[:, -1])) == 24
    assert not np.isin(simulate([4], 8, seed ^ 1).eps_g, many.eps_g).any()


@pytest.mark.parametrize("options", [{}, {"method": "weights", "train_size": 30}], ids=str)
def test_cutting_a_run_into_slices_changes_nothing(options, monkeypatch):
    whole = wd.simulate(BASE, [0, 0.01, 1, 1.01, 3], N=20, replicas=3, **options)
    monkeypatch.setattr(costs, "PAUSE_SECONDS", 2e-6)
    xr.testing.assert_identical(wd.simulate(BASE, [0, 0.01, 1, 1.01, 3], N=20, replicas=3, **options), whole)


def test_a_set_too_large_to_keep_gives_the_same_result(monkeypatch):
    options = {"N": 21, "replicas": 2, "method": "weights", "train_size": 30}
    stored = wd.simulate(BASE.replace(sigma2=0.1, hidden_sigma2=0.1), [1, 9], **options)
    monkeypatch.setattr("weightdecay.settings.monte_carlo.MAX_STORED_SET", 0)
    xr.testing.assert_identical(wd.simulate(BASE.replace(sigma2=0.1, hidden_sigma2=0.1), [1, 9], **options), stored)


@pytest.mark.parametrize("method", METHODS)
def test_starts_from_the_scenarios_overlaps_even_if_they_are_singular(method):
    vectors = np.array([[1.0, 2, 0], [2, 4, 0], [0, 0, 0], [1, 0, 1], [1, 0, 1]])
    C = vectors @ vectors.T / 5
    scenario = wd.Scenario(K=3, M=2, eta=0.5, Q0=C[:3, :3], R0=C[:3, 3:], T=C[3:, 3:])
    result = wd.simulate(scenario, [0, 5], N=30, replicas=2, method=method)
    np.testing.assert_allclose(np.hstack([result.Q[0, 0], result.R[0, 0]]), C[:3], atol=1e-12)
    assert result.status == 0


def test_the_chain_survives_collapsed_students_and_perfect_learning():
    trapped = wd.simulate(fig1(gamma=0.05), [3000], N=50, replicas=8)
    assert np.ptp(trapped.Q.values, axis=(1, 2, 3)).max() < 1e-12
    learnt = wd.simulate(BASE, np.linspace(0, 20_000, 21), N=20, replicas=8)
    assert (learnt.eps_g >= 0).all()
    assert learnt.eps_g[:, -1].max() < 1e-14


def test_trapped_students_that_wander_together_do_not_escape():
    result = wd.simulate(wd.Scenario(K=3, eta=1.4, gamma=0.3), [1000], N=100, replicas=16)
    assert np.ptp(result.R.values, axis=2).max() < 1e-6
    assert result.escape_alpha.isnull().all()


def test_escape_follows_the_ode_from_a_large_asymmetry_and_is_early_from_a_tiny_one():
    for scale, low, high in ((2e-2, 0.9, 1.1), (1e-12, 0, 0.3)):
        scenario = fig1(scale, eta=0.6)
        ratio = wd.simulate(scenario, [400], N=4000, replicas=8).escape_alpha.mean(skipna=False)
        assert low < ratio / wd.integrate(scenario, [5000]).escape_alpha < high


@pytest.mark.parametrize("method", METHODS)
def test_each_replica_can_draw_its_own_start(method):
    scenario = wd.Scenario(K=2, eta=1, start="drawn", v0={"draw": "normal", "size": 2, "K_power": -0.5})
    many, few = (wd.simulate(scenario, [0], N=50, replicas=n, method=method, start_per_replica=True) for n in (600, 3))
    xr.testing.assert_equal(few, many.sel(replica=few.replica))
    assert stats.kstest(many.R.values.ravel(), stats.norm(scale=(0.25 / 50) ** 0.5).cdf).pvalue > 1e-3
    assert stats.kstest(many.v.values.ravel(), stats.norm(scale=2**0.5).cdf).pvalue > 1e-3


@pytest.mark.parametrize("method", METHODS)
def test_diverged_replicas_are_flagged_and_nan(method):
    result = wd.simulate(BASE.replace(activation="linear", eta=3), [0, 0.5, 200], N=20, replicas=3, method=method)
    assert result.status == wd.Status.DIVERGED
    assert np.isfinite(result.eps_g[:, :2]).all()
    assert np.isnan(result[["eps_g", "Q", "R", "v"]].isel(alpha=-1).to_dataarray()).all()


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({"momentum_rate": 5, "batch": 2, "dropout": 0.2, "eta_v": 0.1, "teacher_drift": 0.1}, {}),
        ({"optimizer": "adam", "momentum_rate": 5, "eta_v": 0.1}, {"method": "weights"}),
        ({"switch_at": [1], "sigma2": 0.1}, {"method": "weights", "train_size": 30}),
        ({"activation": "linear", "eta": 50}, {}),
    ],
)
def test_a_block_inherits_nothing_from_the_one_before_it(settings, options):
    run = MonteCarlo(**BASE.given() | settings, alpha=[0, 0.5, 3], N=40, replicas=16, **options)
    [after_others] = thread_map(monte_carlo.solve, [run], threads=1)
    alone = monte_carlo.solve(run, range(8, 16))
    for name in alone.keys() - {"T"}:
        np.testing.assert_array_equal(after_others[name][8:], alone[name])


@pytest.mark.parametrize(
    "settings",
    [
        {"K": 2, "M": 1},
        {"K": 2, "M": 1, "spectrum": {"values": [2], "shares": [1]}},  # the same sizes, but for those of the inputs
        pytest.param({"K": 2, "momentum_rate": 5, "batch": 2}, marks=pytest.mark.slow),
        pytest.param({"K": 3, "dropout": 0.2, "teacher_drift": 0.1, "activation": "relu"}, marks=pytest.mark.slow),
    ],
)
def test_kernels_for_a_long_chains_own_sizes_give_the_same_result(monkeypatch, settings):
    scenario = wd.Scenario(eta=0.5, gamma=0.02, eta_v=0.1, sigma2=0.1, hidden_sigma2=0.05, **settings)
    general = wd.simulate(scenario, [0, 1, 10], N=60, replicas=8)
    monkeypatch.setattr(finite_model, "_LONG_CHAIN", 600)
    assert finite_model.FiniteModel(MonteCarlo(**scenario.given(), alpha=[10], N=60)).new_learner().compiled_for
    xr.testing.assert_allclose(wd.simulate(scenario, [0, 1, 10], N=60, replicas=8), general, rtol=1e-9, atol=1e-12)
