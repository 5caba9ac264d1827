"""Against a real SLURM. Opt in with `tests/workflow/slurm_cluster.sh pytest tests/workflow/test_slurm.py`."""

import json
import os
import subprocess

import pytest
import xarray as xr
from runner import CHECKOUT, SCAN, WHOLE, wait_until

import weightdecay as wd
from weightdecay.settings import costs
from weightdecay.settings.monte_carlo import MonteCarlo
from weightdecay.sweeps.store.shard import records_in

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
LIMITS = {"max_minutes": 12, "max_mem_mb": 1500}  # those of the partition
# This cluster has no accounting, and the test has no time to wait.
OPTIONS = (
    *("--profile", CHECKOUT / "profiles/slurm", "--latency-wait", "3"),
    *("--slurm-status-command", "squeue", "--slurm-init-seconds-before-status-checks", "3"),
)


def slurm(command):
    return subprocess.check_output(command.split(), text=True).splitlines()


def jobs_of_this_test(before):
    """The threads, megabytes and minutes that each asked for."""
    lines = slurm("squeue --noheader --states all --sort i --format %i,%C,%m,%l")
    jobs = [rest for number, *rest in (line.split(",") for line in lines) if int(number) > before]
    return [(int(cores), int(memory.removesuffix("M")), int(limit.partition(":")[0])) for cores, memory, limit in jobs]


@pytest.fixture
def before():
    """The number of the last job so far. SLURM forgets finished jobs after a while, so they cannot be counted."""
    return max(map(int, slurm("squeue --noheader --states all --format %i")), default=0)


def test_results_equal_local_ones_although_the_config_is_edited_while_jobs_wait(workflow, before):
    experiments = {"scan": SCAN, "best": BEST, "replay": REPLAY}
    workflow.configure(**experiments)
    slurm("scontrol update partition=main state=down")
    process = workflow.start(*OPTIONS)
    wait_until(lambda: len(slurm("squeue --noheader")) == 2, process, 0.2)
    workflow.configure(scan=SCAN | {"eta": 0.9}, replay={"kind": "half typed"})
    slurm("scontrol update partition=main state=up")
    log = process.communicate()[0]
    assert process.returncode == 0, log

    for name, experiment in experiments.items():
        result = workflow.data(name)
        xr.testing.assert_identical(result, wd.run(experiment, {"best": BEST}, progress=False))
        recorded = json.loads(result.attrs["settings"]), json.loads(result.attrs.get("uses", "{}"))
        xr.testing.assert_identical(result, wd.run(*recorded, progress=False))

    jobs = jobs_of_this_test(before)
    assert [(cores, minutes) for cores, _, minutes in jobs] == [(1, 6)] * 3
    assert all(700 <= memory < 1000 for _, memory, _ in jobs)

    workflow.configure(**experiments | {"scan": SCAN | {"eta": 0.9}})
    assert workflow.run() == WHOLE
    assert workflow.data("scan").attrs["eta"] == 0.9


def test_a_point_spreads_over_jobs_and_a_retry_goes_on_within_the_partitions_limits(workflow, before):
    point = {"kind": "monte_carlo", "K": 2, "eta": 1, "N": 1000, "replicas": 96, "alpha": [4000]}
    seconds = costs.seconds(MonteCarlo(**{key: value for key, value in point.items() if key != "kind"}))
    cluster = LIMITS | {"minutes": seconds / 60 / 2.5}
    workflow.config.write_text(json.dumps({"experiments": {"runs": point}, "cluster": cluster}))
    process = workflow.start(*OPTIONS)
    wait_until(lambda: workflow.stored_keys("runs"), process)
    subprocess.run(["scancel", *slurm("squeue --noheader --states running --format %i")], check=True)
    log = process.communicate()[0]
    assert process.returncode == 0, log

    assert "Not everything" not in log
    xr.testing.assert_identical(workflow.data("runs"), wd.run(point, progress=False))
    records = [record for shard in workflow.shards("runs") for record in records_in(shard)]
    assert sum(record.label.replicas * len(record.label.keys) for record in records) == 96
    first, second, *retries = jobs_of_this_test(before)
    assert first[2] == second[2] == 6
    assert {minutes for _, _, minutes in retries} == {12}  # and not 24
    assert all(1400 <= memory <= 1500 for _, memory, _ in retries)


def test_threads_can_be_set_whatever_the_login_node_has(workflow, before):
    workflow.configure(scan=SCAN)
    cores = len(os.sched_getaffinity(0))
    one_core = {"preexec_fn": lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])}
    process = workflow.start("results/data/scan.nc", *OPTIONS, "--set-threads", f"run_ode={cores}", **one_core)
    log = process.communicate()[0]
    assert process.returncode == 0, log
    assert [threads for threads, _, _ in jobs_of_this_test(before)] == [cores]


def test_job_arrays_are_refused(workflow, before):
    workflow.configure(scan=SCAN)
    assert "job arrays are refused" in workflow.fail(*OPTIONS, "--slurm-array-jobs", "all")
    assert not jobs_of_this_test(before)
