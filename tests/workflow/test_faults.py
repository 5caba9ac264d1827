"""Kills, full disks and damage."""

import os
import resource
import shutil
import signal
import time

import pytest
import xarray as xr
from runner import SCAN

import weightdecay as wd

SLOW = {
    "kind": "monte_carlo",
    "K": 2,
    "eta": 0.5,
    "N": 1500,
    "replicas": 8,
    "alpha": [8000],
    "sweep": {"seed": [0, 1, 2]},
}
LARGE = SCAN | {"alpha": {"stop": 50, "num": 5000}}  # about 1 MB a shard


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.002)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM], ids=["kill -9", "time limit"])
def test_a_restart_redoes_only_the_shards_that_were_not_finished(workflow, stop):
    workflow.configure(slow=SLOW)
    process = workflow.start("--cores", "1")
    wait_until(lambda: workflow.shards("slow"), process)
    time.sleep(0.5)
    os.killpg(process.pid, stop)
    process.communicate()
    finished = {shard: shard.stat().st_mtime_ns for shard in workflow.shards("slow")}
    assert 0 < len(finished) < 3
    assert not (workflow.results / "data/slow.nc").exists()

    workflow.run("--unlock")
    assert workflow.run()["run_slow"] == 3 - len(finished)
    assert finished == {shard: shard.stat().st_mtime_ns for shard in finished}
    xr.testing.assert_identical(workflow.data("slow"), wd.run(SLOW, progress=False))


@pytest.mark.parametrize("folder", ["store/scan", "data", "figures"])
def test_a_kill_in_the_middle_of_a_write_leaves_nothing_that_passes(workflow, folder):
    experiment = SCAN | {"K": 6, "alpha": {"stop": 5, "num": 100_000}}
    workflow.configure(scan=experiment)
    process = workflow.start()
    pattern = ".*.shard.*.partial" if "store" in folder else ".*.partial"
    wait_until(lambda: any((workflow.results / folder).glob(pattern)), process)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    shutil.rmtree(workflow.folder / ".snakemake")
    workflow.run()
    xr.testing.assert_identical(workflow.data("scan"), wd.run(experiment, progress=False))
    assert (workflow.results / "figures/scan.png").read_bytes().endswith(b"IEND\xaeB`\x82")


def test_a_full_disk_loses_nothing(workflow):
    """A limit on the size of files makes writes fail as they do on a full disk."""

    def limited(size):
        return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    workflow.configure(scan=LARGE)
    workflow.run()
    (first,) = workflow.shards("scan")
    extended = LARGE | {"sweep": {"gamma": [0, 0.01, 0.02, 0.03]}}
    workflow.configure(scan=extended)
    assert "File too large" in workflow.fail(preexec_fn=limited(first.stat().st_size // 2))
    assert workflow.shards("scan") == [first]
    assert "is the disk full?" in workflow.fail(preexec_fn=limited(3 * first.stat().st_size // 2))
    assert not list(workflow.results.rglob("*.partial"))
    assert workflow.run() == {"gather": 1, "quick_look": 1}
    xr.testing.assert_identical(workflow.data("scan"), wd.run(extended, progress=False))


def test_a_damaged_shard_is_recomputed_or_named(workflow):
    workflow.configure(scan=LARGE)
    workflow.run()
    expected, (shard,) = workflow.data("scan"), workflow.shards("scan")
    shard.write_bytes(shard.read_bytes()[:-100])
    assert workflow.run()["run_scan"] == 1

    shard = workflow.shards("scan")[-1]
    content = bytearray(shard.read_bytes())
    content[len(content) // 2] ^= 1
    shard.write_bytes(content)
    assert f"{shard.name} is damaged" in workflow.fail()
    assert workflow.run()["run_scan"] == 1
    xr.testing.assert_identical(workflow.data("scan"), expected)


def test_the_run_reports_points_that_failed_and_keeps_the_rest(workflow):
    hurried = {
        "kind": "optimize",
        "K": 2,
        "eta": 1,
        "alpha_end": 100,
        "intervals": 3,
        "sweep": {"max_iterations": [1, 500]},
    }
    workflow.configure(scan=SCAN | {"sweep": {"gamma": [-2, -1, 0]}}, hurried=hurried)
    workflow.run()
    assert "scan: of 3 points, 2 diverged" in workflow.log
    assert "hurried: of 2 points, 1 did not converge" in workflow.log
    assert workflow.data("scan").eps_g.sel(gamma=0).notnull().all()
