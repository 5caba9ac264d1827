"""Signatures and docstrings for `help`, made from the fields that declare the settings.

Each setting is thus described once, and `help`, docs/api.md and docs/settings.md all show that description.
"""

from collections.abc import Callable, Mapping
from inspect import Parameter, Signature, cleandoc, signature
from textwrap import fill
from typing import Any, TypeVar

from pydantic.fields import FieldInfo

from .settings.base import Settings
from .settings.scenario import Scenario

Function = TypeVar("Function", bound=Callable[..., Any])


def _keyword_parameters(fields: Mapping[str, FieldInfo]) -> list[Parameter]:
    """Return a keyword-only parameter for each field, with the field's default if it has one."""
    return [
        Parameter(name, Parameter.KEYWORD_ONLY, default=Parameter.empty if field.is_required() else field.default)
        for name, field in fields.items()
    ]


def _with_parameters(docstring: str | None, meanings: Mapping[str, str | None]) -> str:
    """Return a docstring with a section added that lists the parameters and their meanings, in NumPy's style."""
    lines = [cleandoc(docstring or ""), "", "Parameters", "----------"]
    for name, meaning in meanings.items():
        lines += [name, fill(str(meaning), 100, initial_indent="    ", subsequent_indent="    ")]
    return "\n".join(lines)


def describe(settings: type[Settings]) -> None:
    """Make `help` show each setting of a class, unless the class's docstring already lists its parameters."""
    settings.model_rebuild()  # Otherwise pydantic would do this on first use, and overwrite the signature.
    if "\nParameters\n" not in cleandoc(settings.__doc__ or ""):
        fields = settings.model_fields
        settings.__signature__ = Signature(_keyword_parameters(fields))
        settings.__doc__ = _with_parameters(settings.__doc__, {key: field.description for key, field in fields.items()})


def runs(kind: type[Settings]) -> Callable[[Function], Function]:
    """Return a decorator that documents a public function from the settings of the kind that it runs.

    The docstring gains the description of each parameter. If the function takes `**settings`, its signature also
    gains those settings of the kind that are not settings of `Scenario`. What the function does is unchanged.
    """

    def document(function: Any) -> Any:
        fields = kind.model_fields
        meanings = {name: field.description for name, field in fields.items()}
        meanings["scenario"] = "the student, its teacher and its learning rule, as a `Scenario`"

        written = signature(function)
        parameters = list(written.parameters.values())
        if parameters[-1].kind is Parameter.VAR_KEYWORD:
            *named, catch_all = parameters
            already_shown = {*written.parameters, *Scenario.model_fields}
            others = {name: field for name, field in fields.items() if name not in already_shown}
            parameters = [*named, *_keyword_parameters(others), catch_all]
            meanings[catch_all.name] = "any settings of `Scenario`, in place of the scenario's own"

        function.__signature__ = written.replace(parameters=parameters)
        function.__doc__ = _with_parameters(function.__doc__, {one.name: meanings[one.name] for one in parameters})
        return function

    return document
