"""`WD` in the rules: the functions that give each job its inputs, params and resources.

Reading the Snakefile only reads the config. Everything else waits until Snakemake asks about a job, since only then
are the working directory, the executor and the forced rules settled.
"""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from math import log2
from pathlib import Path
from typing import Any

from snakemake.logging import logger

from ..provenance.fingerprint import text_hash
from ..provenance.imports import closure
from ..provenance.memory import remembered
from ..settings.base import SettingsError, located
from ..settings.nettalk import DOWNLOADED_CORPUS
from ..sweeps.config import Config
from ..sweeps.expand.catalog import Catalog, place_of
from ..sweeps.expand.experiment import DEFAULT_TARGET, parse_target
from ..sweeps.store.names import JOB_PATTERN, generation_of
from .configuration import config_of
from .costs import cost_table, rounded
from .logs import user_errors
from .paths import STORE, data_file, experiment_of, marker, sweep_folder
from .plan import Job, Plan
from .planner import Planner
from .report import FrontPage
from .snakemake_settings import SnakemakeSettings, make_python_path_safe_for_the_shell
from .summary import failures_in, made_lines, modification_times
from .targets import STUDIES, Product, Targets, experiments_for_claims

_METADATA_STAMP = ".snakemake/weightdecay/metadata_since"
_FIRST_PRIORITY = 50


@contextmanager
def _one_line_errors() -> Iterator[None]:
    """End the run with one line if the user's input is at fault. Snakemake would wrap it in a traceback."""
    try:
        yield
    except user_errors() as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)


@cache
def _keep_caches_in(directory: str) -> None:
    """Have the jobs write only in the working directory, since a cluster's nodes may not be able to write at home."""
    os.environ.setdefault("NUMBA_CACHE_DIR", os.path.join(directory, ".snakemake", "kernels"))
    os.environ.setdefault("MPLCONFIGDIR", os.path.join(directory, ".snakemake", "matplotlib"))
    os.environ.setdefault("HDF5_USE_FILE_LOCKING", "FALSE")  # some clusters have no locks, and no two jobs share a file


@remembered
def _code_hash(*modules: str) -> str:
    return text_hash(closure(*modules))


