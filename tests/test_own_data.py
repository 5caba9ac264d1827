"""A user's data that are not centred, or have constant inputs."""

import numpy as np
import pytest
from matplotlib import pyplot

import weightdecay as wd

N = 100
ROWS = np.random.default_rng(0).normal(size=(8000, N))


@pytest.fixture
def saved(tmp_path):
    def save(rows, name="x.npy"):
        np.save(tmp_path / name, rows)
        return tmp_path / name

    return save


def simulated_error(scenario, alpha):
    return wd.simulate(scenario, alpha, N=N, replicas=16, method="weights").eps_g.mean("replica")


@pytest.mark.parametrize("offset", [5, 0.05, 5 * np.eye(N)[0]], ids=["large", "small", "one input"])
def test_the_equations_refuse_uncentred_data_and_a_simulation_takes_them(saved, offset):
    scenario = wd.Scenario(K=1, eta=0.1, spectrum={"data": saved(ROWS + offset), "shells": 4})
    for solve in (
        lambda: wd.integrate(scenario, [1]),
        lambda: wd.fixed_point(scenario),
        lambda: wd.optimize(scenario, 1),
    ):
        with pytest.raises(wd.SettingsError, match=r"spectrum: the equations need centred inputs.*`standardize: true`"):
            solve()
    assert wd.simulate(scenario, [1], N=N, replicas=1, method="weights").status == 0


@pytest.mark.parametrize("standardize", [True, "overall"])
@pytest.mark.parametrize("offset", [5, 1e9])
def test_standardize_is_what_numpy_would_do(saved, standardize, offset):
    raw = ROWS[:1000] * np.linspace(1, 3, N) + offset
    raw[:, :5] = 0.1
    clean = raw - raw.mean(axis=0)
    clean[:, :5] = 0
    clean[:, 5:] /= clean[:, 5:].std(axis=0) if standardize is True else clean.std()
    ours, numpys = (
        wd.Scenario(K=2, eta=0.3, spectrum=spectrum)
        for spectrum in ({"data": saved(raw), "standardize": standardize}, saved(clean, "clean.npy"))
    )
    np.testing.assert_allclose(wd.integrate(ours, [0, 5]).eps_g, wd.integrate(numpys, [0, 5]).eps_g, rtol=1e-5)
    np.testing.assert_allclose(simulated_error(ours, [0, 1]), simulated_error(numpys, [0, 1]), rtol=1e-4)


def test_standardized_data_follow_the_equations(saved):
    spectrum = {"data": saved(ROWS + 5), "standardize": True}
    scenario = wd.Scenario(K=2, eta=0.3, sigma2=0.05, activation="relu", spectrum=spectrum)
    np.testing.assert_allclose(simulated_error(scenario, [0, 5]), wd.integrate(scenario, [0, 5]).eps_g, rtol=0.06)


@pytest.mark.parametrize("optimizer", ["adam", "adamw"])
@pytest.mark.parametrize("constant", [1, 50])
def test_adam_follows_the_equations_although_some_inputs_are_constant(saved, optimizer, constant):
    spectrum = {"data": saved(np.where(np.arange(N) < constant, 7, ROWS)), "standardize": True}
    scenario = wd.Scenario(K=1, eta=0.1, gamma=0.01, sigma2=0.2, optimizer=optimizer, adam_rate=0.2, spectrum=spectrum)
    np.testing.assert_allclose(simulated_error(scenario, [3, 10]), wd.integrate(scenario, [3, 10]).eps_g, rtol=0.1)


def test_examples_that_are_all_alike_cannot_be_standardized(saved):
    with pytest.raises(wd.SettingsError, match=r"all the examples in .* are the same"):
        wd.Scenario(K=1, eta=1, spectrum={"data": saved(np.full((9, 9), 0.1)), "standardize": True})


def test_standardize_enters_the_key(saved, tmp_path):
    spectra = [{"data": saved(2 * ROWS), "standardize": choice} for choice in (False, True)]
    scan = {"kind": "ode", "K": 1, "eta": 0.1, "alpha": [0], "sweep": {"spectrum": spectra}}
    result = wd.run(scan, store=tmp_path / "store", progress=False)
    np.testing.assert_allclose(result["T"].squeeze(), [4, 1], rtol=0.05)


def test_the_label_of_a_spectrum_is_the_one_that_released_results_have():
    scan = {"kind": "ode", "K": 1, "eta": 0.1, "alpha": [0], "sweep": {"spectrum": [{"values": [2]}]}}
    label = '{"values": [2.0], "shares": null, "exponent": null, "decades": 3.0, "data": null, "shells": 64}'
    assert wd.run(scan, progress=False).spectrum.item() == label


def test_a_result_is_plotted_whatever_has_become_of_its_data(saved):
    result = wd.integrate(wd.Scenario(K=1, eta=0.1, spectrum=saved(ROWS)), [0, 1])
    saved(np.zeros(3))
    assert wd.plot(result).axes[0].lines
    pyplot.close("all")
