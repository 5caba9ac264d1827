import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares
from scipy.special import erf

import weightdecay as wd
from weightdecay.perceptron import generalization_error, monte_carlo, nonlinear, training_error
from weightdecay.perceptron.committee import generalization_error as committee_error
from weightdecay.perceptron.levenberg_marquardt import train
from weightdecay.perceptron.monte_carlo import GradientFlow
from weightdecay.settings.perceptron import Nonlinear, PerceptronMonteCarlo

alphas = st.one_of(st.floats(0, 5), st.sampled_from([1, 1 - 1e-6, 1 + 1e-9]))


def run(**experiment):
    return wd.run(experiment, progress=False)


@pytest.mark.parametrize(
    ("alpha", "decay", "sigma2", "F"),
    [
        (0.5, 0.2, 0.2, 0.6216990566),
        (1, 0.2, 0.2, 0.3582575695),
        (2, 0.2, 0.2, 0.1483314774),
        (0.5, 0, 0.2, 0.7),
        (2, 0, 0.2, 0.2),
        (0.5, 0, 0, 0.5),
        (1.5, 1, 0.2, 0.34),
    ],
)
def test_reference_values(alpha, decay, sigma2, F):
    assert wd.perceptron.generalization_error(alpha, decay=decay, sigma2=sigma2) == pytest.approx(F, abs=1e-10)


def test_limits_of_vanishing_decay():
    alpha = np.array([[0, 0.3, 1 - 1e-6], [1 + 1e-6, 2, 1e6]])
    expected = np.where(alpha < 1, 3 * (1 - alpha) + 0.2 * alpha / (1 - alpha), 0.2 / (alpha - 1))
    for decay in (0, 1e-300, 1e-22):
        np.testing.assert_allclose(generalization_error(alpha, decay, 0.2, u2=3), expected, rtol=1e-8)
    assert generalization_error(1, 0, [0, 0.2]).tolist() == [0, np.inf]
    assert generalization_error(1, 1e-20, 0.2) == pytest.approx(0.2 / (2 * 1e-10))
    with pytest.raises(wd.SettingsError, match="decay: should be finite and at least 0"):
        generalization_error(1, -0.1)


@given(alphas, st.floats(-8, 1), st.floats(0, 1), st.floats(0.1, 3))
def test_training_runs_from_the_start_to_the_closed_form(alpha, log_decay, sigma2, u2):
    decay = 10**log_decay
    first, last = generalization_error(alpha, decay, sigma2, u2, time=[0, 50 / decay], w2=0.5)
    assert first == pytest.approx(u2 + 0.5, rel=1e-10)
    assert last == pytest.approx(generalization_error(alpha, decay, sigma2, u2), rel=1e-8)
    first, last = training_error(alpha, decay, sigma2, u2, time=[0, 50 / decay], w2=0.5)
    assert first == pytest.approx(u2 + 0.5 + sigma2, rel=1e-10)
    assert last == pytest.approx(training_error(alpha, decay, sigma2, u2), rel=1e-8, abs=1e-15)


def test_without_decay_training_leaves_the_noise_that_cannot_be_fitted():
    assert training_error([0, 0.5, 1, 4], sigma2=0.2, w2=3) == pytest.approx([0, 0, 0, 0.15])


def test_the_function_pairs_its_lists_and_the_kind_crosses_them():
    crossed = run(kind="perceptron", alpha=[0.5, 2], decay=[0.1, 1]).F.values
    assert generalization_error([0.5, 2], [0.1, 1]).tolist() == crossed.diagonal().tolist()
    assert generalization_error(*np.ix_([0.5, 2], [0.1, 1])).tolist() == crossed.tolist()
    with pytest.raises(wd.SettingsError, match=r"alpha \(2,\), decay \(3,\) do not broadcast"):
        generalization_error([0.5, 2], [0, 0.1, 1])


