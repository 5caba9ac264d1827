"""The base class of all settings, and the one-line errors that name a wrong setting and the cause."""

import difflib
import os
import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Annotated, Any, Self, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails


class SettingsError(ValueError):
    """A setting is wrong. The message is one line, which names the setting and then the cause."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` in front of the message of any `SettingsError` that is raised within this block."""
    try:
        yield
    except SettingsError as error:
        raise SettingsError(f"{place}: {error}") from None


_reading_record = ContextVar("reading_record", default=False)


@contextmanager
def reading_record() -> Iterator[None]:
    """Within this block, settings describe a finished result, and are not a request to compute one.

    They then run no code and open no file, and are not checked against each other. The files that a result names
    may have changed or be someone else's, and a later release may refuse what an earlier one computed.
    """
    token = _reading_record.set(True)
    try:
        yield
    finally:
        _reading_record.reset(token)


def is_reading_record() -> bool:
    """Return whether the caller is within `reading_record`."""
    return _reading_record.get()


def suggestion(word: object, choices: Iterable[str]) -> str:
    """Return the end of a message about an unknown word. It offers the closest choice, or else lists them all."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    near = difflib.get_close_matches(str(word).lower(), by_lower_case, n=1)
    if near:
        return f"did you mean '{by_lower_case[near[0]]}'?"
    return f"the choices are {', '.join(by_lower_case.values())}" if by_lower_case else "there are none"


def explain(error: ValidationError, keys: Iterable[str] = ()) -> str:
    """Return one line that explains a failed validation. `keys` are the valid keys, from which it can suggest one."""
    problems = error.errors(include_url=False)
    # A misspelt key also leaves the real one missing. The misspelling is the cause, so it is reported first.
    unknown_keys = [problem for problem in problems if problem["type"] == "extra_forbidden"]
    problem = (unknown_keys or problems)[0]
    place = [part for part in problem["loc"] if isinstance(part, str)]
    match problem["type"]:
        case "extra_forbidden":
            cause = f"unknown key; {suggestion(place[-1], keys)}"
        case "missing":
            cause = "this setting is required"
        case "value_error":
            cause = str(problem["ctx"]["error"])
        case _:
            cause = _explain_wrong_type(problem)
    return ": ".join([*place, cause])


def _explain_wrong_type(problem: ErrorDetails) -> str:
    """Return pydantic's own complaint about a value in short, with a hint if the mistake is a common one."""
    given = problem["input"]
    expected = problem["msg"].removeprefix("Input ").split(", unable")[0]
    cause = f"{expected}, not {reprlib.repr(given)}"
    if isinstance(given, str) and re.fullmatch(r"-?\d+,\d+", given):
        return f"{cause}; write decimals with a point"
    if isinstance(given, list) and problem["type"] in ("int_type", "float_type", "literal_error"):
        return f"{cause}; to try several values, put them under `sweep`"
    return cause


def _as_path(path: Any) -> str:
    """Return a path as text, with a leading `~` replaced by the home folder."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in str(path):
        raise ValueError(f"should be the path of a file, not {reprlib.repr(path)}")
    return os.path.expanduser(path)


FilePath: TypeAlias = Annotated[str, BeforeValidator(_as_path)]
"""The path of a user's file, with `~` expanded."""


class Settings(BaseModel):
    """A group of settings that is validated when it is made, and cannot be changed.

    A subclass declares each setting as a pydantic field, whose description appears in the docs and in `help`. If
    the setting is swept, its title (or, without one, its description) becomes the `long_name` of that axis.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise SettingsError(explain(error, type(self).model_fields)) from None
        if not is_reading_record():
            self.check()

    @classmethod
    def of(cls, settings: Mapping[Any, Any]) -> Self:
        """Return the settings in a mapping. A key that is not text, as YAML allows, is reported as unknown."""
        return cls(**{str(key): value for key, value in settings.items()})

    @classmethod
    def validate_one(cls, key: str, value: Any) -> Any:
        """Check the value of a single setting, and return it in the form in which it is stored."""
        if key not in cls.model_fields:
            raise SettingsError(f"{key}: unknown key; {suggestion(key, cls.model_fields)}")
        try:
            return _adapter(cls, key).validate_python(value)
        except ValidationError as error:
            raise SettingsError(f"{key}: {explain(error)}") from None

    def check(self) -> None:
        """Raise `SettingsError` if the settings, each valid alone, do not fit together."""

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy in which some settings are changed."""
        return type(self)(**{**self.given(), **changes})

    def given(self) -> dict[str, Any]:
        """Return the settings that were given explicitly, rather than left to their defaults."""
        return {key: self.__dict__[key] for key in self.model_fields_set}


@cache
def _adapter(settings: type[Settings], key: str) -> TypeAdapter[Any]:
    """Return pydantic's validator for one setting of a class."""
    field = settings.model_fields[key]
    annotated: Any = Annotated[field.annotation, field]
    return TypeAdapter(annotated)
