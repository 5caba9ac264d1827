"""A JSON schema of the config, with which an editor completes keys and shows what they mean.

It is made from the settings themselves. It flags unknown keys but accepts any value, since most settings can also be
written as a range, a schedule or a reference. The workflow does the real checking.
"""

from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from ..settings.base import Settings
from ..sweeps.config import Config
from ..sweeps.kinds import KINDS

Schema = dict[str, Any]


def _suggestions(annotation: Any) -> list[Schema]:
    """Return the forms of a value that an editor can offer: the choices of a `Literal`, or nested keys."""
    if get_origin(annotation) is Literal:
        return [{"enum": list(get_args(annotation))}]
    if annotation is bool:
        return [{"type": "boolean"}]
    if get_origin(annotation) is dict:
        return [{"type": "object", "additionalProperties": form} for form in _suggestions(get_args(annotation)[1])]
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        return [_mapping(_properties(annotation))]
    return [form for part in get_args(annotation) for form in _suggestions(part)]


def _property(field: FieldInfo) -> Schema:
    schema: Schema = {"description": field.description or ""}
    if not field.is_required():
        schema["default"] = to_jsonable_python(field.default)
    if forms := _suggestions(field.annotation):
        schema["anyOf"] = [*forms, {}]
    return schema


def _properties(settings: type[Settings]) -> dict[str, Schema]:
    return {key: _property(field) for key, field in settings.model_fields.items()}


def _mapping(properties: dict[str, Schema]) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "patternProperties": {"^<<$": {}},
        "additionalProperties": False,
    }


def _experiment(settings: type[Settings], kind: str) -> Schema:
    """Return the schema of an experiment of one kind."""
    axes = {key: {"description": field.description or ""} for key, field in settings.model_fields.items()}
    own: dict[str, Schema] = {
        "kind": {},
        "sweep": {"description": "a list or a range of values for each setting that varies", **_mapping(axes)},
        "points": {
            "description": "a list of cases, each with its own settings",
            "items": {"$ref": f"#/definitions/{kind}"},
        },
        "keep": {"description": "the variables to keep; all if not given"},
        "target": {"description": "the name under which `snakemake NAME` makes it"},
    }
    return _mapping(own | _properties(settings))


def config_schema() -> Schema:
    """Return the schema of a whole config."""
    experiment = {
        "type": "object",
        "properties": {"kind": {"description": "what is computed", "enum": list(KINDS)}},
        "allOf": [
            {
                "if": {"properties": {"kind": {"const": kind}}, "required": ["kind"]},
                "then": {"$ref": f"#/definitions/{kind}"},
            }
            for kind in KINDS
        ],
    }
    top = _properties(Config)
    top["experiments"] |= {"type": "object", "additionalProperties": experiment}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A config of weightdecay",
        **_mapping(top),
        "definitions": {kind: _experiment(entry.spec, kind) for kind, entry in KINDS.items()},
    }
