import json

import numpy as np
import oracle
import pytest
import xarray as xr
from cases import fig1, progress_of
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm

import weightdecay as wd
from weightdecay.solvers.ode import rest, tableaus, workspace


def assert_rows_of_R_spread_at(scenario, alpha, rtol):
    """The reference values mark an escape by a spread of 0.2 along a row of R."""
    before, after = np.ptp(wd.integrate(scenario, [alpha * (1 - rtol), alpha * (1 + rtol)]).R.values, axis=2).max(1)
    assert before < 0.2 < after


@pytest.mark.parametrize(
    ("gamma", "sigma2", "eps_g", "escape_alpha"),
    [
        (0, 0, [0.41977184, 0.031106679, 0.024473282, 0.0031823478], 730.24),
        (
            0.005,
            0,
            [0.41897722, 0.031398086, 0.023925443, 0.023915108, 0.013901485, 0.0099712133, 0.0099712134],
            1643.84,
        ),
        (0.007, 0, [0.4186615, 0.03156727, 0.024028882, 0.024067856, 0.02406672, 0.02013759, 0.016692804], 4707.44),
        (0.009, 0, [0.41834699, 0.031764909, 0.024212526, 0.02425633, 0.024256331, 0.024256331, 0.024256331], np.nan),
        (0, 0.1, [0.42356686, 0.039405806, 0.033235072, 0.010096937, 0.006227953, 0.0062279897, 0.0062279897], 721.653),
        (0.003, 0.1, [0.42308457, 0.03953515, 0.032870732, 0.02643525, 0.010518117, 0.010517343, 0.010517343], 880.165),
    ],
)
def test_reference_trajectories(gamma, sigma2, eps_g, escape_alpha):
    result = wd.integrate(fig1(gamma=gamma, sigma2=sigma2), [1, 10, 100, 1000, 2000, 5000, 30000][: len(eps_g)])
    np.testing.assert_allclose(result.eps_g, eps_g, rtol=1e-6)
    if np.isnan(escape_alpha):
        assert np.isnan(result.escape_alpha)
    else:
        assert_rows_of_R_spread_at(fig1(gamma=gamma, sigma2=sigma2), escape_alpha, 1e-5)
    assert result.status == wd.Status.SUCCESS


@pytest.mark.parametrize(("gamma", "escape_alpha"), [(0.005, 7385.0), (0.007, 21920.0)])
def test_escapes_on_time_from_overlaps_of_1e_minus_13(gamma, escape_alpha):
    assert_rows_of_R_spread_at(fig1(1e-13, gamma=gamma), escape_alpha, 2e-3)


@pytest.mark.parametrize(
    ("settings", "low", "high"),
    [
        ({"K": 3, "eta": 0.2, "T": "graded"}, 200, 2000),
        ({"K": 2, "eta": 0.5, "T": "correlated", "teacher_correlation": 0.85}, 100, 50_000),
        ({"K": 3, "M": 2, "eta": 0.5, "T": [[0.2, 0.1], [0.1, 3]], "v_teacher": [2, 0.5]}, 1, 5000),
    ],
)
def test_escape_is_when_the_students_part_whatever_the_teacher(settings, low, high):
    scenario = wd.Scenario(**settings)
    escape_alpha = wd.integrate(scenario, [high]).escape_alpha.item()
    assert low < escape_alpha < high
    until = wd.integrate(scenario, np.linspace(0, escape_alpha, 200))
    spreads = oracle.specialization(until.R.values, until["T"].values)
    assert spreads[:-1].max() < 0.2 == pytest.approx(spreads[-1], rel=1e-5)


@pytest.mark.parametrize(
    "changes",
    [{"v0": [1, -1]}, {"v_teacher": [1, -1]}, {"v0": [-1, 1], "v_teacher": [1, -1]}, {"v0": -1, "T": "graded"}],
    ids=str,
)
def test_the_signs_of_odd_units_do_not_change_the_escape(changes):
    scenario = wd.Scenario(K=2, eta=0.5, T=changes.get("T", "isotropic"))
    (Q, R, _), (v, u) = scenario.overlaps(), scenario.replace(**changes).output_weights()
    mirrored = scenario.replace(**changes, Q0=Q * np.outer(v, v), R0=R * np.outer(v, u))
    assert wd.integrate(mirrored, [2000]).escape_alpha == pytest.approx(
        wd.integrate(scenario, [2000]).escape_alpha.item()
    )


