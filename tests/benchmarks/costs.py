"""The estimates that size jobs, against CPU time, on random points of every kind.

It fails if a point takes longer than the run time that a cluster job would ask for it.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from cases import made_up_corpus
from timing import duration, print_header, print_row

import weightdecay as wd
from weightdecay.jobs.plan import TIME_MARGIN as MARGIN
from weightdecay.parallel import serial_blas
from weightdecay.settings import costs
from weightdecay.sweeps.kinds import KINDS, solver_of

POINTS = 12  # of each kind
MOST_SECONDS = 1.5  # estimated; a longer point is drawn again
SLACK_SECONDS = 0.02  # a job's five minutes more cover this for any number of points that it would have


class Draw:
    def __init__(self, seed, corpus):
        self.rng, self.corpus = np.random.default_rng(seed), corpus

    def size(self, low, high):
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def count(self, low, high):
        return round(self.size(low, high))

    def one_of(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def scenario(self, most):
        K, eta = self.count(1, most), self.size(0.03, 1.5)
        return {
            "K": K,
            "M": self.one_of(K, self.count(1, most)),
            "eta": eta / K**0.5,
            "gamma": self.one_of(0, eta * self.size(1e-4, 0.1)),
            "sigma2": self.one_of(0, 0.05),
            "activation": self.one_of("erf", "erf", "erf", "linear", "relu"),
            "T": self.one_of("isotropic", "isotropic", "graded"),
            "eta_v": self.one_of(0, 0, 0, 0.2),
        }

    def times(self, low, high):
        return {"stop": self.size(low, high), "num": self.count(2, 1000)}

    def ode(self):
        return self.scenario(16) | {"alpha": self.times(10, 3e4), "v0": self.one_of(1, 1, 1, self.size(0.1, 100))}

    def monte_carlo(self):
        literal = {"method": "weights", "train_size": self.one_of(None, self.count(50, 5000))}
        usual = {"alpha": self.times(1, 1000), "N": self.count(50, 5000), "replicas": self.count(1, 64)}
        return self.scenario(16) | usual | {"batch": self.one_of(1, 1, 4)} | self.one_of({}, literal)

    def optimize(self):
        controls = self.one_of(["gamma"], ["eta"], ["eta", "gamma"])
        return self.scenario(4) | {
            "alpha_end": self.size(20, 600),
            "intervals": self.count(1, 40),
            "controls": controls,
        }

    def critical_decay(self):
        K = self.count(2, 1000)
        return self.one_of({"K": K, "eta": self.size(0.1, 3) / K}, self.scenario(4) | {"eta_v": 0})

    def fixed_point(self):
        return self.critical_decay() | {"phase": self.one_of("symmetric", "specialized")}

    def branch(self):
        return self.fixed_point() | {"gamma": 0.001, "along": "gamma", "stop": self.size(0.005, 0.1)}

    def small_eta(self):
        return {"K": self.count(2, 10**5)}

    def perceptron(self):
        return {
            "alpha": self.times(0.5, 3),
            "decay": {"stop": 1, "num": self.count(2, 50)},
            "sigma2": 0.1,
        } | self.one_of({}, {"time": {"stop": 100, "num": self.count(2, 30)}})

    def perceptron_monte_carlo(self):
        return self.perceptron() | {
            "alpha": [self.size(0.2, 4)],
            "N": self.count(20, 1000),
            "replicas": self.count(1, 30),
        }

    def nonlinear(self):
        sizes = {
            "K": self.count(1, 4),
            "N": self.count(3, 40),
            "p": self.count(20, 1000),
            "replicas": self.count(1, 30),
        }
        return sizes | {"sigma2": 0.01, "decay": [0, 0.01], "start": self.one_of("teacher", "random")}

    def nettalk(self):
        sizes = {"words": self.count(50, 2000), "test_words": self.count(50, 1000), "hidden": self.count(5, 200)}
        return sizes | {"epochs": self.count(3, 300), "corpus": self.corpus}

    def run(self, kind):
        while True:
            try:
                run = KINDS[kind].spec(**getattr(self, kind)())
            except wd.SettingsError as error:
                if "unknown key" in str(error) or "required" in str(error):
                    raise
            else:
                if costs.seconds(run) <= MOST_SECONDS:
                    return run


def cpu_seconds(run):
    """The less of two tries, since the first may compile."""
    solve, taken = solver_of(run.kind), []
    with serial_blas():
        for _ in range(2):
            started = time.process_time()
            solve(run)
            taken.append(time.process_time() - started)
            if taken[0] < 2 * costs.seconds(run):
                break
    return min(taken)


def main(seed, only):
    print_header("kind", "CPU time of a point", "over the estimate: least", "median", "most", "all together")
    overruns = []
    with TemporaryDirectory() as folder:
        Path(folder, "corpus").write_text(made_up_corpus(5000))
        for kind in only or KINDS:
            draw = Draw(seed, Path(folder, "corpus"))
            runs = [draw.run(kind) for _ in range(POINTS)]
            estimated, taken = np.array([(costs.seconds(run), cpu_seconds(run)) for run in runs]).T
            ratios = (*np.quantile(taken / estimated, [0, 0.5, 1]), taken.sum() / estimated.sum())
            print_row(kind, f"{duration(taken.min())} to {duration(taken.max())}", *(f"{x:.2g}" for x in ratios))
            overruns += [
                f"{kind} took {duration(actual)} against {duration(estimate)}: {run.given()}"
                for run, estimate, actual in zip(runs, estimated, taken, strict=True)
                if actual > MARGIN * estimate + SLACK_SECONDS
            ]
    if overruns:
        sys.exit("\n".join(overruns))
