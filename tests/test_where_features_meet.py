"""Combinations of settings that need special care, each against the oracle or a closed form."""

import numpy as np
import pytest
from cases import progress_of
from oracle import equations
from scipy.integrate import solve_ivp

import weightdecay as wd

steps, lines = wd.Schedule.steps, wd.Schedule.lines


def assert_matches_oracle(scenario, alpha, rtol=1e-6):
    expected, _ = equations.trajectory(scenario, np.array(alpha, float), rtol=1e-10)
    result = wd.integrate(scenario, alpha)
    assert result.status == 0
    np.testing.assert_allclose(result.eps_g, expected["eps_g"], rtol=rtol, atol=1e-12)
    return result


def shrunk_until(alpha, **settings):
    decay = steps([0, alpha], [0.5, 0])
    return wd.Scenario(**{"K": 2, "eta": 0.5, "eta_v": 0.5, "gamma": decay, "gamma_v": decay} | settings)


def test_both_layers_grow_back_after_decay_has_shrunk_them():
    result = assert_matches_oracle(shrunk_until(400), [400, 600, 620, 640, 1000])
    assert result.eps_g[-1] == pytest.approx(0.01377, abs=1e-5)


@pytest.mark.parametrize(("activation", "size"), [("erf", 1e-6), ("erf", 1e-8), ("linear", 1e-8), ("relu", 1e-8)])
def test_growth_from_a_tiny_start_in_both_layers(activation, size):
    scenario = wd.Scenario(
        K=2, M=1, eta=0.5, eta_v=0.5, activation=activation, start="drawn", start_N=100, start_norm=size**2, v0=size
    )
    assert_matches_oracle(scenario, np.arange(20, 71, 5))


@pytest.mark.parametrize(
    "settings", [{}, {"momentum_rate": 2}, {"activation": "relu", "sigma2": 0.1, "eta": 0.4}], ids=str
)
def test_weights_that_would_underflow_grow_back_on_time(settings):
    """They shrink and grow exponentially, so the time of their return is linear in the time for which they shrank."""
    spells, returns = np.array([200, 300, 8000]), []
    for spell in spells:
        run = wd.integrate(shrunk_until(spell, **settings, K=1), spell + np.linspace(0, 3 * spell, 20_001))
        assert run.status == 0
        size = np.log(abs(run.v.values[:, 0]) + 1e-320)
        back = np.argmax(size > -8)
        returns.append(np.interp(-8, size[back - 1 : back + 1], run.alpha[back - 1 : back + 1]))
    assert run.Q[0].item() == 0  # so it is truly beyond the range of floating point
    slopes = np.diff(returns) / np.diff(spells)
    assert slopes[1] == pytest.approx(slopes[0], rel=1e-5)


def test_a_users_function_with_a_mean_grows_back_on_time():
    own = shrunk_until(150, K=1, activation=wd.Activation(lambda x: np.expm1(np.tanh(x / 2))), sigma2=0.01)
    # Near the origin the pair (v, R) obeys linear equations, with the rate η ⟨g'(0) y g(y)⟩ - γ.
    z, weights = np.polynomial.hermite_e.hermegauss(60)
    rate = 0.5 * 0.5 * (z * np.expm1(np.tanh(z / 2))) @ weights / weights.sum()
    v = wd.integrate(own, [100, 150, 400]).v.values[:, 0]
    np.testing.assert_allclose(np.diff(np.log(v)), [50 * (rate - 0.5), 250 * rate], rtol=1e-5)


def test_an_exponential_unit_matches_its_closed_form():
    eta, sigma2 = 0.005, 0.1
    scenario = wd.Scenario(K=1, eta=eta, sigma2=sigma2, activation=wd.Activation(np.exp))

    def mean(Q, R, a, b):
        """⟨exp(a x + b y)⟩."""
        return np.exp((a * a * Q + 2 * a * b * R + b * b) / 2)

    def drift(_, state):
        Q, R = state
        noise = mean(Q, R, 2, 2) - 2 * mean(Q, R, 3, 1) + mean(Q, R, 4, 0) + sigma2 * mean(Q, R, 2, 0)
        pull = mean(Q, R, 1, 1) * np.array([Q + R, R + 1]) - 2 * mean(Q, R, 2, 0) * np.array([Q, R])
        return 2 * eta * pull[0] + eta**2 * noise, eta * pull[1]

    alpha, start = [50, 200, 600], [array.item() for array in scenario.overlaps()[:2]]
    Q, R = solve_ivp(drift, (0, 600), start, "DOP853", alpha, rtol=1e-11, atol=1e-13).y
    expected = (mean(Q, R, 2, 0) - 2 * mean(Q, R, 1, 1) + np.exp(2)) / 2
    assert expected[-1] == pytest.approx(0.0730, abs=1e-4)
    np.testing.assert_allclose(wd.integrate(scenario, alpha).eps_g, expected, rtol=1e-4)
    with pytest.raises(wd.SettingsError, match="activation: is resolved only up to a variance of"):
        wd.integrate(scenario.replace(T=[[4]]), alpha)


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_an_l2_penalty_under_a_rate_that_falls_to_zero(optimizer):
    rate = lines([0, 20], [1 if optimizer == "sgd" else 0.1, 0])
    scenario = wd.Scenario(K=2, eta=rate, gamma=0.05, momentum_rate=1, optimizer=optimizer)
    result = assert_matches_oracle(scenario, [10, 20, 30])
    assert optimizer != "sgd" or result.eps_g[1] == pytest.approx(0.024071, abs=1e-6)


