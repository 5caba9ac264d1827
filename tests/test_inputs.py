"""Spectra, and a user's own data."""

import numpy as np
import oracle
import pytest
from cases import BASE, progress_of, worst_deviation

import weightdecay as wd
from weightdecay.settings import costs
from weightdecay.settings.spectrum import Spectrum
from weightdecay.solvers.ode import rosenbrock, workspace

N = 120


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Gaussian, with a few strong directions and one input that is always zero."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("data") / "my images.npy"
    rows = rng.standard_normal((6000, N)) * np.arange(1, N + 1) ** -0.4 @ np.linalg.qr(rng.standard_normal((N, N))).Q
    rows[:, 0] = 0
    np.save(path, np.asfortranarray(rows / rows.std(), np.float32))
    return path


def test_one_shell_is_white_inputs_on_another_scale():
    scaled = wd.integrate(BASE.replace(eta=0.25, gamma=0.01, spectrum={"values": [4]}), [3, 30])
    white = wd.integrate(
        BASE.replace(gamma=0.01, Q0=4 * np.array(BASE.Q0), R0=4 * np.array(BASE.R0), T=4 * np.eye(2)), [3, 30]
    )
    for name in ("eps_g", "Q", "R", "T"):
        np.testing.assert_allclose(scaled[name], white[name], rtol=1e-6)


def test_equal_shells_are_white_inputs_however_many():
    many = wd.integrate(BASE.replace(spectrum={"values": [1] * 1000}), [3, 30])
    np.testing.assert_allclose(many.eps_g, wd.integrate(BASE, [3, 30]).eps_g, rtol=1e-6)


@pytest.mark.parametrize(
    "changes",
    [
        {"start_scale": 1e-6, "gamma": 1e-3},
        {"gamma": wd.Schedule.lines([0, 900, 901], [0.004, 0, 0.002]), "eta_v": 0.05, "sigma2": 0.05},
        {"optimizer": "adamw", "eta": 0.02, "momentum_rate": 3, "teacher_drift": 1e-4, "dropout": 0.01},
    ],
    ids=str,
)
def test_implicit_steps_change_nothing(changes, monkeypatch):
    scenario = wd.Scenario(**{"K": 2, "eta": 0.2, "spectrum": {"exponent": 1, "decades": 3, "shells": 12}} | changes)
    quick = wd.integrate(scenario, np.linspace(0, 3000, 61))
    assert progress_of(scenario, [3000])["implicit_steps"] > 20
    monkeypatch.setattr(workspace, "_WIDE_SPECTRUM", np.inf)
    explicit = wd.integrate(scenario, quick.alpha, rtol=1e-10)
    np.testing.assert_allclose(quick.eps_g, explicit.eps_g, rtol=1e-6)
    np.testing.assert_allclose(quick.escape_alpha, explicit.escape_alpha, rtol=1e-6)


def test_implicit_steps_are_reached_however_often_the_kernel_pauses(monkeypatch):
    monkeypatch.setattr(costs, "PAUSE_SECONDS", 1e-9)
    scenario = wd.Scenario(K=2, eta=0.2, spectrum={"exponent": 1, "decades": 3, "shells": 12})
    assert progress_of(scenario, [3000])["implicit_steps"] > 100


def test_the_implicit_method_has_order_four():
    def error(steps):
        y, h = 1.0, 1 / steps  # y' = -2ty², so that y = 1/(1 + t²)
        for t in np.arange(steps) * h:
            k = np.zeros(6)
            for stage, node in enumerate(rosenbrock.NODES):
                source = (
                    -2 * (t + node * h) * (y + rosenbrock.STATES[stage] @ k) ** 2 + rosenbrock.SOURCES[stage] @ k / h
                )
                k[stage] = (source - 2 * y * y * h * rosenbrock.IN_TIME[stage]) / (
                    1 / (rosenbrock.GAMMA * h) + 4 * t * y
                )
            y += rosenbrock.STATES[-1] @ k
        return abs(y - 0.5)

    assert np.log2(error(64) / error(128)) == pytest.approx(4, abs=0.2)


@pytest.mark.parametrize("exponent", [0.5, 1, 2])
def test_a_power_law_falls_with_the_rank_as_it_says(exponent):
    values, shares = Spectrum(exponent=exponent, decades=4, shells=200).given_shells()
    # The directions that the cut at four decades leaves out come before the first shell.
    ranks = np.cumsum(shares) + 1 / (10 ** (4 / exponent) - 1)
    np.testing.assert_allclose(np.diff(np.log(values)) / np.diff(np.log(ranks)), -exponent, rtol=1e-6)
    assert (values @ shares, shares.sum()) == pytest.approx((1, 1))
    assert np.log10(values[0] / values[-1]) == pytest.approx(4, rel=0.01)


