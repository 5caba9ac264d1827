from itertools import count

import numpy as np
import oracle
import pytest
import xarray as xr
from cases import drift_of
from hypothesis import assume, example, given
from hypothesis import strategies as st

import weightdecay as wd
from weightdecay.settings.stationary import FixedPoint, Reason
from weightdecay.solvers.fixed_points import flow
from weightdecay.solvers.fixed_points.full import FullFlow
from weightdecay.solvers.fixed_points.reduced import ReducedFlow


@pytest.mark.parametrize(
    ("phase", "gamma", "expected", "tolerance"),
    [
        (
            "symmetric",
            0,
            {
                "R_own": 0.26186976,
                "Q_own": 0.23162922,
                "Q_other": 0.19494758,
                "eps_g": 0.02376305,
                "escape_rate": 0.00889649,
            },
            1e-8,
        ),
        (
            "symmetric",
            0.005,
            {
                "R_other": 0.25331743,
                "Q_own": 0.193947,
                "Q_other": 0.193947,
                "eps_g": 0.02392681,
                "escape_rate": 0.00360974,
            },
            1e-8,
        ),
        (
            "symmetric",
            0.007,
            {"R_own": 0.25124293, "Q_own": 0.19080686, "eps_g": 0.02406797, "escape_rate": 0.00120431},
            1e-8,
        ),
        ("specialized", 0.001, {"R_own": 0.90845, "R_other": 0.02189, "Q_own": 0.8264, "Q_other": 0.04022}, 1e-5),
        ("specialized", 0.005, {"eps_g": 0.0099712134}, 1e-10),
        ("specialized", 0.007, {"eps_g": 0.016692804}, 1e-9),
    ],
)
def test_reference_points(phase, gamma, expected, tolerance):
    point = wd.fixed_point(wd.Scenario(K=3, M=3, eta=0.2, gamma=gamma), phase)
    assert {name: point[name].item() for name in expected} == pytest.approx(expected, abs=tolerance)
    assert point.stable == (phase == "specialized")


@pytest.mark.parametrize(
    ("eta", "sigma2", "gamma_max"), [(0.2, 0, 0.0080054), (0.2, 0.1, 0.0090274), (1.0, 0, 0.074424)]
)
def test_reference_critical_decay(eta, sigma2, gamma_max):
    assert wd.critical_decay(wd.Scenario(K=3, eta=eta, sigma2=sigma2)) == pytest.approx(gamma_max, rel=1e-5)


@given(
    st.integers(2, 12), st.floats(0.05, 2), st.floats(1e-3, 0.03), st.sampled_from([0, 0.1]),
    st.sampled_from([0.7, 1, 2]), st.integers(1, 2), st.sampled_from(["symmetric", "specialized"]),
)  # fmt: skip
def test_is_a_fixed_point_of_the_full_equations(K, eta_K, gamma_tilde_K, sigma2, norm, batch, phase):
    eta = eta_K / K
    scenario = wd.Scenario(K=K, eta=eta, gamma=eta * gamma_tilde_K / K, sigma2=sigma2, T=norm * np.eye(K), batch=batch)
    point = wd.fixed_point(scenario, phase)
    there = scenario.replace(Q0=point.Q, R0=point.R)
    assert np.abs(np.hstack(drift_of(there)[:2])).max() < 1e-12
    assert point.eps_g.item() == pytest.approx(wd.integrate(there, [0]).eps_g.item(), abs=1e-12)


def full_spectrum(point, eta, gamma, sigma2):
    """The oracle's drift at a point, and the real parts of its Jacobian's eigenvalues, by a complex step."""
    K, M = point.R.shape
    free = np.triu_indices(K, m=K + M)

    def drift(x):
        state = np.zeros((K, K + M), complex)
        state[free] = x
        Q = state[:, :K] + np.triu(state[:, :K], 1).T
        return np.hstack(oracle.drift(Q, state[:, K:], point["T"].values, eta, gamma, sigma2))[free]

    x = np.hstack([point.Q, point.R])[free]
    rates = np.linalg.eigvals([drift(x + 1e-30j * move).imag * 1e30 for move in np.eye(len(x))]).real
    return drift(x).real, np.sort(rates)[::-1]