def test_a_warm_up_from_zero_needs_a_penalty_that_starts_at_zero_too():
    scenario = wd.Scenario(K=2, eta=lines([0, 5], [0, 1]), gamma=0.05, momentum_rate=1)
    with pytest.raises(
        wd.SettingsError, match=r"gamma: .* no limit for large N, since eta is 0 at α = 0 .* proportion"
    ):
        wd.integrate(scenario, [20])
    assert wd.simulate(scenario, [20], N=100, replicas=2).eps_g.notnull().all()
    assert_matches_oracle(scenario.replace(gamma=lines([0, 5], [0, 0.05])), [1, 5, 20])
    assert_matches_oracle(scenario.replace(optimizer="adamw", eta=lines([0, 5], [0, 0.1])), [1, 5, 20])


PRUNING = wd.Scenario(
    K=4, M=2, optimizer="adam", eta=0.05, eta_v=0.05, sigma2=0.01, gamma=3e-4, gamma_v=3e-4,
    v0={"draw": "normal", "K_power": -0.5},
)  # fmt: skip


@pytest.mark.parametrize(("K", "gamma", "seed"), [(4, 3e-4, 0), (4, 3e-4, 1), (6, 1e-4, 0), (6, 1e-3, 1)])
def test_adam_with_l2_goes_on_at_its_usual_pace_after_pruning_a_unit(K, gamma, seed):
    scenario = PRUNING.replace(K=K, gamma=gamma, gamma_v=gamma, start_seed=seed)
    result = wd.integrate(scenario, [3000])
    assert result.status == 0
    assert abs(result.v).min() < 1e-10
    assert progress_of(scenario, [3000])["steps"] < 30_000


def test_the_fixed_point_with_pruned_units_is_that_of_the_network_without_them():
    point, smaller = (wd.fixed_point(PRUNING.replace(K=K), "specialized") for K in (4, 2))
    assert (point.status, point.stable) == (0, 1)
    assert np.sort(abs(point.v))[1] < 1e-10
    assert point.eps_g == pytest.approx(smaller.eps_g.item(), rel=1e-7)
    assert point.eps_g == pytest.approx(0.0024, abs=1e-4)  # as simulations give


def test_slowing_a_pruned_unit_leaves_the_error_as_it_is():
    """The oracle follows the true, stiff equations for as long as it can."""
    scenario = PRUNING.replace(K=3, v0=[1, 1, 0.003], start="near_teacher", start_scale=0.1)
    alpha = np.arange(1, 20.0)
    expected, _ = equations.trajectory(scenario, alpha, rtol=1e-8, steps=200)
    assert abs(expected["v"][-1]).min() < 1e-8
    result = wd.integrate(scenario, alpha[: len(expected["eps_g"])])
    np.testing.assert_allclose(result.eps_g, expected["eps_g"], rtol=1e-6)


def test_a_pruned_unit_returns_when_the_penalty_ends_as_it_does_in_a_simulation():
    decay = steps([0, 150], [0.02, 0])
    scenario = wd.Scenario(K=1, optimizer="adam", eta=0.02, eta_v=0.02, sigma2=0.1, gamma=decay, gamma_v=decay)
    theory = wd.integrate(scenario, [150, 300])
    simulated = wd.simulate(scenario, [150, 300], N=400, replicas=8, method="weights").eps_g.mean("replica")
    assert abs(theory.v[0]) < 1e-10
    np.testing.assert_allclose(theory.eps_g, simulated, rtol=0.2)


def test_adam_on_erf_units_holds_for_weights_of_any_size():
    scenario = wd.Scenario(
        K=2, optimizer="adamw", eta=0.1, eta_v=0.1, dropout=0.1, Q0=[[90, 0], [0, 1e-12]], R0=[[3, 1], [0, 0]]
    )
    assert_matches_oracle(scenario, [0.1, 1, 10], rtol=1e-5)


def test_the_error_is_read_without_the_momenta():
    """Their overlaps in an early record do not fit their lengths at the end."""
    scenario = wd.Scenario(K=1, activation="gelu", eta=0.01, v0=10, momentum_rate=1, Q0=[[2]], R0=[[0]])
    assert wd.integrate(scenario, [0.5, 1, 2, 300]).eps_g.notnull().all()


def test_adam_with_momentum_starts_promptly_from_tiny_output_weights():
    scenario = wd.Scenario(K=2, optimizer="adam", eta=0.04, eta_v=0.03, gamma=3e-3, momentum_rate=0.3, v0=1e-8)
    assert progress_of(scenario, [10])["steps"] < 5000


def test_a_diverging_gelu_run_has_diverged_and_a_bounded_one_is_unresolved():
    alpha = np.geomspace(0.01, 100, 20)
    result = wd.integrate(wd.Scenario(K=1, eta=8, activation="gelu"), alpha)
    assert result.status == wd.Status.DIVERGED
    assert result.Q.max() < 21
    saturating = wd.Scenario(K=1, eta=9, sigma2=1, gamma=0.3, activation=wd.Activation(np.tanh))
    assert 7 < wd.integrate(saturating.replace(activation="tanh"), alpha).Q.max() < 100
    assert wd.integrate(saturating, alpha).status == wd.Status.UNRESOLVED
