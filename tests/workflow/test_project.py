"""A user's own folder, and what a run tells them."""

import json
import os
import pty
import re
import subprocess
import termios
from contextlib import suppress

import jsonschema
import pytest
from runner import CHECKOUT, REGATHERED, SCAN, WHOLE

from weightdecay.__main__ import init
from weightdecay.sweeps.config import read_config, read_yaml

INCLUDE = "import weightdecay\ninclude: weightdecay.WORKFLOW\n"
MODULE = """
import weightdecay
configfile: "config.yaml"

module decay:
    snakefile: weightdecay.WORKFLOW
    config: config["decay"]

use rule * from decay as decay_*

rule gather:
    default_target: True
    input: "results/data/scan.nc"
    output: "size.txt"
    run:
        open(output[0], "w").write(config["greeting"])
"""


def test_a_new_project_runs_and_its_own_figure_follows_the_data(project):
    init(project.folder)
    assert project.run() == WHOLE | {"final_error": 1}
    assert "results/figures/: decay_scan.png, decay_scan_final.pdf" in " ".join(project.log.split())
    config = project.folder / "config.yaml"
    config.write_text(edited := config.read_text().replace("stop: 0.01, num: 6", "stop: 0.004, num: 3"))
    init(project.folder)
    assert config.read_text() == edited
    assert project.run() == REGATHERED | {"final_error": 1}


@pytest.mark.slow
def test_a_newcomers_first_edits_work(project):
    init(project.folder)
    config = project.folder / "config.yaml"
    edits = {
        "renamed": ("", ""),
        "other_axis": ("gamma: {stop: 0.01, num: 6}", "sigma2: [0, 0.1]"),
        "two_axes": ("gamma: {stop: 0.01, num: 6}", "gamma: [0, 0.01]\n      activation: [erf, linear]"),
        "no_axis": ("sweep:\n      gamma: {stop: 0.01, num: 6}", "gamma: 0.01"),
        "simulated": ("kind: ode", "kind: monte_carlo\n    N: 10\n    replicas: 2"),
    }
    example = config.read_text().partition("  decay_scan:")[2].partition("\n\n")[0]
    assert all(old in example for old, _ in edits.values())
    experiments = [f"  {name}:{example.replace(*edit)}" for name, edit in edits.items()]
    config.write_text("\n".join(["experiments:", *experiments, "  other_kind: {kind: perceptron, alpha: [0.5, 2]}"]))
    assert project.run()["final_error"] == len(edits) + 1


