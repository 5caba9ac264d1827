"""Who may import whom."""

import tomllib

import pytest
from packaging.requirements import Requirement

from weightdecay.provenance.imports import PACKAGE, closure

SOLVERS = {"compiled", "model", "layout", "solvers", "perceptron", "nettalk"}


def reached_from(folder):
    modules = [".".join(path.relative_to(PACKAGE).with_suffix("").parts) for path in (PACKAGE / folder).rglob("*.py")]
    return {path.relative_to(PACKAGE).parts[0] for path in closure(*modules)}


@pytest.mark.parametrize("folder", ["settings", "compiled"])
def test_the_foundations_import_nothing_else(folder):
    assert reached_from(folder) <= {folder, "provenance", "atomic.py"}


def test_the_model_knows_no_solver():
    assert reached_from("model") <= {"model", "settings", "compiled", "parallel.py", "atomic.py", "provenance"}


@pytest.mark.parametrize("folder", ["solvers", "perceptron", "nettalk"])
def test_the_science_knows_nothing_of_sweeps_or_figures(folder):
    assert reached_from(folder) <= {
        folder,
        "settings",
        "compiled",
        "model",
        "layout",
        "parallel.py",
        "atomic.py",
        "averaging.py",
        "provenance",
    }


@pytest.mark.parametrize("folder", ["plotting", "claims", "sweeps", "jobs"])
def test_nothing_else_imports_a_solver(folder):
    assert not reached_from(folder) & SOLVERS


def test_the_slurm_plugin_is_not_installed_on_windows_where_importing_it_breaks_snakemake():
    project = tomllib.loads((PACKAGE.parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    (plugin,) = (Requirement(line) for line in project["optional-dependencies"]["workflow"] if "slurm" in line)
    assert [plugin.marker.evaluate({"sys_platform": system}) for system in ("linux", "win32")] == [True, False]
