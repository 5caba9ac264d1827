"""One call of Snakemake: what its rules need, and what they do."""

import atexit
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from ..atomic import replacing
from ..provenance.fingerprint import fingerprint
from ..spec.settings import SettingsError, located
from ..store.names import STORE, generation_of, plan_file
from ..store.plan import Job, Plan
from ..store.planner import Planner
from ..store.prune import prune
from ..store.shard import StoreError
from ..store.sizing import Cost, cluster_jobs, local_jobs
from ..sweeps.catalog import place_of
from ..sweeps.config import Cluster, Config
from ..sweeps.points import Piece, Point, points_of
from ..workers import Workers
from .adapt import cancel_timers
from .configuration import config_of
from .costs import cost_table, rounded
from .errors import job_errors, plain_errors
from .log import Log, Progress
from .outputs import DRAWING, DataFile, Drawing, undated
from .project import STUDIES, Project, data_file, picture
from .recipes import product_code
from .report import FrontPage

COMPUTING = "weightdecay.jobs.tasks.computing"
# With an input that nothing makes, Snakemake takes the job's output for a plain file.
_NO_JOB = Job([], ["(a job of an earlier call)"], [], 1, Cost(0, 0, 0, 0))


def one_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, names)) or "(?!)"


def _experiment_of(outputs: Sequence[str]) -> str | None:
    """That of a `run_NAME` rule or job, by its outputs."""
    return next((Path(path).parent.name for path in outputs if path.startswith(STORE) and path.endswith(".done")), None)


class SpawnedCall:
    """Snakemake as it starts itself for one job. That job reads its frozen plan, whatever has become of the config."""

    name = "spawned"

    def __init__(self, workflow: Any, config: Mapping[str, Any], is_module: bool) -> None:
        self.workers, self.project = Workers(), Project(Config(experiments={}))
        with suppress(SettingsError):  # only a user's own rules can need it
            self.project = Project(config_of(workflow, config, is_module))
        self.experiments = sorted(folder.name for folder in Path(STORE).glob("[!.]*/"))

    def priority(self, name: str) -> int:
        return 0

    def planned(self, name: str, wildcards: Any) -> tuple[Job, Cluster]:
        with plain_errors():
            plan = Plan.read(plan_file(wildcards.call), name)
        return plan.jobs[int(wildcards.job)], plan.limits

    def job_inputs(self, name: str, wildcards: Any) -> list[str]:
        return undated([plan_file(wildcards.call), *self.planned(name, wildcards)[0].inputs], self.name)

    def threads(self, name: str, wildcards: Any) -> int:
        return self.planned(name, wildcards)[0].threads

    def minutes(self, name: str, wildcards: Any, threads: int, attempt: int) -> int:
        job, limits = self.planned(name, wildcards)
        return job.cost.minutes(threads, attempt, limits)

    def mem_mb(self, name: str, wildcards: Any, threads: int, attempt: int) -> int:
        job, limits = self.planned(name, wildcards)
        return job.cost.mem_mb(threads, attempt, limits)

    @cached_property
    def progress(self) -> Progress:
        return Progress(1)

    def advance(self, output: str, share: float) -> None:
        self.progress.show(share, output)

    def compute(self, output: str, wildcards: Any, threads: int) -> None:
        arguments = Path(output).parent.name, wildcards.call, int(wildcards.job), threads
        with job_errors():
            self.workers.call(f"{COMPUTING}.compute", *arguments, on_progress=lambda share: self.advance(output, share))


