"""The files of `results/`: whether each is current, and making it.

A file is current if its receipt says so. If not, its job is forced, whatever Snakemake makes of the dates.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from snakemake.io import ancient

from ..store.names import STORE
from ..store.planner import Planner
from ..store.receipts import Receipt, data_receipt, product_receipt
from ..sweeps.cube import Cube
from ..workers import Workers
from .adapt import force
from .errors import job_errors, plain_errors
from .project import data_file
from .recipes import data_recipe, product_recipe

DRAWING = "weightdecay.jobs.tasks.drawing"


def undated(paths: Iterable[str], call: str) -> list[str]:
    """So that only what this call makes can set off a job."""
    return [path if call in path else ancient(path) for path in paths]


class DataFile(NamedTuple):
    name: str
    code: str
    planner: Planner
    workers: Workers

    def receipt(self) -> Receipt | None:
        return Receipt.read(data_receipt(Path(STORE), self.name))

    def inputs(self, workflow: Any) -> list[str]:
        """For a current file those of last time, since Snakemake reruns a job whose list has changed."""
        with plain_errors():
            work, receipt, call = self.planner.work_of(self.name), self.receipt(), self.planner.call
        if receipt and work.is_stored:
            cube = Cube(self.planner.catalog, self.name, self.planner.survey(self.name))
            if receipt.holds_for(data_recipe(cube, self.code)):
                return undated(receipt.inputs, call)
        force(workflow, data_file(self.name))
        return undated(work.markers, call)

    def make(self, inputs: Iterable[str], outputs: Sequence[str]) -> None:
        work, path = self.planner.work_of(self.name), data_receipt(Path(STORE), self.name)
        with job_errors():
            if old := self.receipt():  # a kill must not leave it to vouch for the new file
                old._replace(recipe="", failures="").write(path)
            arguments = self.name, work.plan._replace(jobs=[]).plain(), work.holders, self.code, outputs[0]
            recipe, failures = self.workers.call(f"{DRAWING}.gather", *arguments)
            Receipt.of(recipe, outputs, inputs, work.holders, failures).write(path)


class Drawing(NamedTuple):
    """A figure or a table."""

    task: str
    subject: Any  # the task's first argument
    file: str  # the first of its files
    experiments: list[str]
    code: str
    workers: Workers

    def inputs(self, workflow: Any) -> list[str]:
        receipt = Receipt.read(product_receipt(Path(STORE), self.file))
        if not (receipt and receipt.holds_for(product_recipe(self.code, self.experiments))):
            force(workflow, self.file)
        return [data_file(name) for name in self.experiments]

    def make(self, outputs: Sequence[str]) -> None:
        path, data = product_receipt(Path(STORE), self.file), {name: data_file(name) for name in self.experiments}
        with job_errors():
            path.unlink(missing_ok=True)
            recipe = product_recipe(self.code, self.experiments)
            self.workers.call(f"{DRAWING}.{self.task}", self.subject, data, list(outputs))
            Receipt.of(recipe, outputs).write(path)
