from itertools import product

import numpy as np
import oracle
import pytest
import xarray as xr
from cases import FIG5, FIG6
from hypothesis import given
from hypothesis import strategies as st

import weightdecay as wd
from weightdecay.settings.control import Optimize
from weightdecay.settings.rates import RATES
from weightdecay.solvers.control.gradient import FinalError
from weightdecay.solvers.ode import integrator as ode

FIG6_BOUNDS = {"gamma": (-0.2, 0.2), "eta": (0, 4)}


@given(
    st.integers(1, 5),
    st.integers(1, 5),
    st.sampled_from(["erf", "linear"]),
    st.sampled_from([["gamma"], ["eta"], ["eta", "gamma"]]),
    st.booleans(),
    st.integers(0, 1000),
)
def test_adjoint_matches_finite_differences(K, M, activation, controls, everything, seed):
    rng = np.random.default_rng(seed)
    extras = {
        "sigma2": 0.1,
        "hidden_sigma2": 0.2,
        "batch": 2,
        "eta_v": wd.Schedule.lines([0, 3], [0.3, 0.1]),
        "gamma_v": 0.02,
        "v0": rng.uniform(-1, 1, K),
        "v_teacher": rng.uniform(0.5, 1.5, M),
        "T": "correlated",
    }
    run = Optimize(
        K=K,
        M=M,
        activation=activation,
        start="drawn",
        start_N=20,
        start_seed=seed,
        **(extras if everything else {}),
        eta=wd.Schedule.lines([0, 2.5], [0.3, 0.1]),
        gamma=wd.Schedule.steps([0, 0.7], [0.05, -0.01]),
        alpha_end=4,
        intervals=3,
        controls=controls,
        rtol=1e-11,
    )
    final_error = FinalError(run)
    values, direction = rng.uniform(0.05, 0.3, (len(controls), 3)), rng.standard_normal((len(controls), 3))
    difference = (final_error(values + 1e-5 * direction)[0] - final_error(values - 1e-5 * direction)[0]) / 2e-5
    assert (final_error(values)[1] * direction).sum() == pytest.approx(difference, rel=1e-5, abs=1e-7)


def test_adjoint_holds_across_a_long_plateau_and_many_tapes(monkeypatch):
    monkeypatch.setattr(ode, "_TAPE_BYTES", 100_000)
    final_error = FinalError(Optimize(**FIG5.given(), alpha_end=600, intervals=3, rtol=1e-10))
    values = np.array([[0.01, 0.004, 0.001]])
    differences = [(final_error(values + move)[0] - final_error(values - move)[0]) / 2e-6 for move in 1e-6 * np.eye(3)]
    np.testing.assert_allclose(final_error(values)[1][0], differences, rtol=1e-3)


def test_fig5_reaches_the_reference_and_replays_in_one_line():
    result = wd.optimize(FIG5, alpha_end=600, intervals=30, controls=["gamma"], bounds={"gamma": (-0.1, 0.1)})
    assert result.status == wd.Status.SUCCESS
    assert result.eps_g[-1] <= 9.6e-6
    assert result.eps_g_baseline[-1].item() == pytest.approx(0.00104098, rel=1e-5)
    replay = wd.integrate(FIG5.replace(gamma=result.gamma_opt), result.alpha)
    xr.testing.assert_equal(replay.eps_g, result.eps_g)


def test_fig6_reaches_the_reference():
    rate = wd.optimize(FIG6, 300, controls=["eta"], bounds=FIG6_BOUNDS)
    decay = wd.optimize(FIG6.replace(eta=rate.eta_opt), 300, controls=["gamma"], bounds=FIG6_BOUNDS)
    joint = wd.optimize(FIG6, 300, controls=["gamma", "eta"], bounds=FIG6_BOUNDS)
    assert rate.eta_opt[10].item() == pytest.approx(1.58, abs=0.01)
    assert "gamma_opt" not in rate
    for result, target in ((rate, 0.000278), (decay, 0.000231), (joint, 0.000194)):
        assert result.status == wd.Status.SUCCESS
        assert result.eps_g[-1] <= target


