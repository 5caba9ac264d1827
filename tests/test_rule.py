"""Every part of the learning rule, in every solver."""

import numpy as np
import pytest
from cases import BASE, SPECTRUM, worst_deviation

import weightdecay as wd
from weightdecay.compiled.hooks import address
from weightdecay.model.drift_adjoint import terms_adjoint_by_hand
from weightdecay.settings.control import Optimize
from weightdecay.settings.parts import PARTS
from weightdecay.settings.rates import RATES
from weightdecay.solvers.control.gradient import FinalError

BOTH_LAYERS = {"eta_v": 0.4, "gamma_v": 0.1, "gamma": 0.1, "sigma2": 0.1}
ADAMW = {"optimizer": "adamw", "eta": 0.15, "adam_rate": 0.5}
# For each part: a scenario without it, and the settings that bring it in.
CASES = [
    ("descent", {}, BOTH_LAYERS),
    ("dropout", BOTH_LAYERS, {"dropout": wd.Schedule.lines([0, 4], [0.4, 0.1])}),
    ("momentum", BOTH_LAYERS | {"batch": 2}, {"momentum_rate": 0.5}),
    ("adam", BOTH_LAYERS | {"eta": 0.15, "eta_v": 0.1}, ADAMW),
    ("coupled_decay", BOTH_LAYERS | ADAMW | {"momentum_rate": 1, "eta_v": 0.1, "batch": 2}, {"optimizer": "adam"}),
    ("drifting_teacher", {"T": "correlated"}, {"teacher_drift": 0.2}),
    ("tasks", {"eta_v": 0.2}, {"switch_at": [1.5, 3], "tasks": 2, "task_overlap": 0.3}),
    ("shells", {"gamma": 0.05}, {"spectrum": SPECTRUM}),
    (
        "together",
        BOTH_LAYERS | {"dropout": 0.1, "teacher_drift": 0.1, "switch_at": [2], "spectrum": SPECTRUM},
        {"momentum_rate": 0.7},
    ),
    ("adam with shells", ADAMW | {"dropout": 0.1}, {"spectrum": SPECTRUM}),
    *(
        (name, {"eta": 0.2, "eta_v": 0.05, "dropout": 0.1, "sigma2": 0.1, "v_teacher": 0.5}, {"activation": name})
        for name in ("linear", "relu", "gelu", "tanh")
    ),
    ("square", {"eta": 0.02, "v_teacher": 0.5}, {"activation": "square"}),
    ("another teacher", {"eta": 0.5}, {"teacher_activation": "gelu"}),
]
each_case = pytest.mark.parametrize(
    ("without", "setting"), [case[1:] for case in CASES], ids=[case[0] for case in CASES]
)


def test_every_part_has_a_case():
    assert {case[0] for case in CASES} >= set(PARTS)
    for name, without, setting in CASES:
        if name in PARTS:
            assert PARTS[name].is_used(BASE.replace(**without | setting))


@each_case
def test_the_gradient_matches_finite_differences(without, setting):
    scenario, rng = BASE.replace(**without | setting), np.random.default_rng(0)
    final_error = FinalError(Optimize(**scenario.given(), alpha_end=2.5, intervals=2, controls=[*RATES], rtol=1e-9))
    values = min(scenario.eta, 0.3) * rng.uniform(0.4, 1, (len(RATES), 2))
    gradient = final_error(values)[1]
    for control, direction in enumerate(rng.standard_normal((len(RATES), 2))):
        move = 2e-5 * np.outer(np.arange(len(RATES)) == control, direction)
        ahead, behind = (np.log(final_error.errors(values + sign * move)[-1]) for sign in (1, -1))
        assert gradient[control] @ direction == pytest.approx((ahead - behind) / 4e-5, rel=2e-4, abs=2e-5)


@pytest.mark.parametrize(
    ("settings", "by_hand"),
    [(BOTH_LAYERS | {"dropout": 0.1, "switch_at": [1], "spectrum": SPECTRUM}, True), ({"momentum_rate": 1}, False)],
)
def test_plain_sgd_takes_the_adjoint_by_hand(settings, by_hand):
    final_error = FinalError(Optimize(**BASE.replace(**settings).given(), alpha_end=2.5))
    method, system = final_error.bar.method[0], final_error.integrator.model.system
    assert (method["terms_adjoint"] == address(terms_adjoint_by_hand, system, final_error.bar)) == by_hand


@each_case
@pytest.mark.parametrize("method", ["overlaps", "weights"])
def test_simulation_agrees_and_would_not_without_it(without, setting, method):
    scenario, alpha = BASE.replace(**without | setting), [1, 4]
    if scenario.optimizer != "sgd" and method == "overlaps":
        with pytest.raises(wd.SettingsError, match="optimizer: the overlap chain needs"):
            wd.simulate(scenario, alpha)
        return
    simulated = wd.simulate(scenario, alpha, N=10_000 if method == "overlaps" else 500, replicas=24, method=method)
    assert worst_deviation(simulated, wd.integrate(scenario, alpha)) < 4.5
    assert worst_deviation(simulated, wd.integrate(BASE.replace(**without), alpha)) > 7


@pytest.mark.parametrize(
    ("settings", "eps_g"),
    [
        ({"eta": 0.15, "gamma": 0.02, "optimizer": "adamw"}, [0.12696894, 0.026398723, 0.026989388, 0.017305945]),
        ({"eta": 0.15, "gamma": 0.02, "optimizer": "adam"}, [0.1266842, 0.031539476, 0.032683316, 0.032716464]),
        ({"eta": 1, "gamma": 0.02, "momentum_rate": 0.5}, [0.11917442, 0.048364152, 0.035237032, 0.020204958]),
        ({"eta": 0.7, "gamma": 0.005, "dropout": 0.2}, [0.098428319, 0.045119657, 0.045175525, 0.04533114]),
        ({"eta": 0.7, "gamma": 0.01, "teacher_drift": 0.02}, [0.087688791, 0.043489748, 0.043098508, 0.040014637]),
        ({"eta": 0.7, "gamma": 0.01, "spectrum": SPECTRUM}, [0.06954727, 0.03105789, 0.018419978, 0.011786003]),
        (
            {
                "eta": 0.15,
                "gamma": 0.01,
                "optimizer": "adamw",
                "momentum_rate": 2,
                "dropout": 0.1,
                "spectrum": SPECTRUM,
            },
            [0.096429196, 0.033820739, 0.029296651, 0.028537798],
        ),
    ],
)
def test_reference_values(settings, eps_g):
    start = {"Q0": [[0.2, 0], [0, 0.35]], "R0": [[0.2, 0.05], [0.02, 0.15]]}
    scenario = wd.Scenario(K=2, sigma2=0.05, adam_rate=0.4, **start, **settings)
    np.testing.assert_allclose(wd.integrate(scenario, [2, 10, 30, 200]).eps_g, eps_g, rtol=1e-6)


@pytest.mark.parametrize("solve", [wd.integrate, wd.simulate, lambda scenario, _: wd.fixed_point(scenario)])
def test_no_solver_ignores_a_setting_that_no_part_carries_out(solve, monkeypatch):
    monkeypatch.delitem(PARTS, "dropout")
    with pytest.raises(wd.SettingsError, match="dropout: no part of the learning rule"):
        solve(wd.Scenario(K=2, eta=1, dropout=0.1), [1])
