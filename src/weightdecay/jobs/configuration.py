"""Snakemake's `config`, with the values that its files were meant to have.

Snakemake reads YAML 1.1, and merges two ranges key by key. So we read the files again, and our reading stands wherever
the Snakefile has left `config` as Snakemake made it.
"""

from collections.abc import Mapping
from typing import Any

from snakemake.common.configfile import load_configfile
from snakemake.utils import update_config

from ..sweeps.config import Config, read_settings, with_includes
from .snakemake_settings import ConfigSources


def _corrected(actual: Any, as_loaded: Any, ours: Any) -> Any:
    """Return `ours`, with any changes by which the Snakefile has turned `as_loaded` into `actual`."""
    if actual == as_loaded:
        return ours
    if not all(isinstance(value, Mapping) for value in (actual, as_loaded, ours)):
        return actual
    corrected = {key: value for key, value in ours.items() if key not in map(str, as_loaded)}
    for key, value in actual.items():
        known = key in as_loaded and str(key) in ours
        corrected[str(key)] = _corrected(value, as_loaded[key], ours[str(key)]) if known else value
    return corrected


def config_of(config: Mapping[str, Any], sources: ConfigSources, is_module: bool) -> Config:
    """Return the checked config. If no file is named anywhere, it is the `config.yaml` beside the Snakefile."""
    files = [*sources.declared, *sources.given]
    if not files and config.get("experiments") == sources.overrides.get("experiments"):
        files = [sources.default]
    ours = read_settings(files, sources.overrides)
    as_loaded: dict[str, Any] = {}
    for settings in [*map(load_configfile, sources.declared), sources.command_line]:
        update_config(as_loaded, settings)
    settings = _corrected(config, as_loaded, ours)
    if is_module:  # the other keys belong to the workflow that uses ours
        settings = {key: value for key, value in settings.items() if key in Config.model_fields}
    return Config.of(with_includes(settings))
