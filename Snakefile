import os
import sys

# Jobs run this checkout's code, whatever is installed, and write only in the working directory.
sys.path.insert(0, os.path.join(workflow.basedir, "src"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [sys.path[0], os.environ.get("PYTHONPATH")]))
if not os.path.samefile(workflow.basedir, "."):
    sys.dont_write_bytecode, os.environ["PYTHONDONTWRITEBYTECODE"] = True, "1"

import weightdecay


include: weightdecay.WORKFLOW


rule all:
    """The papers' figures and claims, and every experiment that names no other target."""
    input:
        rules.experiments.input,
    localrule: True
