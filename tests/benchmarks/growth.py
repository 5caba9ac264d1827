"""What ten times the usual size costs, on one core."""

from tempfile import TemporaryDirectory

from processes import through_python
from timing import duration, print_header, print_row

ODE = {"kind": "ode", "K": 3, "eta": 0.05, "alpha": {"stop": 5000, "num": 201}}
CHAIN = ODE | {"kind": "monte_carlo", "alpha": {"stop": 20, "num": 201}}
LITERAL = CHAIN | {"method": "weights", "replicas": 2}
OPTIMIZE = {"kind": "optimize", "K": 3, "M": 2, "eta": 0.7, "alpha_end": 600, "start_scale": 1e-6}
RESTLESS = ODE | {"gamma": {"alpha": [0, 1e6], "values": [0, 1e-4], "shape": "lines"}}

CASES = [
    ("ODE, K = M from 3 to 30", "K⁴ a step, K times the steps", ODE, {"K": 30}),
    ("ODE, window from 5,000", "10x", RESTLESS, {"alpha": {"stop": 50_000, "num": 2001}}),
    (
        "ODE, points from 1,000",
        "10x",
        ODE | {"sweep": {"gamma": {"stop": 1e-3, "num": 1000}}},
        {"sweep": {"gamma": {"stop": 1e-3, "num": 10_000}}},
    ),
    ("chain, K = M from 3 to 30", "K³", CHAIN, {"K": 30}),
    ("chain, N from 1,000", "10x", CHAIN, {"N": 10_000}),
    ("chain, replicas from 64", "10x", CHAIN, {"replicas": 640}),
    ("literal SGD, N from 1,000", "100x", LITERAL, {"N": 10_000}),
    ("optimize, intervals from 30", "up to 10x", OPTIMIZE, {"intervals": 300}),
    (
        "optimize, window from 300",
        "10x, and more iterations",
        OPTIMIZE | {"sigma2": 0.01, "M": 3, "alpha_end": 300, "start_scale": 0.1},
        {"alpha_end": 3000},
    ),
]


def main(seed, only):
    print_header("ten times", "the job grows by", "usual", "ten times", "ratio", "MB")
    with TemporaryDirectory() as cache:
        for experiment in (ODE, CHAIN, OPTIMIZE):
            through_python(experiment, cache)  # compiles
        for name, need, usual, changes in CASES:
            (_, before, low), (_, after, high) = (
                through_python(experiment, cache) for experiment in (usual, usual | changes)
            )
            print_row(
                name, need, duration(before), duration(after), f"{after / before:,.1f}x", f"{low:.0f} to {high:.0f}"
            )
