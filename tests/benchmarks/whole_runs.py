"""Whole runs of Snakemake, on two cores."""

import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from processes import through_snakemake
from timing import duration, on_cores, print_header, print_row

import weightdecay as wd
from weightdecay.solvers.ode import loop


def grid(etas, gammas):
    sweep = {"eta": {"start": 0.05, "stop": 1, "num": etas}, "gamma": {"stop": 0.02, "num": gammas}}
    return {"kind": "ode", "K": 3, "M": 3, "alpha": {"stop": 2000, "num": 101}, "sweep": sweep}


def kernel_seconds(experiment):
    """The time spent inside the compiled integrator, on one thread."""
    advance, spent = loop.advance, []

    def timed(*arguments):
        started = time.perf_counter()
        outcome = advance(*arguments)
        spent.append(time.perf_counter() - started)
        return outcome

    wd.integrate(wd.Scenario(K=3, eta=1), [1])
    loop.advance = timed
    try:
        wd.run(experiment, threads=1, progress=False)
    finally:
        loop.advance = advance
    return sum(spent)


def main(seed, only):
    print_header("run", "time", "jobs", "MB of the largest")
    with TemporaryDirectory() as name, on_cores(2):

        def run(title, folder, *arguments, **experiments):
            if not only or folder in only:
                logs = Path(name, folder, ".snakemake/log")
                shutil.rmtree(logs, ignore_errors=True)
                _, seconds, megabytes = through_snakemake(
                    Path(name, folder), Path(name, "cache"), *arguments, **experiments
                )
                jobs = sum(log.read_text().count("Finished jobid") for log in logs.glob("*.log"))
                print_row(title, duration(seconds), jobs, round(megabytes))

        run("all figures and claims, compiling included", "figures")
        run("the same, with nothing to do", "figures")
        run("100 × 100 sweep, to α = 2,000", "sweep", scan=grid(100, 100))
        run("100,000 points, dry run", "large", "--dry-run", scan=grid(400, 250))
        run("100,000 points, with every variable (1.8 GB)", "large")
        run("the same, with nothing to do", "large")
        if not only or "sweep" in only:
            print_row(
                "100 × 100 sweep: bare kernel time, shared between two cores",
                duration(kernel_seconds(grid(100, 100)) / 2),
                "",
                "",
            )