@given(st.integers(2, 6), st.floats(0.1, 4), st.floats(0, 0.05), st.sampled_from(["symmetric", "specialized"]))
@example(5, 1.0, 0.0, "symmetric")
@example(3, 2.3, 0.01, "symmetric")
@example(4, 0.3, 0.002, "specialized")
def test_four_small_blocks_hold_the_whole_spectrum(K, eta, gamma_tilde, phase):
    reduced = ReducedFlow(FixedPoint(K=K, eta=eta, gamma=eta * gamma_tilde, sigma2=0.05))
    x = getattr(reduced, phase)()
    assume(x is not None)
    point = wd.fixed_point(wd.Scenario(K=K, eta=eta, gamma=eta * gamma_tilde, sigma2=0.05), phase)
    modes, (_, rates) = reduced.modes(x), full_spectrum(point, eta, eta * gamma_tilde, 0.05)
    np.testing.assert_allclose(np.repeat(modes.rates, modes.multiplicities), rates, atol=1e-8)
    np.testing.assert_allclose(point.growth_rate, rates[:4], atol=1e-8)
    assert (point.stable, point.unstable_modes) == (rates[0] < 0, (rates > 0).sum())


def test_a_plateau_can_end_by_the_students_growing_unequal():
    point = wd.fixed_point(wd.Scenario(K=5, eta=1))
    assert point.escape_rate < 0
    assert point.growth_rate[0] == pytest.approx(0.00182, abs=1e-5)
    assert (point.stable, point.unstable_modes) == (0, 4)


def test_a_thousand_units_escape_in_every_direction_that_specializes():
    point = wd.fixed_point(wd.Scenario(K=1000, eta=1e-6, gamma=1e-10))
    assert point.unstable_modes == 999**2
    np.testing.assert_allclose(point.growth_rate, point.escape_rate, rtol=1e-6)


@given(
    st.integers(1, 4), st.integers(1, 4), st.floats(0.05, 1), st.floats(1e-4, 0.03),
    st.sampled_from(["isotropic", "graded", "correlated"]), st.sampled_from(["symmetric", "specialized", "nearest"]),
)  # fmt: skip
def test_any_shape_and_teacher_agrees_with_the_oracle(K, M, eta, gamma_tilde, T, phase):
    scenario = wd.Scenario(K=K, M=M, eta=eta, gamma=eta * gamma_tilde, sigma2=0.05, T=T)
    point = wd.fixed_point(scenario, phase)
    if point.status:
        end = wd.integrate(scenario.replace(start="near_teacher"), [1e5]).R[0]
        assert phase == "specialized"
        assert np.ptp(end.values, axis=0).max() < 1e-2
        return
    drift, rates = full_spectrum(point, eta, eta * gamma_tilde, 0.05)
    assert np.abs(drift).max() < 1e-10
    np.testing.assert_allclose(point.growth_rate[: len(rates)], rates[:4], atol=1e-6)
    assert point.stable == (rates[0] < 0)
    assert phase != "symmetric" or np.ptp(point.R.values, axis=0).max() < 1e-12


@pytest.mark.parametrize("phase", ["symmetric", "specialized"])
def test_the_reduced_and_full_equations_find_the_same_point(phase):
    scenario = wd.Scenario(K=4, eta=0.3, gamma=0.002, sigma2=0.1)
    reduced, full = (wd.fixed_point(scenario.replace(hidden_sigma2=noise), phase) for noise in (0, 1e-14))
    xr.testing.assert_allclose(reduced, full, atol=1e-8)


def test_nearest_finds_the_saddle_or_the_end_whichever_is_next_to_the_start():
    scenario = wd.Scenario(K=3, M=2, eta=0.2, gamma=0.004)
    run = wd.integrate(scenario, [300, 5000])
    for n, phase in enumerate(["symmetric", "specialized"]):
        point = wd.fixed_point(scenario.replace(Q0=run.Q[n], R0=run.R[n]), "nearest")
        assert point.eps_g.item() == pytest.approx(wd.fixed_point(scenario, phase).eps_g.item(), rel=1e-8)
        assert point.stable == n


