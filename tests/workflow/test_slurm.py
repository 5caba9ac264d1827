"""Against a real SLURM. Opt in with `tests/workflow/slurm_cluster.sh pytest tests/workflow/test_slurm.py`."""

import json
import os
import subprocess
import time

import pytest
import xarray as xr
from runner import CHECKOUT, SCAN

import weightdecay as wd

pytestmark = pytest.mark.skipif("WEIGHTDECAY_PRIVATE_SLURM" not in os.environ, reason="needs slurm_cluster.sh")

BEST = {"kind": "optimize", "K": 2, "eta": 1, "alpha_end": 50, "intervals": 2}
REPLAY = {
    "kind": "monte_carlo",
    "K": 2,
    "eta": 1,
    "N": 20_000,
    "replicas": 256,
    "alpha": [50],
    "gamma": {"from": "best"},
}


def slurm(command):
    return subprocess.check_output(command.split(), text=True).splitlines()


def test_results_equal_local_ones_although_the_config_is_edited_while_jobs_wait(workflow):
    experiments = {"scan": SCAN, "best": BEST, "replay": REPLAY}
    workflow.configure(**experiments)
    slurm("scontrol update partition=main state=down")
    process = workflow.start("--profile", CHECKOUT / "profiles/slurm")
    while len(slurm("squeue --noheader")) < 2:
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.2)
    workflow.configure(scan=SCAN | {"eta": 0.9}, replay={"kind": "half typed"})
    slurm("scontrol update partition=main state=up")
    log = process.communicate()[0]
    assert process.returncode == 0, log

    for name, experiment in experiments.items():
        result = workflow.data(name)
        xr.testing.assert_identical(result, wd.run(experiment, {"best": BEST}, progress=False))
        recorded = json.loads(result.attrs["settings"]), json.loads(result.attrs.get("uses", "{}"))
        xr.testing.assert_identical(result, wd.run(*recorded, progress=False))

    jobs = slurm("squeue --noheader --states all --sort i --format %C,%m,%l")
    cores, memory, limits = zip(*(job.split(",") for job in jobs), strict=True)
    assert cores == ("1", "1", str(min(2, len(os.sched_getaffinity(0)))))
    assert all(700 <= int(size.removesuffix("M")) < 1000 for size in memory)
    assert "UNLIMITED" not in limits

    workflow.configure(**experiments | {"scan": SCAN | {"eta": 0.9}})
    assert workflow.run() == {"plan": 1, "run_scan": 1, "gather": 1, "quick_look": 1}
    assert workflow.data("scan").attrs["eta"] == 0.9
