"""The settings that the workflow reads or defaults, and for which Snakemake has no public interface.

No other file touches Snakemake's `workflow` object. Nothing here replaces any of Snakemake's code.
"""

import atexit
import hashlib
import logging
import os
import shlex
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_cache_dir
from snakemake.logging import logger

from ..parallel import available_threads


class ConfigSources(NamedTuple):
    """Where Snakemake's `config` came from."""

    declared: list[Path]  # the files of `configfile:` lines
    given: list[Path]  # the files of `--configfile`
    overrides: dict[str, Any]  # the values of `--config`
    command_line: dict[str, Any]  # those files and values, as Snakemake merged them
    default: Path  # the file beside the Snakefile


class SnakemakeSettings:
    """The settings of one call of Snakemake. The executor and the forced rules are known only once jobs are chosen."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow

    def config_sources(self) -> ConfigSources:
        """Return the config's sources. We read its files again, since Snakemake takes 010 for 8 and 1e-3 for text."""
        workflow, given = self._workflow, self._workflow.config_settings
        # A `workdir:` line may have changed the directory since a `configfile:` line was read.
        declared = [
            Path(path).absolute() if os.path.exists(path) else Path(workflow.workdir_init, path)
            for path in workflow.configfiles
            if path not in given.configfiles
        ]
        default = Path(workflow.basedir, "config.yaml")
        return ConfigSources(declared, list(given.configfiles), given.config, given.overwrite_config, default)

    def module(self) -> str | None:
        """Return the name under which the workflow is being read as a module, whose config has other keys too."""
        return self._workflow.modifier.namespace

    def is_main_process(self) -> bool:
        """Say whether a user started this process. One that runs a single cluster job must not plan anything."""
        return bool(self._workflow.is_main_process)

    def local_cores(self) -> int | None:
        """Return the cores of a local run, or None if jobs go to a cluster, for which the work is cut differently."""
        workflow = self._workflow
        # In a dry run, the only trace of a cluster's executor is that Snakemake was told to use threads.
        is_dry_run_for_cluster = workflow.dryrun and workflow.nodes and workflow.execution_settings.use_threads
        return None if workflow.non_local_exec or is_dry_run_for_cluster else workflow.resource_settings.cores or 1

    def uses_job_arrays(self) -> bool:
        """Say whether SLURM's job arrays were asked for, which would give every job the resources of the first."""
        return bool(getattr(getattr(self._workflow, "executor_settings", None), "array_jobs", None))

    def only_touches(self) -> bool:
        """Say whether this is `--touch`, after which no file should be reported as made."""
        return bool(self._workflow.touch)

    def is_forced(self, *outputs: str) -> bool:
        """Say whether the user forces one of these outputs, or its rule. Its stored points must then be ignored."""
        options = self._workflow.dag_settings
        forced = {*options.forcerun, *(options.targets if options.forcetargets else ())}
        rules = (rule for rule in self._workflow.rules if rule.name in forced)
        return bool(
            options.forceall
            or not set(map(os.path.normpath, forced)).isdisjoint(map(os.path.normpath, outputs))
            or any(rule.is_producer(output) for rule in rules for output in outputs)
        )

    def output_directory(self) -> Path:
        """Return the directory to name in messages: the working directory, if that is not where the user is."""
        has_moved = self._workflow.overwrite_workdir or os.getcwd() != self._workflow.workdir_init
        return Path.cwd() if has_moved else Path()

    def default_to_all_cores(self) -> None:
        """Let a bare `snakemake` take all cores. A profile could say so, but would then override `-j` as well."""
        resources = self._workflow.resource_settings
        if resources.cores is None and resources.nodes is None:
            resources.cores = available_threads()
            self._workflow.register_resource("_cores", resources.cores)

    def default_to_target(self, rule: Any) -> None:
        """Make `rule` the default target, if the Snakefile that includes ours turns out to have no rule of its own.

        Snakemake forgets an included file's default target, and would then do nothing. It calls no code of ours
        between reading the Snakefile and choosing the target, but it does log that the workflow has started.
        """
        workflow = self._workflow

        def on_record(record: logging.LogRecord) -> bool:
            if not workflow.included_stack and workflow.default_target is None:
                workflow.default_target = rule.rule.name
            return True

        logger.addFilter(on_record)


def make_python_path_safe_for_the_shell() -> None:
    """If Python's path has a space or the like in it, go through a link to the same installation that has none.

    Snakemake puts `sys.executable` into a shell command without quotes, so no `script:` could run otherwise. The new
    path starts the same Python, in a user's own rules too. Any other path is left as it is.
    """
    if os.name != "posix" or shlex.quote(sys.executable) == sys.executable:
        return
    python = Path(sys.executable)
    folder = user_cache_dir("weightdecay")  # in the home directory, which the nodes of a cluster share
    with suppress(OSError):
        os.makedirs(folder, exist_ok=True)
    if shlex.quote(folder) != folder or not os.access(folder, os.W_OK):
        folder = tempfile.mkdtemp()
        atexit.register(shutil.rmtree, folder)
    link = Path(folder, f"python-{hashlib.sha256(os.fsencode(python)).hexdigest()[:16]}")
    with suppress(FileExistsError):
        link.symlink_to(python.parents[1])
    sys.executable = str(link / python.parent.name / python.name)