def test_a_student_that_finds_minus_its_teacher_has_escaped():
    scenario = wd.Scenario(K=2, eta=0.02, activation="square", R0=[[0.03, 0.01], [0.01, -0.03]])
    result = wd.integrate(scenario, [0, 100])
    assert result.R[-1, 1, 1] < -0.5
    assert 0 < result.escape_alpha < 100


def test_a_forecast_of_the_noise_changes_nothing(monkeypatch):
    scenario, alpha = wd.Scenario(K=6, M=5, eta=0.4, gamma=5e-4, sigma2=0.01, start_scale=1e-4), np.arange(0, 6001, 100)
    quick = wd.integrate(scenario, alpha)
    progress = progress_of(scenario, alpha)
    assert progress["forecast_steps"] > 0.5 * progress["steps"]
    monkeypatch.setattr(workspace, "_MANY_STUDENTS", 7)
    plain = wd.integrate(scenario, alpha, rtol=1e-11)
    assert plain.escape_alpha < 5000
    np.testing.assert_allclose(quick.eps_g, plain.eps_g, rtol=1e-6)


def test_students_that_end_identical_have_not_escaped():
    result = wd.integrate(wd.Scenario(K=3, eta=0.2, T="graded", gamma=0.05), [5000])
    assert np.ptp(result.R.values, axis=1).max() < 1e-8 < 0.2 < np.ptp(result.R.values, axis=2).max()
    assert np.isnan(result.escape_alpha)


@pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="needs extended precision")
@pytest.mark.parametrize(
    "settings", [{"K": 2, "gamma": 0.002}, {"K": 3, "M": 2, "sigma2": 0.05}, {"K": 3, "gamma": 0.01}]
)
def test_tiny_overlaps_escape_as_they_do_in_extended_precision(settings):
    scenario = wd.Scenario(eta=0.5, start_scale=2e-13, **settings)
    (Q, R, T), K = (array.astype(np.longdouble) for array in scenario.overlaps()), scenario.K

    def drift(y):
        return np.hstack(oracle.drift(y[:, :K], y[:, K:], T, 0.5, scenario.gamma, scenario.sigma2))

    y, alpha = np.hstack([Q, R]), 0
    while oracle.specialization(y[:, K:], T) < 0.2:
        h = 0.1 if alpha < 40 else 0.5
        a = drift(y)
        b = drift(y + h / 2 * a)
        c = drift(y + h / 2 * b)
        y, alpha = y + h / 6 * (a + 2 * b + 2 * c + drift(y + h * c)), alpha + h
    assert wd.integrate(scenario, [1e4]).escape_alpha.item() == pytest.approx(alpha, rel=2e-3)


@given(st.integers(1, 4), st.integers(1, 4), st.sampled_from(["constant", "steps", "lines"]), st.integers(0, 2**32))
def test_matches_scipy(K, M, shape, seed):
    rng, knots = np.random.default_rng(seed), [0, 7.5, 40, 90]
    eta, gamma = rng.uniform(0.1, 1.2, 4), rng.uniform(-0.005, 0.03, 4)
    if shape == "constant":
        eta, gamma = eta[0], gamma[0]
    else:
        eta, gamma = (wd.Schedule(alpha=knots, values=values, shape=shape) for values in (eta, gamma))
    T = oracle.random_overlaps(rng, 1, M)[2]
    scenario = wd.Scenario(K=K, M=M, eta=eta, gamma=gamma, sigma2=rng.choice([0, 0.1]), T=T, start_seed=seed)
    alpha = np.r_[0, np.geomspace(0.05, 200, 60)]
    expected = oracle.trajectory(*scenario.overlaps(), eta, gamma, scenario.sigma2, alpha, knots, rtol=1e-11)
    np.testing.assert_allclose(wd.integrate(scenario, alpha).eps_g, expected, rtol=1e-6, atol=1e-12)


def test_follows_students_that_decay_has_made_equally_long_as_they_part():
    knots, alpha = [0, 50, 100], np.linspace(0, 150, 151)
    scenario = wd.Scenario(K=3, eta=1.43, gamma=wd.Schedule.lines(knots, [0.43, 0.43, 0]), T="graded", start_seed=62)
    expected = oracle.trajectory(*scenario.overlaps(), 1.43, scenario.gamma, 0, alpha, knots, 1e-13, max_step=0.5)
    np.testing.assert_allclose(wd.integrate(scenario, alpha).eps_g, expected, rtol=1e-6)


