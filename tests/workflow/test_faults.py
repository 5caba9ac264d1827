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
from weightdecay.store.shard import records_in

SLOW = {"kind": "monte_carlo", "K": 2, "eta": 0.5, "N": 1000, "replicas": 48, "alpha": [4000]}  # a single point
LARGE = SCAN | {"alpha": {"stop": 50, "num": 5000}}  # about 1 MB a shard


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.002)


@pytest.mark.slow
@pytest.mark.parametrize(
    "stop", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT], ids=["kill -9", "time limit", "Ctrl-C"]
)
def test_a_restart_redoes_only_the_blocks_that_were_not_finished(workflow, stop):
    workflow.configure(slow=SLOW)
    process = workflow.start("--cores", "1", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(lambda: workflow.stored_keys("slow"), process)
    os.killpg(process.pid, stop)
    assert "Traceback" not in process.communicate()[0]
    assert 0 < len(workflow.stored_keys("slow")) < 6
    assert not (workflow.results / "data/slow.nc").exists()

    workflow.run("--unlock")
    workflow.run()
    records = [record for shard in workflow.shards("slow") for record in records_in(shard)]
    assert sum(record.label.replicas * len(record.label.keys) for record in records) == 48
    xr.testing.assert_identical(workflow.data("slow"), wd.run(SLOW, progress=False))


@pytest.mark.slow
@pytest.mark.parametrize("written", ["store/scan/*.shard", "data/.*.partial", "figures/.*.partial"])
def test_a_kill_in_the_middle_of_a_write_leaves_nothing_that_passes(workflow, written):
    experiment = SCAN | {"K": 6, "alpha": {"stop": 5, "num": 100_000}}
    workflow.configure(scan=experiment)
    process = workflow.start()
    wait_until(lambda: any(workflow.results.glob(written)), process)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    shutil.rmtree(workflow.folder / ".snakemake")
    workflow.run()
    xr.testing.assert_identical(workflow.data("scan"), wd.run(experiment, progress=False))
    assert (workflow.results / "figures/scan.png").read_bytes().endswith(b"IEND\xaeB`\x82")


@pytest.mark.slow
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
    assert first in workflow.shards("scan")
    assert "is the disk full?" in workflow.fail(preexec_fn=limited(3 * first.stat().st_size // 2))
    assert not list(workflow.results.rglob("*.partial"))
    assert workflow.run() == {"gather": 1, "quick_look": 1}
    xr.testing.assert_identical(workflow.data("scan"), wd.run(extended, progress=False))


@pytest.mark.slow
def test_damage_is_mended_or_named(workflow):
    def truncate(pattern):
        for path in workflow.results.glob(pattern):
            path.write_bytes(path.read_bytes()[:-9])

    workflow.configure(scan=LARGE)
    workflow.run()
    expected = workflow.data("scan")
    truncate("**/*.plan")
    truncate("store/scan/*.shard")
    (workflow.results / "store/scan/2027 backup-1.shard").write_text("notes")
    assert workflow.run()["run_scan"] == 1
    assert "2027 backup-1.shard is not a shard" in workflow.log

    shard = workflow.shards("scan")[-2]
    content = bytearray(shard.read_bytes())
    content[len(content) // 2] ^= 1
    shard.write_bytes(content)
    truncate("data/*.nc")
    assert f"{shard.name} is damaged" in workflow.fail()
    assert "Error in rule gather" in workflow.log
    assert workflow.run()["run_scan"] == 1
    xr.testing.assert_identical(workflow.data("scan"), expected)


@pytest.mark.slow
def test_a_truncated_result_or_receipt_is_made_again(workflow):
    workflow.configure(scan=SCAN)
    workflow.run()
    for file, jobs in (("data/scan.nc", 2), ("figures/scan.png", 1), ("store/scan/gathered.json", 2)):
        path = workflow.results / file
        dates = path.stat()
        path.write_bytes(path.read_bytes()[:-9])
        os.utime(path, ns=(dates.st_atime_ns, dates.st_mtime_ns))
        assert workflow.run().total() == jobs
    assert workflow.run() == {}
