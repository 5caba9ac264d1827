"""Signatures and docstrings for `help`, made from the fields that declare each setting."""

from collections.abc import Callable, Mapping
from inspect import Parameter, Signature, cleandoc, signature
from textwrap import fill
from typing import Any, TypeVar

from pydantic.fields import FieldInfo

from .spec.scenario import Scenario
from .spec.settings import Settings

Function = TypeVar("Function", bound=Callable[..., Any])


def _keywords(fields: Mapping[str, FieldInfo]) -> list[Parameter]:
    return [
        Parameter(name, Parameter.KEYWORD_ONLY, default=Parameter.empty if field.is_required() else field.default)
        for name, field in fields.items()
    ]


def _with_parameters(docstring: str | None, meanings: Mapping[str, str | None]) -> str:
    entries = (
        f"{name}\n{fill(str(meaning), 100, initial_indent='    ', subsequent_indent='    ')}"
        for name, meaning in meanings.items()
    )
    return "\n".join([cleandoc(docstring or ""), "", "Parameters", "----------", *entries])


def describe(settings: type[Settings]) -> None:
    """Let `help` show each setting of a class, in place of `**settings`."""
    settings.model_rebuild()  # which would otherwise put its own signature there, on first use
    if "\nParameters\n" not in cleandoc(settings.__doc__ or ""):
        fields = settings.model_fields
        settings.__signature__ = Signature(_keywords(fields))
        settings.__doc__ = _with_parameters(settings.__doc__, {key: field.description for key, field in fields.items()})


def runs(kind: type[Settings]) -> Callable[[Function], Function]:
    """Document a function by the settings of its kind, and spell out those that its `**settings` takes."""

    def document(function: Any) -> Any:
        given, fields = signature(function), kind.model_fields
        parameters = list(given.parameters.values())
        meanings = {name: field.description for name, field in fields.items()}
        meanings |= {"scenario": "the student, its teacher and its learning rule, as a `Scenario`"}
        if parameters[-1].kind is Parameter.VAR_KEYWORD:
            own = [name for name in fields if name not in given.parameters and name not in Scenario.model_fields]
            parameters[-1:-1] = _keywords({name: fields[name] for name in own})
            meanings[parameters[-1].name] = "any settings of `Scenario`, in place of the scenario's own"
        function.__signature__ = given.replace(parameters=parameters)
        function.__doc__ = _with_parameters(function.__doc__, {one.name: meanings[one.name] for one in parameters})
        return function

    return document