@pytest.mark.parametrize(
    "changes",
    [
        {"K": 5, "eta": 1},
        {"K": 3, "M": 2},
        {"M": 3},
        {"T": "graded"},
        {"v0": [1, 0.5]},
        {"hidden_sigma2": 0.1},
    ],
)
def test_learning_is_trapped_just_above_the_critical_decay_and_not_at_half_of_it(changes):
    scenario = wd.Scenario(**{"K": 2, "eta": 0.2} | changes)
    gamma_max = wd.critical_decay(scenario)
    assert [wd.fixed_point(scenario.replace(gamma=share * gamma_max)).stable for share in (0.999, 1.001)] == [0, 1]
    below, above = (wd.integrate(scenario.replace(gamma=share * gamma_max), [3e5]) for share in (0.5, 1.1))
    assert np.isfinite(below.escape_alpha)
    assert above.eps_g.item() == pytest.approx(wd.fixed_point(scenario.replace(gamma=1.1 * gamma_max)).eps_g.item())


def ends_specialized(scenario, alpha_end):
    """Whether the students have different directions in the teachers' span at the end of a trajectory."""
    first, second, *_ = np.linalg.svd(wd.integrate(scenario, [alpha_end]).R[0], compute_uv=False)
    return bool(second > max(0.02 * first, 1e-6))


@pytest.mark.parametrize(
    ("changes", "expected"), [({"gamma_v": 0.0006}, 0.01228), ({}, 0.01311), ({"T": "graded"}, 0.01524)], ids=str
)
def test_critical_decay_ignores_a_mode_that_only_makes_trained_output_weights_unequal(changes, expected):
    scenario = wd.Scenario(K=2, eta=0.2, eta_v=0.2, **changes)
    gamma_max = wd.critical_decay(scenario)
    assert gamma_max == pytest.approx(expected, rel=2e-3)
    below, above = (scenario.replace(gamma=share * gamma_max) for share in (0.98, 1.02))
    assert ends_specialized(below.replace(start_scale=0.1), 1e5)
    for start in ({}, {"start_scale": 0.1}, {"start": "near_teacher"}):
        assert not ends_specialized(above.replace(**start), 1e5)
    assert not wd.fixed_point(above).stable


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"K": 1}, Reason.ALWAYS_STABLE),
        ({"K": 3, "eta": 4}, Reason.NEVER_SPECIALIZED),
    ],
    ids=str,
)
def test_a_critical_decay_that_is_nan_says_why(changes, reason, caplog):
    settings = {"K": 2, "eta": 0.2} | changes
    assert np.isnan(wd.critical_decay(wd.Scenario(**settings)))
    assert caplog.messages == [f"The critical decay is NaN, because {reason.explanation()}."]
    sweep = wd.run({"kind": "critical_decay", "sweep": {"sigma2": [0, 0.01]}, **settings}, progress=False)
    assert (sweep.reason == reason).all()
    assert (sweep.status != wd.Status.SUCCESS).all()
    assert f"{reason.value}, {reason.explanation()}" in sweep.reason.long_name


def test_a_point_beyond_the_reach_of_the_quadrature_is_unresolved():
    """A student whose output weight is small has to grow long. GELU is averaged up to a variance of about 20."""
    inside, beyond = (wd.Scenario(K=1, eta=1, activation="gelu", v0=v0) for v0 in (0.5, 0.1))
    assert wd.fixed_point(inside).status == wd.Status.SUCCESS
    assert wd.integrate(beyond, [1e4]).status == wd.Status.UNRESOLVED
    for phase in ("symmetric", "specialized", "nearest"):
        point = wd.fixed_point(beyond, phase)
        assert point.status == wd.Status.UNRESOLVED
        assert np.isnan(point.eps_g)
    result = wd.run({"kind": "critical_decay", **beyond.given()}, progress=False)
    assert (result.status, result.reason) == (wd.Status.UNRESOLVED, Reason.BEYOND_REACH)


def test_critical_decay_is_below_a_window_in_which_the_students_only_grow_unequal():
    scenario = wd.Scenario(K=3, eta=2.3)
    result = wd.run({"kind": "critical_decay", **scenario.given()}, progress=False)
    gamma_max = result.gamma_max.item()
    assert gamma_max < 0.8 * result.gamma_stable
    assert [ends_specialized(scenario.replace(gamma=share * gamma_max), 1e5) for share in (0.8, 1.05)] == [True, False]


