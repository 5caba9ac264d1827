"""Reading the config: YAML 1.2, with errors that say where.

Snakemake's own reader is YAML 1.1. It takes 1e-3 for text and 010 for 8, and drops a repeated key.
"""

import re
from collections.abc import Mapping, Sequence
from math import inf
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from ..spec.nettalk import UCI
from ..spec.numbers import Integer, Positive, within
from ..spec.settings import Settings, SettingsError
from .catalog import place_of

MAX_VALUES = 5_000_000  # in a file, with its aliases written out
_TEXT = "tag:yaml.org,2002:str"
_COMPLETE = ({"stop", "num"}, {"alpha", "values"}, {"from"})  # what a range, a schedule and a reference require
_SETTING_DEPTH = 3  # below `experiments` and a name


class Cluster(Settings):
    """How work is cut into jobs on a cluster."""

    minutes: Positive = Field(default=10.0, description="estimated length to aim at; jobs are this long or longer")
    max_minutes: Annotated[Integer, within(1)] = Field(
        default=1440, description="run time that no job asks for more than, even on a retry"
    )
    max_mem_mb: Annotated[Integer, within(1)] = Field(default=32_000, description="likewise for memory, in MB")
    max_threads: Annotated[Integer, within(1)] = Field(default=8, description="likewise for threads")


def _as_cluster(value: Any) -> Any:
    return Cluster.of(value) if isinstance(value, Mapping) else value


class Config(Settings):
    experiments: dict[str, Any] = Field(description="the experiments, by name")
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
        """The experiments, with the corpus filled in."""
        corpus = {"corpus": self.nettalk_corpus} if self.nettalk_corpus else {}
        return {
            name: corpus | entry if isinstance(entry, dict) and entry.get("kind") == "nettalk" else entry
            for name, entry in self.experiments.items()
        }


def _place(path: Sequence[str]) -> list[str]:
    return [place_of(path[1]), *path[2:]] if len(path) > 1 and path[0] == "experiments" else [*path]


def _check_nodes(node: Any, path: list[str], sizes: dict[int, float]) -> float:
    """Returns the number of values in the node, with aliases written out."""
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
    """Key by key, except that a complete range, schedule or reference replaces the old one."""
    if not (isinstance(base, Mapping) and isinstance(changes, Mapping)):
        return changes
    if depth >= _SETTING_DEPTH and any(changes.keys() >= keys for keys in _COMPLETE):
        return changes
    return {**base, **{key: _merged(base.get(key), value, depth + 1) for key, value in changes.items()}}


def _typed(value: Any) -> Any:
    """Nested `--config` values arrive as text. The settings read numbers from it, but not these."""
    if isinstance(value, Mapping):
        return {key: _typed(item) for key, item in value.items()}
    return [_typed(item) for item in value] if isinstance(value, list) else None if value == "null" else value


def read_settings(paths: Sequence[Path], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Later files change earlier ones, key by key, and `overrides` changes them all."""
    settings: dict[str, Any] = {}
    for changes in [*map(read_yaml, paths), _typed(overrides)]:
        settings = _merged(settings, changes)
    return settings


def read_config(paths: Sequence[Path], overrides: Mapping[str, Any]) -> Config:
    return Config.of(read_settings(paths, overrides))