@given(st.floats(0.05, 5), st.floats(0.01, 1), st.floats(0.1, 3))
def test_the_best_decay_is_noise_over_signal(alpha, sigma2, u2):
    assert generalization_error(alpha, sigma2 / u2 * np.array([0.99, 1, 1.01]), sigma2, u2).argmin() == 1


def test_simulation_matches_theory_during_training():
    settings = {"alpha": [0, 0.5, 1, 2], "decay": [0, 0.3], "time": [0.5, 3, 20], "sigma2": 0.3, "u2": 2, "w2": 0.5}
    simulated = run(kind="perceptron_monte_carlo", N=150, replicas=100, **settings)
    deviation = abs(simulated.mean("replica") - run(kind="perceptron", **settings)) / (simulated.std("replica") / 10)
    assert (deviation.F < 4).all()
    assert (deviation.training_error[1:] < 4).all()  # there is none without examples


@pytest.mark.parametrize("p", [4, 9, 20])
def test_one_decomposition_solves_the_learning_equation_for_every_decay_and_time(p):
    rng = np.random.default_rng(p)
    inputs, targets, start = rng.standard_normal((p, 9)) / 3, rng.standard_normal(p), rng.standard_normal(9)
    exact, times = GradientFlow(inputs, targets, start), np.array([0.3, 5])
    for decay in (0, 0.4):
        flow = solve_ivp(
            lambda t, w, decay=decay: (targets - inputs @ w) @ inputs - decay * w,
            (0, 5),
            start,
            t_eval=times,
            rtol=1e-11,
            atol=1e-12,
        )
        np.testing.assert_allclose(exact.weights(np.full(2, decay), times), flow.y.T, atol=1e-9)
        errors = np.square(flow.y.T @ inputs.T - targets).mean(axis=1)
        np.testing.assert_allclose(exact.training_error(np.full(2, decay), times), errors, atol=1e-9)


def test_a_vanishing_decay_picks_the_solution_of_least_norm():
    rng = np.random.default_rng(0)
    inputs, targets, start = rng.standard_normal((10, 25)) / 5, rng.standard_normal(10), rng.standard_normal(25)
    free, decayed = GradientFlow(inputs, targets, start).weights(np.array([0, 1e-10]), np.full(2, np.inf))
    least = np.linalg.pinv(inputs) @ targets
    np.testing.assert_allclose(decayed, least, atol=1e-8)
    np.testing.assert_allclose(inputs @ free, targets, atol=1e-10)
    assert np.linalg.norm(free - least) > 1


@pytest.mark.parametrize("correlation", [0, 0.9, -0.6])
def test_the_best_decay_holds_for_correlated_inputs(correlation):
    result = run(
        kind="perceptron_monte_carlo", N=30, alpha=[0.5, 2], decay=[0.1, 0.2, 0.25, 0.31, 0.6], sigma2=0.5, u2=2,
        input_correlation=correlation, replicas=1500,
    )  # fmt: skip
    assert result.F.mean("replica").idxmin("decay").values.tolist() == [0.25, 0.25]


def test_correlated_inputs_have_the_stated_covariance():
    """Least squares gives F = σ² N / (p - N - 1) only if F is measured with the inputs' own covariance."""
    result = run(kind="perceptron_monte_carlo", N=10, alpha=4, sigma2=1, input_correlation=0.9, replicas=3000)
    assert result.F.mean().item() == pytest.approx(10 / 29, rel=0.04)


def test_a_replica_does_not_depend_on_what_else_is_asked_for():
    alone = run(kind="perceptron_monte_carlo", N=20, alpha=[0.5], decay=0.1, sigma2=0.1, replicas=2)
    among = run(kind="perceptron_monte_carlo", N=20, alpha=[0.2, 0.5, 3], decay=0.1, sigma2=0.1, replicas=5)
    xr.testing.assert_equal(alone, among.sel(replica=alone.replica, alpha=alone.alpha))


def committee(weights, inputs):
    return erf(inputs @ weights.T / np.sqrt(2)).sum(axis=1)


