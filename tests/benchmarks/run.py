"""Every benchmark, as Markdown tables. Linux only, since it pins itself to cores.

python tests/benchmarks/run.py [ratios|features|growth|whole_runs|costs] [--only PART ...] [--seed N]
"""

import argparse
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from timing import on_cores

TABLES = ["ratios", "features", "growth", "whole_runs", "costs"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=TABLES)
    parser.add_argument("--only", nargs="+", default=[], help="parts of the table, by name")
    parser.add_argument("--seed", type=int, default=0, help="draws other random scenarios")
    arguments = parser.parse_args()
    tests = Path(__file__).resolve().parents[1]
    sys.path[1:1] = [str(tests), str(tests / "workflow"), str(tests.parent / "src")]
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path[:4])
    if arguments.table:
        with on_cores(1):  # before any library sizes its thread pool
            import_module(arguments.table).main(arguments.seed, arguments.only)
    else:
        for table in TABLES:  # a process each, since children inherit a parent's peak memory
            subprocess.run([sys.executable, __file__, table, "--seed", str(arguments.seed)], check=True)
