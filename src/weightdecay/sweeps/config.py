"""Reading the config as YAML 1.2, with errors that name the place.

Snakemake's own reader is YAML 1.1. It takes 1e-3 for text and 010 for 8, and drops a repeated key.
"""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from math import inf
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from ..settings.base import Settings, SettingsError, located, suggestion
from ..settings.nettalk import UCI
from ..settings.numbers import Integer, Positive, within
from .expand.catalog import place_of

MAX_VALUES = 5_000_000  # in a file, with its aliases written out
_TEXT = "tag:yaml.org,2002:str"
_COMPLETE = ({"stop", "num"}, {"alpha", "values"}, {"from"})  # what a range, a schedule and a reference require
_PATH_KEYS = ("file", "data", "spectrum", "corpus")  # the settings whose text is a path
_SETTING_DEPTH = 3  # below `experiments` and a name


class JobResources(Settings):
    """What each cluster job of one experiment asks for, in place of the estimate."""

    threads: Annotated[Integer, within(1)] | None = Field(default=None, description="threads")
    mem_mb: Annotated[Integer, within(1)] | None = Field(default=None, description="memory, in MB")
    runtime: Annotated[Integer, within(1)] | None = Field(default=None, description="run time, in minutes")


def _as_job_resources(experiments: Any) -> Any:
    if not isinstance(experiments, Mapping):
        return experiments
    parsed = {}
    for name, value in experiments.items():
        with located(str(name)):
            parsed[str(name)] = JobResources.of(value) if isinstance(value, Mapping) else value
    return parsed


class Cluster(Settings):
    """How work is cut into jobs on a cluster."""

    minutes: Positive = Field(default=10.0, description="estimated length to aim at; jobs are this long or longer")
    max_minutes: Annotated[Integer, within(1)] = Field(
        default=1440, description="run time that no job asks for more than, even on a retry"
    )
    max_mem_mb: Annotated[Integer, within(1)] = Field(default=32_000, description="likewise for memory, in MB")
    max_threads: Annotated[Integer, within(1)] = Field(default=8, description="likewise for threads")
    experiments: Annotated[dict[str, JobResources], BeforeValidator(_as_job_resources)] = Field(
        default={}, description="by an experiment's name, the `threads`, `mem_mb` or `runtime` of each of its jobs"
    )

    def check(self) -> None:
        ceilings = {"threads": "max_threads", "mem_mb": "max_mem_mb", "runtime": "max_minutes"}
        for name, resources in self.experiments.items():
            for key, value in resources.model_dump(exclude_none=True).items():
                if value > (ceiling := getattr(self, ceilings[key])):
                    raise SettingsError(f"experiments: {name}: {key}: is past `{ceilings[key]}`, which is {ceiling:,}")

    def check_names(self, experiments: Collection[str]) -> None:
        """Refuse resources for an experiment that the config does not have."""
        for name in self.experiments.keys() - experiments:
            raise SettingsError(
                f"cluster: experiments: there is no experiment '{name}'; {suggestion(name, experiments)}"
            )

    def resources_of(self, experiment: str) -> dict[str, int]:
        """Return the ceilings of a job, with whatever the user has set for this experiment's jobs."""
        own = self.experiments.get(experiment, JobResources()).model_dump(exclude_none=True)
        return {"max_minutes": self.max_minutes, "max_mem_mb": self.max_mem_mb, **own}


def _as_cluster(value: Any) -> Any:
    return Cluster.of(value) if isinstance(value, Mapping) else value


class Config(Settings):
    """The top of a config."""

    experiments: dict[str, Any] = Field(description="the experiments, by name")
    include: list[str] = Field(
        default=[], description="other configs, by their paths from this one, to which this one adds; it wins a clash"
    )
    shared: Any = Field(default=None, description="a place for YAML anchors, and for your own rules' settings")
    cluster: Annotated[Cluster, BeforeValidator(_as_cluster)] = Field(
        default=Cluster(), description="the length of [cluster jobs](clusters.md), and their ceilings"
    )
    nettalk_corpus: str | None = Field(default=None, description="path of a local copy of `nettalk.data`")
    nettalk_url: str = Field(default=UCI, description="where to download the corpus from, if no copy is named")

    def check(self) -> None:
        seen: dict[str, str] = {}
        for name in self.experiments:
            if not name:
                raise SettingsError("experiments: a name is empty")
            if seen.setdefault(name.casefold(), name) != name:
                raise SettingsError(
                    f"{place_of(name)}: on some systems its files would be those of '{seen[name.casefold()]}'"
                )

    def entries(self) -> dict[str, Any]:
        """Return the settings of each experiment, with `nettalk_corpus` filled in where it applies."""
        corpus = {"corpus": self.nettalk_corpus} if self.nettalk_corpus else {}
        return {
            name: corpus | entry if isinstance(entry, dict) and entry.get("kind") == "nettalk" else entry
            for name, entry in self.experiments.items()
        }


def _place(path: Sequence[str]) -> list[str]:
    """Return the parts of a message that say where in the config these keys lead."""
    return [place_of(path[1]), *path[2:]] if len(path) > 1 and path[0] == "experiments" else [*path]


