"""Where the workflow keeps its files, relative to the working directory."""

from pathlib import Path

RESULTS = "results"
STORE = "results/store"  # the computed points, which are no rule's output, so that Snakemake never deletes them
SWEEPS = "results/sweeps"
LOGS = "results/logs"

# Each kind of experiment is computed by the rule `run_STAGE`. Any kind that is not named here is "theory".
_STAGES = {
    "ode": "ode",
    "monte_carlo": "monte_carlo",
    "perceptron_monte_carlo": "monte_carlo",
    "nonlinear": "monte_carlo",
    "nettalk": "monte_carlo",
    "optimize": "optimal_decay",
}


def stage_of(kind: str) -> str:
    """Return the stage of the workflow that computes this kind of experiment."""
    return _STAGES.get(kind, "theory")


def sweep_folder(experiment: str) -> str:
    """Return the output of `generate_sweep`, which holds the experiment's plan."""
    return f"{SWEEPS}/{experiment}"


def marker(experiment: str, job: str, kind: str) -> str:
    """Return the empty file which says that a job has stored all its points."""
    return f"{STORE}/{experiment}/{job}.{stage_of(kind)}.done"


def data_file(experiment: str) -> str:
    return f"results/data/{experiment}.nc"


def picture(name: str) -> str:
    return f"results/figures/{name}.png"


def experiment_of(data_file: str) -> str:
    """Return the name of the experiment in a netCDF file of the workflow."""
    return Path(data_file).stem
