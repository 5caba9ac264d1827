"""The estimate of an integration's memory, from which a cluster job gets its request."""

import tracemalloc

import pytest

import weightdecay as wd
from weightdecay.settings import costs
from weightdecay.settings.dynamics import Ode
from weightdecay.solvers.ode import integrator as ode
from weightdecay.sweeps import kinds


@pytest.mark.parametrize(
    "settings",
    [
        {"K": 16, "spectrum": {"exponent": 1, "shells": 121}},
        {"K": 4, "spectrum": {"exponent": 1, "shells": 1001}},
        {"K": 2, "M": 30, "spectrum": {"exponent": 1, "shells": 61}},
        {"K": 12, "momentum_rate": 1, "spectrum": {"exponent": 1, "shells": 101}},
        {"K": 2, "M": 60, "alpha": {"stop": 1e-3, "num": 1000}},
    ],
    ids=str,
)
def test_the_estimate_covers_what_is_allocated(settings):
    run = Ode(**{"eta": 0.01, "alpha": [1e-3]} | settings)
    ode.solve(run.replace(K=1, M=1))  # so that loading the kernels does not count
    tracemalloc.start()
    try:
        ode.solve(run)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < costs.working_bytes(run) < 2.5 * peak


def test_a_point_that_the_machine_cannot_hold_is_refused_at_once(monkeypatch):
    monkeypatch.setattr(kinds, "_machine_bytes", lambda: 2e9)
    with pytest.raises(wd.SettingsError, match=r"one point needs about 5\.3 GB of memory"):
        wd.integrate(wd.Scenario(K=32, eta=0.01, spectrum={"exponent": 1, "shells": 10_000}), [1])


def test_a_failed_allocation_is_one_clear_error(monkeypatch):
    monkeypatch.setattr(ode, "Integrator", lambda run: bytearray(2**62))
    with pytest.raises(wd.SettingsError, match="more than there is here"):
        wd.integrate(wd.Scenario(K=2, eta=0.01), [1])
