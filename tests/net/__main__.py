"""Run each check on the seeds from 0 to COUNT - 1, and count the verdicts: `python -m net COUNT [CHECK ...]`."""

import sys
import time
from collections import Counter

import numpy as np

from . import checks, stationary

CHECKS = checks.CHECKS | stationary.CHECKS


def run(name, count):
    """Print the faults, the counts and the slowest seeds of one check. Return the number of faults."""
    verdicts, seconds = Counter(), []
    for seed in range(count):
        start = time.process_time()
        try:
            verdicts[CHECKS[name](seed)] += 1
        except AssertionError as error:
            verdicts["fault"] += 1
            print(f"{name}, seed {seed}: {error}", flush=True)
        seconds.append(time.process_time() - start)
    slowest = ", ".join(f"{seed} ({seconds[seed]:.1f} s)" for seed in np.argsort(seconds)[:-4:-1])
    print(f"{name}: {dict(verdicts)}; median {np.median(seconds):.2f} s; slowest seeds {slowest}")
    return verdicts["fault"]


sys.exit(sum(run(name, int(sys.argv[1])) for name in sys.argv[2:] or CHECKS) > 0)
