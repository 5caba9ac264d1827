import math
import signal
import threading

import pytest
import xarray as xr

import weightdecay as wd
from weightdecay.store import spread
from weightdecay.sweeps.compute import Solver
from weightdecay.workers import Workers

SWEEP = {"kind": "ode", "K": 2, "eta": 0.5, "alpha": [5, 50], "sweep": {"gamma": {"stop": 0.02, "num": 12}}}


@pytest.fixture
def solved_here(monkeypatch):
    """Goes to workers after the first points. Lists those that this process solves."""
    points, solve = [], Solver.solve
    monkeypatch.setattr(spread, "_TRIAL_SECONDS", -1.0)
    monkeypatch.setattr(spread, "_WORTH_SECONDS", 1e-12)
    monkeypatch.setattr(spread, "_ERRAND_SECONDS", 0.0)
    monkeypatch.setattr(Solver, "solve", lambda self, index, *rest: points.append(index) or solve(self, index, *rest))
    return points


@pytest.mark.parametrize("stored", [False, True])
def test_workers_give_the_same_bits_as_one_thread(solved_here, stored, tmp_path):
    uses = {"before": SWEEP | {"sweep": {}, "gamma": 0.05}}
    experiment = SWEEP | {"start": {"from": "before"}}
    shared = wd.run(experiment, uses, threads=2, progress=False, store=tmp_path if stored else None)
    assert len(solved_here) == 1 + 2
    xr.testing.assert_identical(shared, wd.run(experiment, uses, threads=1, progress=False))


def test_a_function_that_only_this_process_has_stays_on_threads(solved_here, capfd):
    experiment = SWEEP | {"activation": wd.Activation(lambda x: math.tanh(x / 2)), "alpha": [1]}
    result = wd.run(experiment, threads=2, progress=False)
    assert sorted(solved_here) == list(range(12))
    assert (result.status == 0).all()
    assert capfd.readouterr().err == ""


def test_workers_do_not_run_code_that_was_edited_after_the_import(solved_here, monkeypatch):
    monkeypatch.setattr(spread, "_LOADED", "an earlier text")
    wd.run(SWEEP, threads=2, progress=False)
    assert len(solved_here) == 12


def test_an_interrupt_ends_the_workers(solved_here, monkeypatch):
    started, start = [], Workers._start

    def interrupting(self, module):
        started.append(start(self, module))
        if len(started) == 1:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return started[-1]

    monkeypatch.setattr(Workers, "_start", interrupting)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            wd.run(SWEEP, threads=2, progress=False)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert all(worker.returncode == -signal.SIGKILL for worker in started)
