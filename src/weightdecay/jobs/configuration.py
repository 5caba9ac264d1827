"""Snakemake's `config`, with the values that its files were meant to have.

Snakemake reads YAML 1.1, and merges inside a range. So the files are read again, and that reading stands
wherever the Snakefile has left `config` as Snakemake made it.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from snakemake.common.configfile import load_configfile
from snakemake.utils import update_config

from ..sweeps.config import Config, read_settings


def _corrected(actual: Any, as_loaded: Any, ours: Any) -> Any:
    if actual == as_loaded:
        return ours
    if not all(isinstance(value, Mapping) for value in (actual, as_loaded, ours)):
        return actual
    corrected = {key: value for key, value in ours.items() if key not in map(str, as_loaded)}
    for key, value in actual.items():
        known = key in as_loaded and str(key) in ours
        corrected[str(key)] = _corrected(value, as_loaded[key], ours[str(key)]) if known else value
    return corrected


def config_of(workflow: Any, config: Mapping[str, Any], is_module: bool) -> Config:
    """With no file named anywhere, it is the `config.yaml` beside the Snakefile."""
    given = workflow.config_settings
    declared = [Path(path) for path in workflow.configfiles if path not in given.configfiles]
    files = [*declared, *given.configfiles]
    if not files and config.get("experiments") == given.config.get("experiments"):
        files = [Path(workflow.basedir, "config.yaml")]
    ours = read_settings(files, given.config)
    as_loaded: dict[str, Any] = {}
    for settings in [*map(load_configfile, declared), given.overwrite_config]:
        update_config(as_loaded, settings)
    settings = _corrected(config, as_loaded, ours)
    if is_module:  # the rest is the other workflow's
        settings = {key: value for key, value in settings.items() if key in Config.model_fields}
    return Config.of(settings)
