"""A working folder, and Snakemake runs that say which jobs they ran."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import xarray as xr
from platformdirs import user_cache_dir

from weightdecay.sweeps.store.shard import records_in

CHECKOUT = Path(__file__).parents[2]
SCAN = {"kind": "ode", "K": 2, "eta": 0.5, "alpha": {"stop": 50, "num": 6}, "sweep": {"gamma": [0, 0.02]}}


# The jobs of an experiment of the kind `ode`, when it is computed and when it only comes from the store.
WHOLE = {"generate_sweep": 1, "run_ode": 1, "gather": 1, "quick_look": 1}
REGATHERED = {"generate_sweep": 1, "gather": 1, "quick_look": 1}


def wait_until(condition, process, pause=0.002):
    while not condition():
        assert process.poll() is None, process.stdout.read()
        time.sleep(pause)


def copy_checkout(to):
    for name in ("src", "workflow", "profiles"):
        shutil.copytree(CHECKOUT / name, to / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(CHECKOUT / name, to)
    return to


class Workflow:
    def __init__(self, folder, checkout=CHECKOUT):
        """With `checkout` the same as `folder`, it is a user's own project."""
        self.folder, self.checkout, self.config = folder, checkout, folder / "my config.yaml"
        self.results = folder / "results"
        folder.mkdir(parents=True, exist_ok=True)
        self.environment = dict(os.environ)
        prefix = folder.with_name(f"{folder.name}, son python")  # as a .venv in a checkout with spaces is
        if not prefix.exists():
            prefix.symlink_to(sys.prefix)
        self.python = prefix / Path(sys.executable).relative_to(sys.prefix)
        self.environment.setdefault("NUMBA_CACHE_DIR", user_cache_dir("weightdecay"))  # as the other tests
        self.environment["PYTHONPATH"] = str((CHECKOUT if checkout == folder else checkout) / "src")

    def configure(self, **experiments):
        self.config.write_text(json.dumps({"experiments": experiments}))

    def write(self, snakefile, config):
        """Make the folder a project, with the profiles that `init` writes."""
        shutil.copytree(CHECKOUT / "profiles", self.folder / "profiles", dirs_exist_ok=True)
        (self.folder / "Snakefile").write_text(snakefile)
        (self.folder / "config.yaml").write_text(config if isinstance(config, str) else json.dumps(config))

    def command(self, *arguments):
        config = ["--configfile", self.config] if self.config.exists() else []
        directory = [] if self.checkout == self.folder else ["--directory", self.folder]
        return [self.python, "-m", "snakemake", *arguments, *directory, *config]

    def start(self, *arguments, **options):
        return subprocess.Popen(
            self.command(*arguments), cwd=self.checkout, env=self.environment, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True, **options,
        )  # fmt: skip

    def run(self, *arguments):
        """The number of jobs that each rule ran."""
        for log in self.folder.glob("**/.snakemake/log/*"):
            log.unlink()
        process = self.start(*arguments)
        self.log = process.communicate()[0]
        assert process.returncode == 0, self.log
        self.full_log = "".join(path.read_text("utf-8") for path in self.folder.glob("**/.snakemake/log/*"))
        rules = re.findall(r"Finished jobid: \d+ \(Rule: (.+)\)", self.full_log)
        return Counter(rule for rule in rules if rule not in ("all", "experiments"))

    def fail(self, *arguments, **options):
        """The output of a run that must fail, and must do so without a traceback."""
        process = self.start(*arguments, **options)
        self.log = process.communicate()[0]
        assert process.returncode != 0, self.log
        assert "Traceback" not in self.log, self.log
        assert '  File "' not in self.log, self.log
        return self.log

    def data(self, name):
        return xr.load_dataset(self.results / "data" / f"{name}.nc")

    def shards(self, name):
        return sorted((self.results / "store" / name).glob("*.shard"))

    def state(self):
        """Of every file but Snakemake's own."""
        files = (path for path in self.folder.rglob("*") if ".snakemake" not in path.parts)
        return {path: path.is_file() and path.read_bytes() for path in files}

    def stored_keys(self, name):
        return [key for shard in self.shards(name) for record in records_in(shard) for key in record.label.keys]