def _check_nodes(node: Any, path: list[str], sizes: dict[int, float]) -> float:
    """Refuse repeated keys and huge aliases, and return the number of values with all aliases written out."""
    if id(node) in sizes:  # an alias
        return sizes[id(node)]
    sizes[id(node)] = inf  # for one that is inside its own anchor
    if isinstance(node, ScalarNode) and re.fullmatch(r"0\d+", node.value):
        node.tag = _TEXT  # so that a sweep can tell the halves of 0,005 from numbers
    size = 1 + sum(_check_nodes(item, path, sizes) for item in (node.value if isinstance(node, SequenceNode) else ()))
    lines: dict[str, int] = {}
    for key, value in node.value if isinstance(node, MappingNode) else ():
        if not isinstance(key, ScalarNode):
            raise SettingsError(": ".join([*_place(path), f"line {key.start_mark.line + 1}: a key should be a name"]))
        name, line = str(key.value), key.start_mark.line + 1
        if name in lines:
            raise SettingsError(
                f"{': '.join(_place([*path, name]))}: is given twice, on lines {lines[name]} and {line}"
            )
        lines[name] = line
        if name != "<<":
            key.tag = _TEXT  # an experiment may be called 2024
        size += _check_nodes(value, [*path, name], sizes)
    if size > MAX_VALUES:
        cause = (
            f"with its aliases written out, line {node.start_mark.line + 1} is past the limit of {MAX_VALUES:,} values"
        )
        raise SettingsError(": ".join([*_place(path), cause]))
    sizes[id(node)] = size
    return size


def _syntax_error(path: Path, text: str, error: YAMLError) -> SettingsError:
    """Return an error that names the experiment and quotes the line."""
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return SettingsError(f"{path}: {' '.join(str(error).split())}")
    lines = text.split("\n")
    line = lines[min(mark.line, len(lines) - 1)]
    keys: list[str] = []
    try:
        node = YAML(typ="safe", pure=True).compose("\n".join(lines[: mark.line]))
        while isinstance(node, MappingNode) and node.value and len(keys) < 2:
            key, node = node.value[-1]
            keys.append(str(key.value))
    except YAMLError:
        pass  # the lines before it are no help in naming the experiment
    cause = str(getattr(error, "problem", ""))
    for character, name in (("\xa0", "a non-breaking space"), ("\t", "a tab")):
        if any(character in near for near in lines[max(mark.line - 1, 0) : mark.line + 1]):
            cause = f"has {name} on it or just above, where YAML takes only plain spaces"
    return SettingsError(": ".join([*_place(keys), f"line {mark.line + 1} of {path}, {line.strip()!r}", cause]))


def read_yaml(path: Path) -> Any:
    """Return the mapping in a config file."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"{path}: cannot be read as UTF-8 text: {error}") from None
    yaml = YAML(typ="safe", pure=True)
    try:
        document = yaml.compose(text)
        if not isinstance(document, MappingNode):
            raise SettingsError(f"{path}: should start with `experiments:`")
        _check_nodes(document, [], {})
        return yaml.constructor.construct_document(document)
    except YAMLError as error:
        raise _syntax_error(path, text, error) from None
    except RecursionError:
        raise SettingsError(f"{path}: is nested too deeply") from None


def _merged(base: Any, changes: Any, depth: int = 0) -> Any:
    """Merge `changes` into `base` key by key, except that a complete range, schedule or reference replaces the old."""
    if not (isinstance(base, Mapping) and isinstance(changes, Mapping)):
        return changes
    if depth >= _SETTING_DEPTH and any(changes.keys() >= keys for keys in _COMPLETE):
        return changes
    return {**base, **{key: _merged(base.get(key), value, depth + 1) for key, value in changes.items()}}


def _typed(value: Any) -> Any:
    """Turn "null" into None. Nested `--config` values arrive as text, from which the settings read only numbers."""
    if isinstance(value, Mapping):
        return {key: _typed(item) for key, item in value.items()}
    return [_typed(item) for item in value] if isinstance(value, list) else None if value == "null" else value


def _read_file(path: Path) -> dict[str, Any]:
    """Return the settings in a file, with the paths under `include` made absolute."""
    settings = read_yaml(path)
    if "include" in settings:
        with located(str(path)):
            settings["include"] = [str(path.absolute().parent / other) for other in _included(settings)]
    return settings


def _included(settings: Mapping[str, Any]) -> list[str]:
    """Return the paths under `include`, which can also be one path without a list."""
    paths = settings.get("include") or []
    paths = Config.validate_one("include", [paths] if isinstance(paths, str) else paths)
    return [os.path.expanduser(path) for path in paths]


def read_settings(paths: Sequence[Path], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return the merged settings of some files. Later files change earlier ones, and `overrides` changes them all."""
    settings: dict[str, Any] = {}
    for changes in [*map(_read_file, paths), _typed(overrides)]:
        included = [*_included(settings), *_included(changes)]
        settings = _merged(settings, changes) | ({"include": included} if included else {})
    return settings


def with_includes(settings: Mapping[str, Any], inside: tuple[Path, ...] = ()) -> dict[str, Any]:
    """Return the settings with those of the files under `include` merged in. `inside` are the files that led here."""
    own = {key: value for key, value in settings.items() if key != "include"}
    merged = own
    for path in (Path(path).resolve() for path in _included(settings)):
        if path in inside:
            raise SettingsError(f"include: {path} includes itself")
        # Merging our own settings again lets them win, while their experiments stay first.
        merged = _merged(_merged(merged, with_includes(_read_file(path), (*inside, path))), own)
    return merged


def read_config(paths: Sequence[Path], overrides: Mapping[str, Any]) -> Config:
    """Return the checked config of some files, with all that they include."""
    return Config.of(with_includes(read_settings(paths, overrides)))


def with_files_from(folder: Path, value: Any, key: str = "") -> Any:
    """Return settings in which the relative paths of data and activations start from `folder`.

    A path that leads to a file only from the current directory is left as it is.
    """
    if isinstance(value, Mapping):
        return {name: with_files_from(folder, item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [with_files_from(folder, item, key) for item in value]
    if key not in _PATH_KEYS or not isinstance(value, str) or not value or value.startswith("~") or folder == Path():
        return value
    return value if os.path.exists(value) and not (folder / value).exists() else str(folder / value)
