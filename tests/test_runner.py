"""The runner that `wd.run` and the workflow's jobs share."""

import math
import os
import signal
import subprocess
import sys
import threading
import time
from itertools import groupby
from pathlib import Path

import loky
import numpy as np
import psutil
import pytest
import xarray as xr
from in_store import through_the_store

import weightdecay as wd
from weightdecay import parallel
from weightdecay.sweeps.run import runner
from weightdecay.sweeps.run.solver import Solver

SWEEP = {"kind": "ode", "K": 2, "eta": 0.5, "alpha": [5, 50], "sweep": {"gamma": {"stop": 0.02, "num": 12}}}
LONG_SWEEP = """
import signal
import weightdecay as wd
from weightdecay.sweeps.run import runner

def wait(*arguments, wait=runner.wait, **options):
    done = wait(*arguments, **options)
    print("a worker has answered", flush=True)
    return done

runner.wait, runner.WORTH_SECONDS = wait, 1e-9
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
sweep = {"gamma": {"stop": 0.02, "num": 300}, "sigma2": {"stop": 0.1, "num": 100}}
wd.run({"kind": "ode", "K": 3, "eta": 0.5, "alpha": [3000], "sweep": sweep}, threads=2, progress=False)
"""


@pytest.fixture
def solved_here(monkeypatch, tmp_path):
    """Goes to workers after the first two points. Lists those that this process solves."""
    points, solve = [], Solver.solve
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(runner, "TRIAL_SECONDS", -1.0)
    monkeypatch.setattr(runner, "WORTH_SECONDS", 1e-12)
    monkeypatch.setattr(runner, "TASK_SECONDS", 0.0)
    monkeypatch.setattr(Solver, "solve", lambda self, index, *rest: points.append(index) or solve(self, index, *rest))
    return points


def run(experiment, threads, *uses, **options):
    return wd.run(experiment, *uses, threads=threads, progress=False, **options)


@pytest.mark.parametrize("how", ["in memory", "with a store", "as a job"])
def test_workers_give_the_same_bits_as_one_thread(solved_here, how):
    uses = {"before": SWEEP | {"sweep": {}, "gamma": 0.05}}
    experiment = SWEEP | {"start": {"from": "before"}}
    if how == "as a job":
        shared, _ = through_the_store(uses | {"scan": experiment})
    else:
        shared = run(experiment, 2, uses, store="store" if how == "with a store" else None)
    assert len(solved_here) == 1 + 2
    xr.testing.assert_identical(shared, run(experiment, 1, uses))


def test_workers_integrate_the_very_function_that_was_hashed(solved_here):
    Path("slope.py").write_text("SLOPE = 0.5")
    Path("unit.py").write_text("import math, slope\ndef g(x): return math.tanh(slope.SLOPE * x)")
    slope, lock = 0.5, threading.Lock()  # which no pickle can hold
    activations = [wd.Activation("g", file="unit.py"), wd.Activation(lambda x: lock and math.tanh(slope * x / 2))]
    experiment = SWEEP | {"alpha": [1], "sweep": {"activation": activations, "gamma": [0, 0.1, 0.2]}}
    expected = run(experiment, 1)
    Path("slope.py").write_text("SLOPE = 2.25")
    slope = 2.25
    solved_here.clear()
    xr.testing.assert_identical(run(experiment, 2), expected)
    assert len(solved_here) == 2


def test_odd_surroundings_do_not_stop_the_workers(solved_here, monkeypatch, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("print('welcome to the cluster')")
    (tmp_path / "pickle.py").write_text("raise SystemExit('a file of the user was taken for a library')")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path / "site"), *filter(None, sys.path)]))
    monkeypatch.setattr(sys, "path", [*filter(None, sys.path), Path("not a text")])
    assert (run(SWEEP, 2).status == 0).all()
    assert len(solved_here) == 2


def test_workers_do_not_run_code_that_was_edited_after_the_import(solved_here, monkeypatch):
    monkeypatch.setattr(runner, "_LOADED_CODE", "an earlier text")
    assert run(SWEEP, 2).eps_g.notnull().all()
    assert len(solved_here) == 12


def test_the_points_of_one_data_file_are_computed_together(solved_here):
    files = [f"{n}.npy" for n in range(3)]
    for seed, file in enumerate(files):
        np.save(file, np.random.default_rng(seed).normal(size=(50, 5)))
    sweep = {"gamma": [0, 0.1, 0.2], "spectrum": [{"data": file, "standardize": True} for file in files]}
    result = run(SWEEP | {"alpha": [1], "sweep": sweep}, 1)
    assert [file for file, _ in groupby(index % 3 for index in solved_here)] == [0, 1, 2]
    other_order = run(SWEEP | {"alpha": [1], "sweep": dict(reversed(sweep.items()))}, 1)
    np.testing.assert_array_equal(result.eps_g, other_order.eps_g.transpose(*result.eps_g.dims))


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_no_worker_outlives_its_parent(stop):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", LONG_SWEEP]
    with psutil.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        assert parent.stdout.readline()
        children = parent.children(recursive=True)
        assert len(children) >= 2
        parent.send_signal(getattr(signal, stop))

    def is_alive(child):
        try:
            return child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    for _ in range(1200):
        if not any(map(is_alive, children)):
            return
        time.sleep(0.1)
    pytest.fail("a worker is left")


def test_the_cores_are_those_that_loky_allows_which_heeds_a_cgroups_quota(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert parallel.available_threads() == loky.cpu_count() == 1


def test_blas_is_limited_in_every_thread(monkeypatch):
    class PerThreadBlas(threading.local):  # as MKL is
        filepath, num_threads = "mkl", 8

        def set_num_threads(self, count):
            self.num_threads = count

    blas = PerThreadBlas()
    monkeypatch.setattr(parallel, "_blas_libraries", lambda with_scipy: [blas])
    with parallel.serial_blas():
        assert parallel.thread_map(lambda _: blas.num_threads, range(4), 4) == [1] * 4
        assert blas.num_threads == 1
    assert blas.num_threads == 8
