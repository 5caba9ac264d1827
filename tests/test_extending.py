"""New parts and activations, added to a copy of the package as docs/architecture.md describes."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest

import weightdecay as wd
from weightdecay.settings.parts import EVERY_SOLVER, PARTS, Part, Solver

ROOT = Path(__file__).parents[1]

CHECKS_OF_THE_WORKED_EXAMPLE = """
import numpy as np
from cases import worst_deviation

np.testing.assert_allclose(theory.eps_g, [0.093229646, 0.043977251, 0.044228616, 0.043206775], rtol=1e-6)
without = wd.integrate(scenario.replace(weight_noise=0), [2, 10])
for simulated in (chain, literal):
    assert worst_deviation(simulated, theory) < 4.5 < 7 < worst_deviation(simulated, without)
np.testing.assert_allclose(at_rest.eps_g, wd.integrate(scenario, [1e5]).eps_g, rtol=1e-6)
assert best.status == 0
assert best.eps_g[-1] < best.eps_g_baseline[-1]
np.testing.assert_allclose(best.eps_g_baseline[-1], theory.eps_g[2], rtol=1e-6)
"""

# Decay towards the first weights needs a vector that starts as a copy of them.
DECAY_TO_START = [
    """# In settings/scenario.py, before "    spectrum:"
    pull_to_start: NonNegative = Field(default=0.0, description="rate of the pull")
""",
    """# In settings/parts.py, before '    "momentum": Part('
    "anchor": Part(
        settings=("pull_to_start",),
        is_used=lambda scenario: scenario.pull_to_start > 0,
        solvers=EVERY_SOLVER,
        state={"first_weights": Variable(Shape.VECTOR, starts_at_weights=True)},
        constants={"pull": lambda scenario: scenario.pull_to_start},
    ),
""",
    """# The new file model/rules/anchor.py
from ...compiled.jit import kernel
from ...compiled.matrices import add_scaled
from ..coordinates import drop_new_direction

@kernel
def edit_step(system):
    for i in range(system.fields.K):
        system.terms.L0[i, system.rule[0].first_weights + i] += system.rule[0].pull

@kernel
def after_step(learner):
    rule = learner.rule[0]
    for i in range(learner.K):
        add_scaled(learner.vectors[learner.M + i], rule.pull / learner.N, learner.vectors[rule.first_weights + i])
    drop_new_direction(learner)
""",
]
CHECKS_OF_DECAY_TO_START = """
anchored = scenario.replace(weight_noise=0, gamma=0.05, pull_to_start=0.05)
theory = wd.integrate(anchored, [2, 10, 30, 200])
np.testing.assert_allclose(theory.eps_g, [0.081668153, 0.029268371, 0.02826068, 0.027015918], rtol=1e-6)
for method in ("overlaps", "weights"):
    assert worst_deviation(wd.simulate(anchored, [2, 10], N=500, replicas=32, method=method), theory) < 4.5
"""

SIGMOID = """# The new file model/activations/sigmoid.py
from ...compiled.elementary import exp
from ...compiled.jit import inline

@inline
def response(x):
    g = 1.0 / (1.0 + exp(-1.0 * x))
    return g, g * (1.0 - g)
"""
CHECKS_OF_SIGMOID = """
import oracle
from oracle import equations
from scipy.special import expit

oracle.ACTIVATIONS["sigmoid"] = expit, lambda x: expit(x) * expit(-x)
sigmoid = wd.Scenario(K=2, M=1, eta=3, eta_v=0.3, sigma2=0.01, activation="sigmoid")
theory = wd.integrate(sigmoid, [2, 10])
np.testing.assert_allclose(theory.eps_g, equations.trajectory(sigmoid, [2, 10], 1e-7)[0]["eps_g"], rtol=1e-4)
assert worst_deviation(wd.simulate(sigmoid, [2, 10], N=5000, replicas=32), theory) < 4.5
"""


def apply_edit(package, block):
    """Carry out a block of code whose first line says where it goes."""
    heading, code = block.split("\n", 1)
    if new := re.fullmatch(r"# The new file (\S+)", heading):
        (package / new[1]).write_text(code, "utf-8")
        return
    name, _, line = re.fullmatch(r"""# In (\S+), before (["'])(.*)\2""", heading).groups()
    before, after = (package / name).read_text("utf-8").split(f"\n{line}")
    (package / name).write_text(f"{before}\n{code}{line}{after}", "utf-8")


@pytest.mark.slow
def test_the_worked_example_a_part_with_state_and_an_activation_with_only_its_response(tmp_path):
    """They share one copy of the package, since that has to compile all its kernels."""
    package = shutil.copytree(ROOT / "src/weightdecay", tmp_path / "weightdecay")
    *edits, trial = re.findall(r"```py\n(.*?)```", (ROOT / "docs/architecture.md").read_text("utf-8"), re.DOTALL)
    assert len(edits) == 3
    for block in (*edits, *DECAY_TO_START, SIGMOID):
        apply_edit(package, block)
    script = trial + CHECKS_OF_THE_WORKED_EXAMPLE + CHECKS_OF_DECAY_TO_START + CHECKS_OF_SIGMOID
    path = os.pathsep.join(filter(None, [str(tmp_path), str(ROOT / "tests"), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path, "NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    done = subprocess.run([sys.executable, "-c", script], env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def declare_l1(monkeypatch, name, solvers):
    """Declare a part that has only a step at finite N, and that every scenario with decay uses."""
    module = ModuleType(name)
    module.edit_weight_gradient = None
    monkeypatch.setitem(sys.modules, f"weightdecay.model.rules.{name}", module)
    monkeypatch.setitem(PARTS, name, Part(("gamma",), lambda scenario: scenario.gamma != 0, frozenset(solvers)))
    return wd.Scenario(K=2, eta=1, gamma=0.01)


@pytest.mark.parametrize(
    ("solve", "solver"),
    [
        (lambda scenario: wd.integrate(scenario, [1]), "the limit of many inputs"),
        (lambda scenario: wd.simulate(scenario, [1]), "the overlap chain"),
        (lambda scenario: wd.optimize(scenario, 10), "the limit of many inputs"),
        (wd.fixed_point, "the limit of many inputs"),
        (wd.critical_decay, "the limit of many inputs"),
        (wd.Equations, "the limit of many inputs"),
    ],
)
def test_a_part_for_literal_sgd_is_refused_by_name_everywhere_else(solve, solver, monkeypatch):
    scenario = declare_l1(monkeypatch, "l1", {Solver.LITERAL_SGD})
    with pytest.raises(wd.SettingsError, match=f"gamma: {solver} cannot carry out .* set method to 'weights'"):
        solve(scenario)


def test_a_part_cannot_claim_a_solver_for_which_it_has_no_code(monkeypatch):
    with pytest.raises(TypeError, match="the part careless claims the limit of many inputs, but defines none of"):
        wd.integrate(declare_l1(monkeypatch, "careless", EVERY_SOLVER), [1])