def test_stays_accurate_as_the_error_vanishes():
    scenario, alpha = fig1(1e-2, eta=0.8), np.linspace(0, 900, 91)
    # Long steps sit at the edge of SciPy's stability region, where its dense output is far off.
    expected = oracle.trajectory(*scenario.overlaps(), 0.8, 0, 0, alpha, rtol=3e-14, atol=1e-16, max_step=0.5)
    result = wd.integrate(scenario, alpha)
    assert expected[-1] < 1e-13
    np.testing.assert_allclose(result.eps_g, expected, rtol=1e-6, atol=1e-12)
    assert (result.eps_g >= 0).all()


def order_defects(tableau, weights, theta):
    """Butcher's conditions for the 17 trees of up to five nodes, by order."""
    A, c = tableau, tableau.sum(axis=1)
    trees = {
        1: [(c**0, 1)],
        2: [(c, 2)],
        3: [(c**2, 3), (A @ c, 6)],
        4: [(c**3, 4), (c * (A @ c), 8), (A @ c**2, 12), (A @ A @ c, 24)],
        5: [(c**4, 5), (c**2 * (A @ c), 10), (c * (A @ c**2), 15), (c * (A @ A @ c), 30), ((A @ c) ** 2, 20)],
    }
    trees[5] += [(A @ tree, 5 * density) for tree, density in trees[4]]
    return [max(abs(weights @ tree - theta**n / density) for tree, density in own) for n, own in trees.items()]


def test_the_explicit_pair_has_orders_five_and_four_and_is_stable_up_to_its_limit():
    stages, method = tableaus.STAGES, tableaus.EXPLICIT
    A, error, dense = tableaus.TABLEAU[:, :stages], tableaus.ERROR[method, :stages], tableaus.INTERPOLATION[method]
    assert max(order_defects(A, A[-1], 1)) < 1e-15
    *lower, fifth = order_defects(A, A[-1] - error, 1)
    assert max(lower) < 2e-15 < 1e-5 < fifth
    for theta in (0.1, 0.5, 0.8):
        weights = np.cumprod([theta, 1 - theta] * 2) @ dense[:, :stages]
        assert max(order_defects(A, weights, theta)[:4]) < 1e-14
    for z in np.linspace(-1.03 * tableaus.STABLE, -0.5, 500):
        assert abs(np.linalg.solve(np.eye(stages) - z * A, np.ones(stages))[-1]) < 1


@pytest.mark.parametrize(
    "settings",
    [  # where errors grow most on the way, of 3,000 random scenarios
        {"K": 5, "eta": 0.19515, "gamma": 7.806e-4, "T": "graded", "start_seed": 100400, "start_scale": 1e-3},
        {"K": 5, "M": 3, "eta": 0.61022, "T": "graded", "start_seed": 543, "start_scale": 1e-3},
        {"K": 2, "eta": 0.22384, "start_seed": 520, "start_scale": 1e-4},
        {"K": 2, "eta": 1.68932, "gamma": 0.006757, "start_seed": 100007, "start_scale": 1e-4},
    ],
    ids=str,
)
def test_the_promised_accuracy_holds_where_errors_grow_most(settings):
    scenario, alpha = wd.Scenario(**settings), np.linspace(0, 1500, 151)
    expected = oracle.trajectory(*scenario.overlaps(), scenario.eta, scenario.gamma, 0, alpha, max_step=2)
    np.testing.assert_allclose(wd.integrate(scenario, alpha).eps_g, expected, rtol=1e-6, atol=1e-12)


def test_a_result_does_not_depend_on_the_run_before_it():
    def run(**changes):
        return wd.integrate(wd.Scenario(**{"K": 5, "M": 2, "eta": 0.5, "gamma": 0.002} | changes), [10, 300, 3000])

    run(K=1)
    first = run()
    for changes in ({"eta": 9}, {"gamma": wd.Schedule.steps([0, 500], [0.2, 0])}, {"dropout": 0.1}, {"eta_v": 0.1}):
        run(**changes).T.values[:] = 0
        xr.testing.assert_identical(run(), first)


