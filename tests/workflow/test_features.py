"""Snakemake's ordinary features work with the workflow, as with any other."""

import sys
from pathlib import Path

import pytest
from runner import SCAN, WHOLE

INCLUDE = "import weightdecay\ninclude: weightdecay.WORKFLOW\n"
FORMULAS = {"kind": "small_eta", "K": 3}

RETRIED = """
rule flaky:
    input: rules.experiments.input
    output: "results/flaky.txt"
    retries: 1
    shell: "test -e tried || (touch tried; exit 1); touch {output}"
"""
CHECKPOINT = """
def chosen(wildcards):
    return f"results/data/{open(checkpoints.choose.get().output[0]).read().strip()}.nc"

rule mine:
    input: chosen

checkpoint choose:
    input: "results/data/first.nc"
    output: "choice.txt"
    shell: "echo second > {output}"
"""
OWN_PYTHON = """
import subprocess, sys

rule mine:
    input: "results/data/formulas.nc"
    output: "prefix.txt"
    run:
        subprocess.run([sys.executable, "-c", "import sys; open('prefix.txt', 'w').write(sys.prefix)"], check=True)
"""
TWO_USES = """
import weightdecay
configfile: "config.yaml"

module decay:
    snakefile: weightdecay.WORKFLOW
    config: config

use rule * from decay as decay_*
use rule gather from decay as decay_gather with:
    priority: 7
"""


def test_the_workflow_passes_snakemakes_lint(workflow):
    workflow.run("--lint")


@pytest.mark.slow
def test_a_job_that_succeeds_on_its_retry_is_no_failure(project):
    project.write(INCLUDE + RETRIED, {"experiments": {"formulas": FORMULAS}})
    assert project.run()["flaky"] == 1
    assert "Error in rule flaky" in project.log
    assert "Made in results/: flaky.txt" in project.log
    assert "Not everything" not in project.log


@pytest.mark.slow
@pytest.mark.parametrize(
    "snakefile",
    [f'configfile: "config.yaml"\nworkdir: "out"\n{INCLUDE}', f'{INCLUDE}workdir: "out"\n'],
    ids=["after configfile", "after the include"],
)
def test_workdir(project, snakefile):
    project.write(snakefile, {"experiments": {"scan": SCAN | {"activation": {"file": "unit.py", "function": "g"}}}})
    (project.folder / "out").mkdir()
    (project.folder / "out/unit.py").write_text("import math\ndef g(x): return math.tanh(x)")
    assert project.run() == WHOLE
    assert (project.folder / "out/results/figures/scan.png").exists()
    assert not project.results.exists()
    assert project.run() == {}


@pytest.mark.slow
def test_a_checkpoint_can_ask_for_another_experiment(project):
    project.write(
        INCLUDE + CHECKPOINT, {"experiments": {"first": FORMULAS, "second": FORMULAS | {"sweep": {"K": [3, 4]}}}}
    )
    assert project.run()["gather"] == 2
    assert project.data("second").K.values.tolist() == [3, 4]
    assert len(project.stored_keys("second")) == 1
    assert project.run() == {}


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["me@uni", "me at the uni"])
def test_a_users_rule_can_start_python_wherever_it_is(project, tmp_path_factory, folder):
    prefix = tmp_path_factory.mktemp("home") / folder / "venv"
    prefix.parent.mkdir()
    prefix.symlink_to(sys.prefix)
    project.python = prefix / Path(sys.executable).relative_to(sys.prefix)
    project.write(INCLUDE + OWN_PYTHON, {"experiments": {"formulas": FORMULAS}})
    project.run()
    assert Path((project.folder / "prefix.txt").read_text()).samefile(prefix)


@pytest.mark.slow
def test_a_line_from_sitecustomize_does_no_harm(workflow, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('welcome to the cluster')")
    workflow.environment["PYTHONPATH"] += f":{tmp_path}"
    workflow.configure(scan=SCAN)
    assert workflow.run() == WHOLE
    assert "welcome to the cluster" in workflow.log


@pytest.mark.slow
def test_a_users_handler_and_rule_names_survive_the_include(project):
    own = 'rule fig1:\n    input: rules.experiments.input\n    output: touch("results/figures/fig1.png")\n'
    project.write(f'onsuccess:\n    print("all mine")\n{INCLUDE}{own}', {"experiments": {"formulas": FORMULAS}})
    assert project.run()["fig1"] == 1
    assert "all mine" in project.log
    assert "fig1.png, formulas.png" in project.log


@pytest.mark.slow
def test_a_modules_rule_can_be_changed(project):
    project.write(TWO_USES, {"experiments": {"formulas": FORMULAS}})
    assert project.run("decay_experiments")["decay_run_theory"] == 1
    assert "priority: 7" in project.full_log