class Project:
    """One config, in one call of Snakemake."""

    job_pattern = JOB_PATTERN

    def __init__(self, settings: SnakemakeSettings, config: Config) -> None:
        self.settings, self.config = settings, config
        self._entries = config.entries()
        self._target_of = {}
        for name, entry in self._entries.items():
            with located(place_of(name)):
                target = entry.get("target", DEFAULT_TARGET) if isinstance(entry, Mapping) else DEFAULT_TARGET
                self._target_of[name] = parse_target(target)
        self._figures: dict[str, Product] = {}  # by their first output, as a module is read once for each `use rule`
        self._tables: dict[str, tuple[Mapping[str, Sequence[str]], list[str]]] = {}
        self._times_at_start: dict[Path, int] = {}
        self._handlers: dict[str, Callable[[], None]] = {}

    # The config

    @property
    def experiment_pattern(self) -> str:
        """A regular expression for the name of any experiment."""
        return "|".join(map(re.escape, self._entries)) or "(?!)"

    def experiments_of(self, target: str = DEFAULT_TARGET) -> list[str]:
        """Return the names of the experiments that a target makes."""
        return [name for name, own in self._target_of.items() if own == target]

    def other_targets(self) -> list[str]:
        """Return `studies`, `nettalk`, and every other target but the default one."""
        named = dict.fromkeys([STUDIES, "nettalk", *self._target_of.values()])
        return [target for target in named if target != DEFAULT_TARGET]

    @cached_property
    def catalog(self) -> Catalog:
        """The parsed experiments. Their relative paths start from the working directory."""
        _keep_caches_in(os.getcwd())
        with _one_line_errors():
            catalog = Catalog(self._entries)
            self.config.cluster.check_names(catalog)
            return catalog

    def checked_entries(self, wildcards: Any) -> dict[str, Any]:
        """Return every experiment's settings in full, once all their points have been checked."""
        with _one_line_errors():
            for name in self.catalog:
                self._planner.survey(name)
        return {name: experiment.plain() for name, experiment in self.catalog.items()}

    def code_of(self, *modules: str) -> Callable[[Any], str]:
        """Return a param that changes whenever these modules of the package do, or any that they import."""

        @cache
        def hash_of_code() -> str:
            _keep_caches_in(os.getcwd())
            return _code_hash(*modules)

        return lambda wildcards: hash_of_code()

    # Sweeps and their jobs

    def _is_forced(self, name: str) -> bool:
        """Say whether the user forces an experiment's sweep, or the rule that computes it."""
        any_job = marker(name, "0-0-0", self.catalog[name].spec.kind)
        return self.settings.is_forced(sweep_folder(name), any_job)

    def _new_planner(self, needs_files: bool) -> Planner:
        if self.settings.uses_job_arrays():
            raise SettingsError(
                "job arrays are refused, since all the jobs of one would get the time and memory of its first;"
                " leave out --slurm-array-jobs, and raise `cluster: minutes` for fewer jobs"
            )
        return Planner(self.catalog, self.config.cluster, self.settings.local_cores(), self._is_forced, needs_files)

    @cached_property
    def _planner(self) -> Planner:
        return self._new_planner(needs_files=True)

    def _has_planned(self) -> bool:
        return "_planner" in vars(self)

    def plan(self, wildcards: Any) -> Plan:
        """Return the plan of the job's experiment. A cluster job gets the one on disk, whatever the config says now."""
        with _one_line_errors():
            if self.settings.is_main_process():
                return self._planner.plan(wildcards.experiment)
            if plan := Plan.read(sweep_folder(wildcards.experiment)):
                return plan
            raise OSError(f"there is no plan in {sweep_folder(wildcards.experiment)}: run snakemake again")

    def files_read(self, wildcards: Any) -> list[str]:
        """Return the data files that an experiment reads.

        Snakemake would take braces in a path for a wildcard, so such a file is left out. Its hash is in the plan.
        """
        return [path for path in self.plan(wildcards).files if "{" not in path]

    def metadata_stamp(self, wildcards: Any) -> str:
        """Return an empty folder that is as old as Snakemake's record of params.

        Without `.snakemake/`, as in a copy of the results, Snakemake cannot see that params have changed. This input
        is then newer than every sweep, so each is gathered and drawn once more, and nothing stale passes.
        """
        os.makedirs(_METADATA_STAMP, exist_ok=True)
        return _METADATA_STAMP

    def unless_corpus_exists(self, wildcards: Any) -> list[str]:
        """If the corpus is there, return an input that nothing makes, so that it counts as an ordinary file."""
        return ["(a missing corpus)"] if os.path.exists(DOWNLOADED_CORPUS) else []

    def _plan_and_job(self, wildcards: Any) -> tuple[Plan, Job] | None:
        """Return a job with its plan, or None if that plan is no longer the experiment's."""
        _keep_caches_in(os.getcwd())
        if self.settings.is_main_process() and wildcards.experiment not in self._entries:
            return None
        plan = self.plan(wildcards)
        return (plan, job) if (job := plan.job(wildcards.job)) else None

    def sweep_of_job(self, wildcards: Any) -> str:
        """Return the folder with the job's plan.

        One experiment can still list a finished job of another whose plan has since been replaced. That job gets an
        input that nothing makes, so Snakemake takes its marker for an ordinary file.
        """
        if self._plan_and_job(wildcards):
            return sweep_folder(wildcards.experiment)
        return f"(the replaced plan of job {wildcards.job})"

    def earlier_jobs(self, wildcards: Any) -> list[str]:
        """Return the markers of the jobs that compute the starts and schedules which this job takes."""
        found = self._plan_and_job(wildcards)
        return found[1].inputs if found else []

    def threads(self, wildcards: Any) -> int:
        """Return a job's threads."""
        found = self._plan_and_job(wildcards)
        return found[1].threads if found else 1

    def mem_mb(self, wildcards: Any, threads: int, attempt: int) -> int:
        """Return the memory of this attempt at a job, in MB."""
        found = self._plan_and_job(wildcards)
        return found[0].mem_mb(found[1], threads, attempt) if found else 0

    def minutes(self, wildcards: Any, threads: int, attempt: int) -> int:
        """Return the run time of this attempt at a job."""
        found = self._plan_and_job(wildcards)
        return found[0].minutes(found[1], threads, attempt) if found else 0

    def priority(self, wildcards: Any) -> int:
        """Return a priority that puts long jobs first.

        Only the shortest integration and the shortest simulation go before them, so that the kernels of the two are
        compiled side by side, and no job spends its cores waiting for that.
        """
        if not (found := self._plan_and_job(wildcards)) or not self.settings.is_main_process():
            return 0
        kind = self.catalog[wildcards.experiment].spec.kind
        alike = {name: job for name, job in self._new_jobs() if self.catalog[name].spec.kind == kind and not job.inputs}
        shortest = min(alike, key=lambda name: alike[name].cost.seconds, default=None)
        if kind in ("ode", "monte_carlo") and wildcards.experiment == shortest:
            return _FIRST_PRIORITY
        return 1 + round(log2(1 + found[1].cost.seconds))

    def _new_jobs(self) -> list[tuple[str, Job]]:
        """Return each job that has been planned in this call, with the name of its experiment."""
        if not self._has_planned():
            return []
        return [
            (name, job)
            for name, plan in self._planner.plans.items()
            if self._planner.missing[name]
            for job in plan.jobs
        ]

    def cost_table(self, wildcards: Any) -> str:
        """Return the table that `snakemake cost` prints."""
        return self._cost_table

    @cached_property
    def _cost_table(self) -> str:
        with _one_line_errors():
            return cost_table(self._new_planner(needs_files=False))

    # Figures, claims and targets

    def add_figures(self, *rules: Any) -> None:
        """Add the outputs of these rules to the target of their experiments, if the config has all of those."""
        for rule in rules:
            self._figures[str(rule.output[0])] = Product([*map(experiment_of, rule.input)], [*map(str, rule.output)])

    def add_claims(self, rule: Any, groups: Mapping[str, Sequence[str]]) -> None:
        """Add the outputs of a rule that judges these groups of claims to the target of their experiments."""
        self._tables[str(rule.output[0])] = groups, [*map(str, rule.output)]

    def data_for_claims(self, groups: Mapping[str, Sequence[str]]) -> list[str]:
        """Return the netCDF files that a table reads. If the config is not meant to have it, they cannot be made."""
        every = dict.fromkeys(name for names in groups.values() for name in names)
        return [*map(data_file, experiments_for_claims(groups, self.catalog) or every)]

    @cached_property
    def targets(self) -> Targets:
        """The files that the config's targets ask for. This is known once every rule has been read."""
        tables = [
            Product(experiments_for_claims(groups, self.catalog), files) for groups, files in self._tables.values()
        ]
        with _one_line_errors():
            return Targets(self.catalog, [*self._figures.values(), *tables])

    def files_of(self, target: str) -> Callable[[Any], list[str]]:
        """Return an input function that lists the files of a target."""

        @cache
        def files() -> list[str]:
            with _one_line_errors():
                for study, path in self.targets.studies_without_files().items() if target == STUDIES else ():
                    logger.warning(f"The study {study} was left out, since there is no file {path}")
                return self.targets.files_of(target)

        return lambda wildcards: files()

    # The opening and closing lines

    def keep_handlers(self, names: Mapping[str, Any]) -> None:
        """Remember the handlers that the user's Snakefile has defined so far, since ours are about to replace them."""
        if self.settings.module() is None:
            self._handlers = {name: names[name] for name in ("onstart", "onsuccess", "onerror") if name in names}

    def _call_users(self, handler: str) -> None:
        if handler in self._handlers:
            self._handlers[handler]()

    def on_start(self) -> None:
        """Say how much there is to compute, and note the files that exist."""
        self._times_at_start = modification_times()
        if (jobs := self._new_jobs()) and not self.settings.only_touches():
            hours = rounded(sum(job.cost.seconds for _, job in jobs) / 3600)
            logger.info(f"Computing in {len(jobs):,} job{'s' * (len(jobs) > 1)}, for an estimated {hours} core-hours.")
        self._call_users("onstart")

    def on_success(self) -> None:
        """Say what was made, and which points failed."""
        self._summarize()
        self._call_users("onsuccess")

    def on_error(self, logs: Iterable[str]) -> None:
        """Say what was made all the same, and where Snakemake's own log is."""
        self._summarize()
        logger.info(f"Not everything was made. The full log: {', '.join(logs)}")
        self._call_users("onerror")

    def _summarize(self) -> None:
        if self.settings.only_touches():
            return
        made = [path for path, time in modification_times().items() if time != self._times_at_start.get(path)]
        lines = made_lines(made, self.settings.output_directory())
        if self._has_planned():
            for name in self._planner.plans:
                path = Path(data_file(name))
                if path in made and (failures := failures_in(path, self.catalog[name])):
                    lines.append(f"{name}: {failures}")
            strays = [path for path in self._planner.index.unreadable if not generation_of(path)]
            lines += [f"{path} is not a shard, and has been left alone" for path in strays]
        if lines:
            logger.info("\n".join(lines))

    def check_paths(self, rule: Any) -> None:
        """Refuse a module's `prefix`, which would move the outputs of this rule but not the store beside them."""
        if not rule.output[0].startswith(STORE):
            sys.exit("Error: the workflow keeps its files under results/, so as a module it takes no `prefix`")


# Snakemake reads a module once for each `use rule`, and all of those must share one planner. Each project keeps its
# workflow alive, so no other workflow can get the same id.
_PROJECTS: dict[tuple[int, str | None], Project] = {}


def project_of(workflow: Any, config: dict[str, Any]) -> Project:
    """Return the project for the Snakefile that is being read."""
    settings = SnakemakeSettings(workflow)
    key = id(workflow), settings.module()
    if key not in _PROJECTS:
        make_python_path_safe_for_the_shell()
        settings.default_to_all_cores()
        project = Project(settings, Config(experiments={}))
        # A cluster job reads its plan, so it must not fail over a config that someone is in the middle of editing.
        with _one_line_errors() if settings.is_main_process() else suppress(SettingsError):
            project = Project(settings, config_of(config, settings.config_sources(), settings.module() is not None))
        _PROJECTS[key] = project
        config["front_page"] = FrontPage(lambda: project.targets)
    return _PROJECTS[key]
