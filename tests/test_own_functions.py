"""A user's own activation: what is hashed is what is integrated, and reading a result runs none of it."""

import json
import math
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

import weightdecay as wd
from weightdecay.compiled.lanes import aligned_zeros
from weightdecay.layout.activations import Activations, code_of
from weightdecay.model.averages import tabulated
from weightdecay.settings.dynamics import Ode
from weightdecay.settings.monte_carlo import MonteCarlo
from weightdecay.settings.stationary import FixedPoint
from weightdecay.settings.tabulation import reach_of

ODE = {"kind": "ode", "K": 2, "eta": 0.5, "alpha": [1, 5]}
BEST = {"kind": "optimize", "K": 1, "eta": 0.5, "alpha_end": 2, "intervals": 1, "search": "local"}
TANH = "import math\n\ndef g(x):\n    return math.tanh(x)\n"
WITH_HELPER = "import math\nimport slopes\n\ndef g(x):\n    return math.tanh(slopes.b * x)\n"
IN_FILE = {"file": "units.py", "function": "g"}


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


def run(experiment, **options):
    return wd.run(experiment, progress=False, **options)


def error_with_slope(b):
    """The named tanh gives it, since tanh(bx) is tanh for weights that are b times as long and a rate of b²η."""
    Q, R, T = wd.Scenario(K=2, eta=0.5).overlaps()
    scaled = wd.Scenario(K=2, eta=0.5 * b**2, activation="tanh", Q0=b**2 * Q, R0=b**2 * R, T=b**2 * T)
    return wd.integrate(scaled, [5]).eps_g.item()


def test_a_function_is_taken_as_it_is_when_its_activation_is_made():
    slopes = (0.3, 0.6, 1)
    activations = [wd.Activation(lambda x: math.tanh(b * x)) for b in slopes]  # noqa: B023
    expected = [*map(error_with_slope, slopes)]
    assert expected == pytest.approx([0.04972, 0.03670, 0.05139], abs=1e-5)
    for _ in ("computed", "stored"):
        result = run(ODE | {"sweep": {"activation": activations}}, store="store")
        np.testing.assert_allclose(result.eps_g.sel(alpha=5), expected, rtol=1e-4)


@pytest.mark.parametrize("size", [1e-200, 1e-20, 1e-8, 0.3, 2])
def test_the_table_keeps_its_relative_accuracy_near_zero(size):
    x = size * np.array([0, 1, -1, 0.37, -0.37, 0.9, -0.6, 0.01])
    units = aligned_zeros(2, 1, len(x))
    units[0, 0] = x
    tabulated.respond(code_of(wd.Activation(math.expm1)).table, units, 0, 1)
    np.testing.assert_allclose(units[:, 0], [np.expm1(x), np.exp(x)], rtol=1e-7)


def test_a_network_that_decay_has_shrunk_is_simulated_as_with_the_named_function():
    scenario = wd.Scenario(K=2, eta=0.5, eta_v=0.5, gamma=0.8, gamma_v=0.8)
    own, named = (
        wd.simulate(scenario.replace(activation=g), [120], N=50, replicas=2, method="weights").Q
        for g in (math.tanh, "tanh")
    )
    assert named.max() < 1e-35
    np.testing.assert_allclose(own, named, rtol=1e-3)


def test_an_activation_is_pickled_with_its_samples():
    activation = wd.Activation(lambda x: math.tanh(0.3 * x))
    copy = pickle.loads(pickle.dumps(activation))
    assert copy == activation
    np.testing.assert_array_equal(copy.samples(), activation.samples())


def test_an_edit_to_a_module_beside_the_file_is_seen_by_new_activations_only():
    Path("units.py").write_text(WITH_HELPER)
    activations, path_before = [], list(sys.path)
    for b in (0.3, 0.6):
        Path("slopes.py").write_text(f"b = {b}")
        activations.append(wd.Activation(**IN_FILE))
    assert (sys.path, "slopes" in sys.modules) == (path_before, False)
    for b, activation in zip((0.3, 0.6), activations, strict=True):
        result = run(ODE | {"activation": activation}, store="store")
        assert result.eps_g[-1].item() == pytest.approx(error_with_slope(b), rel=1e-4)


def test_a_function_can_import_a_package_beside_its_file_when_it_is_called():
    Path("my folder/shapes").mkdir(parents=True)
    Path("my folder/shapes/smooth.py").write_text(TANH)
    Path("my folder/units.py").write_text("def g(x):\n    import shapes.smooth\n    return shapes.smooth.g(x)\n")
    assert wd.Activation("g", file="my folder/units.py").digest == wd.Activation(math.tanh).digest
    assert not {"shapes", "shapes.smooth"} & sys.modules.keys()