def test_critical_decay_is_found_far_below_the_rates_at_which_adam_forgets():
    scenario = wd.Scenario(K=2, eta=0.05, activation="square", optimizer="adam", momentum_rate=0.6, sigma2=0.1)
    gamma_max = wd.critical_decay(scenario)
    runs = [scenario.replace(gamma=share * gamma_max, start_scale=0.3) for share in (0.7, 1.5)]
    assert [ends_specialized(run, 2e3) for run in runs] == [True, False]


def test_critical_decay_does_not_follow_a_plateau_that_no_fresh_start_reaches():
    """This plateau persists under far stronger decays, at which a fresh network shrinks to nothing."""
    scenario = wd.Scenario(K=2, eta=0.004, eta_v=0.016, activation="square", T="correlated", start_scale=0.1)
    below = scenario.replace(gamma=0.9 * wd.critical_decay(scenario))
    plateau, (Q, R, _) = wd.fixed_point(below), scenario.overlaps()
    start = {"Q0": 0.999 * plateau.Q + 0.001 * Q, "R0": 0.999 * plateau.R + 0.001 * R, "v0": plateau.v}
    assert ends_specialized(below.replace(**start), 2e3)


@pytest.mark.parametrize("eta", [2.6, 4])
def test_there_is_no_critical_decay_where_no_decay_lets_the_students_specialize(eta):
    result = wd.run({"kind": "critical_decay", "K": 3, "eta": eta}, progress=False)
    assert result.status == wd.Status.DOES_NOT_EXIST
    assert np.isnan(result.gamma_max)
    assert result.reason == Reason.NEVER_SPECIALIZED
    points = [
        wd.fixed_point(wd.Scenario(K=3, eta=eta, gamma=share * result.gamma_stable.item())) for share in (0.99, 1.01)
    ]
    assert [point.stable for point in points] == [0, 1]


@pytest.mark.parametrize(
    ("phase", "changes"),
    [
        ("specialized", {"gamma": 0.02}),
        ("symmetric", {"eta": 10}),
        ("specialized", {"eta": 10, "sigma2": 0.1}),
        ("symmetric", {"gamma": -0.1}),
    ],
)
def test_a_point_that_does_not_exist_says_so(phase, changes):
    point = wd.fixed_point(wd.Scenario(**{"K": 3, "eta": 0.2} | changes), phase)
    assert point.status == wd.Status.DOES_NOT_EXIST
    assert np.isnan(point.eps_g)
    assert np.isnan(point.Q).all()


def test_a_network_whose_layers_drift_apart_for_ever_has_no_fixed_point():
    """Only v Q matters for a square unit, so the decay of v goes on while Q grows."""
    scenario = wd.Scenario(K=1, M=2, eta=2e-4, eta_v=1e-3, gamma_v=8e-5, activation="square", momentum_rate=0.75)
    assert wd.fixed_point(scenario).status in (wd.Status.NOT_CONVERGED, wd.Status.DOES_NOT_EXIST)


def test_a_point_is_found_although_adams_epsilon_makes_its_family_drift():
    spectrum = {"values": [1.6, 0.7], "shares": [0.4, 0.6]}
    scenario = wd.Scenario(
        K=2, eta=0.085, optimizer="adam", adam_rate=2.4, momentum_rate=0.63, v0=[0.77, -0.24], spectrum=spectrum,
        activation="linear", teacher_activation="square", teacher_drift=0.05,
    )  # fmt: skip
    point = wd.fixed_point(scenario)
    assert point.status == wd.Status.SUCCESS
    assert point.eps_g.item() == pytest.approx(wd.integrate(scenario, [1000]).eps_g.item(), rel=1e-4)


@pytest.mark.filterwarnings("error")
def test_a_failed_implicit_step_gives_no_warning(monkeypatch):
    """Here the drift is noise, which makes the integrator give up."""
    rng = np.random.default_rng(0)
    monkeypatch.setattr(ReducedFlow, "drift", lambda self, x: 1e10 * rng.standard_normal(4))
    assert wd.fixed_point(wd.Scenario(K=2, eta=0.2)).status == wd.Status.NOT_CONVERGED


