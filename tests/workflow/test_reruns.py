"""Only what is out of date runs again."""

import os
import re
import shutil
import time

import pytest
import xarray as xr
from runner import REGATHERED, SCAN, WHOLE, Workflow, copy_checkout, wait_until

import weightdecay as wd


def with_gammas(*gammas):
    return SCAN | {"sweep": {"gamma": gammas}}


@pytest.mark.slow
def test_a_sweep_is_extended_reordered_cut_forced_and_pruned(workflow):
    workflow.configure(scan=SCAN, other=SCAN | {"K": 3})
    assert workflow.run() == dict.fromkeys(WHOLE, 2)
    xr.testing.assert_identical(workflow.data("scan"), wd.run(SCAN, progress=False))
    assert (workflow.results / "figures/scan.png").exists()
    assert workflow.run() == {}

    workflow.configure(scan=with_gammas(0, 0.01, 0.02), other=SCAN | {"K": 3})
    assert workflow.run() == WHOLE
    assert len(workflow.stored_keys("scan")) == 3
    workflow.configure(scan=with_gammas(0.02, "1e-2", 0))
    assert workflow.run() == {}
    workflow.configure(scan=with_gammas(0.02, 0.01))
    assert workflow.run() == REGATHERED
    before = workflow.data("scan")

    assert workflow.run("--forcerun", "results/sweeps/scan") == WHOLE
    assert len(workflow.stored_keys("scan")) == 5
    assert workflow.run() == {}
    workflow.configure(scan=with_gammas(0.02))
    workflow.run("prune")
    assert "scan: deleted 2 points and spare copies or replicas of 1, which took" in workflow.log
    assert len(workflow.stored_keys("scan")) == 1
    assert len(workflow.stored_keys("other")) == 2
    assert workflow.run() == REGATHERED
    xr.testing.assert_equal(workflow.data("scan"), before.sel(gamma=[0.02]))


@pytest.mark.slow
def test_a_dry_run_gives_the_true_reasons_and_the_same_jobs_each_time(workflow):
    def dry_run():
        workflow.run("--dry-run")
        jobs = re.findall(r"rule (\w+):\n(?:    .*\n)*?    output: (.*)\n(?:    .*\n)*?    reason: (.*)", workflow.log)
        return {rule: (output, reason.partition(":")[0]) for rule, output, reason in jobs}

    workflow.configure(scan=SCAN)
    assert dry_run() == dry_run()
    workflow.run()
    assert dry_run() == {}
    workflow.configure(scan=with_gammas(0, 0.01))
    jobs = dry_run()
    assert jobs.keys() == WHOLE.keys()
    assert dry_run()["run_ode"] == jobs["run_ode"]
    assert jobs["generate_sweep"][1].startswith("Params have changed")
    assert jobs["run_ode"][1].startswith("Missing output files")
    assert "Forced" not in workflow.log
    workflow.run()
    assert (workflow.folder / jobs["run_ode"][0]).exists()


@pytest.mark.slow
def test_experiments_that_share_points_compute_them_once_and_stay_up_to_date(workflow):
    workflow.configure(scan=SCAN, twin=SCAN)
    assert workflow.run() == dict.fromkeys(WHOLE, 2) | {"run_ode": 1}
    assert workflow.run() == {}
    workflow.configure(scan=SCAN | {"eta": 0.7}, twin=SCAN)
    assert workflow.run() == WHOLE
    assert workflow.run() == {}
    workflow.configure(twin=SCAN)
    assert workflow.run() == {}
    shutil.rmtree(workflow.results / "store/scan")
    assert workflow.run() == WHOLE


@pytest.mark.slow
def test_touch_reports_nothing_as_made(workflow):
    workflow.configure(scan=SCAN)
    workflow.run()
    workflow.run("--touch", "--forcerun", "gather")
    assert "Made" not in workflow.log
    assert workflow.run() == {}


@pytest.mark.slow
def test_overlooked_params_never_have_the_old_settings_gathered_as_new(workflow):
    workflow.configure(scan=SCAN)
    workflow.run()
    workflow.configure(scan=with_gammas(0))
    (workflow.results / "data/scan.nc").unlink()
    assert "delete that folder" in workflow.fail("--rerun-triggers", "mtime")
    assert workflow.run() == REGATHERED


def copy_without_records(workflow):
    """As to another machine, with dates that make every result look newer than what it was made from."""
    shutil.rmtree(workflow.folder / ".snakemake")
    for age, folder in ((4, "sweeps"), (3, "store"), (2, "data"), (1, "figures")):
        for path in (workflow.results / folder).rglob("*"):
            os.utime(path, (time.time() - age,) * 2)


