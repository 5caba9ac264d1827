"""Ctrl-C reaches every long call. Each of these would otherwise run for many minutes."""

import os
import signal
import subprocess
import sys

import pytest

SCRIPT = """
import os, signal, threading
import weightdecay as wd

scenario = wd.Scenario(K=30, eta=0.05, gamma=wd.Schedule.lines([0, 1e7], [0, 1e-6]))
def call(size):
    {call}

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
call(1e-6)  # compiles
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
call(1)
"""


@pytest.mark.parametrize(
    "call",
    [
        "wd.integrate(scenario, [1e6 * size])",
        "wd.simulate(scenario, [1e4 * size], replicas=32)",
        "wd.simulate(scenario, [0], method='weights', train_size=round(1e7 * size), replicas=16)",
        "wd.optimize(scenario, 1e4 * size, 1 if size < 1 else 30)",
        "wd.run({'kind': 'nonlinear', 'K': 3, 'N': 1 + int(600 * size), 'p': 1 + int(3000 * size), 'start': 'random'})",
        "wd.run({'kind': 'perceptron_monte_carlo', 'N': 1 + int(2000 * size), 'alpha': 1, 'replicas': 1000})",
        "wd.run({'kind': 'ode', **scenario.given(), 'alpha': [1e6 * size], 'sweep': {'sigma2': [0, 1, 2]}})",
    ],
)
def test_stops_on_ctrl_c(call):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT.format(call=call)], env=environment, capture_output=True, text=True, timeout=240
    )
    assert process.returncode == -signal.SIGINT, process.stderr
    assert "KeyboardInterrupt" in process.stderr