def test_the_search_goes_on_after_a_failed_implicit_step(monkeypatch):
    """The integrator is made to give up at its first step."""
    scenario = wd.Scenario(K=3, M=2, eta=0.2, gamma=0.004, v0=5)
    expected, take_step, steps = wd.fixed_point(scenario), flow._take_step, count()

    def fail_at_first(solver):
        if next(steps) == 0:
            solver.status = "failed"
        else:
            take_step(solver)

    monkeypatch.setattr(flow, "_take_step", fail_at_first)
    xr.testing.assert_allclose(wd.fixed_point(scenario), expected, atol=1e-8)
    assert next(steps) > 10


def test_adams_small_mean_squares_are_not_mistaken_for_fast_rates():
    scenario = wd.Scenario(K=1, M=2, eta=0.1, gamma=0.01, optimizer="adam", v0=4e-4)
    point, end = wd.fixed_point(scenario, "specialized"), wd.integrate(scenario, [300])
    assert point.status == wd.Status.SUCCESS
    np.testing.assert_allclose(point.R, end.R[0], rtol=1e-3)


def test_the_jacobian_exists_at_a_student_shorter_than_the_step_of_its_differences():
    run = FixedPoint(K=3, M=2, eta=0.05, eta_v=0.05, optimizer="adam", start="near_teacher", start_scale=1e-3)
    assert np.isfinite(FullFlow(run).jacobian(wd.Equations(run.in_time()).start)).all()


@pytest.mark.parametrize("gamma", [0.0417, 0.0459, 0.0508])
def test_students_that_coincide_for_a_while_part_on_the_side_that_real_vectors_have(gamma):
    point = wd.fixed_point(wd.Scenario(K=2, eta=0.004, gamma=gamma, eta_v=0.016, activation="square", T="correlated"))
    assert point.status == wd.Status.SUCCESS
    assert point.Q_own > point.Q_other - 1e-9


def test_students_that_would_run_away_together_can_rest_apart():
    point = wd.fixed_point(wd.Scenario(K=100, eta=0.2, gamma=1e-6))
    assert point.status == 0
    assert point.Q_other < 0 < point.Q_own


def test_critical_decay_finds_a_narrow_window_of_escape():
    scenario = wd.Scenario(K=1000, eta=1e-3)
    gamma_max = wd.critical_decay(scenario)
    rates = [wd.fixed_point(scenario.replace(gamma=share * gamma_max)).escape_rate for share in (0, 0.999, 1.001)]
    assert np.sign(rates).tolist() == [-1, 1, -1]
    assert np.isnan(wd.critical_decay(wd.Scenario(K=20, eta=0.2)))


def test_the_teacher_turns_unstable_at_a_large_rate():
    assert [wd.fixed_point(wd.Scenario(K=3, eta=eta), "specialized").stable for eta in (1, 2)] == [1, 0]


@pytest.mark.parametrize(
    ("K", "dR", "dQ", "lambda_0", "lambda_gamma", "gamma_tilde_max"),
    [
        (2, -0.689901963, -1.12660519, 0.0657498074, -1.37777778, 0.0494513633),
        (3, -0.223946895, -0.346937039, 0.0461178779, -1.22285714, 0.0381162174),
        (10, -0.0132416351, -0.0192129836, 0.0151765962, -1.05500594, 0.0143891555),
        (100, -0.000113033665, -0.000160254882, 0.00158365107, -1.00505, 0.00157569421),
    ],
)
def test_reference_small_eta_formulas(K, dR, dQ, lambda_0, lambda_gamma, gamma_tilde_max):
    formulas = wd.small_eta(K)
    slopes = wd.small_eta(K, gamma=1) - formulas
    computed = [
        slopes.R_symmetric,
        slopes.Q_symmetric,
        formulas.lambda_0,
        formulas.lambda_gamma,
        formulas.gamma_tilde_max,
    ]
    np.testing.assert_allclose(computed, [dR, dQ, lambda_0, lambda_gamma, gamma_tilde_max], rtol=1e-7)


def test_printed_formulas_give_the_printed_numbers():
    formulas = wd.small_eta(3, eta=0.2, gamma=0.005)
    computed = [formulas.lambda_gamma_printed, 0.2 * formulas.gamma_tilde_max_printed, formulas.eps_g_specialized]
    np.testing.assert_allclose(computed, [-1.537, 0.006, 0.0193], rtol=3e-3)


