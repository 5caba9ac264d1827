"""Timers for a noisy machine."""

import os
import time
from contextlib import contextmanager

CORES = sorted(os.sched_getaffinity(0))


def seconds(function):
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def best_of(*functions, rounds=3):
    """The shortest warm time of each. They take turns, so that all meet the same conditions."""
    first = [seconds(function) for function in functions]
    best = [float("inf")] * len(functions)
    for _ in range(rounds):
        for n, function in enumerate(functions):
            spent = 0.0
            while spent < min(max(first), 0.3):
                spent += (taken := seconds(function))
                best[n] = min(best[n], taken)
    return best


@contextmanager
def on_cores(count):
    """For this thread, and the threads and processes that it starts."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CORES[-count:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def duration(value):
    unit, scale = next(pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)) if value >= pair[1])
    return f"{value / (scale or 1e-9):.3g} {unit}"


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
