"""The setting for an activation, which is either the name of a built-in one or a user's own function.

A user's function is sampled only once, when its `Activation` is made. From then on those samples stand for it: they
are hashed into a point's key, sent to other processes, and integrated. So nothing that later happens to the function,
to its variables or to its file can change a result.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
from pydantic import Field, PlainValidator, PrivateAttr, SerializeAsAny

from .base import FilePath, Settings, SettingsError, is_reading_record, suggestion
from .tabulation import SAMPLE_AT, reach_of
from .user_file import function_in

# Each named activation is a file of the model. The files are listed and not imported, since that would load numba.
NAMES = tuple(sorted(path.stem for path in (Path(__file__).parents[1] / "model/activations").glob("[a-z]*.py")))


def _sample(function: Callable[[float], float], name: str) -> np.ndarray:
    """Return a function's values at `SAMPLE_AT`, and refuse it unless they are all finite numbers."""
    values = np.empty(len(SAMPLE_AT))
    with np.errstate(all="ignore"):
        for n, x in enumerate(SAMPLE_AT.tolist()):
            try:
                values[n] = float(function(x))
            except Exception as error:
                raise SettingsError(f"function: {name}({x:.4g}) gives no number, but {error!r}") from None
    is_finite = np.abs(values) < 1e30  # Larger values would come close to overflowing in single precision.
    if not is_finite.all():
        n = int(np.argmin(is_finite))
        raise SettingsError(f"function: {name}({SAMPLE_AT[n]:.4g}) is {values[n]:g}, and should be finite")
    return values


def _sample_file(file: str, name: str) -> np.ndarray:
    """Run a user's file, and return the samples of its function `name`."""
    with function_in(file, name) as function:
        return _sample(function, name)


def _digest_of(samples: np.ndarray) -> str:
    """Return a hash of the samples in single precision. Their last bits differ between a cluster's machines."""
    return hashlib.sha256(samples.astype(np.float32).tobytes()).hexdigest()[:16]


class Activation(Settings):
    """An activation of your own. It must be smooth, and finite from -65 to 65.

    The function is sampled at once, so later changes to it, or to anything that it uses, have no effect.

    Parameters
    ----------
    function
        Any Python function from one float to one float, or its name in `file`.
    file
        The Python file that defines it. It can import the modules beside it.
    digest
        A hash of the function's values, which a result records. If it is given, the function must still match it.
    """

    function: str = Field(description="the function's name")
    file: FilePath | None = Field(default=None, description="the Python file that defines it")
    digest: str = Field(default="", description="a hash of the function's values; it is filled in")
    _samples: bytes = PrivateAttr(default=b"")  # This is empty if only the function's digest is known.

    def __init__(self, function: Callable[[float], float] | str | None = None, **settings: Any) -> None:
        name = getattr(function, "__name__", type(function).__name__) if callable(function) else function
        super().__init__(**({} if name is None else {"function": name}), **settings)
        if callable(function) and not self.file:
            self._keep(_sample(function, self.function))
        elif not callable(function) and (self.digest or is_reading_record()):
            pass  # It comes from a result, and its file is run only if a point has to be computed.
        elif not callable(function) and self.file:
            self._keep(_sample_file(self.file, self.function))
        else:
            raise SettingsError("takes a `file` with the name of a `function` in it, or in Python the function itself")

    def _keep(self, samples: np.ndarray) -> None:
        """Store the samples and their digest."""
        self._check_digest(samples)
        self._samples = samples.tobytes()
        vars(self)["digest"] = _digest_of(samples)  # Settings are frozen, so a plain assignment would be refused.

    def _check_digest(self, samples: np.ndarray) -> None:
        """Refuse samples that do not match the digest, if one was given."""
        if self.digest and self.digest != _digest_of(samples):
            raise SettingsError(
                f"activation: the values of {self.function} are no longer those that its `digest` records;"
                " leave that out to use the function as it is now"
            )

    def replace(self, **changes: Any) -> Self:
        """Return a copy with another function or file, which is sampled anew."""
        return type(self)(**{"function": self.function, "file": self.file} | changes)

    def samples(self) -> np.ndarray:
        """Return the function's values at `tabulation.SAMPLE_AT`."""
        if self._samples:
            return np.frombuffer(self._samples)
        if not self.file:
            raise SettingsError(
                f"activation: a result records only the name of the Python function {self.function};"
                " give the function itself again, as wd.Activation(function)"
            )
        samples = _sample_file(self.file, self.function)
        self._check_digest(samples)
        return samples

    def check_reach(self, variance: float) -> None:
        """Refuse a function that cannot be averaged over fields of this variance. This never runs a file."""
        if self._samples and variance > (reach := reach_of(self._samples)):
            cause = "has a kink or a jump" if reach < 0.01 else f"is resolved only up to a variance of {reach:.2g}"
            raise SettingsError(f"{cause}, so it cannot be averaged over fields of variance {variance:.3g}")


def _as_activation(value: Any) -> str | Activation:
    """Validate an activation. It can be a name, a Python function, or an `Activation` or its settings."""
    if isinstance(value, dict):
        return Activation.of(value)
    if isinstance(value, Activation) or (isinstance(value, str) and value in NAMES):
        return value
    if callable(value):
        return Activation(value)
    raise ValueError(f"unknown activation '{value}'; {suggestion(value, NAMES)}")


AnyActivation: TypeAlias = SerializeAsAny[Annotated[str | Activation, PlainValidator(_as_activation)]]