@pytest.mark.parametrize("K", [2, 7, 100, 1000])
def test_reduced_equations_tend_to_the_corrected_formulas(K):
    eta, gamma_tilde = 1e-11, 1e-4 / K
    scenario, formulas = wd.Scenario(K=K, eta=eta, gamma=eta * gamma_tilde), wd.small_eta(K, 1, gamma_tilde)
    assert wd.critical_decay(scenario) / eta == pytest.approx(formulas.gamma_tilde_max.item(), rel=1e-5)
    symmetric, specialized = wd.fixed_point(scenario), wd.fixed_point(scenario, "specialized")
    assert float(symmetric.escape_rate / eta - formulas.lambda_0) / gamma_tilde == pytest.approx(
        formulas.lambda_gamma.item(), rel=1e-3
    )
    computed = [1 - specialized.R_own, specialized.R_other, 1 - specialized.Q_own, specialized.Q_other]
    expected = [1 - formulas.R_specialized, formulas.S_specialized, 1 - formulas.Q_specialized, formulas.C_specialized]
    np.testing.assert_allclose(computed, expected, rtol=1e-2)


@pytest.mark.parametrize(
    "changes",
    [
        {"activation": "relu", "K": 3, "M": 2},
        {"activation": "relu", "eta_v": 0.2, "gamma_v": 0.002},
        {"activation": "square", "eta": 0.02},
        {"eta_v": 0.2, "gamma_v": 0.002},
        {"v0": [1, -1]},
        {"v_teacher": [1, -1]},
        {"dropout": 0.02},
        {"teacher_drift": 1e-3},
        {"optimizer": "adamw", "eta": 0.02, "momentum_rate": 2},
        {"optimizer": "adam", "eta": 0.02, "gamma": 0, "sigma2": 0},
        {"spectrum": {"values": [5, 0.9, 0.125], "shares": [0.1, 0.5, 0.4]}},
    ],
    ids=str,
)
def test_every_part_of_the_model_moves_the_points_as_it_moves_a_trajectory(changes):
    scenario = wd.Scenario(**{"K": 2, "eta": 0.2, "gamma": 0.002, "sigma2": 0.01} | changes)
    plateau, end = (wd.fixed_point(scenario, phase) for phase in ("symmetric", "specialized"))
    assert (plateau.stable, end.stable) == (0, 1)
    assert wd.integrate(scenario, [3e4]).eps_g.item() == pytest.approx(end.eps_g.item(), rel=1e-5)
    # A start that is a hundred times more symmetric stays on the plateau for ln 100 / λ longer.
    early, late = (wd.integrate(scenario.replace(start_scale=scale), [3e3]).escape_alpha for scale in (1e-8, 1e-10))
    if changes.keys().isdisjoint({"v0", "eta_v", "K"}):  # there a mode that does not specialize can come first
        assert np.log(100) / float(late - early) == pytest.approx(plateau.escape_rate.item(), rel=0.05)


def test_a_symmetry_gives_rates_of_zero_which_do_not_count_as_growth():
    point = wd.fixed_point(wd.Scenario(K=2, eta=0.2, sigma2=0.01, activation="linear"))
    assert point.stable == 1
    assert abs(point.growth_rate[0]) < 1e-9
    assert point.eps_g.item() == pytest.approx(0.01 * 0.4 / (2 * (2 - 0.4)))  # one unit, at the rate Kη


def test_at_the_kink_of_a_relu_teacher_the_rates_are_those_from_inside():
    """Half the examples count, so it is a linear unit at half the pace: η/2 for R, and η - η²/2 for ε_g."""
    points = [wd.fixed_point(wd.Scenario(K=1, eta=eta, activation="relu"), "specialized") for eta in (0.2, 2.2)]
    np.testing.assert_allclose([point.growth_rate[:2] for point in points], [[-0.1, -0.18], [0.22, -1.1]], atol=2e-3)
    assert [point.stable for point in points] == [1, 0]


def test_the_reduced_equations_are_kept_to_the_settings_that_they_know():
    assert FixedPoint(K=1000, M=1000, eta=1, v0=[1] * 1000, teacher_activation="erf", dropout=0, batch=2).is_reduced()
    assert not FixedPoint(K=2, eta=1, momentum_rate=1).is_reduced()
