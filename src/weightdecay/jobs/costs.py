"""The table of what a run would take."""

from collections.abc import Iterable

from ..store.planner import Planner
from ..sweeps.cube import Cube

_COLUMNS = ("experiment", "target", "points", "stored", "to do", "core-hours", "disk MB", "jobs")


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 1 else f"{value:.1g}" if value >= 1e-3 or not value else "<0.001"


def _numbers(planner: Planner, name: str) -> tuple[float, ...]:
    work, survey = planner.work_of(name), planner.survey(name)
    hours = sum(job.cost.seconds for job in work.plan.jobs) / 3600
    file_bytes = Cube(planner.catalog, name, survey).point_bytes() * len(survey.points)
    megabytes = (work.new_bytes + file_bytes) / 1e6 if work.to_do else 0.0
    return len(survey.points), len(survey.points) - work.to_do, work.to_do, hours, megabytes, len(work.plan.jobs)


def cost_table(planner: Planner, names: Iterable[str]) -> str:
    """A line for each experiment. Points that an earlier one computes count as stored."""
    numbers = {(name, planner.catalog[name].target): _numbers(planner, name) for name in names}
    if len(numbers) > 1:
        numbers["total", ""] = tuple(map(sum, zip(*numbers.values(), strict=True)))
    rows = [_COLUMNS, *((*names, *map(rounded, row)) for names, row in numbers.items())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join((str.ljust if n < 2 else str.rjust)(cell, widths[n]) for n, cell in enumerate(row)) for row in rows
    )