def test_keeps_within_bounds_and_says_when_it_gives_up():
    result = wd.optimize(FIG5, 600, bounds={"gamma": (0.001, 0.004)}, max_iterations=3)
    assert result.status == wd.Status.NOT_CONVERGED
    assert result.iterations == 3
    assert result.gamma_opt.min() >= 0.001
    assert result.gamma_opt.max() == 0.004


def test_linear_unit_finds_the_known_best_rate():
    """ε_g falls at the rate 2η - η², which is largest at η = 1."""
    result = wd.optimize(wd.Scenario(K=1, eta=0.2, activation="linear"), 10, 5, controls=["eta"])
    np.testing.assert_allclose(result.eta_opt, 1, atol=2e-3)


def test_recovers_from_a_first_guess_that_diverges():
    result = wd.optimize(wd.Scenario(K=1, eta=3.5, activation="linear"), 10, 5, controls=["eta"])
    assert np.isnan(result.eps_g_baseline[-1])
    assert (result.status, result.status_baseline) == (wd.Status.SUCCESS, wd.Status.DIVERGED)
    np.testing.assert_allclose(result.eta_opt, 1, atol=2e-3)


def test_says_so_if_every_schedule_diverges():
    assert wd.optimize(wd.Scenario(K=1, eta=3.5, activation="linear"), 10, 5).status == wd.Status.DIVERGED


@pytest.mark.parametrize(
    ("K", "alpha_end", "controls", "rates", "best"),
    [
        (3, 400, ["eta", "gamma"], [0.2], 1.4e-9),
        (2, 150, ["eta"], [1e-3, 0.5, 3.9], 6.1e-5),
        (2, 60, ["eta"], [1e-5], 0.01281),
        (2, 110, ["eta"], [0.5], 0.00991),  # barely time to escape; the plateau's best is 0.0123
    ],
)
def test_the_answer_does_not_depend_on_the_rate_that_the_scenario_names(K, alpha_end, controls, rates, best):
    for eta in rates:
        scenario = wd.Scenario(K=K, eta=eta)
        result = wd.optimize(scenario, alpha_end, controls=controls)
        assert result.status == wd.Status.SUCCESS
        assert 0.9 * best < result.eps_g[-1] <= best
    schedules = [result.get(f"{name}_opt", xr.zeros_like(result.eta_opt)) for name in ("eta", "gamma")]
    knots = result.interval_start.values
    steps = [wd.Schedule.steps(knots, values.values) for values in schedules]
    independent = oracle.trajectory(*scenario.overlaps(), *steps, 0.0, [alpha_end], knots, rtol=1e-10)
    assert result.eps_g[-1].item() == pytest.approx(independent[0], rel=1e-3)


def test_a_local_search_stays_on_the_plateau_and_the_wide_one_reports_that_optimum_too():
    scenario = wd.Scenario(K=2, eta=0.5)
    wide, local = (wd.optimize(scenario, 150, controls=["eta"], search=search) for search in ("wide", "local"))
    assert local.eps_g[-1].item() == pytest.approx(0.0121, rel=0.01)
    assert local.eps_g_optima.count() == 1
    np.testing.assert_allclose(wide.eps_g_optima[[0, -1]], [wide.eps_g[-1], local.eps_g[-1]], rtol=1e-3)


def test_a_local_search_moves_from_a_tiny_rate_and_takes_any_limit_on_its_iterations():
    result = wd.optimize(wd.Scenario(K=2, eta=1e-5), 60, controls=["eta"], search="local", max_iterations=10**18)
    assert result.eps_g[-1] < 0.013


@pytest.mark.parametrize(
    ("changes", "controls"),
    [
        ({"activation": "relu"}, ["eta", "gamma"]),
        ({"v0": 0.5}, ["eta_v", "gamma_v"]),
        ({"M": 1, "eta": 1, "sigma2": 0.3}, ["dropout"]),
        ({"optimizer": "adamw", "eta": 0.1}, ["eta", "gamma"]),
    ],
    ids=str,
)
def test_no_single_change_improves_the_schedule_of_any_rate(changes, controls):
    scenario = wd.Scenario(**{"K": 2, "eta": 0.5, "sigma2": 0.05, "start_scale": 0.1} | changes)
    result = wd.optimize(scenario, 8, 4, controls, smoothing=0)
    best = {name: result[f"{name}_opt"].values for name in controls}
    assert result.status == wd.Status.SUCCESS
    assert result.eps_g[-1] < 0.99 * result.eps_g_baseline[-1]
    for name, interval, change in product(controls, np.eye(4), (-0.01, 0.01)):
        moved = best | {name: np.clip(best[name] + change * interval, *RATES[name].bounds)}
        schedules = {key: wd.Schedule.steps([0, 2, 4, 6], values) for key, values in moved.items()}
        assert wd.integrate(scenario.replace(**schedules), [8]).eps_g >= (1 - 1e-4) * result.eps_g[-1]


