"""The table that `snakemake cost` prints."""

from ..sweeps.gather.cube import Cube
from .planner import Planner

_COLUMNS = ("experiment", "target", "points", "stored", "to do", "core-hours", "disk MB", "jobs")


def rounded(value: float) -> str:
    """Return an estimate as text, with no more digits than it deserves."""
    return f"{value:,.0f}" if value >= 1 else f"{value:.1g}" if value >= 1e-3 or not value else "<0.001"


def _numbers(planner: Planner, name: str) -> tuple[float, ...]:
    """Return the numbers in an experiment's row."""
    plan, survey = planner.plan(name), planner.survey(name)
    points, missing = survey.points, planner.missing[name]
    if not missing:
        return len(points), len(points), 0, 0, 0, 0
    to_do = len({piece.point for piece in missing})
    hours = sum(job.cost.seconds for job in plan.jobs) / 3600
    store_bytes = sum(points[n].layout.stored_bytes * len(replicas) / points[n].replicas for n, replicas in missing)
    file_bytes = Cube(planner.catalog, name, survey).point_bytes() * len(points)
    return len(points), len(points) - to_do, to_do, hours, (store_bytes + file_bytes) / 1e6, len(plan.jobs)


def cost_table(planner: Planner) -> str:
    """Return a line for each experiment. A point that an earlier experiment will compute counts as stored."""
    numbers = {(name, experiment.target): _numbers(planner, name) for name, experiment in planner.catalog.items()}
    if len(numbers) > 1:
        numbers["total", ""] = tuple(map(sum, zip(*numbers.values(), strict=True)))
    rows = [_COLUMNS, *((*names, *map(rounded, row)) for names, row in numbers.items())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join((str.ljust if n < 2 else str.rjust)(cell, widths[n]) for n, cell in enumerate(row)) for row in rows
    )
