"""One entry of the config: a kind, its settings, and the axes along which they vary."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any, Self

from ...settings.base import SettingsError, located, reading_record, suggestion
from ...settings.run import Run
from ..kinds import KINDS
from .axes import Axis, label, parse_setting, plain, points_axis, setting_axis, written_values
from .references import PLACEHOLDERS, Reference

MAX_POINTS = 1_000_000
DEFAULT_TARGET = "all"
_RULES = (
    r"generate_sweep|gather|quick_look|claims|claims_nettalk|cost|prune|experiments|download_corpus"
    r"|(run|saad_rattray|krogh_hertz)_.*"
)
_OWN_KEYS = ("kind", "sweep", "points", "keep", "target")


@dataclass(frozen=True)
class Experiment:
    """The checked settings of an experiment: those that are `fixed`, and the `axes` of those that vary."""

    spec: type[Run]
    fixed: dict[str, Any]
    axes: list[Axis]
    keep: tuple[str, ...] | None
    target: str
    is_record: bool = False  # it describes a finished result

    @classmethod
    def of_record(cls, entry: Any) -> Self:
        """Return the experiment that a result records. Neither this nor its points run or open any file."""
        with reading_record():
            return replace(cls.parse(entry), is_record=True)

    @classmethod
    def parse(cls, entry: Any) -> Self:
        """Return the experiment of a config's entry. Each setting is checked alone; `point` checks how they combine."""
        if isinstance(entry, cls):
            return entry
        if not isinstance(entry, Mapping):
            raise SettingsError("should be a mapping of settings, starting with `kind`")
        spec = KINDS[_choice("kind", entry.get("kind"), [*KINDS], entry)].spec
        known = [*spec.model_fields, *_OWN_KEYS]
        for key in entry:
            if key not in known:
                raise SettingsError(f"{key}: unknown key for kind {spec.kind}; {suggestion(key, known)}")
        fixed = {key: parse_setting(spec, key, value) for key, value in entry.items() if key not in _OWN_KEYS}
        target = parse_target(entry.get("target", DEFAULT_TARGET))
        return cls(spec, fixed, _parse_axes(spec, entry), _parse_keep(entry.get("keep")), target)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The number of cases along each axis."""
        return tuple(len(axis.cases) for axis in self.axes)

    def __len__(self) -> int:
        return prod(self.shape)

    def swept_at(self, index: int) -> dict[str, Any]:
        """Return the swept settings of a point. Points are numbered as in a C-ordered array."""
        settings: dict[str, Any] = {}
        for axis in reversed(self.axes):
            index, position = divmod(index, len(axis.cases))
            settings.update(axis.cases[position])
        return settings

    @cached_property
    def sources(self) -> list[tuple[str, Reference]]:
        """Every reference that any point makes, with the name of its setting."""
        cases = [self.fixed, *(case for axis in self.axes for case in axis.cases)]
        return [(key, value) for case in cases for key, value in case.items() if isinstance(value, Reference)]

    def point(self, index: int) -> tuple[Run, dict[str, Reference]]:
        """Return a point's checked settings, with placeholders for its references, and those references."""
        settings = self.fixed | self.swept_at(index)
        references = (
            {key: value for key, value in settings.items() if isinstance(value, Reference)} if self.sources else {}
        )
        with reading_record() if self.is_record else nullcontext():
            return self.spec(**settings | {key: PLACEHOLDERS[key] for key in references}), references

    def describe_point(self, index: int) -> str:
        """Return a point's swept settings as text, for a message."""
        return ", ".join(f"{key} = {label(value)}" for key, value in reversed(self.swept_at(index).items()))

    @contextmanager
    def at_point(self, index: int) -> Iterator[None]:
        """Add the point's description to the message of any `SettingsError` from the block."""
        try:
            yield
        except SettingsError as error:
            raise SettingsError(f"{error} (at {self.describe_point(index)})" if self.axes else error) from None

    def plain(self) -> dict[str, Any]:
        """Return the entry in full, defaults included. Parsing it gives this experiment again."""
        always_swept = {key for axis in self.axes for key in axis.settings() if all(key in case for case in axis.cases)}
        entry = {
            key: plain(self.fixed.get(key, field.default))
            for key, field in self.spec.model_fields.items()
            if key not in always_swept
        }
        sweep = {axis.name: axis.written for axis in self.axes}
        own = {"points": sweep.pop("point", None), "sweep": sweep, "keep": self.keep and list(self.keep)}
        return {"kind": self.spec.kind, **entry, **{key: value for key, value in own.items() if value}}


def _choice(key: str, value: Any, choices: list[str], entry: Mapping[str, Any]) -> str:
    """Return the value of a required key, if it is one of the choices."""
    if value is None:
        near = [other for other in entry if other != key and f"'{key}'" in suggestion(other, [key])]
        cause = f"is '{near[0]}' a misspelling of it?" if near else f"the choices are {', '.join(choices)}"
        raise SettingsError(f"{key}: this setting is required; {cause}")
    if value not in choices:
        raise SettingsError(f"{key}: unknown {key} '{value}'; {suggestion(value, choices)}")
    return str(value)


def _parse_axes(spec: type[Run], entry: Mapping[str, Any]) -> list[Axis]:
    """Return the axes of an entry: its list of points first, if it has one, and then each swept setting."""
    sweep, points = entry.get("sweep"), entry.get("points")
    with located("sweep"):
        if not isinstance(sweep, Mapping | None):
            raise SettingsError("should give a list or a range for each setting; a list of points goes under `points`")
        given = {}
        for key, written in (sweep or {}).items():
            with located(key):
                given[key] = written_values(written)
        count = prod(map(len, given.values())) * (len(points) if isinstance(points, list | tuple) else 1)
        if count > MAX_POINTS:
            raise SettingsError(f"{count:,} points are past the limit of {MAX_POINTS:,}")
        axes = [setting_axis(spec, key, written, given[key]) for key, written in (sweep or {}).items()]
    if "points" in entry:
        with located("points"):
            axes.insert(0, points_axis(spec, points))
            for key in given.keys() & axes[0].settings():
                raise SettingsError(f"{key}: is given twice, here and under `sweep`")
    return axes


def _parse_keep(keep: Any) -> tuple[str, ...] | None:
    """Return the sorted names under `keep`, or None if everything is kept."""
    names = [keep] if isinstance(keep, str) else keep
    if names is None:
        return None
    if not isinstance(names, list | tuple) or not names:
        raise SettingsError("keep: should be a list of variables, such as [eps_g, escape_alpha]")
    return tuple(sorted(set(map(str, names))))


def parse_target(target: Any) -> str:
    """Return the name under `target`, if it can be the name of a rule."""
    if not isinstance(target, str) or not re.fullmatch(r"[^\W\d]\w{0,99}", target):
        raise SettingsError("target: should be one name, of letters, digits and '_', that starts with a letter")
    if re.fullmatch(_RULES, target):
        raise SettingsError(f"target: '{target}' is the name of one of the workflow's rules")
    return target