def test_the_gain_at_finite_N_is_what_simulations_from_other_starts_find():
    scenario = wd.Scenario(K=2, eta=0.3, sigma2=0.01)
    result = wd.optimize(scenario, 80, 4, ["eta"], N=100, starts=6, replicas=64, alpha=[40, 80])
    fresh = scenario.replace(start="drawn", start_seed=99)
    without, with_it = (
        np.log(wd.simulate(fresh.replace(eta=eta), [80], N=100, seed=5, start_per_replica=True).eps_g)
        for eta in (0.3, result.eta_opt)
    )
    assert result.gain > 3
    assert result.gain.item() == pytest.approx((result.eps_g_simulated_baseline / result.eps_g_simulated)[-1].item())
    assert result.gain.item() == pytest.approx(
        np.exp((without - with_it).mean().item()), abs=5 * result.gain_error.item()
    )
    assert (result.gain_error / result.gain).item() == pytest.approx((without - with_it).std().item() / 8, rel=0.6)


def linear_unit_at_finite_N(eta, alpha_end, control, **settings):
    """A linear unit diverges above η = 2, and near that rate only some of its replicas pass a low limit."""
    scenario = wd.Scenario(K=1, eta=eta, activation="linear")
    return wd.optimize(scenario, alpha_end, 2, [control], N=30, starts=2, replicas=32, search="local", **settings)


def test_the_gain_is_infinite_if_the_baseline_diverges():
    result = linear_unit_at_finite_N(3.5, 10, "eta")
    assert (result.status, result.status_baseline) == (wd.Status.SUCCESS, wd.Status.DIVERGED)
    assert (result.gain, result.failed_replicas, result.failed_replicas_baseline) == (np.inf, 0, 32)
    assert np.isfinite(result.eps_g_simulated).all()


def test_replicas_that_diverge_are_counted_and_not_left_out_of_the_gain():
    result = linear_unit_at_finite_N(1.95, 10, "eta", divergence_limit=6)
    assert (result.status, result.status_baseline) == (wd.Status.SUCCESS, wd.Status.SUCCESS)
    assert 0 < result.failed_replicas_baseline < 32
    assert result.gain == np.inf


def test_there_is_no_gain_if_replicas_diverge_under_the_schedule():
    result = linear_unit_at_finite_N(1.95, 10, "gamma", divergence_limit=6, bounds={"gamma": (0, 1e-4)})
    assert result.status == wd.Status.DIVERGED
    assert 0 < result.failed_replicas < 32
    assert np.isnan(result.gain)


def test_a_run_that_outgrows_the_quadrature_under_every_schedule_is_unresolved_and_not_diverged():
    scenario = wd.Scenario(K=1, eta=20, activation="gelu", v0=0.1)
    result = wd.optimize(scenario, 100, 1, bounds={"gamma": (0, 1e-5)}, search="local")
    assert (result.status, result.status_baseline) == (wd.Status.UNRESOLVED, wd.Status.UNRESOLVED)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("controls", "alpha_end", "without", "reach"),
    [(["gamma"], 300, 5.7e-4, 3.4e-4), (["eta", "gamma"], 250, 1.9e-3, 1.3e-4)],
)
def test_schedules_for_drawn_starts_help_a_finite_network(controls, alpha_end, without, reach):
    """Each geometric mean, here and in the separate trial that the numbers are from, is good to about 8%."""
    result = wd.optimize(wd.Scenario(K=3, M=2, eta=0.7), alpha_end, 20, controls, N=1000)
    assert result.eps_g_simulated_baseline[-1].item() == pytest.approx(without, rel=0.3)
    assert result.eps_g_simulated[-1] < 1.25 * reach