def test_the_settings_of_a_result_repeat_it_or_say_why_they_cannot():
    Path("units.py").write_text(WITH_HELPER)
    Path("slopes.py").write_text("b = 0.4")
    result = run(ODE | {"activation": IN_FILE})
    Path("slopes.py").write_text("b = 0.6")
    with pytest.raises(wd.SettingsError, match="the values of g are no longer those that its `digest` records"):
        run(json.loads(result.attrs["settings"]))
    Path("slopes.py").write_text("b = 0.4")
    assert run(json.loads(result.attrs["settings"])).identical(result)
    with pytest.raises(wd.SettingsError, match="only the name of the Python function tanh"):
        run(json.loads(run(ODE | {"activation": math.tanh}).attrs["settings"]))


def test_a_result_of_a_python_function_can_be_plotted_and_used():
    activation = wd.Activation(lambda x: math.tanh(x))
    best = run(BEST | {"activation": activation})
    swept = run(ODE | {"sweep": {"teacher_activation": [activation, "erf"]}})
    for results in ([best], [swept], [best, swept]):
        assert wd.plot(*results).axes[0].lines
    replay = {"kind": "ode", "K": 1, "eta": 0.5, "alpha": [2], "activation": activation, "gamma": {"from": "best"}}
    assert run(replay, uses={"best": best}, store="store").eps_g.item() == pytest.approx(
        best.eps_g[-1].item(), rel=1e-5
    )


@pytest.mark.parametrize("digests", ["kept", "blanked"])
def test_reading_a_result_never_runs_the_file_that_it_names(digests):
    Path("units.py").write_text(TANH)
    best = run(BEST | {"sweep": {"activation": [IN_FILE]}})
    replay = ODE | {"K": 1, "gamma": {"from": "best", "at": {"activation": IN_FILE}}}
    replayed = run(replay, uses={"best": best})
    digest = wd.Activation(**IN_FILE).digest
    Path("units.py").write_text("open('it was run', 'w').close()\n" + TANH)
    if digests == "blanked":
        for result in (best, replayed):
            for key in result.attrs.keys() & {"settings", "uses"}:
                result.attrs[key] = result.attrs[key].replace(digest, "")
    wd.plot(best)
    wd.plot(best, replayed)
    assert run(ODE | {"K": 1, "start": {"from": "replayed"}}, uses={"replayed": replayed}).status == 0
    assert not Path("it was run").exists()
    Path("units.py").unlink()
    assert wd.plot(best).axes


@pytest.mark.parametrize(
    "function",
    [
        math.tanh,
        math.sin,
        abs,
        math.exp,
        lambda x: math.tanh(20 * x),
        lambda x: x / (1 + math.exp(-x)),
        lambda x: x / (1 + abs(x)),
    ],
)
def test_the_settings_know_how_far_the_quadrature_reaches(function):
    activation = wd.Activation(function)
    assert (
        reach_of(activation.samples().tobytes()) == Activations(wd.Scenario(K=1, eta=1, activation=activation)).reach()
    )


@pytest.mark.parametrize(("kind", "own"), [(Ode, {"alpha": [1]}), (MonteCarlo, {"alpha": [1]}), (FixedPoint, {})])
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"activation": abs}, "^activation: has a kink"),
        ({"teacher_activation": abs}, "^teacher_activation: has a kink"),
        ({"activation": math.tanh, "T": [[9]]}, "only up to a variance of 7, .* fields of variance 9"),
        ({"activation": math.tanh, "spectrum": {"values": [9]}}, "only up to a variance of 7"),
    ],
)
def test_a_function_that_cannot_be_averaged_is_refused_with_the_settings(kind, own, settings, message):
    with pytest.raises(wd.SettingsError, match=message):
        kind(K=1, eta=1, **own, **settings)


def test_that_check_does_not_load_numba():
    program = (
        "import math, sys; from weightdecay.settings.dynamics import Ode;"
        " Ode(K=1, eta=1, alpha=[1], activation=math.tanh); sys.exit('numba' in sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", program], env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}, check=True
    )


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))
    (home / "units.py").write_text(TANH)
    np.save(home / "x.npy", np.random.default_rng(0).normal(size=(200, 10)))
    settings = {"activation": {"file": "~/units.py", "function": "g"}, "spectrum": {"data": "~/x.npy"}}
    spelled_out = {"activation": math.tanh, "spectrum": home / "x.npy"}
    assert run(ODE | settings).eps_g.equals(run(ODE | spelled_out).eps_g)
