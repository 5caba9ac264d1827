"""The few things that we need of Snakemake and that its public interface lacks. They bound its version."""

import gc
import inspect
import os
import re
import sys
import threading
from pathlib import Path
from typing import Any

from .. import WORKFLOW
from ..parallel import available_threads
from ..store.names import STORE


def set_environment() -> None:
    """Jobs write only in the working directory."""
    gc.freeze()  # Snakemake's own objects, which each collection would otherwise go through again
    os.environ.setdefault("NUMBA_CACHE_DIR", os.path.abspath(".snakemake/kernels"))
    os.environ.setdefault("MPLCONFIGDIR", os.path.abspath(".snakemake/matplotlib"))
    # Some cluster file systems have no locks, and no two jobs write one file.
    os.environ.setdefault("HDF5_USE_FILE_LOCKING", "FALSE")
    # Snakemake puts the interpreter's path into shell commands without quoting it.
    if os.name == "posix" and os.path.exists(sys.executable):
        sys.executable = re.sub(r"[^\w/.+-]", r"\\\g<0>", sys.executable)


def default_to_all_cores(workflow: Any) -> None:
    """A profile could say so, but would then override -j and every other profile."""
    resources = workflow.resource_settings
    if resources.cores is None and resources.nodes is None:
        resources.cores = available_threads()
        workflow.register_resource("_cores", resources.cores)


def force(workflow: Any, output: str) -> None:
    """As --forcerun does, but while the jobs are being chosen."""
    workflow.dag.forcefiles.add(output)


def cancel_timers(workflow: Any) -> None:
    """Once all jobs are done. The scheduler leaves timers running, for which Python would wait a second at exit."""
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer) and inspect.isfunction(thread.function):
            owner = inspect.getclosurevars(thread.function).nonlocals.get("self")
            if owner is not None and owner is workflow.scheduler:
                thread.cancel()


def finish(workflow: Any, rules: Any) -> None:
    """Call this last in our Snakefile. It acts once the Snakefile that includes ours has been read as well."""
    if not rules.plan.output[0].startswith(STORE):
        sys.exit("Error: the workflow keeps its files under results/, so as a module it takes no `prefix`")
    check, target = workflow.check, rules.experiments.rule.name

    def checked() -> None:
        # Snakemake forgets an included file's default target, even if there is no other rule.
        workflow.default_target = workflow.default_target or target
        # It also starts itself anew for each `run:` job, unless it takes that for a shell command. Ours only hand
        # their work to a worker. --force-use-threads would do, but for users' own rules too, which may not bear it.
        for rule in workflow.rules:
            if rule.is_run and Path(rule.run_func.__code__.co_filename).parent.parent == Path(WORKFLOW).parent:
                rule.shellcmd = ""
        check()

    workflow.check = checked
