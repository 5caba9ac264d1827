"""The estimates of cost decide when a solver pauses, and must never move a result."""

import pytest
import xarray as xr

import weightdecay as wd
from weightdecay.settings import costs

SCENARIO = wd.Scenario(K=2, eta=0.8, gamma=0.002, sigma2=0.01)
WIDE_SPECTRUM = {"exponent": 1, "shells": 12, "decades": 4}
STEPS = wd.Schedule.steps([0, 20, 70], [0.002, 0.02, 0])

RUNS = {
    "ode": lambda: wd.integrate(SCENARIO, range(0, 1001, 50)),
    "ode with a schedule": lambda: wd.integrate(SCENARIO, range(0, 301, 7), gamma=STEPS),
    "ode of many units": lambda: wd.integrate(SCENARIO, [100, 1000], K=8, eta=0.1),
    "ode that comes to rest": lambda: wd.integrate(SCENARIO, [10, 1e3, 1e5]),
    "ode with implicit steps": lambda: wd.integrate(SCENARIO, [10, 1e3, 1e4], eta=0.02, spectrum=WIDE_SPECTRUM),
    "overlap chain": lambda: wd.simulate(SCENARIO, [0, 3, 20], N=50, replicas=3),
    "literal SGD on a fixed set": lambda: wd.simulate(
        SCENARIO, [0, 3, 20], N=50, replicas=2, method="weights", train_size=300, batch=3
    ),
    "optimisation": lambda: wd.optimize(SCENARIO, 100, intervals=3, search="local", max_iterations=10),
}


def solve_with(run, pause_seconds, factor):
    """Return the result with every estimate multiplied by `factor`, and the numbers of steps between pauses."""
    lengths = set()

    def scaled(estimate):
        return lambda point: factor * estimate(point)

    def logged(length_of):
        def length(point):
            lengths.add(length_of(point))
            return length_of(point)

        return length

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(costs, "PAUSE_SECONDS", pause_seconds)
        for name in ("seconds", "working_bytes", "step_seconds", "example_seconds"):
            patch.setattr(costs, name, scaled(getattr(costs, name)))
        for name in ("steps_between_pauses", "examples_between_pauses"):
            patch.setattr(costs, name, logged(getattr(costs, name)))
        return run(), lengths


@pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)
def test_doubling_every_estimate_changes_no_bit(run):
    usual = run()
    assert usual.eps_g.notnull().all()

    # These runs are so short that they would never pause, so the time between pauses is shortened too.
    hurried, pauses = solve_with(run, pause_seconds=3e-4, factor=1)
    doubled, doubled_pauses = solve_with(run, pause_seconds=3e-4, factor=2)
    always_pausing, _ = solve_with(run, pause_seconds=0, factor=1)
    assert doubled_pauses != pauses
    for result in (hurried, doubled, always_pausing):
        xr.testing.assert_identical(result, usual)
