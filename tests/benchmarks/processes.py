"""Timing work in a process of its own, which is the only way to see its peak memory."""

import json
import os
import subprocess
import sys
import time

from runner import Workflow

_API = """
import json, sys, time
started = time.perf_counter()
import weightdecay as wd
for _ in range(2):
    wd.run(json.loads(sys.argv[1]), progress=False)
    print(time.perf_counter() - started)
    started = time.perf_counter()
"""


def measure(command, **options):
    """The output, the seconds, and the peak megabytes of the largest process."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, output
    return output, time.perf_counter() - started, usage.ru_maxrss / 1000


def through_python(experiment, cache):
    """Seconds for the first call, imports included, seconds for the second, and megabytes."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    output, _, megabytes = measure([sys.executable, "-c", _API, json.dumps(experiment)], env=environment)
    first, second = (float(line) for line in output.splitlines() if not line.startswith("of "))
    return first, second, megabytes


def through_snakemake(folder, cache, *arguments, **experiments):
    workflow = Workflow(folder)
    if experiments:
        workflow.configure(**experiments)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    return measure(workflow.command(*arguments), cwd=workflow.checkout, env=environment)
