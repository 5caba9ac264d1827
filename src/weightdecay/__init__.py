"""What weight decay does to a network that learns from a teacher."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .version import __version__

if TYPE_CHECKING:
    from . import perceptron
    from .api import branch, critical_decay, fixed_point, integrate, optimize, run, simulate, small_eta
    from .committee.equations import Equations
    from .figures.plot import plot
    from .spec.activation import Activation
    from .spec.run import Status
    from .spec.scenario import Scenario
    from .spec.schedule import Schedule
    from .spec.settings import SettingsError

__all__ = [
    "Activation",
    "Equations",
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
    "plot",
    "run",
    "simulate",
    "small_eta",
]

_MODULES = {
    "Activation": ".spec.activation",
    "Equations": ".committee.equations",
    "Scenario": ".spec.scenario",
    "Schedule": ".spec.schedule",
    "SettingsError": ".spec.settings",
    "Status": ".spec.run",
    "plot": ".figures.plot",
}


def __getattr__(name: str) -> Any:
    # Names load on first use, because every cluster job imports the package to parse the Snakefile.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "perceptron":
        return import_module(".perceptron", __name__)
    value = getattr(import_module(_MODULES.get(name, ".api"), __name__), name)
    if name in ("Scenario", "Schedule"):
        import_module(".signatures", __name__).describe(value)
    return globals().setdefault(name, value)


def __dir__() -> list[str]:
    return __all__