class MainCall(SpawnedCall):
    """Snakemake as a user starts it. It writes nothing before its jobs run.

    Options such as --forceall and the executor are known only after the Snakefile has been read, so
    an experiment is planned when Snakemake first asks for a job's inputs.
    """

    def __init__(self, workflow: Any, config: dict[str, Any], is_module: bool) -> None:
        self.workflow, self.workers, options = workflow, Workers(), workflow.output_settings
        atexit.register(self.workers.close)
        resources = workflow.resource_settings
        if not options.dryrun and not resources.nodes and (resources.cores or 1) > 1:
            self.workers.prepare(DRAWING)  # its libraries take as long as all that comes before a small plot
        with plain_errors():
            self.project = Project(config_of(workflow, config, is_module))
            self.planner = Planner(self.project.catalog, self.project.config.cluster, self._cut, self._is_forced)
        config["front_page"] = FrontPage(self.project)
        self.name, self.experiments = self.planner.call, list(self.project.catalog)
        self.data_files: dict[str, DataFile] = {}
        self.code = cache(product_code)
        is_brief = not (is_module or options.verbose or options.printshellcmds or options.debug_dag)
        self.log = Log(workflow, is_brief, self._opening, self._closing)

    def _is_forced(self, name: str) -> bool:
        options = self.workflow.dag_settings
        forced = (rule for rule in self.workflow.rules if rule.name in options.forcerun)  # a module can rename it
        return bool(options.forceall) or any(_experiment_of(rule.output) == name for rule in forced)

    def _cut(self, pieces: Sequence[Piece], points: Sequence[Point]) -> Iterable[tuple[list[Piece], int]]:
        workflow = self.workflow
        if getattr(getattr(workflow, "executor_settings", None), "array_jobs", None):
            raise SettingsError(
                "job arrays are refused, since all the jobs of one would get the time and memory of its first;"
                " leave out --slurm-array-jobs, and raise `cluster: minutes` for fewer jobs"
            )
        # In a dry run, all that is left of a cluster's executor is that it asked for threads.
        if workflow.non_local_exec or (workflow.dryrun and workflow.nodes and workflow.execution_settings.use_threads):
            return cluster_jobs(pieces, points, self.project.config.cluster)
        return local_jobs(pieces, points, workflow.resource_settings.cores or 1)

    @cached_property
    def _priorities(self) -> dict[str, int]:
        """The longest experiments go first. Their first points stand for the rest, which may never be needed.

        Only a target's shortest integration and simulation go before them, so that the two compile side by side.
        """
        catalog, seconds = self.project.catalog, {}
        for name, experiment in catalog.items():
            with plain_errors(), located(place_of(name)):
                (first,) = points_of(catalog, name, [0], None)
            seconds[name] = first.seconds * len(experiment)
        longest_first = sorted(catalog, key=lambda name: -seconds[name])
        shortest = {(catalog[name].spec.kind, catalog[name].target): name for name in longest_first}
        leaders = [name for (kind, _), name in shortest.items() if kind in ("ode", "monte_carlo")]
        return {name: len(catalog) + 1 if name in leaders else len(catalog) - n for n, name in enumerate(longest_first)}

    def priority(self, name: str) -> int:
        return self._priorities[name]

    def planned(self, name: str, wildcards: Any) -> tuple[Job, Cluster]:
        """Finished jobs belong in a report's graph, but must never run again."""
        limits = self.project.config.cluster
        if wildcards.call == self.name:
            return self.planner.work_of(name).plan.jobs[int(wildcards.job)], limits
        if self.workflow.execution_settings is None:
            with suppress(StoreError, OSError):
                return Plan.read(plan_file(wildcards.call), name).jobs[int(wildcards.job)], limits
        return _NO_JOB, limits

    def advance(self, output: str, share: float) -> None:
        self.log.advance(output, share)

    def write_plan(self, output: str) -> None:
        plans = {name: work.plan.plain() for name, work in self.planner.work.items() if work.plan.jobs}
        with job_errors(), replacing(output) as partial:
            partial.write_text(json.dumps(plans))
            for name in plans:
                Path(STORE, name).mkdir(exist_ok=True)

    @cached_property
    def gather_code(self) -> str:
        return fingerprint("sweeps.netcdf", "store.index")

    def data(self, name: str) -> DataFile:
        return self.data_files.setdefault(name, DataFile(name, self.gather_code, self.planner, self.workers))

    def _drawing(self, task: str, subject: Any, file: str, experiments: Iterable[str], *modules: str) -> Drawing:
        return Drawing(task, subject, file, list(dict.fromkeys(experiments)), self.code(*modules), self.workers)

    def figure(self, name: str) -> Drawing:
        figure = self.project.figures[name]
        return self._drawing("figure", figure.module, picture(name), figure.experiments, figure.module, "figures.save")

    def quick_look(self, name: str) -> Drawing:
        return self._drawing("look", name, picture(name), [name], "figures.quick_look", "figures.save")

    def claims(self, stem: str) -> Drawing:
        groups = self.project.claims_of(stem)
        modules, experiments = (
            [group.module for group in groups],
            (name for group in groups for name in group.experiments),
        )
        return self._drawing("claims", modules, f"results/{stem}.md", experiments, *modules, "claims.table")

    def download(self, output: str) -> None:
        from ..nettalk.corpus import download  # which most calls have no use for

        with job_errors():
            download(self.project.config.nettalk_url, Path(output))

    def show_costs(self) -> None:
        with job_errors():
            self.planner.needs_files = False
            self.log.answer([cost_table(self.planner, self.experiments)])

    def prune(self) -> None:
        with job_errors():
            points = {name: self.planner.survey(name).points for name in self.experiments}
            self.log.answer(list(prune(Path(STORE), points)) or ["The store holds nothing that is not in use."])

    def _opening(self) -> list[str]:
        needed = [job for job in self.workflow.dag.needrun_jobs() if _experiment_of(job.output) in self.planner.work]
        seconds = sum(self.planned(Path(job.output[0]).parent.name, job.wildcards)[0].cost.seconds for job in needed)
        jobs = f"{len(needed):,} job{'s' * (len(needed) > 1)}"
        return [f"Computing in {jobs}, for an estimated {rounded(seconds / 3600)} core-hours."] if needed else []

    def _closing(self) -> list[str]:
        self.workers.close()
        cancel_timers(self.workflow)
        names = [name for name in self.experiments if name in self.planner.work]
        asked = self.workflow.dag_settings.targets if self.workflow.dag_settings else ()
        missing = self.project.missing_files.items() if STUDIES in asked else ()
        left_out = [f"The study {target} was left out, since there is no file {path}" for target, path in missing]
        if self.workflow.dryrun:
            return [*left_out, cost_table(self.planner, names)] if names else left_out
        receipts = {name: self.data_files[name].receipt() for name in names if name in self.data_files}
        lines = [
            f"{name}: {receipt.failures}"
            for name, receipt in receipts.items()
            if receipt and receipt.failures and os.path.exists(data_file(name))
        ]
        strays = [path for path in self.planner.index.unreadable if not generation_of(path)] if names else []
        return [*left_out, *lines, *(f"{path} is not a shard, and has been left alone" for path in strays)]


def begin(workflow: Any, config: dict[str, Any]) -> SpawnedCall:
    """A module is read once for each `use rule`, and all of those share a call."""
    calls, module = vars(workflow).setdefault("weightdecay_calls", {}), workflow.modifier.namespace
    if module not in calls:
        calls[module] = (MainCall if workflow.is_main_process else SpawnedCall)(workflow, config, module is not None)
    return calls[module]