@pytest.mark.slow
def test_nothing_stale_passes_in_a_copy_and_a_dry_run_writes_nothing(workflow):
    workflow.configure(scan=SCAN)
    workflow.run()
    copy_without_records(workflow)
    assert workflow.run() == REGATHERED
    assert workflow.run() == {}
    copy_without_records(workflow)
    workflow.configure(scan=with_gammas(0))
    before = workflow.state()
    workflow.run("--dry-run")
    assert workflow.state() == before
    assert workflow.run("results/data/scan.nc") == {"generate_sweep": 1, "gather": 1}
    copy_without_records(workflow)
    assert workflow.run() == REGATHERED
    assert workflow.data("scan").gamma.values.tolist() == [0]


@pytest.mark.slow
def test_a_dry_run_of_an_edit_during_a_run_leaves_nothing_stale(workflow):
    slow = {"kind": "monte_carlo", "K": 2, "eta": 0.5, "N": 1000, "replicas": 8, "alpha": [12_000]}
    workflow.configure(scan=slow | {"sweep": {"seed": [0, 1]}})
    process = workflow.start("--cores", "1")
    wait_until(lambda: (workflow.results / "sweeps/scan/plan.json").exists(), process)
    workflow.configure(scan=slow | {"sweep": {"seed": [0]}})
    workflow.run("--dry-run")
    log = process.communicate()[0]
    assert process.returncode == 0, log
    assert workflow.data("scan").seed.size == 2
    copy_without_records(workflow)
    assert workflow.run() == REGATHERED
    assert workflow.data("scan").seed.size == 1


@pytest.mark.slow
def test_a_replay_follows_the_optimisation_that_it_uses(workflow):
    best = {
        "kind": "optimize",
        "K": 2,
        "eta": 1,
        "alpha_end": 50,
        "intervals": 2,
        "sweep": {"sigma2": [0]},
        "target": "none",
    }
    replay = {"kind": "monte_carlo", "K": 2, "eta": 1, "N": 30, "replicas": 3, "alpha": [50], "gamma": {"from": "best"}}
    workflow.configure(best=best, replay=replay)
    assert workflow.run() == REGATHERED | {"generate_sweep": 2, "run_optimal_decay": 1, "run_monte_carlo": 1}
    first = workflow.data("replay")
    xr.testing.assert_identical(first, wd.run(replay, {"best": best}, progress=False))
    workflow.configure(best=best | {"sweep": {"sigma2": [0, 0.1]}}, replay=replay)
    assert workflow.run() == REGATHERED
    workflow.configure(best=best | {"alpha_end": 40}, replay=replay)
    assert {"run_optimal_decay", "run_monte_carlo"} <= workflow.run().keys()
    assert (workflow.data("replay").eps_g != first.eps_g).all()


@pytest.mark.slow
def test_editing_code_redoes_what_used_it_with_the_new_code(tmp_path):
    checkout = copy_checkout(tmp_path / "mon dépôt")
    workflow = Workflow(tmp_path / "out", checkout)

    def edit(path, old, new):
        file = checkout / "src/weightdecay" / path
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    simulated = SCAN | {"kind": "monte_carlo", "N": 20, "replicas": 2, "sigma2": 0.5}
    workflow.configure(scan=simulated, theory={"kind": "perceptron", "alpha": [0.5, 2]})
    files = set(checkout.rglob("*"))
    workflow.run()
    assert set(checkout.rglob("*")) == files  # it writes only under --directory

    edit("plotting/style.py", '"font.size": 10', '"font.size": 11')
    assert workflow.run() == {"quick_look": 2}
    edit("model/activations/erf.py", "SLOPE_AT_ZERO = (2 / pi) ** 0.5", "SLOPE_AT_ZERO = (2 / pi) ** 0.5  # g'(0)")
    edit("solvers/control/adjoint.py", "_ONES = ", "_ONES = 1 * ")
    edit("settings/costs.py", "3e-4 + ", "4e-4 + ")
    edit("settings/monte_carlo.py", "seed of the examples", "what the examples are drawn from")
    edit("settings/schedule.py", "should start at 0 and increase", "must rise from 0")
    assert workflow.run().keys() <= {"gather", "quick_look"}

    # A callee in another file than the kernel's, which numba's own cache would miss.
    edit(
        "model/activations/erf.py",
        "return value, SLOPE_AT_ZERO * gaussian",
        "return value, 2 * SLOPE_AT_ZERO * gaussian",
    )
    assert workflow.run()["run_monte_carlo"] == 1
    assert "run_theory" not in workflow.full_log
    xr.testing.assert_allclose(workflow.data("scan"), wd.run(simulated | {"eta": 1}, progress=False))


def test_parsing_the_snakefile_loads_no_heavy_library(workflow):
    workflow.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    workflow.run("--dry-run")
    imported = {line.rpartition("|")[2].strip() for line in workflow.log.splitlines() if line.startswith("import time")}
    assert "weightdecay.jobs.project" in imported
    assert not imported & {"numba", "xarray", "matplotlib", "scipy", "netCDF4"}
    assert "fig1_ode" in workflow.log
    assert "nettalk_sizes" not in workflow.log
