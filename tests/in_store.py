"""What the workflow's jobs do, in this process and in the current folder."""

import json
from functools import partial
from pathlib import Path

import xarray as xr

from weightdecay.jobs.tasks import computing, drawing
from weightdecay.store.names import STORE, plan_file
from weightdecay.store.planner import Planner
from weightdecay.store.receipts import Receipt, data_receipt
from weightdecay.store.sizing import cluster_jobs, local_jobs
from weightdecay.sweeps.catalog import Catalog
from weightdecay.sweeps.config import Cluster


def planned(experiments, cluster=None, forced=()):
    limits = Cluster(**cluster or {})
    cut = partial(local_jobs, cores=2) if cluster is None else partial(cluster_jobs, limits=limits)
    planner = Planner(Catalog(experiments), limits, cut, lambda name: name in forced)
    plans = {name: planner.work_of(name).plan.plain() for name in planner.catalog}
    Path(STORE).mkdir(parents=True, exist_ok=True)
    Path(plan_file(planner.call)).write_text(json.dumps(plans))
    return planner


def through_the_store(experiments, **options):
    """The last experiment's Dataset, and for each that had any, the replicas or else points that were computed."""
    planner, computed = planned(experiments, **options), {}
    for name, work in planner.work.items():
        for number, job in enumerate(work.plan.jobs):
            computing.compute(name, planner.call, number, 2, float)
            computed[name] = computed.get(name, 0) + sum(len(piece.replicas) for piece in job.pieces())
    name = list(experiments)[-1]
    work = planner.work[name]
    recipe, _ = drawing.gather(name, work.plan.plain(), work.holders, "", f"{name}.nc")
    Receipt.of(recipe, [f"{name}.nc"], [], work.holders).write(data_receipt(Path(STORE), name))
    return xr.load_dataset(f"{name}.nc"), computed
