"""What weight decay does to a network that learns from a teacher."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .version import __version__

if TYPE_CHECKING:
    from . import perceptron
    from .api import branch, critical_decay, fixed_point, integrate, optimize, run, simulate, small_eta
    from .spec.run import Status
    from .spec.scenario import Scenario
    from .spec.schedule import Schedule
    from .spec.settings import SettingsError

__all__ = [
    "Scenario",
    "Schedule",
    "SettingsError",
    "Status",
    "__version__",
    "branch",
    "critical_decay",
    "fixed_point",
    "integrate",
    "optimize",
    "perceptron",
    "run",
    "simulate",
    "small_eta",
]

_SPEC_MODULES = {"Scenario": "scenario", "Schedule": "schedule", "SettingsError": "settings", "Status": "run"}


def __getattr__(name: str) -> Any:
    # Names load on first use, because every cluster job imports the package to parse the Snakefile.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "perceptron":
        return import_module(".perceptron", __name__)
    module = import_module(f".spec.{_SPEC_MODULES[name]}" if name in _SPEC_MODULES else ".api", __name__)
    return globals().setdefault(name, getattr(module, name))


def __dir__() -> list[str]:
    return __all__