def test_linear_units_match_their_closed_form():
    """With w = Σ v_i J_i and b = Σ u_n B_n, (w·w, w·b) obey two linear equations."""
    v, u, eta, gamma, sigma2, hidden_sigma2, batch = (
        np.array([1, -0.5, 0.7]),
        np.array([0.8, 1.2]),
        0.3,
        0.05,
        0.1,
        0.2,
        3,
    )
    scenario = wd.Scenario(
        K=3, M=2, T="correlated", activation="linear", v0=v, v_teacher=u, start="drawn", start_N=10,
        eta=eta, gamma=gamma, sigma2=sigma2, hidden_sigma2=hidden_sigma2, batch=batch,
    )  # fmt: skip
    Q, R, T = scenario.overlaps()
    rate, bb, noise = eta * v @ v, u @ T @ u, sigma2 + hidden_sigma2 * u @ u
    kick = rate**2 / batch
    generator = np.array(
        [[kick - 2 * (rate + gamma), 2 * (rate - kick), kick * (bb + noise)], [0, -rate - gamma, rate * bb], [0, 0, 0]]
    )
    alpha = [0.5, 2, 10, 100]
    expected = [[0.5, -1, bb / 2] @ expm(generator * time) @ [v @ Q @ v, v @ R @ u, 1] for time in alpha]
    np.testing.assert_allclose(wd.integrate(scenario, alpha).eps_g, expected, rtol=1e-6)


@pytest.mark.parametrize("activation", ["linear", "relu"])
def test_accuracy_holds_through_many_decades_of_error(activation):
    scenario, alpha = wd.Scenario(K=1, eta=0.5, activation=activation), np.linspace(0, 150, 400)
    tight = wd.integrate(scenario, alpha, rtol=1e-12).eps_g
    assert tight[-1] < 1e-12
    assert (abs(wd.integrate(scenario, alpha).eps_g - tight) <= np.maximum(1e-6 * tight, 1e-12)).all()


def test_relu_learns_perfectly_and_stays_there():
    result = wd.integrate(wd.Scenario(K=3, eta=0.5, activation="relu"), np.linspace(0, 1000, 51))
    assert result.status == 0
    assert (result.eps_g >= 0).all()
    assert result.eps_g[-10:].max() < 1e-12
    np.testing.assert_allclose(np.sort(result.R[-1]), [[0, 0, 1]] * 3, atol=1e-9)


@pytest.mark.parametrize(
    "changes",
    [
        {"gamma": -0.5},
        {"eta": 20},
        {"activation": "linear", "eta": 3},
        {"activation": "relu", "eta": 20},
        {"activation": "square", "eta": 0.23},
    ],
)
def test_a_divergence_is_flagged_and_nan_from_there_on(changes):
    result = wd.integrate(fig1(**changes), np.r_[0, np.geomspace(1e-3, 500, 40)])
    finite = np.isfinite(result.eps_g.values)
    assert result.status == wd.Status.DIVERGED
    assert 1 < finite.sum() < len(finite)
    assert finite[: finite.sum()].all()
    assert np.isnan(result.Q[~finite]).all()


def test_stopping_at_a_stable_point_changes_nothing(monkeypatch):
    scenario = fig1(gamma=wd.Schedule.steps([0, 20_000, 40_000], [0.005, 0.007, 0.002]))
    alpha = np.linspace(0, 60_000, 61)
    quick = wd.integrate(scenario, alpha)
    assert progress_of(scenario, alpha)["alpha"] < 50_000  # so it did stop
    monkeypatch.setattr(rest, "_LARGEST_JACOBIAN", 0)
    np.testing.assert_allclose(quick.eps_g, wd.integrate(scenario, alpha).eps_g, rtol=2e-7)


def test_an_escape_at_the_very_end_of_the_approach_is_not_missed():
    scenario = wd.Scenario(K=2, eta=0.5, gamma=0.003)
    R = wd.fixed_point(scenario, "specialized").R.values
    final_gap = abs(R[0, 0] - R[0, 1])
    assert wd.integrate(scenario, [1e5], escape_gap=final_gap - 1e-7).escape_alpha > 500
    assert np.isnan(wd.integrate(scenario, [1e5], escape_gap=final_gap + 1e-7).escape_alpha)


