import os
import sys

# Jobs run this checkout's code, whatever is installed, and write only in the working directory.
sys.path.insert(0, os.path.join(workflow.basedir, "src"))
os.environ.update(PYTHONPATH=os.pathsep.join(filter(None, [sys.path[0], os.environ.get("PYTHONPATH")])))
if not os.path.samefile(workflow.basedir, "."):
    sys.dont_write_bytecode = True
    os.environ.update(PYTHONDONTWRITEBYTECODE="1")


include: "workflow/Snakefile"


rule all:
    """Make the papers' figures and claims, and every other experiment that names no target."""
    input:
        rules.experiments.input,
    localrule: True
