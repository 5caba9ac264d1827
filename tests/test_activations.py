"""Activations without closed forms, and a user's own."""

import math

import numpy as np
import oracle
import pytest
from cases import drift_of, fig1
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import erf

import weightdecay as wd
from weightdecay.model.activations import tanh
from weightdecay.settings.dynamics import Ode

OWN_ERF = wd.Activation(lambda x: math.erf(x / math.sqrt(2)))
SWISH = "import math\n\ndef swish(x):\n    return x / (1 + math.exp(-x))\n"


def on_a_grid(scenario, vectors, g, slope, h):
    """dQ, dR and ε_g for vectors in three dimensions, by the trapezoid rule over the inputs themselves."""
    axis = np.linspace(-7, 7, 71)
    inputs = np.stack(np.meshgrid(axis, axis, axis), -1).reshape(-1, 3)
    weights = np.exp(-(inputs**2).sum(1) / 2)
    weights /= weights.sum()
    x, y = np.hsplit(inputs @ vectors.T, [scenario.K])
    error = h(y).sum(1) - g(x).sum(1)
    step = scenario.eta * slope(x) * error[:, None]
    pull = (weights * step.T) @ x
    return pull + pull.T + (weights * step.T) @ step, (weights * step.T) @ y, weights @ error**2 / 2


@pytest.mark.parametrize(
    ("student", "teacher"),
    [("tanh", "tanh"), ("gelu", "gelu"), ("square", "square"), ("erf", "gelu"), ("gelu", "tanh")],
)
@pytest.mark.parametrize("own", [False, True])
def test_the_averages_match_an_integral_over_the_inputs(student, teacher, own):
    vectors, ((g, slope), (h, _)) = (
        np.random.default_rng(3).normal(size=(5, 3)) / 2,
        (oracle.ACTIVATIONS[student], oracle.ACTIVATIONS[teacher]),
    )
    C = vectors @ vectors.T
    scenario = wd.Scenario(
        K=3, M=2, eta=1, Q0=C[:3, :3], R0=C[:3, 3:], T=C[3:, 3:],
        activation=wd.Activation(g) if own else student, teacher_activation=teacher,
    )  # fmt: skip
    computed = *drift_of(scenario)[:2], wd.integrate(scenario, [0]).eps_g.item()
    for value, expected in zip(computed, on_a_grid(scenario, vectors, g, slope, h), strict=True):
        assert np.abs(value - expected).max() < 2e-5 * np.abs(expected).max()


@pytest.mark.parametrize(
    "scenario",
    [fig1(1e-3, eta=0.8), fig1(1e-3, gamma=0.005, sigma2=0.1, eta=0.5), wd.Scenario(K=3, M=2, eta=0.5, T="graded")],
)
def test_erf_as_a_users_function_gives_the_same_curve(scenario):
    alpha = np.linspace(0, 500, 51)
    expected = wd.integrate(scenario, alpha).eps_g
    assert expected[-1] < 0.6 * expected[3]  # so the escape is in it
    np.testing.assert_allclose(wd.integrate(scenario.replace(activation=OWN_ERF), alpha).eps_g, expected, rtol=1e-4)


def test_a_users_function_is_simulated_as_the_named_one_is():
    own, named = (wd.simulate(fig1(activation=g), [5], N=30, replicas=4).eps_g for g in (OWN_ERF, "erf"))
    np.testing.assert_allclose(own, named, rtol=1e-6)


@given(st.floats(-30, 30))
def test_the_sum_of_erfs_is_tanh(x):
    assert erf(x / np.sqrt(2 * tanh.SOFTNESSES)) @ tanh.HEIGHTS == pytest.approx(np.tanh(x), abs=1.5e-6)


def test_a_function_in_a_file_enters_the_key(tmp_path):
    file = tmp_path / "my units.py"
    file.write_text(SWISH)
    settings = {"K": 2, "eta": 0.3, "alpha": [3], "activation": {"file": str(file), "function": "swish"}}
    result, before = wd.run({"kind": "ode", **settings}, progress=False), Ode(**settings).canonical()
    direct = wd.integrate(wd.Scenario(K=2, eta=0.3, activation=wd.Activation(lambda x: x / (1 + math.exp(-x)))), [3])
    assert result.eps_g == direct.eps_g
    assert Ode(**settings).files() == (str(file),)
    file.write_text(SWISH.replace("-x", "-2 * x"))
    assert Ode(**settings).canonical() != before
    assert wd.run({"kind": "ode", **settings}, progress=False).eps_g != result.eps_g


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (math.log, r"log\(-64.17\) gives no number, but ValueError"),
        (lambda x: math.exp(x * x), "gives no number, but OverflowError"),
        (np.sqrt, r"sqrt\(-64.17\) is nan, and should be finite"),
        (lambda x: "one", "gives no number"),
        (lambda x, y: x, "gives no number, but TypeError"),
        (lambda x: max(x, 0.1 * x), "activation: has a kink or a jump"),
        (lambda x: math.tanh(20 * x), "activation: is resolved only up to a variance of"),
    ],
)
def test_a_function_that_will_not_do_is_refused(function, message):
    with pytest.raises(wd.SettingsError, match=message):
        wd.integrate(wd.Scenario(K=2, eta=1, activation=wd.Activation(function)), [1])


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "cannot read"), ("def swish(x)", "fails with SyntaxError"), (SWISH.replace("swish", "swash"), "'swash'")],
)
def test_a_file_that_will_not_do_is_refused(tmp_path, text, message):
    if text:
        (tmp_path / "units.py").write_text(text)
    with pytest.raises(wd.SettingsError, match=f"activation: .*{message}"):
        wd.Scenario(K=2, eta=1, activation={"file": tmp_path / "units.py", "function": "swish"})


def test_a_student_too_long_for_the_quadrature_is_not_guessed_at():
    scenario = wd.Scenario(K=1, eta=0.01, gamma=-0.5)
    own, named = (wd.integrate(scenario.replace(activation=g), [1, 2, 7]) for g in (OWN_ERF, "erf"))
    assert (own.status, named.status) == (wd.Status.UNRESOLVED, 0)
    np.testing.assert_allclose(own.eps_g, [*named.eps_g[:2], np.nan], rtol=1e-6)