def test_a_spell_in_a_trap_is_followed_to_its_end():
    """The asymmetry keeps fading long after ε_g is still, and sets the time of the later escape."""
    gamma, alpha = wd.Schedule.steps([0, 3200], [0.014, 0]), np.linspace(0, 8000, 9)
    scenario = fig1(gamma=gamma)
    held = wd.integrate(scenario, alpha)
    assert 0 < np.ptp(wd.integrate(scenario, [3200]).R.values, axis=-1).max() < 1e-11
    expected = oracle.trajectory(*scenario.overlaps(), 0.2, gamma, 0, alpha, gamma.alpha, rtol=1e-13, atol=1e-16)
    assert expected[-1] < 1e-3
    np.testing.assert_allclose(held.eps_g, expected, rtol=0.1, atol=1e-12)


def test_a_perfectly_symmetric_start_never_escapes():
    assert np.isnan(wd.integrate(fig1(0), [20_000]).escape_alpha)


def test_the_times_recorded_do_not_change_the_trajectory():
    sparse, dense = wd.integrate(fig1(), [10, 900]), wd.integrate(fig1(), np.arange(901))
    xr.testing.assert_equal(sparse, dense.sel(alpha=sparse.alpha))


def test_the_default_start_is_shared_across_other_settings():
    small, large = wd.Scenario(K=2, eta=0.1).overlaps(), wd.Scenario(K=4, M=3, eta=1, gamma=0.1).overlaps()
    np.testing.assert_array_equal(small.R, large.R[:2, :2])
    assert not np.array_equal(small.R, wd.Scenario(K=2, eta=0.1, start_seed=1).overlaps().R)


def test_named_teachers_and_starts():
    np.testing.assert_array_equal(wd.Scenario(K=1, M=3, eta=1, T="graded").overlaps().T, np.diag([1, 2, 3]))
    correlated = wd.Scenario(K=2, eta=1, T="correlated", teacher_correlation=0.3, start="near_teacher").overlaps()
    for matrix in correlated:
        np.testing.assert_allclose(matrix, [[1, 0.3], [0.3, 1]], atol=3e-3)
    drawn = [
        wd.Scenario(K=2, eta=1, start="drawn", start_N=100, start_norm=2, start_seed=n).overlaps() for n in range(2000)
    ]
    Q, R = np.array([start.Q for start in drawn]), np.array([start.R for start in drawn])
    np.testing.assert_allclose([Q[:, 1, 1].mean(), Q[:, 0, 1].var(), R.var()], [2, 4 / 100, 2 / 100], rtol=0.1)


def test_a_result_can_be_changed_saved_and_run_again(tmp_path):
    result = wd.integrate(fig1(gamma=wd.Schedule.lines([0, 5], [0.1, 0])), [1, 10])
    result.to_netcdf(tmp_path / "result.nc")
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "result.nc"), result)
    again = wd.run(json.loads(result.attrs["settings"]), progress=False)
    xr.testing.assert_identical(again, result)
    result["T"][:], result.alpha.attrs["units"] = 0, "spoilt"
    xr.testing.assert_identical(wd.integrate(fig1(gamma=wd.Schedule.lines([0, 5], [0.1, 0])), [1, 10]), again)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"momentum_rate": 2, "eta_v": 0.1},
        {"spectrum": {"exponent": 1, "decades": 1, "shells": 3}, "teacher_drift": 0.01},
    ],
)
def test_a_run_inherits_nothing_from_one_with_another_start(settings):
    scenario = wd.Scenario(K=2, eta=0.4, gamma=0.01, **settings)
    starts = [{}, {"start_seed": 3}, {"v0": [2, -1]}, {"Q0": [[50, 0], [0, 1]]}, {"start": "drawn", "start_N": 30}, {}]
    in_turn = [wd.integrate(scenario.replace(**start), [0, 5, 400]) for start in starts]
    for start, result in zip(starts, in_turn, strict=True):
        wd.integrate(wd.Scenario(K=1, eta=1), [1])
        assert result.identical(wd.integrate(scenario.replace(**start), [0, 5, 400]))


def test_pauses_for_ctrl_c_change_nothing(monkeypatch):
    """A wide network pauses every few steps, and must keep its forecast through that."""
    scenario, alpha = wd.Scenario(K=6, M=5, eta=0.4, gamma=5e-4, sigma2=0.01), np.arange(0, 1001, 100)
    in_one_go = wd.integrate(scenario, alpha)
    monkeypatch.setattr("weightdecay.settings.costs.PAUSE_SECONDS", 1e-9)
    xr.testing.assert_allclose(wd.integrate(scenario, alpha), in_one_go, rtol=0, atol=0)
