import os
import re
import sys
from pathlib import Path

from snakemake.cli import get_argument_parser

CHECKOUT = Path(workflow.basedir)
COMMAND, _ = get_argument_parser().parse_known_args()  # `workflow` learns of these options too late

# Jobs run this checkout's code, whatever is installed, and write only in the working directory.
sys.path.insert(0, str(CHECKOUT / "src"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [sys.path[0], os.environ.get("PYTHONPATH")]))
os.environ.setdefault("NUMBA_CACHE_DIR", os.path.abspath(".snakemake/kernels"))
os.environ.setdefault("MPLCONFIGDIR", os.path.abspath(".snakemake/matplotlib"))
if not CHECKOUT.samefile("."):
    sys.dont_write_bytecode, os.environ["PYTHONDONTWRITEBYTECODE"] = True, "1"
# Snakemake puts the interpreter's path into shell commands without quoting it.
if os.name == "posix":
    sys.executable = re.sub(r"[^\w/.+-]", r"\\\g<0>", sys.executable)
# Some cluster file systems have no locks, and no two jobs write one file.
os.environ.setdefault("HDF5_USE_FILE_LOCKING", "FALSE")

from weightdecay.jobs.errors import plain_errors
from weightdecay.jobs.project import Project, data_file
from weightdecay.provenance.imports import closure
from weightdecay.sweeps.plan import Plan
from weightdecay.sweeps.store import STORE, SUFFIX


def is_forced(experiment):
    # Stored shards belong to no rule, so the planner has to honour --forceall and --forcerun.
    return COMMAND.forceall or f"run_{experiment}" in (COMMAND.forcerun or ())


def code(*modules):
    """As input, so that a job reruns when code that it imports is edited."""
    return [str(path) for path in closure(*modules)]


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


PROJECT = None
if not workflow.remote_exec:
    with plain_errors():
        given = workflow.config_settings
        PROJECT = Project(given.configfiles or [CHECKOUT / "config.yaml"], given.config, is_forced)