def test_the_equations_follow_sgd_on_the_data_from_the_same_weights(data):
    scenario, alpha = wd.Scenario(K=2, eta=0.3, gamma=0.01, sigma2=0.05, spectrum={"data": data}), [0, 2, 10]
    theory, simulated = wd.integrate(scenario, alpha), wd.simulate(scenario, alpha, N=N, replicas=24, method="weights")
    for name in "QRT":
        np.testing.assert_allclose(
            simulated[name].isel(replica=0, alpha=0, missing_dims="ignore"),
            theory[name].isel(alpha=0, missing_dims="ignore"),
            atol=1e-12,
        )
    np.testing.assert_allclose(simulated.eps_g.mean("replica"), theory.eps_g, rtol=0.06)
    white = wd.integrate(scenario.replace(spectrum=None), alpha)
    assert abs(white.eps_g / theory.eps_g - 1).max() > 0.2


def test_the_error_on_data_is_that_on_its_rows(tmp_path):
    """On rows ±ξ there is nothing Gaussian, and each field is ± its own standard deviation."""
    np.save(tmp_path / "two.npy", np.outer([1, -1], np.arange(10)) / 5)
    scenario = wd.Scenario(K=1, eta=0.1, spectrum=tmp_path / "two.npy")
    result = wd.simulate(scenario, [0, 1], N=10, replicas=1, method="weights").squeeze()
    g, teacher = oracle.ACTIVATIONS["erf"][0], np.sqrt(result["T"].item())
    np.testing.assert_allclose(result.eps_g, (g(teacher) - g(result.R / teacher)) ** 2 / 2, rtol=1e-5)


def test_a_changed_file_is_read_again(tmp_path):
    errors = []
    for seed in range(2):
        np.save(tmp_path / "x.npy", np.random.default_rng(seed).normal(size=(50, 10)))
        errors.append(wd.integrate(wd.Scenario(K=1, eta=0.1, spectrum={"data": tmp_path / "x.npy"}), [1]).eps_g.item())
    assert errors[0] != errors[1]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([[{}, {}]]), "pickled"),
        (np.ones(9), r"2-D array .* not float64 of shape \(9,\)"),
        (np.ones((3, 3, 3)), "2-D array"),
        (np.ones((0, 9)), "2-D array"),
        (np.ones((9, 9), complex), "real numbers"),
        (np.where(np.eye(9)[3], np.nan, np.ones((9, 9))), "NaN or infinite values, first in column 3"),
        (np.zeros((9, 9)), "only zeros"),
        (np.array([[1, 2], [-1, -2]]), "more than K \\+ M = 2 inputs"),
        (b"1,2\n3,4\n", "not a whole .npy file"),
        (b"", "not a whole .npy file"),
        (None, "cannot read"),
        (b"\x93NUMPY\x01\x00\x10\x00{'shape': (9, 9\n", "not a whole .npy file"),
        (b"\x93NUMPY\x01\x00\x08\x00{[]: 1}\n", "not a whole .npy file"),
    ],
    ids=range(13),
)
def test_a_bad_file_gets_a_clear_error(tmp_path, array, message):
    if isinstance(array, bytes):
        (tmp_path / "x.npy").write_bytes(array)
    elif array is not None:
        np.save(tmp_path / "x.npy", array)
    with pytest.raises(wd.SettingsError, match=message):
        wd.integrate(wd.Scenario(K=1, eta=1, spectrum={"data": tmp_path / "x.npy"}), [1])


def test_what_data_cannot_do_is_refused_by_name(data, tmp_path):
    scenario = wd.Scenario(K=2, eta=0.3, spectrum={"data": data})
    with pytest.raises(wd.SettingsError, match="spectrum: the overlap chain needs"):
        wd.simulate(scenario, [1], N=N)
    with pytest.raises(wd.SettingsError, match="N: should be 120"):
        wd.simulate(scenario, [1], method="weights")
    np.save(tmp_path / "unequal.npy", np.load(data) * np.linspace(1, 2, N))
    with pytest.raises(wd.SettingsError, match="optimizer: the equations for adamw need inputs of equal variance"):
        wd.integrate(scenario.replace(optimizer="adamw", spectrum=tmp_path / "unequal.npy"), [1])


def test_the_error_on_each_task_is_that_of_a_run_against_its_teacher():
    scenario = BASE.replace(gamma=0.02, switch_at=[5, 9], tasks=2, task_overlap=0.4)
    result = wd.integrate(scenario, [0, 5, 7, 9, 12])
    np.testing.assert_allclose(result.eps_g[:2], wd.integrate(BASE.replace(gamma=0.02), [0, 5]).eps_g, rtol=1e-6)
    assert (result.eps_g == result.eps_task.values[range(5), [0, 0, 1, 1, 0]]).all()
    for task, teachers in enumerate((slice(2), slice(2, 4))):
        expected = [
            oracle.eps_g(Q, R[:, teachers], np.eye(2)) for Q, R in zip(result.Q.values, result.R.values, strict=True)
        ]
        np.testing.assert_allclose(result.eps_task.sel(task=task), expected, rtol=1e-12)
    assert result.eps_task[3, 0] > 3 * result.eps_task[1, 0]  # it forgets


def test_a_training_set_is_labelled_by_the_current_teacher():
    scenario = BASE.replace(switch_at=[3])
    simulated = wd.simulate(scenario, [3, 3.1, 6], N=100, replicas=16, method="weights", train_size=20_000)
    np.testing.assert_allclose(simulated.eps_train, simulated.eps_g, rtol=0.1)
    assert worst_deviation(simulated, wd.integrate(scenario, [3, 3.1, 6])) < 4.5
