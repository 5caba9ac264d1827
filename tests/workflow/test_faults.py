"""Kills, full disks and damage."""

import os
import resource
import shutil
import signal
from contextlib import suppress

import pytest
import xarray as xr
from runner import REGATHERED, SCAN, wait_until

import weightdecay as wd
from weightdecay.sweeps.store.shard import records_in

SLOW = {"kind": "monte_carlo", "K": 2, "eta": 0.5, "N": 1000, "replicas": 48, "alpha": [4000]}  # a single point
LARGE = SCAN | {"alpha": {"stop": 50, "num": 5000}}  # about 1 MB a shard


@pytest.mark.slow
@pytest.mark.parametrize(
    "stop", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT], ids=["kill -9", "time limit", "Ctrl-C"]
)
def test_a_restart_redoes_only_the_blocks_that_were_not_finished(workflow, stop):
    workflow.configure(slow=SLOW)
    process = workflow.start("--cores", "1", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(lambda: workflow.stored_keys("slow"), process)
    os.killpg(process.pid, stop)
    log = process.communicate()[0]
    assert "Traceback" not in log
    if stop == signal.SIGINT:
        assert "Interrupted." in log
        assert "rror" not in log
        assert "failed" not in log
    assert 0 < len(workflow.stored_keys("slow")) < 6
    assert not (workflow.results / "data/slow.nc").exists()

    workflow.run("--unlock")
    workflow.run()
    records = [record for shard in workflow.shards("slow") for record in records_in(shard)]
    assert sum(record.label.replicas * len(record.label.keys) for record in records) == 48
    xr.testing.assert_identical(workflow.data("slow"), wd.run(SLOW, progress=False))


@pytest.mark.slow
def test_a_job_does_not_outlive_snakemake(workflow):
    workflow.configure(slow=SLOW | {"replicas": 100_000})  # for hours
    process = workflow.start()
    wait_until(lambda: workflow.stored_keys("slow"), process)
    process.kill()
    try:
        process.communicate(timeout=120)  # which returns once no process holds the pipe
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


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
    assert not list(workflow.results.rglob("*.partial"))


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
    truncate("sweeps/scan/plan.json")
    truncate("store/scan/*.shard")
    (workflow.results / "store/scan/2027 backup-1.shard").write_text("notes")
    assert workflow.run()["run_ode"] == 1
    assert "2027 backup-1.shard is not a shard" in workflow.log

    shard = workflow.shards("scan")[-2]
    content = bytearray(shard.read_bytes())
    content[len(content) // 2] ^= 1
    shard.write_bytes(content)
    (workflow.results / "data/scan.nc").unlink()
    assert f"{shard.name} is damaged" in workflow.fail()
    assert "The job gather scan failed" in workflow.log
    assert workflow.run()["run_ode"] == 1
    xr.testing.assert_identical(workflow.data("scan"), expected)


@pytest.mark.slow
def test_an_older_file_that_is_restored_with_its_date_is_made_again(workflow, tmp_path):
    workflow.configure(scan=SCAN)
    workflow.run()
    shutil.copytree(workflow.results, tmp_path / "backup")
    workflow.configure(scan=SCAN | {"eta": 0.7})
    workflow.run()
    file, old = workflow.results / "data/scan.nc", tmp_path / "backup/data/scan.nc"
    assert old.stat().st_size == file.stat().st_size
    shutil.copy2(old, file)
    assert workflow.run() == {"gather": 1, "quick_look": 1}
    assert workflow.data("scan").attrs["eta"] == 0.7

    shutil.rmtree(workflow.results)
    shutil.copytree(tmp_path / "backup", workflow.results)
    assert workflow.run() == REGATHERED | {"run_ode": 1}
    assert workflow.data("scan").attrs["eta"] == 0.7
