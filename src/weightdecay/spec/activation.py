"""Activations: the named ones, and a user's own."""

import hashlib
import runpy
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import Field, PlainValidator, SerializeAsAny, field_serializer

from .settings import Settings, SettingsError, suggestion

# Each is a file of the model, which the settings must not import.
NAMES = tuple(sorted(path.stem for path in (Path(__file__).parents[1] / "model/activations").glob("[a-z]*.py")))
_PROBES = np.linspace(-64, 64, 4097) + np.pi / 400


@lru_cache(maxsize=16)
def _definitions(file: str, source: bytes) -> dict[str, Any]:
    try:
        return runpy.run_path(file)
    except (Exception, SystemExit) as error:
        raise SettingsError(f"file: running {file} fails with {error!r}") from None


def _function_in(file: str, name: str) -> Callable[[float], float]:
    try:
        definitions = _definitions(file, Path(file).read_bytes())
    except OSError as error:
        raise SettingsError(f"file: cannot read {Path(file).absolute()}: {error.strerror}") from None
    functions = {key: value for key, value in definitions.items() if callable(value)}
    if name not in functions:
        raise SettingsError(f"function: {file} has no function '{name}'; {suggestion(name, functions)}")
    return functions[name]


class Activation(Settings):
    """An activation of your own. It must be smooth, and finite from -65 to 65.

    Parameters
    ----------
    function
        Any Python function from one float to one float, or its name in `file`.
    file
        The Python file that defines it.
    """

    function: Callable[[float], float] | str = Field(description="the function's name")
    file: str | None = Field(default=None, description="the Python file that defines it")
    digest: str = Field(default="", description="a hash of the function's values; it is filled in")

    def __init__(self, function: Callable[[float], float] | str | None = None, **settings: Any) -> None:
        file = {"file": str(settings["file"])} if isinstance(settings.get("file"), Path) else {}
        super().__init__(**({} if function is None else {"function": function}), **settings | file)
        vars(self)["digest"] = hashlib.sha256(self.values_at(_PROBES).astype(np.float32).tobytes()).hexdigest()[:16]

    @field_serializer("function")
    def _name(self, function: Callable[[float], float] | str) -> str:
        return function if isinstance(function, str) else getattr(function, "__name__", type(function).__name__)

    def check(self) -> None:
        if isinstance(self.function, str) == (self.file is None):
            raise SettingsError("takes a `file` with the name of a `function` in it, or in Python the function itself")

    def values_at(self, points: np.ndarray) -> np.ndarray:
        function = _function_in(str(self.file), self.function) if isinstance(self.function, str) else self.function
        values, name = np.empty(len(points)), self._name(self.function)
        with np.errstate(all="ignore"):
            for n, x in enumerate(points.tolist()):
                try:
                    values[n] = float(function(x))
                except Exception as error:
                    raise SettingsError(f"function: {name}({x:.4g}) gives no number, but {error!r}") from None
        for n in np.flatnonzero(~(np.abs(values) < 1e30))[:1]:
            raise SettingsError(f"function: {name}({points[n]:.4g}) is {values[n]:g}, and should be finite")
        return values


def _as_activation(value: Any) -> str | Activation:
    if isinstance(value, dict):
        return Activation.of(value)
    if isinstance(value, Activation) or (isinstance(value, str) and value in NAMES):
        return value
    if callable(value):
        return Activation(value)
    raise ValueError(f"unknown activation '{value}'; {suggestion(value, NAMES)}")


AnyActivation: TypeAlias = SerializeAsAny[Annotated[str | Activation, PlainValidator(_as_activation)]]
