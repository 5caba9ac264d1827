"""What the workflow's jobs do, in this process and in the current folder."""

from pathlib import Path

import xarray as xr

from weightdecay.jobs import tasks
from weightdecay.jobs.paths import marker, sweep_folder
from weightdecay.jobs.plan import write_plan
from weightdecay.jobs.planner import Planner, pieces_of
from weightdecay.sweeps.config import Cluster
from weightdecay.sweeps.expand.catalog import Catalog


def planner_of(experiments, cluster=None, forced=()):
    return Planner(
        Catalog(experiments), Cluster(**cluster or {}), 16 if cluster is None else None, lambda name: name in forced
    )


def planned(experiments, **options):
    """The plans, which have also been written."""
    planner = planner_of(experiments, **options)
    plans = {name: planner.plan(name) for name in planner.catalog}
    for name, plan in plans.items():
        write_plan(sweep_folder(name), plan.settings, plan.code, plan.files, plan.work())
    return plans


def through_the_store(experiments, **options):
    """The last experiment's Dataset, and for each that had any, the replicas or else points that were computed."""
    computed = {}
    for name, plan in (plans := planned(experiments, **options)).items():
        for number, job in enumerate(plan.jobs):
            done = Path(marker(name, f"{plan.name}-{number}", plan.settings[name]["kind"]))
            if not done.exists():
                tasks.run_job(sweep_folder(name), name, f"{plan.name}-{number}", 2)
                done.touch()
                computed[name] = computed.get(name, 0) + sum(len(piece.replicas) for piece in pieces_of(job))
    name = list(experiments)[-1]
    tasks.gather(sweep_folder(name), name, plans[name].name, f"{name}.nc")
    return xr.load_dataset(f"{name}.nc"), computed