def test_nonlinear_training_ends_at_a_minimum_of_the_penalised_error():
    rng = np.random.default_rng(0)
    inputs, teacher = rng.standard_normal((40, 5)) / np.sqrt(5), rng.standard_normal((2, 5))
    targets = committee(teacher, inputs) + 0.1 * rng.standard_normal(40)
    (weights,), converged = train(teacher[None], inputs.T[None], targets[None], np.array([0.05]))

    def cost(w):
        return (((committee(w, inputs) - targets) ** 2).sum() + 0.05 * (w**2).sum()) / 2

    moves = 1e-5 * np.eye(10).reshape(10, 2, 5)
    assert converged
    assert max(abs(cost(weights + move) - cost(weights - move)) / 2e-5 for move in moves) < 1e-6
    assert cost(weights) < cost(teacher)


@given(st.integers(1, 3), st.integers(0, 1000), st.sampled_from([0, 1e-3, 0.1]))
def test_nonlinear_training_finds_the_minimum_that_minpack_does(K, seed, decay):
    rng = np.random.default_rng(seed)
    inputs, teacher = rng.standard_normal((150, 6)) / np.sqrt(6), rng.standard_normal((K, 6))
    targets = committee(teacher, inputs) + 0.01 * rng.standard_normal(150)
    expected = least_squares(
        lambda w: np.append(committee(w.reshape(K, 6), inputs) - targets, decay**0.5 * w),
        teacher.ravel(), "3-point", method="lm", x_scale=1, ftol=1e-15, xtol=1e-15, gtol=1e-15,
    )  # fmt: skip
    weights, converged = train(teacher[None], inputs.T[None], targets[None], np.array([decay]))
    assert converged
    np.testing.assert_allclose(weights.ravel(), expected.x, atol=1e-5)


def test_nonlinear_error_is_the_mean_over_fresh_inputs():
    rng = np.random.default_rng(0)
    student, teacher, inputs = (
        rng.standard_normal((3, 4)),
        rng.standard_normal((2, 4)),
        rng.normal(0, 0.5, (400_000, 4)),
    )
    sampled = np.mean((committee(student, inputs) - committee(teacher, inputs)) ** 2)
    assert committee_error(student[None], teacher[None]) == pytest.approx([sampled], rel=0.01)


@pytest.mark.parametrize("settings", [{"u2": 0}, {"u2": 0, "sigma2": 1}, {"K": 3, "M": 1, "u2": 1e6}, {"N": 1, "p": 1}])
def test_nonlinear_corners_are_finite_and_the_same_on_any_threads(settings):
    experiment = {"kind": "nonlinear", "p": 30, "N": 3, "decay": [0, 0.1], "replicas": 3} | settings
    alone, shared = (wd.run(experiment, threads=threads, progress=False) for threads in (1, 5))
    assert np.isfinite(alone.F).all()
    xr.testing.assert_identical(alone, shared)


def test_nonlinear_rank_and_error():
    result = run(kind="nonlinear", K=2, N=5, sigma2=1e-6, replicas=100, sweep={"p": [3, 400]})
    assert result["rank"].values.tolist() == [[3] * 100, [10] * 100]
    assert result.F.sel(p=400).mean().item() == pytest.approx(1e-6 * 10 / 400, rel=0.15)  # σ² W / p


@pytest.mark.parametrize(
    ("solve", "point"),
    [
        (monte_carlo.solve, PerceptronMonteCarlo(N=10, alpha=[0.5, 2], sigma2=0.1, replicas=5)),
        (nonlinear.solve, Nonlinear(N=4, p=30, decay=[0.01, 0.1], sigma2=0.1, replicas=5)),
    ],
)
def test_a_block_of_replicas_is_that_part_of_the_whole(solve, point):
    whole, block = solve(point), solve(point, range(2, 4))
    for name in whole:
        np.testing.assert_array_equal(block[name], whole[name][2:4])
