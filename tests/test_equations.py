"""The public equations."""

import os
import pickle
import subprocess
import sys

import numpy as np
import oracle
import pytest
from cases import BASE, SPECTRUM
from scipy.integrate import solve_ivp

import weightdecay as wd


def test_error_drift_and_jacobian_at_ones_own_overlaps():
    Q, R, T = oracle.random_overlaps(np.random.default_rng(0), 2, 3)
    equations = wd.Equations(wd.Scenario(K=2, M=3, eta=0.7, gamma=0.02, sigma2=0.1, T=T))
    x, upper = equations.pack(Q, R), np.triu_indices(2, m=5)

    def drift(x):
        rows = np.zeros((2, 5), complex)
        rows[upper] = x
        rows[1, 0] = rows[0, 1]
        return np.hstack(oracle.drift(rows[:, :2], rows[:, 2:], T, 0.7, 0.02, 0.1))[upper]

    np.testing.assert_array_equal(x, np.hstack([Q, R])[upper])
    assert equations.eps_g(x) == pytest.approx(oracle.eps_g(Q, R, T), rel=1e-13)
    np.testing.assert_allclose(equations.drift(x), drift(x).real, atol=1e-14)
    by_complex_step = np.transpose([drift(x + 1e-20j * move).imag for move in np.eye(len(x))]) * 1e20
    np.testing.assert_allclose(equations.jacobian(x), by_complex_step, atol=1e-9)


def test_another_solver_can_integrate_them():
    scenario = BASE.replace(eta_v=0.3, gamma=0.02, momentum_rate=1, dropout=0.1, spectrum=SPECTRUM, v0=[0.5, -0.3])
    equations, expected = wd.Equations(scenario), wd.integrate(scenario, [5]).isel(alpha=0)
    end = solve_ivp(lambda _, x: equations.drift(x), (0, 5), equations.start, rtol=1e-9, atol=1e-11).y[:, -1]
    for name, values in equations.read(end).items():
        np.testing.assert_allclose(values, expected[name], rtol=1e-6)


def test_adam_starts_with_its_mean_squares_settled():
    """Then a step's noise has the length η, whatever the error."""
    scenario = BASE.replace(optimizer="adamw")
    equations = [wd.Equations(scenario.replace(eta=eta)) for eta in (1, 2)]
    once, twice = (one.drift(one.start) for one in equations)
    assert (twice - 2 * once)[0] / 2 == pytest.approx(1, rel=1e-6)


def test_they_work_in_another_process():
    equations = wd.Equations(BASE.replace(gamma=0.02, activation=wd.Activation(lambda x: np.tanh(x / 2))))
    program = "import pickle, sys; f, x = pickle.load(sys.stdin.buffer); pickle.dump(f(x), sys.stdout.buffer)"
    other = subprocess.run(
        [sys.executable, "-c", program],
        input=pickle.dumps((equations.drift, equations.start)),
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        check=True,
    )
    np.testing.assert_array_equal(pickle.loads(other.stdout), equations.drift(equations.start))


def test_what_cannot_be_meant_is_refused():
    with pytest.raises(wd.SettingsError, match="gamma: the equations need a constant"):
        wd.Equations(BASE.replace(gamma=wd.Schedule.steps([0], [0])))
    with pytest.raises(wd.SettingsError, match="x: should have 7 entries"):
        wd.Equations(BASE).drift([1, 2])
    with pytest.raises(wd.SettingsError, match="v: is fixed"):
        wd.Equations(BASE).pack(BASE.Q0, BASE.R0, [1, 2])
