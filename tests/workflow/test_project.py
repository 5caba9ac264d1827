"""A user's own folder, and what a run tells them."""

import json
import os
import pty
import subprocess
import termios
from contextlib import suppress

import pytest
from runner import SCAN, Workflow

from weightdecay.__main__ import init

INCLUDE = "import weightdecay\ninclude: weightdecay.WORKFLOW\n"
MODULE = """
import weightdecay
configfile: "config.yaml"

module decay:
    snakefile: weightdecay.WORKFLOW
    config: config["decay"]

use rule * from decay as decay_*

rule plan:
    default_target: True
    input: "results/data/scan.nc"
    output: "size.txt"
    run:
        open(output[0], "w").write(config["greeting"])
"""


@pytest.fixture
def project(tmp_path):
    return Workflow(tmp_path / "mon projet", checkout=tmp_path / "mon projet")


def write(project, snakefile, config):
    (project.folder / "Snakefile").write_text(snakefile)
    (project.folder / "config.yaml").write_text(config if isinstance(config, str) else json.dumps(config))


def test_a_new_project_runs_and_its_own_figure_follows_the_data(project):
    init(project.folder)
    assert project.run() == {"plan": 1, "run_decay_scan": 1, "gather": 1, "quick_look": 1, "final_error": 1}
    assert "results/figures/: decay_scan.png, final_error.pdf" in " ".join(project.log.split())
    config = project.folder / "config.yaml"
    config.write_text(edited := config.read_text().replace("stop: 0.01, num: 6", "stop: 0.004, num: 3"))
    init(project.folder)
    assert config.read_text() == edited
    assert project.run() == {"gather": 1, "quick_look": 1, "final_error": 1}


@pytest.mark.slow
def test_two_lines_are_a_snakefile_and_the_log_is_short(project):
    hurried = {"kind": "optimize", "K": 2, "eta": 1, "alpha_end": 100, "intervals": 3, "max_iterations": 1}
    experiments = {
        "scan": SCAN | {"sweep": {"gamma": [-2, -1, 0]}},
        "hurried": hurried,
        "theory": {"kind": "perceptron", "alpha": [0.5, 2]},
        "formulas": {"kind": "small_eta", "K": 3},
    }
    write(project, INCLUDE, {"experiments": experiments})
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
    write(project, INCLUDE, {"experiments": {"grid": SCAN | {"kind": "monte_carlo", "sweep": grid}}})
    for command in ("cost", "--dry-run"):
        project.run(command)
        assert len(project.log.splitlines()) < 6
        assert project.log.splitlines()[-1].split()[:5] == ["grid", "all", "900", "0", "900"]
    assert not project.results.exists()


@pytest.mark.slow
def test_the_snakefiles_own_config_counts_and_its_file_is_read_as_it_was_meant(project):
    config = "experiments:\n  scan: {kind: small_eta, K: 010, eta: 1}\n"
    write(project, f'configfile: "config.yaml"\nconfig["experiments"]["scan"]["eta"] = 2\n{INCLUDE}', config)
    project.run("results/data/scan.nc")
    assert (project.data("scan").attrs["K"], project.data("scan").attrs["eta"]) == (10, 2)


@pytest.mark.slow
def test_it_works_as_a_module(project):
    write(project, MODULE, {"greeting": "hello", "decay": {"experiments": {"scan": SCAN}}})
    jobs = {"decay_plan": 1, "decay_run_scan": 1, "decay_gather": 1, "plan": 1}
    assert project.run() == jobs
    assert (project.folder / "size.txt").read_text() == "hello"
    assert project.run() == {}
    assert project.run("--forcerun", "decay_run_scan") == jobs
    (project.folder / "Snakefile").write_text(
        MODULE.replace("    config: config[", '    prefix: "a"\n    config: config[')
    )
    assert "takes no `prefix`" in project.fail()


@pytest.mark.slow
def test_each_target_builds_its_own_and_studies_builds_them_all(project):
    targets = ("all", "pruning", "studies", "nettalk", "none")
    experiments = {f"for_{name}": {"kind": "small_eta", "K": 2 + n, "target": name} for n, name in enumerate(targets)}
    experiments["images"] = SCAN | {"target": "images", "spectrum": "images.npy"}
    write(project, INCLUDE, {"experiments": experiments})
    assert "there is no file" in project.fail("images")
    project.run("cost")
    for target, names in (("pruning", ["pruning"]), ("studies", ["pruning", "studies"])):
        project.run("--dry-run", target)
        assert f"data/: {', '.join(f'for_{name}.nc' for name in names)} Would" in " ".join(project.log.split())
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
    write(
        project,
        INCLUDE,
        {"experiments": {"best": best, "replay": SCAN | {"eta": 1, "sweep": {}, "gamma": {"from": "best"}}}},
    )
    project.run()
    project.run("--report", "report.html")
    assert "Missing metadata" not in project.log
    page = (project.folder / "report.html").read_text("utf-8")
    assert all(f'"rule": "{rule}"' in page for rule in ("run_best", "run_replay", "gather"))
    assert project.run() == {}


@pytest.mark.slow
def test_a_terminal_gets_a_bar(project):
    write(project, INCLUDE, {"experiments": {"scan": SCAN}})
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
    assert b"run_scan" in shown