def test_the_schema_that_init_points_editors_at_knows_every_key(tmp_path):
    init(tmp_path, papers=True)
    assert (
        (tmp_path / "config.yaml").read_text("utf-8").startswith("# yaml-language-server: $schema=config.schema.json")
    )
    schema = json.loads((tmp_path / "config.schema.json").read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    files = [tmp_path / "config.yaml", *tmp_path.glob("workflow/config/*.yaml")]
    for file in [*files, CHECKOUT / "workflow/template/config.yaml"]:
        jsonschema.validate(read_yaml(file), schema)
    assert "phases" in read_config([tmp_path / "config.yaml"], {}).experiments
    assert {"enum": ["sgd", "adam", "adamw"]} in schema["definitions"]["ode"]["properties"]["optimizer"]["anyOf"]
    for typo in ({"etta": 1}, {"sweep": {"gama": [1]}}, {"N": 100}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({"experiments": {"scan": SCAN | typo}}, schema)


@pytest.mark.slow
def test_two_lines_are_a_snakefile_and_the_log_is_short(project):
    hurried = {"kind": "optimize", "K": 2, "eta": 1, "alpha_end": 100, "intervals": 3, "max_iterations": 1}
    experiments = {
        "scan": SCAN | {"sweep": {"gamma": [-2, -1, 0]}},
        "hurried": hurried,
        "theory": {"kind": "perceptron", "alpha": [0.5, 2]},
        "formulas": {"kind": "small_eta", "K": 3},
    }
    project.write(INCLUDE, {"experiments": experiments})
    assert project.run()["quick_look"] == 4
    lines = project.log.splitlines()
    assert len(lines) < 20
    assert lines[-2:] == [
        "scan: of 3 points, 2 diverged (gamma = -2.0; gamma = -1.0); see `status`",
        "hurried: of 1 point, 1 did not converge; see `status`",
    ]
    assert project.data("scan").eps_g.sel(gamma=0).notnull().all()


@pytest.mark.slow
def test_the_cost_of_a_sweep_takes_a_few_lines(project):
    grid = {"eta": {"start": 0.1, "stop": 1, "num": 30}, "gamma": {"stop": 0.01, "num": 30}}
    project.write(INCLUDE, {"experiments": {"grid": SCAN | {"kind": "monte_carlo", "sweep": grid}}})
    project.run("cost")
    assert len(project.log.splitlines()) < 6
    assert project.log.splitlines()[-1].split()[:5] == ["grid", "all", "900", "0", "900"]
    assert not project.results.exists()


@pytest.mark.slow
def test_the_snakefiles_own_config_counts_and_its_file_is_read_as_it_was_meant(project):
    config = "experiments:\n  scan: {kind: small_eta, K: 010, eta: 1}\n"
    project.write(f'configfile: "config.yaml"\nconfig["experiments"]["scan"]["eta"] = 2\n{INCLUDE}', config)
    project.run("results/data/scan.nc")
    assert (project.data("scan").attrs["K"], project.data("scan").attrs["eta"]) == (10, 2)


@pytest.mark.slow
def test_it_works_as_a_module(project):
    project.write(MODULE, {"greeting": "hello", "decay": {"experiments": {"scan": SCAN}}})
    jobs = {"decay_generate_sweep": 1, "decay_run_ode": 1, "decay_gather": 1, "gather": 1}
    assert project.run() == jobs
    assert (project.folder / "size.txt").read_text() == "hello"
    assert project.run() == {}
    assert project.run("--forcerun", "decay_run_ode") == jobs
    (project.folder / "Snakefile").write_text(
        MODULE.replace("    config: config[", '    prefix: "a"\n    config: config[')
    )
    assert "takes no `prefix`" in project.fail()


@pytest.mark.slow
def test_each_target_builds_its_own_and_studies_builds_them_all(project):
    targets = ("all", "pruning", "studies", "nettalk", "none")
    experiments = {f"for_{name}": {"kind": "small_eta", "K": 2 + n, "target": name} for n, name in enumerate(targets)}
    experiments["images"] = SCAN | {"target": "images", "spectrum": "images.npy"}
    project.write(INCLUDE, {"experiments": experiments})
    assert "there is no file" in project.fail("images")
    project.run("cost")
    for target, names in (("pruning", ["pruning"]), ("studies", ["pruning", "studies"])):
        project.run("--dry-run", target)
        assert set(re.findall(r"output: results/data/for_(\w+)", project.log)) == set(names)
    assert "The study images was left out, since there is no file images.npy" in project.log


@pytest.mark.slow
def test_an_old_quick_look_is_kept_current_once_a_built_in_figure_shows_its_experiment(workflow):
    workflow.run("results/figures/fig1_ode.png")
    workflow.run("--dry-run", "--config", "experiments={fig1_ode: {eta: 0.3}}")
    assert "fig1_ode.png" in workflow.log
    assert "fig3_ode.png" not in workflow.log


@pytest.mark.slow
def test_the_reports_graph_shows_what_was_computed(project):
    best = {"kind": "optimize", "K": 2, "eta": 1, "alpha_end": 10, "intervals": 1, "target": "none"}
    project.write(
        INCLUDE,
        {"experiments": {"best": best, "replay": SCAN | {"eta": 1, "sweep": {}, "gamma": {"from": "best"}}}},
    )
    project.run()
    project.run("experiments", "--report", "report.html")
    assert "Missing metadata" not in project.log
    page = (project.folder / "report.html").read_text("utf-8")
    assert all(f'"rule": "{rule}"' in page for rule in ("run_optimal_decay", "run_ode", "gather"))
    assert project.run() == {}


@pytest.mark.slow
def test_a_terminal_gets_a_bar(project):
    project.write(INCLUDE, {"experiments": {"scan": SCAN}})
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    process = subprocess.Popen(project.command(), cwd=project.folder, env=project.environment, stderr=theirs)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # which is how a terminal ends
        while text := os.read(ours, 1000):
            shown += text
    assert process.wait() == 0
    assert b"%|" in shown
    assert b"run_ode scan" in shown
